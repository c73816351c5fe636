#include "stub/session/probe.h"

#include "base/alloc.h"
#include "stub/session/overhead.h"
#include "stub/session/place.h"
#include "stub/session/system_hooks.h"

/* A module in which the probes have been resolved. It lives in the module's cache, whose release
 * tells that the module is going. */
struct known_module {
    struct program *program;
    struct module *module;
    bool was_quick; /* To search, while it was still new. */
    struct known_module *prev, *next;
};

static bool applies_to(const struct probe *probe, const struct program *program)
{
    return program_takes_hooks(program) && (!probe->only_pid || probe->only_pid == program->pid);
}

/* Those in `module`, or all for NULL. */
static void free_places(struct program *program, const struct module *module)
{
    struct probe_place *place, *next;
    for (struct probe *probe = program->session->probes; probe; probe = probe->next) {
        DL_FOREACH_SAFE(probe->places, place, next) {
            if (place->hook.program == program && (!module || place->where.module == module))
                place_free(place);
        }
    }
}

static void lose_module(void *cache)
{
    struct known_module *known = cache;
    if (!known->program)
        return;
    free_places(known->program, known->module);
    known->program->has_lost_module = true;
    DL_DELETE(known->program->known_modules, known);
}

void probes_leave(struct program *program)
{
    free_places(program, NULL);
    for (struct known_module *known = TAKE(program->known_modules); known; known = known->next)
        known->program = NULL;
}

/* Resolves the probe in `first` and the modules after it. */
static void resolve(struct probe *probe, const struct known_module *first)
{
    AUTO_ARRAY UT_array found = ARRAY_OF(struct where_place);
    for (const struct known_module *known = first; known; known = known->next) {
        struct error *error =
            where_resolve_in(&probe->where, known->program->modules, known->module, &found);
        if (error) {
            error_free(probe->error);
            probe->error = error;
            probe->has_changed = true;
        }
    }
    ARRAY_EACH(struct where_place, where, &found) {
        place_prepare(place_new(probe, first->program, *where));
        probe->has_changed = true;
    }
}

static struct known_module *known_module_at(struct program *program, size_t index)
{
    static const struct module_cache kind = { sizeof(struct known_module), lose_module };
    struct module *module = modules_at(program->modules, index);
    struct known_module *known = module_cache(module, &kind);
    known->module = module;
    return known;
}

/* From the top down, since the library that was asked for is mapped above those that it needs. */
void probes_try_new_modules(struct program *program)
{
    for (size_t i = modules_count(program->modules); i-- > 0;) {
        struct known_module *known = known_module_at(program, i);
        for (const struct probe *probe = program->session->probes; probe && !known->program;
             probe = probe->next) {
            AUTO_ARRAY UT_array found = ARRAY_OF(struct where_place);
            if (probe->where.text && !slow_work_cancelled())
                error_free(
                    where_resolve_in(&probe->where, program->modules, known->module, &found));
        }
        known->was_quick = known->program || !slow_work_cancelled();
    }
}

/* Returns the first of them; the others follow it in the list. */
static struct known_module *add_new_modules(struct program *program, bool only_slow)
{
    struct known_module *first = NULL;
    for (size_t i = 0; i < modules_count(program->modules); i++) {
        struct known_module *known = known_module_at(program, i);
        if (known->program || (only_slow && known->was_quick))
            continue;
        known->program = program;
        DL_APPEND(program->known_modules, known);
        first = first ?: known;
    }
    return first;
}

void probes_skip_new_modules(struct program *program, UT_array *starts)
{
    for (const struct known_module *known = add_new_modules(program, true); known;
         known = known->next)
        utarray_push_back(starts, &(uint64_t){ module_start(known->module) });
}

/* A place that failed may work with a new library. Any may refer to one that has gone. */
static void notice_modules(struct program *program)
{
    struct known_module *first_new = add_new_modules(program, false);
    if (!first_new && !program->has_lost_module)
        return;

    for (struct probe *probe = program->session->probes; probe; probe = probe->next) {
        for (struct probe_place *place = probe->places; place; place = place->next) {
            if (place->hook.program == program && (program->has_lost_module || place->error))
                place_prepare(place);
        }
        if (probe->where.text && applies_to(probe, program))
            resolve(probe, first_new);
    }
    program->has_lost_module = false;
}

void probe_add(struct session *session, struct probe *probe)
{
    for (struct program *program = session->programs; program; program = program->next) {
        if (!applies_to(probe, program))
            continue;
        notice_modules(program);
        if (probe->where.text)
            resolve(probe, program->known_modules);
        else
            place_new(probe, program, (struct where_place){ 0 });
    }
    probe->session = session;
    probe->has_changed = false;
    DL_APPEND(session->probes, probe);
}

void probe_recompile(struct probe *probe)
{
    for (struct probe_place *place = probe->places; place; place = place->next)
        place_prepare(place);
}

void probe_remove(struct probe *probe)
{
    if (!probe->session)
        return;
    while (probe->places)
        place_free(probe->places);
    error_free(TAKE(probe->error));
    overhead_forget(probe);
    DL_DELETE(probe->session->probes, probe);
    probe->session = NULL;
}

static void insert_places(struct probe *probe, struct program *program)
{
    probe->armed_in = NULL;
    for (struct probe_place *place = probe->places; place; place = place->next) {
        if (place->hook.program != program || place->is_armed)
            continue;
        place_insert(place);
        if (place->is_armed)
            probe->armed_in = place->where.module;
    }
}

static void tell_of_delay(struct probe *probe, bool is_written)
{
    if (!probe->armed_in || !probe->ops->missed)
        return;
    AUTO_FREE char *what = xasprintf(
        "hits in %s %s: the library took too long to search for the program to wait",
        module_path(probe->armed_in), is_written ? "are seen only from now on" : "were not seen");
    probe->ops->missed(probe, what);
}

static void decide_loaders_wait(struct program *program)
{
    bool waits = program->is_loading;
    for (const struct probe *probe = program->session->probes; probe; probe = probe->next)
        waits |= probe->where.text &&
                 ((probe_is_pending(probe) && !probe->where.is_runtime) || !program->was_attached);
    if (hook_is_inserted(&program->loader))
        ((struct loader_watch *)program->loader.shared)->may_run_on = !waits;
}

struct error *probes_arm(struct program *program, const struct hit *late)
{
    notice_modules(program);
    struct probe *probe, *next;
    DL_FOREACH(program->session->probes, probe)
        insert_places(probe, program);
    DL_FOREACH(program->session->probes, probe) {
        for (struct probe_place *place = probe->places; place; place = place->next)
            place_watch_returns(place);
    }
    system_hooks_insert(program);
    struct error *error = hooks_commit(program);
    DL_FOREACH_SAFE(program->session->probes, probe, next) {
        if (late && late->has_run_on) /* Its patience can end while the jumps are planned. */
            tell_of_delay(probe, !error);
        bool has_changed = probe->has_changed;
        probe->has_changed = false;
        if (has_changed && probe->ops->changed && !slow_work_cancelled())
            probe->ops->changed(probe);
    }
    decide_loaders_wait(program);
    return error;
}

void probes_tell_missed(const struct program *program, const char *what)
{
    for (struct probe *probe = program->session->probes; probe; probe = probe->next) {
        if (applies_to(probe, program) && probe->ops->missed)
            probe->ops->missed(probe, what);
    }
}

void probes_tell_failure(const struct program *program, struct error *error)
{
    if (error && error->kind != ERROR_CANCELLED)
        probes_tell_missed(program, error->message);
    error_free(error);
}

bool probe_is_pending(const struct probe *probe)
{
    const struct probe_place *place;
    DL_SEARCH_SCALAR(probe->places, place, error, NULL);
    return !place;
}

struct error *probe_check(const struct probe *probe, struct program *program)
{
    if (!probe_is_pending(probe))
        return NULL;
    return error_copy(probe->places ? probe->places->error : probe->error)
               ?: where_not_found(&probe->where, program->modules);
}
