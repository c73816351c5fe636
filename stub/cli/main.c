/* Picks the command that the first word names, runs it, and turns its error into an exit status. */

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/suggest.h"
#include "stub/cli/commands.h"
#include "stub/cli/serve.h"
#include "stub/inspect/invoke/help.h"

enum {
    EXIT_USAGE = 2
};

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = all_commands; *command; command++)
        if (!strcmp((*command)->name, name))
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
        suggestions_offer(&near, (*command)->name);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_USAGE, "'%s' is neither a command nor a COMM such as :1234%s", word,
                     hint);
}

static void add_command_list(struct buffer *out)
{
    buffer_add_text(out, "\nCommands, each with its own --help:\n");
    for (const struct command *const *command = all_commands; *command; command++)
        help_add_entry(out, (*command)->name, (*command)->summary);
}

/* Takes over `error`, which came from reading the words as gdbserver's. */
static struct error *explain_misplaced_command(struct error *error, int count, char **words)
{
    for (int i = 2; i < count && words[1][0] == '-'; i++) {
        if (find_command(words[i])) {
            error_free(error);
            return error_new(ERROR_USAGE, "the command comes first: " PACKAGE_NAME " %s %s ...",
                             words[i], words[1]);
        }
    }
    return error;
}

static struct error *dispatch(struct invocation *invocation, int count, char **words)
{
    const char *first = count > 1 ? words[1] : "";
    const struct command *command = find_command(first);
    if (command) {
        TRY(invocation_parse(invocation, command, count - 1, words + 1));
        return invocation_run(invocation);
    }

    if (!starts_serving(first))
        return unknown_command(first);
    struct error *error = invocation_parse(invocation, &serve_command, count, words);
    if (error)
        return explain_misplaced_command(error, count, words);
    TRY(invocation_run(invocation));
    if (invocation->help)
        add_command_list(&invocation->output.text);
    return output_flush(&invocation->output);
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
