#include "stub/session/reach.h"

#include "base/alloc.h"
#include "dwarf/process/loader.h"
#include "stub/snapshot/take.h"

enum {
    CHUNK_SIZE = 256,
    HEADERS_SIZE = 4096,
    THREAD_RECORD_SIZE = 2560, /* On one side or the other of a thread pointer. */
    STRING_MAX_SIZE = 4096,
};

/* How much is kept of an object, by the number of pointers that lead to it from a root. */
static const size_t object_sizes[] = { 1024, 256, 128, 64 };

struct chunk {
    uint64_t address;
    UT_hash_handle hh;
};

struct reach {
    struct program *program;
    struct snapshot_observer observer;
    struct chunk *chunks;
    size_t budget;   /* The bytes that may still be added. */
    UT_array *spans; /* Where they are listed. */
};

static bool is_device(const char *path)
{
    return !strncmp(path, "/dev/", strlen("/dev/")) &&
           strncmp(path, "/dev/shm/", strlen("/dev/shm/")) != 0 &&
           strncmp(path, "/dev/zero", strlen("/dev/zero")) != 0;
}

static bool is_in_data_segment(struct module *module, uint64_t address)
{
    size_t count;
    const GElf_Phdr *segment = module_segments(module, &count);
    for (; count > 0; count--, segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
            address - module_bias(module) - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* A module's file has its code and constants. Reading a mapped device could disturb it. */
static bool is_worth_keeping(const struct reach *reach, uint64_t address)
{
    const struct procfs_mapping *mapping =
        procfs_find_mapping(&reach->program->snapshot.maps, address);
    if (!mapping || !mapping->readable || is_device(mapping->path) ||
        !strncmp(mapping->path, "[v", 2))
        return false;
    struct module *module =
        mapping->writable ? NULL : modules_find(reach->program->modules, address);
    return !module || is_in_data_segment(module, address);
}

static void keep(struct reach *reach, uint64_t address, size_t size)
{
    uint64_t first = address - address % CHUNK_SIZE;
    for (uint64_t at = first; at - first < address - first + size && reach->budget >= CHUNK_SIZE;
         at += CHUNK_SIZE) {
        struct chunk *chunk;
        HASH_FIND(hh, reach->chunks, &at, sizeof at, chunk);
        if (chunk || !is_worth_keeping(reach, MAX(at, address)))
            continue;
        chunk = NEW(struct chunk);
        chunk->address = at;
        HASH_ADD(hh, reach->chunks, address, sizeof at, chunk);
        struct span span = { at, at + CHUNK_SIZE };
        utarray_push_back(reach->spans, &span);
        reach->budget -= CHUNK_SIZE;
    }
}

/* Text is kept to its end. A return address into generated code needs the call before it. */
static void keep_object(struct reach *reach, uint64_t pointer, size_t size)
{
    struct view *view = reach->program->view;
    pointer = arch_untag(view->arch, pointer);
    if (!reach->budget || !is_worth_keeping(reach, pointer))
        return;
    if (modules_is_code(reach->program->modules, pointer))
        keep(reach, pointer - CALL_MAX_SIZE, CALL_MAX_SIZE);
    char text[CHUNK_SIZE];
    size_t length = 0;
    while (length < STRING_MAX_SIZE && view_read(view, pointer + length, text, sizeof text) &&
           !memchr(text, '\0', sizeof text))
        length += sizeof text;
    keep(reach, pointer, MAX(size, length ? length + sizeof text : 0));
}

static void scan(struct reach *reach, struct span span, size_t object_size)
{
    struct view *view = reach->program->view;
    size_t word = view->arch->address_size;
    uint8_t bytes[CHUNK_SIZE];
    for (uint64_t at = roundup(span.start, word); at < span.end && reach->budget;
         at += sizeof bytes) {
        size_t size = view->read(view, at, bytes, MIN(sizeof bytes, span.end - at));
        for (size_t i = 0; i + word <= size; i += word)
            keep_object(reach, load_le(bytes + i, word), object_size);
    }
}

/* Breadth first from the spans from index `first` on, so that the budget goes to what is near. */
static void follow_pointers(struct reach *reach, size_t first)
{
    for (size_t depth = 0; depth < COUNT_OF(object_sizes); depth++) {
        size_t end = utarray_len(reach->spans);
        for (; first < end; first++)
            scan(reach, *ARRAY_AT(struct span, reach->spans, first), object_sizes[depth]);
    }
}

/* A process that is held has no copies of its stacks. */
static void add_threads(struct reach *reach)
{
    struct snapshot *snapshot = &reach->program->snapshot;
    if (!snapshot->copied_at_ns)
        snapshot_copy_stacks(snapshot);
    ARRAY_EACH(const struct snapshot_copy, copy, &snapshot->copies)
        utarray_push_back(reach->spans, &copy->span);
    ARRAY_EACH(struct snapshot_thread, thread, &snapshot->threads) {
        if (thread->thread_pointer)
            keep(reach, thread->thread_pointer - THREAD_RECORD_SIZE,
                 (size_t)2 * THREAD_RECORD_SIZE);
        if (!thread->registers.layout)
            continue;
        ARRAY_EACH(const struct reg, reg, &thread->registers.layout->regs) {
            uint64_t value;
            if (reg->regset == REGSET_GENERAL && regfile_get(&thread->registers, reg, &value))
                keep_object(reach, value, object_sizes[0]);
        }
    }
}

static void add_globals(struct reach *reach, struct module *module, size_t *budget)
{
    size_t count;
    const GElf_Phdr *segment = module_segments(module, &count);
    for (; count > 0; count--, segment++) {
        size_t size = MIN(MIN(segment->p_memsz, REACH_MAX_MODULE_DATA), *budget);
        uint64_t start = module_bias(module) + segment->p_vaddr;
        struct span span = { start, start + size };
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            utarray_push_back(reach->spans, &span);
            *budget -= size;
        }
    }
}

static void add_headers(struct reach *reach, const struct module *module)
{
    uint64_t start = module_start(module);
    struct span span = { start, start + HEADERS_SIZE };
    if (!strcmp(module_path(module), "[vdso]"))
        span.end = modules_region_at(reach->program->modules, start)->end;
    utarray_push_back(reach->spans, &span);
}

static void on_read(struct snapshot_observer *observer, uint64_t address, size_t size)
{
    keep(CONTAINER_OF(observer, struct reach, observer), address, size);
}

/* gdb finds the libraries by it. */
static void read_loader_list(struct view *view)
{
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_free(loader_list(view, &objects));
    ARRAY_EACH(const struct loaded_object, object, &objects)
        free(loader_object_name(view, object));
}

void program_find_reach(struct program *program, program_reader *read_shown, UT_array *spans)
{
    struct reach reach = {
        program, { on_read }, .budget = REACH_MAX_POINTED_TO / 4 * 3, .spans = spans
    };
    add_threads(&reach);
    follow_pointers(&reach, 0);

    size_t first_of_globals = utarray_len(spans), data_budget = REACH_MAX_DATA;
    for (size_t i = 0; i < modules_count(program->modules); i++)
        add_globals(&reach, modules_at(program->modules, i), &data_budget);
    reach.budget += REACH_MAX_POINTED_TO / 4;
    follow_pointers(&reach, first_of_globals);
    for (size_t i = 0; i < modules_count(program->modules); i++)
        add_headers(&reach, modules_at(program->modules, i));

    reach.budget = REACH_MAX_SHOWN;
    program->snapshot.observer = &reach.observer;
    read_loader_list(program->view);
    read_shown(program);
    program->snapshot.observer = NULL;
    HASH_FREE_ALL(reach.chunks, free);
}
