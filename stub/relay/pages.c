#include "stub/relay/pages.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "stub/linux/still.h"
#include "stub/relay/far.h"
#include "stub/relay/local.h"

enum {
    PAGE_BYTES = 4096,
    PAGES_MAX_COUNT = 4096,
    READS_BEFORE_PAGES = 10,
    MAPS_MAX_SIZE = 256 * 1024,
};

struct page {
    uint64_t address;
    bool has_come;
    struct buffer bytes; /* Fewer than a page if it could not be read. */
    UT_hash_handle hh;
};

/* What is known at one stop, of the selected process. */
struct pages {
    unsigned read_count;
    enum {
        MAPS_UNKNOWN,
        MAPS_COMING,
        MAPS_KNOWN, /* Or known to be out of reach, and empty. */
    } state;
    struct procfs_maps maps;
    struct still_memory still;
    struct page *table;
    uint64_t since_ns;
};

static void free_page(struct page *page)
{
    buffer_free(&page->bytes);
    free(page);
}

void pages_free(struct relay *relay)
{
    AUTO_FREE struct pages *pages = TAKE(relay->pages);
    if (!pages)
        return;
    HASH_FREE_ALL(pages->table, free_page);
    procfs_free_maps(&pages->maps);
}

/* The client's request waits for each of these inquiries, so `relay->pages` stays. */

static void read_maps(struct relay *relay, uint64_t handle);

static void know_maps(struct pages *pages)
{
    procfs_parse_maps(&pages->maps);
    pages->still = still_memory_of(&pages->maps);
    pages->state = MAPS_KNOWN;
}

static void on_maps_text(struct relay *relay, const struct inquiry *inquiry, struct cursor reply)
{
    struct buffer *text = &relay->pages->maps.text;
    size_t before = text->size;
    cursor_attachment(&reply, text);
    bool has_failed = !cursor_finish(&reply) || text->size > MAPS_MAX_SIZE;
    if (!has_failed && text->size > before) {
        read_maps(relay, inquiry->number);
        return;
    }
    if (has_failed)
        buffer_truncate(text, 0);
    far_ask(relay, (struct inquiry){ 0 }, "vFile:close:%" PRIx64, inquiry->number);
    know_maps(relay->pages);
}

static void read_maps(struct relay *relay, uint64_t handle)
{
    far_ask(relay, (struct inquiry){ on_maps_text, .number = handle },
            "vFile:pread:%" PRIx64 ",%zx,%zx", handle, far_read_size(relay),
            relay->pages->maps.text.size);
}

static void on_maps_opened(struct relay *relay, const struct inquiry *inquiry UNUSED,
                           struct cursor reply)
{
    uint64_t handle;
    if (far_read_handle(reply, &handle))
        read_maps(relay, handle);
    else
        know_maps(relay->pages);
}

/* The pid is the stub's, so the /proc must be too. */
static void ask_maps(struct relay *relay)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/maps", relay->selected.pid);
    relay->pages->state = MAPS_COMING;
    far_ask(relay, (struct inquiry){ 0 }, "vFile:setfs:0");
    far_ask_to_open(relay, (struct inquiry){ .done = on_maps_opened }, path);
    far_ask(relay, (struct inquiry){ 0 }, "vFile:setfs:%x", relay->files.viewpoint);
}

static void on_page(struct relay *relay UNUSED, const struct inquiry *inquiry, struct cursor reply)
{
    struct page *page = inquiry->subject;
    page->has_come = true;
    if (cursor_remaining(&reply) == (size_t)2 * PAGE_BYTES)
        cursor_hex_data(&reply, &page->bytes);
}

static const struct page *want_page(struct relay *relay, uint64_t address)
{
    struct pages *pages = relay->pages;
    struct page *page;
    address -= address % PAGE_BYTES;
    HASH_FIND(hh, pages->table, &address, sizeof address, page);
    if (page || !still_memory_find(pages->still, address))
        return page;
    page = NEW(struct page);
    page->address = address;
    HASH_ADD(hh, pages->table, address, sizeof address, page);
    far_ask(relay, (struct inquiry){ on_page, .subject = page }, "m%" PRIx64 ",%x", address,
            PAGE_BYTES);
    return page;
}

/* A read of no more than a page touches one or two. */
static enum outcome read_pages(struct relay *relay, struct request request, uint64_t address,
                               size_t size)
{
    const struct page *parts[] = { want_page(relay, address),
                                   want_page(relay, address + size - 1) };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] && !parts[i]->has_come)
            return WAIT;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i] || parts[i]->bytes.size != PAGE_BYTES)
            return FORWARD;
    }
    AUTO_BUFFER struct buffer bytes = { 0 };
    size_t offset = address % PAGE_BYTES;
    buffer_add(&bytes, parts[0]->bytes.data + offset, MIN(size, PAGE_BYTES - offset));
    buffer_add(&bytes, parts[1]->bytes.data, size - bytes.size);
    local_add_memory(relay, request, &bytes);
    return ANSWERED;
}

/* For a request that has just come. The maps last: only the process itself can change them. */
static void count_read(struct relay *relay)
{
    if (!relay->pages) {
        relay->pages = NEW(struct pages);
        relay->pages->maps.mappings = ARRAY_OF(struct procfs_mapping);
    }
    struct pages *pages = relay->pages;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now - pages->since_ns > BRIEFING_LEASE_NS || HASH_COUNT(pages->table) > PAGES_MAX_COUNT) {
        HASH_FREE_ALL(pages->table, free_page);
        pages->since_ns = now;
    }
    if (pages->state == MAPS_UNKNOWN && ++pages->read_count > READS_BEFORE_PAGES)
        ask_maps(relay);
}

enum outcome pages_read_memory(struct relay *relay, struct request request)
{
    uint64_t address = cursor_hex_before(&request.args, ",");
    uint64_t size = cursor_hex_up_to(&request.args, PAGE_BYTES);
    if (!cursor_finish(&request.args) || size == 0 || relay->may_be_non_stop ||
        relay->may_see_traces || relay->selected.pid <= 0 || far_read_size(relay) < PAGE_BYTES)
        return FORWARD;
    if (relay->state != RELAY_HOLDING)
        count_read(relay);
    if (relay->pages->state != MAPS_KNOWN)
        return relay->pages->state == MAPS_COMING ? WAIT : FORWARD;
    return read_pages(relay, request, address, size);
}

/* Stubs hide their breakpoints from reads. */
static bool leaves_memory_alone(struct request request)
{
    return request_only_looks(request.kind) || request.kind == KIND_SELECT ||
           request.kind == KIND_INSERT || request.kind == KIND_REMOVE;
}

void pages_note_request(struct relay *relay, struct request request)
{
    relay->may_see_traces |=
        cursor_accept(&request.whole, "QTFrame:") || cursor_accept(&request.whole, "QTDP:");
    if (!leaves_memory_alone(request))
        pages_free(relay);
}

static void select_process(struct relay *relay, pid_t pid)
{
    if (pid != relay->selected.pid)
        pages_free(relay);
    relay->selected.pid = pid;
}

/* The process that a stop reply selects, or 0. */
static pid_t stopped_process(struct cursor reply)
{
    cursor_expect(&reply, "T");
    cursor_take(&reply, 2);
    while (!cursor_at_end(&reply)) {
        struct cursor field = cursor_field(&reply, ';');
        if (cursor_accept(&field, "thread:"))
            return cursor_thread_id(&field).pid;
    }
    return 0;
}

/* After a request that might select another process unseen, none is known until the next stop. */
void pages_note_reply(struct relay *relay, struct request request, struct cursor reply)
{
    struct cursor name = request.whole;
    if (relay->far.briefs)
        return;
    if (request.kind == KIND_SELECT && cursor_accept(&request.args, "g"))
        select_process(relay,
                       cursor_equals(&reply, "OK") ? cursor_thread_id(&request.args).pid : 0);
    else if (request.kind == KIND_RESUME || cursor_accept(&name, "?") ||
             cursor_accept(&name, "D") ||
             (request.kind == KIND_UNKNOWN && cursor_accept(&name, "v")))
        select_process(relay, stopped_process(reply));
}
