#include "dwarf/module/descriptor.h"

#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"

enum {
    MAX_THREADS = 1 << 17,
    MAX_SEARCHED_SIZE = 8 << 20,
};

static pid_t id_of(const struct view_thread *thread)
{
    return thread->inner_tid ? thread->inner_tid : thread->tid;
}

/* 0 if it cannot be read. */
static uint32_t read_u32(struct view *view, uint64_t address)
{
    uint8_t bytes[sizeof(uint32_t)];
    return view_read(view, address, bytes, sizeof bytes) ? (uint32_t)load_le(bytes, sizeof bytes)
                                                         : 0;
}

/* glibc, from 2.34 on, publishes its structures' layout for debuggers. */

struct glibc {
    struct view *view;
    struct module *module;
    uint32_t tid_offset, list_offset;
};

static uint64_t address_of(const struct glibc *glibc, const char *name)
{
    const struct symbol *symbol = symbol_named(glibc->module, name);
    return symbol ? symbol->address : 0;
}

/* A field is described by its width, its count and its offset. 0 if there is no description. */
static uint32_t offset_of(const struct glibc *glibc, const char *name)
{
    uint64_t description = address_of(glibc, name);
    return description ? read_u32(glibc->view, description + 2 * sizeof(uint32_t)) : 0;
}

static bool find_glibc(struct modules *modules, struct glibc *glibc)
{
    static const char tid_name[] = "_thread_db_pthread_tid";
    if (modules_count(modules) == 0)
        return false;
    /* In a static program the symbol is the program's own, and not exported. */
    *glibc = (struct glibc){ modules_view(modules), .module = modules_at(modules, 0) };
    for (size_t i = 1; i < modules_count(modules); i++) {
        if (symbol_exported(modules_at(modules, i), tid_name)) {
            glibc->module = modules_at(modules, i);
            break;
        }
    }
    glibc->tid_offset = offset_of(glibc, tid_name);
    glibc->list_offset = offset_of(glibc, "_thread_db_pthread_list");
    return glibc->tid_offset && glibc->list_offset;
}

/* Where a thread's descriptor was last seen, so that a list is not walked for each thread. */
static uint64_t *last_seen(const struct glibc *glibc, uint32_t tid)
{
    static const struct memo_kind kind = { sizeof(uint64_t) };
    bool is_new;
    return memo_record(glibc->module, &kind, tid, &is_new);
}

static void note_list(const struct glibc *glibc, uint64_t head)
{
    uint64_t link = head;
    for (size_t i = 0; i < MAX_THREADS && view_read_word(glibc->view, link, &link) && link != head;
         i++) {
        uint64_t descriptor = link - glibc->list_offset;
        *last_seen(glibc, read_u32(glibc->view, descriptor + glibc->tid_offset)) = descriptor;
    }
}

static void note_all_threads(const struct glibc *glibc)
{
    static const struct {
        const char *field, *static_name;
    } lists[] = {
        { "_thread_db_rtld_global__dl_stack_used", "_dl_stack_used" },
        { "_thread_db_rtld_global__dl_stack_user", "_dl_stack_user" },
    };
    uint64_t global;
    bool is_dynamic = view_read_word(glibc->view, address_of(glibc, "__nptl_rtld_global"), &global);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        uint32_t offset = is_dynamic ? offset_of(glibc, lists[i].field) : 0;
        note_list(glibc, offset ? global + offset : address_of(glibc, lists[i].static_name));
    }
}

static bool is_descriptor_of(const struct glibc *glibc, uint64_t descriptor, uint32_t tid)
{
    return descriptor && read_u32(glibc->view, descriptor + glibc->tid_offset) == tid;
}

static uint64_t glibc_descriptor(const struct glibc *glibc, const struct view_thread *thread)
{
    uint32_t tid = (uint32_t)id_of(thread);
    if (!is_descriptor_of(glibc, *last_seen(glibc, tid), tid))
        note_all_threads(glibc);
    return is_descriptor_of(glibc, *last_seen(glibc, tid), tid) ? *last_seen(glibc, tid) : 0;
}

/* The thread pointer is the start of the descriptor; on ARM and AArch64, its end. */
static uint64_t glibc_pointer(const struct glibc *glibc, const struct view_thread *thread)
{
    uint64_t descriptor = glibc_descriptor(glibc, thread);
    if (!descriptor || !glibc->view->arch->tls_above_pointer)
        return descriptor;
    uint32_t size = read_u32(glibc->view, address_of(glibc, "_thread_db_sizeof_pthread"));
    return size ? descriptor + size : 0;
}

/* musl publishes nothing. On x86 its descriptors begin with these words, and form a ring. */
enum {
    MUSL_SELF,
    MUSL_PREVIOUS = 2,
    MUSL_NEXT,
    MUSL_TID = 6,
    MUSL_WORDS,
};

static bool is_musl_descriptor(struct view *view, uint64_t address, pid_t tid)
{
    uint64_t words[MUSL_WORDS], next[MUSL_WORDS];
    return view_read_words(view, address, words, MUSL_WORDS) && words[MUSL_SELF] == address &&
           (uint32_t)words[MUSL_TID] == (uint32_t)tid &&
           view_read_words(view, words[MUSL_NEXT], next, MUSL_WORDS) &&
           next[MUSL_SELF] == words[MUSL_NEXT] && next[MUSL_PREVIOUS] == address;
}

/* From the top down, since musl puts a descriptor at the top of its thread's stack. */
static uint64_t search_for_musl(struct view *view, uint64_t start, uint64_t end, pid_t tid)
{
    uint64_t word = view->arch->address_size;
    end -= end % word;
    for (uint64_t at = end; at > start && end - at < MAX_SEARCHED_SIZE; at -= word) {
        if (is_musl_descriptor(view, at - word, tid))
            return at - word;
    }
    return 0;
}

/* The main thread's is among the library's variables, unless its thread-locals are large. */
static uint64_t musl_pointer(struct modules *modules, const struct view_thread *thread)
{
    struct view *view = modules_view(modules);
    uint64_t sp, pointer = 0;
    if (view->arch->tls_above_pointer || modules_count(modules) == 0 ||
        !regfile_get(thread->registers, thread->registers->layout->sp, &sp))
        return 0;
    const struct region *stack = modules_region_at(modules, sp);
    if (stack)
        pointer = search_for_musl(view, sp, stack->end, id_of(thread));
    struct module *library =
        modules_find(modules, view_auxv_value(view, AT_BASE) ?: view_auxv_value(view, AT_ENTRY));
    if (!library)
        library = modules_at(modules, 0);
    return pointer
               ? pointer
               : search_for_musl(view, module_start(library), module_end(library), id_of(thread));
}

/* A thread keeps its descriptor for life, so what is read on the way makes no value live. */
bool descriptor_thread_pointer(struct modules *modules, const struct view_thread *thread,
                               uint64_t *pointer)
{
    *pointer = thread->thread_pointer;
    if (*pointer || !thread->registers || !thread->registers->withheld)
        return true;
    struct view *view = modules_view(modules);
    uint64_t live_reads = view->live_reads;
    struct glibc glibc;
    *pointer =
        find_glibc(modules, &glibc) ? glibc_pointer(&glibc, thread) : musl_pointer(modules, thread);
    view->live_reads = live_reads;
    return *pointer != 0;
}

uint64_t descriptor_start_routine(struct modules *modules, const struct view_thread *thread)
{
    struct glibc glibc;
    if (!find_glibc(modules, &glibc))
        return 0;
    uint64_t descriptor = glibc_descriptor(&glibc, thread), routine;
    uint32_t offset = offset_of(&glibc, "_thread_db_pthread_start_routine");
    return descriptor && offset && view_read_word(glibc.view, descriptor + offset, &routine)
               ? routine
               : 0;
}
