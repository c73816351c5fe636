/* What dwstubs have mapped into an address space for their jumps: one channel, and areas of code.
 *
 * An area only grows, and its instructions never move, so no thread can be in code that has gone.
 * It describes itself to any later dwstub. Whether a window is open is not recorded, but seen from
 * the program's code, so no death can leave the description wrong. */
#pragma once

#include "arch/area.h"
#include "stub/linux/memory.h"
#include "stub/linux/procfs.h"

/* Of its memory file. */
#define CHANNEL_NAME "dwstub-channel"

enum {
    AREA_MAX_SIZE = 64 << 20,

    /* A channel begins with so much private memory, which is zero in a forked child. Its first word
     * is the process's own id. */
    CHANNEL_PRIVATE_SIZE = 64 << 10,
};

/* What follows that. */
struct channel_sign {
    _Atomic uint32_t owner; /* A robust futex: the kernel clears the id when its thread dies. */
    _Atomic uint32_t was_disturbed; /* A debugger has closed a window. */
    _Atomic uint32_t follows_forks; /* A child waits at its first hit, in place of passing. */
};

struct trampoline {
    uint64_t address; /* Of its code. */
    struct trampoline_head head;
    struct trampoline_mark marks[];
};

struct area {
    uint64_t start, end;
    struct area_head head;
    UT_array trampolines; /* struct trampoline *, by address */
    struct area *later;
};

/* One of a window's jumps. */
struct overwrite {
    struct jump_bytes jump;
    uint8_t original[JUMP_MAX_SIZE];
    const struct trampoline *trampoline; /* NULL in a copy. */
};

/* All zero where there are none. */
struct areas {
    const struct arch *arch;
    struct area *first;
    UT_array overwrites; /* struct overwrite, by address: all that have ever been written */
    uint64_t channel;    /* 0 for none. */
};

/* Replaces them by what the thread's address space has. `fd` reads its memory. */
void areas_read(struct areas *areas, const struct arch *arch, pid_t tid, int fd);

/* As much of them as areas_hide needs, for another thread of dwstub. */
struct areas areas_copy_overwrites(const struct areas *areas);

void areas_free(struct areas *areas);

/* Whether a dwstub that is alive uses the channel for this very process. */
bool areas_have_owner(const struct areas *areas, int fd);

/* The same, or it would take this child in at its first hit: so the jumps must stay. */
bool areas_are_wanted(const struct areas *areas, int fd);

/* For a fresh mapping. */
struct area *areas_add(struct areas *areas, const struct arch *arch, uint64_t start, uint64_t end);

/* Where the code of the next trampoline would be. */
uint64_t area_next_address(const struct area *area);

/* Writes code that was made for that address. NULL if there is no room, or the write fails. Call
 * areas_sort after the last. */
const struct trampoline *area_append(struct areas *areas, struct area *area, struct memory *memory,
                                     const struct trampoline_head *head, const void *code,
                                     const struct trampoline_mark *marks);
void areas_sort(struct areas *areas);

/* The trampoline or routine that has code at `address`, or NULL. */
const struct trampoline *areas_find(const struct areas *areas, uint64_t address);

/* The mark that holds at an address in the code; NULL for a routine. */
const struct trampoline_mark *trampoline_mark_at(const struct trampoline *trampoline,
                                                 uint64_t address);

/* Where a thread that is to run the window's instruction at `address` comes in; 0 if none is there.
 */
uint64_t trampoline_entrance(const struct trampoline *trampoline, uint64_t address);

/* A static probe's semaphore is a count, which other tools raise by one. A jump has a high bit of
 * it instead, so that any dwstub can take that back, in any process that has inherited it. */
void trampoline_set_semaphores(const struct trampoline *trampoline, struct memory *memory,
                               bool is_raised);

/* The overwrites that begin from `start` on, and before `end`. */
struct overwrite_range {
    const struct overwrite *first, *end;
};

struct overwrite_range areas_overwrites_in(const struct areas *areas, uint64_t start, uint64_t end);

#define FOR_EACH_OVERWRITE(overwrite, areas, from, to)                                       \
    for (struct overwrite_range range_ = areas_overwrites_in(areas, from, to); range_.first; \
         range_.first = NULL)                                                                \
        for (const struct overwrite *overwrite = range_.first; overwrite < range_.end; overwrite++)

static inline bool overwrite_is_in(const struct overwrite *overwrite, int fd)
{
    return memory_holds(fd, overwrite->jump.address, overwrite->jump.bytes, overwrite->jump.size);
}

static inline bool overwrite_is_hop(const struct overwrite *overwrite)
{
    return overwrite->jump.address != overwrite->trampoline->head.window.address;
}

/* Makes `bytes`, just read from `address`, what the program would have there without jumps. */
void areas_hide(const struct areas *areas, int fd, uint64_t address, uint8_t *bytes, size_t size);

/* If the PC is in code of dwstub's, makes the registers what the program has, and is true. */
bool areas_undo_registers(const struct areas *areas, int fd, struct regfile *registers);
