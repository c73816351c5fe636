/* The small programs of <CustomListItems>. A variable that is no number is kept as its address. */
#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/segment.h"

enum {
    PROGRAM_MAX_STEPS = 20000000, /* From one element to the next. */
    PROGRAM_IDLE_STEPS = 30000,   /* That may pass without reading any new memory. */
    STEPS_PER_CLEANUP = 64,
};

static void load_variable(struct segment *segment, const struct clause *variable)
{
    const uint8_t *bytes = segment->walk->program.variables[variable->slot];
    segment->setting->slots[variable->slot] =
        type_is_scalar(variable->type)
            ? value_from_bytes(segment->setting->evaluator, variable->type, bytes)
            : value_at(segment->setting->evaluator, variable->type,
                       load_le(bytes, sizeof(uint64_t)));
}

void program_load_variables(struct segment *segment)
{
    const struct clause *clause;
    DL_FOREACH(segment->clause->children, clause)
        if (clause->tag == NATVIS_VARIABLE)
            load_variable(segment, clause);
}

static const struct value *assign(struct segment *segment, const struct clause *clause)
{
    const struct value *value =
        value_referent(setting_evaluate(segment->setting, clause->formula.node));
    if (!type_is_scalar(value->type))
        value = value_address_of(value);
    if (value_is_number(value) && type_is_scalar(clause->type))
        value = expr_convert(value, clause->type);
    if (!value_is_number(value))
        return value->state == VALUE_OK ? value_address_of(value_dereference(value)) : value;
    memcpy(segment->walk->program.variables[clause->slot], value->bytes, SCALAR_MAX_SIZE);
    load_variable(segment, clause);
    return NULL;
}

const struct value *program_start(struct segment *segment)
{
    const struct clause *clause;
    DL_FOREACH(segment->clause->children, clause)
        if (clause->tag == NATVIS_VARIABLE)
            UNLESS_PROBLEM(assign(segment, clause));
    return NULL;
}

/* What runs once `clause` has; NULL at the end of the program. */
static const struct clause *after(const struct clause *clause)
{
    const struct clause *next = clause->next;
    while (next && (next->tag == NATVIS_ELSEIF || next->tag == NATVIS_ELSE))
        next = next->next;
    if (next || clause->parent->tag == NATVIS_LOOP)
        return next ?: clause->parent;
    return clause->parent->tag == NATVIS_CUSTOM_LIST_ITEMS ? NULL : after(clause->parent);
}

static const struct clause *after_loop(const struct clause *clause)
{
    while (clause->tag != NATVIS_LOOP && clause->tag != NATVIS_CUSTOM_LIST_ITEMS)
        clause = clause->parent;
    return clause->tag == NATVIS_LOOP ? after(clause) : NULL;
}

/* Runs the clause at hand, unless it gives an element. */
static const struct value *step(struct segment *segment, bool *is_element)
{
    const struct clause *clause = segment->walk->program.at, **next = &segment->walk->program.at;
    bool applies = false;
    if (clause->tag != NATVIS_SIZE)
        UNLESS_PROBLEM(clause_applies(segment->setting, clause, &applies));
    bool is_choice = clause->tag == NATVIS_IF || clause->tag == NATVIS_ELSEIF;
    if ((*is_element = applies && clause->tag == NATVIS_ITEM))
        return NULL;
    if (!applies)
        *next = is_choice && clause->next ? clause->next : after(clause);
    else if (clause->tag == NATVIS_BREAK)
        *next = after_loop(clause);
    else
        *next = clause->children ?: clause->tag == NATVIS_LOOP ? clause : after(clause);
    if (applies && clause->tag == NATVIS_REQUIRE)
        return clause_require(segment->setting, clause);
    return applies && clause->tag == NATVIS_EXEC ? assign(segment, clause) : NULL;
}

static bool is_idle(const struct headway *headway)
{
    return headway->footprint.count == headway->count_before;
}

/* Most programs end soon, so the footprint is kept only from the end of the first period on. */
static bool count_step(struct evaluator *evaluator, struct headway *headway)
{
    if (++headway->steps >= PROGRAM_IDLE_STEPS)
        evaluator->footprint = &headway->footprint;
    if (headway->steps % PROGRAM_IDLE_STEPS != 0)
        return true;
    bool goes_on = headway->steps == PROGRAM_IDLE_STEPS || !is_idle(headway);
    headway->count_before = headway->footprint.count;
    return goes_on;
}

static const struct value *run_to_element(struct segment *segment, struct headway *headway)
{
    struct evaluator *evaluator = segment->setting->evaluator;
    void *mark = arena_mark(&evaluator->arena);
    program_load_variables(segment);
    bool is_element = false;
    for (unsigned steps = 1; segment->walk->program.at && !is_element; steps++) {
        if (steps > PROGRAM_MAX_STEPS || slow_work_cancelled() || !count_step(evaluator, headway))
            return setting_failed(segment->setting, "the search for its next element does not end");
        if (steps % STEPS_PER_CLEANUP == 0) {
            arena_release(&evaluator->arena, mark);
            mark = arena_mark(&evaluator->arena);
            program_load_variables(segment);
        }
        UNLESS_PROBLEM(step(segment, &is_element));
    }

    /* Each element is progress towards a <Size>. Without one, only an element at a new place is. */
    if (segment->is_counted)
        headway->steps = 0;
    else if (is_element && headway->steps >= PROGRAM_IDLE_STEPS && is_idle(headway))
        formula_evaluate(segment->setting, &segment->walk->program.at->formula);
    return NULL;
}

const struct value *program_advance(struct segment *segment, struct headway *headway)
{
    struct walk *walk = segment->walk;
    struct evaluator *evaluator = segment->setting->evaluator;
    struct footprint *outer = evaluator->footprint;
    walk->program.at = walk->passed ? after(walk->program.at) : segment->clause->children;
    const struct value *problem = run_to_element(segment, headway);
    evaluator->footprint = outer;
    return problem;
}
