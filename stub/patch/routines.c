#include "stub/patch/routines.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* Those of ROUTINE_CLAIM and ROUTINE_PUBLISH. */
enum {
    CELL_STATE_AT = CELL_STACK,
    CELL_EXPECTED,
    CELL_PID,
    CELL_TID,
    CELL_PATIENCE,
    CELL_BEAT,
    CELL_SILENCE,
    CELL_TURNS,
};

enum {
    WORD = sizeof(uint32_t),
    NULL_PAGE_SIZE = 4096,
    TURNS_PER_TICK = 4000,       /* Of a spinning wait, roughly. */
    RING_EVERY = SLOT_COUNT / 4, /* Tickets; so that dwstub is awake before the ring is full. */
};

const struct intended_call routine_reading_call = { SYS_process_vm_readv,
                                                    { [2] = 1, [4] = 1 },
                                                    .known = 1 << 2 | 1 << 4 | 1 << 5 };
const struct intended_call routine_calls[] = {
    { .number = SYS_getpid },
    { .number = SYS_gettid },
    { SYS_clock_gettime, { CLOCK_MONOTONIC }, .known = 1 << 0 },
    { SYS_futex, { [1] = FUTEX_WAIT }, .known = 1 << 1 },
    { SYS_futex, { [1] = FUTEX_WAKE }, .known = 1 << 1 },
    { .number = SYS_restart_syscall },
};
const size_t routine_call_count = COUNT_OF(routine_calls);

struct writer {
    struct ir *ir;
    uint64_t channel;
    unsigned end; /* A label. */
};

#define FIELD(name) ir_number(SHARED_FIELD(out->channel, name))
#define STORE_IN_RECORD(name, value)                                     \
    ir_store(out->ir, ir_cell(CELL_SLOT), offsetof(struct record, name), \
             sizeof(((struct record *)NULL)->name), value)

static void change(const struct writer *out, unsigned cell, enum ir_kind kind, struct ir_value by)
{
    ir_compute(out->ir, cell, ir_cell(cell), kind, by);
}

static void jump_if(const struct writer *out, struct ir_value a, enum ir_kind kind,
                    struct ir_value b, unsigned label)
{
    ir_compute(out->ir, CELL_SCRATCH, a, kind, b);
    ir_jump_unless_zero(out->ir, CELL_SCRATCH, label);
}

static void jump_if_set(const struct writer *out, struct ir_value word, unsigned label)
{
    ir_load(out->ir, CELL_SCRATCH, word, 0, WORD);
    ir_jump_unless_zero(out->ir, CELL_SCRATCH, label);
}

static void count_up(const struct writer *out, struct ir_value word)
{
    ir_add(out->ir, (struct ir_op){ IR_FETCH_ADD, CELL_RESULT, WORD, word, .b = ir_number(1) });
}

/* CELL_EXPECTED becomes what the state was. */
static void swap_state(const struct writer *out, struct ir_value state)
{
    ir_compute(out->ir, CELL_SCRATCH, ir_cell(CELL_TICKET), IR_ADD, state);
    ir_add(out->ir, (struct ir_op){ IR_SWAP_IF, CELL_EXPECTED, WORD, ir_cell(CELL_STATE_AT),
                                    .b = ir_cell(CELL_SCRATCH) });
}

static void call_kernel(const struct writer *out, unsigned to, uint64_t number,
                        const struct ir_value *arguments, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        ir_move(out->ir, i, arguments[i]);
    ir_add(out->ir, (struct ir_op){ IR_SYSCALL, (uint8_t)to, .number = number });
}

#define CALL_KERNEL(to, number, ...)                                       \
    call_kernel(out, to, number, (const struct ir_value[]){ __VA_ARGS__ }, \
                sizeof((const struct ir_value[]){ __VA_ARGS__ }) / sizeof(struct ir_value))

static void ring_doorbell(const struct writer *out)
{
    unsigned done = ir_new_label(out->ir);
    jump_if_set(out, FIELD(is_listening), done);
    jump_if_set(out, FIELD(is_quiet), done);
    count_up(out, FIELD(doorbell));
    CALL_KERNEL(CELL_RESULT, SYS_futex, FIELD(doorbell), ir_number(FUTEX_WAKE), ir_number(1));
    ir_label(out->ir, done);
}

/* Goes to `give_up` if dwstub is dead, or has not been running for a while. */
static void check_owner(const struct writer *out, unsigned give_up)
{
    unsigned is_silent = ir_new_label(out->ir), done = ir_new_label(out->ir);
    ir_load(out->ir, CELL_RESULT, FIELD(sign.owner), 0, WORD);
    change(out, CELL_RESULT, IR_AND, ir_number(FUTEX_TID_MASK));
    ir_jump_if_zero(out->ir, CELL_RESULT, give_up);
    ir_load(out->ir, CELL_RESULT, FIELD(beat), 0, WORD);
    ir_load(out->ir, CELL_TURNS, FIELD(last_beat), 0, WORD);
    jump_if(out, ir_cell(CELL_RESULT), IR_EQUAL, ir_cell(CELL_TURNS), give_up);
    jump_if(out, ir_cell(CELL_RESULT), IR_EQUAL, ir_cell(CELL_BEAT), is_silent);
    ir_move(out->ir, CELL_BEAT, ir_cell(CELL_RESULT));
    ir_move(out->ir, CELL_SILENCE, ir_number(0));
    ir_label(out->ir, is_silent);
    jump_if(out, ir_cell(CELL_SILENCE), IR_LESS_UNSIGNED, ir_number(SILENCE_PATIENCE_TICKS), done);
    ir_store(out->ir, FIELD(last_beat), 0, WORD, ir_cell(CELL_BEAT));
    ir_jump(out->ir, give_up);
    ir_label(out->ir, done);
}

static void spin(const struct writer *out, unsigned done)
{
    unsigned again = ir_new_label(out->ir);
    ir_move(out->ir, CELL_TURNS, ir_number(TURNS_PER_TICK));
    ir_label(out->ir, again);
    ir_add(out->ir, (struct ir_op){ .kind = IR_RELAX });
    ir_load(out->ir, CELL_SCRATCH, ir_cell(CELL_STATE_AT), 0, WORD);
    jump_if(out, ir_cell(CELL_SCRATCH), IR_XOR, ir_cell(CELL_EXPECTED), done);
    change(out, CELL_TURNS, IR_SUBTRACT, ir_number(1));
    ir_jump_unless_zero(out->ir, CELL_TURNS, again);
}

static void begin_waiting(const struct writer *out, struct ir_value patience)
{
    ir_move(out->ir, CELL_PATIENCE, patience);
    ir_move(out->ir, CELL_BEAT, ir_number(UINT64_MAX));
}

/* Waits a moment for the slot's state to change from CELL_EXPECTED. A nap that is cut short counts
 * as one tick, so that neither a storm of signals nor a missing clock makes the wait endless. */
static void nap(const struct writer *out, struct ir_value time, unsigned ticks, unsigned give_up)
{
    unsigned spins = ir_new_label(out->ir), done = ir_new_label(out->ir);
    check_owner(out, give_up);
    jump_if(out, ir_cell(CELL_PATIENCE), IR_LESS_SIGNED, ir_number(0), give_up);
    jump_if_set(out, FIELD(is_quiet), spins);
    CALL_KERNEL(CELL_RESULT, SYS_futex, ir_cell(CELL_STATE_AT), ir_number(FUTEX_WAIT),
                ir_cell(CELL_EXPECTED), time);
    change(out, CELL_RESULT, IR_EQUAL, ir_number(-(uint64_t)ETIMEDOUT));
    change(out, CELL_RESULT, IR_MULTIPLY, ir_number(ticks - 1));
    ir_jump(out->ir, done);
    ir_label(out->ir, spins);
    ir_move(out->ir, CELL_RESULT, ir_number(0));
    spin(out, done);
    ir_label(out->ir, done);
    change(out, CELL_RESULT, IR_ADD, ir_number(1));
    change(out, CELL_SILENCE, IR_ADD, ir_cell(CELL_RESULT));
    change(out, CELL_PATIENCE, IR_SUBTRACT, ir_cell(CELL_RESULT));
}

/* Leaves the slot's index, times four, in CELL_RESULT. */
static void find_state(const struct writer *out)
{
    ir_compute(out->ir, CELL_RESULT, ir_cell(CELL_TICKET), IR_AND,
               ir_number(WORD * SLOT_COUNT - 1));
    ir_compute(out->ir, CELL_STATE_AT, ir_cell(CELL_RESULT), IR_ADD, FIELD(states));
}

/* A child of vfork has its parent's private memory too. A quiet thread waits to be recognised. */
static void identify(const struct writer *out)
{
    unsigned waits = ir_new_label(out->ir), done = ir_new_label(out->ir);
    unsigned is_quiet = ir_new_label(out->ir);
    ir_move(out->ir, CELL_PID, ir_number(0));
    ir_move(out->ir, CELL_TID, ir_number(0));
    ir_load(out->ir, CELL_RESULT, ir_number(out->channel), 0, WORD);
    jump_if_set(out, FIELD(is_quiet), is_quiet);
    call_kernel(out, CELL_PID, SYS_getpid, NULL, 0);
    call_kernel(out, CELL_TID, SYS_gettid, NULL, 0);
    ir_jump_if_zero(out->ir, CELL_PID, is_quiet); /* The call has been muted meanwhile. */
    jump_if(out, ir_cell(CELL_RESULT), IR_EQUAL, ir_cell(CELL_PID), done);
    jump_if_set(out, FIELD(sign.follows_forks), waits);
    ir_jump(out->ir, out->end);
    ir_label(out->ir, is_quiet);
    ir_jump_if_zero(out->ir, CELL_RESULT, out->end);
    ir_label(out->ir, waits);
    ir_move(out->ir, CELL_WAITS, ir_number(1));
    ir_label(out->ir, done);
}

static void take_slot(const struct writer *out)
{
    unsigned again = ir_new_label(out->ir), give_up = ir_new_label(out->ir);
    unsigned won = ir_new_label(out->ir);
    begin_waiting(out, ir_number(FULL_RING_PATIENCE_TICKS));
    ir_label(out->ir, again);
    count_up(out, FIELD(next_ticket));
    ir_compute(out->ir, CELL_TICKET, ir_cell(CELL_RESULT), IR_SHIFT_LEFT, ir_number(2));
    change(out, CELL_TICKET, IR_AND, ir_number(UINT32_MAX));
    find_state(out);
    ir_move(out->ir, CELL_EXPECTED, ir_number(0));
    swap_state(out, ir_number(SLOT_WRITING));
    ir_jump_if_zero(out->ir, CELL_EXPECTED, won);
    nap(out, FIELD(short_nap), SHORT_NAP_TICKS, give_up);
    ir_jump(out->ir, again);
    ir_label(out->ir, give_up);
    count_up(out, FIELD(lost));
    ir_jump(out->ir, out->end);
    ir_label(out->ir, won);
    change(out, CELL_RESULT, IR_MULTIPLY, ir_number(sizeof(struct record) / WORD));
    ir_compute(out->ir, CELL_SLOT, ir_cell(CELL_RESULT), IR_ADD, FIELD(slots));
}

static void point_into_record(const struct writer *out, unsigned cell, size_t offset)
{
    ir_compute(out->ir, cell, ir_cell(CELL_SLOT), IR_ADD, ir_number(offset));
}

static void claim(const struct writer *out)
{
    ir_move(out->ir, CELL_SLOT, ir_number(0));
    identify(out);
    take_slot(out);
    STORE_IN_RECORD(pc, ir_cell(CELL_FROM));
    STORE_IN_RECORD(gate, ir_cell(CELL_SIZE));
    STORE_IN_RECORD(pid, ir_cell(CELL_PID));
    STORE_IN_RECORD(tid, ir_cell(CELL_TID));
    ir_load(out->ir, CELL_RESULT, FIELD(lost), 0, WORD);
    STORE_IN_RECORD(lost, ir_cell(CELL_RESULT));
    point_into_record(out, CELL_CURSOR, offsetof(struct record, pieces));
    point_into_record(out, CELL_RESULT, offsetof(struct record, registers));
    ir_add(out->ir, (struct ir_op){ IR_SAVE_REGISTERS, .a = ir_cell(CELL_RESULT) });

    STORE_IN_RECORD(time.tv_sec, ir_number(0));
    STORE_IN_RECORD(time.tv_nsec, ir_number(0));
    jump_if_set(out, FIELD(is_quiet), out->end);
    point_into_record(out, CELL_RESULT, offsetof(struct record, time));
    CALL_KERNEL(CELL_RESULT, SYS_clock_gettime, ir_number(CLOCK_MONOTONIC), ir_cell(CELL_RESULT));
    jump_if(out, ir_cell(CELL_TICKET), IR_AND, ir_number(WORD * RING_EVERY - 1), out->end);
    ring_doorbell(out);
}

static void publish(const struct writer *out)
{
    unsigned again = ir_new_label(out->ir), give_up = ir_new_label(out->ir);
    point_into_record(out, CELL_RESULT, offsetof(struct record, pieces));
    ir_compute(out->ir, CELL_RESULT, ir_cell(CELL_CURSOR), IR_SUBTRACT, ir_cell(CELL_RESULT));
    STORE_IN_RECORD(used, ir_cell(CELL_RESULT));
    STORE_IN_RECORD(waits, ir_cell(CELL_WAITS));
    find_state(out);
    ir_compute(out->ir, CELL_EXPECTED, ir_cell(CELL_TICKET), IR_ADD, ir_number(SLOT_WRITING));
    ir_compute(out->ir, CELL_RESULT, ir_cell(CELL_WAITS), IR_ADD, ir_number(SLOT_READY));
    swap_state(out, ir_cell(CELL_RESULT));
    ir_jump_if_zero(out->ir, CELL_WAITS, out->end);

    ring_doorbell(out);
    ir_compute(out->ir, CELL_EXPECTED, ir_cell(CELL_TICKET), IR_ADD, ir_number(SLOT_WAITING));
    ir_load(out->ir, CELL_RESULT, FIELD(patience_ticks), 0, WORD);
    begin_waiting(out, ir_cell(CELL_RESULT));
    ir_label(out->ir, again);
    ir_load(out->ir, CELL_RESULT, ir_cell(CELL_STATE_AT), 0, WORD);
    ir_add(out->ir, (struct ir_op){ .kind = IR_FENCE });
    jump_if(out, ir_cell(CELL_RESULT), IR_XOR, ir_cell(CELL_EXPECTED), out->end);
    nap(out, FIELD(long_nap), LONG_NAP_TICKS, give_up);
    ir_jump(out->ir, again);
    ir_label(out->ir, give_up);
    swap_state(out, ir_number(SLOT_READY));
}

/* The kernel does the reading, since a load from a bad address would be a signal. */
static void read_safely(const struct writer *out)
{
    unsigned done = ir_new_label(out->ir), cannot = ir_new_label(out->ir);
    unsigned faults = ir_new_label(out->ir);
    jump_if(out, ir_cell(CELL_FROM), IR_LESS_UNSIGNED, ir_number(NULL_PAGE_SIZE), faults);
    jump_if_set(out, FIELD(is_blind), cannot);
    ir_move(out->ir, CELL_INTO_SIZE, ir_cell(CELL_SIZE));
    ir_load(out->ir, 0, ir_number(out->channel), 0, WORD);
    ir_add(out->ir, (struct ir_op){ IR_ADDRESS_OF, 1, .a = ir_cell(CELL_INTO) });
    ir_add(out->ir, (struct ir_op){ IR_ADDRESS_OF, 3, .a = ir_cell(CELL_FROM) });
    CALL_KERNEL(CELL_RESULT, SYS_process_vm_readv, ir_cell(0), ir_cell(1), ir_number(1), ir_cell(3),
                ir_number(1), ir_number(0));
    jump_if(out, ir_number(0), IR_LESS_SIGNED, ir_cell(CELL_RESULT), done);
    jump_if(out, ir_cell(CELL_RESULT), IR_EQUAL, ir_number(-(uint64_t)EFAULT), faults);
    ir_label(out->ir, cannot);
    ir_move(out->ir, CELL_RESULT, ir_number(UINT64_MAX));
    ir_jump(out->ir, done);
    ir_label(out->ir, faults);
    ir_move(out->ir, CELL_RESULT, ir_number(0));
    ir_label(out->ir, done);
}

void routine_begin_piece(struct ir *ir)
{
    struct ir_value head = ir_cell(CELL_CURSOR), size = ir_cell(CELL_SIZE);
    ir_store(ir, head, offsetof(struct piece_head, address), sizeof(uint64_t), ir_cell(CELL_FROM));
    ir_store(ir, head, offsetof(struct piece_head, size), WORD, size);
    ir_store(ir, head, offsetof(struct piece_head, wanted), WORD, size);
    ir_compute(ir, CELL_INTO, head, IR_ADD, ir_number(sizeof(struct piece_head)));
    ir_compute(ir, CELL_SCRATCH, size, IR_ADD, ir_number(sizeof(uint64_t) - 1));
    ir_compute(ir, CELL_SCRATCH, ir_cell(CELL_SCRATCH), IR_AND, ir_number(-sizeof(uint64_t)));
    ir_compute(ir, CELL_CURSOR, ir_cell(CELL_INTO), IR_ADD, ir_cell(CELL_SCRATCH));
}

/* Goes to the end unless the piece was read whole. One that it cannot tell of is taken back. */
static void collect(const struct writer *out)
{
    unsigned is_known = ir_new_label(out->ir);
    routine_begin_piece(out->ir);
    read_safely(out);
    ir_compute(out->ir, 0, ir_cell(CELL_INTO), IR_SUBTRACT, ir_number(sizeof(struct piece_head)));
    jump_if(out, ir_cell(CELL_RESULT), IR_XOR, ir_number(UINT64_MAX), is_known);
    ir_move(out->ir, CELL_CURSOR, ir_cell(0));
    ir_move(out->ir, CELL_WAITS, ir_number(1));
    ir_jump(out->ir, out->end);
    ir_label(out->ir, is_known);
    ir_store(out->ir, ir_cell(0), offsetof(struct piece_head, size), WORD, ir_cell(CELL_RESULT));
    jump_if(out, ir_cell(CELL_RESULT), IR_XOR, ir_cell(CELL_SIZE), out->end);
}

static void collect_string(const struct writer *out)
{
    unsigned again = ir_new_label(out->ir);
    collect(out);
    ir_move(out->ir, 0, ir_cell(CELL_INTO));
    ir_compute(out->ir, 1, ir_cell(CELL_INTO), IR_ADD, ir_cell(CELL_SIZE));
    ir_label(out->ir, again);
    ir_load(out->ir, CELL_SCRATCH, ir_cell(0), 0, 1);
    ir_jump_if_zero(out->ir, CELL_SCRATCH, out->end);
    change(out, 0, IR_ADD, ir_number(1));
    jump_if(out, ir_cell(0), IR_LESS_UNSIGNED, ir_cell(1), again);
    ir_move(out->ir, CELL_WAITS, ir_number(1)); /* It is longer than that. */
}

struct ir routine_make(enum routine routine, uint64_t channel)
{
    static void (*const writers[ROUTINE_COUNT])(const struct writer *) = {
        [ROUTINE_CLAIM] = claim,     [ROUTINE_READ] = read_safely,
        [ROUTINE_COLLECT] = collect, [ROUTINE_COLLECT_STRING] = collect_string,
        [ROUTINE_PUBLISH] = publish,
    };
    struct ir ir = ir_empty();
    struct writer out = { &ir, channel, ir_new_label(&ir) };
    writers[routine](&out);
    ir_label(&ir, out.end);
    return ir;
}
