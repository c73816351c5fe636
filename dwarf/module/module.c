/* One module: where it is loaded, and finding the file that it was loaded from. */
#include <libgen.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/rootpath.h"
#include "dwarf/module/debugsearch.h"
#include "dwarf/module/module_private.h"

struct module *module_new(struct modules *set, const struct region *origin)
{
    struct module *module = NEW(struct module);
    module->set = set;
    module->origin = *origin;
    module->origin.path = xstrdup(origin->path);
    return module;
}

void module_free(struct module *module)
{
    if (!module)
        return;
    memo_free(&module->set->memo);
    memo_free(&module->memo);
    debug_file_release(module->file);
    error_free(module->open_error);
    elf_headers_free(&module->headers);
    free((char *)module->origin.path);
    free(module->real_path);
    free(module);
}

size_t module_roots(const struct module *module, int roots[MODULE_MAX_ROOTS])
{
    const struct modules *set = module->set;
    size_t count = 0;
    if (set->files->sysroot_fd != -1)
        roots[count++] = set->files->sysroot_fd;
    if (module->origin.is_local)
        roots[count++] = AT_FDCWD;
    else if (set->source->root_fd != -1)
        roots[count++] = set->source->root_fd;
    return count;
}

char *module_directory(const struct module *module)
{
    AUTO_FREE char *path = xstrdup(module->real_path ? module->real_path : module->origin.path);
    return xstrdup(dirname(path));
}

bool module_matches_file(const struct module *module, Elf *elf)
{
    const struct elf_headers *loaded = &module->headers;
    AUTO_ELF_HEADERS struct elf_headers found = { 0 };
    if (!elf_headers_of(elf, &found) ||
        arch_for_elf(found.machine, found.address_size) != module->set->source->view->arch)
        return false;
    if (loaded->build_id.size)
        return build_id_equal(&loaded->build_id, &found.build_id);
    struct module_source *source = module->set->source;
    return (!loaded->segments || elf_same_layout(loaded, &found)) &&
           !(source->rules_out && source->rules_out(source, module->start, elf, &found));
}

static struct error *adopt_file(struct module *module, int fd)
{
    const char *path = module->origin.path;
    AUTO_ELF_FILE struct elf_file file = { 0 };
    TRY(elf_file_at(fd, module->file_offset, path, &file));
    TRY(elf_check_complete(file.elf, path));
    if (!module_matches_file(module, file.elf))
        return error_new(ERROR_INVALID, "%s is not the file that the program loaded: %s", path,
                         module->headers.build_id.size ? "its build id differs"
                                                       : "its headers or contents differ");
    int root = module->origin.is_local ? AT_FDCWD : module->set->source->root_fd;
    module->file = debug_file_of(module->set->files, &file, root, path);
    return NULL;
}

static struct error *adopt_path(struct module *module, int root)
{
    AUTO_CLOSE int fd = -1;
    TRY(rootpath_open(root, module->origin.path, &fd));
    return adopt_file(module, fd);
}

static struct error *open_by_path(struct module *module)
{
    if (module->origin.is_local)
        return adopt_path(module, AT_FDCWD);
    if (module->origin.is_deleted && !module->headers.build_id.size)
        return error_new(ERROR_NOT_FOUND, "%s has been deleted or replaced", module->origin.path);
    int roots[MODULE_MAX_ROOTS];
    size_t count = module_roots(module, roots);
    struct error *error = error_new(ERROR_NOT_FOUND, "cannot reach %s", module->origin.path);
    for (size_t i = 0; i < count && error; i++) {
        error_free(error);
        error = adopt_path(module, roots[i]);
    }
    return error;
}

static bool is_vdso(const struct module *module)
{
    return strcmp(module->origin.path, "[vdso]") == 0;
}

static struct error *open_mapped_file(struct module *module)
{
    struct module_source *source = module->set->source;
    AUTO_CLOSE int fd = source->open_region ? source->open_region(source, &module->origin) : -1;
    return fd >= 0 && !error_discard(adopt_file(module, fd)) ? NULL : open_by_path(module);
}

struct debug_file *module_file(struct module *module)
{
    slow_work_assert_allowed();
    if (module->file)
        return module->file;
    module->file = debug_file_of_build(module->set->files, &module->headers);
    if (!module->file && !is_vdso(module))
        module->open_error = open_mapped_file(module);
    if (!module->file)
        module->file = debug_file_new(module->set->files);
    else if (!module->headers.build_id.size)
        module->headers.build_id = elf_build_id(module->file->loaded.elf);
    return module->file;
}

/* The vdso is mapped whole, with its section headers. */
static void copy_vdso(struct module *module, struct elf_file *file)
{
    struct view *view = module->set->source->view;
    size_t size = MIN(module->origin.end - module->origin.start, ELF_IMAGE_MAX_SIZE);
    void *image = xmalloc(size);
    elf_file_from_bytes(image, view->read(view, module->origin.start, image, size), file);
}

static void find_substitute(struct module *module, struct elf_file *file)
{
    if (debug_search_loaded_file(module, file) || slow_work_cancelled())
        return;
    bool is_copied =
        module->headers.segments &&
        elf_file_from_memory(module->set->source->view, &module->headers, module->bias, file);
    debug_files_warn(module->set->files, "%s; %s", module->open_error->message,
                     is_copied ? "using what is in memory"
                               : "give the right file with --exe or --sysroot");
}

void module_outdate(struct module *module)
{
    module_file(module)->is_superseded = true;
}

Elf *module_elf(struct module *module)
{
    struct debug_file *file = module_file(module);
    if (file->stage >= FILE_SOUGHT_LOADED)
        return file->loaded.elf;
    file->stage = FILE_SOUGHT_LOADED; /* First, since reading a core's memory can lead back here. */
    if (!file->loaded.elf)
        (is_vdso(module) ? copy_vdso : find_substitute)(module, &file->loaded);
    if (!file->loaded.elf && slow_work_cancelled())
        file->stage = FILE_NEW;
    return file->loaded.elf;
}

const uint8_t *module_file_bytes(struct module *module, uint64_t address, size_t *size)
{
    Elf *elf = module_elf(module);
    return elf ? elf_bytes_at(elf, &module->headers, address - module->bias, size) : NULL;
}

struct span module_section_span(struct module *module, const char *name)
{
    GElf_Shdr header;
    if (!elf_section(module_elf(module), name, &header))
        return (struct span){ 0 };
    uint64_t start = module->bias + header.sh_addr;
    return (struct span){ start, start + header.sh_size };
}

const char *module_path(const struct module *module)
{
    return module->origin.path;
}

char *module_build_id_text(const struct module *module)
{
    struct buffer text = { 0 };
    build_id_write(&module->headers.build_id, &text);
    return text.data;
}

const GElf_Phdr *module_segments(const struct module *module, size_t *count)
{
    *count = module->headers.segment_count;
    return module->headers.segments;
}

uint64_t module_start(const struct module *module)
{
    return module->start;
}

uint64_t module_end(const struct module *module)
{
    return module->end;
}

uint64_t module_entry(const struct module *module)
{
    return module->bias + module->headers.entry;
}

const struct arch *module_arch(struct module *module)
{
    return arch_for_elf(module->headers.machine, module->headers.address_size);
}

struct error *module_require_arch(struct module *module)
{
    return module_arch(module) ? NULL : elf_refuse_machine(&module->headers, module->origin.path);
}

uint64_t module_bias(struct module *module)
{
    return module->bias;
}

const GElf_Phdr *module_segment(const struct module *module, uint32_t type)
{
    return elf_headers_segment(&module->headers, type);
}

/* Linkers move what they discard to address 0 or 1, or to -1 or -2. In a cubin, every kernel
 * really starts at 0. */
bool module_keeps_code_at(const struct module *module, uint64_t address)
{
    const GElf_Phdr *segment = address > 1 ? elf_segment_at(&module->headers, address) : NULL;
    return (segment && (segment->p_flags & PF_X)) || module->headers.machine == EM_CUDA;
}
