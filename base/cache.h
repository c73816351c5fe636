/* The cache on disk, in $XDG_CACHE_HOME/dwstub or ~/.cache/dwstub.
 *
 * An entry is read back exactly as it was written, or not at all. Nothing here fails: a damaged
 * entry, a full or read-only disk and a directory that another user could write to are all misses.
 * Any thread of any number of processes may use the cache, and anyone may delete it meanwhile.
 * Every call can wait for the disk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

#define CACHE_DEFAULT_LIMIT (UINT64_C(4) << 30)

/* How many bytes all entries may take; those that have been unused for longest make room. With 0,
 * the cache is neither read nor written. */
void cache_set_limit(uint64_t bytes);

struct cache_key {
    const char *kind; /* A constant of small letters, such as "names". It begins the file's name. */

    /* All that the contents depend on, with a version of their format. It may be any text, even
     * from outside: it never becomes a path, and it is compared in full. */
    const char *text;
};

/* Mapped contents, which begin on a page. They stay as they are if the entry is replaced or
 * evicted, and writing to them changes only this copy. A zeroed one is empty. */
struct cache_entry {
    void *bytes;
    size_t size;
};

bool cache_find(struct cache_key key, struct cache_entry *entry);

/* Puts the contents in place of the pages at `address`, which are then the caller's to unmap.
 * Leaves `entry` empty, even if that fails. */
bool cache_entry_move(struct cache_entry *entry, void *address);

/* Leaves `entry` empty. */
void cache_entry_close(struct cache_entry *entry);

#define AUTO_CACHE_ENTRY CLEANUP(cache_entry_close)

/* Adds or replaces an entry. False if it was not kept. */
bool cache_store(struct cache_key key, const void *bytes, size_t size);

/* The same, a piece at a time. Nobody sees the entry before it is committed. */
struct cache_writer;

/* NULL if an entry of about `expected_size` bytes cannot be kept. The others accept NULL. */
struct cache_writer *cache_begin(struct cache_key key, uint64_t expected_size);

/* False once any piece has been lost, after which the commit fails too. */
bool cache_write(struct cache_writer *writer, const void *bytes, size_t size);

/* Frees `writer`, and maps what it wrote unless `entry` is NULL. */
bool cache_commit(struct cache_writer *writer, struct cache_entry *entry);

/* Frees `writer`, and keeps nothing. */
void cache_abandon(struct cache_writer *writer);
