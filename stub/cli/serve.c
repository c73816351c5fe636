/* gdbserver's command line. */
#include "base/alloc.h"
#include "base/log.h"
#include "stub/cli/command.h"
#include "stub/cli/monitor.h"
#include "stub/rsp/monitor.h"
#include "stub/rsp/server.h"

struct settings {
    struct server_options server;
    UT_array wrapper; /* const char * */
    bool attach, no_shell, randomize;
};

struct named_bits {
    const char *name;
    unsigned bits;
};

static struct error *unknown_name(const char *word, const struct named_bits *names)
{
    AUTO_BUFFER struct buffer known = { 0 };
    for (const struct named_bits *row = names; row->name; row++)
        buffer_printf(&known, "%s%s", row == names ? "" : ", ", row->name);
    if (!*word)
        return error_new(ERROR_USAGE, "give, after '=', some of %s", buffer_text(&known));
    return error_new(ERROR_USAGE, "'%s' is not one of %s", word, buffer_text(&known));
}

/* Adds the bits of each word in a list with commas; `names` ends with a zeroed row. */
static struct error *parse_names(const char *list, const struct named_bits *names, unsigned *bits)
{
    AUTO_FREE char *copy = xstrdup(list ? list : "");
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        const struct named_bits *row = names;
        while (row->name && strcmp(row->name, word) != 0)
            row++;
        if (!row->name)
            return unknown_name(word, names);
        *bits |= row->bits;
    }
    return NULL;
}

static struct error *disable_packets(void *field, const char *value)
{
    static const struct named_bits names[] = {
        { "vCont", DISABLED_VCONT },
        { "T", DISABLED_T_REPLY },
        { "Tthread", DISABLED_STOP_THREAD },
        { "qC", DISABLED_QC },
        { "qfThreadInfo", DISABLED_THREAD_INFO },
        { "threads", DISABLED_VCONT | DISABLED_STOP_THREAD | DISABLED_QC | DISABLED_THREAD_INFO },
        { 0 },
    };
    return parse_names(value, names, field);
}

static struct error *enable_logs(void *field UNUSED, const char *value)
{
    static const struct named_bits names[] = {
        { "threads", 1U << LOG_THREADS },
        { "remote", 1U << LOG_REMOTE },
        { "event-loop", 1U << LOG_EVENT_LOOP },
        { "all", ~0U },
        { 0 },
    };
    unsigned topics = 0;
    TRY(parse_names(value ? value : "threads", names, &topics));
    for (enum log_topic topic = 0; topic < LOG_TOPIC_COUNT; topic++) {
        if (topics >> topic & 1)
            log_enable(topic, true);
    }
    return NULL;
}

static struct error *log_packets(void *field, const char *value UNUSED)
{
    return enable_logs(field, "remote");
}

static struct error *log_event_loop(void *field, const char *value UNUSED)
{
    return enable_logs(field, "event-loop");
}

static struct error *set_log_format(void *field UNUSED, const char *value)
{
    return set_debug_format(value);
}

static struct error *set_log_file(void *field UNUSED, const char *value)
{
    return log_set_debug_file(value);
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_row options[] = {
    { "attach", NULL, "Attach to the running process PID.", option_set_true, FIELD(attach) },
    { "multi", NULL, "Start without a program, and stay until told to exit.", option_set_true,
      FIELD(server.multi) },
    { "once", NULL, "Exit when the first client has gone.", option_set_true, FIELD(server.once) },
    { "allow", "CIDR", "Serve only these peers. Repeatable.", option_allow_peers,
      FIELD(server.access), .form = OPTION_REPEATED },
    { "any-user", NULL, "Serve other users of this machine too.", option_set_true,
      FIELD(server.access.any_user) },
    { "read-only", NULL, "Let the client stop, look and resume, but change nothing.",
      option_set_true, FIELD(server.read_only) },
    { "keep-stopped", NULL, "Leave an attached process stopped when the client is lost.",
      option_set_true, FIELD(server.keep_stopped) },
    { "detach-on-kill", NULL, "Detach from an attached process when asked to kill it.",
      option_set_true, FIELD(server.detach_on_kill) },
    { "wrapper", "WORD", "Start programs through this command, which must exec them.",
      option_add_text, FIELD(wrapper), .form = OPTION_WORDS },
    { "disable-randomization", NULL, "Give programs the same addresses each time. The default.",
      option_set_false, FIELD(randomize) },
    { "no-disable-randomization", NULL, "Leave address randomisation on.", option_set_true,
      FIELD(randomize) },
    { "startup-with-shell", NULL, "Start programs through the shell, if there is one. The default.",
      option_set_false, FIELD(no_shell) },
    { "no-startup-with-shell", NULL, "Start programs directly.", option_set_true, FIELD(no_shell) },
    { "debug", "TOPICS", "Log threads (the default), remote, event-loop or all.", enable_logs,
      .form = OPTION_OPTIONAL_VALUE },
    { "remote-debug", NULL, "Log packets.", .set = log_packets },
    { "event-loop-debug", NULL, "Log the event loop's turns.", .set = log_event_loop },
    { "debug-format", "FORMAT", "What logged lines begin with: all, none or timestamp.",
      .set = set_log_format },
    { "debug-file", "FILE", "Log to this file.", .set = set_log_file },
    { "disable-packet", "NAMES",
      "Act as a stub without vCont, T, Tthread, qC, qfThreadInfo or threads.", disable_packets,
      FIELD(server.disabled_packets), .form = OPTION_OPTIONAL_VALUE },
    { 0 },
};

static struct error *read_operands(const struct invocation *invocation, struct settings *settings)
{
    struct server_options *server = &settings->server;
    size_t count = invocation->operand_count;
    server->comm = invocation->operands[0];
    if (settings->attach && count != 2)
        return error_new(ERROR_USAGE, "--attach takes a COMM and one process id");
    if (settings->attach)
        return option_set_id(&server->attach_pid, invocation->operands[1]);
    if (count == 1 && !server->multi)
        return error_new(ERROR_USAGE,
                         "'%s' is taken as the COMM: name a program after it, or give --attach or "
                         "--multi",
                         server->comm);
    server->command = count > 1 ? invocation->operands + 1 : NULL;
    return NULL;
}

static struct error *serve(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    TRY(read_operands(invocation, settings));
    if (utarray_len(&settings->wrapper) > 0) {
        utarray_extend_back(&settings->wrapper);
        settings->server.wrapper = ARRAY_AT(char *, &settings->wrapper, 0);
    }
    settings->server.with_shell = !settings->no_shell;
    settings->server.disable_randomization = !settings->randomize;
    settings->server.run_command = monitor_run_command;
    return server_run(&settings->server);
}

static void free_settings(void *settings)
{
    array_free(&((struct settings *)settings)->wrapper);
}

const struct command serve_command = {
    .summary = "Serve a program to gdb or lldb, as gdbserver does.",
    .usage = "[OPTIONS] COMM PROG [ARGS...]\n[OPTIONS] --attach COMM PID\n[OPTIONS] --multi COMM",
    .description =
        "COMM is HOST:PORT, [V6]:PORT, :PORT (loopback), unix:PATH, a terminal, or - for "
        "stdin and stdout. Port 0 picks a free port.",
    .options = options,
    .examples =
        (const struct command_example[]){
            { ":1234 ./app --verbose", "Start ./app, for gdb's 'target remote :1234'." },
            { "--attach --read-only :1234 812", "Let a client look at process 812." },
            { "--multi unix:/tmp/debug", "Wait for gdb's 'target extended-remote /tmp/debug'." },
            { 0 },
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .program_operand = 2,
    .settings_size = sizeof(struct settings),
    .free_settings = free_settings,
    .run = serve,
};
