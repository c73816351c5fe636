/* The state of a stopped process, copied so that it can run on: its threads' registers and the used
 * part of their stacks. It is taken on the event loop's thread, and may then go to any other. */
#pragma once

#include "stub/control/control.h"
#include "stub/inspect/target/target.h"
#include "stub/linux/procfs.h"

enum {
    CAPTURE_MAX_STACK = 64 << 20,      /* Of each thread. */
    CAPTURE_MAX_ODD_STACK = 256 << 10, /* Of a stack that the program made, whose end is unknown. */
    CAPTURE_MAX_TOTAL = 1 << 30,
};

struct captured_thread {
    pid_t tid;
    struct regfile registers; /* Without a layout if the thread did not stop. */
    uint64_t thread_pointer;
    pid_t inner_tid; /* As in struct view_thread. */
};

struct capture {
    const struct arch *arch;
    pid_t live_tid;
    bool is_frozen;    /* The process stays stopped, so nothing is copied and nothing changes. */
    bool has_sleepers; /* Which may wake all the same. */
    UT_array awaited;  /* pid_t: threads that have yet to be copied */
    struct procfs_maps maps;
    struct buffer auxv;
    UT_array threads; /* struct captured_thread */
    UT_array copies;  /* By address. */
    size_t copied_size;
    struct memory_reader *memory;
    struct cached_page *pages;
};

/* Copies the thread `only_tid` of a settled process, or all for 0. A sleeper that wakes meanwhile
 * is stopped, and is awaited: call capture_resume when the process has settled again. */
struct capture *capture_take(struct process *process, pid_t only_tid, bool is_frozen);
void capture_resume(struct capture *capture, struct process *process);

/* What was not copied will be read from the process anew. */
void capture_forget_pages(struct capture *capture);

/* Reads from the copies, and the rest from the process. Sets *is_live if what it read there could
 * have changed. */
size_t capture_read(struct capture *capture, uint64_t address, void *bytes, size_t size,
                    bool *is_live);

/* Accepts NULL. */
void capture_free(struct capture *capture);
