#include "stub/session/entries.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "dwarf/source/units.h"
#include "dwarf/value/variable.h"
#include "dwarf/where/exits.h"

struct entry_hook {
    struct hook hook;
    uint64_t entry;
    unsigned users;
    UT_hash_handle hh;
};

/* Two activations of a function that are alive at once began with different stack pointers. So a
 * call simply replaces the record of a finished one, and no return need be watched. That is right
 * only while every entry is recorded, which is why the records go with the hook. */
struct entry_record {
    uint64_t sp;
    uint64_t time_ns;
    struct regfile registers;
    UT_hash_handle hh;
};

/* The hook's shared memory. */
struct entry_log {
    struct entry_record *records;
    atomic_bool takes_only_integers;
};

static void drop_record(struct entry_log *log, struct entry_record *record)
{
    HASH_DEL(log->records, record);
    regfile_free(&record->registers);
    free(record);
}

static void add_record(struct entry_log *log, uint64_t sp, uint64_t time_ns,
                       const struct regfile *registers)
{
    struct entry_record *record;
    HASH_FIND(hh, log->records, &sp, sizeof sp, record);
    if (record || HASH_COUNT(log->records) >= ENTRIES_MAX_RECORDS)
        drop_record(log, record ?: log->records);
    record = NEW(struct entry_record);
    *record = (struct entry_record){ sp, time_ns, .registers = regfile_copy(registers) };
    HASH_ADD(hh, log->records, sp, sizeof sp, record);
}

static enum hook_wait record_at_trap(void *shared, struct thread *thread)
{
    struct entry_log *log = shared;
    struct regfile *registers = thread_registers(thread);
    for (unsigned i = 0; !log->takes_only_integers && i < registers->layout->regset_count; i++)
        regfile_image(registers, i);
    add_record(log, thread_sp(thread), clock_ns(CLOCK_MONOTONIC), registers);
    return HOOK_IGNORES;
}

static enum hook_wait record_at_jump(struct hook *hook, struct hit *hit)
{
    add_record(hook->shared, hit->sp, hit->time_ns, &hit->thread.registers);
    return HOOK_IGNORES;
}

static void release_log(void *shared)
{
    struct entry_log *log = shared;
    while (log->records)
        drop_record(log, log->records);
}

struct question {
    const struct entry_hook *hook;
    uint64_t sp;
    unsigned dwarf;
    uint8_t *bytes;
    size_t size;
};

/* A record that is newer than the snapshot is another call's, and so may one from before a loss. */
static struct error *answer(struct process *process UNUSED, void *argument)
{
    struct question *question = argument;
    const struct hook *hook = &question->hook->hook;
    uint64_t copied_at_ns = hook->program->snapshot.copied_at_ns;
    struct entry_record *record;
    HASH_FIND(hh, ((struct entry_log *)hook->shared)->records, &question->sp, sizeof question->sp,
              record);
    if (record && record->time_ns > hook->program->lost_at_ns &&
        (!copied_at_ns || record->time_ns < copied_at_ns))
        question->size = regfile_read_dwarf(&record->registers, question->dwarf, question->bytes);
    return NULL;
}

static struct entry_hook *find_hook(const struct program *program, uint64_t entry)
{
    struct entry_hook *hook;
    HASH_FIND(hh, program->entry_hooks, &entry, sizeof entry, hook);
    return hook;
}

static size_t read_record(struct entry_records *records, struct frame *frame, unsigned dwarf,
                          uint8_t bytes[REG_MAX_SIZE])
{
    struct program *program = CONTAINER_OF(records, struct program, entry_records);
    if (!frame->has_cfa || !frame->scope_count || frame->kind == FRAME_TAIL_CALL)
        return 0;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    uint64_t entry;
    const struct entry_hook *hook =
        die_entry_address(frame->module, &function, &entry) ? find_hook(program, entry) : NULL;
    if (!hook)
        return 0;
    if (frame->pc == entry) /* It may have been stopped before it met the trap. */
        return frame->registers ? 0
                                : regfile_read_dwarf(frame->stack->thread.registers, dwarf, bytes);

    struct question question = { hook, frame->cfa - arch_pushed_size(program->view->arch), dwarf,
                                 .bytes = bytes };
    error_free(hook->hook.jump ? answer(NULL, &question)
                               : program_call(program, answer, &question));
    return question.size;
}

/* Other register sets cost a system call each, and much memory. */
static bool takes_only_integers(const struct function *function)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(function->module, &function->die, 1, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        const struct type *type = (*variable)->type;
        if ((*variable)->role == ROLE_ARGUMENT &&
            (!type_is_scalar(type) || type->kind == TYPE_FLOAT))
            return false;
    }
    return true;
}

static struct error *add_hook(struct program *program, struct where_place entry)
{
    static const struct hook_ops ops = { NULL,
                                         record_at_trap,
                                         release_log,
                                         sizeof(struct entry_log),
                                         .filter_record = record_at_jump,
                                         .sees_vforks = true };
    const struct function *function = function_at(program->modules, entry.entry);
    entry.address = entry.entry;
    if (!function)
        return error_new(ERROR_UNSUPPORTED, "the function has no debug information");
    AUTO_ARRAY UT_array jumps = ARRAY_OF(struct where_place);
    where_jumps_to(&entry, &jumps);
    if (utarray_len(&jumps) > 0)
        return error_new(ERROR_UNSUPPORTED, "a loop begins at the function's first instruction");

    AUTO_FREE struct entry_hook *made = NEW(struct entry_hook);
    *made = (struct entry_hook){ { &ops, .program = program }, .entry = entry.entry };
    TRY(hook_insert_with(&made->hook, &entry, &(struct hook_code){ .runs_on = true }));
    ((struct entry_log *)made->hook.shared)->takes_only_integers = takes_only_integers(function);
    struct entry_hook *hook = TAKE(made);
    HASH_ADD(hh, program->entry_hooks, entry, sizeof hook->entry, hook);
    program->entry_records.read = read_record;
    program->view->entry_records = &program->entry_records;
    return NULL;
}

struct error *entries_record(struct program *program, const struct where_place *place,
                             struct entry_hook **hook)
{
    if (!find_hook(program, place->entry))
        TRY(add_hook(program, *place));
    *hook = find_hook(program, place->entry);
    (*hook)->users++;
    return NULL;
}

void entries_release(struct entry_hook *hook)
{
    if (!hook || --hook->users > 0)
        return;
    HASH_DEL(hook->hook.program->entry_hooks, hook);
    hook_remove(&hook->hook);
    free(hook);
}
