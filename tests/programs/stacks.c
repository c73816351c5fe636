/* Builds the stack that its argument names, and waits at the top of it. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ready.h"

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

enum {
    ALTERNATE_SIZE = 1 << 16
};

volatile int sink;
volatile int running = 1;
static void (*volatile nowhere)(void);
static pthread_barrier_t barrier;

KEEP static void park(void)
{
    announce_ready();
    while (running)
        pause();
}

INLINE void inner(int depth)
{
    park(); /* in inner */
    sink += depth;
}

INLINE void middle(int depth)
{
    inner(depth + 1); /* in middle */
    sink += depth;
}

KEEP static void run_inline(void)
{
    volatile int on_stack = 42;
    static volatile int in_data = 7;
    middle(on_stack); /* in run_inline */
    sink += on_stack + in_data;
}

KEEP static void landing(void)
{
    park();
    sink++;
}

KEEP static void second_jump(void)
{
    sink++;
    landing();
}

KEEP static void first_jump(void)
{
    sink--;
    second_jump();
}

KEEP static void run_tail(void)
{
    first_jump();
    sink++;
}

KEEP static void handler(int number)
{
    park();
    sink += number;
}

static void catch_faults(int flags)
{
    sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

KEEP static double fault(const volatile int *pointer, double weight)
{
    return *pointer * weight; /* in fault */
}

KEEP static void run_signal(void)
{
    catch_faults(0);
    sink += (int)fault(NULL, 2.5);
}

KEEP static void run_siginfo(void)
{
    catch_faults(SA_SIGINFO);
    sink += (int)fault(NULL, 2.5);
}

KEEP static void fault_on_alternate(void *memory)
{
    sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = ALTERNATE_SIZE }, NULL);
    catch_faults(SA_ONSTACK);
    sink += (int)fault(NULL, 2.5);
}

KEEP static void run_alternate(void)
{
    fault_on_alternate(malloc(ALTERNATE_SIZE));
    sink++;
}

KEEP static void run_alternate_local(void)
{
    char memory[ALTERNATE_SIZE];
    fault_on_alternate(memory);
    sink++;
}

KEEP static void run_null(void)
{
    catch_faults(0);
    nowhere();
    sink++;
}

/* These three need frame pointers, and a frame record that begins with the caller's. */

KEEP static void run_smashed(void)
{
    ((volatile uintptr_t *)__builtin_frame_address(0))[1] = 0x4140;
    park();
}

KEEP static void overwrite_link(volatile uintptr_t value)
{
    volatile uintptr_t *record = __builtin_frame_address(0);
    record[0] = value ? value : (uintptr_t)record;
    park();
}

KEEP static void run_cycle(void)
{
    overwrite_link(0);
}

KEEP static void run_wild(void)
{
    overwrite_link(0x1000);
}

KEEP static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        park();
    sink++;
}

KEEP static void run_deep(void)
{
    descend(10000);
    sink++;
}

KEEP static void *idle(void *unused)
{
    pthread_barrier_wait(&barrier);
    while (running)
        pause();
    return unused;
}

KEEP static void run_threads(void)
{
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        pthread_create(&(pthread_t){ 0 }, NULL, idle, NULL);
    pthread_barrier_wait(&barrier);
    park();
    sink++;
}

KEEP static void run_crash(void)
{
    volatile int before = 99;
    sink += (int)fault(NULL, 2.5) + before;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } stacks[] = {
#define STACK(name) { #name, run_##name }
        STACK(inline),  STACK(tail),      STACK(signal),
        STACK(siginfo), STACK(alternate), STACK(alternate_local),
        STACK(null),    STACK(smashed),   STACK(cycle),
        STACK(wild),    STACK(deep),      STACK(threads),
        STACK(crash),
    };
    for (size_t i = 0; argc > 1 && i < sizeof stacks / sizeof stacks[0]; i++) {
        if (strcmp(argv[1], stacks[i].name) == 0)
            stacks[i].run();
    }
    return 1;
}
