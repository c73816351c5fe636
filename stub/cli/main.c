/* Runs the command line, and turns its error into an exit status. */

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/log.h"
#include "stub/cli/dispatch.h"
#include "stub/cli/help.h"
#include "stub/guard/guard.h"
#include "stub/io/outlet.h"

enum {
    EXIT_USAGE = 2
};

static void add_usage_hint(struct buffer *text, const struct command *command)
{
    const char *name = command ? command->name : NULL;
    if (command)
        help_add_usage(text, command, false);
    buffer_printf(text, "Try '" PACKAGE_NAME " %s%s--help' for more.\n", name ? name : "",
                  name ? " " : "");
}

static int run(int argc, char **argv)
{
    AUTO_INVOCATION struct invocation invocation = { 0 };
    struct error *error = dispatch_command_line(&invocation, argc, argv);
    if (!error && invocation.command->flags & COMMAND_INSPECTS) {
        guard_await_output();
        error = outlet_error(invocation.output.fd);
    }
    if (!error)
        return invocation.exit_status;

    /* A reader that has seen enough, such as head(1), is no failure. */
    if (error->kind == ERROR_SYSTEM && error->errnum == EPIPE) {
        error_free(error);
        return invocation.exit_status;
    }

    bool wrong_usage = error->kind == ERROR_USAGE;
    log_error(error);
    if (wrong_usage)
        add_usage_hint(&invocation.error_detail, invocation.command);
    outlet_write(STDERR_FILENO, invocation.error_detail.data, invocation.error_detail.size);
    return wrong_usage ? EXIT_USAGE : EXIT_FAILURE;
}

/* Else a descriptor of dwstub's own would get the number of a closed stream, and its text. What
 * stands in can be neither read nor written, and a launched program does not inherit it. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
            return;
    }
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    int status = run(argc, argv);
    guard_finish(W_EXITCODE(status, 0));
    return status;
}
