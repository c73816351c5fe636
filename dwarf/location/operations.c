#include "dwarf/location/operations.h"

#include <dwarf.h>
#include <inttypes.h>
#include <limits.h>

static const char underflow[] = "a DWARF expression takes more from its stack than it put there";

bool machine_reject(struct machine *machine, const char *reason)
{
    machine->evaluation->state = VALUE_ERROR;
    machine->evaluation->reason = reason;
    return false;
}

bool machine_lacks(struct machine *machine, const struct operation *operation)
{
    AUTO_BUFFER struct buffer name = { 0 };
    operation_add_name(&name, operation->code);
    return evaluation_fail(machine->evaluation, VALUE_ERROR, "%s has no meaning here", name.data);
}

bool machine_push(struct machine *machine, struct cell cell)
{
    if (machine->height == MACHINE_MAX_STACK)
        return machine_reject(machine, "a DWARF expression overflows its stack");
    machine->stack[machine->height++] = cell;
    return true;
}

static bool push_generic(struct machine *machine, uint64_t number)
{
    return machine_push(machine, cell_make(machine->generic, number));
}

bool machine_pop(struct machine *machine, struct cell *cell)
{
    if (machine->height == 0)
        return machine_reject(machine, underflow);
    *cell = machine->stack[--machine->height];
    return true;
}

bool machine_pop_address(struct machine *machine, uint64_t *address)
{
    struct cell cell;
    if (!machine_pop(machine, &cell))
        return false;
    *address = (uint64_t)cell_make(machine->generic, cell.bits).bits;
    return cell.type.kind != CELL_FLOAT || machine_reject(machine, "a float is used as an address");
}

/* Constants and the stack. */

static bool push_constant(struct machine *machine, const struct operation *operation)
{
    /* For a 32-bit target, clang still writes 64-bit arithmetic with plain constants. */
    const struct cell_type wide = { .kind = CELL_SIGNED, .width = 64 };
    int64_t number = (int64_t)operation->operands[0];
    const struct cell *top = machine->height > 0 ? &machine->stack[machine->height - 1] : NULL;
    if (machine->generic.width == wide.width || !machine->expression->from_llvm)
        return push_generic(machine, (uint64_t)number);
    if (top && top->type.width == wide.width && top->type.kind != CELL_FLOAT)
        return machine_push(machine, cell_make(top->type, (uint64_t)number));
    bool fits = number >= INT32_MIN && number <= UINT32_MAX;
    return machine_push(machine, cell_make(fits ? machine->generic : wide, (uint64_t)number));
}

static bool push_address(struct machine *machine, const struct operation *operation)
{
    return push_generic(machine, operation->operands[0] + machine->host->bias);
}

static bool push_encoded_address(struct machine *machine, const struct operation *operation)
{
    if (operation->operands[0] >= DW_EH_PE_pcrel)
        return machine_reject(machine, "DW_OP_GNU_encoded_addr is relative to an unknown base");
    return push_generic(machine, operation->operands[1] + machine->host->bias);
}

static bool pick(struct machine *machine, const struct operation *operation)
{
    uint64_t index = operation->code == DW_OP_over ? 1 : operation->operands[0];
    if (index >= machine->height)
        return machine_reject(machine, underflow);
    return machine_push(machine, machine->stack[machine->height - 1 - index]);
}

static bool drop(struct machine *machine, const struct operation *operation UNUSED)
{
    struct cell dropped;
    return machine_pop(machine, &dropped);
}

/* Sinks the top of the stack below the next cell, or the next two. */
static bool rotate(struct machine *machine, const struct operation *operation)
{
    size_t count = operation->code == DW_OP_swap ? 2 : 3;
    if (machine->height < count)
        return machine_reject(machine, underflow);
    struct cell *cells = &machine->stack[machine->height - count];
    struct cell top = cells[count - 1];
    memmove(cells + 1, cells, (count - 1) * sizeof *cells);
    cells[0] = top;
    return true;
}

/* Arithmetic. */

static bool unary(struct machine *machine, const struct operation *operation)
{
    struct cell cell;
    if (!machine_pop(machine, &cell))
        return false;
    const char *problem = cell_unary(operation->code, cell, &cell);
    return problem ? machine_reject(machine, problem) : machine_push(machine, cell);
}

/* gcc and clang both write 32-bit divisions and right shifts as generic ones, without extending the
 * operands first; clang does so with comparisons too. Nothing tells these from real 64-bit
 * operations, so where an operand looks like a 32-bit number that was extended the wrong way for
 * the operation, the result is in doubt. */
static bool is_doubtful(const struct machine *machine, uint8_t code, struct cell left,
                        struct cell right)
{
    if (left.type.kind != CELL_GENERIC || left.type.width != 64)
        return false;
    bool lacks_sign = left.bits >> 31 == 1 || right.bits >> 31 == 1;
    bool has_spare_sign = left.bits >> 31 == UINT64_MAX >> 31;
    bool from_llvm = machine->expression->from_llvm;
    switch (code) {
    case DW_OP_div:
        return lacks_sign;
    case DW_OP_shra:
        return lacks_sign && right.bits < 32;
    case DW_OP_shr:
        return has_spare_sign && right.bits < 32;
    case DW_OP_mod: /* LLVM means a signed remainder by it. */
        return has_spare_sign || (from_llvm && lacks_sign);
    default:
        return code >= DW_OP_eq && code <= DW_OP_ne && from_llvm && lacks_sign;
    }
}

/* Widening a result shows that it was narrow. */
static bool check_widening(struct machine *machine)
{
    return !machine->evaluation->is_doubtful ||
           evaluation_fail(machine->evaluation, VALUE_OPTIMIZED_OUT, "%s", doubtful_reason);
}

static bool binary(struct machine *machine, const struct operation *operation)
{
    struct cell left;
    struct cell right;
    if (!machine_pop(machine, &right) || !machine_pop(machine, &left))
        return false;
    if (operation->code == DW_OP_shl && right.bits == 32 && !check_widening(machine))
        return false;
    machine->evaluation->is_doubtful |= is_doubtful(machine, operation->code, left, right);
    const char *problem = cell_binary(operation->code, left, right, machine->generic, &left);
    return problem ? machine_reject(machine, problem) : machine_push(machine, left);
}

static bool add_constant(struct machine *machine, const struct operation *operation)
{
    struct cell cell;
    if (!machine_pop(machine, &cell))
        return false;
    if (cell.type.kind == CELL_FLOAT)
        return machine_reject(machine, "an integer operation is applied to a float");
    return machine_push(machine, cell_make(cell.type, cell.bits + operation->operands[0]));
}

/* Types. */

static bool find_type(struct machine *machine, const struct operation *operation, uint64_t offset,
                      struct cell_type *type)
{
    struct machine_host *host = machine->host;
    *type = machine->generic;
    if (offset == 0)
        return true;
    return host->base_type
               ? host->base_type(host, machine->evaluation, machine->expression, offset, type)
               : machine_lacks(machine, operation);
}

static bool push_typed_constant(struct machine *machine, const struct operation *operation)
{
    struct cell_type type;
    if (!find_type(machine, operation, operation->operands[0], &type))
        return false;
    if (operation->block.size != cell_size(type))
        return machine_reject(machine, "a typed constant does not have its type's size");
    return machine_push(machine, cell_load(type, operation->block.bytes, operation->block.size));
}

static bool change_type(struct machine *machine, const struct operation *operation)
{
    struct cell cell;
    struct cell_type type;
    if (!machine_pop(machine, &cell) ||
        !find_type(machine, operation, operation->operands[0], &type))
        return false;
    if (operation->meaning == DW_OP_convert)
        return (type.width > 32 || check_widening(machine)) &&
               machine_push(machine, cell_convert(cell, type));
    if (type.width != cell.type.width)
        return machine_reject(machine, "a number is reinterpreted as a type of another size");
    return machine_push(machine, cell_make(type, cell.bits));
}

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
    return push_generic(machine, (uint64_t)base.bits + operation->operands[1]);
}

static bool push_typed_register(struct machine *machine, const struct operation *operation)
{
    struct cell_type type;
    struct frame_register contents = { 0 };
    if (!find_type(machine, operation, operation->operands[1], &type) ||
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
    if (!find_type(machine, operation, operation->operands[1], type))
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
           push_generic(machine, answer + addend);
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
            return find_type(machine, &first, first.operands[1], &request->type);
        request->addend = first.operands[1];
        if (offset == inner->size && (first.meaning == DW_OP_regx || first.meaning == DW_OP_bregx))
            return true;
        if (first.meaning == DW_OP_bregx && request->addend == 0 &&
            expression_next(inner, &offset, &second) && offset == inner->size &&
            stack_operations[second.meaning] == dereference)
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

operation_handler *const stack_operations[256] = {
    [DW_OP_constu] = push_constant,
    [DW_OP_addr] = push_address,
    [DW_OP_GNU_encoded_addr] = push_encoded_address,
    [DW_OP_dup] = pick,
    [DW_OP_over] = pick,
    [DW_OP_pick] = pick,
    [DW_OP_drop] = drop,
    [DW_OP_swap] = rotate,
    [DW_OP_rot] = rotate,
    [DW_OP_abs] = unary,
    [DW_OP_neg] = unary,
    [DW_OP_not] = unary,
    [DW_OP_and] = binary,
    [DW_OP_div] = binary,
    [DW_OP_minus] = binary,
    [DW_OP_mod] = binary,
    [DW_OP_mul] = binary,
    [DW_OP_or] = binary,
    [DW_OP_plus] = binary,
    [DW_OP_shl] = binary,
    [DW_OP_shr] = binary,
    [DW_OP_shra] = binary,
    [DW_OP_xor] = binary,
    [DW_OP_eq] = binary,
    [DW_OP_ge] = binary,
    [DW_OP_gt] = binary,
    [DW_OP_le] = binary,
    [DW_OP_lt] = binary,
    [DW_OP_ne] = binary,
    [DW_OP_plus_uconst] = add_constant,
    [DW_OP_const_type] = push_typed_constant,
    [DW_OP_convert] = change_type,
    [DW_OP_reinterpret] = change_type,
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
