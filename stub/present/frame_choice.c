#include "stub/present/frame_choice.h"

#include <string.h>

#include "base/suggest.h"
#include "dwarf/source/names.h"

static bool may_be_twin(const struct frame *frame, const char *wanted)
{
    for (size_t i = 0; i < frame->also.count; i++) {
        if (names_qualified_matches(frame->also.all[i].name, wanted))
            return true;
    }
    return false;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

struct frame *frame_named(struct stack *stack, const char *wanted)
{
    if (is_number(wanted))
        return stack_frame(stack, strtoul(wanted, NULL, 10));
    struct frame *frame = stack_frame(stack, 0);
    while (frame && !names_qualified_matches(frame->function ?: "??", wanted) &&
           !may_be_twin(frame, wanted))
        frame = frame_outer(frame);
    return frame;
}

struct error *frame_explain_absence(struct stack *stack, const char *wanted)
{
    pid_t tid = stack->thread.tid;
    if (!stack_frame(stack, 0))
        return error_new(ERROR_NOT_FOUND, "thread %d has no frames: %s", tid, stack->end.detail);
    if (is_number(wanted))
        return error_new(ERROR_NOT_FOUND, "thread %d has no frame %s; its last is %u", tid, wanted,
                         utarray_len(&stack->frames) - 1);
    struct suggestions near = { .typed = wanted };
    for (struct frame *frame = stack_frame(stack, 0); frame; frame = frame_outer(frame))
        suggestions_offer(&near, frame->function ?: "??");
    AUTO_FREE char *hint = suggestions_text(&near, "");
    if (stack->end.reason != END_OUTERMOST)
        return error_new(ERROR_NOT_FOUND,
                         "no function '%s' is among the frames of thread %d, but its stack ends "
                         "early, as the command 'stack' shows%s",
                         wanted, tid, hint);
    return error_new(ERROR_NOT_FOUND, "thread %d is not in a function '%s'%s", tid, wanted, hint);
}
