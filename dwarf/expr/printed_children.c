/* The children of a printed value. */
#include "dwarf/expr/segment.h"

static bool is_among(const struct segment *segment, enum printed_children which)
{
    return which == CHILDREN_ALL || segment->holds_elements == (which == CHILDREN_ELEMENTS);
}

static void count_until(struct segment *segment, uint64_t enough)
{
    if (segment->is_counted || segment->count >= enough)
        return;
    if (walk_seek(segment, MIN(enough, PRINTED_MAX_COUNT + 1) - 1) && enough <= PRINTED_MAX_COUNT) {
        segment->count = enough;
        return;
    }
    if (segment->walk->passed == PRINTED_MAX_COUNT + 1) {
        segment->breakage = setting_failed(segment->setting, "it has too many elements to count");
        segment->break_position = PRINTED_MAX_COUNT;
    }
    segment->count = segment->break_position + (segment->breakage != NULL);
    segment->is_counted = true;
    if (segment->bookmarks && !segment->breakage) {
        segment->bookmarks->is_counted = true;
        segment->bookmarks->count = segment->count;
    }
}

uint64_t printed_count(struct printed *printed, enum printed_children which, uint64_t enough,
                       bool *is_whole)
{
    uint64_t count = 0;
    *is_whole = true;
    for (struct segment *segment = printed->segments; segment && *is_whole;
         segment = segment->next) {
        if (!is_among(segment, which))
            continue;
        count_until(segment, enough > count ? enough - count : 1);
        count += segment->count;
        *is_whole = segment->is_counted;
    }
    return count;
}

const struct value *printed_breakage(const struct printed *printed)
{
    const struct segment *segment = printed->segments;
    while (segment && !segment->breakage)
        segment = segment->next;
    return segment ? segment->breakage : NULL;
}

void printed_use_bookmarks(struct printed *printed, struct bookmarks *bookmarks)
{
    struct segment *segment = printed->segments;
    while (segment && segment->kind != SEGMENT_WALKED)
        segment = segment->next;
    if (!segment)
        return;
    if (!bookmarks->walks.icd.sz)
        bookmarks->walks = ARRAY_OF(struct walk);
    segment->bookmarks = bookmarks;
    if (bookmarks->is_counted && !segment->is_counted) {
        segment->is_counted = true;
        segment->count = bookmarks->count;
    }
}

static struct printed_child child_of_clause(const struct setting *setting,
                                            const struct clause *clause)
{
    struct printed_child child = { .label = wording_evaluate(setting, clause->wording) };
    if (clause->tag != NATVIS_SYNTHETIC) {
        child.value = formula_evaluate(setting, &clause->formula);
        return child;
    }
    struct value *heading = value_copy(setting->slots[SLOT_OWNER]);
    heading->synthetic = clause;
    heading->role = ROLE_NONE;
    heading->is_base = false;
    child.value = heading;
    return child;
}

static struct printed_child child_of_segment(struct segment *segment, uint64_t index)
{
    if (segment->kind == SEGMENT_PARTS) {
        struct value *part = value_copy(value_part(segment->value, index));
        part->wants_hex = segment->value->wants_hex;
        return (struct printed_child){ .value = part };
    }
    const struct clause *clause = segment->clause;
    const struct value *problem = NULL, **slots = segment->setting->slots;
    if (segment->kind == SEGMENT_INDEXED) {
        struct evaluator *evaluator = segment->setting->evaluator;
        slots[SLOT_INDEX] =
            value_from_integer(evaluator, type_builtin(evaluator, BUILTIN_LONG_LONG), index);
        problem = clause_choose(segment->setting, segment->clause, NATVIS_VALUE_NODE, &clause);
    } else if (segment->kind == SEGMENT_WALKED) {
        problem = walk_seek(segment, index) ? walk_current(segment, &clause)
                                            : segment->breakage ?: setting_damaged(segment->setting);
    }
    if (problem || !clause)
        return (struct printed_child){
            problem
                ?: setting_failed(segment->setting, "none of its printer's <ValueNode>s applies"),
            .is_break = segment->kind == SEGMENT_WALKED
        };
    return child_of_clause(segment->setting, clause);
}

/* A map's element is a pair, or else has a name in which the key comes first. */
static void find_key(const struct segment *segment, struct printed_child *child)
{
    const struct value *pair = child->value;
    uint64_t parts = pair->type->kind == TYPE_STRUCT ? value_part_count(pair) : 0;
    for (const struct phrase *link = child->label; link && !child->key; link = link->next)
        child->key = link->value;
    if (child->label || child->is_break || segment->container < PRINTER_KEYS || parts < 2)
        return;
    if (segment->container == PRINTER_KEYS) {
        child->value = child->entry = value_part(pair, parts - 2);
    } else {
        child->key = value_part(pair, parts - 2);
        child->has_own_key = segment->container == PRINTER_MAP;
        child->value = value_part(pair, parts - 1);
    }
}

struct printed_child printed_child(struct printed *printed, enum printed_children which,
                                   uint64_t index)
{
    const struct value *object = printed->object;
    struct evaluator *evaluator = object->evaluator;
    uint64_t live_reads = evaluator->view->live_reads, position = 0;
    struct segment *segment = printed->segments;
    for (; segment; segment = segment->next) {
        if (!is_among(segment, which))
            continue;
        count_until(segment, index + 1);
        if (index < segment->count)
            break;
        index -= segment->count;
        position += segment->holds_elements ? segment->count : 0;
    }
    if (!segment) {
        const struct value *none =
            value_unknown(evaluator, object->type, VALUE_ERROR, "it is no longer there");
        return (struct printed_child){ none, .entry = none, .is_break = true };
    }

    if (evaluator->printers.depth++ == 0)
        evaluator->printers.count = 0;
    struct printed_child child =
        evaluator->printers.depth > PRINTERS_MAX_DEPTH
            ? (struct printed_child){ printers_too_deep(object), .is_break = true }
            : child_of_segment(segment, index);
    evaluator->printers.depth--;
    printed->is_live |= evaluator->view->live_reads != live_reads;
    struct value *value = value_copy(child.value);
    value->live |= printed->is_live;
    value->undeclared = object->undeclared;
    child.value = child.entry = value;
    child.is_element = segment->holds_elements;
    child.position = position + index;
    if (child.is_element)
        find_key(segment, &child);
    return child;
}
