#include "stub/rsp/monitor.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/suggest.h"
#include "base/text.h"
#include "stub/rsp/job.h"
#include "stub/rsp/packet.h"

enum {
    TEXT_PER_PACKET = RSP_PACKET_MAX_SIZE / 4,    /* For lldb's buffer. gdb's grows. */
    ONE_PACKET_MAX_TEXT = RSP_REPLY_MAX_SIZE / 4, /* For a relay's. */
};

struct monitor_command {
    const char *name;
    const char *arguments; /* As the help names them; NULL if it takes none. */
    const char *help;
    struct error *(*run)(struct client *client, const struct monitor_command *command,
                         const char *rest);

    enum log_topic topic; /* For the switches. */
    const char *subject;
};

/* Sends text for the client to show, ahead of the reply. */
static void monitor_print(struct client *client, const char *text, size_t size)
{
    AUTO_BUFFER struct buffer packet = { 0 };
    for (size_t done = 0; done < size; done += TEXT_PER_PACKET) {
        buffer_truncate(&packet, 0);
        buffer_add_char(&packet, 'O');
        reply_add_hex(&packet, text + done, MIN(size - done, TEXT_PER_PACKET));
        client_send(client, packet.data, packet.size);
    }
}

static PRINTF_LIKE(2) void say(struct client *client, const char *format, ...)
{
    AUTO_BUFFER struct buffer line = { 0 };
    va_list arguments;
    va_start(arguments, format);
    text_add_line(&line, format, arguments);
    va_end(arguments);
    monitor_print(client, line.data, line.size);
}

/* Shows the error, or else makes the reply OK. */
static struct error *monitor_conclude(struct client *client, struct error *error)
{
    if (!error)
        return client_ok(client);
    if (!client_has(client, CLIENT_ERROR_MESSAGE))
        say(client, "%s", error->message);
    return error;
}

struct command_job {
    struct job job;
    struct monitor_request request;
    const struct server_options *options;
};

static struct error *run_command(struct job *job, struct session *session)
{
    struct command_job *command = CONTAINER_OF(job, struct command_job, job);
    return command->options->run_command(session, &command->request);
}

/* Ctrl-C, or quitting its pager, makes gdb stop reading between two packets, so it gets one. A
 * failure can then be only text. */
static struct error *reply_in_one_packet(struct client *client, struct monitor_request *request,
                                         struct error *error)
{
    struct buffer *text = &request->output;
    if (error) {
        text_add_printable(text, error->message, strlen(error->message));
        buffer_printf(text, "\n%s", buffer_text(&request->error_detail));
        error_free(error);
    }
    reply_add_hex(&client->reply, buffer_text(text), text->size);
    return text->size ? NULL : client_ok(client);
}

static struct error *show_result(struct job *job, struct client *client, struct error *error)
{
    struct monitor_request *request = &CONTAINER_OF(job, struct command_job, job)->request;
    if (client_has(client, CLIENT_IS_GDB) && request->output.size <= ONE_PACKET_MAX_TEXT &&
        (!error || job_is_slow(job)))
        return reply_in_one_packet(client, request, error);
    monitor_print(client, request->output.data, request->output.size);
    error = monitor_conclude(client, error);
    monitor_print(client, request->error_detail.data, request->error_detail.size);
    return error;
}

static void free_request(struct job *job)
{
    struct monitor_request *request = &CONTAINER_OF(job, struct command_job, job)->request;
    free(request->arguments);
    buffer_free(&request->output);
    buffer_free(&request->error_detail);
}

static struct error *start_command(struct client *client, const struct monitor_command *command,
                                   const char *rest)
{
    const struct process *process = client_process(client);
    const struct thread *last = control_find_thread(client->control, client->last_stopped_tid);
    struct command_job *job = NEW(struct command_job);
    *job = (struct command_job){
        .job = { run_command, show_result, .release = free_request },
        .request = { command->name, xstrdup(rest), .pid = process ? process->pid : 0,
                     .tid = last && last->process == process ? last->tid : 0 },
        .options = client->server->options,
    };
    return client_start_job(client, &job->job);
}

static struct error *set_switch(struct client *client, const struct monitor_command *command,
                                const char *rest)
{
    bool on = !strcmp(rest, "1") || !strcmp(rest, "on");
    if (!on && strcmp(rest, "0") != 0 && strcmp(rest, "off") != 0)
        return error_new(ERROR_USAGE, "'%s' takes 0 or 1", command->name);
    log_enable(command->topic, on);
    say(client, "%s %s.", command->subject, on ? "enabled" : "disabled");
    return NULL;
}

struct error *set_debug_format(const char *list)
{
    AUTO_FREE char *copy = xstrdup(list);
    bool timestamps = false;
    for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
        if (!strcmp(word, "all") || !strcmp(word, "timestamp"))
            timestamps = true;
        else if (!strcmp(word, "none"))
            timestamps = false;
        else if (*word)
            return error_new(ERROR_USAGE,
                             "Unknown debug-format argument: \"%s\"; use all, none or timestamp",
                             word);
    }
    log_set_timestamps(timestamps);
    return NULL;
}

static struct error *set_format(struct client *client, const struct monitor_command *command UNUSED,
                                const char *rest)
{
    TRY(set_debug_format(rest));
    if (!strcmp(rest, "all") || !strcmp(rest, "none"))
        say(client, "All extra debug format options %s.", *rest == 'a' ? "enabled" : "disabled");
    else if (strstr(rest, "timestamp"))
        say(client, "Timestamps will be added to debug output.");
    return NULL;
}

static struct error *set_file(struct client *client, const struct monitor_command *command UNUSED,
                              const char *rest)
{
    TRY(control_check_writable(client->control, "write a log file"));
    return log_set_debug_file(rest);
}

static struct error *ignore_search_path(struct client *client,
                                        const struct monitor_command *command UNUSED,
                                        const char *rest)
{
    say(client, "dwstub finds thread-locals without libthread_db, so this has no effect:");
    say(client, "libthread-db-search-path set to `%s'", rest);
    return NULL;
}

static struct error *exit_server(struct client *client,
                                 const struct monitor_command *command UNUSED,
                                 const char *rest UNUSED)
{
    FOR_EACH_PROCESS(process, client->control) {
        if (!process->outlives_dwstub)
            TRY(control_check_writable(client->control, "exit, which would kill the program"));
    }
    client->server->finished = true;
    return NULL;
}

static struct error *help(struct client *client, const struct monitor_command *command,
                          const char *rest);

/* Tools recognise gdbserver by the help's first line and by "Quit GDBserver". */
static const struct monitor_command commands[] = {
    { "stack", "[OPTIONS]", "Show every thread's frames; see 'monitor stack --help'",
      .run = start_command },
    { "eval", "[OPTIONS] EXPR", "Evaluate C expressions; see 'monitor eval --help'",
      .run = start_command },
    { "type", "[OPTIONS] NAME", "Show a type's layout; see 'monitor type --help'",
      .run = start_command },
    { "record-entry", "FUNCTION", "Keep the registers that it is called with, for stack and eval",
      .run = start_command },
    { "set debug", "0|1", "Log what run control does", set_switch, LOG_THREADS,
      .subject = "Debug output" },
    { "set debug-hw-points", "0|1", "Log the use of debug registers", set_switch,
      LOG_DEBUG_REGISTERS, .subject = "H/W point debugging output" },
    { "set remote-debug", "0|1", "Log packets", set_switch, LOG_REMOTE,
      .subject = "Protocol debug output" },
    { "set event-loop-debug", "0|1", "Log the event loop's turns", set_switch, LOG_EVENT_LOOP,
      .subject = "Event loop debug output" },
    { "set debug-format", "all|none|timestamp", "Choose what each logged line begins with",
      .run = set_format },
    { "set debug-file", "[FILE]", "Log to FILE, or to stderr again", .run = set_file },
    { "set libthread-db-search-path", "PATH", "Accepted and ignored", .run = ignore_search_path },
    { "help", NULL, "List these commands", .run = help },
    { "exit", NULL, "Quit GDBserver's stand-in, dwstub", .run = exit_server },
};

static struct error *help(struct client *client, const struct monitor_command *command UNUSED,
                          const char *rest UNUSED)
{
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_add_text(&text, "The following monitor commands are supported:\n");
    for (const struct monitor_command *row = commands; row < commands + COUNT_OF(commands); row++)
        buffer_printf(&text, "  %s%s%s\n    %s\n", row->name, row->arguments ? " " : "",
                      row->arguments ? row->arguments : "", row->help);
    monitor_print(client, text.data, text.size);
    return NULL;
}

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* What follows the words of `name` in `line`, however they are spaced; NULL if they differ. */
static const char *after_name(const char *line, const char *name)
{
    while (*name) {
        size_t length = strcspn(name, " ");
        line = skip_space(line);
        if (strncmp(line, name, length) != 0 ||
            (line[length] && !isspace((unsigned char)line[length])))
            return NULL;
        line += length;
        name = skip_space(name + length);
    }
    return skip_space(line);
}

static struct error *run_line(struct client *client, const char *line)
{
    AUTO_FREE char *first_word = xstrndup(line, strcspn(line, " \t"));
    struct suggestions near = { .typed = strcmp(first_word, "set") == 0 ? line : first_word };
    for (const struct monitor_command *row = commands; row < commands + COUNT_OF(commands); row++) {
        const char *rest = after_name(line, row->name);
        if (rest && *rest && !row->arguments)
            return error_new(ERROR_USAGE, "'%s' takes no arguments", row->name);
        if (rest)
            return row->run(client, row, rest);
        suggestions_offer(&near, row->name);
    }
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_USAGE, "Unknown monitor command '%s'%s ('monitor help' lists them)",
                     line, hint);
}

static struct error *monitor(struct client *client, struct cursor *args)
{
    AUTO_FREE char *line = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    for (size_t end = strlen(line); end > 0 && isspace((unsigned char)line[end - 1]); end--)
        line[end - 1] = '\0';
    struct error *error = run_line(client, skip_space(line));
    if (!error && client->request == REQUEST_DEFERRED)
        return NULL;
    return monitor_conclude(client, error);
}

static const struct packet packets[] = {
    { "qRcmd,", CODED_ERROR, .handle = monitor },
    { 0 },
};

const struct packet_family monitor_packets = { packets, jobs_drop_client, jobs_end_server };
