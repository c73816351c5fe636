/* The stacks of one or more programs, as `stack` and `catch` print them. */
#pragma once

#include "stub/cli/groups.h"
#include "stub/session/program.h"

enum stack_layout {
    STACKS_APART,
    STACKS_GROUPED,
    STACKS_FOLDED,
};

struct stack_report {
    /* For the caller to set. */
    struct output *output;
    struct backtrace_style style;
    enum stack_layout layout;
    bool names_processes; /* The text says whose threads they are. */
    bool is_held;         /* A process waits meanwhile, so nothing is written out. */

    size_t shown; /* Stacks, since the document began. */
    UT_array pids;
    struct thread_group *groups;
    struct buffer head, tail; /* JSON members that come before and after the stacks. */
    struct buffer deadlocks;
};

/* Adds the threads of the program's snapshot, with `first` before the others, or `alone`. */
MUST_USE struct error *stack_report_add(struct stack_report *report, struct program *program,
                                        struct snapshot_thread *first, bool alone);

/* Appends what has been merged, after the last program. */
void stack_report_finish(struct stack_report *report);

void stack_report_free(struct stack_report *report);

/* A program_reader for what a report with variables shows. */
void stack_report_read_all(struct program *program);
