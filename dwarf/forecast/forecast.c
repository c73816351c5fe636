#include "dwarf/forecast/forecast.h"

enum {
    GENERAL_DWARF_END = 32, /* Segment bases and the like come later. */
    VECTOR_SIZE = 16,
    SHORT_ARRAY_SIZE = 256, /* Of characters, which is read whole. */
};

struct forecast forecast_new(struct evaluator *evaluator, struct frame *frame)
{
    return (struct forecast){ evaluator, frame, .reads = ARRAY_OF(struct foreseen_read) };
}

void forecast_free(struct forecast *forecast)
{
    array_free(&forecast->reads);
}

void forecast_read(struct forecast *forecast, const struct term *address, uint64_t size)
{
    forecast->is_doubtful |= !address;
    if (term_is_computable(address))
        utarray_push_back(&forecast->reads, (&(struct foreseen_read){ address, size }));
}

struct part forecast_register(struct forecast *forecast, uint64_t dwarf, uint64_t bit_size)
{
    const struct reg_layout *layout = reg_layout_baseline(forecast->evaluator->view->arch);
    const struct reg *reg = dwarf <= INT16_MAX ? reg_by_dwarf(layout, (unsigned)dwarf) : NULL;
    if (reg && reg->regset == REGSET_GENERAL && dwarf < GENERAL_DWARF_END) {
        struct arena *arena = forecast_arena(forecast);
        uint64_t width = UINT64_C(8) * reg->size;
        const struct term *term = reg == layout->pc ? term_number(arena, forecast->frame->pc)
                                                    : term_register(arena, reg->number);
        bool is_changed_by_return = forecast->returned && (reg == layout->pc || reg == layout->sp);
        bool is_too_narrow = bit_size != PIECE_WHOLE && bit_size > width;
        return (struct part){ false, is_changed_by_return || is_too_narrow ? NULL : term,
                              bit_size == PIECE_WHOLE ? width : bit_size };
    }
    forecast->is_doubtful |=
        !reg || reg->size != VECTOR_SIZE || bit_size > UINT64_C(8) * VECTOR_SIZE;
    return (struct part){ .bit_size = bit_size };
}

static uint64_t bit_size_of(struct prospect prospect)
{
    return prospect.bit_size ?: 8 * prospect.type->size;
}

static void read_bits(struct forecast *forecast, struct prospect prospect, uint64_t count)
{
    uint64_t offset = prospect.bit_offset;
    for (size_t i = 0; i < prospect.part_count && count > 0; i++) {
        const struct part *part = &prospect.parts[i];
        uint64_t passed = MIN(offset, part->bit_size), here = MIN(count, part->bit_size - passed);
        if (here > 0 && part->is_in_memory)
            forecast_read(
                forecast,
                term_apply_number(forecast_arena(forecast), part->term, AGENT_ADD, offset / 8),
                (offset % 8 + here + 7) / 8);
        offset -= passed;
        count -= here;
    }
}

void prospect_read(struct forecast *forecast, struct prospect prospect)
{
    read_bits(forecast, prospect, bit_size_of(prospect));
}

/* As value_load, which tries the first bit of each piece of an aggregate. */
static struct prospect load(struct forecast *forecast, struct prospect prospect)
{
    const struct type *type = prospect.type;
    forecast->is_doubtful |= type->is_dynamic;
    if (type_is_scalar(type) || (prospect.part_count > 1 && type->size > 0))
        prospect_read(forecast, prospect);
    else if (type->kind != TYPE_FUNCTION && type->kind != TYPE_VOID)
        read_bits(forecast, prospect, 1);
    return prospect;
}

struct prospect prospect_of_parts(struct forecast *forecast, const struct type *type,
                                  const struct part *parts, size_t count)
{
    const struct part *copy = arena_copy(forecast_arena(forecast), parts, count * sizeof *parts);
    return load(forecast, (struct prospect){ type, copy, .part_count = count });
}

struct prospect prospect_at(struct forecast *forecast, const struct type *type,
                            const struct term *address)
{
    return prospect_of_parts(forecast, type, &(struct part){ true, address, PIECE_WHOLE }, 1);
}

struct prospect prospect_of_number(struct forecast *forecast, const struct type *type,
                                   const struct term *number)
{
    return prospect_of_parts(forecast, type, &(struct part){ false, number, PIECE_WHOLE }, 1);
}

struct prospect prospect_unforeseen(struct forecast *forecast, const struct type *type)
{
    forecast->is_doubtful = true;
    return prospect_of_number(forecast, type, NULL);
}

struct prospect prospect_inside(struct forecast *forecast, struct prospect whole,
                                const struct type *type, uint64_t bit_offset, uint64_t bit_size)
{
    return load(forecast, (struct prospect){ type, whole.parts, whole.part_count,
                                             whole.bit_offset + bit_offset, .bit_size = bit_size });
}

struct prospect prospect_member(struct forecast *forecast, struct prospect whole,
                                const struct member *member)
{
    const struct type *type = member->type;
    if (member->is_computed)
        return prospect_unforeseen(forecast, type);
    return prospect_inside(forecast, whole, type, member->bit_offset,
                           type_is_scalar(type) ? MIN(member->bit_size, 8 * type->size) : 0);
}

/* The one part that holds all of it, and where in that it starts. */
static struct part only_part(struct prospect prospect, uint64_t *offset)
{
    *offset = prospect.bit_offset;
    for (size_t i = 0; i < prospect.part_count; i++) {
        struct part part = prospect.parts[i];
        if (*offset < part.bit_size)
            return bit_size_of(prospect) <= part.bit_size - *offset ? part : (struct part){ 0 };
        *offset -= part.bit_size;
    }
    return (struct part){ .term = &term_absent };
}

const struct term *prospect_bits(struct forecast *forecast, struct prospect prospect)
{
    struct arena *arena = forecast_arena(forecast);
    uint64_t offset, bits = bit_size_of(prospect);
    struct part part = only_part(prospect, &offset);
    const struct term *term = part.term;
    if (!term_is_computable(term))
        return term;
    if (part.is_in_memory) {
        uint64_t size = 1;
        while (8 * size < offset % 8 + bits && size < sizeof(uint64_t))
            size *= 2;
        term = term_load(arena, term_apply_number(arena, term, AGENT_ADD, offset / 8), size);
        offset %= 8;
    }
    if (!type_is_scalar(prospect.type) || offset + bits > 64)
        return NULL;
    return term_extend(arena, term_apply_number(arena, term, AGENT_RSH_UNSIGNED, offset), bits,
                       prospect.type->is_signed && prospect.type->kind != TYPE_FLOAT);
}

const struct term *prospect_integer(struct forecast *forecast, struct prospect prospect)
{
    bool is_integer = prospect.type->kind != TYPE_FLOAT && prospect.type->size <= sizeof(uint64_t);
    return is_integer ? prospect_bits(forecast, prospect) : NULL;
}

const struct term *prospect_address(struct forecast *forecast, struct prospect prospect)
{
    uint64_t offset;
    struct part part = only_part(prospect, &offset);
    if (part.term == &term_absent)
        return part.term;
    if (!part.is_in_memory || prospect.bit_size > 0 || offset % 8 != 0)
        return NULL;
    return term_apply_number(forecast_arena(forecast), part.term, AGENT_ADD, offset / 8);
}

void prospect_read_string(struct forecast *forecast, struct prospect prospect)
{
    const struct type *type = prospect.type;
    if ((type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY) || type->target->size != 1)
        forecast->is_doubtful = true;
    else if (type->kind == TYPE_POINTER)
        forecast_read(forecast, prospect_integer(forecast, prospect), 0);
    else if (type->is_incomplete || type->size > SHORT_ARRAY_SIZE)
        forecast_read(forecast, prospect_address(forecast, prospect), 0);
    else
        prospect_read(forecast, prospect);
}
