#include "arch/area.h"

#include "base/alloc.h"
#include "base/bytes.h"

/* It changes with the layout of an area, or of a trampoline's frame. */
#define AREA_MAGIC UINT64_C(0x3162757473776400)

enum {
    ITEM_ALIGNMENT = 16,
    LEAST_ITEM_SIZE = 128,
    MAX_MARK_COUNT = UINT16_MAX,
    MAX_HOP_COUNT = 1 << 20,
};

_Static_assert(AREA_CODE_OFFSET % ITEM_ALIGNMENT == 0, "code is aligned as its item is");
_Static_assert(AREA_CODE_OFFSET + EH_FRAME_FDE_OFFSET >= LEAST_ITEM_SIZE, "the index has room");

static uint64_t entry_address(uint64_t start, uint64_t number)
{
    return start + sizeof(struct area_head) + number * sizeof(struct eh_index_entry);
}

struct area_head area_head_of(uint64_t start, uint64_t size)
{
    return (struct area_head){
        AREA_MAGIC,
        roundup(entry_address(0, size / LEAST_ITEM_SIZE), (uint64_t)ITEM_ALIGNMENT),
        .link_map = { 0, start + offsetof(struct area_head, link_map) },
    };
}

bool area_is_known(const struct area_head *head)
{
    return head->magic == AREA_MAGIC;
}

bool area_item_is_sound(const struct trampoline_head *item)
{
    return item->window.size <= WINDOW_MAX_SIZE && item->mark_count <= MAX_MARK_COUNT &&
           item->semaphore_count <= item->size / sizeof(uint64_t) &&
           item->room >= (uint64_t)AREA_CODE_OFFSET + item->size +
                             item->mark_count * sizeof(struct trampoline_mark);
}

static void pad(struct buffer *item, size_t alignment)
{
    while (item->size % alignment)
        buffer_add_char(item, 0);
}

/* Returns the entry for an index that lies at `index`. */
static struct eh_index_entry add_tables(const struct arch *arch, const struct described_code *code,
                                        uint64_t index, uint64_t item_address, struct buffer *item)
{
    pad(item, EH_FRAME_ALIGNMENT);
    uint64_t address = item_address + item->size;
    eh_frame_describe(arch, code, address, item);
    buffer_add(item, &(uint64_t){ 0 }, sizeof(uint64_t)); /* An empty entry ends them. */
    return (struct eh_index_entry){ (int32_t)(code->address - index),
                                    (int32_t)(address + EH_FRAME_FDE_OFFSET - index) };
}

static struct eh_index index_from(struct eh_index_entry first)
{
    return eh_index_of(first.fde - EH_FRAME_FDE_OFFSET, 1);
}

static void add_hop(const struct arch *arch, const struct window *window, uint64_t item_address,
                    struct area_head *head, struct buffer *item)
{
    static const struct trampoline_mark entrance = { .state = MARK_ENTRANCE };
    struct jump_bytes first, jump;
    if (!window->hop || !window_jumps(arch, window, item_address + AREA_CODE_OFFSET, &first, &jump))
        return;
    struct area_hop hop = { window->hop, head->last_hop, window->address,
                            .first_bytes = (uint32_t)load_le(jump.bytes, sizeof(uint32_t)) };
    struct described_code code = { window->hop, jump.size, window->address, &entrance, 1 };
    size_t offset = item->size;
    head->last_hop = item_address + offset;
    buffer_extend(item, sizeof hop);
    hop.entry = add_tables(arch, &code, head->last_hop + offsetof(struct area_hop, index),
                           item_address, item);
    hop.index = index_from(hop.entry);
    memcpy(item->data + offset, &hop, sizeof hop);
}

struct area_growth area_grow(const struct arch *arch, uint64_t start, struct area_head *head,
                             struct trampoline_head *item, const void *code,
                             const struct trampoline_mark *marks)
{
    uint64_t address = start + head->used;
    struct area_growth growth = { .entry_address = entry_address(start, head->index.count) };
    struct described_code described = { address + AREA_CODE_OFFSET, item->size,
                                        item->window.address, marks, item->mark_count };
    buffer_extend(&growth.item, sizeof *item);
    buffer_add(&growth.item, code, item->size);
    buffer_add(&growth.item, marks, item->mark_count * sizeof *marks);
    growth.entry = add_tables(arch, &described, start + offsetof(struct area_head, index), address,
                              &growth.item);
    add_hop(arch, &item->window, address, head, &growth.item);
    pad(&growth.item, ITEM_ALIGNMENT);

    item->room = growth.item.size;
    memcpy(growth.item.data, item, sizeof *item);
    head->used += item->room;
    if (head->index.count++ == 0)
        head->index = index_from(growth.entry);
    return growth;
}

struct search {
    uint64_t start;
    struct area_head head;
    struct regfile *registers;
    memory_reader *read;
    void *context;
};

static bool fetch(const struct search *search, uint64_t address, void *bytes, size_t size)
{
    return search->read(search->context, address, bytes, size) == size;
}

static uint64_t pc_in(const struct search *search)
{
    uint64_t pc = 0;
    regfile_get(search->registers, search->registers->layout->pc, &pc);
    return pc;
}

/* The address of the code that the PC is in, or 0. */
static uint64_t find_item(const struct search *search, struct trampoline_head *item)
{
    uint64_t pc = pc_in(search), found = 0;
    if (pc - search->start >= search->head.used)
        return 0;
    for (uint32_t low = 0, high = search->head.index.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct eh_index_entry entry;
        if (!fetch(search, entry_address(search->start, middle), &entry, sizeof entry))
            return 0;
        uint64_t code = search->start + offsetof(struct area_head, index) + (uint64_t)entry.code;
        if (code <= pc) {
            found = code;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool is_in = found && fetch(search, found - AREA_CODE_OFFSET, item, sizeof *item) &&
                 area_item_is_sound(item) && pc - found < item->size;
    return is_in ? found : 0;
}

static bool undo_by_marks(const struct search *search, uint64_t code,
                          const struct trampoline_head *item)
{
    AUTO_FREE struct trampoline_mark *marks = xcalloc(item->mark_count + 1, sizeof *marks);
    if (!fetch(search, code + item->size, marks, item->mark_count * sizeof *marks))
        return false;
    for (size_t i = item->mark_count; i-- > 0;) {
        if (code + marks[i].offset <= pc_in(search))
            return marks[i].state <= MARK_FRAMED &&
                   trampoline_undo(marks[i].state, item->window.address + marks[i].original,
                                   search->registers, search->read, search->context);
    }
    return false;
}

static bool undo_hop(const struct search *search)
{
    struct area_hop hop = { .earlier = search->head.last_hop };
    for (unsigned count = 0; hop.earlier && count < MAX_HOP_COUNT; count++) {
        if (!fetch(search, hop.earlier, &hop, sizeof hop))
            break;
        if (hop.address == pc_in(search))
            return regfile_set(search->registers, search->registers->layout->pc,
                               hop.window_address);
    }
    return false;
}

bool area_undo(uint64_t start, struct regfile *registers, memory_reader *read, void *context)
{
    struct search search = { start, .registers = registers, read, context };
    if (!fetch(&search, start, &search.head, sizeof search.head) || !area_is_known(&search.head))
        return false;
    struct trampoline_head item;
    uint64_t code = find_item(&search, &item);
    if (!code)
        return undo_hop(&search);
    if (!item.mark_count && trampoline_leave_routine(registers, read, context))
        code = find_item(&search, &item);
    return code && undo_by_marks(&search, code, &item);
}
