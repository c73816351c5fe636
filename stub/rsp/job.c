#include "stub/rsp/job.h"

#include "base/alloc.h"
#include "base/clock.h"

bool job_is_slow(const struct job *job)
{
    return clock_ns(CLOCK_MONOTONIC) - job->start_ns >= NS_PER_S;
}

/* gdb acts on Ctrl-C once a read has timed out, and without a word to the stub. It would then take
 * each reply for that of the next request. So it is kept reading, with bytes that mean nothing. */
static void keep_waiting(struct loop_timer *timer)
{
    struct client *client = CONTAINER_OF(timer, struct job, keep_waiting)->client;
    buffer_add_char(connection_output(client->connection), '+');
    connection_flush(client->connection);
    loop_start_timer(client->server->loop, timer, KEEP_WAITING_NS);
}

static void part_from_client(struct job *job)
{
    loop_stop_timer(job->client->server->loop, &job->keep_waiting);
    TAKE(job->client)->job = NULL;
}

static void free_job(struct job *job)
{
    error_free(job->error);
    if (job->release)
        job->release(job);
    free(job);
}

static void finish_job(struct loop_task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);
    struct client *client = job->client;
    if (client) {
        part_from_client(job);
        client_finish(client, job->finish(job, client, TAKE(job->error)));
    }
    free_job(job);
}

static void do_job(struct loop_task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);
    session_begin_work(job->session, false);
    job->error = job->work(job, job->session);
    task->run = finish_job;
    loop_post(job->session->bridge->loop, task);
}

static struct error *post(struct server *server, struct job *job)
{
    job->session = server->session;
    job->task.run = do_job;
    struct error *error = session_post(job->session, &job->task);
    if (error)
        free_job(job);
    return error;
}

struct error *client_start_job(struct client *client, struct job *job)
{
    TRY(post(client->server, job));
    job->client = client;
    job->start_ns = clock_ns(CLOCK_MONOTONIC);
    client->job = job;
    job->keep_waiting.expired = keep_waiting;
    if (client_has(client, CLIENT_IS_GDB))
        loop_start_timer(client->server->loop, &job->keep_waiting, KEEP_WAITING_NS);
    client_defer(client);
    return NULL;
}

static struct error *clear_session(struct job *job UNUSED, struct session *session)
{
    session_clear(session);
    return NULL;
}

static void cancel_job(struct client *client)
{
    part_from_client(client->job);
    worker_cancel(client->server->session->bridge->worker);
}

bool client_gives_up_job(struct client *client)
{
    if (!client->job || !job_is_slow(client->job))
        return false;
    cancel_job(client);
    return true;
}

void jobs_drop_client(struct client *client)
{
    struct server *server = client->server;
    if (client->job)
        cancel_job(client);
    if (server->session->bridge->worker->home != WORKER_WITHOUT_THREAD)
        error_free(post(server, xmemdup(&(struct job){ .work = clear_session }, sizeof(struct job),
                                        sizeof(struct job))));
}

void jobs_end_server(struct server *server)
{
    session_end_for_server(TAKE(server->session));
}
