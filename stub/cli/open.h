/* From a command's options to the files or the program that it inspects. */
#pragma once

#include "dwarf/module/module.h"
#include "stub/cli/command.h"

struct snapshot_thread;

/* Chooses any PROCESSES, and sets invocation->session, to look for files where --sysroot and
 * --debug-dir say. Under `monitor`, the last command that gave either speaks for those that give
 * neither. Progress goes to stderr, if that is a terminal and the command came from the command
 * line. */
MUST_USE struct error *invocation_open_session(struct invocation *invocation);

/* Also sets invocation->program: from -p or --core, or under `monitor` from the selected process.
 */
MUST_USE struct error *invocation_open_program(struct invocation *invocation);

/* The same for each process of TARGET in turn, with a call of `visit`. Where there are several, a
 * failure with one is only passed over. */
typedef struct error *program_visitor(struct invocation *invocation, void *context);
MUST_USE struct error *invocation_each_program(struct invocation *invocation,
                                               program_visitor *visit, void *context);

/* Whether several processes have been chosen. */
bool invocation_is_plural(const struct invocation *invocation);

/* Takes over the error that one of several processes gave. It is shown and makes the exit status 1,
 * unless a process that a search found has merely ended. */
void invocation_pass_over(struct invocation *invocation, const struct chosen_process *process,
                          struct error *error);

/* Lets the program go, and ends the session unless it is the server's. Either may be missing. */
void invocation_close_session(struct invocation *invocation);

/* The thread `tid` of its snapshot, or the default one for 0. */
MUST_USE struct error *invocation_find_thread(const struct invocation *invocation, pid_t tid,
                                              struct snapshot_thread **thread);

/* The file that the first operand names, as the one module of `modules`. */
MUST_USE struct error *invocation_open_file(const struct invocation *invocation,
                                            struct modules **modules);

/* A file for a report. It is opened early, so that a wrong path costs no work, and emptied only
 * once there is something to put in it. */
MUST_USE struct error *output_file_open(const char *path, int *fd);
MUST_USE struct error *output_file_empty(const char *path, int fd);

/* Shows the warnings that the modules have raised since the last call. */
void output_module_warnings(struct output *output, struct modules *modules);

/* Appends the operands after the first to an array of uint64_t. They are hexadecimal, with or
 * without 0x, as addr2line takes them. */
MUST_USE struct error *invocation_addresses(const struct invocation *invocation,
                                            UT_array *addresses);

/* The error for such an operand, where the file has no `what` for it. */
MUST_USE struct error *error_not_covered(const struct module *module, const char *what,
                                         uint64_t address);
