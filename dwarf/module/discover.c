/* Which mappings make up a loaded file. Memory is read only where the list of mappings suggests
 * one, since reading a mapped device could disturb it. */
#include "dwarf/module/module_private.h"
#include "dwarf/module/patches.h"

enum {
    MAX_REGIONS_BEFORE_CODE = 16,
};

bool regions_share_file(const struct region *first, const struct region *second)
{
    return first->path && second->path && first->inode == second->inode &&
           strcmp(first->path, second->path) == 0;
}

/* Programs copy their code to huge pages, which belong to no file or to a deleted one. */
static bool may_be_copy(const struct region *region, const struct region *file)
{
    return !region->path || (region->is_deleted && !regions_share_file(region, file));
}

/* Whether code follows that is this file's, or lies between two of its mappings. */
static bool leads_to_code(const struct region *region, const struct region *end)
{
    bool has_copy = false;
    for (const struct region *next = region; next < end && next - region < MAX_REGIONS_BEFORE_CODE;
         next++) {
        if (!regions_share_file(region, next))
            has_copy |= next->executable && may_be_copy(next, region) &&
                        regions_share_file(region, next - 1);
        else if (next->executable || (has_copy && next->offset > region->offset &&
                                      strncmp(region->path, "/dev/", strlen("/dev/")) != 0))
            return true;
    }
    return false;
}

/* Tells a loaded file from one that the program has only mapped to read it. Programs may unmap the
 * segments that they are done with. */
static bool segments_are_mapped(const struct module *module)
{
    for (size_t i = 0; i < module->headers.segment_count; i++) {
        const GElf_Phdr *segment = &module->headers.segments[i];
        uint64_t address = module->bias + segment->p_vaddr;
        const struct region *region = modules_region_at(module->set, address);
        if (segment->p_type != PT_LOAD || !segment->p_filesz || !region ||
            may_be_copy(region, &module->origin))
            continue;
        if (!regions_share_file(region, &module->origin) ||
            region->offset + (address - region->start) != module->file_offset + segment->p_offset)
            return false;
    }
    return true;
}

/* From memory, or else from the file. A missing file gets a warning only where its start is mapped:
 * any other mapping is most likely not a module at all. */
static bool read_headers(struct module *module)
{
    struct view *view = module->set->source->view;
    if (elf_headers_in_memory(view, module->start, &module->headers))
        return true;
    if (module->start != module->origin.start ||
        (module->file_offset && view_read(view, module->start, &(char){ 0 }, 1)))
        return false;
    Elf *elf = module->file_offset ? module_file(module)->loaded.elf : module_elf(module);
    return elf && elf_headers_of(elf, &module->headers);
}

static bool locate(struct module *module)
{
    const struct elf_headers *headers = &module->headers;
    if (!read_headers(module) || module_arch(module) != module->set->source->view->arch)
        return false;
    module->bias = elf_bias_at(headers, module->start);
    for (size_t i = 0; i < headers->segment_count; i++) {
        const GElf_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD)
            module->end = MAX(module->end, module->bias + segment->p_vaddr + segment->p_memsz);
    }
    return module->end > module->origin.start && segments_are_mapped(module);
}

/* The module whose ELF header is at `start`, and whose file is first mapped at `origin`. */
static struct module *module_from(struct modules *set, uint64_t start, const struct region *origin,
                                  const UT_array *old)
{
    struct placed_module *known = spans_find(old, start);
    struct module *module = known ? known->module : NULL;
    if (module && module->start == start && module->origin.offset == origin->offset &&
        regions_share_file(&module->origin, origin) &&
        !(module->file && debug_file_is_outdated(module->file)))
        return TAKE(known->module);
    module = module_new(set, origin);
    module->start = start;
    module->file_offset = start == origin->start ? origin->offset : 0;
    if (locate(module))
        return module;
    module_free(module);
    return NULL;
}

struct module *module_discover(struct modules *set, const struct region *region,
                               const struct region *end, const UT_array *old)
{
    if (region_is_area(region))
        return NULL;
    /* Where the ELF header went along with the code, the file is first mapped after that. */
    const struct region *next = region + 1;
    struct module *module = NULL;
    if (region->executable && next < end && next->path && may_be_copy(region, next))
        module = module_from(set, region->start, next, old);
    /* Compilers at run time map thousands of parts of one deleted file, which is no archive. */
    if (!module && region->path && !(region->offset && region->is_deleted) &&
        leads_to_code(region, end))
        module = module_from(set, region->start, region, old);
    return module;
}
