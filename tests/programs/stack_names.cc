/* Waits under functions whose names need qualifying. */
#include <unistd.h>

#include "ready.h"

volatile int running = 1;

namespace shop
{
namespace
{
__attribute__((noinline)) void hidden()
{
    announce_ready();
    while (running)
        pause();
}
} // namespace

template <typename T> struct Cart {
    void pay(T amount);
    __attribute__((always_inline)) void wait()
    {
        hidden();
    }
};

template <typename T> __attribute__((noinline)) void Cart<T>::pay(T amount)
{
    wait();
    running = amount;
}
} // namespace shop

int main(int argc, char **)
{
    shop::Cart<int>().pay(argc);
    return running;
}
