#include "stub/session/call.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "dwarf/source/die.h"
#include "dwarf/value/return_place.h"
#include "stub/session/call_run.h"
#include "stub/session/run.h"

enum {
    STACK_ALIGNMENT = 16,
    MAX_STACK_USED = 1 << 16,
    X86_DIRECTION_FLAG = 1 << 10,
};

/* A call as it is being laid out. */
struct call_frame {
    struct program *program;
    const struct reg_layout *layout;
    uint64_t sp, lowest_sp;
    UT_array registers; /* struct register_value */
    UT_array spilled;   /* uint64_t: the arguments that go on the stack */
    unsigned integers, floats;
};

static void set_register(struct call_frame *frame, const struct reg *reg, uint64_t value)
{
    struct register_value one = { reg, value };
    if (reg)
        utarray_push_back(&frame->registers, &one);
}

/* With NULL for `bytes`, it only makes room. */
static struct error *push(struct call_frame *frame, const void *bytes, size_t size)
{
    if (size > frame->sp - frame->lowest_sp)
        return error_new(ERROR_LIMIT, "the calls at one stop can keep at most %d KiB of data",
                         MAX_STACK_USED >> 10);
    frame->sp = (frame->sp - size) & -(uint64_t)STACK_ALIGNMENT;
    frame->lowest_sp = MIN(frame->lowest_sp, frame->sp);
    return bytes && size ? program_write(frame->program, frame->sp, bytes, size) : NULL;
}

static void pass_word(struct call_frame *frame, uint64_t word, bool is_float)
{
    const struct argument_registers *abi = &frame->layout->arch->abi->arguments;
    if (is_float && frame->floats < abi->float_count)
        set_register(frame, reg_by_dwarf(frame->layout, abi->first_float + frame->floats++), word);
    else if (!is_float && frame->integers < abi->integer_count)
        set_register(frame, reg_by_dwarf(frame->layout, abi->integers[frame->integers++]), word);
    else
        utarray_push_back(&frame->spilled, &word);
}

static struct error *pass_argument(struct call_frame *frame, const struct value *value)
{
    size_t size = value->type->size;
    if (type_is_scalar(value->type)) {
        bool is_float = value->type->kind == TYPE_FLOAT;
        pass_word(frame, is_float ? load_le(value->bytes, size) : (uint64_t)value_integer(value),
                  is_float);
        return NULL;
    }
    TRY(push(frame, NULL, size));
    AUTO_FREE void *bytes = xcalloc(1, size);
    if (value_read(value, 0, bytes, size) < size)
        return error_new(ERROR_INVALID, "an argument is partly unknown");
    pass_word(frame, frame->sp, false);
    return program_write(frame->program, frame->sp, bytes, size);
}

/* Registers are set in this order, and the stack pointer must be the first. */
static struct error *finish_frame(struct call_frame *frame, struct regfile *own, uint64_t function)
{
    const struct reg_layout *layout = frame->layout;
    const struct arch *arch = layout->arch;
    uint64_t return_address, flags;
    TRY(call_return_address(frame->program, &return_address));
    TRY(push(frame, utarray_front(&frame->spilled),
             utarray_len(&frame->spilled) * sizeof(uint64_t)));
    if (arch->link_register_name) {
        set_register(frame, reg_by_name(layout, arch->link_register_name), return_address);
    } else {
        frame->sp -= arch->address_size;
        TRY(program_write(frame->program, frame->sp, &return_address, arch->address_size));
    }
    if (arch->abi->arguments.float_count_name)
        set_register(frame, reg_by_name(layout, arch->abi->arguments.float_count_name),
                     frame->floats);
    if (arch->restart_register_name)
        set_register(frame, reg_by_name(layout, arch->restart_register_name), UINT64_MAX);
    const struct reg *eflags = reg_by_name(layout, "eflags");
    if (eflags && regfile_get(own, eflags, &flags))
        set_register(frame, eflags, flags & ~(uint64_t)X86_DIRECTION_FLAG);
    set_register(frame, layout->pc, function);
    struct register_value sp = { layout->sp, frame->sp };
    utarray_insert(&frame->registers, &sp, 0);
    return NULL;
}

/* Where a result will be. */
struct result {
    const struct type *type;
    struct return_place place;
    uint64_t address; /* If it is in memory. */
};

static struct error *find_result(const struct call_wish *wish, struct callee *callee,
                                 const struct type *assumed, struct call_results *results,
                                 struct result *result)
{
    struct evaluator *evaluator = &results->evaluator;
    if (!callee->die.addr && (!assumed || !(type_is_scalar(assumed) || assumed->kind == TYPE_VOID)))
        return error_new(ERROR_INVALID,
                         "the type that '%s' returns is unknown; cast the call, as "
                         "in (int)%s()",
                         wish->name, wish->name);
    if (callee->die.addr) {
        result->type = type_complete(evaluator, type_of_die(callee->module, &callee->die));
    } else { /* The cast is still applied, and its type may not last. */
        bool is_float = assumed->kind == TYPE_FLOAT;
        result->type =
            type_builtin(evaluator, !is_float                         ? BUILTIN_LONG
                                    : assumed->size == sizeof(float)  ? BUILTIN_FLOAT
                                    : assumed->size == sizeof(double) ? BUILTIN_DOUBLE
                                                                      : BUILTIN_LONG_DOUBLE);
    }
    const struct type *type = result->type;
    bool is_rust = callee->die.addr && die_language(&callee->die) == DW_LANG_Rust;
    if (type->kind == TYPE_VOID || (is_rust && !type->size))
        return NULL;
    if (type->is_incomplete || type->kind == TYPE_UNSUPPORTED ||
        (is_rust && (!type_is_scalar(type) || type->size > sizeof(uint64_t))))
        return error_new(ERROR_UNSUPPORTED, "it is not known how '%s' returns '%s'", wish->name,
                         type->name);
    result->place = return_place_of(evaluator, &callee->die, type);
    return NULL;
}

static struct error *make_room_for_result(struct call_frame *frame, struct result *result)
{
    if (!result->type->size || result->place.kind == RETURN_IN_REGISTERS)
        return NULL;
    TRY(push(frame, NULL, result->type->size));
    result->address = frame->sp;
    unsigned dwarf = frame->layout->arch->abi->arguments.result_address;
    if (dwarf)
        set_register(frame, reg_by_dwarf(frame->layout, dwarf), frame->sp);
    else
        pass_word(frame, frame->sp, false);
    return NULL;
}

static const struct value *read_result(struct evaluator *evaluator, const struct result *result,
                                       struct regfile *registers)
{
    if (result->address)
        return value_at(evaluator, result->type, result->address);
    AUTO_BUFFER struct buffer bytes = { 0 };
    for (size_t i = 0; i < result->place.part_count; i++) {
        uint8_t part[REG_MAX_SIZE] = { 0 };
        regfile_read_dwarf(registers, result->place.parts[i].dwarf, part);
        buffer_add(&bytes, part, MIN(result->place.parts[i].size, sizeof part));
    }
    while (bytes.size < result->type->size)
        buffer_add_char(&bytes, 0);
    return value_from_bytes(evaluator, result->type, buffer_text(&bytes));
}

static struct error *make_call(struct call_frame *frame, struct snapshot_thread *thread,
                               const struct callee *callee, struct result *result,
                               struct call_results *results)
{
    uint64_t top = 0;
    regfile_get(&thread->registers, frame->layout->sp, &top);
    top -= frame->layout->arch->red_zone + STACK_ALIGNMENT;
    frame->sp = top - results->stack_used;
    frame->lowest_sp = MIN(frame->sp, top - MAX_STACK_USED);
    TRY(make_room_for_result(frame, result));
    ARRAY_EACH(const struct value *, argument, &callee->arguments)
        TRY(pass_argument(frame, *argument));
    results->stack_used = top - frame->sp;
    TRY(finish_frame(frame, &thread->registers, callee->address));

    CLEANUP(regfile_free) struct regfile returned = { 0 };
    TRY(call_run(frame->program, thread->tid, &frame->registers, &returned));
    const struct value *value = read_result(&results->evaluator, result, &returned);
    utarray_push_back(&results->values, (const void *)&value);
    return NULL;
}

struct error *call_function(struct program *program, const struct call_wish *wish,
                            const struct type *assumed, struct call_results *results)
{
    if (!program->view->arch->abi->arguments.float_count)
        return error_new(ERROR_UNSUPPORTED, "dwstub calls functions only in 64-bit programs");
    if (!results->evaluator.view) {
        evaluator_init(&results->evaluator, program->view, program->modules);
        results->values = ARRAY_OF(const struct value *);
    }
    struct snapshot_thread *thread;
    TRY(program_find_thread(program, wish->frame->stack->thread.tid, &thread));
    struct callee callee;
    struct result result = { .type = type_builtin(&results->evaluator, BUILTIN_VOID) };
    struct call_frame frame = { program, thread->registers.layout,
                                .registers = ARRAY_OF(struct register_value),
                                .spilled = ARRAY_OF(uint64_t) };
    struct error *error = callee_choose(wish, &callee)
                              ?: find_result(wish, &callee, assumed, results, &result)
                              ?: make_call(&frame, thread, &callee, &result, results);
    array_free(&callee.arguments);
    array_free(&frame.registers);
    array_free(&frame.spilled);
    return error;
}

void call_results_clear(struct call_results *results)
{
    evaluator_free(&results->evaluator);
    array_free(&results->values);
    *results = (struct call_results){ 0 };
}
