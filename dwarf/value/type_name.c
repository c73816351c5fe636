/* The names of classes. With -gsimple-template-names, a template's arguments are not part of the
 * name in the debug information, and are put together from its parameters. */
#include <inttypes.h>

#include "base/alloc.h"
#include "dwarf/source/scopes.h"
#include "dwarf/value/type_die.h"

enum {
    SCOPES_MAX_DEPTH = 32
};

static bool is_pack(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_GNU_template_parameter_pack;
}

/* Returns whether it is a template, which it may be with an empty pack. */
static bool list_parameters(Dwarf_Die *parent, UT_array *parameters)
{
    bool is_template = false;
    DIE_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        if (is_pack(&child) && !is_pack(parent))
            list_parameters(&child, parameters);
        else if (tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
                 tag == DW_TAG_GNU_template_template_param)
            utarray_push_back(parameters, &child);
        else
            continue;
        is_template = true;
    }
    return is_template;
}

void type_list_parameters(Dwarf_Die type, UT_array *parameters)
{
    list_parameters(&type, parameters);
}

static void add_argument(const struct type_source *source, Dwarf_Die *parameter, struct buffer *out)
{
    const struct type *type = type_source_inner(source, parameter);
    uint64_t number = die_number(parameter, DW_AT_const_value, 0);
    if (dwarf_tag(parameter) != DW_TAG_template_value_parameter)
        buffer_add_text(out, die_string(parameter, DW_AT_GNU_template_name) ?: type->name);
    else if (type->kind == TYPE_BOOL)
        buffer_add_text(out, number ? "true" : "false");
    else if (type->kind == TYPE_ENUM)
        buffer_printf(out, "(%s)%" PRId64, type->name, (int64_t)number);
    else if (type->is_signed)
        buffer_printf(out, "%" PRId64, (int64_t)number);
    else
        buffer_printf(out, "%" PRIu64, number);
}

static void add_arguments(const struct type_source *source, Dwarf_Die *class, struct buffer *out)
{
    AUTO_ARRAY UT_array parameters = ARRAY_OF(Dwarf_Die);
    if (!list_parameters(class, &parameters))
        return;
    const char *separator = "";
    buffer_add_char(out, '<');
    ARRAY_EACH(Dwarf_Die, parameter, &parameters) {
        buffer_add_text(out, separator);
        if (out->size < TYPE_NAME_MAX_LENGTH)
            add_argument(source, parameter, out);
        separator = ", ";
    }
    buffer_add_text(out, out->data[out->size - 1] == '>' ? " >" : ">");
}

/* As in gdb, names stop at a function, and at a class that has none. */
static bool add_name(const struct type_source *source, Dwarf_Die die, struct buffer *out,
                     unsigned depth)
{
    die_follow(&die, DW_AT_signature, &die);
    int tag = dwarf_tag(&die);
    const char *name = dwarf_diename(&die);
    if (tag == DW_TAG_subprogram || (!name && tag != DW_TAG_namespace))
        return false;
    Dwarf_Die scope;
    if (depth < SCOPES_MAX_DEPTH && die_declaring_scope(source->module, &die, &scope) &&
        add_name(source, scope, out, depth + 1))
        buffer_add_text(out, "::");
    buffer_add_text(out, name ?: "(anonymous namespace)");
    if (tag != DW_TAG_namespace && !strchr(name, '<') && die_language(&die) != DW_LANG_Rust)
        add_arguments(source, &die, out);
    return true;
}

const char *type_declared_name(const struct type_source *source)
{
    const char *name = dwarf_diename(source->die);
    if (!name || (die_language(source->die) != 0 && !die_is_in_cxx_or_rust(source->die)))
        return name;
    AUTO_BUFFER struct buffer qualified = { 0 };
    add_name(source, *source->die, &qualified, 0);
    return arena_copy(source->arena, buffer_text(&qualified), qualified.size + 1);
}

const char *type_own_name(const struct type *type)
{
    static const char *const keywords[] = { "struct ", "class ", "union ", "enum " };
    Dwarf_Die die = type->die;
    bool has_die = type->module && type->kind != TYPE_ARRAY;
    const char *name = has_die ? type_from_die(type->module, &die)->name : type->name;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strncmp(name, keywords[i], strlen(keywords[i])))
            return name + strlen(keywords[i]);
    return name;
}
