#include "stub/session/step_lines.h"

#include "base/alloc.h"
#include "dwarf/source/units.h"

/* An address, and the functions that are running there, innermost first. */
struct place {
    struct module *module;
    uint64_t pc;
    const struct function_scope *functions;
    size_t count;
};

static struct place place_at(struct module *module, uint64_t pc)
{
    struct place place = { .module = module, .pc = pc };
    place.functions = scopes_at(module, pc, &place.count);
    return place;
}

/* Zeroed without debug information. */
static Dwarf_Die function_die(const struct place *place, size_t index)
{
    const struct function_scope *function = &place->functions[index];
    return function->scope_count ? function->scopes[function->scope_count - 1] : (Dwarf_Die){ 0 };
}

/* Which function a row is a line of: the one that is declared last before it. An optimiser leaves
 * rows at an address for functions that have no code there, and those give place->count. */
static size_t owner_of(const struct place *place, struct source_position row)
{
    size_t owner = place->count;
    unsigned latest = 0;
    for (size_t i = 0; i < place->count && place->functions[i].scope_count; i++) {
        Dwarf_Die die = function_die(place, i);
        struct source_position declared = die_declared_position(place->module, &die);
        if (declared.line > latest && declared.line <= row.line && declared.file &&
            strcmp(declared.file, row.file) == 0) {
            latest = declared.line;
            owner = i;
        }
    }
    return owner;
}

/* The stop at the last statement of one function that begins at the place; line 0 if none does. */
static struct source_stop stop_in(const struct place *place, size_t function)
{
    struct line_table rows = line_rows_from(place->module, place->pc);
    for (size_t i = rows.count; i-- > 0;) {
        struct line_row row = line_table_row(&rows, i);
        if (row.is_stmt && row.position.line && row.position.file &&
            (rows.count == 1 ? 0 : owner_of(place, row.position)) == function)
            return (struct source_stop){ function, row.position, (unsigned)i + 1 };
    }
    return (struct source_stop){ .hidden_frames = function };
}

struct source_stop source_stop_at(struct module *module, uint64_t pc, size_t hidden_frames)
{
    struct place place = place_at(module, pc);
    return stop_in(&place, hidden_frames);
}

void stepped_line_set(struct stepped_line *line, uint64_t anchor, unsigned inline_depth,
                      struct source_position position)
{
    free(line->file);
    *line =
        (struct stepped_line){ anchor, inline_depth, xstrdup(position.file ?: ""), position.line };
}

static bool is_same_line(const struct stepped_line *line, struct source_position position)
{
    return line->line == position.line && strcmp(line->file, position.file ?: "") == 0;
}

/* How many functions at the place are the line's own or lie around it. */
static size_t count_shared(const struct stepped_line *line, const struct place *place)
{
    struct place start = place_at(place->module, line->anchor);
    size_t shared = 1;
    while (shared <= line->inline_depth && shared < MIN(start.count, place->count) &&
           function_die(&start, start.count - 1 - shared).addr ==
               function_die(place, place->count - 1 - shared).addr)
        shared++;
    return shared;
}

struct source_stop stepped_line_stop(const struct stepped_line *line, struct module *module,
                                     uint64_t pc)
{
    struct place place = place_at(module, pc);
    return source_stop_at(module, pc, place.count - count_shared(line, &place));
}

static bool is_entry_of(const struct place *place, size_t function)
{
    Dwarf_Die die = function_die(place, function);
    uint64_t entry;
    return die_entry_address(place->module, &die, &entry) && entry == place->pc;
}

static bool begins_inlined_statement(const struct place *place, size_t inlined_count)
{
    for (size_t i = 0; i < inlined_count; i++) {
        if (stop_in(place, i).position.line)
            return true;
    }
    return false;
}

static void note_middle_of_line(struct stepped_line *line, const struct place *place)
{
    struct line_row row;
    if (line_at(place->module, place->pc, &row) && row.is_stmt && row.address != place->pc &&
        row.position.line)
        stepped_line_set(line, line->anchor, line->inline_depth, row.position);
}

bool stepped_line_ends(struct stepped_line *line, enum step_kind kind, struct module *module,
                       uint64_t pc, struct source_stop *stop)
{
    struct place place = place_at(module, pc);
    size_t shared = count_shared(line, &place), inlined = place.count - shared;
    bool has_left = shared <= line->inline_depth;
    if (kind == STEP_OUT && !has_left)
        return false;

    /* clang gives an inlined call no row of its own. */
    struct source_stop begun = stop_in(&place, inlined);
    if (!begun.position.line && inlined > 0 && is_entry_of(&place, inlined - 1))
        begun.position = place.functions[inlined].position;
    if (begun.position.line && (has_left || !is_same_line(line, begun.position))) {
        *stop = begun;
        return true;
    }
    if (kind == STEP_IN && begins_inlined_statement(&place, inlined)) {
        *stop = source_stop_at(module, pc, inlined - 1);
        return true;
    }
    if (inlined == 0 && !has_left)
        note_middle_of_line(line, &place);
    return false;
}
