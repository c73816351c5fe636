/* Applying a printer to a value. */
#include "dwarf/expr/segment.h"

enum {
    PRINTERS_MAX_COUNT = 10000,
    ARRAY_MAX_RANK = 8,
};

static struct setting *copy_setting(const struct setting *setting)
{
    return arena_copy(&setting->evaluator->arena, setting, sizeof *setting);
}

static struct segment *add_segment(struct printed *printed, struct segment segment)
{
    struct segment *added =
        arena_copy(&printed->object->evaluator->arena, &segment, sizeof segment);
    added->container = printed->kind;
    printed->has_elements |= segment.holds_elements;
    LL_APPEND(printed->segments, added);
    return added;
}

static void add_parts(struct printed *printed, const struct value *whole)
{
    add_segment(printed, (struct segment){ SEGMENT_PARTS, .value = whole,
                                           .holds_elements = whole->type->kind == TYPE_ARRAY,
                                           .count = value_part_count(whole), .is_counted = true });
}

/* -1 if it states none. */
static const struct value *find_size(const struct setting *setting, const struct clause *collection,
                                     int128_t *size)
{
    int128_t stated = INT64_MIN;
    UNLESS_PROBLEM(clause_number(setting, collection, NATVIS_SIZE, &stated));
    *size = stated == INT64_MIN ? -1 : stated;
    return stated != INT64_MIN && (uint128_t)stated > TYPE_MAX_SIZE ? setting_damaged(setting)
                                                                    : NULL;
}

/* Sets sizes[0] to sizes[*rank - 1], and *count to their product; to -1 if one is not stated. */
static const struct value *find_shape(struct setting setting, const struct clause *collection,
                                      int128_t *rank, int128_t *sizes, int128_t *count)
{
    UNLESS_PROBLEM(clause_number(&setting, collection, NATVIS_RANK, rank));
    if (*rank < 1 || *rank > ARRAY_MAX_RANK)
        return setting_damaged(&setting);
    *count = 1;
    for (int128_t i = 0; i < *rank && *count >= 0; i++) {
        if (i > 0)
            setting.slots[SLOT_INDEX] =
                value_from_integer(setting.evaluator, setting.slots[SLOT_INDEX]->type, i);
        UNLESS_PROBLEM(find_size(&setting, collection, &sizes[i]));
        *count = sizes[i] < 0 ? -1 : MIN(*count * sizes[i], (int128_t)INT64_MAX);
    }
    return NULL;
}

/* An array of arrays, whose first index is the outermost whichever way they lie in memory. */
static const struct type *shaped(struct evaluator *evaluator, const struct type *element,
                                 const int128_t *sizes, size_t rank, bool is_backward)
{
    const struct type *type = element;
    for (size_t i = rank; i-- > 0;) {
        struct type *array = arena_copy(
            &evaluator->arena, type_array_of(evaluator, type, (uint64_t)sizes[i]), sizeof *array);
        uint64_t stride = element->size;
        for (size_t outer = 0; outer < i; outer++)
            stride *= (uint64_t)sizes[outer];
        array->stride = is_backward ? (int64_t)stride : 0;
        type = array;
    }
    return type;
}

static const struct value *add_array(struct printed *printed, const struct setting *setting,
                                     const struct clause *collection)
{
    const struct clause *pointer, *direction = clause_child(collection, NATVIS_DIRECTION);
    int128_t rank = 1, sizes[ARRAY_MAX_RANK], count = -1;
    UNLESS_PROBLEM(clause_choose(setting, collection, NATVIS_VALUE_POINTER, &pointer));
    UNLESS_PROBLEM(pointer ? find_shape(*setting, collection, &rank, sizes, &count) : NULL);
    if (count < 0)
        return NULL;
    const struct value *start = setting_evaluate(setting, pointer->formula.node);
    const struct value *flat = array_from(value_referent(start), pointer->type, count);
    if (flat->state != VALUE_OK)
        return flat;
    bool is_backward = direction && !strcmp(direction->element->text, "Backward");
    struct value *array =
        value_copy(rank == 1 ? flat
                             : value_reinterpret(flat, shaped(setting->evaluator, pointer->type,
                                                              sizes, (size_t)rank, is_backward)));
    array->wants_hex = pointer->formula.is_hex;
    add_parts(printed, array);
    return NULL;
}

static const struct value *add_list(struct printed *printed, const struct setting *setting,
                                    const struct clause *collection)
{
    struct evaluator *evaluator = printed->object->evaluator;
    bool is_indexed = collection->tag == NATVIS_INDEX_LIST_ITEMS;
    struct segment *segment = add_segment(
        printed, (struct segment){ is_indexed ? SEGMENT_INDEXED : SEGMENT_WALKED, collection,
                                   copy_setting(setting), .holds_elements = true });
    if (!is_indexed) {
        segment->walk = evaluator_alloc(evaluator, sizeof *segment->walk);
        UNLESS_PROBLEM(walk_start(segment));
        segment->start = arena_copy(&evaluator->arena, segment->walk, sizeof *segment->walk);
    }
    int128_t size;
    UNLESS_PROBLEM(find_size(segment->setting, collection, &size));
    segment->is_counted = size >= 0 || is_indexed;
    segment->count = (uint64_t)MAX(size, 0);
    return NULL;
}

static const struct value *add_expanded(struct printed *printed, const struct value *value,
                                        unsigned depth)
{
    value = value_referent(value);
    if (value->type->kind == TYPE_POINTER && value->state == VALUE_OK)
        value = expr_is_true(value) && value->type->target->kind != TYPE_VOID
                    ? value_dereference(value)
                    : value;
    if (value->state != VALUE_OK)
        return value;
    struct printed *inner = value->wants_raw ? NULL : printed_open(value);
    if (inner && inner->problem)
        return inner->problem;
    if (inner && inner->has_children) {
        LL_CONCAT(printed->segments, inner->segments);
        printed->has_elements |= inner->has_elements;
    } else if (inner && (inner->stands_for || inner->is_holder)) {
        const struct value *contents = inner->held ?: inner->stands_for;
        return contents && depth < PRINTERS_MAX_DEPTH ? add_expanded(printed, contents, depth + 1)
                                                      : NULL;
    } else if (value->type->kind >= TYPE_ARRAY && value->type->kind <= TYPE_UNION) {
        add_parts(printed, value);
    }
    return NULL;
}

static const struct value *add_children(struct printed *printed, struct setting *setting,
                                        const struct clause *clause)
{
    bool applies;
    UNLESS_PROBLEM(clause_applies(setting, clause, &applies));
    if (!applies)
        return NULL;
    if (clause->tag == NATVIS_EXPANDED_ITEM)
        return add_expanded(printed, formula_evaluate(setting, &clause->formula), 0);
    if (clause->tag == NATVIS_ARRAY_ITEMS)
        return add_array(printed, setting, clause);
    if (natvis_is_collection(clause->tag))
        return add_list(printed, setting, clause);
    add_segment(printed,
                (struct segment){ SEGMENT_ITEM, clause, setting, .count = 1, .is_counted = true });
    return NULL;
}

/* It becomes what its one <ExpandedItem> is, but for its kind. */
static void delegate(struct printed *printed, const struct value *value)
{
    value = value_referent(value);
    struct printed *inner = value->wants_raw ? NULL : printed_open(value);
    if (!inner) {
        printed->stands_for = value;
        printed->problem = value->state == VALUE_OK ? NULL : value;
        if (value->type->kind == TYPE_ARRAY)
            add_parts(printed, value);
        return;
    }
    enum printer_kind kind = printed->kind ?: inner->kind;
    const struct value *object = printed->object;
    *printed = *inner;
    printed->object = object;
    printed->kind = kind;
    for (struct segment *segment = printed->segments; segment; segment = segment->next)
        segment->container = kind;
}

static const struct value *open_expansion(struct printed *printed, struct setting *setting,
                                          const struct clause *expand)
{
    const struct clause *clause;
    printed->has_children = true;
    DL_FOREACH(expand->children, clause)
        UNLESS_PROBLEM(add_children(printed, setting, clause));
    const struct segment *only =
        printed->segments && !printed->segments->next ? printed->segments : NULL;
    if (only && only->kind == SEGMENT_PARTS && only->holds_elements && printed->kind < PRINTER_KEYS)
        printed->stands_for = only->value;
    return NULL;
}

static const struct value *open_clauses(struct printed *printed, struct setting *setting,
                                        const struct clause *root)
{
    const struct clause *display, *text, *pointer, *held, *expand;
    UNLESS_PROBLEM(clause_require_all(setting, root));
    UNLESS_PROBLEM(clause_choose(setting, root, NATVIS_DISPLAY_STRING, &display));
    UNLESS_PROBLEM(clause_choose(setting, root, NATVIS_STRING_VIEW, &text));
    UNLESS_PROBLEM(clause_choose(setting, root, NATVIS_SMART_POINTER, &pointer));
    UNLESS_PROBLEM(clause_choose(setting, root, NATVIS_HELD, &held));
    UNLESS_PROBLEM(clause_choose(setting, root, NATVIS_EXPAND, &expand));
    printed->summary = display ? wording_evaluate(setting, display->wording) : NULL;
    printed->text = text ? formula_evaluate(setting, &text->formula) : NULL;
    printed->is_holder = clause_child(root, NATVIS_HELD);
    printed->is_optional = printed->is_holder && (!held || held->condition);
    printed->held = held ? formula_evaluate(setting, &held->formula) : NULL;
    if (held && printed->held->type->is_rust &&
        strcmp(printed->held->type->name, held->formula.type->name) != 0 &&
        held->formula.type->kind == TYPE_STRUCT)
        printed->dynamic_type = printed->held->type->name;
    printed->held_name = held && held->wording ? held->wording->text : NULL;
    printed->pointer = pointer ? formula_evaluate(setting, &pointer->formula) : NULL;
    if (expand)
        return open_expansion(printed, setting, expand);
    printed->stands_for = printed->pointer;
    return NULL;
}

/* An old copy of a container points to what has since been changed or freed. A slice owns nothing.
 */
static bool is_outdated(const struct printed *printed)
{
    return printed->object->is_outdated && *type_own_name(printed->object->type) != '&' &&
           (printed->has_elements || (printed->held && printed->held->origin == ORIGIN_MEMORY));
}

static void apply(struct printed *printed, const struct printer *printer)
{
    struct value *object = value_copy(printed->object);
    struct evaluator *evaluator = object->evaluator;
    const struct clause *root = printer ? printer->root : printed->object->synthetic;
    object->synthetic = NULL;
    struct setting *setting = copy_setting(&(struct setting){
        evaluator,
        { object, object,
          value_from_integer(evaluator, type_builtin(evaluator, BUILTIN_LONG_LONG), 0) },
        object->view });
    if (printer && printer->delegate) {
        struct value *inner =
            value_copy(formula_evaluate(setting, &root->children->children->formula));
        inner->view = inner->view ?: object->view;
        delegate(printed, inner);
    } else {
        printed->problem = open_clauses(printed, setting, root);
    }
    if (printed->kind == PRINTER_TEXT && !printed->problem)
        printed->text = printed->stands_for;
    if (is_outdated(printed))
        printed->problem = value_unknown(evaluator, object->type, VALUE_NO_ENTRY_VALUE,
                                         "its elements may have been changed or freed since");
}

struct printed *printed_open(const struct value *value)
{
    struct evaluator *evaluator = value->evaluator;
    const struct printer *printer = value->synthetic ? NULL : printer_for(evaluator, value->type);
    if (!value->synthetic && !(printer && printer->root))
        return NULL;
    struct printed *printed = evaluator_alloc(evaluator, sizeof *printed);
    *printed = (struct printed){ value, .kind = printer ? printer->kind : PRINTER_PLAIN };
    uint64_t live_reads = evaluator->view->live_reads;
    evaluator->printers.count = evaluator->printers.depth ? evaluator->printers.count + 1 : 0;
    evaluator->printers.depth++;
    if (value->state != VALUE_OK)
        printed->problem = value;
    else if (evaluator->printers.depth > PRINTERS_MAX_DEPTH ||
             evaluator->printers.count > PRINTERS_MAX_COUNT)
        printed->problem = printers_too_deep(value);
    else
        apply(printed, printer);
    evaluator->printers.depth--;
    printed->is_live = value->live || evaluator->view->live_reads != live_reads;
    return printed;
}

struct printed *printed_open_to_show(const struct value *value)
{
    if (value->synthetic)
        return printed_open(value);
    if (value_is_shown_raw(value))
        return NULL;
    const struct printer *printer = printer_for(value->evaluator, value->type);
    return printer && !printer->is_for_expressions ? printed_open(value) : NULL;
}

bool value_is_shown_raw(const struct value *value)
{
    return value->wants_raw || natvis_of(value->evaluator->modules)->is_raw;
}
