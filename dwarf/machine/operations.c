/* The operations that need nothing but the stack: constants, arithmetic and conversions. */
#include "dwarf/machine/operations.h"

#include <dwarf.h>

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

bool machine_push_generic(struct machine *machine, uint64_t number)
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
        return machine_push_generic(machine, (uint64_t)number);
    if (top && top->type.width == wide.width && top->type.kind != CELL_FLOAT)
        return machine_push(machine, cell_make(top->type, (uint64_t)number));
    bool fits = number >= INT32_MIN && number <= UINT32_MAX;
    return machine_push(machine, cell_make(fits ? machine->generic : wide, (uint64_t)number));
}

static bool push_address(struct machine *machine, const struct operation *operation)
{
    return machine_push_generic(machine, operation->operands[0] + machine->host->bias);
}

static bool push_encoded_address(struct machine *machine, const struct operation *operation)
{
    if (operation->operands[0] >= DW_EH_PE_pcrel)
        return machine_reject(machine, "DW_OP_GNU_encoded_addr is relative to an unknown base");
    return machine_push_generic(machine, operation->operands[1] + machine->host->bias);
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

bool machine_find_type(struct machine *machine, const struct operation *operation, uint64_t offset,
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
    if (!machine_find_type(machine, operation, operation->operands[0], &type))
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
        !machine_find_type(machine, operation, operation->operands[0], &type))
        return false;
    if (operation->meaning == DW_OP_convert)
        return (type.width > 32 || check_widening(machine)) &&
               machine_push(machine, cell_convert(cell, type));
    if (type.width != cell.type.width)
        return machine_reject(machine, "a number is reinterpreted as a type of another size");
    return machine_push(machine, cell_make(type, cell.bits));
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
};
