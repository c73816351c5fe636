#include "stub/session/remappings.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "stub/session/probe.h"

/* 0 if `again` does not have what is at `address`. */
static uint64_t address_in(const struct procfs_mapping *again, const struct procfs_maps *maps,
                           uint64_t address)
{
    const struct procfs_mapping *first = procfs_find_mapping(maps, address);
    if (!first || first == again || first->inode != again->inode || first->device != again->device)
        return 0;
    uint64_t inside = first->offset + (address - first->start) - again->offset;
    return inside < again->end - again->start ? again->start + inside : 0;
}

static void report_to(struct probe *probe, const struct program *program,
                      const struct procfs_maps *maps, const struct procfs_mapping *again)
{
    for (const struct probe_place *place = probe->places; place && !probe->is_remapped;
         place = place->next) {
        uint64_t address = place->hook.program == program && place->is_armed
                               ? address_in(again, maps, place->where.address)
                               : 0;
        if (!address)
            continue;
        AUTO_FREE char *what =
            xasprintf("the program has mapped this code a second time, at 0x%" PRIx64
                      ", and hits there are not seen",
                      address);
        probe->is_remapped = true;
        probe->ops->missed(probe, what);
    }
}

void remappings_report(struct program *program)
{
    AUTO_MAPS struct procfs_maps maps = { 0 };
    error_free(procfs_read_maps(program->snapshot.live_tid, &maps));
    ARRAY_EACH(const struct procfs_mapping, mapping, &maps.mappings) {
        if (!procfs_is_file_code(mapping) || modules_find(program->modules, mapping->start))
            continue;
        for (struct probe *probe = program->session->probes; probe; probe = probe->next) {
            if (probe->ops->missed)
                report_to(probe, program, &maps, mapping);
        }
    }
}
