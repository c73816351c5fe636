/* Requests about the address space: its bytes, and the files that are loaded into it. */
#include "base/alloc.h"
#include "stub/dap/request.h"
#include "stub/dap/stack.h"

enum {
    MAX_READ_SIZE = 16 << 20,
    SMALLEST_PAGE_SIZE = 4096,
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

static struct error *write_memory(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t address;
    AUTO_BUFFER struct buffer bytes = { 0 };
    TRY(dap_read_address(arguments, "memoryReference", &address));
    TRY(dap_read_bytes(arguments, "data", &bytes));
    TRY(program_write(editor->program, address, buffer_text(&bytes), bytes.size));
    stacks_refresh(editor);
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
    json_set_text(object, "symbolStatus",
                  module_dwarf(module) ? "Debug information loaded" : "No debug information");
    return object;
}

static struct error *list_modules(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t start = 0, count = 0;
    TRY(DAP_READ(arguments, OPTIONAL("startModule", &start), OPTIONAL("moduleCount", &count)));
    struct modules *modules = editor->program->modules;
    size_t total = modules_count(modules), end = count ? MIN(total, start + count) : total;
    json_t *list = json_array();
    for (size_t i = start; i < end; i++)
        json_array_append_new(list, module_json(modules_at(modules, i)));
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
    { "modules", REQUEST_NEEDS_PROGRAM, list_modules, { "supportsModulesRequest" } },
    { 0 },
};
