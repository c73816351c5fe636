#include "stub/dap/exceptions.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/signals.h"
#include "base/text.h"
#include "dwarf/source/names.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/request.h"
#include "stub/dap/run.h"
#include "stub/session/thrown.h"

/* These always stop the program. */
#define CRASH_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* The C library keeps 32 and 33 for its threads and timers. */
#define ROUTINE_SIGNALS                                                                        \
    (SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGCHLD) | \
     SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGIO) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT) |     \
     SIGNAL_BIT(32) | SIGNAL_BIT(33))

/* One for signals, or else a breakpoint in a language's runtime. */
static const struct filter {
    const char *name, *label, *description;
    bool is_default;
    uint64_t signals;
    const char *function;
    bool (*read)(struct frame *frame, struct thrown *thrown);
    const char *what; /* For the editor's user. */
} filters[] = {
    { "signals", "Signals", "SIGINT, SIGTERM, SIGPIPE, SIGUSR1 and the like. A crash always stops.",
      true, .signals = ~(CRASH_SIGNALS | ROUTINE_SIGNALS) },
    { "routine", "Routine signals", "Timers, SIGCHLD, SIGCONT, SIGIO, SIGURG and SIGWINCH.", false,
      .signals = ROUTINE_SIGNALS },
    { "cpp_throw", "C++: throw", "Each throw and rethrow, caught or not.", false, 0,
      "_Unwind_RaiseException", thrown_read_exception, "thrown" },
    { "cpp_catch", "C++: catch", "Each catch.", false, 0, "__cxa_begin_catch",
      thrown_read_exception, "caught" },
    { "rust_panic", "Rust: panic", "Each panic, caught or not.", true, 0, "rust_panic",
      thrown_read_panic, "raised" },
};

static const struct filter *filter_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(filters); i++) {
        if (strcmp(filters[i].name, name) == 0)
            return &filters[i];
    }
    return NULL;
}

json_t *exception_filters_json(void)
{
    json_t *array = json_array();
    for (const struct filter *filter = filters; filter < filters + COUNT_OF(filters); filter++) {
        bool has_types = filter->read == thrown_read_exception;
        json_array_append_new(
            array,
            json_pack("{s:s, s:s, s:s, s:b, s:b, s:s*}", "filter", filter->name, "label",
                      filter->label, "description", filter->description, "default",
                      filter->is_default, "supportsCondition", has_types, "conditionDescription",
                      has_types ? "Types, such as std::out_of_range, shop::*" : NULL));
    }
    return array;
}

/* Up to the first comma outside a template's arguments. */
static size_t glob_length(const char *types)
{
    size_t length = 0;
    for (int depth = 0; types[length] && (depth > 0 || types[length] != ','); length++)
        depth += (types[length] == '<') - (types[length] == '>');
    return length;
}

/* However either is spelled. A star after a space is a pointer's. */
static bool type_matches(const char *glob, const char *type)
{
    AUTO_FREE char *wanted = name_without_defaults(glob), *own = name_without_defaults(type);
    return !strcmp(wanted, own) || fnmatch(glob, type, 0) == 0 ||
           (!strstr(glob, " *") && fnmatch(wanted, own, 0) == 0);
}

/* `types` has globs between commas. A type that is unknown may be any of them. */
static bool is_wanted_type(const char *types, const char *type)
{
    bool has_any = false;
    for (const char *at = types ?: ""; type && *at; at += *at == ',') {
        at = text_skip_spaces(at);
        AUTO_FREE char *glob = xstrndup(at, glob_length(at));
        at += strlen(glob);
        if (*glob && type_matches(glob, type))
            return true;
        has_any |= *glob;
    }
    return !has_any;
}

static bool describe_thrown(const struct dap_breakpoint *breakpoint, struct frame *frame,
                            json_t **info)
{
    const struct filter *filter = filter_named(json_get_text(breakpoint->wish, "filterId"));
    CLEANUP(thrown_free) struct thrown thrown = { 0 };
    if (!filter->read(frame, &thrown) ||
        !is_wanted_type(json_get_text(breakpoint->wish, "types"), thrown.type))
        return false;
    const char *type = thrown.type ?: "exception";
    AUTO_FREE char *plain = xasprintf("%s was %s", type, filter->what);
    json_t *details = json_object();
    json_set_text(details, "typeName", thrown.type);
    json_set_text(details, "message", thrown.message);
    *info = json_pack("{s:s, s:o}", "breakMode", "always", "details", details);
    json_set_text(*info, "exceptionId", type);
    json_set_text(*info, "description", thrown.message ?: plain);
    return true;
}

static struct error *parse_filter(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    const char *function = filter_named(json_get_text(wish, "filterId"))->function;
    breakpoint->probe.where =
        (struct where){ WHERE_FUNCTION, xstrdup(function), xstrdup(function), .is_runtime = true };
    return NULL;
}

/* `options` are ExceptionFilterOptions. An editor may remember the filters of another adapter, so
 * an unknown one is no error. */
static struct error *choose_filters(struct editor *editor, const json_t *options, json_t *results)
{
    static const struct breakpoint_kind kind = { "exception", parse_filter, describe_thrown };
    json_auto_t *wishes = json_array();
    editor->stopping_signals = CRASH_SIGNALS;
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *option = json_array_get(options, i);
        const struct filter *filter = filter_named(json_get_text(option, "filterId"));
        json_array_append_new(results, json_pack("{s:b}", "verified", filter != NULL));
        editor->stopping_signals |= filter ? filter->signals : 0;
        if (filter && filter->function)
            json_array_append_new(wishes, json_pack("{s:s, s:s*}", "filterId", filter->name,
                                                    "types", json_get_text(option, "condition")));
    }
    run_apply_policy(editor);
    return breakpoints_replace(editor, &kind, "", wishes, NULL);
}

static void add_option(json_t *options, const char *name)
{
    json_array_append_new(options, json_pack("{s:s*}", "filterId", name));
}

void exceptions_begin(struct editor *editor)
{
    json_auto_t *options = json_array();
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (filters[i].is_default)
            add_option(options, filters[i].name);
    }
    error_free(choose_filters(editor, options, NULL));
}

static const char *signal_meaning(int signal)
{
    return sigdescr_np(signal) ?: "Real-time signal";
}

void signal_describe(json_t *body, int signal)
{
    AUTO_FREE char *name = signal_name(signal);
    AUTO_FREE char *description = xasprintf("%s, %s", name, signal_meaning(signal));
    json_set_text(body, "text", name);
    json_set_text(body, "description", description);
}

/* The response has those of `filters` first. */
static struct error *set_exception_breakpoints(struct editor *editor, json_t *arguments,
                                               json_t *body)
{
    json_t *names = NULL, *with_conditions = NULL, *results = json_array();
    json_object_set_new(body, "breakpoints", results);
    TRY(DAP_READ(arguments, OPTIONAL("filters", &names),
                 OPTIONAL("filterOptions", &with_conditions)));
    json_auto_t *options = json_array();
    for (size_t i = 0; i < json_array_size(names); i++)
        add_option(options, json_string_value(json_array_get(names, i)));
    json_array_extend(options, with_conditions);
    return choose_filters(editor, options, results);
}

static bool find_fault_address(const struct editor *editor, uint64_t *address)
{
    int signal = editor->event.signal;
    siginfo_t info;
    if ((signal != SIGSEGV && signal != SIGBUS) || !editor_has_process(editor) ||
        error_discard(program_read_siginfo(editor->program, editor->event.tid, &info)) ||
        info.si_code <= 0 || info.si_code == SI_KERNEL)
        return false;
    *address = (uintptr_t)info.si_addr;
    return true;
}

static struct error *exception_info(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t tid = 0, address;
    TRY(DAP_READ(arguments, REQUIRED("threadId", &tid)));
    const struct event *event = &editor->event;
    if (editor->thrown && tid == (uint64_t)event->tid) {
        json_object_update(body, editor->thrown);
        return NULL;
    }
    if (event->kind != EVENT_SIGNAL || tid != (uint64_t)event->tid)
        return error_new(ERROR_NOT_FOUND,
                         "the thread has not stopped for a signal or an exception");
    AUTO_FREE char *name = signal_name(event->signal);
    AUTO_BUFFER struct buffer description = { 0 };
    buffer_add_text(&description, signal_meaning(event->signal));
    if (find_fault_address(editor, &address))
        buffer_printf(&description, " at address 0x%jx", (uintmax_t)address);
    json_set_text(body, "exceptionId", name);
    json_set_text(body, "description", description.data);
    json_set_text(body, "breakMode", "always");
    return NULL;
}

const struct request_row exception_requests[] = {
    { "setExceptionBreakpoints",
      0,
      set_exception_breakpoints,
      { "supportsExceptionFilterOptions" } },
    { "exceptionInfo", REQUEST_NEEDS_STOP, exception_info, { "supportsExceptionInfoRequest" } },
    { 0 },
};
