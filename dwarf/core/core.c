#include "dwarf/core/core.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "base/rootpath.h"
#include "dwarf/core/compare.h"
#include "dwarf/core/saved.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/patches.h"
#include "dwarf/process/loader.h"
#include "dwarf/span.h"

enum {
    SMALLEST_PAGE = 4096
};

struct core_segment {
    struct span span;
    uint64_t offset;
    uint64_t dumped_size; /* What lies beyond was left out. */
    uint32_t flags;
};

/* For memory that the core leaves out or has lost. The mapped file will do only for what the
 * program could not change. What is read-only now may have been relocated first, so the file's own
 * headers count too. */
static size_t read_from_file(struct core *core, uint64_t address, void *bytes, size_t size)
{
    const struct core_mapping *now = spans_find(&core->notes.mappings, address);
    const struct module *module = modules_find(core->modules, address);
    const GElf_Phdr *loaded =
        module ? elf_segment_at(&module->headers, address - module->bias) : NULL;
    if ((now && (now->flags & PF_W)) || (loaded && (loaded->p_flags & PF_W)))
        return 0;
    return modules_read_file(core->modules, address, bytes, size);
}

static size_t read_dumped(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct core *core = CONTAINER_OF(view, struct core, dumped);
    const struct core_segment *segment = spans_find(&core->segments, address);
    uint64_t inside = segment ? address - segment->span.start : 0;
    size_t file_size;
    const char *file = elf_rawfile(core->file.elf, &file_size);
    if (!segment || inside >= segment->dumped_size || segment->offset >= file_size ||
        inside >= file_size - segment->offset)
        return 0;
    size = MIN(size, MIN(segment->dumped_size, file_size - segment->offset) - inside);
    memcpy(bytes, file + segment->offset + inside, size);
    core->view.live_reads += core->notes.saved_version && segment->flags & SAVED_SEGMENT_IS_LIVE;
    return size;
}

static void read_generated_names(struct module_source *source, uint64_t offset, struct buffer *out)
{
    const char *names = CONTAINER_OF(source, struct core, source)->notes.generated_names;
    if (names && offset == 0)
        buffer_add_text(out, names);
}

static bool rules_out(struct module_source *source, uint64_t start, Elf *elf,
                      const struct elf_headers *headers)
{
    struct core *core = CONTAINER_OF(source, struct core, source);
    const GElf_Phdr *dynamic = elf_headers_segment(headers, PT_DYNAMIC);
    const struct region *first = modules_region_at(core->modules, start);
    const struct region *last =
        dynamic ? modules_region_at(core->modules, elf_bias_at(headers, start) + dynamic->p_vaddr)
                : first;
    /* Otherwise it may have been mapped only to be read. */
    return first && last && regions_share_file(first, last) &&
           core_contradicts_file(&core->dumped, start, elf, headers);
}

static size_t read_memory(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct core *core = CONTAINER_OF(view, struct core, view);
    address = arch_untag(view->arch, address);
    size_t done = 0;
    for (size_t part = 1; done < size && part > 0; done += part)
        part = read_dumped(&core->dumped, address + done, (char *)bytes + done, size - done)
                   ?: read_from_file(core, address + done, (char *)bytes + done, size - done);
    return done;
}

/* Returns the size that the file should have. */
static uint64_t read_segments(struct core *core, const struct elf_headers *headers)
{
    size_t file_size;
    const char *file = elf_rawfile(core->file.elf, &file_size);
    uint64_t full_size = 0;
    for (size_t i = 0; i < headers->segment_count; i++) {
        const GElf_Phdr *header = &headers->segments[i];
        if (header->p_filesz)
            full_size = MAX(full_size, header->p_offset + header->p_filesz);
        if (header->p_type == PT_NOTE && header->p_offset < file_size)
            core_notes_parse(&core->notes, file + header->p_offset,
                             MIN(header->p_filesz, file_size - header->p_offset));
        struct core_segment segment = { { header->p_vaddr, header->p_vaddr + header->p_memsz },
                                        header->p_offset,
                                        header->p_filesz,
                                        header->p_flags };
        if (header->p_type == PT_LOAD && segment.span.start < segment.span.end)
            utarray_push_back(&core->segments, &segment);
    }
    spans_sort(&core->segments);
    ARRAY_EACH(const struct core_segment, segment, &core->segments) {
        struct core_mapping mapping = { segment->span, segment->flags };
        if (!core->notes.saved_version)
            utarray_push_back(&core->notes.mappings, &mapping);
    }
    spans_sort(&core->notes.mappings);
    return full_size;
}

static struct error *read_core(struct core *core, const char *path)
{
    TRY(elf_file_open(AT_FDCWD, path, &core->file));
    AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
    if (!elf_headers_of(core->file.elf, &headers))
        return error_new(ERROR_INVALID, "%s is truncated or damaged: it lacks its program headers",
                         path);
    if (headers.type != ET_CORE)
        return error_new(ERROR_INVALID, "%s is not a core file; give a program with --exe", path);
    const struct arch *arch = arch_for_elf(headers.machine, headers.address_size);
    if (!arch)
        return elf_refuse_machine(&headers, path);

    core->notes = core_notes_for(arch);
    uint64_t full_size = read_segments(core, &headers);
    if (core->notes.saved_version > SAVED_VERSION)
        return error_new(
            ERROR_UNSUPPORTED,
            "%s was saved by a later dwstub, in version %u of the format; upgrade to read it", path,
            core->notes.saved_version);
    core->view = (struct view){ .arch = arch,
                                .read = read_memory,
                                .auxv = core->notes.auxv,
                                .auxv_size = core->notes.auxv_size };
    core->dumped = (struct view){ .arch = arch, .read = read_dumped };
    size_t size;
    elf_rawfile(core->file.elf, &size);
    if (utarray_len(&core->notes.threads) == 0)
        return error_new(ERROR_INVALID, "%s is %s: the registers of its threads are missing", path,
                         size < full_size ? "truncated" : "damaged");
    if (size < full_size)
        debug_files_warn(
            core->modules->files,
            "%s is truncated: it has %zu of %ju bytes, so some memory is missing; check "
            "ulimit -c and the free disk space",
            path, size, (uintmax_t)full_size);
    return NULL;
}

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
        uint64_t slack = segment->p_vaddr % SMALLEST_PAGE;
        file.start = bias + segment->p_vaddr - slack;
        file.end = file.start + roundup(slack + segment->p_filesz, (uint64_t)SMALLEST_PAGE);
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

struct error *core_open(const char *path, const char *executable, struct debug_files *files,
                        struct core **core)
{
    struct core *opened = NEW(struct core);
    opened->segments = ARRAY_OF(struct core_segment);
    opened->source = (struct module_source){ .view = &opened->view,
                                             .root_fd = files->search.sysroot ? -1 : AT_FDCWD,
                                             .rules_out = rules_out,
                                             .read_perf_map = read_generated_names };
    opened->modules = modules_new(&opened->source, files);
    struct error *error = read_core(opened, path);
    if (!error)
        error = map_files(opened, executable);
    if (error) {
        core_free(opened);
        return error;
    }
    warn_of_unproved_files(opened);
    ARRAY_EACH(struct core_thread, thread, &opened->notes.threads) {
        if (thread->registers.layout)
            modules_undo_patches(opened->modules, &thread->registers);
    }
    *core = opened;
    return NULL;
}

void core_free(struct core *core)
{
    if (!core)
        return;
    modules_free(core->modules);
    core_notes_free(&core->notes);
    array_free(&core->segments);
    elf_file_close(&core->file);
    free(core);
}
