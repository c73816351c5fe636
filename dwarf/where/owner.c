/* Which function a line-table row belongs to. The function whose instruction is at the row's
 * address may be another: a statement of an inlined function need have no instruction of its own.
 * Taking that one would show its variables in place of the ones meant. */
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/units.h"
#include "dwarf/where/resolver.h"

/* The owner is the function that is declared last before the line; of its copies, the nearest. */
struct owner_search {
    const struct where_place *place;
    Dwarf_Die owner;
    unsigned declared_line;
    uint64_t distance;
};

static bool is_in_file(struct source_position position, const struct where_place *place)
{
    return position.file && !strcmp(position.file, place->position.file);
}

/* Such as a lambda or a local class's method: the lines after it are another function's. */
static bool is_nested(struct module *module, Dwarf_Die *function)
{
    for (Dwarf_Die die = die_declaration(function), around; outline_parent(module, &die, &around);
         die = around) {
        if (dwarf_tag(&around) == DW_TAG_subprogram)
            return true;
    }
    return false;
}

/* gcc gives a lambda's position only to its class. */
static struct source_position start_of(struct module *module, Dwarf_Die *function)
{
    Dwarf_Die declaration = die_declaration(function), class;
    bool in_class =
        !die_number(function, DW_AT_decl_line, 0) && outline_parent(module, &declaration, &class);
    return die_declared_position(module, in_class ? &class : function);
}

/* Whether the row's instruction is of `inlined`, on the place's line or a later one. */
static bool is_at_or_after(const struct where_place *place, const Dwarf_Die *inlined,
                           struct line_row row)
{
    size_t count;
    const struct function_scope *running = scopes_at(place->module, row.address, &count);
    for (size_t i = 0; i < count && running[i].scope_count; i++) {
        struct source_position at = i ? running[i].position : row.position;
        if (running[i].scopes[running[i].scope_count - 1].addr == inlined->addr)
            return is_in_file(at, place) && at.line >= place->position.line;
    }
    return false;
}

/* Only its code tells where a nested function ends. An address's last row is its instruction's. */
static bool reaches_line(const struct where_place *place, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    struct line_table table;
    if (!line_table_open(place->module, unit, &table))
        return false;
    for (size_t i = 0; i + 1 < table.count; i++) {
        struct line_row row = line_table_row(&table, i);
        if (!row.end_sequence && line_table_row(&table, i + 1).address != row.address &&
            die_holds_address(place->module, inlined, row.address) &&
            is_at_or_after(place, inlined, row))
            return true;
    }
    return false;
}

/* Only gcc has rows for statements that are not the instruction's. */
static bool may_have_line(const struct where_place *place, Dwarf_Die *inlined, uint64_t distance)
{
    Dwarf_Die unit;
    if (!unit_at(place->module, place->address, &unit) || !die_producer_has(&unit, "GNU "))
        return distance == 0;
    return !is_nested(place->module, inlined) ||
           (distance <= 1 && reaches_line(place, &unit, inlined));
}

static void consider(struct owner_search *search, Dwarf_Die *function)
{
    const struct where_place *place = search->place;
    struct source_position declared = start_of(place->module, function);
    if (declared.line > place->position.line || declared.line < search->declared_line ||
        !is_in_file(declared, place))
        return;
    struct source_position call = die_call_position(place->module, function);
    uint64_t distance = where_distance(place->module, function, place->address);
    if (call.line == place->position.line && is_in_file(call, place))
        return;
    if (call.line && !may_have_line(place, function, distance))
        return;
    if (declared.line > search->declared_line || distance < search->distance)
        *search = (struct owner_search){ place, *function, declared.line, distance };
}

static void consider_copies_in(struct owner_search *search, Dwarf_Die *parent,
                               struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(child, parent, walk)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            consider(search, &child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            depth < DIE_MAX_DEPTH)
            consider_copies_in(search, &child, walk, depth + 1);
    }
}

/* Appends `scope`, after the blocks in it that hold or touch the address. */
static void list_scopes(const struct where_place *place, Dwarf_Die *scope, UT_array *scopes,
                        unsigned depth)
{
    Dwarf_Die nearest;
    uint64_t least = 2;
    DIE_EACH_CHILD(child, scope) {
        uint64_t distance = dwarf_tag(&child) == DW_TAG_lexical_block
                                ? where_distance(place->module, &child, place->address)
                                : UINT64_MAX;
        if (distance < least) {
            least = distance;
            nearest = child;
        }
    }
    if (least < 2 && depth < DIE_MAX_DEPTH)
        list_scopes(place, &nearest, scopes, depth + 1);
    utarray_push_back(scopes, scope);
}

void where_choose_function(struct where_place *place)
{
    struct owner_search search = { place, .distance = UINT64_MAX };
    Dwarf_Die host;
    if (!scopes_subprogram_at(place->module, place->address, &host))
        return;
    consider(&search, &host);
    consider_copies_in(&search, &host, &(struct die_walk){ 0 }, 0);
    if (!search.declared_line)
        return;

    place->is_inlined = search.owner.addr != host.addr;
    size_t count;
    const struct function_scope *running = scopes_at(place->module, place->address, &count);
    for (size_t i = 0; i < count && running[i].scope_count; i++) {
        if (running[i].scopes[running[i].scope_count - 1].addr == search.owner.addr) {
            place->scopes = running[i].scopes;
            place->scope_count = running[i].scope_count;
            return;
        }
    }
    AUTO_ARRAY UT_array scopes = ARRAY_OF(Dwarf_Die);
    list_scopes(place, &search.owner, &scopes, 0);
    place->scopes = memo_keep_array(place->module, &scopes, &place->scope_count);
}
