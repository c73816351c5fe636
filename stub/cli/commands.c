#include "stub/cli/commands.h"

#include "stub/cli/dap.h"
#include "stub/inspect/commands/cfi.h"
#include "stub/inspect/commands/eval.h"
#include "stub/inspect/commands/lines.h"
#include "stub/inspect/commands/locations.h"
#include "stub/inspect/commands/stack.h"
#include "stub/inspect/probe/probe.h"

const struct command *const all_commands[] = {
    &stack_command, &eval_command,      &probe_command, &lines_command,
    &cfi_command,   &locations_command, &dap_command,   NULL,
};
