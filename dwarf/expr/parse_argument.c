/* $arg1 and so on: a static probe's arguments by its note, or else a function's by the ABI. */
#include <dwarf.h>

#include "base/text.h"
#include "dwarf/expr/parser.h"
#include "dwarf/expr/registers.h"
#include "dwarf/module/markers.h"
#include "dwarf/module/symbols.h"

enum {
    MAX_ARGUMENTS = 32,
    GENERAL_DWARF_LIMIT = 32,
};

struct builder {
    struct parser *parser;
    struct evaluator *arena;
    const struct token *token;
    const struct type *word; /* A signed integer of an address's size. */
};

struct error *parser_bind_entry(struct parser *parser, struct node *node)
{
    if (node->kind == NODE_ENTRY_REGISTER)
        return NULL;
    if (node->kind != NODE_REGISTER || (unsigned)node->reg->dwarf >= GENERAL_DWARF_LIMIT ||
        node->reg->regset != REGSET_GENERAL)
        return error_new(ERROR_UNSUPPORTED, "@entry needs an argument or a general register");
    if (parser->scope->is_at_entry)
        return NULL;
    node->kind = NODE_ENTRY_REGISTER;
    parser->expr->entry_registers |= UINT64_C(1) << node->reg->dwarf;
    return NULL;
}

static struct node *number_node(const struct builder *builder, int128_t number)
{
    struct node *node = parser_new_node(builder->parser, NODE_INTEGER, builder->token);
    node->type = builder->word;
    node->constant = value_from_integer(builder->arena, builder->word, number);
    return node;
}

static struct error *register_node(const struct builder *builder, const char *name,
                                   struct node **node)
{
    *node = parser_new_node(builder->parser, NODE_REGISTER, builder->token);
    (*node)->name = evaluator_printf(builder->arena, "$%s", name);
    TRY(expr_bind_register(builder->arena, builder->parser->scope->layout, *node));
    if ((*node)->type->kind == TYPE_POINTER)
        (*node)->type = builder->word;
    return NULL;
}

static struct error *apply(const struct builder *builder, enum node_kind kind, struct node **tree,
                           struct node *second)
{
    return parser_combine(builder->parser, kind, builder->token, tree, second, NULL);
}

static struct error *cast(const struct builder *builder, const struct type *type,
                          struct node **tree)
{
    TRY(apply(builder, NODE_CAST, tree, NULL));
    (*tree)->type = type;
    return NULL;
}

static struct error *build_address(const struct builder *builder,
                                   const struct marker_argument *argument, struct node **tree)
{
    struct node *part;
    const struct symbol *symbol =
        argument->symbol[0] ? symbol_named(builder->parser->scope->module, argument->symbol) : NULL;
    if (argument->symbol[0] && !symbol)
        return error_new(ERROR_NOT_FOUND, "%s is in '%s', which has no symbol",
                         builder->token->text, argument->symbol);
    *tree = number_node(builder, (int128_t)argument->number + (symbol ? symbol->address : 0));
    if (argument->base[0]) {
        TRY(register_node(builder, argument->base, &part));
        TRY(apply(builder, NODE_ADD, tree, part));
    }
    if (!argument->index[0])
        return NULL;
    TRY(register_node(builder, argument->index, &part));
    TRY(apply(builder, NODE_MULTIPLY, &part, number_node(builder, argument->scale)));
    return apply(builder, NODE_ADD, tree, part);
}

/* A register or a number gives the argument's bits, even those of a float. */
static struct error *build(const struct builder *builder, const struct marker_argument *argument,
                           struct node **tree)
{
    const struct type *type =
        argument->is_float
            ? type_builtin(builder->arena, argument->size == 4 ? BUILTIN_FLOAT : BUILTIN_DOUBLE)
            : type_integer(builder->arena, argument->size, argument->is_signed);
    if (argument->is_in_memory) {
        TRY(build_address(builder, argument, tree));
        TRY(cast(builder, type_pointer_to(builder->arena, type), tree));
        return apply(builder, NODE_DEREFERENCE, tree, NULL);
    }
    if (argument->base[0]) {
        TRY(register_node(builder, argument->base, tree));
    } else {
        *tree = number_node(builder, 0);
        (*tree)->constant = value_from_bytes(builder->arena, type, &argument->number);
    }
    (*tree)->type = type;
    return NULL;
}

static struct error *bind_of_marker(const struct builder *builder, size_t index, struct node **tree)
{
    const char *arguments = builder->parser->scope->marker_arguments;
    struct marker_argument argument;
    if (index >= marker_argument_count(arguments))
        return error_new(ERROR_NOT_FOUND, "there is no %s: the static probe has %zu arguments",
                         builder->token->text, marker_argument_count(arguments));
    if (!marker_argument_parse(arguments, index, &argument))
        return error_new(ERROR_UNSUPPORTED, "%s has an unknown form, in '%s'", builder->token->text,
                         arguments);
    return build(builder, &argument, tree);
}

static struct error *bind_of_function(const struct builder *builder, size_t index,
                                      struct node **tree)
{
    const struct expr_scope *scope = builder->parser->scope;
    const struct arch *arch = scope->layout->arch;
    const struct argument_registers *registers = &arch->abi->arguments;
    Dwarf_Die function =
        scope->scope_count ? scope->scopes[scope->scope_count - 1] : (Dwarf_Die){ 0 };
    if (scope->is_in_clone ||
        (scope->scope_count && dwarf_tag(&function) == DW_TAG_inlined_subroutine))
        return error_new(ERROR_UNSUPPORTED,
                         "an inlined or specialised copy has no %s; use the argument's name",
                         builder->token->text);
    if (index < registers->integer_count) {
        TRY(register_node(builder, reg_by_dwarf(scope->layout, registers->integers[index])->name,
                          tree));
        (*tree)->type = builder->word;
        return parser_bind_entry(builder->parser, *tree);
    }
    if (!scope->is_at_entry)
        return error_new(ERROR_UNSUPPORTED, "%s is on the stack, so it is known only at FUNCTION+0",
                         builder->token->text);
    size_t offset =
        arch_pushed_size(arch) + (index - registers->integer_count) * arch->address_size;
    return build(builder,
                 &(struct marker_argument){ arch->address_size, .is_signed = true,
                                            .is_in_memory = true, .base = "sp",
                                            .number = (int64_t)offset },
                 tree);
}

struct error *parser_bind_argument(struct parser *parser, struct node **tree)
{
    struct evaluator *arena = &parser->expr->arena;
    const struct token token = (*tree)->token;
    struct builder builder = { parser, arena, &token, type_builtin(arena, BUILTIN_LONG) };
    long long number;
    if (!text_parse_positive(token.text + strlen("$arg"), MAX_ARGUMENTS, &number))
        return error_new(ERROR_NOT_FOUND, "there is no %s; arguments are $arg1, $arg2 and so on",
                         token.text);
    if (!parser->scope->layout)
        return error_new(ERROR_NOT_FOUND, "there is no %s without a thread", token.text);
    return (parser->scope->marker_arguments ? bind_of_marker
                                            : bind_of_function)(&builder, (size_t)number - 1, tree);
}
