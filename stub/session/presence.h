/* Being in a program with jumps: it is traced only while those are written, while it has traps, and
 * across an exec. Its exit and its execs come to session->ops as events all the same. */
#pragma once

#include "stub/patch/patcher.h"
#include "stub/session/model.h"

/* For a program that has just been traced, unless the session's hooks are all traps. From its next
 * program_resume on, it runs untraced. */
MUST_USE struct error *presence_begin(struct program *program);

/* Attaches to an heir of `ancestor`, as session_attach does. A child of vfork runs on, and *program
 * is NULL: it takes no hooks, and only its exec or its exit will be told. */
MUST_USE struct error *presence_adopt(struct program *ancestor, pid_t pid,
                                      struct program **program);

/* Takes the last records, and the jumps out of the code and its heirs', and lets the process go.
 * This works even once dwstub has been asked to end. Does nothing to a program without jumps. */
void presence_end(struct program *program);

/* The rest is for this folder alone. */

/* Makes sure that the program is traced. It runs on meanwhile. */
MUST_USE struct error *presence_trace(struct program *program);

/* The same, and it stays so for a while, as a thread is about to call exec. */
MUST_USE struct error *presence_expect_exec(struct program *program);

/* Has a thread that waits in the trampoline for `from` go on at `to` instead. */
MUST_USE struct error *presence_move_thread(struct program *program, pid_t tid, uint64_t from,
                                            uint64_t to);

/* Lets a running program go if nothing needs a tracer. Accepts one without jumps. */
void presence_relax(struct program *program);

/* As patcher_apply, and waits for it. */
MUST_USE struct error *presence_apply(struct program *program, struct patcher *patcher,
                                      const UT_array *patches);

void presence_free(struct program *program);
