/* Each argument here has one value for as long as it exists, which its name ends with. So it must
 * have that value, or none, at every instruction, prologues and epilogues included. */
#define NOINLINE __attribute__((noinline))

volatile int one = 1;
volatile long sink;

struct pair {
    int first_3, second_4;
};

struct triple {
    int first_3, second_4, third_5;
};

NOINLINE int leaf(int a_5, double b_6)
{
    sink = a_5;
    return (int)b_6 * one;
}

static inline __attribute__((always_inline)) int inlined(int c_7, const int *pointer)
{
    return leaf(c_7 - 2, 6) + *pointer;
}

NOINLINE int jumps(int d_4)
{
    sink = d_4;
    return leaf(d_4 + 1, 6);
}

NOINLINE int in_memory(int e_8, struct pair pair)
{
    __asm__ volatile("" : : "r"(&e_8), "r"(&pair) : "memory");
    return jumps(pair.second_4) + e_8;
}

/* It comes in several registers, and optimised code has one location for it: its stack slot. */
NOINLINE int spread(struct triple pair)
{
    __asm__ volatile("" : : "r"(&pair) : "memory");
    return jumps(pair.second_4) + pair.third_5;
}

NOINLINE int outer(int f_7, long g_9, char h_10, int i_11, int j_12, int k_13, int l_14, float m_15)
{
    int total = inlined(f_7, &i_11) + h_10;
    total += in_memory(8, (struct pair){ 3 * one, 4 * one });
    total += spread((struct triple){ 3 * one, 4 * one, 5 * one });
    sink = j_12 + k_13;
    return total + (int)g_9 + l_14 + (int)m_15;
}

int main(void)
{
    return outer(7 * one, 9, 10, 11 * one, 12, 13, 14 * one, 15) == 0;
}
