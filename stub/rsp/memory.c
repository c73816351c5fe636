/* Reading, writing, searching and checksumming memory. */
#include <inttypes.h>

#include "base/alloc.h"
#include "stub/rsp/packet.h"

enum {
    CHUNK_SIZE = 256 * 1024
};

enum encoding {
    IN_HEX,
    IN_BINARY,
};

struct range {
    uint64_t address, size;
};

static struct range cursor_range(struct cursor *args, const char *separator)
{
    struct range range = { .address = cursor_hex_before(args, separator) };
    range.size = cursor_hex(args);
    return range;
}

static size_t read_bytes(struct client *client, uint64_t address, void *bytes, size_t size)
{
    if (client->recorded)
        return client->recorded->read_memory(client->recorded, address, bytes, size);
    struct process *process = client_process(client);
    return process ? process_read_memory(process, address, bytes, size) : 0;
}

/* A reply may be shorter than was asked for, but not empty. */
static struct error *read_memory(struct client *client, struct cursor *args)
{
    bool is_binary = client->packet->variant == IN_BINARY;
    if (is_binary && client->dialect->probes_binary_reads && cursor_equals(args, "0,0")) {
        client->features |= CLIENT_BARE_BINARY;
        return client_ok(client);
    }
    struct range range = cursor_range(args, ",");
    TRY(cursor_check_end(args));
    size_t size = MIN(range.size, REPLY_MAX_SIZE);
    buffer_truncate(&client->scratch, 0);
    char *bytes = buffer_extend(&client->scratch, size);
    size_t got = read_bytes(client, range.address, bytes, size);
    if (got == 0 && size > 0)
        return error_fault(range.address);
    if (is_binary && !client_has(client, CLIENT_BARE_BINARY))
        buffer_add_char(&client->reply, 'b');
    (is_binary ? reply_add_binary : reply_add_hex)(&client->reply, bytes, got);
    return NULL;
}

static struct error *write_memory(struct client *client, struct cursor *args)
{
    AUTO_BUFFER struct buffer bytes = { 0 };
    struct range range = cursor_range(args, ",");
    cursor_expect(args, ":");
    (client->packet->variant == IN_BINARY ? cursor_binary : cursor_hex_data)(args, &bytes);
    TRY(cursor_check_end(args));
    if (bytes.size != range.size)
        return error_new(ERROR_INVALID, "the packet announces %" PRIu64 " bytes but holds %zu",
                         range.size, bytes.size);
    TRY(process_write_memory(client_process(client), range.address, bytes.data, bytes.size));
    return client_ok(client);
}

static struct error *checksum(struct client *client, struct cursor *args)
{
    struct range range = cursor_range(args, ",");
    TRY(cursor_check_end(args));
    AUTO_FREE unsigned char *chunk = xmalloc(CHUNK_SIZE);
    unsigned crc = UINT32_MAX;
    for (uint64_t done = 0; done < range.size;) {
        size_t got =
            read_bytes(client, range.address + done, chunk, MIN(range.size - done, CHUNK_SIZE));
        if (got == 0)
            return error_fault(range.address + done);
        crc = xcrc32(chunk, (int)got, crc);
        done += got;
    }
    buffer_printf(&client->reply, "C%x", crc);
    return NULL;
}

static struct error *search(struct client *client, struct cursor *args)
{
    AUTO_BUFFER struct buffer pattern = { 0 };
    struct range range = cursor_range(args, ";");
    cursor_expect(args, ";");
    cursor_binary(args, &pattern);
    if (pattern.size == 0)
        cursor_fail(args);
    TRY(cursor_check_end(args));

    /* Chunks overlap, so that a match can span two. */
    size_t window = CHUNK_SIZE + pattern.size - 1;
    AUTO_FREE char *chunk = xmalloc(window);
    for (uint64_t done = 0; done < range.size; done += CHUNK_SIZE) {
        size_t size = MIN(range.size - done, window);
        size_t got = read_bytes(client, range.address + done, chunk, size);
        const char *match = memmem(chunk, got, pattern.data, pattern.size);
        if (match) {
            buffer_printf(&client->reply, "1,%" PRIx64,
                          range.address + done + (uint64_t)(match - chunk));
            return NULL;
        }
        if (got < size)
            return error_fault(range.address + done + got);
    }
    buffer_add_char(&client->reply, '0');
    return NULL;
}

static const struct packet packets[] = {
    { "m", CODED_ERROR, read_memory, .variant = IN_HEX },
    { "x", CODED_ERROR, read_memory, "binary-upload+", .variant = IN_BINARY },
    { "M", NEEDS_PROCESS | LIVE_ONLY, write_memory, .variant = IN_HEX },
    { "X", NEEDS_PROCESS | LIVE_ONLY, write_memory, .variant = IN_BINARY },
    { "qCRC:", NEEDS_PROCESS, .handle = checksum },
    { "qSearch:memory:", NEEDS_PROCESS, .handle = search },
    { 0 },
};

const struct packet_family memory_packets = { .packets = packets };
