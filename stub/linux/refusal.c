#include "stub/linux/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "stub/linux/procfs.h"

static int yama_scope(void)
{
    AUTO_CLOSE int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    char digit;
    return fd >= 0 && read(fd, &digit, 1) == 1 ? digit - '0' : 0;
}

/* The kernel gives root the /proc files of a process that may not be dumped or traced. */
static bool is_undumpable(pid_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "mem", O_PATH);
    struct stat file;
    return fd >= 0 && fstat(fd, &file) == 0 && file.st_uid != getuid();
}

static struct error *explain_tracer(pid_t tracer)
{
    struct procfs_stat stat = { .name = "?" };
    procfs_read_stat(tracer, &stat);
    return error_new(ERROR_DENIED, "it is already traced by process %d (%s); detach that first",
                     tracer, stat.name);
}

static const char *missing_permission(pid_t tid, const struct procfs_status *target)
{
    struct procfs_status self = { 0 };
    procfs_read_status(getpid(), &self);
    int scope = yama_scope();
    if (scope >= 3)
        return "Yama forbids all tracing (kernel.yama.ptrace_scope is 3) until the next boot";

    if (!(self.effective_capabilities >> CAP_SYS_PTRACE & 1)) {
        if (target->uid != getuid() && getuid() != 0)
            return "it is another user's process; run dwstub as that user, or with sudo";
        if (target->uid != getuid() ||
            target->effective_capabilities & ~self.effective_capabilities)
            return "dwstub lacks CAP_SYS_PTRACE; use sudo, or in a container add that capability";
        if (is_undumpable(tid))
            return "it is not dumpable, and dwstub lacks CAP_SYS_PTRACE; use sudo";
        if (scope > 0)
            return "Yama forbids it; use sudo, or set the sysctl kernel.yama.ptrace_scope to 0";
    }
    if (self.seccomp)
        return "dwstub runs under a seccomp filter; allow ptrace in the container's or service's "
               "profile";
    return "the kernel refused; it may be a kernel thread, or guarded by a security module";
}

static struct error *find_cause(pid_t tid, int errnum)
{
    struct procfs_status status;
    struct procfs_stat stat;
    if (errnum == ESRCH || !procfs_read_status(tid, &status) || !procfs_read_stat(tid, &stat))
        return error_new(ERROR_NOT_FOUND, "there is no such process");
    if (stat.state == 'Z' || stat.state == 'X')
        return error_new(ERROR_NOT_FOUND, "it has exited and is a zombie");
    if (status.tracer)
        return explain_tracer(status.tracer);
    if (status.tgid == getpid())
        return error_new(ERROR_DENIED, "it is dwstub itself");
    return error_new(ERROR_DENIED, "%s", missing_permission(tid, &status));
}

struct error *explain_refusal(pid_t pid, pid_t tid, int errnum)
{
    return error_wrap(find_cause(tid, errnum), "cannot attach to process %d", pid);
}

/* /proc lists a process's id in its own namespace and in each one from there inwards. So with more
 * than one, its ids are not ours, and /proc/PID is another process than ptrace's PID. */
static bool is_proc_foreign(void)
{
    AUTO_BUFFER struct buffer status = { 0 };
    AUTO_FREE char *self = realpath("/proc/self", NULL);
    if (!self) /* It belongs to a namespace that we are not in at all, or is not mounted. */
        return access("/proc/1", F_OK) == 0;
    error_discard(procfs_read((pid_t)strtol(basename(self), NULL, 10), "status", &status));
    const char *line = strstr(buffer_text(&status), "\nNSpid:");
    char after_first = 0;
    return line && sscanf(line, "\nNSpid: %*[0-9]%c", &after_first) == 1 && after_first == '\t';
}

/* Before 5.3, nothing tells the stop at a system call's entry from the one at its exit. */
struct error *check_kernel(void)
{
    static atomic_bool has_passed;
    if (has_passed)
        return NULL;
    if (is_proc_foreign())
        return error_new(ERROR_UNSUPPORTED,
                         "/proc belongs to another pid namespace than dwstub, and shows other "
                         "processes; run dwstub under `unshare --mount --mount-proc`, or outside "
                         "the namespace");
    struct utsname system;
    has_passed = uname(&system) != 0 || strverscmp(system.release, "5.3") >= 0;
    if (has_passed)
        return NULL;
    return error_new(ERROR_UNSUPPORTED,
                     "dwstub needs Linux 5.3 or later to trace a process, and this is %s; "
                     "upgrade the kernel, or inspect a core file",
                     system.release);
}
