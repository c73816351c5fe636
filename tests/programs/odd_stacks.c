/* Waits on a stack that is hard to follow, or easy to follow too far. Its argument names which. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "ready.h"

#define KEEP __attribute__((noipa))

volatile int sink;
volatile int running = 1;
static char other_stack[1 << 16];

KEEP static void park(void)
{
    announce_ready();
    while (running)
        pause();
}

KEEP static void handler(int number)
{
    park();
    sink += number;
}

KEEP static void give_up(int reason)
{
    if (reason)
        abort();
}

KEEP static void run_abort(void)
{
    volatile int kept = 31;
    signal(SIGABRT, handler);
    give_up(kept);
    sink++;
}

/* Needs frame pointers. Its caller's becomes 0, as if that were the first function. */
KEEP static void cut_chain(void)
{
    *(volatile uintptr_t *)__builtin_frame_address(0) = 0;
    park();
}

KEEP static void run_cut(void)
{
    cut_chain();
}

#ifdef __GLIBC__
KEEP static void coroutine(void)
{
    park();
    sink++;
}

KEEP static void run_coroutine(void)
{
    static ucontext_t home, away;
    getcontext(&away);
    away.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack };
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    swapcontext(&home, &away);
}
#endif

/* It has the name of a function in Go's runtime, whose tables do not hold. */
static void run_switched(void) __asm__("runtime.mcall.abi0");

KEEP static void run_switched(void)
{
    park();
    sink++;
}

KEEP static void run_ring(void)
{
    enum {
        FLAGS_WORD = 2,
        WITH_POLLING_THREAD = 2,
    };
    uint32_t parameters[30] = { [FLAGS_WORD] = WITH_POLLING_THREAD };
    if (syscall(SYS_io_uring_setup, 4, parameters) < 0)
        printf("ready refused\n");
    park();
    sink++;
}

static long count_stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Like a crash handler, it ends the process as soon as it runs again after a stop. */
static void on_overflow(int number)
{
    count_stops(); /* The first call may wait for the disk. */
    if (write(STDOUT_FILENO, "ready\n", 6) > 0)
        for (long before = count_stops(); count_stops() == before;)
            continue;
    _exit(number);
}

KEEP static int descend(int depth)
{
    volatile char room[20000];
    room[0] = (char)depth;
    return running ? descend(depth + 1) + room[0] : 0;
}

KEEP static void *overflow(void *unused)
{
    sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack }, NULL);
    sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_overflow, .sa_flags = SA_ONSTACK },
              NULL);
    sink += descend(0);
    return unused;
}

KEEP static void run_overflow_main(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 19, 1 << 19 });
    overflow(NULL);
}

KEEP static void run_overflow_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 19);
    pthread_attr_setguardsize(&attributes, 1 << 16);
    pthread_create(&thread, &attributes, overflow, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
#define RUN_IF_NAMED(name)                       \
    if (argc > 1 && strcmp(argv[1], #name) == 0) \
    run_##name()
    RUN_IF_NAMED(abort);
    RUN_IF_NAMED(cut);
    RUN_IF_NAMED(ring);
    RUN_IF_NAMED(switched);
    RUN_IF_NAMED(overflow_main);
    RUN_IF_NAMED(overflow_thread);
#ifdef __GLIBC__
    RUN_IF_NAMED(coroutine);
#endif
    return 1;
}
