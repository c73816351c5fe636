/* Sharing, cancelling and downloading debug files, with this program's own file as the subject. */
#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/slow.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/names.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/where/where.h"
#include "tests/unit/unit.h"

#define OWN_FILE "/proc/self/exe"

enum {
    FIRST_BASE = 0x10000000,
    SECOND_BASE = 0x50000000,
    PAGE = 4096,
};

/* A process that has the first page of this program at `region`, and no other memory. */
struct fake_process {
    struct view view;
    struct module_source source;
    struct region region;
    struct elf_file file;
    struct modules *modules;
};

static size_t read_first_page(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct fake_process *process = CONTAINER_OF(view, struct fake_process, view);
    uint64_t offset = address - process->region.start;
    if (offset >= PAGE)
        return 0;
    size = MIN(size, PAGE - offset);
    memcpy(bytes, elf_rawfile(process->file.elf, NULL) + offset, size);
    return size;
}

static struct module *update(struct fake_process *process)
{
    modules_update(process->modules, &process->region, 1, 0);
    ck_assert_uint_eq(modules_count(process->modules), 1);
    return modules_at(process->modules, 0);
}

static struct module *start(struct fake_process *process, struct debug_files *files, uint64_t base,
                            const char *path)
{
    AUTO_ELF_HEADERS struct elf_headers headers = { 0 };
    ck_assert_ptr_null(elf_file_open(AT_FDCWD, OWN_FILE, &process->file));
    ck_assert(elf_headers_of(process->file.elf, &headers));
    process->view = (struct view){ arch_for_elf(headers.machine, headers.address_size),
                                   .read = read_first_page };
    process->source = (struct module_source){ &process->view, .root_fd = AT_FDCWD };
    process->region = (struct region){ base, base + PAGE, .path = path, .executable = true };
    process->modules = modules_new(&process->source, files);
    return update(process);
}

static void end(struct fake_process *process)
{
    modules_free(process->modules);
    elf_file_close(&process->file);
}

#define AUTO_PROCESS CLEANUP(end) struct fake_process

static struct debug_files *new_store(void)
{
    unsetenv("DEBUGINFOD_URLS");
    return debug_files_new(&(struct file_search){ 0 });
}

__attribute__((noinline, used)) static int landmark(int number)
{
    return number + 1;
}

/* Asks for what takes the index of names, symbols, units, scopes, lines and CFI. */
static uint64_t find_landmark(struct fake_process *process)
{
    struct where where = { WHERE_OFFSET, "landmark+0", .function = "landmark" };
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    if (error_discard(where_resolve(&where, process->modules, &places)))
        return 0;
    ck_assert_uint_eq(utarray_len(&places), 1);
    const struct where_place *place = utarray_front(&places);
    bool is_whole = place->scope_count == 1 && place->position.line &&
                    symbol_at(place->module, place->address) &&
                    cfi_row_at(place->module, place->address);
    return is_whole ? place->address : 0;
}

TEST(debug_file, processes_share_one_at_different_addresses)
{
    AUTO_DEBUG_FILES struct debug_files *files = new_store();
    AUTO_PROCESS one = { 0 }, other = { 0 };
    struct module *first = start(&one, files, FIRST_BASE, OWN_FILE);
    uint64_t here = find_landmark(&one), there = here + SECOND_BASE - FIRST_BASE;
    ck_assert_uint_ne(here, 0);
    struct module *second = start(&other, files, SECOND_BASE, "/only/the/build/id/tells");
    ck_assert_uint_eq(find_landmark(&other), there);

    size_t count;
    ck_assert_ptr_eq(module_dwarf(first), module_dwarf(second));
    ck_assert_ptr_eq(scopes_at(first, here, &count), scopes_at(second, there, &count));
    ck_assert_ptr_eq(cfi_row_at(first, here), cfi_row_at(second, there));
    ck_assert_ptr_eq(line_rows_from(first, here).rows, line_rows_from(second, there).rows);
    ck_assert_uint_eq(symbol_named(second, "landmark")->address, there);
}

TEST(debug_file, one_is_kept_for_the_next_process)
{
    AUTO_DEBUG_FILES struct debug_files *files = new_store();
    struct fake_process one;
    ck_assert_ptr_nonnull(module_dwarf(start(&one, files, FIRST_BASE, OWN_FILE)));
    end(&one);
    AUTO_PROCESS next = { 0 };
    ck_assert_ptr_nonnull(module_dwarf(start(&next, files, SECOND_BASE, "/deleted/since")));
}

TEST(debug_file, a_thread_that_is_forbidden_cannot_open_one)
{
    AUTO_DEBUG_FILES struct debug_files *files = new_store();
    AUTO_PROCESS process = { 0 };
    struct module *module = start(&process, files, FIRST_BASE, OWN_FILE);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
        close(STDERR_FILENO);
        slow_work_forbid();
        module_dwarf(module);
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

static void *cancel(void *work)
{
    ((struct slow_work *)work)->cancelled = true;
    return NULL;
}

static size_t count_names(struct module *module, const char *name)
{
    size_t count = 0;
    for (struct name_entry *entry = names_in_module(module, name, NAMES_INSIDE_FUNCTIONS); entry;
         entry = entry->next)
        count++;
    return count;
}

TEST(debug_file, cancelled_work_leaves_nothing_wrong_behind)
{
    AUTO_DEBUG_FILES struct debug_files *files = new_store(), *untouched = new_store();
    AUTO_PROCESS process = { 0 }, reference = { 0 };
    struct module *module = start(&process, files, FIRST_BASE, OWN_FILE);
    struct module *expected = start(&reference, untouched, FIRST_BASE, OWN_FILE);
    uint64_t address = find_landmark(&reference);

    slow_work_begin(&(struct slow_work){ .cancelled = true });
    ck_assert_ptr_null(scopes_at(module, address, &(size_t){ 0 })->name);
    AUTO_ERROR struct error *error = slow_work_end();
    ck_assert_int_eq(error->kind, ERROR_CANCELLED);

    for (int i = 0; i < 200; i++) { /* Each is cancelled wherever the scheduler has it. */
        struct slow_work work = { 0 };
        pthread_t thread;
        slow_work_begin(&work);
        ck_assert_int_eq(pthread_create(&thread, NULL, cancel, &work), 0);
        count_names(module, "size_t");
        find_landmark(&process);
        pthread_join(thread, NULL);
        error_discard(slow_work_end());
    }
    ck_assert_uint_eq(find_landmark(&process), address);
    ck_assert_str_eq(scopes_at(module, address, &(size_t){ 0 })->name, "landmark");
    ck_assert_uint_eq(count_names(module, "size_t"), count_names(expected, "size_t"));
    ck_assert_ptr_null(modules_take_warning(process.modules));
}

#ifdef HAVE_DEBUGINFOD

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path);
}

/* Lays this program out as a server would have it. */
static void serve_own_file(const char *top, Elf *elf)
{
    struct build_id id = elf_build_id(elf);
    AUTO_BUFFER struct buffer path = { 0 };
    buffer_printf(&path, "%s/buildid/", top);
    mkdir(path.data, 0700);
    for (size_t i = 0; i < id.size; i++)
        buffer_printf(&path, "%02x", id.bytes[i]);
    mkdir(path.data, 0700);
    buffer_add_text(&path, "/executable");
    AUTO_FREE char *own = realpath(OWN_FILE, NULL), *url = xasprintf("file://%s", top);
    ck_assert(own && symlink(own, path.data) == 0);
    setenv("DEBUGINFOD_URLS", url, true);
}

static void use_cache_in(const char *top)
{
    AUTO_FREE char *cache = xasprintf("%s/cache", top);
    setenv("DEBUGINFOD_CACHE_PATH", cache, true);
}

static void *fetch(void *download)
{
    download_fetch(download, NULL);
    return NULL;
}

TEST(debug_file, local_work_leaves_downloads_for_later)
{
    char top[] = "/tmp/dwstub-unit-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(top));
    AUTO_DEBUG_FILES struct debug_files *files = new_store(), *later = new_store();
    AUTO_PROCESS process = { 0 }, next = { 0 };
    struct module *module = start(&process, files, FIRST_BASE, "/not/here");
    serve_own_file(top, process.file.elf);
    use_cache_in(top);
    struct slow_work work = { .local_only = true };
    slow_work_begin(&work);
    ck_assert_uint_eq(find_landmark(&process), 0);
    ck_assert(debug_file_is_provisional(module_file(module)));

    struct download *download = debug_files_take_download(files);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, fetch, download), 0);
    pthread_join(thread, NULL);
    ck_assert_ptr_eq(update(&process), module);
    ck_assert(debug_files_finish_download(files, download));
    ck_assert(!debug_file_is_provisional(module_file(update(&process))));
    ck_assert_uint_ne(find_landmark(&process), 0);

    start(&next, later, FIRST_BASE, "/not/here"); /* What is in the cache counts as local. */
    ck_assert_uint_ne(find_landmark(&next), 0);
    ck_assert_ptr_null(slow_work_end());
    nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* A server that never answers, and whose client is cancelled once it has connected. */
struct mute_server {
    int listener, client;
    struct slow_work work;
};

static void *accept_and_cancel(void *argument)
{
    struct mute_server *server = argument;
    server->client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
    return cancel(&server->work);
}

TEST(debug_file, a_download_can_be_cancelled_and_tried_again)
{
    char top[] = "/tmp/dwstub-unit-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(top));
    AUTO_DEBUG_FILES struct debug_files *files = new_store();
    AUTO_PROCESS process = { 0 };
    struct module *module = start(&process, files, FIRST_BASE, "/not/here");
    struct mute_server server = { .listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) };
    struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    ck_assert(!bind(server.listener, (void *)&address, size) && !listen(server.listener, 1) &&
              !getsockname(server.listener, (void *)&address, &size));
    AUTO_FREE char *url = xasprintf("http://127.0.0.1:%d", ntohs(address.sin_port));
    setenv("DEBUGINFOD_URLS", url, true);
    setenv("no_proxy", "*", true);
    use_cache_in(top);

    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, accept_and_cancel, &server), 0);
    slow_work_begin(&server.work);
    Dwarf *dwarf;
    AUTO_ERROR struct error *error = module_require_dwarf(module, &dwarf);
    ck_assert_int_eq(error->kind, ERROR_CANCELLED);
    ck_assert(error_discard(slow_work_end()));
    pthread_join(thread, NULL);

    serve_own_file(top, process.file.elf);
    ck_assert_uint_ne(find_landmark(&process), 0);
    ck_assert_ptr_null(modules_take_warning(process.modules));
    nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
