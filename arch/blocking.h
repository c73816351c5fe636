/* The system calls that a thread can sleep in, and what a stop does to each. To stop a thread the
 * kernel ends its call early, and resumes only some calls as if nothing had happened. */
#pragma once

#include "arch/syscalls.h"

enum stop_effect {
    STOP_IS_HIDDEN,       /* The kernel resumes the call. */
    STOP_NEEDS_HELPER,    /* Likewise, but by restart_syscall, which a seccomp filter may forbid. */
    STOP_FAILS_WAIT,      /* EINTR. */
    STOP_CUTS_RECEIVING,  /* EINTR or a short count, as the descriptor has it. */
    STOP_CUTS_SENDING,    /* Likewise. */
    STOP_FAILS_PAST_CURE, /* EINTR, but it has had its effect, and must not be made again. */
};

enum timeout_form {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC,      /* A pointer to two words. */
    TIMEOUT_WIDE_TIMESPEC, /* A pointer to two 64-bit numbers. */
    TIMEOUT_OF_RING,       /* io_uring_enter's extended argument. */
};

/* How the arguments say what is to be moved. */
enum payload {
    PAYLOAD_NONE,
    PAYLOAD_BUFFER,  /* descriptor, address, size */
    PAYLOAD_VECTOR,  /* descriptor, iovecs, their count */
    PAYLOAD_MESSAGE, /* descriptor, msghdr */
    PAYLOAD_FILE,    /* descriptor, source, offset, size */
    PAYLOAD_COPY,    /* source, its offset, destination, its offset, size */
    PAYLOAD_RANDOM,  /* address, size */
    PAYLOAD_EVENTS,  /* context, least, most, address */
    PAYLOAD_RING,    /* descriptor, submissions, completions to wait for, flags */
};

struct blocking_call {
    const char *name;
    int16_t numbers[4]; /* For x86-64, i386, AArch64 and ARM; -1 where there is none. */
    enum stop_effect effect;

    enum timeout_form timeout;
    uint8_t timeout_argument;
    bool (*counts_from_now)(const uint64_t *arguments); /* NULL where the timeout always does. */
    int timeout_error;                                  /* 0 where a timeout is no failure. */

    enum payload payload;
    uint8_t flags_argument; /* Of MSG_WAITALL and its kin, or 0. */
    uint8_t socketcall;     /* Its number inside i386's socketcall, or 0. */
    bool takes_descriptor;  /* First, although its effect does not depend on that. */
};

/* NULL for a call that is not known. */
const struct blocking_call *blocking_call_of(const struct arch *arch, const struct syscall *call);

/* Whether the call's real arguments lie in memory, at its second argument. */
bool syscall_is_socketcall(const struct arch *arch, const struct syscall *call);

/* Whether nothing but another thread or a signal can end the call. */
bool syscall_waits_on_program(const struct arch *arch, const struct syscall *call);
