/* Briefings, by which dwstub keeps a relay's copy of the answers to standing questions right.
 * docs/protocol.md has the format. */
#pragma once

#include "base/clock.h"
#include "protocol/rsp/thread_id.h"

/* Each end says this in qSupported. */
#define RELAY_FEATURE "dwstub-relay-1+"

/* Before a request that the relay has answered itself. */
#define TOLD_PREFIX "vTold:"

#define BRIEFING_PREFIX "Ahead:"

/* Questions that are not packets. */
#define QUESTION_BLOCK "block:" /* And its address. The answer is a struct block. */
#define QUESTION_OWNER "owner"  /* Of a thread: its process, in hex. */

/* For how long answers are used. A stopped process can still be written to from outside. */
#define BRIEFING_LEASE_NS NS_PER_S

enum {
    BRIEFING_BLOCK_SIZE = 1024,
    BRIEFING_MAX_SIZE = 24 << 20, /* Of one's records, and of all the answers that stand. */
};

struct block {
    uint8_t trap_kind;     /* An aligned breakpoint of this kind is sure to go in. 0 for none. */
    uint8_t watches_reads; /* dwstub must be told of a read that begins here. */
    char bytes[BRIEFING_BLOCK_SIZE];
};

enum briefing_kind {
    BRIEFING_VOID,      /* Answers may change from now on. */
    BRIEFING_ADDITIONS, /* It says nothing of the other answers. */
    BRIEFING_COMPLETE,  /* Those that it does not name have been checked, and stand. */
};

struct briefing {
    enum briefing_kind kind;
    uint64_t request_count;    /* How many had come, since the one with RELAY_FEATURE. */
    struct thread_id selected; /* A part is 0 where there is none. */
    struct buffer records;
};

/* The name of a question, for the caller to free. `subject` is the id that its scope asks for. */
char *briefing_key(pid_t subject, const char *format, ...) PRINTF_LIKE(2);

/* The same for a question as it stands in a packet. */
char *briefing_key_of(pid_t subject, struct cursor question);

/* The same for the block that holds `address`. */
char *briefing_block_key(pid_t pid, uint64_t address);

/* The same for a vFile request, such as "vFile:lstat:", about the first `size` bytes of a path. */
char *briefing_path_key(pid_t viewpoint, const char *request, const char *path, size_t size);

/* Such a file is taken to be missing if vFile:lstat gives NO_SUCH_FILE_REPLY for a directory of it.
 */
bool is_debug_file_name(const char *path);

#define NO_SUCH_FILE_REPLY "F-1,2"

/* A NULL answer withdraws the question. */
void briefing_add(struct briefing *briefing, const char *key, const struct buffer *answer);

/* Appends the payload of a notification. */
void briefing_encode(const struct briefing *briefing, struct buffer *out);

/* Reads what follows BRIEFING_PREFIX into a zeroed briefing, whose records the caller frees. */
void cursor_briefing(struct cursor *cursor, struct briefing *briefing);

struct briefing_record {
    struct cursor key, answer;
    bool is_withdrawn;
};

struct briefing_record cursor_briefing_record(struct cursor *records);
