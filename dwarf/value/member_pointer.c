/* Pointers to members, as the Itanium ABI has them. */
#include "base/alloc.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/value/dynamic.h"

enum {
    PARTS_MAX_VISITS = 1000
};

/* The search for the member that lies `offset` bytes into a class, or for the virtual function in
 * `slot` of the base class that does. */
struct quest {
    struct evaluator *evaluator;
    const struct type *data_type; /* NULL for a function. */
    uint64_t slot;
    unsigned visits;
};

static bool is_in_slot(Dwarf_Die *function, uint64_t slot)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    return dwarf_attr(function, DW_AT_vtable_elem_location, &attribute) &&
           *(dwarf_diename(function) ?: "~") != '~' &&
           dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 &&
           operations->atom == DW_OP_constu && operations->number == slot;
}

static const char *own_function(const struct quest *quest, const struct type *class)
{
    Dwarf_Die die = class->die;
    DIE_EACH_CHILD(child, &die)
        if (dwarf_tag(&child) == DW_TAG_subprogram && is_in_slot(&child, quest->slot))
            return dwarf_diename(&child);
    return NULL;
}

/* Members of a union may share both place and type, and then none is named. */
static const char *own_data(const struct quest *quest, const struct type *class, uint64_t offset)
{
    size_t count, matches = 0;
    const struct member *members = type_members(class, &count);
    const char *name = NULL;
    for (const struct member *member = members; member < members + count; member++) {
        if (member->is_base || member->bit_offset != 8 * offset ||
            strcmp(type_own_name(member->type), type_own_name(quest->data_type)) != 0)
            continue;
        name = member->name;
        matches++;
    }
    return matches == 1 ? name : NULL;
}

static const char *find_name(struct quest *quest, const struct type *class, uint64_t offset)
{
    class = type_complete(quest->evaluator, class);
    const char *name = quest->data_type ? own_data(quest, class, offset)
                       : offset == 0    ? own_function(quest, class)
                                        : NULL;
    if (name)
        return evaluator_printf(quest->evaluator, "&%s::%s", type_own_name(class), name);
    size_t count;
    const struct member *members = type_members(class, &count);
    for (size_t i = 0; i < count && !name && ++quest->visits < PARTS_MAX_VISITS; i++)
        if (members[i].is_base && !members[i].is_computed && members[i].bit_offset / 8 <= offset)
            name = find_name(quest, members[i].type, offset - members[i].bit_offset / 8);
    return name;
}

static const char *name_of_code(struct evaluator *evaluator, uint64_t address)
{
    address &= evaluator->view->arch->abi->code_address_mask;
    struct module *module = modules_find(evaluator->modules, address);
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    if (!symbol || symbol->address != address)
        return NULL;
    AUTO_FREE char *name = symbol_demangle(symbol->name, false);
    return evaluator_printf(evaluator, "&%s", name);
}

static const char *name_of_function(const struct value *pointer, const struct type *class)
{
    struct evaluator *evaluator = pointer->evaluator;
    const struct value *first = value_part(pointer, 0), *second = value_part(pointer, 1);
    if (!value_is_number(first) || !value_is_number(second))
        return NULL;
    const struct arch *arch = evaluator->view->arch;
    uint64_t function = low_bits((uint64_t)value_integer(first), 8U * arch->address_size);
    uint64_t adjustment = (uint64_t)value_integer(second);
    bool in_adjustment = arch->abi->marks_virtual_in_adjustment;
    if (!((in_adjustment ? adjustment : function) & 1))
        return function ? name_of_code(evaluator, function) : "nullptr";
    struct quest quest = { evaluator, .slot = function / arch->address_size };
    return find_name(&quest, class, adjustment >> in_adjustment);
}

const char *value_member_pointer_name(const struct value *pointer)
{
    Dwarf_Die die = pointer->type->die;
    if (!die_follow(&die, DW_AT_containing_type, &die))
        return NULL;
    const struct type *class = type_from_die(pointer->type->module, &die);
    if (!class->module)
        return NULL;
    if (pointer->type->kind == TYPE_STRUCT)
        return name_of_function(pointer, class);
    if (value_integer(pointer) == -1)
        return "nullptr";
    struct quest quest = { pointer->evaluator, .data_type = pointer->type->target };
    return find_name(&quest, class, (uint64_t)value_integer(pointer));
}
