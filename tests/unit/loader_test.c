/* The test program is its own target here. Other C libraries and ways of linking are in the
 * integration tests. */
#include "dwarf/process/loader.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "dwarf/process/image.h"
#include "dwarf/process/tls.h"
#include "tests/unit/unit.h"

static size_t read_own_memory(struct view *view UNUSED, uint64_t address, void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open("/proc/self/mem", O_RDONLY);
    ssize_t got = pread(fd, bytes, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

static struct view own_view(void)
{
    static uint64_t auxv[256];
    AUTO_CLOSE int fd = open("/proc/self/auxv", O_RDONLY);
    ssize_t size = read(fd, auxv, sizeof auxv);
    ck_assert_int_gt(size, 0);
    const struct arch *arch = arch_for_elf(((const Elf64_Ehdr *)getauxval(AT_BASE))->e_machine, 8);
    return (struct view){ .arch = arch, .auxv = auxv, .auxv_size = (size_t)size, read_own_memory };
}

TEST(loader, lists_what_the_loader_has)
{
    struct view view = own_view();
    ck_assert_uint_eq(loader_breakpoint(&view), _r_debug.r_brk);
    ck_assert(loader_is_consistent(&view));
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    ASSERT_OK(loader_list(&view, &objects));
    const struct link_map *map = _r_debug.r_map;
    ARRAY_EACH(struct loaded_object, object, &objects) {
        AUTO_FREE char *name = loader_object_name(&view, object);
        ck_assert_uint_eq(object->link_map, (uintptr_t)map);
        ck_assert_uint_eq(object->bias, map->l_addr);
        ck_assert_str_eq(name, map->l_name);
        map = map->l_next;
    }
    ck_assert_ptr_null(map);
}

TEST(loader, finds_dynamic_symbols)
{
    struct view view = own_view();
    struct image loader;
    ck_assert(image_of_loader(&view, &loader));
    ck_assert_uint_eq(image_symbol(&loader, "_dl_debug_state", NULL), _r_debug.r_brk);
    ck_assert_uint_eq(image_symbol(&loader, "_dl_debug_stat", NULL), 0);
}

TEST(loader, needs_an_auxiliary_vector)
{
    struct view view = own_view();
    view.auxv_size = 0;
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    uint64_t address;
    ck_assert_uint_eq(loader_breakpoint(&view), 0);
    ASSERT_ERROR(loader_list(&view, &objects), ERROR_NOT_FOUND, "no list");
    ASSERT_ERROR(tls_address(&view, 1, 0, 0, &address), ERROR_NOT_FOUND, "unreadable");
}

TEST(loader, any_links_give_each_object_at_most_once)
{
    struct view view = own_view();
    uint64_t seed = 4;
    unsigned longest = 0;
    for (int round = 0; round < 1000; round++) {
        struct link_map maps[3] = { 0 };
        for (size_t i = 0; i < COUNT_OF(maps); i++) {
            maps[i].l_next = &maps[unit_random(&seed) % COUNT_OF(maps)];
            maps[i].l_prev = &maps[unit_random(&seed) % COUNT_OF(maps)];
        }
        AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
        ASSERT_OK(loader_list_from(&view, 0, (uintptr_t)maps, (uintptr_t)maps->l_prev, &objects));
        longest = MAX(longest, utarray_len(&objects));
    }
    ck_assert_uint_eq(longest, 3);
}

static __thread int own_variable __attribute__((aligned(64))) = 1;

/* Checks the first byte of each block against what the C library itself says. */
static int check_block(struct dl_phdr_info *info, size_t size UNUSED, void *checked)
{
    struct view view = own_view();
    uint64_t address = 0, thread_pointer = (uintptr_t)__builtin_thread_pointer();
    AUTO_ERROR struct error *error =
        tls_address(&view, thread_pointer, info->dlpi_addr, 0, &address);
    ck_assert_uint_eq(address, (uintptr_t)info->dlpi_tls_data);
    ck_assert((error != NULL) == (address == 0));
    *(int *)checked += !error;
    return 0;
}

static void *check_blocks(void *checked)
{
    own_variable++;
    dl_iterate_phdr(check_block, checked);
    return NULL;
}

TEST(loader, thread_local_blocks_are_where_the_c_library_has_them)
{
    int checked = 0;
    pthread_t thread;
    check_blocks(&checked);
    ck_assert_int_eq(pthread_create(&thread, NULL, check_blocks, &checked), 0);
    pthread_join(thread, NULL);
    ck_assert_int_ge(checked, 2 * own_variable); /* The program's and libc's, in two threads. */
}

TEST(loader, thread_locals_that_cannot_be_found)
{
    struct view view = own_view();
    uint64_t address;
    ASSERT_ERROR(tls_address_by_link_map(&view, 0, 0, 0, &address), ERROR_NOT_FOUND, "yet");
    ASSERT_ERROR(tls_address_by_link_map(&view, 1, 8, 0, &address), ERROR_NOT_FOUND, "not list");
}
