#include "stub/inspect/breakpoints/entry_log.h"

#include "base/alloc.h"
#include "dwarf/source/units.h"

/* Two activations of a function that are alive at once have different CFAs, so a call simply
 * replaces the record of a finished one, and no return need be watched. */
struct activation_key {
    uint64_t entry, cfa, tid;
};

struct entry_record {
    struct activation_key key;
    struct regfile registers;
    UT_hash_handle hh;
};

static bool key_of(const struct frame *frame, struct activation_key *key)
{
    if (!frame->has_cfa || !frame->scope_count || frame->kind == FRAME_TAIL_CALL)
        return false;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    *key = (struct activation_key){ .cfa = frame->cfa, .tid = (uint64_t)frame->stack->thread.tid };
    return die_entry_address(frame->module, &function, &key->entry);
}

static struct entry_record *find_record(struct entry_log *log, const struct activation_key *key)
{
    struct entry_record *record;
    HASH_FIND(hh, log->table, key, sizeof *key, record);
    return record;
}

static size_t read_record(struct entry_records *records, struct frame *frame, unsigned dwarf,
                          uint8_t bytes[REG_MAX_SIZE])
{
    struct entry_log *log = CONTAINER_OF(records, struct entry_log, records);
    struct activation_key key;
    struct entry_record *record = key_of(frame, &key) ? find_record(log, &key) : NULL;
    return record ? regfile_read_dwarf(&record->registers, dwarf, bytes) : 0;
}

void entry_log_init(struct entry_log *log)
{
    *log = (struct entry_log){ .records = { read_record } };
}

static void drop_record(struct entry_log *log, struct entry_record *record)
{
    HASH_DEL(log->table, record);
    regfile_free(&record->registers);
    free(record);
}

void entry_log_clear(struct entry_log *log)
{
    while (log->table)
        drop_record(log, log->table);
}

static void add_record(struct entry_log *log, const struct activation_key *key,
                       const struct regfile *registers)
{
    struct entry_record *record = find_record(log, key);
    if (record || HASH_COUNT(log->table) >= ENTRY_LOG_MAX_RECORDS)
        drop_record(log, record ? record : log->table);
    record = NEW(struct entry_record);
    record->key = *key;
    record->registers = regfile_copy(registers);
    HASH_ADD(hh, log->table, key, sizeof *key, record);
}

void entry_log_copy(struct entry_log *log, const struct entry_log *from)
{
    for (const struct entry_record *record = from->table; record; record = record->hh.next)
        add_record(log, &record->key, &record->registers);
}

/* Other register sets cost a system call each, and much memory. */
static bool takes_only_integers(struct frame *frame)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        Dwarf_Die die = (*variable)->die;
        const struct type *type = type_of_die((*variable)->module, &die);
        if ((*variable)->role == ROLE_ARGUMENT &&
            (!type_is_scalar(type) || type->kind == TYPE_FLOAT))
            return false;
    }
    return true;
}

void entry_recorder_note(struct entry_recorder *recorder, struct stack *stack)
{
    struct frame *frame = frame_host(stack_frame(stack, 0));
    struct regfile *registers = stack->thread.registers;
    struct activation_key key;
    if (!key_of(frame, &key) || key.entry != frame->pc)
        return;
    unsigned regsets = takes_only_integers(frame) ? 1 : registers->layout->regset_count;
    for (unsigned i = 0; i < regsets; i++)
        regfile_image(registers, i);
    add_record(&recorder->log, &key, registers);
}

static struct entry_recorder *recorder_of(const struct placed_site *site)
{
    return CONTAINER_OF(site->placement, struct entry_recorder, placement);
}

static bool hit_entry(struct placed_site *site, struct thread *thread)
{
    AUTO_STACK struct stack *stack = placed_site_stack(site, thread);
    entry_recorder_note(recorder_of(site), stack);
    return false;
}

static void release_entry(struct placed_site *site)
{
    entry_log_clear(&recorder_of(site)->log);
}

void entry_recorder_start(struct entry_recorder *recorder, struct placer *placer)
{
    static const struct placement_ops ops = { .hit = hit_entry, .release = release_entry };
    placer_remove(&recorder->placement);
    entry_log_init(&recorder->log);
    recorder->placement = (struct placement){ .ops = &ops };
    placer_add(placer, &recorder->placement);
    placer->target->view->entry_records = &recorder->log.records;
}

struct error *entry_recorder_watch(struct entry_recorder *recorder, const struct where_place *site)
{
    const struct placed_site *watched;
    DL_FOREACH(recorder->placement.sites, watched)
        if (watched->where.address == site->entry)
            return NULL;

    struct where_place entry = *site;
    entry.address = site->entry;
    if (!site->scope_count || !site->entry)
        return error_new(ERROR_UNSUPPORTED, "the function has no debug information");
    if (where_place_heads_loop(recorder->placement.placer->target->modules, &entry))
        return error_new(ERROR_UNSUPPORTED, "a loop begins at the function's first instruction");
    placement_add_site(&recorder->placement, entry);
    return NULL;
}
