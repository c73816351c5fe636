/* Which memory a client is likely to read. Stacks are taken from their tops and pointers are told
 * by their values, so that this needs no debug information and can be done on the loop. */
#include "base/bytes.h"
#include "stub/rsp/relayed_model.h"

enum {
    LEAST_AHEAD_SIZE = 4096,
    MOST_AHEAD_SIZE = 256 * 1024,
    OBJECT_SIZE = 64, /* How much is looked at where a pointer leads. */
    POINTERS_AFTER_READ = 32,
    CODE_REACH = 256,
};

/* By the depth of a sweep. */
static const struct {
    uint64_t stack_size;
    unsigned pointer_count;
} depths[] = {
    [SWEEP_NONE] = { 4096, 32 },      [SWEEP_TOPS] = { 1024, 16 },
    [SWEEP_SHALLOW] = { 16384, 64 },  [SWEEP_DEEP] = { 131072, 256 },
    [SWEEP_WHOLE] = { 1 << 20, 512 },
};

void ask_range(struct round *round, enum lifetime lifetime, struct process *process,
               uint64_t address, uint64_t size)
{
    uint64_t start = address - address % BRIEFING_BLOCK_SIZE;
    for (uint64_t done = 0; done < address - start + size; done += BRIEFING_BLOCK_SIZE)
        round_ask_block(round, lifetime, process, start + done);
}

/* Takes up to `size` bytes from the stack pointer on for frames. Returns the stack, or NULL. */
static const struct procfs_mapping *find_frames(struct round *round, struct thread *thread,
                                                uint64_t size)
{
    uint64_t sp = thread_registers(thread) ? thread_sp(thread) : 0;
    const struct procfs_mapping *stack = round_find_still_mapping(round, thread->process, sp);
    round->frames_start = sp;
    round->frames_end = stack ? sp + MIN(stack->end - sp, size) : 0;
    return stack;
}

/* A search, breadth first, for what pointers lead to. */
struct chase {
    struct round *round;
    struct process *process;
    UT_array found; /* uint64_t */
    unsigned limit;
    uint64_t known_start, known_end; /* Pointers into this range lead to nothing new. */
};

static void note_pointer(struct chase *chase, uint64_t pointer)
{
    if (utarray_len(&chase->found) >= chase->limit ||
        (pointer >= chase->known_start && pointer < chase->known_end) ||
        !round_find_still_mapping(chase->round, chase->process, pointer))
        return;
    ARRAY_EACH(uint64_t, earlier, &chase->found) {
        if (*earlier == pointer)
            return;
    }
    utarray_push_back(&chase->found, &pointer);
}

/* Asks for the range too. */
static void note_pointers_in(struct chase *chase, uint64_t address, uint64_t size)
{
    size_t word = chase->process->arch->address_size;
    const char *block = NULL;
    for (uint64_t at = address - address % word; at < address + size; at += word) {
        if (at <= address || at % BRIEFING_BLOCK_SIZE == 0)
            block = round_ask_block(chase->round, FOR_THIS_STOP, chase->process, at);
        if (block)
            note_pointer(chase, load_le(block + at % BRIEFING_BLOCK_SIZE, word));
    }
}

static void finish_chase(struct chase *chase)
{
    for (unsigned i = 0; i < utarray_len(&chase->found); i++)
        note_pointers_in(chase, *ARRAY_AT(uint64_t, &chase->found, i), OBJECT_SIZE);
    array_free(&chase->found);
}

void ask_around_read(struct round *round, struct thread *thread, uint64_t address, uint64_t size)
{
    struct process *process = thread->process;
    struct relayed *relayed = round->client->relayed;
    if (size > MOST_AHEAD_SIZE / 4)
        return;
    find_frames(round, thread, depths[SWEEP_WHOLE].stack_size);
    ask_range(round, size <= LEAST_AHEAD_SIZE ? FOR_A_WHILE : FOR_THIS_STOP, process, address,
              size);

    bool goes_on = address + size - relayed->ahead_end <= MAX(size, LEAST_AHEAD_SIZE);
    relayed->ahead_size =
        MAX(LEAST_AHEAD_SIZE, goes_on ? MIN(4 * relayed->ahead_size, MOST_AHEAD_SIZE) : 0);
    uint64_t start = address + size - (address + size) % LEAST_AHEAD_SIZE;
    relayed->ahead_end = start + relayed->ahead_size;
    ask_range(round, FOR_THIS_STOP, process, start, relayed->ahead_size);

    struct chase chase = { round, process, ARRAY_OF(uint64_t), .limit = POINTERS_AFTER_READ };
    note_pointers_in(&chase, address, MIN(MAX(size, OBJECT_SIZE), LEAST_AHEAD_SIZE));
    finish_chase(&chase);
}

static void note_registers(struct chase *chase, struct regfile *registers)
{
    for (unsigned number = 0; number < registers->layout->pc->number; number++) {
        const struct reg *reg = reg_by_number(registers->layout, number);
        uint8_t value[REG_MAX_SIZE];
        if (regfile_read(registers, reg, value))
            note_pointer(chase, load_le(value, reg->size));
    }
}

void ask_thread(struct round *round, struct thread *thread, unsigned depth)
{
    struct process *process = thread->process;
    round_ask(round, FOR_THIS_STOP, briefing_key(thread->tid, QUESTION_OWNER));
    if (!thread_registers(thread))
        return;
    round_ask(round, FOR_THIS_STOP, briefing_key(thread->tid, "g"));

    /* A client that steps comes back to code that it has just left. */
    enum lifetime of_code = depth == SWEEP_NONE ? FOR_A_WHILE : FOR_THIS_STOP;
    ask_range(round, of_code, process, thread_pc(thread) - CODE_REACH, CODE_REACH);
    ask_range(round, of_code, process, thread_pc(thread), CODE_REACH);

    uint64_t sp = thread_sp(thread);
    const struct procfs_mapping *stack = find_frames(round, thread, depths[depth].stack_size);
    if (!stack)
        return;
    struct chase chase = {
        round,
        process,
        ARRAY_OF(uint64_t),
        depths[depth].pointer_count,
        .known_start = sp - MIN(sp - stack->start, process->arch->red_zone),
        .known_end = round->frames_end,
    };
    ask_range(round, FOR_THIS_STOP, process, chase.known_start, sp - chase.known_start);
    note_registers(&chase, thread_registers(thread));
    note_pointers_in(&chase, sp, chase.known_end - sp);
    finish_chase(&chase);
}
