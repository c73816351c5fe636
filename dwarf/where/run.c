#include "dwarf/where/run.h"

#include "dwarf/module/relocated.h"
#include "dwarf/where/rseq.h"

static enum obstacle obstacle_in_function(const struct ground *ground)
{
    const struct entrances *entrances = ground->entrances;
    struct code code = code_in(entrances->module, ground->function);
    if (entrances->arch->fears_syscalls && entrances->arch->fears_syscalls(&code))
        return OBSTACLE_VECTORS;
    if (ground->habits->may_lack_stack && ground->habits->may_lack_stack(entrances->module, &code))
        return OBSTACLE_STACK;
    return OBSTACLE_NONE;
}

void ground_turn_to(struct ground *ground, uint64_t place)
{
    struct entrances *entrances = ground->entrances;
    uint64_t margin = 2U * entrances->arch->short_jump_reach; /* A hop, and its padding's start. */
    if (!span_holds(ground->function, place)) {
        ground->function = code_function_around(entrances->module, place);
        ground->marks = code_marks_of(entrances->module, ground->function);
        ground->habits = habits_at(entrances->module, place);
        ground->obstacle = obstacle_in_function(ground);
    }
    entrances_survey(entrances, (struct span){ place - MIN(place, margin), place + margin });
}

static unsigned marks_at(const struct ground *ground, uint64_t address)
{
    return code_marks_get(&ground->marks, address);
}

/* Why the first of these bytes, which end with their instruction, must stay as it is. */
static enum obstacle obstacle_in_byte(const struct entrances *entrances, struct span bytes)
{
    if (entrances->has_text_relocations && relocated_holds(entrances->module, bytes.start))
        return OBSTACLE_RELOCATED;
    if (entrances->has_rseq && rseq_section_broken_by(entrances->module, bytes))
        return OBSTACLE_RSEQ;
    return OBSTACLE_NONE;
}

static enum obstacle obstacle_in_bytes(const struct ground *ground, struct span bytes)
{
    const struct entrances *entrances = ground->entrances;
    for (uint64_t at = bytes.start; at < bytes.end; at++) {
        enum obstacle obstacle = obstacle_in_byte(entrances, (struct span){ at, bytes.end });
        if (obstacle)
            return obstacle;
        if (marks_at(ground, at) & (MARK_DATA | (at == bytes.start ? MARK_INSIDE : MARK_START)) ||
            (at > bytes.start && bitset_has(&entrances->branched, at)))
            return OBSTACLE_OVERLAP;
    }
    return OBSTACLE_NONE;
}

static enum obstacle obstacle_of(const struct ground *ground, const struct run_step *step)
{
    if (ground->obstacle)
        return ground->obstacle;
    if (step->traits.is_landing_pad)
        return OBSTACLE_LANDING_PAD;
    if (!step->traits.can_move)
        return OBSTACLE_IMMOVABLE;
    if (step->traits.is_call && !ground->rules.moves_calls)
        return OBSTACLE_CALL;
    if (step->traits.may_fault && ground->habits->faults_on_purpose)
        return OBSTACLE_FAULT;
    if (bitset_has(&ground->entrances->watched, step->address))
        return OBSTACLE_WATCHED;
    return obstacle_in_bytes(ground,
                             (struct span){ step->address, step->address + step->traits.size });
}

struct run_step ground_step_at(const struct ground *ground, uint64_t address)
{
    const struct entrances *entrances = ground->entrances;
    struct span span =
        ground->function.end ? ground->function : (struct span){ address, entrances->code.end };
    struct code code = code_in(entrances->module, span);
    struct run_step step = { .address = address };
    if (address - code.address < code.size)
        step.traits = entrances->arch->traits(&code, address - code.address);
    step.obstacle = obstacle_of(ground, &step);
    return step;
}

bool ground_is_entered(const struct ground *ground, uint64_t address)
{
    return entrances_has(ground->entrances, address);
}

/* A goroutine is not preempted while it checks its stack. */
static bool runs_into(const struct ground *ground, const struct run_step *step,
                      const struct run_step *next)
{
    return !step->obstacle && !next->obstacle && !step->traits.ends_path && !step->traits.is_call &&
           (!ground->habits->preempts_anywhere || step->traits.checks_go_stack) &&
           !bitset_has(&ground->entrances->opaque, next->address) &&
           !ground_is_entered(ground, next->address) &&
           marks_at(ground, step->address) & marks_at(ground, next->address) & MARK_START &&
           !bitset_has(&ground->used, step->address) && !bitset_has(&ground->used, next->address);
}

static struct run_step start_of_run(const struct ground *ground, struct run_step step)
{
    for (uint64_t place = step.address;
         place - step.address < RUN_MARGIN && ground->function.end;) {
        uint64_t address =
            code_instruction_before(ground->entrances->module, ground->function, step.address);
        if (!address)
            break;
        struct run_step before = ground_step_at(ground, address);
        if (!runs_into(ground, &before, &step))
            break;
        step = before;
    }
    return step;
}

void ground_find_run(const struct ground *ground, struct run_step first, UT_array *steps)
{
    uint64_t last_place = first.address;
    utarray_clear(steps);
    for (struct run_step step = start_of_run(ground, first);;) {
        utarray_push_back(steps, &step);
        if (bitset_has(&ground->wanted, step.address))
            last_place = MAX(last_place, step.address);
        struct run_step next = ground_step_at(ground, step.address + step.traits.size);
        if (next.address > last_place + 2 * RUN_MARGIN || !runs_into(ground, &step, &next))
            return;
        step = next;
    }
}

/* Whatever enters padding runs all the rest of it. */
bool ground_is_vacant(const struct ground *ground, uint64_t address, size_t size)
{
    const struct entrances *entrances = ground->entrances;
    uint64_t at = address + size - 1;
    for (; bitset_has(&entrances->filler, at); at--) {
        if (entrances_has(entrances, at) || bitset_has(&entrances->opaque, at) ||
            bitset_has(&ground->wanted, at) || (at >= address && bitset_has(&ground->used, at)) ||
            obstacle_in_byte(entrances, (struct span){ at, at }))
            return false;
    }
    return at < address;
}
