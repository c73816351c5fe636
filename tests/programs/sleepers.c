/* Threads that wait for an hour, each beneath another kind of frame. With the argument "ambiguous"
 * there are instead those whose stacks can be read in two ways. */
#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ready.h"

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

/* Keeps a variable in memory, and the call before it from being a tail call. */
#define KEEP(variable) __asm__ volatile("" : : "r"(&(variable)) : "memory")

enum {
    HOUR_MS = 3600 * 1000
};

__thread int own_number;
static int poller;
static pthread_barrier_t all_started;
static volatile int length = 300, choice = 3;

#define WAIT(event, ms)            \
    do                             \
        errno = 1000 + own_number; \
    while (epoll_wait(poller, event, 1, ms) < 0)

KEPT void plain(int mark)
{
    struct epoll_event event;
    KEEP(mark);
    WAIT(&event, HOUR_MS);
    KEEP(mark);
}

KEPT void in_switch(int mark)
{
    struct epoll_event event;
    KEEP(mark);
    switch (choice) {
    case 0:
        length = getpid();
        break;
    case 1:
        length = getuid();
        break;
    case 2:
        length = getgid();
        break;
    case 3:
        WAIT(&event, HOUR_MS);
        break;
    case 4:
        length = getppid();
        break;
    case 5:
        length = geteuid();
        break;
    }
    KEEP(mark);
}

KEPT void with_array(int mark)
{
    struct epoll_event events[length];
    KEEP(mark);
    WAIT(events, mark < 0 ? 0 : HOUR_MS);
    KEEP(mark);
}

KEPT void aligned(int mark)
{
    _Alignas(128) struct epoll_event event;
    KEEP(mark);
    WAIT(&event, HOUR_MS);
    KEEP(mark);
}

KEPT void earlier_caller(int mark)
{
    char padding[512];
    KEEP(padding);
    with_array(mark);
    KEEP(mark);
}

/* The array comes to lie over an earlier frame of its own function. */
KEPT void over_remains(int mark)
{
    earlier_caller(-1);
    with_array(mark);
    KEEP(mark);
}

/* On ARM and AArch64, syscall() leaves its return address in the link register. */
KEPT void by_number(int mark)
{
    struct epoll_event event;
    KEEP(mark);
    syscall(SYS_getpid);
    while (syscall(SYS_epoll_pwait, poller, &event, 1, HOUR_MS, NULL, 8) < 0)
        continue;
    KEEP(mark);
}

/* Calls nothing. On 32-bit processors the registers that it needs may be reserved. */
KEPT void inline_call(int mark)
{
    struct epoll_event event;
    KEEP(mark);
#if defined __x86_64__
    for (long result = -1; result < 0;) {
        register long ms __asm__("r10") = HOUR_MS;
        __asm__ volatile("syscall"
                         : "=a"(result)
                         : "0"((long)SYS_epoll_wait), "D"((long)poller), "S"(&event), "d"(1L),
                           "r"(ms)
                         : "rcx", "r11", "memory");
    }
#elif defined __aarch64__
    for (long result = -1; result < 0;) {
        register long x0 __asm__("x0") = poller, x1 __asm__("x1") = (long)&event;
        register long x2 __asm__("x2") = 1, x3 __asm__("x3") = HOUR_MS, x4 __asm__("x4") = 0;
        register long x8 __asm__("x8") = SYS_epoll_pwait;
        __asm__ volatile("svc 0"
                         : "+r"(x0)
                         : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x8)
                         : "memory");
        result = x0;
    }
#else
    WAIT(&event, HOUR_MS);
#endif
    KEEP(mark);
}

KEPT void handler(int number)
{
    plain(number);
    KEEP(number);
}

KEPT void in_handler(int mark)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    KEEP(mark);
}

KEPT void by_pointer(int mark)
{
    struct epoll_event *events = alloca((size_t)length * sizeof *events);
    KEEP(mark);
    WAIT(events, mark < 0 ? 0 : HOUR_MS);
    KEEP(mark);
}

KEPT void earlier_callback(int mark)
{
    char padding[512];
    KEEP(padding);
    by_pointer(-mark);
    KEEP(mark);
}

/* Its one call leads first to a caller of by_pointer, and then to by_pointer itself. */
KEPT void dispatch(int mark)
{
    static void (*volatile callbacks[])(int) = { earlier_callback, by_pointer };
    for (volatile int i = 0; i < 2; i++)
        callbacks[i](mark);
}

/* Nothing but the link register tells its calls apart. */
KEPT void twice_by_number(int mark)
{
    struct epoll_event event;
    syscall(SYS_epoll_pwait, poller, &event, 1, 0, NULL, 8);
    while (syscall(SYS_epoll_pwait, poller, &event, 1, HOUR_MS, NULL, 8) < 0)
        continue;
    KEEP(mark);
}

KEPT static void begin(int number)
{
    own_number = number;
    pthread_barrier_wait(&all_started);
}

#define THREAD(function, number)                \
    static void *run_##function(void *argument) \
    {                                           \
        int outer = (number);                   \
        KEEP(outer);                            \
        begin(number);                          \
        function(number);                       \
        KEEP(outer);                            \
        return argument;                        \
    }

THREAD(plain, 1)
THREAD(in_switch, 2)
THREAD(with_array, 3)
THREAD(aligned, 4)
THREAD(over_remains, 5)
THREAD(by_number, 6)
THREAD(inline_call, 7)
THREAD(in_handler, 8)
THREAD(dispatch, 1)
THREAD(twice_by_number, 2)

/* These two are called only through a pointer, by the C library. */
static void *starts_with_array(void *argument)
{
    struct epoll_event events[length];
    begin(9);
    WAIT(events, HOUR_MS);
    return argument;
}

static void *starts_by_number(void *argument)
{
    struct epoll_event event;
    begin(10);
    while (syscall(SYS_epoll_pwait, poller, &event, 1, HOUR_MS, NULL, 8) < 0)
        continue;
    return argument;
}

int main(int argc, char **argv)
{
    void *(*clear[])(void *) = {
        run_plain,     run_in_switch,   run_with_array, run_aligned,       run_over_remains,
        run_by_number, run_inline_call, run_in_handler, starts_with_array, starts_by_number,
        NULL
    };
    void *(*ambiguous[])(void *) = { run_dispatch, run_twice_by_number, NULL };
    void *(**routines)(void *) = argc > 1 && !strcmp(argv[1], "ambiguous") ? ambiguous : clear;
    unsigned count = 0;
    while (routines[count])
        count++;
    poller = epoll_create1(0);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        pthread_create(&(pthread_t){ 0 }, NULL, routines[i], NULL);
    begin(0);
    announce_ready();
    with_array(0);
    return 0;
}
