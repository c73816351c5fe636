/* Whether a local has been declared yet. Compilers give it a place from the start of its block, and
 * leave the rest to be worked out from the line table. In doubt it counts as undeclared. */
#include <limits.h>

#include "dwarf/machine/loclist.h"
#include "dwarf/module/effect.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/units.h"
#include "dwarf/value/language.h"
#include "dwarf/value/variable.h"

bool variable_is_static(const struct variable *variable)
{
    const struct location_list *list = variable->locations;
    struct operation operation;
    bool has_address = false;
    for (size_t at = 0;
         list && !list->is_list && expression_next(&list->otherwise, &at, &operation);) {
        uint8_t code = operation.meaning;
        if (code == DW_OP_form_tls_address)
            return true;
        if (code == DW_OP_stack_value || code == DW_OP_piece)
            return false;
        has_address |= code == DW_OP_addr || code == DW_OP_addrx;
    }
    return has_address;
}

/* A line of 0 where it does not matter: for an argument, for what the compiler made up, and in
 * Rust, whose blocks begin after each `let`. */
static struct source_position declared_at(const struct variable *variable)
{
    static const struct memo_kind kind = { sizeof(struct source_position) };
    Dwarf_Die die = variable->die;
    bool is_new;
    struct source_position *position =
        memo_record(variable->module, &kind, (uintptr_t)die.addr, &is_new);
    if (is_new && variable->role == ROLE_LOCAL && !die_flag(&die, DW_AT_artificial) &&
        language_of(&die) != LANGUAGE_RUST)
        *position = die_declared_position(variable->module, &die);
    return *position;
}

/* The code that gives an unoptimised local its first value. */
struct first_store {
    uint64_t end;         /* 0 if there is none. */
    bool is_in_loop_head; /* If so, the rest of its line runs after the declaration. */
};

/* How many of the frame's locals are declared on that line; 0 in optimised code. */
static unsigned count_declared(const struct frame *frame, unsigned line)
{
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    if (die_is_optimized(&function))
        return 0;
    unsigned count = 0;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(frame->module, frame->scopes, frame->scope_count, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        if ((*variable)->locations && (*variable)->locations->is_list)
            return 0;
        count += declared_at(*variable).line == line;
    }
    return count;
}

/* The rows of the frame's function that are in the file of `declared`. Returns their last line. */
static unsigned list_rows(const struct frame *frame, const struct source_position *declared,
                          UT_array *rows)
{
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    struct range_cursor range = { .module = frame->module, .die = &function };
    struct line_row row;
    unsigned last_line = 0;
    range_next(&range);
    for (uint64_t at = range.start;
         at < range.end && line_at(frame->module, at, &row) && row.end > at; at = row.end) {
        if (positions_share_file(&row.position, declared)) {
            utarray_push_back(rows, &row);
            last_line = MAX(last_line, row.position.line);
        }
    }
    return last_line;
}

static bool jumps_back(const struct frame *frame, const struct line_row *row)
{
    struct frame_effect effect = { .size = 1 };
    for (uint64_t at = row->address; at < row->end && effect.size; at += effect.size) {
        effect = module_effect_at(frame->module, at);
        if ((effect.kind == EFFECT_JUMP || effect.kind == EFFECT_BRANCH) &&
            effect.target < row->address)
            return true;
    }
    return false;
}

/* The first column of that line, from `least` on, that has code; UINT_MAX if none has. */
static unsigned leftmost(const UT_array *rows, unsigned line, unsigned least)
{
    unsigned column = UINT_MAX;
    ARRAY_EACH(const struct line_row, row, rows)
        if (row->position.line == line && row->position.column >= least)
            column = MIN(column, row->position.column);
    return column;
}

/* The declaration ends with the last code of its line. In the head of a loop it is only
 * the leftmost: from the name on, or right of `for` where clang does not say where the name is. */
static struct first_store find_first_store(const struct frame *frame, const struct type *type,
                                           const struct source_position *declared)
{
    AUTO_ARRAY UT_array rows = ARRAY_OF(struct line_row);
    unsigned count = count_declared(frame, declared->line);
    unsigned last_line = count ? list_rows(frame, declared, &rows) : 0;
    unsigned line = declared->line, first = leftmost(&rows, line, 1);
    struct first_store store = { 0 };
    bool has_ended = false;
    ARRAY_EACH(struct line_row, row, &rows) {
        if (row->position.line != line) {
            /* After the last line comes code for exceptions. To each use of a structured binding,
             * gcc gives the line of the declaration. */
            if (store.end && row->position.line == last_line)
                break;
            has_ended |= store.end && count > 1;
            continue;
        }
        store.end = has_ended ? store.end : row->end;
        store.is_in_loop_head |= jumps_back(frame, row);
    }
    /* gcc counts the store of a result as part of its call, which may be on the next line. */
    bool is_on_next_line = !store.end && declared->column && type_is_scalar(type);
    unsigned column = leftmost(&rows, line, declared->column ?: first + 1);
    ARRAY_EACH(struct line_row, row, &rows) {
        const struct source_position *at = &row->position;
        if (is_on_next_line ? at->line == line + 1
                            : store.is_in_loop_head && at->line == line &&
                                  (at->column == column || column == UINT_MAX))
            return (struct first_store){ row->end, store.is_in_loop_head };
    }
    return store;
}

/* Go lists results among the parameters. A named one is cleared just after the prologue, and any
 * other is set as the function returns. */
static bool is_unset_go_result(const struct variable *variable, const struct frame *frame)
{
    Dwarf_Die die = variable->die;
    if (!die_flag(&die, DW_AT_variable_parameter) || die_language(&die) != DW_LANG_Go)
        return false;
    return !variable->name || variable->name[0] == '~' ||
           frame->position.line == die_number(&die, DW_AT_decl_line, 0);
}

bool variable_is_undeclared(const struct variable *variable, const struct frame *frame)
{
    if (!frame->scope_count || frame->module != variable->module)
        return false;
    if (variable->role != ROLE_LOCAL)
        return is_unset_go_result(variable, frame);
    struct source_position declared = declared_at(variable);
    const struct source_position *now = &frame->position;
    if (!positions_share_file(now, &declared) || variable_is_static(variable))
        return false;
    Dwarf_Die die = variable->die;
    if (now->line < declared.line)
        return die_is_declared_after(frame->module, &die, frame->scopes[frame->scope_count - 1],
                                     now);
    /* A list gives a place only once that holds the value. */
    if (!variable->locations || variable->locations->is_list)
        return false;

    /* Fortran declares before its first statement, and gives the code that frees an automatic array
     * the line of the declaration too. */
    if (language_of(&die) == LANGUAGE_FORTRAN && now->line > declared.line &&
        !count_declared(frame, now->line))
        return false;

    static const struct memo_kind kind = { sizeof(struct first_store) };
    bool is_new;
    struct first_store *store =
        memo_record(variable->module, &kind, (uintptr_t)variable->die.addr, &is_new);
    if (is_new)
        *store = find_first_store(frame, variable->type, &declared);
    if (frame->lookup_pc < store->end)
        return true;
    return now->line == declared.line && !store->is_in_loop_head;
}
