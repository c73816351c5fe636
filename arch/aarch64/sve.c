/* NT_ARM_SVE, which changes shape: after its header come the SVE registers at the thread's vector
 * length, or just struct user_fpsimd_state while the thread has no SVE state. A thread can change
 * its length at any time, so registers are cut or padded to the size that the client was told. */
#include "arch/aarch64/aarch64.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    SVE_FORMAT = 1, /* In the header's flags. */
    PREDICATES_WITH_FFR = 17,
    STATUS_SIZE = 4,
};

static const size_t QUADWORD = 16;

struct span {
    size_t offset, size;
};

static struct sve_header header_of(const uint8_t *regset)
{
    struct sve_header header;
    memcpy(&header, regset, sizeof header);
    header.vector_size = MIN(header.vector_size, REG_MAX_SIZE);
    return header;
}

static struct span vector_span(struct sve_header header, size_t index)
{
    size_t size = header.flags & SVE_FORMAT ? header.vector_size : AARCH64_VECTOR_SIZE;
    return (struct span){ sizeof header + index * size, size };
}

static struct span predicate_span(struct sve_header header, size_t index)
{
    size_t size = header.flags & SVE_FORMAT ? header.vector_size / 8 : 0;
    return (struct span){ vector_span(header, AARCH64_VECTOR_COUNT).offset + index * size, size };
}

static struct span status_span(struct sve_header header, size_t index)
{
    size_t start = roundup(predicate_span(header, PREDICATES_WITH_FFR).offset, QUADWORD);
    return (struct span){ start + index * STATUS_SIZE, STATUS_SIZE };
}

size_t sve_regset_size(unsigned vector_size)
{
    struct sve_header header = { .vector_size = (uint16_t)vector_size, .flags = SVE_FORMAT };
    return roundup(status_span(header, 2).offset, QUADWORD);
}

static void expand_to_sve_format(uint8_t *regset)
{
    struct sve_header header = header_of(regset);
    if (header.flags & SVE_FORMAT)
        return;
    uint8_t fpsimd[FPSIMD_SIZE];
    memcpy(fpsimd, regset + sizeof header, sizeof fpsimd);

    header.flags |= SVE_FORMAT;
    header.size = (uint32_t)sve_regset_size(header.vector_size);
    memset(regset, 0, header.size);
    memcpy(regset, &header, sizeof header);
    for (size_t i = 0; i < AARCH64_VECTOR_COUNT; i++) {
        memcpy(regset + vector_span(header, i).offset, fpsimd + i * AARCH64_VECTOR_SIZE,
               AARCH64_VECTOR_SIZE);
    }
    memcpy(regset + status_span(header, 0).offset, fpsimd + FPSIMD_STATUS_OFFSET, 2 * STATUS_SIZE);
}

typedef struct span locator(struct sve_header header, size_t index);

static void read_span(locator *locate, const struct reg *reg, const uint8_t *regset, uint8_t *value)
{
    struct span span = locate(header_of(regset), reg->regset_offset);
    memset(value, 0, reg->size);
    memcpy(value, regset + span.offset, MIN(span.size, reg->size));
}

/* Gives the thread SVE state only for a value that needs it. */
static void write_span(locator *locate, const struct reg *reg, uint8_t *regset,
                       const uint8_t *value)
{
    for (size_t i = locate(header_of(regset), reg->regset_offset).size; i < reg->size; i++) {
        if (value[i])
            expand_to_sve_format(regset);
    }
    struct span span = locate(header_of(regset), reg->regset_offset);
    memcpy(regset + span.offset, value, MIN(span.size, reg->size));
}

#define SPAN_CODEC(kind)                                                                   \
    static void read_##kind(const struct reg *reg, const uint8_t *regset, uint8_t *value)  \
    {                                                                                      \
        read_span(kind##_span, reg, regset, value);                                        \
    }                                                                                      \
    static void write_##kind(const struct reg *reg, uint8_t *regset, const uint8_t *value) \
    {                                                                                      \
        write_span(kind##_span, reg, regset, value);                                       \
    }                                                                                      \
    const struct reg_codec sve_##kind##_codec = { read_##kind, write_##kind }

SPAN_CODEC(vector);
SPAN_CODEC(predicate);
SPAN_CODEC(status);

static void read_granules(const struct reg *reg, const uint8_t *regset, uint8_t *value)
{
    store_le(value, reg->size, header_of(regset).vector_size / 8);
}

/* The vector length is the program's to change. */
static void ignore_write(const struct reg *reg UNUSED, uint8_t *regset UNUSED,
                         const uint8_t *value UNUSED)
{
}

const struct reg_codec sve_granules_codec = { read_granules, ignore_write };
