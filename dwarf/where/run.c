#include "dwarf/where/run.h"

#include <fnmatch.h>

#include "dwarf/module/relocated.h"
#include "dwarf/module/symbols.h"
#include "dwarf/where/rseq.h"

enum {
    GO_CHECK_MAX_OFFSET = 24
};

/* Go leaves a fixed reserve below a function that has checked its stack. Chains of its runtime's
 * functions that do not check may use that up, and leave no room for a trampoline's frame. */
static bool may_lack_go_stack(const struct entrances *entrances, const struct code *function)
{
    static const char *const packages[] = { "runtime", "syscall.", "internal/", "sync" };
    for (size_t at = 0, size = 1; size && at < MIN(function->size, GO_CHECK_MAX_OFFSET);
         at += size) {
        struct window_traits traits = entrances->arch->traits(function, at);
        if (traits.checks_go_stack)
            return false;
        size = traits.size;
    }
    const struct symbol *symbol = symbol_at(entrances->module, function->address);
    for (size_t i = 0; symbol && i < COUNT_OF(packages); i++)
        if (strncmp(symbol->name, packages[i], strlen(packages[i])) == 0)
            return true;
    return !symbol;
}

/* OCaml 5 runs on small stacks in the heap, and OCaml 4 turns an overflow into an exception only if
 * the PC is in its own code. That is its modules, generated helpers, and the runtime's assembly. */
static bool runs_on_ocaml_stack(struct module *module, uint64_t address)
{
    static const char *const patterns[] = { "caml[A-Z]*",    "caml_curry*",     "caml_apply[0-9]*",
                                            "caml_tuplify*", "caml_send[0-9]*", "caml_program" };
    const struct symbol *symbol = symbol_at(module, address);
    if (!symbol || strncmp(symbol->name, "caml", strlen("caml")) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], symbol->name, 0) == 0)
            return true;
    const struct symbol *start = symbol_named(module, "caml_system__code_begin"),
                        *end = symbol_named(module, "caml_system__code_end");
    return start && end && span_holds((struct span){ start->address, end->address }, address);
}

static enum obstacle obstacle_in_function(const struct ground *ground)
{
    const struct entrances *entrances = ground->entrances;
    struct code code = code_in(entrances->module, ground->function);
    if (entrances->arch->fears_syscalls && entrances->arch->fears_syscalls(&code))
        return OBSTACLE_VECTORS;
    if (runs_on_ocaml_stack(entrances->module, ground->function.start))
        return OBSTACLE_OCAML_STACK;
    return ground->is_go && may_lack_go_stack(entrances, &code) ? OBSTACLE_GO_STACK : OBSTACLE_NONE;
}

void ground_turn_to(struct ground *ground, uint64_t place)
{
    struct entrances *entrances = ground->entrances;
    uint64_t margin = 2U * entrances->arch->short_jump_reach; /* A hop, and its padding's start. */
    if (!span_holds(ground->function, place)) {
        ground->function = code_function_around(entrances->module, place);
        ground->marks = code_marks_of(entrances->module, ground->function);
        ground->is_go = code_is_go(entrances->module, place);
        ground->faults_on_purpose = code_faults_on_purpose(entrances->module, place);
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

/* Go turns a fault into a panic only if it knows the PC. */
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
    if (step->traits.may_fault && ground->faults_on_purpose)
        return OBSTACLE_FAULT;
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

/* A goroutine may have been preempted at any instruction, and no thread shows where. Only the check
 * of its stack is exempt. */
static bool runs_into(const struct ground *ground, const struct run_step *step,
                      const struct run_step *next)
{
    return !step->obstacle && !next->obstacle && !step->traits.ends_path && !step->traits.is_call &&
           (!ground->is_go || step->traits.checks_go_stack) &&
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
