/* The entrances that only decoding shows. */
#include "base/slow.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/entrances.h"

enum {
    PATH_MAX_COUNT = 24, /* Of the instructions in which a jump's target is traced. */
    FILLER_MAX_SIZE = 64,
};

struct survey {
    struct entrances *entrances;
    struct module *module;
    struct span function;
    struct code_marks marks;
    UT_array jumps;     /* uint64_t: the computed ones. */
    UT_array addresses; /* uint64_t: those that it takes. */
    bool has_label;     /* The address of one of its own instructions is taken. */
    bool has_table;
};

static unsigned marks_at(const struct survey *survey, uint64_t address)
{
    return code_marks_get(&survey->marks, address);
}

/* 0 if the instruction there is none. */
static size_t filler_size(const struct entrances *entrances, uint64_t address)
{
    struct code code = code_in(entrances->module, (struct span){ address, entrances->code.end });
    struct window_traits traits =
        code.size ? entrances->arch->traits(&code, 0) : (struct window_traits){ 0 };
    return traits.is_filler ? traits.size : 0;
}

/* A handler may go on after ud2 or hlt, so only jumps and returns count. */
static void add_filler_after(struct entrances *entrances, uint64_t address,
                             const struct instruction_shape *shape)
{
    if (!shape->ends_path || !(shape->jump_target || shape->is_computed_jump || shape->is_return))
        return;
    uint64_t start = address + shape->size, end = start;
    for (size_t size; end - start < FILLER_MAX_SIZE && (size = filler_size(entrances, end));)
        end += size;
    bitset_add_run(&entrances->filler, start, end - start);
}

static struct instruction_shape add_references(struct entrances *entrances, uint64_t address)
{
    struct instruction_shape shape = code_shape_at(entrances->module, address, false);
    bitset_add(&entrances->branched, shape.jump_target ?: shape.call_target);
    bitset_add_run(&entrances->branched, shape.data_address, shape.data_size);
    return shape;
}

/* Where no instruction is known, one may begin at any byte. */
static void add_instructions(struct survey *survey)
{
    for (uint64_t at = survey->function.start; at < survey->function.end && !slow_work_cancelled();
         at++) {
        unsigned marks = marks_at(survey, at);
        if (!(marks & MARK_START) && marks & (MARK_INSIDE | MARK_DATA))
            continue;
        struct instruction_shape shape = add_references(survey->entrances, at);
        if (shape.is_computed_jump)
            utarray_push_back(&survey->jumps, &at);
        if (shape.data_address && !shape.data_size)
            utarray_push_back(&survey->addresses, &shape.data_address);
        if (marks & MARK_START)
            add_filler_after(survey->entrances, at, &shape);
    }
}

static bool is_inside_instruction(struct module *module, uint64_t address)
{
    struct span function = code_function_around(module, address);
    return !function.end || code_marks_at(module, function, false, address) == MARK_INSIDE;
}

/* The first pass ends a table at the next address that is taken, but a loop over the array that
 * follows may take one short of its start. */
static void add_rest_of_table(struct survey *survey, uint64_t table)
{
    uint64_t target;
    for (size_t i = 0; (target = entrances_table_target(survey->entrances, table, i)); i++) {
        survey->has_table = true;
        if (bitset_has(&survey->entrances->pointed, target))
            continue;
        if (is_inside_instruction(survey->module, target))
            return;
        bitset_add(&survey->entrances->pointed, target);
    }
}

/* The first pass sees only aligned pointers. */
static void add_pointers(struct survey *survey, uint64_t table)
{
    struct code words = code_in(survey->module, (struct span){ table, UINT64_MAX });
    for (size_t at = 0; table % sizeof table && at + sizeof table <= words.size;
         at += sizeof table) {
        uint64_t target = module_bias(survey->module) + load_le(words.bytes + at, sizeof table);
        if (!span_holds(survey->entrances->code, target))
            return;
        bitset_add(&survey->entrances->pointed, target);
    }
}

static void note_label(void *context, uint64_t address, enum reference_kind kind)
{
    struct survey *survey = context;
    survey->has_label |= kind != REFERENCE_BRANCH && address > survey->function.start &&
                         address < survey->function.end && marks_at(survey, address) != MARK_INSIDE;
}

static void find_labels(struct survey *survey)
{
    struct span function = survey->function;
    struct code code = code_in(survey->module, function);
    survey->has_label = bitset_has_any(&survey->entrances->taken, function.start + 1,
                                       function.end - function.start - 1);
    survey->entrances->arch->scan(&code, survey->entrances->fixed_end, note_label, survey);
}

static struct jump_origin origin_of(const struct survey *survey, uint64_t at)
{
    struct code path[PATH_MAX_COUNT];
    size_t count = 0;
    while (at && count < PATH_MAX_COUNT) {
        path[count++] = code_in(survey->module, (struct span){ at, survey->function.end });
        at = bitset_has(&survey->entrances->branched, at)
                 ? 0
                 : code_instruction_before(survey->module, survey->function, at);
    }
    return survey->entrances->arch->jump_origin(path, count);
}

/* Whether the jump can only go where a pointer or a table leads. Any other way needs the address
 * of a label to start from. */
static bool is_understood(const struct survey *survey, uint64_t jump)
{
    struct jump_origin origin = origin_of(survey, jump);
    switch (origin.kind) {
    case ORIGIN_POINTER:
        return true;
    case ORIGIN_TABLE:
        if (!origin.base)
            return survey->has_table && !survey->has_label;
        return !span_holds(survey->function, origin.base) &&
               entrances_table_target(survey->entrances, origin.base, 0);
    case ORIGIN_UNSEEN:
        return !survey->has_label;
    default:
        return false;
    }
}

static bool has_plain_cfa(const struct cfi_row *row)
{
    return !row->is_damaged && row->cfa.kind == RULE_REGISTER;
}

/* A label has one frame, however it is reached. So a jump cannot lead into a prologue or an
 * epilogue that the CFI shows to have another. */
static bool may_share_frame(const struct cfi_row *jump, const struct cfi_row *target)
{
    if (!jump || !target || !has_plain_cfa(jump) || !has_plain_cfa(target))
        return true;
    return jump->cfa.source == target->cfa.source && jump->cfa.offset == target->cfa.offset &&
           jump->rule_count <= target->rule_count;
}

/* `jump` may be NULL. */
static void add_unknown_targets(struct survey *survey, const struct cfi_row *jump)
{
    for (uint64_t at = survey->function.start, end;
         at < survey->function.end && !slow_work_cancelled(); at = end) {
        const struct cfi_row *row = jump ? cfi_row_at(survey->module, at) : NULL;
        end = row ? MAX(module_bias(survey->module) + row->end, at + 1) : UINT64_MAX;
        end = MIN(end, survey->function.end);
        if (may_share_frame(jump, row))
            bitset_add_run(&survey->entrances->opaque, at, end - at);
    }
}

/* Jumps in several frames are rare, and are not worth a pass each. */
static void add_computed_jumps(struct survey *survey)
{
    if (!utarray_len(&survey->jumps) || !survey->entrances->arch->jump_origin)
        return;
    find_labels(survey);
    ARRAY_EACH(uint64_t, table, &survey->addresses) {
        add_rest_of_table(survey, *table);
        add_pointers(survey, *table);
    }
    const struct cfi_row *first = NULL;
    ARRAY_EACH(uint64_t, jump, &survey->jumps) {
        if (is_understood(survey, *jump))
            continue;
        const struct cfi_row *row = cfi_row_at(survey->module, *jump);
        if (!row || (first && !(has_plain_cfa(row) && may_share_frame(first, row)))) {
            add_unknown_targets(survey, NULL);
            return;
        }
        if (!first)
            add_unknown_targets(survey, first = row);
    }
}

/* Every function's entry has a name, so there it takes more: a label on the next instruction, at
 * which to go on, or that the code is written by hand and its address taken. */
static bool entry_has_label(const struct survey *survey, size_t size)
{
    const struct entrances *entrances = survey->entrances;
    uint64_t entry = survey->function.start;
    return (entry + size < survey->function.end && bitset_has(&entrances->named, entry + size)) ||
           (bitset_has(&entrances->taken, entry) && !cfi_row_at(survey->module, entry));
}

/* A handler that is to know a fault by its PC needs a label on the instruction. In a function that
 * has a computed jump, labels are taken for its targets. */
static void add_watched(struct survey *survey)
{
    struct entrances *entrances = survey->entrances;
    struct code code = code_in(survey->module, survey->function);
    for (size_t at = 0; at < code.size && !utarray_len(&survey->jumps); at++) {
        uint64_t address = code.address + at;
        if (!bitset_has(&entrances->named, address) || !(marks_at(survey, address) & MARK_START))
            continue;
        struct window_traits traits = entrances->arch->traits(&code, at);
        if (traits.may_fault && (at > 0 || entry_has_label(survey, traits.size)))
            bitset_add(&entrances->watched, address);
    }
}

static void survey_function(struct entrances *entrances, struct span function)
{
    struct survey survey = { entrances, entrances->module, function, .jumps = ARRAY_OF(uint64_t),
                             .addresses = ARRAY_OF(uint64_t) };
    bitset_add(&entrances->pointed, function.start);
    if (function.end - function.start > FUNCTION_MAX_SIZE) {
        add_unknown_targets(&survey, NULL);
    } else {
        survey.marks = code_marks_of(survey.module, function);
        add_instructions(&survey);
        add_computed_jumps(&survey);
        add_watched(&survey);
    }
    if (!slow_work_cancelled())
        bitset_add_run(&entrances->surveyed, function.start, function.end - function.start);
    array_free(&survey.jumps);
    array_free(&survey.addresses);
}

static void survey_byte(struct entrances *entrances, uint64_t address)
{
    struct span function = code_function_around(entrances->module, address);
    if (function.end) {
        survey_function(entrances, function);
        return;
    }
    /* Padding is passed over whole, since asking for the function is slow. */
    size_t size = bitset_has(&entrances->filler, address) ? filler_size(entrances, address) : 0;
    if (!size)
        add_references(entrances, address);
    if (!slow_work_cancelled())
        bitset_add_run(&entrances->surveyed, address, size ?: 1);
}

void entrances_survey(struct entrances *entrances, struct span span)
{
    uint64_t margin = entrances->arch->short_jump_reach + INSTRUCTION_MAX_SIZE;
    uint64_t at = MAX(span.start, entrances->code.start + margin) - margin;
    uint64_t end = MIN(span.end + margin, entrances->code.end);
    while ((at = bitset_skip(&entrances->surveyed, at, end)) < end && !slow_work_cancelled())
        survey_byte(entrances, at++);
}
