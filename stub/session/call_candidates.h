/* The functions that a call may mean, with or without code. */
#pragma once

#include "stub/session/call_match.h"

struct candidate {
    struct callee callee;     /* Its address is 0 if it cannot be called. */
    const char *obstacle;     /* Why not, unless it simply has no code. */
    const struct value *self; /* The object of a method, or NULL. */
    bool is_self_const;
    bool is_virtual;
    bool is_changed;    /* The optimiser calls it in a way of its own. */
    unsigned depth;     /* Of its class among the object's bases. */
    bool may_be_hidden; /* By a method of a derived class. */
    const char *symbol; /* What other files know it by; NULL if they cannot. */
    int nearness;       /* A higher one hides a lower. */
    bool is_never_hidden;
    struct ranking ranking;
};

/* Appends each once to `candidates` (struct candidate), without its ranking. */
MUST_USE struct error *call_list_candidates(const struct call_wish *wish, UT_array *candidates);
