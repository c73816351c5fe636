/* The list of tables, and those that come from a single text file under /proc. */
#include "stub/linux/osdata_tables.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"

enum {
    MAX_FIELDS = 20
};

/* A text file, read line by line. One that cannot be opened has no lines. */
struct lines {
    FILE *file;
    char *line;
    size_t capacity;
};

static void lines_close(struct lines *lines)
{
    if (lines->file)
        fclose(lines->file);
    free(lines->line);
}

#define AUTO_LINES CLEANUP(lines_close)

static bool next_line(struct lines *lines)
{
    return lines->file && getline(&lines->line, &lines->capacity, lines->file) >= 0;
}

/* Cuts a line into fields at any of the separators, and returns their count. */
static size_t split(char *line, const char *separators, char *fields[MAX_FIELDS])
{
    size_t count = 0;
    char *rest;
    for (char *field = strtok_r(line, separators, &rest); field && count < MAX_FIELDS;
         field = strtok_r(NULL, separators, &rest))
        fields[count++] = field;
    return count;
}

void osdata_add_number(struct osdata_sink *sink, const char *column, long long number)
{
    AUTO_FREE char *text = xasprintf("%lld", number);
    sink->cell(sink, column, text);
}

/* The name service is not asked: it can block on the network, and a static binary lacks it. */
static void name_account(struct buffer *out, const char *database, unsigned long id)
{
    AUTO_LINES struct lines lines = { .file = fopen(database, "re") };
    while (next_line(&lines)) {
        char *rest = lines.line;
        const char *name = strsep(&rest, ":");
        if (strsep(&rest, ":") && rest && strtoul(rest, NULL, 10) == id) {
            buffer_add_text(out, name);
            return;
        }
    }
    buffer_printf(out, "%lu", id);
}

void osdata_name_user(struct buffer *out, uid_t user)
{
    name_account(out, "/etc/passwd", user);
}

static void as_user(struct buffer *out, const char *field)
{
    osdata_name_user(out, (uid_t)strtoul(field, NULL, 10));
}

static void as_group(struct buffer *out, const char *field)
{
    name_account(out, "/etc/group", strtoul(field, NULL, 10));
}

static void as_command(struct buffer *out, const char *field)
{
    osdata_name_process(out, (pid_t)strtol(field, NULL, 10));
}

static void as_time(struct buffer *out, const char *field)
{
    time_t seconds = strtoll(field, NULL, 10);
    struct tm parts;
    char text[64];
    if (seconds && localtime_r(&seconds, &parts))
        buffer_add(out, text, strftime(text, sizeof text, "%a %b %e %T %Y", &parts));
}

/* The kernel prints an address as one or four numbers, each 32 bits in the host's byte order. */
static void as_ip_address(struct buffer *out, const char *field)
{
    uint32_t words[4] = { 0 };
    size_t count = MIN(strlen(field) / 8, COUNT_OF(words));
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *digits = xstrndup(field + 8 * i, 8);
        words[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    char text[INET6_ADDRSTRLEN];
    buffer_add_text(out, inet_ntop(count == 1 ? AF_INET : AF_INET6, words, text, sizeof text));
}

static void as_port(struct buffer *out, const char *field)
{
    buffer_printf(out, "%lu", strtoul(field, NULL, 16));
}

static void as_socket_state(struct buffer *out, const char *field)
{
    static const char *const states[] = {
        "(unknown)", "ESTABLISHED", "SYN_SENT",   "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2",
        "TIME_WAIT", "CLOSE",       "CLOSE_WAIT", "LAST_ACK", "LISTEN",    "CLOSING",
    };
    unsigned long state = strtoul(field, NULL, 16);
    buffer_add_text(out, states[state < COUNT_OF(states) ? state : 0]);
}

/* A list of these ends with one that has no name. */
struct column {
    const char *name;
    size_t field;
    void (*format)(struct buffer *out, const char *field);
};

/* False for a line that has too few fields. */
static bool add_cells(struct osdata_sink *sink, char *line, const struct column *columns)
{
    char *fields[MAX_FIELDS];
    size_t count = split(line, " \t\n:", fields);
    for (const struct column *column = columns; column->name; column++) {
        if (column->field >= count)
            return false;
    }
    for (const struct column *column = columns; column->name; column++) {
        AUTO_BUFFER struct buffer value = { 0 };
        column->format(&value, fields[column->field]);
        sink->cell(sink, column->name, buffer_text(&value));
    }
    return true;
}

static void read_rows(struct osdata_sink *sink, const char *path, bool has_heading,
                      const struct column *columns)
{
    AUTO_LINES struct lines lines = { .file = fopen(path, "re") };
    if (has_heading)
        next_line(&lines);
    while (next_line(&lines)) {
        if (add_cells(sink, lines.line, columns))
            sink->end_row(sink);
    }
}

#define as_is buffer_add_text

/* The fields that all System V objects have, from field `first` on. */
#define OWNER_COLUMNS(first)                                          \
    { "user", (first), as_user }, { "group", (first) + 1, as_group }, \
        { "creator user", (first) + 2, as_user },                     \
    {                                                                 \
        "creator group", (first) + 3, as_group                        \
    }

static void read_shared_memory(struct osdata_sink *sink)
{
    static const struct column columns[] = {
        { "key", 0, as_is },
        { "shmid", 1, as_is },
        { "permissions", 2, as_is },
        { "size", 3, as_is },
        { "creator command", 4, as_command },
        { "last op. command", 5, as_command },
        { "num attached", 6, as_is },
        OWNER_COLUMNS(7),
        { "last shmat() time", 11, as_time },
        { "last shmdt() time", 12, as_time },
        { "last shmctl() time", 13, as_time },
        { 0 },
    };
    read_rows(sink, "/proc/sysvipc/shm", true, columns);
}

static void read_semaphores(struct osdata_sink *sink)
{
    static const struct column columns[] = {
        { "key", 0, as_is },
        { "semid", 1, as_is },
        { "permissions", 2, as_is },
        { "num semaphores", 3, as_is },
        OWNER_COLUMNS(4),
        { "last semop() time", 8, as_time },
        { "last semctl() time", 9, as_time },
        { 0 },
    };
    read_rows(sink, "/proc/sysvipc/sem", true, columns);
}

static void read_message_queues(struct osdata_sink *sink)
{
    static const struct column columns[] = {
        { "key", 0, as_is },
        { "msqid", 1, as_is },
        { "permissions", 2, as_is },
        { "num used bytes", 3, as_is },
        { "num messages", 4, as_is },
        { "last msgsnd() command", 5, as_command },
        { "last msgrcv() command", 6, as_command },
        OWNER_COLUMNS(7),
        { "last msgsnd() time", 11, as_time },
        { "last msgrcv() time", 12, as_time },
        { "last msgctl() time", 13, as_time },
        { 0 },
    };
    read_rows(sink, "/proc/sysvipc/msg", true, columns);
}

static void read_modules(struct osdata_sink *sink)
{
    static const struct column columns[] = {
        { "name", 0, as_is },
        { "size", 1, as_is },
        { "num uses", 2, as_is },
        { "dependencies", 3, as_is },
        { "status", 4, as_is },
        { "address", 5, as_is },
        { 0 },
    };
    read_rows(sink, "/proc/modules", false, columns);
}

static void read_sockets(struct osdata_sink *sink)
{
    static const struct {
        const char *path, *family, *protocol;
    } files[] = {
        { "/proc/net/tcp", "INET", "STREAM" },
        { "/proc/net/udp", "INET", "DGRAM" },
        { "/proc/net/tcp6", "INET6", "STREAM" },
        { "/proc/net/udp6", "INET6", "DGRAM" },
    };
    static const struct column columns[] = {
        { "local address", 1, as_ip_address },
        { "local port", 2, as_port },
        { "remote address", 3, as_ip_address },
        { "remote port", 4, as_port },
        { "state", 5, as_socket_state },
        { "user", 11, as_user },
        { 0 },
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_LINES struct lines lines = { .file = fopen(files[i].path, "re") };
        next_line(&lines); /* The heading. */
        while (next_line(&lines) && add_cells(sink, lines.line, columns)) {
            sink->cell(sink, "family", files[i].family);
            sink->cell(sink, "protocol", files[i].protocol);
            sink->end_row(sink);
        }
    }
}

/* Lines of "NAME<tabs>: VALUE", with an empty line after each processor. */
static void read_cpus(struct osdata_sink *sink)
{
    AUTO_LINES struct lines lines = { .file = fopen("/proc/cpuinfo", "re") };
    bool in_row = false;
    while (next_line(&lines)) {
        char *value = lines.line;
        char *name = strsep(&value, ":");
        if (value) {
            name[strcspn(name, "\t")] = '\0';
            value[strcspn(value, "\n")] = '\0';
            sink->cell(sink, name, value + strspn(value, " "));
        } else if (in_row) {
            sink->end_row(sink);
        }
        in_row = value != NULL;
    }
    if (in_row)
        sink->end_row(sink);
}

static void read_types(struct osdata_sink *sink);

static const struct osdata_table tables[] = {
    { "types", "Types", "These tables", read_types },
    { "cpus", "CPUs", "The machine's processors", read_cpus },
    { "files", "File descriptors", "Every process's open files", osdata_read_files },
    { "modules", "Kernel modules", "Loaded kernel modules", read_modules },
    { "msg", "Message queues", "System V message queues", read_message_queues },
    { "processes", "Processes", "All processes", osdata_read_processes },
    { "procgroups", "Process groups", "Processes by group", osdata_read_process_groups },
    { "semaphores", "Semaphores", "System V semaphores", read_semaphores },
    { "shm", "Shared-memory regions", "System V shared memory", read_shared_memory },
    { "sockets", "Sockets", "TCP and UDP sockets", read_sockets },
    { "threads", "Threads", "Every process's threads", osdata_read_threads },
};

static void read_types(struct osdata_sink *sink)
{
    for (size_t i = 1; i < COUNT_OF(tables); i++) {
        sink->cell(sink, "Type", tables[i].name);
        sink->cell(sink, "Description", tables[i].description);
        sink->cell(sink, "Title", tables[i].title);
        sink->end_row(sink);
    }
}

const struct osdata_table *osdata_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!name[0] || strcmp(name, tables[i].name) == 0)
            return &tables[i];
    }
    return NULL;
}
