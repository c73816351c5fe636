/* Evaluating the clauses of a printer. */
#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/segment.h"

const struct value *setting_evaluate(const struct setting *setting, const struct node *node)
{
    struct expr_context context = { setting->evaluator, .slots = setting->slots };
    return expr_evaluate_node(&context, node);
}

static const struct value *evaluate_object(const struct setting *setting, const struct node *node)
{
    return value_referent(setting_evaluate(setting, node));
}

static const char damaged[] = "it is damaged, or not constructed yet";

const struct value *setting_failed(const struct setting *setting, const char *reason)
{
    return value_unknown(setting->evaluator, setting->slots[SLOT_OWNER]->type, VALUE_ERROR, reason);
}

const struct value *setting_damaged(const struct setting *setting)
{
    return setting_failed(setting, damaged);
}

const struct value *printers_too_deep(const struct value *object)
{
    return value_unknown(object->evaluator, object->type, VALUE_ERROR,
                         "its printer goes on expanding itself");
}

const struct value *array_from(const struct value *start, const struct type *element,
                               int128_t count)
{
    struct evaluator *evaluator = start->evaluator;
    const struct type *type = type_array_of(evaluator, element, (uint64_t)count);
    if (count < 0 || count > (int128_t)TYPE_MAX_SIZE || type->kind != TYPE_ARRAY)
        return value_unknown(evaluator, type_array_of(evaluator, element, 0), VALUE_ERROR, damaged);
    if (count && element->is_incomplete)
        return value_unknown(
            evaluator, type, VALUE_ERROR,
            evaluator_printf(evaluator, "the type %s is not defined", element->name));
    /* Without bytes the pointer leads nowhere, so any known value has to stand behind them. */
    if (!type->size)
        return value_reinterpret(
            value_from_integer(evaluator, type_builtin(evaluator, BUILTIN_INT), 0), type);
    const struct value *array = value_reinterpret(value_dereference(start), type);
    uint64_t address;
    uint8_t last;
    if (array->state == VALUE_OK && value_address(array, &address) &&
        !view_read(evaluator->view, address + type->size - 1, &last, sizeof last))
        return value_unknown(
            evaluator, type, VALUE_UNREADABLE,
            "its last element cannot be read: it may be damaged, or not constructed yet");
    return array;
}

static const struct value *reshape(const struct setting *setting, const struct formula *formula,
                                   const struct value *value)
{
    if (formula->length) {
        const struct value *length = evaluate_object(setting, formula->length);
        if (!value_is_number(length))
            return value_unknown_like(length, formula->type);
        return array_from(value, formula->type->target, value_integer(length));
    }
    if (formula->character)
        return value_reinterpret(value, formula->type);
    return value_is_number(value) ? expr_convert(value, formula->type) : value;
}

const struct value *formula_evaluate(const struct setting *setting, const struct formula *formula)
{
    const struct value *value =
        formula->type == formula->node->type
            ? setting_evaluate(setting, formula->node)
            : reshape(setting, formula, evaluate_object(setting, formula->node));
    if (formula->has_no_address && value->state == VALUE_OK && expr_is_true(value))
        value = value_dereference(value);
    struct value *result = value_copy(value);
    result->role = ROLE_NONE;
    result->wants_hex = formula->is_hex;
    result->wants_raw = formula->is_raw;
    result->wants_static = formula->is_static || value->is_base;
    result->is_base = false;
    result->view = formula->view;
    result->synthetic = NULL;
    return result;
}

const struct phrase *wording_evaluate(const struct setting *setting, const struct wording *wording)
{
    struct phrase *first = NULL, **end = &first;
    for (; wording; wording = wording->next, end = &(*end)->next) {
        *end = evaluator_alloc(setting->evaluator, sizeof **end);
        (*end)->text = wording->text;
        (*end)->value = wording->text ? NULL : formula_evaluate(setting, &wording->formula);
        (*end)->is_bare = wording->formula.is_bare;
    }
    return first;
}

static bool lists_view(const char *list, const char *view)
{
    for (size_t length; view && *(list += strspn(list, "; ")); list += length) {
        length = strcspn(list, "; ");
        if (length == strlen(view) && !strncmp(list, view, length))
            return true;
    }
    return false;
}

const struct value *clause_applies(const struct setting *setting, const struct clause *clause,
                                   bool *applies)
{
    *applies = (!clause->only_views || lists_view(clause->only_views, setting->view)) &&
               !(clause->except_views && lists_view(clause->except_views, setting->view));
    if (!*applies || !clause->condition)
        return NULL;
    const struct value *truth = evaluate_object(setting, clause->condition);
    *applies = truth->state == VALUE_OK && expr_is_true(truth);
    return truth->state == VALUE_OK ? NULL : truth;
}

const struct value *clause_choose(const struct setting *setting, const struct clause *parent,
                                  enum natvis_tag tag, const struct clause **chosen)
{
    for (*chosen = parent->children; *chosen; *chosen = (*chosen)->next) {
        bool applies = false;
        const struct value *problem =
            (*chosen)->tag == tag ? clause_applies(setting, *chosen, &applies) : NULL;
        if (problem || applies)
            return problem;
    }
    return NULL;
}

const struct value *clause_number(const struct setting *setting, const struct clause *parent,
                                  enum natvis_tag tag, int128_t *number)
{
    const struct clause *chosen;
    const struct value *problem = clause_choose(setting, parent, tag, &chosen);
    if (problem || !chosen)
        return problem;
    const struct value *value = evaluate_object(setting, chosen->formula.node);
    if (value->type->kind == TYPE_ARRAY)
        value = value_address_of(value);
    if (!value_is_number(value))
        return value_unknown_like(value, value->type);
    *number = value_integer(value);
    return NULL;
}

const struct value *clause_require(const struct setting *setting, const struct clause *requirement)
{
    const struct value *truth = evaluate_object(setting, requirement->formula.node);
    if (truth->state == VALUE_UNREADABLE)
        return value_unknown(truth->evaluator, truth->type, VALUE_UNREADABLE,
                             evaluator_printf(truth->evaluator,
                                              "it may be damaged, or not constructed yet: %s",
                                              truth->reason));
    return truth->state == VALUE_OK && !expr_is_true(truth) ? setting_damaged(setting) : NULL;
}

const struct value *clause_require_all(const struct setting *setting, const struct clause *parent)
{
    const struct value *problem = NULL;
    for (const struct clause *child = parent->children; child && !problem; child = child->next)
        problem = child->tag == NATVIS_REQUIRE ? clause_require(setting, child) : NULL;
    return problem;
}
