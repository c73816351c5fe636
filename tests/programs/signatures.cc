// Overloads that only a parameter list tells apart. Each is called with its own value of `k`.
#define APART __attribute__((noinline))

volatile long sink;

// clang-format off
struct Box {
    APART void operator[](int k) { sink = k; }
    APART void operator[](long k) { sink = -k; }
    APART void operator()(int k) { sink += k; }
    APART void operator>(int k) { sink ^= k; }
};

APART void take(const char *, int k) { sink |= k; }
inline __attribute__((always_inline)) void both(int k) { sink *= k; }
inline __attribute__((always_inline)) void both(long k) { sink -= k; }
static inline __attribute__((always_inline)) void local(int k) { sink &= k; }
static inline __attribute__((always_inline)) void local(long k) { sink %= k; }
// clang-format on

void (*volatile to_both)(int) = both, (*volatile to_local)(int) = local;

int main()
{
    Box box;
    box[1];
    box[2L];
    box(3);
    box > 4;
    take("", 5);
    both(6);
    both(7L);
    to_both(8);
    local(9);
    local(10L);
    to_local(11);
}
