#include "stub/session/jumps.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "dwarf/where/code_map.h"
#include "stub/session/jump_order.h"
#include "stub/session/presence.h"

enum {
    NEIGHBOURHOOD_SIZE = 256, /* Places that are further apart hardly compete for bytes. */
    PATIENCE_S = 30,
    LAUNCH_PATIENCE_S = 3600, /* A program that has not started may wait for a download. */
};

/* Jumps whose windows are planned together: those of one module, in whose cache this is. */
struct jump_group {
    struct jumps *jumps; /* NULL while it is unused. */
    UT_array members;    /* struct jump *, by address */
    UT_array windows;    /* struct window */
    bool has_changed;
    struct jump_group *prev, *next;
};

static void write_gate(const struct jumps *jumps, unsigned gate, enum gate state)
{
    if (jumps->patcher.channel)
        channel_shared(jumps->patcher.channel)->gates[gate] = (uint8_t)state;
}

void jump_remove(struct jump *jump)
{
    if (!jump)
        return;
    write_gate(jump->group->jumps, jump->order.gate, GATE_SHUT);
    if (jump->ops->release)
        jump->ops->release(jump->shared);
    memset(jump->shared, 0, jump->ops->shared_size);
    jump->hook = NULL;
}

static void free_jump(struct jump *jump)
{
    struct jumps *jumps = jump->group->jumps;
    if (jump->hook) {
        jump->hook->shared = NULL;
        jump_remove(TAKE(jump->hook->jump));
    }
    *ARRAY_AT(struct jump *, &jumps->by_gate, jump->order.gate) = NULL;
    jumps->first_free_gate = MIN(jumps->first_free_gate, jump->order.gate);
    order_free(&jump->order);
    free(jump);
}

static void empty_group(void *cache)
{
    struct jump_group *group = cache;
    ARRAY_EACH(struct jump *, jump, &group->members)
        free_jump(*jump);
    array_free(&group->members);
    array_free(&group->windows);
    if (group->jumps)
        DL_DELETE(group->jumps->groups, group);
    group->jumps = NULL;
}

static struct jump_group *group_of(struct jumps *jumps, struct module *module)
{
    static const struct module_cache kind = { sizeof(struct jump_group), empty_group };
    struct jump_group *group = module_cache(module, &kind);
    if (group->jumps)
        return group;
    *group =
        (struct jump_group){ jumps, ARRAY_OF(struct jump *), .windows = ARRAY_OF(struct window) };
    DL_APPEND(jumps->groups, group);
    return group;
}

void jumps_shut_gates(struct jumps *jumps)
{
    ARRAY_EACH(struct jump *, jump, &jumps->by_gate) {
        if (*jump)
            write_gate(jumps, (*jump)->order.gate, (*jump)->gate = GATE_SHUT);
    }
}

void jumps_silence(struct jumps *jumps)
{
    struct shared *shared = jumps->patcher.channel ? channel_shared(jumps->patcher.channel) : NULL;
    jumps->is_silenced = true;
    if (shared)
        shared->is_quiet = shared->is_blind = true;
}

/* On the loop, while the worker waits. */
static void set_gates(struct patcher *patcher, struct process *process UNUSED)
{
    struct jumps *jumps = CONTAINER_OF(patcher, struct jumps, patcher);
    if (jumps->is_silenced)
        jumps_silence(jumps);
    ARRAY_EACH(struct jump *, jump, &jumps->by_gate) {
        if (*jump && (*jump)->hook)
            write_gate(jumps, (*jump)->order.gate, (*jump)->gate);
    }
    channel_shared(patcher->channel)->sign.follows_forks =
        jumps->program->session->ops->forked != NULL;
    channel_shared(patcher->channel)->patience_ticks =
        TICKS_PER_S * (jumps->program->has_just_launched ? LAUNCH_PATIENCE_S : PATIENCE_S);
}

struct error *jumps_open(struct program *program, void (*has_records)(struct channel_reader *))
{
    struct jumps *jumps = program->jumps = NEW(struct jumps);
    *jumps = (struct jumps){
        program,
        { program->session->bridge->worker->loop, has_records },
        { &jumps->reader, .prepare = set_gates },
        .by_gate = ARRAY_OF(struct jump *),
    };
    jumps->refusal = presence_apply(program, &jumps->patcher, NULL);
    jumps->rules.moves_calls =
        !host_may_have_shadow_stack(program->snapshot.live_tid, program->is_new);
    return jumps->refusal && jumps->refusal->kind == ERROR_DENIED ? error_copy(jumps->refusal)
                                                                  : NULL;
}

void jumps_mind_locking(struct jumps *jumps)
{
    struct modules *modules = jumps->program->modules;
    if (jumps->refusal || jumps->patcher.may_lock_all || !modules_count(modules) ||
        !code_has_function(modules_at(modules, 0), "mlockall"))
        return;
    jumps->patcher.may_lock_all = true;
    jumps->refusal = presence_apply(jumps->program, &jumps->patcher, NULL);
}

void jumps_free(struct jumps *jumps)
{
    if (!jumps)
        return;
    while (jumps->groups)
        empty_group(jumps->groups);
    channel_close(jumps->patcher.channel);
    array_free(&jumps->by_gate);
    error_free(jumps->refusal);
    free(jumps);
}

struct error *jumps_check(struct jumps *jumps, const struct where_place *place)
{
    return error_copy(jumps->refusal) ?: where_check_window(place, jumps->rules);
}

static bool window_serves(const struct window *window, uint64_t address)
{
    return address - (window->address - window->pad_size) <
           (uint64_t)window->pad_size + window->size;
}

static int compare_to_window(const void *address, const void *window)
{
    uint64_t wanted = *(const uint64_t *)address;
    return window_serves(window, wanted)                       ? 0
           : wanted < ((const struct window *)window)->address ? -1
                                                               : 1;
}

static bool is_served(const UT_array *windows, uint64_t address)
{
    return utarray_len(windows) && utarray_find(windows, &address, compare_to_window);
}

static struct error *refuse_crowd(uint64_t address)
{
    return error_new(ERROR_UNSUPPORTED,
                     "a jump for 0x%" PRIx64 " needs bytes that another place needs too", address);
}

/* The index after the last member at or before `address`. */
static unsigned rank_of(const struct jump_group *group, uint64_t address)
{
    unsigned low = 0, high = utarray_len(&group->members);
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if ((*ARRAY_AT(struct jump *, &group->members, middle))->place.address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool fits_among(const struct jump_group *group, const struct where_place *place,
                       uint64_t distance)
{
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place), windows = ARRAY_OF(struct window);
    unsigned rank = 0;
    for (unsigned i = rank_of(group, place->address - MIN(place->address, distance)),
                  end = rank_of(group, place->address + distance);
         i < end; i++) {
        const struct jump *member = *ARRAY_AT(struct jump *, &group->members, i);
        if (member->hook) {
            utarray_push_back(&places, &member->place);
            rank += member->place.address <= place->address;
        }
    }
    if (!utarray_len(&places))
        return true;
    utarray_insert(&places, place, rank);
    where_plan_windows(&places, group->jumps->rules, &windows);
    ARRAY_EACH(const struct where_place, wanted, &places) {
        if (!is_served(&windows, wanted->address))
            return false;
    }
    return true;
}

/* Places at the edge of the neighbourhood are planned without their own neighbours, and may lose by
 * that. So only the whole group can refuse. */
static struct error *check_among_neighbours(const struct jump_group *group,
                                            const struct where_place *place)
{
    return fits_among(group, place, NEIGHBOURHOOD_SIZE) || fits_among(group, place, UINT32_MAX)
               ? NULL
               : refuse_crowd(place->address);
}

static bool buffers_equal(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

static bool orders_equal(const struct order *a, const struct order *b)
{
    return a->kind == b->kind && a->semaphore == b->semaphore &&
           buffers_equal(&a->conditions, &b->conditions) &&
           buffers_equal(&a->collection, &b->collection);
}

static void note_change(struct jump *jump)
{
    jump->is_written = false;
    jump->group->has_changed = jump->group->jumps->has_changed = true;
}

/* Until a new order is written, the old one's records may lack something, so their threads wait. */
static void give_order(struct jump *jump, struct order order, enum gate gate)
{
    bool is_in_code = jump->is_written;
    if (!orders_equal(&order, &jump->order))
        note_change(jump);
    order.gate = jump->order.gate;
    order_free(&jump->order);
    jump->order = order;
    jump->gate = gate;
    if (is_in_code)
        write_gate(jump->group->jumps, order.gate, jump->is_written ? gate : GATE_WAITS);
}

void jump_set_code(struct jump *jump, const struct hook_code *code)
{
    enum gate gate;
    struct order order = jump_order(jump->group->jumps->program, &jump->place, code, &gate);
    give_order(jump, order, gate);
}

/* Only one that would be passed after all the others at its address will do. */
static struct jump *find_dormant(const struct jump_group *group, const struct hook *hook,
                                 uint64_t address)
{
    for (unsigned rank = rank_of(group, address); rank-- > 0;) {
        struct jump *jump = *ARRAY_AT(struct jump *, &group->members, rank);
        if (jump->place.address != address || jump->hook)
            break;
        if (jump->ops == hook->ops && jump->is_written)
            return jump;
    }
    return NULL;
}

/* The lowest gate, so that the same command makes the same trampolines again. */
static struct error *make_jump(struct jump_group *group, const struct hook *hook,
                               const struct where_place *place, struct jump **made)
{
    struct jumps *jumps = group->jumps;
    TRY(jumps_check(jumps, place));
    TRY(check_among_neighbours(group, place));
    unsigned gate = jumps->first_free_gate;
    while (gate < utarray_len(&jumps->by_gate) && *ARRAY_AT(struct jump *, &jumps->by_gate, gate))
        gate++;
    if (gate == GATE_MAX_COUNT)
        return error_new(ERROR_LIMIT, "there are %d places with jumps already", GATE_MAX_COUNT);
    if (gate == utarray_len(&jumps->by_gate))
        utarray_extend_back(&jumps->by_gate);
    jumps->first_free_gate = gate + 1;
    struct jump *jump = *made = xcalloc(1, sizeof *jump + hook->ops->shared_size);
    *jump = (struct jump){ .ops = hook->ops, .place = *place, .order.gate = gate, .group = group };
    *ARRAY_AT(struct jump *, &jumps->by_gate, gate) = jump;
    unsigned rank = rank_of(group, place->address);
    utarray_insert(&group->members, (void *)&jump, rank);
    note_change(jump);
    return NULL;
}

struct error *jump_add(struct jumps *jumps, struct hook *hook, const struct where_place *place,
                       const struct hook_code *code)
{
    TRY(error_copy(jumps->refusal));
    struct jump_group *group = group_of(jumps, place->module);
    struct jump *jump = find_dormant(group, hook, place->address);
    if (!jump)
        TRY(make_jump(group, hook, place, &jump));
    jump->place.semaphore = place->semaphore;
    jump->hook = hook;
    hook->jump = jump;
    hook->shared = jump->shared;
    jump_set_code(jump, code);
    return NULL;
}

static void plan(struct jump_group *group, UT_array *left_out)
{
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    unsigned kept = 0;
    ARRAY_EACH(struct jump *, jump, &group->members) {
        if (!(*jump)->hook) {
            free_jump(*jump);
            continue;
        }
        utarray_push_back(&places, &(*jump)->place);
        *ARRAY_AT(struct jump *, &group->members, kept++) = *jump;
    }
    utarray_resize(&group->members, kept);
    utarray_clear(&group->windows);
    if (kept)
        where_plan_windows(&places, group->jumps->rules, &group->windows);
    group->has_changed = false;
    ARRAY_EACH(struct jump *, jump, &group->members) {
        if (!is_served(&group->windows, (*jump)->place.address)) {
            utarray_push_back(left_out, (void *)jump);
            group->has_changed = true;
        }
    }
}

/* `orders` has room for all. Returns how many it has used. */
static size_t add_patches(const struct jump_group *group, const struct order **orders,
                          UT_array *patches)
{
    size_t used = 0;
    ARRAY_EACH(const struct window, window, &group->windows) {
        struct patch patch = { *window, .orders = orders + used };
        for (; used < utarray_len(&group->members); used++, patch.order_count++) {
            const struct jump *jump = *ARRAY_AT(struct jump *, &group->members, used);
            if (!window_serves(window, jump->place.address))
                break;
            orders[used] = &jump->order;
        }
        utarray_push_back(patches, &patch);
    }
    return used;
}

static int compare_patches(const void *first, const void *second)
{
    uint64_t a = ((const struct patch *)first)->window.address;
    uint64_t b = ((const struct patch *)second)->window.address;
    return (a > b) - (a < b);
}

static struct error *write_all(struct jumps *jumps)
{
    AUTO_FREE const struct order **orders =
        (const struct order **)xcalloc(utarray_len(&jumps->by_gate), sizeof *orders);
    AUTO_ARRAY UT_array patches = ARRAY_OF(struct patch);
    size_t used = 0;
    for (const struct jump_group *group = jumps->groups; group; group = group->next)
        used += add_patches(group, orders + used, &patches);
    if (used)
        utarray_sort(&patches, compare_patches);
    else if (!jumps->patcher.channel)
        return NULL;
    return error_wrap(presence_apply(jumps->program, &jumps->patcher, &patches),
                      "cannot put jumps into process %d", jumps->program->pid);
}

struct error *jumps_commit(struct jumps *jumps, UT_array *left_out)
{
    if (!jumps->has_changed)
        return NULL;
    for (struct jump_group *group = jumps->groups; group; group = group->next) {
        if (group->has_changed)
            plan(group, left_out);
        group->has_changed |= slow_work_cancelled();
    }
    if (slow_work_cancelled())
        utarray_clear(left_out);
    TRY(slow_work_check());
    if (utarray_len(left_out))
        return refuse_crowd((*ARRAY_AT(struct jump *, left_out, 0))->place.address);

    struct error *error = write_all(jumps);
    bool is_hopeless = error && (error->kind == ERROR_NOT_FOUND || error->kind == ERROR_CANCELLED);
    ARRAY_EACH(struct jump *, jump, &jumps->by_gate) {
        if (*jump && !error)
            (*jump)->is_written = true;
        else if (*jump && (*jump)->hook && !(*jump)->is_written && !is_hopeless) {
            utarray_push_back(left_out, (void *)jump);
            note_change(*jump);
        }
    }
    jumps->has_changed = error;
    return error;
}

struct jump *jumps_find(const struct jumps *jumps, const struct record *record)
{
    unsigned gate = record->gate & ~(unsigned)GATE_TOLL_FLAG;
    struct jump *jump = gate < utarray_len(&jumps->by_gate)
                            ? *ARRAY_AT(struct jump *, &jumps->by_gate, gate)
                            : NULL;
    return jump && jump->hook && jump->place.address == record->pc ? jump : NULL;
}
