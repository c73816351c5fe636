/* Errands: system calls that a stopped thread makes for dwstub, around one memory file. If dwstub
 * dies at any moment, the thread closes the file and goes home by itself (arch/trampoline.h). */
#pragma once

#include "stub/control/windows.h"

struct running_errand {
    struct thread *thread;
    struct errand code;
    uint64_t address;
    struct buffer replaced; /* What the code lies on. */
    struct regfile home, vectors;
    uint64_t signal_mask;
    int64_t descriptor; /* The target's, or -1. */
    bool is_lost;       /* The thread did not stop as it should, and is left to go home. */
};

/* Borrows a thread of a settled process, which wakes a sleeper if there are only those. Unless the
 * result is REWIRING_DONE, there is nothing to end. */
MUST_USE enum rewiring errand_begin(struct process *process, const char *file_name,
                                    struct running_errand *errand);

/* Has the thread create the file, and gives a descriptor of dwstub's own for it. */
MUST_USE struct error *errand_create_file(struct running_errand *errand, uint64_t size, int *fd);

/* `call` is for error messages. */
MUST_USE struct error *errand_call(struct running_errand *errand, const char *call, uint64_t number,
                                   const uint64_t arguments[SYSCALL_ARGUMENT_COUNT],
                                   uint64_t *result);

void errand_end(struct running_errand *errand);

/* The rest is for run control alone. */

/* Resumes a thread whose signals are masked up to a stop of this kind, and waits for that. False if
 * it dies or faults instead, which is left for run control to collect. */
bool thread_run_to(struct thread *thread, enum stop_kind kind);
