/* What the targets made from live processes share: finding their files through /proc. */
#pragma once

#include "stub/inspect/target/capture.h"

struct live_target {
    struct target target;
    struct view view;
    struct module_source source;
    pid_t live_tid;

    /* Memory comes from the first of these that is set. */
    struct capture *capture;
    struct control *control;
    int memory_fd;

    struct buffer auxv; /* Without a capture. */

    /* Called before it is freed. May be NULL. */
    void (*release)(void *context);
    void *release_context;
};

/* It has no modules and no threads yet. */
struct live_target *live_target_new(pid_t pid, const struct file_search *search);

/* Finds the modules of a process that is not traced yet, as far as it may. Opens its root, its
 * program and its deleted files, which would be out of reach if it exited. */
void live_target_open_files(struct live_target *live);

/* Takes over `capture`, whose threads and modules replace the target's. With NULL, drops the last
 * capture and its threads. */
void live_target_set_capture(struct live_target *live, struct capture *capture);
