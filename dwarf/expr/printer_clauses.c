/* From the elements of a <Type> to clauses. */
#include "base/alloc.h"
#include "dwarf/expr/assignment.h"
#include "dwarf/expr/check.h"
#include "dwarf/expr/printer.h"

const struct clause *clause_child(const struct clause *parent, enum natvis_tag tag)
{
    const struct clause *child = parent ? parent->children : NULL;
    while (child && child->tag != tag)
        child = child->next;
    return child;
}

typedef struct error *clause_rule(struct compilation *compilation, struct clause *clause);

static const struct type *decayed_type(const struct compilation *compilation,
                                       const struct node *node)
{
    return expr_decayed(&compilation->holder->arena, node->type);
}

static struct error *compile_value(struct compilation *compilation, struct clause *clause)
{
    return compile_formula(compilation, clause->element->text, &clause->formula);
}

/* "!!x" is a number for whatever can be true or false. */
static struct error *compile_truth(const struct compilation *compilation, const char *text,
                                   const struct node **node)
{
    TRY(compile_expression(compilation, text, node));
    if (type_is_scalar(decayed_type(compilation, *node)))
        return NULL;
    AUTO_FREE char *negated = xasprintf("!!(%s)", text);
    return compile_expression(compilation, negated, node);
}

static struct error *compile_requirement(struct compilation *compilation, struct clause *clause)
{
    return compile_truth(compilation, clause->element->text, &clause->formula.node);
}

static struct error *compile_number(struct compilation *compilation, struct clause *clause)
{
    TRY(compile_value(compilation, clause));
    const struct type *type = decayed_type(compilation, clause->formula.node);
    return is_integer(type) ? NULL : error_new(ERROR_UNSUPPORTED, "'%s' is no integer", type->name);
}

static struct error *compile_pointer(struct compilation *compilation, struct clause *clause)
{
    TRY(compile_value(compilation, clause));
    struct evaluator *arena = &compilation->holder->arena;
    const struct printer *smart = printer_for(arena, referent(clause->formula.node->type));
    if (smart && smart->pointer) {
        AUTO_FREE char *text = xasprintf("&*(%s)", clause->element->text);
        TRY(compile_formula(compilation, text, &clause->formula));
    }
    const struct type *type = decayed_type(compilation, clause->formula.node);
    if (!is_pointer(type))
        return error_new(ERROR_UNSUPPORTED, "'%s' is no pointer", type->name);
    clause->type = type_complete_cheaply(arena, type->target);
    return NULL;
}

static struct error *compile_array(struct compilation *compilation, struct clause *clause)
{
    TRY(compile_pointer(compilation, clause));
    if (clause->type->kind == TYPE_VOID)
        return error_new(ERROR_UNSUPPORTED, "a 'void *' does not say what it points to");
    clause->type = type_complete(&compilation->holder->arena, clause->type);
    return NULL;
}

static struct error *compile_display(struct compilation *compilation, struct clause *clause)
{
    return compile_wording(compilation, clause->element->text, &clause->wording);
}

static struct error *compile_name(struct compilation *compilation, struct clause *clause)
{
    const char *name = natvis_attribute(clause->element, "Name");
    return name ? compile_wording(compilation, name, &clause->wording) : NULL;
}

static struct error *compile_item(struct compilation *compilation, struct clause *clause)
{
    TRY(compile_name(compilation, clause));
    return compile_value(compilation, clause);
}

static struct error *compile_variable(struct compilation *compilation, struct clause *clause)
{
    if (compilation->next_slot == SLOT_COUNT)
        return error_new(ERROR_LIMIT, "there are more than %d variables",
                         SLOT_COUNT - SLOT_FIRST_FREE);
    TRY(compile_expression(compilation, natvis_attribute(clause->element, "InitialValue") ?: "",
                           &clause->formula.node));
    clause->slot = compilation->next_slot++;
    clause->type = decayed_type(compilation, clause->formula.node);
    subject_bind(&compilation->holder->arena, &compilation->subject,
                 natvis_attribute(clause->element, "Name") ?: "", clause->type, clause->slot);
    return NULL;
}

static struct error *compile_assignment(struct compilation *compilation, struct clause *clause)
{
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *assigned = expr_split_assignment(clause->element->text, &name);
    const struct expr_binding *variable = assigned ? compilation->subject.bindings : NULL;
    while (variable && strcmp(variable->name, name) != 0)
        variable = variable->next;
    if (!variable)
        return error_new(ERROR_UNSUPPORTED, "it is not one assignment to a <Variable>");
    clause->slot = variable->slot;
    clause->type = variable->type;
    TRY(compile_expression(compilation, assigned, &clause->formula.node));
    const struct type *type = decayed_type(compilation, clause->formula.node);
    if (type_is_scalar(type) != type_is_scalar(clause->type))
        return error_new(ERROR_UNSUPPORTED, "'%s' cannot become '%s'", type->name,
                         clause->type->name);
    return NULL;
}

static clause_rule *const rules[NATVIS_TAG_COUNT] = {
    [NATVIS_REQUIRE] = compile_requirement,
    [NATVIS_DISPLAY_STRING] = compile_display,
    [NATVIS_STRING_VIEW] = compile_value,
    [NATVIS_SMART_POINTER] = compile_pointer,
    [NATVIS_HELD] = compile_item,
    [NATVIS_ITEM] = compile_item,
    [NATVIS_SYNTHETIC] = compile_name,
    [NATVIS_EXPANDED_ITEM] = compile_value,
    [NATVIS_SIZE... NATVIS_RANK] = compile_number,
    [NATVIS_VALUE_POINTER] = compile_array,
    [NATVIS_VALUE_NODE] = compile_item,
    [NATVIS_HEAD_POINTER... NATVIS_RIGHT_POINTER] = compile_pointer,
    [NATVIS_VARIABLE] = compile_variable,
    [NATVIS_EXEC] = compile_assignment,
};

static struct error *check_children(const struct clause *clause)
{
    static const enum natvis_tag needed[NATVIS_TAG_COUNT][4] = {
        [NATVIS_ARRAY_ITEMS] = { NATVIS_SIZE, NATVIS_VALUE_POINTER },
        [NATVIS_INDEX_LIST_ITEMS] = { NATVIS_SIZE, NATVIS_VALUE_NODE },
        [NATVIS_LINKED_LIST_ITEMS] = { NATVIS_HEAD_POINTER, NATVIS_NEXT_POINTER,
                                       NATVIS_VALUE_NODE },
        [NATVIS_TREE_ITEMS] = { NATVIS_HEAD_POINTER, NATVIS_LEFT_POINTER, NATVIS_RIGHT_POINTER,
                                NATVIS_VALUE_NODE },
    };
    const enum natvis_tag *tags = needed[clause->tag];
    for (size_t i = 0; i < COUNT_OF(*needed) && tags[i]; i++)
        if (!clause_child(clause, tags[i]))
            return error_new(ERROR_INVALID, "it has no <%s>", natvis_tag_name(tags[i]));
    return NULL;
}

static struct error *compile_children(struct compilation compilation, struct clause *parent);

static struct error *compile_own_parts(struct compilation *compilation, struct clause *clause)
{
    const char *condition = natvis_attribute(clause->element, "Condition");
    clause->only_views = natvis_attribute(clause->element, "IncludeView");
    clause->except_views = natvis_attribute(clause->element, "ExcludeView");
    if (condition)
        TRY(compile_truth(compilation, condition, &clause->condition));
    return rules[clause->tag] ? rules[clause->tag](compilation, clause) : NULL;
}

static struct error *at_element(struct error *error, const struct natvis_element *element)
{
    return error_wrap(error, "line %u, <%s>", element->line, natvis_tag_name(element->tag));
}

static struct error *compile_clause(struct compilation *compilation,
                                    const struct natvis_element *element, struct clause *parent)
{
    struct clause *clause = evaluator_alloc(&compilation->holder->arena, sizeof *clause);
    *clause = (struct clause){ element->tag, element, .parent = parent };
    struct error *error = at_element(compile_own_parts(compilation, clause), element)
                              ?: compile_children(*compilation, clause)
                              ?: at_element(check_children(clause), element);
    if (error)
        return natvis_flag(element, "Optional", false) && error_discard(error) ? NULL : error;
    DL_APPEND(parent->children, clause);
    return NULL;
}

/* Those of a list or a tree are about one of its nodes. */
static bool is_about_node(const struct natvis_element *element)
{
    enum natvis_tag outer = element->parent->tag;
    return (outer == NATVIS_LINKED_LIST_ITEMS || outer == NATVIS_TREE_ITEMS) &&
           element->tag != NATVIS_SIZE && element->tag != NATVIS_HEAD_POINTER;
}

static struct error *compile_children(struct compilation compilation, struct clause *parent)
{
    const struct natvis_element *element;
    DL_FOREACH(parent->element->children, element) {
        if (element->tag == NATVIS_ALTERNATIVE_TYPE || element->tag == NATVIS_INTRINSIC ||
            is_about_node(element))
            continue;
        bool repeats = natvis_flag(element, "Each", false);
        for (unsigned k = 0; k < (repeats ? utarray_len(&compilation.printer->arguments) : 1);
             k++) {
            compilation.each = repeats ? k : compilation.each;
            TRY(compile_clause(&compilation, element, parent));
        }
    }
    const struct clause *head = clause_child(parent, NATVIS_HEAD_POINTER);
    if (!head)
        return NULL;
    parent->type = compilation.subject.self = head->type;
    DL_FOREACH(parent->element->children, element)
        if (is_about_node(element))
            TRY(compile_clause(&compilation, element, parent));
    return NULL;
}

struct error *compile_clauses(const struct printer *printer, struct clause **root)
{
    const struct natvis_element *type = printer->entry->type;
    *root = evaluator_alloc(&printer->holder->arena, sizeof **root);
    **root = (struct clause){ NATVIS_TYPE, .element = type };
    return compile_children(compilation_new(printer, printer->holder), *root);
}
