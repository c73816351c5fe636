#include "stub/control/edit.h"

#include <elf.h>

#include "base/alloc.h"
#include "stub/control/call.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/sleep_note.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/guard/loan.h"
#include "stub/linux/procfs.h"

enum {
    PAD_REACH = 128,           /* gdb's pads lie just past the entry point. */
    CALL_FRAME_REACH = 1 << 16 /* How far below the stack pointer a call's frame may begin. */
};

enum edit_stage {
    EDIT_PLAIN,       /* The user's, as far as is known. */
    EDIT_PREPARING,   /* The thread is borrowed, and has not been resumed yet. */
    EDIT_DISPLACED,   /* It has been resumed in a pad. */
    EDIT_GIVING_BACK, /* The client is putting its registers back. */
    EDIT_ORPHANED,    /* It is borrowed, and the client is gone. */
};

struct edit {
    enum edit_stage stage;
    enum thread_mode mode;
    struct regfile before;     /* EDIT_PLAIN and EDIT_PREPARING */
    struct journal_loan *loan; /* Every stage but EDIT_PLAIN */
};

void edit_forget(struct thread *thread)
{
    AUTO_FREE struct edit *edit = TAKE(thread->edit);
    if (!edit)
        return;
    journal_drop_loan(edit->loan);
    regfile_free(&edit->before);
}

static uint64_t entry_point(struct process *process)
{
    struct edit_signs *signs = &process->edit_signs;
    if (signs->entry_point)
        return signs->entry_point;
    AUTO_BUFFER struct buffer auxv = { 0 };
    size_t word = process->arch->address_size;
    error_free(procfs_read(process_live_tid(process), "auxv", &auxv));
    signs->entry_point = UINT64_MAX;
    for (size_t at = 0; at + 2 * word <= auxv.size; at += 2 * word) {
        if (load_le(auxv.data + at, word) == AT_ENTRY)
            signs->entry_point =
                load_le(auxv.data + at + word, word) & ~(uint64_t)process->arch->has_thumb_bit;
    }
    return signs->entry_point;
}

bool process_watches_reads(struct process *process, uint64_t address, size_t size)
{
    return address - entry_point(process) < PAD_REACH || entry_point(process) - address < size;
}

/* gdb saves what the pad holds before it touches a register. */
void edit_note_read(struct process *process, uint64_t address, size_t size)
{
    process->edit_signs.pad_was_read |=
        size <= PAD_REACH && address - entry_point(process) < PAD_REACH;
}

/* gdb writes ARM code one instruction, or half of one, at a time. */
void edit_note_write(struct process *process, uint64_t address, const void *bytes, size_t size)
{
    struct small_write *last = &process->edit_signs.small_write;
    bool is_next_piece = address == last->address + last->size && size <= TRAP_MAX_SIZE &&
                         size <= sizeof last->written - last->size;
    process->edit_signs.last_written = address;
    if (!is_next_piece)
        *last = (struct small_write){ .address = address };
    if (size > sizeof last->written)
        return;
    memcpy(last->written + last->size, bytes, size);
    last->size += space_read(process->space, address, last->replaced + last->size, size);
}

void process_expect_call(struct process *process)
{
    process->edit_signs.call_was_announced = true;
}

static void forget_signs(struct edit_signs *signs)
{
    signs->pad_was_read = signs->call_was_announced = false;
    signs->last_written = 0;
}

static uint64_t value_of(struct regfile *registers, const struct reg *reg)
{
    uint64_t value = 0;
    regfile_get(registers, reg, &value);
    return value;
}

/* Whether what the client has done to memory shows that it is about to borrow the thread. */
static bool take_sign(struct thread *thread)
{
    struct process *process = thread->process;
    struct edit_signs *signs = &process->edit_signs;
    uint64_t unused_stack = thread_sp(thread) - process->arch->red_zone;
    bool is_sign = signs->call_was_announced ||
                   unused_stack - signs->last_written - 1 < CALL_FRAME_REACH ||
                   (signs->pad_was_read && space_find_site(process->space, thread_pc(thread)));
    forget_signs(signs);
    return is_sign;
}

static void begin(struct thread *thread)
{
    struct regfile *registers = thread_registers(thread);
    for (unsigned regset = 0; regset < registers->layout->regset_count; regset++)
        regfile_image(registers, regset);
    edit_forget(thread);
    thread->edit = NEW(struct edit);
    thread->edit->before = regfile_copy(registers);
    thread->edit->mode = host_thread_mode(thread->tid);
}

static struct error *borrow(struct thread *thread)
{
    struct edit *edit = thread->edit;
    TRY(loan_begin(thread->tid, &edit->before, &edit->loan));
    edit->stage = EDIT_PREPARING;
    return NULL;
}

static void begin_giving_back(struct thread *thread, struct journal_loan *loan)
{
    if (!loan)
        return;
    edit_forget(thread);
    thread->edit = NEW(struct edit);
    *thread->edit = (struct edit){ EDIT_GIVING_BACK, .loan = loan };
}

static struct error *before_write(struct thread *thread)
{
    begin_giving_back(thread, calls_take_finished(thread));
    struct edit *edit = thread->edit;
    if (edit && edit->stage == EDIT_DISPLACED) {
        loan_settle_displacement(edit->loan);
        edit->stage = EDIT_GIVING_BACK;
    }
    bool is_sign = take_sign(thread) && !(edit && edit->stage == EDIT_PREPARING);
    if (!edit || is_sign)
        begin(thread);
    return is_sign ? borrow(thread) : NULL;
}

static bool is_in_pad(struct thread *thread)
{
    const struct small_write *pad = &thread->process->edit_signs.small_write;
    struct regfile *before = &thread->edit->before;
    return pad->size && thread_pc(thread) == pad->address &&
           space_find_site(thread->process->space, value_of(before, before->layout->pc));
}

/* The same, by the registers: a frame, a return to the entry point, or a PC in a pad. */
static bool looks_borrowed(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    struct regfile *before = &thread->edit->before;
    uint64_t link;
    return thread_sp(thread) < value_of(before, before->layout->sp) || is_in_pad(thread) ||
           (arch->link_register_name &&
            thread_read_named_register(thread, arch->link_register_name, &link) &&
            (link & ~(uint64_t)arch->has_thumb_bit) == entry_point(thread->process));
}

static struct regfile own_registers(const struct thread *thread, const struct journal_loan *loan)
{
    struct regfile own = { .layout = thread->process->layout };
    const uint8_t *image = loan->own;
    for (size_t i = 0; i < loan->set_count; image += loan->sets[i++].size)
        regfile_supply(&own, loan->sets[i].note, image, loan->sets[i].size);
    return own;
}

/* Whether each register of `known`, or only each outside the general set, has that value still. */
static bool still_has(struct thread *thread, struct regfile *known, bool general_too)
{
    ARRAY_EACH(const struct reg, reg, &known->layout->regs) {
        uint8_t then[REG_MAX_SIZE], now[REG_MAX_SIZE];
        if ((general_too || reg->regset != REGSET_GENERAL) && regfile_read(known, reg, then) &&
            regfile_read(thread_registers(thread), reg, now) && memcmp(then, now, reg->size) != 0)
            return false;
    }
    return true;
}

static struct error *check_mode(struct thread *thread)
{
    struct regfile *before = &thread->edit->before;
    bool has_moved = thread_pc(thread) != value_of(before, before->layout->pc) ||
                     thread_sp(thread) != value_of(before, before->layout->sp);
    if (has_moved && thread->edit->mode == MODE_SHADOW_STACK)
        return error_new(
            ERROR_UNSUPPORTED,
            "thread %d has a shadow stack, on which a call, a jump or a displaced step "
            "would fault; start the program without one, or for stepping use 'set "
            "displaced-stepping off'",
            thread->tid);
    if (thread->edit->mode == MODE_STREAMING && (has_moved || !still_has(thread, before, false)))
        return error_new(
            ERROR_UNSUPPORTED,
            "thread %d is using SME, whose state a call or a jump would destroy; let it "
            "leave streaming mode first",
            thread->tid);
    return NULL;
}

static void repay(struct thread *thread)
{
    loan_reclaim(TAKE(thread->edit->loan), &thread->process->space->memory);
    thread->registers.loaded = 0;
    edit_forget(thread);
}

static struct error *after_write(struct thread *thread)
{
    begin_giving_back(thread, calls_take_finished(thread));
    struct edit *edit = thread->edit;
    if (edit->stage >= EDIT_GIVING_BACK) {
        CLEANUP(regfile_free) struct regfile own = own_registers(thread, edit->loan);
        if (!still_has(thread, &own, true))
            return NULL;
        if (edit->loan->return_address)
            sleep_note_after_call(thread);
        edit_forget(thread);
        return NULL;
    }
    struct error *error = check_mode(thread);
    if (!error && edit->stage == EDIT_PLAIN && looks_borrowed(thread))
        error = borrow(thread);
    if (!error && is_in_pad(thread))
        edit->loan->pad = thread->process->edit_signs.small_write;
    if (error) {
        thread_restore_registers(thread, &edit->before);
        edit_forget(thread);
    }
    return error;
}

/* For 32-bit ARM gdb does not step, but ends the copy with a trap. */
static bool ends_in_trap(const struct small_write *pad, const struct arch *arch)
{
    for (const struct trap *trap = arch->traps; trap < arch->traps + arch->trap_count; trap++) {
        if (pad->size > trap->size &&
            memcmp(pad->written + pad->size - trap->size, trap->bytes, trap->size) == 0)
            return true;
    }
    return false;
}

/* A call pushes the pad's address. Where there is a link register, gdb puts other instructions in
 * place of those that use the PC. */
static bool can_only_be_redone(struct thread *thread, const struct small_write *pad)
{
    const struct arch *arch = thread->process->arch;
    struct regfile *before = &thread->edit->before;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct code code =
        thread_code(thread, value_of(before, before->layout->pc), bytes, sizeof bytes);
    if (!arch->link_register_name)
        return arch->frame_effect(&code).kind == EFFECT_CALL;
    return memcmp(bytes, pad->written, arch->measure(&code).size) != 0;
}

static bool begin_displaced_step(struct thread *thread, enum intent intent)
{
    struct journal_loan *loan = thread->edit->loan;
    if (!loan->pad.size || thread_pc(thread) != loan->pad.address ||
        (intent != INTENT_STEP && !ends_in_trap(&loan->pad, thread->process->arch)))
        return false;
    memcpy(loan->prepared, regfile_image(thread_registers(thread), REGSET_GENERAL),
           loan->general.size);
    loan->can_only_be_redone = can_only_be_redone(thread, &loan->pad);
    loan->use = LOAN_DISPLACED;
    thread->edit->stage = EDIT_DISPLACED;
    return true;
}

void edit_note_resume(struct thread *thread, enum intent intent)
{
    struct edit *edit = thread->edit;
    forget_signs(&thread->process->edit_signs);
    calls_drop_left(thread);
    if (!edit || edit->stage == EDIT_ORPHANED)
        return;
    if (edit->stage == EDIT_DISPLACED &&
        (thread->state != THREAD_STOPPED ||
         thread_pc(thread) - edit->loan->pad.address <= edit->loan->pad.size))
        return; /* Its step is not over. */
    if (edit->stage == EDIT_PREPARING && begin_displaced_step(thread, intent))
        return;
    if (edit->stage == EDIT_PREPARING && call_begin(thread, edit->loan))
        edit->loan = NULL;
    edit_forget(thread);
}

void edit_note_birth(const struct thread *parent, struct thread *child)
{
    struct journal_loan *loan = parent->edit ? loan_inherit(parent->edit->loan, child->tid) : NULL;
    begin_giving_back(child, loan);
    if (loan)
        child->edit->stage = thread_is_unannounced(child) ? EDIT_DISPLACED : EDIT_ORPHANED;
}

void edit_repair(struct thread *thread)
{
    if (thread->edit && thread->edit->stage == EDIT_ORPHANED && thread->state == THREAD_STOPPED)
        repay(thread);
}

void edit_take_over(struct thread *thread)
{
    if (thread->edit && thread->edit->stage == EDIT_PLAIN)
        edit_forget(thread);
    else if (thread->edit)
        thread->edit->stage = EDIT_ORPHANED;
    edit_repair(thread);
}

bool edit_claims_trap(const struct thread *thread, uint64_t address)
{
    const struct edit *edit = thread->edit;
    return edit && edit->stage == EDIT_ORPHANED &&
           address - edit->loan->pad.address < edit->loan->pad.size;
}

struct error *thread_write_registers(struct thread *thread, unsigned first, unsigned count,
                                     const void *values)
{
    TRY(control_check_writable(thread->process->control, "write registers"));
    TRY(thread_check_stopped(thread));
    TRY(before_write(thread));
    TRY(thread_set_registers(thread, first, count, values));
    return after_write(thread);
}
