#include "stub/cli/commands.h"

#include "stub/cli/dap.h"
#include "stub/inspect/cfi.h"
#include "stub/inspect/eval.h"
#include "stub/inspect/lines.h"
#include "stub/inspect/locations.h"
#include "stub/inspect/probe/probe.h"
#include "stub/inspect/stack.h"

const struct command *const all_commands[] = {
    &stack_command, &eval_command,      &probe_command, &lines_command,
    &cfi_command,   &locations_command, &dap_command,   NULL,
};
