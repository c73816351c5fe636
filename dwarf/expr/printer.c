/* Which printer a type has. */
#include "dwarf/expr/printer.h"

#include "base/alloc.h"
#include "dwarf/file/debug_file.h"
#include "dwarf/module/memo.h"

struct choice {
    const struct printer *printer; /* While it is chosen, the one that is being tried. */
    const struct module *module;
    unsigned generation;
};

static void free_printer(void *object)
{
    struct printer *printer = object;
    expr_free(printer->holder);
    array_free(&printer->arguments);
}

static struct printer *new_printer(struct evaluator *evaluator, const struct type *type)
{
    struct printer *printer = arena_alloc(modules_arena(evaluator->modules), sizeof *printer);
    Dwarf_Die die = type->die;
    printer->holder = expr_new(evaluator->view, evaluator->modules);
    printer->type =
        type_complete_cheaply(&printer->holder->arena, type_from_die(type->module, &die));
    printer->arguments = ARRAY_OF(struct natvis_argument);
    modules_on_forget(evaluator->modules, free_printer, printer);
    return printer;
}

static enum printer_kind kind_of(const struct natvis_entry *entry)
{
    static const char *const names[] = {
        [PRINTER_PLAIN] = "",
        [PRINTER_TEXT] = "text",
        [PRINTER_SET] = "set",
        [PRINTER_MULTISET] = "multiset",
        [PRINTER_KEYS] = "keys",
        [PRINTER_MAP] = "map",
        [PRINTER_MULTIMAP] = "multimap",
    };
    const char *name = natvis_attribute(entry->naming, "Kind") ?: "";
    for (enum printer_kind kind = 0; kind < COUNT_OF(names); kind++)
        if (!strcmp(name, names[kind]))
            return kind;
    return PRINTER_PLAIN;
}

static bool has_own_comparison(const struct natvis_entry *entry, const UT_array *arguments)
{
    static const char *const usual[] = { "std::less<",           "std::greater<",
                                         "std::equal_to<",       "std::char_traits<",
                                         "std::ranges::less",    "std::ranges::greater",
                                         "std::ranges::equal_to" };
    const char *name = natvis_attribute(entry->naming, "Compare");
    unsigned long number = name && !strncmp(name, "$T", 2) ? strtoul(name + 2, NULL, 10) : 0;
    if (number < 1 || number > utarray_len(arguments))
        return name;
    const char *text = ARRAY_AT(struct natvis_argument, arguments, number - 1)->text;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (!strncmp(text, usual[i], strlen(usual[i])))
            return false;
    return true;
}

static struct error *try_entry(struct evaluator *evaluator, const struct type *type,
                               const struct natvis_entry *entry, const UT_array *arguments,
                               struct choice *choice)
{
    struct printer *printer = new_printer(evaluator, type);
    printer->entry = entry;
    printer->kind = kind_of(entry);
    printer->has_own_comparison = has_own_comparison(entry, arguments);
    ARRAY_EACH(struct natvis_argument, argument, arguments) {
        struct natvis_argument kept = {
            evaluator_printf(&printer->holder->arena, "%s", argument->text), argument->type
        };
        utarray_push_back(&printer->arguments, &kept);
    }
    choice->printer = printer;
    struct clause *root = NULL;
    struct error *error = compile_clauses(printer, &root);
    printer->root = root;
    error = error ?: printer_find_traits(printer);
    if (error)
        choice->printer = NULL;
    return error;
}

/* A file may have a <Type> for each version of its library, so one that fails is no news unless all
 * do. */
static void choose_from(struct evaluator *evaluator, const struct natvis_set *set,
                        const struct type *type, struct choice *choice)
{
    if (!utarray_len(&set->entries))
        return;
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_ARRAY UT_array arguments = ARRAY_OF(struct natvis_argument);
    AUTO_ERROR struct error *first_error = NULL;
    struct natvis_subject subject = natvis_subject_of(&scratch, type);
    ARRAY_EACH(const struct natvis_entry *, entry, &set->entries) {
        if (!natvis_matches(&scratch, (*entry)->pattern, &subject, &arguments))
            continue;
        struct error *error = try_entry(evaluator, type, *entry, &arguments, choice);
        if (!error)
            return;
        if (first_error || !(*entry)->path)
            error_free(error);
        else
            first_error = error_wrap(error, "the <Type> for %s in %s is skipped", (*entry)->pattern,
                                     (*entry)->path);
    }
    if (first_error)
        debug_files_warn(modules_files(evaluator->modules), "%s", first_error->message);
}

static struct clause *new_clause(struct printer *printer, enum natvis_tag tag,
                                 struct clause *parent)
{
    struct clause *clause = evaluator_alloc(&printer->holder->arena, sizeof *clause);
    *clause = (struct clause){ tag, .parent = parent };
    if (parent)
        DL_APPEND(parent->children, clause);
    return clause;
}

/* A user's printer goes for derived classes too. The standard library's would hide their members.
 */
static bool is_inherited(const struct printer *printer)
{
    if (!printer->entry)
        return !printer->is_for_expressions;
    return printer->entry->path && natvis_flag(printer->entry->naming, "Inheritable", true);
}

static const struct printer *inherit(struct evaluator *evaluator, const struct type *type)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count && members[i].is_base; i++) {
        const struct printer *of_base = printer_for(evaluator, members[i].type);
        if (!of_base || !of_base->root)
            continue;
        struct printer *printer = new_printer(evaluator, type);
        printer->is_for_expressions = !is_inherited(of_base);
        printer->root = new_clause(printer, NATVIS_TYPE, NULL);
        struct clause *item = new_clause(printer, NATVIS_EXPANDED_ITEM,
                                         new_clause(printer, NATVIS_EXPAND, printer->root));
        struct compilation compilation = compilation_new(printer, printer->holder);
        AUTO_FREE char *text = xasprintf("$_part(*this, %zu)", i);
        if (!error_discard(compile_formula(&compilation, text, &item->formula)
                               ?: printer_find_traits(printer)))
            return printer;
    }
    return NULL;
}

static void choose(struct evaluator *evaluator, const struct type *type, struct choice *choice)
{
    Dwarf_Die die = type->die;
    choose_from(evaluator, natvis_of(evaluator->modules), type, choice);
    if (!choice->printer && !die_is_in_c(&die))
        choose_from(evaluator, natvis_builtin(), type, choice);
    if (!choice->printer)
        choice->printer = inherit(evaluator, type);
}

const struct printer *printer_for(struct evaluator *evaluator, const struct type *type)
{
    static const struct memo_kind kind = { sizeof(struct choice) };
    static _Thread_local unsigned depth;
    bool may_have = type_has_members(type) || (type->kind == TYPE_POINTER && type->is_rust);
    if (!may_have || !type->module || !evaluator->modules || depth > TYPE_MAX_DEPTH)
        return NULL;
    type = type_complete_cheaply(evaluator, type);
    if (type->is_incomplete)
        return NULL;

    bool is_new;
    unsigned generation = natvis_of(evaluator->modules)->generation;
    struct choice *choice =
        modules_record(evaluator->modules, &kind, (uintptr_t)type->die.addr, &is_new);
    if (is_new || choice->generation != generation || choice->module != type->module) {
        *choice = (struct choice){ NULL, type->module, generation };
        depth++;
        choose(evaluator, type, choice);
        depth--;
    }
    return choice->printer;
}
