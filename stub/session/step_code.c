#include "stub/session/step_code.h"

#include "dwarf/source/units.h"
#include "dwarf/where/where.h"
#include "stub/session/code.h"

enum {
    MAX_EXITS = 64,
    MAX_REACHED = 2048,
};

static void list_row_calls(struct modules *modules, struct span row, UT_array *calls)
{
    struct instruction in;
    for (uint64_t at = row.start; at < row.end; at += in.shape.size) {
        instruction_read(modules, at, &in);
        if (!in.shape.size)
            return;
        struct line_call call = { at + in.shape.size, in.shape.call_target };
        if (instruction_is_call(modules, &in))
            utarray_push_back(calls, &call);
    }
}

void line_list_calls(struct frame *frame, unsigned line, UT_array *calls)
{
    if (!frame->scope_count)
        return;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    for (struct range_cursor range = { frame->module, .die = &function }; range_next(&range);) {
        struct line_row row;
        for (uint64_t at = MAX(range.start, frame->pc);
             at < range.end && line_at(frame->module, at, &row) && row.end > at; at = row.end) {
            if (row.position.line == line && positions_share_file(&row.position, &frame->position))
                list_row_calls(frame->stack->modules, (struct span){ at, row.end }, calls);
        }
    }
}

static void reach(UT_array *reached, uint64_t address)
{
    ARRAY_EACH(const uint64_t, known, reached) {
        if (*known == address)
            return;
    }
    utarray_push_back(reached, &address);
}

static bool is_in_function(struct module *module, uint64_t address, uint64_t entry)
{
    return address >= module_start(module) && address < module_end(module) &&
           where_place_at(module, address).entry == entry;
}

/* Whether only the thread itself can show where the instruction leads, or that matters. */
static bool must_be_watched(const struct step_rules *rules, struct modules *modules,
                            const struct instruction *in)
{
    const struct instruction_shape *shape = &in->shape;
    return shape->is_return || shape->is_computed_jump || shape->thunk_size || shape->predicates ||
           (instruction_is_call(modules, in) &&
            rules_mind_call(rules, modules, shape->call_target));
}

bool line_find_exits(const struct step_rules *rules, struct modules *modules, uint64_t pc,
                     UT_array *exits)
{
    struct module *module = modules_find(modules, pc);
    uint64_t entry = where_place_at(module, pc).entry;
    AUTO_ARRAY UT_array reached = ARRAY_OF(uint64_t);
    reach(&reached, pc);
    for (unsigned i = 0; i < utarray_len(&reached); i++) {
        uint64_t at = *ARRAY_AT(uint64_t, &reached, i);
        struct instruction in;
        instruction_read(modules, at, &in);
        uint64_t target = in.shape.jump_target, next = at + in.shape.size;
        if (!in.shape.size || i > MAX_REACHED || utarray_len(exits) > MAX_EXITS)
            return false;
        if (rules_mind_place(rules, module, at) || must_be_watched(rules, modules, &in) ||
            (target && !is_in_function(module, target, entry))) {
            utarray_push_back(exits, &at);
            continue;
        }
        if (target)
            reach(&reached, target);
        if (!in.shape.ends_path && is_in_function(module, next, entry))
            reach(&reached, next);
    }
    return true;
}
