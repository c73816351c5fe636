/* Going through lists and trees, which may be damaged, or change on the way. */
#include <inttypes.h>

#include "dwarf/expr/segment.h"

enum {
    BOOKMARK_SPACING = 256
};

static void enter_node(const struct segment *segment, uint64_t node)
{
    segment->setting->slots[SLOT_SELF] =
        value_at(segment->setting->evaluator, segment->clause->type, node);
}

/* One of the pointers of the node that has been entered. */
static const struct value *follow(const struct segment *segment, enum natvis_tag tag,
                                  uint64_t *node)
{
    int128_t number = 0;
    UNLESS_PROBLEM(clause_number(segment->setting, segment->clause, tag, &number));
    *node = (uint64_t)number;
    return NULL;
}

/* Enters a node for the first time. It has no element if no <ValueNode> applies. */
static const struct value *arrive(const struct segment *segment, uint64_t node, bool *has_element)
{
    const struct clause *chosen;
    enter_node(segment, node);
    if (segment->setting->slots[SLOT_SELF]->state == VALUE_UNREADABLE)
        return segment->setting->slots[SLOT_SELF];
    UNLESS_PROBLEM(clause_require_all(segment->setting, segment->clause));
    UNLESS_PROBLEM(clause_choose(segment->setting, segment->clause, NATVIS_VALUE_NODE, &chosen));
    *has_element = chosen != NULL;
    return NULL;
}

/* Lists. A second pointer runs ahead at twice the pace, and so meets the first in a cycle before
 * any element has come twice. */

static void move_hare(const struct segment *segment)
{
    struct walk *walk = segment->walk;
    for (int step = 0; step < 2 && walk->list.hare; step++) {
        enter_node(segment, walk->list.hare);
        if (follow(segment, NATVIS_NEXT_POINTER, &walk->list.hare) ||
            walk->list.hare == walk->list.head)
            walk->list.hare = 0;
    }
}

static const struct value *advance_in_list(const struct segment *segment, bool *found)
{
    struct walk *walk = segment->walk;
    for (bool is_first = !walk->passed; !*found && !slow_work_cancelled(); is_first = false) {
        if (!is_first) {
            enter_node(segment, walk->list.node);
            UNLESS_PROBLEM(follow(segment, NATVIS_NEXT_POINTER, &walk->list.node));
            move_hare(segment);
        }
        if (!walk->list.node || (!is_first && walk->list.node == walk->list.head))
            return NULL;
        if (!is_first && walk->list.node == walk->list.hare)
            return setting_failed(segment->setting, "its links go round in a circle");
        UNLESS_PROBLEM(arrive(segment, walk->list.node, found));
    }
    return NULL;
}

/* Trees. The path from the root ends with the node at hand. */

/* Goes to `node`, and from there to the left as far as it can. */
static const struct value *descend(const struct segment *segment, uint64_t node)
{
    struct walk *walk = segment->walk;
    while (node) {
        bool is_node = false;
        UNLESS_PROBLEM(arrive(segment, node, &is_node));
        if (!is_node)
            break;
        for (unsigned i = 0; i < walk->tree.depth; i++)
            if (walk->tree.path[i] == node)
                return setting_failed(segment->setting, "its links go round in a circle");
        if (walk->tree.depth == TREE_MAX_DEPTH_WALKED)
            return setting_failed(segment->setting, "the tree is too deep");
        walk->tree.went_right[walk->tree.depth] = false;
        walk->tree.path[walk->tree.depth++] = node;
        UNLESS_PROBLEM(follow(segment, NATVIS_LEFT_POINTER, &node));
    }
    return NULL;
}

static const struct value *advance_in_tree(const struct segment *segment, bool *found)
{
    struct walk *walk = segment->walk;
    uint64_t node = walk->tree.path[0];
    if (walk->passed) {
        enter_node(segment, walk->tree.path[walk->tree.depth - 1]);
        UNLESS_PROBLEM(follow(segment, NATVIS_RIGHT_POINTER, &node));
        walk->tree.went_right[walk->tree.depth - 1] = true;
    }
    UNLESS_PROBLEM(descend(segment, node));
    while (walk->tree.depth && walk->tree.went_right[walk->tree.depth - 1])
        walk->tree.depth--;
    *found = walk->tree.depth > 0;
    return NULL;
}

const struct value *walk_start(struct segment *segment)
{
    struct walk *walk = segment->walk;
    if (segment->clause->tag == NATVIS_CUSTOM_LIST_ITEMS)
        return program_start(segment);
    if (segment->clause->tag == NATVIS_TREE_ITEMS)
        return follow(segment, NATVIS_HEAD_POINTER, walk->tree.path);
    UNLESS_PROBLEM(follow(segment, NATVIS_HEAD_POINTER, &walk->list.head));
    walk->list.node = walk->list.hare = walk->list.head;
    return NULL;
}

static const struct value *advance(struct segment *segment, struct headway *headway, bool *found)
{
    if (segment->clause->tag == NATVIS_LINKED_LIST_ITEMS)
        return advance_in_list(segment, found);
    if (segment->clause->tag == NATVIS_TREE_ITEMS)
        return advance_in_tree(segment, found);
    UNLESS_PROBLEM(program_advance(segment, headway));
    *found = segment->walk->program.at != NULL;
    return NULL;
}

static void leave_bookmark(const struct segment *segment)
{
    UT_array *walks = segment->bookmarks ? &segment->bookmarks->walks : NULL;
    if (walks && segment->walk->passed == (utarray_len(walks) + UINT64_C(1)) * BOOKMARK_SPACING)
        utarray_push_back(walks, segment->walk);
}

/* Goes to the nearest known place that is not past `passed` elements. */
static void go_near(struct segment *segment, uint64_t passed)
{
    const UT_array *walks = segment->bookmarks ? &segment->bookmarks->walks : NULL;
    uint64_t marks = walks ? MIN(utarray_len(walks), passed / BOOKMARK_SPACING) : 0;
    bool is_past = segment->walk->passed > passed;
    if (marks && (is_past || marks * BOOKMARK_SPACING > segment->walk->passed))
        *segment->walk = *ARRAY_AT(struct walk, walks, marks - 1);
    else if (is_past)
        *segment->walk = *segment->start;
}

static const struct value *explain_end(const struct segment *segment)
{
    if (slow_work_cancelled())
        return setting_failed(segment->setting, "the work was cancelled");
    if (!segment->is_counted || segment->walk->passed >= segment->count)
        return NULL;
    return setting_failed(segment->setting,
                          evaluator_printf(segment->setting->evaluator,
                                           "it ends after %" PRIu64 " of its %" PRIu64
                                           " elements: it is damaged, or changing",
                                           segment->walk->passed, segment->count));
}

bool walk_seek(struct segment *segment, uint64_t index)
{
    struct evaluator *evaluator = segment->setting->evaluator;
    struct arena *arena = &evaluator->arena;
    if (segment->breakage && index >= segment->break_position)
        return false;
    go_near(segment, index + 1);
    CLEANUP(headway_free) struct headway headway = { 0 };
    while (segment->walk->passed <= index) {
        void *mark = arena_mark(arena);
        bool found = false;
        if (evaluator->printers.depth <= 1) /* Each link may be a smart pointer. */
            evaluator->printers.count = 0;
        const struct value *problem = advance(segment, &headway, &found);
        if (problem || !found || slow_work_cancelled()) {
            segment->breakage = problem ?: explain_end(segment);
            segment->break_position = segment->walk->passed;
            segment->walk->passed = UINT64_MAX; /* It is nowhere. */
            return false;
        }
        arena_release(arena, mark);
        segment->walk->passed++;
        leave_bookmark(segment);
    }
    return true;
}

const struct value *walk_current(struct segment *segment, const struct clause **clause)
{
    const struct walk *walk = segment->walk;
    if (segment->clause->tag == NATVIS_CUSTOM_LIST_ITEMS) {
        program_load_variables(segment);
        *clause = walk->program.at;
        return NULL;
    }
    bool is_tree = segment->clause->tag == NATVIS_TREE_ITEMS;
    enter_node(segment, is_tree ? walk->tree.path[walk->tree.depth - 1] : walk->list.node);
    UNLESS_PROBLEM(clause_choose(segment->setting, segment->clause, NATVIS_VALUE_NODE, clause));
    return *clause ? NULL : setting_damaged(segment->setting);
}

void bookmarks_free(struct bookmarks *bookmarks)
{
    array_free(&bookmarks->walks);
    *bookmarks = (struct bookmarks){ 0 };
}
