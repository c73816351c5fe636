#include "stub/dap/private_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "stub/io/access.h"

char *private_socket_path(void)
{
    uint64_t secret;
    if (getentropy(&secret, sizeof secret) != 0)
        secret = (uint64_t)getpid();
    return xasprintf("%s/dwstub-%016jx", getenv("XDG_RUNTIME_DIR") ?: "/tmp", (uintmax_t)secret);
}

struct error *private_socket_connect(const char *path, int *fd)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (strlen(path) >= sizeof address.sun_path)
        return error_system(ENAMETOOLONG, "cannot reach the adapter");
    memcpy(address.sun_path, path, strlen(path));
    AUTO_CLOSE int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (own < 0 || connect(own, (struct sockaddr *)&address, sizeof address) != 0)
        return error_system(errno, "cannot reach the adapter at %s", path);
    TRY(access_check_peer(&(struct access_policy){ 0 }, own));
    *fd = take_fd(&own);
    return NULL;
}
