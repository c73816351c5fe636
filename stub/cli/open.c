#include "stub/cli/open.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>

#include "base/log.h"
#include "base/path.h"
#include "stub/cli/progress.h"
#include "stub/guard/guard.h"
#include "stub/io/outlet.h"
#include "stub/session/session.h"

enum {
    PROCESSES_BETWEEN_RESTS = 64, /* Until then, their sleepers stay traced. */
};

static struct error *invocation_file_search(const struct invocation *invocation,
                                            struct file_search *search)
{
    TRY(path_require_directory("--sysroot", invocation->sysroot));
    ARRAY_EACH(const char *, directory, &invocation->debug_dirs)
        TRY(path_require_directory("--debug-dir", *directory));
    *search = (struct file_search){
        .sysroot = invocation->sysroot,
        .debug_dirs = (const char *const *)utarray_front(&invocation->debug_dirs),
        .debug_dir_count = utarray_len(&invocation->debug_dirs),
        .progress = !invocation->from_monitor && progress_is_wanted() ? progress_show : NULL,
    };
    return NULL;
}

/* Under `monitor`, files stay for later commands. */
static struct error *use_printers(struct invocation *invocation)
{
    struct natvis_set *natvis = &invocation->session->natvis;
    natvis->is_raw = invocation->raw;
    ARRAY_EACH(const char *, path, &invocation->natvis_files) {
        AUTO_FREE char *warning = NULL;
        TRY(natvis_add_file(natvis, *path, &warning));
        if (warning)
            output_warn(&invocation->output, "%s", warning);
    }
    return NULL;
}

struct error *invocation_open_session(struct invocation *invocation)
{
    struct file_search search;
    TRY(invocation_file_search(invocation, &search));
    if (process_choice_is_given(&invocation->processes)) {
        TRY(processes_choose(&invocation->processes, &invocation->chosen));
        invocation->pid = ARRAY_AT(struct chosen_process, &invocation->chosen, 0)->pid;
    }
    if (!invocation->from_monitor) {
        if (!invocation->core)
            TRY(guard_start(invocation->reads_stdin && isatty(STDIN_FILENO)));
        invocation->session =
            session_new(invocation->command->flags & COMMAND_ENDS_ITSELF ? TERMINATION_CLOSES
                                                                         : TERMINATION_KILLS);
    }
    bool keeps_search = invocation->from_monitor && !search.sysroot && !search.debug_dir_count;
    session_set_search(invocation->session, keeps_search ? NULL : &search);
    return use_printers(invocation);
}

static struct error *open_selected_program(struct invocation *invocation)
{
    struct session *session = invocation->session;
    if (!invocation->pid)
        return error_new(ERROR_NOT_FOUND, "there is no process");
    TRY(session_bind(session, invocation->pid, PROGRAM_RUNNING, &invocation->program));
    TRY(program_load(invocation->program));
    return session->probes ? program_arm(invocation->program) : NULL;
}

static struct error *open_program_in_hand(struct invocation *invocation)
{
    if (invocation->from_monitor)
        return open_selected_program(invocation);
    if (invocation->core)
        return program_open_core(invocation->session, invocation->core, invocation->exe,
                                 &invocation->program);
    /* A heap of the loop's own would grow by a system call per copy, while the target waits. */
    mallopt(M_ARENA_MAX, 1);
    invocation->program = program_open_untraced(invocation->session, invocation->pid);
    return NULL;
}

struct error *invocation_open_program(struct invocation *invocation)
{
    TRY(invocation_open_session(invocation));
    return open_program_in_hand(invocation);
}

static void warn_of_lost_memory(struct output *output, pid_t pid)
{
    output_warn(output,
                "process %d has %s since it was copied, so the rest of its memory could not be "
                "read; --hold keeps it stopped",
                pid, process_has_gone(pid) ? "exited" : "started another program by exec");
}

static struct program *let_program_go(struct invocation *invocation)
{
    struct program *program = TAKE(invocation->program);
    if (program && program->snapshot.has_lost_memory)
        warn_of_lost_memory(&invocation->output, program->pid);
    if (program)
        program_let_go(program);
    if (program && program->modules) /* Printers raise theirs while values are shown. */
        output_module_warnings(&invocation->output, program->modules);
    return program;
}

void invocation_close_session(struct invocation *invocation)
{
    let_program_go(invocation);
    if (!invocation->from_monitor)
        session_free(TAKE(invocation->session));
}

bool invocation_is_plural(const struct invocation *invocation)
{
    return utarray_len(&invocation->chosen) > 1;
}

void invocation_pass_over(struct invocation *invocation, const struct chosen_process *process,
                          struct error *error)
{
    if (process->was_found && process_has_gone(process->pid)) {
        error_free(error);
    } else {
        log_error(error_wrap(error, "process %d", process->pid));
        outlet_write(STDERR_FILENO, invocation->error_detail.data, invocation->error_detail.size);
        invocation->exit_status = EXIT_FAILURE;
    }
    buffer_truncate(&invocation->error_detail, 0);
}

/* The first one's files are opened before it is stopped, in case it exits. The rest mostly share
 * them. */
static void open_one_of_many(struct invocation *invocation, bool is_first)
{
    if (is_first)
        error_free(open_program_in_hand(invocation));
    else
        invocation->program = program_new(invocation->session, invocation->pid, PROGRAM_UNTRACED);
    invocation->program->is_one_of_many = true;
}

struct error *invocation_each_program(struct invocation *invocation, program_visitor *visit,
                                      void *context)
{
    TRY(invocation_open_session(invocation));
    if (!invocation_is_plural(invocation))
        return open_program_in_hand(invocation) ?: visit(invocation, context);

    /* The last one stays open, so that the next can share its files. */
    struct program *last = NULL;
    size_t visited = 0;
    ARRAY_EACH(const struct chosen_process, process, &invocation->chosen) {
        invocation->pid = process->pid;
        open_one_of_many(invocation, last == NULL);
        struct error *error = visit(invocation, context);
        if (++visited % PROCESSES_BETWEEN_RESTS == 0)
            loop_thread_rest();
        session_close_program(last);
        last = let_program_go(invocation);
        if (error && error->errnum == EPIPE)
            return error;
        if (error)
            invocation_pass_over(invocation, process, error);
        TRY(output_flush_if_long(&invocation->output));
    }
    return NULL;
}

struct error *invocation_find_thread(const struct invocation *invocation, pid_t tid,
                                     struct snapshot_thread **thread)
{
    struct program *program = invocation->program;
    *thread = tid ? NULL : snapshot_find_thread(&program->snapshot, invocation->default_tid);
    return *thread ? NULL : program_find_thread(program, tid, thread);
}

struct error *invocation_open_file(const struct invocation *invocation, struct modules **modules)
{
    struct file_search search;
    TRY(invocation_file_search(invocation, &search));
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&search);
    return modules_open_file(invocation->operands[0], files, modules);
}

struct error *output_file_open(const char *path, int *fd)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return error_system(errno, "cannot open %s for writing", path);
    *fd = file;
    return NULL;
}

/* EINVAL is for a pipe or a terminal. */
struct error *output_file_empty(const char *path, int fd)
{
    if (ftruncate(fd, 0) != 0 && errno != EINVAL)
        return error_system(errno, "cannot empty %s", path);
    return NULL;
}

void output_module_warnings(struct output *output, struct modules *modules)
{
    for (char *warning; (warning = modules_take_warning(modules)); free(warning))
        output_warn(output, "%s", warning);
}

static struct error *parse_address(const char *text, uint64_t *address)
{
    static const char spaces[] = " \t\r\n";
    const char *digits = text + strspn(text, spaces);
    digits += *digits == '*';
    char *end;
    errno = 0;
    *address = strtoull(digits, &end, 16);
    if (!isxdigit((unsigned char)*digits) || errno || end[strspn(end, spaces)])
        return error_new(ERROR_USAGE, "'%s' is not an address; write it in hex, as 0x401136", text);
    return NULL;
}

struct error *invocation_addresses(const struct invocation *invocation, UT_array *addresses)
{
    for (size_t i = 1; i < invocation->operand_count; i++) {
        uint64_t address;
        TRY(parse_address(invocation->operands[i], &address));
        utarray_push_back(addresses, &address);
    }
    return NULL;
}

struct error *error_not_covered(const struct module *module, const char *what, uint64_t address)
{
    return error_new(
        ERROR_NOT_FOUND,
        "%s has no %s for 0x%jx; give an address as the file has it, not as it is loaded",
        module_path(module), what, (uintmax_t)address);
}
