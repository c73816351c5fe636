#include "stub/patch/workshop.h"

#include <sys/auxv.h>

#include "base/alloc.h"
#include "stub/patch/routines.h"

enum {
    USUAL_TRAMPOLINE_SIZE = 1024,
    HWCAP2_READS_FS_BASE = 1 << 1,
};

/* An area, with the routines for this channel. */
struct bench {
    struct area *area;
    uint64_t routines[ROUTINE_COUNT];
};

struct workshop {
    struct process *process;
    uint64_t channel;
    struct ir routines[ROUTINE_COUNT];
    uint64_t routines_key;
    UT_array benches; /* struct bench */
    const UT_array *patches;
    UT_array
        trampolines; /* const struct trampoline *: the old one of each patch so far, or NULL. */
    size_t missing;  /* How many of those are NULL. */
    size_t next;     /* None before this one is. */
    unsigned listed_area_count; /* What finders were designed for. */
};

/* A patch, compiled. */
struct design {
    const struct patch *patch;
    struct ir *programs;
    struct trampoline_stop *stops;
    uint64_t key;
};

static uint64_t mix(uint64_t key, uint64_t number)
{
    key = (key ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 29;
}

static uint64_t mix_program(uint64_t key, const struct ir *ir)
{
    ARRAY_EACH(const struct ir_op, op, &ir->ops) {
        const uint64_t parts[] = { op->kind,     op->to,     op->size,     op->a.kind,
                                   op->a.number, op->b.kind, op->b.number, op->number };
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            key = mix(key, parts[i]);
    }
    return key;
}

static struct design design_of(const struct workshop *workshop, const struct patch *patch)
{
    struct design design = { patch, xcalloc(patch->order_count, sizeof *design.programs),
                             xcalloc(patch->order_count, sizeof *design.stops),
                             workshop->routines_key };
    for (size_t i = 0; i < patch->order_count; i++) {
        design.programs[i] =
            order_compile(patch->orders[i], workshop->channel, &workshop->process->space->areas);
        design.stops[i] =
            (struct trampoline_stop){ MAX(patch->orders[i]->address, patch->window.address),
                                      &design.programs[i] };
        design.key = mix_program(mix(design.key, design.stops[i].address), &design.programs[i]);
        design.key = mix(design.key, patch->orders[i]->semaphore);
    }
    return design;
}

static void design_free(struct design *design)
{
    for (size_t i = 0; i < design->patch->order_count; i++)
        ir_free(&design->programs[i]);
    free(design->programs);
    free(design->stops);
}

static struct trampoline_plan plan_in(const struct workshop *workshop, const struct bench *bench)
{
    const struct arch *arch = workshop->process->arch;
    return (struct trampoline_plan){
        arch, area_next_address(bench->area), bench->routines,
        .reads_thread_pointer = arch != &arch_x86_64 || getauxval(AT_HWCAP2) & HWCAP2_READS_FS_BASE
    };
}

static const struct trampoline *append(const struct workshop *workshop, const struct bench *bench,
                                       struct trampoline_head head, const struct buffer *code,
                                       const UT_array *marks)
{
    struct space *space = workshop->process->space;
    head.size = (uint32_t)code->size;
    head.mark_count = utarray_len(marks);
    return area_append(&space->areas, bench->area, &space->memory, &head, code->data,
                       utarray_front(marks));
}

/* 0 if the area lacks it. */
static uint64_t find_routine(const struct workshop *workshop, const struct area *area,
                             enum routine routine)
{
    uint64_t key = mix(workshop->routines_key, routine);
    ARRAY_EACH(const struct trampoline *, old, &area->trampolines) {
        if ((*old)->head.key == key)
            return (*old)->address;
    }
    return 0;
}

void workshop_mute_routines(const struct workshop *workshop, bool mutes)
{
    struct space *space = workshop->process->space;
    for (struct area *area = space->areas.first; area; area = area->later) {
        for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
            struct trampoline_plan plan = plan_in(workshop, &(struct bench){ .area = area });
            AUTO_BUFFER struct buffer code = { 0 };
            plan.address = find_routine(workshop, area, routine);
            plan.mutes_syscalls = mutes;
            if (plan.address && trampoline_make_routine(&plan, &workshop->routines[routine], &code))
                (void)!memory_write(&space->memory, plan.address, code.data, code.size);
        }
    }
}

/* 0 if there is no room for it. */
static uint64_t provide_routine(const struct workshop *workshop, const struct bench *bench,
                                enum routine routine)
{
    uint64_t key = mix(workshop->routines_key, routine);
    uint64_t old = find_routine(workshop, bench->area, routine);
    if (old)
        return old;
    struct trampoline_plan plan = plan_in(workshop, bench);
    AUTO_BUFFER struct buffer code = { 0 };
    const struct trampoline *made =
        trampoline_make_routine(&plan, &workshop->routines[routine], &code)
            ? append(workshop, bench, (struct trampoline_head){ .key = key }, &code,
                     &ARRAY_OF(struct trampoline_mark))
            : NULL;
    return made ? made->address : 0;
}

static const struct bench *bench_in(struct workshop *workshop, struct area *area)
{
    ARRAY_EACH(const struct bench, bench, &workshop->benches) {
        if (bench->area == area)
            return bench;
    }
    struct bench bench = { .area = area };
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
        if (!(bench.routines[routine] = provide_routine(workshop, &bench, routine)))
            return NULL;
    }
    utarray_push_back(&workshop->benches, &bench);
    return utarray_back(&workshop->benches);
}

/* Returns how many. */
static uint64_t add_semaphores(const struct patch *patch, struct buffer *code)
{
    size_t before = code->size;
    for (size_t i = 0; i < patch->order_count; i++) {
        const uint64_t *semaphore = &patch->orders[i]->semaphore;
        if (*semaphore)
            buffer_add(code, semaphore, sizeof *semaphore);
    }
    return (code->size - before) / sizeof(uint64_t);
}

static const struct trampoline *make_in(struct workshop *workshop, struct area *area,
                                        const struct design *design)
{
    const struct window *window = &design->patch->window;
    uint64_t next = area_next_address(area);
    uint64_t distance = MAX(next, window->address) - MIN(next, window->address);
    const struct bench *bench =
        distance < window_reach(workshop->process->arch) ? bench_in(workshop, area) : NULL;
    if (!bench)
        return NULL;
    struct trampoline_plan plan = plan_in(workshop, bench);
    AUTO_BUFFER struct buffer code = { 0 };
    AUTO_ARRAY UT_array marks = ARRAY_OF(struct trampoline_mark);
    if (!trampoline_make(&plan, window, design->stops, design->patch->order_count, &code, &marks))
        return NULL;
    struct trampoline_head head = { design->key, .window = *window,
                                    .semaphore_count = add_semaphores(design->patch, &code) };
    return append(workshop, bench, head, &code, &marks);
}

static const struct trampoline *find_old(const struct areas *areas, const struct design *design)
{
    const struct window *window = &design->patch->window;
    FOR_EACH_OVERWRITE(overwrite, areas, window->address, window->address + 1)
    {
        const struct trampoline_head *head = &overwrite->trampoline->head;
        if (head->key == design->key && memcmp(&head->window, window, sizeof *window) == 0)
            return overwrite->trampoline;
    }
    return NULL;
}

static const struct trampoline **slot_of(const struct workshop *workshop, size_t index)
{
    return ARRAY_AT(const struct trampoline *, &workshop->trampolines, index);
}

static const struct patch *patch_at(const struct workshop *workshop, size_t index)
{
    return ARRAY_AT(struct patch, workshop->patches, index);
}

static void look_for_old(struct workshop *workshop)
{
    CLEANUP(design_free)
    struct design design =
        design_of(workshop, patch_at(workshop, utarray_len(&workshop->trampolines)));
    const struct trampoline *old = find_old(&workshop->process->space->areas, &design);
    utarray_push_back(&workshop->trampolines, (const void *)&old);
    workshop->missing += !old;
}

static unsigned count_areas(const struct workshop *workshop)
{
    const struct area *area;
    unsigned count;
    LL_COUNT2(workshop->process->space->areas.first, area, count, later);
    return count;
}

static bool lists_areas(const struct patch *patch)
{
    for (size_t i = 0; i < patch->order_count; i++) {
        if (order_is_finder(patch->orders[i]))
            return true;
    }
    return false;
}

/* Finders must list every area. */
static void drop_outdated_finders(struct workshop *workshop)
{
    if (workshop->listed_area_count == count_areas(workshop))
        return;
    workshop->listed_area_count = count_areas(workshop);
    for (size_t i = 0; i < utarray_len(workshop->patches); i++) {
        if (lists_areas(patch_at(workshop, i))) {
            *slot_of(workshop, i) = NULL;
            workshop->missing++;
            workshop->next = MIN(workshop->next, i);
        }
    }
}

/* False if no area has room for it. */
static bool make_next(struct workshop *workshop)
{
    while (*slot_of(workshop, workshop->next))
        workshop->next++;
    const struct trampoline **made = slot_of(workshop, workshop->next);
    CLEANUP(design_free)
    struct design design = design_of(workshop, patch_at(workshop, workshop->next));
    for (struct area *area = workshop->process->space->areas.first; area && !*made;
         area = area->later)
        *made = make_in(workshop, area, &design);
    if (!*made)
        return false;
    if (--workshop->missing == 0)
        drop_outdated_finders(workshop);
    return true;
}

static struct outcome make_next_in_new_area(struct workshop *workshop)
{
    uint64_t address = patch_at(workshop, workshop->next)->window.address;
    TRY_OUTCOME(
        mappings_add_area(workshop->process, address, workshop->missing * USUAL_TRAMPOLINE_SIZE));
    return outcome_of(make_next(workshop)
                          ? NULL
                          : error_new(ERROR_LIMIT,
                                      "the code for 0x%jx is too long, or out of reach",
                                      (uintmax_t)address));
}

static bool has_sought_all(const struct workshop *workshop)
{
    return utarray_len(&workshop->trampolines) == utarray_len(workshop->patches);
}

const UT_array *workshop_result(const struct workshop *workshop)
{
    return has_sought_all(workshop) && !workshop->missing ? &workshop->trampolines : NULL;
}

/* All old ones are found first, as new ones leave the areas' index out of order. False if it takes
 * a new area. */
static bool take_step(struct workshop *workshop)
{
    if (has_sought_all(workshop))
        return make_next(workshop);
    look_for_old(workshop);
    return true;
}

struct outcome workshop_work_in_pause(struct workshop *workshop, size_t steps)
{
    struct outcome outcome = outcome_of(NULL);
    for (; steps && !outcome.error && outcome.state == REWIRING_DONE && !workshop_result(workshop);
         steps--) {
        if (!take_step(workshop))
            outcome = make_next_in_new_area(workshop);
    }
    areas_sort(&workshop->process->space->areas);
    return outcome;
}

bool workshop_work_ahead(struct workshop *workshop, size_t steps)
{
    while (steps && !workshop_result(workshop) && take_step(workshop))
        steps--;
    areas_sort(&workshop->process->space->areas);
    return !steps;
}

struct workshop *workshop_new(struct process *process, uint64_t channel, const UT_array *patches)
{
    struct workshop *workshop = NEW(struct workshop);
    *workshop =
        (struct workshop){ process, channel, .benches = ARRAY_OF(struct bench), .patches = patches,
                           .trampolines = ARRAY_OF(const struct trampoline *) };
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
        workshop->routines[routine] = routine_make(routine, channel);
        workshop->routines_key = mix_program(workshop->routines_key, &workshop->routines[routine]);
    }
    workshop->listed_area_count = count_areas(workshop);
    return workshop;
}

void workshop_free(struct workshop *workshop)
{
    if (!workshop)
        return;
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++)
        ir_free(&workshop->routines[routine]);
    array_free(&workshop->benches);
    array_free(&workshop->trampolines);
    free(workshop);
}
