/* A view straight onto a process under run control, for the event loop's thread. It is good for as
 * long as the process pointer is. */
#pragma once

#include "base/buffer.h"
#include "dwarf/view.h"

struct process_view {
    struct view view;
    struct process *process;
    struct buffer auxv;
};

struct process_view process_view_of(struct process *process);
void process_view_free(struct process_view *view);

#define AUTO_PROCESS_VIEW CLEANUP(process_view_free)
