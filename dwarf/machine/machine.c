#include "dwarf/machine/machine.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/machine/operations.h"

/* Far past any object, and small enough that no sum of sizes and offsets overflows. */
#define MAX_PIECE_BITS (UINT64_C(1) << 48)

static bool run(struct machine *machine, const struct expression *expression);

bool evaluation_fail(struct evaluation *evaluation, enum value_state state, const char *format, ...)
{
    evaluation->state = state;
    evaluation->reason = "a DWARF expression cannot be evaluated";
    if (evaluation->arena) {
        va_list arguments;
        va_start(arguments, format);
        evaluation->reason = arena_vprintf(evaluation->arena, format, arguments);
        va_end(arguments);
    }
    return false;
}

/* Steering. */

static bool do_nothing(struct machine *machine UNUSED, const struct operation *operation UNUSED)
{
    return true;
}

static bool skip(struct machine *machine, const struct operation *operation)
{
    size_t target = machine->offset + operation->operands[0];
    if (target > machine->expression->size)
        return machine_reject(machine, "a DWARF expression branches out of itself");
    machine->offset = target;
    return true;
}

static bool branch(struct machine *machine, const struct operation *operation)
{
    struct cell condition;
    return machine_pop(machine, &condition) && (condition.bits == 0 || skip(machine, operation));
}

static bool call(struct machine *machine, const struct operation *operation)
{
    struct machine_host *host = machine->host;
    struct expression procedure;
    if (!host->procedure)
        return machine_lacks(machine, operation);
    return host->procedure(host, machine->evaluation, machine->expression, operation->operands[0],
                           operation->meaning != DW_OP_call_ref, &procedure) &&
           run(machine, &procedure);
}

/* Describing a location. */

static bool describe(struct machine *machine, struct piece piece)
{
    machine->is_described = true;
    machine->piece = piece;
    return true;
}

static bool describe_register(struct machine *machine, const struct operation *operation)
{
    struct frame_register contents;
    if (!machine_read_register(machine, operation->operands[0], &contents))
        return false;
    if (!machine->wants_location)
        return machine_push(machine, cell_load(machine->generic, contents.bytes, contents.size));
    const struct abi *abi = machine->host->view->arch->abi;
    struct piece piece = piece_of_register(machine->evaluation->arena, &contents);
    piece.is_x87 = abi_is_x87_register(abi, (unsigned)operation->operands[0]);
    return describe(machine, piece);
}

static bool describe_constant(struct machine *machine, const struct operation *operation)
{
    const struct expression *block = &operation->block;
    if (!machine->wants_location)
        return machine_push(machine, cell_load(machine->generic, block->bytes, block->size));
    return describe(machine, piece_of_bytes(ORIGIN_CONSTANT, block->bytes, block->size));
}

static bool describe_top(struct machine *machine, const struct operation *operation UNUSED)
{
    struct cell cell;
    if (!machine->wants_location)
        return true;
    if (!machine_pop(machine, &cell))
        return false;
    const void *bytes = arena_copy(machine->evaluation->arena, &cell.bits, sizeof cell.bits);
    struct piece piece = piece_of_bytes(machine->evaluation->origin, bytes, cell_size(cell.type));
    piece.is_doubtful = machine->evaluation->is_doubtful;
    return describe(machine, piece);
}

static bool describe_pointer(struct machine *machine, const struct operation *operation)
{
    if (!machine->wants_location)
        return evaluation_fail(machine->evaluation, VALUE_OPTIMIZED_OUT,
                               "it needs the address of an object that has none");
    return describe(machine, (struct piece){ .kind = PIECE_IMPLICIT_POINTER,
                                             .origin = ORIGIN_IMPLICIT_POINTER,
                                             .target_die = operation->operands[0],
                                             .target_offset = (int64_t)operation->operands[1],
                                             .unit = machine->expression->unit });
}

static bool describe_uninitialized(struct machine *machine,
                                   const struct operation *operation UNUSED)
{
    return evaluation_fail(machine->evaluation, VALUE_OPTIMIZED_OUT, "it is not initialised yet");
}

static void describe_failure(struct machine *machine)
{
    machine->height = 0;
    describe(machine, piece_unknown(machine->evaluation->state, machine->evaluation->reason));
}

/* Takes what the operations since the last piece have described. */
static struct piece take_piece(struct machine *machine)
{
    uint64_t address;
    if (!machine->is_described) {
        if (machine->height == 0)
            describe(machine, piece_unknown(VALUE_OPTIMIZED_OUT, "the compiler did not keep it"));
        else if (machine_pop_address(machine, &address))
            describe(machine, piece_of_memory(address));
        else
            describe_failure(machine);
    }
    machine->is_described = false;
    machine->height = 0; /* What is left over is not the next piece's address. */
    machine->evaluation->origin = ORIGIN_CONSTANT;
    machine->evaluation->is_doubtful = false;
    return machine->piece;
}

static bool end_piece(struct machine *machine, const struct operation *operation)
{
    if (!machine->wants_location)
        return machine_lacks(machine, operation);
    if (utarray_len(&machine->pieces) >= MACHINE_MAX_PIECES ||
        operation->operands[0] > MAX_PIECE_BITS / 8 || operation->operands[1] > MAX_PIECE_BITS)
        return machine_reject(machine, "a location has too many pieces, or too large a one");
    struct piece piece = take_piece(machine);
    piece.bit_size = operation->operands[0] * (operation->code == DW_OP_piece ? 8 : 1);
    piece.bit_offset = operation->operands[1];
    utarray_push_back(&machine->pieces, &piece);
    return true;
}

static operation_handler *const other_operations[256] = {
    [DW_OP_nop] = do_nothing,
    [DW_OP_skip] = skip,
    [DW_OP_bra] = branch,
    [DW_OP_call4] = call,
    [DW_OP_call_ref] = call,
    [DW_OP_regx] = describe_register,
    [DW_OP_implicit_value] = describe_constant,
    [DW_OP_stack_value] = describe_top,
    [DW_OP_implicit_pointer] = describe_pointer,
    [DW_OP_GNU_uninit] = describe_uninitialized,
    [DW_OP_piece] = end_piece,
    [DW_OP_bit_piece] = end_piece,
};

/* Running. */

static bool execute(struct machine *machine, const struct operation *operation)
{
    operation_handler *handler = stack_operations[operation->meaning];
    if (!handler)
        handler = program_operations[operation->meaning];
    if (!handler)
        handler = other_operations[operation->meaning];
    if (machine->is_described && handler != end_piece && handler != describe_uninitialized)
        return machine_reject(machine, "a DWARF expression goes on after its result");
    return handler(machine, operation);
}

/* After a failure, moves to the end of the piece that failed: the others may still be known. */
static bool abandon_piece(struct machine *machine)
{
    struct operation operation;
    for (size_t next = machine->offset; expression_next(machine->expression, &next, &operation);
         machine->offset = next) {
        machine->evaluation->steps++;
        if (other_operations[operation.meaning] == end_piece) {
            describe_failure(machine);
            return true;
        }
    }
    return false;
}

static bool fail_to_decode(struct machine *machine)
{
    AUTO_BUFFER struct buffer name = { 0 };
    operation_add_name(&name, machine->expression->bytes[machine->offset]);
    return evaluation_fail(machine->evaluation, VALUE_ERROR, "%s is unknown or cut short",
                           name.data);
}

static bool run_to_end(struct machine *machine)
{
    while (machine->offset < machine->expression->size) {
        struct operation operation;
        if (++machine->evaluation->steps > MACHINE_MAX_STEPS)
            return machine_reject(machine, "a DWARF expression runs for too long");
        if (!expression_next(machine->expression, &machine->offset, &operation))
            return fail_to_decode(machine);
        if (execute(machine, &operation))
            continue;
        /* Without this piece's size, no later piece has a known place. */
        if (other_operations[operation.meaning] == end_piece)
            machine->wants_location = false;
        if (!machine->wants_location || !abandon_piece(machine))
            return false;
    }
    return true;
}

static bool run(struct machine *machine, const struct expression *expression)
{
    if (machine->evaluation->depth >= MACHINE_MAX_DEPTH)
        return machine_reject(machine, "DWARF expressions refer to each other too deeply");
    const struct expression *caller = machine->expression;
    size_t return_offset = machine->offset;
    machine->expression = expression;
    machine->offset = 0;
    machine->evaluation->depth++;
    bool succeeded = run_to_end(machine);
    machine->evaluation->depth--;
    machine->expression = caller;
    machine->offset = return_offset;
    return succeeded;
}

/* Leaves the stack's cells alone: clearing them would take longer than most expressions do. */
static bool start(struct machine *machine, struct machine_host *host, struct evaluation *evaluation,
                  const struct expression *expression, const uint64_t *initial)
{
    memset(machine, 0, offsetof(struct machine, stack));
    machine->host = host;
    machine->evaluation = evaluation;
    machine->generic = cell_generic_type(expression->address_size);
    machine->pieces = ARRAY_OF(struct piece);
    evaluation_note_origin(evaluation, ORIGIN_CONSTANT);
    if (expression->address_size == 0 || expression->address_size > sizeof(uint64_t))
        return machine_reject(machine, "a DWARF expression has an impossible address size");
    return !initial || machine_push(machine, cell_make(machine->generic, *initial));
}

bool machine_compute(struct machine_host *host, struct evaluation *evaluation,
                     const struct expression *expression, const uint64_t *initial,
                     struct cell *result)
{
    struct machine machine;
    return start(&machine, host, evaluation, expression, initial) && run(&machine, expression) &&
           machine_pop(&machine, result);
}

struct location machine_locate(struct machine_host *host, struct evaluation *evaluation,
                               const struct expression *expression, const uint64_t *initial)
{
    struct machine machine;
    bool succeeded = start(&machine, host, evaluation, expression, initial);
    machine.wants_location = true;
    succeeded = succeeded && run(&machine, expression);
    if (!succeeded)
        describe_failure(&machine);
    bool has_last = !succeeded || utarray_len(&machine.pieces) == 0;
    struct piece last = take_piece(&machine);
    last.bit_size = PIECE_WHOLE;

    size_t count = 0;
    struct piece *pieces =
        arena_alloc(evaluation->arena, (utarray_len(&machine.pieces) + 1) * sizeof *pieces);
    ARRAY_EACH(struct piece, piece, &machine.pieces)
        pieces[count++] = *piece;
    if (has_last)
        pieces[count++] = last;
    array_free(&machine.pieces);
    return (struct location){ .pieces = pieces, .count = count };
}
