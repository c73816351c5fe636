/* The packet table. Each file of handlers defines one family of rows; dispatch.c lists them. */
#pragma once

#include "stub/rsp/client.h"

enum packet_flag {
    NEEDS_PROCESS = 1 << 0,
    NEEDS_THREAD = 1 << 1,
    NO_ARGUMENTS = 1 << 2,
    LIVE_ONLY = 1 << 3,        /* Refused while a trace frame is selected. */
    CODED_ERROR = 1 << 4,      /* gdb takes "E.text" for data here, unless it has error-message+. */
    JOINED_ARGUMENTS = 1 << 5, /* A number follows the name without a separator. */
    THREAD_SUFFIX = 1 << 6, /* It may end in lldb's ";thread:TID;", which selects for it alone. */
    ERRNO_ERROR = 1 << 7,   /* A failure is reported as "F-1,ERRNO". */

    /* "qXfer:OBJECT:read:". The handler's arguments are the annex, and its reply is the whole
     * document, which is kept while the client reads it in parts; but not if it is VOLATILE. */
    DOCUMENT = 1 << 8,
    VOLATILE = 1 << 9,
};

struct packet {
    /* What the packet begins with. A name of several characters that ends in a letter or digit
     * matches only where no other follows. The longest match wins. */
    const char *name;
    unsigned flags;

    /* Reads what follows the name, and appends to client->reply. An error replaces the reply, and
     * must have changed nothing. */
    struct error *(*handle)(struct client *client, struct cursor *args);

    const char *feature;  /* What qSupported says for it, or NULL. */
    unsigned if_client;   /* Said only to a client with these features. */
    unsigned disabled_by; /* enum disabled_packet */
    int variant;          /* Tells apart the rows that share a handler. */
};

struct packet_family {
    const struct packet *packets; /* Ends with a zeroed row. */

    /* Each frees what the family keeps there, and may be NULL. Processes are still traced. */
    void (*drop_client)(struct client *client);
    void (*end_server)(struct server *server);
};

/* Ends with NULL. */
extern const struct packet_family *const packet_families[];

#define FOR_EACH_PACKET(packet)                                                             \
    for (const struct packet_family *const *family_ = packet_families; *family_; family_++) \
        for (const struct packet *packet = (*family_)->packets; packet->name; packet++)

bool packet_is_disabled(const struct client *client, const struct packet *packet);

/* Reads arguments that are just "0" or "1". */
MUST_USE struct error *cursor_switch(struct cursor *args, bool *value);

/* Runs the handler for this payload, which a NUL must follow. An unknown packet leaves the reply
 * empty. */
MUST_USE struct error *packet_dispatch(struct client *client, const char *payload, size_t size);

extern const struct packet_family negotiation_packets;
extern const struct packet_family stop_packets;
extern const struct packet_family resume_packets;
extern const struct packet_family thread_packets;
extern const struct packet_family register_packets;
extern const struct packet_family memory_packets;
extern const struct packet_family breakpoint_packets;
extern const struct packet_family process_packets;
extern const struct packet_family run_packets;
extern const struct packet_family xfer_packets;
extern const struct packet_family monitor_packets;
extern const struct packet_family hostio_packets;
extern const struct packet_family osdata_packets;
extern const struct packet_family lldb_info_packets;
extern const struct packet_family lldb_thread_packets;
extern const struct packet_family lldb_call_packets;
extern const struct packet_family library_packets;
extern const struct packet_family relay_packets;
extern const struct packet_family relay_file_packets;
extern const struct packet_family trace_define_packets;
extern const struct packet_family trace_run_packets;
extern const struct packet_family trace_frame_packets;
