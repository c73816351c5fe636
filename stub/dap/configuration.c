#include "stub/dap/configuration.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/text.h"
#include "protocol/dap/message.h"

static struct error *read_strings(const json_t *array, const char *key, UT_array *strings)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return error_new(ERROR_INVALID, "'%s' must be an array of strings", key);
        utarray_push_back(strings, (void *)&text);
    }
    return NULL;
}

static struct error *read_file_search(struct configuration *configuration)
{
    struct file_search *search = &configuration->search;
    json_t *directories = NULL;
    TRY(DAP_READ(configuration->arguments, OPTIONAL("sysroot", &search->sysroot),
                 OPTIONAL("debugDirs", &directories)));
    TRY(read_strings(directories, "debugDirs", &configuration->debug_dirs));
    search->debug_dirs = (const char *const *)utarray_front(&configuration->debug_dirs);
    search->debug_dir_count = utarray_len(&configuration->debug_dirs);
    for (size_t i = 0; i < search->debug_dir_count; i++)
        TRY(path_require_directory("'debugDirs' names", search->debug_dirs[i]));
    return path_require_directory("'sysroot' names", search->sysroot);
}

/* Turns ["NAME=VALUE"] and [{"name": NAME, "value": VALUE}] into an object. */
static struct error *gather_variables(json_t *given, json_t *variables)
{
    if (!given || json_is_null(given) || json_object_update(variables, given) == 0)
        return NULL;
    bool is_valid = json_is_array(given);
    json_t *item;
    for (size_t i = 0; is_valid && (item = json_array_get(given, i)); i++) {
        const char *text = json_string_value(item), *equals = text ? strchr(text, '=') : NULL;
        AUTO_FREE char *name = equals ? xstrndup(text, (size_t)(equals - text)) : NULL;
        is_valid =
            name ? json_object_set_new(variables, name, json_string(equals + 1)) == 0
                 : json_object_set(variables, json_string_value(json_object_get(item, "name")),
                                   json_object_get(item, "value")) == 0;
    }
    return is_valid ? NULL : error_new(ERROR_INVALID, "'env' must be {\"NAME\": \"VALUE\"}");
}

/* dwstub's own environment with these changes, where null removes a variable. */
static struct error *read_environment(struct configuration *configuration)
{
    json_auto_t *variables = json_object();
    TRY(gather_variables(json_object_get(configuration->arguments, "env"), variables));
    for (char **inherited = environ; *inherited; inherited++) {
        AUTO_FREE char *name = xstrndup(*inherited, strcspn(*inherited, "="));
        char *copy = json_object_get(variables, name) ? NULL : xstrdup(*inherited);
        if (copy)
            utarray_push_back(&configuration->environment, (void *)&copy);
    }
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
    {
        if (json_is_null(value))
            continue;
        if (!json_is_string(value))
            return error_new(ERROR_INVALID, "'env' must give %s a string, or null", name);
        char *variable = xasprintf("%s=%s", name, json_string_value(value));
        utarray_push_back(&configuration->environment, (void *)&variable);
    }
    utarray_extend_back(&configuration->environment);
    configuration->launch.environment = ARRAY_AT(char *, &configuration->environment, 0);
    return NULL;
}

static struct error *read_console(struct configuration *configuration)
{
    const char *console = "internalConsole";
    bool wants_terminal = false;
    TRY(DAP_READ(configuration->arguments, OPTIONAL("console", &console),
                 OPTIONAL("runInTerminal", &wants_terminal),
                 OPTIONAL("stdin", &configuration->input_path)));
    if (strcmp(console, "externalTerminal") == 0)
        configuration->terminal_kind = "external";
    else if (strcmp(console, "integratedTerminal") == 0 || wants_terminal)
        configuration->terminal_kind = "integrated";
    else if (strcmp(console, "internalConsole") != 0)
        return error_new(ERROR_INVALID, "'console' must be 'internalConsole', "
                                        "'integratedTerminal' or 'externalTerminal'");
    return NULL;
}

static struct error *read_launch(struct configuration *configuration)
{
    struct launch *launch = &configuration->launch;
    json_t *words = NULL;
    TRY(DAP_READ(configuration->arguments, REQUIRED("program", &launch->program),
                 OPTIONAL("args", &words), OPTIONAL("cwd", &launch->directory),
                 OPTIONAL("noDebug", &configuration->only_runs)));
    TRY(read_console(configuration));
    TRY(read_strings(words, "args", &configuration->words));
    utarray_extend_back(&configuration->words);
    launch->arguments = ARRAY_AT(char *, &configuration->words, 0);
    launch->disable_randomization = !configuration->only_runs;
    if (launch->directory && !*launch->directory)
        launch->directory = NULL;
    TRY(path_require_directory("'cwd' names", launch->directory));

    /* Where dwstub was started is seldom known to an editor's user. */
    if (launch->directory && launch->program[0] != '/') {
        configuration->program_path = xasprintf("%s/%s", launch->directory, launch->program);
        if (access(configuration->program_path, X_OK) == 0)
            launch->program = configuration->program_path;
    }
    return read_environment(configuration);
}

/* A process that the user picks or types reaches the adapter as a string. */
static struct error *read_attach(struct configuration *configuration)
{
    TRY(DAP_READ(configuration->arguments, OPTIONAL("coreFile", &configuration->core),
                 OPTIONAL("program", &configuration->launch.program)));
    const json_t *pid = json_object_get(configuration->arguments, "pid");
    configuration->kind = configuration->core ? START_CORE : START_ATTACH;
    if (!configuration->core == (!pid || json_is_null(pid)))
        return error_new(ERROR_INVALID, "attach takes either 'pid' or 'coreFile'");
    if (configuration->core)
        return NULL;
    AUTO_FREE char *text =
        json_is_string(pid) ? xstrdup(json_string_value(pid)) : json_dumps(pid, JSON_ENCODE_ANY);
    return error_wrap(text_parse_id(text, &configuration->pid), "in 'pid'");
}

static struct error *read_foreign_code(struct configuration *configuration)
{
    json_t *patterns = NULL;
    TRY(DAP_READ(configuration->arguments,
                 OPTIONAL("justMyCode", &configuration->foreign.has_libraries),
                 OPTIONAL("skip", &patterns)));
    return read_strings(patterns, "skip", &configuration->foreign.patterns);
}

/* One, or an array. */
static struct error *read_natvis_files(struct configuration *configuration)
{
    const char *path =
        json_string_value(json_object_get(configuration->arguments, "visualizerFile"));
    json_t *paths = NULL;
    if (!path)
        TRY(DAP_READ(configuration->arguments, OPTIONAL("visualizerFile", &paths)));
    else if (*path)
        utarray_push_back(&configuration->natvis_files, (const void *)&path);
    return read_strings(paths, "visualizerFile", &configuration->natvis_files);
}

static struct error *read_all(struct configuration *configuration, bool launches)
{
    configuration->follows_forks = launches;
    TRY(DAP_READ(configuration->arguments, OPTIONAL("stopOnEntry", &configuration->stops_on_entry),
                 OPTIONAL("followForks", &configuration->follows_forks)));
    TRY(launches ? read_launch(configuration) : read_attach(configuration));
    TRY(read_file_search(configuration));
    TRY(read_foreign_code(configuration));
    TRY(read_natvis_files(configuration));
    source_map_note_opened(&configuration->source_map, configuration->launch.directory);
    return source_map_read(&configuration->source_map,
                           json_object_get(configuration->arguments, "sourceMap"));
}

struct error *configuration_parse(json_t *arguments, bool launches, struct configuration **result)
{
    struct configuration *configuration = NEW(struct configuration);
    *configuration = (struct configuration){
        .arguments = json_incref(arguments),
        .words = ARRAY_OF(const char *),
        .debug_dirs = ARRAY_OF(const char *),
        .natvis_files = ARRAY_OF(const char *),
        .environment = ARRAY_OF(char *),
        .source_map = source_map_empty(),
        .foreign.patterns = ARRAY_OF(const char *),
        .foreign.has_libraries = true,
    };
    struct error *error = read_all(configuration, launches);
    if (error)
        configuration_free(TAKE(configuration));
    *result = configuration;
    return error;
}

void configuration_free(struct configuration *configuration)
{
    if (!configuration)
        return;
    ARRAY_EACH(char *, variable, &configuration->environment)
        free(*variable);
    array_free(&configuration->environment);
    array_free(&configuration->words);
    array_free(&configuration->debug_dirs);
    array_free(&configuration->natvis_files);
    source_map_free(&configuration->source_map);
    array_free(&configuration->foreign.patterns);
    free(configuration->program_path);
    json_decref(configuration->arguments);
    free(configuration);
}

/* Each ends with a NULL. */
static const char *const launch_keys[] = { "args",    "cwd",           "env",   "console",
                                           "noDebug", "runInTerminal", "stdin", NULL };
static const char *const attach_keys[] = { "pid", "coreFile", "parentAdapter", NULL };
static const char *const common_keys[] = { "program",     "stopOnEntry",    "sourceMap", "sysroot",
                                           "debugDirs",   "justMyCode",     "skip",      "adapter",
                                           "followForks", "visualizerFile", NULL };

/* Editors pass their own on. */
static const char *const editors_keys[] = { "name",
                                            "type",
                                            "request",
                                            "noDebug",
                                            "preLaunchTask",
                                            "postDebugTask",
                                            "presentation",
                                            "internalConsoleOptions",
                                            "debugServer",
                                            "linux",
                                            "osx",
                                            "windows",
                                            "serverReadyAction",
                                            "suppressMultipleSessionWarning",
                                            NULL };

/* What other adapters call the same thing. */
static const char *const synonyms[][2] = {
    { "stopAtEntry", "stopOnEntry" },
    { "stopAtBeginningOfMainSubprogram", "stopOnEntry" },
    { "environment", "env" },
    { "sourceFileMap", "sourceMap" },
    { "processId", "pid" },
    { "coreDumpPath", "coreFile" },
    { "terminal", "console" },
    { "externalConsole", "console" },
    { "stdio", "stdin" },
    { "arguments", "args" },
};

static bool is_among(const char *const *keys, struct suggestions *near)
{
    for (; *keys; keys++) {
        if (strcmp(*keys, near->typed) == 0)
            return true;
        suggestions_offer(near, *keys);
    }
    return false;
}

char *configuration_check_key(const struct configuration *configuration, const char *key)
{
    bool launches = configuration->kind == START_LAUNCH;
    struct suggestions near = { .typed = key }, unused = near;
    if (key[0] == '_' || is_among(editors_keys, &unused) || is_among(common_keys, &near) ||
        is_among(launches ? launch_keys : attach_keys, &near))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (strcmp(synonyms[i][0], key) == 0)
            near = (struct suggestions){ key, { synonyms[i][1] }, .count = 1 };
    }
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return xasprintf("%s has no setting '%.80s'%s", launches ? "launch" : "attach", key, hint);
}
