#include "stub/dap/tree.h"

#include <ctype.h>

#include "base/alloc.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "stub/dap/stack.h"
#include "stub/present/value.h"

enum {
    MAX_NAMESPACE_DEPTH = 32
};

/* A child of a scope: a variable, or else an expression. */
struct root {
    char *name;
    const struct variable *variable;
    struct expr *expr;
    bool is_shadowed;
};

struct node {
    uint64_t frame_id; /* 0 for none. */

    /* A scope. */
    enum scope_kind kind;
    bool is_listed;
    UT_array roots; /* struct root */

    /* Any other node is a child of another. */
    const struct node *parent;
    uint64_t index;
    unsigned depth;
    char *name, *path; /* Either may be NULL. */
    bool is_pointer, wants_hex;
};

void node_free(void *object)
{
    struct node *node = object;
    ARRAY_EACH(struct root, root, &node->roots) {
        free(root->name);
        expr_free(root->expr);
    }
    array_free(&node->roots);
    free(node->name);
    free(node->path);
    free(node);
}

json_int_t tree_add_scope(struct dap_session *session, uint64_t frame_id, enum scope_kind kind)
{
    struct node *node = NEW(struct node);
    *node = (struct node){ frame_id, kind, .roots = ARRAY_OF(struct root) };
    return handles_add(&session->nodes, node);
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
                             *variable, .is_shadowed = count > 0 };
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

static void list_roots(struct branch *branch)
{
    struct node *node = branch->node;
    struct frame *frame = branch->frame;
    Dwarf_Die unit;
    node->is_listed = true;
    if (!frame)
        return;
    if (node->kind == SCOPE_ARGUMENTS || node->kind == SCOPE_LOCALS)
        list_frame_variables(node, frame, node->kind == SCOPE_LOCALS ? ROLE_LOCAL : ROLE_ARGUMENT);
    else if (node->kind == SCOPE_REGISTERS)
        list_registers(branch);
    else if (node->kind == SCOPE_GLOBALS && frame->module &&
             unit_at(frame->module, frame->lookup_pc, &unit))
        list_globals_in(node, frame->module, &unit, &(struct die_walk){ 0 }, 0);
}

static bool is_indirect(const struct value *value)
{
    return value->type->kind == TYPE_POINTER || value->type->kind == TYPE_REFERENCE;
}

/* A vector is expanded as its array, and a smart pointer as its pointer. */
static const struct value *unwrapped(const struct value *value)
{
    const struct value *target =
        value->type->kind == TYPE_REFERENCE ? value_dereference(value) : value;
    return render_contents(target) ?: value;
}

/* A pointer to a plain struct has the members as its children; any other, its target alone. */
static const struct value *container_of_children(const struct value *value)
{
    value = unwrapped(value);
    if (!is_indirect(value))
        return value;
    enum type_kind kind = value->type->target->kind;
    const struct value *target =
        kind == TYPE_STRUCT || kind == TYPE_UNION ? value_dereference(value) : NULL;
    return target && target->state == VALUE_OK && !render_contents(target) ? target : value;
}

uint64_t tree_element_count(const struct value *value)
{
    value = unwrapped(value);
    return value->type->kind == TYPE_ARRAY ? value->type->count : 0;
}

static const struct value *child_of(struct branch *branch, const struct node *node,
                                    const struct value *container, uint64_t index)
{
    if (!container) {
        const struct root *root = ARRAY_AT(struct root, &node->roots, index);
        struct expr_context context = { &branch->evaluator, .frame = branch->frame };
        return root->expr ? expr_evaluate(root->expr, &context)
                          : variable_value(&branch->evaluator, root->variable, branch->frame);
    }
    if (is_indirect(container))
        return value_dereference(container);
    if (container->state == VALUE_OK && index < value_part_count(container))
        return value_part(container, index);
    return value_unknown(&branch->evaluator, container->type, VALUE_ERROR, "it is no longer there");
}

static const struct value *container_of_node(struct branch *branch, const struct node *node)
{
    if (!node->parent)
        return NULL;
    return container_of_children(
        child_of(branch, node->parent, container_of_node(branch, node->parent), node->index));
}

struct error *branch_open(struct branch *branch, struct dap_session *session, uint64_t reference)
{
    struct node *node = handles_find(&session->nodes, reference);
    if (!node)
        return error_new(ERROR_NOT_FOUND, "there is no variables reference %ju now",
                         (uintmax_t)reference);
    *branch = (struct branch){ .session = session, .node = node };
    evaluator_init(&branch->evaluator, session->target->view, session->target->modules);
    return branch_reopen(branch);
}

struct error *branch_reopen(struct branch *branch)
{
    struct node *node = branch->node;
    if (node->frame_id)
        TRY(stack_find_frame(branch->session, node->frame_id, &branch->frame));
    if (branch->frame)
        branch->evaluator.thread = &branch->frame->stack->thread;
    if (!node->parent && !node->is_listed)
        list_roots(branch);

    const struct value *value = branch->value = container_of_node(branch, node);
    branch->is_indexed = value && value->type->kind == TYPE_ARRAY;
    branch->count = 0;
    if (!value)
        branch->count = utarray_len(&node->roots);
    else if (value->state == VALUE_OK)
        branch->count = is_indirect(value) ? 1 : value_part_count(value);
    return NULL;
}

struct error *branch_open_expression(struct branch *branch, struct dap_session *session,
                                     uint64_t frame_id, const char *text)
{
    if (utarray_len(&session->nodes.objects) >= TREE_MAX_NODES)
        return error_new(ERROR_LIMIT, "%d values have been shown at this stop", TREE_MAX_NODES);
    TRY(branch_open(branch, session,
                    (uint64_t)tree_add_scope(session, frame_id, SCOPE_EXPRESSION)));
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
    const struct target *target = branch->session->target;
    struct expr_scope scope = { .view = target->view, .modules = target->modules };
    if (branch->frame)
        scope = expr_scope_of_frame(branch->frame);
    return expr_compile(text, &scope, expr);
}

const struct value *branch_child(struct branch *branch, uint64_t index)
{
    const struct value *child = child_of(branch, branch->node, branch->value, index);
    if (!branch->node->wants_hex)
        return child;
    struct value *in_hex = value_copy(child);
    in_hex->wants_hex = true;
    return in_hex;
}

const char *branch_child_name(struct branch *branch, uint64_t index)
{
    if (!branch->value)
        return ARRAY_AT(struct root, &branch->node->roots, index)->name;
    if (is_indirect(branch->value))
        return evaluator_printf(&branch->evaluator, "*%s", branch->node->name ?: "");
    return branch_child(branch, index)->name
               ?: evaluator_printf(&branch->evaluator, "<anonymous #%ju>", (uintmax_t)index + 1);
}

/* Whether a postfix operator can follow the expression without parentheses. */
static bool binds_tightly(const char *path)
{
    for (const char *at = path; *at; at++) {
        if (at[0] == '-' && at[1] == '>')
            at++;
        else if (!isalnum((unsigned char)*at) && !strchr("_$.:[]", *at))
            return false;
    }
    return true;
}

static const char *root_path(struct branch *branch, uint64_t index)
{
    const struct root *root = ARRAY_AT(struct root, &branch->node->roots, index);
    if (branch->node->kind == SCOPE_REGISTERS)
        return evaluator_printf(&branch->evaluator, "$%s", root->name);
    return root->is_shadowed ? NULL : root->name;
}

const char *branch_child_path(struct branch *branch, uint64_t index)
{
    const struct node *node = branch->node;
    struct evaluator *evaluator = &branch->evaluator;
    if (!branch->value)
        return root_path(branch, index);
    if (!node->path || branch->value->type->kind == TYPE_COMPLEX)
        return NULL;
    if (branch->value->type->kind == TYPE_REFERENCE)
        return node->path;
    const char *path =
        evaluator_printf(evaluator, binds_tightly(node->path) ? "%s" : "(%s)", node->path);
    if (branch->value->type->kind == TYPE_POINTER)
        return evaluator_printf(evaluator, "*%s", path);
    if (branch->is_indexed)
        return evaluator_printf(evaluator, "%s[%ju]", path, (uintmax_t)index);
    const struct value *part = branch_child(branch, index);
    if (part->is_base)
        return evaluator_printf(evaluator, "(%s)%s%s", part->name, node->is_pointer ? "*" : "",
                                path);
    if (!part->name)
        return NULL;
    return evaluator_printf(evaluator, "%s%s%s", path, node->is_pointer ? "->" : ".", part->name);
}

static bool can_expand(const struct value *value)
{
    if (value->state != VALUE_OK)
        return false;
    if (!is_indirect(value))
        return !type_is_scalar(value->type) && value_part_count(value) > 0;
    enum type_kind kind = value->type->target->kind;
    return kind != TYPE_VOID && kind != TYPE_FUNCTION && kind != TYPE_UNSUPPORTED &&
           (value->is_synthetic || value_integer(value) != 0);
}

json_int_t branch_child_reference(struct branch *branch, uint64_t index, const struct value *child)
{
    struct dap_session *session = branch->session;
    const struct node *parent = branch->node;
    if (!can_expand(unwrapped(child)) || session->state == STATE_RUNNING ||
        parent->depth >= TREE_MAX_DEPTH || utarray_len(&session->nodes.objects) >= TREE_MAX_NODES)
        return 0;
    /* "/x" cannot stand inside an expression. */
    const char *path = child->wants_hex ? NULL : branch_child_path(branch, index);
    struct node *node = NEW(struct node);
    *node = (struct node){ .frame_id = parent->frame_id,
                           .parent = parent,
                           .index = index,
                           .depth = parent->depth + 1,
                           .name = child->name ? xstrdup(child->name) : NULL,
                           .path = path ? xstrdup(path) : NULL,
                           .wants_hex = child->wants_hex,
                           .is_pointer = unwrapped(child)->type->kind == TYPE_POINTER };
    return handles_add(&session->nodes, node);
}

struct error *branch_find_child(struct branch *branch, const char *name, uint64_t *index)
{
    *index = branch->is_indexed ? strtoull(name + (*name == '['), NULL, 10) : 0;
    for (; *index < branch->count; ++*index) {
        if (strcmp(branch_child_name(branch, *index), name) == 0)
            return NULL;
        if (branch->is_indexed)
            break;
    }
    return error_new(ERROR_NOT_FOUND, "there is no '%.200s' here", name);
}
