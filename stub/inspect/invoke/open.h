/* From a command's options to the files or the program that it inspects. */
#pragma once

#include "stub/inspect/invoke/command.h"
#include "stub/inspect/target/target.h"

/* What --sysroot and --debug-dir ask for; an error unless they name directories. Progress goes to
 * stderr, if that is a terminal and the command came from the command line. */
MUST_USE struct error *invocation_file_search(const struct invocation *invocation,
                                              struct file_search *search);

/* Sets invocation->target from -p or --core, unless `monitor` has set it. *owned becomes the target
 * that the caller must free, if there is one. A snapshot is as the command's row chooses. */
MUST_USE struct error *invocation_open_target(struct invocation *invocation, struct target **owned);

/* The file that the first operand names, as the one module of `modules`. */
MUST_USE struct error *invocation_open_file(const struct invocation *invocation,
                                            struct modules **modules);

/* Shows the warnings that the modules have raised since the last call. */
void output_module_warnings(struct output *output, struct modules *modules);

/* Appends the operands after the first to an array of uint64_t. They are hexadecimal, with or
 * without 0x, as addr2line takes them. */
MUST_USE struct error *invocation_addresses(const struct invocation *invocation,
                                            UT_array *addresses);

/* The error for such an operand, where the file has no `what` for it. */
MUST_USE struct error *error_not_covered(const struct module *module, const char *what,
                                         uint64_t address);
