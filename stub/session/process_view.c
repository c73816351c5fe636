#include "stub/session/process_view.h"

#include "stub/control/control.h"
#include "stub/linux/procfs.h"

static size_t read_memory(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct process *process = CONTAINER_OF(view, struct process_view, view)->process;
    return process_read_memory(process, address, bytes, size);
}

struct process_view process_view_of(struct process *process)
{
    struct buffer auxv = { 0 };
    error_discard(
        procfs_read(process_live_tid(process), "auxv", &auxv)); /* A view can do without. */
    return (struct process_view){
        .view = { .arch = process->arch,
                  .auxv = auxv.data,
                  .auxv_size = auxv.size,
                  .read = read_memory },
        .process = process,
        .auxv = auxv,
    };
}

void process_view_free(struct process_view *view)
{
    buffer_free(&view->auxv);
}
