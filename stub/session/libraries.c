#include "stub/session/libraries.h"

#include "dwarf/process/loader.h"
#include "stub/session/process_view.h"

/* The hook's shared memory. */
struct loader_watch {
    atomic_bool has_no_pending_probe;
};

struct trap_search {
    struct procfs_maps maps;
    bool found;
};

static void find_unmapped_trap(struct breakpoint *breakpoint, void *context)
{
    struct trap_search *search = context;
    search->found |= breakpoint->site && !procfs_find_mapping(&search->maps, breakpoint->address);
}

/* Such a trap must be taken back before another library can come to its address. */
static bool has_unmapped_trap(struct process *process)
{
    struct trap_search search = { 0 };
    search.found = error_discard(procfs_read_maps(process_live_tid(process), &search.maps));
    breakpoint_visit_all(process, find_unmapped_trap, &search);
    procfs_free_maps(&search.maps);
    return search.found;
}

static enum hook_wait filter_loader(void *shared, struct thread *thread)
{
    AUTO_PROCESS_VIEW struct process_view live = process_view_of(thread->process);
    if (!loader_is_consistent(&live.view))
        return HOOK_IGNORES;
    return ((struct loader_watch *)shared)->has_no_pending_probe &&
                   !has_unmapped_trap(thread->process)
               ? HOOK_WAITS_BRIEFLY
               : HOOK_WAITS;
}

static bool has_libraries(struct view *view)
{
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_free(loader_list(view, &objects));
    return utarray_len(&objects) > 0;
}

struct error *program_load(struct program *program)
{
    TRY(program_update(program));
    program->is_loading = loader_breakpoint(program->view) && !has_libraries(program->view);
    program->has_just_launched &= program->is_loading;
    return NULL;
}

static void note_pending_probes(struct program *program)
{
    bool has_pending = program->is_loading;
    for (const struct probe *probe = program->session->probes; probe; probe = probe->next)
        has_pending |= probe->where.text && probe_is_pending(probe);
    if (hook_is_inserted(&program->loader))
        ((struct loader_watch *)program->loader.shared)->has_no_pending_probe = !has_pending;
}

static struct error *place_probes(struct program *program, const struct hit *hit)
{
    TRY(program_update(program));
    bool has_loaded =
        program->is_loading && has_libraries(program->view) && loader_is_consistent(program->view);
    probes_arm(program, hit);
    program->is_loading &= !has_loaded;
    note_pending_probes(program);
    if (has_loaded && program->session->ops)
        program->session->ops->loaded(program);
    program->has_just_launched &= program->is_loading;
    return NULL;
}

static bool hit_loader(struct hook *hook, struct hit *hit)
{
    error_free(place_probes(hook->program, hit)); /* It fails only for a program that has gone. */
    return false;
}

static struct error *watch_loader(struct program *program)
{
    static const struct hook_ops ops = { hit_loader, filter_loader,
                                         .shared_size = sizeof(struct loader_watch) };
    uint64_t address = hook_is_inserted(&program->loader) ? 0 : loader_breakpoint(program->view);
    if (!address)
        return NULL;
    bool is_thumb = program->view->arch->has_thumb_bit && address & 1;
    struct where_place place = where_place_reached(program->modules, address - is_thumb, is_thumb);
    program->loader = (struct hook){ &ops, .program = program };
    TRY(hook_insert(&program->loader, &place));
    note_pending_probes(program);
    return NULL;
}

struct error *program_arm(struct program *program)
{
    /* First, so that no library can slip in between the look at the modules and the trap. */
    TRY(error_wrap(watch_loader(program), "cannot watch the loader"));
    return place_probes(program, NULL);
}
