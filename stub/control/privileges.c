#include "stub/control/privileges.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/auxv.h"
#include "stub/control/errand.h"
#include "stub/control/inject.h"
#include "stub/control/registers.h"
#include "stub/linux/procfs.h"

static uint64_t read_auxv_value(const struct process *process, uint64_t type)
{
    AUTO_BUFFER struct buffer auxv = { 0 };
    error_free(procfs_read(process->pid, "auxv", &auxv));
    return auxv_value(auxv.data, auxv.size, process->arch->address_size, type);
}

/* The kernel sets AT_SECURE before it takes the privileges away again. */
void privileges_note_exec(struct process *process)
{
    process->lacks_privileges =
        process->arch && read_auxv_value(process, AT_SECURE) && !procfs_may_trace_anyone();
}

/* Not so for a script, whose arguments have been changed, nor for a descriptor that is closed. */
static bool names_executable(const struct process *process, uint64_t address)
{
    char path[PATH_MAX] = "";
    memory_read(process->space->memory.fd, address, path, sizeof path - 1);
    AUTO_FREE char *named =
        xasprintf("/proc/%d/%s/%s", process->pid, path[0] == '/' ? "root" : "cwd", path);
    AUTO_FREE char *running = xasprintf("/proc/%d/exe", process->pid);
    struct stat one, other;
    return stat(named, &one) == 0 && stat(running, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* The stack begins with the count of the arguments, then those and the environment, as lists. */
static void aim_at_exec(struct thread *thread, uint64_t instruction, uint64_t path)
{
    const struct arch *arch = thread->process->arch;
    uint64_t word = arch->address_size, sp = thread_sp(thread), count = 0, execve = 0;
    syscall_number(arch, "execve", &execve);
    if (memory_read(thread->process->space->memory.fd, sp, &count, word) != word)
        return;
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { path, sp + word, sp + (count + 2) * word };
    thread_aim_at_syscall(thread, instruction, execve, arguments);
}

void privileges_regain(struct thread *thread)
{
    struct process *process = thread->process;
    siginfo_t stop;
    if (!process->lacks_privileges || !ptrace_get_siginfo(thread->tid, &stop) ||
        stop.si_code >> 8 != PTRACE_EVENT_EXEC)
        return;
    uint64_t instruction = process_find_syscall_instruction(process);
    uint64_t path = read_auxv_value(process, AT_EXECFN);
    /* Until it has left execve, the result would overwrite a register. */
    if (instruction && names_executable(process, path) && thread_run_to(thread, STOP_INTERRUPT) &&
        thread_registers(thread))
        aim_at_exec(thread, instruction, path);
}
