/* The fuzzers' harnesses. One program holds them all: linked with libfuzzer.c it fuzzes, and with
 * replay.c it replays a corpus under any compiler. */
#pragma once

#include "dwarf/module/module.h"
#include "stub/io/connection.h"

/* Bytes from the fuzzer, taken from the front. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

/* The next `size` bytes, or as many as are left. */
struct input input_take(struct input *input, size_t size);

/* A number from the next `size` bytes, where missing ones are zero. */
uint64_t input_number(struct input *input, size_t size);

/* A small memory for evaluators to read: the addresses below FUZZ_MEMORY_SIZE, each word of which
 * points at another. Returns how many leading bytes it could read. */
enum {
    FUZZ_MEMORY_SIZE = 0x40000
};
size_t fuzz_read_memory(uint64_t address, void *bytes, size_t size);

/* A view of that memory. */
struct view fuzz_view(const struct arch *arch);

/* The file that is built from subject.c. */
const char *fuzz_subject_path(void);

/* That or another file by itself, for the caller to free. */
struct modules *fuzz_open_module(const char *path);

/* A connection on `loop`, and its other end, which does not block. */
struct connection *fuzz_connect(struct loop *loop, int *other_end);

/* A turn that does not wait. */
void fuzz_turn(struct loop *loop);

/* Reads every byte, so that the sanitizers see a result that points at bad memory. */
void fuzz_touch(const void *bytes, size_t size);

typedef void harness(struct input input);

/* The harness of this name. Without one, it lists the names and exits. */
harness *fuzz_find_harness(const char *name);

harness fuzz_dap, fuzz_packets, fuzz_exidx, fuzz_expr, fuzz_lines, fuzz_core, fuzz_framing,
    fuzz_agent, fuzz_location, fuzz_windows, fuzz_relay, fuzz_dies, fuzz_package, fuzz_names,
    fuzz_natvis, fuzz_editor, fuzz_markers, fuzz_seccomp, fuzz_snapshot, fuzz_cache, fuzz_index;
