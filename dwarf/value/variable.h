/* Variables and their values. What is decoded is cached, and lives as long as its module. */
#pragma once

#include "dwarf/value/value.h"

struct variable {
    const char *name; /* May be NULL. */
    enum value_role role;
    struct module *module;
    Dwarf_Die die;
    const struct type *type;
    const struct location_list *locations; /* NULL for a constant, or one without any. */
    bool is_external;
};

/* For a DW_TAG_variable, DW_TAG_formal_parameter or DW_TAG_constant. */
const struct variable *variable_from_die(struct module *module, Dwarf_Die *die);

/* Appends to `variables`, an array of `const struct variable *`, the named arguments in order and
 * then the locals, innermost block first. `scopes` are as in struct frame. This includes those that
 * only the abstract instance of an inlined or cloned function lists. */
void scope_variables(struct module *module, const Dwarf_Die *scopes, size_t scope_count,
                     UT_array *variables);
void frame_variables(struct frame *frame, UT_array *variables);

/* Whether it has one place for the whole run of the program, or of each thread. */
bool variable_is_static(const struct variable *variable);

/* Whether the frame may not have run the local's declaration to its end. */
bool variable_is_undeclared(const struct variable *variable, const struct frame *frame);

/* `frame` may be NULL for a global or static variable. */
const struct value *variable_value(struct evaluator *evaluator, const struct variable *variable,
                                   struct frame *frame);

/* What lies `offset` bytes into the module's thread-local block, for the evaluator's thread. */
const struct value *thread_local_value(struct evaluator *evaluator, struct module *module,
                                       uint64_t offset, const struct type *type);
/* `x@entry`: the value that an argument had when its function was entered. */
const struct value *variable_entry_value(struct evaluator *evaluator,
                                         const struct variable *variable, struct frame *frame);

/* What a variable's location says at an address of the program, without running it. */
struct variable_traits {
    bool has_location;
    bool is_location_list; /* If not, it may only be right after the prologue. */
    bool uses_entry_value;
};

struct variable_traits variable_traits_at(const struct variable *variable, uint64_t pc);
