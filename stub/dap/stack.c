#include "stub/dap/stack.h"

#include "base/alloc.h"
#include "base/text.h"
#include "stub/dap/request.h"
#include "stub/dap/sources.h"
#include "stub/dap/tree.h"
#include "stub/session/step_frames.h"
#include "stub/snapshot/census.h"

enum {
    MAX_FRAMES_PER_REQUEST = 20000,
    FRAMES_COUNTED_AHEAD = 1000,
};

struct known_thread {
    pid_t tid;
    UT_hash_handle hh;
};

struct shown_stack {
    pid_t tid;
    struct stack *stack; /* NULL until it is needed again. */
    UT_array ids;        /* json_int_t, by level; 0 for a frame that has none yet */
    UT_hash_handle hh;
};

struct shown_frame {
    pid_t tid;
    size_t level;
    uint64_t pc;
};

static void announce_thread(struct editor *editor, pid_t tid, const char *reason)
{
    dap_send_event(editor, "thread", json_pack("{s:s, s:i}", "reason", reason, "threadId", tid));
}

static void announce_exits(struct editor *editor, bool of_all)
{
    struct known_thread *known, *next;
    HASH_ITER(hh, editor->known_threads, known, next) {
        if (!of_all && snapshot_find_thread(&editor->program->snapshot, known->tid))
            continue;
        announce_thread(editor, known->tid, "exited");
        HASH_DEL(editor->known_threads, known);
        free(known);
    }
}

void threads_announce(struct editor *editor)
{
    announce_exits(editor, false);
    ARRAY_EACH(const struct snapshot_thread, thread, &editor->program->snapshot.threads) {
        struct known_thread *known;
        HASH_FIND_INT(editor->known_threads, &thread->tid, known);
        if (known)
            continue;
        known = NEW(struct known_thread);
        known->tid = thread->tid;
        HASH_ADD_INT(editor->known_threads, tid, known);
        announce_thread(editor, known->tid, "started");
    }
}

void threads_forget(struct editor *editor)
{
    announce_exits(editor, true);
}

static struct error *list_threads(struct editor *editor, json_t *arguments UNUSED, json_t *body)
{
    json_t *threads = json_array();
    json_object_set_new(body, "threads", threads);
    if (editor->state == STATE_NO_PROGRAM)
        return NULL;
    if (editor->state == STATE_RUNNING)
        program_list_threads(editor->program);
    if (editor_has_process(editor))
        census_describe(&(struct census){ 0 }, &editor->program->snapshot);
    ARRAY_EACH(const struct snapshot_thread, thread, &editor->program->snapshot.threads) {
        AUTO_BUFFER struct buffer name = { 0 };
        const char *own = thread->name ?: "thread";
        text_add_printable(&name, own, strlen(own));
        buffer_printf(&name, " (%d)", thread->tid);
        json_array_append_new(threads,
                              json_pack("{s:i, s:s}", "id", thread->tid, "name", name.data));
    }
    return NULL;
}

struct error *stack_find_thread(struct editor *editor, uint64_t tid,
                                struct snapshot_thread **thread)
{
    *thread = tid <= INT_MAX ? snapshot_find_thread(&editor->program->snapshot, (pid_t)tid) : NULL;
    if (!*thread)
        return error_new(ERROR_NOT_FOUND, "there is no thread %ju", (uintmax_t)tid);
    if (!(*thread)->registers.layout)
        return error_new(ERROR_NOT_FOUND, "thread %ju is in uninterruptible sleep", (uintmax_t)tid);
    return NULL;
}

static struct error *find_stack(struct editor *editor, uint64_t id, struct shown_stack **found)
{
    struct snapshot_thread *thread;
    TRY(stack_find_thread(editor, id, &thread));
    pid_t tid = (pid_t)id;
    struct shown_stack *shown;
    HASH_FIND_INT(editor->stacks, &tid, shown);
    if (!shown) {
        shown = NEW(struct shown_stack);
        *shown = (struct shown_stack){ .tid = tid, .ids = ARRAY_OF(json_int_t) };
        HASH_ADD_INT(editor->stacks, tid, shown);
    }
    shown->stack = shown->stack ?: program_stack(editor->program, thread);
    struct source_stop stop = stack_stop_of(editor, tid);
    struct frame *top = stack_frame(shown->stack, stop.hidden_frames);
    if (top)
        top->statement = stop.statement;
    *found = shown;
    return NULL;
}

struct error *stack_find_frame(struct editor *editor, uint64_t id, struct frame **frame)
{
    const struct shown_frame *wanted = handles_find(&editor->frames, id);
    struct shown_stack *shown = NULL;
    if (wanted)
        TRY(find_stack(editor, (uint64_t)wanted->tid, &shown));
    *frame = shown ? stack_frame(shown->stack, wanted->level) : NULL;
    if (!*frame || (*frame)->pc != wanted->pc)
        return error_new(ERROR_NOT_FOUND, "there is no frame %ju now; ask for the stack again",
                         (uintmax_t)id);
    return NULL;
}

struct source_stop stack_stop_of(const struct editor *editor, pid_t tid)
{
    return tid == editor->event.tid ? editor->stop : (struct source_stop){ 0 };
}

bool stack_stop_was_chosen(const struct editor *editor, pid_t tid)
{
    const char *reason = editor->stop_reason ?: "entry";
    return tid == editor->event.tid && strcmp(reason, "pause") != 0 &&
           strcmp(reason, "exception") != 0 && strcmp(reason, "data breakpoint") != 0;
}

void stacks_refresh(struct editor *editor)
{
    editor->refreshes++;
    for (struct shown_stack *shown = editor->stacks; shown; shown = shown->hh.next) {
        stack_free(TAKE(shown->stack));
        array_free(&shown->ids);
    }
}

void stacks_invalidate(struct editor *editor)
{
    stacks_refresh(editor);
    if (editor_supports(editor, "supportsInvalidatedEvent"))
        dap_send_event(editor, "invalidated", json_pack("{s:[s]}", "areas", "variables"));
}

void stacks_forget(struct editor *editor)
{
    stacks_refresh(editor);
    HASH_FREE_ALL(editor->stacks, free);
    handles_clear(&editor->frames, free);
    handles_clear(&editor->targets, free);
    handles_clear(&editor->nodes, node_free);
    call_results_clear(&editor->results);
    json_decref(TAKE(editor->thrown));
}

static json_int_t frame_id(struct editor *editor, struct shown_stack *shown,
                           const struct frame *frame)
{
    if (frame->level >= utarray_len(&shown->ids))
        utarray_resize(&shown->ids, (unsigned)frame->level + 1);
    json_int_t *id = ARRAY_AT(json_int_t, &shown->ids, frame->level);
    struct shown_frame record = { shown->tid, frame->level, frame->pc };
    if (!*id)
        *id = handles_add(&editor->frames, xmemdup(&record, sizeof record, sizeof record));
    return *id;
}

void stack_set_position(struct editor *editor, json_t *object, const char *key,
                        struct module *module, struct source_position position)
{
    json_object_update_new(
        object, json_pack("{s:o, s:I, s:I}", key, source_json(editor, module, position.file),
                          "line", (json_int_t)(position.line - editor->line_shift), "column",
                          (json_int_t)(MAX(position.column, 1) - editor->column_shift)));
}

/* An editor selects the first frame that is not: after a crash or a pause, the user's own. */
static bool is_passed_over(const struct editor *editor, const struct frame *frame)
{
    return frame_is_foreign(&editor->configuration->foreign, frame) &&
           !stack_stop_was_chosen(editor, frame->stack->thread.tid);
}

static json_t *frame_json(struct editor *editor, struct shown_stack *shown,
                          const struct frame *frame, struct source_position position)
{
    json_t *object =
        json_pack("{s:I, s:i, s:i}", "id", frame_id(editor, shown, frame), "line", 0, "column", 0);
    AUTO_FREE char *address = xasprintf("0x%jx", (uintmax_t)frame->pc);
    AUTO_FREE char *folded = frame->also.count
                                 ? xasprintf("%s (or %s%s)", frame->function, frame->also.all->name,
                                             frame->also.count > 1 ? ", ..." : "")
                                 : NULL;
    json_set_text(object, "name",
                  frame->kind == FRAME_SIGNAL ? "<signal handler called>"
                                              : folded ?: frame->function ?: address);
    json_set_text(object, "instructionPointerReference", address);
    if (frame->module)
        json_set_address(object, "moduleId", module_start(frame->module));
    bool has_source = frame->module && position.file && position.line;
    if (has_source)
        stack_set_position(editor, object, "source", frame->module, position);
    if (!has_source || frame_is_foreign(&editor->configuration->foreign, frame))
        json_set_text(object, "presentationHint", "subtle");
    if (has_source && is_passed_over(editor, frame))
        json_set_text(json_object_get(object, "source"), "presentationHint", "deemphasize");
    return object;
}

/* At a throw or a panic the stack begins with the user's frame, which every editor then selects. */
static size_t first_shown_level(const struct editor *editor, const struct shown_stack *shown)
{
    const struct frame *own = editor->thrown && shown->tid == editor->event.tid
                                  ? own_frame_from(&editor->configuration->foreign,
                                                   frame_returns_to(stack_frame(shown->stack, 0)))
                                  : NULL;
    return own ? own->level : stack_stop_of(editor, shown->tid).hidden_frames;
}

static struct error *stack_trace(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t tid = 0, start = 0, levels = 0;
    TRY(DAP_READ(arguments, REQUIRED("threadId", &tid), OPTIONAL("startFrame", &start),
                 OPTIONAL("levels", &levels)));
    struct shown_stack *shown = NULL;
    TRY(find_stack(editor, tid, &shown));

    struct source_stop stop = stack_stop_of(editor, shown->tid);
    size_t first = first_shown_level(editor, shown), level = first + start;
    size_t end = level + (levels ? MIN(levels, MAX_FRAMES_PER_REQUEST) : MAX_FRAMES_PER_REQUEST);
    json_t *frames = json_array();
    for (const struct frame *frame; level < end && (frame = stack_frame(shown->stack, level));
         level++) {
        bool is_at_stop = level == stop.hidden_frames && stop.position.line;
        json_array_append_new(
            frames, frame_json(editor, shown, frame, is_at_stop ? stop.position : frame->position));
    }

    /* For a deeper stack the total is a lower bound, which grows as the client pages. */
    stack_frame(shown->stack, end + FRAMES_COUNTED_AHEAD);
    size_t total = utarray_len(&shown->stack->frames);
    json_object_set_new(body, "stackFrames", frames);
    json_object_set_new(body, "totalFrames", json_integer((json_int_t)(total - MIN(total, first))));
    return NULL;
}

const struct request_row stack_requests[] = {
    { "threads", .handle = list_threads },
    { "stackTrace",
      REQUEST_NEEDS_STOP | REQUEST_ONLY_LOOKS,
      stack_trace,
      { "supportsDelayedStackTraceLoading" } },
    { 0 },
};
