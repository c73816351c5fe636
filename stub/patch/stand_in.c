#include "stub/patch/stand_in.h"

#include "base/alloc.h"
#include "base/log.h"
#include "stub/control/control.h"
#include "stub/patch/patcher.h"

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
    struct patcher patcher;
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
    return site_gather_conditions(process->space, order->address, &order->conditions) &&
           order_has_test(order) && has_room(all, stand_in) &&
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
    set_served(patcher, process, true);
}

static void put_traps_back(struct patcher *patcher, struct process *process)
{
    set_served(patcher, process, false);
}

static void on_done(struct patcher *patcher, struct process *process UNUSED, struct error *error)
{
    struct stand_ins *all = CONTAINER_OF(patcher, struct stand_ins, patcher);
    log_debug(LOG_THREADS, "jumps for conditions: %s", error ? error->message : "written");
    error_free(error);
    for (struct stand_in *stand_in = all->first; stand_in; stand_in = stand_in->next)
        stand_in->is_new = false;
    all->is_applying = false;
    patcher_rest(patcher);
}

static struct stand_ins *stand_ins_of(struct space *space)
{
    if (!space->tenant) {
        struct stand_ins *all = NEW(struct stand_ins);
        *all = (struct stand_ins){
            { release },
            { .done = on_done, review, lift_traps, put_traps_back },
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
    struct stand_ins *all = stand_ins_of(space);
    struct stand_in *stand_in = NEW(struct stand_in);
    *stand_in = (struct stand_in){ *window, order, &stand_in->order, .is_new = true };
    stand_in->order.kind = ORDER_TRAPS;
    LL_INSERT_INORDER(all->first, stand_in, compare);
    if (!all->is_applying)
        patcher_apply(&all->patcher, process, &all->patches);
    all->is_applying = true;
}
