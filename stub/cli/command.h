/* A command is a row: the command line, `monitor`, --help, the man page and the shell completions
 * all come from it. stub/cli/dispatch.c lists the rows. */
#pragma once

#include <sys/types.h>

#include "stub/cli/processes.h"
#include "stub/present/output.h"

struct invocation;
struct program;
struct session;

enum command_flag {
    COMMAND_INSPECTS = 1 << 0,        /* Takes --json, --debug-dir and --sysroot. */
    COMMAND_TAKES_TARGET = 1 << 1,    /* Needs PROCESSES or --core, except under `monitor`. */
    COMMAND_DASHED_OPERANDS = 1 << 2, /* An operand may begin with '-'. */
    COMMAND_ENDS_ITSELF = 1 << 3,     /* When dwstub is asked to end, it sums up and returns. */
    COMMAND_WATCHES = 1 << 4,      /* Needs PROCESSES, or else its operands are a program to run. */
    COMMAND_TAKES_PID = 1 << 5,    /* An operand, too, names PROCESSES. */
    COMMAND_SHOWS_VALUES = 1 << 6, /* Takes --raw and --natvis. */
    COMMAND_OR_FILE = 1 << 7,      /* Without its TARGET, the first operand is a file. */
};

#define ANY_NUMBER SIZE_MAX

struct command_example {
    const char *line; /* What follows "dwstub ". */
    const char *meaning;
};

struct command {
    const char *name;        /* NULL for gdbserver's command line. */
    const char *summary;     /* One short sentence. */
    const char *usage;       /* What follows the name; one form a line. */
    const char *description; /* Paragraphs, one a line; may be NULL. */
    const struct option_row *options;
    const struct command_example *examples; /* Ends with a zeroed one. */

    unsigned flags;
    size_t min_operands, max_operands;
    size_t program_operand; /* Which operand, from 1, ends the options; 0 for none. */

    size_t settings_size;                  /* Of the zeroed object that the options fill in. */
    void (*free_settings)(void *settings); /* Frees what setters allocated; may be NULL. */

    /* An ERROR_USAGE makes the exit status 2, and any other error 1. */
    struct error *(*run)(struct invocation *invocation);
};

/* A command with its words parsed. */
struct invocation {
    const struct command *command;
    void *settings;
    char **operands; /* Ends with NULL. */
    size_t operand_count;
    bool operands_follow_dashes; /* All of them come after "--". */
    char *operand_text; /* The operands as one line, with any quotes that `monitor` was given. */

    bool help, version;
    UT_array debug_dirs; /* const char * */
    const char *sysroot;
    bool raw;
    UT_array natvis_files;           /* const char * */
    struct process_choice processes; /* These three are TARGET. */
    const char *core, *exe;

    UT_array chosen; /* struct chosen_process; set with the session */
    pid_t pid;       /* The one in hand: at first, the first. */

    bool reads_stdin; /* For `run` to set, before it opens the session. */
    bool from_monitor;
    struct session *session; /* Under `monitor` the server's; else it lasts for the run. */
    struct program *program;
    pid_t default_tid; /* The thread that a command means when it names none; 0 for the first. */

    struct output output;
    struct buffer error_detail; /* Printable lines to show below the error's message. */
    int exit_status;            /* If `run` returns no error. */

    UT_array owned_words; /* char * */
};

/* Each is in the file of its name. The last is gdbserver's command line. */
extern const struct command stack_command, eval_command, type_command, probe_command,
    profile_command, catch_command, lines_command, cfi_command, locations_command, dap_command,
    relay_command, serve_command;

/* The options that a command takes beside its own. */
extern const struct option_row core_options[], inspect_options[], value_options[], help_options[],
    version_options[];

/* Parses words[1] to words[count - 1], which must outlive the invocation. The output goes to
 * stdout. Free the invocation even after an error. */
MUST_USE struct error *invocation_parse(struct invocation *invocation,
                                        const struct command *command, int count, char **words);

/* The same for the text that follows the command's name in a `monitor` line. The output is
 * collected in invocation->output.text. */
MUST_USE struct error *invocation_parse_line(struct invocation *invocation,
                                             const struct command *command, const char *line);

/* Whether a command with COMMAND_OR_FILE has been given no TARGET. */
bool invocation_names_file(const struct invocation *invocation);

/* Runs the command, or writes its help, and flushes the output. Any thread may do this. */
MUST_USE struct error *invocation_run(struct invocation *invocation);

/* Accepts a zeroed invocation. */
void invocation_free(struct invocation *invocation);

#define AUTO_INVOCATION CLEANUP(invocation_free)
