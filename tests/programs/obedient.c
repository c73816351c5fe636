/* Obeys one command from each line of its input, and answers "ok", or "failed" and a number.
 *
 *   work          calls work(), which writes `watched`
 *   fork          has a child do that, and check that it is as dumpable as its parent
 *   hand_over     has a child obey the commands that follow; "child PID" comes before its answer
 *   vfork         waits, where nothing can stop it, until a child has read a line; then works
 *   leave         has another thread obey the commands that follow, and ends the leader
 *   idle_child    starts a child that does nothing until this process ends
 *   wait          waits in epoll_pwait for the next line, with SIGUSR1 unblocked only there; fails
 *                 with 1 if that signal has ended the wait, and with 2 if anything else has
 *   undumpable    closes its memory to all but root
 *   filter        installs a seccomp filter that allows everything
 *   harsh_filter  installs one that kills a process which tries to become dumpable */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "syscall_site.h"

volatile int watched;

static void *obey(void *first_answer);

__attribute__((noinline)) int work(void)
{
    watched++;
    return raw_syscall(0, 0, 0, SYS_getpid) < 0;
}

static int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static int work_in_child(void)
{
    int is_dumpable = prctl(PR_GET_DUMPABLE);
    pid_t child = fork();
    if (child == 0)
        _exit(work() || prctl(PR_GET_DUMPABLE) != is_dumpable);
    return status_of(child);
}

static int hand_over(void)
{
    pid_t child = fork();
    if (child != 0)
        exit(status_of(child) != 0);
    printf("child %d\n", getpid());
    return 0;
}

static int wait_in_vfork(void)
{
    char byte;
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        _exit(read(STDIN_FILENO, &byte, 1) != 1); /* NOLINT(clang-analyzer-unix.Vfork) */
    return status_of(child) || work();
}

static int leave(void)
{
    pthread_t heir;
    pthread_create(&heir, NULL, obey, "ok");
    pthread_exit(NULL);
}

static int start_idle_child(void)
{
    pid_t child = fork();
    if (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        for (;;)
            pause();
    }
    return child < 0;
}

static volatile sig_atomic_t was_signalled;

static void note_signal(int number)
{
    was_signalled = number;
}

static int wait_for_input(void)
{
    sigset_t none, usr1;
    sigemptyset(&none);
    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    sigprocmask(SIG_BLOCK, &usr1, NULL);
    signal(SIGUSR1, note_signal);
    was_signalled = 0;
    struct epoll_event event = { .events = EPOLLIN };
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    int count = epoll_pwait(poller, &event, 1, -1, &none);
    close(poller);
    return count == 1 ? 0 : was_signalled ? 1 : 2;
}

static int become_undumpable(void)
{
    return prctl(PR_SET_DUMPABLE, 0);
}

static int filter_becoming_dumpable(unsigned verdict)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_DUMPABLE, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = { sizeof filter / sizeof filter[0], filter };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int install_filter(void)
{
    return filter_becoming_dumpable(SECCOMP_RET_ALLOW);
}

static int install_harsh_filter(void)
{
    return filter_becoming_dumpable(SECCOMP_RET_KILL_PROCESS);
}

static int run(const char *line)
{
    static const struct {
        const char *line;
        int (*run)(void);
    } commands[] = {
        { "work\n", work },
        { "fork\n", work_in_child },
        { "hand_over\n", hand_over },
        { "vfork\n", wait_in_vfork },
        { "leave\n", leave },
        { "idle_child\n", start_idle_child },
        { "wait\n", wait_for_input },
        { "undumpable\n", become_undumpable },
        { "filter\n", install_filter },
        { "harsh_filter\n", install_harsh_filter },
    };
    for (size_t i = 0; i < sizeof commands / sizeof commands[0]; i++) {
        if (strcmp(line, commands[i].line) == 0)
            return commands[i].run();
    }
    return -1;
}

static void *obey(void *first_answer)
{
    puts(first_answer);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        int failure = run(line);
        printf(failure ? "failed %#x\n" : "ok\n", failure);
    }
    exit(0);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    obey("ready");
}
