/* Events about the address space. */
#pragma once

#include "stub/dap/editor.h"

/* Tells the editor that these bytes have been written. */
void memory_announce_write(struct editor *editor, uint64_t address, uint64_t size);

/* Sends an event for each module that has come or gone since the last call. */
void modules_announce(struct editor *editor);
