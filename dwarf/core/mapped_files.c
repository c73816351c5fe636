#include "dwarf/core/mapped_files.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "base/rootpath.h"
#include "dwarf/module/module_private.h"
#include "dwarf/process/loader.h"

/* Gives the modules the mapped files, with their permissions, and the rest of memory. */
static void map_regions(struct core *core)
{
    UT_array *files = &core->notes.files;
    AUTO_ARRAY UT_array regions = ARRAY_OF(struct region);
    spans_sort(files);
    ARRAY_EACH(struct region, file, files) {
        const struct core_mapping *segment = spans_find(&core->notes.mappings, file->start);
        file->executable = !segment || (segment->flags & PF_X);
        utarray_push_back(&regions, file);
    }
    uint64_t vdso = view_auxv_value(&core->view, AT_SYSINFO_EHDR);
    ARRAY_EACH(const struct core_mapping, segment, &core->notes.mappings) {
        struct region region = {
            segment->span.start,
            segment->span.end,
            .path = vdso && segment->span.start == vdso ? "[vdso]" : NULL,
            .executable = segment->flags & PF_X,
        };
        if (!spans_find(files, region.start))
            utarray_push_back(&regions, &region);
    }
    spans_sort(&regions);
    modules_update(core->modules, utarray_front(&regions), utarray_len(&regions),
                   view_auxv_value(&core->view, AT_ENTRY));
}

/* For a core that does not list its files: the mappings that loading one would have made. */
static void add_loaded_file(struct core *core, const struct elf_headers *headers, uint64_t bias,
                            struct region file)
{
    for (size_t i = 0; i < headers->segment_count; i++) {
        const GElf_Phdr *segment = &headers->segments[i];
        uint64_t slack = segment->p_vaddr % SMALLEST_PAGE_SIZE;
        file.start = bias + segment->p_vaddr - slack;
        file.end = file.start + roundup(slack + segment->p_filesz, (uint64_t)SMALLEST_PAGE_SIZE);
        file.offset = segment->p_offset - slack;
        if (segment->p_type == PT_LOAD && file.start < file.end)
            utarray_push_back(&core->notes.files, &file);
    }
}

static void add_loaded_libraries(struct core *core, struct arena *names)
{
    int sysroot = core->modules->files->sysroot_fd;
    int root = sysroot != -1 ? sysroot : core->source.root_fd;
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_discard(loader_list(&core->view, &objects)); /* A static program has none. */
    ARRAY_EACH(const struct loaded_object, object, &objects) {
        AUTO_FREE char *path = loader_object_name(&core->view, object);
        AUTO_ELF_FILE struct elf_file file = { 0 };
        AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
        if (path && strchr(path, '/') && !modules_find(core->modules, object->dynamic) &&
            !error_discard(elf_file_open(root, path, &file)) && elf_headers_of(file.elf, &headers))
            add_loaded_file(core, &headers, object->bias,
                            (struct region){ .path = arena_printf(names, "%s", path) });
    }
}

/* The file with the given program's build id; else the one that the kernel ran, which is the
 * loader if the program was started through that. */
static const char *recorded_executable(struct core *core, const struct build_id *id)
{
    const char *started = NULL;
    uint64_t entry = view_auxv_value(&core->view, AT_ENTRY);
    ARRAY_EACH(const struct region, file, &core->notes.files) {
        AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
        if (id->size && file->offset == 0 &&
            elf_headers_in_memory(&core->view, file->start, &headers) &&
            build_id_equal(id, &headers.build_id))
            return file->path;
        if (entry >= file->start && entry < file->end)
            started = file->path;
    }
    return started;
}

static struct error *map_with_executable(struct core *core, const char *given, struct arena *names)
{
    AUTO_ELF_FILE struct elf_file file = { 0 };
    AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
    TRY(elf_file_open(AT_FDCWD, given, &file));
    TRY(elf_check_complete(file.elf, given));
    AUTO_FREE char *real_path = realpath(given, NULL);
    const char *path = arena_printf(names, "%s", real_path ? real_path : given);
    if (!elf_headers_of(file.elf, &headers) || (headers.type != ET_EXEC && headers.type != ET_DYN))
        return error_new(ERROR_INVALID, "%s is not a program", given);

    const char *recorded = recorded_executable(core, &headers.build_id);
    uint64_t inside = view_auxv_value(&core->view, AT_ENTRY);
    ARRAY_EACH(struct region, region, &core->notes.files) {
        if (recorded && strcmp(region->path, recorded) == 0) {
            inside = region->offset == 0 ? region->start : inside;
            region->path = path;
            region->is_local = true;
        }
    }
    if (!recorded) {
        add_loaded_file(core, &headers, headers.type == ET_DYN ? inside - headers.entry : 0,
                        (struct region){ .path = path, .is_local = true });
        map_regions(core);
        add_loaded_libraries(core, names);
    }
    map_regions(core);

    struct module *module = modules_find(core->modules, inside);
    if (module && module_matches_file(module, file.elf))
        return NULL;
    return error_new(ERROR_INVALID,
                     "%s is not the program that left this core: its build id or layout differs",
                     given);
}

static struct error *map_files(struct core *core, const char *executable)
{
    AUTO_ARENA struct arena names = { 0 };
    ARRAY_EACH(struct region, file, &core->notes.files) {
        file->is_deleted = file->path[path_length_undeleted(file->path)] != '\0';
        file->path =
            arena_printf(&names, "%.*s", (int)path_length_undeleted(file->path), file->path);
    }
    struct error *error = NULL;
    if (executable) {
        error = map_with_executable(core, executable, &names);
    } else {
        map_regions(core);
        if (utarray_len(&core->notes.files) == 0)
            debug_files_warn(core->modules->files,
                             "the core does not name its program; give it with --exe");
    }
    array_free(&core->notes.files);
    return error;
}

static void warn_of_unproved_files(struct core *core)
{
    size_t count = 0;
    const char *first = NULL;
    for (size_t i = 0; i < modules_count(core->modules); i++) {
        const struct module *module = modules_at(core->modules, i);
        AUTO_ELF_HEADERS struct elf_headers dumped = { 0 };
        elf_headers_in_memory(&core->dumped, module->start, &dumped);
        if (!dumped.build_id.size && module_path(module)[0] != '[' && count++ == 0)
            first = module_path(module);
    }
    if (count)
        debug_files_warn(core->modules->files,
                         "the core holds no build id for %zu of its files, such as %s; if one has "
                         "been rebuilt since, its names and values may be wrong",
                         count, first);
}

struct error *core_map_files(struct core *core, const char *executable)
{
    TRY(map_files(core, executable));
    warn_of_unproved_files(core);
    return NULL;
}
