// Prints the argument and the result of each call of `recover` that returns.
#include <cstdio>
#include <string>

__attribute__((noinline)) long fail(long request)
{
    if (request % 3 == 1)
        throw request;
    if (request % 3 == 2)
        throw "fatal";
    return request;
}

extern "C" __attribute__((noinline)) long recover(long request)
{
    std::string text(static_cast<size_t>(request) + 50, 'x');
    try {
        return fail(request) + static_cast<long>(text.size());
    } catch (long thrown) {
        return -thrown;
    }
}

int main()
{
    for (long request = 0; request < 9; request++) {
        try {
            std::printf("%ld %ld\n", request, recover(request));
        } catch (const char *) {
        }
    }
}
