/* Whether a local has been declared yet. Compilers give it a place from the start of its block, and
 * leave the rest to be worked out from the line table. In doubt it counts as undeclared. */
#include "dwarf/machine/loclist.h"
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
    if (is_new && variable->role == ROLE_LOCAL && language_of(&die) != LANGUAGE_RUST)
        *position = die_declared_position(variable->module, &die);
    return *position;
}

/* The code that gives an unoptimised local its first value. */
struct first_store {
    uint64_t end;    /* 0 if there is none. */
    unsigned column; /* Of its last row, which is the leftmost of the declaration. */
    bool is_sure;    /* Any other code on that line is no part of the declaration. */
};

static bool is_optimized(const struct frame *frame)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(frame->module, frame->scopes, frame->scope_count, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables)
        if ((*variable)->locations && (*variable)->locations->is_list)
            return true;
    return false;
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

static bool may_be_jump(const struct frame *frame, uint64_t address)
{
    const struct arch *arch = frame->stack->view->arch;
    struct code code = { .address = address, .trap = arch->traps };
    code.bytes = module_file_bytes(frame->module, address, &code.size);
    return !code.bytes || !arch->register_use || arch->frame_effect(&code).kind == EFFECT_JUMP;
}

/* gcc gives the store the position of the name. clang does not say where the name is, but nothing
 * of the declaration lies left of the store, other than a `for`, which ends in a jump. */
static struct first_store find_first_store(const struct frame *frame, const struct type *type,
                                           const struct source_position *declared,
                                           unsigned for_column)
{
    AUTO_ARRAY UT_array rows = ARRAY_OF(struct line_row);
    unsigned last_line = is_optimized(frame) ? 0 : list_rows(frame, declared, &rows);
    struct first_store store = { 0 };
    uint64_t next_line_end = 0;
    bool has_code = false;
    ARRAY_EACH(struct line_row, row, &rows) {
        unsigned line = row->position.line, column = row->position.column;
        if (store.end && line == last_line && line != declared->line)
            break; /* What follows runs only for exceptions. */
        if (line == declared->line + 1 && !next_line_end)
            next_line_end = row->end;
        has_code |= line == declared->line;
        if (line != declared->line || column <= for_column)
            continue;
        if (!declared->column && !for_column && column == store.column &&
            may_be_jump(frame, row->address))
            return find_first_store(frame, type, declared, column);
        bool continues = column == store.column && !type_is_scalar(type);
        if (continues || (declared->column ? column == declared->column && !store.end
                                           : !store.end || column < store.column))
            store =
                (struct first_store){ row->end, column, .is_sure = declared->column || for_column };
    }
    /* gcc counts the store of a call's result as part of the call, which may be on the next line.
     */
    if (!has_code && declared->column && type_is_scalar(type))
        store.end = next_line_end;
    return store;
}

bool variable_is_undeclared(const struct variable *variable, const struct frame *frame)
{
    if (variable->role != ROLE_LOCAL || !frame->scope_count || frame->module != variable->module)
        return false;
    struct source_position declared = declared_at(variable);
    const struct source_position *now = &frame->position;
    if (!positions_share_file(now, &declared) || variable_is_static(variable))
        return false;
    if (now->line < declared.line)
        return true;
    /* A list gives a place only once that holds the value. */
    if (!variable->locations || variable->locations->is_list)
        return false;

    static const struct memo_kind kind = { sizeof(struct first_store) };
    bool is_new;
    struct first_store *store =
        memo_record(variable->module, &kind, (uintptr_t)variable->die.addr, &is_new);
    if (is_new)
        *store = find_first_store(frame, variable->type, &declared, 0);
    if (frame->lookup_pc < store->end)
        return true;
    return now->line == declared.line && !(store->is_sure && type_is_scalar(variable->type));
}
