/* Functions that read through a pointer at once, or only perhaps. It counts the times that a probe
 * asks the kernel to read for it. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ready.h"

#define NOINLINE __attribute__((noipa))

struct user {
    int id, beyond;
};

struct request {
    long serial;
    struct user *user;
};

static volatile int reads, faults, total;
static sigjmp_buf way_out;

NOINLINE static int at_once(struct request *request)
{
    return request->user->id;
}

NOINLINE static int at_the_edge(struct user *user)
{
    return user->id;
}

NOINLINE static int perhaps(struct request *request, int wanted)
{
    return wanted ? request->user->id : 0;
}

static void on_signal(int number)
{
    if (number == SIGSYS) {
        reads++;
        return;
    }
    faults++;
    siglongjmp(way_out, 1);
}

/* By a number that is hidden, and not through the C library, or dwstub would give up that call. */
static void count_reads(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    static volatile long hidden = SYS_seccomp;
    long number = hidden;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&(struct sock_fprog){ 4, code })
                     : "rcx", "r11", "memory");
}

int main(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 4096, 4096, PROT_NONE);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    signal(SIGSYS, on_signal);
    signal(SIGSEGV, on_signal);
    announce_ready();
    getchar();

    if (!sigsetjmp(way_out, 1)) {
        total += at_once(&(struct request){ .user = &(struct user){ .id = 7 } });
        total += at_the_edge((struct user *)(pages + 4096 - sizeof(int)));
        total += perhaps((struct request *)(pages + 4096), 0);
        total += at_once(&(struct request){ .user = NULL });
    }
    printf("faults %d\n", faults);
    fflush(stdout);
    getchar();

    count_reads();
    struct request *request = (struct request *)pages;
    request->user = &(struct user){ 0 };
    for (; request->serial < 7; request->user->id = (int)++request->serial)
        total += at_once(request);
    printf("reads %d\n", reads);
    total += perhaps(request, 1);
    printf("then %d\n", reads > 0);
    return 0;
}
