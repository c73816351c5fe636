#include "dwarf/where/code_map.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/slow.h"
#include "dwarf/module/mapping.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/lines.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/cfientry.h"
#include "dwarf/where/rseq.h"

enum {
    MARKS_OF_A_KNOWN_BYTE = MARK_START | MARK_INSIDE | MARK_DATA,
    PADDING_MAX_COUNT = 2, /* Of the instructions that align constants. */
};

struct code_map {
    struct module *module;
    struct span span;
    bool is_thumb;
    bool has_computed_jump;
    uint8_t *marks;
    size_t instruction_count;
};

struct instruction_shape code_shape_at(struct module *module, uint64_t address, bool is_thumb)
{
    const struct arch *arch = module_arch(module);
    struct code code = { .address = address, .trap = arch_trap_for(arch, is_thumb) };
    code.bytes = module_file_bytes(module, address, &code.size);
    return code.bytes && !slow_work_cancelled() ? arch->measure(&code)
                                                : (struct instruction_shape){ 0 };
}

static unsigned marks_at(const struct code_map *map, uint64_t address)
{
    return map->marks[address - map->span.start];
}

static void mark(struct code_map *map, uint64_t start, uint64_t size, enum code_mark added)
{
    for (uint64_t at = start; at - start < size && span_holds(map->span, at); at++)
        map->marks[at - map->span.start] |= (uint8_t)added;
}

/* One that cannot be decoded still begins here. */
static struct instruction_shape add_instruction(struct code_map *map, uint64_t address,
                                                bool is_thumb)
{
    struct instruction_shape shape = code_shape_at(map->module, address, is_thumb);
    mark(map, address, 1, MARK_START);
    mark(map, address + 1, shape.size ? shape.size - 1 : 0, MARK_INSIDE);
    mark(map, shape.data_address, shape.data_size, MARK_DATA);
    mark(map, shape.data_address, 1, MARK_TAKEN);
    map->instruction_count++;
    map->has_computed_jump |= shape.is_computed_jump;
    return shape;
}

/* Where mapping symbols tell code from data, there is no need to follow paths. */
static void add_mapped_runs(struct code_map *map)
{
    struct mapping run;
    for (uint64_t at = map->span.start;
         at < map->span.end && (run = mapping_at(map->module, at)).kind; at = run.span.end) {
        uint64_t end = MIN(run.span.end, map->span.end);
        if (run.kind == MAPPING_DATA)
            mark(map, at, end - at, MARK_DATA);
        for (size_t size = 1; run.kind != MAPPING_DATA && size && at < end; at += size)
            size = add_instruction(map, at, run.kind == MAPPING_THUMB).size;
    }
}

static void add_table(struct code_map *map, const struct instruction_shape *shape,
                      UT_array *branches)
{
    size_t size = 0;
    const uint8_t *bytes = module_file_bytes(map->module, shape->data_address, &size);
    for (size_t at = 0; at < shape->data_size && shape->data_size <= size;
         at += shape->entry_size) {
        uint64_t target = shape->data_address + 2 * load_le(bytes + at, shape->entry_size);
        utarray_push_back(branches, &target);
    }
}

/* Decodes up to the end of a straight path, and appends the places that it branches to. */
static void add_path(struct code_map *map, uint64_t at, UT_array *branches)
{
    unsigned conditional = 0, since_call = PADDING_MAX_COUNT + 1;
    while (span_holds(map->span, at) && !(marks_at(map, at) & (MARK_START | MARK_DATA))) {
        if (since_call <= PADDING_MAX_COUNT && marks_at(map, at) & MARK_LOADED)
            return;
        struct instruction_shape shape = add_instruction(map, at, map->is_thumb);
        bool calls_inside =
            shape.call_target != map->span.start && span_holds(map->span, shape.call_target);
        if (shape.jump_target || calls_inside)
            utarray_push_back(branches, calls_inside ? &shape.call_target : &shape.jump_target);
        if (shape.entry_size)
            add_table(map, &shape, branches);
        /* Where calls push, such a call is also a way to find data, which follows it. */
        bool finds_data = calls_inside && !module_arch(map->module)->link_register_name;
        if (!shape.size || ((shape.ends_path || finds_data) && !conditional))
            return;
        conditional = conditional ? conditional - 1 : shape.predicates;
        since_call = shape.may_not_return ? 0 : since_call + 1;
        at += shape.size;
    }
}

static void add_paths_from(struct code_map *map, uint64_t address)
{
    AUTO_ARRAY UT_array branches = ARRAY_OF(uint64_t);
    add_path(map, address, &branches);
    for (size_t i = 0; i < utarray_len(&branches); i++)
        add_path(map, *ARRAY_AT(uint64_t, &branches, i), &branches);
}

static uint64_t end_of_gap(const struct code_map *map, uint64_t at)
{
    while (at < map->span.end && !(marks_at(map, at) & MARKS_OF_A_KNOWN_BYTE))
        at++;
    return at;
}

/* Whether it decodes to its very end, with no sign of being a table. */
static bool reads_as_code(const struct code_map *map, struct span gap)
{
    for (uint64_t at = gap.start; at < gap.end; at++)
        if (marks_at(map, at) & MARK_TAKEN)
            return false;
    uint64_t at = gap.start;
    for (size_t size = 1; size && at < gap.end; at += size)
        size = code_shape_at(map->module, at, map->is_thumb).size;
    return at == gap.end;
}

static bool begins_line(const struct code_map *map, uint64_t address)
{
    return line_rows_from(map->module, address).count > 0;
}

static bool is_any_place(const struct code_map *map UNUSED, uint64_t address UNUSED)
{
    return true;
}

/* Decodes straight through a gap, and starts paths at the instructions that `is_code` accepts. */
static void add_paths_in(struct code_map *map, struct span gap,
                         bool (*is_code)(const struct code_map *, uint64_t))
{
    size_t size = 1;
    for (uint64_t at = gap.start; size && at < gap.end; at += size) {
        if (!(marks_at(map, at) & MARKS_OF_A_KNOWN_BYTE) && is_code(map, at))
            add_paths_from(map, at);
        size = code_shape_at(map->module, at, map->is_thumb).size;
    }
}

/* Moves `gap` on to the next run of bytes of which nothing is known. */
static bool next_gap(const struct code_map *map, struct span *gap)
{
    gap->start = MAX(gap->end, map->span.start);
    while (gap->start < map->span.end && marks_at(map, gap->start) & MARKS_OF_A_KNOWN_BYTE)
        gap->start++;
    gap->end = end_of_gap(map, gap->start);
    return gap->start < gap->end;
}

static void add_abort_handlers(struct code_map *map)
{
    const UT_array *sections = rseq_sections(map->module);
    for (size_t i = spans_rank(sections, map->span.start - 1);
         i < spans_rank(sections, map->span.end); i++) {
        uint64_t handler = ARRAY_AT(struct rseq_section, sections, i)->abort;
        mark(map, handler - RSEQ_SIGNATURE_SIZE, RSEQ_SIGNATURE_SIZE, MARK_DATA);
        add_paths_from(map, handler);
    }
}

/* Guesses that gaps are the cases of a switch. In 32-bit code it is not always seen that a table's
 * address is taken, so there an unwind entry must show that a compiler was at work. */
static void add_cases(struct code_map *map)
{
    struct cfi_entry entry;
    if (module_arch(map->module)->address_size < 8 &&
        !(cfi_find_entry(map->module, map->span.start, &entry) && entry.in_eh_frame))
        return;
    for (struct span gap = { 0 }; next_gap(map, &gap);)
        if (reads_as_code(map, gap))
            add_paths_in(map, gap, is_any_place);
}

/* ARM's compilers put constants straight after a call that never returns, and the path that loads
 * them may be found later, or not at all. */
static void find_loads(struct code_map *map)
{
    for (uint64_t at = map->span.start; at < map->span.end;) {
        struct instruction_shape shape = { 0 };
        if (!(marks_at(map, at) & MARK_LOADED))
            shape = code_shape_at(map->module, at, map->is_thumb);
        mark(map, shape.data_address, shape.data_size ?: sizeof(uint32_t), MARK_LOADED);
        at += shape.size ?: 2;
    }
}

static void add_all_paths(struct code_map *map)
{
    struct cfi_entry entry;
    if (module_arch(map->module)->has_thumb_bit)
        find_loads(map);
    add_paths_from(map, map->span.start);
    add_abort_handlers(map);
    for (struct span gap = { 0 }; next_gap(map, &gap);)
        add_paths_in(map, gap, begins_line);
    if (map->has_computed_jump ||
        (cfi_find_entry(map->module, map->span.start, &entry) && entry.has_handlers))
        add_cases(map);
}

/* What is kept of a map. */
struct function_marks {
    uint64_t size;
    uint8_t *marks;
};

static struct code_map map_of(struct module *module, struct span function, bool is_thumb)
{
    static const struct memo_kind kind = { sizeof(struct function_marks) };
    bool is_new;
    struct function_marks *known =
        shared_record(module, &kind, function.start - module_bias(module), &is_new);
    uint64_t size = MIN(function.end - function.start, FUNCTION_MAX_SIZE);
    struct code_map map = { module,
                            { function.start, function.start + MAX(size, known->size) },
                            is_thumb,
                            .marks = known->marks };
    if (size > known->size) { /* A symbol and an unwind entry may begin together and end apart. */
        map.marks = arena_alloc(shared_arena(module), size);
        (mapping_at(module, function.start).kind ? add_mapped_runs : add_all_paths)(&map);
        if (!slow_work_cancelled())
            *known = (struct function_marks){ size, map.marks };
    }
    map.instruction_count = 0;
    return map;
}

unsigned code_marks_at(struct module *module, struct span function, bool is_thumb, uint64_t address)
{
    struct code_map map = map_of(module, function, is_thumb);
    return span_holds(map.span, address) ? marks_at(&map, address) : 0;
}

/* Works on a copy, so that being cancelled leaves no half-decoded path. */
static bool extend(struct code_map map, uint64_t entrance)
{
    uint8_t *kept = map.marks;
    size_t size = map.span.end - map.span.start;
    AUTO_FREE uint8_t *copy = map.marks = memcpy(xmalloc(size), kept, size);
    entrance ? add_paths_from(&map, entrance) : add_cases(&map);
    if (slow_work_cancelled())
        return false;
    memcpy(kept, copy, size);
    return map.instruction_count;
}

bool code_add_entrance(struct module *module, struct span function, bool is_thumb, uint64_t address)
{
    return !(code_marks_at(module, function, is_thumb, address) & MARK_START) &&
           extend(map_of(module, function, is_thumb), address);
}

bool code_add_cases(struct module *module, struct span function, bool is_thumb)
{
    return extend(map_of(module, function, is_thumb), 0);
}

uint64_t code_instruction_before(struct module *module, struct span function, uint64_t address)
{
    struct code_map map = map_of(module, function, false);
    for (uint64_t at = address - 1; span_holds(map.span, at) && address - at < INSTRUCTION_MAX_SIZE;
         at--) {
        if (marks_at(&map, at) & MARK_START)
            return at + code_shape_at(module, at, false).size == address ? at : 0;
    }
    return 0;
}

struct code code_in(struct module *module, struct span span)
{
    struct code code = { .address = span.start };
    code.bytes = module_file_bytes(module, span.start, &code.size);
    code.size = code.bytes ? MIN(code.size, span.end - span.start) : 0;
    return code;
}

/* A Go program may hold C too. Only that has entries in .eh_frame. */
bool code_is_go(struct module *module, uint64_t address)
{
    Dwarf_Die unit;
    struct cfi_entry entry;
    if (unit_at(module, address, &unit))
        return dwarf_srclang(&unit) == DW_LANG_Go;
    return module_section_span(module, ".go.buildinfo").end &&
           !(cfi_find_entry(module, address, &entry) && entry.in_eh_frame);
}

bool code_has_function(struct module *module, const char *name)
{
    struct code imports = code_in(module, module_section_span(module, ".dynstr"));
    return (imports.size && memmem(imports.bytes, imports.size, name, strlen(name) + 1)) ||
           symbol_named(module, name);
}

struct code_marks code_marks_of(struct module *module, struct span function)
{
    if (!function.end)
        return (struct code_marks){ .marks = NULL };
    struct code_map map = map_of(module, function, false);
    return (struct code_marks){ map.span, map.marks };
}
