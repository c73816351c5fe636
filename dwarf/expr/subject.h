/* What the names in a printer's expression mean: its variables, the members of the object that it
 * shows, and then what that object's class could name. */
#pragma once

#include "dwarf/expr/lookup.h"

/* Where the values are when it is evaluated. */
enum slot {
    SLOT_SELF,  /* The object, or a node of its list or tree. */
    SLOT_OWNER, /* The object. */
    SLOT_INDEX, /* $i */
    SLOT_FIRST_FREE,
    SLOT_COUNT = 32,
    SLOT_NONE = SLOT_COUNT, /* For the name of a type. */
};

struct expr_binding {
    const char *name;
    const struct type *type;
    unsigned slot;
    const struct expr_binding *next;
};

struct expr_subject {
    const struct type *self, *owner;
    const struct expr_binding *bindings;
    bool sees_globals; /* Not finding a name among them reads all debug information. */
};

void subject_bind(struct evaluator *arena, struct expr_subject *subject, const char *name,
                  const struct type *type, unsigned slot);

/* Leaves `node` unbound for a name that may be a namespace's, and says where those are. */
MUST_USE struct error *lookup_in_subject(const struct lookup *lookup, struct enclosing *enclosing,
                                         struct node *node);
