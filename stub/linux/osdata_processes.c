/* The `info os` tables that have rows for each process. One that ends meanwhile is left out. */
#include "stub/linux/osdata_tables.h"

#include <sched.h>

#include "base/alloc.h"
#include "stub/linux/procfs.h"

static void for_each_process(struct osdata_sink *sink,
                             void (*add_rows)(struct osdata_sink *sink, pid_t pid))
{
    AUTO_ARRAY UT_array pids = procfs_list(0, NULL);
    ARRAY_EACH(pid_t, pid, &pids)
        add_rows(sink, *pid);
}

void osdata_name_process(struct buffer *out, pid_t pid)
{
    struct procfs_stat stat;
    if (pid > 0 && procfs_read_stat(pid, &stat))
        buffer_add_text(out, stat.name);
}

static void add_name(struct osdata_sink *sink, const char *column, pid_t pid)
{
    AUTO_BUFFER struct buffer name = { 0 };
    osdata_name_process(&name, pid);
    sink->cell(sink, column, buffer_text(&name));
}

/* A kernel thread has no arguments, and is shown as ps shows it. */
static void add_command_line(struct osdata_sink *sink, const char *column, pid_t pid)
{
    AUTO_BUFFER struct buffer line = { 0 };
    error_discard(procfs_read(pid, "cmdline", &line));
    for (size_t i = 0; i + 1 < line.size; i++) {
        if (line.data[i] == '\0')
            line.data[i] = ' ';
    }
    if (line.size == 0) {
        buffer_add_char(&line, '[');
        osdata_name_process(&line, pid);
        buffer_add_char(&line, ']');
    }
    sink->cell(sink, column, line.data);
}

static void add_cores(struct osdata_sink *sink, pid_t pid)
{
    AUTO_ARRAY UT_array tids = procfs_list(pid, "task");
    cpu_set_t cores;
    CPU_ZERO(&cores);
    ARRAY_EACH(pid_t, tid, &tids) {
        struct procfs_stat stat;
        if (procfs_read_stat(*tid, &stat))
            CPU_SET(stat.processor, &cores);
    }
    AUTO_BUFFER struct buffer list = { 0 };
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores))
            buffer_printf(&list, "%s%zu", list.size ? "," : "", core);
    }
    sink->cell(sink, "cores", buffer_text(&list));
}

static void add_process(struct osdata_sink *sink, pid_t pid)
{
    struct procfs_status status;
    if (!procfs_read_status(pid, &status))
        return;
    AUTO_BUFFER struct buffer user = { 0 };
    osdata_name_user(&user, status.uid);
    osdata_add_number(sink, "pid", pid);
    sink->cell(sink, "user", buffer_text(&user));
    add_command_line(sink, "command", pid);
    add_cores(sink, pid);
    sink->end_row(sink);
}

static void add_threads(struct osdata_sink *sink, pid_t pid)
{
    AUTO_ARRAY UT_array tids = procfs_list(pid, "task");
    ARRAY_EACH(pid_t, tid, &tids) {
        struct procfs_stat stat;
        if (!procfs_read_stat(*tid, &stat))
            continue;
        osdata_add_number(sink, "pid", pid);
        add_name(sink, "command", pid);
        osdata_add_number(sink, "tid", *tid);
        osdata_add_number(sink, "core", stat.processor);
        sink->end_row(sink);
    }
}

static void add_files(struct osdata_sink *sink, pid_t pid)
{
    AUTO_ARRAY UT_array fds = procfs_list(pid, "fd");
    AUTO_BUFFER struct buffer command = { 0 };
    osdata_name_process(&command, pid);
    ARRAY_EACH(int, fd, &fds) {
        AUTO_FREE char *link = xasprintf("fd/%d", *fd);
        AUTO_FREE char *name = procfs_read_link(pid, link);
        if (!name)
            continue;
        osdata_add_number(sink, "pid", pid);
        sink->cell(sink, "command", buffer_text(&command));
        osdata_add_number(sink, "file descriptor", *fd);
        sink->cell(sink, "name", name);
        sink->end_row(sink);
    }
}

void osdata_read_processes(struct osdata_sink *sink)
{
    for_each_process(sink, add_process);
}

void osdata_read_threads(struct osdata_sink *sink)
{
    for_each_process(sink, add_threads);
}

void osdata_read_files(struct osdata_sink *sink)
{
    for_each_process(sink, add_files);
}

struct member {
    pid_t group, pid;
};

/* By group, with each group's leader first. */
static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    if (a->group != b->group)
        return a->group - b->group;
    return (a->pid == a->group ? 0 : a->pid) - (b->pid == b->group ? 0 : b->pid);
}

void osdata_read_process_groups(struct osdata_sink *sink)
{
    AUTO_ARRAY UT_array pids = procfs_list(0, NULL);
    AUTO_ARRAY UT_array members = ARRAY_OF(struct member);
    ARRAY_EACH(pid_t, pid, &pids) {
        struct member member = { getpgid(*pid), *pid };
        if (member.group > 0)
            utarray_push_back(&members, &member);
    }
    if (utarray_len(&members) > 1)
        utarray_sort(&members, compare_members);
    ARRAY_EACH(struct member, member, &members) {
        osdata_add_number(sink, "pgid", member->group);
        add_name(sink, "leader command", member->group);
        osdata_add_number(sink, "pid", member->pid);
        add_command_line(sink, "command line", member->pid);
        sink->end_row(sink);
    }
}
