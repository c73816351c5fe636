#include "protocol/agent/programs.h"

#include <string.h>

void *programs_extend(struct buffer *programs, size_t size)
{
    buffer_add(programs, &(uint32_t){ (uint32_t)size }, sizeof(uint32_t));
    return buffer_extend(programs, size);
}

void programs_add(struct buffer *programs, const struct buffer *code)
{
    if (code->size)
        memcpy(programs_extend(programs, code->size), code->data, code->size);
}

bool programs_next(const struct buffer *programs, size_t *offset, const void **code, size_t *size)
{
    uint32_t length;
    if (*offset >= programs->size)
        return false;
    memcpy(&length, programs->data + *offset, sizeof length);
    *code = programs->data + *offset + sizeof length;
    *size = length;
    *offset += sizeof length + length;
    return true;
}

bool programs_may_hold(const struct buffer *conditions, struct agent_target *target)
{
    const void *code;
    for (size_t at = 0, size; programs_next(conditions, &at, &code, &size);) {
        uint64_t result = 0;
        if (error_discard(agent_run(target, code, size, &result)) || result)
            return true;
    }
    return conditions->size == 0;
}
