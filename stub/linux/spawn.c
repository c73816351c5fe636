#include "stub/linux/spawn.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/linux/ptrace.h"
#include "stub/linux/refusal.h"

enum {
    EXIT_NOT_STARTED = 127
};

static struct {
    sigset_t blocked, ignored;
    struct rlimit open_files;
    pid_t group;
    pid_t lent_to; /* The group that has the terminal in that one's place. */
    bool remembered;
} inheritance;

void spawn_remember_inheritance(void)
{
    if (inheritance.remembered)
        return;
    sigprocmask(SIG_BLOCK, NULL, &inheritance.blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inheritance.ignored, number);
    }
    getrlimit(RLIMIT_NOFILE, &inheritance.open_files);
    inheritance.group = getpgrp();
    inheritance.remembered = true;
}

/* 0, or why `path` cannot be run. */
static int check_runnable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISDIR(file.st_mode) ? EISDIR : 0;
}

static char *find_on_path(const char *name)
{
    const char *variable = getenv("PATH");
    AUTO_FREE char *directories = xstrdup(variable ? variable : "/usr/bin:/bin");
    for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path = xasprintf("%s/%s", *directory ? directory : ".", name);
        if (check_runnable(path) == 0)
            return TAKE(path);
    }
    return NULL;
}

/* A path that still holds after the child has changed its directory. */
static struct error *find_program(const struct launch *launch, char **path)
{
    const char *name = launch->program;
    int errnum = check_runnable(name);
    char directory[PATH_MAX];
    if (errnum != 0)
        *path = strchr(name, '/') ? NULL : find_on_path(name);
    else if (name[0] == '/' || (strchr(name, '/') && !launch->directory))
        *path = xstrdup(name);
    else if (getcwd(directory, sizeof directory))
        *path = xasprintf("%s/%s", directory, name);
    else
        errnum = errno;
    return *path ? NULL : error_system(errnum, "cannot start %s", name);
}

static const char *find_shell(const struct launch *launch)
{
    const char *candidates[] = { getenv("SHELL"), _PATH_BSHELL };
    for (size_t i = 0; launch->with_shell && i < COUNT_OF(candidates); i++) {
        /* A service account's login shell runs nothing. */
        const char *name = candidates[i] ? lbasename(candidates[i]) : "nologin";
        if (strcmp(name, "nologin") != 0 && strcmp(name, "false") != 0 &&
            check_runnable(candidates[i]) == 0)
            return candidates[i];
    }
    return NULL;
}

/* Whether the shell reads quotes as sh does. fish, tcsh and others each have their own rules. */
static bool quotes_as_sh(const char *shell)
{
    static const char *const names[] = { "sh", "ash", "bash", "dash", "ksh", "mksh", "zsh" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(lbasename(shell), names[i]) == 0)
            return true;
    }
    return false;
}

/* A command for any shell, by which sh runs `command` with whatever arguments follow. In octal
 * between single quotes, no character means anything to the first shell. */
static void add_call_of_sh(struct buffer *script, const char *command)
{
    buffer_add_text(script, "exec " _PATH_BSHELL " -c 'eval \"$(printf \"");
    for (const uint8_t *at = (const uint8_t *)command; *at; at++)
        buffer_printf(script, isalnum(*at) || strchr(" /.,_=-", *at) ? "%c" : "\\%03o", *at);
    buffer_add_text(script, "\") \\\"\\$@\\\"\"' sh");
}

static void add_words(struct buffer *command, char *const *words, bool are_quoted)
{
    for (; words && *words; words++) {
        buffer_add_char(command, ' ');
        (are_quoted ? text_add_shell_word : buffer_add_text)(command, *words);
    }
}

/* gdbserver leaves a wrapper to the shell, so scripts give it as one word: 'env X=1'. */
static bool is_shell_text(char *const *wrapper)
{
    return wrapper && *wrapper && strpbrk(*wrapper, " \t") && check_runnable(*wrapper) != 0;
}

/* What the child executes, for freeargv. Adds the shells among it to `exec_count`. */
static char **make_command_line(const struct launch *launch, char *path, unsigned *exec_count)
{
    AUTO_BUFFER struct buffer script = { 0 };
    const char *shell = find_shell(launch);
    buffer_add_text(&script, shell ? "exec" : "");
    add_words(&script, launch->wrapper, !is_shell_text(launch->wrapper));
    add_words(&script, (char *[]){ path, NULL }, true);
    add_words(&script, launch->arguments, true);
    if (shell && !quotes_as_sh(shell) && check_runnable(_PATH_BSHELL) == 0) {
        AUTO_FREE char *command = buffer_take(&script);
        add_call_of_sh(&script, command);
        ++*exec_count;
    }
    if (launch->shell_text)
        buffer_printf(&script, " %s", launch->shell_text);
    *exec_count += shell != NULL;
    return shell ? dupargv((char *[]){ (char *)shell, "-c", script.data, NULL })
                 : buildargv(script.data);
}

static void restore_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inheritance.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inheritance.blocked, NULL);
}

static bool prepare_child(const struct launch *launch)
{
    setpgid(0, launch->in_users_group ? inheritance.group : 0);
    if (launch->disable_randomization)
        personality((unsigned)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    for (int fd = 0; launch->standard_fds && fd <= STDERR_FILENO; fd++) {
        if (dup2(launch->standard_fds[fd], fd) < 0)
            return false;
    }
    restore_signals();
    setrlimit(RLIMIT_NOFILE, &inheritance.open_files);
    return !launch->directory || chdir(launch->directory) == 0;
}

/* Waits until it has been seized, so that not one instruction of the program runs untraced. */
static _Noreturn void run_child(const struct launch *launch, char *const *words, int channel)
{
    char go;
    if (read(channel, &go, 1) == 1 && prepare_child(launch))
        execvpe(words[0], words, launch->environment ? launch->environment : environ);
    int errnum = errno;
    send(channel, &errnum, sizeof errnum, MSG_NOSIGNAL);
    _exit(EXIT_NOT_STARTED);
}

static struct error *fork_seized(const struct launch *launch, char *const *words,
                                 struct spawned *spawned)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot make a socket pair");
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, "cannot fork");
    if (pid == 0) {
        close(ours);
        run_child(launch, words, theirs);
    }
    if (!ptrace_seize(pid, !launch->outlives_dwstub)) {
        struct error *error = explain_refusal(pid, pid, errno);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return error;
    }
    send(ours, "", 1, MSG_NOSIGNAL);
    spawned->pid = pid;
    spawned->report_fd = take_fd(&ours);
    return NULL;
}

struct error *spawn(const struct launch *launch, struct spawned *spawned)
{
    AUTO_FREE char *path = NULL;
    TRY(find_program(launch, &path));
    if (launch->directory && access(launch->directory, X_OK) != 0)
        return error_system(errno, "cannot start %s in %s", launch->program, launch->directory);

    spawned->exec_count = 1U + (launch->wrapper && launch->wrapper[0]);
    char **words = make_command_line(launch, path, &spawned->exec_count);
    struct error *error = fork_seized(launch, words, spawned);
    freeargv(words);
    return error_wrap(error, "cannot start %s", launch->program);
}

struct error *spawn_explain_exit(const struct spawned *spawned, int status)
{
    int errnum;
    if (recv(spawned->report_fd, &errnum, sizeof errnum, MSG_DONTWAIT) == sizeof errnum)
        return error_system(errnum, "cannot start the program");
    if (WIFSIGNALED(status))
        return error_new(ERROR_INVALID, "During startup program terminated with signal SIG%s",
                         sigabbrev_np(WTERMSIG(status)) ?: "RT");
    return error_new(ERROR_INVALID, "During startup program exited with code %d",
                     WEXITSTATUS(status));
}

void spawn_give_terminal(pid_t pid)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground == inheritance.group || (foreground > 0 && foreground == inheritance.lent_to)) {
        inheritance.lent_to = pid;
        tcsetpgrp(STDERR_FILENO, pid ? pid : inheritance.group);
    }
}
