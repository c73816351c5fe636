/* C++ objects, as the Itanium ABI lays them out. */
#include "dwarf/value/dynamic.h"

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/value/value_private.h"

enum {
    BASES_MAX_VISITS = 1000
};

typedef bool class_test(const struct type *class, const void *argument);

/* Whether the class or any base of it passes the test. */
static bool any_class(struct evaluator *evaluator, const struct type *class, class_test *test,
                      const void *argument, unsigned *visits)
{
    if (test(class, argument)) /* Before the search for its definition, which may be slow. */
        return true;
    size_t count;
    const struct member *members = type_members(type_complete_cheaply(evaluator, class), &count);
    for (size_t i = 0; i < count && members[i].is_base && ++*visits < BASES_MAX_VISITS; i++)
        if (any_class(evaluator, members[i].type, test, argument, visits))
            return true;
    return false;
}

static bool has_table_pointer(const struct type *class, const void *argument UNUSED)
{
    size_t count;
    const struct member *members = type_members(class, &count);
    for (size_t i = 0; i < count; i++)
        if (members[i].name && !strncmp(members[i].name, "_vptr", strlen("_vptr")))
            return true;
    return class->is_incomplete;
}

bool type_may_be_polymorphic(struct evaluator *evaluator, const struct type *type)
{
    static const struct memo_kind kind = { sizeof(bool) };
    if (type->kind != TYPE_STRUCT || !type->module || type->is_rust || type->is_fortran ||
        !evaluator->modules)
        return false;
    Dwarf_Die die = type->die;
    if (type->is_incomplete)
        return die_is_in_cxx_or_rust(&die);
    bool is_new;
    bool *is = modules_record(evaluator->modules, &kind, (uintptr_t)die.addr, &is_new);
    if (is_new && !die_is_in_c(&die))
        *is = any_class(evaluator, type, has_table_pointer, NULL, &(unsigned){ 0 });
    return *is;
}

static bool is_table(const struct symbol *symbol)
{
    return symbol && !strncmp(symbol->name, "_ZTV", strlen("_ZTV"));
}

/* A linker may fold equal tables into one. */
static bool is_folded(struct module *module, const struct symbol *table)
{
    const struct symbol *other;
    for (size_t i = 0; (other = symbol_starting_at(module, table->address, i)); i++)
        if (is_table(other) && strncmp(other->name, table->name, strcspn(table->name, ".")) != 0)
            return true;
    return false;
}

struct table_owner {
    const char *name; /* NULL if the address is in no table. */
    const struct type *class;
};

/* The class in the name of the symbol that holds `address`, if that begins with `title`. */
static const char *name_behind(struct evaluator *evaluator, uint64_t address, const char *title)
{
    struct module *module = modules_find(evaluator->modules, address);
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    if (!symbol || (is_table(symbol) && is_folded(module, symbol)))
        return NULL;
    AUTO_FREE char *mangled = xstrndup(symbol->name, strcspn(symbol->name, "."));
    AUTO_FREE char *name = symbol_demangle(mangled, true);
    return strncmp(name, title, strlen(title))
               ? NULL
               : evaluator_printf(evaluator, "%s", name + strlen(title));
}

static const struct table_owner *owner_of_table(struct evaluator *evaluator, uint64_t address)
{
    static const struct memo_kind kind = { sizeof(struct table_owner) };
    static const struct table_owner nobody;
    struct module *module = modules_find(evaluator->modules, address);
    if (!module)
        return &nobody;
    bool is_new;
    struct table_owner *owner = modules_record(evaluator->modules, &kind, address, &is_new);
    /* Without virtual functions, the pointer is to the table's end. */
    const char *name = is_new ? name_behind(evaluator, address - 1, "vtable for ") : NULL;
    if (name) {
        owner->name = arena_printf(modules_arena(evaluator->modules), "%s", name);
        owner->class = type_class_named(evaluator, module, name);
    }
    return owner;
}

static bool are_same_names(const char *first, const char *second)
{
    AUTO_FREE char *a = name_canonical(first);
    AUTO_FREE char *b = name_canonical(second);
    return !strcmp(a, b);
}

static bool is_named(const struct type *class, const void *name)
{
    return are_same_names(type_own_name(class), name);
}

/* Whether the run-time type information at `address` is that of `name`, or of a class that has it
 * as a single base after another. It tells where the classes are not described. */
static bool descends_from(struct evaluator *evaluator, uint64_t address, const char *name)
{
    enum {
        OWN_TABLE,
        MANGLED_NAME,
        BASE,
        WORDS
    };
    for (int depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
        uint64_t words[WORDS];
        const char *described = name_behind(evaluator, address, "typeinfo for ");
        if (described && are_same_names(described, name))
            return true;
        if (!view_read_words(evaluator->view, address, words, WORDS) ||
            !strstr(name_behind(evaluator, words[OWN_TABLE], "vtable for ") ?: "",
                    "__si_class_type_info"))
            return false;
        address = words[BASE];
    }
    return false;
}

static bool is_base_of_owner(struct evaluator *evaluator, const struct type *type,
                             const struct table_owner *owner, uint64_t information)
{
    const char *name = type_own_name(type);
    if (owner->class && any_class(evaluator, owner->class, is_named, name, &(unsigned){ 0 }))
        return true;
    return descends_from(evaluator, information, name);
}

/* For the object of this type at `address`. Sets *top to where the whole of it begins. */
static const struct table_owner *find_owner(struct evaluator *evaluator, const struct type *type,
                                            uint64_t address, uint64_t *top)
{
    enum {
        OFFSET_TO_TOP,
        TYPE_INFORMATION,
        WORDS_BEFORE
    };
    struct view *view = evaluator->view;
    unsigned word = view->arch->address_size;
    uint64_t table, top_table, before[WORDS_BEFORE];
    if (!type_may_be_polymorphic(evaluator, type) || !view_read_word(view, address, &table))
        return NULL;
    const struct table_owner *owner = owner_of_table(evaluator, table);
    if (!owner->name || is_named(type, owner->name) ||
        !view_read_words(view, table - WORDS_BEFORE * word, before, WORDS_BEFORE))
        return NULL;
    *top = low_bits(address + before[OFFSET_TO_TOP], 8 * word);
    bool is_whole = view_read_word(view, *top, &top_table) &&
                    !strcmp(owner_of_table(evaluator, top_table)->name ?: "", owner->name);
    return is_whole && is_base_of_owner(evaluator, type, owner, before[TYPE_INFORMATION]) ? owner
                                                                                          : NULL;
}

struct dynamic value_dynamic(const struct value *value)
{
    struct evaluator *evaluator = value->evaluator;
    if (type_is_fortran_class(value->type) && evaluator->modules)
        return value_fortran_class(value);
    uint64_t address = 0, top, live_reads = evaluator->view->live_reads;
    bool points = value->type->kind == TYPE_POINTER;
    if (points && value_is_number(value))
        address = (uint64_t)value_integer(value);
    else if (value->type->kind == TYPE_STRUCT && !value->is_base)
        value_address(value, &address);
    const struct type *type = points ? value->type->target : value->type;
    const struct table_owner *owner =
        address && !value->wants_static ? find_owner(evaluator, type, address, &top) : NULL;
    if (!owner)
        return (struct dynamic){ 0 };
    const char *name = owner->class ? owner->class->name : owner->name;
    if (points)
        return (struct dynamic){ evaluator_printf(evaluator, "%s *", name), NULL, top };
    return (struct dynamic){
        name,
        owner->class ? value_load(value_derive_at(value, owner->class, top), live_reads) : NULL, top
    };
}
