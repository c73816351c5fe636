/* `dwstub dap`. */
#include "stub/cli/command.h"
#include "stub/dap/server.h"

#define FIELD(name) .offset = offsetof(struct dap_options, name)

static const struct option_row options[] = {
    { "multi", NULL, "Wait for another editor after one has disconnected.", option_set_true,
      FIELD(multi) },
    { "once", NULL, "Exit even if the editor is lost without disconnecting.", option_set_true,
      FIELD(once) },
    { "allow", "CIDR", "Serve only these peers. Repeatable.", option_allow_peers, FIELD(access),
      .form = OPTION_REPEATED },
    { "any-user", NULL, "Serve other users of this machine too.", option_set_true,
      FIELD(access.any_user) },
    { "read-only", NULL, "Let the editor attach, stop, look and resume, but change nothing.",
      option_set_true, FIELD(read_only) },
    { "keep-stopped", NULL, "Keep an attached process stopped for the next editor, if one is lost.",
      option_set_true, FIELD(keep_stopped) },
    { "detach-on-kill", NULL, "Detach from an attached process when asked to terminate it.",
      option_set_true, FIELD(detach_on_kill) },
    { "lend-terminal", "SOCKET", "Lend this terminal to an adapter's program. Editors run this.",
      option_set_text, FIELD(lent_terminal) },
    { "debug-file", "FILE", "Log every message to this file.", .set = option_log_packets },
    OPTION_NO_CACHE,
    { 0 },
};

static struct error *run(struct invocation *invocation)
{
    struct dap_options *settings = invocation->settings;
    settings->comm = invocation->operand_count ? invocation->operands[0] : "stdio";
    return dap_serve(settings);
}

const struct command dap_command = {
    .name = "dap",
    .summary = "Debug from an editor, over the Debug Adapter Protocol.",
    .usage = "[OPTIONS] [COMM]",
    .description = "The editor says what to launch or attach to. Without COMM it talks over stdin "
                   "and stdout, so 'ssh HOST dwstub dap' debugs on another machine.",
    .options = options,
    .examples =
        (const struct command_example[]){
            { "dap", "Serve the editor that started it." },
            { "dap --multi --read-only :4711", "Let editors look at this machine's processes." },
            { 0 },
        },
    .max_operands = 1,
    .settings_size = sizeof(struct dap_options),
    .run = run,
};
