/* Rust's trait objects. rustc describes each vtable as a variable, whose type names its owner. */
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "dwarf/value/dynamic.h"
#include "dwarf/value/value_private.h"
#include "dwarf/value/variable.h"

enum vtable_word {
    VTABLE_DROP,
    VTABLE_SIZE,
    VTABLE_ALIGNMENT,
    VTABLE_WORDS,
};

struct vtable {
    Dwarf_Die owner;
    bool is_merged; /* The optimiser has given another type the same one. */
};

static const struct memo_kind vtable_kind = { sizeof(struct vtable) };

static void note_vtable(struct evaluator *evaluator, struct module *module, Dwarf_Die *variable)
{
    Dwarf_Die owner;
    uint64_t address;
    if (!die_follow(variable, DW_AT_type, &owner) ||
        !die_follow(&owner, DW_AT_containing_type, &owner) ||
        !value_address(variable_value(evaluator, variable_from_die(module, variable), NULL),
                       &address))
        return;
    bool is_new;
    struct vtable *vtable = memo_record(module, &vtable_kind, address, &is_new);
    if (!vtable->owner.addr)
        vtable->owner = owner;
    vtable->is_merged |= strcmp(type_from_die(module, &vtable->owner)->name,
                                type_from_die(module, &owner)->name) != 0;
}

static void list_vtables(struct evaluator *evaluator, struct module *module)
{
    static const struct memo_kind kind = { 0 };
    bool is_new;
    memo_record(module, &kind, 0, &is_new);
    for (struct unit_cursor at = { .module = module }; is_new && unit_next(&at);) {
        if (die_language(&at.die) != DW_LANG_Rust)
            continue;
        DIE_EACH_CHILD(child, &at.die)
            if (dwarf_tag(&child) == DW_TAG_variable &&
                strstr(dwarf_diename(&child) ?: "", "{vtable}"))
                note_vtable(evaluator, module, &child);
    }
}

/* NULL if it is not known. */
static const struct type *owner_of_vtable(struct evaluator *evaluator, uint64_t address)
{
    struct module *module = modules_find(evaluator->modules, address);
    if (!module)
        return NULL;
    list_vtables(evaluator, module);
    bool is_new;
    struct vtable *vtable = memo_record(module, &vtable_kind, address, &is_new);
    return vtable->owner.addr && !vtable->is_merged ? type_from_die(module, &vtable->owner) : NULL;
}

static bool is_dyn(const struct type *type)
{
    return !strncmp(type->name + (*type->name == '('), "dyn ", strlen("dyn "));
}

/* Where in its target the `dyn Trait` would be without alignment. Its type is NULL if nowhere. */
static struct member find_tail(const struct type *wide_pointer)
{
    size_t count;
    const struct member *halves = type_members(wide_pointer, &count);
    if (count != 2 || halves[0].type->kind != TYPE_POINTER ||
        halves[1].type->kind != TYPE_POINTER || strcmp(halves[1].name ?: "", "vtable") != 0)
        return (struct member){ 0 };
    if (is_dyn(halves->type->target))
        return (struct member){ .type = halves->type->target };
    const struct member *members = type_members(halves->type->target, &count);
    return count && is_dyn(members[count - 1].type) ? members[count - 1] : (struct member){ 0 };
}

const struct type *type_trait_object(const struct type *wide_pointer)
{
    return find_tail(wide_pointer).type;
}

const struct value *value_trait_object(const struct value *wide_pointer)
{
    struct evaluator *evaluator = wide_pointer->evaluator;
    struct member tail = find_tail(wide_pointer->type);
    uint64_t live_reads = evaluator->view->live_reads, words[VTABLE_WORDS];
    const struct value *pointer = value_part(wide_pointer, 0),
                       *vtable = value_part(wide_pointer, 1);
    const struct value *unknown = value_is_number(pointer) ? vtable : pointer;
    if (!value_is_number(unknown))
        return value_unknown_like(unknown, tail.type);
    uint64_t table = (uint64_t)value_integer(vtable);
    const struct type *type = owner_of_vtable(evaluator, table);
    if (!type || !view_read_words(evaluator->view, table, words, VTABLE_WORDS) ||
        words[VTABLE_SIZE] != type->size || !words[VTABLE_ALIGNMENT])
        return value_derive_unknown(pointer, tail.type, VALUE_OPTIMIZED_OUT,
                                    "the debug information gives its vtable no type, or several");
    uint64_t offset = roundup(tail.bit_offset / 8, words[VTABLE_ALIGNMENT]);
    return value_load(value_derive_at(pointer, type, (uint64_t)value_integer(pointer) + offset),
                      live_reads);
}
