/* The set of one program's modules. */
#include "base/alloc.h"
#include "base/rootpath.h"
#include "dwarf/module/generated.h"
#include "dwarf/module/module_private.h"
#include "dwarf/process/loader.h"

struct modules *modules_new(struct module_source *source, struct debug_files *files)
{
    struct modules *modules = NEW(struct modules);
    *modules = (struct modules){ source, files, .regions = ARRAY_OF(struct region),
                                 .placed = ARRAY_OF(struct placed_module) };
    files->users++;
    return modules;
}

static void free_regions(struct modules *modules)
{
    ARRAY_EACH(struct region, region, &modules->regions)
        free((char *)region->path);
    array_free(&modules->regions);
}

static void free_placed(UT_array *placed)
{
    ARRAY_EACH(struct placed_module, entry, placed)
        module_free(entry->module);
    array_free(placed);
}

void modules_free(struct modules *modules)
{
    if (!modules)
        return;
    free_placed(&modules->placed);
    free_regions(modules);
    generated_code_free(modules);
    debug_files_release(modules->files);
    free(modules);
}

size_t path_length_undeleted(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    size_t kept = length - strlen(mark);
    return kept < length && strcmp(path + kept, mark) == 0 ? kept : length;
}

static void place(struct modules *modules, struct module *module, struct module *around)
{
    struct placed_module entry = { { module->start, module->end }, module, around };
    utarray_push_back(&modules->placed, &entry);
}

/* The kernel leaves the gaps between a file's segments free, and later maps other things there. */
static bool occupies(const struct module *module, uint64_t address)
{
    if (address < module->start || address >= module->end)
        return false;
    if (!module->set->source || !module->headers.segments)
        return true;
    uint64_t page = address / SMALLEST_PAGE_SIZE;
    for (size_t i = 0; i < module->headers.segment_count; i++) {
        const GElf_Phdr *segment = &module->headers.segments[i];
        uint64_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && page >= start / SMALLEST_PAGE_SIZE &&
            page * SMALLEST_PAGE_SIZE < start + segment->p_memsz)
            return true;
    }
    return false;
}

static void place_all(struct modules *modules, const struct region *regions, size_t count,
                      const UT_array *old)
{
    struct module *outer = NULL, *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct region *region = &regions[i];
        struct module *around = outer && region->start < outer->end ? outer : NULL;
        if (around &&
            (occupies(around, region->start) || (last != around && region->start < last->end) ||
             regions_share_file(region, &around->origin)))
            continue;
        struct module *module = module_discover(modules, region, regions + count, old);
        if (module) {
            place(modules, module, around);
            last = module;
            outer = around ?: module;
        }
    }
}

void modules_update(struct modules *modules, const struct region *regions, size_t count,
                    uint64_t entry_point)
{
    generated_code_outdate(modules);
    free_regions(modules);
    for (size_t i = 0; i < count; i++) {
        struct region copy = regions[i];
        copy.path = copy.path ? xstrdup(copy.path) : NULL;
        utarray_push_back(&modules->regions, &copy);
    }

    UT_array old = modules->placed;
    modules->placed = ARRAY_OF(struct placed_module);
    place_all(modules, regions, count, &old);
    free_placed(&old);

    struct loaded_object program;
    struct module *executable = NULL;
    if (loader_started_program(modules->source->view, &program))
        executable = modules_find(modules, program.dynamic);
    executable = executable ?: modules_find(modules, entry_point);
    modules->executable = executable ? spans_rank(&modules->placed, executable->start) - 1 : 0;
}

static struct error *open_alone(struct module *module, const char *path)
{
    AUTO_ELF_FILE struct elf_file file = { 0 };
    TRY(elf_file_open(AT_FDCWD, path, &file));
    TRY(elf_check_complete(file.elf, path));
    if (!elf_headers_of(file.elf, &module->headers))
        return error_new(ERROR_INVALID, "%s has damaged program headers", path);
    if (module->headers.type == ET_CORE)
        return error_new(ERROR_INVALID, "%s is a core file; give the program or a library", path);
    bool is_cubin = module->headers.machine == EM_CUDA;
    if (!is_cubin)
        TRY(module_require_arch(module));
    if (module->headers.type == ET_REL && !is_cubin)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is an object file, whose addresses are not settled; link it first",
                         path);
    module->file = debug_file_of(module->set->files, &file, AT_FDCWD, path);
    module->real_path = realpath(path, NULL);
    return NULL;
}

struct error *modules_open_file(const char *path, struct debug_files *files,
                                struct modules **modules)
{
    AUTO_MODULES struct modules *set = modules_new(NULL, files);
    struct module *module = module_new(set, &(struct region){ .path = path, .is_local = true });
    module->end = UINT64_MAX;
    place(set, module, NULL);
    TRY(open_alone(module, path));
    *modules = TAKE(set);
    return NULL;
}

struct module *modules_find(struct modules *modules, uint64_t address)
{
    size_t rank = spans_rank(&modules->placed, address);
    if (rank == 0)
        return NULL;
    const struct placed_module *entry = ARRAY_AT(struct placed_module, &modules->placed, rank - 1);
    if (occupies(entry->module, address))
        return entry->module;
    return entry->around && occupies(entry->around, address) ? entry->around : NULL;
}

const struct region *modules_region_at(const struct modules *modules, uint64_t address)
{
    return spans_find(&modules->regions, address);
}

bool modules_is_code(const struct modules *modules, uint64_t address)
{
    const struct region *region = modules_region_at(modules, address);
    return region && region->executable;
}

struct view *modules_view(const struct modules *modules)
{
    return modules->source ? modules->source->view : NULL;
}

struct debug_files *modules_files(const struct modules *modules)
{
    return modules->files;
}

size_t modules_count(const struct modules *modules)
{
    return utarray_len(&modules->placed);
}

struct module *modules_at(struct modules *modules, size_t index)
{
    if (index <= modules->executable)
        index = index == 0 ? modules->executable : index - 1;
    return ARRAY_AT(struct placed_module, &modules->placed, index)->module;
}

size_t modules_read_file(struct modules *modules, uint64_t address, void *bytes, size_t size)
{
    const struct region *region = modules_region_at(modules, address);
    struct module *module = modules_find(modules, address);
    if (!region || !module || !regions_share_file(region, &module->origin) || !module_elf(module))
        return 0;
    size_t file_size;
    const char *file = elf_rawfile(module_elf(module), &file_size);
    uint64_t offset = region->offset - module->file_offset + (address - region->start);
    if (!file || offset >= file_size)
        return 0;
    size = MIN(size, MIN(region->end - address, file_size - offset));
    memcpy(bytes, file + offset, size);
    return size;
}

char *modules_take_warning(struct modules *modules)
{
    struct debug_files *files = modules->files;
    if (files->warnings_taken == utarray_len(&files->warnings))
        return NULL;
    return xstrdup(*ARRAY_AT(char *, &files->warnings, files->warnings_taken++));
}
