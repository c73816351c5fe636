#include "stub/dap/forks.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/dap/debuggee.h"

enum {
    PATIENCE_SECONDS = 20
};

struct offer {
    struct dap_server *server;
    struct program *program;
    struct loop_timer patience;
    struct offer *prev, *next;
};

bool forks_are_followed(const struct editor *editor)
{
    return editor->configuration && editor->configuration->follows_forks &&
           !editor->configuration->only_runs &&
           editor_supports(editor, "supportsStartDebuggingRequest");
}

/* Returns its program. */
static struct program *withdraw(struct offer *offer)
{
    struct program *program = offer->program;
    loop_stop_timer(offer->server->session->bridge->worker->loop, &offer->patience);
    DL_DELETE(offer->server->offers, offer);
    free(offer);
    return program;
}

static void let_go(struct offer *offer, bool kills)
{
    struct dap_server *server = offer->server;
    struct program *program = withdraw(offer);
    if (!kills || error_discard(session_kill(server->session, program->pid)))
        error_free(session_detach(server->session, program->pid));
    session_close_program(program);
}

static void give_up(struct offer *offer, const char *why)
{
    struct dap_server *server = offer->server;
    dap_say(server->editors, "The child %d runs on without a debugger: %s", offer->program->pid,
            why);
    let_go(offer, false);
    forks_check_end(server);
}

static void on_patience_over(struct loop_timer *timer)
{
    give_up(CONTAINER_OF(timer, struct offer, patience), "the editor has opened no session for it");
}

static struct error *await_session(struct bridge *bridge UNUSED, void *server)
{
    return dap_server_await_children(server);
}

static json_t *child_configuration(const struct editor *editor, pid_t child)
{
    static const char *const inherited[] = { "type",       "adapter", "debugServer",
                                             "sourceMap",  "sysroot", "debugDirs",
                                             "justMyCode", "skip",    "visualizerFile" };
    AUTO_FREE char *name = xasprintf("Child %d", child);
    json_t *configuration =
        json_pack("{s:s, s:s, s:i, s:b, s:s*}", "request", "attach", "name", name, "pid", child,
                  "followForks", true, "parentAdapter", editor->server->side_path);
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        json_object_set(configuration, inherited[i],
                        json_object_get(editor->configuration->arguments, inherited[i]));
    return configuration;
}

void forks_offer(struct editor *editor, pid_t child)
{
    struct dap_server *server = editor->server;
    struct program *program;
    if (error_discard(program_open_traced(server->session, child, PROGRAM_STOPPED, &program)))
        return; /* It has died. */
    struct offer *offer = NEW(struct offer);
    *offer = (struct offer){ server, program, .patience.expired = on_patience_over };
    DL_APPEND(server->offers, offer);
    AUTO_ERROR struct error *error = bridge_call(server->session->bridge, await_session, server);
    if (error) {
        give_up(offer, error->message);
        return;
    }
    loop_start_timer(server->session->bridge->worker->loop, &offer->patience,
                     PATIENCE_SECONDS * NS_PER_S);
    dap_send_request(editor, "startDebugging",
                     json_pack("{s:s, s:o}", "request", "attach", "configuration",
                               child_configuration(editor, child)));
}

/* An editor that refuses one refuses them all, so it does not matter which this was about. */
void forks_take_refusal(struct editor *editor, const char *why)
{
    if (editor->server->offers)
        give_up(editor->server->offers, why);
}

struct error *forks_claim(struct editor *editor)
{
    struct offer *offer;
    DL_SEARCH_SCALAR(editor->server->offers, offer, program->pid, editor->configuration->pid);
    if (!offer)
        return error_new(ERROR_NOT_FOUND, "dwstub is serving another editor, and that one's "
                                          "program has no such child waiting");
    editor->program = withdraw(offer);
    return NULL;
}

void forks_forget(struct dap_server *server, const struct program *program)
{
    struct offer *offer;
    DL_SEARCH_SCALAR(server->offers, offer, program, program);
    if (offer)
        session_close_program(withdraw(offer));
    forks_check_end(server);
}

bool forks_remain(const struct dap_server *server)
{
    for (const struct editor *editor = server->editors; editor; editor = editor->next) {
        if (editor->link->is_for_child && editor->program)
            return true;
    }
    return server->offers;
}

void forks_check_end(struct dap_server *server)
{
    struct editor *first = server->editors;
    if (!first || !first->awaits_children || forks_remain(server))
        return;
    first->awaits_children = false;
    debuggee_close(first);
    dap_send_event(first, "terminated", NULL);
}

void forks_end(struct dap_server *server, bool kills)
{
    server->editors->awaits_children = false;
    while (server->offers)
        let_go(server->offers, kills);
    for (struct editor *editor = server->editors; editor; editor = editor->next) {
        if (editor->link->is_for_child && editor->program) {
            error_free(debuggee_end(editor, kills));
            dap_send_event(editor, "terminated", NULL);
        }
    }
}
