/* Running a function in one thread of a stopped program, and giving the thread back as it was.
 *
 * The other threads stay stopped. If dwstub ends or dies meanwhile, run control or the guard sees
 * the call to its end, as they do for gdb's (stub/control/call.h). */
#pragma once

#include "stub/session/program.h"

enum {
    CALL_MAX_SECONDS = 3
};

struct register_value {
    const struct reg *reg;
    uint64_t value; /* Extended with zeros. */
};

/* Where every function is to return to. */
MUST_USE struct error *call_return_address(struct program *program, uint64_t *address);

/* Sets `registers` (struct register_value), which include the stack pointer and the PC, and runs
 * the thread. Sets *returned to the registers at the return, for the caller to free. A call that
 * crashes, throws, panics or takes too long is abandoned, with an error that says so; but one that
 * only waits is left to finish, and the thread then stays where it is. */
MUST_USE struct error *call_run(struct program *program, pid_t tid, const UT_array *registers,
                                struct regfile *returned);
