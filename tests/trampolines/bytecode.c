/* Bytecode must do natively what agent_run does with it. */
#include "base/bytes.h"
#include "protocol/agent/agent.h"
#include "stub/patch/lower.h"
#include "tests/trampolines/rig.h"

enum {
    ROUNDS = 3000,
    FIRST_CELL = 3,
    CURSOR = 2, /* A cell that points at the next free result. */
};

/* The results. An address and a size follow for each thing collected. */
enum {
    HAS_SUCCEEDED,
    RESULT,
    COLLECTED
};

static void put(struct buffer *code, enum agent_opcode opcode, uint64_t operand, unsigned size)
{
    buffer_add_char(code, (char)opcode);
    while (size-- > 0)
        buffer_add_char(code, (char)(operand >> 8 * size));
}

static void land_here(struct buffer *code, size_t after_jump)
{
    code->data[after_jump - 2] = (char)(code->size >> 8);
    code->data[after_jump - 1] = (char)code->size;
}

#define ONE_OF(...) \
    (const uint8_t[]){ __VA_ARGS__ }[random_below(sizeof((const uint8_t[]){ __VA_ARGS__ }))]

static void put_leaf(struct buffer *code)
{
    unsigned log = random_below(2) ? 3 : random_below(3);
    if (random_below(2))
        put(code, AGENT_CONST8 + log, random_operand(), 1U << log);
    else
        put(code, AGENT_REG, random_below(rig.layout->pc->number + 1), 2);
}

static void put_expression(struct buffer *code, unsigned height);

static void put_choice(struct buffer *code, unsigned height)
{
    put(code, AGENT_IF_GOTO, 0, 2);
    size_t after_test = code->size;
    put_expression(code, height);
    put(code, random_below(8) ? AGENT_GOTO : AGENT_END, 0, 0);
    buffer_add(code, "\0", 2);
    size_t after_first = code->size;
    land_here(code, after_test);
    put_expression(code, height);
    land_here(code, after_first);
}

static void put_binary(struct buffer *code)
{
    put(code,
        ONE_OF(AGENT_ADD, AGENT_ADD, AGENT_SUB, AGENT_SUB, AGENT_MUL, AGENT_DIV_SIGNED,
               AGENT_DIV_UNSIGNED, AGENT_REM_SIGNED, AGENT_REM_UNSIGNED, AGENT_LSH,
               AGENT_RSH_SIGNED, AGENT_RSH_UNSIGNED, AGENT_BIT_AND, AGENT_BIT_OR, AGENT_BIT_XOR,
               AGENT_EQUAL, AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED),
        0, 0);
}

static void put_read(struct buffer *code)
{
    if (random_below(4)) {
        put(code, AGENT_ZERO_EXT, 7, 1);
        put(code, AGENT_CONST64, address_of(rig.arena->data), 8);
        put(code, AGENT_ADD, 0, 0);
    }
    put(code, AGENT_REF8 + random_below(4), 0, 0);
}

static void put_expression(struct buffer *code, unsigned height)
{
    if (height-- == 0) {
        put_leaf(code);
        return;
    }
    put_expression(code, height);
    switch (random_below(10)) {
    case 0:
        put(code, ONE_OF(AGENT_LOG_NOT, AGENT_BIT_NOT), 0, 0);
        break;
    case 1:
    case 2:
        put(code, ONE_OF(AGENT_EXT, AGENT_ZERO_EXT), ONE_OF(0, 1, 2, 8, 9, 16, 32, 63, 64, 99), 1);
        break;
    case 3:
        put_read(code);
        break;
    case 4:
        put_choice(code, height);
        break;
    case 5:
        put(code, AGENT_TRACE_QUICK, random_below(99), 1);
        break;
    case 6:
        put_expression(code, random_below(height + 1));
        put(code, AGENT_PICK, random_below(2), 1);
        put(code, ONE_OF(AGENT_ROT, AGENT_SWAP), 0, 0);
        put_binary(code);
        random_below(2) ? put_binary(code) : put(code, AGENT_POP, 0, 0);
        break;
    default:
        put_expression(code, random_below(height + 1));
        put_binary(code);
    }
}

/* What is claimed to be known of an address must be as good as its value. */
static struct ir_value either_form(struct ir *ir, struct lowered_address address)
{
    if (address.kind == ADDRESS_COMPUTED || random_below(2))
        return address.value;
    if (address.kind == ADDRESS_FIXED)
        return ir_number(address.offset);
    ir_compute(ir, 1, (struct ir_value){ IR_REGISTER, address.dwarf }, IR_ADD,
               ir_number(address.offset));
    return ir_cell(1);
}

static void read_natively(struct lowering *lowering, unsigned to, struct lowered_address from,
                          size_t size)
{
    struct ir *ir = lowering->ir;
    struct ir_value address = either_form(ir, from);
    ir_compute(ir, 0, address, IR_SUBTRACT, ir_number(address_of(rig.arena->data)));
    ir_compute(ir, 0, ir_cell(0), IR_LESS_UNSIGNED, ir_number(DATA_SIZE - size + 1));
    ir_jump_if_zero(ir, 0, lowering->failed);
    ir_load(ir, to, address, 0, size);
}

static void collect_natively(struct lowering *lowering, struct lowered_address from, uint64_t size,
                             bool is_string UNUSED)
{
    ir_store(lowering->ir, ir_cell(CURSOR), 0, 8, either_form(lowering->ir, from));
    ir_store(lowering->ir, ir_cell(CURSOR), 8, 8, ir_number(size));
    ir_compute(lowering->ir, CURSOR, ir_cell(CURSOR), IR_ADD, ir_number(16));
}

static struct lowering lowering_into(struct ir *ir)
{
    return (struct lowering){ ir,
                              rig.layout,
                              rig.window.address,
                              FIRST_CELL,
                              ir_new_label(ir),
                              .read = read_natively,
                              .collect = collect_natively };
}

static bool run_natively(const struct buffer *code)
{
    AUTO_IR struct ir ir = ir_empty();
    struct lowering lowering = lowering_into(&ir);
    uint64_t *results = memset(rig.arena->results, 0, sizeof rig.arena->results);
    ir_move(&ir, CURSOR, ir_number(address_of(results + COLLECTED)));
    if (!lower_bytecode(&lowering, code->data, code->size, true))
        return false;
    ir_store(&ir, ir_number(address_of(results + HAS_SUCCEEDED)), 0, 8, ir_number(true));
    ir_store(&ir, ir_number(address_of(results + RESULT)), 0, 8, ir_cell(FIRST_CELL));
    ir_label(&ir, lowering.failed);
    rig_install(&ir, NULL);
    rig_finish();
    return true;
}

struct interpreter {
    struct agent_target target;
    const uint64_t *next_collected;
};

static bool read_register(struct agent_target *target UNUSED, unsigned number, uint64_t *value)
{
    const struct reg *reg = reg_by_number(rig.layout, number);
    *value = reg == rig.layout->pc ? rig.window.address : value_of(&rig.start, reg);
    return true;
}

static size_t read_memory(struct agent_target *target UNUSED, uint64_t address, void *bytes,
                          size_t size)
{
    bool is_data = address - address_of(rig.arena->data) <= DATA_SIZE - size;
    return is_data ? read_arena(NULL, address, bytes, size) : 0;
}

static struct error *check_collected(struct agent_target *target, uint64_t address, uint64_t size)
{
    struct interpreter *interpreter = CONTAINER_OF(target, struct interpreter, target);
    assert(interpreter->next_collected[0] == address && interpreter->next_collected[1] == size);
    interpreter->next_collected += 2;
    return NULL;
}

/* Returns whether it has a result. */
static bool compare_with_interpreter(const struct buffer *code)
{
    const uint64_t *results = rig.arena->results;
    struct interpreter interpreter = {
        { 8, read_register, read_memory, .collect_memory = check_collected }, results + COLLECTED
    };
    uint64_t result = 0;
    bool succeeds = !error_discard(agent_run(&interpreter.target, code->data, code->size, &result));
    assert(succeeds == results[HAS_SUCCEEDED] && result == results[RESULT]);
    assert(!interpreter.next_collected[0] && !interpreter.next_collected[1]);
    return succeeds;
}

void test_bytecode(void)
{
    unsigned successes = 0, damaged_runs = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER struct buffer code = { 0 };
        rig_shuffle();
        put_expression(&code, 1 + random_below(5));
        put(&code, AGENT_END, 0, 0);
        bool is_damaged = round % 4 == 0;
        if (is_damaged)
            code.data[random_below(code.size)] = (char)random_below(AGENT_TRACENZ);
        bool runs = run_natively(&code);
        assert(runs || is_damaged);
        successes += runs && compare_with_interpreter(&code);
        damaged_runs += runs && is_damaged;
    }
    assert(successes > ROUNDS / 2 && damaged_runs > ROUNDS / 20);
}

static struct {
    struct lowered_address address;
    uint64_t size;
    bool is_string;
} noted;

static void note(struct lowering *lowering UNUSED, struct lowered_address from, uint64_t size,
                 bool is_string)
{
    noted = (__typeof__(noted)){ from, size, is_string };
}

static bool lowers(const char *code, size_t size)
{
    AUTO_IR struct ir ir = ir_empty();
    struct lowering lowering = lowering_into(&ir);
    lowering.collect = note;
    bool is_lowered = lower_bytecode(&lowering, code, size, false);
    assert(is_lowered || utarray_len(&ir.ops) == 0);
    return is_lowered;
}

#define LOWERS(literal) lowers(literal, sizeof(literal) - 1)

void test_folding(void)
{
    /* reg 6, const8 -20, ext 8, add, const8 4, sub, zero_ext 64, trace_quick 4, end */
    assert(LOWERS("\x26\0\x06\x22\xec\x16\x08\x02\x22\x04\x03\x2a\x40\x0d\x04\x27"));
    assert(noted.address.kind == ADDRESS_RELATIVE && (int64_t)noted.address.offset == -24);
    assert(noted.address.dwarf == 6 && noted.size == 4 && !noted.is_string);

    /* const16 0x1000, const8 3, const8 8, mul, add, zero_ext 64, const8 80, tracenz, end */
    assert(LOWERS("\x23\x10\0\x22\x03\x22\x08\x04\x02\x2a\x40\x22\x50\x2f\x27"));
    assert(noted.address.kind == ADDRESS_FIXED && noted.address.offset == 0x1018);
    assert(noted.size == 80 && noted.is_string);
}

void test_refusals(void)
{
    assert(LOWERS("\x26\0\0\x17\x27"));
    assert(!LOWERS(""));
    assert(!LOWERS("\x26\0\0\x17"));                   /* No end. */
    assert(!LOWERS("\x26\0\0\x17\x02\x27"));           /* Too few operands. */
    assert(!LOWERS("\x26\0\0\x20\0\0\x27"));           /* A jump back. */
    assert(!LOWERS("\x26\0\0\x20\0\x07\x22\x27\x27")); /* One into an operand. */
    assert(!LOWERS("\x26\0\0\x20\0\x08\x22\0\x27"));   /* Paths of different depths. */
    assert(!LOWERS("\x26\0\x28\x27"));                 /* A vector register. */
    assert(!LOWERS("\x26\0\0\x28\x0c\x27"));           /* A computed size. */
    assert(!LOWERS("\x2c\0\x01\x27"));                 /* A trace state variable. */

    AUTO_BUFFER struct buffer deep = { 0 };
    for (unsigned i = 0; i < IR_CELL_COUNT; i++)
        put(&deep, AGENT_REG, 0, 2);
    put(&deep, AGENT_END, 0, 0);
    assert(!lowers(deep.data, deep.size));
}
