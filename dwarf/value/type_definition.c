/* From a type that a unit only declares to its definition. */
#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/lines.h"
#include "dwarf/source/names.h"
#include "dwarf/value/type_derive.h"
#include "dwarf/value/type_frozen.h"
#include "dwarf/value/type_sharing.h"

struct search {
    const char *name, *canonical;
    int family;
    bool is_unique;                 /* By C++'s rule that a name has one definition. */
    const struct type *declaration; /* May be NULL. */

    bool is_foreign; /* Its own module gets its objects from another. */
    const struct type *found;
    bool is_ambiguous;
};

static int tag_family(Dwarf_Die die)
{
    return dwarf_tag(&die) == DW_TAG_class_type ? DW_TAG_structure_type : dwarf_tag(&die);
}

static bool are_defined_alike(const struct type *a, const struct type *b)
{
    Dwarf_Die first = a->die, second = b->die;
    return a->size == b->size &&
           die_number(&first, DW_AT_decl_line, 0) == die_number(&second, DW_AT_decl_line, 0);
}

/* NULL unless the entry defines a type of the name. */
static const struct type *candidate(const struct search *search, struct module *module,
                                    struct name_entry *entry)
{
    if (entry->kind != NAME_TAG || entry->is_declaration ||
        tag_family(entry->die) != search->family ||
        (strchr(entry->name, '<') && !name_entry_is(entry, name_last_part(search->name))))
        return NULL;
    const struct type *type = type_from_die(module, &entry->die);
    const char *name = type_own_name(type);
    AUTO_FREE char *canonical = name_canonical(name);
    /* The start tells apart the standard libraries, and their ABIs. */
    bool matches = !strcmp(canonical, search->canonical) &&
                   !strncmp(name, search->name, name_plain_length(name));
    return matches && !type->is_incomplete ? type : NULL;
}

static bool is_over(const struct search *search)
{
    return search->is_ambiguous || (search->found && search->is_unique);
}

/* A namespace or a template keeps libraries apart; a plain name such as "context" does not. */
static bool may_have_namesakes(const struct type *declaration)
{
    return declaration && !strpbrk(type_own_name(declaration), ":<");
}

/* Whether a definition in the declaration's own module is that of another module's type. */
static bool is_from_header_of_library(const struct type *definition)
{
    Dwarf_Die die = definition->die;
    const char *file = die_declared_position(definition->module, &die).file ?: "";
    return !strncmp(file, "/usr/", strlen("/usr/")) || type_is_handed_in(definition);
}

static void search_entries(struct search *search, struct module *module, struct name_entry *entry)
{
    const struct type *declaration = search->declaration;
    bool is_own = declaration && module == declaration->module;
    bool needs_proof = may_have_namesakes(declaration) && !is_own;
    for (; entry && !is_over(search); entry = entry->next) {
        const struct type *type = candidate(search, module, entry);
        if (!type || (is_own && search->is_foreign && !is_from_header_of_library(type)))
            continue;
        if (needs_proof && !type_is_shared(declaration, type))
            return;
        needs_proof = false;
        search->is_ambiguous = search->found && !are_defined_alike(search->found, type);
        search->found = search->found ?: type;
    }
}

static void search_module(struct search *search, struct module *module)
{
    const char *name = name_last_part(search->name);
    search_entries(search, module, names_of_class(module, name));
}

/* `others` may be NULL. */
static const struct type *find(struct search search, struct module *module, struct modules *others)
{
    AUTO_FREE char *canonical = name_canonical(search.name);
    search.canonical = canonical;
    search_module(&search, module);
    size_t count = search.found || !others ? 0 : modules_count(others);
    for (size_t i = 0; i < count && !is_over(&search); i++)
        if (modules_at(others, i) != module)
            search_module(&search, modules_at(others, i));
    return search.is_ambiguous ? NULL : search.found;
}

static bool is_in_anonymous_namespace(const char *name)
{
    return strstr(name, "(anonymous namespace)");
}

const struct type *type_class_named(struct evaluator *evaluator, struct module *module,
                                    const char *name)
{
    bool is_unique = !is_in_anonymous_namespace(name);
    struct search search = { name, .family = DW_TAG_structure_type, .is_unique = is_unique };
    return find(search, module, is_unique ? evaluator->modules : NULL);
}

static const struct type *find_definition(struct evaluator *evaluator, const struct type *type,
                                          bool everywhere)
{
    Dwarf_Die die = type->die;
    const struct type *frozen = type_frozen(evaluator, type);
    if (frozen || !dwarf_diename(&die) || is_in_anonymous_namespace(type_own_name(type)))
        return frozen;
    struct search search = { type_own_name(type), .family = tag_family(die),
                             .is_unique = die_is_in_cxx_or_rust(&die), .declaration = type,
                             .is_foreign = may_have_namesakes(type) && type_is_handed_in(type) };
    return find(search, type->module, everywhere ? evaluator->modules : NULL);
}

static const struct type *complete(struct evaluator *evaluator, const struct type *type,
                                   bool is_cheap)
{
    struct record {
        const struct type *definition;
        size_t modules_searched;
    };
    static const struct memo_kind kind = { sizeof(struct record) };
    if (type->kind == TYPE_ARRAY && type->size == 0 && type->count > 0) {
        const struct type *element = complete(evaluator, type->target, is_cheap);
        return element == type->target ? type : type_array_of(evaluator, element, type->count);
    }
    if (!type->is_incomplete || type->kind == TYPE_ARRAY || !type->module || !evaluator->modules)
        return type;

    bool is_new, everywhere = !is_cheap || strncmp(type_own_name(type), "std::", 5) != 0;
    struct record *record =
        modules_record(evaluator->modules, &kind, (uintptr_t)type->die.addr, &is_new);
    size_t wanted = everywhere ? modules_count(evaluator->modules) : 1;
    if (!record->definition && record->modules_searched < wanted) {
        const struct type *definition = find_definition(evaluator, type, everywhere);
        if (slow_work_cancelled())
            return type;
        *record = (struct record){ definition, wanted };
    }
    if (!record->definition)
        return type;
    struct type *named = arena_copy(&evaluator->arena, record->definition, sizeof *named);
    type_name_set(named, type->name);
    named->is_const = type->is_const;
    return named;
}

const struct type *type_complete(struct evaluator *evaluator, const struct type *type)
{
    return complete(evaluator, type, false);
}

const struct type *type_complete_cheaply(struct evaluator *evaluator, const struct type *type)
{
    return complete(evaluator, type, true);
}
