/* DWARF expressions: printed, computed, and read through as locations. */
#include <string.h>

#include "dwarf/machine/machine.h"
#include "tests/fuzz/fuzz.h"

static void read_register(struct machine_host *host UNUSED, unsigned dwarf,
                          struct frame_register *result)
{
    static const size_t sizes[] = { 8, 4, 10, 16, 64, REG_MAX_SIZE };
    *result = (struct frame_register){ .state = dwarf < 24 ? REGISTER_KNOWN : REGISTER_NOT_SAVED };
    result->size = fuzz_read_memory(8 * (uint64_t)dwarf, result->bytes, sizes[dwarf % 6]);
}

static bool ask(struct machine_host *host UNUSED, struct evaluation *evaluation,
                const struct expression *from UNUSED, enum machine_question question,
                uint64_t operand, uint64_t *answer)
{
    *answer = 0x100 * (uint64_t)question + operand;
    return operand < 0x80 || evaluation_fail(evaluation, VALUE_OPTIMIZED_OUT, "no answer");
}

static bool base_type(struct machine_host *host UNUSED, struct evaluation *evaluation,
                      const struct expression *from UNUSED, uint64_t offset, struct cell_type *type)
{
    static const struct cell_type types[] = {
        { CELL_SIGNED, .width = 1 },      { CELL_SIGNED, .width = 8 },
        { CELL_SIGNED, .width = 64 },     { CELL_SIGNED, .width = 128 },
        { CELL_UNSIGNED, .width = 17 },   { CELL_UNSIGNED, .width = 128 },
        { CELL_FLOAT, 32, FLOAT_SINGLE }, { CELL_FLOAT, 64, FLOAT_DOUBLE },
        { CELL_FLOAT, 128, FLOAT_X87 },   { CELL_FLOAT, 128, FLOAT_QUAD },
    };
    *type = types[offset % COUNT_OF(types)];
    return offset < 0x80 || evaluation_fail(evaluation, VALUE_ERROR, "no such type");
}

/* A procedure is a tail of the expression that calls it, so it can recurse. */
static bool procedure(struct machine_host *host UNUSED, struct evaluation *evaluation,
                      const struct expression *from, uint64_t offset, bool in_unit UNUSED,
                      struct expression *result)
{
    if (offset > from->size)
        return evaluation_fail(evaluation, VALUE_ERROR, "no such procedure");
    *result = *from;
    result->bytes += offset;
    result->size -= offset;
    return true;
}

static bool entry_value(struct machine_host *host, struct evaluation *evaluation, unsigned dwarf,
                        size_t pointee_size, struct cell *value)
{
    *value = cell_make(cell_generic_type(host->view->arch->address_size), dwarf + pointee_size);
    return dwarf < 8 || evaluation_fail(evaluation, VALUE_NO_ENTRY_VALUE, "no call site");
}

void fuzz_location(struct input input)
{
    uint64_t choices = input_number(&input, 1);
    uint64_t bit_offset = input_number(&input, 1), bit_size = input_number(&input, 1);
    struct view view = fuzz_view(choices & 1 ? &arch_i386 : &arch_x86_64);
    struct machine_host host = { .view = &view, .bias = 0x10, .read_register = read_register };
    if (choices & 2)
        host = (struct machine_host){ &view,     0,         read_register, ask,
                                      base_type, procedure, entry_value };
    struct expression expression = { input.bytes, input.size, view.arch->address_size,
                                     .reference_size = choices & 4 ? 8 : 4 };
    const uint64_t *initial = choices & 8 ? &bit_offset : NULL;

    AUTO_BUFFER struct buffer text = { 0 };
    expression_add_text(&text, &expression);

    struct cell number;
    machine_compute(&host, &(struct evaluation){ 0 }, &expression, initial, &number);

    AUTO_ARENA struct arena arena = { 0 };
    struct location location =
        machine_locate(&host, &(struct evaluation){ .arena = &arena }, &expression, initial);
    uint8_t bytes[32] = { 0 };
    struct gap gap;
    if (location_read(&location, &view, bit_offset, bit_size, bytes, &gap) < bit_size && gap.reason)
        fuzz_touch(gap.reason, strlen(gap.reason));
}
