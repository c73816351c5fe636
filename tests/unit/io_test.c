#include <fcntl.h>
#include <pthread.h>

#include "base/alloc.h"
#include "stub/io/access.h"
#include "stub/io/address.h"
#include "stub/io/comm.h"
#include "stub/io/connection.h"
#include "stub/io/worker.h"
#include "tests/unit/unit.h"

static const struct {
    const char *text;
    struct comm comm;
} comms[] = {
    { "-", { COMM_STDIO, NULL, 0, AF_UNSPEC } },
    { "stdio", { COMM_STDIO, NULL, 0, AF_UNSPEC } },
    { ":0", { COMM_TCP, "", 0, AF_UNSPEC } },
    { "2345", { COMM_TCP, "", 2345, AF_UNSPEC } },
    { "board:65535", { COMM_TCP, "board", 65535, AF_UNSPEC } },
    { "::1:80", { COMM_TCP, "::1", 80, AF_UNSPEC } },
    { "tcp:[::1]:80", { COMM_TCP, "::1", 80, AF_UNSPEC } },
    { "tcp4::80", { COMM_TCP, "", 80, AF_INET } },
    { "tcp6:localhost:80", { COMM_TCP, "localhost", 80, AF_INET6 } },
    { "unix:a:1", { COMM_UNIX, "a:1", 0, AF_UNSPEC } },
    { "/dev/serial/by-path/usb-0:1", { COMM_TTY, "/dev/serial/by-path/usb-0:1", 0, AF_UNSPEC } },
};

TEST_EACH(io, comm_forms, COUNT_OF(comms))
{
    CLEANUP(comm_free) struct comm comm;
    ASSERT_OK(comm_parse(comms[_i].text, "use", &comm));
    ck_assert_int_eq(comm.kind, comms[_i].comm.kind);
    ck_assert_pstr_eq(comm.name, comms[_i].comm.name);
    ck_assert_int_eq(comm.port, comms[_i].comm.port);
    ck_assert_int_eq(comm.family, comms[_i].comm.family);
}

static const char *const bad_comms[] = { ":",     ":65536", "a:-1",  "[::1:80",
                                         "[::1]", "unix:",  "udp::1" };

TEST_EACH(io, malformed_comm, COUNT_OF(bad_comms))
{
    CLEANUP(comm_free) struct comm comm;
    ASSERT_ERROR(comm_parse(bad_comms[_i], "use", &comm), ERROR_USAGE, bad_comms[_i]);
}

static const struct {
    const char *cidr, *inside, *outside;
} networks[] = {
    { "10.1.2.3", "10.1.2.3", "10.1.2.2" },
    { "10.1.2.3/23", "10.1.3.255", "10.1.4.0" },
    { "0.0.0.0/0", "::ffff:1.2.3.4", "::1" },
    { "::/0", "fe80::1", "1.2.3.4" },
    { "2001:DB8::/33", "2001:db8:7fff::1", "2001:db8:8000::" },
};

TEST_EACH(io, allowed_networks, COUNT_OF(networks))
{
    struct access_policy policy = { 0 };
    struct in6_addr inside, outside;
    ck_assert(address_parse(networks[_i].inside, &inside));
    ck_assert(address_parse(networks[_i].outside, &outside));
    ASSERT_OK(access_allow(&policy, networks[_i].cidr));
    ck_assert(access_allows_address(&policy, &inside));
    ck_assert(!access_allows_address(&policy, &outside));
}

static const char *const bad_networks[] = { "", "10.0.0/8", "10.0.0.0/", "10.0.0.0/33", "::/-1" };

TEST_EACH(io, malformed_network, COUNT_OF(bad_networks))
{
    struct access_policy policy = { 0 };
    ASSERT_ERROR(access_allow(&policy, bad_networks[_i]), ERROR_USAGE, "10.0.0.0/8");
}

static const struct {
    const char *bytes;
    enum opening opening;
} openings[] = {
    { "+", OPENING_OTHER },       { "$", OPENING_OTHER },    { "Co", OPENING_OTHER },
    { "POS", OPENING_UNDECIDED }, { "POST /", OPENING_WEB }, { "OPTIONS *", OPENING_WEB },
    { "\x16\x03", OPENING_WEB },
};

TEST_EACH(io, openings, COUNT_OF(openings))
{
    const char *bytes = openings[_i].bytes;
    ck_assert_int_eq(access_classify_opening(bytes, strlen(bytes)), openings[_i].opening);
}

enum {
    REPLY_SIZE = 100000,
    REQUEST_COUNT = 100
};

/* Answers each byte with a large reply, over a pair of pipes. */
struct server {
    struct loop *loop;
    struct connection *connection;
    int requests, replies; /* The client's ends. */
    int shared_output;
    size_t answered;
    const char *loss;
};

static size_t answer(void *owner, const char *bytes, size_t size UNUSED)
{
    struct server *server = owner;
    memset(buffer_extend(connection_output(server->connection), REPLY_SIZE), *bytes, REPLY_SIZE);
    server->answered++;
    return 1;
}

static void note_loss(void *owner, const char *reason)
{
    struct server *server = owner;
    server->loss = reason;
    connection_close(TAKE(server->connection));
}

static void start_server(struct server *server)
{
    static const struct connection_handler handler = { answer, note_loss };
    int in[2], out[2];
    ck_assert(pipe(in) == 0 && pipe(out) == 0);
    *server = (struct server){ .loop = loop_new(), .requests = in[1], .replies = out[0] };
    server->shared_output = dup(out[1]);
    server->connection = connection_new(server->loop, in[0], out[1]);
    connection_set_handler(server->connection, &handler, server);
}

static void stop_server(struct server *server)
{
    connection_close(server->connection);
    loop_free(server->loop);
    close(server->requests);
    close(server->replies);
    close(server->shared_output);
}

TEST(io, requests_wait_while_the_client_does_not_read)
{
    CLEANUP(stop_server) struct server server;
    start_server(&server);
    for (int request = 0; request < REQUEST_COUNT; request++)
        ck_assert_int_eq(write(server.requests, &(char){ (char)request }, 1), 1);
    while (!connection_is_congested(server.connection))
        loop_turn(server.loop);
    ck_assert_uint_le(server.answered, CONNECTION_CONGESTED_SIZE / REPLY_SIZE + 2);
    ck_assert(!(fcntl(server.shared_output, F_GETFL) & O_NONBLOCK));

    for (size_t received = 0; received < (size_t)REQUEST_COUNT * REPLY_SIZE;) {
        char bytes[1 << 16];
        ssize_t size = read(server.replies, bytes, sizeof bytes);
        ck_assert_int_gt(size, 0);
        received += (size_t)size;
        ck_assert_uint_eq(bytes[size - 1], (received - 1) / REPLY_SIZE);
        if (connection_output(server.connection)->size > 0)
            loop_turn(server.loop);
    }
}

TEST(io, a_client_that_lets_output_pile_up_is_dropped)
{
    CLEANUP(stop_server) struct server server;
    start_server(&server);
    size_t size = CONNECTION_OUTPUT_MAX_SIZE + CONNECTION_CONGESTED_SIZE * 2;
    buffer_extend(connection_output(server.connection), size);
    connection_flush(server.connection);
    while (!server.loss)
        loop_turn(server.loop);
    ck_assert_str_eq(server.loss, "the client has stopped reading");
}

struct trip {
    struct loop_task task;
    struct loop *home;
    pthread_t ran_on;
    bool waits_for_cancellation, was_cancelled;
    int number, *returned;
};

static void count_return(struct loop_task *task)
{
    struct trip *trip = CONTAINER_OF(task, struct trip, task);
    ck_assert_int_eq(trip->number, (*trip->returned)++);
    ck_assert(!pthread_equal(trip->ran_on, pthread_self()));
}

static void visit_worker(struct loop_task *task)
{
    struct trip *trip = CONTAINER_OF(task, struct trip, task);
    trip->ran_on = pthread_self();
    while (trip->waits_for_cancellation && !slow_work_cancelled())
        sched_yield();
    trip->was_cancelled = slow_work_cancelled();
    task->run = count_return;
    loop_post(trip->home, task);
}

TEST(io, tasks_run_in_order_and_a_cancellation_ends_only_those_before_it)
{
    struct loop *loop = loop_new();
    struct worker *worker = worker_new();
    ASSERT_OK(worker_start(worker));
    struct trip trips[100];
    int returned = 0;
    for (int i = 0; i < (int)COUNT_OF(trips); i++) {
        trips[i] = (struct trip){ .task.run = visit_worker,
                                  .home = loop,
                                  .waits_for_cancellation = i == 0,
                                  .number = i,
                                  .returned = &returned };
        if (i == 50)
            worker_cancel(worker);
        loop_post(worker->loop, &trips[i].task);
    }
    while (returned < (int)COUNT_OF(trips))
        loop_turn(loop);
    for (int i = 0; i < (int)COUNT_OF(trips); i++)
        ck_assert_int_eq(trips[i].was_cancelled, i < 50);
    worker_free(worker);
    loop_free(loop);
}
