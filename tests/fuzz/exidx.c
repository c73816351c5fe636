/* ARM's unwind tables. The input is the memory that holds the index and what it points to. */
#include "dwarf/unwind/exidx.h"

#include "tests/fuzz/fuzz.h"

enum {
    BASE = 0x1000
};

struct table_view {
    struct view view;
    struct input memory;
};

static size_t read_table(struct view *view, uint64_t address, void *bytes, size_t size)
{
    struct input memory = CONTAINER_OF(view, struct table_view, view)->memory;
    input_take(&memory, address - BASE);
    struct input part = input_take(&memory, size);
    memcpy(bytes, part.bytes, part.size);
    return part.size;
}

void fuzz_exidx(struct input input)
{
    uint32_t size = (uint32_t)input_number(&input, 1), address = (uint32_t)input_number(&input, 4);
    struct table_view table = { { .arch = &arch_arm, .read = read_table }, input };
    struct exidx_code code;
    struct exidx_frame frame;
    if (exidx_find(&table.view, BASE, size, address, &code) == EXIDX_FOUND)
        exidx_decode(&code, &frame);

    code.size = MIN(input.size, sizeof code.bytes);
    memcpy(code.bytes, input.bytes, code.size);
    exidx_decode(&code, &frame);
}
