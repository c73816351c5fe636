#include "dwarf/value/context.h"

#include "base/bytes.h"
#include "dwarf/machine/loclist.h"
#include "dwarf/module/binding.h"
#include "dwarf/module/descriptor.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "dwarf/value/activation.h"
#include "dwarf/value/entry.h"
#include "dwarf/value/misplaced.h"
#include "dwarf/value/variable.h"

static struct context *context_of(struct machine_host *host)
{
    return CONTAINER_OF(host, struct context, host);
}

/* The frame, if its addresses mean anything to this module's location lists. */
static struct frame *own_frame(const struct context *context)
{
    return context->frame && context->frame->module == context->module ? context->frame : NULL;
}

static uint64_t context_pc(const struct context *context)
{
    return own_frame(context) ? context->frame->lookup_pc : 0;
}

static bool fail_damaged(struct evaluation *evaluation, const char *what)
{
    return evaluation_fail(evaluation, VALUE_ERROR, "the debug information has a damaged %s", what);
}

/* Locations. */

/* Fails where `expression`, which was chosen from `list`, is empty. */
static bool check_present(struct evaluation *evaluation, const struct location_list *list,
                          const struct expression *expression)
{
    if (expression->size > 0)
        return true;
    if (list->is_damaged)
        return fail_damaged(evaluation, "location list");
    evaluation->state = VALUE_OPTIMIZED_OUT;
    evaluation->reason = "the compiler gives it no location at this address";
    return false;
}

static bool find_expression(struct context *context, struct evaluation *evaluation,
                            Dwarf_Attribute *attribute, struct expression *expression)
{
    const struct location_list *list = location_list_of(context->module, attribute);
    *expression = *location_list_at(list, context_pc(context), false);
    return check_present(evaluation, list, expression);
}

static struct piece constant_piece(struct context *context, struct arena *arena,
                                   Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    uint64_t number;
    const char *text = dwarf_formstring(attribute);
    if (text)
        return piece_of_bytes(ORIGIN_CONSTANT, text, strlen(text) + 1);
    if (dwarf_formblock(attribute, &block) == 0)
        return piece_of_bytes(ORIGIN_CONSTANT, block.data, block.length);
    if (dwarf_formaddr(attribute, &number) == 0)
        number += context->host.bias;
    else if (!attribute_number(attribute, &number))
        return piece_unknown(VALUE_ERROR, "the debug information has a damaged constant");
    int128_t wide = attribute_is_signed(attribute) ? (int128_t)(int64_t)number : (int128_t)number;
    return piece_of_bytes(ORIGIN_CONSTANT, arena_copy(arena, &wide, sizeof wide), sizeof wide);
}

static struct location optimized_out(struct evaluation *evaluation, const char *reason)
{
    return location_of_piece(evaluation->arena, piece_unknown(VALUE_OPTIMIZED_OUT, reason));
}

/* For a variable without locations. */
static struct location locate_constant(struct context *context, struct evaluation *evaluation,
                                       const struct variable *variable)
{
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;
    if (!die_location_attribute(&die, &attribute))
        return optimized_out(evaluation, "the compiler gives it no location");
    const char *doubt = misplaced_constant_because(variable);
    if (doubt)
        return optimized_out(evaluation, doubt);
    return location_of_piece(evaluation->arena,
                             constant_piece(context, evaluation->arena, &attribute));
}

static struct location locate_by(struct context *context, struct evaluation *evaluation,
                                 const struct variable *variable,
                                 const struct expression *expression)
{
    const struct location_list *list = variable->locations;
    if (!check_present(evaluation, list, expression))
        return location_of_piece(evaluation->arena,
                                 piece_unknown(evaluation->state, evaluation->reason));
    const struct claim claim = { context->frame, variable, expression };
    const char *doubt = misplaced_because(&claim);
    if (doubt)
        return optimized_out(evaluation, doubt);
    if (activation_has_moved_stack(context, expression, list->is_list))
        return optimized_out(evaluation, "its stack frame is being set up or taken down");
    struct location location = machine_locate(&context->host, evaluation, expression, NULL);
    doubt = misplaced_there_because(&claim, &location);
    return doubt ? optimized_out(evaluation, doubt) : location;
}

struct location context_locate_at_entry(struct context *context, struct evaluation *evaluation,
                                        const struct variable *variable, uint64_t entry)
{
    const struct location_list *list = variable->locations;
    return list ? locate_by(context, evaluation, variable, location_list_at(list, entry, true))
                : locate_constant(context, evaluation, variable);
}

/* gcc gives an argument that changes at once, without an instruction, an empty range there. */
static bool has_just_entered(const struct frame *frame, const struct variable *variable)
{
    if (!frame || !frame->interrupted || frame->scope_count == 0)
        return false;
    if (frame->kind == FRAME_INLINE && variable->role != ROLE_ARGUMENT)
        return false;
    static const struct memo_kind kind = { sizeof(uint64_t) };
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    bool is_new;
    uint64_t *entry = memo_record(frame->module, &kind, (uintptr_t)function.addr, &is_new);
    if (is_new)
        die_entry_address(frame->module, &function, entry);
    return *entry == frame->lookup_pc;
}

/* NULL unless the frame has stopped for a statement, and the compiler tells those apart. */
static const struct expression *expression_in_view(const struct context *context,
                                                   const struct variable *variable)
{
    const struct frame *frame = own_frame(context);
    Dwarf_Die die = variable->die;
    if (!frame || !frame->statement)
        return NULL;
    return location_list_in_view(context->module, &die, variable->locations, frame->lookup_pc,
                                 frame->statement - 1);
}

const struct expression *context_expression(const struct context *context,
                                            const struct variable *variable)
{
    return expression_in_view(context, variable)
               ?: location_list_at(variable->locations, context_pc(context),
                                   has_just_entered(own_frame(context), variable));
}

struct location context_locate(struct context *context, struct evaluation *evaluation,
                               const struct variable *variable)
{
    if (!variable->locations)
        return locate_constant(context, evaluation, variable);
    const struct expression *expression = context_expression(context, variable);
    if (expression->size == 0 && expression_in_view(context, variable))
        return optimized_out(evaluation, "the compiler gives it no location at this statement");
    return locate_by(context, evaluation, variable, expression);
}

/* Finds the one variable in the machine frame that stands for an abstract one. */
static bool find_concrete(struct frame *frame, Dwarf_Die *abstract, Dwarf_Die *concrete)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    for (; frame; frame = frame->kind == FRAME_INLINE ? frame_outer(frame) : NULL)
        frame_variables(frame, &variables);
    unsigned matches = 0;
    ARRAY_EACH(const struct variable *, variable, &variables) {
        Dwarf_Die die = (*variable)->die;
        if (die_origin(&die).addr == abstract->addr && matches++ == 0)
            *concrete = die;
    }
    return matches == 1;
}

struct location context_locate_referenced(struct context *context, struct evaluation *evaluation,
                                          Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die concrete;
    if (!die_location_attribute(die, &attribute) &&
        find_concrete(own_frame(context), die, &concrete))
        die = &concrete;
    return context_locate(context, evaluation, variable_from_die(context->module, die));
}

static bool read_integer(const struct context *context, struct evaluation *evaluation,
                         const struct location *location, uint64_t size, uint64_t *number)
{
    uint8_t bytes[sizeof *number] = { 0 };
    unsigned bits = 8 * (unsigned)size;
    struct gap gap;
    if (location_read(location, context->host.view, 0, bits, bytes, &gap) < bits) {
        evaluation->state = gap.state == VALUE_OK ? VALUE_OPTIMIZED_OUT : gap.state;
        evaluation->reason = gap_reason(evaluation->arena, &gap);
        return false;
    }
    *number = load_le(bytes, sizeof bytes);
    return true;
}

static bool read_variable(struct context *context, struct evaluation *evaluation, Dwarf_Die *die,
                          uint64_t *number)
{
    const struct type *type = type_of_die(context->module, die);
    if (!type_is_scalar(type) || type->kind == TYPE_FLOAT || type->size > sizeof *number)
        return fail_damaged(evaluation, "reference to an integer");
    enum value_origin origin = MAX(evaluation->origin, ORIGIN_COMPUTED);
    struct location location = context_locate_referenced(context, evaluation, die);
    evaluation->origin = origin;
    if (!read_integer(context, evaluation, &location, type->size, number))
        return false;
    if (type->is_signed)
        *number = (uint64_t)sign_extend(*number, 8 * (unsigned)type->size);
    return true;
}

bool context_compute(struct context *context, struct evaluation *evaluation,
                     Dwarf_Attribute *attribute, uint64_t *number)
{
    Dwarf_Die variable;
    struct expression expression;
    struct cell result;
    if (dwarf_formref_die(attribute, &variable))
        return read_variable(context, evaluation, &variable, number);
    if (attribute->form != DW_FORM_sec_offset && attribute_number(attribute, number))
        return true;
    if (!find_expression(context, evaluation, attribute, &expression) ||
        !machine_compute(&context->host, evaluation, &expression, NULL, &result))
        return false;
    *number = (uint64_t)result.bits;
    return true;
}

/* The machine's host. */

static void read_register(struct machine_host *host, unsigned dwarf, struct frame_register *result)
{
    struct frame *frame = own_frame(context_of(host));
    if (frame)
        activation_read_register(context_of(host), dwarf, result);
    else
        result->state = REGISTER_UNAVAILABLE;
}

bool context_thread_local(struct context *context, struct evaluation *evaluation, uint64_t offset,
                          uint64_t *address)
{
    const struct view_thread *thread =
        context->frame ? &context->frame->stack->thread : context->evaluator->thread;
    if (!thread)
        return evaluation_fail(evaluation, VALUE_ERROR, "it is thread-local, and has no thread");
    /* With split DWARF, gcc 12 gives the address of the initial value in place of an offset. */
    const GElf_Phdr *block = module_segment(context->module, PT_TLS);
    if (block && offset > block->p_memsz)
        offset -= block->p_vaddr;
    if (block && offset > block->p_memsz)
        return fail_damaged(evaluation, "thread-local offset");
    uint64_t pointer;
    if (!descriptor_thread_pointer(context->evaluator->modules, thread, &pointer))
        return evaluation_fail(evaluation, VALUE_NOT_SAVED, "%s", withheld_reason);
    AUTO_ERROR struct error *error =
        binding_tls_address(context->host.view, pointer, context->module, offset, address);
    return !error || evaluation_fail(evaluation, VALUE_UNREADABLE, "%s", error->message);
}

static bool ask(struct machine_host *host, struct evaluation *evaluation,
                const struct expression *from, enum machine_question question, uint64_t operand,
                uint64_t *answer)
{
    struct context *context = context_of(host);
    Dwarf_Die die;
    switch (question) {
    case ASK_CFA:
        return activation_cfa(context, evaluation, answer);
    case ASK_FRAME_BASE:
        return activation_frame_base(context, evaluation, answer);
    case ASK_OBJECT_ADDRESS:
        if (!context->object)
            return evaluation_fail(evaluation, VALUE_ERROR, "it needs an object's address");
        *answer = *context->object;
        return true;
    case ASK_THREAD_LOCAL:
        return context_thread_local(context, evaluation, operand, answer);
    case ASK_ADDRESS_TABLE:
        return unit_indexed_address(context->module, from->unit, operand, answer) ||
               fail_damaged(evaluation, "address index");
    default:
        if (!die_at_offset(from->unit, operand, question == ASK_PARAMETER, &die))
            return fail_damaged(evaluation, "reference");
        return question == ASK_PARAMETER ? entry_parameter(context, evaluation, &die, answer)
                                         : read_variable(context, evaluation, &die, answer);
    }
}

/* clang gives the width of its conversions, which may be a single bit, only in the type's name. */
static unsigned type_width(const struct type *type)
{
    static const char prefix[] = "DW_ATE_";
    unsigned width = 8 * (unsigned)type->size;
    if (strncmp(type->name, prefix, strlen(prefix)) != 0)
        return width;
    unsigned long named = strtoul(strrchr(type->name, '_') + 1, NULL, 10);
    return named > 0 && named < width ? (unsigned)named : width;
}

static bool find_base_type(struct machine_host *host, struct evaluation *evaluation,
                           const struct expression *from, uint64_t offset, struct cell_type *result)
{
    Dwarf_Die die;
    if (!die_at_offset(from->unit, offset, true, &die))
        return fail_damaged(evaluation, "reference");
    const struct type *type = type_from_die(context_of(host)->module, &die);
    if (!type_is_scalar(type))
        return evaluation_fail(evaluation, VALUE_ERROR, "dwstub cannot compute with the type %s",
                               type->name);
    *result = (struct cell_type){ type->is_signed ? CELL_SIGNED : CELL_UNSIGNED, type_width(type),
                                  type->format };
    if (type->kind == TYPE_FLOAT)
        result->kind = CELL_FLOAT;
    return true;
}

static bool find_procedure(struct machine_host *host, struct evaluation *evaluation,
                           const struct expression *from, uint64_t offset, bool in_unit,
                           struct expression *procedure)
{
    Dwarf_Die die;
    Dwarf_Attribute attribute;
    if (!die_at_offset(from->unit, offset, in_unit, &die))
        return fail_damaged(evaluation, "reference");
    *procedure = (struct expression){ 0 };
    return !dwarf_attr(&die, DW_AT_location, &attribute) ||
           find_expression(context_of(host), evaluation, &attribute, procedure);
}

static bool find_entry_value(struct machine_host *host, struct evaluation *evaluation,
                             unsigned dwarf, size_t pointee_size, struct cell *value)
{
    return entry_register(context_of(host), evaluation, dwarf, pointee_size, value);
}

struct context context_new(struct evaluator *evaluator, struct module *module, struct frame *frame)
{
    return (struct context){
        .host = { evaluator->view, module_bias(module), read_register, ask, find_base_type,
                  find_procedure, find_entry_value },
        .evaluator = evaluator,
        .module = module,
        .frame = frame,
    };
}

bool context_read_number(struct context *context, struct evaluation *evaluation,
                         Dwarf_Attribute *attribute, uint64_t size, uint64_t *number)
{
    Dwarf_Die variable;
    struct expression expression;
    if (dwarf_formref_die(attribute, &variable))
        return read_variable(context, evaluation, &variable, number);
    if (size > sizeof *number)
        return fail_damaged(evaluation, "size of an integer");
    if (!find_expression(context, evaluation, attribute, &expression))
        return false;
    struct location location = machine_locate(&context->host, evaluation, &expression, NULL);
    return read_integer(context, evaluation, &location, size, number);
}
