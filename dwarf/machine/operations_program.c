/* The operations that ask about the program: its registers, its memory and its frames. */
#include <dwarf.h>
#include <inttypes.h>

#include "dwarf/machine/operations.h"

/* Registers and memory. */

static bool fail_unreadable(struct machine *machine, uint64_t address)
{
    machine->evaluation->fault_address = address;
    return evaluation_fail(machine->evaluation, VALUE_UNREADABLE,
                           "cannot access memory at 0x%" PRIx64, address);
}

bool machine_read_register(struct machine *machine, uint64_t dwarf, struct frame_register *result)
{
    struct evaluation *evaluation = machine->evaluation;
    result->state = REGISTER_UNAVAILABLE;
    if (dwarf <= INT16_MAX)
        machine->host->read_register(machine->host, (unsigned)dwarf, result);
    evaluation_note_origin(evaluation, ORIGIN_COMPUTED);
    if (result->state == REGISTER_KNOWN)
        return true;
    if (result->state == REGISTER_UNREADABLE)
        return fail_unreadable(machine, result->address);
    if (result->state == REGISTER_WITHHELD)
        return evaluation_fail(evaluation, VALUE_NOT_SAVED, "%s", withheld_reason);
    if (result->state == REGISTER_NOT_SAVED)
        return evaluation_fail(evaluation, VALUE_NOT_SAVED,
                               "a call may have destroyed DWARF register %" PRIu64, dwarf);
    return evaluation_fail(evaluation, VALUE_UNREADABLE,
                           "DWARF register %" PRIu64 " is not available", dwarf);
}

/* Pushes the `size` known bytes of a register, or of what it points to, as `type`. */
static bool push_contents(struct machine *machine, struct cell_type type, const void *bytes,
                          size_t size)
{
    if (size < (type.kind == CELL_FLOAT ? float_size(type.format) : cell_size(type)))
        return machine_reject(machine, "a register is read as a type that is wider than it");
    return machine_push(machine, cell_load(type, bytes, size));
}

static bool push_register_plus(struct machine *machine, const struct operation *operation)
{
    struct frame_register contents = { 0 };
    if (!machine_read_register(machine, operation->operands[0], &contents))
        return false;
    struct cell base = cell_load(machine->generic, contents.bytes, contents.size);
    return machine_push_generic(machine, (uint64_t)base.bits + operation->operands[1]);
}

static bool push_typed_register(struct machine *machine, const struct operation *operation)
{
    struct cell_type type;
    struct frame_register contents = { 0 };
    if (!machine_find_type(machine, operation, operation->operands[1], &type) ||
        !machine_read_register(machine, operation->operands[0], &contents))
        return false;
    if (!abi_is_x87_register(machine->host->view->arch->abi, (unsigned)operation->operands[0]))
        return push_contents(machine, type, contents.bytes, contents.size);
    const struct cell_type x87 = { CELL_FLOAT, 80, FLOAT_X87 };
    return machine_push(machine, cell_convert(cell_load(x87, contents.bytes, contents.size), type));
}

/* The type and size of what one of the six dereferencing operations loads. */
static bool find_loaded_type(struct machine *machine, const struct operation *operation,
                             struct cell_type *type, size_t *size)
{
    bool is_word = operation->meaning == DW_OP_deref || operation->meaning == DW_OP_xderef;
    if (!machine_find_type(machine, operation, operation->operands[1], type))
        return false;
    *size = is_word ? cell_size(*type) : operation->operands[0];
    /* clang loads the whole of a vector register that it has spilled. */
    if (operation->meaning == DW_OP_deref_size && *size > cell_size(*type)) {
        *size = MIN(*size, sizeof(uint128_t));
        *type = (struct cell_type){ .kind = CELL_UNSIGNED, .width = 8 * (unsigned)*size };
    }
    bool fits = type->kind == CELL_FLOAT ? *size >= float_size(type->format) : *size > 0;
    return (fits && *size <= cell_size(*type)) ||
           machine_reject(machine, "a DWARF expression loads a size that its type cannot have");
}

static bool dereference(struct machine *machine, const struct operation *operation)
{
    struct cell_type type;
    size_t size;
    uint64_t address;
    if (!find_loaded_type(machine, operation, &type, &size) ||
        !machine_pop_address(machine, &address))
        return false;
    uint8_t bytes[sizeof(uint128_t)];
    evaluation_note_origin(machine->evaluation, ORIGIN_COMPUTED);
    if (!view_read(machine->host->view, address, bytes, size))
        return fail_unreadable(machine, address);
    return machine_push(machine, cell_load(type, bytes, size));
}

static bool dereference_in_space(struct machine *machine, const struct operation *operation)
{
    struct cell address;
    struct cell space;
    if (!machine_pop(machine, &address) || !machine_pop(machine, &space))
        return false;
    if (space.bits != 0)
        return machine_reject(machine, "a DWARF expression reads from another address space");
    return machine_push(machine, address) && dereference(machine, operation);
}

/* What only the host knows. */

/* Pushes the answer plus `addend`. */
static bool ask(struct machine *machine, const struct operation *operation,
                enum machine_question question, uint64_t operand, uint64_t addend)
{
    struct machine_host *host = machine->host;
    uint64_t answer;
    if (!host->ask)
        return machine_lacks(machine, operation);
    if (question != ASK_ADDRESS_TABLE)
        evaluation_note_origin(machine->evaluation, ORIGIN_COMPUTED);
    return host->ask(host, machine->evaluation, machine->expression, question, operand, &answer) &&
           machine_push_generic(machine, answer + addend);
}

static bool push_answer(struct machine *machine, const struct operation *operation)
{
    uint64_t operand = operation->operands[0];
    switch (operation->meaning) {
    case DW_OP_fbreg:
        return ask(machine, operation, ASK_FRAME_BASE, 0, operand);
    case DW_OP_call_frame_cfa:
        return ask(machine, operation, ASK_CFA, 0, 0);
    case DW_OP_push_object_address:
        return ask(machine, operation, ASK_OBJECT_ADDRESS, 0, 0);
    case DW_OP_form_tls_address:
        return machine_pop_address(machine, &operand) &&
               ask(machine, operation, ASK_THREAD_LOCAL, operand, 0);
    case DW_OP_addrx:
        return ask(machine, operation, ASK_ADDRESS_TABLE, operand, machine->host->bias);
    case DW_OP_constx:
        return ask(machine, operation, ASK_ADDRESS_TABLE, operand, 0);
    case DW_OP_GNU_parameter_ref:
        return ask(machine, operation, ASK_PARAMETER, operand, 0);
    default:
        return ask(machine, operation, ASK_VARIABLE, operand, 0);
    }
}

/* What the expression inside DW_OP_entry_value asks for. */
struct entry_request {
    uint64_t dwarf;
    uint64_t addend;
    size_t pointee_size; /* 0 for the register itself. */
    struct cell_type type;
};

static bool parse_entry_request(struct machine *machine, const struct expression *inner,
                                struct entry_request *request)
{
    size_t offset = 0;
    struct operation first;
    struct operation second;
    if (expression_next(inner, &offset, &first) && first.operands[0] <= INT16_MAX) {
        *request = (struct entry_request){ .dwarf = first.operands[0], .type = machine->generic };
        if (offset == inner->size && first.meaning == DW_OP_regval_type)
            return machine_find_type(machine, &first, first.operands[1], &request->type);
        request->addend = first.operands[1];
        if (offset == inner->size && (first.meaning == DW_OP_regx || first.meaning == DW_OP_bregx))
            return true;
        if (first.meaning == DW_OP_bregx && request->addend == 0 &&
            expression_next(inner, &offset, &second) && offset == inner->size &&
            program_operations[second.meaning] == dereference)
            return find_loaded_type(machine, &second, &request->type, &request->pointee_size);
    }
    evaluation_fail(machine->evaluation, VALUE_NO_ENTRY_VALUE,
                    "callers record only registers and what they point to");
    return false;
}

static bool push_entry_value(struct machine *machine, const struct operation *operation)
{
    struct machine_host *host = machine->host;
    struct entry_request request;
    struct cell passed;
    if (!host->entry_value)
        return machine_lacks(machine, operation);
    if (!parse_entry_request(machine, &operation->block, &request) ||
        !host->entry_value(host, machine->evaluation, (unsigned)request.dwarf, request.pointee_size,
                           &passed))
        return false;
    passed.bits += request.addend;
    size_t size = cell_size(passed.type);
    if (request.pointee_size > 0 && request.pointee_size <= size)
        return machine_push(machine, cell_load(request.type, &passed.bits, request.pointee_size));
    /* Of a narrow number, only its own bits are known. */
    if (request.type.kind == CELL_GENERIC && size < cell_size(request.type))
        return machine_push(machine, cell_make(passed.type, passed.bits));
    return push_contents(machine, request.type, &passed.bits, size);
}

operation_handler *const program_operations[256] = {
    [DW_OP_bregx] = push_register_plus,
    [DW_OP_regval_type] = push_typed_register,
    [DW_OP_deref] = dereference,
    [DW_OP_deref_size] = dereference,
    [DW_OP_deref_type] = dereference,
    [DW_OP_xderef] = dereference_in_space,
    [DW_OP_xderef_size] = dereference_in_space,
    [DW_OP_xderef_type] = dereference_in_space,
    [DW_OP_fbreg] = push_answer,
    [DW_OP_call_frame_cfa] = push_answer,
    [DW_OP_push_object_address] = push_answer,
    [DW_OP_form_tls_address] = push_answer,
    [DW_OP_addrx] = push_answer,
    [DW_OP_constx] = push_answer,
    [DW_OP_GNU_parameter_ref] = push_answer,
    [DW_OP_GNU_variable_value] = push_answer,
    [DW_OP_entry_value] = push_entry_value,
};
