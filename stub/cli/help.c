#include "stub/cli/help.h"

#include "base/alloc.h"

enum {
    LINE_WIDTH = 80,
    TEXT_COLUMN = 26
};

/* Adds one paragraph's words, on a line that has reached `indent`. Returns the paragraph's end. */
static const char *add_wrapped(struct buffer *out, const char *text, size_t indent)
{
    for (size_t column = indent; *text && *text != '\n'; text += strspn(text, " ")) {
        size_t length = strcspn(text, " \n");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            buffer_add_char(out, ' ');
            column++;
        }
        buffer_add(out, text, length);
        column += length;
        text += length;
    }
    buffer_add_char(out, '\n');
    return text;
}

void help_add_entry(struct buffer *out, const char *term, const char *text)
{
    if (strlen(term) + 4 > TEXT_COLUMN)
        buffer_printf(out, "  %s\n%*s", term, TEXT_COLUMN, "");
    else
        buffer_printf(out, "  %-*s", TEXT_COLUMN - 2, term);
    add_wrapped(out, text, TEXT_COLUMN);
}

static void help_add_option_form(struct buffer *out, const struct option_row *row)
{
    if (row->letter)
        buffer_printf(out, "-%c, ", row->letter);
    buffer_printf(out, "--%s", row->name);
    if (row->form == OPTION_OPTIONAL_VALUE)
        buffer_printf(out, "[=%s]", row->argument);
    else if (row->argument)
        buffer_printf(out, " %s%s", row->argument, row->form == OPTION_WORDS ? " --" : "");
}

static void add_options(struct buffer *out, const struct option_row *rows)
{
    for (const struct option_row *row = rows; row && row->name; row++) {
        AUTO_BUFFER struct buffer form = { 0 };
        help_add_option_form(&form, row);
        help_add_entry(out, form.data, row->help);
    }
}

void help_add_usage(struct buffer *out, const struct command *command, bool for_monitor)
{
    static const char target[] = "TARGET ";
    const char *label = "Usage:";
    for (const char *form = command->usage; *form; label = "") {
        if (for_monitor && !strncmp(form, target, strlen(target)))
            form += strlen(target);
        size_t start = out->size;
        buffer_printf(out, "%6s %s ", label, for_monitor ? "monitor" : PACKAGE_NAME);
        if (command->name)
            buffer_printf(out, "%s ", command->name);
        form = add_wrapped(out, form, out->size - start);
        form += *form == '\n';
    }
    if (!command->name)
        buffer_add_text(out, "       " PACKAGE_NAME " COMMAND [OPTIONS] [ARGS...]\n");
}

void help_add_command(struct buffer *out, const struct command *command, bool for_monitor)
{
    help_add_usage(out, command, for_monitor);
    buffer_add_char(out, '\n');
    add_wrapped(out, command->summary, 0);
    for (const char *text = command->description; text && *text; text += *text == '\n') {
        buffer_add_char(out, '\n');
        text = add_wrapped(out, text, 0);
    }

    if (command->flags & COMMAND_TAKES_TARGET && !for_monitor) {
        buffer_add_text(out, "\nTARGET is one or more processes, or --core CORE [--exe FILE]:\n");
        add_options(out, process_options);
        add_options(out, core_options);
    } else if (command->flags & COMMAND_WATCHES) {
        buffer_add_text(out, "\nPROCESSES is one or more of:\n");
        add_options(out, process_options);
    }
    buffer_add_text(out, "\nOptions:\n");
    add_options(out, command->options);
    if (command->flags & COMMAND_SHOWS_VALUES)
        add_options(out, value_options);
    if (command->flags & COMMAND_INSPECTS)
        add_options(out, inspect_options);
    add_options(out, help_options);
    if (!command->name)
        add_options(out, version_options);

    if (for_monitor || !command->examples)
        return;
    buffer_add_text(out, "\nExamples:\n");
    for (const struct command_example *example = command->examples; example->line; example++) {
        buffer_printf(out, "  " PACKAGE_NAME " %s\n      ", example->line);
        add_wrapped(out, example->meaning, 6);
    }
}
