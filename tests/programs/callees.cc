// Functions whose calls from a console could change what the program does, and exceptions.
#include <atomic>
#include <cerrno>
#include <future>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <unistd.h>

std::mutex outer, inner;
int rounds;
std::atomic<bool> may_let_go;

int close_nothing()
{
    return close(-1);
}

void take_both()
{
    std::lock_guard<std::mutex> first(outer), second(inner);
    rounds++;
}

struct Reworded : std::runtime_error {
    using runtime_error::runtime_error;
    const char *what() const noexcept override
    {
        return "its own";
    }
};

struct Plain : std::runtime_error {
    using runtime_error::runtime_error;
};

template <class Error> void throw_one()
{
    try {
        throw Error("the base's");
    } catch (const Error &) {
    }
}

int main()
{
    std::promise<void> holds;
    std::thread holder([&] {
        std::lock_guard<std::mutex> held(inner);
        holds.set_value();
        while (!may_let_go)
            usleep(1000);
    });
    holds.get_future().wait();
    errno = EDOM;
    int error = errno; // reads errno
    may_let_go = true;
    holder.join();
    take_both();
    throw_one<Plain>();
    throw_one<Reworded>();
    return error == EDOM ? rounds : 100;
}
