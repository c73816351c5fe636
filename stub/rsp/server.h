/* Serves the GDB remote protocol to one client after another. What outlives a client is here. */
#pragma once

#include "stub/control/control.h"
#include "stub/io/listener.h"

/* What --disable-packet turns off, to test clients against a lesser stub. */
enum disabled_packet {
    DISABLED_VCONT = 1 << 0,
    DISABLED_STOP_THREAD = 1 << 1, /* "Tthread": the thread in a stop reply. */
    DISABLED_QC = 1 << 2,
    DISABLED_THREAD_INFO = 1 << 3,
    DISABLED_T_REPLY = 1 << 4,
};

/* A `monitor` command that is one of the command line's. */
struct monitor_request {
    const char *name;
    char *arguments;
    pid_t pid, tid; /* The selected process and its thread that stopped last; 0 without one. */

    struct buffer output;
    struct buffer error_detail; /* Lines to show below the error's message. */
};

struct session;

struct server_options {
    const char *comm;
    struct access_policy access;
    bool multi, once;
    bool keep_stopped, detach_on_kill, read_only;
    unsigned disabled_packets;

    /* What to debug from the start: one of these, or neither with `multi`. */
    pid_t attach_pid;
    char *const *command; /* The program and its arguments, up to a NULL. */

    char *const *wrapper;
    bool with_shell, disable_randomization;

    /* Called on the worker. */
    struct error *(*run_command)(struct session *session, struct monitor_request *request);
};

/* How the next program will be started; clients change it. */
struct run_settings {
    char **command;     /* The last one that was run, or NULL. */
    char *shell_text;   /* Its arguments, where they came as one string. */
    char **environment; /* NULL for dwstub's own. */
    char *directory;
    char *redirections[3]; /* Files for stdin, stdout and stderr; NULL for dwstub's own. */
    bool with_shell, disable_randomization;
};

struct server {
    const struct server_options *options;
    struct loop *loop;
    struct control *control;
    struct listener *listener;
    struct client *client; /* NULL between clients. */
    struct run_settings run;
    struct session *session;
    struct tracer *tracer; /* NULL until a client speaks of tracing. */
    bool on_stdio;
    bool persistent; /* It stays when no process is left. */
    bool has_run;
    bool just_attached; /* No client has asked for the state of the process of --attach yet. */
    bool finished;

    struct control_client unattended; /* Takes events between clients. */
    struct operation startup, orphaned;
    struct loop_timer farewell;
    struct error *failure;
};

/* Serves until there is nothing left to do or dwstub is told to end. */
MUST_USE struct error *server_run(const struct server_options *options);

/* Drops the client, ends every process, and frees all but the loop. */
void server_shut_down(struct server *server);

/* Drops the client and frees it. `reason` is for the log. */
void server_lose_client(struct server *server, const char *reason);

MUST_USE struct error *server_launch(struct server *server, const struct run_settings *settings,
                                     struct operation *operation);

/* Announces a process that was launched as `program`, or attached to if that is NULL. */
void server_note_process(struct server *server, const struct process *process, const char *program);

void server_log_exit(const struct event *event);

/* Shows an error, if it is one, and returns it: some clients show only that a request failed. */
MUST_USE struct error *server_log_failure(struct error *error);
