/* `dwstub locations`. */
#include "base/text.h"
#include "dwarf/machine/loclist.h"
#include "dwarf/source/die.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/units.h"
#include "dwarf/where/where.h"
#include "stub/cli/locations_json.h"
#include "stub/cli/open.h"
#include "stub/present/json.h"

/* Scopes are written one at a time: a large file has millions of locations. */
struct report {
    struct output *output;
    struct module *module;
    size_t scope_count;
};

/* The text is made from the JSON, so that the two cannot disagree. */

static void add_member(struct buffer *out, const char *before, const json_t *object,
                       const char *key)
{
    const char *text = json_get_text(object, key);
    if (text) {
        buffer_add_text(out, before);
        text_add_printable(out, text, strlen(text));
    }
}

static void add_entries_text(struct buffer *out, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        buffer_add_text(out, json_object_get(entry, "here") ? "   => " : "      ");
        if (json_get_text(entry, "start"))
            buffer_printf(out, "[%s, %s) ", json_get_text(entry, "start"),
                          json_get_text(entry, "end"));
        add_member(out, "", entry, "expression");
        buffer_add_char(out, '\n');
    }
}

static void add_variable_text(struct buffer *out, const json_t *variable)
{
    const json_t *entries = json_object_get(variable, "locations");
    json_int_t total = json_integer_value(json_object_get(variable, "scope_bytes"));
    json_int_t covered = json_integer_value(json_object_get(variable, "covered_bytes"));
    add_member(out, "  ", variable, "name");
    add_member(out, ": ", variable, "type");
    add_member(out, ", ", variable, "role");
    add_member(out, ", constant ", variable, "constant");
    if (json_array_size(entries) == 0 && !json_get_text(variable, "constant"))
        buffer_add_text(out, ", optimized out");
    else if (total > 0)
        buffer_printf(out, ", covers %d%% (%lld of %lld bytes)",
                      (int)(100 * (int128_t)covered / total), covered, total);
    if (json_object_get(variable, "damaged"))
        buffer_add_text(out, ", damaged");
    buffer_add_char(out, '\n');
    add_entries_text(out, entries);
}

static void add_scope_text(struct buffer *out, const json_t *scope)
{
    add_member(out, "", scope, "kind");
    add_member(out, " ", scope, "name");
    add_member(out, " at ", scope, "address");
    buffer_add_char(out, '\n');
    if (json_object_get(scope, "frame_base")) {
        buffer_add_text(out, "  frame base\n");
        add_entries_text(out, json_object_get(scope, "frame_base"));
    }
    const json_t *variables = json_object_get(scope, "variables");
    for (size_t i = 0; i < json_array_size(variables); i++)
        add_variable_text(out, json_array_get(variables, i));
}

static json_t *scope_json(struct module *module, Dwarf_Die *die, const char *kind)
{
    json_t *scope = json_object();
    AUTO_FREE char *name = die_qualified_name(module, die);
    Dwarf_Attribute attribute;
    uint64_t entry;
    json_set_text(scope, "kind", kind);
    json_set_text(scope, "name", name);
    if (dwarf_tag(die) != DW_TAG_compile_unit && die_entry_address(module, die, &entry))
        json_set_address(scope, "address", entry);
    if (dwarf_attr(die, DW_AT_frame_base, &attribute))
        json_object_set_new(scope, "frame_base",
                            locations_json(module, location_list_of(module, &attribute)));
    return scope;
}

/* Takes over `variables`. */
static struct error *write_scope(struct report *report, Dwarf_Die *die, const char *kind,
                                 json_t *variables)
{
    struct output *output = report->output;
    json_auto_t *scope = scope_json(report->module, die, kind);
    json_object_set_new(scope, "variables", variables);
    if (report->scope_count++ > 0)
        buffer_add_char(&output->text, output->json ? ',' : '\n');
    if (output->json)
        output_add_json_part(output, json_incref(scope));
    else
        add_scope_text(&output->text, scope);
    return output_flush_if_long(output);
}

static bool has_code(struct module *module, Dwarf_Die *die)
{
    return range_next(&(struct range_cursor){ .module = module, .die = die });
}

static void add_own_variables(struct module *module, Dwarf_Die *scope, json_t *list)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(module, scope, 1, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables)
        json_array_append_new(list, variable_locations_json(*variable, scope));
}

/* What a walk finds below a function or a unit. */
struct contents {
    json_t *variables;
    UT_array functions; /* Dwarf_Die */
    struct die_walk walk;
    const void *end;          /* Where what comes after begins; NULL for the end of the unit. */
    unsigned discarded_depth; /* How many functions without live code are around. */
};

/* Of what lies in a discarded function, only another function can be live. */
static bool is_live(struct module *module, Dwarf_Die *die, const struct contents *contents)
{
    return has_code(module, die) &&
           (dwarf_tag(die) == DW_TAG_subprogram || !contents->discarded_depth);
}

static void collect(struct module *module, Dwarf_Die *parent, struct contents *contents,
                    unsigned depth)
{
    DIE_WALK_CHILDREN(child, parent, &contents->walk)
    {
        if (contents->end && child.addr >= contents->end)
            return;
        int tag = dwarf_tag(&child);
        bool is_global =
            dwarf_tag(parent) == DW_TAG_compile_unit || dwarf_tag(parent) == DW_TAG_namespace;
        Dwarf_Attribute attribute;
        if (tag == DW_TAG_variable && is_global && die_location_attribute(&child, &attribute)) {
            json_array_append_new(contents->variables,
                                  variable_locations_json(variable_from_die(module, &child), NULL));
        } else if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                   is_live(module, &child, contents)) {
            utarray_push_back(&contents->functions, &child);
        } else if (depth < DIE_MAX_DEPTH && dwarf_haschildren(&child) > 0) {
            if (tag == DW_TAG_lexical_block && is_live(module, &child, contents))
                add_own_variables(module, &child, contents->variables);
            contents->discarded_depth += tag == DW_TAG_subprogram;
            collect(module, &child, contents, depth + 1);
            contents->discarded_depth -= tag == DW_TAG_subprogram;
        }
    }
}

static const char *function_kind(Dwarf_Die *function)
{
    return dwarf_tag(function) == DW_TAG_subprogram ? "function" : "inlined";
}

/* Writes a unit or a function with all its blocks, and then the functions inside it. */
static struct error *write_tree(struct report *report, Dwarf_Die *die, const void *end,
                                unsigned depth)
{
    bool is_unit = dwarf_tag(die) == DW_TAG_compile_unit;
    struct contents contents = { json_array(), ARRAY_OF(Dwarf_Die), .end = end };
    if (!is_unit)
        add_own_variables(report->module, die, contents.variables);
    collect(report->module, die, &contents, depth);
    AUTO_ARRAY UT_array functions = contents.functions;
    TRY(write_scope(report, die, is_unit ? "unit" : function_kind(die), contents.variables));
    ARRAY_EACH(Dwarf_Die, function, &functions) {
        bool is_last = function == utarray_back(&functions);
        if (depth < DIE_MAX_DEPTH)
            TRY(write_tree(report, function, is_last ? end : function[1].addr, depth + 1));
    }
    return NULL;
}

static bool holds_at(const json_t *entry, uint64_t address)
{
    return !json_get_text(entry, "start") ||
           (strtoull(json_get_text(entry, "start"), NULL, 0) <= address &&
            address < strtoull(json_get_text(entry, "end"), NULL, 0));
}

/* For a line or an address: the variables that are in scope there, with that location marked. */
static struct error *write_place(struct report *report, const struct where_place *place)
{
    json_t *variables = json_array();
    Dwarf_Die scope;
    for (size_t i = 0; i < place->scope_count; i++) {
        scope = place->scopes[i];
        add_own_variables(report->module, &scope, variables);
    }
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const json_t *entries = json_object_get(json_array_get(variables, i), "locations");
        for (size_t j = 0; j < json_array_size(entries); j++) {
            if (holds_at(json_array_get(entries, j), place->address))
                json_object_set_new(json_array_get(entries, j), "here", json_true());
        }
    }
    return write_scope(report, &scope, function_kind(&scope), variables);
}

static struct error *find_places(struct modules *modules, const struct where *where,
                                 UT_array *places)
{
    TRY(where_resolve(where, modules, places));
    ARRAY_EACH(struct where_place, place, places) {
        if (place->scope_count > 0)
            return NULL;
    }
    return error_new(ERROR_NOT_FOUND, "the debug information of %s does not cover %s",
                     module_path(modules_at(modules, 0)), where->text);
}

static struct error *write_places(struct report *report, const struct where *where,
                                  const UT_array *places)
{
    ARRAY_EACH(struct where_place, place, places) {
        if (place->scope_count == 0)
            continue;
        Dwarf_Die function = place->scopes[place->scope_count - 1];
        bool is_function = where->kind == WHERE_FUNCTION || where->kind == WHERE_RETURN;
        TRY(is_function ? write_tree(report, &function, NULL, 0) : write_place(report, place));
    }
    return NULL;
}

/* `where` is NULL for the whole file. */
static struct error *write_file(struct output *output, struct modules *modules,
                                const struct where *where)
{
    struct report report = { output, modules_at(modules, 0), 0 };
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    Dwarf *dwarf;
    TRY(module_require_dwarf(report.module, &dwarf));
    if (where)
        TRY(find_places(modules, where, &places));

    buffer_add_text(&output->text, output->json ? "{\"schema\":1,\"scopes\":[" : "");
    if (where)
        TRY(write_places(&report, where, &places));
    for (struct unit_cursor at = { .module = report.module }; !where && unit_next(&at);) {
        if (dwarf_tag(&at.die) == DW_TAG_compile_unit)
            TRY(write_tree(&report, &at.die, NULL, 0));
    }
    buffer_add_text(&output->text, output->json ? "]}\n" : "");
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const char *place = invocation->operands[1];
    AUTO_WHERE struct where where = { 0 };
    AUTO_MODULES struct modules *modules = NULL;
    if (place)
        TRY(where_parse(place, &where));
    TRY(invocation_open_file(invocation, &modules));
    struct error *error = write_file(&invocation->output, modules, place ? &where : NULL);
    output_module_warnings(&invocation->output, modules); /* They may say why it failed. */
    return error;
}

static const struct command_example examples[] = {
    { "locations ./app price", "Show where a function keeps its variables." },
    { "locations ./app app.c:28", "Show the variables of one line." },
    { "locations --json ./app", "List every variable of a program." },
    { 0 },
};

const struct command locations_command = {
    .name = "locations",
    .summary = "Show where the compiler put each variable.",
    .usage = "FILE [WHERE]",
    .description =
        "Each location is decoded, with the share of its scope that the variable covers.\n"
        "WHERE is FUNCTION, FUNCTION+OFFSET, FILE:LINE or *ADDRESS. For all but the "
        "first, => marks the location that holds there.",
    .examples = examples,
    .flags = COMMAND_INSPECTS,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
