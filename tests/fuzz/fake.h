/* The machine that the front ends are fuzzed on: one process of two threads, its /proc, and an
 * empty scratch directory as the root. redirected.txt lists the calls that lead here. */
#pragma once

#include <signal.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/cache.h"
#include "base/rootpath.h"
#include "tests/fuzz/fuzz.h"

/* The ids are above any that Linux gives out. */
enum {
    FAKE_PID = 0x500001,
    FAKE_THREAD_COUNT = 2,
    FAKE_CODE_START = 0x1000,
    FAKE_CODE_END = 0x1040,
    FAKE_STACK_END = 0x8000,
    FAKE_SUBJECT_START = 0x10000,
    FAKE_MEMORY_SIZE = 0x40000,
};

/* Two bits of `script` choose what a thread does each time that it is continued. */
void fake_process_start(uint64_t script);

/* Loads subject.so as its program, and has the threads run that in place of the code above. */
void fake_process_load_subject(void);

/* For fake_files.c: what the subject adds to a file of /proc, if it is loaded. */
void fake_process_describe(const char *name, struct buffer *text);

bool fake_thread_exists(pid_t tid);
int fake_memory_fd(void);

/* Between these, every path leads into the scratch directory; the second empties it. */
void fake_files_begin(void);
void fake_files_end(void);

/* Puts a file there, which dwstub finds by `name`. */
void fake_files_put(const char *name, struct input contents);

/* Where that is on this machine, for the caller to free. */
char *fake_files_root(void);

/* The cache keeps nothing, and has this under every key until fake_files_end. */
void fake_cache_hold(struct input contents);
bool fake_cache_find(struct cache_key key, struct cache_entry *entry);
void fake_cache_entry_close(struct cache_entry *entry);

long fake_ptrace(int request, pid_t tid, long address, void *data);
int fake_waitid(int type, id_t tid, siginfo_t *info, int options);
int fake_kill(pid_t pid, int number);
int fake_tgkill(pid_t pid, pid_t tid, int number);
ssize_t fake_process_vm_readv(pid_t tid, const struct iovec *local, unsigned long count,
                              const struct iovec *remote);
ssize_t fake_process_vm_writev(pid_t tid, const struct iovec *local, unsigned long count,
                               const struct iovec *remote);

int fake_open(const char *path, int flags);
ssize_t fake_readlink(const char *path, char *text, size_t size);
struct error *confined_open(int root, const char *path, int *fd);
struct error *confined_open_as(int root, const char *path, int flags, mode_t mode, int *fd);
struct error *confined_locate(int root, const char *path, bool follow, struct rootpath *place);
struct error *ignored_debug_file(const char *path);

/* Each fails with EPERM, or gives NULL, whatever its arguments. */
long refused(void);
void *absent(void);

/* objcopy wants a new name for each old one. */
#define ALIAS(name, function) extern __typeof__(function)(name) __attribute__((alias(#function)))
