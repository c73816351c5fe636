/* Runs the command line, and turns its error into an exit status. */

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/log.h"
#include "stub/cli/dispatch.h"
#include "stub/guard/guard.h"
#include "stub/inspect/invoke/help.h"

enum {
    EXIT_USAGE = 2
};

static void print_usage_hint(const struct command *command)
{
    AUTO_BUFFER struct buffer text = { 0 };
    const char *name = command ? command->name : NULL;
    if (command)
        help_add_usage(&text, command, false);
    fprintf(stderr, "%sTry '" PACKAGE_NAME " %s%s--help' for more.\n", buffer_text(&text),
            name ? name : "", name ? " " : "");
}

static int run(int argc, char **argv)
{
    AUTO_INVOCATION struct invocation invocation = { 0 };
    struct error *error = dispatch_command_line(&invocation, argc, argv);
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

int main(int argc, char **argv)
{
    int status = run(argc, argv);
    guard_finish(W_EXITCODE(status, 0));
    return status;
}
