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
#include "stub/linux/ptrace.h"
#include "stub/linux/spawn.h"

enum {
    ORDERLY_END_US = 1400 * 1000, /* After this, the rescue takes over from a stuck loop. */
    AFTERWORK_GRACE_MS = 100,
    INHERITED_FD_LIMIT = 1024,
};

/* Not SIGTERM itself, which ends an escort: its guard's exit must not. */
#define GUARD_DEATH_SIGNAL SIGRTMIN

static const char escort_name[] = PACKAGE_NAME "-escort";
static const int termination_signals[] = { SIGTERM, SIGINT, SIGHUP, SIGQUIT };

/* These are all of the tracing process. */
static pid_t own_pid;
static volatile pid_t guard_pid; /* 0 once it has been dismissed. */
static int final_status;         /* The wait status that dwstub is about to end with. */
static struct afterwork *left_afterwork;
static struct sigaction unwatched_actions[COUNT_OF(termination_signals)];
static volatile sig_atomic_t received_signal;

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART };
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void unblock(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

_Noreturn void guard_die_of(int number)
{
    signal(number, SIG_DFL);
    unblock(number);
    raise(number);
    _exit(128 + number);
}

/* prctl would name only the calling thread. */
static void take_escort_name(void)
{
    AUTO_CLOSE int name = procfs_open(getpid(), "comm", O_WRONLY);
    if (write(name, escort_name, strlen(escort_name)) < 0)
        prctl(PR_SET_NAME, escort_name);
}

/* All of dwstub's own descriptors have FD_CLOEXEC. */
static void close_inherited_descriptors(void)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    outlets_disconnect(null);
    for (int fd = 0; fd < INHERITED_FD_LIMIT; fd++) {
        if (fcntl(fd, F_GETFD) == 0 && (fd > STDERR_FILENO || null < 0 || dup2(null, fd) < 0))
            close(fd);
    }
}

/* Has the guard exit with final_status. Whoever waits for dwstub to exit, or for its output to end,
 * then does not wait for this process. */
static void become_escort(void)
{
    pid_t guard = guard_pid;
    guard_pid = 0;
    take_escort_name();
    close_inherited_descriptors();
    if (getppid() == guard)
        sigqueue(guard, GUARD_WAKE_SIGNAL, (union sigval){ .sival_int = final_status });
}

/* A child that has yet to exec a program has the same handlers, and shares the journal. */
static void rescue_as_tracer(int status)
{
    final_status = status;
    if (getpid() == own_pid)
        rescue(RESCUER_TRACER, become_escort);
}

/* Only one thread can use ptrace on the targets, so any other hands the signal over and waits. */
static void rescue_and_die(int number)
{
    pid_t tracer = journal_get()->tracer;
    if (gettid() != tracer && rescue_is_needed() && tgkill(getpid(), tracer, number) == 0) {
        for (;;)
            pause();
    }
    rescue_as_tracer(W_EXITCODE(0, number));
    guard_die_of(number);
}

/* An allocation that fails ends in exit(), on any thread. */
static void rescue_at_exit(void)
{
    sigset_t all;
    if (!rescue_is_needed())
        return;
    if (gettid() != journal_get()->tracer)
        rescue_and_die(SIGABRT);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL); /* As in a handler: one rescue must not begin in another. */
    rescue_as_tracer(W_EXITCODE(EXIT_FAILURE, 0));
}

static void on_escort_termination(int number)
{
    if (!rescue_would_leave_traps())
        rescue_and_die(number);
}

static void on_guard_death(int number UNUSED)
{
    if (guard_pid)
        kill(getpid(), SIGTERM);
}

static void on_overdue(int number UNUSED)
{
    if (rescue_is_needed())
        rescue_and_die(SIGABRT);
}

static void begin_orderly_end(void)
{
    struct timeval delay = { ORDERLY_END_US / 1000000, ORDERLY_END_US % 1000000 };
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = delay }, NULL);
}

void guard_note_first_process(void)
{
    if (received_signal)
        begin_orderly_end();
}

static void on_termination(int number)
{
    int saved_errno = errno;
    if (!received_signal)
        begin_orderly_end();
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

/* A SIGSTOP discards a SIGCONT that is pending, and its timer then never repeats. So slower timers
 * stand behind the first, and each SIGCONT that arrives starts them all anew. */
static const unsigned awakening_delays_ms[] = { 200, 1000, 5000 };
static timer_t awakenings[COUNT_OF(awakening_delays_ms)];
static size_t awakening_count;
static volatile sig_atomic_t stays_awake;

static void set_awakenings(int number UNUSED)
{
    int saved_errno = errno;
    for (size_t i = 0; i < MIN(awakening_count, COUNT_OF(awakenings)); i++) {
        long ms = stays_awake ? awakening_delays_ms[i] : 0;
        struct itimerspec once = { .it_value = { ms / 1000, ms % 1000 * (long)NS_PER_MS } };
        timer_settime(awakenings[i], 0, &once, NULL);
    }
    errno = saved_errno;
}

void guard_stay_awake(bool is_on)
{
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
    if (is_on == stays_awake)
        return;
    stays_awake = is_on;
    while (awakening_count < COUNT_OF(awakenings) &&
           timer_create(CLOCK_MONOTONIC, &event, &awakenings[awakening_count]) == 0)
        awakening_count++;
    sigaction(SIGCONT, &(struct sigaction){ .sa_handler = set_awakenings, .sa_flags = SA_RESTART },
              NULL);
    set_awakenings(0);
}

static bool would_kill(int number)
{
    static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU };
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (number == harmless[i])
            return false;
    }
    struct sigaction present;
    return sigaction(number, NULL, &present) == 0 && present.sa_handler == SIG_DFL;
}

static void rescue_before_any_death(void)
{
    static char stack[CRASH_STACK_SIZE];
    crash_prepare_thread(stack);
    for (int number = 1; number < NSIG; number++) {
        if (would_kill(number))
            handle(number, rescue_and_die);
    }
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        handle(crash_signals[i], rescue_and_die); /* Even in place of a sanitizer's handler. */
    atexit(rescue_at_exit);
}

/* It leaves the guard's process group so that a signal to that group cannot kill both. */
static void become_tracer(pid_t guard, bool reads_terminal)
{
    own_pid = getpid();
    guard_pid = guard;
    if (reads_terminal)
        setsid();
    else
        setpgid(0, 0);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    outlets_start(); /* First, so that at exit the targets come before the output. */
    rescue_before_any_death();

    handle(GUARD_DEATH_SIGNAL, on_guard_death);
    unblock(GUARD_DEATH_SIGNAL);
    prctl(PR_SET_PDEATHSIG, GUARD_DEATH_SIGNAL);
    if (getppid() != guard)
        _exit(EXIT_FAILURE);
}

static _Noreturn void end_as(int status)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    prctl(PR_SET_DUMPABLE, 0); /* The tracer's core is the one worth keeping. */
    guard_die_of(WTERMSIG(status));
}

/* A tracer that is stopped would hold up each thread that comes to a trap or gets a signal. */
static bool has_ended(pid_t tracer, int *status)
{
    if (waitpid(tracer, status, WNOHANG | WUNTRACED) == 0)
        return false;
    if (WIFSTOPPED(*status))
        kill(tracer, SIGCONT);
    return !WIFSTOPPED(*status);
}

static _Noreturn void stand_guard(pid_t tracer, const sigset_t *awaited)
{
    int status = 0;
    while (!has_ended(tracer, &status)) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        if (number == GUARD_WAKE_SIGNAL && info.si_pid == tracer)
            end_as(info.si_value.sival_int); /* See become_escort. */
        if (number > 0 && number != SIGCHLD && number != GUARD_WAKE_SIGNAL)
            kill(tracer, number);
    }
    rescue(RESCUER_GUARD, NULL);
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
    while (left_afterwork && !outlets_drain(false)) {
        if (left_afterwork->run(left_afterwork, AFTERWORK_GRACE_MS * NS_PER_MS))
            left_afterwork = NULL;
    }
    outlets_drain(true);
}

void guard_finish(int status)
{
    guard_await_output();
    struct afterwork *afterwork = TAKE(left_afterwork);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    if (!afterwork || afterwork->run(afterwork, AFTERWORK_GRACE_MS * NS_PER_MS))
        return;
    for (size_t i = 0; i < COUNT_OF(termination_signals); i++)
        handle(termination_signals[i], on_escort_termination);
    final_status = status;
    become_escort();
    while (!afterwork->run(afterwork, 3600 * NS_PER_S))
        continue;
}

void guard_show_escorting(bool is_escorting)
{
    if (guard_pid)
        prctl(PR_SET_NAME, is_escorting ? escort_name : PACKAGE_NAME);
}

static bool has_escort_name(pid_t tid)
{
    struct procfs_stat stat;
    return procfs_read_stat(tid, &stat) && !strcmp(stat.name, escort_name);
}

bool guard_is_escort(pid_t tid)
{
    struct procfs_status status;
    return tid > 0 && procfs_read_status(tid, &status) &&
           (has_escort_name(status.tgid) || has_escort_name(tid));
}

bool guard_is_other_dwstub(pid_t tid)
{
    struct procfs_stat stat;
    return tid > 0 && !thread_belongs_to(getpid(), tid) && procfs_read_stat(tid, &stat) &&
           !strcmp(stat.name, PACKAGE_NAME);
}

/* SIGCHLD makes its run control take a turn, which releases the threads that it can. */
void guard_press_escort(pid_t tid, bool at_any_cost)
{
    struct procfs_status status;
    if (procfs_read_status(tid, &status))
        kill(status.tgid, !at_any_cost                   ? SIGCHLD
                          : has_escort_name(status.tgid) ? SIGTERM
                                                         : GUARD_PRESS_SIGNAL);
}
