#include "dwarf/file/inflate.h"

#include <libdeflate.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/alloc.h"

enum {
    COMPRESSION_ZSTD = 2,     /* ELFCOMPRESS_ZSTD, which older headers lack. */
    DEFLATE_MAX_RATIO = 1032, /* The format can do no better. */
    WORTH_A_THREAD = 256 << 10,
    HUGE_PAGE_SIZE = 2 << 20,
};

/* Those that are read. Macros and indexes of names are not, and can be as large as all of these. */
static const char *const wanted_sections[] = {
    ".debug_info",     ".debug_types",       ".debug_abbrev", ".debug_aranges", ".debug_str",
    ".debug_line_str", ".debug_str_offsets", ".debug_addr",   ".debug_ranges",  ".debug_rnglists",
    ".debug_loc",      ".debug_loclists",    ".debug_line",   ".debug_frame",   ".gnu_debugaltlink",
};

/* A section on its way into the copy. */
struct part {
    uint32_t name, type;
    const uint8_t *stored;
    size_t stored_size, size;
    bool is_deflated, is_damaged;
    uint8_t *place;
};

struct inflation_plan {
    GElf_Ehdr header;
    struct part parts[1 + COUNT_OF(wanted_sections)]; /* The sections' names come first. */
    size_t count;
    uint8_t *image;
    size_t image_size;
    bool is_damaged;
};

static struct error *damaged(const char *name)
{
    return error_new(ERROR_INVALID, "the compressed debug information of %s is damaged", name);
}

static struct error *refuse_zstd(const char *name)
{
    return error_new(ERROR_UNSUPPORTED,
                     "the debug information of %s is compressed with zstd, which this libdw "
                     "cannot read; convert it with objcopy --compress-debug-sections=zlib",
                     name);
}

static struct error *add_part(struct inflation_plan *plan, Elf *elf, Elf_Scn *section,
                              const char *name)
{
    GElf_Chdr packing;
    bool is_packed = gelf_getchdr(section, &packing);
    bool is_deflated = is_packed && packing.ch_type == ELFCOMPRESS_ZLIB;
    if (is_packed && !is_deflated && elf_compress(section, 0, 0) < 0)
        return packing.ch_type == COMPRESSION_ZSTD ? refuse_zstd(name) : damaged(name);
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || !gelf_getshdr(section, &header) ||
        (!is_deflated && (header.sh_flags & SHF_COMPRESSED)))
        return NULL; /* As good as absent, as it is to libdw. */
    if (is_deflated && packing.ch_size / DEFLATE_MAX_RATIO > data->d_size)
        return damaged(name);
    size_t skipped = is_deflated ? gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT) : 0;
    plan->parts[plan->count++] = (struct part){
        .name = header.sh_name,
        .type = header.sh_type,
        .stored = (const uint8_t *)data->d_buf + skipped,
        .stored_size = data->d_size - skipped,
        .size = is_deflated ? packing.ch_size : data->d_size,
        .is_deflated = is_deflated,
    };
    return NULL;
}

static struct error *make_plan(struct inflation_plan *plan, Elf *elf, const char *name)
{
    size_t names;
    if (!gelf_getehdr(elf, &plan->header) || elf_getshdrstrndx(elf, &names) != 0)
        return damaged(name);
    TRY(add_part(plan, elf, elf_getscn(elf, names), name));
    for (size_t i = 0; i < COUNT_OF(wanted_sections); i++) {
        Elf_Scn *section = elf_section(elf, wanted_sections[i], NULL);
        if (section)
            TRY(add_part(plan, elf, section, name));
    }
    return NULL;
}

/* With huge pages, ten megabytes take five page faults in place of thousands. */
static uint8_t *allocate_image(size_t size)
{
    void *image;
    if (size < HUGE_PAGE_SIZE)
        return xmalloc(size);
    if (posix_memalign(&image, HUGE_PAGE_SIZE, size) != 0)
        return NULL;
    madvise(image, size - size % HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    return image;
}

/* The section headers follow the ELF header, and the first of them stands for no section. */
#define WRITE_HEADERS(Class, plan, image)                                   \
    do {                                                                    \
        Class##_Ehdr *header = (Class##_Ehdr *)(image);                     \
        Class##_Shdr *sections = (Class##_Shdr *)(header + 1);              \
        *header = (Class##_Ehdr){ .e_type = (plan)->header.e_type,          \
                                  .e_machine = (plan)->header.e_machine,    \
                                  .e_version = EV_CURRENT,                  \
                                  .e_shoff = sizeof *header,                \
                                  .e_ehsize = sizeof *header,               \
                                  .e_shentsize = sizeof *sections,          \
                                  .e_shnum = (uint16_t)(1 + (plan)->count), \
                                  .e_shstrndx = 1 };                        \
        memcpy(header->e_ident, (plan)->header.e_ident, EI_NIDENT);         \
        sections[0] = (Class##_Shdr){ 0 };                                  \
        for (size_t i = 0; i < (plan)->count; i++) {                        \
            const struct part *part = &(plan)->parts[i];                    \
            sections[1 + i] = (Class##_Shdr){                               \
                .sh_name = part->name,                                      \
                .sh_type = part->type,                                      \
                .sh_offset = (Class##_Off)(part->place - (image)),          \
                .sh_size = (Class##_Off)part->size,                         \
            };                                                              \
        }                                                                   \
    } while (0)

/* Gives each part its place in a new image, which has its headers. False if memory is short. */
static bool lay_out(struct inflation_plan *plan)
{
    size_t start = sizeof(Elf64_Ehdr) + (1 + plan->count) * sizeof(Elf64_Shdr);
    bool is_64 = plan->header.e_ident[EI_CLASS] == ELFCLASS64;
    plan->image_size = start;
    for (size_t i = 0; i < plan->count; i++)
        plan->image_size += plan->parts[i].size;
    plan->image = is_64 || plan->image_size <= UINT32_MAX ? allocate_image(plan->image_size) : NULL;
    if (!plan->image)
        return false;
    for (size_t i = 0; i < plan->count; start += plan->parts[i++].size)
        plan->parts[i].place = plan->image + start;
    if (is_64)
        WRITE_HEADERS(Elf64, plan, plan->image);
    else
        WRITE_HEADERS(Elf32, plan, plan->image);
    return true;
}

static void *fill_part(void *argument)
{
    struct part *part = argument;
    if (!part->is_deflated) {
        memcpy(part->place, part->stored, part->size);
        return NULL;
    }
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    part->is_damaged =
        !inflater || libdeflate_zlib_decompress(inflater, part->stored, part->stored_size,
                                                part->place, part->size, NULL) != 0;
    libdeflate_free_decompressor(inflater);
    return NULL;
}

/* The largest, .debug_info, is about half of the work, so a second thread takes that one. */
static void fill_parts(void *argument)
{
    struct inflation_plan *plan = argument;
    struct part *largest = plan->parts, *end = plan->parts + plan->count;
    for (struct part *part = plan->parts; part < end; part++)
        largest = part->size > largest->size ? part : largest;
    pthread_t helper;
    bool has_helper =
        largest->size >= WORTH_A_THREAD && pthread_create(&helper, NULL, fill_part, largest) == 0;
    for (struct part *part = plan->parts; part < end; part++) {
        if (part != largest || !has_helper)
            fill_part(part);
    }
    if (has_helper)
        pthread_join(helper, NULL);
    for (struct part *part = plan->parts; part < end; part++)
        plan->is_damaged |= part->is_damaged;
}

static bool has_deflated_part(const struct inflation_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->parts[i].is_deflated)
            return true;
    }
    return false;
}

static struct error *start_inflating(struct inflation *inflation, Elf *elf, const char *name)
{
    AUTO_FREE struct inflation_plan *plan = NEW(struct inflation_plan);
    TRY(make_plan(plan, elf, name));
    if (!has_deflated_part(plan))
        return NULL;
    if (!lay_out(plan))
        return error_new(ERROR_LIMIT,
                         "the debug information of %s needs %zu MiB, which is more than there is",
                         name, plan->image_size >> 20);
    inflation->plan = TAKE(plan);
    inflation->call = slow_call_start(fill_parts, inflation->plan);
    return NULL;
}

struct error *inflate_debug_sections(struct inflation *inflation, Elf *elf, const char *name)
{
    TRY(slow_work_check());
    if (!inflation->plan)
        TRY(start_inflating(inflation, elf, name));
    if (!inflation->call)
        return NULL;
    while (!slow_call_wait(inflation->call))
        TRY(slow_work_check());
    inflation->call = NULL;
    struct inflation_plan *plan = inflation->plan;
    if (plan->is_damaged ||
        !elf_file_from_bytes(TAKE(plan->image), plan->image_size, &inflation->copy))
        return damaged(name);
    return NULL;
}

void inflation_free(struct inflation *inflation)
{
    elf_file_close(&inflation->copy);
    if (inflation->plan)
        free(inflation->plan->image);
    free(inflation->plan);
}

void make_blank_debug_file(struct elf_file *file)
{
    static const uint8_t names[] = "\0.debug_line";
    struct inflation_plan plan = {
        .header.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                            EV_CURRENT },
        .parts = { { .type = SHT_STRTAB, .stored = names, .size = sizeof names },
                   { .name = 1, .type = SHT_PROGBITS, .stored = names, .size = 1 } },
        .count = 2,
    };
    if (lay_out(&plan)) {
        fill_parts(&plan);
        elf_file_from_bytes(plan.image, plan.image_size, file);
    }
}
