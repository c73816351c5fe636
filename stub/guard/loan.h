/* Borrowing a stopped thread, to run a function, a system call or a copy of an instruction in it,
 * and giving it its own registers back. Run control and the rescue both end loans, so all but the
 * first two functions are safe in a signal handler. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "stub/guard/journal.h"
#include "stub/linux/memory.h"

struct general_shape general_shape_of(const struct reg_layout *layout);

/* Journals the sets that `own` has loaded as the thread's own, in a LOAN_IDLE. */
MUST_USE struct error *loan_begin(pid_t tid, const struct regfile *own, struct journal_loan **loan);

/* A child that is born in a displaced step begins in the pad too, and so gets a copy of its
 * parent's loan. NULL for any other loan, for none, and if the journal is full. */
struct journal_loan *loan_inherit(const struct journal_loan *parents, pid_t child);

/* For a stopped thread in a LOAN_DISPLACED: works out the registers that it would have had without
 * the displacement, and makes those its own, in a LOAN_IDLE. Does nothing to any other loan. */
void loan_settle_displacement(struct journal_loan *loan);

/* Gives the stopped thread its own registers, and drops the loan. */
void loan_repay(struct journal_loan *loan);

/* The same, in place of a client that is gone. It also cleans up after that client: restores the
 * pad, and sees to a sleep that a function call has interrupted. */
void loan_reclaim(struct journal_loan *loan, struct memory *memory);

/* The thread's latest loan, or NULL. */
struct journal_loan *loan_find(pid_t tid);

/* Tells a function that takes its time from one that will never return, such as one that waits for
 * a lock which its own thread holds. Start with a zeroed one. */
struct deadlock_watch {
    struct syscall call;
    uint64_t since_ns;
};

/* Call it now and then while the thread runs. True once it has long been in one and the same wait,
 * which has no timeout and is not for anything outside the program. */
bool loan_is_deadlocked(const struct journal_loan *loan, struct deadlock_watch *watch);

/* A word of a general register set. */
static inline uint64_t general_word(const struct general_shape *shape, const uint8_t *general,
                                    size_t offset)
{
    return load_le(general + offset, shape->arch->address_size);
}

/* A word of the general set that the thread is to get back. */
static inline uint64_t loan_own_word(const struct journal_loan *loan, size_t offset)
{
    return general_word(&loan->general, loan->own, offset);
}
