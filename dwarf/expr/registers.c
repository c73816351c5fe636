#include "dwarf/expr/registers.h"

#include "base/alloc.h"
#include "base/suggest.h"
#include "dwarf/expr/arithmetic.h"

static const struct type *integer_of_size(struct evaluator *arena, size_t size)
{
    const struct type *type = type_integer(arena, size, size <= sizeof(int64_t));
    if (type->size == size)
        return type;
    return type_array_of(arena, type_builtin(arena, BUILTIN_UNSIGNED_CHAR), size);
}

static const struct type *register_type(struct evaluator *arena, const struct reg *reg)
{
    static const struct {
        const char *name;
        enum builtin_type type;
        bool is_pointer;
    } types[] = {
        { "code_ptr", BUILTIN_FUNCTION, true },     { "data_ptr", BUILTIN_VOID, true },
        { "ieee_single", BUILTIN_FLOAT, false },    { "ieee_double", BUILTIN_DOUBLE, false },
        { "i387_ext", BUILTIN_LONG_DOUBLE, false }, { "uint32", BUILTIN_UNSIGNED_INT, false },
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!strcmp(reg->type, types[i].name)) {
            const struct type *type = type_builtin(arena, types[i].type);
            return types[i].is_pointer ? type_pointer_to(arena, type) : type;
        }
    }
    return integer_of_size(arena, reg->size);
}

static const struct reg *find_register(const struct reg_layout *layout, const char *name)
{
    if (!strcmp(name, "pc"))
        return layout->pc;
    if (!strcmp(name, "sp"))
        return layout->sp;
    return strcmp(name, "fp") ? reg_by_name(layout, name) : layout->fp;
}

/* Binds a name for the low part of a register, such as eax. */
static bool bind_part(struct evaluator *arena, const struct reg_layout *layout, const char *name,
                      struct node *node)
{
    for (const struct reg_part *part = layout->arch->register_parts; part && part->size; part++) {
        size_t prefix = strlen(part->prefix), suffix = strlen(part->suffix), length = strlen(name);
        if (length <= prefix + suffix || strncmp(name, part->prefix, prefix) != 0 ||
            strcmp(name + length - suffix, part->suffix) != 0)
            continue;
        AUTO_FREE char *whole =
            xasprintf("%s%.*s", part->whole_prefix, (int)(length - prefix - suffix), name + prefix);
        node->reg = reg_by_name(layout, whole);
        if (node->reg) {
            node->type = integer_of_size(arena, part->size);
            return true;
        }
    }
    return false;
}

static struct error *unknown_register(const struct reg_layout *layout, const char *name)
{
    static const char *const others[] = { "pc",     "sp",         "fp",  "_streq", "_strlen",
                                          "retval", "elapsed_ns", "tid", "arg1" };
    struct suggestions near = { .typed = name };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        suggestions_offer(&near, others[i]);
    if (layout)
        ARRAY_EACH(struct reg, reg, &layout->regs)
            suggestions_offer(&near, reg->name);
    AUTO_FREE char *hint = suggestions_text(&near, "$");
    return error_new(ERROR_NOT_FOUND, "there is no register $%s%s", name, hint);
}

struct error *expr_bind_register(struct evaluator *arena, const struct reg_layout *layout,
                                 struct node *node)
{
    const char *name = node->name + 1;
    node->layout = layout;
    node->reg = layout ? find_register(layout, name) : NULL;
    if (node->reg)
        node->type = register_type(arena, node->reg);
    else if (!layout || !bind_part(arena, layout, name, node))
        return unknown_register(layout, name);
    return NULL;
}

bool expr_view_register(struct evaluator *arena, struct node *node, const char *view)
{
    static const struct {
        const char *name;
        enum builtin_type type;
    } elements[] = {
        { "float", BUILTIN_FLOAT }, { "double", BUILTIN_DOUBLE }, { "int8", BUILTIN_SIGNED_CHAR },
        { "int16", BUILTIN_SHORT }, { "int32", BUILTIN_INT },     { "int64", BUILTIN_LONG_LONG },
    };
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        const struct type *element = type_builtin(arena, elements[i].type);
        unsigned count = (unsigned)(node->reg->size / element->size);
        AUTO_FREE char *name = xasprintf("v%u_%s", count, elements[i].name);
        if (!strcmp(name, view)) {
            node->type = type_array_of(arena, element, count);
            return true;
        }
    }
    return false;
}

/* Whether it is what the unwinder means by its DWARF number, and not a higher part of that. */
static bool is_unwound(const struct reg_layout *layout, const struct reg *reg)
{
    return reg->dwarf != NO_DWARF_NUMBER && reg_by_dwarf(layout, (unsigned)reg->dwarf) == reg;
}

static const struct value *read_register(struct evaluator *evaluator, struct frame *frame,
                                         const struct node *node)
{
    struct regfile *registers = frame->stack->thread.registers;
    uint8_t bytes[REG_MAX_SIZE] = { 0 };
    if (node->reg == registers->layout->pc)
        store_le(bytes, sizeof frame->pc, frame->pc);
    else if (is_unwound(registers->layout, node->reg))
        return value_of_register(evaluator, frame, (unsigned)node->reg->dwarf, node->type);
    else if (frame->registers)
        return value_unknown(evaluator, node->type, VALUE_NOT_SAVED,
                             "this register is known only in the innermost frame");
    else if (!regfile_read(registers, node->reg, bytes))
        return registers->withheld
                   ? value_unknown(evaluator, node->type, VALUE_NOT_SAVED, withheld_reason)
                   : value_unknown(evaluator, node->type, VALUE_UNREADABLE,
                                   "this register is not available");

    struct value *value = value_copy(value_from_bytes(evaluator, node->type, bytes));
    value->origin = ORIGIN_REGISTER;
    return value;
}

/* For a thread of another processor model, or after an exec of another architecture. */
static const struct value *read_by_name(struct evaluator *evaluator, struct frame *frame,
                                        const struct node *node)
{
    struct node here = { .name = node->name };
    AUTO_ERROR struct error *error =
        expr_bind_register(evaluator, frame->stack->thread.registers->layout, &here);
    if (!here.reg)
        return value_unknown(evaluator, node->type, VALUE_ERROR,
                             evaluator_printf(evaluator, "%s", error->message));
    if (here.reg->size == node->reg->size) {
        here.type = node->type;
        return read_register(evaluator, frame, &here);
    }
    if (!type_is_scalar(node->type) || here.type->size > node->type->size)
        return value_unknown(evaluator, node->type, VALUE_ERROR,
                             "this thread's register of that name has another size");
    const struct value *value = read_register(evaluator, frame, &here);
    return value->state == VALUE_OK ? expr_convert(value, node->type)
                                    : value_unknown_like(value, node->type);
}

const struct value *expr_read_register(const struct expr_context *context, const struct node *node)
{
    struct frame *frame = context->frame;
    if (!frame)
        return value_unknown(context->evaluator, node->type, VALUE_ERROR, "there is no frame");
    return frame->stack->thread.registers->layout == node->layout
               ? read_register(context->evaluator, frame, node)
               : read_by_name(context->evaluator, frame, node);
}

const struct value *expr_read_entry_register(const struct expr_context *context,
                                             const struct node *node)
{
    const struct expr_return *returned = context->returned;
    unsigned dwarf = (unsigned)node->reg->dwarf;
    if (!returned)
        return value_of_entry_register(context->evaluator, context->frame, dwarf, node->type);
    uint64_t number;
    if (returned->doubt || !returned->entry_register(returned, dwarf, &number))
        return value_unknown(context->evaluator, node->type, VALUE_NO_ENTRY_VALUE,
                             returned->doubt ?: "it was not known at the entry");
    struct value *value = value_copy(value_from_integer(context->evaluator, node->type, number));
    value->origin = ORIGIN_RECORDED_ENTRY;
    return value;
}

const struct value *expr_read_thread_id(const struct expr_context *context, const struct node *node)
{
    pid_t tid = context->frame ? context->frame->stack->thread.tid : 0;
    return tid ? value_from_integer(context->evaluator, node->type, tid)
               : value_unknown(context->evaluator, node->type, VALUE_NOT_SAVED,
                               "the thread is not known");
}
