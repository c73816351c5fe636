#include "stub/dap/rehearsal.h"

#include "base/clock.h"
#include "dwarf/where/where.h"
#include "stub/dap/editor.h"

#define POLL_NS (2 * NS_PER_MS)

void rehearsal_end(struct editor *editor)
{
    loop_stop_timer(editor->session->bridge->worker->loop, &editor->rehearsal.timer);
    struct loop_task *request = TAKE(editor->rehearsal.request);
    if (request)
        request->run(request);
}

static void look(struct loop_timer *timer)
{
    struct editor *editor = CONTAINER_OF(timer, struct editor, rehearsal.timer);
    if (background_is_rehearsing(editor->session) && !link_is_cancelled(editor->link))
        loop_start_timer(editor->session->bridge->worker->loop, timer, POLL_NS);
    else
        rehearsal_end(editor);
}

bool rehearsal_puts_off(struct editor *editor, enum rehearsal_kind kind, struct loop_task *request)
{
    static const struct where samples[] = {
        [REHEARSE_LINES] = { WHERE_LINE, "-:1", .file = "-", .number = 1 },
        [REHEARSE_NAMES] = { WHERE_FUNCTION, "-", .function = "-" },
    };
    struct rehearsal *rehearsal = &editor->rehearsal;
    if (!kind || editor->state != STATE_RUNNING || rehearsal->request ||
        editor->link->is_out_of_patience)
        return false;
    size_t module_count = modules_count(editor->program->modules);
    if (kind <= rehearsal->done && module_count == rehearsal->module_count)
        return false;
    background_rehearse(editor->program, &samples[kind]);
    *rehearsal = (struct rehearsal){ kind, module_count, request, .timer.expired = look };
    loop_start_timer(editor->session->bridge->worker->loop, &rehearsal->timer, POLL_NS);
    return true;
}
