#include "stub/dap/forward.h"

#include <fcntl.h>

#include "stub/dap/private_socket.h"

static size_t pass_on(struct connection *to, const char *bytes, size_t size)
{
    buffer_add(connection_output(to), bytes, size);
    connection_flush(to);
    return size;
}

static size_t from_editor(void *link, const char *bytes, size_t size)
{
    return pass_on(((struct link *)link)->parent_adapter, bytes, size);
}

static size_t from_parent(void *link, const char *bytes, size_t size)
{
    return pass_on(((struct link *)link)->connection, bytes, size);
}

static void on_lost(void *owner, const char *reason UNUSED)
{
    struct link *link = owner;
    connection_set_handler(link->parent_adapter, NULL, NULL);
    dap_server_end_link(link, NULL);
}

struct error *forward_begin(struct link *link, const char *socket_path,
                            const struct buffer *request)
{
    static const struct connection_handler editor = { from_editor, on_lost };
    static const struct connection_handler parent = { from_parent, on_lost };
    int fd;
    TRY(private_socket_connect(socket_path, &fd));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    link->parent_adapter = connection_new(link->server->loop, fd, fd);
    dap_encode(connection_output(link->parent_adapter), request->data, request->size);
    connection_flush(link->parent_adapter);
    connection_set_handler(link->parent_adapter, &parent, link);
    connection_set_handler(link->connection, &editor, link);
    return NULL;
}
