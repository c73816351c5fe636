/* The threads and frames that the client has been shown. */
#pragma once

#include "stub/dap/editor.h"

/* A thread that has stopped with the program. */
MUST_USE struct error *stack_find_thread(struct editor *editor, uint64_t tid,
                                         struct snapshot_thread **thread);

/* The frame with this id, until the request has been answered or has changed the program. */
MUST_USE struct error *stack_find_frame(struct editor *editor, uint64_t id, struct frame **frame);

/* Where in the source a thread is shown to be. */
struct source_stop stack_stop_of(const struct editor *editor, pid_t tid);

/* Whether the thread is where its user has sent it, by a breakpoint or a step. */
bool stack_stop_was_chosen(const struct editor *editor, pid_t tid);

/* Sets "line" and "column", and the Source under `key`. The position must have a file. */
void stack_set_position(struct editor *editor, json_t *object, const char *key,
                        struct module *module, struct source_position position);

/* For after a write: stacks_refresh, and has the editor ask for its variables again. */
void stacks_invalidate(struct editor *editor);

/* Has every stack unwound anew, after a write. Ids stay good unless their frames have changed. */
void stacks_refresh(struct editor *editor);

/* Makes every frame id and variables reference stale. */
void stacks_forget(struct editor *editor);

/* Sends an event for each thread that has come or gone since the last call. */
void threads_announce(struct editor *editor);

/* Announces that all have gone. */
void threads_forget(struct editor *editor);
