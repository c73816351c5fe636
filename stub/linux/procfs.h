/* What /proc says of a target. `tid` may be any live thread: a leader that has exited has no
 * maps, memory or executable. */
#pragma once

#include <sys/types.h>

#include "arch/syscalls.h"
#include "base/buffer.h"
#include "base/containers.h"
#include "base/error.h"

/* Opens /proc/TID/NAME, such as "root", "exe" or "map_files/…"; -1 and errno on failure. */
int procfs_open(pid_t tid, const char *name, int flags);

/* Appends the whole of /proc/TID/NAME, such as "auxv". */
MUST_USE struct error *procfs_read(pid_t tid, const char *name, struct buffer *out);

/* Where the link /proc/TID/NAME points, for the caller to free; NULL on failure. */
char *procfs_read_link(pid_t tid, const char *name);

/* Whether that link, such as "ns/mnt", is the same as dwstub's own. False if only one is there. */
bool procfs_link_is_like_ours(pid_t tid, const char *name);

/* Calls `visit` for each thread; false if the process is gone. It allocates nothing. */
bool procfs_each_thread(pid_t pid, void (*visit)(void *context, pid_t tid), void *context);

/* The numbers (int) in the directory /proc/PID/NAME, such as "task" or "fd"; for pid 0, those of
 * all processes. Empty on failure. The caller frees it. */
UT_array procfs_list(pid_t pid, const char *name);

enum {
    THREAD_NAME_SIZE = 64
};

struct procfs_stat {
    char name[THREAD_NAME_SIZE]; /* Raw bytes. */
    char state;                  /* R, S, D, T, t, Z or X. */
    pid_t parent;
    bool is_of_kernel, is_exiting;
    uint64_t start_ticks; /* Since the boot, in units of _SC_CLK_TCK. */
    unsigned processor;
};

/* False if the thread is gone. */
bool procfs_read_stat(pid_t tid, struct procfs_stat *stat);

struct procfs_status {
    pid_t tgid, parent, tracer;
    pid_t inner_tid; /* In its own pid namespace; 0 if unknown. */
    uid_t uid;
    unsigned seccomp;         /* 0 where it is off. */
    unsigned seccomp_filters; /* How many; 0 before Linux 5.9. */
    uint64_t effective_capabilities;
    uint64_t ignored_signals, caught_signals;
    uint64_t deliverable_signals; /* Pending, for it or for its process, and not blocked. */
    uint64_t mapped_size, locked_size;
    uint64_t switches; /* How often it has gone to sleep or stopped. */
};

/* False if the thread is gone. Safe in a signal handler. */
bool procfs_read_status(pid_t tid, struct procfs_status *status);

/* Whether dwstub has CAP_SYS_PTRACE. */
bool procfs_may_trace_anyone(void);

/* The system call in which the thread is asleep or stopped, without waking it. False if it is
 * running, gone, or waiting for something else, such as a page. Safe in a signal handler. */
bool procfs_read_syscall(pid_t tid, struct syscall *call);

/* How far the thread's monotonic clock is ahead, by its time namespace. It may wrap around. */
uint64_t procfs_clock_offset_ns(pid_t tid);

struct procfs_mapping {
    uint64_t start, end, offset;
    bool readable, writable, executable, shared;
    bool is_kept_from_cores; /* By MADV_DONTDUMP. Only procfs_read_smaps tells. */
    dev_t device;
    ino_t inode;
    const char *path; /* "" if anonymous. As the kernel prints it: with any " (deleted)", and with
                         \012 for a newline. */
};

struct procfs_maps {
    UT_array mappings; /* struct procfs_mapping, by address */
    struct buffer text;
};

/* Fills in `maps`, which must be freed even after an error. */
MUST_USE struct error *procfs_read_maps(pid_t tid, struct procfs_maps *maps);

/* The same, with `is_kept_from_cores`. For that the kernel walks all the process's page tables. */
MUST_USE struct error *procfs_read_smaps(pid_t tid, struct procfs_maps *maps);

void procfs_free_maps(struct procfs_maps *maps);

/* Adds the mappings of `maps->text`, which may have come from anywhere. */
void procfs_parse_maps(struct procfs_maps *maps);

#define AUTO_MAPS CLEANUP(procfs_free_maps)

/* The mapping that holds `address`, or NULL. */
const struct procfs_mapping *procfs_find_mapping(const struct procfs_maps *maps, uint64_t address);

/* Whether it is code that the program cannot rewrite. Accepts NULL. */
static inline bool procfs_is_file_code(const struct procfs_mapping *mapping)
{
    return mapping && mapping->inode && mapping->executable && !mapping->writable &&
           !mapping->shared;
}
