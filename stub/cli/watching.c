#include "stub/cli/watching.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "stub/linux/departure.h"

/* After Ctrl-C, how long to wait for the program to end of its own. */
#define GRACE_NS NS_PER_S

static struct error *attach_all(struct invocation *invocation, struct vigil *vigil, size_t *count)
{
    ARRAY_EACH(const struct chosen_process, process, &invocation->chosen) {
        struct error *error = vigil_attach(vigil, process->pid);
        *count += !error;
        if (error && (!invocation_is_plural(invocation) || error->kind == ERROR_CANCELLED))
            return error;
        if (error)
            invocation_pass_over(invocation, process, error);
    }
    return *count ? NULL : error_new(ERROR_NOT_FOUND, "none of the processes could be traced");
}

static void tell_let_go(pid_t pid, const char *reason)
{
    log_warning("process %d is not watched any more, as %s", pid, reason);
}

struct launch watching_launch_of(const struct invocation *invocation)
{
    return (struct launch){ .program = invocation->operands[0],
                            .arguments = invocation->operands + 1,
                            .in_users_group = true,
                            .outlives_dwstub = true };
}

struct error *watching_begin(struct invocation *invocation, struct vigil *vigil, const char *verb)
{
    struct launch launch = watching_launch_of(invocation);
    size_t count = 0;
    vigil->has_let_go = tell_let_go;
    if (invocation->operand_count)
        TRY(vigil_launch(vigil, &launch));
    else
        TRY(attach_all(invocation, vigil, &count));
    if (count > 1)
        log_line("%s %zu processes", verb, count);
    else
        log_line("%s process %d", verb, vigil->first_pid);
    return NULL;
}

bool watching_goes_on(const struct vigil *vigil)
{
    return vigil->living && !vigil->session->bridge->is_closed;
}

void watching_await_exit(struct session *session, const atomic_bool *has_exited)
{
    const struct bridge *bridge = session->bridge;
    struct loop_timer grace = { 0 };
    bool has_grace_begun = false;
    while (!*has_exited && (!has_grace_begun || loop_timer_is_running(&grace))) {
        if (bridge->is_closed && !has_grace_begun) {
            loop_start_timer(bridge->worker->loop, &grace, GRACE_NS);
            has_grace_begun = true;
        }
        worker_turn(bridge->worker);
    }
    loop_stop_timer(bridge->worker->loop, &grace);
}

void watching_tell_exit(pid_t pid, int status)
{
    AUTO_FREE char *signal =
        status != STATUS_UNKNOWN && WIFSIGNALED(status) ? signal_name(WTERMSIG(status)) : NULL;
    if (status == STATUS_UNKNOWN)
        log_line("Process %d has ended", pid);
    else if (signal)
        log_line("Process %d was ended by %s (%s)%s", pid, signal, strsignal(WTERMSIG(status)),
                 WCOREDUMP(status) ? ", and dumped core" : "");
    else
        log_line("Process %d exited with status %d", pid, WEXITSTATUS(status));
}

struct error *watching_finish(struct invocation *invocation, struct vigil *vigil,
                              struct error *error)
{
    struct error *write_error = output_flush(&invocation->output);
    if (invocation->operand_count && vigil->first_pid)
        watching_await_exit(vigil->session, &vigil->first_has_exited);
    if (vigil->first_has_exited && invocation->operand_count)
        invocation->exit_status = exit_code_of(vigil->first_status);
    else if (vigil->first_has_exited)
        watching_tell_exit(vigil->first_pid, vigil->first_status);
    invocation_close_session(invocation);
    if (!error)
        return write_error;
    error_free(write_error);
    return error;
}
