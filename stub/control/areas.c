#include "stub/control/areas.h"

#include <linux/futex.h>

#include "base/alloc.h"

enum {
    SEMAPHORE_BIT = 0x40, /* In the count's high byte. To the kernel's uprobes, 0x80 is a sign. */
};

struct area *areas_add(struct areas *areas, const struct arch *arch, uint64_t start, uint64_t end)
{
    struct area *area = NEW(struct area);
    *area = (struct area){ start, end, area_head_of(start, end - start),
                           .trampolines = ARRAY_OF(struct trampoline *) };
    if (!areas->first)
        areas->overwrites = ARRAY_OF(struct overwrite);
    areas->arch = arch;
    LL_APPEND2(areas->first, area, later);
    return area;
}

uint64_t area_next_address(const struct area *area)
{
    return area->start + area->head.used + AREA_CODE_OFFSET;
}

static void add_overwrites(struct areas *areas, const struct trampoline *trampoline)
{
    const struct window *window = &trampoline->head.window;
    struct overwrite first = { .trampoline = trampoline }, hop = first;
    if (!window->size ||
        !window_jumps(areas->arch, window, trampoline->address, &first.jump, &hop.jump))
        return;
    memcpy(first.original, window->bytes, first.jump.size);
    memcpy(hop.original, window->hop_bytes, hop.jump.size);
    utarray_push_back(&areas->overwrites, &first);
    if (hop.jump.size)
        utarray_push_back(&areas->overwrites, &hop);
}

static const struct trampoline *note(struct areas *areas, struct area *area,
                                     const struct trampoline_head *head, const void *marks)
{
    size_t marks_size = head->mark_count * sizeof(struct trampoline_mark);
    struct trampoline *trampoline = xmalloc(sizeof *trampoline + marks_size);
    *trampoline = (struct trampoline){ area_next_address(area), .head = *head };
    if (marks_size)
        memcpy(trampoline->marks, marks, marks_size);
    utarray_push_back(&area->trampolines, (void *)&trampoline);
    add_overwrites(areas, trampoline);
    return trampoline;
}

static bool write_whole(struct memory *memory, uint64_t address, const void *bytes, size_t size)
{
    return memory_write(memory, address, bytes, size) == size;
}

const struct trampoline *area_append(struct areas *areas, struct area *area, struct memory *memory,
                                     const struct trampoline_head *head, const void *code,
                                     const struct trampoline_mark *marks)
{
    struct area_head grown = area->head;
    struct trampoline_head item = *head;
    struct area_growth growth = area_grow(areas->arch, area->start, &grown, &item, code, marks);
    AUTO_BUFFER struct buffer bytes = growth.item;
    if (grown.used > area->end - area->start ||
        !write_whole(memory, area->start + area->head.used, bytes.data, bytes.size) ||
        !write_whole(memory, growth.entry_address, &growth.entry, sizeof growth.entry) ||
        !write_whole(memory, area->start, &grown, sizeof grown))
        return NULL;
    const struct trampoline *trampoline = note(areas, area, &item, marks);
    area->head = grown;
    return trampoline;
}

static void read_area(struct areas *areas, const struct arch *arch, int fd, uint64_t start,
                      uint64_t end)
{
    struct area_head head;
    if (memory_read(fd, start, &head, sizeof head) != sizeof head ||
        (head.used && !area_is_known(&head)) || head.used > MIN(end - start, AREA_MAX_SIZE))
        return;
    AUTO_FREE uint8_t *bytes = xmalloc(head.used);
    if (memory_read(fd, start, bytes, head.used) != head.used)
        return;
    struct area *area = areas_add(areas, arch, start, end);
    for (size_t at; (at = area->head.used) + AREA_CODE_OFFSET <= head.used;) {
        struct trampoline_head item;
        memcpy(&item, bytes + at, sizeof item);
        if (!area_item_is_sound(&item) || item.room > head.used - at) {
            area->head.used = end - start; /* It is damaged, so nothing more goes here. */
            return;
        }
        note(areas, area, &item, bytes + at + AREA_CODE_OFFSET + item.size);
        area->head.used += item.room;
    }
    if (head.used)
        area->head = head;
}

static bool is_area(const struct procfs_mapping *mapping)
{
    return strcmp(mapping->path, "/memfd:" AREA_NAME " (deleted)") == 0;
}

static bool is_channel(const struct procfs_mapping *mapping)
{
    return strcmp(mapping->path, "/memfd:" CHANNEL_NAME " (deleted)") == 0;
}

/* What a channel's dwstub is to the process. A child has the channels of all its forebears. */
enum claim {
    CLAIM_NONE,
    CLAIM_AWAITS,
    CLAIM_OWNS,
};

static enum claim claim_of(uint64_t channel, int fd)
{
    uint32_t pid = 0;
    struct channel_sign sign = { 0 };
    if (!channel)
        return CLAIM_NONE;
    memory_read(fd, channel, &pid, sizeof pid);
    memory_read(fd, channel + CHANNEL_PRIVATE_SIZE, &sign, sizeof sign);
    if (!(sign.owner & FUTEX_TID_MASK))
        return CLAIM_NONE;
    if (pid)
        return CLAIM_OWNS;
    return sign.follows_forks ? CLAIM_AWAITS : CLAIM_NONE;
}

void areas_read(struct areas *areas, const struct arch *arch, pid_t tid, int fd)
{
    areas_free(areas);
    AUTO_MAPS struct procfs_maps maps = { 0 };
    if (!arch || !window_reach(arch) || error_discard(procfs_read_maps(tid, &maps)))
        return;
    ARRAY_EACH(const struct procfs_mapping, mapping, &maps.mappings) {
        uint64_t channel = mapping->start - mapping->offset;
        if (is_area(mapping) && !mapping->offset)
            read_area(areas, arch, fd, mapping->start, mapping->end);
        else if (is_channel(mapping) &&
                 (!areas->channel || claim_of(channel, fd) > claim_of(areas->channel, fd)))
            areas->channel = channel;
    }
    areas_sort(areas);
}

static int compare_overwrites(const void *first, const void *second)
{
    uint64_t a = ((const struct overwrite *)first)->jump.address;
    uint64_t b = ((const struct overwrite *)second)->jump.address;
    return (a > b) - (a < b);
}

void areas_sort(struct areas *areas)
{
    if (utarray_len(&areas->overwrites))
        utarray_sort(&areas->overwrites, compare_overwrites);
}

struct areas areas_copy_overwrites(const struct areas *areas)
{
    struct areas copy = { .overwrites = ARRAY_OF(struct overwrite) };
    ARRAY_EACH(const struct overwrite, overwrite, &areas->overwrites) {
        struct overwrite alone = *overwrite;
        alone.trampoline = NULL;
        utarray_push_back(&copy.overwrites, &alone);
    }
    return copy;
}

void areas_free(struct areas *areas)
{
    struct area *area, *later;
    LL_FOREACH_SAFE2(areas->first, area, later, later)
    {
        ARRAY_EACH(struct trampoline *, trampoline, &area->trampolines)
            free(*trampoline);
        array_free(&area->trampolines);
        free(area);
    }
    array_free(&areas->overwrites);
    *areas = (struct areas){ 0 };
}

bool areas_have_owner(const struct areas *areas, int fd)
{
    return claim_of(areas->channel, fd) == CLAIM_OWNS;
}

bool areas_are_wanted(const struct areas *areas, int fd)
{
    return claim_of(areas->channel, fd) != CLAIM_NONE;
}

static int compare_to_trampoline(const void *address, const void *element)
{
    const struct trampoline *trampoline = *(const struct trampoline *const *)element;
    uint64_t wanted = *(const uint64_t *)address;
    return wanted < trampoline->address ? -1
                                        : wanted - trampoline->address >= trampoline->head.size;
}

const struct trampoline *areas_find(const struct areas *areas, uint64_t address)
{
    for (const struct area *area = areas->first; area; area = area->later) {
        if (address < area->start || address >= area->end || !utarray_len(&area->trampolines))
            continue;
        struct trampoline **found =
            (struct trampoline **)utarray_find(&area->trampolines, &address, compare_to_trampoline);
        return found ? *found : NULL;
    }
    return NULL;
}

const struct trampoline_mark *trampoline_mark_at(const struct trampoline *trampoline,
                                                 uint64_t address)
{
    for (size_t i = trampoline->head.mark_count; i-- > 0;) {
        if (trampoline->address + trampoline->marks[i].offset <= address)
            return &trampoline->marks[i];
    }
    return NULL;
}

uint64_t trampoline_entrance(const struct trampoline *trampoline, uint64_t address)
{
    for (size_t i = 0; i < trampoline->head.mark_count; i++) {
        const struct trampoline_mark *mark = &trampoline->marks[i];
        if (mark->state == MARK_ENTRANCE &&
            trampoline->head.window.address + mark->original == address)
            return trampoline->address + mark->offset;
    }
    return 0;
}

void trampoline_set_semaphores(const struct trampoline *trampoline, struct memory *memory,
                               bool is_raised)
{
    uint64_t end = trampoline->address + trampoline->head.size, address;
    for (uint64_t i = 1; i <= trampoline->head.semaphore_count; i++) {
        uint8_t high;
        if (memory_read(memory->fd, end - i * sizeof address, &address, sizeof address) !=
                sizeof address ||
            !memory_read(memory->fd, address + 1, &high, 1))
            continue;
        high = (uint8_t)(is_raised ? high | SEMAPHORE_BIT : high & ~SEMAPHORE_BIT);
        write_whole(memory, address + 1, &high, 1);
    }
}

static const struct overwrite *first_from(const struct areas *areas, uint64_t address)
{
    const struct overwrite *first = utarray_front(&areas->overwrites);
    for (size_t count = utarray_len(&areas->overwrites); count > 0;) {
        size_t half = count / 2;
        bool is_below = first[half].jump.address < address;
        first += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return first;
}

struct overwrite_range areas_overwrites_in(const struct areas *areas, uint64_t start, uint64_t end)
{
    return (struct overwrite_range){ first_from(areas, start), first_from(areas, end) };
}

void areas_hide(const struct areas *areas, int fd, uint64_t address, uint8_t *bytes, size_t size)
{
    FOR_EACH_OVERWRITE(overwrite, areas, address - MIN(address, JUMP_MAX_SIZE), address + size)
    {
        const struct jump_bytes *jump = &overwrite->jump;
        bool is_whole = jump->address >= address && jump->address + jump->size <= address + size;
        if (is_whole ? memcmp(bytes + (jump->address - address), jump->bytes, jump->size) != 0
                     : !overwrite_is_in(overwrite, fd))
            continue;
        for (size_t i = 0; i < jump->size; i++) {
            if (jump->address + i - address < size)
                bytes[jump->address + i - address] = overwrite->original[i];
        }
    }
}

static size_t read_by_descriptor(void *fd, uint64_t address, void *bytes, size_t size)
{
    return memory_read(*(int *)fd, address, bytes, size);
}

static uint64_t pc_in(struct regfile *registers)
{
    uint64_t pc = 0;
    regfile_get(registers, registers->layout->pc, &pc);
    return pc;
}

static bool undo_hop(const struct areas *areas, int fd, struct regfile *registers)
{
    uint64_t pc = pc_in(registers);
    FOR_EACH_OVERWRITE(overwrite, areas, pc, pc + 1)
    {
        if (overwrite_is_hop(overwrite) && overwrite_is_in(overwrite, fd))
            return regfile_set(registers, registers->layout->pc,
                               overwrite->trampoline->head.window.address);
    }
    return false;
}

bool areas_undo_registers(const struct areas *areas, int fd, struct regfile *registers)
{
    const struct trampoline *trampoline = areas_find(areas, pc_in(registers));
    if (!trampoline)
        return undo_hop(areas, fd, registers);
    if (!trampoline->head.mark_count &&
        trampoline_leave_routine(registers, read_by_descriptor, &fd))
        trampoline = areas_find(areas, pc_in(registers));
    const struct trampoline_mark *mark =
        trampoline ? trampoline_mark_at(trampoline, pc_in(registers)) : NULL;
    return mark && mark->state <= MARK_FRAMED &&
           trampoline_undo(mark->state, trampoline->head.window.address + mark->original, registers,
                           read_by_descriptor, &fd);
}
