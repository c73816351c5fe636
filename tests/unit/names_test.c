/* What dwstub reads without libdw, against libdw, with this program's own file as the subject. */
#include <sched.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "dwarf/source/die.h"
#include "dwarf/source/lines.h"
#include "dwarf/source/names.h"
#include "dwarf/source/units.h"
#include "tests/unit/unit.h"

enum {
    UNIT_STRIDE = 16 /* One unit in so many is compared. */
};

static struct modules *open_own_file(void)
{
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&(struct file_search){ 0 });
    struct modules *modules;
    ASSERT_OK(modules_open_file("/proc/self/exe", files, &modules));
    return modules;
}

static bool is_listed(struct module *module, Dwarf_Die *die, enum name_depth depth)
{
    struct name_entry *entry = names_in_module(module, dwarf_diename(die), depth);
    while (entry && entry->die.addr != die->addr)
        entry = entry->next;
    return entry;
}

static size_t check_names(struct module *module, Dwarf_Die *unit)
{
    size_t count = 0;
    DIE_EACH_CHILD(die, unit) {
        int tag = dwarf_tag(&die);
        bool is_unique = die_has_code(&die) || dwarf_hasattr(&die, DW_AT_location);
        if (dwarf_diename(&die) &&
            (tag == DW_TAG_subprogram || tag == DW_TAG_variable || tag == DW_TAG_structure_type)) {
            ck_assert_msg(
                is_listed(module, &die, is_unique ? NAMES_OUTSIDE_FUNCTIONS : NAMES_WITH_REPEATS),
                "%s", dwarf_diename(&die));
            count++;
        }
    }
    return count;
}

TEST(names, every_name_that_libdw_sees_is_listed)
{
    AUTO_MODULES struct modules *modules = open_own_file();
    struct module *module = modules_at(modules, 0);
    size_t number = 0, count = 0;
    for (struct unit_cursor at = { .module = module }; unit_next(&at);)
        count += number++ % UNIT_STRIDE ? 0 : check_names(module, &at.die);
    ck_assert_uint_gt(count, 100);
}

static size_t count_entries(struct module *module, const char *name, enum name_depth depth)
{
    size_t count = 0;
    for (struct name_entry *entry = names_in_module(module, name, depth); entry;
         entry = entry->next)
        count++;
    return count;
}

TEST(names, what_headers_repeat_is_listed_once)
{
    AUTO_MODULES struct modules *modules = open_own_file();
    struct module *module = modules_at(modules, 0);
    ck_assert_uint_eq(count_entries(module, "NAME_INLINED", NAMES_OUTSIDE_FUNCTIONS), 1);
    ck_assert_uint_gt(count_entries(module, "NAME_INLINED", NAMES_WITH_REPEATS), 5);
    ck_assert_uint_eq(count_entries(module, "NAME_OF_NOTHING", NAMES_INSIDE_FUNCTIONS), 0);
}

TEST(names, files_are_those_that_libdw_gives)
{
    AUTO_MODULES struct modules *modules = open_own_file();
    struct module *module = modules_at(modules, 0);
    size_t number = 0, count = 0;
    for (struct unit_cursor at = { .module = module }; unit_next(&at);) {
        if (number++ % UNIT_STRIDE)
            continue;
        DIE_EACH_CHILD(die, &at.die) {
            const char *theirs = dwarf_decl_file(&die);
            if (!theirs)
                continue;
            ck_assert(names_path_matches(die_declared_position(module, &die).file, theirs));
            ck_assert(line_table_may_name(module, &at.die, theirs));
            count++;
        }
        ck_assert(!line_table_may_name(module, &at.die, "absent.c"));
    }
    ck_assert_uint_gt(count, 100);
}

TEST_EACH(names, sorting_is_stable_for_any_bits, 20)
{
    uint64_t seed = 1 + (uint64_t)_i, mask = unit_random(&seed) >> _i << 3 * _i, sum = 0;
    size_t count = unit_random(&seed) % 3000;
    AUTO_FREE struct keyed *items = xcalloc(count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = (struct keyed){ unit_random(&seed) & mask, i };
        sum += items[i].key * i;
    }
    sort_keyed(items, count);
    size_t disorders = 0;
    for (size_t i = 0; i < count; i++) {
        sum -= items[i].key * items[i].value;
        disorders += i > 0 && (COMPARE(items[i - 1].key, items[i].key)
                                   ?: COMPARE(items[i - 1].value, items[i].value)) >= 0;
    }
    ck_assert_uint_eq(disorders, 0);
    ck_assert_uint_eq(sum, 0);
}

/* A piece that runs until its work is cancelled, which the second one does. */
static void wait_for_cancellation(void *work, size_t worker UNUSED, size_t piece)
{
    ck_assert_uint_lt(piece, 2);
    if (piece == 1)
        ((struct slow_work *)work)->cancelled = true;
    while (!slow_work_cancelled())
        sched_yield();
}

TEST(names, cancelling_ends_every_worker)
{
    struct slow_work work = { 0 };
    slow_work_begin(&work);
    parallel_run((struct parallel_work){ 100, 2, wait_for_cancellation, &work });
    ASSERT_ERROR(slow_work_end(), ERROR_CANCELLED, "cancelled");
}
