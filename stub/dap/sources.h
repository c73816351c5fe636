/* Source files, as the editor is shown them and names them. */
#pragma once

#include "dwarf/where/where.h"
#include "stub/dap/editor.h"

/* A new Source object for a file that the module's debug information names. */
json_t *source_json(struct editor *editor, struct module *module, const char *built);

/* Makes `where` mean the file that the editor knows by `path`. There must be a configuration. */
void source_set_file(struct editor *editor, const char *path, struct where *where);

/* Before the program or its configuration goes. */
void sources_forget(struct editor *editor);
