/* Starting programs, and the settings for that. */
#include "base/alloc.h"
#include "base/text.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/stop.h"

/* Of arguments, and likewise of variables. */
enum {
    STRINGS_MAX_COUNT = 16384
};

/* Takes over `text`. */
static void append_string(char ***list, char *text)
{
    size_t count = (size_t)countargv(*list);
    *list = (char **)xrealloc((void *)*list, (count + 2) * sizeof **list);
    (*list)[count] = text;
    (*list)[count + 1] = NULL;
}

static void cleanup_strings(char ***list)
{
    freeargv(*list);
}

static void on_started(struct operation *operation, struct process *process, struct error *error)
{
    struct client *client = client_of(operation);
    if (process) {
        server_note_process(client->server, process, client->server->run.command[0]);
        client->selected = (struct thread_id){ process->pid, THREAD_ID_ANY };
        client->last_stopped_tid = process->pid;
    }
    error = server_log_failure(error);
    if (client->packet->name[0] == 'R') {
        error_free(error);
        client_finish_unanswered(client);
        return;
    }
    if (process)
        stop_add_status(client, &client->reply, process_next_thread(process, NULL));
    client_finish(client, error);
}

static struct error *run(struct client *client, struct cursor *args)
{
    struct run_settings *settings = &client->server->run;
    CLEANUP(cleanup_strings) char **command = NULL;
    for (int count = 0; count == 0 || cursor_accept(args, ";"); count++) {
        if (count > STRINGS_MAX_COUNT)
            return error_new(ERROR_LIMIT, "there are over %d arguments", STRINGS_MAX_COUNT);
        append_string(&command, cursor_hex_string(args));
    }
    TRY(cursor_check_end(args));
    TRY(client_check_extended(client));
    if (!*command[0] && !settings->command)
        return error_new(ERROR_INVALID, "no program is named; use 'set remote exec-file'");
    if (!*command[0]) {
        free(command[0]);
        command[0] = xstrdup(settings->command[0]);
    }

    struct run_settings tried = *settings;
    AUTO_FREE char *shell_text = NULL;
    if (client_has(client, CLIENT_SINGLE_ARGUMENT) && countargv(command) == 2)
        shell_text = TAKE(command[1]);
    tried.command = command;
    tried.shell_text = shell_text;
    TRY(server_log_failure(
        server_launch(client->server, &tried, client_await(client, on_started))));

    command = settings->command;
    shell_text = settings->shell_text;
    *settings = tried;
    return NULL;
}

/* It has no reply, not even for a failure: the client's next '?' finds no program. */
static struct error *restart(struct client *client, struct cursor *args UNUSED)
{
    struct server *server = client->server;
    TRY(client_check_extended(client));
    TRY(client_kill_all(client));
    if (!server->run.command || error_discard(server_log_failure(server_launch(
                                    server, &server->run, client_await(client, on_started)))))
        client->request = REQUEST_UNANSWERED;
    return NULL;
}

static struct error *describe_command(struct client *client, struct cursor *args UNUSED)
{
    const struct run_settings *settings = &client->server->run;
    if (!settings->command) {
        buffer_add_char(&client->reply, 'U');
        return NULL;
    }
    AUTO_BUFFER struct buffer arguments = { 0 };
    buffer_add_text(&arguments, settings->shell_text ? settings->shell_text : "");
    for (char **word = settings->command + 1; *word; word++) {
        buffer_add_text(&arguments, arguments.size ? " " : "");
        text_add_shell_word(&arguments, *word);
    }
    buffer_add_text(&client->reply, "S;");
    reply_add_hex_text(&client->reply, settings->command[0]);
    buffer_add_char(&client->reply, ';');
    reply_add_hex_text(&client->reply, buffer_text(&arguments));
    buffer_add_char(&client->reply, ';');
    return NULL;
}

static void unset_variable(struct run_settings *settings, const char *name, size_t length)
{
    if (!settings->environment)
        settings->environment = dupargv(environ);
    char **kept = settings->environment;
    for (char **entry = settings->environment; *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            free(*entry);
        else
            *kept++ = *entry;
    }
    *kept = NULL;
}

static struct error *assign(struct client *client, const char *assignment)
{
    struct run_settings *settings = &client->server->run;
    size_t length = strcspn(assignment, "=");
    if (!assignment[length])
        return error_new(ERROR_INVALID, "an environment variable needs the form NAME=VALUE");
    unset_variable(settings, assignment, length);
    if (countargv(settings->environment) >= STRINGS_MAX_COUNT)
        return error_new(ERROR_LIMIT, "the environment has %d variables already",
                         STRINGS_MAX_COUNT);
    append_string(&settings->environment, xstrdup(assignment));
    return client_ok(client);
}

static struct error *set_variable(struct client *client, struct cursor *args)
{
    AUTO_FREE char *assignment = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    return assign(client, assignment);
}

static struct error *set_plain_variable(struct client *client, struct cursor *args)
{
    AUTO_FREE char *assignment = xstrndup(args->next, cursor_remaining(args));
    return assign(client, assignment);
}

static struct error *remove_variable(struct client *client, struct cursor *args)
{
    AUTO_FREE char *name = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    unset_variable(&client->server->run, name, strlen(name));
    return client_ok(client);
}

static struct error *reset_environment(struct client *client, struct cursor *args UNUSED)
{
    freeargv(TAKE(client->server->run.environment));
    return client_ok(client);
}

/* gdb leaves the tilde for the target's side to expand. */
static char *expand_home(const char *path)
{
    const char *home = getenv("HOME");
    if (home && path[0] == '~' && (path[1] == '/' || !path[1]))
        return xasprintf("%s%s", home, path + 1);
    return xstrdup(path);
}

static struct error *set_directory(struct client *client, struct cursor *args)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    free(client->server->run.directory);
    client->server->run.directory = *path ? expand_home(path) : NULL;
    return client_ok(client);
}

/* Unasked, lldb names a terminal on its own machine. Here that name is nobody's, or a stranger's,
 * so the program keeps dwstub's stream instead. */
static struct error *redirect(struct client *client, struct cursor *args)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    char **setting = &client->server->run.redirections[client->packet->variant];
    free(*setting);
    *setting = strncmp(path, "/dev/pts/", strlen("/dev/pts/")) == 0 ? NULL : TAKE(path);
    return client_ok(client);
}

static struct error *set_shell(struct client *client, struct cursor *args)
{
    TRY(cursor_switch(args, &client->server->run.with_shell));
    return client_ok(client);
}

static struct error *set_randomization(struct client *client, struct cursor *args)
{
    TRY(cursor_switch(args, &client->server->run.disable_randomization));
    return client_ok(client);
}

/* The next client starts from the command line's settings. */
static void drop_client(struct client *client)
{
    struct server *server = client->server;
    freeargv(TAKE(server->run.environment));
    free(TAKE(server->run.directory));
    for (size_t i = 0; i < COUNT_OF(server->run.redirections); i++)
        free(TAKE(server->run.redirections[i]));
    server->run.with_shell = server->options->with_shell;
    server->run.disable_randomization = server->options->disable_randomization;
}

static void end_server(struct server *server)
{
    freeargv(server->run.command);
    free(server->run.shell_text);
}

static const struct packet packets[] = {
    { "vRun;", 0, run, "single-inf-arg+", .if_client = CLIENT_SINGLE_ARGUMENT },
    { "R", 0, .handle = restart },
    { "qExecAndArgs", NO_ARGUMENTS, .handle = describe_command },
    { "QEnvironmentHexEncoded:", 0, set_variable, .feature = "QEnvironmentHexEncoded+" },
    { "QEnvironment:", .handle = set_plain_variable },
    { "QEnvironmentUnset:", 0, remove_variable, .feature = "QEnvironmentUnset+" },
    { "QEnvironmentReset", NO_ARGUMENTS, reset_environment, .feature = "QEnvironmentReset+" },
    { "QSetWorkingDir:", 0, set_directory, .feature = "QSetWorkingDir+" },
    { "QStartupWithShell:", 0, set_shell, .feature = "QStartupWithShell+" },
    { "QDisableRandomization:", 0, set_randomization, .feature = "QDisableRandomization+" },
    { "QSetDisableASLR:", .handle = set_randomization },
    { "QSetSTDIN:", .handle = redirect, .variant = STDIN_FILENO },
    { "QSetSTDOUT:", .handle = redirect, .variant = STDOUT_FILENO },
    { "QSetSTDERR:", .handle = redirect, .variant = STDERR_FILENO },
    { 0 },
};

const struct packet_family run_packets = { packets, drop_client, end_server };
