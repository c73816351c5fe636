/* Between a source file's path in the debug information and the editor's path for it. */
#pragma once

#include <jansson.h>

#include "base/containers.h"
#include "base/error.h"

/* Start with source_map_empty. */
struct source_map {
    UT_array given;  /* From the user's `sourceMap`. */
    UT_array opened; /* From real directories to the paths by which the editor has opened them. */
};

struct source_map source_map_empty(void);
void source_map_free(struct source_map *map);

/* Reads the value of `sourceMap`, which may be NULL. */
MUST_USE struct error *source_map_read(struct source_map *map, json_t *given);

/* Notes how the editor spells a file or directory of this machine, which may be through a symbolic
 * link. True if that is news. */
bool source_map_note_opened(struct source_map *map, const char *path);

/* Whether `sourceMap` says where the editor has this file of the build. */
bool source_map_covers(const struct source_map *map, const char *built);

/* Each gives a path for the caller to free. */
char *source_map_to_editor(const struct source_map *map, const char *built);
char *source_map_to_built(const struct source_map *map, const char *path);
