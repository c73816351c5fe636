/* What is read from a damaged copy of subject.so: the tables by which windows are planned, and the
 * notes of static probes. */
#include <assert.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "dwarf/file/elffile.h"
#include "dwarf/module/markers.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/windows.h"
#include "tests/fuzz/fuzz.h"

/* Each edit names one of the sections, an offset in it, and the bytes to put there. */
static struct modules *damaged_subject(const char *const *sections, size_t count,
                                       struct input input)
{
    static struct modules *subject;
    subject = subject ?: fuzz_open_module(fuzz_subject_path());
    Elf *elf = module_elf(modules_at(subject, 0));
    size_t size;
    const char *image = elf_rawfile(elf, &size);
    AUTO_CLOSE int fd = memfd_create("subject", 0);
    ssize_t written = write(fd, image, size);
    while (input.size && written >= 0) {
        GElf_Shdr section;
        bool exists = elf_section(elf, sections[input_number(&input, 1) % count], &section);
        uint64_t offset = input_number(&input, 2);
        struct input bytes = input_take(&input, input_number(&input, 1));
        offset = exists ? offset % section.sh_size : 0;
        if (exists)
            written = pwrite(fd, bytes.bytes, MIN(bytes.size, section.sh_size - offset),
                             (off_t)(section.sh_offset + offset));
    }
    assert(written >= 0);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    return fuzz_open_module(path);
}

static void plan(struct modules *modules, struct span text)
{
    struct module *module = modules_at(modules, 0);
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place), windows = ARRAY_OF(struct window);
    for (uint64_t at = text.start; at < text.end; at++) {
        struct span function = code_function_around(module, at);
        assert(code_in(module, function).size == function.end - function.start);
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
    static const char *const sections[] = { ".text",   ".eh_frame",     ".dynamic", ".rela.dyn",
                                            ".rodata", ".eh_frame_hdr", ".symtab" };
    AUTO_MODULES struct modules *copy = damaged_subject(sections, COUNT_OF(sections), input);
    plan(copy, module_section_span(modules_at(copy, 0), ".text"));
}

void fuzz_markers(struct input input)
{
    AUTO_MODULES struct modules *copy =
        damaged_subject((const char *const[]){ ".note.stapsdt" }, 1, input);
    AUTO_ARRAY UT_array markers = ARRAY_OF(struct marker);
    markers_list(modules_at(copy, 0), &markers);
    ARRAY_EACH(const struct marker, marker, &markers) {
        fuzz_touch(marker->provider, strlen(marker->provider));
        fuzz_touch(marker->name, strlen(marker->name));
        for (size_t i = 0; i < marker_argument_count(marker->arguments); i++)
            marker_argument_parse(marker->arguments, i, &(struct marker_argument){ 0 });
    }
}
