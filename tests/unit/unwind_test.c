#include <elf.h>

#include "arch/x86/frames.h"
#include "base/buffer.h"
#include "dwarf/core/corenotes.h"
#include "dwarf/reader.h"
#include "dwarf/span.h"
#include "tests/unit/unit.h"

TEST(unwind, reader_fails_for_good_past_the_end)
{
    struct reader reader = reader_of("\xe5\x8e\x26\x7f\x80", 5);
    ck_assert_uint_eq(read_uleb(&reader), 624485);
    ck_assert_int_eq(read_sleb(&reader), -1);
    ck_assert(!reader.failed);
    read_uleb(&reader);
    ck_assert(reader.failed);
    ck_assert(read_part(&reader, 0).failed);
    ck_assert_uint_eq(read_unsigned(&reader, 4), 0);
}

TEST(unwind, spans_are_found_as_by_a_linear_search)
{
    uint64_t seed = 1;
    AUTO_ARRAY UT_array spans = ARRAY_OF(struct span);
    ck_assert_ptr_null(spans_find(&spans, 0));
    for (uint64_t start = 1000; start > 0; start -= 10) {
        struct span span = { start, start + unit_random(&seed) % 11 };
        utarray_push_back(&spans, &span);
    }
    spans_sort(&spans);
    for (uint64_t address = 0; address < 1020; address++) {
        const struct span *expected = NULL;
        ARRAY_EACH(const struct span, span, &spans)
            expected = address >= span->start && address < span->end ? span : expected;
        ck_assert_ptr_eq(spans_find(&spans, address), expected);
    }
}

static const struct {
    const char *bytes;
    bool is_call;
} endings[] = {
    { "\x90\x90\x90\xe8\x01\x02\x03\x04", true },  /* call rel32 */
    { "\x90\x90\x90\x90\x90\x41\xff\xd1", true },  /* call *%r9 */
    { "\x90\x90\x90\x90\xff\x54\x24\x08", true },  /* call *8(%rsp) */
    { "\x90\x90\xff\x15\x01\x02\x03\x04", true },  /* call *x(%rip) */
    { "\x90\xff\x14\xc5\x01\x02\x03\x04", true },  /* call *x(,%rax,8) */
    { "\x90\x90\x90\x90\x90\x90\xff\xe0", false }, /* jmp *%rax */
    { "\x90\x90\x90\x90\x90\xff\xd0\x90", false }, /* call *%rax; nop */
    { "\x90\x90\x90\x90\x90\x90\xff\x14", false }, /* A call that lacks its last byte. */
};

TEST_EACH(unwind, x86_return_addresses_follow_calls, COUNT_OF(endings))
{
    ck_assert_int_eq(x86_ends_in_call((const uint8_t *)endings[_i].bytes, 0), endings[_i].is_call);
}

static void add_note(struct buffer *out, uint32_t type, const void *bytes, uint32_t size)
{
    const uint32_t header[] = { sizeof "CORE", size, type };
    buffer_add(out, header, sizeof header);
    buffer_add(out, "CORE\0\0\0", 8);
    buffer_add(out, bytes, size);
}

TEST(unwind, core_notes_give_each_whole_thread)
{
    AUTO_BUFFER struct buffer bytes = { 0 };
    uint8_t status[336] = { 0 };
    for (uint8_t tid = 1; tid <= 2; tid++) {
        status[32] = tid;
        store_le(status + 112 + 21 * sizeof(uint64_t), 8, UINT64_C(0x7000) * tid); /* fs_base */
        add_note(&bytes, NT_PRSTATUS, status, sizeof status);
    }
    for (size_t size = 0; size <= bytes.size; size++) {
        struct core_notes notes = core_notes_for(&arch_x86_64);
        core_notes_parse(&notes, bytes.data, size);
        ck_assert_uint_eq(utarray_len(&notes.threads), size / (bytes.size / 2));
        ARRAY_EACH(struct core_thread, thread, &notes.threads)
            ck_assert_uint_eq(thread->thread_pointer, UINT64_C(0x7000) * thread->tid);
        core_notes_free(&notes);
    }
}
