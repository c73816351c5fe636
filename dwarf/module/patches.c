#include "dwarf/module/patches.h"

#include "arch/area.h"
#include "dwarf/module/module_private.h"

bool region_is_area(const struct region *region)
{
    return region->is_deleted && region->path && strcmp(region->path, "/memfd:" AREA_NAME) == 0;
}

struct reading {
    struct view *view;
    const struct region *area;
};

/* What an area has never changes, so reading it late makes nothing live. */
static size_t read_view(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct reading *reading = context;
    struct view *view = reading->view;
    uint64_t live_reads = view->live_reads;
    size = view->read(view, address, bytes, size);
    if (address >= reading->area->start && address < reading->area->end)
        view->live_reads = live_reads;
    return size;
}

bool modules_undo_patches(const struct modules *modules, struct regfile *registers)
{
    ARRAY_EACH(const struct region, region, &modules->regions) {
        struct reading reading = { modules_view(modules), region };
        if (region_is_area(region) && area_undo(region->start, registers, read_view, &reading))
            return true;
    }
    return false;
}
