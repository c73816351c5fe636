/* What a sampler hands from the loop to the worker, in order, and how the worker reads it. */
#pragma once

#include "stub/session/program.h"

enum sample_kind {
    SAMPLE_OF_MAPPINGS, /* They come first, and again when they change. */
    SAMPLE_OF_THREAD,
    SAMPLE_REPEATED,     /* The thread has slept on since its last sample. */
    SAMPLE_THREAD_ENDED, /* Its last sample will not be repeated. */
    SAMPLE_PROGRAM_ENDED,
};

struct sample {
    enum sample_kind kind;
    pid_t pid, tid;
    uint64_t weight; /* How many ticks it stands for. */

    /* SAMPLE_OF_THREAD */
    struct snapshot_thread thread;
    UT_array copies; /* struct snapshot_copy */
    size_t size;
    bool is_asleep;
    uint64_t held_until_ns; /* On the monotonic clock, for one that is held; else 0. */

    /* SAMPLE_OF_MAPPINGS */
    struct snapshot image;
    int root_fd;

    struct sample *prev, *next;
};

struct sample *sample_new(enum sample_kind kind, pid_t pid, pid_t tid);

/* Accepts NULL. */
void sample_free(struct sample *sample);

/* The program that the sample is of, or NULL. A SAMPLE_OF_MAPPINGS makes it, or brings it up to
 * date. The caller closes it after a SAMPLE_PROGRAM_ENDED. */
struct program *sample_program(struct session *session, struct sample *sample);

/* The stack of a SAMPLE_OF_THREAD, which sample_close_stack frees. One can be open at a time. Other
 * memory is read from the process as it is now. */
struct stack *sample_open_stack(struct program *program, struct sample *sample);
void sample_close_stack(struct program *program, struct sample *sample, struct stack *stack);

/* How many frames of the open stack are of the sample's moment, up to `limit`. Sets *is_cut if
 * there were more. */
size_t sample_depth(const struct program *program, struct stack *stack, size_t limit, bool *is_cut);
