/* The cache's directory: whether it can be trusted, what its files are called, and their bound.
 * For base/cache.c alone. */
#pragma once

#include <sys/stat.h>

#include "base/cache.h"

#define CACHE_SEAL_SUFFIX ".seal"

/* A descriptor; -1 if the cache is off, or its directory is missing or not this user's alone. */
int cache_directory_open(bool may_create);

/* Whether only this user can have written the file. */
bool cache_is_private(const struct stat *status);

/* The name of the entry's file, for the caller to free. */
char *cache_file_name(struct cache_key key);

/* Makes a file that is to be renamed to `name`, and gives its own name for the caller to free.
 * If the descriptor is closed first, as by a kill, the next trim removes the file. */
int cache_draft_open(int directory, const char *name, char **draft);

/* Whether a file may grow to `size` bytes, of which it has `written`. */
bool cache_has_room(int directory, uint64_t size, uint64_t written);

/* Removes entries until the limit holds, but never the one called `kept`. */
void cache_trim(int directory, const char *kept);
