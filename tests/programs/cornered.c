/* Calls `mark` until a timer finds it just back from a getpid, which only a probe makes. The
 * handler then installs a filter that forbids the calls which the probe would go on with. */
#define _GNU_SOURCE 1
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#include "filters.h"
#include "ready.h"

static volatile int is_confined;
static pid_t own_id;

static void tick(int number, siginfo_t *info, void *context)
{
    static const int own[] = { SYS_write, SYS_rt_sigreturn, SYS_exit_group };
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (is_confined || registers[REG_RAX] != own_id || registers[REG_RCX] != registers[REG_RIP])
        return;
    install_filter(own, sizeof own / sizeof *own, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    is_confined = 1;
}

__attribute__((noipa)) int mark(void)
{
    return is_confined;
}

int main(void)
{
    own_id = getpid();
    sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = tick, .sa_flags = SA_SIGINFO }, NULL);
    announce_ready();
    getchar();
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
    while (!mark())
        continue;
    _exit(0);
}
