#include "stub/guard/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/crash.h"
#include "stub/guard/journal.h"
#include "stub/guard/rescue.h"
#include "stub/io/outlet.h"
#include "stub/linux/procfs.h"
#include "stub/linux/spawn.h"

enum {
    ORDERLY_END_US = 1400 * 1000, /* After this, the rescue takes over from a stuck loop. */
    AFTERWORK_GRACE_MS = 100,
    INHERITED_FD_LIMIT = 1024,
};

static const char escort_name[] = PACKAGE_NAME "-escort";
static pid_t guard_pid; /* 0 once it has been dismissed. */
static struct afterwork *left_afterwork;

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

/* Whoever waits for dwstub to exit, or for its output to end, need not wait for this process. Its
 * own descriptors are those that an exec would close. */
static void dismiss_guard(int status)
{
    prctl(PR_SET_PDEATHSIG, 0);
    AUTO_CLOSE int name = procfs_open(getpid(), "comm", O_WRONLY); /* Not this thread's alone. */
    if (write(name, escort_name, strlen(escort_name)) < 0)
        prctl(PR_SET_NAME, escort_name);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    outlets_disconnect(null);
    for (int fd = 0; fd < INHERITED_FD_LIMIT; fd++) {
        if (fcntl(fd, F_GETFD) == 0 && (fd > STDERR_FILENO || dup2(null, fd) < 0))
            close(fd);
    }
    if (guard_pid && getppid() == guard_pid)
        sigqueue(guard_pid, GUARD_WAKE_SIGNAL, (union sigval){ .sival_int = status });
    guard_pid = 0;
}

static void rescue_as_tracer(int status)
{
    if (!rescue(RESCUER_TRACER))
        return;
    dismiss_guard(status);
    rescue_finish_calls(RESCUER_TRACER);
}

static void rescue_at_exit(void)
{
    rescue_as_tracer(W_EXITCODE(EXIT_FAILURE, 0));
}

/* Only one thread is the tracer, so any other hands the signal over and waits. */
static void rescue_and_die(int number)
{
    pid_t tracer = journal_get()->tracer;
    if (gettid() != tracer && tgkill(getpid(), tracer, number) == 0) {
        for (;;)
            pause();
    }
    rescue_as_tracer(W_EXITCODE(0, number));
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
    outlets_hurry();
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
    guard_pid = guard;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    static char stack[CRASH_STACK_SIZE];
    crash_prepare_thread(stack);
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        handle(crash_signals[i], rescue_and_die);
    outlets_start();
    atexit(rescue_at_exit); /* An allocation that fails ends in exit(). */
}

static _Noreturn void end_as(int status)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    prctl(PR_SET_DUMPABLE, 0); /* The tracer's core is the one worth keeping. */
    guard_die_of(WTERMSIG(status));
}

static _Noreturn void stand_guard(pid_t tracer, const sigset_t *awaited)
{
    int status = 0;
    while (waitpid(tracer, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        if (number == GUARD_WAKE_SIGNAL && info.si_pid == tracer)
            end_as(info.si_value.sival_int);
        if (number > 0 && number != SIGCHLD && number != GUARD_WAKE_SIGNAL)
            kill(tracer, number);
    }
    if (rescue(RESCUER_GUARD))
        rescue_finish_calls(RESCUER_GUARD);
    end_as(status);
}

/* Under nohup a hang-up stays ignored. */
static sigset_t signals_for_guard(void)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, GUARD_WAKE_SIGNAL);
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

void guard_leave_afterwork(struct afterwork *afterwork)
{
    left_afterwork = afterwork;
}

void guard_await_output(void)
{
    while (left_afterwork && !outlets_drain(0)) {
        if (left_afterwork->run(left_afterwork, AFTERWORK_GRACE_MS * NS_PER_MS))
            left_afterwork = NULL;
    }
    outlets_drain(UINT64_MAX);
}

void guard_finish(int status)
{
    guard_await_output();
    struct afterwork *afterwork = TAKE(left_afterwork);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    if (!afterwork || afterwork->run(afterwork, AFTERWORK_GRACE_MS * NS_PER_MS))
        return;
    prctl(PR_SET_PDEATHSIG, 0);
    for (size_t i = 0; i < COUNT_OF(termination_signals); i++)
        handle(termination_signals[i], rescue_and_die);
    dismiss_guard(status);
    while (!afterwork->run(afterwork, 3600 * NS_PER_S))
        continue;
}

bool guard_is_escort(pid_t tid)
{
    struct procfs_status status;
    struct procfs_stat stat;
    return tid > 0 && procfs_read_status(tid, &status) && procfs_read_stat(status.tgid, &stat) &&
           !strcmp(stat.name, escort_name);
}

/* Run control takes a turn at each SIGCHLD. */
void guard_press_escort(pid_t tid, bool at_any_cost)
{
    struct procfs_status status;
    if (procfs_read_status(tid, &status))
        kill(status.tgid, at_any_cost ? SIGTERM : SIGCHLD);
}
