/* gdb's `info os`: tables about the target's machine, as XML. */
#include "stub/linux/osdata.h"

#include "base/alloc.h"
#include "base/text.h"
#include "stub/rsp/packet.h"

struct xml_sink {
    struct osdata_sink sink;
    struct buffer *document;
    bool in_row;
};

static void add_cell(struct osdata_sink *sink, const char *column, const char *value)
{
    struct xml_sink *xml = CONTAINER_OF(sink, struct xml_sink, sink);
    buffer_add_text(xml->document, xml->in_row ? "<column name=\"" : "<item><column name=\"");
    text_add_xml(xml->document, column);
    buffer_add_text(xml->document, "\">");
    text_add_xml(xml->document, value);
    buffer_add_text(xml->document, "</column>");
    xml->in_row = true;
}

static void end_row(struct osdata_sink *sink)
{
    struct xml_sink *xml = CONTAINER_OF(sink, struct xml_sink, sink);
    buffer_add_text(xml->document, "</item>\n");
    xml->in_row = false;
}

/* An unknown table is an empty document, for which gdb has a message. */
static struct error *read_table(struct client *client, struct cursor *annex)
{
    struct buffer *document = &client->reply;
    AUTO_FREE char *name = xstrndup(annex->next, cursor_remaining(annex));
    const struct osdata_table *table = osdata_find(name);
    if (!table)
        return NULL;
    struct xml_sink xml = { { add_cell, end_row }, .document = document };
    buffer_printf(document, "<osdata type=\"%s\">\n", table->name);
    table->read(&xml.sink);
    buffer_add_text(document, "</osdata>\n");
    return NULL;
}

static const struct packet packets[] = {
    { "qXfer:osdata:read:", DOCUMENT, read_table, .feature = "qXfer:osdata:read+" },
    { 0 },
};

const struct packet_family osdata_packets = { .packets = packets };
