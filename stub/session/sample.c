#include "stub/session/sample.h"

#include "base/alloc.h"

struct sample *sample_new(enum sample_kind kind, pid_t pid, pid_t tid)
{
    struct sample *sample = NEW(struct sample);
    *sample = (struct sample){ kind, pid, tid, .root_fd = -1 };
    return sample;
}

void sample_free(struct sample *sample)
{
    if (!sample)
        return;
    snapshot_thread_free(&sample->thread);
    ARRAY_EACH(struct snapshot_copy, copy, &sample->copies)
        free(copy->bytes);
    array_free(&sample->copies);
    if (sample->kind == SAMPLE_OF_MAPPINGS)
        snapshot_free(&sample->image);
    cleanup_close(&sample->root_fd);
    free(sample);
}

/* The process may have exited by the time that a frame needs the vdso or a deleted file. */
static void adopt_mappings(struct program *program, struct sample *sample)
{
    struct snapshot old = program->snapshot;
    program->snapshot = sample->image;
    sample->image = old;
    program->snapshot.copied_at_ns = 1;
    if (program->source.root_fd < 0)
        program->source.root_fd = take_fd(&sample->root_fd);
    program_match_modules(program);
    program_open_fleeting_files(program);
}

struct program *sample_program(struct session *session, struct sample *sample)
{
    struct program *program;
    DL_SEARCH_SCALAR(session->programs, program, pid, sample->pid);
    if (sample->kind == SAMPLE_OF_MAPPINGS) {
        program = program ?: program_new(session, sample->pid, PROGRAM_RUNNING);
        adopt_mappings(program, sample);
    }
    return program;
}

static void swap_copies(struct program *program, struct sample *sample)
{
    UT_array own = program->snapshot.copies;
    program->snapshot.copies = sample->copies;
    sample->copies = own;
}

struct stack *sample_open_stack(struct program *program, struct sample *sample)
{
    swap_copies(program, sample);
    return program_stack(program, &sample->thread);
}

void sample_close_stack(struct program *program, struct sample *sample, struct stack *stack)
{
    stack_free(stack);
    swap_copies(program, sample);
}

/* A frame is also live for the sake of generated code, which hardly changes. */
size_t sample_depth(const struct program *program, struct stack *stack, size_t limit, bool *is_cut)
{
    size_t depth = 0;
    const struct frame *frame;
    uint64_t live_reads = program->view->live_reads; /* Before the latest step. */
    while ((frame = stack_frame(stack, depth)) && depth < limit &&
           (!frame->live || snapshot_has_copied(&program->snapshot, frame->stack_floor - 1))) {
        live_reads = program->view->live_reads;
        depth++;
    }
    /* Goroutines and coroutines begin where the tables end, unless the return address was stale. */
    *is_cut =
        frame || (stack->end.reason == END_NO_UNWIND_INFO ? program->view->live_reads != live_reads
                                                          : stack->end.reason != END_OUTERMOST);
    return depth;
}
