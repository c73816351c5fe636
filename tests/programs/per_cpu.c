/* After a byte of input, threads that share one processor count to 8,000 by an x86-64 restartable
 * sequence, and the count is printed. Only with -DDECLARED does the file say where that is. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <sched.h>
#include <sys/rseq.h>

#include "ready.h"

enum {
    THREADS = 4,
    ADDITIONS = 2000,
};

#ifdef DECLARED
#define DESCRIPTOR_SECTION "__rseq_cs"
#else
#define DESCRIPTOR_SECTION ".data"
#endif

static long count;

__attribute__((noinline)) static void add_one(void)
{
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    __asm__ volatile(".pushsection " DESCRIPTOR_SECTION ", \"aw\"; .balign 32\n"
                     "descriptor: .long 0, 0; .quad load, done - load, aborted; .popsection\n"
                     "again: lea descriptor(%%rip), %%rax\n"
                     "announce: mov %%rax, %0\n"
                     "load: mov %1, %%rax; inc %%rax\n"
                     "commit: mov %%rax, %1\n"
                     "done: jmp 1f; .byte 0x0f, 0xb9, 0x3d; .long %c2\n"
                     "aborted: jmp again\n"
                     "1:"
                     : "=m"(area->rseq_cs), "+m"(count)
                     : "i"(RSEQ_SIG)
                     : "rax", "cc");
}

static void *add_many(void *unused)
{
    for (int i = 0; i < ADDITIONS; i++)
        add_one();
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (!__rseq_size || sched_setaffinity(0, sizeof one, &one) != 0)
        return puts("no rseq here");
    announce_ready();
    getchar();
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, add_many, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", count);
    return 0;
}
