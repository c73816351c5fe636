/* Option tables, and the one parser that reads them. */
#pragma once

#include "base/containers.h"
#include "base/error.h"

/* A second value for a plain option, or a second list of words, is refused. For the other forms,
 * the setter gets each value, and must keep it or refuse it. */
enum option_form {
    OPTION_PLAIN,          /* --name, or --name VALUE if the row names an argument */
    OPTION_REPEATED,       /* --name VALUE, any number of times */
    OPTION_OPTIONAL_VALUE, /* --name[=VALUE]; the setter gets NULL without one */
    OPTION_WORDS,          /* --name WORD... --; the setter is called for each word */
};

/* A table ends with a zeroed row. */
struct option_row {
    const char *name;     /* Without the dashes. */
    const char *argument; /* As the help names it; NULL for a flag. */
    const char *help;     /* Whole sentences. */

    /* Stores `value` in `field`, which lies `offset` bytes into the settings: with offset 0, a
     * setter sees them whole. `value` lasts as long as the words parsed. */
    struct error *(*set)(void *field, const char *value);
    size_t offset;

    char letter; /* The short form, or 0. */
    enum option_form form;
};

/* Setters, by the type of their field. */
struct error *option_set_true(void *field, const char *value);    /* bool */
struct error *option_set_false(void *field, const char *value);   /* bool */
struct error *option_set_text(void *field, const char *value);    /* const char * */
struct error *option_add_text(void *field, const char *value);    /* UT_array of const char * */
struct error *option_set_count(void *field, const char *value);   /* uint64_t, from 1 up */
struct error *option_set_id(void *field, const char *value);      /* pid_t, from 1 up */
struct error *option_set_seconds(void *field, const char *value); /* uint64_t, in nanoseconds */
struct error *option_allow_peers(void *field, const char *value); /* struct access_policy */
struct error *option_log_packets(void *field, const char *value); /* none; the value is a file */

/* A row for each command that uses the cache on disk. It needs no field. */
struct error *option_turn_off_cache(void *field, const char *value);
#define OPTION_NO_CACHE \
    { "no-cache", NULL, "Neither read nor write the cache on disk.", .set = option_turn_off_cache }

/* A table and the object that it fills in. */
struct option_group {
    const struct option_row *rows;
    void *settings;
};

struct option_syntax {
    const struct option_group *groups;
    size_t group_count;
    size_t program_operand; /* Which operand, from 1, ends the options as "--" does; 0 for none. */
    bool dashed_operands;   /* "-x" is an operand unless x is an option's letter. */
};

/* Parses words[1] to words[count - 1], options and operands in any order, and appends the index
 * of each operand to `operands` (int). Errors are ERROR_USAGE. Not for two threads at once. */
MUST_USE struct error *options_parse(const struct option_syntax *syntax, int count, char **words,
                                     UT_array *operands);
