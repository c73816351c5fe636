/* Serves the test harness inside the guest: see tests/integration/harness/guest.py.
 *
 * Messages in both directions are a type byte, a 32-bit size and that many bytes. A connection
 * opens with one request, whose words end in NULs: the secret, a verb and its arguments. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"

enum {
    AGENT_PORT = 1234,
    MESSAGE_MAX_SIZE = 1 << 20,
    WORDS_MAX_COUNT = 4096,
};

/* Empty DATA or STDERR is the end of that stream. */
enum type {
    DATA = 'd',
    STDERR = 'e',
    RESULT = 'r', /* A number; a negative one is an errno. */
    EXIT = 'x',   /* A wait status. */
};

struct __attribute__((packed)) header {
    char type;
    uint32_t size;
};

static int harness; /* The connection that this process serves. */
static char message[MESSAGE_MAX_SIZE];

static void send_message(enum type type, const void *bytes, size_t size)
{
    struct header header = { (char)type, (uint32_t)size };
    struct iovec parts[] = { { &header, sizeof header }, { (void *)bytes, size } };
    sendmsg(harness, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_NOSIGNAL);
}

static void send_number(enum type type, int number)
{
    send_message(type, &number, sizeof number);
}

static void send_result(bool succeeded)
{
    send_number(RESULT, succeeded ? 0 : -errno);
}

/* Fills `message` and returns the size, or -1 once the harness has gone. */
static ssize_t receive_message(void)
{
    struct header header;
    if (recv(harness, &header, sizeof header, MSG_WAITALL) != sizeof header ||
        header.size >= sizeof message)
        return -1;
    return header.size == 0 ? 0 : recv(harness, message, header.size, MSG_WAITALL);
}

/* read PATH OFFSET SIZE */
static void read_file(char **words)
{
    static char chunk[65536];
    int fd = open(words[0], O_RDONLY);
    size_t left = strtoull(words[2], NULL, 10);
    ssize_t size = fd < 0 ? -1 : lseek(fd, strtoll(words[1], NULL, 10), SEEK_SET);
    while (size >= 0 && left > 0 && (size = read(fd, chunk, MIN(left, sizeof chunk))) > 0) {
        send_message(DATA, chunk, (size_t)size);
        left -= (size_t)size;
    }
    send_result(size >= 0);
}

/* list PATH */
static void list_directory(char **words)
{
    DIR *directory = opendir(words[0]);
    for (struct dirent *entry; directory && (entry = readdir(directory));)
        send_message(DATA, entry->d_name, strlen(entry->d_name) + 1);
    send_result(directory);
}

/* kill PID SIGNAL */
static void send_signal(char **words)
{
    send_result(kill(atoi(words[0]), atoi(words[1])) == 0);
}

static void forward_output(struct pollfd *source, enum type type)
{
    static char chunk[65536];
    if (!source->revents)
        return;
    ssize_t size = read(source->fd, chunk, sizeof chunk);
    send_message(type, chunk, (size_t)MAX(size, 0));
    if (size <= 0)
        source->fd = -1;
}

static void reap(int signals, pid_t child)
{
    struct signalfd_siginfo info;
    int status;
    if (read(signals, &info, sizeof info) < 0)
        return;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == child)
            send_number(EXIT, status);
    }
}

/* Carries the streams of a program or a socket until the harness hangs up. */
static void relay(int input, int output, int errors, pid_t child)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct pollfd fds[] = { { harness, POLLIN, 0 },
                            { output, POLLIN, 0 },
                            { errors, POLLIN, 0 },
                            { signalfd(-1, &children, 0), POLLIN, 0 } };
    while (poll(fds, COUNT_OF(fds), -1) > 0) {
        forward_output(&fds[1], DATA);
        forward_output(&fds[2], STDERR);
        if (fds[3].revents)
            reap(fds[3].fd, child);
        if (!fds[0].revents)
            continue;
        ssize_t size = receive_message();
        if (size < 0)
            return;
        if (input >= 0 && (size == 0 || write(input, message, (size_t)size) < 0)) {
            if (shutdown(input, SHUT_WR) != 0)
                close(input);
            input = -1;
        }
    }
}

/* connect PORT */
static void connect_to_port(char **words)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)atoi(words[0])),
                                   .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0)
        err(1, "socket");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    bool connected = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    send_result(connected);
    if (connected)
        relay(fd, fd, -1, 0);
}

/* Orphans fall to the subreaper, so killing children again and again reaches every one. */
static void kill_descendants(void)
{
    for (pid_t pid = 1; pid > 0; waitpid(-1, NULL, WNOHANG), usleep(1000)) {
        FILE *list = fopen("/proc/thread-self/children", "r");
        if (!list)
            return;
        pid = 0;
        for (char word[16]; fscanf(list, "%15s", word) == 1;)
            kill(pid = atoi(word), SIGKILL);
        fclose(list);
    }
}

static void become_program(char **words, int pipes[3][2])
{
    for (int fd = 0; fd < 3; fd++)
        dup2(pipes[fd][fd != STDIN_FILENO], fd);
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir(words[0]) != 0)
        err(127, "%s", words[0]);
    while (**++words)
        putenv(*words);
    execvp(words[1], words + 1);
    err(127, "%s", words[1]);
}

/* spawn DIRECTORY NAME=VALUE... "" PROGRAM ARGUMENT... */
static void spawn(char **words)
{
    int pipes[3][2];
    for (int fd = 0; fd < 3; fd++) {
        if (pipe2(pipes[fd], O_CLOEXEC) != 0)
            err(1, "pipe");
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child = fork();
    if (child == 0)
        become_program(words, pipes);
    for (int fd = 0; fd < 3; fd++)
        close(pipes[fd][fd != STDIN_FILENO]);
    send_number(RESULT, child < 0 ? -errno : child);
    relay(pipes[0][1], pipes[1][0], pipes[2][0], child);
    kill_descendants();
}

static void serve(const char *secret)
{
    static const struct {
        const char *name;
        void (*run)(char **words);
    } verbs[] = {
        { "read", read_file },          { "list", list_directory }, { "kill", send_signal },
        { "connect", connect_to_port }, { "spawn", spawn },
    };
    static char *words[WORDS_MAX_COUNT];
    size_t count = 0;
    const char *end = message + receive_message();
    for (char *word = message; word < end && count < COUNT_OF(words) - 1; word += strlen(word) + 1)
        words[count++] = word;
    if (count < 3 || strcmp(words[0], secret) != 0)
        return;

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(words[1], verbs[i].name) == 0) {
            verbs[i].run(words + 2);
            return;
        }
    }
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(AGENT_PORT) };
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (argc != 2)
        errx(2, "usage: agent SECRET");
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        err(1, "cannot listen");
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    signal(SIGCHLD, SIG_IGN);
    puts("agent: listening");
    fflush(stdout);
    while ((harness = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (fork() == 0) {
            serve(argv[1]);
            return 0;
        }
        close(harness);
    }
    err(1, "accept");
}
