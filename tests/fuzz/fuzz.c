#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/macros.h"

static const struct {
    const char *name;
    harness *run;
} harnesses[] = {
    { "dap", fuzz_dap },           { "packets", fuzz_packets }, { "exidx", fuzz_exidx },
    { "expr", fuzz_expr },         { "lines", fuzz_lines },     { "core", fuzz_core },
    { "agent", fuzz_agent },       { "framing", fuzz_framing }, { "location", fuzz_location },
    { "windows", fuzz_windows },   { "relay", fuzz_relay },     { "dies", fuzz_dies },
    { "package", fuzz_package },   { "names", fuzz_names },     { "natvis", fuzz_natvis },
    { "editor", fuzz_editor },     { "markers", fuzz_markers }, { "seccomp", fuzz_seccomp },
    { "snapshot", fuzz_snapshot }, { "cache", fuzz_cache },     { "index", fuzz_index },
};

harness *fuzz_find_harness(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(harnesses); i++) {
        if (strcmp(name, harnesses[i].name) == 0)
            return harnesses[i].run;
    }
    for (size_t i = 0; i < COUNT_OF(harnesses); i++)
        puts(harnesses[i].name);
    exit(2);
}

struct input input_take(struct input *input, size_t size)
{
    struct input taken = { input->bytes, MIN(size, input->size) };
    input->bytes += taken.size;
    input->size -= taken.size;
    return taken;
}

uint64_t input_number(struct input *input, size_t size)
{
    struct input taken = input_take(input, size);
    return load_le(taken.bytes, taken.size);
}

size_t fuzz_read_memory(uint64_t address, void *bytes, size_t size)
{
    static uint64_t words[FUZZ_MEMORY_SIZE / sizeof(uint64_t)];
    if (!words[0]) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = (i * 0x148 + 0x68) % FUZZ_MEMORY_SIZE;
    }
    if (address >= FUZZ_MEMORY_SIZE)
        return 0;
    size = MIN(size, FUZZ_MEMORY_SIZE - address);
    memcpy(bytes, (const char *)words + address, size);
    return size;
}

static size_t read_view(struct view *view UNUSED, uint64_t address, void *bytes, size_t size)
{
    return fuzz_read_memory(address, bytes, size);
}

struct view fuzz_view(const struct arch *arch)
{
    return (struct view){ .arch = arch, .read = read_view };
}

const char *fuzz_subject_path(void)
{
    static char *path;
    if (!path) {
        AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
        path = xasprintf("%s/subject.so", dirname(self));
    }
    return path;
}

struct modules *fuzz_open_module(const char *path)
{
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&(struct file_search){ 0 });
    struct modules *modules = NULL;
    struct error *error = modules_open_file(path, files, &modules);
    assert(!error);
    return modules;
}

struct connection *fuzz_connect(struct loop *loop, int *other_end)
{
    int ends[2];
    int status = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    assert(status == 0);
    *other_end = ends[0];
    return connection_new(loop, ends[1], ends[1]);
}

void fuzz_turn(struct loop *loop)
{
    struct loop_timer at_once = { 0 };
    loop_start_timer(loop, &at_once, 0);
    loop_turn(loop);
    loop_stop_timer(loop, &at_once);
}

void fuzz_touch(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        (void)((const volatile uint8_t *)bytes)[i];
}
