#include "stub/session/escapes.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    THREAD_SLOTS = 1021
};

struct escape_hook {
    struct hook hook;
    enum escape_kind kind;
    struct escape_hook *next;
};

static const struct {
    const char *name;
    enum escape_kind kind;
} functions[] = {
    { "longjmp", ESCAPE_LONGJMP },
    { "_longjmp", ESCAPE_LONGJMP },
    { "siglongjmp", ESCAPE_LONGJMP },
    { "__longjmp_chk", ESCAPE_LONGJMP },
    { "__cxa_begin_catch", ESCAPE_CATCH },
    { "__rust_panic_cleanup", ESCAPE_CATCH },
    { "_Unwind_RaiseException", ESCAPE_THROW },
};

bool module_is_runtime_library(const struct module *module)
{
    static const char *const patterns[] = { "libc[.-]*",  "ld-*",      "libstdc++*",
                                            "libc++abi*", "libgcc_s*", "libunwind*" };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], lbasename(module_path(module)), 0) == 0)
            return true;
    }
    return false;
}

void escapes_find(struct modules *modules, UT_array *escapes)
{
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        if (i > 0 && !module_is_runtime_library(module))
            continue;
        for (size_t row = 0; row < COUNT_OF(functions); row++) {
            const struct symbol *symbol =
                symbol_named(module, functions[row].name)
                    ?: where_runtime_function(modules, module, functions[row].name);
            if (!symbol || symbol->type != STT_FUNC)
                continue;
            struct found_escape found = { functions[row].kind,
                                          { module, symbol->address, .is_thumb = symbol->is_thumb },
                                          row };
            utarray_push_back(escapes, &found);
        }
    }
}

/* The hook's shared memory has the time of each thread's last call. */
static enum hook_wait note_time(void *shared, struct thread *thread)
{
    ((_Atomic uint64_t *)shared)[thread->tid % THREAD_SLOTS] = clock_ns(CLOCK_MONOTONIC);
    return HOOK_IGNORES;
}

static enum hook_wait note_time_of_record(struct hook *hook, struct hit *hit)
{
    ((_Atomic uint64_t *)hook->shared)[hit->thread.tid % THREAD_SLOTS] = hit->time_ns;
    return HOOK_IGNORES;
}

static void remove_hooks(void *cache)
{
    for (struct escape_hook *each = cache, *end = each + COUNT_OF(functions); each < end; each++) {
        hook_remove(&each->hook);
        if (each->hook.program)
            LL_DELETE(each->hook.program->escape_hooks, each);
    }
}

/* It goes with its module. */
static struct hook *hook_of(struct program *program, const struct found_escape *escape)
{
    static const struct hook_ops ops = { .filter = note_time,
                                         .shared_size = THREAD_SLOTS * sizeof(uint64_t),
                                         .filter_record = note_time_of_record };
    static const struct module_cache kind = { COUNT_OF(functions) * sizeof(struct escape_hook),
                                              remove_hooks };
    struct escape_hook *own =
        (struct escape_hook *)module_cache(escape->entry.module, &kind) + escape->row;
    if (!own->hook.program) {
        *own = (struct escape_hook){ { &ops, .program = program }, .kind = escape->kind };
        LL_PREPEND(program->escape_hooks, own);
    }
    return &own->hook;
}

void escapes_watch(struct program *program)
{
    AUTO_ARRAY UT_array escapes = ARRAY_OF(struct found_escape);
    escapes_find(program->modules, &escapes);
    ARRAY_EACH(const struct found_escape, escape, &escapes) {
        struct hook *hook = escape->kind == ESCAPE_CATCH ? NULL : hook_of(program, escape);
        if (hook && !hook_is_inserted(hook))
            error_free(
                hook_insert_with(hook, &escape->entry, &(struct hook_code){ .runs_on = true }));
    }
}

bool escape_seen(struct program *program, enum escape_kind kind, pid_t tid, uint64_t since_ns)
{
    for (const struct escape_hook *each = program->escape_hooks; each; each = each->next) {
        _Atomic uint64_t *times = each->hook.shared;
        if (each->kind == kind && times && times[tid % THREAD_SLOTS] > since_ns)
            return true;
    }
    return false;
}
