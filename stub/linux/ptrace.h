/* ptrace and waitpid, one request a function. False means failure, with errno set.
 *
 * Any of them can fail with ESRCH, because a thread can be killed at any moment. Its exit status
 * then follows, so callers need do nothing. All are safe in a signal handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Traces the thread, and all that it creates, without stopping it. Fails with EAGAIN, after a
 * while, if its process is in an exec. */
bool ptrace_seize(pid_t tid, bool dies_with_tracer);
bool ptrace_interrupt(pid_t tid);

/* From now on the stopped thread stops only for signals and an exec. Its children are free. */
bool ptrace_trace_signals_only(pid_t tid);

enum resume_mode {
    RESUME_CONTINUE,
    RESUME_TO_SYSCALL,
    RESUME_STEP,
    RESUME_LISTEN, /* Stay in the job-control stop until SIGCONT. */
    RESUME_DETACH,
};

/* `signal` is delivered only from a signal-delivery stop; anywhere else the kernel drops it. */
bool ptrace_resume(pid_t tid, enum resume_mode mode, int signal);

/* Returns the size that the kernel filled in, or 0. */
size_t ptrace_get_regset(pid_t tid, unsigned note, void *image, size_t size);
bool ptrace_set_regset(pid_t tid, unsigned note, const void *image, size_t size);

bool ptrace_get_siginfo(pid_t tid, siginfo_t *info);
bool ptrace_set_siginfo(pid_t tid, const siginfo_t *info);
bool ptrace_get_signal_mask(pid_t tid, uint64_t *mask);
bool ptrace_set_signal_mask(pid_t tid, uint64_t mask);

/* Whether the information is of a ptrace event or a system-call stop, and so of no real signal. */
static inline bool siginfo_is_ptrace_event(const siginfo_t *info)
{
    return info->si_code > 0x80 && (info->si_code & 0x7f) == info->si_signo;
}

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))

/* The kernel resets the handler of one of these if it is raised while it is blocked. */
#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* Whether the thread's own instruction raised it. */
static inline bool signal_is_fault(const siginfo_t *info)
{
    return info->si_code > 0 && FAULT_SIGNALS & SIGNAL_BIT(info->si_signo);
}

/* That, or abort(). */
static inline bool signal_is_crash(const siginfo_t *info)
{
    return !siginfo_is_ptrace_event(info) &&
           (signal_is_fault(info) || (info->si_signo == SIGABRT && info->si_code == SI_TKILL));
}

/* The new thread's id at a clone or fork, or the former id at an exec; 0 on failure. */
pid_t ptrace_event_tid(pid_t tid);

/* At a system-call stop: whether it is the entry. */
bool ptrace_is_syscall_entry(pid_t tid);

/* At a system call's exit: whether it failed. */
bool ptrace_syscall_failed(pid_t tid);

/* Whether the thread has run into a trap whose SIGTRAP it has yet to take. An interrupt can
 * overtake that signal, and leave the thread stopped in the middle of a hit. */
bool ptrace_trap_is_queued(pid_t tid);

/* The same for any fault. Its handler will see whatever registers and mask the thread goes on with.
 */
bool ptrace_fault_is_queued(pid_t tid);

/* The thread's struct rseq, or 0 if it has none or the kernel is older than 5.13. */
uint64_t ptrace_rseq_area(pid_t tid);

/* Copies one of the thread's seccomp filters to `program`, which has room for the longest. Returns
 * how many instructions it has, or 0; past the last filter, errno is ENOENT. */
size_t ptrace_get_seccomp_filter(pid_t tid, unsigned index, void *program);

/* Whether the stopped thread has asked for a SIGSYS at system calls from foreign code, as Wine's
 * do. Only Linux 6.4 and later tell. */
bool ptrace_dispatches_syscalls(pid_t tid);

/* Whether a thread that was stopped has been woken to die. */
bool ptrace_is_dying(pid_t tid);

/* Sends a thread the signal again, with its information if the kernel allows that. */
bool signal_resend(pid_t pid, pid_t tid, const siginfo_t *info);

/* An address in the C library's record of the thread, which tops its stack; 0 if unknown. */
uint64_t thread_record_address(pid_t tid);

bool thread_belongs_to(pid_t pid, pid_t tid);

/* Whether two threads have one address space; `presumed` where the kernel will not say. */
bool threads_share_memory(pid_t a, pid_t b, bool presumed);

enum stop_kind {
    STOP_EXITED, /* Or was killed. The thread is gone. */
    STOP_SIGNAL,
    STOP_INTERRUPT, /* Also a new thread's first stop, and the end of a job-control stop. */
    STOP_JOB_CONTROL,
    STOP_SYSCALL,
    STOP_CLONE,
    STOP_FORK,
    STOP_VFORK,
    STOP_VFORK_DONE,
    STOP_EXEC,
    STOP_EXITING,
};

struct stop {
    pid_t tid;
    enum stop_kind kind;
    int signal; /* STOP_SIGNAL */
    int status; /* STOP_EXITED: a wait status. */
};

enum wait_result {
    WAIT_STOP,
    WAIT_NOTHING_YET,
    WAIT_NO_SUCH_CHILD
};

/* Collects a stop of `tid`, or of any thread for -1, without waiting. The kernel writes the raw
 * result to `receipt`; where that is in the journal, not even a crash can lose the stop. */
enum wait_result wait_collect(pid_t tid, siginfo_t *receipt, struct stop *stop);

/* The same, but waits. Only for a stop that the thread reaches without running its program. */
enum wait_result wait_for_stop(pid_t tid, struct stop *stop);

/* Likewise, but leaves the stop to be collected. `pid` is the thread's process. */
enum wait_result wait_peek(pid_t pid, pid_t tid, struct stop *stop);
