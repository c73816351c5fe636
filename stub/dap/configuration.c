#include "stub/dap/configuration.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "protocol/dap/message.h"

enum side {
    SIDE_BUILT,
    SIDE_EDITOR,
};

struct path_mapping {
    const char *prefixes[2]; /* By side. */
};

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

static bool add_mapping(struct configuration *configuration, const char *built,
                        const json_t *editor)
{
    struct path_mapping mapping = { { built, json_string_value(editor) } };
    utarray_push_back(&configuration->source_map, &mapping);
    return built && json_is_string(editor);
}

/* Other adapters have made both forms familiar. */
static struct error *read_source_map(struct configuration *configuration)
{
    json_t *map = json_object_get(configuration->arguments, "sourceMap"), *value;
    bool is_valid = !map || json_is_null(map) || json_is_object(map) || json_is_array(map);
    const char *key;
    json_object_foreach(map, key, value) is_valid &= add_mapping(configuration, key, value);
    for (size_t i = 0; (value = json_array_get(map, i)); i++)
        is_valid &= add_mapping(configuration, json_string_value(json_array_get(value, 0)),
                                json_array_get(value, 1));
    return is_valid ? NULL
                    : error_new(ERROR_INVALID, "'sourceMap' must be {\"BUILT\": \"EDITOR'S\"} or "
                                               "[[\"BUILT\", \"EDITOR'S\"]], with directories");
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

static struct error *read_launch(struct configuration *configuration)
{
    struct launch *launch = &configuration->launch;
    json_t *words = NULL;
    TRY(DAP_READ(configuration->arguments, REQUIRED("program", &launch->program),
                 OPTIONAL("args", &words), OPTIONAL("cwd", &launch->directory)));
    TRY(read_strings(words, "args", &configuration->words));
    utarray_extend_back(&configuration->words);
    launch->arguments = ARRAY_AT(char *, &configuration->words, 0);
    launch->disable_randomization = true;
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

static struct error *read_all(struct configuration *configuration, bool launches)
{
    TRY(DAP_READ(configuration->arguments,
                 OPTIONAL("stopOnEntry", &configuration->stops_on_entry)));
    TRY(launches ? read_launch(configuration) : read_attach(configuration));
    TRY(read_file_search(configuration));
    return read_source_map(configuration);
}

struct error *configuration_parse(json_t *arguments, bool launches, struct configuration **result)
{
    struct configuration *configuration = NEW(struct configuration);
    *configuration = (struct configuration){
        .arguments = json_incref(arguments),
        .words = ARRAY_OF(const char *),
        .debug_dirs = ARRAY_OF(const char *),
        .environment = ARRAY_OF(char *),
        .source_map = ARRAY_OF(struct path_mapping),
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
    array_free(&configuration->source_map);
    free(configuration->program_path);
    json_decref(configuration->arguments);
    free(configuration);
}

static int length_without_slashes(const char *directory)
{
    size_t length = strlen(directory);
    while (length > 0 && directory[length - 1] == '/')
        length--;
    return (int)length;
}

/* The longest prefix that is whole components wins. */
static char *map_path(const struct configuration *configuration, const char *path, enum side from)
{
    const char *replacement = NULL;
    int replaced = -1;
    ARRAY_EACH(const struct path_mapping, mapping, &configuration->source_map) {
        int length = length_without_slashes(mapping->prefixes[from]);
        if (length > replaced && strncmp(path, mapping->prefixes[from], (size_t)length) == 0 &&
            (path[length] == '/' || !path[length])) {
            replaced = length;
            replacement = mapping->prefixes[!from];
        }
    }
    if (!replacement)
        return xstrdup(path);
    return xasprintf("%.*s%s", length_without_slashes(replacement), replacement, path + replaced);
}

/* An editor takes a/../b for another file than b. */
char *configuration_editor_path(const struct configuration *configuration, const char *path)
{
    AUTO_FREE char *tidy = path_without_dots(path);
    return map_path(configuration, tidy, SIDE_BUILT);
}

char *configuration_built_path(const struct configuration *configuration, const char *path)
{
    return map_path(configuration, path, SIDE_EDITOR);
}
