#include "arch/arch.h"
#include "base/bytes.h"
#include "stub/trace/frames.h"
#include "tests/unit/unit.h"

#define AUTO_TRACE_BUFFER CLEANUP(trace_buffer_clear)

static struct trace_origin origin_at(uint64_t pc)
{
    return (struct trace_origin){ reg_layout_get(&arch_i386, &(struct cpu){ 0 }), pc, 7 };
}

TEST(trace_frames, bytes_are_those_of_a_trace_file)
{
    AUTO_TRACE_BUFFER struct trace_buffer buffer = { .capacity = 1000 };
    AUTO_BUFFER struct buffer blocks = { 0 };
    trace_block_add_memory(&blocks, 0x1122, "ab", 2);
    trace_block_add_variable(&blocks, 3, 0x44);
    ck_assert(trace_buffer_add(&buffer, origin_at(1), &blocks, 0));

    static const char expected[] = "\7\0\x1a\0\0\0"
                                   "M\x22\x11\0\0\0\0\0\0\2\0ab"
                                   "V\3\0\0\0\x44\0\0\0\0\0\0\0";
    size_t size;
    const char *bytes = trace_buffer_bytes(&buffer, &size);
    ck_assert_uint_eq(size, sizeof expected - 1);
    ck_assert_mem_eq(bytes, expected, size);
}

TEST(trace_frames, a_frame_gives_only_what_it_collected)
{
    static char large[70000];
    AUTO_TRACE_BUFFER struct trace_buffer buffer = { .capacity = 100000 };
    AUTO_BUFFER struct buffer blocks = { 0 };
    trace_block_add_memory(&blocks, 0x102, "cd", 2);
    trace_block_add_variable(&blocks, 3, 1);
    memcpy(trace_block_add_registers(&blocks, 8), "eax.ecx.", 8);
    trace_block_add_memory(&blocks, 0x100, "ab", 2);
    trace_block_add_memory(&blocks, 0x10000, large, sizeof large);
    trace_block_add_variable(&blocks, 3, 2);
    ck_assert(trace_buffer_add(&buffer, origin_at(0x1234), &blocks, 8));

    struct trace_frame frame;
    ck_assert(!trace_buffer_frame(&buffer, 1, &frame));
    ck_assert(trace_buffer_frame(&buffer, 0, &frame));
    char bytes[8];
    ck_assert_uint_eq(trace_frame_read_memory(&frame, 0x101, bytes, 8), 3);
    ck_assert_mem_eq(bytes, "bcd", 3);
    ck_assert_uint_eq(trace_frame_read_memory(&frame, 0xff, bytes, 8), 0);
    ck_assert_uint_eq(trace_frame_read_memory(&frame, 0x10000, large, sizeof large), sizeof large);

    const struct reg_layout *layout = frame.origin.layout;
    ck_assert(trace_frame_read_register(&frame, reg_by_name(layout, "ecx"), bytes));
    ck_assert_mem_eq(bytes, "ecx.", 4);
    ck_assert(!trace_frame_read_register(&frame, reg_by_name(layout, "edx"), bytes));
    ck_assert(trace_frame_read_register(&frame, layout->pc, bytes));
    ck_assert_uint_eq(load_le(bytes, 4), 0x1234);

    uint64_t value;
    ck_assert(!trace_frame_read_variable(&frame, 4, &value));
    ck_assert(trace_frame_read_variable(&frame, 3, &value));
    ck_assert_uint_eq(value, 2);
}

/* Frame N has the PC N and a random number of bytes of the value N. */
TEST_EACH(trace_frames, the_buffer_keeps_a_run_of_whole_frames, 2)
{
    AUTO_TRACE_BUFFER struct trace_buffer buffer = { .capacity = 2000, .circular = _i };
    uint64_t seed = 3, added = 0;
    for (int round = 0; round < 2000; round++) {
        char bytes[300];
        AUTO_BUFFER struct buffer blocks = { 0 };
        memset(bytes, (int)added, sizeof bytes);
        trace_block_add_memory(&blocks, 0, bytes, 1 + unit_random(&seed) % sizeof bytes);
        added += trace_buffer_add(&buffer, origin_at(added), &blocks, 0);
        ck_assert(trace_buffer_used(&buffer) <= buffer.capacity);
        ck_assert(buffer.bytes.size <= buffer.capacity * 5 / 4);

        struct trace_frame frame;
        uint64_t expected = added - trace_buffer_count(&buffer);
        for (size_t i = 0; trace_buffer_frame(&buffer, i, &frame); i++, expected++) {
            size_t size = trace_frame_read_memory(&frame, 0, bytes, sizeof bytes);
            ck_assert(frame.origin.pc == expected && bytes[size - 1] == (char)expected);
        }
    }
    ck_assert_uint_eq(buffer.created, added);
    ck_assert_uint_gt(trace_buffer_used(&buffer), 1600);
    ck_assert(buffer.circular ? added == 2000 : added == trace_buffer_count(&buffer));
}
