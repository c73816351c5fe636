#include "stub/inspect/target/target.h"

#include "base/alloc.h"

void target_clear_threads(struct target *target)
{
    ARRAY_EACH(struct target_thread, thread, &target->threads)
        free(thread->name);
    array_free(&target->threads);
}

static int compare_tids(const void *first, const void *second)
{
    pid_t a = ((const struct target_thread *)first)->thread.tid;
    pid_t b = ((const struct target_thread *)second)->thread.tid;
    return (a > b) - (a < b);
}

void target_sort_threads(struct target *target)
{
    struct target_thread *first = utarray_front(&target->threads);
    if (!first)
        return;
    size_t sorted = 0;
    ARRAY_EACH(struct target_thread, thread, &target->threads) {
        if (thread->thread.tid == target->pid) {
            struct target_thread main_thread = *thread;
            *thread = *first;
            *first = main_thread;
            sorted = 1;
        }
    }
    qsort(first + sorted, utarray_len(&target->threads) - sorted, sizeof *first, compare_tids);
}

void target_free(struct target *target)
{
    if (!target)
        return;
    target_clear_threads(target);
    target->destroy(target);
}

struct error *target_find_thread(struct target *target, pid_t tid, struct target_thread **thread)
{
    ARRAY_EACH(struct target_thread, candidate, &target->threads) {
        if (candidate->thread.tid == (tid ? tid : target->default_tid)) {
            *thread = candidate;
            return NULL;
        }
    }
    if (tid)
        return error_new(ERROR_NOT_FOUND, "process %d has no thread %d", target->pid, tid);
    *thread = utarray_front(&target->threads);
    return *thread ? NULL : error_new(ERROR_NOT_FOUND, "process %d has exited", target->pid);
}

struct stack *target_stack(struct target *target, const struct target_thread *thread)
{
    struct stack *stack = stack_new(target->view, target->modules, thread->thread);
    if (thread->unavailable)
        stack->end.detail = thread->unavailable;
    return stack;
}
