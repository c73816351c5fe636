// A function that throws on every other call, and overloads to name.
#include <cstdio>

volatile int sink;

namespace jobs
{
__attribute__((noinline)) void risky(int turn)
{
    sink = turn;
    if (turn % 2)
        throw turn;
}

template <typename Number> struct Box {
    __attribute__((noinline)) void put(Number content)
    {
        sink = (int)content;
    }
};
} // namespace jobs

int main()
{
    int caught = 0;
    for (int turn = 0; turn < 5; turn++) {
        try {
            jobs::risky(turn);
        } catch (int) {
            caught++;
        }
    }
    jobs::Box<int>().put(sink);
    jobs::Box<double>().put(sink + 0.5);
    std::printf("caught %d\n", caught);
}
