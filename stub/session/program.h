/* A program's memory, modules and threads, whatever it was made from. */
#pragma once

#include "stub/session/model.h"

/* It has no modules and no threads yet. */
struct program *program_new(struct session *session, pid_t pid, enum program_state state);

/* `executable` may be NULL where the core names it. */
MUST_USE struct error *program_open_core(struct session *session, const char *path,
                                         const char *executable, struct program **program);

/* A process that nothing traces. This finds its modules as far as it may, and opens its root, its
 * program and its deleted files, which would be out of reach if it exited. */
struct program *program_open_untraced(struct session *session, pid_t pid);

/* Opens the files that would be out of reach if the process exited. */
void program_open_fleeting_files(struct program *program);

/* For session_close_program alone. */
void program_free(struct program *program);

static inline bool program_is_traced(const struct program *program)
{
    return program->state >= PROGRAM_STOPPED;
}

static inline bool program_takes_hooks(const struct program *program)
{
    return program->state >= PROGRAM_PATCHED;
}

/* On the loop: the process, unless it has exited, been let go or called exec. */
MUST_USE struct error *program_find_process(const struct program *program,
                                            struct process **process);

/* A bridge_call that is given that process. */
typedef struct error *process_function(struct process *process, void *argument);
MUST_USE struct error *program_call(struct program *program, process_function *function,
                                    void *argument);

/* Makes the modules match the snapshot's mappings. */
void program_match_modules(struct program *program);

/* For a program that takes hooks: notices libraries that came or went. */
MUST_USE struct error *program_update(struct program *program);

/* For a traced program: lists its threads anew, which ends the stacks of the old ones. Those that
 * are stopped fetch their registers when they are asked for. */
void program_list_threads(struct program *program);

/* Lets a thread that stays stopped fetch the register sets that it lacks. */
void program_adopt_thread(struct program *program, struct snapshot_thread *thread);

/* The thread `tid`, or the first one for 0. */
MUST_USE struct error *program_find_thread(struct program *program, pid_t tid,
                                           struct snapshot_thread **thread);

/* The thread's stack, for the caller to free. */
struct stack *program_stack(struct program *program, struct snapshot_thread *thread);

/* Says what the worker is about to do: look at programs whose memory may have changed. While
 * `keeps_target_waiting`, files that would have to be downloaded are done without, and fetched
 * later. */
void session_begin_work(struct session *session, bool keeps_target_waiting);
