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

/* A section on its way into the copy. */
struct part {
    uint32_t name, type;
    const uint8_t *stored;
    size_t stored_size, size;
    bool is_deflated, is_damaged;
    bool continues; /* It is joined to the part before it, which has the same name. */
    uint8_t *place;
};

struct inflation_plan {
    uint8_t *image;
    size_t image_size;
    bool has_deflated, has_joined;
    size_t count;
    struct part parts[]; /* The sections' names come first. */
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
    bool continues = plan->count && plan->parts[plan->count - 1].name == header.sh_name;
    plan->parts[plan->count++] = (struct part){
        .name = header.sh_name,
        .type = header.sh_type,
        .stored = (const uint8_t *)data->d_buf + skipped,
        .stored_size = data->d_size - skipped,
        .size = is_deflated ? packing.ch_size : data->d_size,
        .is_deflated = is_deflated,
        .continues = continues,
    };
    plan->has_deflated |= is_deflated;
    plan->has_joined |= continues;
    return NULL;
}

/* Macros and indexes of names are never read, and can be as large as all the rest. */
static bool is_wanted(const char *name)
{
    return name && strstr(name, "debug") && !strstr(name, "_mac") && !strstr(name, "_pub") &&
           !strstr(name, "_names");
}

/* Free *plan even after an error. */
static struct error *make_plan(struct inflation_plan **plan, Elf *elf, const char *name)
{
    size_t names, count;
    if (elf_getshdrstrndx(elf, &names) != 0 || elf_getshdrnum(elf, &count) != 0)
        return damaged(name);
    *plan = xcalloc(1, sizeof **plan + (1 + count) * sizeof(struct part));
    TRY(add_part(*plan, elf, elf_getscn(elf, names), name));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        if (is_wanted(elf_strptr(elf, names, header.sh_name)))
            TRY(add_part(*plan, elf, section, name));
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

/* Gives each part its place in a new image, after the headers. False if memory is short. It is a
 * 64-bit file for any target, since DWARF has its own sizes of addresses. */
static bool lay_out(struct inflation_plan *plan)
{
    size_t start = sizeof(Elf64_Ehdr) + (1 + plan->count) * sizeof(Elf64_Shdr);
    plan->image_size = start;
    for (size_t i = 0; i < plan->count; i++)
        plan->image_size += plan->parts[i].size;
    if (!(plan->image = allocate_image(plan->image_size)))
        return false;
    Elf64_Ehdr *header = memset(plan->image, 0, start);
    Elf64_Shdr *first = (Elf64_Shdr *)(header + 1), *last = first; /* It stands for no section. */
    for (struct part *part = plan->parts; part < plan->parts + plan->count; start += part++->size) {
        part->place = plan->image + start;
        if (!part->continues)
            *++last = (Elf64_Shdr){ part->name, part->type, .sh_offset = start };
        last->sh_size += part->size;
    }
    *header = (Elf64_Ehdr){
        { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
        .e_version = EV_CURRENT,
        .e_shoff = sizeof *header,
        .e_shentsize = sizeof *first,
        .e_shnum = (uint16_t)(last - first + 1),
        .e_shstrndx = 1,
    };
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
}

/* Takes the image of a plan whose parts have been filled. */
static bool finish(struct inflation_plan *plan, struct elf_file *file)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->parts[i].is_damaged)
            return false;
    }
    return elf_file_from_bytes(TAKE(plan->image), plan->image_size, file);
}

static struct error *start_inflating(struct inflation *inflation, Elf *elf, const char *name)
{
    AUTO_FREE struct inflation_plan *plan = NULL;
    TRY(make_plan(&plan, elf, name));
    if (!plan->has_deflated)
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
    return finish(inflation->plan, &inflation->copy) ? NULL : damaged(name);
}

void inflation_free(struct inflation *inflation)
{
    elf_file_close(&inflation->copy);
    if (inflation->plan)
        free(inflation->plan->image);
    free(inflation->plan);
}

static bool make_at_once(struct inflation_plan *plan, struct elf_file *file)
{
    if (!lay_out(plan))
        return false;
    fill_parts(plan);
    bool is_made = finish(plan, file);
    free(plan->image);
    return is_made;
}

bool join_debug_sections(Elf *elf, struct elf_file *file)
{
    AUTO_FREE struct inflation_plan *plan = NULL;
    return !error_discard(make_plan(&plan, elf, "")) && plan && plan->has_joined &&
           make_at_once(plan, file);
}

void make_blank_debug_file(struct elf_file *file)
{
    static const uint8_t names[] = "\0.debug_line";
    AUTO_FREE struct inflation_plan *plan = xcalloc(1, sizeof *plan + 2 * sizeof(struct part));
    plan->parts[plan->count++] = (struct part){ 0, SHT_STRTAB, names, .size = sizeof names };
    plan->parts[plan->count++] = (struct part){ 1, SHT_PROGBITS, names, .size = 1 };
    make_at_once(plan, file);
}
