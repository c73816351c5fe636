#include "stub/snapshot/census.h"

#include <stdio.h>

#include "base/alloc.h"

struct counted_thread {
    pid_t tid;
    struct procfs_stat stat;
    bool is_in_call;
    struct syscall call;
    char kernel_function[48]; /* Where it sleeps, if that is worth knowing. */
};

static int compare_tids(const void *first, const void *second)
{
    return COMPARE(*(const pid_t *)first, *(const pid_t *)second);
}

static void read_kernel_function(struct counted_thread *thread)
{
    AUTO_BUFFER struct buffer name = { 0 };
    error_free(procfs_read(thread->tid, "wchan", &name));
    snprintf(thread->kernel_function, sizeof thread->kernel_function, "%s", buffer_text(&name));
}

/* The architecture is not known for sure until the stop. */
static bool may_be_restart(const struct syscall *call)
{
    const struct arch *const all[] = { &arch_x86_64, &arch_i386, &arch_aarch64, &arch_arm };
    bool matches = false;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        matches |= call->number == syscall_abi_of(all[i])->restart_syscall;
    return matches;
}

static struct counted_thread count(pid_t tid)
{
    struct counted_thread thread = { .tid = tid };
    thread.is_in_call = procfs_read_stat(tid, &thread.stat) && strchr("SD", thread.stat.state) &&
                        procfs_read_syscall(tid, &thread.call);
    if (thread.stat.state == 'D' || (thread.is_in_call && may_be_restart(&thread.call)))
        read_kernel_function(&thread);
    return thread;
}

static void add_thread(void *census, pid_t tid)
{
    struct counted_thread thread = count(tid);
    utarray_push_back(&((struct census *)census)->threads, &thread);
}

void census_take(struct census *census, pid_t pid, pid_t only_tid)
{
    census->threads = ARRAY_OF(struct counted_thread);
    if (only_tid)
        add_thread(census, only_tid);
    else
        procfs_each_thread(pid, add_thread, census);
    if (utarray_len(&census->threads))
        utarray_sort(&census->threads, compare_tids);
}

static const char *why_not_stopped(const struct counted_thread *now)
{
    char state = now->stat.state;
    if (state != 'D')
        return state && !strchr("ZX", state) ? "the thread is running" : "the thread has exited";
    if (strstr(now->kernel_function, "fork") || strstr(now->kernel_function, "kernel_clone"))
        return "the thread is waiting in vfork, in uninterruptible sleep, and cannot be stopped";
    return "the thread is in uninterruptible sleep, and cannot be stopped";
}

/* The registers do not show every call, such as a write that the stop has left short. */
static bool is_where_it_was(struct snapshot_thread *thread, const struct counted_thread *before)
{
    const struct syscall *now = &thread->activity.call;
    return before->is_in_call && (!thread->registers.layout ||
                                  (now->sp == before->call.sp && now->pc == before->call.pc));
}

static void settle_activity(struct snapshot_thread *thread, const struct counted_thread *before,
                            const struct arch *arch)
{
    struct activity *activity = &thread->activity;
    bool is_unmoved = is_where_it_was(thread, before);
    if (is_unmoved && !activity->is_in_call) {
        activity->is_in_call = true;
        activity->call = before->call;
    }
    if (is_unmoved)
        activity_see_through_restart(activity, arch, before->kernel_function);

    char state = before->stat.state;
    if (state == 'T' || state == 't')
        activity->state = ACTIVITY_STOPPED;
    else if (state == 'D' && (is_unmoved || !before->is_in_call))
        activity->state = ACTIVITY_DISK_SLEEP;
    else if (activity->is_in_call)
        activity->state = ACTIVITY_SLEEPING;
    else if (thread->registers.layout || state == 'R')
        activity->state = ACTIVITY_RUNNING;
}

static void describe(const struct census *census, struct snapshot_thread *thread,
                     const struct arch *arch)
{
    const struct counted_thread *known =
        utarray_len(&census->threads) && thread->registers.layout
            ? utarray_find(&census->threads, &thread->tid, compare_tids)
            : NULL;
    struct counted_thread counted = known ? *known : count(thread->tid);
    if (!known && thread->registers.layout)
        counted.stat.state = 'R'; /* It has been born since. */
    if (!thread->name && counted.stat.name[0])
        thread->name = xstrdup(counted.stat.name);
    if (!thread->registers.layout)
        thread->unavailable = thread->unavailable ?: why_not_stopped(&counted);
    settle_activity(thread, &counted, arch);
}

/* Locks record their owners by these. */
static void find_inner_ids(struct snapshot *snapshot)
{
    struct procfs_status status;
    if (!procfs_read_status(snapshot->pid, &status) || status.inner_tid == snapshot->pid)
        return;
    ARRAY_EACH(struct snapshot_thread, thread, &snapshot->threads) {
        if (!thread->inner_tid && procfs_read_status(thread->tid, &status))
            thread->inner_tid = status.inner_tid;
    }
}

void census_describe(const struct census *census, struct snapshot *snapshot)
{
    snapshot_sort_threads(snapshot);
    bool has_waiter = false;
    ARRAY_EACH(struct snapshot_thread, thread, &snapshot->threads) {
        describe(census, thread, snapshot->arch);
        has_waiter |= activity_is_in_futex(&thread->activity, snapshot->arch);
    }
    if (has_waiter)
        find_inner_ids(snapshot);
}

void census_free(struct census *census)
{
    array_free(&census->threads);
}
