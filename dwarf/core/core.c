#include "dwarf/core/core.h"

#include "base/alloc.h"
#include "base/rootpath.h"
#include "dwarf/core/compare.h"
#include "dwarf/core/mapped_files.h"
#include "dwarf/core/saved.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/patches.h"
#include "dwarf/span.h"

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

static const char *why_left_out(struct view *view, uint64_t address)
{
    const struct core_notes *notes = &CONTAINER_OF(view, struct core, view)->notes;
    const struct core_mapping *mapping =
        notes->saved_version ? spans_find(&notes->mappings, arch_untag(view->arch, address)) : NULL;
    return mapping && mapping->flags & SAVED_MAPPING_IS_SECRET
               ? "it was not saved: the program marked its memory MADV_DONTDUMP"
               : NULL;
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
        bool is_filler = core->notes.saved_version && header->p_flags & SAVED_SEGMENT_IS_FILLER;
        if (header->p_type == PT_LOAD && segment.span.start < segment.span.end && !is_filler)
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
                                .why_left_out = why_left_out,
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
        error = core_map_files(opened, executable);
    if (error) {
        core_free(opened);
        return error;
    }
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
