#include "stub/present/lock_name.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/path.h"
#include "dwarf/expr/expr.h"
#include "dwarf/module/symbols.h"

enum {
    MUTEX_SIZE = 40,
    LOCK_MAX_SIZE = 64,
    SEARCHED_FRAMES = 8, /* Of the program's own. */
    MAX_FRAMES = 32,
};

static bool is_lock(const struct type *type)
{
    return type->size <= LOCK_MAX_SIZE &&
           (strcasestr(type->name, "mutex") || strcasestr(type->name, "rwlock") ||
            type->kind == TYPE_UNION);
}

static const struct member *member_at(const struct type *type, uint64_t offset)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (!members[i].is_computed && offset - members[i].bit_offset / 8 < members[i].type->size)
            return &members[i];
    }
    return NULL;
}

/* Appends the way from an object to the lock in it. `joint` goes before the first member. */
static void add_path(struct buffer *out, const struct type *type, uint64_t offset,
                     const char *joint)
{
    for (unsigned depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
        const struct member *member = NULL;
        if (type->kind == TYPE_ARRAY && type->target->size) {
            buffer_printf(out, "[%" PRIu64 "]", offset / type->target->size);
            offset %= type->target->size;
            type = type->target;
            continue;
        }
        if ((offset || !is_lock(type)) && type->kind == TYPE_STRUCT)
            member = member_at(type, offset);
        if (!member)
            break;
        if (member->name && !member->is_base) {
            buffer_printf(out, "%s%s", joint, member->name);
            joint = ".";
        }
        offset -= member->bit_offset / 8;
        type = member->type;
    }
    if (offset)
        buffer_printf(out, "+%" PRIu64, offset);
}

static const struct symbol *object_at(struct modules *modules, uint64_t address)
{
    struct module *module = modules_find(modules, address);
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    return symbol && symbol->type == STT_OBJECT ? symbol : NULL;
}

/* A function's static variable has a number after its name. */
static char *source_name(const struct symbol *symbol)
{
    char *name = symbol_demangle(symbol->name, false);
    char *dot = strrchr(name, '.');
    if (dot && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
    return name;
}

char *symbol_name_of(struct modules *modules, uint64_t address)
{
    const struct symbol *symbol = object_at(modules, address);
    AUTO_FREE char *name = symbol ? source_name(symbol) : NULL;
    if (!symbol || address == symbol->address)
        return TAKE(name);
    return xasprintf("%s+%" PRIu64, name, address - symbol->address);
}

/* The first that has debug information, outside the C library; NULL if there is none near. */
static struct frame *first_own_frame(struct stack *stack)
{
    struct frame *frame;
    for (size_t level = 0; level < MAX_FRAMES && (frame = stack_frame(stack, level)); level++) {
        if (frame->scope_count && !path_is_c_library(module_path(frame->module)))
            return frame;
    }
    return NULL;
}

static char *part_of_global(struct evaluator *evaluator, struct frame *frame,
                            const struct symbol *symbol, uint64_t address)
{
    AUTO_FREE char *name = source_name(symbol);
    struct expr_scope scope = expr_scope_of_frame(frame);
    AUTO_EXPR struct expr *expr = NULL;
    if (error_discard(expr_compile(name, &scope, &expr)))
        return NULL;
    const struct value *value =
        expr_evaluate(expr, &(struct expr_context){ evaluator, .frame = frame });
    uint64_t start;
    if (!value_address(value, &start) || start != symbol->address)
        return NULL;
    struct buffer text = { 0 };
    buffer_add_text(&text, name);
    add_path(&text, value->type, address - start, ".");
    return buffer_take(&text);
}

/* Sets *size to that of the object that holds the lock. */
static char *through_variable(const struct value *value, uint64_t address, uint64_t *size)
{
    const struct type *type = value->type;
    bool is_indirect = type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
    uint64_t start;
    if (value->undeclared ||
        (is_indirect ? !value_is_number(value) : !value_address(value, &start)))
        return NULL;
    if (is_indirect) {
        start = (uint64_t)value_integer(value);
        type = type->target;
    }
    if (address - start >= type->size || type_is_scalar(type))
        return NULL;
    *size = type->size;
    AUTO_BUFFER struct buffer path = { 0 };
    bool is_pointer = value->type->kind == TYPE_POINTER;
    add_path(&path, type, address - start, is_pointer ? "->" : ".");
    if (!is_pointer || buffer_text(&path)[0] == '-')
        return xasprintf("%s%s", value->name, buffer_text(&path));
    return xasprintf(path.size ? "(*%s)%s" : "*%s%s", value->name, buffer_text(&path));
}

/* The largest object says most: "to->lock" more than a wrapper's "*this". */
static struct lock_name through_frames(struct evaluator *evaluator, struct frame *frame,
                                       uint64_t address)
{
    struct lock_name best = { 0 };
    uint64_t best_size = 0, size = 0;
    for (unsigned i = 0; frame && i < SEARCHED_FRAMES; i++, frame = frame_outer(frame)) {
        AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
        frame_variables(frame, &variables);
        ARRAY_EACH(const struct variable *, variable, &variables) {
            AUTO_FREE char *text =
                through_variable(variable_value(evaluator, *variable, frame), address, &size);
            if (text && size >= best_size) {
                free(best.text);
                best = (struct lock_name){ TAKE(text), frame->function };
                best_size = size;
            }
        }
    }
    return best;
}

struct lock_name lock_name_at(struct stack *stack, uint64_t address)
{
    AUTO_EVALUATOR struct evaluator evaluator = { 0 };
    evaluator_init(&evaluator, stack->view, stack->modules);
    struct frame *frame = first_own_frame(stack);
    const struct symbol *symbol = object_at(stack->modules, address);
    if (!symbol)
        return through_frames(&evaluator, frame, address);
    /* Finding a global's type can take a search of all the debug information. */
    bool is_whole = address == symbol->address && symbol->size <= MUTEX_SIZE;
    char *part = frame && !is_whole ? part_of_global(&evaluator, frame, symbol, address) : NULL;
    return (struct lock_name){ .text = part ?: symbol_name_of(stack->modules, address) };
}
