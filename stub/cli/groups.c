#include "stub/cli/groups.h"

#include <inttypes.h>

#include "base/alloc.h"

enum {
    STATES_MAX_SIZE = 1000
};

void stack_key_of_places(struct buffer *key, struct stack *stack,
                         const struct backtrace_style *style)
{
    const struct frame *frame;
    for (size_t level = 0; (frame = backtrace_frame(stack, style, level)); level++)
        buffer_printf(key, "%s %" PRIx64 " %s\n", frame->module ? module_path(frame->module) : "",
                      frame->pc - (frame->module ? module_bias(frame->module) : 0),
                      frame->function ?: "");
    struct stack_end end = backtrace_end(stack, style);
    buffer_printf(key, "%d %s", end.reason, end.detail ? end.detail : "");
}

/* Coroutines begin where the tables end, and a limit on frames is the user's own. */
static bool lacks_outer_frames(enum end_reason reason)
{
    return reason != END_OUTERMOST && reason != END_NO_UNWIND_INFO && reason != END_MAX_FRAMES;
}

void stack_key_folded(struct buffer *key, struct stack *stack, const struct backtrace_style *style)
{
    size_t count = 0;
    while (backtrace_frame(stack, style, count))
        count++;
    if (count == 0)
        buffer_add_text(key, "[not stopped]");
    else if (lacks_outer_frames(backtrace_end(stack, style).reason))
        buffer_add_text(key, "[truncated];");
    for (size_t level = count; level-- > 0;) {
        backtrace_add_folded_name(key, stack_frame(stack, level));
        buffer_add_text(key, level ? ";" : "");
    }
}

struct thread_group *groups_find(struct thread_group **groups, const char *key)
{
    struct thread_group *group;
    HASH_FIND_STR(*groups, key, group);
    if (!group) {
        group = NEW(struct thread_group);
        group->key = xstrdup(key);
        HASH_ADD_STR(*groups, key, group);
    }
    return group;
}

void group_add_state(struct thread_group *group, const char *lines)
{
    if (group->states.size >= STATES_MAX_SIZE || strstr(buffer_text(&group->states), lines))
        return;
    buffer_add_text(&group->states, lines);
    buffer_add_text(&group->states, group->states.size >= STATES_MAX_SIZE ? "...\n" : "");
}

static int compare_sizes(const struct thread_group *first, const struct thread_group *second)
{
    return COMPARE(second->count, first->count);
}

void groups_sort(struct thread_group **groups)
{
    HASH_SORT(*groups, compare_sizes);
}

static void free_group(struct thread_group *group)
{
    buffer_free(&group->threads);
    buffer_free(&group->frames);
    buffer_free(&group->states);
    free(group->key);
    free(group);
}

void groups_free(struct thread_group **groups)
{
    HASH_FREE_ALL(*groups, free_group);
}
