#include "dwarf/source/die.h"
#include "dwarf/value/type.h"

enum {
    ALIGNMENT_MAX_VISITS = 100000
};

/* The largest power of two that divides both. The first is one. */
static uint64_t within(uint64_t alignment, uint64_t number)
{
    return number ? MIN(alignment, number & -number) : alignment;
}

static uint64_t alignment_of(struct evaluator *evaluator, const struct type *type, unsigned depth,
                             unsigned *visits);

/* A packed struct shows only in members that are out of line, or in its size. */
static uint64_t alignment_of_members(struct evaluator *evaluator, const struct type *type,
                                     unsigned depth, unsigned *visits)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    uint64_t widest = 1, packing = TYPE_MAX_SIZE;
    for (size_t i = 0; i < count && depth < TYPE_MAX_DEPTH && ++*visits < ALIGNMENT_MAX_VISITS;
         i++) {
        Dwarf_Die die = members[i].die;
        uint64_t own = (die.addr ? die_number(&die, DW_AT_alignment, 0) : 0)
                           ?: alignment_of(evaluator, members[i].type, depth + 1, visits);
        if (!members[i].bit_size && members[i].bit_offset / 8 % own)
            packing = within(packing, members[i].bit_offset / 8);
        widest = MAX(widest, own);
    }
    return within(MIN(widest, packing), type->size);
}

static uint64_t alignment_of(struct evaluator *evaluator, const struct type *type, unsigned depth,
                             unsigned *visits)
{
    type = type_complete_cheaply(evaluator, type);
    Dwarf_Die die = type->die;
    uint64_t stated = type->module ? die_number(&die, DW_AT_alignment, 0) : 0;
    if (stated)
        return stated;
    if (type_has_members(type))
        return alignment_of_members(evaluator, type, depth, visits);
    if ((type->kind == TYPE_ARRAY && !type->is_vector) || type->kind == TYPE_COMPLEX)
        return alignment_of(evaluator, type->target, depth, visits);
    const struct arch *arch = evaluator->view->arch;
    if (arch->abi->aligns_to_words && type->size == sizeof(uint64_t) && !type->is_vector)
        return arch->address_size;
    return within(TYPE_MAX_SIZE, type->size ?: 1);
}

uint64_t type_alignment(struct evaluator *evaluator, const struct type *type)
{
    return alignment_of(evaluator, type, 0, &(unsigned){ 0 });
}
