#include "stub/cli/commands.h"

const struct command *const all_commands[] = {
    NULL,
};
