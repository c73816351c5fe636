/* With --gc-sections, the linker drops `discarded` and leaves its line rows at address 0, from
 * where they reach over the real code of a position-independent program. */
volatile int sink;

#define TEN(x) x x x x x x x x x x

static inline __attribute__((always_inline)) void first(void)
{
    sink += 1;
}

static inline __attribute__((always_inline)) void second(void)
{
    sink += 2;
}

void discarded(void)
{
    TEN(TEN(TEN(first(); second();)))
}

int main(void)
{
    sink = 1; /* first line of main */
    sink = 2;
    sink = 3;
    sink = 4;
    return 0;
} /* last line of main */
