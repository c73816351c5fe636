/* The pass over the whole file. */
#include "dwarf/where/entrances.h"

#include "base/path.h"
#include "base/slow.h"
#include "dwarf/file/elffile.h"
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/handlers.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/rseq.h"

enum {
    PIECE_SIZE = 1 << 20, /* Of the work between two chances to cancel it. */
    PIECE_OVERLAP = INSTRUCTION_MAX_SIZE,
};

static const uint64_t IMAGE_MAX_SIZE = UINT64_C(4) << 30;

static void add_reference(void *context, uint64_t address, enum reference_kind kind)
{
    struct entrances *entrances = context;
    bitset_add(&entrances->pointed, address);
    if (kind != REFERENCE_BRANCH)
        bitset_add(&entrances->named, address);
    if (kind == REFERENCE_RELATIVE)
        bitset_add(&entrances->taken, address);
}

/* Pointers, the addends of relocations and the values of dynamic symbols are all such words. */
static void add_words(struct entrances *entrances, const struct code *piece)
{
    uint64_t word, bias = module_bias(entrances->module);
    for (size_t at = -piece->address % sizeof word; at + sizeof word <= piece->size;
         at += sizeof word) {
        memcpy(&word, piece->bytes + at, sizeof word);
        add_reference(entrances, bias + word, REFERENCE_CONSTANT);
    }
}

static struct code contents_of(struct module *module, const GElf_Phdr *segment)
{
    uint64_t start = module_bias(module) + segment->p_vaddr;
    return code_in(module, (struct span){ start, start + segment->p_filesz });
}

static void add_segment(struct entrances *entrances, const GElf_Phdr *segment)
{
    struct code all = contents_of(entrances->module, segment);
    for (size_t at = 0; at < all.size && !slow_work_cancelled(); at += PIECE_SIZE) {
        struct code piece = { all.address + at, all.bytes + at,
                              .size = MIN(all.size - at, PIECE_SIZE + PIECE_OVERLAP) };
        add_words(entrances, &piece);
        if (segment->p_flags & PF_X)
            entrances->arch->scan(&piece, entrances->fixed_end, add_reference, entrances);
    }
}

uint64_t entrances_table_target(const struct entrances *entrances, uint64_t table, size_t index)
{
    size_t size = 0;
    const uint8_t *entry =
        module_file_bytes(entrances->module, table + index * sizeof(int32_t), &size);
    if (!entry || size < sizeof(int32_t))
        return 0;
    uint64_t target = table + (uint64_t)sign_extend(load_le(entry, sizeof(int32_t)), 32);
    return span_holds(entrances->code, target) ? target : 0;
}

/* Whatever has its address taken is read as a switch's table, up to the next such thing. That needs
 * no knowledge of the jump, and finds the cases that lie in a cold part. */
static void add_tables(struct entrances *entrances)
{
    const struct bitset *taken = &entrances->taken;
    for (uint64_t table = taken->first; bitset_next(taken, &table) && !slow_work_cancelled();
         table++) {
        uint64_t target;
        for (size_t i = 0; (!i || !bitset_has(taken, table + i * sizeof(int32_t))) &&
                           (target = entrances_table_target(entrances, table, i));
             i++)
            bitset_add(&entrances->pointed, target);
    }
}

static void add_symbols(struct entrances *entrances)
{
    size_t count;
    const struct symbol *symbols = symbols_in_file(entrances->module, &count);
    uint64_t bias = module_bias(entrances->module);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].type != STT_TLS)
            add_reference(entrances, bias + symbols[i].address, REFERENCE_CONSTANT);
}

static void add_landing_pads(struct entrances *entrances)
{
    AUTO_ARRAY UT_array pads = ARRAY_OF(uint64_t);
    struct cfi_entry entry;
    for (uint64_t offset = 0; cfi_walk_eh_frame(entrances->module, &offset, &entry);) {
        if (!handlers_landing_pads(entrances->module, &entry, &pads))
            bitset_add_run(&entrances->opaque, entry.start, entry.end - entry.start);
        ARRAY_EACH(uint64_t, pad, &pads)
            bitset_add(&entrances->pointed, *pad);
        utarray_clear(&pads);
    }
}

static bool has_text_relocations(struct module *module)
{
    const GElf_Phdr *segment = module_segment(module, PT_DYNAMIC);
    struct code table = segment ? contents_of(module, segment) : (struct code){ 0 };
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= table.size; at += sizeof entry) {
        memcpy(&entry, table.bytes + at, sizeof entry);
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    }
    return false;
}

/* From the first to the last byte that the file has of the segments with these flags. */
static struct span span_of(struct module *module, const struct elf_headers *headers, unsigned flags)
{
    struct span span = { UINT64_MAX, 0 };
    for (size_t i = 0; i < headers->segment_count; i++) {
        const GElf_Phdr *segment = &headers->segments[i];
        struct code contents = contents_of(module, segment);
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags && contents.size)
            span = (struct span){ MIN(span.start, contents.address),
                                  MAX(span.end, contents.address + contents.size) };
    }
    return span;
}

struct cache {
    struct entrances entrances;
    bool is_complete;
};

static void release(void *cache)
{
    struct entrances *entrances = &((struct cache *)cache)->entrances;
    bitset_free(&entrances->taken);
    bitset_free(&entrances->named);
    bitset_free(&entrances->watched);
    bitset_free(&entrances->branched);
    bitset_free(&entrances->pointed);
    bitset_free(&entrances->opaque);
    bitset_free(&entrances->filler);
    bitset_free(&entrances->surveyed);
    *entrances = (struct entrances){ 0 };
}

/* A stripped static program does not tell. */
static bool may_handle_faults(struct module *module)
{
    return !module_section_span(module, ".dynstr").end ||
           (code_has_function(module, "sigaction") && !path_is_c_library(module_path(module)));
}

static bool scan_file(struct module *module, struct entrances *entrances)
{
    AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
    if (!module_elf(module) || !elf_headers_of(module_elf(module), &headers))
        return false;
    struct span image = span_of(module, &headers, 0), code = span_of(module, &headers, PF_X);
    if (code.start >= code.end || image.end - image.start > IMAGE_MAX_SIZE)
        return false;
    uint64_t size = code.end - code.start;
    *entrances = (struct entrances){
        .module = module,
        .arch = module_arch(module)->windows,
        .fixed_end = headers.type == ET_EXEC ? code.end : 0,
        .has_text_relocations = has_text_relocations(module),
        .has_rseq = utarray_len(rseq_sections(module)),
        .code = code,
        .taken = bitset_of(image.start, image.end - image.start),
        .named = bitset_of(code.start, may_handle_faults(module) ? size : 0),
        .watched = bitset_of(code.start, size),
        .branched = bitset_of(code.start, size),
        .pointed = bitset_of(code.start, size),
        .opaque = bitset_of(code.start, size),
        .filler = bitset_of(code.start, size),
        .surveyed = bitset_of(code.start, size),
    };
    for (size_t i = 0; i < headers.segment_count; i++)
        if (headers.segments[i].p_type == PT_LOAD)
            add_segment(entrances, &headers.segments[i]);
    add_tables(entrances);
    add_symbols(entrances);
    add_landing_pads(entrances);
    return !slow_work_cancelled();
}

struct entrances *entrances_of(struct module *module)
{
    static const struct module_cache kind = { sizeof(struct cache), release };
    if (!module || !module_arch(module) || !module_arch(module)->windows)
        return NULL;
    struct cache *cache = module_cache(module, &kind);
    if (!cache->is_complete) {
        release(cache);
        cache->is_complete = scan_file(module, &cache->entrances);
    }
    return cache->is_complete ? &cache->entrances : NULL;
}
