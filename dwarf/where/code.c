/* What only the machine code can say of a place. */
#include <inttypes.h>

#include "base/alloc.h"
#include "dwarf/module/mapping.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/frame.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/resolver.h"

/* Visits the instructions of a range of code, as the module's file has it. */
struct instruction_cursor {
    const struct arch *arch;
    uint8_t *bytes;
    struct code rest;
    struct instruction_shape shape; /* Of the one at rest.address. */
};

static void cursor_free(struct instruction_cursor *cursor)
{
    free(cursor->bytes);
}

static struct instruction_cursor
cursor_over(struct modules *modules, const struct where_place *place, uint64_t start, uint64_t end)
{
    const struct arch *arch = module_arch(place->module);
    size_t size = (size_t)MIN(end - start, FUNCTION_MAX_SIZE);
    uint8_t *bytes = xmalloc(size);
    struct code rest = { start, bytes, modules_read_file(modules, start, bytes, size),
                         arch ? arch_trap_for(arch, place->is_thumb) : NULL };
    return (struct instruction_cursor){ arch, bytes, .rest = rest };
}

static bool next_instruction(struct instruction_cursor *cursor)
{
    cursor->rest.address += cursor->shape.size;
    cursor->rest.bytes += cursor->shape.size;
    cursor->rest.size -= cursor->shape.size;
    if (!cursor->arch || !cursor->rest.size)
        return false;
    cursor->shape = cursor->arch->measure(&cursor->rest);
    return cursor->shape.size != 0;
}

struct error *where_place_trap(const struct where_place *place, const struct arch *arch,
                               const struct trap **trap)
{
    enum mapping_kind mapping = mapping_at(place->module, place->address).kind;
    if (mapping == MAPPING_CODE || mapping == MAPPING_THUMB) {
        *trap = arch_trap_for(arch, mapping == MAPPING_THUMB);
        return NULL;
    }
    bool is_halfway =
        arch->has_thumb_bit && place->may_be_thumb && place->address % arch->traps->size != 0;
    if (arch->has_thumb_bit && place->may_be_thumb && !is_halfway)
        return error_new(ERROR_UNSUPPORTED,
                         "no symbol tells whether 0x%" PRIx64 " is ARM or Thumb code; run a copy "
                         "of the program that is not stripped",
                         place->address);
    *trap = arch_trap_for(arch, place->is_thumb || is_halfway);
    return NULL;
}

struct where_place where_place_reached(struct modules *modules, uint64_t address, bool is_thumb)
{
    return (struct where_place){ modules_find(modules, address), address, .is_thumb = is_thumb,
                                 .is_reached = true };
}

struct where_place where_place_of_frame(const struct frame *frame)
{
    struct where_place place =
        where_place_reached(frame->stack->modules, frame->pc, frame->is_thumb);
    place.is_reached = frame->unwound_by != UNWOUND_BY_FRAME_POINTER;
    return place;
}

bool where_may_bypass(struct modules *modules, const struct where_place *place, uint64_t address)
{
    CLEANUP(cursor_free)
    struct instruction_cursor at = cursor_over(modules, place, place->address, address);
    while (next_instruction(&at))
        if (at.shape.jump_target > address)
            return true;
    return false;
}
