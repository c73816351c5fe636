/* Threads with equal stacks, merged. A group holds only what is printed of it, so its threads may
 * be of any number of processes. */
#pragma once

#include "stub/present/backtrace.h"

struct thread_group {
    char *key;
    size_t count;
    pid_t first_tid;

    /* As text or as JSON. The frames are the first thread's. */
    struct buffer threads, frames;
    struct buffer states; /* A few distinct lines. */
    UT_hash_handle hh;
};

/* Each appends what two stacks must share to be equal. */

/* The place of each frame in its file, and how the stack ends. */
void stack_key_of_places(struct buffer *key, struct stack *stack,
                         const struct backtrace_style *style);

/* The functions from the outermost in, between semicolons, as flame-graph tools read them. */
void stack_key_folded(struct buffer *key, struct stack *stack, const struct backtrace_style *style);

/* The group that has `key`, which it makes if need be. Start with NULL. */
struct thread_group *groups_find(struct thread_group **groups, const char *key);

/* Adds these lines to the group's states, unless it has them already or has many. */
void group_add_state(struct thread_group *group, const char *lines);

/* Largest first; equal ones stay in order. Go through them by hh.next. */
void groups_sort(struct thread_group **groups);

void groups_free(struct thread_group **groups);
