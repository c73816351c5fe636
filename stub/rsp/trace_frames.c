/* Looking at what a trace run collected. A selected frame stands in for the live program. */
#include <inttypes.h>

#include "base/alloc.h"
#include "stub/linux/procfs.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/trace.h"

/* It keeps the frame's number, since the buffer may change under it. */
struct selection {
    struct recorded_state state;
    struct client *client;
    size_t index;
};

static struct selection *selection_of(struct recorded_state *state)
{
    return CONTAINER_OF(state, struct selection, state);
}

static bool get_selected(struct client *client, struct trace_frame *frame)
{
    return client->recorded && trace_buffer_frame(&client_tracer(client)->buffer,
                                                  selection_of(client->recorded)->index, frame);
}

static bool read_register(struct recorded_state *state, const struct reg *reg, void *value)
{
    struct trace_frame frame;
    return get_selected(selection_of(state)->client, &frame) &&
           trace_frame_read_register(&frame, reg, value);
}

/* gdb's own list of constant memory leaves out libraries, and a PIE's load address. On ARM it takes
 * a frame whose code it cannot read for a PLT stub's, and then finds none of its variables. */
static size_t read_code(struct process *process, uint64_t address, void *bytes, size_t size)
{
    AUTO_MAPS struct procfs_maps maps;
    if (error_discard(procfs_read_maps(process_live_tid(process), &maps)))
        return 0;
    const struct procfs_mapping *mapping = procfs_find_mapping(&maps, address);
    if (!procfs_is_file_code(mapping))
        return 0;
    return process_read_memory(process, address, bytes, MIN(size, mapping->end - address));
}

static size_t read_constant_memory(struct client *client, uint64_t address, void *bytes,
                                   size_t size)
{
    struct process *process = client_process(client);
    ARRAY_EACH(struct address_range, range, &client_tracer(client)->constant_memory) {
        if (process && address >= range->start && address < range->end)
            return process_read_memory(process, address, bytes, MIN(size, range->end - address));
    }
    return process ? read_code(process, address, bytes, size) : 0;
}

static size_t read_memory(struct recorded_state *state, uint64_t address, void *bytes, size_t size)
{
    struct client *client = selection_of(state)->client;
    struct trace_frame frame;
    if (!get_selected(client, &frame))
        return 0;
    size_t got = trace_frame_read_memory(&frame, address, bytes, size);
    return got ? got : read_constant_memory(client, address, bytes, size);
}

void client_leave_trace_frame(struct client *client)
{
    if (client->recorded)
        free(selection_of(TAKE(client->recorded)));
}

static void enter_frame(struct client *client, size_t index, const struct trace_frame *frame)
{
    client_leave_trace_frame(client);
    struct selection *selection = NEW(struct selection);
    *selection = (struct selection){
        .state = { frame->origin.layout, read_register, read_memory },
        .client = client,
        .index = index,
    };
    client->recorded = &selection->state;
}

/* The first frame from `first` on whose PC, or tracepoint, is or is not within the bounds. */
struct search {
    size_t first;
    bool by_tracepoint, outside;
    uint64_t low, high;
};

static struct search parse_search(const struct client *client, struct cursor *args)
{
    struct search search = {
        .first = client->recorded ? selection_of(client->recorded)->index + 1 : 0,
        .by_tracepoint = cursor_accept(args, "tdp:"),
        .high = UINT64_MAX,
    };
    search.outside = !search.by_tracepoint && cursor_accept(args, "outside:");
    if (search.outside || (!search.by_tracepoint && cursor_accept(args, "range:"))) {
        search.low = cursor_hex_before(args, ":");
        search.high = cursor_hex(args);
    } else if (search.by_tracepoint || cursor_accept(args, "pc:")) {
        search.low = search.high = cursor_hex(args);
    } else {
        search.first = cursor_accept(args, "-1") ? UINT32_MAX : cursor_hex(args);
    }
    return search;
}

/* A search that fails leaves the selection as it was. */
static struct error *select_frame(struct client *client, struct cursor *args)
{
    struct search search = parse_search(client, args);
    TRY(cursor_check_end(args));
    if (search.first == UINT32_MAX) {
        client_leave_trace_frame(client);
        return client_ok(client);
    }
    const struct trace_buffer *buffer = &client_tracer(client)->buffer;
    struct trace_frame frame;
    for (size_t index = search.first; trace_buffer_frame(buffer, index, &frame); index++) {
        uint64_t key = search.by_tracepoint ? frame.origin.tracepoint : frame.origin.pc;
        if ((key >= search.low && key <= search.high) != search.outside) {
            enter_frame(client, index, &frame);
            buffer_printf(&client->reply, "F%zxT%x", index, frame.origin.tracepoint);
            return NULL;
        }
    }
    buffer_add_text(&client->reply, "F-1");
    return NULL;
}

static bool get_variable(struct client *client, unsigned number, uint64_t *value)
{
    struct trace_frame frame;
    if (client->recorded)
        return get_selected(client, &frame) && trace_frame_read_variable(&frame, number, value);
    struct tracer *tracer = client_tracer(client);
    const struct trace_variable *variable = tracer_find_variable(tracer, number);
    if (!variable || tracer->state == TRACE_NOT_RUN)
        return false;
    *value = trace_variable_value(variable);
    return true;
}

static struct error *read_variable(struct client *client, struct cursor *args)
{
    unsigned number = (unsigned)cursor_hex_up_to(args, UINT32_MAX);
    TRY(cursor_check_end(args));
    uint64_t value;
    if (get_variable(client, number, &value))
        buffer_printf(&client->reply, "V%" PRIx64, value);
    else
        buffer_add_char(&client->reply, 'U');
    return NULL;
}

static struct error *read_contents(struct client *client, struct cursor *annex UNUSED)
{
    struct buffer *document = &client->reply;
    struct trace_frame frame;
    if (!get_selected(client, &frame))
        return error_new(ERROR_INVALID, "no trace frame is selected");
    buffer_add_text(document, "<traceframe-info>\n");
    for (struct trace_block block = { 0 }; trace_frame_next_block(&frame, &block);) {
        if (block.type == BLOCK_MEMORY)
            buffer_printf(document, "<memory start=\"0x%" PRIx64 "\" length=\"0x%zx\"/>\n",
                          block.key, block.size);
        else if (block.type == BLOCK_VARIABLE)
            buffer_printf(document, "<tvar id=\"%" PRIu64 "\"/>\n", block.key);
    }
    buffer_add_text(document, "</traceframe-info>\n");
    return NULL;
}

static struct error *read_buffer(struct client *client, struct cursor *args)
{
    uint64_t offset = cursor_hex_before(args, ",");
    uint64_t length = cursor_hex(args);
    TRY(cursor_check_end(args));
    size_t size;
    const char *bytes = trace_buffer_bytes(&client_tracer(client)->buffer, &size);
    if (offset > size || length == 0)
        return error_new(ERROR_INVALID, "the trace buffer has no such part");
    if (offset == size)
        buffer_add_char(&client->reply, 'l');
    else
        reply_add_hex(&client->reply, bytes + offset,
                      MIN(MIN(length, size - offset), REPLY_MAX_SIZE / 2));
    return NULL;
}

static const struct packet packets[] = {
    { "QTFrame:", .handle = select_frame },
    { "qTV:", .handle = read_variable },
    { "qXfer:traceframe-info:read:", DOCUMENT | NO_ARGUMENTS, read_contents,
      .feature = "qXfer:traceframe-info:read+" },
    { "qTBuffer:", .handle = read_buffer },
    { 0 },
};

const struct packet_family trace_frame_packets = { packets,
                                                   .drop_client = client_leave_trace_frame };
