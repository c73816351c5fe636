/* The types of what a printer gives, which expressions need before there is any value. */
#include "dwarf/expr/check.h"
#include "dwarf/expr/printer.h"
#include "dwarf/value/type_derive.h"

/* Where there are several, all that can be done is to show the result. */
static void merge(const struct type **known, const struct type *type)
{
    if (type)
        *known = *known && strcmp(type_own_name(*known), type_own_name(type)) != 0 ? &type_unknown
                                                                                   : type;
}

static const struct printer *printer_of_item(const struct printer *printer,
                                             const struct clause *item)
{
    const struct printer *inner =
        printer_for(&printer->holder->arena, referent(item->formula.type));
    return inner && inner->root && inner != printer && !item->formula.is_raw ? inner : NULL;
}

/* With a <Rank>, an element is an array. */
static const struct type *row_type(const struct printer *printer, const struct clause *pointer)
{
    const struct clause *rank = clause_child(pointer->parent, NATVIS_RANK);
    const struct type *type = pointer->type;
    if (rank && (rank->formula.node->kind != NODE_LITERAL ||
                 rank->formula.node->token.integer > TYPE_MAX_DEPTH))
        return &type_unknown;
    for (int128_t i = 1; rank && i < rank->formula.node->token.integer; i++)
        type = type_array_of(&printer->holder->arena, type, 0);
    return type;
}

/* An element that has a name such as "[{key}]" is a map's. */
static void add_elements(struct printer *printer, const struct clause *parent)
{
    const struct clause *clause;
    DL_FOREACH(parent->children, clause) {
        add_elements(printer, clause);
        if (clause->tag == NATVIS_VALUE_POINTER)
            merge(&printer->element, row_type(printer, clause));
        if (clause->tag != NATVIS_VALUE_NODE && clause->tag != NATVIS_ITEM)
            continue;
        merge(&printer->element,
              type_complete_cheaply(&printer->holder->arena, clause->formula.type));
        const struct wording *link = clause->wording;
        while (link && link->text)
            link = link->next;
        if (link) {
            merge(&printer->key, link->formula.type);
            printer->mapped = printer->element;
        }
    }
}

static void add_expanded(struct printer *printer, const struct clause *item)
{
    const struct printer *inner = printer_of_item(printer, item);
    if (referent(item->formula.type)->kind == TYPE_ARRAY) {
        printer->has_elements = true;
        merge(&printer->element, referent(item->formula.type)->target);
    } else if (inner) {
        printer->has_elements |= inner->has_elements;
        printer->has_own_comparison |= inner->has_own_comparison;
        merge(&printer->element, printer->kind == PRINTER_KEYS ? inner->key : inner->element);
        merge(&printer->key, printer->kind == PRINTER_KEYS ? NULL : inner->key);
        merge(&printer->mapped, inner->mapped);
        merge(&printer->unkeyed, inner->key ? inner->unkeyed : inner->element);
    }
}

static void add_expansion(struct printer *printer, const struct clause *expand)
{
    const struct clause *clause;
    DL_FOREACH(expand->children, clause) {
        printer->has_elements |= natvis_is_collection(clause->tag);
        if (natvis_is_collection(clause->tag))
            add_elements(printer, clause);
        else if (clause->tag == NATVIS_EXPANDED_ITEM)
            add_expanded(printer, clause);
    }
    clause = expand->children;
    if (!clause || clause->next || clause->tag != NATVIS_EXPANDED_ITEM || clause->condition ||
        expand->next || expand != printer->root->children || clause->formula.length)
        return;
    printer->delegate = clause->formula.node;
    const struct printer *inner = printer_of_item(printer, clause);
    printer->has_text |= inner && inner->has_text;
    if (inner && printer->kind == PRINTER_PLAIN)
        printer->kind = inner->kind;
}

static void add_root_clause(struct printer *printer, const struct clause *clause)
{
    if (clause->tag == NATVIS_EXPAND) {
        add_expansion(printer, clause);
    } else if (clause->tag == NATVIS_STRING_VIEW) {
        printer->has_text = true;
    } else if (clause->tag == NATVIS_HELD) {
        merge(&printer->held, clause->formula.type);
        printer->is_optional |= clause->condition != NULL;
    } else if (clause->tag == NATVIS_SMART_POINTER) {
        const char *usage = natvis_attribute(clause->element, "Usage") ?: "Minimal";
        printer->pointer = expr_decayed(&printer->holder->arena, clause->formula.node->type);
        printer->is_indexable = strcmp(usage, "Minimal") != 0;
    }
}

/* A pair may have a base class before its two members. One that is not defined is an error only
 * where there is an element. */
static struct error *split_pair(struct printer *printer)
{
    struct evaluator *arena = &printer->holder->arena;
    const struct type *pair = type_complete(arena, printer->element);
    size_t count;
    const struct member *members = type_members(pair, &count);
    printer->key = printer->mapped = &type_unknown;
    if (pair->is_incomplete)
        return NULL;
    if (count < 2 || members[count - 2].is_base)
        return error_new(ERROR_UNSUPPORTED, "a map's element must be a pair, and not '%s'",
                         pair->name);
    printer->key = type_complete_cheaply(arena, members[count - 2].type);
    printer->mapped = type_complete_cheaply(arena, members[count - 1].type);
    return NULL;
}

struct error *printer_find_traits(struct printer *printer)
{
    const struct clause *clause;
    printer->has_text = printer->kind == PRINTER_TEXT;
    DL_FOREACH(printer->root->children, clause)
        add_root_clause(printer, clause);
    if (printer->kind != PRINTER_PLAIN && !printer->element)
        return error_new(ERROR_UNSUPPORTED, "a <Type> of this kind needs elements");
    if (printer->kind == PRINTER_TEXT && !is_integer(printer->element))
        return error_new(ERROR_UNSUPPORTED, "'%s' is no character", printer->element->name);
    bool is_map = printer->kind == PRINTER_MAP || printer->kind == PRINTER_MULTIMAP;
    return is_map && !printer->key ? split_pair(printer) : NULL;
}

static bool is_named(const struct clause *clause, const char *name)
{
    return clause->wording && clause->wording->text && !clause->wording->next &&
           !strcmp(clause->wording->text, name);
}

static const struct type *member_type(const struct type *class, const char *name)
{
    size_t count;
    const struct member *members = type_members(class, &count);
    for (size_t i = 0; i < count; i++)
        if (members[i].name && !strcmp(members[i].name, name))
            return members[i].type;
    return NULL;
}

static const struct type *item_type(const struct printer *printer, const struct clause *parent,
                                    const char *name, unsigned *visits)
{
    const struct type *type = NULL;
    const struct clause *clause;
    DL_FOREACH(parent->children, clause) {
        if ((clause->tag == NATVIS_ITEM || clause->tag == NATVIS_HELD) && is_named(clause, name))
            merge(&type, clause->formula.type);
        if (clause->tag == NATVIS_EXPAND)
            merge(&type, item_type(printer, clause, name, visits));
        if (clause->tag != NATVIS_EXPANDED_ITEM || ++*visits > TYPE_MAX_DEPTH)
            continue;
        const struct printer *inner = printer_of_item(printer, clause);
        const struct type *object = referent(clause->formula.type);
        merge(&type, inner ? item_type(inner, inner->root, name, visits)
                           : member_type(is_pointer(object) ? object->target : object, name));
    }
    return type;
}

const struct type *printer_item_type(const struct printer *printer, const char *name)
{
    return printer->root ? item_type(printer, printer->root, name, &(unsigned){ 0 }) : NULL;
}
