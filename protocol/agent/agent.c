#include "protocol/agent/agent.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "protocol/agent/printf.h"

struct machine {
    struct agent_target *target;
    const uint8_t *code;
    size_t size;
    size_t next; /* The offset of the next instruction. */
    bool ended;
    struct buffer output;
    uint64_t *stack;
    size_t depth;
};

static void push(struct machine *machine, uint64_t value)
{
    machine->stack[machine->depth++] = value;
}

static uint64_t as_address(const struct machine *machine, uint64_t value)
{
    return low_bits(value, 8 * machine->target->address_size);
}

static struct error *underflow(void)
{
    return error_new(ERROR_INVALID, "the bytecode's stack underflows");
}

static struct error *cut_short(void)
{
    return error_new(ERROR_INVALID, "the bytecode runs past its end");
}

static struct error *not_here(const char *what)
{
    return error_new(ERROR_UNSUPPORTED, "bytecode cannot %s here", what);
}

uint64_t agent_compute(const struct agent_instruction *in)
{
    uint64_t a = in->a, b = in->b;
    switch (in->opcode) {
    case AGENT_ADD:
        return a + b;
    case AGENT_SUB:
        return a - b;
    case AGENT_MUL:
        return a * b;
    case AGENT_LSH:
        return b < 64 ? a << b : 0;
    case AGENT_RSH_SIGNED:
        return (uint64_t)((int64_t)a >> MIN(b, 63));
    case AGENT_RSH_UNSIGNED:
        return b < 64 ? a >> b : 0;
    case AGENT_LOG_NOT:
        return !a;
    case AGENT_BIT_AND:
        return a & b;
    case AGENT_BIT_OR:
        return a | b;
    case AGENT_BIT_XOR:
        return a ^ b;
    case AGENT_BIT_NOT:
        return ~a;
    case AGENT_EQUAL:
        return a == b;
    case AGENT_LESS_SIGNED:
        return (int64_t)a < (int64_t)b;
    case AGENT_LESS_UNSIGNED:
        return a < b;
    case AGENT_EXT:
        return in->operand ? (uint64_t)sign_extend(a, (unsigned)MIN(in->operand, 64)) : 0;
    case AGENT_ZERO_EXT:
        return low_bits(a, (unsigned)in->operand);
    default: /* The constants. */
        return in->operand;
    }
}

static struct error *calculate(struct machine *machine, const struct agent_instruction *in)
{
    push(machine, agent_compute(in));
    return NULL;
}

static struct error *divide(struct machine *machine, const struct agent_instruction *in)
{
    bool remainder = in->opcode == AGENT_REM_SIGNED || in->opcode == AGENT_REM_UNSIGNED;
    if (in->b == 0)
        return error_new(ERROR_INVALID, "division by zero");
    if (in->opcode == AGENT_DIV_UNSIGNED || in->opcode == AGENT_REM_UNSIGNED) {
        push(machine, remainder ? in->a % in->b : in->a / in->b);
        return NULL;
    }
    int64_t a = (int64_t)in->a, b = (int64_t)in->b;
    if (a == INT64_MIN && b == -1)
        return error_new(ERROR_INVALID, "division overflows");
    push(machine, (uint64_t)(remainder ? a % b : a / b));
    return NULL;
}

static struct error *rearrange(struct machine *machine, const struct agent_instruction *in)
{
    if (in->opcode == AGENT_ROT) {
        push(machine, in->c);
        push(machine, in->a);
        push(machine, in->b);
    } else if (in->opcode == AGENT_SWAP) {
        push(machine, in->b);
        push(machine, in->a);
    }
    return NULL;
}

/* dup is pick 0. */
static struct error *pick(struct machine *machine, const struct agent_instruction *in)
{
    if (in->operand >= machine->depth)
        return underflow();
    push(machine, machine->stack[machine->depth - 1 - in->operand]);
    return NULL;
}

static struct error *jump(struct machine *machine, const struct agent_instruction *in)
{
    if (in->opcode == AGENT_GOTO || in->a)
        machine->next = in->operand;
    return NULL;
}

static struct error *end(struct machine *machine, const struct agent_instruction *in UNUSED)
{
    machine->ended = true;
    return NULL;
}

static struct error *load_memory(struct machine *machine, const struct agent_instruction *in)
{
    size_t size = (size_t)1 << (in->opcode - AGENT_REF8);
    uint64_t address = as_address(machine, in->a), value = 0;
    size_t got = machine->target->read_memory(machine->target, address, &value, size);
    if (got < size)
        return error_fault(address + got);
    push(machine, value);
    return NULL;
}

static struct error *load_register(struct machine *machine, const struct agent_instruction *in)
{
    uint64_t value;
    if (!machine->target->read_register(machine->target, (unsigned)in->operand, &value))
        return error_new(ERROR_NOT_FOUND, "register %" PRIu64 " is unavailable", in->operand);
    push(machine, value);
    return NULL;
}

static struct error *get_variable(struct machine *machine, const struct agent_instruction *in)
{
    if (!machine->target->get_variable)
        return not_here("read a trace state variable");
    uint64_t value;
    TRY(machine->target->get_variable(machine->target, (unsigned)in->operand, &value));
    push(machine, value);
    return NULL;
}

static struct error *set_variable(struct machine *machine, const struct agent_instruction *in)
{
    if (!machine->target->set_variable)
        return not_here("set a trace state variable");
    push(machine, in->a);
    return machine->target->set_variable(machine->target, (unsigned)in->operand, in->a);
}

/* GDB's manual has this push the value, but the code that gdb generates expects it not to. */
static struct error *collect_variable(struct machine *machine, const struct agent_instruction *in)
{
    if (!machine->target->collect_variable)
        return not_here("collect a variable");
    return machine->target->collect_variable(machine->target, (unsigned)in->operand);
}

/* With its NUL, if that comes within the limit. */
static size_t string_size(struct agent_target *target, uint64_t address, uint64_t limit)
{
    AUTO_BUFFER struct buffer text = { 0 };
    limit = MIN(limit, AGENT_MAX_OUTPUT);
    bool readable = agent_read_string(target, address, limit, &text);
    return text.size + (readable && text.size < limit);
}

static struct error *collect_memory(struct machine *machine, const struct agent_instruction *in)
{
    struct agent_target *target = machine->target;
    if (!target->collect_memory)
        return not_here("collect memory");
    uint64_t address = as_address(machine, in->a);
    if (in->opcode == AGENT_TRACE)
        return target->collect_memory(target, address, in->b);
    if (in->opcode == AGENT_TRACENZ)
        return target->collect_memory(target, address, string_size(target, address, in->b));
    push(machine, in->a);
    return target->collect_memory(target, address, in->operand);
}

/* The operand is a count of arguments and the length of the format, which follows it. The function
 * and channel that it takes off the stack have no meaning outside the target's own code. */
static struct error *print(struct machine *machine, const struct agent_instruction *in)
{
    size_t count = in->operand >> 16, length = in->operand & 0xffff;
    if (!machine->target->print)
        return not_here("print");
    if (length > machine->size - machine->next)
        return cut_short();
    const char *format = (const char *)machine->code + machine->next;
    machine->next += length;
    if (length == 0 || format[length - 1] != '\0')
        return error_new(ERROR_INVALID, "printf's format is not terminated");
    if (count > machine->depth)
        return underflow();

    uint64_t arguments[UINT8_MAX];
    for (size_t i = 0; i < count; i++)
        arguments[i] = machine->stack[--machine->depth];
    return agent_printf(machine->target, format, arguments, count, &machine->output);
}

/* No operation grows the stack by more than one. The floating-point ones are left out: GDB has
 * reserved their numbers but never said what they do. */
static const struct operation {
    uint8_t operand_size;
    uint8_t pops;
    struct error *(*run)(struct machine *machine, const struct agent_instruction *in);
} operations[UINT8_MAX + 1] = {
    [AGENT_ADD] = { 0, 2, calculate },
    [AGENT_SUB] = { 0, 2, calculate },
    [AGENT_MUL] = { 0, 2, calculate },
    [AGENT_DIV_SIGNED] = { 0, 2, divide },
    [AGENT_DIV_UNSIGNED] = { 0, 2, divide },
    [AGENT_REM_SIGNED] = { 0, 2, divide },
    [AGENT_REM_UNSIGNED] = { 0, 2, divide },
    [AGENT_LSH] = { 0, 2, calculate },
    [AGENT_RSH_SIGNED] = { 0, 2, calculate },
    [AGENT_RSH_UNSIGNED] = { 0, 2, calculate },
    [AGENT_TRACE] = { 0, 2, collect_memory },
    [AGENT_TRACE_QUICK] = { 1, 1, collect_memory },
    [AGENT_LOG_NOT] = { 0, 1, calculate },
    [AGENT_BIT_AND] = { 0, 2, calculate },
    [AGENT_BIT_OR] = { 0, 2, calculate },
    [AGENT_BIT_XOR] = { 0, 2, calculate },
    [AGENT_BIT_NOT] = { 0, 1, calculate },
    [AGENT_EQUAL] = { 0, 2, calculate },
    [AGENT_LESS_SIGNED] = { 0, 2, calculate },
    [AGENT_LESS_UNSIGNED] = { 0, 2, calculate },
    [AGENT_EXT] = { 1, 1, calculate },
    [AGENT_REF8] = { 0, 1, load_memory },
    [AGENT_REF16] = { 0, 1, load_memory },
    [AGENT_REF32] = { 0, 1, load_memory },
    [AGENT_REF64] = { 0, 1, load_memory },
    [AGENT_IF_GOTO] = { 2, 1, jump },
    [AGENT_GOTO] = { 2, 0, jump },
    [AGENT_CONST8] = { 1, 0, calculate },
    [AGENT_CONST16] = { 2, 0, calculate },
    [AGENT_CONST32] = { 4, 0, calculate },
    [AGENT_CONST64] = { 8, 0, calculate },
    [AGENT_REG] = { 2, 0, load_register },
    [AGENT_END] = { 0, 0, end },
    [AGENT_DUP] = { 0, 0, pick },
    [AGENT_POP] = { 0, 1, rearrange },
    [AGENT_ZERO_EXT] = { 1, 1, calculate },
    [AGENT_SWAP] = { 0, 2, rearrange },
    [AGENT_GETV] = { 2, 0, get_variable },
    [AGENT_SETV] = { 2, 1, set_variable },
    [AGENT_TRACEV] = { 2, 0, collect_variable },
    [AGENT_TRACENZ] = { 0, 2, collect_memory },
    [AGENT_TRACE16] = { 2, 1, collect_memory },
    [AGENT_PICK] = { 1, 0, pick },
    [AGENT_ROT] = { 0, 3, rearrange },
    [AGENT_PRINTF] = { 3, 2, print },
};

struct error *agent_decode(const uint8_t *code, size_t size, size_t *next,
                           struct agent_instruction *in)
{
    if (*next >= size)
        return cut_short();
    *in = (struct agent_instruction){ .opcode = code[(*next)++] };
    const struct operation *operation = &operations[in->opcode];
    if (!operation->run)
        return error_new(ERROR_UNSUPPORTED, "bytecode operation 0x%02x is unknown", in->opcode);

    if (operation->operand_size > size - *next)
        return cut_short();
    for (unsigned i = 0; i < operation->operand_size; i++)
        in->operand = in->operand << 8 | code[(*next)++];
    in->pops = operation->pops;
    return NULL;
}

static struct error *step(struct machine *machine)
{
    struct agent_instruction in = { 0 };
    TRY(agent_decode(machine->code, machine->size, &machine->next, &in));
    if (in.pops > machine->depth)
        return underflow();
    uint64_t *inputs[] = { &in.a, &in.b, &in.c };
    for (unsigned i = in.pops; i > 0; i--)
        *inputs[i - 1] = machine->stack[--machine->depth];

    TRY(operations[in.opcode].run(machine, &in));
    if (machine->depth > AGENT_MAX_STACK)
        return error_new(ERROR_LIMIT, "the bytecode's stack is deeper than %d", AGENT_MAX_STACK);
    return NULL;
}

static void machine_free(struct machine *machine)
{
    buffer_free(&machine->output);
}

struct error *agent_run(struct agent_target *target, const void *code, size_t size,
                        uint64_t *result)
{
    uint64_t stack[AGENT_MAX_STACK + 1];
    CLEANUP(machine_free)
    struct machine machine = { .target = target, .code = code, .size = size, .stack = stack };

    for (unsigned steps = 0; !machine.ended; steps++) {
        if (steps == AGENT_MAX_STEPS)
            return error_new(ERROR_LIMIT, "the bytecode runs over %d steps", AGENT_MAX_STEPS);
        TRY(step(&machine));
    }
    if (result) {
        if (machine.depth == 0)
            return error_new(ERROR_INVALID, "the bytecode leaves no value");
        *result = stack[machine.depth - 1];
    }
    if (machine.output.size)
        target->print(target, machine.output.data, machine.output.size);
    return NULL;
}
