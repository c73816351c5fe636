#include "stub/linux/ptrace.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"
#include "stub/linux/host.h"
#include "stub/linux/procfs.h"

enum {
    SEIZE_PATIENCE_NS = 100 * 1000 * 1000,
    REQUEST_RSEQ_CONFIGURATION = 0x420f, /* Older headers lack it. */
    PEEK_QUICK_TRIES = 1000,
    PEEK_PERIOD_US = 100,
};

static sigjmp_buf seize_escape;
static volatile sig_atomic_t seizing;

static void give_up_seize(int number UNUSED)
{
    if (seizing)
        siglongjmp(seize_escape, 1);
}

static void set_seize_timer(long delay_ns)
{
    static _Thread_local timer_t timer;
    static _Thread_local bool created;
    if (!created) {
        struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
        event._sigev_un._tid = gettid();
        struct sigaction action = { .sa_handler = give_up_seize,
                                    .sa_flags = SA_NODEFER | SA_RESTART };
        sigaction(SIGVTALRM, &action, NULL);
        created = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    }
    if (created)
        timer_settime(timer, 0, &(struct itimerspec){ { 0, delay_ns }, { 0, delay_ns } }, NULL);
}

/* PTRACE_SEIZE waits for an exec in the process to end, and that exec may be waiting for dwstub to
 * reap the threads that it has killed. The kernel restarts the call after any signal, so the only
 * way out is a jump. */
static bool seize_or_give_up(pid_t tid, long options)
{
    if (sigsetjmp(seize_escape, 0) != 0) {
        seizing = false;
        bool succeeded_at_last = ptrace_interrupt(tid);
        errno = EAGAIN;
        return succeeded_at_last;
    }
    seizing = true;
    bool seized = ptrace(PTRACE_SEIZE, tid, 0L, options) == 0;
    seizing = false;
    return seized;
}

bool ptrace_seize(pid_t tid, bool dies_with_tracer)
{
    /* TRACEEXIT is the only word of a leader that exits before the other threads. */
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC |
                   PTRACE_O_TRACEEXIT | (dies_with_tracer ? PTRACE_O_EXITKILL : 0);
    set_seize_timer(SEIZE_PATIENCE_NS);
    bool seized = seize_or_give_up(tid, options);
    set_seize_timer(0);
    return seized;
}

bool ptrace_interrupt(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, 0L, 0L) == 0;
}

bool ptrace_trace_signals_only(pid_t tid)
{
    return ptrace(PTRACE_SETOPTIONS, tid, 0L, (long)PTRACE_O_TRACEEXEC) == 0;
}

bool ptrace_resume(pid_t tid, enum resume_mode mode, int signal)
{
    static const enum __ptrace_request requests[] = {
        [RESUME_CONTINUE] = PTRACE_CONT,   [RESUME_TO_SYSCALL] = PTRACE_SYSCALL,
        [RESUME_STEP] = PTRACE_SINGLESTEP, [RESUME_LISTEN] = PTRACE_LISTEN,
        [RESUME_DETACH] = PTRACE_DETACH,
    };
    return ptrace(requests[mode], tid, 0L, (long)signal) == 0;
}

size_t ptrace_get_regset(pid_t tid, unsigned note, void *image, size_t size)
{
    struct iovec vector = { image, size };
    return ptrace(PTRACE_GETREGSET, tid, (long)note, &vector) == 0 ? vector.iov_len : 0;
}

bool ptrace_set_regset(pid_t tid, unsigned note, const void *image, size_t size)
{
    struct iovec vector = { (void *)image, size };
    return ptrace(PTRACE_SETREGSET, tid, (long)note, &vector) == 0;
}

bool ptrace_get_siginfo(pid_t tid, siginfo_t *info)
{
    return ptrace(PTRACE_GETSIGINFO, tid, 0L, info) == 0;
}

bool ptrace_set_siginfo(pid_t tid, const siginfo_t *info)
{
    return ptrace(PTRACE_SETSIGINFO, tid, 0L, info) == 0;
}

bool ptrace_get_signal_mask(pid_t tid, uint64_t *mask)
{
    return ptrace(PTRACE_GETSIGMASK, tid, sizeof *mask, mask) == 0;
}

bool ptrace_set_signal_mask(pid_t tid, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) == 0;
}

pid_t ptrace_event_tid(pid_t tid)
{
    unsigned long message = 0;
    siginfo_t info;
    /* A thread that was killed meanwhile is in another stop, whose message is its status. */
    if (ptrace(PTRACE_GETEVENTMSG, tid, 0L, &message) != 0 ||
        (ptrace_get_siginfo(tid, &info) && info.si_code >> 8 == PTRACE_EVENT_EXIT))
        return 0;
    return (pid_t)message;
}

bool ptrace_is_syscall_entry(pid_t tid)
{
    uint8_t operation = PTRACE_SYSCALL_INFO_NONE;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof operation, &operation);
    return operation == PTRACE_SYSCALL_INFO_ENTRY;
}

/* A real one is unblocked by the kernel; one that the program forged may not be. */
static bool is_queued(pid_t tid, bool (*is_wanted)(const siginfo_t *))
{
    siginfo_t queued[8];
    struct __ptrace_peeksiginfo_args range = { .nr = COUNT_OF(queued) };
    for (long count = range.nr; count == range.nr; range.off += COUNT_OF(queued)) {
        count = ptrace(PTRACE_PEEKSIGINFO, tid, &range, queued);
        for (long i = 0; i < count; i++) {
            uint64_t blocked = 0;
            if (is_wanted(&queued[i]) && ptrace_get_signal_mask(tid, &blocked) &&
                !(blocked & SIGNAL_BIT(queued[i].si_signo)))
                return true;
        }
    }
    return false;
}

static bool is_trap(const siginfo_t *info)
{
    return info->si_signo == SIGTRAP && host_trap_cause(info) != TRAP_CAUSE_SENT;
}

bool ptrace_trap_is_queued(pid_t tid)
{
    return is_queued(tid, is_trap);
}

bool ptrace_fault_is_queued(pid_t tid)
{
    return is_queued(tid, signal_is_fault);
}

uint64_t ptrace_rseq_area(pid_t tid)
{
    uint64_t area = 0; /* The first field of the answer. */
    ptrace((enum __ptrace_request)REQUEST_RSEQ_CONFIGURATION, tid, sizeof area, &area);
    return area;
}

size_t ptrace_get_seccomp_filter(pid_t tid, unsigned index, void *program)
{
    long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)index, program);
    return length > 0 ? (size_t)length : 0;
}

bool ptrace_dispatches_syscalls(pid_t tid)
{
    enum {
        GET_DISPATCH_CONFIG = 0x4211 /* Older headers lack it. */
    };
    struct {
        uint64_t mode, selector, offset, size;
    } config = { 0 };
    ptrace((enum __ptrace_request)GET_DISPATCH_CONFIG, tid, sizeof config, &config);
    return config.mode != PR_SYS_DISPATCH_OFF;
}

bool ptrace_is_dying(pid_t tid)
{
    siginfo_t info;
    return !ptrace_get_siginfo(tid, &info) || info.si_code == (PTRACE_EVENT_EXIT << 8 | SIGTRAP);
}

bool signal_resend(pid_t pid, pid_t tid, const siginfo_t *info)
{
    /* Nobody may pose as the kernel, kill() or tgkill(). */
    if (info->si_code >= 0 || info->si_code == SI_TKILL)
        return tgkill(pid, tid, info->si_signo) == 0;
    return syscall(SYS_rt_tgsigqueueinfo, pid, tid, info->si_signo, info) == 0;
}

uint64_t thread_record_address(pid_t tid)
{
    void *head;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

bool thread_belongs_to(pid_t pid, pid_t tid)
{
    return tgkill(pid, tid, 0) == 0 || errno == EPERM;
}

bool threads_share_memory(pid_t a, pid_t b, bool presumed)
{
    long order = syscall(SYS_kcmp, a, b, KCMP_VM, 0L, 0L);
    return order < 0 ? presumed : order == 0;
}

static enum stop_kind ptrace_stop_kind(int event, int signal)
{
    switch (event) {
    case PTRACE_EVENT_CLONE:
        return STOP_CLONE;
    case PTRACE_EVENT_FORK:
        return STOP_FORK;
    case PTRACE_EVENT_VFORK:
        return STOP_VFORK;
    case PTRACE_EVENT_VFORK_DONE:
        return STOP_VFORK_DONE;
    case PTRACE_EVENT_EXEC:
        return STOP_EXEC;
    case PTRACE_EVENT_EXIT:
        return STOP_EXITING;
    case PTRACE_EVENT_STOP:
        return signal == SIGTRAP ? STOP_INTERRUPT : STOP_JOB_CONTROL;
    default:
        return signal == (SIGTRAP | 0x80) ? STOP_SYSCALL : STOP_SIGNAL;
    }
}

static enum wait_result wait_with(int flags, pid_t tid, siginfo_t *receipt, struct stop *stop)
{
    receipt->si_pid = 0;
    if (waitid(tid < 0 ? P_ALL : P_PID, (id_t)MAX(tid, 0), receipt, WEXITED | __WALL | flags) != 0)
        return WAIT_NO_SUCH_CHILD;
    if (receipt->si_pid == 0)
        return WAIT_NOTHING_YET;

    int code = receipt->si_status;
    *stop = (struct stop){ .tid = receipt->si_pid, .kind = STOP_EXITED };
    if (receipt->si_code == CLD_TRAPPED) {
        stop->signal = code & 0xff;
        stop->kind = ptrace_stop_kind(code >> 8, stop->signal);
    } else {
        stop->status = receipt->si_code == CLD_EXITED ? W_EXITCODE(code, 0) : W_EXITCODE(0, code);
    }
    return WAIT_STOP;
}

enum wait_result wait_collect(pid_t tid, siginfo_t *receipt, struct stop *stop)
{
    return wait_with(WNOHANG, tid, receipt, stop);
}

enum wait_result wait_for_stop(pid_t tid, struct stop *stop)
{
    siginfo_t receipt;
    return wait_with(0, tid, &receipt, stop);
}

/* The death of a leader is not reported before the other threads' have been collected. */
enum wait_result wait_peek(pid_t pid, pid_t tid, struct stop *stop)
{
    siginfo_t receipt;
    for (unsigned tries = 0;; tries++) {
        enum wait_result result =
            wait_with(WNOWAIT | (pid == tid ? WNOHANG : 0), tid, &receipt, stop);
        struct procfs_stat stat;
        if (result != WAIT_NOTHING_YET)
            return result;
        if (tries < PEEK_QUICK_TRIES)
            sched_yield();
        else if (!procfs_read_stat(tid, &stat) || stat.state == 'Z')
            return WAIT_NO_SUCH_CHILD;
        else
            usleep(PEEK_PERIOD_US);
    }
}

bool ptrace_syscall_failed(pid_t tid)
{
    struct __ptrace_syscall_info info = { 0 };
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    return info.op != PTRACE_SYSCALL_INFO_EXIT || info.exit.is_error;
}
