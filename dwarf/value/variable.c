#include "dwarf/value/variable.h"

#include "dwarf/machine/loclist.h"
#include "dwarf/module/binding.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/value/activation.h"
#include "dwarf/value/entry.h"
#include "dwarf/value/value_private.h"

const struct variable *variable_from_die(struct module *module, Dwarf_Die *die)
{
    static const struct memo_kind kind = { sizeof(struct variable) };
    bool is_new;
    struct variable *variable = memo_record(module, &kind, (uintptr_t)die->addr, &is_new);
    if (!is_new)
        return variable;
    Dwarf_Attribute attribute;
    *variable = (struct variable){
        .name = dwarf_diename(die),
        .role = dwarf_tag(die) == DW_TAG_formal_parameter ? ROLE_ARGUMENT : ROLE_LOCAL,
        .module = module,
        .die = *die,
        .type = type_of_die(module, die),
        .is_external = die_flag(die, DW_AT_external),
    };
    if (die_location_attribute(die, &attribute) && attribute.code == DW_AT_location)
        variable->locations = location_list_of(module, &attribute);
    return variable;
}

/* An alias such as environ has no location, and on AArch64 nor has a thread-local, which leaves
 * the symbol. That of a static variable could be another file's. */
static const struct symbol *symbol_of_unlocated(const struct variable *variable)
{
    Dwarf_Die die = variable->die;
    if (!variable->is_external || variable->locations ||
        dwarf_hasattr_integrate(&die, DW_AT_const_value))
        return NULL;
    const char *name = die_symbol_name(&die);
    return name ? symbol_named(variable->module, name) : NULL;
}

static bool is_global_object(const struct symbol *symbol)
{
    return symbol && symbol->type == STT_OBJECT && symbol->binding != STB_LOCAL;
}

static struct piece find_thread_local(struct context *context, uint64_t offset)
{
    struct evaluation evaluation = { .arena = &context->evaluator->arena };
    uint64_t address;
    if (context_thread_local(context, &evaluation, offset, &address))
        return piece_of_memory(address);
    return piece_unknown(evaluation.state, evaluation.reason);
}

const struct value *thread_local_value(struct evaluator *evaluator, struct module *module,
                                       uint64_t offset, const struct type *type)
{
    struct context context = context_new(evaluator, module, NULL);
    struct piece piece = find_thread_local(&context, offset);
    return piece.kind == PIECE_MEMORY ? value_at(evaluator, type, piece.address)
                                      : value_unknown(evaluator, type, piece.state, piece.reason);
}

static struct location locate_bound(struct context *context, const struct symbol *symbol)
{
    uint64_t address = binding_address(context->host.view, context->module, symbol);
    return location_of_piece(&context->evaluator->arena, piece_of_memory(address));
}

/* The symbol is found by its address: clang does not name that of a function's static variable. */
static struct location follow_binding(struct context *context, struct location location)
{
    struct module *module = context->module;
    uint64_t address = location.pieces[0].address;
    if (location.count != 1 || location.pieces[0].kind != PIECE_MEMORY ||
        address < module_start(module) || address >= module_end(module))
        return location;
    const struct symbol *symbol = symbol_at(module, address);
    if (!is_global_object(symbol) || symbol->address != address)
        return location;
    return locate_bound(context, symbol);
}

/* Only gcc's lists wait for the instruction that puts an argument in its place. */
static bool may_precede_store(const struct location_list *locations)
{
    return !locations->is_list ||
           (locations->count > 0 && locations->entries[0].expression.from_llvm);
}

static struct location locate(struct context *context, const struct variable *variable)
{
    struct arena *arena = &context->evaluator->arena;
    const struct symbol *symbol = symbol_of_unlocated(variable);
    if (is_global_object(symbol))
        return locate_bound(context, symbol);
    if (symbol && symbol->type == STT_TLS)
        return location_of_piece(arena, find_thread_local(context, symbol->address));
    struct evaluation evaluation = { .arena = arena };
    struct location location = context_locate(context, &evaluation, variable);
    if (variable->is_external)
        return follow_binding(context, location);
    if (variable->role == ROLE_ARGUMENT && variable->locations &&
        may_precede_store(variable->locations) &&
        activation_awaits_prologue(context, variable, &location))
        return location_of_piece(
            arena, piece_unknown(VALUE_OPTIMIZED_OUT, "the prologue has not stored it yet"));
    return location;
}

static struct value *load(struct context *context, const struct variable *variable,
                          struct location location, uint64_t live_reads)
{
    struct evaluator *evaluator = context->evaluator;
    const struct type *type = variable->type;
    struct value *value =
        value_new(evaluator, type, location_fit(&evaluator->arena, location, type->size));
    value->name = variable->name;
    value->role = variable->role;
    value->frame = context->frame;
    value->module = variable->module;
    value->live = context->frame && context->frame->live;
    return value_load(value, live_reads);
}

const struct value *variable_value(struct evaluator *evaluator, const struct variable *variable,
                                   struct frame *frame)
{
    uint64_t live_reads = evaluator->view->live_reads;
    struct context context = context_new(evaluator, variable->module, frame);
    struct value *value = load(&context, variable, locate(&context, variable), live_reads);
    value->undeclared =
        value->state == VALUE_OK && frame && variable_is_undeclared(variable, frame);
    evaluator->has_read_undeclared |= value->undeclared;
    return value;
}

/* `x@entry` is x's location at the function's entry, read from the registers of that moment. */
struct entry_context {
    struct context context;
    struct view view; /* Memory may have changed since, so none can be read. */
    struct evaluation passed;
};

static size_t read_no_memory(struct view *view UNUSED, uint64_t address UNUSED, void *bytes UNUSED,
                             size_t size UNUSED)
{
    return 0;
}

static void read_entry_register(struct machine_host *host, unsigned dwarf,
                                struct frame_register *result)
{
    struct entry_context *entry = CONTAINER_OF(host, struct entry_context, context.host);
    struct cell cell;
    result->state = REGISTER_NOT_SAVED;
    if (entry_register(&entry->context, &entry->passed, dwarf, 0, &cell))
        cell_to_register(cell, result);
}

static struct piece piece_at_entry(struct entry_context *entry, struct piece piece)
{
    const struct frame *frame = entry->context.frame;
    struct evaluation *passed = &entry->passed;
    struct cell cell;
    if (piece.kind == PIECE_BYTES) {
        piece.origin = MAX(passed->origin, ORIGIN_ENTRY_VALUE);
        return piece;
    }
    struct piece result;
    if (piece.kind == PIECE_MEMORY && frame->has_cfa && piece.address >= frame->cfa &&
        entry_stack_slot(&entry->context, passed, piece.address - frame->cfa, &cell))
        result =
            piece_of_bytes(passed->origin, arena_copy(passed->arena, &cell.bits, sizeof cell.bits),
                           cell_size(cell.type));
    else if (passed->reason)
        result = piece_unknown(passed->state, passed->reason);
    else
        result = piece_unknown(VALUE_NO_ENTRY_VALUE, "the compiler does not say how it was passed");
    result.bit_size = piece.bit_size;
    return result;
}

static struct location locate_at_entry(struct context *context, const struct variable *variable,
                                       const struct function *function)
{
    struct arena *arena = &context->evaluator->arena;
    struct entry_context entry = { *context, *context->host.view, { .arena = arena } };
    entry.view.read = read_no_memory;
    entry.context.host.view = &entry.view;
    entry.context.host.read_register = read_entry_register;
    struct evaluation evaluation = { .arena = arena };
    struct location location =
        context_locate_at_entry(&entry.context, &evaluation, variable, function->entry);
    struct piece *pieces = arena_alloc(arena, location.count * sizeof *pieces);
    for (size_t i = 0; i < location.count; i++)
        pieces[i] = piece_at_entry(&entry, location.pieces[i]);
    location.pieces = pieces;
    return location;
}

const struct value *variable_entry_value(struct evaluator *evaluator,
                                         const struct variable *variable, struct frame *frame)
{
    uint64_t live_reads = evaluator->view->live_reads;
    struct context context = context_new(evaluator, variable->module, frame);
    const struct function *function = frame && frame->kind != FRAME_INLINE
                                          ? function_at(frame->stack->modules, frame->lookup_pc)
                                          : NULL;
    if (!function || variable->role != ROLE_ARGUMENT) {
        struct piece none = piece_unknown(
            VALUE_NO_ENTRY_VALUE, "only an argument of a function that is not inlined has one");
        return load(&context, variable, location_of_piece(&evaluator->arena, none), live_reads);
    }
    if (frame->interrupted && frame->pc == function->entry && frame->statement <= 1)
        return variable_value(evaluator, variable, frame);
    return load(&context, variable, locate_at_entry(&context, variable, function), live_reads);
}

static bool uses_entry_value(const struct expression *expression)
{
    struct operation operation;
    for (size_t offset = 0; expression_next(expression, &offset, &operation);)
        if (operation.meaning == DW_OP_entry_value)
            return true;
    return false;
}

struct variable_traits variable_traits_at(const struct variable *variable, uint64_t pc)
{
    Dwarf_Die die = variable->die;
    if (!variable->locations)
        return (struct variable_traits){ .has_location =
                                             dwarf_hasattr_integrate(&die, DW_AT_const_value) };
    const struct expression *expression =
        location_list_at(variable->locations, pc, variable->role == ROLE_ARGUMENT);
    struct variable_traits traits = { expression->size > 0, variable->locations->is_list, false };
    traits.uses_entry_value = uses_entry_value(expression);
    for (size_t i = 0; i < variable->locations->count; i++) { /* For any statement at `pc`. */
        const struct location_entry *entry = &variable->locations->entries[i];
        if (entry->start == pc || entry->end == pc)
            traits.uses_entry_value |= uses_entry_value(&entry->expression);
    }
    return traits;
}
