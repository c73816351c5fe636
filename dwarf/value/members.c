/* What a struct, union or enum lists. */
#include "base/alloc.h"
#include "dwarf/machine/cell.h"
#include "dwarf/machine/expression.h"
#include "dwarf/machine/loclist.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/value/described_array.h"

struct listing {
    const void *items;
    size_t count;
    Dwarf_Die variant_part; /* Zeroed if there is none. */
};

/* False if it takes more than adding a constant to the object's address. */
static bool find_byte_offset(struct module *module, Dwarf_Die *die, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    *offset = 0;
    if (!dwarf_attr_integrate(die, DW_AT_data_member_location, &attribute) ||
        attribute_number(&attribute, offset))
        return true;
    const struct expression *expression = &location_list_of(module, &attribute)->otherwise;
    struct operation operation;
    if (!expression_only_operation(expression, &operation) || operation.code != DW_OP_plus_uconst)
        return false;
    *offset = operation.operands[0];
    return true;
}

static struct member member_from_die(struct module *module, Dwarf_Die *die)
{
    struct member member = {
        .type = type_of_die(module, die),
        .bit_size = die_number(die, DW_AT_bit_size, 0),
        .is_base = dwarf_tag(die) == DW_TAG_inheritance,
        .die = *die,
    };
    member.name = member.is_base ? member.type->name : dwarf_diename(die);
    uint64_t byte_offset;
    member.is_computed = !find_byte_offset(module, die, &byte_offset);
    member.bit_offset = 8 * byte_offset + die_number(die, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) /* DWARF 2 counts from the top of a storage unit. */
        member.bit_offset += 8 * die_number(die, DW_AT_byte_size, member.type->size) -
                             die_number(die, DW_AT_bit_offset, 0) - member.bit_size;
    return member;
}

static bool is_data_member(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
           !dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_external);
}

/* gfortran keeps the length of a string `name` in a component `_name_length`, and only that name
 * links the two. The lengths are in the order of their strings. */
static void link_lengths(struct module *module, UT_array *members)
{
    size_t next = 0, count = utarray_len(members);
    ARRAY_EACH(struct member, string, members) {
        Dwarf_Die pointer = string->type->die;
        if (!type_is_pointed_string(string->type) || type_of_die(module, &pointer)->count)
            continue;
        AUTO_FREE char *name = xasprintf("_%s_length", string->name ?: "");
        while (next < count &&
               strcmp(ARRAY_AT(struct member, members, next)->name ?: "", name) != 0)
            next++;
        if (next == count)
            return;
        struct type *type = arena_copy(memo_arena(module), string->type, sizeof *type);
        type->length_distance =
            (int64_t)(ARRAY_AT(struct member, members, next)->bit_offset - string->bit_offset);
        string->type = type;
    }
}

static const struct listing *members_of(struct module *module, Dwarf_Die parent)
{
    static const struct memo_kind kind = { sizeof(struct listing) };
    bool is_new;
    struct listing *listing = memo_record(module, &kind, (uintptr_t)parent.addr, &is_new);
    if (!is_new)
        return listing;
    AUTO_ARRAY UT_array members = ARRAY_OF(struct member);
    DIE_EACH_CHILD(child, &parent) {
        if (dwarf_tag(&child) == DW_TAG_variant_part)
            listing->variant_part = child;
        if (!is_data_member(&child))
            continue;
        struct member member = member_from_die(module, &child);
        utarray_push_back(&members, &member);
    }
    link_lengths(module, &members);
    listing->items = memo_keep_array(module, &members, &listing->count);
    return listing;
}

const struct member *type_members(const struct type *type, size_t *count)
{
    *count = type->member_count;
    if (*count || !type->module || !type_has_members(type))
        return type->members;
    const struct listing *listing = members_of(type->module, type->die);
    *count = listing->count;
    return listing->items;
}

bool type_is_unsized(const struct type *type)
{
    for (int depth = 0;
         depth < TYPE_MAX_DEPTH && type->is_rust && type->kind == TYPE_STRUCT && !type->is_fitted;
         depth++) {
        size_t count;
        const struct member *members = type_members(type, &count);
        if (!count)
            return !strncmp(type->name + (*type->name == '('), "dyn ", strlen("dyn "));
        type = members[count - 1].type;
    }
    return false;
}

/* The one member of a variant, or of the part that holds the variants. Ada's variants may have
 * more, or variants of their own, and are then not read. */
static const struct member *only_member(struct module *module, Dwarf_Die parent)
{
    const struct listing *listing = members_of(module, parent);
    return listing->count == 1 && !listing->variant_part.addr ? listing->items : NULL;
}

bool type_has_variants(const struct type *type, const struct member **discriminant)
{
    if (!type->module || type->kind != TYPE_STRUCT)
        return false;
    Dwarf_Die part = members_of(type->module, type->die)->variant_part;
    if (part.addr)
        *discriminant = only_member(type->module, part);
    return part.addr;
}

/* A constant of up to 128 bits. Only a signed form is extended with its sign. */
static uint128_t wide_constant(Dwarf_Attribute *attribute)
{
    const struct cell_type widest = { .kind = CELL_UNSIGNED, .width = 128 };
    Dwarf_Block block;
    uint64_t number = 0;
    if (dwarf_formblock(attribute, &block) == 0)
        return cell_load(widest, block.data, block.length).bits;
    attribute_number(attribute, &number);
    return attribute_is_signed(attribute) ? (uint128_t)(int64_t)number : number;
}

static int128_t as_type(const struct type *type, uint128_t bits)
{
    struct cell_type cell = { .kind = type->is_signed ? CELL_SIGNED : CELL_UNSIGNED,
                              .width = type_is_scalar(type) ? 8 * (unsigned)type->size : 128 };
    return cell_integer(cell_make(cell, bits));
}

static bool is_inhabited(const struct type *type, unsigned depth);

static bool has_inhabited_variant(const struct type *type, Dwarf_Die part, unsigned depth)
{
    DIE_EACH_CHILD(variant, &part) {
        const struct member *held =
            dwarf_tag(&variant) == DW_TAG_variant ? only_member(type->module, variant) : NULL;
        if (held && is_inhabited(held->type, depth + 1))
            return true;
    }
    return false;
}

/* Whether a Rust type can have a value: `!` and an enum without variants cannot, nor what holds
 * one of them. */
static bool is_inhabited(const struct type *type, unsigned depth)
{
    static const struct memo_kind kind = { sizeof(bool) };
    if (depth > TYPE_MAX_DEPTH || !type->module)
        return true;
    if (type->kind == TYPE_ARRAY)
        return type->count == 0 || is_inhabited(type->target, depth + 1);
    if (type->kind != TYPE_STRUCT)
        return true;

    bool is_new;
    bool *is_empty = memo_record(type->module, &kind, (uintptr_t)type->die.addr, &is_new);
    if (is_new) {
        const struct listing *listing = members_of(type->module, type->die);
        const struct member *members = listing->items;
        *is_empty = listing->variant_part.addr
                        ? !has_inhabited_variant(type, listing->variant_part, depth)
                        : !strcmp(type->name, "!");
        for (size_t i = 0; i < listing->count; i++)
            *is_empty |= !is_inhabited(members[i].type, depth + 1);
    }
    return !*is_empty;
}

/* LLVM writes a signed discriminant in the fewest bytes that hold it, in a form that has no sign.
 */
static int128_t discriminant_of(Dwarf_Attribute *attribute, const struct type *type, bool is_rust)
{
    uint128_t bits = wide_constant(attribute);
    unsigned form = is_rust && type->is_signed ? attribute->form : 0;
    if (form == DW_FORM_data1)
        bits = (uint128_t)(int8_t)bits;
    else if (form == DW_FORM_data2)
        bits = (uint128_t)(int16_t)bits;
    else if (form == DW_FORM_data4)
        bits = (uint128_t)(int32_t)bits;
    else if (form == DW_FORM_data8)
        bits = (uint128_t)(int64_t)bits;
    return as_type(type, bits);
}

const struct member *type_variant(const struct type *type, int128_t discriminant)
{
    Dwarf_Die part = members_of(type->module, type->die)->variant_part;
    const struct member *selector = only_member(type->module, part);
    bool is_rust = die_language(&part) == DW_LANG_Rust;
    if (!selector && !is_rust) /* Ada's is a member of the record itself, and is not read. */
        return NULL;
    const struct member *otherwise = NULL;
    size_t default_count = 0;
    DIE_EACH_CHILD(variant, &part) {
        if (dwarf_tag(&variant) != DW_TAG_variant)
            continue;
        if (dwarf_hasattr(&variant, DW_AT_discr_list)) /* Ada's ranges, which are not read. */
            return NULL;
        /* rustc lists variants that cannot exist, with no discriminant or with another's. */
        const struct member *held = only_member(type->module, variant);
        if (is_rust && held && !is_inhabited(held->type, 0))
            continue;
        Dwarf_Attribute attribute;
        if (!dwarf_attr(&variant, DW_AT_discr_value, &attribute)) {
            otherwise = held;
            default_count++;
        } else if (selector &&
                   discriminant_of(&attribute, selector->type, is_rust) == discriminant) {
            return held;
        }
    }
    return default_count == 1 ? otherwise : NULL;
}

const struct member *type_variant_at(const struct type *type, size_t index)
{
    Dwarf_Die part = members_of(type->module, type->die)->variant_part;
    DIE_EACH_CHILD(variant, &part)
        if (dwarf_tag(&variant) == DW_TAG_variant && index-- == 0)
            return only_member(type->module, variant);
    return NULL;
}

const struct enumerator *type_enumerators(const struct type *type, size_t *count)
{
    static const struct memo_kind kind = { sizeof(struct listing) };
    *count = 0;
    if (!type->module || type->kind != TYPE_ENUM)
        return NULL;
    bool is_new;
    Dwarf_Die parent = type->die;
    struct listing *listing = memo_record(type->module, &kind, (uintptr_t)parent.addr, &is_new);
    if (is_new) {
        AUTO_ARRAY UT_array enumerators = ARRAY_OF(struct enumerator);
        DIE_EACH_CHILD(child, &parent) {
            Dwarf_Attribute attribute;
            struct enumerator enumerator = { .name = dwarf_diename(&child) };
            if (!enumerator.name || !dwarf_attr(&child, DW_AT_const_value, &attribute))
                continue;
            enumerator.number = as_type(type, wide_constant(&attribute));
            utarray_push_back(&enumerators, &enumerator);
        }
        listing->items = memo_keep_array(type->module, &enumerators, &listing->count);
    }
    *count = listing->count;
    return listing->items;
}
