#include "stub/dap/tree.h"

#include "base/alloc.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "stub/dap/stack.h"
#include "stub/present/value.h"

enum {
    MAX_NAMESPACE_DEPTH = 32
};

/* A child of a scope: a variable, an expression, or with neither what a function has returned. */
struct root {
    char *name;
    const struct variable *variable;
    struct expr *expr;
};

struct node {
    uint64_t frame_id; /* 0 for none. */
    uint64_t first;    /* Its children before this one are another node's to show. */

    /* A scope. */
    enum scope_kind kind;
    uint64_t listed_by; /* The serial number of that slow work, or 0. */
    UT_array roots;     /* struct root */

    /* Any other node is a child of another. */
    struct node *parent;
    uint64_t index;
    unsigned depth;
    char *path; /* May be NULL. */
    struct bookmarks bookmarks;
    uint64_t marked_at; /* The editor's `refreshes` then. */
};

static void free_roots(struct node *node)
{
    ARRAY_EACH(struct root, root, &node->roots) {
        free(root->name);
        expr_free(root->expr);
    }
    array_free(&node->roots);
}

void node_free(void *object)
{
    struct node *node = object;
    free_roots(node);
    bookmarks_free(&node->bookmarks);
    free(node->path);
    free(node);
}

json_int_t tree_add_scope(struct editor *editor, uint64_t frame_id, enum scope_kind kind)
{
    struct node *node = NEW(struct node);
    *node = (struct node){ frame_id, .kind = kind, .roots = ARRAY_OF(struct root) };
    return handles_add(&editor->nodes, node);
}

/* An editor tells variables apart by their names alone. */
static void list_frame_variables(struct node *node, struct frame *frame, enum value_role role)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    json_auto_t *seen = json_object();
    frame_variables(frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        const char *name = (*variable)->name;
        if ((*variable)->role != role || !name)
            continue;
        json_int_t count = json_integer_value(json_object_get(seen, name));
        json_object_set_new_nocheck(seen, name, json_integer(count + 1));
        struct root root = { count ? xasprintf("%s #%lld", name, count + 1) : xstrdup(name),
                             .variable = *variable };
        utarray_push_back(&node->roots, &root);
    }
}

static void list_globals_in(struct node *node, struct module *module, Dwarf_Die *parent,
                            struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(child, parent, walk)
    {
        if (dwarf_tag(&child) == DW_TAG_namespace && depth < MAX_NAMESPACE_DEPTH)
            list_globals_in(node, module, &child, walk, depth + 1);
        if (dwarf_tag(&child) != DW_TAG_variable || dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        struct root root = { die_qualified_name(module, &child),
                             .variable = variable_from_die(module, &child) };
        if (root.name)
            utarray_push_back(&node->roots, &root);
    }
}

static struct error *add_expression(struct branch *branch, const char *name, const char *text)
{
    struct root root = { 0 };
    TRY(branch_compile(branch, text, &root.expr));
    root.name = xstrdup(name);
    utarray_push_back(&branch->node->roots, &root);
    return NULL;
}

static void list_registers(struct branch *branch)
{
    ARRAY_EACH(const struct reg, reg, &branch->frame->stack->thread.registers->layout->regs) {
        AUTO_FREE char *text = xasprintf("$%s", reg->name);
        error_free(add_expression(branch, reg->name, text));
    }
}

/* The function that a step out has left. */
static struct module *find_returner(const struct branch *branch, Dwarf_Die *function)
{
    const struct editor *editor = branch->editor;
    struct module *module = modules_find(editor->program->modules, editor->returned_from);
    return module && scopes_subprogram_at(module, editor->returned_from, function) ? module : NULL;
}

static void list_result(struct branch *branch)
{
    const struct editor *editor = branch->editor;
    Dwarf_Die function;
    struct module *module = find_returner(branch, &function);
    if (!module || branch->frame->stack->thread.tid != editor->event.tid ||
        branch->frame->level != editor->stop.hidden_frames ||
        type_of_die(module, &function)->kind == TYPE_VOID)
        return;
    struct root root = { .name = xstrdup("(return value)") };
    utarray_push_back(&branch->node->roots, &root);
}

static const struct value *read_result(struct branch *branch)
{
    Dwarf_Die function;
    struct module *module = find_returner(branch, &function);
    return value_returned(&branch->evaluator, stack_frame(branch->frame->stack, 0), module,
                          module ? &function : NULL);
}

static void list_roots(struct branch *branch)
{
    struct node *node = branch->node;
    struct frame *frame = branch->frame;
    Dwarf_Die unit;
    node->listed_by = slow_work_serial();
    free_roots(node);
    if (!frame)
        return;
    if (node->kind == SCOPE_LOCALS)
        list_result(branch);
    if (node->kind == SCOPE_ARGUMENTS || node->kind == SCOPE_LOCALS)
        list_frame_variables(node, frame, node->kind == SCOPE_LOCALS ? ROLE_LOCAL : ROLE_ARGUMENT);
    else if (node->kind == SCOPE_REGISTERS)
        list_registers(branch);
    else if (node->kind == SCOPE_GLOBALS && frame->module &&
             unit_at(frame->module, frame->lookup_pc, &unit))
        list_globals_in(node, frame->module, &unit, &(struct die_walk){ 0 }, 0);
}

/* The branch's cursor is on the node's value, unless that is a scope. */
static const struct value *child_of(struct branch *branch, const struct node *node, uint64_t index)
{
    if (node->parent)
        return value_cursor_seek(&branch->cursor, index);
    const struct root *root = ARRAY_AT(struct root, &node->roots, index);
    struct expr_context context = { &branch->evaluator, .frame = branch->frame };
    if (!root->expr && !root->variable)
        return read_result(branch);
    return root->expr ? expr_evaluate(root->expr, &context)
                      : variable_value(&branch->evaluator, root->variable, branch->frame);
}

/* Takes the branch's cursor down from the scope to the node's value. */
static void descend(struct branch *branch, struct node *node)
{
    if (!node->parent)
        return;
    descend(branch, node->parent);
    if (node->marked_at != branch->editor->refreshes)
        bookmarks_free(&node->bookmarks);
    node->marked_at = branch->editor->refreshes;
    branch->cursor =
        value_cursor_resume(child_of(branch, node->parent, node->index), &node->bookmarks);
    value_cursor_follow(&branch->cursor);
}

struct error *branch_open(struct branch *branch, struct editor *editor, uint64_t reference)
{
    struct node *node = handles_find(&editor->nodes, reference);
    if (!node)
        return error_new(ERROR_NOT_FOUND, "there is no variables reference %ju now",
                         (uintmax_t)reference);
    *branch = (struct branch){ .editor = editor, .node = node };
    evaluator_init(&branch->evaluator, editor->program->view, editor->program->modules);
    return branch_reopen(branch);
}

struct error *branch_reopen(struct branch *branch)
{
    struct node *node = branch->node;
    if (node->frame_id)
        TRY(stack_find_frame(branch->editor, node->frame_id, &branch->frame));
    if (branch->frame)
        branch->evaluator.thread = &branch->frame->stack->thread;
    if (!node->parent && node->kind != SCOPE_EXPRESSION &&
        (!node->listed_by || slow_work_was_cut_short(node->listed_by)))
        list_roots(branch);

    descend(branch, node);
    branch->first = node->first;
    branch->is_indexed = branch->cursor.shape == SHAPE_ELEMENTS;
    branch->count = node->parent ? branch->cursor.count : utarray_len(&node->roots);
    return NULL;
}

struct error *branch_open_frame(struct branch *branch, struct editor *editor, uint64_t frame_id)
{
    if (utarray_len(&editor->nodes.objects) >= TREE_MAX_NODES)
        return error_new(ERROR_LIMIT, "%d values have been shown at this stop", TREE_MAX_NODES);
    return branch_open(branch, editor,
                       (uint64_t)tree_add_scope(editor, frame_id, SCOPE_EXPRESSION));
}

struct error *branch_open_expression(struct branch *branch, struct editor *editor,
                                     uint64_t frame_id, const char *text)
{
    TRY(branch_open_frame(branch, editor, frame_id));
    TRY(add_expression(branch, text, text));
    branch->count = 1;
    return NULL;
}

void branch_close(struct branch *branch)
{
    evaluator_free(&branch->evaluator);
}

struct error *branch_compile(const struct branch *branch, const char *text, struct expr **expr)
{
    const struct program *program = branch->editor->program;
    struct expr_scope scope = { .view = program->view, .modules = program->modules };
    if (branch->frame)
        scope = expr_scope_of_frame(branch->frame);
    scope.results = &branch->editor->results.values;
    return expr_compile(text, &scope, expr);
}

struct error *branch_evaluate(struct branch *branch, const char *text, struct expr **expr,
                              const struct value **value)
{
    TRY(branch_compile(branch, text, expr));
    *value =
        expr_evaluate(*expr, &(struct expr_context){ &branch->evaluator, .frame = branch->frame });
    return NULL;
}

const struct value *branch_child(struct branch *branch, uint64_t index)
{
    return child_of(branch, branch->node, index);
}

const char *branch_child_name(struct branch *branch, uint64_t index)
{
    if (!branch->node->parent)
        return ARRAY_AT(struct root, &branch->node->roots, index)->name;
    return branch_child(branch, index)->name
               ?: evaluator_printf(&branch->evaluator, "<anonymous #%ju>", (uintmax_t)index + 1);
}

static bool is_same_value(const struct value *first, const struct value *second)
{
    uint64_t one, other;
    if (first->type->size != second->type->size || first->type->kind != second->type->kind)
        return false;
    if (value_address(first, &one))
        return value_address(second, &other) && one == other;
    AUTO_BUFFER struct buffer text = { 0 }, other_text = { 0 };
    render_value_text(&text, first);
    render_value_text(&other_text, second);
    return strcmp(buffer_text(&text), buffer_text(&other_text)) == 0;
}

/* `path`, if it evaluates to the child; else NULL. A name may be hidden, or not be C's at all. */
static const char *proved_path(struct branch *branch, uint64_t index, const char *path)
{
    AUTO_EXPR struct expr *expr = NULL;
    if (!path || error_discard(branch_compile(branch, path, &expr)))
        return NULL;
    const struct value *value =
        expr_evaluate(expr, &(struct expr_context){ &branch->evaluator, .frame = branch->frame });
    return is_same_value(branch_child(branch, index), value) ? path : NULL;
}

/* The elements of one container differ only in their index, and may be slow to find by it. */
const char *branch_child_path(struct branch *branch, uint64_t index)
{
    const struct node *node = branch->node;
    if (node->parent) {
        const char *path = value_cursor_path(&branch->cursor, index, node->path);
        return branch->is_indexed ? path : proved_path(branch, index, path);
    }
    const struct root *root = ARRAY_AT(struct root, &node->roots, index);
    if (node->kind == SCOPE_REGISTERS)
        return evaluator_printf(&branch->evaluator, "$%s", root->name);
    if (!root->variable)
        return root->expr ? root->name : NULL;
    const char *path = proved_path(branch, index, root->name);
    if (path || node->kind != SCOPE_GLOBALS)
        return path;
    return proved_path(branch, index, evaluator_printf(&branch->evaluator, "::%s", root->name));
}

json_int_t branch_child_reference(struct branch *branch, uint64_t index,
                                  const struct value_cursor *child, const char *path)
{
    struct editor *editor = branch->editor;
    struct node *parent = branch->node;
    if (!child->count || editor->state == STATE_RUNNING || parent->depth >= TREE_MAX_DEPTH ||
        utarray_len(&editor->nodes.objects) >= TREE_MAX_NODES)
        return 0;
    if (path && *path == '/') /* "/x" cannot stand inside an expression. */
        path = NULL;
    struct node *node = NEW(struct node);
    *node = (struct node){ .frame_id = parent->frame_id,
                           .parent = parent,
                           .index = index,
                           .depth = parent->depth + 1,
                           .path = path ? xstrdup(path) : NULL };
    return handles_add(&editor->nodes, node);
}

json_int_t branch_rest_reference(struct branch *branch, uint64_t first)
{
    const struct node *whole = branch->node;
    struct node *node = NEW(struct node);
    *node = (struct node){ .frame_id = whole->frame_id,
                           .first = first,
                           .kind = whole->kind,
                           .roots = ARRAY_OF(struct root),
                           .parent = whole->parent,
                           .index = whole->index,
                           .depth = whole->depth,
                           .path = whole->path ? xstrdup(whole->path) : NULL };
    return handles_add(&branch->editor->nodes, node);
}

struct error *branch_find_child(struct branch *branch, const char *name, uint64_t *index)
{
    /* An array's child is where its name says; a map's may be anywhere. */
    bool is_array = branch->is_indexed && !branch->cursor.printer_has_children;
    *index = is_array ? strtoull(name + (*name == '['), NULL, 10) -
                            (uint64_t)branch->cursor.value->type->first_index
                      : 0;
    for (; *index < branch->count; ++*index) {
        void *mark = arena_mark(&branch->evaluator.arena);
        branch->cursor.child.value = NULL;
        if (strcmp(branch_child_name(branch, *index), name) == 0)
            return NULL;
        if (is_array || branch->cursor.child.is_break)
            break;
        if (branch->is_indexed)
            arena_release(&branch->evaluator.arena, mark);
    }
    return error_new(ERROR_NOT_FOUND, "there is no '%.200s' here", name);
}
