/* Opening a far file, and learning enough of it to find its pieces in the cache. */
#include <elf.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "protocol/rsp/reply.h"
#include "stub/relay/answers.h"
#include "stub/relay/far.h"
#include "stub/relay/files.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

enum {
    SURE_TO_OPEN_COUNT = 256, /* With more files open, dwstub may be out of descriptors. */
    HEAD_SIZE = 4096,         /* Linkers put the build id within this. */
    BOOT_ID_SIZE = 36,
    SETTLING_S = 2,
};

struct file_opening {
    bool is_asking;           /* It is then over when no inquiry is left. */
    struct remote_file *file; /* NULL once it has failed. */
    struct buffer failure;
    struct buffer head;
};

void opening_free(struct file_opening *opening)
{
    if (!opening)
        return;
    if (opening->file)
        remote_file_free(opening->file);
    buffer_free(&opening->failure);
    buffer_free(&opening->head);
    free(opening);
}

static void fail(struct file_opening *opening, struct cursor reply)
{
    remote_file_free(TAKE(opening->file));
    buffer_add(&opening->failure, reply.next, cursor_remaining(&reply));
}

/* With a dwstub that briefs. */

static void take_description(struct file_opening *opening, struct cursor reply, uint64_t known_ns)
{
    struct cursor rest = reply;
    cursor_file_description(&rest, &opening->file->description);
    opening->file->status_ns = known_ns;
    if (!cursor_finish(&rest))
        fail(opening, reply);
}

static void on_described(struct relay *relay, const struct inquiry *inquiry UNUSED,
                         struct cursor reply)
{
    take_description(relay->files.opening, reply, clock_ns(CLOCK_MONOTONIC));
}

static const struct buffer *find_description(const struct relay *relay, const char *path)
{
    pid_t viewpoint = relay->files.viewpoint;
    for (const char *slash = path; is_debug_file_name(path) && (slash = strchr(slash + 1, '/'));) {
        const struct buffer *status =
            answers_find(&relay->answers, briefing_path_key(viewpoint, "vFile:lstat:", path,
                                                            (size_t)(slash - path)));
        if (status && strcmp(buffer_text(status), NO_SUCH_FILE_REPLY) == 0)
            return status;
    }
    return answers_find(&relay->answers,
                        briefing_path_key(viewpoint, "vFile:describe:", path, strlen(path)));
}

static void open_as(struct relay *relay, const char *path)
{
    struct file_opening *opening = relay->files.opening;
    opening->file->handle = FIRST_RELAY_HANDLE;
    while (files_find_open(&relay->files, opening->file->handle))
        opening->file->handle++;
    AUTO_BUFFER struct buffer request = { 0 };
    buffer_printf(&request, "vFile:openas:%" PRIx64 ",", opening->file->handle);
    reply_add_hex_text(&request, path);

    const struct buffer *known = find_description(relay, path);
    opening->is_asking = !known || HASH_COUNT(relay->files.open) >= SURE_TO_OPEN_COUNT;
    if (opening->is_asking) {
        far_ask(relay, (struct inquiry){ .done = on_described }, "%s", request.data);
        return;
    }
    take_description(opening, cursor_over_buffer(known), relay->answers.checked_ns);
    if (opening->file)
        far_tell(relay, "%s", request.data);
}

/* With any other stub. */

static void on_boot_id(struct relay *relay, const struct inquiry *inquiry UNUSED,
                       struct cursor reply)
{
    cursor_attachment(&reply, &relay->files.boot_id);
}

static void on_boot_id_opened(struct relay *relay, const struct inquiry *inquiry UNUSED,
                              struct cursor reply)
{
    uint64_t handle;
    if (!far_read_handle(reply, &handle))
        return;
    far_ask(relay, (struct inquiry){ .done = on_boot_id }, "vFile:pread:%" PRIx64 ",%x,0", handle,
            BOOT_ID_SIZE);
    far_ask(relay, (struct inquiry){ 0 }, "vFile:close:%" PRIx64, handle);
}

/* Nothing can vouch for the contents, so they are kept for this host alone, in this boot. */
static void identify(const struct relay *relay, struct file_opening *opening)
{
    struct remote_file *file = opening->file;
    struct file_status status = file_status_identity(&file->description.status);
    AUTO_BUFFER struct buffer all = { 0 };
    buffer_printf(&all, "%zu:%s", strlen(relay->host), relay->host);
    buffer_add(&all, relay->files.boot_id.data, relay->files.boot_id.size);
    buffer_add(&all, status.bytes, sizeof status.bytes);
    buffer_add(&all, opening->head.data, opening->head.size);

    /* Its times count whole seconds, so it could change again and look the same. */
    file->may_be_kept = relay->files.boot_id.size == BOOT_ID_SIZE &&
                        opening->head.size >= SELFMAG &&
                        memcmp(opening->head.data, ELFMAG, SELFMAG) == 0 &&
                        file_status_change_time(&status) + SETTLING_S < (uint64_t)time(NULL);
    if (!file->may_be_kept)
        buffer_printf(&all, "%" PRIu64, relay->far.request_count);
    file->identity = digest_of(all.data, all.size);
    file->description.kind = DESCRIBED_BY_DIGESTS;
}

static void on_head(struct relay *relay, const struct inquiry *inquiry UNUSED, struct cursor reply)
{
    struct file_opening *opening = relay->files.opening;
    cursor_attachment(&reply, &opening->head);
    if (cursor_finish(&reply) && opening->file->status_ns &&
        file_status_has_blocks(&opening->file->description.status))
        identify(relay, opening);
}

static void on_status(struct relay *relay, const struct inquiry *inquiry UNUSED,
                      struct cursor reply)
{
    struct remote_file *file = relay->files.opening->file;
    AUTO_BUFFER struct buffer status = { 0 };
    cursor_attachment(&reply, &status);
    if (!cursor_finish(&reply) || status.size != FILE_STATUS_SIZE)
        return;
    memcpy(file->description.status.bytes, status.data, status.size);
    file->status_ns = clock_ns(CLOCK_MONOTONIC);
}

/* Even reading the start of a file in one of these can take something from it. */
static bool is_special(struct cursor path)
{
    return cursor_accept(&path, "/proc/") || cursor_accept(&path, "/sys/") ||
           cursor_accept(&path, "/dev/");
}

static void on_opened(struct relay *relay, const struct inquiry *inquiry, struct cursor reply)
{
    struct remote_file *file = relay->files.opening->file;
    bool may_look = inquiry->number;
    if (!far_read_handle(reply, &file->handle)) {
        fail(relay->files.opening, reply);
    } else if (may_look) {
        far_ask(relay, (struct inquiry){ .done = on_status }, "vFile:fstat:%" PRIx64, file->handle);
        far_ask(relay, (struct inquiry){ .done = on_head }, "vFile:pread:%" PRIx64 ",%zx,0",
                file->handle, MIN((size_t)HEAD_SIZE, far_read_size(relay)));
    }
}

static void open_plainly(struct relay *relay, const char *path)
{
    relay->files.opening->is_asking = true;
    if (!relay->files.has_asked_boot_id)
        far_ask_to_open(relay, (struct inquiry){ .done = on_boot_id_opened }, BOOT_ID_PATH);
    relay->files.has_asked_boot_id = true;
    far_ask_to_open(
        relay, (struct inquiry){ on_opened, .number = !is_special(cursor_over_text(path)) }, path);
}

enum outcome opening_advance(struct relay *relay, const char *path, struct remote_file **file)
{
    if (!relay->files.opening) {
        relay->files.opening = NEW(struct file_opening);
        relay->files.opening->file = NEW(struct remote_file);
        relay->files.opening->file->read_end = UINT64_MAX;
        (relay->far.briefs ? open_as : open_plainly)(relay, path);
    }
    if (relay->files.opening->is_asking && relay->far.inquiries)
        return WAIT;
    struct file_opening *opening = TAKE(relay->files.opening);
    *file = TAKE(opening->file);
    buffer_add(&relay->reply, opening->failure.data, opening->failure.size);
    opening_free(opening);
    return ANSWERED;
}
