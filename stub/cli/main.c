/* Picks the command that the first word names, runs it, and turns its error into an exit status. */

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/suggest.h"
#include "stub/cli/commands.h"
#include "stub/inspect/help.h"

enum {
    EXIT_USAGE = 2
};

/* With a NULL name, gdbserver's command line. */
static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = all_commands; *command; command++)
        if (name ? (*command)->name && !strcmp((*command)->name, name) : !(*command)->name)
            return *command;
    return NULL;
}

/* Whether `word` can begin gdbserver's command line: an option, an address or a device. */
static bool starts_serving(const char *word)
{
    return strchr("-0123456789", *word) || strpbrk(word, ":/") || !strcmp(word, "stdio") ||
           access(word, F_OK) == 0;
}

static struct error *unknown_command(const char *word)
{
    struct suggestions near = { .typed = word };
    for (const struct command *const *command = all_commands; *command; command++)
        if ((*command)->name)
            suggestions_offer(&near, (*command)->name);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_USAGE, "'%s' is neither a command nor a COMM such as :1234%s", word,
                     hint);
}

static void add_command_list(struct buffer *out)
{
    buffer_add_text(out, "Commands, each with its own --help:\n");
    for (const struct command *const *command = all_commands; *command; command++)
        if ((*command)->name)
            help_add_entry(out, (*command)->name, (*command)->summary);
    buffer_add_char(out, '\n');
}

static struct error *dispatch(struct invocation *invocation, int count, char **words)
{
    const char *first = count > 1 ? words[1] : "";
    if (!strcmp(first, "--version")) {
        puts(PACKAGE_STRING);
        return NULL;
    }

    const struct command *command = find_command(first);
    if (command) {
        TRY(invocation_parse(invocation, command, count - 1, words + 1));
        return invocation_run(invocation);
    }

    command = find_command(NULL);
    if (!command || !starts_serving(first))
        return unknown_command(first);
    TRY(invocation_parse(invocation, command, count, words));
    if (invocation->help)
        add_command_list(&invocation->output.text);
    return invocation_run(invocation);
}

static void print_usage_hint(const struct command *command)
{
    AUTO_BUFFER struct buffer text = { 0 };
    const char *name = command ? command->name : NULL;
    if (command)
        help_add_usage(&text, command, false);
    fprintf(stderr, "%sTry '" PACKAGE_NAME " %s%s--help' for more.\n", buffer_text(&text),
            name ? name : "", name ? " " : "");
}

int main(int argc, char **argv)
{
    AUTO_INVOCATION struct invocation invocation = { 0 };
    struct error *error = dispatch(&invocation, argc, argv);
    if (!error)
        return invocation.exit_status;

    /* A reader that has seen enough, such as head(1), is no failure. */
    if (error->kind == ERROR_SYSTEM && error->errnum == EPIPE) {
        error_free(error);
        return EXIT_SUCCESS;
    }

    bool wrong_usage = error->kind == ERROR_USAGE;
    log_error(error);
    fputs(buffer_text(&invocation.error_detail), stderr);
    if (wrong_usage)
        print_usage_hint(invocation.command);
    return wrong_usage ? EXIT_USAGE : EXIT_FAILURE;
}
