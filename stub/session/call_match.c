#include "stub/session/call_match.h"

#include "dwarf/expr/check.h"
#include "dwarf/source/names.h"

enum {
    STEPS_TO_VOID = CALL_MAX_BASE_DEPTH + 1,
    STEPS_TO_BOOL,
};

static struct match ranked(enum match_rank rank, unsigned steps)
{
    return (struct match){ .rank = rank, .steps = steps };
}

/* From a type to itself or to a base class; -1 if it is neither. */
static int count_steps(struct evaluator *evaluator, const struct type *from, const struct type *to,
                       int depth)
{
    if (type_is_same(from, to))
        return depth;
    size_t count = 0;
    const struct member *members = type_has_members(from) && type_has_members(to)
                                       ? type_members(type_complete(evaluator, from), &count)
                                       : NULL;
    int steps = -1;
    for (size_t i = 0; i < count && depth < CALL_MAX_BASE_DEPTH; i++) {
        /* The longest way puts a virtual base beyond each class that derives from it. */
        int own = members[i].is_base ? count_steps(evaluator, members[i].type, to, depth + 1) : -1;
        steps = MAX(steps, own);
    }
    return steps;
}

static struct match match_steps(int steps, enum match_rank otherwise)
{
    return steps < 0 ? ranked(otherwise, 0)
                     : ranked(steps ? MATCH_CONVERSION : MATCH_EXACT, (unsigned)steps);
}

static bool is_nullptr_t(const struct type *type)
{
    Dwarf_Die die = type->die;
    return is_pointer(type) && type->module && dwarf_tag(&die) == DW_TAG_unspecified_type;
}

static struct match match_targets(struct evaluator *evaluator, const struct type *given,
                                  const struct type *wanted)
{
    if (wanted->kind == TYPE_VOID && given->kind != TYPE_VOID)
        return given->kind == TYPE_FUNCTION ? ranked(MATCH_LOOSE, 0)
                                            : ranked(MATCH_CONVERSION, STEPS_TO_VOID);
    bool is_close = given->kind == TYPE_VOID || call_is_laid_out_alike(given, wanted);
    return match_steps(count_steps(evaluator, given, wanted, 0),
                       is_close ? MATCH_LOOSE : MATCH_NONE);
}

static struct match match_pointer(const struct call_argument *argument, const struct type *given,
                                  const struct type *wanted)
{
    if (argument->category.is_null || is_nullptr_t(given))
        return ranked(is_pointer(given) && is_nullptr_t(wanted) ? MATCH_EXACT : MATCH_CONVERSION,
                      0);
    if (!is_pointer(given) || is_nullptr_t(wanted))
        return ranked(MATCH_NONE, 0);
    struct match match = match_targets(argument->value->evaluator, given->target, wanted->target);
    bool is_const = argument->category.points_to_const;
    for (; is_pointer(given) && is_pointer(wanted);
         is_const = given->target && given->target->is_const) {
        given = given->target;
        wanted = wanted->target;
        match.adds_const |= wanted->is_const && !is_const;
        if (is_const && !wanted->is_const && wanted->kind != TYPE_ARRAY)
            match.rank = MAX(match.rank, MATCH_LOOSE);
    }
    return match;
}

/* The debug information gives an enum the same underlying type whether or not the source fixes it.
 * So `unsigned` and `int` may each be the promotion, and neither is the better. */
static struct match match_enum(const struct type *given, const struct type *wanted)
{
    Dwarf_Die die = given->die;
    if (!given->module || die_flag(&die, DW_AT_enum_class))
        return ranked(MATCH_LOOSE, 0);
    if (type_is_same(type_of_die(given->module, &die), wanted))
        return ranked(MATCH_PROMOTION, 0);
    return type_is_builtin(wanted, BUILTIN_INT) && given->size <= wanted->size
               ? ranked(MATCH_PROMOTION, given->size < wanted->size)
               : ranked(MATCH_CONVERSION, 0);
}

static bool is_promotion(const struct type *given, uint64_t bit_size, const struct type *wanted)
{
    if (given->kind == TYPE_FLOAT)
        return type_is_builtin(given, BUILTIN_FLOAT) && type_is_builtin(wanted, BUILTIN_DOUBLE);
    uint64_t bits = bit_size ?: 8 * given->size;
    bool fits_int = bits < 32 || given->is_signed;
    return (bits < 32 || (bits == 32 && given->is_character)) &&
           type_is_builtin(wanted, fits_int ? BUILTIN_INT : BUILTIN_UNSIGNED_INT);
}

static struct match match_number(const struct call_argument *argument, const struct type *given,
                                 const struct type *wanted)
{
    if (type_is_same(given, wanted))
        return ranked(MATCH_EXACT, 0);
    if (!is_arithmetic(given) || !is_arithmetic(wanted))
        return ranked(MATCH_NONE, 0);
    if (wanted->kind == TYPE_ENUM)
        return ranked(MATCH_LOOSE, 0);
    if (given->kind == TYPE_ENUM)
        return match_enum(given, wanted);
    bool promotes = is_promotion(given, argument->category.bit_size, wanted);
    return ranked(promotes ? MATCH_PROMOTION : MATCH_CONVERSION, 0);
}

static struct match match_value(const struct call_argument *argument, const struct type *wanted)
{
    struct evaluator *evaluator = argument->value->evaluator;
    const struct type *given = expr_decayed(evaluator, argument->category.type);
    if (type_has_members(given) || type_has_members(wanted))
        return match_steps(count_steps(evaluator, given, wanted, 0), MATCH_BY_CLASS);
    if (is_pointer(wanted))
        return match_pointer(argument, given, wanted);
    if (!is_pointer(given))
        return match_number(argument, given, wanted);
    bool is_tested = wanted->kind == TYPE_BOOL && !argument->category.is_null;
    return ranked(is_tested ? MATCH_CONVERSION : MATCH_NONE, STEPS_TO_BOOL);
}

static bool is_rvalue_reference(const struct type *type)
{
    Dwarf_Die die = type->die;
    return type->kind == TYPE_REFERENCE && dwarf_tag(&die) == DW_TAG_rvalue_reference_type;
}

/* A reference binds to the argument itself, or else to a converted copy. */
static struct match match_reference(const struct call_argument *argument, const struct type *type)
{
    const struct expr_category *category = &argument->category;
    const struct type *target = type->target;
    bool is_const = target->is_const || (target->kind == TYPE_ARRAY && target->target->is_const);
    bool takes_rvalue = is_const || is_rvalue_reference(type);
    int steps = count_steps(argument->value->evaluator, argument->category.type, target, 0);
    struct match match = steps < 0 || is_pointer(target) ? match_value(argument, target)
                                                         : match_steps(steps, MATCH_NONE);
    if (!takes_rvalue && !category->is_lvalue)
        match.rank =
            MAX(match.rank, steps >= 0 && type_has_members(target) ? MATCH_LOOSE : MATCH_NONE);
    else if (!takes_rvalue && steps < 0)
        match.rank =
            call_is_laid_out_alike(argument->category.type, target) ? MATCH_LOOSE : MATCH_NONE;
    else if (steps >= 0 && ((category->is_const && !is_const) ||
                            (category->is_lvalue && is_rvalue_reference(type))))
        match.rank = MAX(match.rank, MATCH_LOOSE);
    match.is_reference = true;
    match.is_rvalue_reference = is_rvalue_reference(type);
    match.adds_const |= is_const && !category->is_const;
    return match;
}

static struct match match_argument(const struct call_argument *argument, const struct type *type)
{
    return (type->kind == TYPE_REFERENCE ? match_reference : match_value)(argument, type);
}

/* Templates. The debug information has only their instances, with the arguments filled in. So a
 * parameter is taken to be deduced if its type is made of one of those arguments. */

/* The template's argument that is `type`, or refers to it; or NULL. */
static const struct type *template_argument_like(struct callee *callee, const struct type *type)
{
    AUTO_ARRAY UT_array parameters = ARRAY_OF(Dwarf_Die);
    type_list_parameters(die_origin(&callee->die), &parameters);
    type_list_parameters(die_declaration(&callee->die), &parameters);
    ARRAY_EACH(Dwarf_Die, parameter, &parameters) {
        const struct type *argument = type_of_die(callee->module, parameter);
        if (dwarf_tag(parameter) == DW_TAG_template_type_parameter &&
            type_is_same(referent(argument), type))
            return argument;
    }
    return NULL;
}

static bool are_of_one_template(const struct type *first, const struct type *second)
{
    const char *name = type_own_name(first);
    size_t length = name_plain_length(name);
    return type_has_members(first) && name[length] &&
           !strncmp(name, type_own_name(second), length + 1);
}

/* Whether another instance's parameter could be `given` where this one's is `wanted`. */
static bool is_deducible(struct callee *callee, const struct type *given, const struct type *wanted)
{
    if (template_argument_like(callee, wanted) || are_of_one_template(given, wanted))
        return true;
    if (wanted->kind == TYPE_ARRAY)
        return given->kind == TYPE_ARRAY;
    return is_pointer(wanted) && (is_pointer(given) || given->kind == TYPE_ARRAY) &&
           is_deducible(callee, given->target, wanted->target);
}

/* If the compiler would make another instance for the argument, changes the match to that one's. */
static bool wants_other_instance(struct callee *callee, const struct call_argument *argument,
                                 const struct type *type, struct match *match)
{
    const struct type *whole = template_argument_like(callee, referent(type));
    bool forwards = whole && (whole->kind == TYPE_REFERENCE || is_rvalue_reference(type));
    bool is_deduced_const = forwards || (whole && !match->is_reference);
    if ((match->rank == MATCH_EXACT && !(match->adds_const && is_deduced_const)) ||
        !is_deducible(callee, argument->category.type, referent(type)))
        return false;
    match->rank = MATCH_EXACT;
    match->steps = 0;
    match->adds_const &= !is_deduced_const;
    match->is_rvalue_reference =
        forwards ? !argument->category.is_lvalue : is_rvalue_reference(type);
    return true;
}

static bool has_child(Dwarf_Die function, int tag)
{
    DIE_EACH_CHILD(child, &function)
        if (dwarf_tag(&child) == tag)
            return true;
    return false;
}

static bool is_template(Dwarf_Die *function)
{
    AUTO_ARRAY UT_array parameters = ARRAY_OF(Dwarf_Die);
    type_list_parameters(die_origin(function), &parameters);
    return language_of(function) == LANGUAGE_CXX &&
           (utarray_len(&parameters) || strchr(dwarf_diename(function) ?: "", '<'));
}

/* The whole function. */

static void lower(struct ranking *ranking, enum viability viability, const char *reason)
{
    if (viability < ranking->viability) {
        ranking->viability = viability;
        ranking->reason = reason;
    }
}

static const char no_instance[] = "the template has no instance for arguments of these types";

static void rank_argument(struct callee *callee, const struct call_argument *argument,
                          const struct type *type, struct ranking *ranking, struct match *match)
{
    *match = match_argument(argument, type);
    if (ranking->is_template && wants_other_instance(callee, argument, type, match))
        lower(ranking, VIABLE_PERHAPS, no_instance);
    else if (match->rank == MATCH_LOOSE)
        lower(ranking, VIABLE_LOOSELY, NULL);
    else if (match->rank == MATCH_BY_CLASS || match->rank == MATCH_NONE)
        lower(ranking, match->rank == MATCH_NONE ? VIABLE_NOT : VIABLE_PERHAPS,
              evaluator_printf(argument->value->evaluator, "it takes '%s', not '%s'", type->name,
                               argument->category.type->name));
}

static void rank_object(struct callee *callee, const struct type *type, bool is_const,
                        struct ranking *ranking)
{
    bool takes_const = is_pointer(type) && type->target->is_const;
    bool is_loose = (is_const && !takes_const) || die_flag(&callee->die, DW_AT_rvalue_reference);
    ranking->has_object = true;
    ranking->object =
        (struct match){ .is_reference = true, .adds_const = takes_const && !is_const };
    if (is_loose)
        lower(ranking, VIABLE_LOOSELY, NULL);
}

/* No compiler records default arguments, so any that are missing may have them. */
static void rank_count(const struct call_wish *wish, size_t wanted, bool is_open,
                       struct ranking *ranking)
{
    size_t given = utarray_len(&wish->arguments);
    if (given < wanted || (given > wanted && !is_open))
        lower(ranking, given < wanted ? VIABLE_PERHAPS : VIABLE_NOT,
              evaluator_printf(wish->evaluator, "it takes %zu argument%s%s", wanted,
                               wanted == 1 ? "" : "s",
                               given < wanted ? ", and defaults are not known" : ""));
}

void call_rank(const struct call_wish *wish, struct callee *callee, const struct value *self,
               bool is_self_const, struct ranking *ranking)
{
    *ranking = (struct ranking){ .viability = VIABLE };
    if (!callee->die.addr)
        return;
    AUTO_ARRAY UT_array types = ARRAY_OF(const struct type *);
    bool takes_self, is_open = call_list_parameters(callee, &types, &takes_self);
    size_t first = self && takes_self && utarray_len(&types);
    size_t wanted = utarray_len(&types) - first, given = utarray_len(&wish->arguments);
    ranking->is_template = is_template(&callee->die);
    if (given != wanted &&
        has_child(die_origin(&callee->die), DW_TAG_GNU_template_parameter_pack)) {
        lower(ranking, VIABLE_PERHAPS, no_instance);
        return;
    }
    rank_count(wish, wanted, is_open, ranking);
    if (first)
        rank_object(callee, *ARRAY_AT(const struct type *, &types, 0), is_self_const, ranking);
    for (size_t i = 0; i < given; i++) {
        ranking->arguments[i].rank = MATCH_ELLIPSIS;
        if (i < wanted)
            rank_argument(callee, ARRAY_AT(struct call_argument, &wish->arguments, i),
                          *ARRAY_AT(const struct type *, &types, first + i), ranking,
                          &ranking->arguments[i]);
    }
}

/* Negative if `a` is the better. A reference and a copy of the same type are equally good. */
static int compare_matches(const struct match *a, const struct match *b)
{
    bool are_references = a->is_reference && b->is_reference;
    return COMPARE(a->rank, b->rank)
               ?: COMPARE(a->steps, b->steps)
               ?: (are_references ? COMPARE(b->is_rvalue_reference, a->is_rvalue_reference) : 0)
               ?: (a->is_reference == b->is_reference ? COMPARE(a->adds_const, b->adds_const) : 0);
}

bool ranking_is_better(const struct ranking *a, const struct ranking *b)
{
    int order = a->has_object && b->has_object ? compare_matches(&a->object, &b->object) : 0;
    bool is_better = order < 0;
    for (size_t i = 0; i < CALL_MAX_ARGUMENTS && order <= 0; i++) {
        order = compare_matches(&a->arguments[i], &b->arguments[i]);
        is_better |= order < 0;
    }
    return is_better && order <= 0;
}

bool rankings_tie(const struct ranking *a, const struct ranking *b)
{
    for (size_t i = 0; i < CALL_MAX_ARGUMENTS; i++)
        if (compare_matches(&a->arguments[i], &b->arguments[i]) != 0)
            return false;
    return true;
}
