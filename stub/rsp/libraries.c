/* What the dynamic loader knows: the list of libraries, and where thread-locals are. */
#include <inttypes.h>

#include "base/text.h"
#include "dwarf/process/loader.h"
#include "dwarf/process/tls.h"
#include "stub/rsp/packet.h"
#include "stub/session/process_view.h"

/* A client that has the beginning of a namespace's list asks for the rest. */
struct list_part {
    uint64_t namespace, start, previous;
};

static struct error *parse_annex(struct cursor *annex, struct list_part *part)
{
    while (!cursor_at_end(annex)) {
        struct cursor field = cursor_field(annex, ';');
        uint64_t *value = cursor_accept(&field, "lmid=")    ? &part->namespace
                          : cursor_accept(&field, "start=") ? &part->start
                          : cursor_accept(&field, "prev=")  ? &part->previous
                                                            : NULL;
        if (value) {
            *value = cursor_hex(&field);
            TRY(cursor_check_end(&field));
        }
    }
    return NULL;
}

static void add_library(struct view *view, const struct loaded_object *object,
                        struct buffer *document)
{
    AUTO_FREE char *name = loader_object_name(view, object);
    if (!name || !*name)
        return;
    buffer_add_text(document, "<library name=\"");
    text_add_xml(document, name);
    buffer_printf(document,
                  "\" lm=\"0x%" PRIx64 "\" l_addr=\"0x%" PRIx64 "\" l_ld=\"0x%" PRIx64
                  "\" lmid=\"0x%" PRIx64 "\"/>",
                  object->link_map, object->bias, object->dynamic, object->namespace);
}

static struct error *read_libraries(struct client *client, struct cursor *annex)
{
    struct buffer *document = &client->reply;
    struct list_part part = { 0 };
    TRY(parse_annex(annex, &part));
    AUTO_PROCESS_VIEW struct process_view live = process_view_of(client_process(client));
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    if (part.start)
        TRY(loader_list_from(&live.view, part.namespace, part.start, part.previous, &objects));
    else
        TRY(loader_list(&live.view, &objects));

    const struct loaded_object *program = part.start ? NULL : utarray_front(&objects);
    buffer_add_text(document, "<library-list-svr4 version=\"1.0\"");
    if (program && client->dialect->takes_main_link_map)
        buffer_printf(document, " main-lm=\"0x%" PRIx64 "\"", program->link_map);
    buffer_add_text(document, ">");
    ARRAY_EACH(struct loaded_object, object, &objects) {
        if (object != program)
            add_library(&live.view, object, document);
    }
    buffer_add_text(document, "</library-list-svr4>");
    return NULL;
}

static struct error *find_thread_local(struct client *client, struct cursor *args)
{
    struct thread_id id = cursor_thread_id(args);
    cursor_expect(args, ",");
    uint64_t offset = cursor_hex_before(args, ",");
    uint64_t link_map = cursor_hex(args);
    TRY(cursor_check_end(args));
    struct thread *thread = client_find_thread(client, id);
    if (!thread || !thread_registers(thread))
        return error_new(ERROR_NOT_FOUND, "there is no such stopped thread");

    AUTO_PROCESS_VIEW struct process_view live = process_view_of(thread->process);
    uint64_t address;
    TRY(tls_address_by_link_map(&live.view, thread_pointer(thread), link_map, offset, &address));
    buffer_printf(&client->reply, "%" PRIx64, address);
    return NULL;
}

static const struct packet packets[] = {
    { "qXfer:libraries-svr4:read:", DOCUMENT | NEEDS_PROCESS, read_libraries,
      .feature = "qXfer:libraries-svr4:read+;augmented-libraries-svr4-read+" },
    { "qGetTLSAddr:", .handle = find_thread_local },
    { 0 },
};

const struct packet_family library_packets = { .packets = packets };
