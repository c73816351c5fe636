/* An editor's session, through the real handlers, worker and run control, on the fake process with
 * subject.so as its program. Each line of the input is a request, with tabs between its words:
 *
 *     setBreakpoints  source.path=subject.c  breakpoints.0.line=40
 *
 * so that any change to it is still JSON. After a leading '&', the next does not wait for it. */
#include <assert.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/text.h"
#include "protocol/rsp/cursor.h"
#include "stub/dap/link.h"
#include "tests/fuzz/fake.h"

enum {
    ROUNDS_PER_REQUEST = 3,
    PATH_MAX_DEPTH = 8,
};

struct rig {
    struct dap_server server;
    int editor;
    struct dap_decoder decoder;
    json_int_t request_count, response_count;
    struct loop_task round;
    bool is_round_over;
};

static char *text_of(struct cursor word)
{
    struct buffer text = { 0 };
    text_add_utf8(&text, word.next, cursor_remaining(&word));
    return buffer_take(&text);
}

/* Returns `into`, or what replaces it, with `value` at the path. A key of "0" to "3" is an index.
 */
static json_t *with_member(json_t *into, struct cursor path, json_t *value, unsigned depth)
{
    if (cursor_at_end(&path) || depth == PATH_MAX_DEPTH)
        return json_incref(value);
    AUTO_FREE char *key = text_of(cursor_field(&path, '.'));
    if (key[0] < '0' || key[0] > '3') {
        json_t *object = json_is_object(into) ? json_incref(into) : json_object();
        json_object_set_new(object, key,
                            with_member(json_object_get(object, key), path, value, depth + 1));
        return object;
    }
    json_t *array = json_is_array(into) ? json_incref(into) : json_array();
    size_t index = (size_t)(key[0] - '0');
    while (json_array_size(array) <= index)
        json_array_append_new(array, json_null());
    json_array_set_new(array, index,
                       with_member(json_array_get(array, index), path, value, depth + 1));
    return array;
}

static json_t *arguments_of(struct cursor words)
{
    json_t *arguments = json_object();
    while (!cursor_at_end(&words)) {
        struct cursor word = cursor_field(&words, '\t'), path = cursor_field(&word, '=');
        AUTO_FREE char *text = text_of(word);
        json_auto_t *value = json_loads(text, JSON_DECODE_ANY, NULL) ?: json_string(text);
        json_auto_t *before = arguments;
        arguments = with_member(before, path, value, 0);
    }
    return arguments;
}

/* Whatever was asked, each message must be sound JSON. */
static void read_messages(struct rig *rig)
{
    char bytes[16384];
    for (ssize_t size; (size = read(rig->editor, bytes, sizeof bytes)) > 0;) {
        for (size_t used = 0; used < (size_t)size;) {
            bool is_complete;
            AUTO_ERROR struct error *error;
            used +=
                dap_decode(&rig->decoder, bytes + used, (size_t)size - used, &is_complete, &error);
            if (!is_complete)
                continue;
            const struct buffer *text = &rig->decoder.content;
            json_auto_t *message = json_loadb(text->data, text->size, JSON_ALLOW_NUL, NULL);
            assert(message);
            rig->response_count += json_object_get(message, "request_seq") != NULL;
        }
    }
}

static void end_round(struct loop_task *task)
{
    CONTAINER_OF(task, struct rig, round)->is_round_over = true;
}

static void turn_back(struct loop_task *task)
{
    task->run = end_round;
    loop_post(CONTAINER_OF(task, struct rig, round)->server.loop, task);
}

/* Lets both threads get through what they have been given. */
static void go_round(struct rig *rig)
{
    fuzz_turn(rig->server.loop);
    rig->is_round_over = false;
    rig->round.run = turn_back;
    loop_post(rig->server.session->bridge->worker->loop, &rig->round);
    while (!rig->is_round_over)
        loop_turn(rig->server.loop);
    read_messages(rig);
}

static void send_line(struct rig *rig, struct cursor line)
{
    bool waits = !cursor_accept(&line, "&");
    AUTO_FREE char *command = text_of(cursor_field(&line, '\t'));
    json_auto_t *request =
        json_pack("{s:I, s:s, s:s, s:o}", "seq", ++rig->request_count, "type", "request", "command",
                  command, "arguments", arguments_of(line));
    AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);
    AUTO_BUFFER struct buffer frame = { 0 };
    dap_encode(&frame, text ?: "", strlen(text ?: ""));
    if (send(rig->editor, frame.data, frame.size, MSG_NOSIGNAL) < 0)
        rig->request_count--;
    while (waits && rig->server.link && rig->response_count < rig->request_count)
        go_round(rig);
    for (int i = 0; waits && i < ROUNDS_PER_REQUEST; i++)
        go_round(rig);
}

static void serve(struct rig *rig, struct input input)
{
    struct dap_server *server = &rig->server;
    struct control *control = control_new(server->loop);
    control->read_only = server->options->read_only;
    server->session = session_new_for_server(control);
    struct error *error = worker_start(server->session->bridge->worker);
    assert(!error);
    server->link = link_new(server, fuzz_connect(server->loop, &rig->editor), false);
    struct cursor lines = cursor_over((const char *)input.bytes, input.size);
    while (!cursor_at_end(&lines) && server->link)
        send_line(rig, cursor_field(&lines, '\n'));
    server->is_finished = true;
    dap_server_end_link(server->link, NULL);
    session_end_for_server(server->session);
    control_free(control);
}

void fuzz_editor(struct input input)
{
    const struct dap_options options = { .once = true, .read_only = input_number(&input, 1) == 1 };
    struct rig rig = { .server = { &options, .loop = loop_new() } };
    fake_files_begin();
    fake_process_start(input_number(&input, 2));
    fake_process_load_subject();
    serve(&rig, input);
    loop_free(rig.server.loop);
    dap_decoder_free(&rig.decoder);
    close(rig.editor);
    fake_files_end();
}
