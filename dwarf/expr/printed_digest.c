/* Telling whether what a container holds has changed, without keeping a copy. */
#include "dwarf/expr/printed.h"

enum {
    DIGEST_MAX_SIZE = 4096, /* Of one string, vector or element. */
    DIGEST_MAX_PARTS = 200,
};

static unsigned digest_bytes(const struct value *value)
{
    uint8_t bytes[DIGEST_MAX_SIZE];
    size_t size = value_read(value, 0, bytes, MIN(value->type->size, sizeof bytes));
    unsigned digest;
    HASH_VALUE(bytes, size, digest);
    return digest;
}

static unsigned digest_parts(const struct value *value, unsigned *budget);

static unsigned digest_owned(const struct value *value, unsigned *budget)
{
    if (!*budget)
        return 0;
    --*budget;
    return digest_bytes(value) * 31 + digest_parts(value, budget);
}

static unsigned digest_parts(const struct value *value, unsigned *budget)
{
    if (value->state != VALUE_OK || (value->type->is_rust && *type_own_name(value->type) == '&'))
        return 0;
    struct printed *printed = printed_open(value);
    unsigned digest = 0;
    if (printed && printed->problem)
        return 1;
    if (printed && (printed->held || (printed->has_elements && printed->stands_for)))
        return digest_owned(printed->held ?: printed->stands_for, budget);
    if (printed && printed->has_elements) {
        bool is_whole;
        uint64_t count = printed_count(printed, CHILDREN_ELEMENTS, *budget, &is_whole);
        for (uint64_t i = 0; i < count && *budget; i++)
            digest = digest * 31 +
                     digest_owned(printed_child(printed, CHILDREN_ELEMENTS, i).entry, budget);
    } else if (value->type->kind == TYPE_STRUCT) {
        for (uint64_t i = 0; i < value_part_count(value) && *budget; i++) {
            --*budget;
            digest = digest * 31 + digest_parts(value_part(value, i), budget);
        }
    }
    return digest;
}

unsigned value_digest(const struct value *value)
{
    return digest_parts(value, &(unsigned){ DIGEST_MAX_PARTS });
}
