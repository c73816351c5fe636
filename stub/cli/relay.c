/* `dwstub relay`. */
#include "stub/relay/relay.h"

#include "stub/cli/command.h"

#define FIELD(name) .offset = offsetof(struct relay_options, name)

static const struct option_row options[] = {
    { "listen", "COMM", "Wait for the client there, not on stdin and stdout.", option_set_text,
      FIELD(listen) },
    { "multi", NULL, "Wait for another client after one has gone.", option_set_true, FIELD(multi) },
    { "allow", "CIDR", "Serve only these peers. Repeatable.", option_allow_peers, FIELD(access),
      .form = OPTION_REPEATED },
    { "any-user", NULL, "Serve other users of this machine too.", option_set_true,
      FIELD(access.any_user) },
    OPTION_NO_CACHE,
    { "debug-file", "FILE", "Log the packets on the slow link to this file.",
      .set = option_log_packets },
    { 0 },
};

static struct error *run(struct invocation *invocation)
{
    struct relay_options *settings = invocation->settings;
    if (settings->multi && !settings->listen)
        return error_new(ERROR_USAGE, "--multi needs --listen: stdin and stdout have one client");
    if (invocation->operands_follow_dashes)
        settings->command = invocation->operands;
    else if (invocation->operand_count == 1)
        settings->address = invocation->operands[0];
    else
        return error_new(ERROR_USAGE, "give one address, or a command after --");
    bool has_failed = false;
    TRY(relay_run(settings, &has_failed));
    invocation->exit_status = has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
    return NULL;
}

const struct command relay_command = {
    .name = "relay",
    .summary = "Make gdb and lldb quick over a slow link.",
    .usage = "[OPTIONS] (HOST:PORT | unix:PATH)\n[OPTIONS] -- COMMAND...",
    .description =
        "It runs on the debugger's machine, and talks to the stub at that address, or on "
        "that command's stdin and stdout. Files are cached, and a dwstub at the far end "
        "sends registers and memory ahead.",
    .options = options,
    .examples =
        (const struct command_example[]){
            { "relay box:1234", "What follows gdb's 'target remote |'." },
            { "relay -- ssh box dwstub --attach - 812", "The same, through ssh." },
            { "relay --listen :2345 box:1234", "Wait for lldb or an editor on port 2345." },
            { 0 },
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .settings_size = sizeof(struct relay_options),
    .run = run,
};
