/* The cache on disk: a damaged entry, and a sound one that holds any index of names. */
#include <assert.h>

#include "base/alloc.h"
#include "base/cache_directory.h"
#include "dwarf/source/names.h"
#include "tests/fuzz/fake.h"

/* Each edit is an offset and a byte to put there; for a byte of 0, the file ends there. */
static void damage(struct cache_key key, struct input edits)
{
    AUTO_CLOSE int directory = cache_directory_open(false);
    AUTO_FREE char *name = cache_file_name(key);
    AUTO_CLOSE int fd = openat(directory, name, O_WRONLY);
    while (edits.size && fd >= 0) {
        off_t offset = (off_t)input_number(&edits, 1);
        uint8_t byte = (uint8_t)input_number(&edits, 1);
        bool is_done = byte ? pwrite(fd, &byte, 1, offset) == 1 : ftruncate(fd, offset) == 0;
        assert(is_done);
    }
}

/* One edit at most is sure to be noticed: more can forge the checksum. */
void fuzz_cache(struct input input)
{
    fake_files_begin();
    AUTO_FREE char *root = fake_files_root();
    setenv("XDG_CACHE_HOME", root, true);
    struct cache_key key = { "fuzz", "key" };
    struct input contents = input_take(&input, input_number(&input, 1));
    cache_store(key, contents.bytes, contents.size);
    damage(key, input);
    AUTO_CACHE_ENTRY struct cache_entry entry;
    if (cache_find(key, &entry)) {
        fuzz_touch(entry.bytes, entry.size);
        assert(input.size > 2 || (entry.size == contents.size &&
                                  memcmp(entry.bytes, contents.bytes, entry.size) == 0));
    }
    fake_files_end();
}

void fuzz_index(struct input input)
{
    static const char *const names[] = { "n", "node", "f", "BLUE", "sized" };
    fake_cache_hold(input);
    AUTO_MODULES struct modules *modules = fuzz_open_module(fuzz_subject_path());
    struct module *module = modules_at(modules, 0);
    for (enum name_depth depth = 0; depth < NAMES_DEPTH_COUNT; depth++) {
        for (size_t i = 0; i < COUNT_OF(names); i++)
            names_in_module(module, names[i], depth);
    }
    struct suggestions near = { .typed = "nod" };
    names_suggest(module, NAME_VARIABLE | NAME_TAG, &near);
    free(suggestions_text(&near, ""));
    fake_cache_hold((struct input){ 0 });
}
