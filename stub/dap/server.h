/* Serves the Debug Adapter Protocol to one editor at a time, and to the further sessions that it
 * opens for the program's forked children. What outlives an editor is here. */
#pragma once

#include "stub/io/listener.h"
#include "stub/session/session.h"

struct dap_options {
    const char *comm;
    struct access_policy access;
    bool multi, once;
    bool keep_stopped, detach_on_kill, read_only;
    const char *lent_terminal; /* See terminal_lend. */
};

struct dap_server {
    const struct dap_options *options;
    struct loop *loop;
    struct session *session;

    /* The worker's. */
    struct editor *editors; /* The first is the parent of any others. */
    struct offer *offers;   /* forks.c */
    pid_t kept_pid;         /* What --keep-stopped holds for the next editor. */

    /* The loop's. */
    struct listener *listener;
    struct listener *side_listener; /* For children's sessions, where `listener` is stdio. */
    char *side_path;
    struct link *link;     /* NULL between editors. */
    struct link *children; /* The other links. */
    bool awaits_children, is_finished;
    struct error *failure;

    struct loop_timer thread_news;
    struct loop_task thread_listing; /* For the worker. */
    atomic_bool is_listing_threads;
};

/* Serves until there is nothing left to do or dwstub is told to end. */
MUST_USE struct error *dap_serve(const struct dap_options *options);

/* The rest is for the loop. */

/* Ends the link's editor. `loss` is why it is gone, or NULL. */
void dap_server_end_link(struct link *link, const char *loss);

/* Lets sessions for children connect. Where they cannot do so as the editor did, sets side_path. */
MUST_USE struct error *dap_server_await_children(struct dap_server *server);
