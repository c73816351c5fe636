#include "stub/session/call_candidates.h"

#include "base/alloc.h"
#include "dwarf/expr/check.h"
#include "dwarf/expr/classes.h"
#include "dwarf/expr/sight.h"
#include "dwarf/source/scopes.h"
#include "dwarf/where/where.h"

struct search {
    const struct call_wish *wish;
    UT_array *candidates;
    const char *name; /* Qualified, as far as that is known. */

    /* For a function. */
    const struct sight *sight;
    const char *whole_name; /* If `name` is only its last part; else NULL. */

    /* For a method. */
    const struct value *self;
    bool is_self_const;
    unsigned depth;
    bool may_be_hidden;
    bool dispatches; /* Through the vtable: the call names no class. */
};

static bool is_mangled(const char *symbol)
{
    return symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool have_same_object(const struct candidate *a, const struct candidate *b)
{
    uint64_t first = 0, second = 0;
    if (a->self && b->self && value_address(a->self, &first))
        value_address(b->self, &second);
    return first == second;
}

/* A function is declared in many units, and several modules may have a copy of an inline one. */
static bool is_same_function(struct candidate *a, struct candidate *b)
{
    struct callee *one = &a->callee, *other = &b->callee;
    if (!have_same_object(a, b))
        return false;
    if (one->die.addr && other->die.addr &&
        die_declaration(&one->die).addr == die_declaration(&other->die).addr)
        return true;
    if (one->address && other->address && one->module == other->module && !a->is_virtual &&
        !is_mangled(a->symbol))
        return one->address == other->address;
    return a->symbol && b->symbol && !strcmp(a->symbol, b->symbol);
}

static void merge(struct candidate *known, const struct candidate *other)
{
    known->nearness = MAX(known->nearness, other->nearness);
    known->is_never_hidden |= other->is_never_hidden && other->callee.die.addr;
    if (known->is_virtual)
        return;
    if (other->callee.die.addr &&
        (!known->callee.die.addr || (!known->callee.address && other->callee.address))) {
        known->callee.die = other->callee.die;
        known->callee.module = other->callee.module;
    }
    known->is_changed |= other->is_changed;
    known->callee.address = known->is_changed ? 0 : known->callee.address ?: other->callee.address;
    known->obstacle = known->obstacle ?: other->obstacle;
}

static bool has_whole_name(const struct search *search, struct candidate *candidate)
{
    struct callee *callee = &candidate->callee;
    AUTO_FREE char *own = callee->die.addr ? die_qualified_name(callee->module, &callee->die)
                                           : symbol_demangle(candidate->symbol, false);
    AUTO_FREE char *canonical = name_canonical(own ?: "");
    return names_qualified_matches(own ?: "", search->whole_name) ||
           names_qualified_matches(canonical, search->whole_name);
}

static void add(const struct search *search, struct candidate added)
{
    struct callee *callee = &added.callee;
    added.self = search->self;
    added.depth = search->depth;
    added.may_be_hidden = search->may_be_hidden;
    added.is_self_const = search->is_self_const;
    if (callee->die.addr && die_number(&callee->die, DW_AT_calling_convention, 0) == DW_CC_nocall) {
        callee->address = 0;
        added.is_changed = true;
        added.obstacle = "the optimiser has changed how it is called";
    }
    if (search->sight && callee->die.addr) {
        added.nearness = sight_nearness(search->sight, callee->module, &callee->die);
        added.is_never_hidden |= sight_is_associated(search->sight, callee->module, &callee->die);
    }
    if (search->whole_name && !added.nearness && !has_whole_name(search, &added))
        return;
    ARRAY_EACH(struct candidate, known, search->candidates) {
        if (is_same_function(known, &added)) {
            merge(known, &added);
            return;
        }
    }
    utarray_push_back(search->candidates, &added);
}

static uint64_t address_of_symbol(struct modules *modules, const char *name)
{
    for (size_t i = 0; name && i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        const struct symbol *symbol = (i == 0 ? symbol_named : symbol_exported)(module, name);
        if (symbol && symbol->type == STT_FUNC)
            return symbol->address;
    }
    return 0;
}

/* By the object's own vtable; 0 if that cannot be read. */
static uint64_t address_of_virtual(const struct value *self, Dwarf_Die *method)
{
    struct view *view = self->evaluator->view;
    size_t count, word = view->arch->address_size;
    Dwarf_Attribute attribute;
    Dwarf_Op *slot;
    uint64_t table = 0, address = 0;
    if (dwarf_attr(method, DW_AT_vtable_elem_location, &attribute) &&
        dwarf_getlocation(&attribute, &slot, &count) == 0 && count == 1 &&
        slot->atom == DW_OP_constu && value_read(self, 0, &table, word) == word)
        view_read(view, table + slot->number * word, &address, word);
    return address;
}

/* Functions. */

/* A C function goes by the name that it was sought under, which may be an alias. */
static const char *symbol_of(const struct search *search, Dwarf_Die *function)
{
    const char *name = name_last_part(search->name), *own = dwarf_diename(function) ?: "";
    bool is_alias = strncmp(own, name, strlen(name)) != 0;
    if (!is_alias && !die_flag(function, DW_AT_external))
        return NULL;
    return is_mangled(die_symbol_name(function)) && !is_alias ? die_symbol_name(function) : name;
}

/* Without debug information, its symbol tells whether it is in a further namespace. */
static struct candidate undescribed(const struct search *search, struct callee callee)
{
    const struct symbol *symbol = symbol_at(callee.module, callee.address);
    struct candidate candidate = { callee, .symbol = name_last_part(search->name),
                                   .is_never_hidden = true };
    if (symbol && is_mangled(symbol->name)) {
        AUTO_FREE char *demangled = symbol_demangle(symbol->name, false);
        candidate.symbol = symbol->name;
        candidate.is_never_hidden = search->whole_name || !strcmp(demangled, search->name);
    }
    return candidate;
}

/* A name also finds the classes and namespaces that only end in its own. */
static bool is_in_scope(const struct search *search, struct module *module, Dwarf_Die *function)
{
    if (!search->self || die_language(function) == DW_LANG_Rust)
        return true;
    Dwarf_Die class;
    return die_declaring_scope(module, function, &class) &&
           type_is_same(type_from_die(module, &class), search->self->type);
}

static void add_place(const struct search *search, struct module *module, uint64_t address)
{
    struct candidate candidate = { .callee = { address, .module = module } };
    Dwarf_Die *die = &candidate.callee.die;
    if (!scopes_subprogram_at(module, address, die) || die_language(die) == DW_LANG_Mips_Assembler)
        candidate = undescribed(search, (struct callee){ address, .module = module });
    else if (is_in_scope(search, module, die))
        candidate.symbol = symbol_of(search, die);
    else
        return;
    if (symbol_is_clone(symbol_at(module, address))) {
        candidate.callee.address = 0;
        candidate.obstacle = "only an optimised copy of it is left";
    }
    add(search, candidate);
}

/* gcc declares some functions by their name alone, for the sake of call sites. */
static bool tells_of_overload(Dwarf_Die *declaration)
{
    return language_of(declaration) == LANGUAGE_CXX &&
           (dwarf_haschildren(declaration) || dwarf_hasattr(declaration, DW_AT_type));
}

/* One that is always inlined, or is in another module, may still be what the compiler would take.
 */
static void add_those_without_code(const struct search *search, struct module *module)
{
    for (struct name_entry *entry =
             names_in_module(module, name_last_part(search->name), NAMES_OUTSIDE_FUNCTIONS);
         entry; entry = entry->next) {
        if (entry->kind != NAME_FUNCTION || die_has_code(&entry->die) ||
            (entry->is_declaration && !tells_of_overload(&entry->die)) ||
            !name_entry_matches(module, entry, search->name) ||
            !is_in_scope(search, module, &entry->die))
            continue;
        const char *symbol = symbol_of(search, &entry->die);
        uint64_t address =
            is_mangled(symbol) ? address_of_symbol(search->wish->evaluator->modules, symbol) : 0;
        add(search, (struct candidate){ { address, module, .die = entry->die }, .symbol = symbol });
    }
}

static void search_module(const struct search *search, struct module *module)
{
    AUTO_WHERE struct where where = { WHERE_OFFSET, xstrdup(search->name),
                                      .function = xstrdup(search->name) };
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    error_free(where_resolve_in(&where, search->wish->evaluator->modules, module, &places));
    ARRAY_EACH(const struct where_place, place, &places)
        add_place(search, module, place->address);
    add_those_without_code(search, module);
}

static bool has_found_code(const struct search *search)
{
    ARRAY_EACH(const struct candidate, candidate, search->candidates)
        if (candidate->callee.address || candidate->obstacle)
            return true;
    return false;
}

/* The module that `own` names, which may be NULL, and the others up to the first that has one. */
static void search_modules(const struct search *search, struct module *own)
{
    struct modules *modules = search->wish->evaluator->modules;
    bool has_seen_own = !own;
    for (size_t i = 0; i < modules_count(modules) && (i == 0 || !has_found_code(search)); i++) {
        search_module(search, modules_at(modules, i));
        has_seen_own |= modules_at(modules, i) == own;
    }
    if (!has_seen_own)
        search_module(search, own);
}

static void add_functions(struct search search)
{
    const struct call_wish *wish = search.wish;
    struct expr_scope scope = expr_scope_of_frame(wish->frame);
    CLEANUP(sight_close) struct sight sight;
    sight_open(&sight, wish->evaluator, &scope, wish->name);
    ARRAY_EACH(const struct call_argument, argument, &wish->arguments)
        sight_add_argument(&sight, argument->category.type);
    search.sight = &sight;
    search.name = wish->name + strspn(wish->name, ":");
    bool is_cxx = sight.lookup.language == LANGUAGE_CXX;
    /* A namespace also has what its inline namespaces and its using-declarations give it. */
    if (is_cxx && search.name != sight.lookup.name) {
        search.whole_name = search.name;
        search.name = sight.lookup.name;
    }
    search_modules(&search, is_cxx ? scope.module : NULL);

    int nearest = 1;
    ARRAY_EACH(const struct candidate, candidate, search.candidates)
        nearest = MAX(nearest, candidate->nearness);
    ARRAY_EACH(struct candidate, candidate, search.candidates)
        candidate->nearness = candidate->is_never_hidden ? nearest : candidate->nearness;
}

/* Methods. */

static bool is_called(const char *own, const char *name)
{
    return own && name_plain_length(own) == strlen(name) && !strncmp(own, name, strlen(name));
}

static void add_method(const struct search *search, struct module *module, Dwarf_Die *method)
{
    const char *symbol = is_mangled(die_symbol_name(method)) ? die_symbol_name(method) : NULL;
    bool is_virtual = search->dispatches && die_number(method, DW_AT_virtuality, 0);
    uint64_t address = is_virtual ? address_of_virtual(search->self, method)
                                  : address_of_symbol(search->self->evaluator->modules, symbol);
    add(search, (struct candidate){ { address, module, .die = *method },
                                    .is_virtual = is_virtual,
                                    .symbol = symbol });
}

/* Debug information may list a method apart from its class, or without its symbol. */
static void add_definitions(struct search search, const struct type *class)
{
    Dwarf_Die die = class->die;
    AUTO_FREE char *scope = die.addr ? die_qualified_name(class->module, &die) : NULL;
    if (!scope)
        return;
    search.name = evaluator_printf(search.wish->evaluator, "%s::%s", scope, search.name);
    search_modules(&search, class->module);
}

/* A class's own methods hide those of its bases, unless it has a using-declaration for the name.
 * clang records none in a class. */
static void add_methods(struct search search)
{
    const struct type *type = type_complete(search.self->evaluator, search.self->type);
    if (!type_has_members(type) || !type->module || search.depth > CALL_MAX_BASE_DEPTH)
        return;
    bool has_own = false, has_using = false;
    Dwarf_Die class = type->die, target;
    DIE_EACH_CHILD(child, &class) {
        has_using |= dwarf_tag(&child) == DW_TAG_imported_declaration &&
                     is_called(die_imported_name(&child, &target), search.name);
        if (dwarf_tag(&child) == DW_TAG_subprogram &&
            is_called(dwarf_diename(&child), search.name)) {
            has_own = true;
            add_method(&search, type->module, &child);
        }
    }
    if (has_own)
        add_definitions(search, type);

    size_t count;
    const struct member *members = type_members(type, &count);
    const struct value *self = search.self;
    bool hides = has_own && !has_using;
    if (hides && !die_producer_has(&class, "clang version"))
        return;
    search.depth++;
    search.may_be_hidden |= hides;
    for (size_t i = 0; i < count; i++) {
        search.self = members[i].is_base ? value_select(self, &members[i]) : NULL;
        if (search.self)
            add_methods(search);
    }
}

/* The part of the object that a method's qualifier names, as in d.Base::f(); or NULL. */
static struct error *find_part(const struct value *object, const char *qualifier,
                               const struct value **part)
{
    const struct type *class = type_complete(object->evaluator, object->type);
    const struct member_path *path = NULL;
    if (*qualifier && type_has_members(class))
        TRY(class_base_named(object->evaluator, class, qualifier, &path));
    bool is_named = !*qualifier || path || names_qualified_matches(type_own_name(class), qualifier);
    for (; path; path = path->rest)
        object = value_select(object, path->member);
    *part = is_named ? object : NULL;
    return NULL;
}

static const struct value *own_object(const struct call_wish *wish)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(wish->frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        if (strcmp((*variable)->name ?: "", "this") == 0)
            return value_dereference(variable_value(wish->evaluator, *variable, wish->frame));
    }
    return NULL;
}

struct error *call_list_candidates(const struct call_wish *wish, UT_array *candidates)
{
    struct search search = { wish, candidates, .name = name_last_part(wish->name) };
    const char *qualifier = qualifier_of(wish->evaluator, wish->name);
    const struct value *object = wish->object ?: *wish->name == ':' ? NULL : own_object(wish);
    if (object) {
        TRY(find_part(object, qualifier, &search.self));
        search.is_self_const = wish->object ? wish->is_object_const : object->type->is_const;
        search.dispatches = !*qualifier;
    }
    if (wish->object && !search.self)
        return error_new(ERROR_NOT_FOUND, "'%s' has no base class '%s'", object->type->name,
                         qualifier);
    if (search.self)
        add_methods(search);
    if (utarray_len(candidates))
        return NULL;
    if (wish->object)
        add_definitions(search, search.self->type);
    else
        add_functions((struct search){ wish, .candidates = candidates });
    return NULL;
}
