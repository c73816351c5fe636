#include "stub/session/assign.h"

#include "dwarf/expr/arithmetic.h"
#include "stub/session/call_arguments.h"

enum {
    X87_REGISTER_SIZE = 10
};

static void put_bits(uint8_t *bytes, const struct value_place *place, const uint8_t *bits)
{
    for (uint64_t i = 0; i < place->bit_size; i++) {
        uint64_t at = place->bit_offset + i;
        unsigned bit = bits[i / 8] >> i % 8 & 1;
        bytes[at / 8] = (uint8_t)((bytes[at / 8] & ~(1U << at % 8)) | bit << at % 8);
    }
}

static struct error *store_in_memory(struct program *program, const struct value_place *place,
                                     const uint8_t *bits)
{
    uint8_t bytes[SCALAR_MAX_SIZE + 1];
    size_t size = (size_t)(place->bit_offset + place->bit_size + 7) / 8;
    if (!view_read(program->view, place->address, bytes, size))
        return error_fault(place->address);
    put_bits(bytes, place, bits);
    return program_write(program, place->address, bytes, size);
}

static struct error *store_in_register(struct program *program, pid_t tid, struct value_place place,
                                       const uint8_t *bits)
{
    struct snapshot_thread *thread;
    TRY(program_find_thread(program, tid, &thread));
    const struct arch *arch = program->view->arch;
    const struct reg *reg =
        reg_by_dwarf(program->snapshot.layout, arch_whole_register(arch, place.dwarf_register));
    if (arch_is_high_half(arch, place.dwarf_register))
        place.bit_offset += UINT64_C(8) * HALF_REGISTER_SIZE;

    uint8_t bytes[REG_MAX_SIZE];
    struct regfile *registers = &thread->registers;
    if (!reg || !registers->layout || !regfile_read(registers, reg, bytes) ||
        place.bit_offset + place.bit_size > UINT64_C(8) * reg->size ||
        (reg->size == X87_REGISTER_SIZE && place.bit_size != UINT64_C(8) * reg->size))
        return error_new(ERROR_UNSUPPORTED,
                         "it cannot be changed: its register holds it in another form");
    put_bits(bytes, &place, bits);
    return program_write_register(program, thread->tid, reg, bytes);
}

struct error *value_assign(struct program *program, pid_t tid, const struct value *destination,
                           const struct value *source)
{
    struct value_place place;
    TRY(value_place(destination, &place));
    if (!type_is_scalar(destination->type) || place.bit_size > UINT64_C(8) * SCALAR_MAX_SIZE)
        return error_new(ERROR_UNSUPPORTED, "'%s' cannot be set as a whole; set its parts",
                         destination->type->name);
    if (source->type->kind == TYPE_REFERENCE)
        source = value_dereference(source);
    if (source->state == VALUE_OK && source->type->kind == TYPE_ARRAY)
        source = value_address_of(value_element(source, 0));
    if (value_is_number(source) && source->type->kind == TYPE_POINTER &&
        destination->type->kind == TYPE_POINTER)
        source = call_fit_pointer(source, destination->type) ?: source;
    if (source->state == VALUE_OK && !value_is_number(source))
        return error_new(ERROR_INVALID, "the new value must be a number or an address");
    const struct value *converted =
        source->state == VALUE_OK ? expr_convert(source, destination->type) : source;
    if (converted->state != VALUE_OK)
        return error_new(ERROR_INVALID, "the new value is unknown: %s", converted->reason);

    if (place.home == HOME_MEMORY)
        return store_in_memory(program, &place, converted->bytes);
    return store_in_register(program, tid, place, converted->bytes);
}
