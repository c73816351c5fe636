/* The planning of windows, with the tables that it reads, in a damaged copy of subject.so. */
#include <assert.h>
#include <libgen.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/windows.h"
#include "tests/fuzz/fuzz.h"

static struct modules *open_subject(const char *path, struct debug_files *files)
{
    struct modules *modules = NULL;
    error_free(modules_open_file(path, files, &modules));
    return modules;
}

/* Each edit names a section, an offset in it, and the bytes to put there. */
static int damaged_copy(struct module *subject, struct input input)
{
    static const char *const sections[] = { ".text", ".eh_frame", ".dynamic", ".rela.dyn" };
    size_t size;
    const char *image = elf_rawfile(module_elf(subject), &size);
    int fd = memfd_create("subject", 0);
    ssize_t written = write(fd, image, size);
    while (input.size && written >= 0) {
        struct span span =
            module_section_span(subject, sections[input_number(&input, 1) % COUNT_OF(sections)]);
        uint64_t address = span.start + input_number(&input, 1) % (span.end - span.start);
        struct input bytes = input_take(&input, input_number(&input, 1));
        const char *at = (const char *)module_file_bytes(subject, address, &size);
        written = pwrite(fd, bytes.bytes, bytes.size, at - image);
    }
    assert(written >= 0);
    return fd;
}

static void plan(struct modules *modules, struct span text)
{
    struct module *module = modules_at(modules, 0);
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place), windows = ARRAY_OF(struct window);
    for (uint64_t at = text.start; at < text.end; at++) {
        struct span function = code_function_around(module, at);
        if (function.end && code_marks_at(module, function, false, at) == MARK_START)
            utarray_push_back(&places, (&(struct where_place){ module, .address = at }));
    }
    where_plan_windows(&places, (struct window_rules){ true }, &windows);
    uint64_t end = 0;
    ARRAY_EACH(struct window, window, &windows) {
        assert(window->address >= end && window->size <= WINDOW_MAX_SIZE);
        end = window->address + window->size;
    }
}

void fuzz_windows(struct input input)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *path = xasprintf("%s/subject.so", dirname(self));
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&(struct file_search){ 0 });
    AUTO_MODULES struct modules *subject = open_subject(path, files);
    AUTO_CLOSE int fd = damaged_copy(modules_at(subject, 0), input);

    AUTO_FREE char *copy_path = xasprintf("/proc/self/fd/%d", fd);
    AUTO_DEBUG_FILES struct debug_files *other = debug_files_new(&(struct file_search){ 0 });
    AUTO_MODULES struct modules *copy = open_subject(copy_path, other);
    assert(copy);
    plan(copy, module_section_span(modules_at(subject, 0), ".text"));
}
