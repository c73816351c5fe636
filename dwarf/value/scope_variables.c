/* Which variables a scope has. */
#include "dwarf/module/memo.h"
#include "dwarf/value/language.h"
#include "dwarf/value/variable.h"

enum {
    MAX_GROUP_DEPTH = 100
};

/* The variables of a function at one place. */
struct listing {
    const struct variable **variables;
    size_t count;
};

/* What the listing that is being made knows of a variable in the source. */
struct declaration {
    const struct listing *listing;
    const struct variable *variable; /* The DIE that describes it there. */
    bool is_listed;
};

struct lister {
    struct module *module;
    struct listing *listing;
    Dwarf_Die function;
    const char *pack;   /* The name of the pack of arguments that is being visited, or NULL. */
    UT_array variables; /* const struct variable * */
};

typedef void variable_visitor(struct lister *lister, Dwarf_Die *die);

static bool is_variable(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_formal_parameter ||
           ((tag == DW_TAG_variable || tag == DW_TAG_constant) && dwarf_diename(die) &&
            (!die_flag(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_location)));
}

static bool is_block_without_code(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_lexical_block && !die_has_code(die);
}

static struct declaration *declaration_of(struct lister *lister, Dwarf_Die *die)
{
    static const struct memo_kind kind = { sizeof(struct declaration) };
    bool is_new;
    struct declaration *declaration =
        memo_record(lister->module, &kind, (uintptr_t)die_origin(die).addr, &is_new);
    if (declaration->listing != lister->listing)
        *declaration = (struct declaration){ .listing = lister->listing };
    return declaration;
}

/* The first DIE that is seen for a variable describes it. */
static void note(struct lister *lister, Dwarf_Die *die)
{
    struct declaration *declaration = declaration_of(lister, die);
    if (!declaration->variable)
        declaration->variable = variable_from_die(lister->module, die);
}

static const struct variable *renamed(struct module *module, const struct variable *variable,
                                      const char *name)
{
    struct variable *copy = arena_copy(memo_arena(module), variable, sizeof *copy);
    copy->name = name;
    return copy;
}

static void list(struct lister *lister, Dwarf_Die *die)
{
    struct declaration *declaration = declaration_of(lister, die);
    declaration->variable = declaration->variable ?: variable_from_die(lister->module, die);
    if (declaration->is_listed || (!declaration->variable->name && !lister->pack))
        return;
    if (!declaration->variable->name)
        declaration->variable = renamed(lister->module, declaration->variable, lister->pack);
    utarray_push_back(&lister->variables, &declaration->variable);
    declaration->is_listed = true;
}

static bool find_argument(Dwarf_Die function, const char *name, Dwarf_Die *argument)
{
    DIE_EACH_CHILD(child, &function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            return false;
        *argument = child;
        if (strcmp(dwarf_diename(&child) ?: "", name) == 0)
            return true;
    }
    return false;
}

static void list_argument(struct lister *lister, Dwarf_Die *die)
{
    if (dwarf_tag(die) != DW_TAG_formal_parameter)
        return;
    /* At link time, gcc may take an argument from another declaration of the function. */
    Dwarf_Die namesake;
    bool is_abstract =
        !declaration_of(lister, die)->variable && dwarf_diename(die) && !lister->pack;
    list(lister, is_abstract && find_argument(lister->function, dwarf_diename(die), &namesake)
                     ? &namesake
                     : die);
}

static void list_local(struct lister *lister, Dwarf_Die *die)
{
    if (dwarf_tag(die) != DW_TAG_formal_parameter)
        list(lister, die);
}

static void visit_group(struct lister *lister, Dwarf_Die *group, variable_visitor *visitor,
                        bool into_blocks, struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(child, group, walk)
    {
        if (is_variable(&child)) {
            visitor(lister, &child);
        } else if (depth < MAX_GROUP_DEPTH &&
                   dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack) {
            lister->pack = dwarf_diename(&child) ?: "pack";
            visit_group(lister, &child, visitor, into_blocks, walk, depth + 1);
            lister->pack = NULL;
        } else if (depth < MAX_GROUP_DEPTH && (dwarf_tag(&child) == DW_TAG_common_block ||
                                               (into_blocks && is_block_without_code(&child)))) {
            visit_group(lister, &child, visitor, into_blocks, walk, depth + 1);
        }
    }
}

static void visit(struct lister *lister, Dwarf_Die scope, variable_visitor *visitor,
                  bool into_blocks)
{
    visit_group(lister, &scope, visitor, into_blocks, &(struct die_walk){ 0 }, 0);
}

/* The abstract scope has the source's order, and the variables of which nothing is left. */
static void visit_both(struct lister *lister, Dwarf_Die scope, variable_visitor *visitor)
{
    Dwarf_Die abstract = die_origin(&scope);
    if (abstract.addr != scope.addr)
        visit(lister, abstract, visitor, false);
    visit(lister, scope, visitor, false);
}

static bool comes_from_pack(const struct variable *argument)
{
    Dwarf_Die die = argument->die;
    return !dwarf_diename(&die);
}

/* The arguments of a C++ pack share one name, so they become rest#0, rest#1 and so on. */
static void number_packs(struct lister *lister)
{
    const struct variable **arguments = utarray_front(&lister->variables);
    size_t count = utarray_len(&lister->variables);
    for (size_t first = 0, end; first < count; first = end) {
        const char *name = arguments[first]->name;
        for (end = first + 1; end < count && !strcmp(arguments[end]->name, name);)
            end++;
        if (end == first + 1 && !comes_from_pack(arguments[first]))
            continue;
        for (size_t i = first; i < end; i++)
            arguments[i] =
                renamed(lister->module, arguments[i],
                        arena_printf(memo_arena(lister->module), "%s#%zu", name, i - first));
    }
}

static void make_listing(struct module *module, const Dwarf_Die *scopes, size_t count,
                         struct listing *listing)
{
    struct lister lister = { module, listing, scopes[count - 1],
                             .variables = ARRAY_OF(const struct variable *) };
    for (size_t i = 0; i < count; i++)
        visit(&lister, scopes[i], note, true);
    visit_both(&lister, scopes[count - 1], list_argument);
    if (language_of(&lister.function) == LANGUAGE_CXX)
        number_packs(&lister);
    for (size_t i = 0; i < count; i++)
        visit_both(&lister, scopes[i], list_local);
    /* A block without code has no place of its own. It comes last, so as to hide no other name. */
    for (size_t i = 0; i < count; i++)
        visit(&lister, scopes[i], list, true);
    listing->variables = memo_keep_array(module, &lister.variables, &listing->count);
    array_free(&lister.variables);
}

void scope_variables(struct module *module, const Dwarf_Die *scopes, size_t scope_count,
                     UT_array *variables)
{
    if (scope_count == 0)
        return;
    /* A block may be asked about by itself, or with all that is around it. */
    static const struct memo_kind kinds[] = { { sizeof(struct listing) },
                                              { sizeof(struct listing) } };
    bool is_new;
    struct listing *listing =
        memo_record(module, &kinds[scope_count > 1], (uintptr_t)scopes[0].addr, &is_new);
    if (is_new)
        make_listing(module, scopes, scope_count, listing);
    for (size_t i = 0; i < listing->count; i++)
        utarray_push_back(variables, &listing->variables[i]);
}

void frame_variables(struct frame *frame, UT_array *variables)
{
    scope_variables(frame->module, frame->scopes, frame->scope_count, variables);
}
