#include "dwarf/where/body.h"

#include "dwarf/module/mapping.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/plt.h"
#include "dwarf/module/relocated.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/scopes.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/unwind/cfientry.h"
#include "dwarf/where/code_map.h"

enum {
    STUB_MAX_INSTRUCTIONS = 12,
    PADDING_MAX_SIZE = 64,
    PARTS_MAX_COUNT = 64,
};

static bool cfa_is_based_on(const struct cfi_row *row, const struct reg *reg)
{
    return row && !row->is_damaged && row->cfa.kind == RULE_REGISTER &&
           row->cfa.source == reg->dwarf;
}

static const struct reg_layout *layout_of(struct module *module)
{
    return reg_layout_baseline(module_arch(module));
}

int64_t body_frame_size_at(struct module *module, uint64_t address)
{
    const struct cfi_row *row = cfi_row_at(module, address);
    return cfa_is_based_on(row, layout_of(module)->sp) ? row->cfa.offset : -1;
}

enum frame_state body_frame_at(struct module *module, uint64_t address)
{
    const struct cfi_row *row = cfi_row_at(module, address);
    int64_t grown = body_frame_size_at(module, address) - arch_pushed_size(module_arch(module));
    if (!row || row->is_damaged)
        return FRAME_UNDESCRIBED;
    if (grown > 0 || cfa_is_based_on(row, layout_of(module)->fp))
        return FRAME_STANDS;
    return grown == 0 ? FRAME_ABSENT : FRAME_OTHER;
}

const struct body_part *body_part_at(const struct body *body, uint64_t address)
{
    ARRAY_EACH(struct body_part, part, &body->parts)
        if (span_holds(part->span, address))
            return part;
    return NULL;
}

/* True if that is a new part. */
static bool add_part(struct body *body, uint64_t address, bool is_borrowed)
{
    if (body_part_at(body, address))
        return false;
    struct body_part part = { code_function_around(body->module, address), is_borrowed };
    if (!part.span.end)
        return false;
    if (part.span.end - part.span.start > FUNCTION_MAX_SIZE ||
        utarray_len(&body->parts) == PARTS_MAX_COUNT) {
        body->obscure = address;
        return false;
    }
    utarray_push_back(&body->parts, &part);
    return true;
}

static bool is_thumb_at(const struct body *body, uint64_t address)
{
    enum mapping_kind mapping = mapping_at(body->module, address).kind;
    return mapping ? mapping == MAPPING_THUMB : body->is_thumb;
}

static struct instruction_shape shape_at(const struct body *body, uint64_t address)
{
    return code_shape_at(body->module, address, is_thumb_at(body, address));
}

static bool is_branch(const struct instruction_shape *shape)
{
    return shape->jump_target || shape->is_computed_jump || shape->is_return;
}

/* A jump to a retpoline does what that does. One that the loader aims may lead anywhere. */
static struct body_branch branch_of(const struct body *body, uint64_t address,
                                    const struct instruction_shape *shape)
{
    struct body_branch branch = { address, shape->jump_target, is_thumb_at(body, address),
                                  .is_return = shape->is_return };
    if (!branch.target || body_part_at(body, branch.target))
        return branch;
    struct instruction_shape there = shape_at(body, branch.target);
    if (there.thunk_size || relocated_holds(body->module, address + shape->size - 1))
        branch.target = 0;
    branch.is_return = there.thunk_size && there.is_return;
    return branch;
}

/* What decoding one part shows besides its branches. */
struct findings {
    bool has_switch;
    uint64_t last_stretch; /* From here to the end, each instruction may go on to the next. */
    size_t since_call;     /* Instructions after the last call. */
};

static unsigned marks_at(const struct body *body, struct span span, uint64_t address)
{
    return code_marks_at(body->module, span, body->is_thumb, address);
}

static struct findings list_branches(struct body *body, struct body_part part)
{
    struct findings found = { .last_stretch = part.span.start, .since_call = part.span.end };
    unsigned conditional = 0;
    for (uint64_t at = part.span.start; at < part.span.end; at++) {
        if (!(marks_at(body, part.span, at) & MARK_START))
            continue;
        struct instruction_shape shape = shape_at(body, at);
        if (is_branch(&shape) && !shape.is_table_jump) {
            struct body_branch branch = branch_of(body, at, &shape);
            branch.is_borrowed = part.is_borrowed;
            utarray_push_back(&body->branches, &branch);
        }
        if (!shape.size)
            body->obscure = at;
        if ((shape.ends_path && !conditional) || shape.thunk_size)
            found.last_stretch = at + MAX(shape.size, shape.thunk_size);
        found.has_switch |= shape.is_computed_jump;
        found.since_call = shape.may_not_return ? 0 : found.since_call + 1;
        conditional = conditional ? conditional - 1 : shape.predicates;
        at += shape.thunk_size ? shape.thunk_size - 1 : 0;
    }
    return found;
}

/* A call at the very end, or before a last nop or trap, does not return. */
static bool falls_off_end(const struct body *body, struct span span, const struct findings *found)
{
    struct span stretch = { found->last_stretch, span.end };
    bool is_reached = stretch.start == span.start || span_holds(stretch, body->entry);
    ARRAY_EACH(struct body_branch, branch, &body->branches)
        is_reached |= span_holds(stretch, branch->target) ||
                      (span_holds(span, branch->address) && branch->address >= stretch.start);
    return is_reached && found->since_call > 1 &&
           marks_at(body, span, span.end - 1) & (MARK_START | MARK_INSIDE);
}

/* Adds the function that follows the padding at `address`, unless the CFI has a frame before that
 * and none after. */
static bool fall_into_next(struct body *body, uint64_t address)
{
    for (uint64_t at = address; at - address <= PADDING_MAX_SIZE;) {
        if (code_function_around(body->module, at).end)
            return (body_frame_at(body->module, address - 1) != FRAME_STANDS ||
                    body_frame_at(body->module, at) != FRAME_ABSENT) &&
                   add_part(body, at, true);
        struct instruction_shape shape = shape_at(body, at);
        if (!shape.size || shape.ends_path || is_branch(&shape))
            break;
        at += shape.size;
    }
    return false;
}

/* Whether a symbol says that it is no part of another function. */
static bool stands_alone(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    return symbol && !symbol_is_cold(symbol);
}

/* gcc puts a function's cold part before it, but its unwind entry straight after the function's. */
static struct span possible_cold_part(const struct body *body)
{
    struct cfi_entry entry, next;
    if (!cfi_find_entry(body->module, body->entry, &entry) || !cfi_next_entry(&entry, &next) ||
        !next.in_eh_frame || next.start > entry.start || stands_alone(body->module, next.start) ||
        plt_around(body->module, next.start).end)
        return (struct span){ 0 };
    return (struct span){ next.start, next.end };
}

/* A jump that takes a frame along is no tail call. True if more code is known now. */
static bool follow_jump(struct body *body, uint64_t target)
{
    const struct body_part *part = body_part_at(body, target);
    if (part)
        return code_add_entrance(body->module, part->span, body->is_thumb, target);
    enum frame_state frame = body_frame_at(body->module, target);
    return (frame == FRAME_STANDS || frame == FRAME_OTHER ||
            symbol_is_cold(symbol_at(body->module, target)) ||
            span_holds(possible_cold_part(body), target)) &&
           !plt_around(body->module, target).end &&
           add_part(body, target, stands_alone(body->module, target));
}

/* Lists the branches anew. True if they show more code, so that the list is not complete. */
static bool explore(struct body *body)
{
    bool grew = follow_jump(body, body->entry), has_switch = false;
    utarray_clear(&body->branches);
    for (size_t i = 0; i < utarray_len(&body->parts); i++) {
        struct body_part part = *ARRAY_AT(struct body_part, &body->parts, i);
        struct findings found = list_branches(body, part);
        has_switch |= found.has_switch;
        if (falls_off_end(body, part.span, &found))
            fall_into_next(body, part.span.end);
    }
    ARRAY_EACH(struct body_branch, branch, &body->branches)
        grew |= branch->target && follow_jump(body, branch->target);
    ARRAY_EACH(struct body_part, part, &body->parts)
        grew |= has_switch && code_add_cases(body->module, part->span, body->is_thumb);
    return grew;
}

/* Bytes that no known path reaches may be padding or a table, but also a way out. */
static void check_gaps(struct body *body, struct span span)
{
    for (uint64_t at = span.start; at < span.end; at++) {
        if (marks_at(body, span, at) & (MARK_START | MARK_INSIDE | MARK_DATA | MARK_LOADED))
            continue;
        struct instruction_shape shape = shape_at(body, at);
        if (is_branch(&shape) && !body_part_at(body, shape.jump_target))
            body->obscure = at;
        at += shape.size ? shape.size - 1 : 0;
    }
}

/* A switch may be the only way to a cold part. */
static void add_declared_parts(struct body *body)
{
    struct span cold = possible_cold_part(body);
    if (cold.end && body_frame_at(body->module, cold.start) == FRAME_STANDS)
        add_part(body, cold.start, false);
    Dwarf_Die function;
    if (scopes_subprogram_at(body->module, body->entry, &function)) {
        for (struct range_cursor at = { .module = body->module, .die = &function };
             range_next(&at);)
            add_part(body, at.start, false);
    }
}

/* Code without bounds will do if its first branch ends it, as a stub's or a veneer's does. Data may
 * follow a call, but in A32 hardly looks like that: so ARM's resolver needs no symbol. */
static void add_stub(struct body *body)
{
    bool may_call = module_arch(body->module)->has_thumb_bit && !body->is_thumb;
    uint64_t at = body->entry;
    for (unsigned i = 0; i < STUB_MAX_INSTRUCTIONS; i++) {
        struct instruction_shape shape = shape_at(body, at);
        if (is_branch(&shape) && (shape.ends_path || shape.thunk_size)) {
            struct body_branch branch = branch_of(body, at, &shape);
            struct body_part part = { .span = { body->entry, at + shape.size } };
            utarray_push_back(&body->branches, &branch);
            utarray_push_back(&body->parts, &part);
            body->is_stub = true;
        }
        if (!shape.size || is_branch(&shape) || (shape.may_not_return && !may_call) ||
            shape.predicates)
            return;
        at += shape.size;
    }
}

const struct body *body_of(struct module *module, uint64_t entry, bool is_thumb)
{
    static const struct memo_kind kind = { sizeof(struct body) };
    bool is_new;
    struct body *body = memo_record(module, &kind, entry, &is_new);
    if (!is_new)
        return body;
    *body = (struct body){ module, entry, is_thumb, .is_stub = false };
    memo_init_array(module, &body->parts, sizeof(struct body_part));
    memo_init_array(module, &body->branches, sizeof(struct body_branch));
    if (plt_around(module, entry).end || !add_part(body, entry, false)) {
        add_stub(body);
        return body;
    }
    add_declared_parts(body);
    while (explore(body))
        continue;
    ARRAY_EACH(struct body_part, part, &body->parts)
        check_gaps(body, part->span);
    return body;
}
