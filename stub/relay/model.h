/* What a relay knows while it serves one client. Each other header here has the functions of one
 * file. */
#pragma once

#include "base/containers.h"
#include "protocol/rsp/briefing.h"
#include "protocol/rsp/file_description.h"
#include "protocol/rsp/framing.h"
#include "protocol/rsp/request.h"
#include "stub/io/connection.h"

/* What becomes of a request. */
enum outcome {
    ANSWERED, /* With relay->reply. */
    FORWARD,
    WAIT, /* For inquiries. It is tried again after each. */
};

/* near.c: the client's end. */
struct near {
    struct connection *connection;
    struct rsp_decoder decoder;
    struct buffer last_frame; /* To send again if the client asks. */
    bool acknowledges;
    bool has_open_offer;    /* Its last word was a qSupported. */
    uint64_t busy_since_ns; /* When bytes began to come for its request, or 0. */
};

/* far.c: the stub's end. */
struct far {
    struct connection *connection;
    struct rsp_decoder decoder;
    bool has_replied;
    bool acknowledges;
    bool is_pipelined; /* It needs no acknowledgements, so requests can follow each other. */
    bool briefs;       /* It is a dwstub that knows of relays. */
    size_t packet_size;
    uint64_t request_count;    /* As briefings count them. */
    struct inquiry *inquiries; /* Oldest first. */
    struct buffer untold_selection;
    struct loop_timer flush_timer;
};

/* answers.c: the copy of what dwstub would say. */
struct answers {
    struct answer *table;
    size_t size;
    bool are_current;
    uint64_t checked_ns;
    uint64_t last_change; /* The count of the last request that may have changed any. */
};

/* local.c: a document or list that the client is reading in parts. */
struct reading {
    char *key; /* NULL if the stub is serving it. */
    struct buffer text;
    size_t offset; /* In a list. */
};

/* files.c and pieces.c */
struct files {
    pid_t viewpoint;
    struct remote_file *open;     /* By handle. */
    struct file_opening *opening; /* For the request in hand. */
    struct piece *pieces;         /* By name, longest unused first. */
    struct buffer boot_id;
    bool has_asked_boot_id;
};

struct relay {
    struct loop *loop;
    const char *host; /* Names the far end, without what varies between sessions. */
    struct near near;
    struct far far;

    /* route.c */
    enum {
        RELAY_IDLE,
        RELAY_HOLDING,       /* `request` waits for inquiries. */
        RELAY_AWAITS_REPLY,  /* To `request`, which was forwarded. Later ones wait. */
        RELAY_AWAITS_TARGET, /* Likewise, but that may never come, so later ones go on. */
    } state;
    struct loop_timer login_timer;
    uint64_t started_ns;
    struct buffer request, reply;
    struct thread_id selected;
    bool may_be_non_stop, may_see_traces;
    bool reads_bare_binary; /* Replies to 'x' have no leading 'b'. */

    struct answers answers;
    struct reading document, list;
    struct files files;
    struct pages *pages;

    bool is_over;
    struct error *failure;
};

/* Ends the session once the loop's turn is over. Takes over the error, which may be NULL. */
static inline void relay_end(struct relay *relay, struct error *error)
{
    if (relay->is_over)
        error_free(error);
    else
        relay->failure = error;
    relay->is_over = true;
}
