/* Threads with equal stacks, merged. */
#pragma once

#include "stub/present/backtrace.h"
#include "stub/snapshot/snapshot.h"

struct thread_group {
    UT_array threads; /* struct snapshot_thread *, in the program's order */
    char *key;
    UT_hash_handle hh;
};

/* Appends what two stacks must share to be equal. */
typedef void stack_key_function(struct buffer *key, struct stack *stack,
                                const struct backtrace_style *style);

/* The address of each frame, and how the stack ends. */
stack_key_function stack_key_of_addresses;

/* The functions from the outermost in, between semicolons, as flame-graph tools read them. */
stack_key_function stack_key_folded;

/* Adds the thread to the group that has `key`, which it makes if need be. Start with NULL. */
void groups_add(struct thread_group **groups, const char *key, struct snapshot_thread *thread);

/* Largest first; equal ones stay in order. Go through them by hh.next. */
void groups_sort(struct thread_group **groups);

void groups_free(struct thread_group **groups);
