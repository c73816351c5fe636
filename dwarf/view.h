/* All that dwarf/ knows of a program's state: its memory, and each thread's registers. Live
 * processes, snapshots, cores and test fakes implement it, by embedding a struct view. */
#pragma once

#include <sys/types.h>

#include "arch/arch.h"
#include "base/auxv.h"
#include "base/bytes.h"

struct view {
    const struct arch *arch;

    /* The auxiliary vector, as /proc/PID/auxv and NT_AUXV hold it. May be empty. */
    const void *auxv;
    size_t auxv_size;

    /* Reads up to `size` bytes, without traps, and returns how many leading ones it could read. */
    size_t (*read)(struct view *view, uint64_t address, void *bytes, size_t size);

    /* Why the memory at `address` has been left out on purpose, as a constant; or NULL. May be NULL
     * itself. */
    const char *(*why_left_out)(struct view *view, uint64_t address);

    /* How many reads so far saw memory that may have changed since the registers were taken.
     * Whatever was computed while this grew is "live". */
    uint64_t live_reads;

    struct entry_records *entry_records; /* See dwarf/unwind/callsite.h. May be NULL. */
};

struct view_thread {
    pid_t tid;
    struct regfile *registers; /* NULL for a thread that could not be stopped. */
    uint64_t thread_pointer;   /* 0 if unknown. */
    pid_t inner_tid;           /* Its id in its own pid namespace; 0 stands for `tid`. */
};

/* True if all `size` bytes were read. */
static inline bool view_read(struct view *view, uint64_t address, void *bytes, size_t size)
{
    return view->read(view, address, bytes, size) == size;
}

/* Reads a word of the target's address size. */
static inline bool view_read_word(struct view *view, uint64_t address, uint64_t *word)
{
    *word = 0;
    return view_read(view, address, word, view->arch->address_size);
}

/* Reads `count` such words. */
static inline bool view_read_words(struct view *view, uint64_t address, uint64_t *words,
                                   size_t count)
{
    size_t size = view->arch->address_size;
    if (!view_read(view, address, words, count * size))
        return false;
    for (size_t i = count; i-- > 0;) /* Widened in place, so from the end. */
        words[i] = load_le((const uint8_t *)words + i * size, size);
    return true;
}

/* The value of an AT_ entry; 0 if it is absent. */
static inline uint64_t view_auxv_value(const struct view *view, uint64_t type)
{
    return auxv_value(view->auxv, view->auxv_size, view->arch->address_size, type);
}
