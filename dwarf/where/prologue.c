/* Where in a function to stop for its calls: as early as its arguments can be read. */
#include <dwarf.h>

#include "dwarf/source/prologue.h"
#include "dwarf/value/variable.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/resolver.h"

/* Whether one location, given for the whole function, already holds at its entry. That is so of a
 * constant, a register that brings arguments, and the caller's part of the stack. */
static bool single_location_holds_at_entry(const struct variable *argument, Dwarf_Die *function)
{
    Dwarf_Die die = argument->die;
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(&die, DW_AT_location, &attribute), &operations, &count) ||
        !count)
        return true;

    uint8_t code = operations[0].atom;
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31) {
        const struct reg_layout *layout = reg_layout_baseline(module_arch(argument->module));
        const struct reg *reg = reg_by_dwarf(layout, (unsigned)(code - DW_OP_reg0));
        return !reg || !reg->callee_saved;
    }
    if (code != DW_OP_fbreg)
        return code < DW_OP_breg0 || code > DW_OP_breg31;
    return (int64_t)operations[0].number >= 0 &&
           !prologue_may_store_above_frame(argument->module, function) &&
           !dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations,
                              &count) &&
           count == 1 && operations[0].atom == DW_OP_call_frame_cfa;
}

static bool must_skip_prologue(const struct resolver *resolver, const Dwarf_Die *scope,
                               uint64_t entry, uint64_t body)
{
    Dwarf_Die function = *scope;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(resolver->module, scope, 1, &variables);

    bool is_optimized = false, skips = false;
    ARRAY_EACH(const struct variable *, variable, &variables) {
        struct variable_traits traits = variable_traits_at(*variable, entry);
        is_optimized |= traits.is_location_list;
        if ((*variable)->role != ROLE_ARGUMENT)
            continue;
        if (traits.is_location_list)
            skips |= !traits.has_location && variable_traits_at(*variable, body).has_location;
        else
            skips |= traits.has_location && !single_location_holds_at_entry(*variable, &function);
    }
    return skips || (resolver->where->skip_prologue && !is_optimized);
}

/* Whether the code from the place on can be left before it comes to `address`. */
static bool may_bypass(const struct where_place *place, uint64_t address)
{
    struct instruction_shape shape = { .size = 1 };
    for (uint64_t at = place->address; at < address && shape.size; at += shape.size) {
        shape = code_shape_at(place->module, at, place->is_thumb);
        if (shape.is_return || shape.jump_target > address ||
            (shape.jump_target && shape.jump_target < place->address))
            return true;
    }
    return false;
}

struct where_place where_function_place(const struct resolver *resolver, uint64_t entry)
{
    struct module *module = resolver->module;
    struct where_place place = where_place_at(module, entry);
    size_t count;
    const struct function_scope *host = scopes_at(module, entry, &count);
    host += count - 1;
    place.is_inlined = false;
    place.position = host->position;
    place.scope_count = MIN(host->scope_count, 1);
    place.scopes = place.scope_count ? &host->scopes[host->scope_count - 1] : NULL;
    if (!place.scopes || !module_arch(module))
        return place;

    Dwarf_Die function = *place.scopes;
    uint64_t body = prologue_arguments_stored(module, &function, entry);
    struct instruction_shape first = code_shape_at(module, entry, place.is_thumb);
    if (body == entry && !resolver->where->skip_prologue && !first.ends_path &&
        !first.may_not_return && !first.jump_target)
        body += first.size; /* clang may give no locations at the mark for indirect branches. */
    if (must_skip_prologue(resolver, place.scopes, entry, body) && !may_bypass(&place, body)) {
        place.address = body;
        host = scopes_at(module, body, &count);
        place.position = host[count - 1].position;
    }
    return place;
}
