/* Looking at what a trace run collected. A selected frame stands in for the live program. */
#include <inttypes.h>

#include "base/alloc.h"
#include "stub/linux/procfs.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/trace.h"

/* It keeps the frame's number, since the buffer may change under it. */
struct selection {
    struct recorded_state state;
    struct session *session;
    size_t index;
};

static struct selection *selection_of(struct recorded_state *state)
{
    return CONTAINER_OF(state, struct selection, state);
}

static bool get_selected(struct session *session, struct trace_frame *frame)
{
    return session->recorded && trace_buffer_frame(&session_tracer(session)->buffer,
                                                   selection_of(session->recorded)->index, frame);
}

static bool read_register(struct recorded_state *state, const struct reg *reg, void *value)
{
    struct trace_frame frame;
    return get_selected(selection_of(state)->session, &frame) &&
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

static size_t read_constant_memory(struct session *session, uint64_t address, void *bytes,
                                   size_t size)
{
    struct process *process = session_process(session);
    ARRAY_EACH(struct address_range, range, &session_tracer(session)->constant_memory) {
        if (process && address >= range->start && address < range->end)
            return process_read_memory(process, address, bytes, MIN(size, range->end - address));
    }
    return process ? read_code(process, address, bytes, size) : 0;
}

static size_t read_memory(struct recorded_state *state, uint64_t address, void *bytes, size_t size)
{
    struct session *session = selection_of(state)->session;
    struct trace_frame frame;
    if (!get_selected(session, &frame))
        return 0;
    size_t got = trace_frame_read_memory(&frame, address, bytes, size);
    return got ? got : read_constant_memory(session, address, bytes, size);
}

void session_leave_trace_frame(struct session *session)
{
    if (session->recorded)
        free(selection_of(TAKE(session->recorded)));
}

static void enter_frame(struct session *session, size_t index, const struct trace_frame *frame)
{
    session_leave_trace_frame(session);
    struct selection *selection = NEW(struct selection);
    *selection = (struct selection){
        .state = { frame->origin.layout, read_register, read_memory },
        .session = session,
        .index = index,
    };
    session->recorded = &selection->state;
}

/* The first frame from `first` on whose PC, or tracepoint, is or is not within the bounds. */
struct search {
    size_t first;
    bool by_tracepoint, outside;
    uint64_t low, high;
};

static struct search parse_search(const struct session *session, struct cursor *args)
{
    struct search search = {
        .first = session->recorded ? selection_of(session->recorded)->index + 1 : 0,
        .by_tracepoint = cursor_accept(args, "tdp:"),
        .high = UINT64_MAX,
    };
    search.outside = !search.by_tracepoint && cursor_accept(args, "outside:");
    if (search.outside || (!search.by_tracepoint && cursor_accept(args, "range:"))) {
        search.low = cursor_hex(args);
        cursor_expect(args, ":");
        search.high = cursor_hex(args);
    } else if (search.by_tracepoint || cursor_accept(args, "pc:")) {
        search.low = search.high = cursor_hex(args);
    } else {
        search.first = cursor_accept(args, "-1") ? UINT32_MAX : cursor_hex(args);
    }
    return search;
}

/* A search that fails leaves the selection as it was. */
static struct error *select_frame(struct session *session, struct cursor *args)
{
    struct search search = parse_search(session, args);
    TRY(cursor_check_end(args));
    if (search.first == UINT32_MAX) {
        session_leave_trace_frame(session);
        return session_ok(session);
    }
    const struct trace_buffer *buffer = &session_tracer(session)->buffer;
    struct trace_frame frame;
    for (size_t index = search.first; trace_buffer_frame(buffer, index, &frame); index++) {
        uint64_t key = search.by_tracepoint ? frame.origin.tracepoint : frame.origin.pc;
        if ((key >= search.low && key <= search.high) != search.outside) {
            enter_frame(session, index, &frame);
            buffer_printf(&session->reply, "F%zxT%x", index, frame.origin.tracepoint);
            return NULL;
        }
    }
    buffer_add_text(&session->reply, "F-1");
    return NULL;
}

static bool get_variable(struct session *session, unsigned number, uint64_t *value)
{
    struct trace_frame frame;
    if (session->recorded)
        return get_selected(session, &frame) && trace_frame_read_variable(&frame, number, value);
    struct tracer *tracer = session_tracer(session);
    const struct trace_variable *variable = tracer_find_variable(tracer, number);
    if (!variable || tracer->state == TRACE_NOT_RUN)
        return false;
    *value = trace_variable_value(variable);
    return true;
}

static struct error *read_variable(struct session *session, struct cursor *args)
{
    unsigned number = (unsigned)cursor_hex_up_to(args, UINT32_MAX);
    TRY(cursor_check_end(args));
    uint64_t value;
    if (get_variable(session, number, &value))
        buffer_printf(&session->reply, "V%" PRIx64, value);
    else
        buffer_add_char(&session->reply, 'U');
    return NULL;
}

static struct error *write_contents(struct session *session, struct cursor *annex,
                                    struct buffer *document)
{
    TRY(cursor_check_end(annex));
    struct trace_frame frame;
    if (!get_selected(session, &frame))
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

static struct error *read_contents(struct session *session, struct cursor *args)
{
    return xfer_read(session, args, write_contents);
}

static struct error *read_buffer(struct session *session, struct cursor *args)
{
    uint64_t offset = cursor_hex(args);
    cursor_expect(args, ",");
    uint64_t length = cursor_hex(args);
    TRY(cursor_check_end(args));
    size_t size;
    const char *bytes = trace_buffer_bytes(&session_tracer(session)->buffer, &size);
    if (offset > size || length == 0)
        return error_new(ERROR_INVALID, "the trace buffer has no such part");
    if (offset == size)
        buffer_add_char(&session->reply, 'l');
    else
        reply_add_hex(&session->reply, bytes + offset,
                      MIN(MIN(length, size - offset), REPLY_MAX_SIZE / 2));
    return NULL;
}

static const struct packet packets[] = {
    { "QTFrame:", .handle = select_frame },
    { "qTV:", .handle = read_variable },
    { "qXfer:traceframe-info:read:", .handle = read_contents,
      .feature = "qXfer:traceframe-info:read+" },
    { "qTBuffer:", .handle = read_buffer },
    { 0 },
};

const struct packet_family trace_frame_packets = { packets,
                                                   .end_session = session_leave_trace_frame };
