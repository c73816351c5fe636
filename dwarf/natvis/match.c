/* Whether a pattern such as "std::map<*>" names a type, and what its wildcards then stand for. */
#include "base/alloc.h"
#include "dwarf/natvis/natvis.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/source/scopes.h"
#include "dwarf/value/dynamic.h"

enum {
    SCOPES_MAX_DEPTH = 32,
    AT_GO_KIND = 0x2900, /* Its values are those of Go's reflect.Kind. */
    GO_SLICE = 23,
    GO_STRING = 24,
};

static void erase_first(char *text, const char *part)
{
    char *at = strstr(text, part);
    if (at)
        memmove(at, at + strlen(part), strlen(at) - strlen(part) + 1);
}

/* A name for the types that a compiler lays out alike under any name; NULL for others. */
static const char *family_name(const struct type *type)
{
    Dwarf_Die die = type->die;
    if (type_is_fortran_class(type)) {
        size_t count;
        const struct member *data = type_members(type, &count);
        return count && data->type->kind == TYPE_POINTER ? "fortran.class" : "fortran.class_array";
    }
    uint64_t kind =
        type->module && die_language(&die) == DW_LANG_Go ? die_number(&die, AT_GO_KIND, 0) : 0;
    return kind == GO_STRING ? "go.string" : kind == GO_SLICE ? "go.slice" : NULL;
}

struct natvis_subject natvis_subject_of(struct arena *arena, const struct type *type)
{
    AUTO_FREE char *name = name_canonical(type_own_name(type));
    struct natvis_subject subject = { type,
                                      { arena_printf(arena, "%s", name), family_name(type) } };
    Dwarf_Die scope = type->die;
    for (int depth = 0; depth < SCOPES_MAX_DEPTH && type->module && !type->is_rust &&
                        die_declaring_scope(type->module, &scope, &scope);
         depth++) {
        const char *own = dwarf_diename(&scope);
        if (dwarf_tag(&scope) == DW_TAG_namespace &&
            (!own || die_flag(&scope, DW_AT_export_symbols)))
            erase_first(name, arena_printf(arena, "%s::", own ?: "(anonymous namespace)"));
    }
    if (strcmp(name, subject.names[0]) != 0)
        subject.names[1] = arena_printf(arena, "%s", name);
    return subject;
}

/* Where the argument that begins at `text` ends. */
static const char *argument_end(const char *text)
{
    for (int depth = 0; *text && (depth > 0 || !strchr(",>])", *text)); text++) {
        if (text[0] == '-' && text[1] == '>')
            text++;
        else
            depth += (strchr("<[(", *text) != NULL) - (strchr(">])", *text) != NULL);
    }
    return text;
}

/* The parameters of the type itself, by where their arguments begin in its name. */
struct own_arguments {
    const struct type *type;
    const char *first;
    UT_array parameters; /* Dwarf_Die; empty unless the debug information has them all. */
};

static void list_own_arguments(struct own_arguments *own, const char *name)
{
    const char *bracket = strchr(name_last_part(name), '<');
    own->first = bracket ? bracket + 1 : NULL;
    if (!bracket || !own->type->module)
        return;
    size_t count = 1;
    for (const char *at = argument_end(own->first); *at == ','; at = argument_end(at + 1))
        count++;
    type_list_parameters(own->type->die, &own->parameters);
    if (utarray_len(&own->parameters) != count)
        utarray_clear(&own->parameters);
}

static const struct type *type_of_argument(const struct own_arguments *own, const char *start)
{
    const char *at = own->first;
    ARRAY_EACH(Dwarf_Die, parameter, &own->parameters) {
        if (at == start && dwarf_tag(parameter) == DW_TAG_template_type_parameter)
            return type_of_die(own->type->module, parameter);
        at = argument_end(at) + 1;
    }
    return NULL;
}

/* Appends where each wildcard's text begins. The last in a list takes all that are left. */
static bool match(const char *pattern, const char *name, UT_array *starts)
{
    for (const char *at = pattern; *at; at++) {
        if (*at != '*' || at == pattern || !strchr("<,[&", at[-1])) {
            if (*at != *name++)
                return false;
            continue;
        }
        for (;; name++) {
            if (*name != '>')
                utarray_push_back(starts, (void *)&name);
            name = argument_end(name);
            if (at[1] != '>' || *name != ',')
                break;
        }
    }
    return !*name && utarray_len(starts) <= NATVIS_MAX_ARGUMENTS;
}

bool natvis_matches(struct arena *arena, const char *pattern, const struct natvis_subject *subject,
                    UT_array *arguments)
{
    for (size_t i = 0; i < COUNT_OF(subject->names) && subject->names[i]; i++) {
        AUTO_ARRAY UT_array starts = ARRAY_OF(const char *);
        if (!match(pattern, subject->names[i], &starts))
            continue;
        struct own_arguments own = { subject->type, .parameters = ARRAY_OF(Dwarf_Die) };
        list_own_arguments(&own, subject->names[i]);
        utarray_clear(arguments);
        ARRAY_EACH(const char *, start, &starts) {
            struct natvis_argument argument = {
                arena_printf(arena, "%.*s", (int)(argument_end(*start) - *start), *start),
                type_of_argument(&own, *start)
            };
            utarray_push_back(arguments, &argument);
        }
        array_free(&own.parameters);
        return true;
    }
    return false;
}
