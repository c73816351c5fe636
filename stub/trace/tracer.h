/* Tracepoints: breakpoints that record data in the trace buffer and never stop the program. A
 * tracer holds one experiment, and outlives the clients that define it and read its results. */
#pragma once

#include "stub/control/control.h"
#include "stub/trace/frames.h"

enum {
    TRACE_DEFAULT_BUFFER_SIZE = 5 << 20,
    TRACE_MAX_BUFFER_SIZE = 1 << 30,
    TRACE_MAX_DEFINITIONS_SIZE = 64 << 20, /* Of all tracepoints and variables together. */
    TRACE_MAX_NUMBER = UINT16_MAX,         /* Of a tracepoint or a variable. */
};

enum action_kind {
    ACTION_REGISTERS,
    ACTION_MEMORY,
    ACTION_BYTECODE,
};

struct trace_action {
    enum action_kind kind;
    int base_register; /* Memory is at `offset` from this register, or from 0 if it is negative. */
    uint64_t offset, size;
    struct buffer code;
};

/* One location of a tracepoint. */
struct tracepoint_id {
    uint64_t number;
    uint64_t address;
};

struct tracepoint {
    struct tracepoint_id id;
    bool enabled;
    unsigned trap_kind;             /* 0 for the default. */
    uint64_t step_count;            /* Instructions after each hit at which `step_actions` run. */
    uint64_t pass_count;            /* Hits after which the run ends; 0 for no end. */
    struct buffer condition;        /* Bytecode; empty for always. */
    UT_array actions, step_actions; /* struct trace_action */
    struct buffer description;      /* Lines that the front end keeps for the next client. */

    uint64_t hits, bytes_used;

    struct tracer *tracer;
    struct breakpoint breakpoint;
    UT_hash_handle hh;
};

struct trace_variable {
    unsigned number;
    char *name;
    uint64_t initial, value;
    bool is_clock; /* It reads as microseconds since the epoch. */
    UT_hash_handle hh;
};

enum trace_state {
    TRACE_NOT_RUN,
    TRACE_RUNNING,
    TRACE_STOPPED, /* On request. */
    TRACE_BUFFER_FULL,
    TRACE_DISCONNECTED,
    TRACE_PASS_COUNT,
    TRACE_FAILED,
};

struct address_range {
    uint64_t start, end;
};

struct tracer {
    /* For the client to set. */
    bool survives_disconnection;
    struct buffer user, notes, stop_note;
    UT_array constant_memory; /* struct address_range: the same in every frame as it is now */

    /* For anyone to read. */
    struct tracepoint *tracepoints;
    struct trace_variable *variables;
    struct trace_buffer buffer;
    enum trace_state state;
    uint64_t stopped_by;   /* The tracepoint, for TRACE_PASS_COUNT and TRACE_FAILED. */
    struct error *failure; /* For TRACE_FAILED. */
    uint64_t start_us, stop_us;

    struct control *control;
    pid_t pid;
    uint64_t image_id;
    unsigned register_count;
    size_t definitions_size;
    struct stepper *steppers;
};

struct tracer *tracer_new(struct control *control);

/* Before its control is freed. */
void tracer_free(struct tracer *tracer);

/* Ends any run, and forgets tracepoints, variables and frames. */
void tracer_reset(struct tracer *tracer);

/* Counts `size` bytes against TRACE_MAX_DEFINITIONS_SIZE. Call it before defining anything. */
MUST_USE struct error *tracer_reserve(struct tracer *tracer, size_t size);

/* A tracepoint for the caller to fill in. It is disabled, and does nothing. One that is defined
 * again keeps its counts: gdb sends them all anew when a library is loaded during a run. */
MUST_USE struct error *tracer_define(struct tracer *tracer, struct tracepoint_id id,
                                     struct tracepoint **tracepoint);

/* During a run, only for one that has no hits. */
void tracepoint_delete(struct tracepoint *tracepoint);

/* NULL if there is none. */
struct tracepoint *tracer_find(struct tracer *tracer, struct tracepoint_id id);

/* Takes effect at once during a run. After an error it is disabled. */
MUST_USE struct error *tracepoint_enable(struct tracepoint *tracepoint, bool enabled);

/* Frees the elements of an array of struct trace_action, and leaves it empty. */
void trace_actions_free(UT_array *actions);

/* Replaces any variable with this number. A `builtin` one must be known by its name. */
MUST_USE struct error *tracer_define_variable(struct tracer *tracer, unsigned number,
                                              const char *name, uint64_t initial, bool builtin);

/* NULL if there is none. */
struct trace_variable *tracer_find_variable(struct tracer *tracer, unsigned number);

uint64_t trace_variable_value(const struct trace_variable *variable);

/* Drops the frames. */
MUST_USE struct error *tracer_resize_buffer(struct tracer *tracer, uint64_t size);

/* Begins a run in `process`, with an empty buffer. Frames get its first `register_count`
 * registers. After an error there is no run, and the last one's frames are still there. */
MUST_USE struct error *tracer_start(struct tracer *tracer, struct process *process,
                                    unsigned register_count);

/* Does nothing without a run. */
void tracer_stop(struct tracer *tracer, enum trace_state reason);

/* The process of the run; NULL without one, or if its program has gone. */
struct process *tracer_process(const struct tracer *tracer);
