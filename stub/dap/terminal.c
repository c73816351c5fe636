#include "stub/dap/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/dap/editor.h"
#include "stub/dap/private_socket.h"
#include "stub/io/sockets.h"

enum {
    STREAM_COUNT = 3,
    PATIENCE_SECONDS = 60, /* ssh may ask for a password there. */
    POLL_MS = 20,
};

struct terminal {
    int socket;
    int fds[STREAM_COUNT];
};

/* One byte, with the descriptors. It must not be moved. */
struct parcel {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(STREAM_COUNT * sizeof(int))];
    struct msghdr message;
};

static void parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){ .data = { &parcel->byte, 1 },
                               .message = { .msg_iov = &parcel->data,
                                            .msg_iovlen = 1,
                                            .msg_control = parcel->control,
                                            .msg_controllen = sizeof parcel->control } };
}

/* A remote editor's terminal is on its own machine, from where `adapter` leads here. */
static json_t *lending_command(const struct configuration *configuration, const char *path)
{
    json_t *adapter = json_object_get(configuration->arguments, "adapter"), *words = json_array();
    const char *first = json_string_value(json_array_get(adapter, 0));
    AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
    json_auto_t *here = json_pack("[s, s]", own ?: "dwstub", "dap");
    json_array_extend(words, first ? adapter : here);
    if (first && strcmp(lbasename(first), "ssh") == 0)
        json_array_insert_new(words, 1, json_string("-t"));
    json_array_append_new(words, json_string("--lend-terminal"));
    json_array_append_new(words, json_string(path));
    return words;
}

static struct error *await_input(const struct editor *editor, int fd, uint64_t deadline_ns)
{
    while (poll(&(struct pollfd){ fd, .events = POLLIN }, 1, POLL_MS) <= 0) {
        TRY(slow_work_check());
        if (editor->link->has_refusal || clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return error_new(ERROR_NOT_FOUND, "the editor has not opened a terminal; set 'console' "
                                              "to 'internalConsole'");
    }
    return NULL;
}

static struct error *receive_terminal(struct editor *editor, int door)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_S;
    TRY(await_input(editor, door, deadline_ns));
    AUTO_CLOSE int lender = accept4(door, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    TRY(access_check_peer(&(struct access_policy){ 0 }, lender));
    TRY(await_input(editor, lender, deadline_ns));
    struct parcel parcel;
    parcel_init(&parcel);
    const struct cmsghdr *header = recvmsg(lender, &parcel.message, MSG_CMSG_CLOEXEC) == 1
                                       ? CMSG_FIRSTHDR(&parcel.message)
                                       : NULL;
    if (!header || header->cmsg_len != CMSG_LEN(sizeof editor->terminal->fds))
        return error_new(ERROR_NOT_FOUND, "the editor's terminal has closed");
    editor->terminal = NEW(struct terminal);
    editor->terminal->socket = take_fd(&lender);
    memcpy(editor->terminal->fds, CMSG_DATA(header), sizeof editor->terminal->fds);
    return NULL;
}

struct error *terminal_borrow(struct editor *editor)
{
    if (editor->terminal &&
        poll(&(struct pollfd){ editor->terminal->socket, .events = POLLIN }, 1, 0) == 0)
        return NULL;
    terminal_free(TAKE(editor->terminal));
    const struct configuration *configuration = editor->configuration;
    AUTO_FREE char *path = private_socket_path();
    CLEANUP(sockets_close) struct sockets door = { 0 };
    TRY(sockets_listen(&(struct comm){ COMM_UNIX, .name = path }, &door));
    editor->link->has_refusal = false;
    dap_send_request(editor, "runInTerminal",
                     json_pack("{s:s, s:s, s:s, s:o}", "kind", configuration->terminal_kind,
                               "title", lbasename(configuration->launch.program), "cwd", "", "args",
                               lending_command(configuration, path)));
    return receive_terminal(editor, door.fds[0]);
}

void terminal_copy_fds(const struct terminal *terminal, int fds[3])
{
    for (size_t i = 0; i < STREAM_COUNT; i++)
        fds[i] = fcntl(terminal->fds[i], F_DUPFD_CLOEXEC, STREAM_COUNT);
}

void terminal_set_program(const struct terminal *terminal, pid_t pid)
{
    if (terminal)
        send(terminal->socket, &pid, sizeof pid, MSG_NOSIGNAL);
}

void terminal_free(struct terminal *terminal)
{
    if (!terminal)
        return;
    close(terminal->socket);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        close(terminal->fds[i]);
    free(terminal);
}

static volatile pid_t program_group;

static void pass_signal(int number)
{
    if (program_group > 1)
        kill(-program_group, number);
}

struct error *terminal_lend(const char *socket_path)
{
    static const int streams[STREAM_COUNT] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
    static const int passed[] = { SIGINT, SIGQUIT, SIGWINCH, SIGHUP };
    AUTO_CLOSE int adapter = -1;
    TRY(private_socket_connect(socket_path, &adapter));
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        signal(passed[i], pass_signal);
    struct parcel parcel;
    parcel_init(&parcel);
    struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
    *header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof streams),
                                .cmsg_level = SOL_SOCKET,
                                .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(header), streams, sizeof streams);
    if (sendmsg(adapter, &parcel.message, MSG_NOSIGNAL) != 1)
        return error_system(errno, "cannot lend the terminal");
    for (pid_t pid; read(adapter, &pid, sizeof pid) == sizeof pid;)
        program_group = pid;
    return NULL;
}
