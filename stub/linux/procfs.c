#include "stub/linux/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    READ_SIZE = 16 * 1024,

    STAT_STATE_FIELD = 3,
    STAT_PARENT_FIELD = 4,
    STAT_FLAGS_FIELD = 9,
    STAT_START_FIELD = 22,
    STAT_PROCESSOR_FIELD = 39,

    FLAG_EXITING = 0x4,
    FLAG_KERNEL_THREAD = 0x200000,
};

int procfs_open(pid_t tid, const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return open(path, flags | O_CLOEXEC);
}

static bool read_whole(pid_t tid, const char *name, struct buffer *out)
{
    AUTO_CLOSE int fd = procfs_open(tid, name, O_RDONLY);
    if (fd < 0)
        return false;
    char bytes[READ_SIZE];
    ssize_t size;
    while ((size = read(fd, bytes, sizeof bytes)) > 0)
        buffer_add(out, bytes, (size_t)size);
    return size == 0;
}

struct error *procfs_read(pid_t tid, const char *name, struct buffer *out)
{
    if (!read_whole(tid, name, out))
        return error_system(errno, "cannot read /proc/%d/%s", tid, name);
    return NULL;
}

char *procfs_read_link(pid_t tid, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", tid, name);
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size < 0 ? NULL : xstrndup(target, (size_t)size);
}

bool procfs_link_is_like_ours(pid_t tid, const char *name)
{
    AUTO_FREE char *ours = procfs_read_link(getpid(), name);
    AUTO_FREE char *theirs = procfs_read_link(tid, name);
    return ours && theirs ? strcmp(ours, theirs) == 0 : ours == theirs;
}

static bool each_number(int directory, void (*visit)(void *context, int number), void *context)
{
    AUTO_CLOSE int fd = directory;
    _Alignas(struct dirent64) char entries[READ_SIZE];
    ssize_t size;
    while ((size = getdents64(fd, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (isdigit((unsigned char)entry->d_name[0]))
                visit(context, (pid_t)strtol(entry->d_name, NULL, 10));
            at += entry->d_reclen;
        }
    }
    return fd >= 0;
}

bool procfs_each_thread(pid_t pid, void (*visit)(void *context, pid_t tid), void *context)
{
    return each_number(procfs_open(pid, "task", O_RDONLY), visit, context);
}

static void add_number(void *numbers, int number)
{
    utarray_push_back((UT_array *)numbers, &number);
}

UT_array procfs_list(pid_t pid, const char *name)
{
    UT_array numbers = ARRAY_OF(int);
    int directory = pid ? procfs_open(pid, name, O_RDONLY) : open("/proc", O_RDONLY | O_CLOEXEC);
    each_number(directory, add_number, &numbers);
    return numbers;
}

bool procfs_read_stat(pid_t tid, struct procfs_stat *stat)
{
    /* /proc/TID/stat would sum over all the threads, which makes a thread list quadratic. */
    AUTO_FREE char *name = xasprintf("task/%d/stat", tid);
    AUTO_BUFFER struct buffer text = { 0 };
    if (!read_whole(tid, name, &text))
        return false;

    /* The name may hold anything, brackets included. */
    const char *open = strchr(buffer_text(&text), '(');
    const char *close = strrchr(buffer_text(&text), ')');
    if (!open || !close || close[1] != ' ')
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    stat->state = close[2];

    uint64_t numbers[STAT_PROCESSOR_FIELD + 1] = { 0 };
    const char *field = close + 1;
    for (size_t i = STAT_STATE_FIELD; field && i < COUNT_OF(numbers); i++) {
        numbers[i] = strtoull(field, NULL, 10);
        field = strchr(field + 1, ' ');
    }
    stat->parent = (pid_t)numbers[STAT_PARENT_FIELD];
    stat->is_of_kernel = numbers[STAT_FLAGS_FIELD] & FLAG_KERNEL_THREAD;
    stat->is_exiting = numbers[STAT_FLAGS_FIELD] & FLAG_EXITING;
    stat->start_ticks = numbers[STAT_START_FIELD];
    stat->processor = (unsigned)numbers[STAT_PROCESSOR_FIELD];
    return true;
}

/* Leaves out the list of groups, the one field that can be too long for the buffer. */
static bool read_status_text(pid_t tid, char text[READ_SIZE])
{
    AUTO_CLOSE int fd = procfs_open(tid, "status", O_RDONLY);
    size_t size = 0;
    for (ssize_t more; (more = read(fd, text + size, READ_SIZE - 1 - size)) > 0;) {
        text[size + (size_t)more] = '\0';
        char *groups = strstr(text, "\nGroups:");
        if (groups) {
            const char *next = strchrnul(groups + 1, '\n');
            memmove(groups + strlen("\nGroups:"), next, strlen(next) + 1);
        }
        size = strlen(text);
    }
    return size > 0;
}

/* What follows `key`, which begins with a newline; the kernel escapes those in the name. */
static const char *field_after(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    return line ? line + strlen(key) : "";
}

#define DECIMAL(key) strtoull(field_after(text, "\n" key ":"), NULL, 10)
#define HEX(key) strtoull(field_after(text, "\n" key ":"), NULL, 16)

static pid_t last_number(const char *field)
{
    const char *last = memrchr(field, '\t', strcspn(field, "\n"));
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

bool procfs_read_status(pid_t tid, struct procfs_status *status)
{
    char text[READ_SIZE];
    if (!read_status_text(tid, text))
        return false;
    *status = (struct procfs_status){
        .tgid = (pid_t)DECIMAL("Tgid"),
        .parent = (pid_t)DECIMAL("PPid"),
        .tracer = (pid_t)DECIMAL("TracerPid"),
        .inner_tid = last_number(field_after(text, "\nNSpid:")),
        .uid = (uid_t)DECIMAL("Uid"),
        .seccomp = (unsigned)DECIMAL("Seccomp"),
        .seccomp_filters = (unsigned)DECIMAL("Seccomp_filters"),
        .effective_capabilities = HEX("CapEff"),
        .ignored_signals = HEX("SigIgn"),
        .caught_signals = HEX("SigCgt"),
        .deliverable_signals = (HEX("SigPnd") | HEX("ShdPnd")) & ~HEX("SigBlk"),
        .mapped_size = DECIMAL("VmSize") << 10,
        .locked_size = DECIMAL("VmLck") << 10,
        .switches = DECIMAL("voluntary_ctxt_switches"),
    };
    return true;
}

/* "NUMBER ARGUMENT×6 SP PC", or "running", or "-1 SP PC" */
bool procfs_read_syscall(pid_t tid, struct syscall *call)
{
    char text[256], *rest = text;
    AUTO_CLOSE int fd = procfs_open(tid, "syscall", O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    if (size <= 0 || !isdigit((unsigned char)text[0]))
        return false;
    text[size] = '\0';
    call->number = strtoull(rest, &rest, 10);
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    return true;
}

/* "monotonic SECONDS NANOSECONDS" */
uint64_t procfs_clock_offset_ns(pid_t tid)
{
    AUTO_BUFFER struct buffer text = { 0 };
    error_free(procfs_read(tid, "timens_offsets", &text));
    char *rest = strchr(buffer_text(&text), ' ');
    uint64_t seconds = rest ? (uint64_t)strtoll(rest, &rest, 10) : 0;
    return rest ? seconds * NS_PER_S + strtoull(rest, NULL, 10) : 0;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_mapping(char *line, struct procfs_mapping *mapping)
{
    mapping->start = strtoull(line, &line, 16);
    mapping->end = strtoull(line + (*line == '-'), &line, 16);
    if (strnlen(line, 5) < 5)
        return false;
    mapping->readable = line[1] == 'r';
    mapping->writable = line[2] == 'w';
    mapping->executable = line[3] == 'x';
    mapping->shared = line[4] == 's';
    mapping->offset = strtoull(line + 5, &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16);
    unsigned minor = (unsigned)strtoul(line + (*line == ':'), &line, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

/* In smaps, each mapping is followed by fields whose names begin with capitals. */
void procfs_parse_maps(struct procfs_maps *maps)
{
    char *line = maps->text.data;
    for (char *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        struct procfs_mapping mapping = { 0 }, *last = utarray_back(&maps->mappings);
        if (last && !strncmp(line, "VmFlags:", strlen("VmFlags:")))
            last->is_kept_from_cores = strstr(line, " dd");
        else if (!isupper((unsigned char)*line) && parse_mapping(line, &mapping))
            utarray_push_back(&maps->mappings, &mapping);
    }
}

static struct error *read_mappings(pid_t tid, const char *name, struct procfs_maps *maps)
{
    *maps = (struct procfs_maps){ .mappings = ARRAY_OF(struct procfs_mapping) };
    TRY(procfs_read(tid, name, &maps->text));
    procfs_parse_maps(maps);
    return NULL;
}

struct error *procfs_read_maps(pid_t tid, struct procfs_maps *maps)
{
    return read_mappings(tid, "maps", maps);
}

struct error *procfs_read_smaps(pid_t tid, struct procfs_maps *maps)
{
    return read_mappings(tid, "smaps", maps);
}

void procfs_free_maps(struct procfs_maps *maps)
{
    array_free(&maps->mappings);
    buffer_free(&maps->text);
}

static int compare_with_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct procfs_mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct procfs_mapping *procfs_find_mapping(const struct procfs_maps *maps, uint64_t address)
{
    if (utarray_len(&maps->mappings) == 0)
        return NULL;
    return utarray_find(&maps->mappings, &address, compare_with_mapping);
}

bool procfs_may_trace_anyone(void)
{
    struct procfs_status own;
    return procfs_read_status(getpid(), &own) && own.effective_capabilities >> CAP_SYS_PTRACE & 1;
}
