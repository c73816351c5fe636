/* A core file as a target. */
#include "dwarf/core/core.h"
#include "base/alloc.h"
#include "stub/inspect/target/target.h"

struct core_target {
    struct target target;
    struct core *core;
};

static void destroy(struct target *target)
{
    struct core_target *owner = CONTAINER_OF(target, struct core_target, target);
    core_free(owner->core);
    free(owner);
}

struct error *target_open_core(const char *path, const char *executable,
                               const struct file_search *search, struct target **target)
{
    struct core *core;
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(search);
    TRY(core_open(path, executable, files, &core));
    struct core_thread *dumper = ARRAY_AT(struct core_thread, &core->notes.threads, 0);
    pid_t pid = core->notes.pid ? core->notes.pid : dumper->tid;
    struct core_target *owner = NEW(struct core_target);
    *owner = (struct core_target){
        .target = { .pid = pid,
                    .view = &core->view,
                    .modules = core->modules,
                    .threads = ARRAY_OF(struct target_thread),
                    .default_tid = pid,
                    .destroy = destroy },
        .core = core,
    };
    /* The kernel repeats the signal for every thread, and names none but the main one. */
    ARRAY_EACH(struct core_thread, from, &core->notes.threads) {
        struct target_thread thread = {
            .thread = { from->tid, &from->registers, .thread_pointer = from->thread_pointer },
            .name =
                from->tid == pid && core->notes.command[0] ? xstrdup(core->notes.command) : NULL,
            .signal = from == dumper ? from->signal : 0,
        };
        utarray_push_back(&owner->target.threads, &thread);
    }
    target_sort_threads(&owner->target);
    *target = &owner->target;
    return NULL;
}
