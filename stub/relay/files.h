/* The far machine's files. One that is opened to be read is served in pieces, as it was then. */
#pragma once

#include "stub/relay/model.h"

struct remote_file {
    uint64_t handle;
    struct file_description description; /* DESCRIBED_BY_STATUS once it is seen to have changed. */
    uint64_t first_described;            /* The piece of the first digest. */
    bool awaits_digests;
    uint64_t status_ns; /* When its status was known to hold, or 0. */
    uint64_t last_piece;
    uint64_t read_end; /* Where the last read ended. */

    /* A stub that does not brief gives no digests. This then stands for the file, on that host. */
    struct digest identity;
    bool may_be_kept; /* On the disk. */

    UT_hash_handle hh;
};

enum outcome files_serve(struct relay *relay, struct request request);

/* A request that may change things has been forwarded; the reply to any forwarded one has come. */
void files_note_change(struct relay *relay, struct request request);
void files_note_reply(struct relay *relay, struct request request, struct cursor reply);

void files_free(struct files *files);

/* opening.c. Call it until it is ANSWERED: with a file for the caller to free, or with a failure.
 */
enum outcome opening_advance(struct relay *relay, const char *path, struct remote_file **file);
void opening_free(struct file_opening *opening);

struct remote_file *files_find_open(const struct files *files, uint64_t handle);
void remote_file_free(struct remote_file *file);
