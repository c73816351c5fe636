#include "stub/cli/groups.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"

enum {
    FOLDED_MAX_TWINS = 3
};

void stack_key_of_addresses(struct buffer *key, struct stack *stack,
                            const struct backtrace_style *style)
{
    const struct frame *frame;
    for (size_t level = 0; (frame = backtrace_frame(stack, style, level)); level++)
        buffer_printf(key, "%" PRIx64 " ", frame->pc);
    struct stack_end end = backtrace_end(stack, style);
    buffer_printf(key, "%d %s", end.reason, end.detail ? end.detail : "");
}

static void add_folded_name(struct buffer *key, const struct frame *frame)
{
    AUTO_BUFFER struct buffer name = { 0 };
    if (frame->function)
        buffer_printf(&name, "%s", frame->function);
    else
        buffer_printf(&name, "[%s]",
                      frame->module ? lbasename(module_path(frame->module)) : "unknown");
    for (size_t i = 0; i < MIN(frame->also.count, FOLDED_MAX_TWINS + 1); i++)
        buffer_printf(&name, " or %s", i < FOLDED_MAX_TWINS ? frame->also.all[i].name : "...");
    for (char *at = name.data; (at = strchr(at, ';'));) /* As in Rust's [u8; 4]. */
        *at = ':';
    text_add_printable(key, name.data, name.size);
}

void stack_key_folded(struct buffer *key, struct stack *stack, const struct backtrace_style *style)
{
    size_t count = 0;
    while (backtrace_frame(stack, style, count))
        count++;
    if (count == 0)
        buffer_add_text(key, "[not stopped]");
    for (size_t level = count; level-- > 0;) {
        add_folded_name(key, stack_frame(stack, level));
        buffer_add_text(key, level ? ";" : "");
    }
}

void groups_add(struct thread_group **groups, const char *key, struct snapshot_thread *thread)
{
    struct thread_group *group;
    HASH_FIND_STR(*groups, key, group);
    if (!group) {
        group = NEW(struct thread_group);
        group->threads = ARRAY_OF(struct snapshot_thread *);
        group->key = xstrdup(key);
        HASH_ADD_STR(*groups, key, group);
    }
    utarray_push_back(&group->threads, (const void *)&thread);
}

static int compare_sizes(const struct thread_group *first, const struct thread_group *second)
{
    return (int)utarray_len(&second->threads) - (int)utarray_len(&first->threads);
}

void groups_sort(struct thread_group **groups)
{
    HASH_SORT(*groups, compare_sizes);
}

static void free_group(struct thread_group *group)
{
    array_free(&group->threads);
    free(group->key);
    free(group);
}

void groups_free(struct thread_group **groups)
{
    HASH_FREE_ALL(*groups, free_group);
}
