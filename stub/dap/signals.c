#include "stub/dap/signals.h"

#include "base/alloc.h"
#include "base/signals.h"
#include "stub/dap/request.h"
#include "stub/dap/run.h"

/* These always stop the program. */
#define CRASH_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* The C library keeps 32 and 33 for its threads and timers. */
#define ROUTINE_SIGNALS                                                                        \
    (SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGCHLD) | \
     SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGIO) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT) |     \
     SIGNAL_BIT(32) | SIGNAL_BIT(33))

static const struct signal_filter {
    const char *name, *label, *description;
    uint64_t signals;
    bool is_default;
} filters[] = {
    { "signals", "Signals", "SIGINT, SIGTERM, SIGPIPE, SIGUSR1 and the like. A crash always stops.",
      ~(CRASH_SIGNALS | ROUTINE_SIGNALS), true },
    { "routine", "Routine signals", "Timers, SIGCHLD, SIGCONT, SIGIO, SIGURG and SIGWINCH.",
      ROUTINE_SIGNALS, false },
};

uint64_t signals_stopping_by_default(void)
{
    uint64_t signals = CRASH_SIGNALS;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        signals |= filters[i].is_default ? filters[i].signals : 0;
    return signals;
}

json_t *signal_filters_json(void)
{
    json_t *array = json_array();
    for (const struct signal_filter *filter = filters; filter < filters + COUNT_OF(filters);
         filter++)
        json_array_append_new(array, json_pack("{s:s, s:s, s:s, s:b}", "filter", filter->name,
                                               "label", filter->label, "description",
                                               filter->description, "default", filter->is_default));
    return array;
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

/* An editor may remember the filters of another adapter, so an unknown one is no error. */
static struct error *set_exception_breakpoints(struct editor *editor, json_t *arguments,
                                               json_t *body)
{
    json_t *names = NULL, *name, *results = json_array();
    json_object_set_new(body, "breakpoints", results);
    TRY(DAP_READ(arguments, OPTIONAL("filters", &names)));
    editor->stopping_signals = CRASH_SIGNALS;
    for (size_t i = 0; (name = json_array_get(names, i)); i++) {
        uint64_t signals = 0;
        for (size_t j = 0; j < COUNT_OF(filters); j++) {
            if (strcmp(filters[j].name, json_string_value(name) ?: "") == 0)
                signals = filters[j].signals;
        }
        editor->stopping_signals |= signals;
        json_array_append_new(results, json_pack("{s:b}", "verified", signals != 0));
    }
    run_apply_policy(editor);
    return NULL;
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
    if (event->kind != EVENT_SIGNAL || tid != (uint64_t)event->tid)
        return error_new(ERROR_NOT_FOUND, "the thread has not stopped for a signal");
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

const struct request_row signal_requests[] = {
    { "setExceptionBreakpoints", .handle = set_exception_breakpoints },
    { "exceptionInfo", REQUEST_NEEDS_STOP, exception_info, { "supportsExceptionInfoRequest" } },
    { 0 },
};
