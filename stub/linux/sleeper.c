#include "stub/linux/sleeper.h"

#include <sched.h>

#include "base/clock.h"
#include "stub/linux/procfs.h"

bool sleeper_look(const struct caller *caller, struct sleeper *sleeper)
{
    *sleeper = (struct sleeper){ 0 };
    if (!procfs_read_syscall(caller->tid, &sleeper->call))
        return false;
    struct blocked_call blocked = blocked_call_describe(caller, &sleeper->call);
    sleeper->timeout_ns = blocked.timeout_ns;
    sleeper->is_fragile = blocked_call_is_fragile(caller, &blocked);
    return true;
}

/* When the thread last ran, which the kernel prints as milliseconds with six decimals. */
static uint64_t last_ran_ns(pid_t tid)
{
    AUTO_BUFFER struct buffer text = { 0 };
    error_free(procfs_read(tid, "sched", &text));
    char *field = strstr(buffer_text(&text), "\nse.exec_start");
    if (!field || !(field = strchr(field, ':')))
        return 0;
    uint64_t milliseconds = strtoull(field + 1, &field, 10);
    return *field == '.' ? milliseconds * NS_PER_MS + strtoull(field + 1, NULL, 10) : 0;
}

/* The count comes first: a thread that runs and falls asleep again adds to it. */
bool sleeper_watch(pid_t tid, struct sleeper *sleeper)
{
    struct procfs_status status;
    struct procfs_stat stat;
    if (!procfs_read_status(tid, &status) || !procfs_read_stat(tid, &stat))
        return false;
    sleeper->switches = status.switches;
    sleeper->inner_tid = status.inner_tid;
    sleeper->processor = stat.processor;
    sleeper->since_ns = last_ran_ns(tid);
    return procfs_read_syscall(tid, &sleeper->call);
}

bool sleeper_is_still(pid_t tid, const struct sleeper *sleeper)
{
    struct syscall call;
    struct procfs_status status;
    return procfs_read_syscall(tid, &call) && procfs_read_status(tid, &status) &&
           status.switches == sleeper->switches;
}

/* Each processor's clock leaves out its own interrupts and stolen time, so they drift apart, and
 * the only way to read one is to run there. */
static uint64_t clock_of_processor(unsigned processor)
{
    cpu_set_t allowed, only;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        sched_setaffinity(0, sizeof only, &only) != 0)
        return 0;
    uint64_t now = last_ran_ns(gettid());
    sched_setaffinity(0, sizeof allowed, &allowed);
    return now;
}

uint64_t sleeper_slept_ns(pid_t tid, const struct sleeper *sleeper)
{
    struct procfs_status status;
    struct procfs_stat stat;
    if (!sleeper->since_ns || !procfs_read_status(tid, &status) || !procfs_read_stat(tid, &stat) ||
        status.switches > sleeper->switches + 1) /* It has slept again, perhaps in a new call. */
        return 0;
    uint64_t now = stat.processor == sleeper->processor ? last_ran_ns(tid)
                                                        : clock_of_processor(sleeper->processor);
    return now > sleeper->since_ns ? now - sleeper->since_ns : 0;
}
