/* A call of an <Intrinsic>, whose expression is compiled anew for the types of its arguments. */
#include "base/alloc.h"
#include "dwarf/expr/check.h"
#include "dwarf/expr/printer.h"

static size_t count_children(const struct natvis_element *element)
{
    const struct natvis_element *child;
    size_t count;
    DL_COUNT(element->children, child, count);
    return count;
}

static size_t count_arguments(const struct node *list)
{
    return list ? 1 + count_arguments(list->operands[1]) : 0;
}

/* A parameter without a type that is a number takes that of its argument. */
static const struct type *parameter_type(const struct compilation *compilation,
                                         const struct natvis_element *parameter,
                                         const struct node *argument)
{
    const char *declared = natvis_attribute(parameter, "Type");
    const struct type *given = referent(argument->type);
    const struct node *zero = NULL;
    AUTO_FREE char *text = declared ? xasprintf("(%s)0", declared) : NULL;
    bool converts = text && type_is_scalar(expr_decayed(&compilation->holder->arena, given)) &&
                    !error_discard(compile_expression(compilation, text, &zero));
    return converts && zero ? zero->type : given;
}

static struct error *try_intrinsic(const struct printer *printer, struct expr *holder,
                                   const struct natvis_element *intrinsic, struct node *call)
{
    struct compilation compilation = compilation_new(printer, holder);
    struct node *argument = call->operands[1];
    const struct natvis_element *parameter;
    DL_FOREACH(intrinsic->children, parameter) {
        if (compilation.next_slot == SLOT_COUNT)
            return error_new(ERROR_LIMIT, "an intrinsic has too many parameters");
        argument->type = parameter_type(&compilation, parameter, argument->operands[0]);
        subject_bind(&holder->arena, &compilation.subject,
                     natvis_attribute(parameter, "Name") ?: "", argument->type,
                     compilation.next_slot++);
        argument = argument->operands[1];
    }
    TRY(compile_expression(&compilation, natvis_attribute(intrinsic, "Expression") ?: "",
                           &call->body));
    call->kind = NODE_APPLY;
    call->type = call->body->type;
    call->bit_size = call->body->bit_size;
    return NULL;
}

struct error *printer_bind_intrinsic(const struct printer *printer, struct expr *holder,
                                     struct node *call)
{
    struct error *error = NULL;
    const struct natvis_element *scope = printer->entry ? printer->entry->type : NULL, *intrinsic;
    for (; scope; scope = scope->parent) {
        DL_FOREACH(scope->children, intrinsic) {
            if (intrinsic->tag != NATVIS_INTRINSIC ||
                strcmp(natvis_attribute(intrinsic, "Name") ?: "", call->name) != 0 ||
                count_children(intrinsic) != count_arguments(call->operands[1]))
                continue;
            error_free(error);
            if (!(error = try_intrinsic(printer, holder, intrinsic, call)))
                return NULL;
        }
    }
    if (error)
        error->address = call->token.position;
    return error && error->kind != ERROR_LIMIT ? error_wrap(error, "in %s()", call->name) : error;
}
