#include "stub/relay/files.h"

#include <inttypes.h>

#include "protocol/rsp/reply.h"
#include "stub/relay/far.h"
#include "stub/relay/pieces.h"

/* gdb asks for a whole packet wherever it reads, and is slow to take one in. */
enum {
    READ_SIZE_AFTER_SEEK = 8192
};

struct remote_file *files_find_open(const struct files *files, uint64_t handle)
{
    struct remote_file *file;
    HASH_FIND(hh, files->open, &handle, sizeof handle, file);
    return file;
}

void remote_file_free(struct remote_file *file)
{
    buffer_free(&file->description.data);
    free(file);
}

static void forget(struct files *files, struct remote_file *file)
{
    HASH_DEL(files->open, file);
    remote_file_free(file);
}

static enum outcome succeed(struct relay *relay, uint64_t result)
{
    buffer_printf(&relay->reply, "F%" PRIx64, result);
    return ANSWERED;
}

static enum outcome set_viewpoint(struct relay *relay, struct cursor args)
{
    pid_t pid = (pid_t)cursor_hex_up_to(&args, INT32_MAX);
    if (!cursor_finish(&args) || !relay->far.briefs)
        return FORWARD;
    relay->files.viewpoint = pid;
    far_tell(relay, "vFile:setfs:%x", pid);
    return succeed(relay, 0);
}

static enum outcome open_file(struct relay *relay, struct cursor args)
{
    AUTO_FREE char *path = cursor_hex_string(&args);
    cursor_expect(&args, ",");
    cursor_hex_before(&args, ",");
    cursor_hex(&args);
    if (!cursor_finish(&args) || strlen(path) >= PATH_MAX)
        return FORWARD;
    struct remote_file *file = NULL;
    enum outcome outcome = opening_advance(relay, path, &file);
    if (!file)
        return outcome;
    struct remote_file *same = files_find_open(&relay->files, file->handle);
    if (same)
        forget(&relay->files, same);
    HASH_ADD(hh, relay->files.open, handle, sizeof file->handle, file);
    return succeed(relay, file->handle);
}

/* Closing a file that was only read cannot fail. */
static enum outcome close_file(struct relay *relay, struct cursor args)
{
    struct remote_file *file = files_find_open(&relay->files, cursor_hex(&args));
    if (!cursor_finish(&args) || !file)
        return FORWARD;
    if (relay->far.briefs)
        far_tell(relay, "vFile:close:%" PRIx64, file->handle);
    else
        far_ask(relay, (struct inquiry){ 0 }, "vFile:close:%" PRIx64, file->handle);
    forget(&relay->files, file);
    return succeed(relay, 0);
}

static bool has_fresh_status(const struct remote_file *file)
{
    return file->status_ns && clock_ns(CLOCK_MONOTONIC) - file->status_ns < BRIEFING_LEASE_NS;
}

static enum outcome stat_file(struct relay *relay, struct cursor args)
{
    const struct remote_file *file = files_find_open(&relay->files, cursor_hex(&args));
    if (!cursor_finish(&args) || !file || file->description.kind == DESCRIBED_BY_STATUS ||
        !has_fresh_status(file))
        return FORWARD;
    reply_add_attachment(&relay->reply, file->description.status.bytes, FILE_STATUS_SIZE);
    return ANSWERED;
}

static enum outcome read_from(struct relay *relay, struct cursor data, uint64_t offset,
                              uint64_t size)
{
    cursor_take(&data, offset);
    reply_add_attachment(&relay->reply, data.next, MIN(size, cursor_remaining(&data)));
    return ANSWERED;
}

/* The stub is asked about the end of the file, which may have grown. */
static enum outcome read_file(struct relay *relay, struct cursor args)
{
    struct remote_file *file = files_find_open(&relay->files, cursor_hex_before(&args, ","));
    uint64_t size = cursor_hex_before(&args, ",");
    uint64_t offset = cursor_hex_up_to(&args, INT64_MAX);
    if (!cursor_finish(&args) || !file || file->description.kind == DESCRIBED_BY_STATUS)
        return FORWARD;
    size = MIN(size, offset == file->read_end ? RSP_PACKET_MAX_SIZE : (size_t)READ_SIZE_AFTER_SEEK);
    if (file->description.kind == DESCRIBED_BY_CONTENTS)
        return read_from(relay, cursor_over_buffer(&file->description.data), offset, size);
    if (offset >= file_status_size(&file->description.status))
        return FORWARD;
    struct cursor piece;
    enum outcome outcome = pieces_get(relay, file, offset / PIECE_SIZE, &piece);
    if (outcome != ANSWERED)
        return outcome;
    file->read_end = offset + MIN(size, PIECE_SIZE - offset % PIECE_SIZE);
    return read_from(relay, piece, offset % PIECE_SIZE, size);
}

enum outcome files_serve(struct relay *relay, struct request request)
{
    static const struct {
        const char *name;
        enum outcome (*serve)(struct relay *relay, struct cursor args);
    } calls[] = {
        { "setfs:", set_viewpoint }, { "open:", open_file },  { "close:", close_file },
        { "fstat:", stat_file },     { "pread:", read_file },
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (cursor_accept(&request.args, calls[i].name))
            return calls[i].serve(relay, request.args);
    }
    return FORWARD;
}

void files_note_change(struct relay *relay, struct request request)
{
    for (struct remote_file *file = relay->files.open; file; file = file->hh.next) {
        if (request.kind == KIND_WRITE_FILE)
            file->description.kind = DESCRIBED_BY_STATUS;
        if (request.kind == KIND_WRITE_FILE || request.kind == KIND_RESUME)
            file->status_ns = 0;
    }
}

static void note_status(struct remote_file *file, struct cursor reply)
{
    AUTO_BUFFER struct buffer now = { 0 };
    cursor_attachment(&reply, &now);
    if (!file || !cursor_finish(&reply) || now.size != FILE_STATUS_SIZE)
        return;
    if (file_status_is_same(&file->description.status, (const struct file_status *)now.data))
        file->status_ns = clock_ns(CLOCK_MONOTONIC);
    else
        file->description.kind = DESCRIBED_BY_STATUS;
}

void files_note_reply(struct relay *relay, struct request request, struct cursor reply)
{
    struct cursor args = request.whole;
    if (cursor_accept(&args, "vFile:setfs:") && cursor_equals(&reply, "F0")) {
        relay->files.viewpoint = (pid_t)cursor_hex_up_to(&args, INT32_MAX);
    } else if (cursor_accept(&args, "vFile:fstat:")) {
        note_status(files_find_open(&relay->files, cursor_hex(&args)), reply);
    } else if (cursor_accept(&args, "vFile:close:")) {
        struct remote_file *file = files_find_open(&relay->files, cursor_hex(&args));
        if (file)
            forget(&relay->files, file);
    }
}

void files_free(struct files *files)
{
    HASH_FREE_ALL(files->open, remote_file_free);
    opening_free(TAKE(files->opening));
    pieces_free(files);
    buffer_free(&files->boot_id);
}
