/* What only the machine code can say of a site. */
#include <inttypes.h>

#include "base/alloc.h"
#include "dwarf/module/mapping.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/frame.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/sites.h"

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

static struct instruction_cursor cursor_over(struct modules *modules, const struct where_site *site,
                                             uint64_t start, uint64_t end)
{
    const struct arch *arch = module_arch(site->module);
    size_t size = (size_t)MIN(end - start, FUNCTION_MAX_SIZE);
    uint8_t *bytes = xmalloc(size);
    struct code rest = { start, bytes, modules_read_file(modules, start, bytes, size),
                         arch ? arch_trap_for(arch, site->is_thumb) : NULL };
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

struct error *where_site_trap(const struct where_site *site, const struct arch *arch,
                              const struct trap **trap)
{
    const struct mapping *mapping = site->module ? mapping_at(site->module, site->address) : NULL;
    if (mapping && mapping->kind != MAPPING_DATA) {
        *trap = arch_trap_for(arch, mapping->kind == MAPPING_THUMB);
        return NULL;
    }
    bool is_halfway =
        arch->has_thumb_bit && site->may_be_thumb && site->address % arch->traps->size != 0;
    if (arch->has_thumb_bit && site->may_be_thumb && !is_halfway)
        return error_new(ERROR_UNSUPPORTED,
                         "no symbol tells whether 0x%" PRIx64 " is ARM or Thumb code; run a copy "
                         "of the program that is not stripped",
                         site->address);
    *trap = arch_trap_for(arch, site->is_thumb || is_halfway);
    return NULL;
}

struct where_site where_site_reached(struct modules *modules, uint64_t address, bool is_thumb)
{
    return (struct where_site){ modules_find(modules, address), address, .is_thumb = is_thumb,
                                .is_reached = true };
}

struct where_site where_site_of_frame(const struct frame *frame)
{
    struct where_site site = where_site_reached(frame->stack->modules, frame->pc, frame->is_thumb);
    site.is_reached = frame->unwound_by != UNWOUND_BY_FRAME_POINTER;
    return site;
}

bool where_may_bypass(struct modules *modules, const struct where_site *site, uint64_t address)
{
    CLEANUP(cursor_free)
    struct instruction_cursor at = cursor_over(modules, site, site->address, address);
    while (next_instruction(&at))
        if (at.shape.jump_target > address)
            return true;
    return false;
}

static bool range_jumps_to(struct modules *modules, const struct where_site *site, uint64_t start,
                           uint64_t end)
{
    CLEANUP(cursor_free) struct instruction_cursor at = cursor_over(modules, site, start, end);
    while (next_instruction(&at))
        if (at.shape.jump_target == site->address &&
            (at.rest.address >= site->address || at.rest.address < site->entry))
            return true;
    return false;
}

bool where_site_heads_loop(struct modules *modules, const struct where_site *site)
{
    Dwarf_Die function;
    if (!scopes_subprogram_at(site->module, site->address, &function)) {
        const struct symbol *symbol = symbol_at(site->module, site->address);
        return symbol &&
               range_jumps_to(modules, site, symbol->address, symbol->address + symbol->size);
    }
    for (struct range_cursor at = { .module = site->module, .die = &function }; range_next(&at);)
        if (range_jumps_to(modules, site, at.start, at.end))
            return true;
    return false;
}
