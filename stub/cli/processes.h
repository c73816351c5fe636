/* PROCESSES on a command line: -p, --name and --children. */
#pragma once

#include <sys/types.h>

#include "stub/cli/options.h"

/* Start with a zeroed one. */
struct process_choice {
    UT_array ids;   /* pid_t: of processes or of their threads */
    UT_array names; /* const char * */
    bool children;
};

/* They fill in a struct process_choice. */
extern const struct option_row process_options[];

/* The setter of -p. */
struct error *process_choice_add_ids(void *choice, const char *list);

bool process_choice_is_given(const struct process_choice *choice);

/* Whether it could stand for more than one process, whichever are running. */
bool process_choice_is_plural(const struct process_choice *choice);

void process_choice_free(struct process_choice *choice);

struct chosen_process {
    pid_t pid;
    bool was_found; /* By a search, so it is no fault of the user's if it has gone since. */
};

/* Appends each process once, and never dwstub's own: call it before guard_start. Those given by id
 * come first, whether or not they exist, and a parent comes before the children that it brings. It
 * is an error if a name matches nothing. */
MUST_USE struct error *processes_choose(const struct process_choice *choice, UT_array *chosen);

/* Whether it has exited, and is at most a zombie. */
bool process_has_gone(pid_t pid);
