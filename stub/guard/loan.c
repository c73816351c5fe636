#include "stub/guard/loan.h"

#include <elf.h>

#include "arch/blocking.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "stub/linux/interruption.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

#define DEADLOCK_NS (10 * NS_PER_S)

struct general_shape general_shape_of(const struct reg_layout *layout)
{
    return (struct general_shape){
        .arch = layout->arch,
        .size = (uint32_t)layout->regsets[REGSET_GENERAL].size,
        .pc_offset = layout->pc->regset_offset,
        .sp_offset = layout->sp->regset_offset,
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

struct journal_loan *loan_inherit(const struct journal_loan *parents, pid_t child)
{
    static struct journal_loan copy; /* Too large for a signal handler's stack. */
    if (!parents || parents->use != LOAN_DISPLACED)
        return NULL;
    copy = *parents;
    copy.tid = (uint64_t)child;
    memcpy(copy.pad.replaced, copy.pad.written, copy.pad.size); /* The parent may still need it. */
    return journal_add_loan(&copy);
}

/* gdb borrows a register to stand in for the PC in an operand. Whichever it was, it is among those
 * that the instruction has not changed. */
static void return_borrowed_registers(const struct journal_loan *loan, uint8_t *now)
{
    size_t word = loan->general.arch->address_size;
    for (size_t at = 0; at < loan->general.size; at += word) {
        if (!memcmp(now + at, loan->prepared + at, word))
            memcpy(now + at, loan->own + at, word);
    }
}

/* A thread that is still in the pad moves to the same point of the original. One that has jumped
 * out of it, or has run something that gdb put in the original's place, goes back to before the
 * step: such an instruction can safely run twice. */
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
                 loan_own_word(loan, shape->pc_offset) + progress);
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

void loan_reclaim(struct journal_loan *loan, struct memory *memory)
{
    const struct small_write pad = loan->pad;
    pid_t tid = (pid_t)loan->tid;
    bool was_call = loan->return_address;
    loan_repay(loan);
    if (was_call)
        interruption_begin_sleep_anew(tid, memory->fd);
    /* If this fails, what stays changed is the program's entry point, which has run already. */
    bool is_restored UNUSED =
        memory_restore(memory, pad.address, pad.written, pad.replaced, pad.size);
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
    /* A thread that is above the call's frame has left the function, by longjmp or a throw. */
    uint64_t sp_before = loan_own_word(loan, loan->general.sp_offset);
    if (!procfs_read_syscall((pid_t)loan->tid, &call) || call.sp >= sp_before ||
        !syscall_waits_on_program(loan->general.arch, &call) ||
        memcmp(&call, &watch->call, sizeof call) != 0)
        *watch = (struct deadlock_watch){ call, now };
    return now - watch->since_ns > DEADLOCK_NS;
}
