/* What one of a target's file descriptors leads to, as far as that decides how a call on it waits.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum descriptor_kind {
    DESCRIPTOR_CLOSED,
    DESCRIPTOR_OTHER,
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_EVENTS,    /* An eventfd, timerfd, epoll or the like. */
    DESCRIPTOR_GENERATOR, /* /dev/zero or /dev/urandom, whose reads fill the whole buffer. */
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_STREAM_SOCKET,
    DESCRIPTOR_PACKET_SOCKET,
    DESCRIPTOR_UNKNOWN_SOCKET, /* The kernel would not let it be asked. */
};

struct descriptor {
    enum descriptor_kind kind;
    bool is_nonblocking;
    bool is_unix_socket;
    bool has_read_timer;  /* A terminal's, or it may have one. */
    unsigned least_input; /* How many bytes a read waits for, where that is set. */
    uint64_t receive_timeout_ns, send_timeout_ns; /* 0 for none. */
};

/* Descriptor `fd` of thread `tid`, in process `pid`. */
struct descriptor descriptor_describe(pid_t pid, pid_t tid, int fd);
