/* Agent bytecode, as conditions, dprintf and tracepoints bring it. */
#include "protocol/agent/agent.h"

#include <assert.h>

#include "arch/trampoline.h"
#include "stub/patch/lower.h"
#include "tests/fuzz/fuzz.h"

struct fake_target {
    struct agent_target target;
    uint64_t variables[4];
};

static bool read_register(struct agent_target *target UNUSED, unsigned number, uint64_t *value)
{
    static const uint64_t registers[] = { 0, 0x100, UINT64_MAX, (uint64_t)INT64_MIN };
    *value = registers[number % COUNT_OF(registers)];
    return number < 64;
}

static size_t read_memory(struct agent_target *target UNUSED, uint64_t address, void *bytes,
                          size_t size)
{
    return fuzz_read_memory(address, bytes, size);
}

static void print(struct agent_target *target UNUSED, const char *text, size_t size)
{
    assert(size <= AGENT_MAX_OUTPUT);
    fuzz_touch(text, size);
}

static struct error *check_variable(struct agent_target *target, unsigned number)
{
    const struct fake_target *fake = CONTAINER_OF(target, struct fake_target, target);
    return number < COUNT_OF(fake->variables) ? NULL : error_new(ERROR_NOT_FOUND, "no variable");
}

static struct error *get_variable(struct agent_target *target, unsigned number, uint64_t *value)
{
    TRY(check_variable(target, number));
    *value = CONTAINER_OF(target, struct fake_target, target)->variables[number];
    return NULL;
}

static struct error *set_variable(struct agent_target *target, unsigned number, uint64_t value)
{
    TRY(check_variable(target, number));
    CONTAINER_OF(target, struct fake_target, target)->variables[number] = value;
    return NULL;
}

static struct error *collect_memory(struct agent_target *target UNUSED, uint64_t address,
                                    uint64_t size UNUSED)
{
    return address < FUZZ_MEMORY_SIZE ? NULL : error_fault(address);
}

static void lower_read(struct lowering *lowering, unsigned to, struct lowered_address from,
                       size_t size)
{
    ir_load(lowering->ir, to, from.value, 0, size);
}

static void lower_collect(struct lowering *lowering, struct lowered_address from, uint64_t size,
                          bool is_string UNUSED)
{
    ir_store(lowering->ir, from.value, size, 1, from.value);
}

/* No cell may lie outside the frame. */
static void compile(const struct arch *arch, struct input input, bool has_result)
{
    AUTO_IR struct ir ir = ir_empty();
    AUTO_BUFFER struct buffer code = { 0 };
    struct lowering lowering = { &ir,
                                 reg_layout_get(arch, &(struct cpu){ 0 }),
                                 .first_cell = IR_CELL_COUNT - 6,
                                 ir_new_label(&ir),
                                 lower_read,
                                 lower_collect };
    lower_bytecode(&lowering, input.bytes, input.size, has_result);
    ir_label(&ir, lowering.failed);
    ARRAY_EACH(const struct ir_op, op, &ir.ops)
        assert(op->to < IR_CELL_COUNT);
    trampoline_make_routine(&(struct trampoline_plan){ .arch = arch }, &ir, &code);
}

void fuzz_agent(struct input input)
{
    uint64_t choices = input_number(&input, 1);
    struct fake_target fake = { .target = { choices & 1 ? 4 : 8, .read_register = read_register,
                                            .read_memory = read_memory } };
    if (choices & 2) {
        fake.target.print = print;
        fake.target.get_variable = get_variable;
        fake.target.set_variable = set_variable;
        fake.target.collect_memory = collect_memory;
        fake.target.collect_variable = check_variable;
    }
    uint64_t result;
    error_free(agent_run(&fake.target, input.bytes, input.size, choices & 4 ? &result : NULL));
    compile(choices & 1 ? &arch_aarch64 : &arch_x86_64, input, choices & 4);
}
