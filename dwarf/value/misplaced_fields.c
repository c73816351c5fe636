/* Descriptions of a whole variable that may be those of only some of its fields. */
#include <dwarf.h>

#include "dwarf/module/effect.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/value/misplaced.h"

enum {
    GO_SPLIT_WORDS = 4 /* Go keeps any larger variable whole. */
};

struct field {
    uint64_t start, end;
};

/* The last field to begin at or before `offset`, however deep it is nested. */
static struct field field_at(const struct type *type, uint64_t offset)
{
    uint64_t start = 0;
    for (unsigned depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
        size_t count = 0;
        const struct member *members = type_has_members(type) ? type_members(type, &count) : NULL;
        while (count > 0 && start + members[count - 1].bit_offset / 8 > offset)
            count--;
        if (count > 0) {
            start += members[count - 1].bit_offset / 8;
            type = members[count - 1].type;
        } else if ((type->kind == TYPE_COMPLEX || type->kind == TYPE_ARRAY) && type->size &&
                   type->target->size) {
            uint64_t inside = MIN(offset - start, type->size - 1);
            type = type->target;
            start += inside - inside % type->size;
        } else {
            break;
        }
    }
    return (struct field){ start, start + type->size };
}

/* Whether the pieces end with the last field, and each that has a place is one field. */
static bool pieces_match_fields(const struct expression *expression, const struct type *type)
{
    uint64_t offset = 0;
    bool has_place = false;
    struct operation operation;
    for (size_t at = 0; expression_next(expression, &at, &operation);) {
        bool is_piece = operation.meaning == DW_OP_piece;
        if (is_piece && has_place) {
            struct field field = field_at(type, offset);
            if (field.start != offset || field.end != offset + operation.operands[0])
                return false;
        }
        offset += is_piece ? operation.operands[0] : 0;
        has_place = !is_piece;
    }
    return offset <= type->size &&
           (offset ?: field_at(type, 0).end) >= field_at(type, type->size).end;
}

/* Go splits a variable into its fields, and lists only those that the code uses, with no gaps for
 * the others, and none or wrong ones for padding. It can list a field twice, and does not call a
 * lone one a piece. */
bool go_shifts_pieces(const struct claim *claim)
{
    const struct variable *variable = claim->variable;
    const struct expression *expression = claim->expression;
    Dwarf_Die die = variable->die;
    const struct type *type = variable->type;
    if (!variable->locations->is_list || type_is_scalar(type) || die_language(&die) != DW_LANG_Go)
        return false;
    bool is_kept_whole = type->size > (uint64_t)GO_SPLIT_WORDS * expression->address_size ||
                         die_producer_has(&die, " -N");
    if (is_kept_whole && expression_only_operation(expression, &(struct operation){ 0 }))
        return false;
    return !pieces_match_fields(expression, type);
}

static bool is_one_field(const struct type *type)
{
    const struct member *discriminant = NULL;
    if (type_has_variants(type, &discriminant))
        return discriminant && discriminant->type->size == type->size;
    return field_at(type, 0).end == type->size;
}

/* Where all that is left of a variable is one field, which holds a constant float or 128-bit
 * number, LLVM gives that as the variable's value. */
const char *misplaced_constant_because(const struct variable *variable)
{
    Dwarf_Die die = variable->die;
    const struct type *type = variable->type;
    if (type_is_scalar(type) || type->size <= sizeof(float) || is_one_field(type) ||
        !die_producer_has(&die, "clang"))
        return NULL;
    return "LLVM does not say which of its fields the constant is";
}

/* From where on a register that an entry gives for `size` bytes may hold fewer: behind a narrower
 * move that begins the entry, or any change within it. */
static uint64_t narrowed_at(struct module *module, const struct location_list *list,
                            const struct location_entry *entry, unsigned dwarf, uint64_t size)
{
    bool follows = entry > list->entries && entry->start - entry[-1].end <= INSTRUCTION_MAX_SIZE;
    struct frame_effect effect = { .size = 1 };
    for (uint64_t at = follows ? entry[-1].start : entry->start; at < entry->end && effect.size;) {
        effect = module_effect_at(module, at);
        at += effect.size;
        bool is_narrow = effect.moved_size && effect.moved_size < size;
        if (effect.kind != EFFECT_CALL && effect.written >> dwarf & 1 &&
            (at > entry->start || (at == entry->start && is_narrow)))
            return at;
    }
    return UINT64_MAX;
}

/* The earliest such place for any register that holds several fields. */
static uint64_t first_narrowing(const struct variable *variable, const struct location_entry *entry)
{
    const struct type *type = variable->type;
    uint64_t first = UINT64_MAX, start = 0, last_end = field_at(type, type->size).end;
    struct operation place, next;
    for (size_t at = 0; expression_next(&entry->expression, &at, &place);) {
        start += place.meaning == DW_OP_piece ? place.operands[0] : 0;
        if (place.meaning != DW_OP_regx || place.operands[0] >= 64)
            continue;
        bool is_piece = expression_next(&entry->expression, &(size_t){ at }, &next) &&
                        next.meaning == DW_OP_piece;
        uint64_t end = is_piece ? MIN(start + next.operands[0], last_end) : last_end;
        if (field_at(type, end - 1).start > start)
            first = MIN(first, narrowed_at(variable->module, variable->locations, entry,
                                           (unsigned)place.operands[0], end - start));
    }
    return first;
}

/* gcc gives a register for several fields after it has cut that down to the one that is needed. */
bool gcc_may_have_narrowed(const struct claim *claim)
{
    const struct variable *variable = claim->variable;
    const struct expression *expression = claim->expression;
    static const struct memo_kind kind = { sizeof(uint64_t) };
    if (expression->from_llvm || !type_has_members(variable->type) ||
        expression == &variable->locations->otherwise)
        return false;
    bool is_new;
    uint64_t *first = memo_record(variable->module, &kind, (uintptr_t)expression, &is_new);
    if (is_new)
        *first =
            first_narrowing(variable, CONTAINER_OF(expression, struct location_entry, expression));
    return claim->frame->lookup_pc >= *first;
}
