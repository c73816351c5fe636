#include "stub/control/process.h"

#include <assert.h>
#include <elf.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "stub/control/event.h"
#include "stub/guard/guard.h"
#include "stub/guard/loan.h"
#include "stub/linux/procfs.h"

struct process *process_new(struct control *control, pid_t pid, enum phase phase,
                            struct space *space)
{
    struct process *process = NEW(struct process);
    *process = (struct process){
        .control = control,
        .pid = pid,
        .image_id = ++control->serial,
        .phase = phase,
        .space = space,
        .spawned = { .report_fd = -1 },
        .caught_syscalls = ARRAY_OF(uint64_t),
    };
    if (!control->processes)
        guard_note_first_process();
    DL_APPEND(control->processes, process);
    guard_stay_awake(control->is_unattended);
    return process;
}

void process_set_phase(struct process *process, enum phase phase)
{
    /* Only a process that is still escorted can go back: it is attached to anew. */
    assert(phase >= process->phase ||
           (process->phase == PHASE_ESCORTING && phase == PHASE_ATTACHING));
    process->phase = phase;
}

struct process *process_lookup(const struct control *control, pid_t pid)
{
    struct process *process;
    DL_SEARCH_SCALAR(control->processes, process, pid, pid);
    return process;
}

bool process_is_visible(const struct process *process)
{
    return process->phase == PHASE_TRACED && !process->hidden &&
           !(process->threads && process->threads->announcement == ANNOUNCE_BY_PARENT);
}

struct process *control_find_process(const struct control *control, pid_t pid)
{
    struct process *process = process_lookup(control, pid);
    return process && process_is_visible(process) ? process : NULL;
}

struct process *control_next_process(const struct control *control, const struct process *process)
{
    struct process *next = process ? process->next : control->processes;
    while (next && !process_is_visible(next))
        next = next->next;
    return next;
}

static const struct thread *find_live_thread(const struct process *process)
{
    const struct thread *thread = process->threads;
    while (thread && thread->state == THREAD_EXITING)
        thread = thread->next;
    return thread;
}

pid_t process_live_tid(const struct process *process)
{
    const struct thread *thread = find_live_thread(process);
    return thread ? thread->tid : process->pid;
}

struct error *control_check_room(const struct control *control)
{
    size_t count = 0;
    for (const struct process *process = control->processes; process; process = process->next)
        count += !process->hidden && !process_is_ending(process);
    if (count < journal_max_processes() &&
        journal_get()->process_pool.first_free < JOURNAL_PROCESS_CAPACITY - 1)
        return NULL;
    return error_new(ERROR_LIMIT,
                     "dwstub traces %zu processes already, which is all that it could repair after "
                     "a crash; detach from some%s",
                     count, count < JOURNAL_MAX_PROCESSES ? ", or raise 'ulimit -n'" : "");
}

void process_journal(struct process *process)
{
    if (!process->outlives_dwstub)
        return;
    struct journal_process *old = process->journal_entry;
    struct journal_process entry = {
        .space = process->space->id,
        .pid = process->pid,
        .memory_fd = process->space->memory.fd,
        .general =
            process->layout ? general_shape_of(process->layout) : (struct general_shape){ 0 },
        .has_armed_threads = old && old->has_armed_threads,
    };
    if (old)
        *old = entry;
    else
        process->journal_entry = journal_add_process(&entry);
}

void process_set_layout(struct process *process, const struct reg_layout *layout)
{
    process->layout = layout;
    process->arch = layout->arch;
    process_journal(process);
}

const struct arch *process_guess_arch(const struct process *process)
{
    AUTO_CLOSE int fd = procfs_open(process_live_tid(process), "exe", O_RDONLY);
    Elf32_Ehdr header;
    if (fd < 0 || read(fd, &header, sizeof header) != sizeof header)
        return NULL;
    return arch_for_elf(header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
}

void process_identify(struct process *process, const struct thread *stopped)
{
    const struct arch *guess = stopped ? NULL : process_guess_arch(process);
    const struct reg_layout *layout = stopped ? host_register_layout(stopped->tid)
                                      : guess ? host_likely_layout(guess)
                                              : NULL;
    process->layout_is_guessed = !stopped || !layout;
    if (layout)
        process_set_layout(process, layout);
}

bool process_is_settled(const struct process *process)
{
    return process->unsettled == 0 && find_live_thread(process);
}

bool space_is_settled(const struct control *control, const struct space *space)
{
    for (const struct process *process = control->processes; process; process = process->next) {
        if (process->space == space && process->unsettled > 0)
            return false;
    }
    return true;
}

struct error *control_check_writable(const struct control *control, const char *action)
{
    if (control->read_only)
        return error_new(ERROR_DENIED, "cannot %s: dwstub was started with --read-only", action);
    return NULL;
}

bool policy_reports(const struct process *process, enum event_kind kind)
{
    return process->phase == PHASE_TRACED && !process->hidden &&
           process->control->policy.events & EVENT_BIT(kind);
}
