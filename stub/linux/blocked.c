#include "stub/linux/blocked.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "stub/linux/procfs.h"

/* From <linux/io_uring.h>, whose older copies lack some. */
enum {
    RING_WAITS = 1 << 0,
    RING_HAS_EXTENDED_ARGUMENT = 1 << 3,
    RING_TIMEOUT_IS_ABSOLUTE = 1 << 5,
    RING_ARGUMENT_IS_REGISTERED = 1 << 6,
    RING_TIMEOUT_OFFSET = 16,
};

enum {
    IO_EVENT_SIZE = 32,
    TRANSFER_MAX_SIZE = 0x7ffff000, /* Of any one call. */
};

/* The fields of struct msghdr, each of which takes a word. */
enum {
    MESSAGE_NAME,
    MESSAGE_NAME_SIZE,
    MESSAGE_VECTOR,
    MESSAGE_VECTOR_COUNT,
    MESSAGE_CONTROL,
    MESSAGE_WORDS = 7,
};

/* Returns how many it could read; the others are left as they were. */
static size_t read_numbers(const struct caller *caller, uint64_t address, size_t size,
                           uint64_t *numbers, size_t count)
{
    uint8_t bytes[MESSAGE_WORDS * sizeof *numbers];
    count =
        memory_read(caller->memory->fd, arch_untag(caller->arch, address), bytes, count * size) /
        size;
    for (size_t i = 0; i < count; i++)
        numbers[i] = load_le(bytes + i * size, size);
    return count;
}

static bool read_words(const struct caller *caller, uint64_t address, uint64_t *words, size_t count)
{
    return read_numbers(caller, address, caller->arch->address_size, words, count) == count;
}

static uint64_t read_timespec(const struct caller *caller, uint64_t address, size_t field_size)
{
    uint64_t fields[2] = { 0 };
    if (address)
        read_numbers(caller, address, field_size, fields, COUNT_OF(fields));
    return duration_ns(fields[0], (uint32_t)fields[1]);
}

static uint64_t ring_timeout_ns(const struct caller *caller, const uint64_t *arguments)
{
    uint64_t form = arguments[3] & (RING_HAS_EXTENDED_ARGUMENT | RING_TIMEOUT_IS_ABSOLUTE |
                                    RING_ARGUMENT_IS_REGISTERED);
    uint64_t timespec = 0;
    if (form == RING_HAS_EXTENDED_ARGUMENT)
        read_numbers(caller, arguments[4] + RING_TIMEOUT_OFFSET, sizeof timespec, &timespec, 1);
    return read_timespec(caller, timespec, sizeof(uint64_t));
}

static uint64_t timeout_ns(const struct caller *caller, const struct blocked_call *blocked)
{
    const struct blocking_call *row = blocked->row;
    uint64_t argument = blocked->arguments[row->timeout_argument];
    if (row->effect == STOP_CUTS_RECEIVING)
        return blocked->descriptor.receive_timeout_ns;
    if (row->effect == STOP_CUTS_SENDING)
        return blocked->descriptor.send_timeout_ns;
    if (row->counts_from_now && !row->counts_from_now(blocked->arguments))
        return 0;
    switch (row->timeout) {
    case TIMEOUT_MILLISECONDS:
        return (uint64_t)MAX((int)argument, 0) * NS_PER_MS;
    case TIMEOUT_TIMESPEC:
        return read_timespec(caller, argument, caller->arch->address_size);
    case TIMEOUT_WIDE_TIMESPEC:
        return read_timespec(caller, argument, sizeof(uint64_t));
    case TIMEOUT_OF_RING:
        return ring_timeout_ns(caller, blocked->arguments);
    default:
        return 0;
    }
}

struct blocked_call blocked_call_describe(const struct caller *caller, const struct syscall *call)
{
    const struct blocking_call *row = blocking_call_of(caller->arch, call);
    struct blocked_call blocked = { *call, .row = row };
    if (!row)
        return blocked;
    memcpy(blocked.arguments, call->arguments, sizeof blocked.arguments);
    if (syscall_is_socketcall(caller->arch, call))
        read_words(caller, call->arguments[1], blocked.arguments, SYSCALL_ARGUMENT_COUNT);
    if (row->effect == STOP_CUTS_RECEIVING || row->effect == STOP_CUTS_SENDING)
        blocked.descriptor =
            descriptor_describe(caller->pid, caller->tid, (int)blocked.arguments[0]);
    blocked.timeout_ns = timeout_ns(caller, &blocked);
    return blocked;
}

/* A Unix socket does not go on connecting in the background. */
int blocked_call_timeout_error(const struct blocked_call *blocked)
{
    int error = blocked->row->timeout_error;
    return error == EINPROGRESS && blocked->descriptor.is_unix_socket ? EAGAIN : error;
}

static bool has_flag(const struct blocked_call *blocked, unsigned flags)
{
    return blocked->row->flags_argument && blocked->arguments[blocked->row->flags_argument] & flags;
}

static bool receiving_is_fragile(const struct blocked_call *blocked)
{
    enum descriptor_kind kind = blocked->descriptor.kind;
    return kind < DESCRIPTOR_PIPE || kind == DESCRIPTOR_UNKNOWN_SOCKET ||
           blocked->descriptor.has_read_timer || blocked->descriptor.least_input > 1 ||
           has_flag(blocked, MSG_WAITALL);
}

/* A small write to a pipe is done whole or not at all, as is a packet's. */
static bool sending_is_fragile(const struct blocked_call *blocked)
{
    if (blocked->descriptor.kind == DESCRIPTOR_PIPE)
        return blocked->row->payload != PAYLOAD_BUFFER || blocked->arguments[2] > PIPE_BUF;
    return blocked->descriptor.kind != DESCRIPTOR_PACKET_SOCKET;
}

bool blocked_call_is_fragile(const struct caller *caller, const struct blocked_call *blocked)
{
    struct procfs_status status;
    switch (blocked->row ? blocked->row->effect : STOP_FAILS_PAST_CURE) {
    case STOP_IS_HIDDEN:
        return false;
    case STOP_NEEDS_HELPER:
        return blocked->timeout_ns && procfs_read_status(caller->tid, &status) && status.seccomp;
    case STOP_FAILS_WAIT:
        return blocked->timeout_ns || blocked->row->payload != PAYLOAD_NONE;
    case STOP_CUTS_RECEIVING:
        return blocked->timeout_ns || receiving_is_fragile(blocked);
    case STOP_CUTS_SENDING:
        return blocked->timeout_ns || sending_is_fragile(blocked);
    default:
        return true;
    }
}

/* Whether a read returns once it has some bytes, but not with just any. */
static bool awaits_least_input(const struct blocked_call *blocked)
{
    return blocked->descriptor.least_input > 1 && blocked->row->effect == STOP_CUTS_RECEIVING &&
           blocked->row->payload == PAYLOAD_BUFFER && !has_flag(blocked, MSG_WAITALL);
}

static bool sends_all(const struct blocked_call *blocked)
{
    enum descriptor_kind kind = blocked->descriptor.kind;
    if (kind == DESCRIPTOR_STREAM_SOCKET || kind == DESCRIPTOR_UNKNOWN_SOCKET)
        return true;
    if (blocked->row->payload == PAYLOAD_FILE)
        return kind == DESCRIPTOR_FILE;
    return kind == DESCRIPTOR_PIPE || kind == DESCRIPTOR_TERMINAL;
}

bool blocked_call_does_all(const struct blocked_call *blocked)
{
    const struct descriptor *descriptor = &blocked->descriptor;
    if (!blocked->row || blocked->row->payload == PAYLOAD_NONE)
        return false;
    if (blocked->row->effect == STOP_FAILS_WAIT || descriptor->kind == DESCRIPTOR_GENERATOR)
        return true;
    if (descriptor->is_nonblocking || has_flag(blocked, MSG_DONTWAIT | MSG_PEEK | MSG_OOB))
        return false;
    if (blocked->row->effect == STOP_CUTS_SENDING)
        return sends_all(blocked);
    return awaits_least_input(blocked) ||
           (descriptor->kind == DESCRIPTOR_STREAM_SOCKET && has_flag(blocked, MSG_WAITALL));
}

/* The rest of a call in the making, with the words that its arguments point to. */
struct rest {
    const struct caller *caller;
    uint64_t *arguments;
    uint64_t address;
    uint64_t words[2 + MESSAGE_WORDS + SYSCALL_ARGUMENT_COUNT];
    size_t word_count;
};

static uint64_t add_words(struct rest *rest, const uint64_t *words, size_t count)
{
    memcpy(rest->words + rest->word_count, words, count * sizeof *words);
    rest->word_count += count;
    return rest->address + (rest->word_count - count) * rest->caller->arch->address_size;
}

/* `span` is an address and a size. */
static bool advance_buffer(uint64_t span[2], uint64_t done)
{
    uint64_t size = MIN(span[1], TRANSFER_MAX_SIZE);
    span[0] += done;
    span[1] = size - done;
    return done < size;
}

/* The kernel has moved the offsets on. */
static bool advance_copy(uint64_t *size, uint64_t done)
{
    *size = MIN(*size, TRANSFER_MAX_SIZE) - done;
    return (int64_t)*size > 0;
}

/* `vector` is an address and a count. An element that is partly done makes a call of its own. */
static bool advance_vector(struct rest *rest, uint64_t vector[2], uint64_t done)
{
    uint64_t element[2];
    for (vector[1] = MIN(vector[1], IOV_MAX); vector[1] > 0 && done < TRANSFER_MAX_SIZE;
         vector[1]--) {
        if (!read_words(rest->caller, vector[0], element, 2))
            return false;
        if (done == 0 && element[1] > 0)
            return true;
        if (done < element[1]) {
            advance_buffer(element, done);
            vector[0] = add_words(rest, element, 2);
            vector[1] = 1;
            return true;
        }
        done -= element[1];
        vector[0] += UINT64_C(2) * rest->caller->arch->address_size;
    }
    return false;
}

/* Control data has gone with the first part. Where some is awaited, its arrival ends the call. */
static bool advance_message(struct rest *rest, enum stop_effect effect, uint64_t done)
{
    uint64_t given[MESSAGE_WORDS], message[MESSAGE_WORDS] = { 0 };
    if (!read_words(rest->caller, rest->arguments[1], given, MESSAGE_WORDS) ||
        (effect == STOP_CUTS_RECEIVING && given[MESSAGE_CONTROL]) ||
        !advance_vector(rest, &given[MESSAGE_VECTOR], done))
        return false;
    message[MESSAGE_VECTOR] = given[MESSAGE_VECTOR];
    message[MESSAGE_VECTOR_COUNT] = given[MESSAGE_VECTOR_COUNT];
    rest->arguments[1] = add_words(rest, message, MESSAGE_WORDS);
    return true;
}

static bool advance(struct rest *rest, const struct blocking_call *row, uint64_t done)
{
    uint64_t *arguments = rest->arguments;
    switch (row->payload) {
    case PAYLOAD_BUFFER:
        return advance_buffer(&arguments[1], done);
    case PAYLOAD_RANDOM:
        return advance_buffer(&arguments[0], done);
    case PAYLOAD_VECTOR:
        return advance_vector(rest, &arguments[1], done);
    case PAYLOAD_MESSAGE:
        return advance_message(rest, row->effect, done);
    case PAYLOAD_FILE:
        return advance_copy(&arguments[3], done);
    case PAYLOAD_COPY:
        return advance_copy(&arguments[4], done);
    case PAYLOAD_EVENTS:
        arguments[1] -= done;
        arguments[2] -= done;
        arguments[3] += done * IO_EVENT_SIZE;
        return (int64_t)arguments[1] > 0;
    case PAYLOAD_RING: /* It counts submissions, and waits only once all are made. */
        arguments[1] = (uint32_t)arguments[1] - done;
        return arguments[1] == 0 && (uint32_t)arguments[2] > 0 && arguments[3] & RING_WAITS;
    default:
        return false;
    }
}

static bool plan_rest(struct rest *rest, const struct blocked_call *blocked, uint64_t done,
                      struct syscall *call)
{
    const struct arch *arch = rest->caller->arch;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    memcpy(arguments, blocked->arguments, sizeof arguments);
    if (awaits_least_input(blocked))
        arguments[2] = MIN(arguments[2], blocked->descriptor.least_input);
    rest->arguments = arguments;
    rest->address =
        (blocked->call.sp - arch->red_zone - COUNT_OF(rest->words) * arch->address_size) &
        -sizeof(uint64_t);
    bool has_rest = advance(rest, blocked->row, done);
    rest->arguments = NULL;
    *call = blocked->call;
    if (syscall_is_socketcall(arch, call))
        call->arguments[1] = add_words(rest, arguments, SYSCALL_ARGUMENT_COUNT);
    else
        memcpy(call->arguments, arguments, sizeof arguments);
    return has_rest;
}

bool blocked_call_has_rest(const struct caller *caller, const struct blocked_call *blocked,
                           uint64_t done)
{
    struct syscall call;
    return plan_rest(&(struct rest){ .caller = caller }, blocked, done, &call);
}

bool blocked_call_make_rest(const struct caller *caller, const struct blocked_call *blocked,
                            uint64_t done, struct syscall *call)
{
    struct rest rest = { .caller = caller };
    if (!plan_rest(&rest, blocked, done, call))
        return false;
    uint8_t bytes[sizeof rest.words];
    size_t word = caller->arch->address_size, size = rest.word_count * word;
    for (size_t i = 0; i < rest.word_count; i++)
        store_le(bytes + i * word, word, rest.words[i]);
    return size == 0 || memory_write(caller->memory, rest.address, bytes, size) == size;
}
