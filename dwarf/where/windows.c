/* Chooses windows in runs, and gives hops to those that need or can use one. */
#include "dwarf/where/windows.h"

#include <inttypes.h>

#include "base/slow.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/run.h"

enum {
    WINDOW_USEFUL_SIZE = 32,
    NEARBY_MAX_DISTANCE = 256,
};

/* What a choice costs. A thread can be caught inside a window of several instructions; a moved
 * fault shows a strange PC; a moved call spoils the prediction of returns; hops are scarce. */
enum {
    COST_OF_A_STEP = 1,
    COST_OF_A_WINDOW = 2,
    COST_OF_A_FAULT = 3,
    COST_OF_A_CALL = 6,
    COST_OF_SEVERAL_STEPS = 8,
    COST_OF_A_HOP = 100,
    COST_OF_A_LOST_PLACE = 1000,
};

static const uint64_t NEEDS_HOP = UINT64_MAX; /* In a window's `hop`, until it is given one. */

/* The best that can be done from one step of a run on. */
struct choice {
    uint64_t cost;
    size_t count; /* Of the steps in the window that begins here; 0 for none. */
    bool needs_hop;
};

static bool is_within_page(uint64_t address, size_t size)
{
    return address % SMALLEST_PAGE_SIZE + size <= SMALLEST_PAGE_SIZE;
}

/* Whether a jump of this size can be written over the steps from `first` to `last`. */
static bool jump_fits(const struct ground *ground, const struct run_step *first,
                      const struct run_step *last, size_t size)
{
    uint64_t end = last->address + last->traits.size, jump_end = first->address + size;
    return size && is_within_page(first->address, size) &&
           (jump_end <= end ||
            (last->traits.ends_path && ground_is_vacant(ground, end, jump_end - end)));
}

static bool is_wanted(const struct ground *ground, const struct run_step *step)
{
    return bitset_has(&ground->wanted, step->address);
}

static uint64_t cost_of(const struct run_step *step)
{
    return COST_OF_A_STEP + (step->traits.may_fault ? COST_OF_A_FAULT : 0U) +
           (step->traits.is_call ? COST_OF_A_CALL : 0U);
}

/* `choices` are known for the steps after the first. */
static struct choice choose(const struct ground *ground, const struct run_step *steps, size_t count,
                            const struct choice *choices)
{
    const struct window_arch *arch = ground->entrances->arch;
    struct choice best = { .cost = choices[1].cost +
                                   (is_wanted(ground, steps) ? COST_OF_A_LOST_PLACE : 0) };
    uint64_t cost = COST_OF_A_WINDOW;
    for (size_t i = 0; i < count && steps[i].address - steps->address < WINDOW_USEFUL_SIZE; i++) {
        cost += cost_of(&steps[i]) + (i == 1 ? COST_OF_SEVERAL_STEPS : 0);
        struct choice choice = { cost + choices[i + 1].cost, i + 1,
                                 !jump_fits(ground, steps, &steps[i], arch->jump_size) };
        choice.cost += choice.needs_hop ? COST_OF_A_HOP : 0;
        if (choice.cost < best.cost &&
            (!choice.needs_hop || jump_fits(ground, steps, &steps[i], arch->short_jump_size)))
            best = choice;
    }
    return best;
}

static size_t written_size(const struct ground *ground, const struct window *window)
{
    const struct window_arch *arch = ground->entrances->arch;
    return window->hop ? arch->short_jump_size : arch->jump_size;
}

static void cover_run(struct ground *ground, const UT_array *run, UT_array *windows)
{
    const struct run_step *steps = ARRAY_AT(struct run_step, run, 0);
    size_t count = utarray_len(run);
    AUTO_FREE struct choice *choices = xcalloc(count + 1, sizeof *choices);
    for (size_t i = count; i-- > 0;)
        choices[i] = choose(ground, &steps[i], count - i, &choices[i]);
    for (size_t i = 0; i < count; i += choices[i].count ?: 1) {
        if (!choices[i].count)
            continue;
        const struct run_step *last = &steps[i + choices[i].count - 1];
        struct window window = {
            .address = steps[i].address,
            .hop = choices[i].needs_hop ? NEEDS_HOP : 0,
            .size = (uint8_t)(last->address + last->traits.size - steps[i].address),
        };
        bitset_add_run(&ground->used, window.address,
                       MAX(window.size, written_size(ground, &window)));
        utarray_push_back(windows, &window);
    }
}

/* The instruction that a window must hold to serve the place: its own, or the one after its landing
 * pad. */
static struct run_step step_for(const struct ground *ground, uint64_t place)
{
    struct run_step step = ground_step_at(ground, place);
    uint64_t next = place + step.traits.size;
    return step.traits.is_landing_pad && !ground_is_entered(ground, next)
               ? ground_step_at(ground, next)
               : step;
}

static void cover_places(struct ground *ground, const UT_array *places, UT_array *windows)
{
    AUTO_ARRAY UT_array run = ARRAY_OF(struct run_step);
    uint64_t done = 0;
    ARRAY_EACH(const struct where_place, place, places) {
        if (place->address < done || slow_work_cancelled())
            continue;
        ground_turn_to(ground, place->address);
        struct run_step step = step_for(ground, place->address);
        if (step.obstacle || bitset_has(&ground->used, step.address))
            continue;
        bitset_add(&ground->wanted, step.address);
        ground_find_run(ground, step, &run);
        size_t first = utarray_len(windows);
        cover_run(ground, &run, windows);
        if (first < utarray_len(windows) && step.address != place->address &&
            ARRAY_AT(struct window, windows, first)->address == step.address)
            ARRAY_AT(struct window, windows, first)->pad_size =
                (uint8_t)(step.address - place->address);
        done = ARRAY_AT(struct run_step, &run, utarray_len(&run) - 1)->address + 1;
    }
}

static bool rules_agree(const struct cfi_rule *first, const struct cfi_rule *second)
{
    return first->kind == second->kind && first->kind < RULE_EXPRESSION &&
           first->source == second->source && first->offset == second->offset;
}

/* A signal's handler may unwind from a hop. It must find the right frame there, or none. Go's
 * handler, which any goroutine can meet, aborts at a PC that its tables do not cover. */
static bool can_unwind_from(const struct ground *ground, uint64_t hop, uint64_t address)
{
    struct module *module = ground->entrances->module;
    const struct cfi_row *there = cfi_row_at(module, hop), *here = cfi_row_at(module, address);
    if (habits_at(module, hop)->preempts_anywhere)
        return false;
    return !there || (here && rules_agree(&there->cfa, &here->cfa));
}

/* The lowest, which leaves the most for the windows that follow. 0 if there is none. */
static uint64_t take_hop(struct ground *ground, uint64_t address)
{
    const struct window_arch *arch = ground->entrances->arch;
    uint64_t from = address + arch->short_jump_size;
    for (uint64_t hop = from - arch->short_jump_reach; hop != from + arch->short_jump_reach;
         hop++) {
        if (is_within_page(hop, arch->jump_size) &&
            ground_is_vacant(ground, hop, arch->jump_size) &&
            can_unwind_from(ground, hop, address)) {
            bitset_add_run(&ground->used, hop, arch->jump_size);
            return hop;
        }
    }
    return 0;
}

/* Makes a window that has a single place into one of that instruction alone, if a hop is left. */
static void narrow(struct ground *ground, struct window *window)
{
    uint64_t place = window->address, end = place + window->size;
    while (!bitset_has(&ground->wanted, place))
        place++;
    if (bitset_has_any(&ground->wanted, place + 1, end - place - 1))
        return;
    ground_turn_to(ground, place);
    struct run_step step = ground_step_at(ground, place);
    if (step.traits.size == window->size ||
        !jump_fits(ground, &step, &step, ground->entrances->arch->short_jump_size))
        return;
    uint64_t hop = window->hop ? 0 : take_hop(ground, place);
    if (!hop)
        return;
    *window = (struct window){ place, hop, step.traits.size, .pad_size = window->pad_size };
    bitset_add_run(&ground->used, place, written_size(ground, window));
}

static void copy_bytes(struct module *module, uint64_t address, uint8_t *bytes, size_t size)
{
    memcpy(bytes, code_in(module, (struct span){ address, address + size }).bytes, size);
}

static void finish(struct ground *ground, UT_array *drafts, UT_array *windows)
{
    struct module *module = ground->entrances->module;
    ARRAY_EACH(struct window, window, drafts)
        if (window->hop)
            window->hop = take_hop(ground, window->address) ?: NEEDS_HOP;
    ARRAY_EACH(struct window, window, drafts) {
        if (window->hop == NEEDS_HOP)
            continue;
        narrow(ground, window);
        copy_bytes(module, window->address, window->bytes,
                   MAX(window->size, written_size(ground, window)));
        if (window->hop)
            copy_bytes(module, window->hop, window->hop_bytes, ground->entrances->arch->jump_size);
        if (!slow_work_cancelled())
            utarray_push_back(windows, window);
    }
}

static void ground_free(struct ground *ground)
{
    bitset_free(&ground->wanted);
    bitset_free(&ground->used);
}

static struct ground ground_of(struct entrances *entrances, struct window_rules rules,
                               uint64_t first_place, uint64_t last_place)
{
    uint64_t margin = entrances->arch->short_jump_reach + WINDOW_MAX_SIZE;
    uint64_t first = first_place - margin, count = last_place + margin - first;
    return (struct ground){ entrances, rules, bitset_of(first, count), bitset_of(first, count),
                            .habits = NULL };
}

void where_plan_windows(const UT_array *places, struct window_rules rules, UT_array *windows)
{
    const struct where_place *first = utarray_front(places), *last = utarray_back(places);
    struct entrances *entrances = first ? entrances_of(first->module) : NULL;
    if (!entrances || !last)
        return;
    CLEANUP(ground_free)
    struct ground ground = ground_of(entrances, rules, first->address, last->address);
    AUTO_ARRAY UT_array drafts = ARRAY_OF(struct window);
    ARRAY_EACH(const struct where_place, place, places) {
        bitset_add(&ground.wanted, place->address);
        ground_turn_to(&ground, place->address);
    }
    cover_places(&ground, places, &drafts);
    finish(&ground, &drafts, windows);
}

static bool is_served_alone(const struct where_place *place, struct window_rules rules)
{
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place), windows = ARRAY_OF(struct window);
    utarray_push_back(&places, place);
    where_plan_windows(&places, rules, &windows);
    return utarray_len(&windows);
}

static const char *reason_at(const struct ground *ground, uint64_t place)
{
    static const char *const reasons[] = {
        [OBSTACLE_NONE] = "it is too close to where other code branches in, with no padding nearby",
        [OBSTACLE_IMMOVABLE] = "its instruction cannot run at another address",
        [OBSTACLE_CALL] = "it is a call, and moving that would upset the shadow stack",
        [OBSTACLE_FAULT] = "its runtime could not turn a fault there into a panic or an exception",
        [OBSTACLE_WATCHED] = "the program's handler of faults may look for that very instruction",
        [OBSTACLE_LANDING_PAD] = "it is a landing pad, and other code branches in right after it",
        [OBSTACLE_OVERLAP] = "other code may branch into its instruction, or read it",
        [OBSTACLE_RELOCATED] = "the loader rewrites its instruction",
        [OBSTACLE_VECTORS] = "its function uses vectors that a system call would destroy",
        [OBSTACLE_RSEQ] = "it belongs to a restartable sequence",
    };
    enum obstacle obstacle = step_for(ground, place).obstacle;
    if (obstacle == OBSTACLE_STACK)
        return ground->habits->stack_reason;
    if (!obstacle &&
        (ground->habits->preempts_anywhere || bitset_has(&ground->entrances->opaque, place)))
        return "its instruction is too short, and its function may be entered at the next one";
    return reasons[obstacle];
}

/* 0 for none. */
static uint64_t nearby_place(const struct ground *ground, struct where_place place)
{
    uint64_t refused = place.address;
    for (int i = 2; !ground->obstacle && i < 2 * NEARBY_MAX_DISTANCE; i++) {
        place.address = refused + (uint64_t)(i % 2 ? i / 2 : -i / 2);
        if (span_holds(ground->function, place.address) &&
            code_marks_get(&ground->marks, place.address) & MARK_START &&
            !bitset_has(&ground->entrances->filler, place.address) &&
            is_served_alone(&place, ground->rules))
            return place.address;
    }
    return 0;
}

struct error *where_check_window(const struct where_place *place, struct window_rules rules)
{
    bool is_served = is_served_alone(place, rules);
    struct entrances *entrances = entrances_of(place->module);
    TRY(slow_work_check());
    if (is_served)
        return NULL;
    if (!entrances)
        return error_new(ERROR_UNSUPPORTED,
                         "no jump fits at 0x%" PRIx64 ": jumps are written only into the x86-64 "
                         "and AArch64 code of files below 4 GiB",
                         place->address);
    CLEANUP(ground_free)
    struct ground ground = ground_of(entrances, rules, place->address, place->address);
    ground_turn_to(&ground, place->address);
    AUTO_FREE char *nearby = code_place_name(place->module, nearby_place(&ground, *place));
    return error_new(ERROR_UNSUPPORTED, "no jump fits at 0x%" PRIx64 ": %s; use %s instead",
                     place->address, reason_at(&ground, place->address), nearby);
}
