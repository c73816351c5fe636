// Prints the argument and the result of each call of `recover` that returns.
#include <coroutine>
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

struct Note {
    int id;
    std::string text;
};

__attribute__((noinline)) void edit(Note note)
{
    if (note.id == 2)
        note.text = "changed";
}

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return { std::coroutine_handle<promise_type>::from_promise(*this) };
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<> handle;
};

__attribute__((noinline)) Task twice()
{
    co_await std::suspend_always{};
}

int main()
{
    edit({ 1, "as it was" });
    edit({ 2, "as it was" });
    Task task = twice();
    task.handle.resume();
    task.handle.resume();

    for (long request = 0; request < 9; request++) {
        try {
            std::printf("%ld %ld\n", request, recover(request));
        } catch (const char *) {
        }
    }
}
