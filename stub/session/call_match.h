/* How well a call's arguments suit a function, by C++'s rules for overloads. Only types count. */
#pragma once

#include "stub/session/call_arguments.h"

/* Of one argument. */
struct match {
    enum match_rank {
        MATCH_EXACT,
        MATCH_PROMOTION,
        MATCH_CONVERSION,
        MATCH_BY_CLASS, /* Only a constructor or a conversion operator could make it fit. */
        MATCH_ELLIPSIS,
        MATCH_LOOSE, /* C++ would want a cast, which a debugger's user may leave out. */
        MATCH_NONE,
    } rank;
    unsigned steps; /* Within a rank, as from a class to its base; fewer are better. */
    bool is_reference, is_rvalue_reference;
    bool adds_const;
};

struct ranking {
    enum viability {
        VIABLE_NOT,
        VIABLE_PERHAPS, /* To the compiler, by what the debug information leaves out. */
        VIABLE_LOOSELY,
        VIABLE,
    } viability;
    const char *reason; /* Why it cannot be called, below VIABLE_LOOSELY. */
    bool is_template;
    bool has_object;
    struct match object, arguments[CALL_MAX_ARGUMENTS];
};

/* `self` is the object of a method, or NULL. The wish has at most CALL_MAX_ARGUMENTS. */
void call_rank(const struct call_wish *wish, struct callee *callee, const struct value *self,
               bool is_self_const, struct ranking *ranking);

/* Whether `a` suits some argument better than `b` does, and none worse. */
bool ranking_is_better(const struct ranking *a, const struct ranking *b);

/* Whether they suit every argument equally, whatever they make of the object. */
bool rankings_tie(const struct ranking *a, const struct ranking *b);
