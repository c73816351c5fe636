/* x86-64 code for the intermediate form. Between operations, only rax, rcx, rdx and the arithmetic
 * flags differ from the program's. Nothing depends on the direction flag, or changes it. */
#include "arch/x86/assemble.h"
#include "base/bytes.h"

enum {
    SP_DWARF = 7,
    RED_ZONE = 128,
    FRAME_SIZE = SLOT_SIZE * (X86_REGISTER_COUNT + IR_CELL_COUNT) + RED_ZONE,

    LAHF_FLAGS = 0xd5,
    FIXED_FLAGS = 0x202,
    DIRECTION_FLAG = 0x400,
    OVERFLOW_FLAG = 0x800,
};

/* Indices in saved_registers.more. */
enum {
    MORE_GS_BASE,
    MORE_DIRECTION, /* 1 or -1. */
    MORE_SELECTORS, /* 16 bits each. */
};

/* DWARF numbers. The selectors have the order in which instructions number them. */
enum {
    DWARF_FLAGS = 49,
    DWARF_FIRST_SELECTOR,
    SELECTOR_COUNT = 6,
    DWARF_FS_BASE = 58,
    DWARF_GS_BASE,
};

static const enum x86_register syscall_arguments[] = { RDI, RSI, RDX, R10, R8, R9 };

static void move_stack(struct emitter *out, int distance)
{
    x86_access(out, X86_LEA, RSP, RSP, distance);
}

static void save_registers(struct emitter *out)
{
    for (enum x86_register reg = RAX; reg < X86_REGISTER_COUNT; reg++) {
        if (reg != RSP)
            x86_access(out, X86_STORE, reg, RSP, emitter_slot(out, x86_slot_of(reg)));
    }
}

static void reload(struct emitter *out, enum x86_register reg)
{
    x86_access(out, X86_LOAD, reg, RSP, emitter_slot(out, x86_slot_of(reg)));
}

/* popf would take longer than all the rest. */
static void save_flags(struct emitter *out)
{
    X86_BYTES(out, "\x9f\x0f\x90\xc0"); /* lahf; seto al */
    x86_access(out, X86_STORE32, RAX, RSP, emitter_slot(out, SP_DWARF));
}

static void restore(struct emitter *out)
{
    x86_access(out, X86_LOAD32, RAX, RSP, emitter_slot(out, SP_DWARF));
    X86_BYTES(out, "\x04\x7f\x9e"); /* add al, 0x7f; sahf */
    reload(out, RAX);
    reload(out, RCX);
    reload(out, RDX);
}

static void load_flags(struct regfile *registers, uint64_t slot)
{
    const struct reg *reg = reg_by_dwarf(registers->layout, DWARF_FLAGS);
    uint64_t flags;
    if (!regfile_get(registers, reg, &flags))
        return;
    flags &= ~(uint64_t)(LAHF_FLAGS | OVERFLOW_FLAG);
    regfile_set(registers, reg, flags | (slot >> 8 & LAHF_FLAGS) | (slot & 1 ? OVERFLOW_FLAG : 0));
}

static void get(struct emitter *out, enum x86_register reg, struct ir_value value)
{
    if (value.kind == IR_NUMBER)
        x86_set(out, reg, value.number);
    else if (value.kind == IR_CELL)
        x86_access(out, X86_LOAD, reg, RSP, emitter_cell(out, value.number));
    else if (value.number == SP_DWARF)
        x86_access(out, X86_LEA, reg, RSP, out->depth + FRAME_SIZE);
    else
        x86_access(out, X86_LOAD, reg, RSP, emitter_slot(out, value.number));
}

static void put_result(struct emitter *out, const struct ir_op *op)
{
    x86_access(out, X86_STORE, RAX, RSP, emitter_cell(out, op->to));
}

/* rax = rax OP rcx. None has a NUL. */
#define CONDITION(set) "\x48\x39\xc8\x0f" set "\xc0\x0f\xb6\xc0"
#define DIVIDE "\x31\xd2\x48\xf7\xf1"
/* idiv faults if it overflows, so a / -1 is done as -a / 1. */
#define DIVIDE_SIGNED "\x48\x83\xf9\xff\x75\x06\x48\xf7\xd8\x48\xf7\xd9\x48\x99\x48\xf7\xf9"
#define TAKE_REMAINDER "\x48\x89\xd0"

static const char *const arithmetic[] = {
    [IR_ADD] = "\x48\x01\xc8",
    [IR_SUBTRACT] = "\x48\x29\xc8",
    [IR_MULTIPLY] = "\x48\x0f\xaf\xc1",
    [IR_DIVIDE_SIGNED] = DIVIDE_SIGNED,
    [IR_DIVIDE_UNSIGNED] = DIVIDE,
    [IR_REMAINDER_SIGNED] = DIVIDE_SIGNED TAKE_REMAINDER,
    [IR_REMAINDER_UNSIGNED] = DIVIDE TAKE_REMAINDER,
    [IR_SHIFT_LEFT] = "\x48\xd3\xe0",
    [IR_SHIFT_RIGHT_SIGNED] = "\x48\xd3\xf8",
    [IR_SHIFT_RIGHT_UNSIGNED] = "\x48\xd3\xe8",
    [IR_AND] = "\x48\x21\xc8",
    [IR_OR] = "\x48\x09\xc8",
    [IR_XOR] = "\x48\x31\xc8",
    [IR_EQUAL] = CONDITION("\x94"),
    [IR_LESS_SIGNED] = CONDITION("\x9c"),
    [IR_LESS_UNSIGNED] = CONDITION("\x92"),
};

static void compute(struct emitter *out, const struct ir_op *op)
{
    get(out, RAX, op->a);
    if (op->kind != IR_MOVE) {
        get(out, RCX, op->b);
        buffer_add_text(out->code, arithmetic[op->kind]);
    }
    put_result(out, op);
}

/* Leaves the address of a load or store in rcx, but for the offset that it returns. */
static int64_t get_address(struct emitter *out, const struct ir_op *op)
{
    get(out, RCX, op->a);
    if (x86_fits_32(op->number))
        return (int64_t)op->number;
    x86_set(out, RAX, op->number);
    X86_BYTES(out, "\x48\x01\xc1"); /* add rcx, rax */
    return 0;
}

static void load(struct emitter *out, const struct ir_op *op)
{
    static const enum x86_opcode by_size[] = {
        [1] = X86_LOAD8, [2] = X86_LOAD16, [4] = X86_LOAD32, [8] = X86_LOAD
    };
    x86_access(out, by_size[op->size], RAX, RCX, get_address(out, op));
    put_result(out, op);
}

static void store(struct emitter *out, const struct ir_op *op)
{
    static const enum x86_opcode by_size[] = {
        [1] = X86_STORE8, [2] = X86_STORE32, [4] = X86_STORE32, [8] = X86_STORE
    };
    int64_t offset = get_address(out, op);
    get(out, RAX, op->b);
    if (op->size == 2)
        X86_BYTES(out, "\x66");
    x86_access(out, by_size[op->size], RAX, RCX, offset);
}

static void copy(struct emitter *out, const struct ir_op *op)
{
    get(out, RCX, op->a);
    get(out, RDX, op->b);
    x86_set(out, RSI, op->number);
    X86_BYTES(out, "\x48\x8b\x44\x32\xf8" /* mov rax, [rdx + rsi - 8] */
                   "\x48\x89\x44\x31\xf8" /* mov [rcx + rsi - 8], rax */
                   "\x48\x83\xee\x08"     /* sub rsi, 8 */
                   "\x75\xf0");           /* jnz to the first */
    reload(out, RSI);
}

static void exchange(struct emitter *out, const struct ir_op *op)
{
    bool adds = op->kind == IR_FETCH_ADD;
    enum x86_register given = adds ? RAX : RDX;
    get(out, RCX, op->a);
    get(out, given, op->b);
    if (!adds)
        x86_access(out, X86_LOAD32, RAX, RSP, emitter_cell(out, op->to));
    X86_BYTES(out, "\xf0"); /* lock */
    x86_access(out, adds ? X86_XADD32 : X86_CMPXCHG32, given, RCX, 0);
    put_result(out, op);
}

static void keep(struct emitter *out, size_t offset)
{
    x86_access(out, X86_STORE, RAX, RCX, (int64_t)offset);
}

#define SAVED(member) offsetof(struct saved_registers, member)

static void save_all(struct emitter *out, const struct ir_op *op)
{
    bool has_bases = out->plan->reads_thread_pointer;
    get(out, RCX, op->a);
    x86_access(out, X86_FXSAVE, 0, RCX, SAVED(vectors));
    for (size_t slot = 0; slot < X86_REGISTER_COUNT; slot++) {
        x86_access(out, X86_LOAD, RAX, RSP, emitter_slot(out, slot));
        keep(out, SAVED(slots) + SLOT_SIZE * slot);
    }
    get(out, RAX, (struct ir_value){ IR_REGISTER, SP_DWARF });
    keep(out, SAVED(sp));

    buffer_add_text(out->code, has_bases ? "\xf3\x48\x0f\xae\xc0" : "\x31\xc0"); /* rdfsbase */
    keep(out, SAVED(thread_pointer));
    if (has_bases)
        X86_BYTES(out, "\xf3\x48\x0f\xae\xc8"); /* rdgsbase rax */
    keep(out, SAVED(more[MORE_GS_BASE]));
    for (unsigned i = 0; i < SELECTOR_COUNT; i++)
        x86_access(out, X86_STORE_SELECTOR, i, RCX, (int64_t)(SAVED(more[MORE_SELECTORS]) + 2 * i));

    /* pushf would move the stack pointer. */
    X86_BYTES(out, "\x48\x89\xe6\xac\x48\x29\xe6"); /* mov rsi, rsp; lodsb; sub rsi, rsp */
    x86_access(out, X86_STORE, RSI, RCX, SAVED(more[MORE_DIRECTION]));
    reload(out, RSI);
}

static void load_more(struct regfile *registers, const struct saved_registers *saved)
{
    const struct reg_layout *layout = registers->layout;
    const struct reg *fs_base = reg_by_dwarf(layout, DWARF_FS_BASE);
    const struct reg *gs_base = reg_by_dwarf(layout, DWARF_GS_BASE);
    const uint8_t *selectors = (const uint8_t *)saved + SAVED(more[MORE_SELECTORS]);

    regfile_set(registers, reg_by_dwarf(layout, DWARF_FLAGS),
                FIXED_FLAGS | (saved->more[MORE_DIRECTION] == 1 ? 0 : DIRECTION_FLAG));
    for (unsigned i = 0; i < SELECTOR_COUNT; i++)
        regfile_set(registers, reg_by_dwarf(layout, DWARF_FIRST_SELECTOR + i),
                    load_le(selectors + 2 * i, 2));
    regfile_set(registers, fs_base, saved->thread_pointer);
    regfile_set(registers, gs_base, saved->more[MORE_GS_BASE]);
    if (!saved->thread_pointer)
        registers->withheld |= UINT64_C(1) << fs_base->number | UINT64_C(1) << gs_base->number;
}

static void call_kernel(struct emitter *out, const struct ir_op *op)
{
    for (unsigned i = 0; i < COUNT_OF(syscall_arguments); i++)
        get(out, syscall_arguments[i], ir_cell(i));
    x86_set(out, RAX, op->number);
    if (out->plan->mutes_syscalls)
        X86_BYTES(out, "\x31\xc0"); /* xor eax, eax */
    else
        X86_BYTES(out, "\x0f\x05");
    put_result(out, op);
    for (enum x86_register reg = RSI; reg <= R11; reg++)
        reload(out, reg);
}

static void branch(struct emitter *out, const struct ir_op *op)
{
    if (op->kind == IR_JUMP) {
        X86_BYTES(out, "\xe9");
    } else {
        get(out, RAX, op->a);
        X86_BYTES(out, "\x48\x85\xc0\x0f"); /* test rax, rax; jz or jnz */
        emit_number(out, op->kind == IR_JUMP_IF_ZERO ? 0x84 : 0x85, 1);
    }
    emit_number(out, 0, 4);
}

static void aim(uint8_t *end, int32_t distance)
{
    store_le(end - 4, 4, (uint32_t)distance);
}

static void operate(struct emitter *out, const struct ir_op *op)
{
    switch (op->kind) {
    case IR_LOAD:
        load(out, op);
        break;
    case IR_STORE:
        store(out, op);
        break;
    case IR_COPY:
        copy(out, op);
        break;
    case IR_FETCH_ADD:
    case IR_SWAP_IF:
        exchange(out, op);
        break;
    case IR_FENCE: /* The processor keeps that order anyway. */
        break;
    case IR_ADDRESS_OF:
        x86_access(out, X86_LEA, RAX, RSP, emitter_cell(out, op->a.number));
        put_result(out, op);
        break;
    case IR_SAVE_REGISTERS:
        save_all(out, op);
        break;
    case IR_SYSCALL:
        call_kernel(out, op);
        break;
    case IR_RELAX:
        X86_BYTES(out, "\xf3\x90");
        break;
    case IR_TRAP:
        X86_BYTES(out, "\xcc");
        break;
    case IR_JUMP:
    case IR_JUMP_IF_ZERO:
    case IR_JUMP_UNLESS_ZERO:
        branch(out, op);
        break;
    case IR_CALL:
        X86_BYTES(out, "\xe8");
        x86_relative(out, out->plan->routines[op->number]);
        break;
    default:
        compute(out, op);
    }
}

static void jump(struct emitter *out, uint64_t target)
{
    X86_BYTES(out, "\xe9");
    x86_relative(out, target);
}

static void leave_routine(struct emitter *out)
{
    X86_BYTES(out, "\xc3");
}

static void prepare_return(struct emitter *out, struct ir_value result)
{
    get(out, RAX, result);
}

/* It changes no flag. */
static void add_errand(struct emitter *out, const struct errand_plan *plan, struct errand *errand)
{
    enum {
        CLOSE = 3,
        RT_SIGPROCMASK = 14,
        SET_MASK = 2
    };
    static const enum x86_register changed[] = { RAX, RCX, RDX, RBX, RSI, RDI, R8, R9, R10, R11 };
    const struct reg_layout *layout = plan->home->layout;

    uint64_t mask = emitter_here(out);
    emit_number(out, plan->signal_mask, sizeof plan->signal_mask);
    errand->keeper = reg_by_dwarf(layout, x86_slot_of(RBX));
    errand->opening = emitter_here(out);
    X86_BYTES(out, "\x0f\x05\x93\xeb\x02"); /* syscall; xchg eax, ebx; jmp over the next */
    errand->other = emitter_here(out);
    X86_BYTES(out, "\x0f\x05\x89\xdf"); /* syscall; mov edi, ebx */
    x86_set(out, RAX, CLOSE);
    X86_BYTES(out, "\x0f\x05\x48\x8d\x35"); /* syscall; lea rsi */
    x86_relative(out, mask);
    x86_set(out, RDI, SET_MASK);
    x86_set(out, RDX, 0);
    x86_set(out, R10, sizeof plan->signal_mask);
    x86_set(out, RAX, RT_SIGPROCMASK);
    X86_BYTES(out, "\x0f\x05");

    for (size_t i = 0; i < COUNT_OF(changed); i++)
        x86_set(out, changed[i],
                errand_home(out, plan, reg_by_dwarf(layout, x86_slot_of(changed[i]))));
    X86_BYTES(out, "\xff\x25\0\0\0\0"); /* jmp to the address that follows */
    emit_number(out, errand_home(out, plan, layout->pc), 8);
    emit_text(out, plan, errand);
}

const struct generator x86_64_generator = {
    .arch = &arch_x86_64,
    .register_slots = X86_REGISTER_COUNT,
    .sp_dwarf = SP_DWARF,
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
