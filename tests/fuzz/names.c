/* Names from outside DWARF. The input is Go's table of functions, and a perf map. */
#include <string.h>

#include "base/alloc.h"
#include "dwarf/module/generated.h"
#include "dwarf/module/go_table.h"
#include "tests/fuzz/fuzz.h"

struct map_source {
    struct module_source source;
    struct input map;
};

static size_t read_nothing(struct view *view UNUSED, uint64_t address UNUSED, void *bytes UNUSED,
                           size_t size UNUSED)
{
    return 0;
}

static void read_map(struct module_source *source, uint64_t offset, struct buffer *out)
{
    struct input map = CONTAINER_OF(source, struct map_source, source)->map;
    input_take(&map, offset);
    buffer_add(out, map.bytes, map.size);
}

static void fuzz_perf_map(struct input input)
{
    struct view view = { .arch = &arch_x86_64, .read = read_nothing };
    struct map_source map = { { &view, -1, .read_perf_map = read_map }, input };
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&(struct file_search){ 0 });
    AUTO_MODULES struct modules *modules = modules_new(&map.source, files);
    for (uint64_t address = 1; address; address <<= 8) {
        modules_update(modules, &(struct region){ .end = UINT64_MAX, .executable = true }, 1, 0);
        const char *name = generated_name_at(modules, address);
        fuzz_touch(name, name ? strlen(name) : 0);
    }
    AUTO_BUFFER struct buffer used = { 0 };
    generated_code_list_used(modules, &used);
}

void fuzz_names(struct input input)
{
    AUTO_ARRAY UT_array symbols = ARRAY_OF(struct symbol);
    go_table_parse(input.bytes, input.size, 0, &symbols);
    ARRAY_EACH(const struct symbol, symbol, &symbols)
        fuzz_touch(symbol->name, strlen(symbol->name));
    fuzz_perf_map(input);
}
