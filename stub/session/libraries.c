#include "stub/session/libraries.h"

#include "dwarf/process/loader.h"
#include "stub/session/background.h"
#include "stub/session/jumps.h"
#include "stub/session/presence.h"
#include "stub/session/process_view.h"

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
    return ((struct loader_watch *)shared)->may_run_on && !has_unmapped_trap(thread->process)
               ? HOOK_WAITS_BRIEFLY
               : HOOK_HURRIES;
}

/* A jump goes with its library, but a trap does not. */
static enum hook_wait filter_loaders_record(struct hook *hook, struct hit *hit)
{
    struct program *program = hook->program;
    if (!hit->has_run_on && !loader_is_consistent(program->view))
        return HOOK_IGNORES;
    return ((struct loader_watch *)hook->shared)->may_run_on && !program->trap_count
               ? HOOK_WAITS_BRIEFLY
               : HOOK_HURRIES;
}

static bool has_libraries(struct view *view)
{
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_free(loader_list(view, &objects));
    return utarray_len(&objects) > 0;
}

struct error *program_load(struct program *program)
{
    TRY(presence_begin(program));
    TRY(program_update(program));
    if (program->jumps)
        jumps_mind_locking(program->jumps);
    program->is_loading = loader_breakpoint(program->view) && !has_libraries(program->view);
    program->has_just_launched &= program->is_loading;
    return NULL;
}

static struct error *place_probes(struct program *program, const struct hit *hit)
{
    bool has_loaded =
        program->is_loading && has_libraries(program->view) && loader_is_consistent(program->view);
    program->is_loading &= !has_loaded;
    struct error *error = probes_arm(program, hit);
    if (has_loaded && program->session->ops)
        program->session->ops->loaded(program);
    program->has_just_launched &= program->is_loading;
    return error;
}

static bool is_quick_to_search(struct program *program, struct hit *hit)
{
    error_free(slow_work_end());
    hit->haste.local_only = true;
    slow_work_begin(&hit->haste);
    probes_try_new_modules(program);
    bool is_quick = !error_discard(slow_work_end());
    slow_work_begin(&program->session->bridge->worker->work);
    return is_quick;
}

/* A program that is starting has no other thread that could be kept waiting. */
static bool hit_loader(struct hook *hook, struct hit *hit)
{
    struct program *program = hook->program;
    if (error_discard(program_update(program))) {
        if (hit->has_run_on)
            probes_tell_missed(program, "any hits in the last library that the program loaded "
                                        "were not seen: it had not been searched yet");
        return false; /* It has gone. */
    }
    if (!program->is_loading && !is_quick_to_search(program, hit))
        background_search(program, hit);
    probes_tell_failure(program, place_probes(program, hit));
    return false;
}

static struct error *watch_loader(struct program *program)
{
    static const struct hook_ops ops = { hit_loader, filter_loader,
                                         .shared_size = sizeof(struct loader_watch),
                                         .filter_record = filter_loaders_record };
    uint64_t address = hook_is_inserted(&program->loader) ? 0 : loader_breakpoint(program->view);
    if (!address)
        return NULL;
    bool is_thumb = program->view->arch->has_thumb_bit && address & 1;
    struct where_place place = where_place_reached(program->modules, address - is_thumb, is_thumb);
    program->loader = (struct hook){ &ops, .program = program };
    return hook_insert(&program->loader, &place);
}

struct error *program_arm(struct program *program)
{
    /* First, so that no library can slip in between the look at the modules and the trap. */
    TRY(error_wrap(watch_loader(program), "cannot watch the loader"));
    TRY(hooks_commit(program));
    TRY(program_update(program));
    return place_probes(program, NULL);
}
