#include "stub/cli/processes.h"

#include <regex.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"
#include "stub/linux/refusal.h"

enum {
    KEPT_NAME_LENGTH = 15 /* The kernel cuts a process's name there. */
};

/* Spaces and line ends separate ids too, as in -p "$(pidof nginx)". */
struct error *process_choice_add_ids(void *choice, const char *list)
{
    static const char separators[] = ", \t\r\n";
    UT_array *ids = &((struct process_choice *)choice)->ids;
    ids->icd.sz = sizeof(pid_t);
    const char *at = list + strspn(list, separators);
    do {
        AUTO_FREE char *word = xstrndup(at, strcspn(at, separators));
        pid_t id;
        TRY(text_parse_id(word, &id));
        utarray_push_back(ids, &id);
        at += strlen(word);
        at += strspn(at, separators);
    } while (*at);
    return NULL;
}

#define FIELD(name) .offset = offsetof(struct process_choice, name)

const struct option_row process_options[] = {
    { "pid", "PID[,PID...]", "These processes, or those of these threads. Repeatable.",
      process_choice_add_ids, .letter = 'p', .form = OPTION_REPEATED },
    { "name", "NAME", "Every process of this name, as pgrep -x matches it. Repeatable.",
      option_add_text, FIELD(names), .form = OPTION_REPEATED },
    { "children", NULL, "Their children too, and theirs.", option_set_true, FIELD(children) },
    { 0 },
};

bool process_choice_is_given(const struct process_choice *choice)
{
    return utarray_len(&choice->ids) || utarray_len(&choice->names);
}

bool process_choice_is_plural(const struct process_choice *choice)
{
    return utarray_len(&choice->ids) > 1 || utarray_len(&choice->names) || choice->children;
}

void process_choice_free(struct process_choice *choice)
{
    array_free(&choice->ids);
    array_free(&choice->names);
}

static void note_living(void *lives, pid_t tid)
{
    struct procfs_stat stat;
    if (!*(bool *)lives)
        *(bool *)lives = procfs_read_stat(tid, &stat) && stat.state != 'Z' && stat.state != 'X' &&
                         !stat.is_exiting;
}

bool process_has_gone(pid_t pid)
{
    bool lives = false;
    procfs_each_thread(pid, note_living, &lives);
    return !lives;
}

struct known_process {
    pid_t pid;
    struct procfs_stat stat; /* Zeroed for one that was only given by id. */
    bool is_chosen;
    struct known_process *children, *prev, *next;
    UT_hash_handle hh;
};

static void known_free(struct known_process **known)
{
    HASH_FREE_ALL(*known, free);
}

static struct known_process *find(struct known_process *known, pid_t pid)
{
    struct known_process *process;
    HASH_FIND_INT(known, &pid, process);
    return process;
}

static struct known_process *add(struct known_process **known, pid_t pid)
{
    struct known_process *process = NEW(struct known_process);
    process->pid = pid;
    HASH_ADD_INT(*known, pid, process);
    return process;
}

static void list_processes(struct known_process **known)
{
    AUTO_ARRAY UT_array pids = procfs_list(0, NULL);
    ARRAY_EACH(pid_t, pid, &pids) {
        struct procfs_stat stat;
        if (*pid != getpid() && procfs_read_stat(*pid, &stat) && !stat.is_of_kernel &&
            (stat.state != 'Z' || !process_has_gone(*pid)))
            add(known, *pid)->stat = stat;
    }
    for (struct known_process *process = *known; process; process = process->hh.next) {
        struct known_process *parent = find(*known, process->stat.parent);
        if (parent)
            DL_APPEND(parent->children, process);
    }
}

static void choose(struct known_process *process, bool was_found, UT_array *chosen)
{
    struct chosen_process entry = { process->pid, was_found };
    if (!process->is_chosen)
        utarray_push_back(chosen, &entry);
    process->is_chosen = true;
}

/* Of a longer name than the kernel keeps, the rest is in the program's path. */
static bool has_very_name(const struct known_process *process, const char *name)
{
    if (strncmp(process->stat.name, name, KEPT_NAME_LENGTH) != 0)
        return false;
    if (strlen(name) <= KEPT_NAME_LENGTH)
        return true;
    AUTO_BUFFER struct buffer words = { 0 };
    error_free(procfs_read(process->pid, "cmdline", &words));
    return !strcmp(lbasename(buffer_text(&words)), name);
}

static struct error *choose_by_name(struct known_process *known, const char *name, UT_array *chosen)
{
    AUTO_FREE char *anchored = xasprintf("^(%s)$", name);
    regex_t pattern;
    bool is_pattern = regcomp(&pattern, anchored, REG_EXTENDED | REG_NOSUB) == 0;
    bool any = false;
    for (struct known_process *process = known; process; process = process->hh.next) {
        if (process->stat.state &&
            (has_very_name(process, name) ||
             (is_pattern && regexec(&pattern, process->stat.name, 0, NULL, 0) == 0))) {
            choose(process, true, chosen);
            any = true;
        }
    }
    if (is_pattern)
        regfree(&pattern);
    return any ? NULL
               : error_new(ERROR_NOT_FOUND, "no process is called '%s'; 'ps -e' lists the names",
                           name);
}

struct error *processes_choose(const struct process_choice *choice, UT_array *chosen)
{
    TRY(check_kernel());
    CLEANUP(known_free) struct known_process *known = NULL;
    if (choice->children || utarray_len(&choice->names))
        list_processes(&known);
    ARRAY_EACH(pid_t, id, &choice->ids) {
        struct procfs_status status;
        pid_t pid =
            !thread_belongs_to(*id, *id) && procfs_read_status(*id, &status) ? status.tgid : *id;
        choose(find(known, pid) ?: add(&known, pid), false, chosen);
    }
    ARRAY_EACH(const char *, name, &choice->names)
        TRY(choose_by_name(known, *name, chosen));
    for (size_t i = 0; choice->children && i < utarray_len(chosen); i++) {
        const struct known_process *parent =
            find(known, ARRAY_AT(struct chosen_process, chosen, i)->pid);
        for (struct known_process *child = parent->children; child; child = child->next)
            choose(child, true, chosen);
    }
    return NULL;
}
