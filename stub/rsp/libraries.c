/* What the dynamic loader knows: the list of libraries, and where thread-locals are. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "dwarf/module/module.h"
#include "dwarf/process/loader.h"
#include "dwarf/process/tls.h"
#include "stub/linux/procfs.h"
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

/* The name under which the client is to open an object's file, or NULL. A file that was deleted or
 * replaced before the client came is reached through /proc, if dwstub may do that. One that goes
 * later keeps its name, or the client would take it for another library. */
static char *name_by_mapping(const struct client *client, const struct procfs_maps *maps,
                             const struct loaded_object *object, bool has_name)
{
    const struct procfs_mapping *mapping = procfs_find_mapping(maps, object->dynamic);
    if (!mapping || mapping->path[0] != '/')
        return NULL;
    if (!mapping->path[path_length_undeleted(mapping->path)])
        return has_name ? NULL : xstrdup(mapping->path);
    AUTO_FREE char *link =
        xasprintf("/proc/%d/map_files/%jx-%jx", process_live_tid(client_process(client)),
                  (uintmax_t)mapping->start, (uintmax_t)mapping->end);
    struct stat file;
    bool is_old = stat(link, &file) == 0 &&
                  (uint64_t)file.st_ctim.tv_sec * NS_PER_S + (uint64_t)file.st_ctim.tv_nsec <
                      client->connected_at_ns;
    return is_old ? TAKE(link) : NULL;
}

static void add_library(struct client *client, struct view *view, const struct procfs_maps *maps,
                        const struct loaded_object *object)
{
    struct buffer *document = &client->reply;
    AUTO_FREE char *listed = loader_object_name(view, object);
    AUTO_FREE char *mapped = name_by_mapping(client, maps, object, listed && *listed);
    const char *name = mapped ?: listed;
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
    AUTO_MAPS struct procfs_maps maps = { 0 };
    if (!part.start) /* The rest of a list has only just been loaded. */
        error_discard(procfs_read_maps(process_live_tid(client_process(client)), &maps));
    /* Where the loader is the executable, clients can know the program only as a library. */
    if (program && loader_started_program(&live.view, &(struct loaded_object){ 0 }))
        program = NULL;
    ARRAY_EACH(struct loaded_object, object, &objects) {
        if (object != program)
            add_library(client, &live.view, &maps, object);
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
