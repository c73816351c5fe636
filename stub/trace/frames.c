#include "stub/trace/frames.h"

#include "base/bytes.h"

/* The sizes of a trace file's fields. */
enum {
    TRACEPOINT_SIZE = 2,
    FRAME_LENGTH_SIZE = 4,
    FRAME_HEADER_SIZE = TRACEPOINT_SIZE + FRAME_LENGTH_SIZE,
    ADDRESS_SIZE = 8,
    MEMORY_LENGTH_SIZE = 2,
    VARIABLE_NUMBER_SIZE = 4,
    VARIABLE_VALUE_SIZE = 8,
};

struct entry {
    const struct reg_layout *layout;
    uint64_t pc;
    uint32_t offset; /* Of its header, in the buffer's bytes. */
    uint32_t register_size;
};

static void add_number(struct buffer *out, size_t size, uint64_t value)
{
    store_le(buffer_extend(out, size), size, value);
}

void trace_block_add_memory(struct buffer *blocks, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += UINT16_MAX) {
        size_t length = MIN(size - done, UINT16_MAX);
        buffer_add_char(blocks, BLOCK_MEMORY);
        add_number(blocks, ADDRESS_SIZE, address + done);
        add_number(blocks, MEMORY_LENGTH_SIZE, length);
        buffer_add(blocks, (const char *)bytes + done, length);
    }
}

void trace_block_add_variable(struct buffer *blocks, unsigned number, uint64_t value)
{
    buffer_add_char(blocks, BLOCK_VARIABLE);
    add_number(blocks, VARIABLE_NUMBER_SIZE, number);
    add_number(blocks, VARIABLE_VALUE_SIZE, value);
}

uint8_t *trace_block_add_registers(struct buffer *blocks, size_t size)
{
    buffer_add_char(blocks, BLOCK_REGISTERS);
    return (uint8_t *)buffer_extend(blocks, size);
}

size_t trace_buffer_count(const struct trace_buffer *buffer)
{
    return utarray_len(&buffer->entries) - buffer->dropped;
}

static const struct entry *entry_at(const struct trace_buffer *buffer, size_t index)
{
    return ARRAY_AT(struct entry, &buffer->entries, buffer->dropped + index);
}

static size_t first_offset(const struct trace_buffer *buffer)
{
    return trace_buffer_count(buffer) ? entry_at(buffer, 0)->offset : buffer->bytes.size;
}

size_t trace_buffer_used(const struct trace_buffer *buffer)
{
    return buffer->bytes.size - first_offset(buffer) +
           trace_buffer_count(buffer) * sizeof(struct entry);
}

const char *trace_buffer_bytes(const struct trace_buffer *buffer, size_t *size)
{
    *size = buffer->bytes.size - first_offset(buffer);
    return buffer_text(&buffer->bytes) + first_offset(buffer);
}

/* Waiting for a quarter of the capacity keeps both the copying and the waste in proportion. */
static void reclaim_dropped(struct trace_buffer *buffer)
{
    size_t offset = first_offset(buffer);
    if (offset + buffer->dropped * sizeof(struct entry) <= buffer->capacity / 4)
        return;
    buffer_consume(&buffer->bytes, offset);
    utarray_erase(&buffer->entries, 0, (unsigned)buffer->dropped);
    buffer->dropped = 0;
    ARRAY_EACH(struct entry, entry, &buffer->entries)
        entry->offset -= (uint32_t)offset;
}

bool trace_buffer_add(struct trace_buffer *buffer, struct trace_origin origin,
                      const struct buffer *blocks, size_t register_size)
{
    size_t needed = sizeof(struct entry) + FRAME_HEADER_SIZE + blocks->size;
    if (needed > buffer->capacity)
        return false;
    while (trace_buffer_used(buffer) + needed > buffer->capacity) {
        if (!buffer->circular)
            return false;
        buffer->dropped++;
    }
    reclaim_dropped(buffer);

    struct entry entry = { origin.layout, origin.pc, (uint32_t)buffer->bytes.size,
                           (uint32_t)register_size };
    buffer->entries.icd.sz = sizeof entry;
    utarray_push_back(&buffer->entries, &entry);
    add_number(&buffer->bytes, TRACEPOINT_SIZE, origin.tracepoint);
    add_number(&buffer->bytes, FRAME_LENGTH_SIZE, blocks->size);
    buffer_add(&buffer->bytes, buffer_text(blocks), blocks->size);
    buffer->created++;
    return true;
}

void trace_buffer_clear(struct trace_buffer *buffer)
{
    buffer_free(&buffer->bytes);
    array_free(&buffer->entries);
    buffer->dropped = 0;
    buffer->created = 0;
}

bool trace_buffer_frame(const struct trace_buffer *buffer, size_t index, struct trace_frame *frame)
{
    if (index >= trace_buffer_count(buffer))
        return false;
    const struct entry *entry = entry_at(buffer, index);
    const uint8_t *header = (const uint8_t *)buffer->bytes.data + entry->offset;
    *frame = (struct trace_frame){
        .origin = { entry->layout, entry->pc, (unsigned)load_le(header, TRACEPOINT_SIZE) },
        .blocks = header + FRAME_HEADER_SIZE,
        .size = load_le(header + TRACEPOINT_SIZE, FRAME_LENGTH_SIZE),
        .register_size = entry->register_size,
    };
    return true;
}

static uint64_t take_number(const uint8_t **next, size_t size)
{
    *next += size;
    return load_le(*next - size, size);
}

bool trace_frame_next_block(const struct trace_frame *frame, struct trace_block *block)
{
    const uint8_t *next = block->bytes ? block->bytes + block->size : frame->blocks;
    if (next == frame->blocks + frame->size)
        return false;
    *block = (struct trace_block){ .type = *next++, .size = frame->register_size };
    if (block->type == BLOCK_MEMORY) {
        block->key = take_number(&next, ADDRESS_SIZE);
        block->size = take_number(&next, MEMORY_LENGTH_SIZE);
    } else if (block->type == BLOCK_VARIABLE) {
        block->key = take_number(&next, VARIABLE_NUMBER_SIZE);
        block->size = VARIABLE_VALUE_SIZE;
    }
    block->bytes = next;
    return true;
}

/* From the first block that has `address`. */
static size_t read_from_one_block(const struct trace_frame *frame, uint64_t address, void *bytes,
                                  size_t size)
{
    for (struct trace_block block = { 0 }; trace_frame_next_block(frame, &block);) {
        uint64_t offset = address - block.key;
        if (block.type == BLOCK_MEMORY && offset < block.size) {
            size = MIN(size, block.size - offset);
            memcpy(bytes, block.bytes + offset, size);
            return size;
        }
    }
    return 0;
}

size_t trace_frame_read_memory(const struct trace_frame *frame, uint64_t address, void *bytes,
                               size_t size)
{
    size_t done = 0;
    for (size_t got = 1; got && done < size; done += got)
        got = read_from_one_block(frame, address + done, (char *)bytes + done, size - done);
    return done;
}

bool trace_frame_read_register(const struct trace_frame *frame, const struct reg *reg, void *value)
{
    const struct reg_layout *layout = frame->origin.layout;
    if (reg != reg_by_number(layout, reg->number))
        return false;
    if (reg == layout->pc) {
        store_le(value, reg->size, frame->origin.pc);
        return true;
    }
    size_t offset = 0;
    for (unsigned number = 0; number < reg->number; number++)
        offset += reg_by_number(layout, number)->size;
    for (struct trace_block block = { 0 }; trace_frame_next_block(frame, &block);) {
        if (block.type == BLOCK_REGISTERS && offset + reg->size <= block.size) {
            memcpy(value, block.bytes + offset, reg->size);
            return true;
        }
    }
    return false;
}

bool trace_frame_read_variable(const struct trace_frame *frame, unsigned number, uint64_t *value)
{
    bool found = false;
    for (struct trace_block block = { 0 }; trace_frame_next_block(frame, &block);) {
        if (block.type == BLOCK_VARIABLE && block.key == number) {
            *value = load_le(block.bytes, block.size); /* The last one counts. */
            found = true;
        }
    }
    return found;
}
