/* A place in code that several functions share: which of them was meant. */
#include "dwarf/module/module_private.h"
#include "dwarf/source/names.h"
#include "dwarf/where/resolver.h"

/* The function that has the place's line, if `twin` is running; or NULL. The place may have been
 * moved past a prologue, and so to a later line. */
static const struct function_scope *function_with_line(const struct where_place *place,
                                                       const struct twin *twin)
{
    struct address_scopes scopes = twin_scopes_at(place->module, place->address, twin, NULL);
    for (const struct function_scope *at = scopes.functions; at < scopes.functions + scopes.count;
         at++) {
        Dwarf_Die die = at->scopes[at->scope_count - 1];
        if (at->position.file && !strcmp(at->position.file, place->position.file) &&
            place->position.line <= at->position.line &&
            place->position.line >= die_declared_position(place->module, &die).line)
            return at;
    }
    return NULL;
}

static bool is_meant(const struct where *where, const struct where_place *place,
                     const struct twin *twin)
{
    if (where->kind == WHERE_LINE)
        return twin->die.addr && function_with_line(place, twin);
    return where->function && names_qualified_matches(twin->name, where->function);
}

/* Without its DIE, it has no variables: those that are described are another's. */
static void take_scopes(const struct where *where, struct where_place *place,
                        const struct twin *twin)
{
    struct function_scope function = { 0 };
    if (twin && where->kind == WHERE_LINE) {
        function = *function_with_line(place, twin);
    } else if (twin && twin->die.addr) {
        struct address_scopes scopes = twin_scopes_at(place->module, place->address, twin, NULL);
        function = scopes.functions[scopes.count - 1];
    }
    if (where->kind != WHERE_LINE)
        place->position = function.position;
    place->scopes = function.scopes;
    place->scope_count = function.scope_count;
}

void where_choose_twin(const struct where *where, struct where_place *place)
{
    struct twins twins = twins_at(place->module, place->address);
    const struct twin *meant = NULL, *other = NULL;
    size_t count = 0;
    for (size_t i = 0; i < twins.count; i++) {
        const struct twin *twin = &twins.all[i];
        bool matches = is_meant(where, place, twin);
        count += matches;
        *(matches ? &meant : &other) = twin;
    }
    if (!other)
        return;
    if (meant || (where->kind == WHERE_LINE && !place->is_inlined))
        take_scopes(where, place, meant);
    place->twin = count == 1 ? meant : NULL;
    debug_files_warn(
        place->module->set->files, "%s is in code that %zu functions share, such as %s; %s",
        where->text, twins.count, other->name,
        place->twin ? "a hit may be another's, if its caller does not say whom it called"
                    : "a hit may be any one's");
}
