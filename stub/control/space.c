#include "stub/control/space.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/path.h"
#include "stub/guard/journal.h"
#include "stub/linux/procfs.h"

enum {
    PRUNE_ABOVE = 1024
};

struct space *space_new(uint64_t id, pid_t tid)
{
    struct space *space = NEW(struct space);
    *space = (struct space){ .id = id, .users = 1, .sites = ARRAY_OF(struct site *) };
    space->memory = (struct memory){ memory_open(tid), tid };
    return space;
}

bool space_reopen(struct space *space, pid_t tid)
{
    int fd = memory_open(tid);
    if (fd >= 0) {
        cleanup_close(&space->memory.fd);
        space->memory = (struct memory){ fd, tid };
    }
    return space->memory.fd >= 0;
}

static void find_c_library(struct space *space, pid_t tid)
{
    AUTO_MAPS struct procfs_maps maps;
    error_free(procfs_read_maps(tid, &maps));
    space->c_library_start = UINT64_MAX;
    ARRAY_EACH(const struct procfs_mapping, mapping, &maps.mappings) {
        if (mapping->executable && path_is_c_library(mapping->path) &&
            mapping->end - mapping->start > space->c_library_size) { /* libc is largest. */
            space->c_library_start = mapping->start;
            space->c_library_size = mapping->end - mapping->start;
        }
    }
}

bool space_is_in_c_library(struct space *space, pid_t tid, uint64_t address)
{
    if (!space->c_library_start)
        find_c_library(space, tid);
    return address - space->c_library_start < space->c_library_size;
}

static void free_site(struct site *site)
{
    journal_drop_trap(site->journal_entry);
    free(site);
}

void space_catch_up(const struct space *space)
{
    if (space->tenant)
        space->tenant->catch_up(space->tenant);
}

void space_end_tenancy(struct space *space)
{
    struct space_tenant *tenant = TAKE(space->tenant);
    if (tenant)
        tenant->release(tenant);
}

void space_free(struct space *space)
{
    space_end_tenancy(space);
    ARRAY_EACH(struct site *, site, &space->sites)
        free_site(*site);
    array_free(&space->sites);
    areas_free(&space->areas);
    cleanup_close(&space->memory.fd);
    free(space);
}

static struct site *site_at(const struct space *space, size_t index)
{
    return index < utarray_len(&space->sites) ? *ARRAY_AT(struct site *, &space->sites, index)
                                              : NULL;
}

/* The index of the first site at or after `address`. */
static unsigned lower_bound(const struct space *space, uint64_t address)
{
    unsigned low = 0, high = utarray_len(&space->sites);
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (site_at(space, middle)->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Loops over the sites from `reach` bytes before `start` to the end of the range. */
#define FOR_EACH_SITE_NEAR(site, space, start, size, reach)                 \
    for (unsigned index_ = lower_bound(space, MAX(start, reach) - (reach)); \
         ((site) = site_at(space, index_)) &&                               \
         ((site)->address < (start) || (site)->address - (start) < (size)); \
         index_++)

struct site *space_find_site(const struct space *space, uint64_t address)
{
    struct site *site = site_at(space, lower_bound(space, address));
    return site && site->address == address ? site : NULL;
}

bool space_has_other_site(const struct space *space, uint64_t start, size_t size, uint64_t except)
{
    const struct site *site;
    FOR_EACH_SITE_NEAR(site, space, start, size, 0U) {
        if ((site->owners || site->armed) && site->address != except)
            return true;
    }
    return false;
}

void space_copy_site(struct space *space, const struct site *site)
{
    struct site *copy = space_find_site(space, site->address);
    if (!copy) {
        unsigned index = lower_bound(space, site->address);
        copy = NEW(struct site);
        utarray_insert(&space->sites, (void *)&copy, index);
    }
    *copy = *site;
    copy->armed = true;
}

void site_arm(struct site *site)
{
    const struct trap *trap = site->trap;
    site->journal_entry->armed = true;
    if (!site->armed && site->plan != PLAN_LIFT && !site->served_since_ns)
        site->armed =
            memory_write(&site->space->memory, site->address, trap->bytes, trap->size) > 0;
}

static bool lift_from(struct memory *memory, const struct site *site)
{
    return memory_restore(memory, site->address, site->trap->bytes, site->original,
                          site->trap->size);
}

void site_disarm(struct site *site)
{
    if (site->armed && !lift_from(&site->space->memory, site))
        return;
    if (site->armed)
        site->last_lift = ++site->space->lifts;
    site->armed = site->journal_entry->armed = false;
}

bool space_lift_unowned(struct space *space)
{
    bool any_left = false;
    ARRAY_EACH(struct site *, site, &space->sites) {
        if ((*site)->owners)
            continue;
        site_disarm(*site);
        any_left |= (*site)->armed;
    }
    return !any_left;
}

static bool overlaps_another_trap(const struct space *space, uint64_t address, size_t size)
{
    const struct site *site;
    FOR_EACH_SITE_NEAR(site, space, address, size, TRAP_MAX_SIZE) {
        if (site->owners && site->address + site->trap->size > address &&
            (site->address != address || site->trap->size != size))
            return true;
    }
    return false;
}

static struct site *add_site(struct space *space, uint64_t address)
{
    struct journal_trap *entry =
        journal_add_trap(&(struct journal_trap){ .space = space->id, .address = address });
    if (!entry)
        return NULL;
    struct site *site = NEW(struct site);
    *site = (struct site){ .space = space, .address = address, .journal_entry = entry };
    unsigned index = lower_bound(space, address);
    utarray_insert(&space->sites, &site, index);
    return site;
}

static void set_original(struct site *site, const uint8_t *original)
{
    memcpy(site->original, original, site->trap->size);
    memcpy(site->journal_entry->original, original, site->trap->size);
    site->journal_entry->trap = *site->trap;
    site->plan = PLAN_UNDECIDED;
}

struct error *space_place_trap(struct space *space, uint64_t address, const struct trap *trap,
                               struct site **placed)
{
    uint8_t present[TRAP_MAX_SIZE];
    if (memory_read(space->memory.fd, address, present, trap->size) != trap->size)
        return error_fault(address);
    if (overlaps_another_trap(space, address, trap->size))
        return error_new(ERROR_INVALID, "a trap at 0x%" PRIx64 " would overlap another", address);
    struct site *site = space_find_site(space, address) ?: add_site(space, address);
    if (!site)
        return error_new(ERROR_LIMIT, "there are %d breakpoints already", JOURNAL_MAX_TRAPS);

    *placed = site;
    if (site == space->lifted || (site->armed && memcmp(present, trap->bytes, trap->size) == 0))
        return NULL;
    site->trap = trap;
    site->armed = false;
    set_original(site, present);
    site_arm(site);
    if (site->armed)
        return NULL;
    return error_wrap(error_fault(address), "the code is in a shared mapping, or the kernel lets "
                                            "only a stopped thread's code be written");
}

void space_prune(struct space *space)
{
    unsigned kept = 0;
    if (utarray_len(&space->sites) <= PRUNE_ABOVE || space->stepper)
        return;
    ARRAY_EACH(struct site *, site, &space->sites) {
        if ((*site)->owners || (*site)->armed || (*site)->detour)
            *ARRAY_AT(struct site *, &space->sites, kept++) = *site;
        else
            free_site(*site);
    }
    utarray_resize(&space->sites, kept);
}

void space_clean_fork(const struct space *space, struct space *fork, uint64_t lifts)
{
    ARRAY_EACH(struct site *, entry, &space->sites) {
        const struct site *site = *entry;
        if ((!site->armed && site->last_lift <= lifts) || lift_from(&fork->memory, site))
            continue;
        struct site *copy = add_site(fork, site->address);
        if (!copy)
            continue;
        copy->trap = site->trap;
        set_original(copy, site->original);
        copy->armed = copy->journal_entry->armed = true;
    }
}

void space_hide_traps(const struct space *space, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct site *site;
    FOR_EACH_SITE_NEAR(site, space, address, size, TRAP_MAX_SIZE) {
        for (size_t i = 0; site->armed && i < site->trap->size; i++) {
            uint64_t offset = site->address + i - address;
            if (offset < size && bytes[offset] == site->trap->bytes[i])
                bytes[offset] = site->original[i];
        }
    }
    areas_hide(&space->areas, space->memory.fd, address, bytes, size);
}

size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    size_t got = memory_read(space->memory.fd, address, bytes, size);
    space_hide_traps(space, address, bytes, got);
    return got;
}

static void keep_traps(const struct space *space, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct site *site;
    FOR_EACH_SITE_NEAR(site, space, address, size, TRAP_MAX_SIZE) {
        for (size_t i = 0; site->armed && i < site->trap->size; i++) {
            if (site->address + i - address < size)
                bytes[site->address + i - address] = site->trap->bytes[i];
        }
    }
}

/* Reaches as far back as an instruction, whose detour the write may have outdated. */
static void update_originals(struct space *space, uint64_t address, const uint8_t *bytes,
                             size_t size)
{
    struct site *site;
    FOR_EACH_SITE_NEAR(site, space, address, size, INSTRUCTION_MAX_SIZE) {
        uint8_t original[TRAP_MAX_SIZE];
        for (size_t i = 0; i < site->trap->size; i++) {
            uint64_t offset = site->address + i - address;
            original[i] = offset < size ? bytes[offset] : site->original[i];
        }
        set_original(site, original);
    }
}

struct error *space_write(struct space *space, uint64_t address, const void *bytes, size_t size)
{
    AUTO_FREE uint8_t *old = xmalloc(size);
    size_t readable = memory_read(space->memory.fd, address, old, size);
    if (readable < size)
        return error_fault(address + readable);

    AUTO_FREE uint8_t *trapped = xmemdup(bytes, size, size);
    keep_traps(space, address, trapped, size);
    size_t written = memory_write(&space->memory, address, trapped, size);
    if (written < size) {
        bool is_undone = memory_write(&space->memory, address, old, written) == written;
        struct error *error = error_fault(address + written);
        return is_undone ? error : error_wrap(error, "the first %zu bytes were written", written);
    }
    update_originals(space, address, bytes, size);
    return NULL;
}
