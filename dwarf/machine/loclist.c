#include "dwarf/machine/loclist.h"

#include "dwarf/file/elffile.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/memo.h"
#include "dwarf/reader.h"
#include "dwarf/source/die.h"
#include "dwarf/source/split.h"

enum {
    LLE_GNU_VIEW_PAIR = 9
};

/* What it takes to read a unit's locations. */
struct unit {
    struct expression format;
    Dwarf_Half version;
    uint8_t offset_size;
    bool is_split;
    uint64_t base_address;
    struct reader addresses; /* Its part of .debug_addr. */
    struct reader lists;     /* The whole section. */
    uint64_t lists_base;
};

static struct reader section_from(const Elf_Data *data, uint64_t offset)
{
    struct reader reader = data ? reader_of(data->d_buf, data->d_size) : reader_of(NULL, 0);
    read_bytes(&reader, offset);
    return reader;
}

static void find_sections(struct module *module, Dwarf_Die *die, Dwarf_Die *skeleton,
                          struct unit *unit)
{
    static const char *const names[2][2] = { { ".debug_loc", ".debug_loc.dwo" },
                                             { ".debug_loclists", ".debug_loclists.dwo" } };
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(die->cu));
    unit->lists = section_from(elf_section_data(elf, names[unit->version >= 5][unit->is_split]), 0);
    uint64_t header_size = unit->offset_size == 8 ? 20 : 12;
    unit->lists_base =
        unit->is_split ? header_size : die_number(die, DW_AT_loclists_base, header_size);

    uint64_t base =
        die_number(skeleton, DW_AT_addr_base, die_number(skeleton, DW_AT_GNU_addr_base, 0));
    unit->addresses = section_from(module_debug_section(module, ".debug_addr"), base);
}

static const struct unit *unit_of(struct module *module, Dwarf_CU *cu)
{
    static const struct memo_kind kind = { sizeof(struct unit) };
    bool is_new;
    struct unit *unit = shared_record(module, &kind, (uintptr_t)cu, &is_new);
    Dwarf_Die die;
    Dwarf_Die skeleton;
    if (!is_new ||
        !dwarf_cu_die(cu, &die, &unit->version, NULL, &unit->format.address_size,
                      &unit->offset_size, NULL, NULL) ||
        !split_skeleton_of(cu, &skeleton))
        return unit;
    unit->format.unit = cu;
    unit->format.from_llvm = die_producer_has(&die, "clang");
    unit->format.reference_size =
        unit->version == 2 ? unit->format.address_size : unit->offset_size;
    unit->is_split = skeleton.cu != cu;
    if (dwarf_lowpc(&skeleton, &unit->base_address) != 0)
        unit->base_address = 0;
    find_sections(module, &die, &skeleton, unit);
    return unit;
}

static bool table_entry(struct reader table, uint64_t index, size_t size, uint64_t *entry)
{
    read_bytes(&table, index > UINT32_MAX ? UINT64_MAX : index * size);
    *entry = read_unsigned(&table, size);
    return !table.failed;
}

bool unit_indexed_address(struct module *module, Dwarf_CU *cu, uint64_t index, uint64_t *address)
{
    const struct unit *unit = unit_of(module, cu);
    return table_entry(unit->addresses, index, unit->format.address_size, address);
}

struct list_reader {
    const struct unit *unit;
    struct reader bytes;
    uint64_t base;
    uint64_t start, end; /* Of the last ITEM_RANGE. */
};

enum item {
    ITEM_END,
    ITEM_OTHER,
    ITEM_RANGE, /* An expression follows this and the next. */
    ITEM_DEFAULT,
};

static uint64_t read_address(struct list_reader *list)
{
    return read_unsigned(&list->bytes, list->unit->format.address_size);
}

static uint64_t read_indexed_address(struct list_reader *list)
{
    const struct unit *unit = list->unit;
    uint64_t address;
    if (!table_entry(unit->addresses, read_uleb(&list->bytes), unit->format.address_size, &address))
        list->bytes.failed = true;
    return address;
}

static enum item read_address_pair(struct list_reader *list)
{
    uint64_t first = read_address(list);
    uint64_t second = read_address(list);
    if (first == low_bits(UINT64_MAX, 8U * list->unit->format.address_size)) {
        list->base = second;
        return ITEM_OTHER;
    }
    list->start = list->base + first;
    list->end = list->base + second;
    return first == 0 && second == 0 ? ITEM_END : ITEM_RANGE;
}

/* DWARF 5's entries. Split DWARF 4 has the first four, with a length of fixed size. */
static enum item read_tagged_item(struct list_reader *list)
{
    struct reader *bytes = &list->bytes;
    switch (read_byte(bytes)) {
    case DW_LLE_end_of_list:
        return ITEM_END;
    case DW_LLE_base_addressx:
        list->base = read_indexed_address(list);
        return ITEM_OTHER;
    case DW_LLE_startx_endx:
        list->start = read_indexed_address(list);
        list->end = read_indexed_address(list);
        return ITEM_RANGE;
    case DW_LLE_startx_length:
        list->start = read_indexed_address(list);
        list->end =
            list->start + (list->unit->version >= 5 ? read_uleb(bytes) : read_unsigned(bytes, 4));
        return ITEM_RANGE;
    case DW_LLE_offset_pair:
        list->start = list->base + read_uleb(bytes);
        list->end = list->base + read_uleb(bytes);
        return ITEM_RANGE;
    case DW_LLE_default_location:
        return ITEM_DEFAULT;
    case DW_LLE_base_address:
        list->base = read_address(list);
        return ITEM_OTHER;
    case DW_LLE_start_end:
        list->start = read_address(list);
        list->end = read_address(list);
        return ITEM_RANGE;
    case DW_LLE_start_length:
        list->start = read_address(list);
        list->end = list->start + read_uleb(bytes);
        return ITEM_RANGE;
    case LLE_GNU_VIEW_PAIR:
        read_uleb(bytes);
        read_uleb(bytes);
        return ITEM_OTHER;
    default:
        bytes->failed = true;
        return ITEM_END;
    }
}

static struct expression read_expression(struct list_reader *list)
{
    struct expression expression = list->unit->format;
    expression.size =
        list->unit->version >= 5 ? read_uleb(&list->bytes) : read_unsigned(&list->bytes, 2);
    expression.bytes = read_bytes(&list->bytes, expression.size);
    return expression;
}

static void read_list(struct module *module, const struct unit *unit, uint64_t offset,
                      struct location_list *list)
{
    struct list_reader reader = { .unit = unit, .bytes = unit->lists, .base = unit->base_address };
    AUTO_ARRAY UT_array entries = ARRAY_OF(struct location_entry);
    uint64_t bias = module_bias(module);
    read_bytes(&reader.bytes, offset);
    enum item item = ITEM_OTHER;
    for (size_t i = 0; item != ITEM_END && i <= LOCATION_LIST_MAX_ENTRIES; i++) {
        item = unit->version >= 5 || unit->is_split ? read_tagged_item(&reader)
                                                    : read_address_pair(&reader);
        struct location_entry entry = { bias + reader.start, bias + reader.end, { 0 } };
        if (item >= ITEM_RANGE)
            entry.expression = read_expression(&reader);
        if (reader.bytes.failed)
            break;
        if (item == ITEM_DEFAULT)
            list->otherwise = entry.expression;
        else if (item == ITEM_RANGE && entry.start <= entry.end)
            utarray_push_back(&entries, &entry);
    }
    list->is_damaged = reader.bytes.failed || item != ITEM_END;
    list->entries = memo_keep_array(module, &entries, &list->count);
}

static bool find_list(const struct unit *unit, Dwarf_Attribute *attribute, uint64_t *offset)
{
    if (!attribute_number(attribute, offset))
        return false;
    if (attribute->form != DW_FORM_loclistx)
        return true;
    struct reader offsets = unit->lists;
    read_bytes(&offsets, unit->lists_base);
    bool found = table_entry(offsets, *offset, unit->offset_size, offset);
    *offset += unit->lists_base;
    return found;
}

const struct location_list *location_list_of(struct module *module, Dwarf_Attribute *attribute)
{
    static const struct memo_kind kind = { sizeof(struct location_list) };
    bool is_new;
    struct location_list *list = memo_record(module, &kind, (uintptr_t)attribute->valp, &is_new);
    if (!is_new)
        return list;
    const struct unit *unit = unit_of(module, attribute->cu);
    Dwarf_Block block;
    uint64_t offset;
    list->otherwise = unit->format;
    if (dwarf_formblock(attribute, &block) == 0) {
        list->otherwise.bytes = block.data;
        list->otherwise.size = block.length;
    } else if (find_list(unit, attribute, &offset)) {
        list->is_list = true;
        read_list(module, unit, offset, list);
    } else {
        list->is_damaged = true;
    }
    return list;
}

const struct expression *location_list_at(const struct location_list *list, uint64_t pc,
                                          bool just_entered)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct location_entry *entry = &list->entries[i];
        if ((pc >= entry->start && pc < entry->end) || (just_entered && pc == entry->start))
            return &entry->expression;
    }
    return &list->otherwise;
}

const struct expression *location_list_in_view(struct module *module, Dwarf_Die *die,
                                               const struct location_list *list, uint64_t pc,
                                               unsigned view)
{
    Dwarf_Attribute attribute;
    uint64_t offset;
    if (!attribute_number(dwarf_attr(die, DW_AT_GNU_locviews, &attribute), &offset))
        return NULL;
    struct reader views = unit_of(module, die->cu)->lists;
    read_bytes(&views, offset);
    for (size_t i = 0; i < list->count; i++) {
        const struct location_entry *entry = &list->entries[i];
        uint64_t start_view = read_uleb(&views);
        uint64_t end_view = read_uleb(&views);
        if (views.failed)
            return NULL;
        if ((pc > entry->start || (pc == entry->start && view >= start_view)) &&
            (pc < entry->end || (pc == entry->end && view < end_view)))
            return &entry->expression;
    }
    return &list->otherwise;
}
