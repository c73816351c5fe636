#include "stub/guard/loan.h"

#include <elf.h>

#include "arch/blocking.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

#define DEADLOCK_NS (10 * NS_PER_S)

struct general_shape general_shape_of(const struct reg_layout *layout)
{
    return (struct general_shape){
        .arch = layout->arch,
        .size = (uint32_t)layout->regsets[REGSET_GENERAL].size,
        .pc_offset = layout->pc->regset_offset,
        .result_offset = reg_by_name(layout, layout->arch->syscall_result_name)->regset_offset,
    };
}

struct error *loan_begin(pid_t tid, const struct regfile *own, struct journal_loan **loan)
{
    static uint64_t serial;
    AUTO_FREE struct journal_loan *entry = NEW(struct journal_loan);
    entry->tid = (uint64_t)tid;
    entry->serial = ++serial;
    entry->general = general_shape_of(own->layout);
    size_t size = 0;
    for (unsigned i = 0; i < own->layout->regset_count; i++) {
        const struct regset *set = &own->layout->regsets[i];
        if (!(own->loaded >> i & 1))
            continue;
        if (size + set->size > sizeof entry->own)
            return error_new(ERROR_LIMIT, "this processor's registers are too large to put aside");
        memcpy(entry->own + size, own->images[i], set->size);
        entry->sets[entry->set_count++] = *set;
        size += set->size;
    }
    if (!(*loan = journal_add_loan(entry)))
        return error_new(ERROR_LIMIT, "%d function calls are under way already; let some finish",
                         JOURNAL_MAX_LOANS);
    return NULL;
}

/* gdb borrows a register to stand in for the PC in an operand. */
static void return_borrowed_registers(const struct journal_loan *loan, uint8_t *now)
{
    size_t word = loan->general.arch->address_size;
    for (size_t at = 0; at < loan->general.size; at += word) {
        if (!memcmp(now + at, loan->prepared + at, word))
            memcpy(now + at, loan->own + at, word);
    }
}

/* An instruction that jumped, or that gdb rewrote, changed nothing that doing it again would not.
 * So the thread's own registers, from before the step, are right for those. */
void loan_settle_displacement(struct journal_loan *loan)
{
    const struct general_shape *shape = &loan->general;
    uint8_t now[GENERAL_MAX_SIZE];
    if (loan->use != LOAN_DISPLACED ||
        !ptrace_get_regset((pid_t)loan->tid, NT_PRSTATUS, now, shape->size))
        return;
    uint64_t progress = general_word(shape, now, shape->pc_offset) - loan->pad.address;
    if (progress <= loan->pad.size && !loan->can_only_be_redone) {
        return_borrowed_registers(loan, now);
        store_le(now + shape->pc_offset, shape->arch->address_size,
                 general_word(shape, loan->own, shape->pc_offset) + progress);
        loan->set_count = 1;
        memcpy(loan->own, now, shape->size);
    }
    loan->use = LOAN_IDLE;
}

void loan_repay(struct journal_loan *loan)
{
    loan_settle_displacement(loan);
    loan->use = LOAN_IDLE;
    const uint8_t *image = loan->own;
    for (const struct regset *set = loan->sets; set < loan->sets + loan->set_count; set++) {
        ptrace_set_regset((pid_t)loan->tid, set->note, image, set->size);
        image += set->size;
    }
    journal_drop_loan(loan);
}

struct journal_loan *loan_find(pid_t tid)
{
    struct journal_loan *latest = NULL;
    JOURNAL_EACH(loan, loan_pool, loans) {
        if (loan->tid == (uint64_t)tid && (!latest || loan->serial > latest->serial))
            latest = loan;
    }
    return latest;
}

bool loan_is_deadlocked(const struct journal_loan *loan, struct deadlock_watch *watch)
{
    struct syscall call = { 0 };
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!procfs_read_syscall((pid_t)loan->tid, &call) ||
        !syscall_waits_on_program(loan->general.arch, &call) ||
        memcmp(&call, &watch->call, sizeof call) != 0)
        *watch = (struct deadlock_watch){ call, now };
    return now - watch->since_ns > DEADLOCK_NS;
}
