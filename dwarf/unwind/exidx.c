#include "dwarf/unwind/exidx.h"

#include "arch/arm/arm.h"
#include "dwarf/reader.h"

enum {
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    COMPACT_SHORT = 0x80, /* The top byte of a word, which names one of ARM's own personalities. */
    COMPACT_LONG_16 = 0x81,
    COMPACT_LONG_32 = 0x82,
    FINISH = 0xb0,
    MAX_FRAME_SIZE = 1 << 30,
};

static bool read_word(struct view *view, uint32_t address, uint32_t *word)
{
    return view_read(view, address, word, sizeof *word);
}

/* The address that the word at `place` names by a 31-bit distance. */
static uint32_t prel31(uint32_t place, uint32_t word)
{
    return place + (uint32_t)sign_extend(word, 31);
}

/* Instructions fill each word from its top. */
static void take_bytes(struct exidx_code *code, uint32_t word, unsigned count)
{
    while (count-- > 0)
        code->bytes[code->size++] = (uint8_t)(word >> 8 * count);
}

/* Reads the instructions that begin at `place`, in the index or in .ARM.extab. */
static bool read_code(struct view *view, uint32_t place, struct exidx_code *code)
{
    uint32_t word, more;
    if (!read_word(view, place, &word))
        return false;
    unsigned model = word >> 24;
    if (model < COMPACT_SHORT) { /* A language's routine; gcc's and clang's data follows. */
        if (!read_word(view, place += 4, &word))
            return false;
        more = word >> 24;
        take_bytes(code, word, 3);
    } else if (model <= COMPACT_LONG_32) {
        more = model == COMPACT_SHORT ? 0 : word >> 16 & 0xff;
        take_bytes(code, word, model == COMPACT_SHORT ? 3 : 2);
    } else {
        return false;
    }
    for (; more > 0 && read_word(view, place += 4, &word); more--)
        take_bytes(code, word, 4);
    return more == 0;
}

enum exidx_status exidx_find(struct view *view, uint32_t table, uint32_t size, uint32_t address,
                             struct exidx_code *code)
{
    uint32_t low = 0, high = size / ENTRY_SIZE, word;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2, entry = table + middle * ENTRY_SIZE;
        if (!read_word(view, entry, &word))
            return EXIDX_ABSENT;
        if ((prel31(entry, word) & ~1U) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t place = table + low * ENTRY_SIZE - 4;
    if (low == 0 || !read_word(view, place, &word) || word == CANNOT_UNWIND)
        return EXIDX_ABSENT;
    code->size = 0;
    return read_code(view, word >> 31 ? place : prel31(place, word), code) ? EXIDX_FOUND
                                                                           : EXIDX_DAMAGED;
}

static bool move(struct exidx_frame *frame, int64_t distance)
{
    distance += frame->cfa;
    frame->cfa = (int32_t)distance;
    return distance > -MAX_FRAME_SIZE && distance < MAX_FRAME_SIZE;
}

static bool pop_core(struct exidx_frame *frame, uint32_t mask)
{
    for (unsigned i = 0; i < EXIDX_CORE_COUNT; i++) {
        if (mask >> i & 1) {
            frame->core[i] = frame->cfa;
            frame->cfa += 4;
        }
    }
    frame->saved_core |= mask;
    frame->cfa_is_saved = mask >> ARM_SP & 1;
    return mask != 0;
}

/* `padding` is the word that the old FSTMFDX instruction leaves after them. */
static bool pop_doubles(struct exidx_frame *frame, unsigned first, unsigned last, int padding)
{
    for (unsigned i = first; i <= last && i < EXIDX_DOUBLE_COUNT; i++) {
        frame->saved_doubles |= 1U << i;
        frame->doubles[i] = frame->cfa;
        frame->cfa += 8;
    }
    return last < EXIDX_DOUBLE_COUNT && move(frame, padding);
}

static bool pop_double_range(struct exidx_frame *frame, unsigned first, uint8_t range, int padding)
{
    first += range >> 4;
    return pop_doubles(frame, first, first + (range & 0xfU), padding);
}

/* Compilers switch to a frame pointer before they pop anything. */
static bool set_base(struct exidx_frame *frame, unsigned number)
{
    bool has_popped = frame->saved_core || frame->saved_doubles;
    *frame = (struct exidx_frame){ .base = number };
    return !has_popped && number != ARM_SP && number != ARM_PC;
}

/* False for what is reserved, or belongs to a coprocessor that ARMv8 lacks. */
static bool run_instruction(uint8_t op, struct reader *code, struct exidx_frame *frame)
{
    if (op < 0x80)
        return move(frame, (op & 0x40 ? -4 : 4) * ((op & 0x3f) + 1));
    if (op < 0x90)
        return pop_core(frame, (op & 0xfU) << 12 | (unsigned)read_byte(code) << 4);
    if (op < 0xa0)
        return set_base(frame, op & 0xf);
    if (op < 0xb0)
        return pop_core(frame, ((2U << (op & 7)) - 1) << 4 | (op & 8 ? 1U << ARM_LR : 0));
    if ((op & 0xf8) == 0xb8 || (op & 0xf8) == 0xd0)
        return pop_doubles(frame, 8, 8 + (op & 7U), op < 0xd0 ? 4 : 0);
    if (op == 0xb2)
        return move(frame, 0x204 + 4 * (int64_t)(read_uleb(code) & UINT32_MAX));
    uint8_t operand = read_byte(code);
    if (op == 0xb1)
        return operand < 0x10 && pop_core(frame, operand);
    if (op == 0xb3 || op == 0xc8 || op == 0xc9)
        return pop_double_range(frame, op == 0xc8 ? 16 : 0, operand, op == 0xb3 ? 4 : 0);
    return false;
}

enum exidx_status exidx_decode(const struct exidx_code *code, struct exidx_frame *frame)
{
    static const uint8_t refusal[] = { 0x80, 0x00 };
    if (code->size >= sizeof refusal && memcmp(code->bytes, refusal, sizeof refusal) == 0)
        return EXIDX_ABSENT;
    *frame = (struct exidx_frame){ .base = ARM_SP };
    struct reader reader = reader_of(code->bytes, code->size);
    for (uint8_t op; reader_left(&reader) && (op = read_byte(&reader)) != FINISH;) {
        if (frame->cfa_is_saved || !run_instruction(op, &reader, frame) || reader.failed)
            return EXIDX_DAMAGED;
    }
    return EXIDX_FOUND;
}
