#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/macros.h"

static const struct {
    const char *name;
    harness *run;
} harnesses[] = {
    { "dap", fuzz_dap },         { "packets", fuzz_packets }, { "exidx", fuzz_exidx },
    { "expr", fuzz_expr },       { "lines", fuzz_lines },     { "core", fuzz_core },
    { "agent", fuzz_agent },     { "framing", fuzz_framing }, { "location", fuzz_location },
    { "windows", fuzz_windows }, { "relay", fuzz_relay },     { "dies", fuzz_dies },
    { "package", fuzz_package }, { "names", fuzz_names },     { "natvis", fuzz_natvis },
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

void fuzz_touch(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        (void)((const volatile uint8_t *)bytes)[i];
}
