/* Files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "dwarf/module/debugsearch.h"

/* A descriptor for the file with this build id, or -1. */
int download_file(struct module *module, const struct build_id *id, enum file_role role);
