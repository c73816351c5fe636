/* One client's connection: what it has negotiated and selected, and the request in hand. */
#pragma once

#include "protocol/rsp/framing.h"
#include "protocol/rsp/reply.h"
#include "protocol/rsp/thread_id.h"
#include "stub/rsp/dialect.h"
#include "stub/rsp/server.h"

/* The longest reply before escapes, and so the most that one request can read. */
enum {
    REPLY_MAX_SIZE = 4 * RSP_PACKET_MAX_SIZE
};

/* What the client has announced, mostly in qSupported. */
enum client_feature {
    CLIENT_MULTIPROCESS = 1 << 0,
    CLIENT_SWBREAK = 1 << 1,
    CLIENT_HWBREAK = 1 << 2,
    CLIENT_FORK_EVENTS = 1 << 3,
    CLIENT_VFORK_EVENTS = 1 << 4,
    CLIENT_EXEC_EVENTS = 1 << 5,
    CLIENT_NO_RESUMED = 1 << 6,
    CLIENT_IS_GDB = 1 << 7,
    CLIENT_ERROR_MESSAGE = 1 << 8,
    CLIENT_SINGLE_ARGUMENT = 1 << 9,
    CLIENT_XML_REGISTERS = 1 << 10,
    CLIENT_THREAD_LISTS = 1 << 11,  /* QListThreadsInStopReply */
    CLIENT_ERROR_STRINGS = 1 << 12, /* QEnableErrorStrings */
    CLIENT_BARE_BINARY = 1 << 13,   /* Replies to 'x' have no leading 'b'. */
    CLIENT_IS_RELAYED = 1 << 14,
};

/* Stands in for the live program when registers and memory are read, as a trace frame does.
 * Nothing can be written meanwhile. */
struct recorded_state {
    const struct reg_layout *layout;

    /* False if the register was not recorded. */
    bool (*read_register)(struct recorded_state *state, const struct reg *reg, void *value);

    /* Returns how many leading bytes were recorded. */
    size_t (*read_memory)(struct recorded_state *state, uint64_t address, void *bytes, size_t size);
};

/* Where a request stands. */
enum request_state {
    REQUEST_NONE,
    REQUEST_HANDLING,   /* The reply is sent when the handler returns. */
    REQUEST_DEFERRED,   /* The reply comes by client_finish; further requests wait. */
    REQUEST_UNANSWERED, /* The packet has no reply, or has a stop reply in time. */
};

struct client {
    struct server *server;
    struct control *control;

    /* The handler of a request appends to this. Left empty, it means "unsupported". */
    struct buffer reply;

    const struct dialect *dialect;
    unsigned features; /* enum client_feature */
    bool extended;
    bool non_stop;
    struct thread_id selected; /* By Hg, and by a stop in all-stop mode. */
    struct thread_id resumed;  /* By Hc. */
    pid_t last_stopped_tid;
    struct recorded_state *recorded; /* NULL for the live program. */

    /* client.c */
    struct connection *connection;
    struct rsp_decoder decoder;
    struct buffer last_frame; /* To send again if the client asks. */
    bool acknowledges;
    uint64_t connected_at_ns; /* On the clock of files' times. */

    enum request_state request;
    const struct packet *packet; /* The row being served, or NULL. */
    struct operation operation;  /* For a deferred request. */

    /* stop.c */
    struct control_client event_taker;
    bool awaits_stop;         /* All-stop: the client is waiting for a stop reply. */
    bool notifying;           /* Non-stop: vStopped has not been answered with OK yet. */
    struct event unconfirmed; /* Non-stop: the client may not have seen this stop yet. */
    UT_array replayed;        /* pid_t: the stopped threads that '?' has yet to list. */
    struct pause pause;

    /* memory.c */
    struct buffer scratch;

    /* dispatch.c */
    struct buffer document; /* The one being read, so that its parts agree. */
    const struct packet *document_source;

    /* lldb_calls.c */
    struct lldb_calls *lldb_calls;

    /* files.c */
    UT_array open_files;  /* struct open_file, by handle */
    pid_t file_viewpoint; /* Paths mean what they mean to this process, or to dwstub if it is 0. */

    /* trace_define.c */
    struct buffer trace_listing;
    struct cursor trace_unlisted; /* What qTsP or qTsV has yet to give of that. */

    /* job.c */
    struct job *job;

    /* relayed.c */
    struct relayed *relayed; /* NULL unless the client is behind a relay. */

    /* threads.c */
    UT_array unlisted; /* struct thread_id: what qsThreadInfo has yet to list. */
};

/* Takes over the connection. */
struct client *client_new(struct server *server, struct connection *connection);
void client_free(struct client *client);

static inline bool client_has(const struct client *client, enum client_feature feature)
{
    return client->features & feature;
}

/* Every thread of every process. `break` leaves only one process. */
#define FOR_ALL_THREADS(thread, client)                                   \
    for (struct process *process_ = NULL;                                 \
         (process_ = control_next_process((client)->control, process_));) \
    FOR_EACH_THREAD(thread, process_)

/* The selected process and thread. A handler with NEEDS_PROCESS or NEEDS_THREAD always gets one. */
struct process *client_process(const struct client *client);
struct thread *client_thread(const struct client *client);

/* Each is an error unless there is one. */
MUST_USE struct error *client_check_process(const struct client *client);
MUST_USE struct error *client_check_thread(const struct client *client);

/* Reads arguments that are just a thread's id, and finds the thread. */
MUST_USE struct error *client_read_thread(const struct client *client, struct cursor *args,
                                          struct thread **thread);

/* How many registers the client takes a `g` reply to hold. */
unsigned client_register_count(const struct client *client, const struct reg_layout *layout);

/* The first thread that `id` covers, or NULL. */
struct thread *client_find_thread(const struct client *client, struct thread_id id);

/* Appends a thread's id in the form that the client knows. */
void client_add_thread_id(const struct client *client, struct buffer *out, pid_t pid, pid_t tid);

/* Replaces the reply with the error, in the form that the client and the packet call for. */
void client_set_error_reply(struct client *client, const struct error *error);

/* Replies OK; a handler ends with `return client_ok(client)`. */
struct error *client_ok(struct client *client);

/* For a handler that answers on a later turn, by client_finish. If the client goes first, the
 * family's drop_client must see to it that client_finish is not called. */
void client_defer(struct client *client);

/* Sends `reply`, or the error, which it takes over. */
void client_finish(struct client *client, struct error *error);

/* Ends a deferred request that has no reply. */
void client_finish_unanswered(struct client *client);

/* Defers the request, and gives the operation that will call `done`. */
struct operation *client_await(struct client *client,
                               void (*done)(struct operation *, struct process *, struct error *));

static inline struct client *client_of(struct operation *operation)
{
    return CONTAINER_OF(operation, struct client, operation);
}

/* A `done` that replies OK, or with the error. */
void client_reply_when_done(struct operation *operation, struct process *process,
                            struct error *error);

/* An error unless the client may start and attach to programs. */
MUST_USE struct error *client_check_extended(const struct client *client);

/* Without waiting for them to end. */
MUST_USE struct error *client_kill_all(struct client *client);

/* Sends a packet that is not the reply to the request in hand, such as console output. */
void client_send(struct client *client, const char *payload, size_t size);
void client_notify(struct client *client, const char *payload, size_t size);
