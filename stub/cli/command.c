#include "stub/cli/command.h"

#include <ctype.h>

#include "base/alloc.h"
#include "stub/cli/help.h"
#include "stub/cli/open.h"

#define FIELD(name) offsetof(struct invocation, name)

const struct option_row core_options[] = {
    { "core", "CORE", "Inspect this core file.", option_set_text, .offset = FIELD(core) },
    { "exe", "FILE", "The program that left the core, if it has moved.", option_set_text,
      .offset = FIELD(exe) },
    { 0 },
};

const struct option_row inspect_options[] = {
    { "json", NULL, "Print JSON.", option_set_true, .offset = FIELD(output.json) },
    { "debug-dir", "DIR", "Look here too for separate debug files. Repeatable.", option_add_text,
      .offset = FIELD(debug_dirs), .form = OPTION_REPEATED },
    { "sysroot", "DIR", "Find the program's files under this directory.", option_set_text,
      .offset = FIELD(sysroot) },
    OPTION_NO_CACHE,
    { 0 },
};

const struct option_row value_options[] = {
    { "raw", NULL, "Show containers as the structs that they are.", option_set_true,
      .offset = FIELD(raw) },
    { "natvis", "FILE", "Show types as this natvis file says. Repeatable.", option_add_text,
      .offset = FIELD(natvis_files), .form = OPTION_REPEATED },
    { 0 },
};

const struct option_row help_options[] = {
    { "help", NULL, "Print this help.", option_set_true, FIELD(help), .letter = 'h' },
    { 0 },
};

const struct option_row version_options[] = {
    { "version", NULL, "Print dwstub's version.", option_set_true, .offset = FIELD(version) },
    { 0 },
};

static struct error *check_target(const struct invocation *invocation)
{
    bool has_processes = process_choice_is_given(&invocation->processes);
    if (!has_processes && !invocation->core)
        return error_new(
            ERROR_USAGE,
            "name a process with -p PID or --name NAME, or a core file with --core CORE");
    if ((has_processes || invocation->processes.children) && invocation->core)
        return error_new(ERROR_USAGE, "give processes or --core, not both");
    if (invocation->exe && !invocation->core)
        return error_new(ERROR_USAGE, "--exe goes only with --core");
    return NULL;
}

bool invocation_names_file(const struct invocation *invocation)
{
    return invocation->command->flags & COMMAND_OR_FILE && !invocation->from_monitor &&
           !process_choice_is_given(&invocation->processes) && !invocation->core &&
           !invocation->exe;
}

static struct error *check_watched(const struct invocation *invocation)
{
    if (process_choice_is_given(&invocation->processes) == (invocation->operand_count > 0))
        return error_new(ERROR_USAGE,
                         "name either processes with -p PID or --name NAME, or a program after --");
    return NULL;
}

static struct error *take_pid_operands(struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->operand_count; i++) {
        const char *word = invocation->operands[i];
        if (error_discard(process_choice_add_ids(&invocation->processes, word)))
            return error_new(
                ERROR_USAGE,
                "unexpected argument '%s'; give a name with --name, and a core file with --core",
                word);
    }
    invocation->operand_count = 0;
    return NULL;
}

static struct error *check_operands(const struct invocation *invocation)
{
    const struct command *command = invocation->command;
    if (invocation->operand_count < command->min_operands)
        return error_new(ERROR_USAGE, "an argument is missing");
    if (invocation->operand_count > command->max_operands)
        return error_new(ERROR_USAGE, "unexpected argument '%s'",
                         invocation->operands[command->max_operands]);
    return NULL;
}

/* `typed` has each word with its quotes. */
static void keep_operands(struct invocation *invocation, const UT_array *indexes, char **words,
                          char **typed)
{
    struct buffer text = { 0 };
    invocation->operands = (char **)xcalloc(utarray_len(indexes) + 1, sizeof(char *));
    const int *first = utarray_front(indexes);
    invocation->operands_follow_dashes = first && strcmp(words[*first - 1], "--") == 0;
    ARRAY_EACH(int, index, indexes) {
        invocation->operands[invocation->operand_count++] = words[*index];
        buffer_printf(&text, "%s%s", text.size ? " " : "", typed[*index]);
    }
    invocation->operand_text = buffer_take(&text);
}

static struct error *parse_words(struct invocation *invocation, int count, char **words,
                                 char **typed)
{
    const struct command *command = invocation->command;
    bool takes_target = command->flags & COMMAND_TAKES_TARGET && !invocation->from_monitor;
    bool watches = command->flags & COMMAND_WATCHES;
    invocation->chosen = ARRAY_OF(struct chosen_process);
    invocation->settings = xcalloc(1, command->settings_size);
    invocation->debug_dirs = ARRAY_OF(const char *);
    invocation->natvis_files = ARRAY_OF(const char *);

    const struct option_group groups[] = {
        { takes_target || watches ? process_options : NULL, &invocation->processes },
        { takes_target ? core_options : NULL, invocation },
        { command->options, invocation->settings },
        { command->flags & COMMAND_SHOWS_VALUES ? value_options : NULL, invocation },
        { command->flags & COMMAND_INSPECTS ? inspect_options : NULL, invocation },
        { help_options, invocation },
        { command->name ? NULL : version_options, invocation },
    };
    const struct option_syntax syntax = { groups, COUNT_OF(groups), command->program_operand,
                                          command->flags & COMMAND_DASHED_OPERANDS };
    AUTO_ARRAY UT_array indexes = ARRAY_OF(int);
    TRY(options_parse(&syntax, count, words, &indexes));
    keep_operands(invocation, &indexes, words, typed);

    if (invocation->help || invocation->version)
        return NULL;
    if (takes_target && command->flags & COMMAND_TAKES_PID)
        TRY(take_pid_operands(invocation));
    if (takes_target && !invocation_names_file(invocation))
        TRY(check_target(invocation));
    if (watches)
        TRY(check_watched(invocation));
    return check_operands(invocation);
}

struct error *invocation_parse(struct invocation *invocation, const struct command *command,
                               int count, char **words)
{
    *invocation = (struct invocation){ .command = command, .output = output_to_fd(STDOUT_FILENO) };
    return parse_words(invocation, count, words, words);
}

/* The closing quote for the one at `text`, or the end of the text. */
static const char *closing_quote(const char *text)
{
    const char *at = text + 1;
    while (*at && *at != *text)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

/* A word ends at a space that is outside quotes and brackets. */
static size_t word_length(const char *word)
{
    const char *at = word;
    for (int depth = 0; *at && (depth > 0 || !isspace((unsigned char)*at)); at += *at != 0) {
        if (*at == '"' || *at == '\'')
            at = closing_quote(at);
        else
            depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    return (size_t)(at - word);
}

/* Only quotes around a whole word go: those inside one, as in 'file.c'::x, are C's. */
static char *unquote(const char *word)
{
    const char *end = *word == '"' || *word == '\'' ? closing_quote(word) : "";
    if (!end[0] || end[1])
        return xstrdup(word);
    struct buffer text = { 0 };
    for (const char *at = word + 1; at < end; at++) {
        at += at[0] == '\\' && at[1] == *word;
        buffer_add_char(&text, *at);
    }
    return buffer_take(&text);
}

struct error *invocation_parse_line(struct invocation *invocation, const struct command *command,
                                    const char *line)
{
    *invocation = (struct invocation){
        .command = command,
        .from_monitor = true,
        .output = { .fd = -1 },
        .owned_words = ARRAY_OF(char *),
    };
    UT_array *words = &invocation->owned_words;
    char *word = xstrdup("monitor");
    utarray_push_back(words, (void *)&word);
    while (*(line += strspn(line, " \t\r\n\v\f"))) {
        word = xstrndup(line, word_length(line));
        utarray_push_back(words, (void *)&word);
        line += strlen(word);
    }

    /* The words as typed come first, then the same without their quotes. */
    int count = (int)utarray_len(words);
    for (int i = 0; i < count; i++) {
        word = unquote(*ARRAY_AT(char *, words, i));
        utarray_push_back(words, (void *)&word);
    }
    return parse_words(invocation, count, ARRAY_AT(char *, words, count),
                       ARRAY_AT(char *, words, 0));
}

struct error *invocation_run(struct invocation *invocation)
{
    struct error *error = NULL;
    if (invocation->help)
        help_add_command(&invocation->output.text, invocation->command, invocation->from_monitor);
    else if (invocation->version)
        buffer_add_text(&invocation->output.text, PACKAGE_STRING "\n");
    else
        error = invocation->command->run(invocation);
    invocation_close_session(invocation); /* A slow reader must not keep a process stopped. */

    struct error *write_error = output_flush(&invocation->output);
    if (!error)
        return write_error;
    error_free(write_error);
    return error;
}

void invocation_free(struct invocation *invocation)
{
    if (invocation->settings && invocation->command->free_settings)
        invocation->command->free_settings(invocation->settings);
    free(invocation->settings);
    free((void *)invocation->operands);
    free(invocation->operand_text);
    array_free(&invocation->debug_dirs);
    process_choice_free(&invocation->processes);
    array_free(&invocation->chosen);
    array_free(&invocation->natvis_files);
    buffer_free(&invocation->output.text);
    buffer_free(&invocation->error_detail);
    ARRAY_EACH(char *, word, &invocation->owned_words)
        free(*word);
    array_free(&invocation->owned_words);
}
