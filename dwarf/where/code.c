/* What only the machine code can say of a place. */
#include <inttypes.h>

#include "dwarf/module/mapping.h"
#include "dwarf/unwind/frame.h"
#include "dwarf/where/where.h"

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
