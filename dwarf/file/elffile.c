#include "dwarf/file/elffile.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/rootpath.h"

static bool is_little_endian(Elf *elf)
{
    const char *ident = elf_getident(elf, NULL);
    return ident && ident[EI_DATA] == ELFDATA2LSB;
}

static struct error *explain_not_elf(int fd, uint64_t offset, const char *name)
{
    static const struct {
        const char *magic, *program;
    } packers[] = {
        { "\x1f\x8b", "gzip" },        { "BZh", "bzip2" },
        { "\xfd\x37zX", "xz" },        { "\x28\xb5\x2f\xfd", "zstd" },
        { "\x04\x22\x4d\x18", "lz4" },
    };
    char magic[SELFMAG] = { 0 };
    if (pread(fd, magic, sizeof magic, (off_t)offset) == 0)
        return error_new(ERROR_INVALID, "%s is not an ELF file: it is empty", name);
    if (memcmp(magic, ELFMAG, SELFMAG) == 0)
        return error_new(ERROR_INVALID, "%s is truncated or has a damaged ELF header", name);
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        if (memcmp(magic, packers[i].magic, strlen(packers[i].magic)) == 0)
            return error_new(ERROR_INVALID,
                             "%s is not an ELF file: it is compressed; unpack it with %s -d", name,
                             packers[i].program);
    }
    return error_new(ERROR_INVALID, "%s is not an ELF file", name);
}

static Elf *begin_mapped(int fd, struct elf_file *file)
{
    size_t size = (size_t)file->status.st_size;
    char *bytes = file->offset < size
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return NULL;
    file->mapping = (uint8_t *)bytes;
    file->mapping_size = size;
    file->on_disk = (struct span){ (uintptr_t)bytes, (uintptr_t)bytes + size };
    return elf_memory(bytes + file->offset, size - (size_t)file->offset);
}

struct error *elf_file_at(int fd, uint64_t offset, const char *name, struct elf_file *file)
{
    elf_version(EV_CURRENT);
    AUTO_ELF_FILE struct elf_file opened = { .offset = offset };
    fstat(fd, &opened.status);
    opened.elf = begin_mapped(fd, &opened);
    if (!opened.mapping &&
        !offset) /* Without overcommitting, a large core can only be read-only. */
        opened.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(opened.elf) != ELF_K_ELF)
        return explain_not_elf(fd, offset, name);
    if (!is_little_endian(opened.elf))
        return error_new(ERROR_UNSUPPORTED, "%s is big-endian, which dwstub cannot read", name);
    /* A thousand libraries must not need a thousand descriptors. */
    if (!opened.mapping && elf_cntl(opened.elf, ELF_C_FDREAD) != 0)
        return error_new(ERROR_INVALID, "cannot read %s: %s", name, elf_errmsg(-1));
    *file = opened;
    opened = (struct elf_file){ 0 };
    return NULL;
}

struct error *elf_file_from_fd(int fd, const char *name, struct elf_file *file)
{
    return elf_file_at(fd, 0, name, file);
}

struct error *elf_file_open(int root, const char *path, struct elf_file *file)
{
    AUTO_CLOSE int fd = -1;
    TRY(rootpath_open(root, path, &fd));
    return elf_file_from_fd(fd, path, file);
}

bool elf_file_from_bytes(void *image, size_t size, struct elf_file *file)
{
    elf_version(EV_CURRENT);
    *file = (struct elf_file){ .elf = elf_memory(image, size), .image = image };
    if (elf_kind(file->elf) == ELF_K_ELF && is_little_endian(file->elf))
        return true;
    elf_file_close(file);
    return false;
}

/* Section headers are not loaded, so a copy from memory must not claim to have any. */
static void forget_sections(void *image)
{
    if (((const uint8_t *)image)[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

bool elf_file_from_memory(struct view *view, const struct elf_headers *headers, uint64_t bias,
                          struct elf_file *file)
{
    size_t size = sizeof(Elf64_Ehdr);
    const GElf_Phdr *end = headers->segments + headers->segment_count;
    for (const GElf_Phdr *segment = headers->segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset > ELF_IMAGE_MAX_SIZE ||
            segment->p_filesz > ELF_IMAGE_MAX_SIZE - segment->p_offset)
            return false;
        size = MAX(size, segment->p_offset + segment->p_filesz);
    }
    AUTO_FREE uint8_t *image = xcalloc(1, size);
    for (const GElf_Phdr *segment = headers->segments; segment < end; segment++) {
        if (segment->p_type == PT_LOAD &&
            !view_read(view, bias + segment->p_vaddr, image + segment->p_offset, segment->p_filesz))
            return false;
    }
    forget_sections(image);
    return elf_file_from_bytes(TAKE(image), size, file);
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    free(file->image);
    if (file->mapping)
        munmap(file->mapping, file->mapping_size);
    *file = (struct elf_file){ 0 };
}

/* A build id does not change when a file is stripped or rewritten, and some builds have none. */
char *elf_file_identity(const struct elf_file *file)
{
    const struct stat *status = &file->status;
    if (!status->st_size)
        return NULL;
    struct buffer text = { 0 };
    struct build_id id = elf_build_id(file->elf);
    build_id_write(&id, &text);
    buffer_printf(&text, " %ju %ju %jd %jd.%ld %jd.%ld %ju", (uintmax_t)status->st_dev,
                  (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                  (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                  (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
                  (uintmax_t)file->offset);
    return buffer_take(&text);
}

/* Its neighbours may have been written to, so only whole pages go. */
void elf_file_drop_pages(const struct elf_file *file, const void *contents, size_t size)
{
    uint64_t page = (uint64_t)getpagesize();
    uint64_t start = roundup(MAX((uintptr_t)contents, file->on_disk.start), page);
    uint64_t end = MIN((uintptr_t)contents + size, file->on_disk.end) / page * page;
    if (start < end)
        madvise(file->mapping + (start - (uintptr_t)file->mapping), end - start, MADV_DONTNEED);
}

struct error *elf_check_complete(Elf *elf, const char *name)
{
    GElf_Ehdr header;
    size_t size = 0;
    if (!gelf_getehdr(elf, &header) || !elf_rawfile(elf, &size))
        return error_new(ERROR_INVALID, "%s has a damaged ELF header", name);
    uint64_t needed = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    if (needed <= size)
        return NULL;
    return error_new(ERROR_INVALID, "%s is truncated: it has %zu of %ju bytes; copy it again", name,
                     size, (uintmax_t)needed);
}

bool elf_headers_of(Elf *elf, struct elf_headers *headers)
{
    GElf_Ehdr header;
    size_t count;
    *headers = (struct elf_headers){ 0 };
    if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count) != 0 ||
        count < header.e_phnum) /* libelf counts only those that a truncated file still has. */
        return false;
    AUTO_FREE GElf_Phdr *segments = xcalloc(count, sizeof *segments);
    for (size_t i = 0; i < count; i++) {
        if (!gelf_getphdr(elf, (int)i, &segments[i]))
            return false;
    }
    *headers = (struct elf_headers){
        .type = header.e_type,
        .machine = header.e_machine,
        .address_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
        .entry = header.e_entry,
        .segments = TAKE(segments),
        .segment_count = count,
        .build_id = elf_build_id(elf),
    };
    return true;
}

bool elf_headers_in_memory(struct view *view, uint64_t address, struct elf_headers *headers)
{
    AUTO_FREE uint8_t *page = xmalloc(SMALLEST_PAGE_SIZE);
    if (!view_read(view, address, page, SMALLEST_PAGE_SIZE))
        return false;
    forget_sections(page);
    AUTO_ELF_FILE struct elf_file file = { 0 };
    return elf_file_from_bytes(TAKE(page), SMALLEST_PAGE_SIZE, &file) &&
           elf_headers_of(file.elf, headers);
}

void elf_headers_free(struct elf_headers *headers)
{
    free(headers->segments);
    *headers = (struct elf_headers){ 0 };
}

bool elf_same_layout(const struct elf_headers *first, const struct elf_headers *second)
{
    return first->machine == second->machine && first->segment_count == second->segment_count &&
           memcmp(first->segments, second->segments, first->segment_count * sizeof(GElf_Phdr)) == 0;
}

struct error *elf_refuse_machine(const struct elf_headers *headers, const char *name)
{
    const char *machine = dwelf_elf_e_machine_string(headers->machine);
    return error_new(ERROR_UNSUPPORTED,
                     "%s is for %s (%u-bit); dwstub supports x86-64, i386, AArch64 and ARM", name,
                     machine ? machine : "an unknown architecture", headers->address_size * 8U);
}

const GElf_Phdr *elf_headers_segment(const struct elf_headers *headers, uint32_t type)
{
    for (size_t i = 0; i < headers->segment_count; i++) {
        if (headers->segments[i].p_type == type)
            return &headers->segments[i];
    }
    return NULL;
}

uint64_t elf_bias_at(const struct elf_headers *headers, uint64_t start)
{
    const GElf_Phdr *first = elf_headers_segment(headers, PT_LOAD);
    return first ? start - (first->p_vaddr - first->p_offset) : start;
}

struct build_id elf_build_id(Elf *elf)
{
    struct build_id id = { 0 };
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size > 0 && size <= BUILD_ID_MAX_SIZE) {
        id.size = (size_t)size;
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

void build_id_write(const struct build_id *id, struct buffer *out)
{
    for (size_t i = 0; i < id->size; i++)
        buffer_add_hex(out, id->bytes[i], 2);
}

bool build_id_equal(const struct build_id *first, const struct build_id *second)
{
    return first->size == second->size && memcmp(first->bytes, second->bytes, first->size) == 0;
}

static bool section_name_matches(const char *found, const char *wanted)
{
    return strcmp(found, wanted) == 0 || (strncmp(found, ".zdebug", strlen(".zdebug")) == 0 &&
                                          strcmp(found + 2, wanted + 1) == 0);
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && section_name_matches(found, name))
            return section;
    }
    return NULL;
}

Elf_Data *elf_section_data(Elf *elf, const char *name)
{
    GElf_Shdr header = { 0 };
    Elf_Data *data = elf_getdata(elf_section(elf, name, &header), NULL);
    return data && data->d_buf && !(header.sh_flags & SHF_COMPRESSED) ? data : NULL;
}

const GElf_Phdr *elf_segment_at(const struct elf_headers *headers, uint64_t address)
{
    for (size_t i = 0; i < headers->segment_count; i++) {
        const GElf_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const uint8_t *elf_bytes_at(Elf *elf, const struct elf_headers *headers, uint64_t address,
                            size_t *size)
{
    size_t file_size;
    const char *bytes = elf_rawfile(elf, &file_size);
    const GElf_Phdr *segment = elf_segment_at(headers, address);
    if (!bytes || !segment)
        return NULL;
    uint64_t inside = address - segment->p_vaddr, offset = segment->p_offset + inside;
    if (inside >= segment->p_filesz || offset >= file_size)
        return NULL;
    *size = MIN(segment->p_filesz - inside, file_size - offset);
    return (const uint8_t *)bytes + offset;
}
