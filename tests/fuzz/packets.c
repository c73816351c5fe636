/* A whole conversation in the remote protocol, through the real run control, on the fake process.
 * Each line of the input is one packet's payload. */
#include <assert.h>
#include <sys/socket.h>

#include "base/log.h"
#include "stub/cli/monitor.h"
#include "stub/rsp/packet.h"
#include "stub/session/session.h"
#include "tests/fuzz/fake.h"
#include "tests/fuzz/fuzz.h"

enum {
    TURNS_PER_PACKET = 6
};

struct rig {
    struct server server;
    struct rsp_decoder replies;
    int client;
};

static void on_attached(struct operation *operation, struct process *process, struct error *error)
{
    assert(process && !error);
    CONTAINER_OF(operation, struct server, startup)->has_run = true;
}

static void on_orphaned(struct operation *operation UNUSED, struct process *process UNUSED,
                        struct error *error)
{
    error_free(error);
}

static void ignore_events(struct control_client *client UNUSED)
{
}

static void start(struct rig *rig, bool read_only)
{
    struct server *server = &rig->server;
    server->loop = loop_new();
    server->control = control_new(server->loop);
    server->session = session_new_for_server(server->control);
    struct error *error = control_attach(server->control, FAKE_PID, &server->startup);
    assert(!error);
    while (!server->has_run)
        loop_turn(server->loop);
    server->control->read_only = read_only;

    server->client = client_new(server, fuzz_connect(server->loop, &rig->client));
}

/* Whatever was asked, each reply must be one sound frame. */
static void check_replies(struct rig *rig)
{
    char bytes[4096];
    for (ssize_t size; (size = read(rig->client, bytes, sizeof bytes)) > 0;) {
        for (size_t used = 0; used < (size_t)size;) {
            enum rsp_token token;
            used += rsp_decode(&rig->replies, bytes + used, (size_t)size - used, &token);
            assert(token != RSP_BAD_CHECKSUM);
        }
    }
}

static void send_line(struct rig *rig, struct cursor line)
{
    AUTO_BUFFER struct buffer frame = { 0 };
    uint8_t sum = 0;
    for (const char *byte = line.next; byte < line.end; byte++)
        sum += (uint8_t)*byte;
    if (!cursor_equals(&line, "\003"))
        buffer_add_char(&frame, '$');
    buffer_add(&frame, line.next, cursor_remaining(&line));
    buffer_printf(&frame, "#%02x", sum);
    send(rig->client, frame.data, frame.size, MSG_NOSIGNAL);

    const struct server *server = &rig->server;
    for (int turn = 0; server->client; turn++) {
        bool waits = server->client->request == REQUEST_DEFERRED;
        if (!waits && turn >= TURNS_PER_PACKET)
            break;
        (waits ? loop_turn : fuzz_turn)(server->loop);
        check_replies(rig);
    }
}

static void finish(struct rig *rig)
{
    struct server *server = &rig->server;
    server_shut_down(server);
    loop_free(server->loop);
    rsp_decoder_free(&rig->replies);
    close(rig->client);
    for (int topic = 0; topic < LOG_TOPIC_COUNT; topic++)
        log_enable((enum log_topic)topic, false);
}

void fuzz_packets(struct input input)
{
    static const struct server_options options = { .multi = true,
                                                   .once = true,
                                                   .run_command = monitor_run_command };
    struct rig rig = {
        .server = { .options = &options,
                    .startup = { on_attached },
                    .orphaned = { on_orphaned },
                    .unattended = { ignore_events } },
    };
    bool read_only = input_number(&input, 1) == 1;
    fake_files_begin();
    fake_process_start(input_number(&input, 2));
    start(&rig, read_only);
    struct cursor lines = cursor_over((const char *)input.bytes, input.size);
    while (!cursor_at_end(&lines) && !rig.server.finished)
        send_line(&rig, cursor_field(&lines, '\n'));
    finish(&rig);
    fake_files_end();
}
