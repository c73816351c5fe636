#include "stub/cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/cache.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/suggest.h"
#include "base/text.h"
#include "stub/io/access.h"

#define MAX_SECONDS 1e9

struct error *option_set_true(void *field, const char *value UNUSED)
{
    *(bool *)field = true;
    return NULL;
}

struct error *option_set_false(void *field, const char *value UNUSED)
{
    *(bool *)field = false;
    return NULL;
}

struct error *option_turn_off_cache(void *field UNUSED, const char *value UNUSED)
{
    cache_set_limit(0);
    return NULL;
}

struct error *option_set_text(void *field, const char *value)
{
    *(const char **)field = value;
    return NULL;
}

struct error *option_add_text(void *field, const char *value)
{
    UT_array *texts = field;
    texts->icd.sz = sizeof value; /* Settings start zeroed. */
    utarray_push_back(texts, (const void *)&value);
    return NULL;
}

struct error *option_set_count(void *field, const char *value)
{
    long long number;
    if (!text_parse_positive(value, LLONG_MAX, &number))
        return error_new(ERROR_USAGE, "'%s' is not a whole number from 1 up", value);
    *(uint64_t *)field = (uint64_t)number;
    return NULL;
}

struct error *option_allow_peers(void *field, const char *value)
{
    return access_allow(field, value);
}

struct error *option_log_packets(void *field UNUSED, const char *value)
{
    log_enable(LOG_REMOTE, true);
    return log_set_debug_file(value);
}

struct error *option_set_id(void *field, const char *value)
{
    return text_parse_id(value, field);
}

/* In seconds; 0 for what is no unit. */
static double unit_of_time(const char *name)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {
        { "", 1 },   { "s", 1 },    { "sec", 1 },  { "ms", 1e-3 }, { "us", 1e-6 },
        { "m", 60 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 },
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t length = strlen(units[i].name);
        if (!strncasecmp(name, units[i].name, length) && text_is_blank(name + length))
            return units[i].seconds;
    }
    return 0;
}

struct error *option_set_seconds(void *field, const char *value)
{
    char *unit;
    double seconds = strtod(value, &unit);
    seconds *= unit_of_time(unit + strspn(unit, " "));
    if (!(seconds > 0 && seconds <= MAX_SECONDS))
        return error_new(ERROR_USAGE, "'%s' is not a time above 0, such as 2.5, 500ms, 30s or 2m",
                         value);
    *(uint64_t *)field = MAX((uint64_t)(seconds * (double)NS_PER_S), 1);
    return NULL;
}

/* getopt_long returns this plus the index of the option's binding. */
enum {
    FIRST_LONG_CODE = 256
};

struct binding {
    const struct option_row *row;
    void *field;
    const char *value; /* The last that was given, or NULL. */
};

struct parser {
    UT_array bindings;     /* struct binding */
    UT_array long_options; /* struct option */
    struct buffer letters;
    int count;
    char **words;
};

static void parser_free(struct parser *parser)
{
    array_free(&parser->bindings);
    array_free(&parser->long_options);
    buffer_free(&parser->letters);
}

static void add_group(struct parser *parser, const struct option_group *group)
{
    for (const struct option_row *row = group->rows; row && row->name; row++) {
        struct binding binding = { row, .field = (char *)group->settings + row->offset };
        struct option option = { .name = row->name,
                                 .val = FIRST_LONG_CODE + (int)utarray_len(&parser->bindings) };
        if (row->form == OPTION_OPTIONAL_VALUE)
            option.has_arg = optional_argument;
        else if (row->form != OPTION_WORDS && row->argument)
            option.has_arg = required_argument;
        utarray_push_back(&parser->bindings, &binding);
        utarray_push_back(&parser->long_options, &option);
        if (row->letter)
            buffer_printf(&parser->letters, "%c%s", row->letter, row->argument ? ":" : "");
    }
}

static struct binding *binding_for(const struct parser *parser, int code)
{
    if (code >= FIRST_LONG_CODE)
        return ARRAY_AT(struct binding, &parser->bindings, code - FIRST_LONG_CODE);
    ARRAY_EACH(struct binding, binding, &parser->bindings)
        if (code && binding->row->letter == code)
            return binding;
    return NULL;
}

static struct error *unknown_option(const struct parser *parser, const char *word)
{
    const char *start = word + strspn(word, "-");
    AUTO_FREE char *name = xstrndup(start, strcspn(start, "="));
    struct suggestions near = { .typed = name };
    struct suggestions longer = { 0 };
    ARRAY_EACH(struct binding, binding, &parser->bindings) {
        const char *known = binding->row->name;
        suggestions_offer(&near, known);
        if (!strncmp(known, name, strlen(name)) && longer.count < SUGGESTION_MAX_COUNT)
            longer.names[longer.count++] = known;
    }
    AUTO_FREE char *hint = suggestions_text(longer.count ? &longer : &near, "--");
    return error_new(ERROR_USAGE, "unknown option '%s'%s", word, hint);
}

static struct error *apply(struct binding *binding, const char *value)
{
    if (binding->row->form == OPTION_PLAIN && binding->value && strcmp(binding->value, value) != 0)
        return error_new(ERROR_USAGE, "--%s is given twice, as '%s' and '%s'; choose one",
                         binding->row->name, binding->value, value);
    binding->value = value;
    struct error *error = binding->row->set(binding->field, value);
    if (error)
        error->kind = ERROR_USAGE;
    return error_wrap(error, "--%s", binding->row->name);
}

static struct error *apply_words(const struct parser *parser, struct binding *binding)
{
    if (binding->value)
        return error_new(ERROR_USAGE, "--%s is given twice; choose one", binding->row->name);
    int first = optind;
    for (; optind < parser->count && strcmp(parser->words[optind], "--") != 0; optind++)
        TRY(apply(binding, parser->words[optind]));
    if (optind == first || optind == parser->count)
        return error_new(ERROR_USAGE, "--%s needs %s, ended by '--'", binding->row->name,
                         binding->row->argument);
    optind++;
    return NULL;
}

static struct error *parse_option(const struct parser *parser)
{
    const char *word = parser->words[optind];
    int code = getopt_long(parser->count, parser->words, parser->letters.data,
                           ARRAY_AT(struct option, &parser->long_options, 0), NULL);
    struct binding *binding = binding_for(parser, code == '?' || code == ':' ? optopt : code);
    if (!binding)
        return unknown_option(parser, word);
    if (code == ':')
        return error_new(ERROR_USAGE, "%s needs a value: %s", word, binding->row->argument);
    if (code == '?')
        return error_new(ERROR_USAGE, "--%s takes no value after '='", binding->row->name);
    return binding->row->form == OPTION_WORDS ? apply_words(parser, binding)
                                              : apply(binding, optarg);
}

static bool is_operand(const struct option_syntax *syntax, const struct parser *parser,
                       const char *word)
{
    if (word[0] != '-' || !word[1])
        return true;
    if (!syntax->dashed_operands || word[1] == '-')
        return false;
    return !binding_for(parser, word[1]) || (word[2] && !isdigit((unsigned char)word[2]));
}

struct error *options_parse(const struct option_syntax *syntax, int count, char **words,
                            UT_array *operands)
{
    CLEANUP(parser_free)
    struct parser parser = { ARRAY_OF(struct binding), ARRAY_OF(struct option), .count = count,
                             .words = words };
    buffer_add_text(&parser.letters, "+:"); /* Keep the words' order, and print nothing. */
    for (size_t i = 0; i < syntax->group_count; i++)
        add_group(&parser, &syntax->groups[i]);
    utarray_extend_back(&parser.long_options);

    /* getopt forgets an earlier parse only when it is called with optind at 0. */
    optind = 0;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it is given no word to read.
    getopt(1, words, parser.letters.data);

    bool options_ended = false;
    while (optind < count) {
        if (options_ended || is_operand(syntax, &parser, words[optind])) {
            utarray_push_back(operands, &optind);
            optind++;
            options_ended |= utarray_len(operands) == syntax->program_operand;
        } else if (!strcmp(words[optind], "--")) {
            optind++;
            options_ended = true;
        } else {
            TRY(parse_option(&parser));
        }
    }
    return NULL;
}
