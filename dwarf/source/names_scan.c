#include "dwarf/source/names_scan.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names_likeness.h"

enum {
    NESTING_MAX_DEPTH = 200
};

struct imported_unit {
    const uint8_t *start;
    UT_hash_handle hh;
};

struct scan {
    struct scanned_unit *found;
    enum name_depth depth;
    bool has_scopes; /* C has none: a struct declared inside another is global. */
};

/* What the children of a scope have shown of it. */
struct passed {
    uint64_t directives; /* Stands for its using-directives. */
    bool is_template;
};

/* A place in a scan. */
struct walk {
    struct scan *scan;
    uint32_t scope;
    uint64_t scope_hash;
    unsigned nesting;
    bool in_function;
    struct passed *passed;
};

void scanned_unit_free(struct scanned_unit *scanned)
{
    array_free(&scanned->names);
    array_free(&scanned->scopes);
    HASH_FREE_ALL(scanned->imported, free);
}

uint64_t names_hash(const char *name)
{
    return hash_bytes(0, name, name_plain_length(name));
}

void scanned_unit_hash(struct scanned_unit *scanned)
{
    struct scanned_name *names = utarray_front(&scanned->names);
    size_t count = utarray_len(&scanned->names);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(names[MIN(i + SCANNED_PREFETCH, count - 1)].name);
        names[i].hash = names_hash(names[i].name);
    }
}

/* Returns its name, if it has one. */
static const char *add_name(const struct walk *walk, const struct raw_die *die, enum name_kind kind)
{
    const char *name = kind == NAME_IMPORT ? scanned_import_name(*die) : scanned_die_name(*die);
    if (!name)
        return NULL;
    const struct scan *scan = walk->scan;
    struct scanned_name found = {
        .die = die->address,
        .name = name,
        .likeness =
            scan->depth == NAMES_OUTSIDE_FUNCTIONS ? likeness_of(die, name, walk->scope_hash) : 0,
        .scope = walk->scope,
        .kind = (uint8_t)kind,
        .is_displaced =
            scan->has_scopes && (walk->in_function || raw_die_has(die, RAW_ABSTRACT_ORIGIN) ||
                                 raw_die_has(die, RAW_SPECIFICATION)),
    };
    utarray_push_back(&scan->found->names, &found);
    return name;
}

static struct walk enter(struct walk walk, const struct raw_die *die, const char *name)
{
    UT_array *scopes = &walk.scan->found->scopes;
    struct scanned_scope scope = {
        .die = die->address,
        .name = walk.scan->has_scopes ? name : NULL,
        .parent = walk.scope,
        .is_regular = ARRAY_AT(struct scanned_scope, scopes, walk.scope)->is_regular &&
                      (name || die->abbrev->tag == DW_TAG_namespace) &&
                      !raw_die_has(die, RAW_SIGNATURE) && !raw_die_has(die, RAW_SPECIFICATION),
    };
    walk.scope = utarray_len(scopes);
    walk.scope_hash = likeness_add_name(walk.scope_hash, die, scope.name);
    utarray_push_back(scopes, &scope);
    return walk;
}

/* This and each of the visits return what comes after the DIE and its children. */
static const uint8_t *walk_children(struct walk walk, const struct raw_die *parent);

static void add_enumerators(struct walk walk, const struct raw_die *enumeration)
{
    struct raw_die child;
    for (const uint8_t *at = enumeration->next;
         enumeration->abbrev->has_children && raw_die_read(enumeration->unit, at, &child);
         at = raw_die_skip_children(&child)) {
        if (child.abbrev->tag == DW_TAG_enumerator)
            add_name(&walk, &child, NAME_ENUMERATOR);
    }
}

static void visit_enumeration(const struct walk *walk, const struct raw_die *die)
{
    const char *name = add_name(walk, die, NAME_TAG);
    if (walk->scan->has_scopes)
        add_enumerators(enter(*walk, die, name), die);
    if (!raw_die_has(die, RAW_ENUM_CLASS))
        add_enumerators(enter(*walk, die, NULL), die);
}

/* Each unit's copy of a namespace may have directives of its own, and lookups need them all. */
static const uint8_t *visit_namespace(struct walk walk, const struct raw_die *die)
{
    UT_array *names = &walk.scan->found->names;
    size_t index = utarray_len(names);
    const char *name = add_name(&walk, die, NAME_NAMESPACE);
    walk.passed = &(struct passed){ 0 };
    const uint8_t *end = walk_children(enter(walk, die, name), die);
    if (name && ARRAY_AT(struct scanned_name, names, index)->likeness)
        ARRAY_AT(struct scanned_name, names, index)->likeness += walk.passed->directives;
    return end;
}

/* clang can leave a template's arguments out of its name. Its instances, and all that they declare,
 * would then pass for repeats of each other. */
static const uint8_t *visit_class(struct walk walk, const struct raw_die *die)
{
    UT_array *names = &walk.scan->found->names;
    size_t index = utarray_len(names);
    const char *name = add_name(&walk, die, NAME_TAG);
    if (!walk.scan->has_scopes || !die->abbrev->has_children)
        return raw_die_skip_children(die);
    walk.passed = &(struct passed){ 0 };
    const uint8_t *end = walk_children(enter(walk, die, name), die);
    if (walk.passed->is_template && name && !strchr(name, '<')) {
        for (; index < utarray_len(names); index++)
            ARRAY_AT(struct scanned_name, names, index)->likeness = 0;
    }
    return end;
}

static void visit_import(const struct walk *walk, struct raw_die die)
{
    struct scanned_unit *found = walk->scan->found;
    struct raw_unit unit;
    if (!raw_die_follow(&die, RAW_IMPORT, &unit) || die.abbrev->tag != DW_TAG_partial_unit)
        return;
    struct imported_unit *imported;
    HASH_FIND_PTR(found->imported, (const void *)&die.address, imported);
    if (imported)
        return;
    imported = NEW(struct imported_unit);
    imported->start = die.address;
    HASH_ADD_PTR(found->imported, start, imported);
    walk_children(*walk, &die);
}

static const uint8_t *visit_outside_functions(const struct walk *walk, const struct raw_die *die)
{
    switch (die->abbrev->tag) {
    case DW_TAG_member: /* Before DWARF 5, a static member. */
        if (raw_die_has(die, RAW_DECLARATION))
            add_name(walk, die, NAME_VARIABLE);
        break;
    case DW_TAG_variable:
    case DW_TAG_constant:
        add_name(walk, die, NAME_VARIABLE);
        break;
    case DW_TAG_subprogram:
        add_name(walk, die, NAME_FUNCTION);
        break;
    case DW_TAG_typedef:
    case DW_TAG_base_type:
        add_name(walk, die, NAME_TYPEDEF);
        break;
    case DW_TAG_enumeration_type:
        visit_enumeration(walk, die);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return visit_class(*walk, die);
    case DW_TAG_template_type_parameter:
    case DW_TAG_template_value_parameter:
    case DW_TAG_GNU_template_template_param:
    case DW_TAG_GNU_template_parameter_pack:
        walk->passed->is_template = true;
        break;
    case DW_TAG_imported_declaration:
        add_name(walk, die, NAME_IMPORT);
        break;
    case DW_TAG_imported_module:
        walk->passed->directives +=
            hash_text(raw_die_number(die, RAW_DECL_LINE), scanned_import_name(*die));
        break;
    case DW_TAG_namespace:
    case DW_TAG_module:
        return visit_namespace(*walk, die);
    case DW_TAG_imported_unit:
        visit_import(walk, *die);
        break;
    default:
        break;
    }
    return raw_die_skip_children(die);
}

static const uint8_t *visit_function(struct walk walk, const struct raw_die *die)
{
    if (walk.in_function)
        add_name(&walk, die, NAME_FUNCTION);
    if (raw_die_has(die, RAW_DECLARATION))
        return raw_die_skip_children(die);
    walk.in_function = true;
    return walk_children(enter(walk, die, NULL), die);
}

static const uint8_t *visit_inside_functions(const struct walk *walk, const struct raw_die *die)
{
    switch (die->abbrev->tag) {
    case DW_TAG_inlined_subroutine:
        add_name(walk, die, NAME_INLINED);
        return walk_children(*walk, die);
    case DW_TAG_subprogram:
        return visit_function(*walk, die);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return walk->scan->has_scopes ? walk_children(*walk, die) : raw_die_skip_children(die);
    case DW_TAG_lexical_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return walk_children(*walk, die);
    default:
        return raw_die_skip_children(die);
    }
}

static const uint8_t *walk_children(struct walk walk, const struct raw_die *parent)
{
    if (!parent->abbrev->has_children || ++walk.nesting > NESTING_MAX_DEPTH)
        return raw_die_skip_children(parent);
    struct raw_die child;
    for (const uint8_t *at = parent->next; raw_die_read(parent->unit, at, &child);) {
        if (child.abbrev->has_children && slow_work_cancelled())
            return parent->unit->end;
        at = walk.scan->depth == NAMES_INSIDE_FUNCTIONS ? visit_inside_functions(&walk, &child)
                                                        : visit_outside_functions(&walk, &child);
    }
    return child.next;
}

void names_scan(struct raw_memory *memory, const struct raw_file *file, const uint8_t *unit_start,
                enum name_depth depth, struct scanned_unit *scanned)
{
    utarray_clear(&scanned->names);
    utarray_clear(&scanned->scopes);
    raw_memory_trim(memory);
    struct raw_unit unit;
    struct raw_die root;
    if (!raw_unit_open(memory, file, unit_start, &unit) || !raw_die_read(&unit, unit.root, &root))
        return;
    struct scan scan = { scanned, depth,
                         .has_scopes = !language_is_c(raw_die_number(&root, RAW_LANGUAGE)) };
    struct scanned_scope whole = { root.address, .is_regular = true };
    utarray_push_back(&scanned->scopes, &whole);
    walk_children((struct walk){ &scan, .passed = &(struct passed){ 0 } }, &root);
    if (depth != NAMES_OUTSIDE_FUNCTIONS)
        HASH_FREE_ALL(scanned->imported, free);
}
