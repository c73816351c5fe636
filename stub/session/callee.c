#include "stub/session/callee.h"

#include "base/alloc.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/value/variable.h"
#include "dwarf/where/where.h"
#include "stub/session/call_arguments.h"

enum {
    MAX_BASE_DEPTH = 32
};

struct search {
    const struct call_wish *wish;
    struct callee *best;
    unsigned best_cost;
    bool is_ambiguous;
    bool is_object_const;
    struct error *failure; /* Why the last one that had the name would not do. */

    /* Of the best that fits and cannot be called, or 0; one more than its cost. */
    unsigned lost_rank;
};

static void reject(struct search *search, struct error *why)
{
    error_free(search->failure);
    search->failure = why;
}

/* `self` is the object of a method, or NULL. A method and its const twin are no ambiguity. */
static void consider(struct search *search, struct callee candidate, const struct value *self,
                     unsigned cost)
{
    AUTO_ARRAY UT_array arguments = ARRAY_OF(const struct value *);
    struct error *error = call_fit_arguments(search->wish, &candidate, self, &arguments, &cost);
    bool fits = !error;
    if (!error && !candidate.address)
        error = error_new(ERROR_NOT_FOUND, "it has no code: it is always inlined, or never used");
    if (!error && candidate.die.addr &&
        die_number(&candidate.die, DW_AT_calling_convention, 0) == DW_CC_nocall)
        error = error_new(ERROR_UNSUPPORTED, "the optimiser has changed how it is called");
    if (error) {
        if (fits && (!search->lost_rank || cost < search->lost_rank))
            search->lost_rank = cost + 1;
        reject(search, error);
    } else if (!search->best->address || cost < search->best_cost) {
        array_free(&search->best->arguments);
        candidate.arguments = arguments;
        arguments = ARRAY_OF(const struct value *);
        *search->best = candidate;
        search->best_cost = cost;
        search->is_ambiguous = false;
    } else {
        search->is_ambiguous |= !self && cost == search->best_cost &&
                                candidate.module == search->best->module &&
                                candidate.address != search->best->address;
    }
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

/* How many scopes lie between the frame's function and a function called `whole` that it would know
 * as `typed`. Any other function that the name fits is further than those. */
static unsigned distance(const struct frame *frame, const char *whole, const char *typed)
{
    const char *own = frame->function ?: "";
    size_t depth = strlen(whole) - MIN(strlen(whole), strlen(typed));
    bool is_visible = strncmp(own, whole, depth) == 0;
    return is_visible ? (unsigned)(strlen(own) - depth) : UINT16_MAX;
}

static void consider_functions(struct search *search, const char *name, const struct value *self)
{
    const struct call_wish *wish = search->wish;
    struct modules *modules = wish->evaluator->modules;
    AUTO_WHERE struct where where = { WHERE_OFFSET, xstrdup(name), .function = xstrdup(name) };
    for (size_t i = 0; i < modules_count(modules) && !search->best->address && !search->failure;
         i++) {
        AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
        struct module *module = modules_at(modules, i);
        error_free(where_resolve_in(&where, modules, module, &places));
        ARRAY_EACH(const struct where_place, place, &places) {
            struct callee candidate = { place->address, .module = module };
            if (!scopes_subprogram_at(module, place->address, &candidate.die) ||
                die_language(&candidate.die) == DW_LANG_Mips_Assembler)
                candidate.die = (Dwarf_Die){ 0 };
            AUTO_FREE char *whole =
                candidate.die.addr ? die_qualified_name(module, &candidate.die) : NULL;
            unsigned far = distance(wish->frame, whole ?: name, name);
            if (symbol_is_clone(symbol_at(module, place->address)))
                reject(search,
                       error_new(ERROR_UNSUPPORTED, "only an optimised copy of it is left"));
            else
                consider(search, candidate, self, far * CALL_MAX_COST);
        }
    }
}

static bool is_const_method(struct module *module, Dwarf_Die *method)
{
    DIE_EACH_CHILD(child, method) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        const struct type *type = type_of_die(module, &child);
        return die_flag(&child, DW_AT_artificial) && type->module &&
               call_refers_to_const(type->die);
    }
    return false;
}

/* False if the class and its bases have no method of that name. */
static bool consider_methods(struct search *search, const struct value *self, unsigned depth)
{
    const struct type *type = type_complete(self->evaluator, self->type);
    if ((type->kind != TYPE_STRUCT && type->kind != TYPE_UNION) || !type->module ||
        depth > MAX_BASE_DEPTH)
        return false;
    bool has_any = false;
    Dwarf_Die class = type->die;
    DIE_EACH_CHILD(method, &class) {
        if (dwarf_tag(&method) != DW_TAG_subprogram ||
            strcmp(dwarf_diename(&method) ?: "", search->wish->name) != 0)
            continue;
        has_any = true;
        uint64_t address =
            die_number(&method, DW_AT_virtuality, 0)
                ? address_of_virtual(self, &method)
                : address_of_symbol(self->evaluator->modules, die_symbol_name(&method));
        consider(search, (struct callee){ address, type->module, .die = method }, self,
                 is_const_method(type->module, &method) != search->is_object_const);
    }
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count && !has_any; i++)
        has_any = members[i].is_base &&
                  consider_methods(search, value_select(self, &members[i]), depth + 1);
    return has_any;
}

/* Debug information may list a method apart from its class, or without its symbol. */
static void consider_object(struct search *search, const struct value *self)
{
    consider_methods(search, self, 0);
    Dwarf_Die class = self->type->die;
    AUTO_FREE char *scope = class.addr ? die_qualified_name(self->type->module, &class) : NULL;
    if (search->best->address || !scope)
        return;
    AUTO_FREE char *name = xasprintf("%s::%s", scope, search->wish->name);
    struct error *earlier = TAKE(search->failure);
    search->lost_rank = 0;
    consider_functions(search, name, self);
    if (earlier)
        reject(search, earlier);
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

struct error *callee_choose(const struct call_wish *wish, struct callee *callee)
{
    *callee = (struct callee){ .arguments = ARRAY_OF(const struct value *) };
    struct search search = { wish, .best = callee };
    const struct value *self = own_object(wish);
    const struct value *object = wish->object ?: self;
    search.is_object_const = object && !strncmp(object->type->name, "const ", strlen("const "));
    if (wish->pointer) {
        const struct type *type = wish->pointer->type->target;
        uint64_t address = (uint64_t)value_integer(wish->pointer);
        if (!modules_is_code(wish->evaluator->modules, address))
            return error_new(ERROR_INVALID, "'%s' points to no code", wish->name);
        consider(&search, (struct callee){ address, type->module, .die = type->die }, NULL, 0);
    } else if (wish->object) {
        consider_object(&search, wish->object);
    } else if (!self || !consider_methods(&search, self, 0)) {
        consider_functions(&search, wish->name, NULL);
    }
    AUTO_ERROR struct error *failure = search.failure;
    if (search.is_ambiguous)
        return error_new(ERROR_INVALID,
                         "several functions called '%s' fit; cast the arguments, or "
                         "give its whole name",
                         wish->name);
    /* A method's const twin will do in its place. */
    if (callee->address && search.lost_rank && search.lost_rank < search.best_cost)
        return error_new(ERROR_NOT_FOUND, "the '%s' that fits best has no code that can be called",
                         wish->name);
    if (callee->address)
        return NULL;
    return failure ? error_wrap(TAKE(failure), "cannot call '%s'", wish->name)
                   : error_new(ERROR_NOT_FOUND, "no %s '%s' has code",
                               wish->object ? "method" : "function", wish->name);
}
