/* The operations that bytecode has no use for, and threads that are stopped among them. */
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "tests/trampolines/rig.h"

static struct ir_value result(unsigned index)
{
    return ir_number(address_of(&rig.arena->results[index]));
}

static void keep(struct ir *ir, unsigned index, struct ir_value value)
{
    ir_store(ir, result(index), 0, 8, value);
}

static struct ir_op saving(void)
{
    return (struct ir_op){ IR_SAVE_REGISTERS, .a = ir_number(address_of(rig.arena->saved)) };
}

/* Runs `ir` both in place and as a routine. */
static void run(const struct ir *ir, bool as_routine)
{
    AUTO_IR struct ir caller = ir_empty();
    ir_add(&caller, (struct ir_op){ IR_CALL, .number = 0 });
    rig_install(as_routine ? &caller : ir, as_routine ? ir : NULL);
    rig_finish();
}

static void check_loads_and_stores(bool as_routine)
{
    AUTO_IR struct ir ir = ir_empty();
    uint8_t *data = rig.arena->data, wanted[DATA_SIZE];
    unsigned size = 1U << random_below(4), at = random_below(DATA_SIZE - 8);
    uint64_t offset = random_operand(), stored = random_word(), old = load_le(data + at, size);
    struct ir_value base = ir_number(address_of(data + at) - offset);
    memcpy(wanted, data, DATA_SIZE);
    store_le(wanted + at, size, stored);

    ir_load(&ir, IR_CELL_COUNT - 1, base, offset, size);
    ir_store(&ir, base, offset, size, ir_number(stored));
    keep(&ir, 0, ir_cell(IR_CELL_COUNT - 1));
    run(&ir, as_routine);
    assert(rig.arena->results[0] == old && memcmp(data, wanted, DATA_SIZE) == 0);
}

static void check_copying_cells(bool as_routine)
{
    AUTO_IR struct ir ir = ir_empty();
    uint64_t *results = rig.arena->results, count = 1 + random_below(IR_CELL_COUNT - 1);
    results[count] = 0;
    for (unsigned cell = 1; cell < IR_CELL_COUNT; cell++)
        ir_move(&ir, cell, ir_number(count * cell));
    ir_add(&ir, (struct ir_op){ IR_ADDRESS_OF, 0, .a = ir_cell(1) });
    ir_add(&ir, (struct ir_op){ IR_COPY, .a = result(0), .b = ir_cell(0), .number = 8 * count });
    run(&ir, as_routine);
    for (unsigned i = 0; i <= count; i++)
        assert(results[i] == (i < count ? count * (i + 1) : 0));
}

static void check_atomics(bool as_routine)
{
    AUTO_IR struct ir ir = ir_empty();
    uint64_t *results = rig.arena->results, first = random_word(), given = random_word();
    uint64_t high = first & ~(uint64_t)UINT32_MAX;
    bool matches = random_below(2);
    results[0] = results[1] = first;
    ir_add(&ir, (struct ir_op){ IR_FETCH_ADD, 0, .a = result(0), .b = ir_number(given) });
    ir_move(&ir, 1, ir_number((uint32_t)first ^ !matches));
    ir_add(&ir, (struct ir_op){ IR_SWAP_IF, 1, .a = result(1), .b = ir_number(given) });
    ir_add(&ir, (struct ir_op){ .kind = IR_FENCE });
    ir_add(&ir, (struct ir_op){ .kind = IR_RELAX });
    keep(&ir, 2, ir_cell(0));
    keep(&ir, 3, ir_cell(1));
    run(&ir, as_routine);
    assert(results[0] == (high | (uint32_t)(first + given)));
    assert(results[1] == (matches ? high | (uint32_t)given : first));
    assert(results[2] == (uint32_t)first && results[3] == (uint32_t)first);
}

static void check_loop_and_overflow(bool as_routine)
{
    AUTO_IR struct ir ir = ir_empty();
    unsigned again = ir_new_label(&ir);
    ir_move(&ir, 0, ir_number(63));
    ir_move(&ir, 1, ir_number(1));
    ir_label(&ir, again);
    ir_compute(&ir, 1, ir_cell(1), IR_ADD, ir_cell(1));
    ir_compute(&ir, 0, ir_cell(0), IR_SUBTRACT, ir_number(1));
    ir_jump_unless_zero(&ir, 0, again);
    ir_compute(&ir, 2, ir_cell(1), IR_DIVIDE_SIGNED, ir_number(UINT64_MAX));
    ir_compute(&ir, 3, ir_cell(1), IR_REMAINDER_SIGNED, ir_number(UINT64_MAX));
    keep(&ir, 0, ir_cell(2));
    keep(&ir, 1, ir_cell(3));
    run(&ir, as_routine);
    assert(rig.arena->results[0] == (uint64_t)INT64_MIN && rig.arena->results[1] == 0);
}

static void add_syscall(struct ir *ir, uint64_t number, const uint64_t *arguments)
{
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        ir_move(ir, i, ir_number(arguments[i]));
    ir_add(ir, (struct ir_op){ IR_SYSCALL, 7, .number = number });
}

/* FUTEX_WAKE_OP needs all six arguments to set a word. */
static void check_syscall(bool as_routine)
{
    AUTO_IR struct ir ir = ir_empty();
    uint64_t *results = rig.arena->results, value = random_below(2048);
    results[0] = results[1] = 1;
    add_syscall(&ir, SYS_futex,
                (uint64_t[]){ address_of(results), FUTEX_WAKE_OP, 1, 1, address_of(results + 1),
                              FUTEX_OP(FUTEX_OP_SET, value, FUTEX_OP_CMP_EQ, 0) });
    keep(&ir, 0, ir_cell(7));
    run(&ir, as_routine);
    assert(results[0] == 0 && results[1] == value);
}

void test_operations(void)
{
    static void (*const checks[])(bool) = { check_loads_and_stores, check_copying_cells,
                                            check_atomics, check_loop_and_overflow, check_syscall };
    for (unsigned round = 0; round < 500; round++) {
        rig_shuffle();
        checks[round % COUNT_OF(checks)](round % 2);
    }
}

void test_saved_registers(void)
{
    for (unsigned round = 0; round < 20; round++) {
        AUTO_IR struct ir ir = ir_empty();
        ir_add(&ir, saving());
        rig_shuffle();
        run(&ir, round % 2);

        uint64_t pointer;
        AUTO_REGFILE struct regfile loaded =
            trampoline_load_registers(rig.arch, rig.arena->saved, 0x1234, &pointer);
        rig_check_registers(&loaded);
        assert(value_of(&loaded, rig.layout->pc) == 0x1234);

        /* A child of fork has its parent's. x86 may not be able to read it. */
        uint64_t in_register = 0;
        regfile_get(&loaded, reg_by_name(rig.layout, rig.arch->thread_pointer_name), &in_register);
        assert(pointer == in_register);
        assert(pointer == address_of(__builtin_thread_pointer()) ||
               (!pointer && rig.arch == &arch_x86_64));
    }
}

/* Returns a bit for each state that was seen. */
static unsigned step_through(void)
{
    unsigned states = 0;
    for (;;) {
        AUTO_REGFILE struct regfile registers = rig_registers();
        if (value_of(&registers, rig.layout->pc) == rig.window.address + rig.window.size)
            return states;
        states |= 1U << rig_undo(&registers);
        rig_check_registers(&registers);
        check_unwinding(value_of(&registers, rig.layout->pc));
        assert(rig_resume(PTRACE_SINGLESTEP) == SIGTRAP);
    }
}

void test_undo(void)
{
    AUTO_IR struct ir routine = ir_empty(), program = ir_empty();
    ir_add(&routine, saving());
    ir_add(&routine, (struct ir_op){ IR_COPY, .a = result(0), .b = result(2), .number = 16 });
    add_syscall(&routine, SYS_getpid, (uint64_t[]){ 1, 2, 3, 4, 5, 6 });
    ir_add(&program, (struct ir_op){ IR_CALL, .number = 0 });
    ir_compute(&program, 0, ir_cell(7), IR_REMAINDER_SIGNED, ir_number(3));

    bool pushes = arch_pushed_size(rig.arch);
    uint64_t first = rig.window.address, last = pushes ? first + 1 : first;
    struct trampoline_stop stops[] = { { first, &program },
                                       { first, &routine },
                                       { last, &program } };
    for (unsigned round = 0; round < 4; round++) {
        bool calls = round % 2 && pushes;
        rig_shuffle();
        rig_set_window(calls);
        rig_install_stops(stops, COUNT_OF(stops), &routine);
        unsigned all = (2U << MARK_FRAMED) - 1 - (1U << MARK_RETURNING);
        assert(step_through() == (calls ? all : all & ~(1U << MARK_PUSHED)));
    }
}

/* Undoing the last instruction gives what running it does. */
void test_return(void)
{
    AUTO_IR struct ir ir = ir_empty();
    const char *link = rig.arch->link_register_name;
    uint64_t caller = rig.window.address + rig.window.size,
             sp = value_of(&rig.start, rig.layout->sp);
    if (link)
        regfile_set(&rig.start, reg_by_name(rig.layout, link), caller);
    memcpy(rig.arena->stack + STACK_SIZE / 2, &caller, sizeof caller);
    ir_add(&ir, (struct ir_op){ IR_RETURN, .a = ir_number(42) });
    rig_install(&ir, NULL);

    for (bool has_returned = false; !has_returned;) {
        AUTO_REGFILE struct regfile undone = rig_registers();
        has_returned = rig_undo(&undone) == MARK_RETURNING;
        assert(rig_resume(PTRACE_SINGLESTEP) == SIGTRAP);
        AUTO_REGFILE struct regfile after = rig_registers();
        if (!has_returned) {
            rig_check_registers(&undone);
            continue;
        }
        for (int i = 0; i < 2; i++) {
            struct regfile *registers = i ? &after : &undone;
            assert(value_of(registers, rig.layout->pc) == caller);
            assert(value_of(registers, rig.layout->sp) == sp + arch_pushed_size(rig.arch));
            assert(value_of(registers, reg_by_dwarf(rig.layout, 0)) == 42);
        }
    }
}

/* Spins until the child sleeps in a call, which it returns. */
static struct syscall await_sleep(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/syscall", rig.child);
    for (;;) {
        char text[256] = "", *next = text;
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        assert(read(fd, text, sizeof text - 1) > 0);
        uint64_t words[sizeof(struct syscall) / 8];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = strtoull(next, &next, 0);
        struct syscall call;
        memcpy(&call, words, sizeof call);
        if (call.number == SYS_futex)
            return call;
    }
}

/* A thread that waits in a routine is seen rightly without a stop, and can be taken out. */
void test_waiting(void)
{
    AUTO_IR struct ir routine = ir_empty(), program = ir_empty();
    add_syscall(&routine, SYS_futex, (uint64_t[6]){ address_of(rig.arena->results), FUTEX_WAIT });
    ir_add(&program, (struct ir_op){ IR_CALL, .number = 0 });

    /* As the program's own, this would look like a call's wish to be restarted. */
    const struct reg *returned = reg_by_name(rig.layout, rig.arch->syscall_result_name);
    regfile_set(&rig.start, returned, (uint64_t)-512);
    if (rig.arch->restart_register_name)
        regfile_set(&rig.start, reg_by_name(rig.layout, rig.arch->restart_register_name),
                    UINT64_MAX);
    rig_install(&program, &routine);
    assert(ptrace(PTRACE_CONT, rig.child, 0, 0) == 0);

    struct syscall call = await_sleep();
    AUTO_REGFILE struct regfile asleep = regfile_of_sleeper(rig.layout, &call);
    assert(rig_undo(&asleep) == MARK_FRAMED);
    ARRAY_EACH(const struct reg, reg, &rig.layout->regs)
        assert(!trampoline_keeps(rig.arch, reg) ||
               value_of(&asleep, reg) == value_of(&rig.start, reg));

    assert(kill(rig.child, SIGSTOP) == 0 && rig_wait() == SIGSTOP);
    AUTO_REGFILE struct regfile stopped = rig_registers();
    assert(rig_undo(&stopped) == MARK_FRAMED);
    rig_set_registers(&stopped);
    rig_finish();
}

static bool can_make(uint64_t distance, uint64_t stop_offset, unsigned op_count)
{
    AUTO_IR struct ir ir = ir_empty();
    AUTO_BUFFER struct buffer code = { 0 };
    struct trampoline_plan plan = { rig.arch, .address = rig.window.address + distance };
    struct trampoline_stop stop = { rig.window.address + stop_offset, &ir };
    while (op_count-- > 0)
        ir_move(&ir, 0, ir_number(0));
    return trampoline_make(&plan, &rig.window, &stop, 1, &code, &rig.marks);
}

void test_reach(void)
{
    assert(can_make(window_reach(rig.arch), 0, 1000));
    assert(!can_make(UINT64_C(1) << 32, 0, 1));
    assert(!can_make(4096, 0, 10000));
    assert(!can_make(4096, 2, 1)); /* No instruction begins there. */
}
