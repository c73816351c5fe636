/* AArch64 code for the intermediate form, in the base instruction set. Between operations, only x0
 * to x3 and the flags differ from the program's, and x30 in a routine. */
#include <elf.h>

#include "arch/aarch64/assemble.h"

enum {
    FRAME_SIZE = SLOT_SIZE * (MAX_REGISTER_SLOTS + IR_CELL_COUNT + 2),
    SYSCALL_NUMBER = 8, /* Registers. */
    KEEPER = 9,
    NO_REGISTER = 31,
};

#define NZCV_BITS 0xf0000000U

static void access_frame(struct emitter *out, uint32_t kind, unsigned reg, unsigned offset)
{
    access_at(out, kind, SLOT_SIZE, reg, AARCH64_SP, offset);
}

static void reload(struct emitter *out, unsigned reg)
{
    access_frame(out, LOAD, reg, emitter_slot(out, reg));
}

static void reload_pair(struct emitter *out, unsigned first)
{
    access_pair(out, LDP, first, AARCH64_SP, emitter_slot(out, first));
}

static void move_stack(struct emitter *out, int distance)
{
    add_number(out, AARCH64_SP, AARCH64_SP, distance);
}

static void save_registers(struct emitter *out)
{
    for (unsigned reg = 0; reg < AARCH64_LR; reg += 2)
        access_pair(out, STP, reg, AARCH64_SP, emitter_slot(out, reg));
    access_frame(out, STORE, AARCH64_LR, emitter_slot(out, AARCH64_LR));
}

static void save_flags(struct emitter *out)
{
    emit(out, MRS_NZCV);
    access_frame(out, STORE, 0, emitter_slot(out, AARCH64_SP));
}

static void restore(struct emitter *out)
{
    access_frame(out, LOAD, 0, emitter_slot(out, AARCH64_SP));
    emit(out, MSR_NZCV);
    reload_pair(out, 0);
    reload_pair(out, 2);
}

static void load_flags(struct regfile *registers, uint64_t slot)
{
    const struct reg *reg = reg_by_name(registers->layout, "cpsr");
    uint64_t flags;
    if (regfile_get(registers, reg, &flags))
        regfile_set(registers, reg, (flags & ~(uint64_t)NZCV_BITS) | (slot & NZCV_BITS));
}

static void get(struct emitter *out, unsigned reg, struct ir_value value)
{
    if (value.kind == IR_NUMBER)
        set(out, reg, value.number);
    else if (value.kind == IR_CELL)
        access_frame(out, LOAD, reg, emitter_cell(out, value.number));
    else if (value.number == AARCH64_SP)
        add_number(out, reg, AARCH64_SP, FRAME_SIZE);
    else
        access_frame(out, LOAD, reg, emitter_slot(out, value.number));
}

static void put_result(struct emitter *out, const struct ir_op *op)
{
    access_frame(out, STORE, 0, emitter_cell(out, op->to));
}

/* x0 = x0 OP x1, in one instruction or two. */
#define INTO(reg, base) ((base) | 1U << 16 | (reg))
#define REMAINDER(divide) { INTO(2, divide), MSUB | 1U << 16 | 2U << 5 }
#define UNLESS(condition) { CMP | 1U << 16, CSINC | (condition) << 12 }

static const uint32_t arithmetic[][2] = {
    [IR_ADD] = { INTO(0, ADD) },
    [IR_SUBTRACT] = { INTO(0, 0xcb000000) },
    [IR_MULTIPLY] = { INTO(0, 0x9b007c00) },
    [IR_DIVIDE_SIGNED] = { INTO(0, SDIV) },
    [IR_DIVIDE_UNSIGNED] = { INTO(0, UDIV) },
    [IR_REMAINDER_SIGNED] = REMAINDER(SDIV),
    [IR_REMAINDER_UNSIGNED] = REMAINDER(UDIV),
    [IR_SHIFT_LEFT] = { INTO(0, 0x9ac02000) },
    [IR_SHIFT_RIGHT_SIGNED] = { INTO(0, 0x9ac02800) },
    [IR_SHIFT_RIGHT_UNSIGNED] = { INTO(0, 0x9ac02400) },
    [IR_AND] = { INTO(0, 0x8a000000) },
    [IR_OR] = { INTO(0, 0xaa000000) },
    [IR_XOR] = { INTO(0, 0xca000000) },
    [IR_EQUAL] = UNLESS(0x1U),         /* ne */
    [IR_LESS_SIGNED] = UNLESS(0xaU),   /* ge */
    [IR_LESS_UNSIGNED] = UNLESS(0x2U), /* hs */
};

static void compute(struct emitter *out, const struct ir_op *op)
{
    get(out, 0, op->a);
    if (op->kind != IR_MOVE)
        get(out, 1, op->b);
    for (size_t i = 0; i < 2 && arithmetic[op->kind][i]; i++)
        emit(out, arithmetic[op->kind][i]);
    put_result(out, op);
}

/* Loads or stores x0. */
static void access_memory(struct emitter *out, uint32_t kind, const struct ir_op *op)
{
    bool fits = op->number % op->size == 0 && op->number / op->size < 4096;
    get(out, 1, op->a);
    if (!fits) {
        set(out, 2, op->number);
        emit_registers(out, ADD, 1, 1, 2);
    }
    access_at(out, kind, op->size, 0, 1, fits ? op->number : 0);
}

static void copy(struct emitter *out, const struct ir_op *op)
{
    get(out, 1, op->a);
    get(out, 2, op->b);
    set(out, 3, op->number);
    emit(out, 0xf8408440); /* ldr x0, [x2], 8 */
    emit(out, 0xf8008420); /* str x0, [x1], 8 */
    add_number(out, 3, 3, -SLOT_SIZE);
    emit(out, CBNZ | skipping(-3) | 3);
}

static void exchange(struct emitter *out, const struct ir_op *op)
{
    bool adds = op->kind == IR_FETCH_ADD;
    get(out, 1, op->a);
    get(out, 2, op->b);
    if (!adds)
        get(out, 3, ir_cell(op->to));
    emit(out, DMB_ISH);
    emit_registers(out, LDXR_32, 0, 1, 0);
    if (adds) {
        emit_registers(out, ADD, 3, 0, 2);
    } else {
        emit_registers(out, CMP_32, NO_REGISTER, 0, 3);
        emit(out, B_NE | skipping(3));
    }
    emit_registers(out, STXR_32, adds ? 3 : 2, 1, 4);
    emit(out, CBNZ | skipping(adds ? -3 : -4) | 4);
    emit(out, DMB_ISH);
    put_result(out, op);
    reload(out, 4);
}

#define SAVED(member) offsetof(struct saved_registers, member)

static void save_all(struct emitter *out, const struct ir_op *op)
{
    get(out, 1, op->a);
    for (size_t reg = 0; reg < AARCH64_VECTOR_COUNT; reg += 2)
        access_pair(out, STP_VECTORS, (unsigned)reg, 1, SAVED(vectors) + AARCH64_VECTOR_SIZE * reg);
    emit(out, MRS_FPSR);
    access_at(out, STORE, WORD_SIZE, 0, 1, SAVED(vectors) + FPSIMD_STATUS_OFFSET);
    emit(out, MRS_FPCR);
    access_at(out, STORE, WORD_SIZE, 0, 1, SAVED(vectors) + FPSIMD_STATUS_OFFSET + WORD_SIZE);
    emit(out, MRS_TPIDR);
    access_at(out, STORE, SLOT_SIZE, 0, 1, SAVED(thread_pointer));
    get(out, 0, (struct ir_value){ IR_REGISTER, AARCH64_SP });
    access_at(out, STORE, SLOT_SIZE, 0, 1, SAVED(sp));

    add_number(out, 1, 1, SAVED(slots));
    for (unsigned slot = 0; slot < MAX_REGISTER_SLOTS; slot += 2) {
        access_pair(out, LDP, 2, AARCH64_SP, emitter_slot(out, slot));
        access_pair(out, STP, 2, 1, emitter_slot(out, slot));
    }
}

static void load_more(struct regfile *registers, const struct saved_registers *saved)
{
    regfile_supply(registers, NT_ARM_TLS, &saved->thread_pointer, sizeof saved->thread_pointer);
}

static void enter_kernel(struct emitter *out, uint64_t number)
{
    set(out, SYSCALL_NUMBER, number);
    emit(out, SVC);
}

static void call_kernel(struct emitter *out, const struct ir_op *op)
{
    access_frame(out, STORE, AARCH64_LR, emitter_cell(out, LINK_CELL));
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i += 2)
        access_pair(out, LDP, i, AARCH64_SP, emitter_cell(out, i));
    enter_kernel(out, op->number);
    if (out->plan->mutes_syscalls) /* mov x0, 0 */
        store_le(out->code->data + out->code->size - WORD_SIZE, WORD_SIZE, MOVZ);
    put_result(out, op);
    reload_pair(out, 4);
    reload(out, SYSCALL_NUMBER);
}

static void aim(uint8_t *end, int32_t distance)
{
    uint32_t instruction = (uint32_t)load_le(end - WORD_SIZE, WORD_SIZE);
    int count = distance / WORD_SIZE + 1;
    store_le(end - WORD_SIZE, WORD_SIZE,
             instruction | (instruction == B ? low_bits((uint64_t)count, 26) : skipping(count)));
}

static void operate(struct emitter *out, const struct ir_op *op)
{
    switch (op->kind) {
    case IR_LOAD:
        access_memory(out, LOAD, op);
        put_result(out, op);
        break;
    case IR_STORE:
        get(out, 0, op->b);
        access_memory(out, STORE, op);
        break;
    case IR_COPY:
        copy(out, op);
        break;
    case IR_FETCH_ADD:
    case IR_SWAP_IF:
        exchange(out, op);
        break;
    case IR_FENCE:
        emit(out, DMB_ISHLD);
        break;
    case IR_ADDRESS_OF:
        add_number(out, 0, AARCH64_SP, (int)emitter_cell(out, op->a.number));
        put_result(out, op);
        break;
    case IR_SAVE_REGISTERS:
        save_all(out, op);
        break;
    case IR_SYSCALL:
        call_kernel(out, op);
        break;
    case IR_RELAX:
        emit(out, YIELD);
        break;
    case IR_TRAP:
        buffer_add(out->code, arch_aarch64.traps->bytes, WORD_SIZE);
        break;
    case IR_JUMP:
        emit(out, B);
        break;
    case IR_JUMP_IF_ZERO:
    case IR_JUMP_UNLESS_ZERO:
        get(out, 0, op->a);
        emit(out, op->kind == IR_JUMP_IF_ZERO ? CBZ : CBNZ);
        break;
    case IR_CALL:
        branch_to(out, BL, out->plan->routines[op->number]);
        reload(out, AARCH64_LR);
        break;
    default:
        compute(out, op);
    }
}

static void jump(struct emitter *out, uint64_t target)
{
    branch_to(out, B, target);
}

static void leave_routine(struct emitter *out)
{
    emit(out, RET);
}

/* The function may have begun by signing its return address. */
static void prepare_return(struct emitter *out, struct ir_value result)
{
    get(out, 0, result);
    emit(out, XPACLRI);
}

/* It changes no flag. */
static void add_errand(struct emitter *out, const struct errand_plan *plan, struct errand *errand)
{
    enum {
        CLOSE = 57,
        RT_SIGPROCMASK = 135,
        SET_MASK = 2
    };
    static const unsigned changed[] = { 0, 1, 2, 3, 4, 5, SYSCALL_NUMBER, KEEPER };
    const struct reg_layout *layout = plan->home->layout;

    uint64_t values = emitter_here(out);
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        emit_number(out, errand_home(out, plan, reg_by_dwarf(layout, changed[i])), SLOT_SIZE);
    uint64_t mask = emitter_here(out);
    emit_number(out, plan->signal_mask, sizeof plan->signal_mask);

    errand->keeper = reg_by_dwarf(layout, KEEPER);
    errand->opening = emitter_here(out);
    emit(out, SVC);
    add_number(out, KEEPER, 0, 0);
    emit(out, B | 2);
    errand->other = emitter_here(out);
    emit(out, SVC);
    add_number(out, 0, KEEPER, 0);
    enter_kernel(out, CLOSE);
    set(out, 0, SET_MASK);
    take_address(out, 1, mask);
    set(out, 2, 0);
    set(out, 3, sizeof plan->signal_mask);
    enter_kernel(out, RT_SIGPROCMASK);

    take_address(out, KEEPER, values);
    for (size_t i = 0; i < COUNT_OF(changed); i += 2)
        access_pair(out, LDP, changed[i], KEEPER, SLOT_SIZE * i);
    jump(out, errand_home(out, plan, layout->pc));
    emit_text(out, plan, errand);
}

const struct generator aarch64_generator = {
    .arch = &arch_aarch64,
    .register_slots = MAX_REGISTER_SLOTS,
    .sp_dwarf = AARCH64_SP,
    .link_dwarf = AARCH64_LR,
    .frame_size = FRAME_SIZE,
    .move_stack = move_stack,
    .save_registers = save_registers,
    .save_flags = save_flags,
    .restore = restore,
    .jump = jump,
    .leave_routine = leave_routine,
    .prepare_return = prepare_return,
    .errand = add_errand,
    .operate = operate,
    .aim = aim,
    .load_flags = load_flags,
    .load_more = load_more,
};
