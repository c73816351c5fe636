#include "stub/patch/order.h"

#include <linux/futex.h>

#include "arch/window.h"
#include "stub/patch/finder.h"
#include "stub/patch/lower.h"
#include "stub/patch/routines.h"

enum {
    LOWEST_ADDRESS = 64 << 10,
    CELL_COST = CELL_CURSOR, /* Of the conditions so far. No record has been begun by then. */
    TEST_COST_NS = 5,        /* Of the jumps, and of conditions that make no system call. */
    READ_COST_NS = 800,      /* Of each system call. */
    STACK_SPACING_BITS = 16, /* The stacks of two threads are seldom closer. */
    FRAME_MAX_SURE_SIZE =
        64 << 10, /* A larger one may have guard pages that it has yet to touch. */
};

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct compiler {
    struct lowering lowering;
    const struct order *order;
    uint64_t channel;
    UT_array *fixed_reads; /* To list them in, or NULL. */
    uint64_t room;         /* What the record would need, if all were collected. */
};

static bool is_in_fixed_memory(const struct sure_memory *sure, struct lowered_address from,
                               uint64_t size)
{
    ARRAY_EACH(const struct fixed_read, read, &sure->fixed) {
        if (from.kind == ADDRESS_FIXED && from.offset == read->address && size == read->size)
            return true;
    }
    return false;
}

static bool may_be_in_frame(const struct sure_memory *sure, struct lowered_address from,
                            uint64_t size)
{
    int64_t offset = (int64_t)from.offset;
    return from.kind == ADDRESS_RELATIVE && sure->frame_end && from.dwarf == sure->frame_dwarf &&
           size <= FRAME_MAX_SURE_SIZE && offset >= sure->frame_end - FRAME_MAX_SURE_SIZE &&
           offset <= sure->frame_end - (int64_t)size;
}

enum sureness {
    NEVER_SURE,
    SOMETIMES_SURE,
    ALWAYS_SURE,
};

/* Where only the running thread can tell, adds the test, which goes to `unsure` if it fails. */
static enum sureness test_sureness(const struct compiler *compiler, struct lowered_address from,
                                   uint64_t size, unsigned unsure)
{
    const struct sure_memory *sure = &compiler->order->sure;
    const struct reg_layout *layout = compiler->order->layout;
    struct ir *ir = compiler->lowering.ir;
    if (compiler->fixed_reads && from.kind == ADDRESS_FIXED)
        utarray_push_back(compiler->fixed_reads, (&(struct fixed_read){ from.offset, size }));
    if (is_in_fixed_memory(sure, from, size))
        return ALWAYS_SURE;
    if (!may_be_in_frame(sure, from, size))
        return NEVER_SURE;
    if (from.dwarf == (unsigned)layout->sp->dwarf)
        return (int64_t)from.offset >= -layout->arch->red_zone ? ALWAYS_SURE : NEVER_SURE;
    ir_compute(ir, CELL_SCRATCH, from.value, IR_SUBTRACT,
               (struct ir_value){ IR_REGISTER, (uint64_t)layout->sp->dwarf });
    ir_compute(ir, CELL_SCRATCH, ir_cell(CELL_SCRATCH), IR_ADD, ir_number(layout->arch->red_zone));
    ir_compute(ir, CELL_SCRATCH, ir_cell(CELL_SCRATCH), IR_LESS_UNSIGNED,
               ir_number(FRAME_MAX_SURE_SIZE));
    ir_jump_if_zero(ir, CELL_SCRATCH, unsure);
    return SOMETIMES_SURE;
}

static void set_source(struct ir *ir, struct lowered_address from, uint64_t size)
{
    ir_move(ir, CELL_FROM, from.value);
    ir_move(ir, CELL_SIZE, ir_number(size));
}

static void fail_unless_whole(const struct lowering *lowering, uint64_t size)
{
    ir_compute(lowering->ir, CELL_RESULT, ir_cell(CELL_RESULT), IR_XOR, ir_number(size));
    ir_jump_unless_zero(lowering->ir, CELL_RESULT, lowering->failed);
}

/* Puts the address in CELL_SCRATCH. The program may well fault there, so the commonest bad
 * pointers, those near null and those that are no addresses at all, go to `unsure`. */
static void add_foreseen_address(struct ir *ir, const struct order *order,
                                 const struct foreseen *access, unsigned unsure)
{
    struct ir_value base = { IR_REGISTER, access->source };
    if (access->kind == FORESEEN_BY_WORD) {
        add_foreseen_address(ir, order, &order->sure.foresight.accesses[access->source], unsure);
        base = ir_cell(CELL_SCRATCH);
        ir_load(ir, CELL_SCRATCH, base, 0, sizeof(uint64_t));
    }
    ir_compute(ir, CELL_SCRATCH, base, IR_ADD, ir_number((uint64_t)access->offset));
    ir_compute(ir, CELL_RESULT, ir_cell(CELL_SCRATCH), IR_SUBTRACT, ir_number(LOWEST_ADDRESS));
    ir_compute(ir, CELL_RESULT, ir_cell(CELL_RESULT), IR_SHIFT_RIGHT_UNSIGNED,
               ir_number(order->layout->arch->windows->address_bits));
    ir_jump_unless_zero(ir, CELL_RESULT, unsure);
}

/* Whether it is worth a test. One access by each pointer will do. */
static bool may_share_page(const struct foresight *foresight, const struct foreseen *access,
                           struct lowered_address from)
{
    for (const struct foreseen *other = foresight->accesses; other < access; other++) {
        if (other->kind == access->kind && other->source == access->source)
            return false;
    }
    return from.kind == ADDRESS_COMPUTED ||
           (from.kind == ADDRESS_RELATIVE && access->kind == FORESEEN_BY_REGISTER &&
            access->source == from.dwarf);
}

/* Loads, and goes to `done`, if the bytes lie in a page that is foreseen. */
static void load_if_foreseen(const struct compiler *compiler, unsigned to,
                             struct lowered_address from, size_t size, unsigned done)
{
    const struct foresight *foresight = &compiler->order->sure.foresight;
    struct ir *ir = compiler->lowering.ir;
    struct ir_value scratch = ir_cell(CELL_SCRATCH);
    for (size_t i = foresight->count; i-- > 0;) {
        if (!may_share_page(foresight, &foresight->accesses[i], from))
            continue;
        unsigned next = ir_new_label(ir);
        add_foreseen_address(ir, compiler->order, &foresight->accesses[i], next);
        ir_compute(ir, CELL_SCRATCH, scratch, IR_AND, ir_number(-(uint64_t)SMALLEST_PAGE_SIZE));
        ir_compute(ir, CELL_SCRATCH, from.value, IR_SUBTRACT, scratch);
        ir_compute(ir, CELL_SCRATCH, scratch, IR_LESS_UNSIGNED,
                   ir_number(SMALLEST_PAGE_SIZE - size + 1));
        ir_jump_if_zero(ir, CELL_SCRATCH, next);
        ir_load(ir, to, from.value, 0, size);
        ir_jump(ir, done);
        ir_label(ir, next);
    }
}

static void read_for_condition(struct lowering *lowering, unsigned to, struct lowered_address from,
                               size_t size)
{
    struct ir *ir = lowering->ir;
    unsigned unsure = ir_new_label(ir), done = ir_new_label(ir);
    const struct compiler *compiler = CONTAINER_OF(lowering, struct compiler, lowering);
    enum sureness sureness = test_sureness(compiler, from, size, unsure);
    if (sureness != NEVER_SURE)
        ir_load(ir, to, from.value, 0, size);
    if (sureness == ALWAYS_SURE)
        return;
    if (sureness == SOMETIMES_SURE)
        ir_jump(ir, done);
    ir_label(ir, unsure);
    load_if_foreseen(compiler, to, from, size, done);
    set_source(ir, from, size);
    ir_add(ir, (struct ir_op){ IR_ADDRESS_OF, CELL_INTO, .a = ir_cell(to) });
    ir_move(ir, to, ir_number(0));
    routine_call(ir, ROUTINE_READ);
    fail_unless_whole(lowering, size);
    if (compiler->order->is_metered)
        ir_compute(ir, CELL_COST, ir_cell(CELL_COST), IR_ADD, ir_number(READ_COST_NS));
    ir_label(ir, done);
}

static void copy_piece(struct ir *ir, uint64_t size)
{
    uint64_t done = size & -sizeof(uint64_t);
    routine_begin_piece(ir);
    if (done)
        ir_add(ir, (struct ir_op){ IR_COPY, .a = ir_cell(CELL_INTO), ir_cell(CELL_FROM), done });
    for (size_t part = sizeof(uint32_t); part > 0; done += size & part, part /= 2) {
        if (size & part) {
            ir_load(ir, CELL_SCRATCH, ir_cell(CELL_FROM), done, part);
            ir_store(ir, ir_cell(CELL_INTO), done, part, ir_cell(CELL_SCRATCH));
        }
    }
    ir_move(ir, CELL_RESULT, ir_number(size));
}

/* A piece that cannot be read is recorded as such, and is no failure. */
static void collect(struct lowering *lowering, struct lowered_address from, uint64_t size,
                    bool is_string)
{
    struct compiler *compiler = CONTAINER_OF(lowering, struct compiler, lowering);
    struct ir *ir = lowering->ir;
    compiler->room += sizeof(struct piece_head) + roundup(MIN(size, RECORD_ROOM), sizeof(uint64_t));
    if (!size || size >= RECORD_ROOM)
        return;
    unsigned unsure = ir_new_label(ir), done = ir_new_label(ir);
    set_source(ir, from, size);
    enum sureness sureness = is_string ? NEVER_SURE : test_sureness(compiler, from, size, unsure);
    if (sureness != NEVER_SURE)
        copy_piece(ir, size);
    if (sureness == SOMETIMES_SURE)
        ir_jump(ir, done);
    ir_label(ir, unsure);
    if (sureness != ALWAYS_SURE)
        routine_call(ir, is_string ? ROUTINE_COLLECT_STRING : ROUTINE_COLLECT);
    ir_label(ir, done);
}

/* What a pointer leads to is collected by the very value that the record has of it. */
static void read_for_record(struct lowering *lowering, unsigned to, struct lowered_address from,
                            size_t size)
{
    collect(lowering, from, size, false);
    fail_unless_whole(lowering, size);
    ir_load(lowering->ir, to, ir_cell(CELL_INTO), 0, size);
}

/* Leaves in CELL_FROM the address of the element that CELL_RESULT hashes to. */
static void find_in_table(struct ir *ir, uint64_t table, unsigned bits, size_t element_size)
{
    ir_compute(ir, CELL_FROM, ir_cell(CELL_RESULT), IR_MULTIPLY, ir_number(GOLDEN_RATIO));
    ir_compute(ir, CELL_FROM, ir_cell(CELL_FROM), IR_SHIFT_RIGHT_UNSIGNED, ir_number(64 - bits));
    ir_compute(ir, CELL_FROM, ir_cell(CELL_FROM), IR_MULTIPLY, ir_number(element_size));
    ir_compute(ir, CELL_FROM, ir_cell(CELL_FROM), IR_ADD, ir_number(table));
}

/* Leaves the key, which is made of the CFA and the number, in CELL_RESULT, and the note's address
 * in CELL_FROM. */
static void find_note(const struct compiler *compiler, unsigned number)
{
    const struct sure_memory *sure = &compiler->order->sure;
    struct ir *ir = compiler->lowering.ir;
    ir_compute(ir, CELL_RESULT, (struct ir_value){ IR_REGISTER, sure->frame_dwarf }, IR_ADD,
               ir_number((uint64_t)sure->frame_end + ((uint64_t)number << 48)));
    find_in_table(ir, SHARED_FIELD(compiler->channel, notes), NOTE_BITS, sizeof(struct call_note));
}

static void write_note(struct lowering *lowering, unsigned number, struct ir_value word)
{
    struct ir *ir = lowering->ir;
    struct ir_value note = ir_cell(CELL_FROM);
    find_note(CONTAINER_OF(lowering, struct compiler, lowering), number);
    ir_compute(ir, CELL_RESULT, ir_cell(CELL_RESULT), IR_XOR, word);
    ir_store(ir, note, offsetof(struct call_note, word), sizeof(uint64_t), word);
    ir_store(ir, note, offsetof(struct call_note, check), sizeof(uint64_t), ir_cell(CELL_RESULT));
}

/* Without its note the thread waits, since dwstub has kept the argument too. */
static void read_note(struct lowering *lowering, unsigned to, unsigned number)
{
    struct ir *ir = lowering->ir;
    struct ir_value note = ir_cell(CELL_FROM);
    unsigned is_own = ir_new_label(ir);
    find_note(CONTAINER_OF(lowering, struct compiler, lowering), number);
    ir_load(ir, to, note, offsetof(struct call_note, word), sizeof(uint64_t));
    ir_load(ir, CELL_SCRATCH, note, offsetof(struct call_note, check), sizeof(uint64_t));
    ir_compute(ir, CELL_SCRATCH, ir_cell(CELL_SCRATCH), IR_XOR, ir_cell(to));
    ir_compute(ir, CELL_SCRATCH, ir_cell(CELL_SCRATCH), IR_XOR, ir_cell(CELL_RESULT));
    ir_jump_if_zero(ir, CELL_SCRATCH, is_own);
    ir_move(ir, CELL_WAITS, ir_number(1));
    ir_jump(ir, lowering->failed);
    ir_label(ir, is_own);
}

static struct compiler compiler_for(const struct order *order, struct ir *ir, uint64_t channel)
{
    return (struct compiler){ { ir, order->layout, order->address, .first_cell = CELL_STACK },
                              order,
                              .channel = channel };
}

/* False if one of them is beyond the target. */
static bool add_conditions(struct compiler compiler, unsigned skip)
{
    const struct order *order = compiler.order;
    struct ir *ir = compiler.lowering.ir;
    unsigned holds = compiler.lowering.failed = ir_new_label(ir);
    compiler.lowering.read = read_for_condition;
    bool is_tested = order->conditions.size;
    const void *code;
    for (size_t at = 0, size; is_tested && programs_next(&order->conditions, &at, &code, &size);) {
        is_tested = lower_bytecode(&compiler.lowering, code, size, true);
        if (is_tested)
            ir_jump_unless_zero(ir, CELL_STACK, holds);
    }
    if (is_tested)
        ir_jump(ir, skip);
    ir_label(ir, holds);
    return is_tested;
}

static void add_collection(struct compiler compiler)
{
    const struct order *order = compiler.order;
    struct ir *ir = compiler.lowering.ir;
    compiler.lowering.read = read_for_record;
    compiler.lowering.collect = collect;
    compiler.lowering.get_variable = read_note;
    compiler.lowering.set_variable = write_note;
    unsigned first = utarray_len(&ir->ops);
    bool is_whole = true;
    const void *code;
    for (size_t at = 0, size; is_whole && programs_next(&order->collection, &at, &code, &size);) {
        compiler.lowering.failed = ir_new_label(ir);
        is_whole =
            lower_bytecode(&compiler.lowering, code, size, false) && compiler.room <= RECORD_ROOM;
        ir_label(ir, compiler.lowering.failed);
    }
    if (is_whole)
        return;
    utarray_resize(&ir->ops, first);
    ir_move(ir, CELL_WAITS, ir_number(1));
}

static void load_word(struct ir *ir, uint64_t address)
{
    ir_load(ir, CELL_SCRATCH, ir_number(address), 0, sizeof(uint32_t));
}

static void add_owners_test(struct ir *ir, uint64_t channel, unsigned skip)
{
    unsigned is_wanted = ir_new_label(ir);
    load_word(ir, channel);
    ir_jump_unless_zero(ir, CELL_SCRATCH, is_wanted);
    load_word(ir, SHARED_FIELD(channel, sign.follows_forks));
    ir_jump_if_zero(ir, CELL_SCRATCH, skip);
    ir_label(ir, is_wanted);
    load_word(ir, SHARED_FIELD(channel, sign.owner));
    ir_compute(ir, CELL_SCRATCH, ir_cell(CELL_SCRATCH), IR_AND, ir_number(FUTEX_TID_MASK));
    ir_jump_if_zero(ir, CELL_SCRATCH, skip);
}

static void begin_record(struct ir *ir, uint64_t address, unsigned gate, unsigned skip)
{
    ir_move(ir, CELL_FROM, ir_number(address));
    ir_move(ir, CELL_SIZE, ir_number(gate));
    routine_call(ir, ROUTINE_CLAIM);
    ir_jump_if_zero(ir, CELL_SLOT, skip);
}

static void charge_meter(const struct order *order, struct ir *ir, uint64_t channel, unsigned skip)
{
    struct ir_value meter = ir_cell(CELL_FROM);
    ir_compute(ir, CELL_RESULT,
               (struct ir_value){ IR_REGISTER, (uint64_t)order->layout->sp->dwarf },
               IR_SHIFT_RIGHT_UNSIGNED, ir_number(STACK_SPACING_BITS));
    ir_compute(ir, CELL_RESULT, ir_cell(CELL_RESULT), IR_ADD, ir_number(order->gate));
    find_in_table(ir, SHARED_FIELD(channel, meters), METER_BITS, sizeof(struct meter));
    ir_load(ir, CELL_RESULT, meter, 0, sizeof(uint64_t));
    ir_compute(ir, CELL_COST, ir_cell(CELL_COST), IR_ADD, ir_cell(CELL_RESULT));
    ir_store(ir, meter, 0, sizeof(uint64_t), ir_cell(CELL_COST));
    ir_compute(ir, CELL_RESULT, ir_cell(CELL_COST), IR_LESS_UNSIGNED, ir_number(TOLL_NS));
    ir_jump_unless_zero(ir, CELL_RESULT, skip);
    ir_store(ir, meter, 0, sizeof(uint64_t), ir_number(0));
    ir_move(ir, CELL_WAITS, ir_number(0));
    begin_record(ir, order->address, order->gate | GATE_TOLL_FLAG, skip);
    routine_call(ir, ROUTINE_PUBLISH);
}

static void add_metered_conditions(const struct order *order, struct ir *ir, uint64_t channel,
                                   unsigned skip)
{
    unsigned are_false = ir_new_label(ir), holds = ir_new_label(ir);
    ir_move(ir, CELL_COST, ir_number(TEST_COST_NS));
    add_conditions(compiler_for(order, ir, channel), are_false);
    ir_jump(ir, holds);
    ir_label(ir, are_false);
    charge_meter(order, ir, channel, skip);
    ir_jump(ir, skip);
    ir_label(ir, holds);
}

static void add_recording(const struct order *order, struct ir *ir, uint64_t channel, unsigned skip)
{
    ir_load(ir, CELL_WAITS, ir_number(SHARED_FIELD(channel, gates) + order->gate), 0, 1);
    ir_jump_if_zero(ir, CELL_WAITS, skip);
    if (order->is_metered)
        add_metered_conditions(order, ir, channel, skip);
    else
        add_conditions(compiler_for(order, ir, channel), skip);
    if (order->kind == ORDER_SILENCES) {
        ir_store(ir, ir_number(SHARED_FIELD(channel, is_blind)), 0, sizeof(uint32_t), ir_number(1));
        ir_store(ir, ir_number(SHARED_FIELD(channel, is_quiet)), 0, sizeof(uint32_t), ir_number(1));
    }
    ir_compute(ir, CELL_WAITS, ir_cell(CELL_WAITS), IR_EQUAL, ir_number(GATE_WAITS));
    begin_record(ir, order->address, order->gate, skip);
    add_collection(compiler_for(order, ir, channel));
    routine_call(ir, ROUTINE_PUBLISH);
}

struct ir order_compile(const struct order *order, uint64_t channel, const struct areas *areas)
{
    if (order_is_finder(order))
        return (order->kind == ORDER_FINDS_OBJECTS ? finder_of_objects
                                                   : finder_of_frames)(areas, order->layout->arch);
    struct ir ir = ir_empty();
    unsigned skip = ir_new_label(&ir);
    add_owners_test(&ir, channel, skip);
    if (order->kind == ORDER_TRAPS) {
        add_conditions(compiler_for(order, &ir, channel), skip);
        ir_add(&ir, (struct ir_op){ .kind = IR_TRAP });
    } else {
        add_recording(order, &ir, channel, skip);
    }
    ir_label(&ir, skip);
    return ir;
}

bool order_has_test(const struct order *order)
{
    AUTO_IR struct ir ir = ir_empty();
    return add_conditions(compiler_for(order, &ir, 0), ir_new_label(&ir));
}

void order_list_fixed_reads(const struct order *order, UT_array *reads)
{
    AUTO_IR struct ir ir = ir_empty();
    struct compiler compiler = compiler_for(order, &ir, 0);
    compiler.fixed_reads = reads;
    add_conditions(compiler, ir_new_label(&ir));
    add_collection(compiler);
}

void order_free(struct order *order)
{
    array_free(&order->sure.fixed);
    buffer_free(&order->conditions);
    buffer_free(&order->collection);
}
