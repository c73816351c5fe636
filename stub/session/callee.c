/* C++'s choice among overloads. Where the debug information leaves it open, there is none. */
#include "stub/session/callee.h"

#include "dwarf/module/module.h"
#include "stub/session/call_candidates.h"

static bool is_viable(const struct candidate *candidate)
{
    return candidate->ranking.viability >= VIABLE_LOOSELY;
}

static void doubt(struct candidate *candidate, const char *reason)
{
    candidate->ranking.viability = VIABLE_PERHAPS;
    candidate->ranking.reason = reason;
}

/* Of a function without debug information nothing is known, so it may suit as well as any can. */
static void rank_all(const struct call_wish *wish, UT_array *candidates)
{
    bool has_described = false;
    ARRAY_EACH(struct candidate, candidate, candidates) {
        call_rank(wish, &candidate->callee, candidate->self, candidate->is_self_const,
                  &candidate->ranking);
        if (candidate->may_be_hidden && is_viable(candidate))
            doubt(candidate, "it is a base class's, and clang records no using-declaration");
        has_described |=
            candidate->callee.die.addr && candidate->callee.address && is_viable(candidate);
    }
    ARRAY_EACH(struct candidate, candidate, candidates)
        if (has_described && !candidate->callee.die.addr)
            doubt(candidate, "it has no debug information");
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    const struct ranking *one = &a->ranking, *other = &b->ranking;
    int order = COMPARE(a->nearness, b->nearness) ?: COMPARE(one->viability, other->viability);
    if (order != 0)
        return order > 0;
    if (ranking_is_better(one, other) || ranking_is_better(other, one) || !rankings_tie(one, other))
        return ranking_is_better(one, other);
    if (one->is_template != other->is_template)
        return other->is_template;
    /* A method hides one of the same parameters that a using-declaration brings in. */
    return a->depth == 0 && b->depth > 0;
}

/* Whether the compiler, which knows more, might take it in place of the best. */
static bool casts_doubt(const struct candidate *other, const struct candidate *best)
{
    if (other->ranking.viability != VIABLE_PERHAPS || other->nearness < best->nearness)
        return false;
    return other->nearness > best->nearness || ranking_is_better(&other->ranking, &best->ranking);
}

static struct error *check_best(const struct call_wish *wish, const UT_array *candidates,
                                const struct candidate *best)
{
    ARRAY_EACH(const struct candidate, other, candidates) {
        if (other != best && is_viable(other) && !is_better(best, other))
            return error_new(ERROR_INVALID,
                             "several functions called '%s' fit; cast the arguments, or "
                             "give its whole name",
                             wish->name);
        if (casts_doubt(other, best))
            return error_new(ERROR_INVALID,
                             "another '%s' may fit better, but %s; cast the arguments, or give its "
                             "whole name",
                             wish->name, other->ranking.reason);
    }
    return NULL;
}

/* A method's const twin will do in its place, as programs seldom have the code of both. */
static struct candidate *twin_with_code(const UT_array *candidates, const struct candidate *best)
{
    ARRAY_EACH(struct candidate, other, candidates)
        if (other->callee.address && other->ranking.has_object && best->ranking.has_object &&
            other->self == best->self && is_viable(other) &&
            rankings_tie(&other->ranking, &best->ranking))
            return other;
    return NULL;
}

/* Gives the reason of the one that comes nearest to fitting. */
static struct error *none_fits(const struct call_wish *wish, const UT_array *candidates)
{
    const struct candidate *nearest = NULL;
    ARRAY_EACH(const struct candidate, candidate, candidates)
        nearest = nearest && is_better(nearest, candidate) ? nearest : candidate;
    return nearest ? error_new(ERROR_INVALID, "cannot call '%s': %s", wish->name,
                               nearest->ranking.reason)
                   : error_new(ERROR_NOT_FOUND, "no %s '%s' has code",
                               wish->object ? "method" : "function", wish->name);
}

static struct error *has_no_code(const struct call_wish *wish, const UT_array *candidates,
                                 const struct candidate *best)
{
    const char *reason = best->obstacle ?: "it has no code: it is always inlined, or never used";
    return utarray_len(candidates) > 1
               ? error_new(ERROR_NOT_FOUND, "cannot call the '%s' that fits best: %s", wish->name,
                           reason)
               : error_new(ERROR_NOT_FOUND, "cannot call '%s': %s", wish->name, reason);
}

static struct error *add_pointed_to(const struct call_wish *wish, UT_array *candidates)
{
    const struct type *type = wish->pointer->type->target;
    struct candidate only = { .callee = { (uint64_t)value_integer(wish->pointer), type->module,
                                          .die = type->die } };
    if (!modules_is_code(wish->evaluator->modules, only.callee.address))
        return error_new(ERROR_INVALID, "'%s' points to no code", wish->name);
    utarray_push_back(candidates, &only);
    return NULL;
}

struct error *callee_choose(const struct call_wish *wish, struct callee *callee)
{
    *callee = (struct callee){ .arguments = ARRAY_OF(const struct value *) };
    if (utarray_len(&wish->arguments) > CALL_MAX_ARGUMENTS)
        return error_new(ERROR_LIMIT, "a call can have at most %d arguments", CALL_MAX_ARGUMENTS);
    AUTO_ARRAY UT_array candidates = ARRAY_OF(struct candidate);
    TRY((wish->pointer ? add_pointed_to : call_list_candidates)(wish, &candidates));
    rank_all(wish, &candidates);

    struct candidate *best = NULL;
    ARRAY_EACH(struct candidate, candidate, &candidates)
        if (is_viable(candidate) && (!best || is_better(candidate, best)))
            best = candidate;
    if (!best)
        return none_fits(wish, &candidates);
    TRY(check_best(wish, &candidates, best));
    struct candidate *called = best->callee.address ? best : twin_with_code(&candidates, best);
    if (!called)
        return has_no_code(wish, &candidates, best);
    callee->address = called->callee.address;
    callee->module = called->callee.module;
    callee->die = called->callee.die;
    return error_wrap(call_fit_arguments(wish, callee, called->self), "cannot call '%s'",
                      wish->name);
}
