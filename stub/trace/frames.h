/* The trace buffer: the frames that tracepoints have collected, oldest first, in the format of
 * gdb's trace files. A zeroed buffer is empty and has no room. */
#pragma once

#include <sys/types.h>

#include "arch/registers.h"
#include "base/buffer.h"

/* What a frame is known by, whatever it collected. */
struct trace_origin {
    const struct reg_layout *layout;
    uint64_t pc;
    unsigned tracepoint;
};

struct trace_buffer {
    size_t capacity; /* Counts each frame's bookkeeping as well as its bytes. */
    bool circular;   /* A frame that does not fit pushes out the oldest ones. */
    uint64_t created;

    struct buffer bytes;
    UT_array entries;
    size_t dropped; /* Entries at the front, which go with their bytes once there are enough. */
};

/* A frame is built as a run of blocks in a struct buffer. Registers are end to end, as in a `g`
 * reply; the last function returns where to put them. */
void trace_block_add_memory(struct buffer *blocks, uint64_t address, const void *bytes,
                            size_t size);
void trace_block_add_variable(struct buffer *blocks, unsigned number, uint64_t value);
uint8_t *trace_block_add_registers(struct buffer *blocks, size_t size);

/* False if there is no room. `register_size` is that of any register block among `blocks`. */
bool trace_buffer_add(struct trace_buffer *buffer, struct trace_origin origin,
                      const struct buffer *blocks, size_t register_size);

/* Drops every frame and frees their memory. The settings stay. */
void trace_buffer_clear(struct trace_buffer *buffer);

size_t trace_buffer_count(const struct trace_buffer *buffer);
size_t trace_buffer_used(const struct trace_buffer *buffer);

/* All the frames, as a trace file holds them. */
const char *trace_buffer_bytes(const struct trace_buffer *buffer, size_t *size);

/* Good until the buffer changes. */
struct trace_frame {
    struct trace_origin origin;
    const uint8_t *blocks;
    size_t size;
    size_t register_size;
};

/* False if there is no such frame. */
bool trace_buffer_frame(const struct trace_buffer *buffer, size_t index, struct trace_frame *frame);

enum trace_block_type {
    BLOCK_MEMORY = 'M',
    BLOCK_REGISTERS = 'R',
    BLOCK_VARIABLE = 'V',
};

struct trace_block {
    enum trace_block_type type;
    uint64_t key; /* The memory's address or the variable's number. */
    const uint8_t *bytes;
    size_t size;
};

/* Moves a zeroed `block` to the frame's first block, and any other to the next; false at the end.
 */
bool trace_frame_next_block(const struct trace_frame *frame, struct trace_block *block);

/* Returns how many leading bytes the frame has. */
size_t trace_frame_read_memory(const struct trace_frame *frame, uint64_t address, void *bytes,
                               size_t size);

/* Each is false if the frame does not have it. The PC is always known. */
bool trace_frame_read_register(const struct trace_frame *frame, const struct reg *reg, void *value);
bool trace_frame_read_variable(const struct trace_frame *frame, unsigned number, uint64_t *value);
