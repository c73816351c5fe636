#include "stub/patch/stand_in.h"

#include "base/alloc.h"
#include "base/log.h"
#include "stub/control/control.h"
#include "stub/patch/patcher.h"

enum {
    PATIENCE_S = 30
};

struct stand_in {
    struct window window;
    struct order order;
    const struct order *only_order; /* For its patch. */
    bool is_new;
    struct stand_in *next;
};

/* All those of one space. */
struct stand_ins {
    struct space_tenant tenant;
    struct space *space;
    struct channel_reader reader;
    struct patcher patcher;
    uint64_t lost;          /* As last told. */
    struct stand_in *first; /* By address. */
    UT_array patches;       /* struct patch */
    bool is_applying;
};

static void free_stand_in(struct stand_ins *all, struct stand_in *stand_in)
{
    LL_DELETE(all->first, stand_in);
    order_free(&stand_in->order);
    free(stand_in);
}

/* A record, as agent bytecode sees it. */
struct recorded_thread {
    struct agent_target target;
    const struct space *space;
    const struct taken_record *taken;
    struct regfile registers;
};

static bool read_register(struct agent_target *target, unsigned number, uint64_t *value)
{
    struct regfile *registers = &CONTAINER_OF(target, struct recorded_thread, target)->registers;
    const struct reg *reg = reg_by_number(registers->layout, number);
    return reg && regfile_get(registers, reg, value);
}

static size_t read_memory(struct agent_target *target, uint64_t address, void *bytes, size_t size)
{
    const struct recorded_thread *thread = CONTAINER_OF(target, struct recorded_thread, target);
    const struct arch *arch = thread->space->areas.arch;
    address = arch_untag(arch, address);
    size_t got = thread->taken->record.waits ? space_read(thread->space, address, bytes, size) : 0;
    if (record_still_waits(thread->taken))
        return got;
    return record_read(&thread->taken->record, arch, address, bytes, &size) ? size : 0;
}

static void replay(const struct space *space, const struct taken_record *taken)
{
    const struct arch *arch = space->areas.arch;
    struct recorded_thread thread = {
        { arch->address_size, read_register, .read_memory = read_memory },
        space,
        taken,
        trampoline_load_registers(arch, taken->record.registers, taken->record.pc,
                                  &(uint64_t){ 0 }),
    };
    site_replay(space, taken->record.pc, &thread.target);
    regfile_free(&thread.registers);
}

static void catch_up(struct space_tenant *tenant)
{
    struct stand_ins *all = CONTAINER_OF(tenant, struct stand_ins, tenant);
    struct channel *channel = all->patcher.channel;
    for (struct taken_record *taken; channel && (taken = channel_take(channel)); record_free(taken))
        replay(all->space, taken);
    uint64_t lost = channel ? channel_lost(channel) : 0;
    if (lost > all->lost)
        log_warning("%ju hits of a dprintf were lost, as dwstub could not keep up",
                    (uintmax_t)(lost - all->lost));
    all->lost = lost;
}

static void on_records(struct channel_reader *reader)
{
    catch_up(&CONTAINER_OF(reader, struct stand_ins, reader)->tenant);
}

static void release(struct space_tenant *tenant)
{
    AUTO_FREE struct stand_ins *all = CONTAINER_OF(tenant, struct stand_ins, tenant);
    patcher_rest(&all->patcher);
    channel_close(all->patcher.channel);
    while (all->first)
        free_stand_in(all, all->first);
    array_free(&all->patches);
}

static bool spans_meet(uint64_t a, size_t a_size, uint64_t b, size_t b_size)
{
    return a && b && a < b + b_size && b < a + a_size;
}

static bool lies_on(uint64_t start, size_t size, const struct window *window)
{
    return spans_meet(start, size, window->address, MAX(window->size, JUMP_MAX_SIZE)) ||
           spans_meet(start, size, window->hop, JUMP_MAX_SIZE);
}

static bool has_room(const struct stand_ins *all, const struct stand_in *stand_in)
{
    const struct window *window = &stand_in->window;
    for (const struct stand_in *other = all->first; other; other = other->next) {
        if (other != stand_in &&
            (lies_on(window->address, MAX(window->size, JUMP_MAX_SIZE), &other->window) ||
             lies_on(window->hop, JUMP_MAX_SIZE, &other->window)))
            return false;
    }
    return true;
}

static bool can_begin(const struct stand_ins *all, struct stand_in *stand_in,
                      struct process *process)
{
    struct order *order = &stand_in->order;
    buffer_truncate(&order->conditions, 0);
    buffer_truncate(&order->collection, 0);
    if (!site_gather_conditions(process->space, order->address, &order->conditions))
        buffer_truncate(&order->conditions, 0);
    bool records = site_gather_collection(process->space, order->address, &order->collection);
    order->kind = records ? ORDER_RECORDS : ORDER_TRAPS;
    return (records || order_has_test(order)) && has_room(all, stand_in) &&
           site_can_be_served(process, order->address, &stand_in->window);
}

/* The process has run, and the client has had its say, since each was offered. */
static void review(struct patcher *patcher, struct process *process)
{
    struct stand_ins *all = CONTAINER_OF(patcher, struct stand_ins, patcher);
    struct stand_in *stand_in, *next;
    LL_FOREACH_SAFE(all->first, stand_in, next) {
        if (!stand_in->is_new && !site_is_served(process->space, stand_in->order.address))
            free_stand_in(all, stand_in);
    }
    utarray_clear(&all->patches);
    LL_FOREACH_SAFE(all->first, stand_in, next) {
        struct patch patch = { stand_in->window, &stand_in->only_order, 1 };
        if (stand_in->is_new && !can_begin(all, stand_in, process))
            free_stand_in(all, stand_in);
        else
            utarray_push_back(&all->patches, &patch);
    }
}

static void set_served(struct patcher *patcher, struct process *process, bool is_served)
{
    const struct stand_in *stand_in = CONTAINER_OF(patcher, struct stand_ins, patcher)->first;
    for (; stand_in; stand_in = stand_in->next) {
        if (stand_in->is_new)
            site_set_served(process->space, stand_in->order.address, is_served);
    }
}

static void lift_traps(struct patcher *patcher, struct process *process)
{
    struct shared *shared = channel_shared(patcher->channel);
    shared->gates[0] = GATE_RECORDS; /* All have the same. */
    shared->patience_ticks = PATIENCE_S * TICKS_PER_S;
    set_served(patcher, process, true);
}

static void put_traps_back(struct patcher *patcher, struct process *process)
{
    set_served(patcher, process, false);
}

static void on_done(struct patcher *patcher, struct process *process, struct error *error)
{
    struct stand_ins *all = CONTAINER_OF(patcher, struct stand_ins, patcher);
    log_debug(LOG_THREADS, "jumps for conditions: %s", error ? error->message : "written");
    bool is_open = !error_discard(error);
    for (struct stand_in *stand_in = all->first; stand_in; stand_in = stand_in->next) {
        if (is_open && stand_in->is_new)
            site_let_voters_pass(process, stand_in->order.address, &stand_in->window);
        stand_in->is_new = false;
    }
    all->is_applying = false;
    patcher_rest(patcher);
}

static struct stand_ins *stand_ins_of(const struct process *process)
{
    struct space *space = process->space;
    if (!space->tenant) {
        struct stand_ins *all = NEW(struct stand_ins);
        *all = (struct stand_ins){
            { catch_up, release },
            space,
            { process->control->loop, on_records },
            { &all->reader, .done = on_done, review, lift_traps, put_traps_back },
            .patches = ARRAY_OF(struct patch),
        };
        space->tenant = &all->tenant;
    }
    return CONTAINER_OF(space->tenant, struct stand_ins, tenant);
}

static int compare(const struct stand_in *a, const struct stand_in *b)
{
    return (a->window.address > b->window.address) - (a->window.address < b->window.address);
}

void stand_in_offer(struct process *process, const struct window *window, struct order order)
{
    struct space *space = process->space;
    if (!space->tenant && areas_have_owner(&space->areas, space->memory.fd)) {
        order_free(&order);
        return;
    }
    struct stand_ins *all = stand_ins_of(process);
    struct stand_in *stand_in = NEW(struct stand_in);
    *stand_in = (struct stand_in){ *window, order, &stand_in->order, .is_new = true };
    LL_INSERT_INORDER(all->first, stand_in, compare);
    if (!all->is_applying)
        patcher_apply(&all->patcher, process, &all->patches);
    all->is_applying = true;
}
