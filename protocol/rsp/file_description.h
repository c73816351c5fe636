/* What dwstub tells a relay of a file: its status, and the digests by which its pieces are cached.
 */
#pragma once

#include <sys/stat.h>

#include "protocol/rsp/cursor.h"

enum {
    FILE_STATUS_SIZE = 64,
    PIECE_SIZE = 1 << 20,
    PIECES_PER_DESCRIPTION = 16,

    /* A relay names the files that it opens, with handles from this one up. */
    FIRST_RELAY_HANDLE = 0x10000,
};

/* The protocol's struct stat. */
struct file_status {
    uint8_t bytes[FILE_STATUS_SIZE];
};

struct file_status file_status_of(const struct stat *status);
uint64_t file_status_size(const struct file_status *status);
bool file_status_has_blocks(const struct file_status *status);
uint64_t file_status_change_time(const struct file_status *status);

/* Both go without the time of last access, which reading changes. */
struct file_status file_status_identity(const struct file_status *status);
bool file_status_is_same(const struct file_status *a, const struct file_status *b);

/* SHA-256 */
struct digest {
    uint8_t bytes[32];
};

struct digest digest_of(const void *bytes, size_t size);

enum description_kind {
    DESCRIBED_BY_STATUS,   /* It has to be read in the usual way. */
    DESCRIBED_BY_DIGESTS,  /* Of PIECES_PER_DESCRIPTION pieces, or of as many as are left. */
    DESCRIBED_BY_CONTENTS, /* All of them. */
};

struct file_description {
    enum description_kind kind;
    struct file_status status;
    struct buffer data;
};

void reply_add_file_description(struct buffer *reply, const struct file_description *description);

/* Reads a whole reply into a zeroed description, whose data the caller frees. */
void cursor_file_description(struct cursor *reply, struct file_description *description);

/* Appends the data of a whole reply to vFile:pread or vFile:fstat. */
void cursor_attachment(struct cursor *reply, struct buffer *out);
