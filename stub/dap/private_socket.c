#include "stub/dap/private_socket.h"

#include "base/alloc.h"
#include "stub/io/access.h"
#include "stub/io/sockets.h"

char *private_socket_path(void)
{
    uint64_t secret;
    if (getentropy(&secret, sizeof secret) != 0)
        secret = (uint64_t)getpid();
    return xasprintf("%s/dwstub-%016jx", getenv("XDG_RUNTIME_DIR") ?: "/tmp", (uintmax_t)secret);
}

struct error *private_socket_connect(const char *path, int *fd)
{
    AUTO_FREE char *name = xstrdup(path);
    AUTO_CLOSE int own = -1;
    TRY(error_wrap(sockets_connect(&(struct comm){ COMM_UNIX, .name = name }, &own),
                   "cannot reach the adapter at %s", path));
    TRY(access_check_peer(&(struct access_policy){ 0 }, own));
    *fd = take_fd(&own);
    return NULL;
}
