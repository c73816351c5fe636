#include "stub/session/plan_reads.h"

#include "dwarf/expr/printer.h"
#include "dwarf/value/dynamic.h"
#include "protocol/agent/programs.h"
#include "stub/session/plan_code.h"

enum {
    WALK_MAX_STEPS = 4000,
    WALK_MAX_DEPTH = 16,
    MERGED_MAX_GAP = 64, /* Bytes that nobody needs cost less than another read. */
    STRING_MIN_SIZE = 32,
    ALIGNMENT = 8,
};

/* This follows stub/present/value_cursor.c. */
struct walk {
    struct forecast *forecast;
    bool follows_pointers;
    unsigned steps, depth;
};

static void visit_whole(struct walk *walk, struct prospect prospect);
static void visit(struct walk *walk, struct prospect prospect);

/* Whether its members are all that is shown of it. */
static bool is_plain_struct(struct evaluator *evaluator, const struct type *type)
{
    const struct member *discriminant;
    return !type->is_incomplete && !type_has_variants(type, &discriminant) &&
           !printer_for(evaluator, type) && !type_may_be_polymorphic(evaluator, type);
}

static void visit_members(struct walk *walk, struct prospect whole)
{
    struct forecast *forecast = walk->forecast;
    size_t count;
    const struct member *members = type_members(whole.type, &count);
    forecast->is_doubtful |= !is_plain_struct(forecast->evaluator, whole.type);
    for (size_t i = 0; i < count && !forecast->is_doubtful; i++)
        visit(walk, prospect_member(forecast, whole, &members[i]));
}

static void visit_elements(struct walk *walk, struct prospect array)
{
    const struct type *type = array.type->target;
    if (type->is_character && array.type->is_incomplete && walk->follows_pointers)
        prospect_read_string(walk->forecast, array);
    if (type->kind < TYPE_POINTER)
        return;
    for (uint64_t i = 0; i < array.type->count && !walk->forecast->is_doubtful; i++)
        visit(walk, prospect_inside(walk->forecast, array, type, 8 * i * type->size, 0));
}

static void visit_target(struct walk *walk, struct prospect pointer)
{
    struct forecast *forecast = walk->forecast;
    const struct type *target = pointer.type->target;
    forecast->is_doubtful |= printer_for(forecast->evaluator, pointer.type) ||
                             type_may_be_polymorphic(forecast->evaluator, target);
    if (pointer.type->kind == TYPE_REFERENCE)
        visit_whole(walk, prospect_at(forecast, target, prospect_integer(forecast, pointer)));
    else if (target->is_character)
        prospect_read_string(forecast, pointer);
}

static void visit(struct walk *walk, struct prospect prospect)
{
    enum type_kind kind = prospect.type->kind;
    walk->forecast->is_doubtful |=
        ++walk->steps > WALK_MAX_STEPS || walk->depth > WALK_MAX_DEPTH || prospect.type->is_dynamic;
    if (walk->forecast->is_doubtful)
        return;
    walk->depth++;
    if (kind == TYPE_STRUCT || kind == TYPE_UNION)
        visit_members(walk, prospect);
    else if (kind == TYPE_ARRAY)
        visit_elements(walk, prospect);
    else if ((kind == TYPE_POINTER || kind == TYPE_REFERENCE) && walk->follows_pointers)
        visit_target(walk, prospect);
    walk->depth--;
}

static void visit_whole(struct walk *walk, struct prospect prospect)
{
    if (prospect.part_count == 1 && prospect.parts->term == &term_absent)
        return;
    prospect_read(walk->forecast, prospect);
    visit(walk, prospect);
}

void plan_foresee_showing(struct forecast *forecast, struct prospect prospect)
{
    visit_whole(&(struct walk){ forecast, .follows_pointers = true }, prospect);
}

void plan_foresee_keeping(struct forecast *forecast, struct prospect prospect)
{
    visit_whole(&(struct walk){ .forecast = forecast }, prospect);
}

/* What one trace operation names. */
struct extent {
    const struct term *base; /* NULL for a fixed address. */
    uint64_t offset;
    uint64_t size; /* 0 for a string. */
};

/* Widens `extent` to take in `other`, if they are neighbours. */
static bool absorb(struct extent *extent, struct extent other)
{
    if (!terms_equal(extent->base, other.base))
        return false;
    if (extent->size == 0 || other.size == 0)
        return extent->size == other.size && extent->offset == other.offset;
    bool is_first = (int64_t)(other.offset - extent->offset) >= 0;
    struct extent first = is_first ? *extent : other, second = is_first ? other : *extent;
    uint64_t distance = second.offset - first.offset;
    if (distance > first.size + MERGED_MAX_GAP)
        return false;
    *extent =
        (struct extent){ extent->base, first.offset, MAX(first.size, distance + second.size) };
    return true;
}

static void add_extent(UT_array *extents, struct extent extent)
{
    for (unsigned i = 0; i < utarray_len(extents);) {
        if (absorb(&extent, *ARRAY_AT(struct extent, extents, i))) {
            utarray_erase(extents, i, 1);
            i = 0;
        } else {
            i++;
        }
    }
    utarray_push_back(extents, &extent);
}

/* Whether the way to `address` loads just these bytes, before anything else can fail. */
static bool is_loaded_for(const struct term *address, struct extent extent)
{
    for (const struct term *term = address; term; term = term->operands[0]) {
        uint64_t offset;
        if (extent.size && term_load_size(term) == extent.size &&
            terms_equal(term_split(term->operands[0], &offset), extent.base) &&
            offset == extent.offset)
            return true;
    }
    return false;
}

/* What a program loads is recorded anyway. */
static void drop_loaded(UT_array *extents)
{
    for (unsigned i = utarray_len(extents); i-- > 0;) {
        bool is_loaded = false;
        ARRAY_EACH(struct extent, other, extents)
            is_loaded |= is_loaded_for(other->base, *ARRAY_AT(struct extent, extents, i));
        if (is_loaded)
            utarray_erase(extents, i, 1);
    }
}

/* What each string can have of the record; 0 if there is too little, or it is overfull. */
static uint64_t share_of_strings(const UT_array *extents)
{
    uint64_t taken = 0, strings = 0;
    ARRAY_EACH(const struct extent, extent, extents) {
        taken += PLAN_PIECE_OVERHEAD + (extent->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        taken +=
            (extent->base ? extent->base->loads : 0) * (PLAN_PIECE_OVERHEAD + sizeof(uint64_t));
        strings += extent->size == 0;
    }
    if (taken + strings * STRING_MIN_SIZE > PLAN_RECORD_SIZE)
        return 0;
    if (strings == 0)
        return PLAN_STRING_SIZE;
    return MIN(PLAN_STRING_SIZE, (PLAN_RECORD_SIZE - taken) / strings / ALIGNMENT * ALIGNMENT);
}

static void add_program(struct arena *arena, struct extent extent, uint64_t string_size,
                        struct buffer *collection)
{
    AUTO_BUFFER struct buffer code = { 0 };
    term_emit(&code, extent.base ?: term_number(arena, extent.offset));
    if (extent.base && extent.offset) {
        term_emit(&code, term_number(arena, extent.offset));
        buffer_add_char(&code, AGENT_ADD);
    }
    term_emit(&code, term_number(arena, extent.size ?: string_size));
    buffer_add_char(&code, extent.size ? AGENT_TRACE : AGENT_TRACENZ);
    buffer_add_char(&code, AGENT_END);
    programs_add(collection, &code);
}

bool plan_collect_reads(struct forecast *forecast, struct buffer *collection)
{
    AUTO_ARRAY UT_array extents = ARRAY_OF(struct extent);
    ARRAY_EACH(struct foreseen_read, read, &forecast->reads) {
        struct extent extent = { .size = read->size };
        extent.base = term_split(read->address, &extent.offset);
        if (extent.size > PLAN_RECORD_SIZE ||
            utarray_len(&extents) > PLAN_RECORD_SIZE / PLAN_PIECE_OVERHEAD)
            return false;
        add_extent(&extents, extent);
    }
    drop_loaded(&extents);
    uint64_t string_size = share_of_strings(&extents);
    if (string_size == 0)
        return false;
    ARRAY_EACH(struct extent, extent, &extents)
        add_program(forecast_arena(forecast), *extent, string_size, collection);
    return true;
}
