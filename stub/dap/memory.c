/* Requests about the address space: its bytes, and the files that are loaded into it. */
#include "stub/dap/memory.h"

#include "base/alloc.h"
#include "stub/dap/request.h"
#include "stub/dap/stack.h"

enum {
    MAX_READ_SIZE = 16 << 20,
};

static struct error *read_memory(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t address, count = 0;
    TRY(dap_read_address(arguments, "memoryReference", &address));
    TRY(DAP_READ(arguments, REQUIRED("count", &count)));
    if (count > MAX_READ_SIZE)
        return error_new(ERROR_LIMIT, "one request can read at most %d MiB", MAX_READ_SIZE >> 20);

    AUTO_FREE void *bytes = xmalloc(count);
    struct view *view = editor->program->view;
    size_t size = count ? view->read(view, address, bytes, count) : 0;
    json_set_address(body, "address", address);
    json_object_set_new(body, "data", dap_bytes_json(bytes, size));

    /* Nothing is known of the pages after the one that failed. */
    uint64_t rest_of_page = SMALLEST_PAGE_SIZE - (address + size) % SMALLEST_PAGE_SIZE;
    if (size < count)
        json_object_set_new(body, "unreadableBytes",
                            json_integer((json_int_t)MIN(count - size, rest_of_page)));
    return NULL;
}

void memory_announce_write(struct editor *editor, uint64_t address, uint64_t size)
{
    if (!editor_supports(editor, "supportsMemoryEvent"))
        return;
    json_t *body = json_pack("{s:i, s:I}", "offset", 0, "count", (json_int_t)size);
    json_set_address(body, "memoryReference", address);
    dap_send_event(editor, "memory", body);
}

static struct error *write_memory(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t address;
    AUTO_BUFFER struct buffer bytes = { 0 };
    TRY(dap_read_address(arguments, "memoryReference", &address));
    TRY(dap_read_bytes(arguments, "data", &bytes));
    TRY(program_write(editor->program, address, buffer_text(&bytes), bytes.size));
    stacks_invalidate(editor);
    memory_announce_write(editor, address, bytes.size);
    json_object_set_new(body, "bytesWritten", json_integer((json_int_t)bytes.size));
    return NULL;
}

static json_t *module_json(struct module *module)
{
    json_t *object = json_object();
    AUTO_FREE char *range =
        xasprintf("0x%jx-0x%jx", (uintmax_t)module_start(module), (uintmax_t)module_end(module));
    json_set_address(object, "id", module_start(module));
    json_set_text(object, "name", lbasename(module_path(module)));
    json_set_text(object, "path", module_path(module));
    json_set_text(object, "addressRange", range);
    return object;
}

static void announce_missing(struct editor *editor, json_t *modules, const json_t *from,
                             const char *reason)
{
    const char *id;
    json_t *module;
    json_object_foreach(modules, id, module)
    {
        if (!json_equal(module, json_object_get(from, id)))
            dap_send_event(editor, "module",
                           json_pack("{s:s, s:O}", "reason", reason, "module", module));
    }
}

void modules_announce(struct editor *editor)
{
    json_auto_t *before = editor->told_modules;
    json_t *now = editor->told_modules = editor->program ? json_object() : NULL;
    for (size_t i = 0; now && i < modules_count(editor->program->modules); i++) {
        json_t *module = module_json(modules_at(editor->program->modules, i));
        json_object_set_new(now, json_get_text(module, "id"), module);
    }
    announce_missing(editor, before, now, "removed");
    announce_missing(editor, now, before, "new");
}

static struct error *list_modules(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t start = 0, count = 0;
    TRY(DAP_READ(arguments, OPTIONAL("startModule", &start), OPTIONAL("moduleCount", &count)));
    struct modules *modules = editor->program->modules;
    size_t total = modules_count(modules), end = count ? MIN(total, start + count) : total;
    json_t *list = json_array();
    for (size_t i = start; i < end; i++) {
        struct module *module = modules_at(modules, i);
        json_t *object = module_json(module);
        json_set_text(object, "symbolStatus",
                      module_dwarf(module) ? "Debug information loaded" : "No debug information");
        json_array_append_new(list, object);
    }
    json_object_set_new(body, "modules", list);
    json_object_set_new(body, "totalModules", json_integer((json_int_t)total));
    return NULL;
}

const struct request_row memory_requests[] = {
    { "readMemory", REQUEST_NEEDS_PROGRAM, read_memory, { "supportsReadMemoryRequest" } },
    { "writeMemory",
      REQUEST_NEEDS_PROCESS | REQUEST_WRITES,
      write_memory,
      { "supportsWriteMemoryRequest" } },
    { "modules",
      REQUEST_NEEDS_PROGRAM | REQUEST_SEARCHES_LINES | REQUEST_ONLY_LOOKS,
      list_modules,
      { "supportsModulesRequest" } },
    { 0 },
};
