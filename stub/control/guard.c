#include "stub/control/guard.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/crash.h"
#include "stub/control/journal.h"
#include "stub/control/rescue.h"
#include "stub/linux/spawn.h"

enum {
    ORDERLY_END_US = 1400 * 1000, /* After this, the rescue takes over from a stuck loop. */
};

static const int termination_signals[] = { SIGTERM, SIGINT, SIGHUP, SIGQUIT };

static struct sigaction unwatched_actions[COUNT_OF(termination_signals)];
static volatile sig_atomic_t received_signal;

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART };
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

_Noreturn void guard_die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

/* Only one thread is the tracer, so any other hands the signal over and waits. */
static void rescue_and_die(int number)
{
    pid_t tracer = journal_get()->tracer;
    if (gettid() != tracer && tgkill(getpid(), tracer, number) == 0) {
        for (;;)
            pause();
    }
    rescue_as_tracer();
    guard_die_of(number);
}

static void on_overdue(int number UNUSED)
{
    if (rescue_is_needed())
        rescue_and_die(SIGABRT);
}

static void on_termination(int number)
{
    int saved_errno = errno;
    if (!received_signal) {
        struct timeval delay = { ORDERLY_END_US / 1000000, ORDERLY_END_US % 1000000 };
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = delay }, NULL);
    }
    received_signal = number;
    kill(getpid(), GUARD_WAKE_SIGNAL);
    errno = saved_errno;
}

static void on_wake(struct loop_signal *wake)
{
    CONTAINER_OF(wake, struct termination, wake)->signal = received_signal;
}

void guard_watch_termination(struct loop *loop, struct termination *termination)
{
    *termination =
        (struct termination){ .wake = { .number = GUARD_WAKE_SIGNAL, .received = on_wake } };
    loop_add_signal(loop, &termination->wake);
    handle(SIGALRM, on_overdue);
    for (size_t i = 0; i < COUNT_OF(termination_signals); i++) {
        sigaction(termination_signals[i], NULL, &unwatched_actions[i]);
        handle(termination_signals[i], on_termination);
    }
}

void guard_unwatch_termination(void)
{
    for (size_t i = 0; i < COUNT_OF(termination_signals); i++)
        sigaction(termination_signals[i], &unwatched_actions[i], NULL);
    if (received_signal)
        guard_die_of(received_signal);
}

static void become_tracer(pid_t guard, bool reads_terminal)
{
    if (reads_terminal)
        setsid();
    else
        setpgid(0, 0);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != guard)
        _exit(EXIT_FAILURE);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    static char stack[CRASH_STACK_SIZE];
    crash_prepare_thread(stack);
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        handle(crash_signals[i], rescue_and_die);
    atexit(rescue_as_tracer); /* An allocation that fails ends in exit(). */
}

static _Noreturn void stand_guard(pid_t tracer, const sigset_t *awaited)
{
    int status = 0;
    while (waitpid(tracer, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(awaited, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(tracer, number);
    }
    rescue_as_guard();
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    prctl(PR_SET_DUMPABLE, 0); /* The tracer's core is the one worth keeping. */
    guard_die_of(WTERMSIG(status));
}

/* Under nohup a hang-up stays ignored. */
static sigset_t signals_for_guard(void)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(termination_signals); i++)
        sigaddset(&awaited, termination_signals[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&awaited, SIGHUP);
    return awaited;
}

struct error *guard_start(bool reads_terminal)
{
    spawn_remember_inheritance();
    journal_get();
    signal(SIGCHLD, SIG_DFL);
    sigset_t awaited = signals_for_guard();
    sigprocmask(SIG_BLOCK, &awaited, NULL);

    pid_t guard = getpid();
    pid_t tracer = fork();
    if (tracer > 0)
        stand_guard(tracer, &awaited);
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
    if (tracer < 0)
        return error_system(errno, "cannot fork");
    become_tracer(guard, reads_terminal);
    return NULL;
}
