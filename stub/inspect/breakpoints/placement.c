#include "stub/inspect/breakpoints/placement.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dwarf/process/loader.h"
#include "stub/inspect/breakpoints/admitted.h"

/* Lives in a module's cache, whose release tells the placer that the module is going. */
struct known_module {
    struct placer *placer; /* NULL until its placements have been resolved in the module. */
    struct module *module;
    struct known_module *prev, *next;
};

struct process *placer_process(const struct placer *placer)
{
    return control_find_process(placer->control, placer->pid);
}

static bool hit_site(struct breakpoint *breakpoint, struct thread *thread)
{
    struct placed_site *site = CONTAINER_OF(breakpoint, struct placed_site, breakpoint);
    return site->placement->ops->hit(site, thread);
}

static struct error *admit_site(struct placed_site *site)
{
    const struct trap *trap;
    return where_admit(site->placement->placer->target->modules, &site->where, &trap);
}

/* It is admitted already here, so that a refusal comes before any trap has been placed. */
static void prepare_site(struct placed_site *site)
{
    bool had_error = error_discard(site->error);
    site->error = site->placement->ops->prepare ? site->placement->ops->prepare(site) : NULL;
    if (!site->error && !breakpoint_is_inserted(&site->breakpoint))
        site->error = admit_site(site);
    site->placement->has_changed |= had_error != (site->error != NULL);
    if (site->error)
        breakpoint_remove(&site->breakpoint);
}

void placed_site_insert(struct placed_site *site, struct process *process)
{
    if (site->error || breakpoint_is_inserted(&site->breakpoint))
        return;
    site->error = admitted_insert(process, site->placement->placer->target->modules, &site->where,
                                  &site->breakpoint);
    site->placement->has_changed |= site->error != NULL;
}

struct placed_site *placement_add_site(struct placement *placement, struct where_place where)
{
    static const struct breakpoint_ops ops = { .hit = hit_site };
    struct placed_site *site = NEW(struct placed_site);
    site->breakpoint =
        (struct breakpoint){ .ops = &ops, .type = BREAKPOINT_SOFTWARE, .address = where.address };
    site->placement = placement;
    site->where = where;
    DL_APPEND(placement->sites, site);
    prepare_site(site);
    return site;
}

/* Those in `module`, or all for NULL. */
static void remove_sites(struct placement *placement, const struct module *module)
{
    struct placed_site *site, *next;
    DL_FOREACH_SAFE(placement->sites, site, next) {
        if (module && site->where.module != module)
            continue;
        breakpoint_remove(&site->breakpoint);
        if (placement->ops->release)
            placement->ops->release(site);
        DL_DELETE(placement->sites, site);
        error_free(site->error);
        free(site);
        placement->has_changed = true;
    }
}

static void lose_module(void *cache)
{
    struct known_module *known = cache;
    if (!known->placer)
        return;
    struct placement *placement;
    DL_FOREACH(known->placer->placements, placement)
        remove_sites(placement, known->module);
    known->placer->lost_module = true;
    DL_DELETE(known->placer->modules, known);
}

/* Resolves the placement in `first` and the modules after it. */
static void resolve(struct placement *placement, const struct known_module *first)
{
    if (!placement->where.text)
        return;
    AUTO_ARRAY UT_array sites = ARRAY_OF(struct where_place);
    for (const struct known_module *known = first; known; known = known->next) {
        struct error *error = where_resolve_in(
            &placement->where, placement->placer->target->modules, known->module, &sites);
        if (error) {
            error_free(placement->error);
            placement->error = error;
            placement->has_changed = true;
        }
    }
    ARRAY_EACH(struct where_place, site, &sites) {
        placement_add_site(placement, *site);
        placement->has_changed = true;
    }
}

static void notice_modules(struct placer *placer)
{
    static const struct module_cache kind = { sizeof(struct known_module), lose_module };
    struct known_module *first_new = NULL;
    for (size_t i = 0; i < modules_count(placer->target->modules); i++) {
        struct module *module = modules_at(placer->target->modules, i);
        struct known_module *known = module_cache(module, &kind);
        if (known->placer)
            continue;
        *known = (struct known_module){ .placer = placer, .module = module };
        DL_APPEND(placer->modules, known);
        first_new = first_new ? first_new : known;
    }

    bool lost_module = placer->lost_module;
    placer->lost_module = false;
    struct placement *placement;
    struct placed_site *site;
    DL_FOREACH(placer->placements, placement) {
        DL_FOREACH(placement->sites, site)
            if (lost_module || (site->error && first_new))
                prepare_site(site);
        resolve(placement, first_new);
    }
}

static bool hit_loader(struct breakpoint *breakpoint, struct thread *thread UNUSED)
{
    struct placer *placer = CONTAINER_OF(breakpoint, struct placer, loader);
    if (!loader_is_consistent(placer->target->view))
        return false;
    struct error *error = placer_update(placer);
    if (error)
        log_error(error);
    if (placer->is_loading) {
        placer->is_loading = false;
        if (placer->loaded)
            placer->loaded(placer);
    }
    return false;
}

void placer_start(struct placer *placer, struct process *process, struct target *target)
{
    static const struct breakpoint_ops ops = { .hit = hit_loader };
    uint64_t address = loader_breakpoint(target->view);
    placer->control = process->control;
    placer->pid = process->pid;
    placer->target = target;
    placer->loader = (struct breakpoint){ .ops = &ops };
    placer->loader_hook = address;

    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_free(loader_list(target->view, &objects));
    placer->is_loading = address && !utarray_len(&objects);
}

void placer_stop(struct placer *placer)
{
    breakpoint_remove(&placer->loader);
    struct placement *placement;
    DL_FOREACH(placer->placements, placement) {
        remove_sites(placement, NULL);
        error_free(TAKE(placement->error));
    }
    for (struct known_module *known = TAKE(placer->modules); known; known = known->next)
        known->placer = NULL;
    placer->target = NULL;
}

void placer_add(struct placer *placer, struct placement *placement)
{
    placement->placer = placer;
    notice_modules(placer);
    DL_APPEND(placer->placements, placement);
    resolve(placement, placer->modules);
    placement->has_changed = false;
}

void placer_remove(struct placement *placement)
{
    if (!placement->placer)
        return;
    remove_sites(placement, NULL);
    error_free(TAKE(placement->error));
    DL_DELETE(placement->placer->placements, placement);
    placement->placer = NULL;
}

static struct error *watch_loader(struct placer *placer, struct process *process)
{
    if (!placer->loader_hook || breakpoint_is_inserted(&placer->loader))
        return NULL;
    struct modules *modules = placer->target->modules;
    bool is_thumb = process->arch->has_thumb_bit && placer->loader_hook & 1;
    struct where_place hook =
        where_place_reached(modules, placer->loader_hook - is_thumb, is_thumb);
    return admitted_insert(process, modules, &hook, &placer->loader);
}

struct error *placer_update(struct placer *placer)
{
    struct process *process = placer_process(placer);
    if (!process)
        return NULL;
    /* First, so that no library can slip in between the look at the modules and the trap. */
    TRY(error_wrap(watch_loader(placer, process), "cannot watch the loader"));
    TRY(target_refresh_modules(placer->target));
    notice_modules(placer);

    struct placement *placement, *next;
    struct placed_site *site;
    DL_FOREACH_SAFE(placer->placements, placement, next) {
        DL_FOREACH(placement->sites, site)
            placed_site_insert(site, process);
        bool has_changed = placement->has_changed;
        placement->has_changed = false;
        if (has_changed && placement->ops->changed)
            placement->ops->changed(placement);
    }
    return NULL;
}

struct error *placement_check(const struct placement *placement)
{
    const struct error *cause = placement->sites ? placement->sites->error : placement->error;
    const struct placed_site *site;
    DL_FOREACH(placement->sites, site)
        if (!site->error)
            return NULL;
    if (!cause)
        return where_not_found(&placement->where, placement->placer->target->modules);
    struct error *error = error_new(cause->kind, "%s", cause->message);
    error->address = cause->address;
    return error;
}

struct stack *placed_site_stack(const struct placed_site *site, struct thread *thread)
{
    return target_stack_of(site->placement->placer->target, thread);
}

struct frame *placed_site_frame(const struct placed_site *site, struct stack *stack)
{
    const struct where_place *where = &site->where;
    const void *function = where->scope_count ? where->scopes[where->scope_count - 1].addr : NULL;
    struct frame *frame = stack_frame(stack, 0);
    while (frame && frame->kind == FRAME_INLINE &&
           frame->scopes[frame->scope_count - 1].addr != function)
        frame = frame_outer(frame);
    if (frame)
        frame->statement = where->statement;
    return frame;
}

struct expr_scope placed_site_scope(const struct placed_site *site)
{
    const struct placer *placer = site->placement->placer;
    const struct process *process = placer_process(placer);
    return (struct expr_scope){
        .view = placer->target->view,
        .modules = placer->target->modules,
        .layout = process ? process->layout : NULL,
        .module = site->where.module,
        .scopes = site->where.scopes,
        .scope_count = site->where.scope_count,
    };
}
