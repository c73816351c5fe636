#include "stub/present/output.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "stub/io/outlet.h"

enum {
    FLUSH_SIZE = 1 << 16
};

struct output output_to_fd(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool plain = (no_color && *no_color) || (terminal && !strcmp(terminal, "dumb"));
    return (struct output){ .fd = fd, .color = !plain && isatty(fd) };
}

static int add_json_text(const char *bytes, size_t size, void *buffer)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

void output_add_json_part(struct output *output, json_t *part)
{
    json_dump_callback(part, add_json_text, &output->text, JSON_COMPACT);
    json_decref(part);
}

void output_add_json(struct output *output, json_t *document)
{
    output_add_json_part(output, document);
    buffer_add_char(&output->text, '\n');
}

void output_add_styled(struct output *output, enum text_style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_HEADING] = "1",  [STYLE_ADDRESS] = "34",  [STYLE_FUNCTION] = "33",
        [STYLE_FILE] = "32",    [STYLE_VARIABLE] = "36", [STYLE_NOTE] = "2",
        [STYLE_PROBLEM] = "31",
    };
    if (output->color)
        buffer_printf(&output->text, "\033[%sm", codes[style]);
    text_add_printable(&output->text, text, strlen(text));
    if (output->color)
        buffer_add_text(&output->text, "\033[m");
}

void output_warn(struct output *output, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    log_warning("%s", buffer_text(&message));
    if (output->fd < 0 && !output->json) {
        buffer_add_text(&output->text, "warning: ");
        text_add_printable(&output->text, message.data, message.size);
        buffer_add_char(&output->text, '\n');
    }
}

struct error *output_flush(struct output *output)
{
    if (output->fd < 0 || !output->text.size)
        return NULL;
    struct error *error = outlet_write_and_wait(output->fd, output->text.data, output->text.size);
    buffer_truncate(&output->text, 0);
    return error;
}

struct error *output_flush_if_long(struct output *output)
{
    return output->text.size < FLUSH_SIZE ? NULL : output_flush(output);
}
