/* Prints the windows that dwstub would plan in a file, for test_windows.py to check and count.
 *
 *     plan FILE entries|statements|returns|instructions STRIDE THINNING
 *
 * The places are those in one of every THINNING blocks of code. They are planned all at once, and
 * then one of every STRIDE is planned alone. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "dwarf/module/symbols.h"
#include "dwarf/source/lines.h"
#include "dwarf/source/units.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/windows.h"

enum {
    BLOCK_SIZE = 16 << 10
};

static const struct window_rules rules = { .moves_calls = true };
static size_t thinning;

static void add(struct module *module, uint64_t address, UT_array *addresses)
{
    if (address / BLOCK_SIZE % thinning != 0)
        return;
    struct span function = code_function_around(module, address);
    if (function.end && code_marks_at(module, function, false, address) & MARK_START)
        utarray_push_back(addresses, (&(struct span){ address, address }));
}

static void list_entries(struct module *module, UT_array *addresses)
{
    size_t count;
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].type == STT_FUNC && !strstr(symbols[i].name, ".cold"))
            add(module, symbols[i].address, addresses);
}

static void list_statements(struct module *module, UT_array *addresses)
{
    struct line_table table;
    for (struct unit_cursor at = { .module = module }; unit_next(&at);) {
        if (!line_table_open(module, &at.die, &table))
            continue;
        for (size_t i = 0; i < table.count; i++)
            if (table.rows[i].is_stmt && !table.rows[i].end_sequence)
                add(module, table.rows[i].address, addresses);
    }
}

static void list_instructions(struct module *module, UT_array *addresses)
{
    struct span text = module_section_span(module, ".text");
    for (uint64_t at = text.start; at < text.end; at++)
        add(module, at, addresses);
}

static void list_returns(struct module *module, UT_array *addresses)
{
    AUTO_ARRAY UT_array all = ARRAY_OF(struct span);
    list_instructions(module, &all);
    ARRAY_EACH(struct span, at, &all)
        if (code_shape_at(module, at->start, false).is_return)
            utarray_push_back(addresses, at);
}

static void list_places(struct module *module, const char *kind, UT_array *places)
{
    static const struct {
        const char *name;
        void (*list)(struct module *module, UT_array *addresses);
    } kinds[] = { { "entries", list_entries },
                  { "statements", list_statements },
                  { "returns", list_returns },
                  { "instructions", list_instructions } };
    AUTO_ARRAY UT_array addresses = ARRAY_OF(struct span);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kind, kinds[i].name) == 0)
            kinds[i].list(module, &addresses);
    spans_sort(&addresses);
    uint64_t last = 0;
    ARRAY_EACH(struct span, at, &addresses) {
        if (at->start != last)
            utarray_push_back(places, (&(struct where_place){ module, .address = at->start }));
        last = at->start;
    }
}

static void plan(const UT_array *places)
{
    AUTO_ARRAY UT_array windows = ARRAY_OF(struct window);
    where_plan_windows(places, rules, &windows);
    ARRAY_EACH(struct where_place, place, places)
        printf("place %" PRIx64 "\n", place->address);
    ARRAY_EACH(struct window, window, &windows)
        printf("window %" PRIx64 " %x %" PRIx64 " %x\n", window->address, window->size, window->hop,
               window->pad_size);
    puts("end");
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: plan FILE KIND STRIDE THINNING");
    size_t stride = strtoul(argv[3], NULL, 10) ?: 1;
    thinning = strtoul(argv[4], NULL, 10) ?: 1;
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&(struct file_search){ 0 });
    AUTO_MODULES struct modules *modules = NULL;
    AUTO_ERROR struct error *error = modules_open_file(argv[1], files, &modules);
    if (error)
        errx(1, "%s", error->message);
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place), one = places;
    list_places(modules_at(modules, 0), argv[2], &places);
    plan(&places);
    for (size_t i = 0; i < utarray_len(&places); i += stride) {
        utarray_clear(&one);
        utarray_push_back(&one, ARRAY_AT(struct where_place, &places, i));
        plan(&one);
    }
    return 0;
}
