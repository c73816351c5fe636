#include "stub/cli/dispatch.h"

#include "base/suggest.h"
#include "stub/cli/help.h"

/* In the order of the help. */
static const struct command *const commands[] = {
    &stack_command,     &eval_command,  &type_command,  &probe_command,
    &profile_command,   &catch_command, &lines_command, &cfi_command,
    &locations_command, &dap_command,   &relay_command, NULL,
};

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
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

static bool names_option(const struct option_row *rows, const char *word)
{
    while (rows->name && strcmp(rows->name, word) != 0)
        rows++;
    return rows->name != NULL;
}

static struct error *unknown_command(const char *word)
{
    if (names_option(serve_command.options, word) || names_option(help_options, word) ||
        names_option(version_options, word))
        return error_new(ERROR_USAGE, "'%s' is not a command; did you mean '--%s'?", word, word);

    struct suggestions near = { .typed = word };
    for (const struct command *const *command = commands; *command; command++)
        suggestions_offer(&near, (*command)->name);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_USAGE, "'%s' is neither a command nor a COMM such as :1234%s", word,
                     hint);
}

static void add_command_list(struct buffer *out)
{
    buffer_add_text(out, "\nCommands, each with its own --help:\n");
    for (const struct command *const *command = commands; *command; command++)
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

static struct error *run_as_gdbserver(struct invocation *invocation, int count, char **words)
{
    struct error *error = invocation_parse(invocation, &serve_command, count, words);
    if (error)
        return explain_misplaced_command(error, count, words);
    TRY(invocation_run(invocation));
    if (invocation->help)
        add_command_list(&invocation->output.text);
    return output_flush(&invocation->output);
}

struct error *dispatch_command_line(struct invocation *invocation, int count, char **words)
{
    const struct command *command = count > 1 ? find_command(words[1]) : NULL;
    if (command) {
        TRY(invocation_parse(invocation, command, count - 1, words + 1));
        return invocation_run(invocation);
    }
    if (count > 1 && !starts_serving(words[1]))
        return unknown_command(words[1]);
    return run_as_gdbserver(invocation, count, words);
}
