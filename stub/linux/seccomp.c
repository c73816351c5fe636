#include "stub/linux/seccomp.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"
#include "stub/linux/seccomp_filter.h"
#include "stub/linux/seccomp_trial.h"

enum {
    MAX_GENERATIONS = 1000
};

enum reading {
    READ_ALLOWED,
    READ_REFUSED,
    READ_NOTHING,
};

static enum reading read_filters(pid_t tid, const struct intended_call *calls, size_t count)
{
    AUTO_FREE struct sock_filter *program = xcalloc(BPF_MAXINSNS, sizeof *program);
    for (unsigned index = 0;; index++) {
        size_t length = ptrace_get_seccomp_filter(tid, index, program);
        if (length == 0)
            return errno == ENOENT && index > 0 ? READ_ALLOWED : READ_NOTHING;
        for (size_t i = 0; i < count; i++) {
            if (!seccomp_filter_allows(program, length, &calls[i]))
                return READ_REFUSED;
        }
    }
}

static bool has_filter_count(pid_t tid, unsigned count)
{
    struct procfs_status status;
    return procfs_read_status(tid, &status) && status.seccomp_filters == count;
}

static bool descends_from_dwstub(struct procfs_status status)
{
    for (unsigned i = 0; i < MAX_GENERATIONS && status.parent != getpid(); i++) {
        if (status.parent <= 0 || !procfs_read_status(status.parent, &status))
            return false;
    }
    return status.parent == getpid();
}

/* Filters are inherited and never taken off, so those who have added none to a common ancestor's
 * have the same. A container's runtime gives one profile to all that it starts there. */
static bool has_our_filters(pid_t tid, const struct procfs_status *status)
{
    unsigned count = status->seccomp_filters;
    if (count == 0 || !has_filter_count(gettid(), count))
        return false;
    return descends_from_dwstub(*status) ||
           (procfs_link_is_like_ours(tid, "ns/pid") && procfs_link_is_like_ours(tid, "ns/mnt") &&
            has_filter_count(1, count));
}

bool seccomp_allows(pid_t tid, const struct intended_call *calls, size_t count)
{
    struct procfs_status status;
    if (!procfs_read_status(tid, &status))
        return false;
    if (status.seccomp != SECCOMP_MODE_FILTER)
        return status.seccomp == SECCOMP_MODE_DISABLED;
    enum reading reading = read_filters(tid, calls, count);
    if (reading != READ_NOTHING)
        return reading == READ_ALLOWED;
    return has_our_filters(tid, &status) && seccomp_trial_passes(calls, count);
}

bool seccomp_allows_in(pid_t tid, const struct arch *arch, struct intended_call call)
{
    struct procfs_status status;
    if (syscall_abi_of(arch)->restart_syscall == SYS_restart_syscall) /* It is the host's kind. */
        return seccomp_allows(tid, &call, 1);
    return procfs_read_status(tid, &status) &&
           (status.seccomp == SECCOMP_MODE_DISABLED ||
            (has_our_filters(tid, &status) && seccomp_trial_passes(&call, 1)));
}

bool seccomp_can_read(void)
{
    struct procfs_status own;
    return procfs_read_status(gettid(), &own) && !own.seccomp &&
           own.effective_capabilities >> CAP_SYS_ADMIN & 1;
}
