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

const struct type *type_trait_object(const struct type *wide_pointer)
{
    size_t count;
    const struct member *halves = type_members(wide_pointer, &count);
    if (count != 2 || halves[0].type->kind != TYPE_POINTER ||
        halves[1].type->kind != TYPE_POINTER || strcmp(halves[1].name ?: "", "vtable") != 0)
        return NULL;
    return type_is_unsized(halves->type->target) ? halves->type->target : NULL;
}

/* What a vtable says of the `dyn Trait`. */
struct tail {
    const struct type *type; /* NULL if it is not known. */
    uint64_t size, alignment;
};

/* rustc describes an unsized struct as if its tail had no size and needed no alignment. Sets *size,
 * which is known even where the tail's type is not. */
static const struct type *fit(struct evaluator *evaluator, const struct type *type,
                              const struct tail *tail, uint64_t *size)
{
    size_t count;
    const struct member *declared = type_members(type, &count);
    *size = tail->size;
    if (!count)
        return tail->type ?: type;
    struct member *members = arena_copy(&evaluator->arena, declared, count * sizeof *members);
    struct member *last = &members[count - 1];
    uint64_t offset = roundup(last->bit_offset / 8, tail->alignment);
    uint64_t alignment = MAX(type_alignment(evaluator, type), tail->alignment);
    last->bit_offset = 8 * offset;
    last->type = fit(evaluator, last->type, tail, size);

    struct type *fitted = arena_copy(&evaluator->arena, type, sizeof *fitted);
    fitted->size = *size = roundup(offset + *size, alignment);
    fitted->members = members;
    fitted->member_count = count;
    fitted->is_fitted = true;
    return fitted;
}

const struct value *value_trait_object(const struct value *wide_pointer)
{
    struct evaluator *evaluator = wide_pointer->evaluator;
    const struct type *declared = type_trait_object(wide_pointer->type);
    uint64_t live_reads = evaluator->view->live_reads, words[VTABLE_WORDS], size;
    const struct value *pointer = value_part(wide_pointer, 0),
                       *vtable = value_part(wide_pointer, 1);
    const struct value *unknown = value_is_number(pointer) ? vtable : pointer;
    if (!value_is_number(unknown))
        return value_unknown_like(unknown, declared);
    uint64_t table = (uint64_t)value_integer(vtable);
    if (!view_read_words(evaluator->view, table, words, VTABLE_WORDS) ||
        __builtin_popcountll(words[VTABLE_ALIGNMENT]) != 1 ||
        words[VTABLE_ALIGNMENT] > UINT32_MAX || words[VTABLE_SIZE] > TYPE_MAX_SIZE / 2)
        return value_derive_untold(pointer, declared);
    const struct type *owner = owner_of_vtable(evaluator, table);
    struct tail tail = { owner && owner->size == words[VTABLE_SIZE] ? owner : NULL,
                         words[VTABLE_SIZE], words[VTABLE_ALIGNMENT] };
    const struct type *type = fit(evaluator, declared, &tail, &size);
    if (type == declared)
        return value_derive_untold(pointer, declared);
    return value_load(value_derive_at(pointer, type, (uint64_t)value_integer(pointer)), live_reads);
}
