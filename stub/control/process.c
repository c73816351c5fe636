/* The table of processes, and pauses. */
#include <elf.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "stub/control/internal.h"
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
    DL_APPEND(control->processes, process);
    return process;
}

void process_free(struct process *process)
{
    process_announce_pauses(process, true);
    process_release_vfork_parent(process);
    while (process->threads)
        thread_free(process->threads);
    breakpoints_clear(process, false);
    journal_drop_process(process->journal_entry);
    DL_DELETE(process->control->processes, process);
    space_release(process->space);
    cleanup_close(&process->spawned.report_fd);
    error_free(process->failure);
    array_free(&process->caught_syscalls);
    control_wake(process->control);
    free(process);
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
           !(process->threads && process->threads->unannounced);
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

struct thread *process_next_thread(const struct process *process, const struct thread *thread)
{
    struct thread *next = thread ? thread->next : process->threads;
    while (next && !thread_is_visible(next))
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
    if (count < JOURNAL_MAX_PROCESSES &&
        journal_get()->process_pool.first_free < JOURNAL_PROCESS_CAPACITY - 1)
        return NULL;
    return error_new(ERROR_LIMIT,
                     "dwstub traces %d processes already, which is all that it could "
                     "repair after a crash; detach from some",
                     JOURNAL_MAX_PROCESSES);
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

struct caller thread_as_caller(const struct thread *thread)
{
    const struct process *process = thread->process;
    return (struct caller){ thread->group, thread->tid, process->arch, &process->space->memory };
}

void process_release_vfork_parent(struct process *process)
{
    struct thread *parent = thread_lookup(process->control, process->vfork_parent);
    process->vfork_parent = 0;
    if (parent && parent->vfork_child == process->pid) {
        parent->vfork_child = 0;
        thread_changed(parent);
    }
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

void process_catch_syscalls(struct process *process, bool enabled, const uint64_t *numbers,
                            size_t count)
{
    /* A thread that runs is traced in the way chosen when it was resumed, so it has to stop. */
    if (enabled && !process->catches_syscalls)
        process->settings_generation++;
    process->catches_syscalls = enabled;
    utarray_clear(&process->caught_syscalls);
    for (size_t i = 0; enabled && i < count; i++)
        utarray_push_back(&process->caught_syscalls, &numbers[i]);
    process_changed(process);
    control_wake(process->control);
}

void process_continue(struct process *process)
{
    FOR_EACH_THREAD(thread, process) {
        if (thread->resume.intent != INTENT_STOP)
            continue;
        int signal = thread->last_event.kind == EVENT_SIGNAL ? thread->last_event.signal : 0;
        error_free(thread_resume(thread, (struct resume){ INTENT_CONTINUE, .signal = signal }));
    }
}

void process_pause(struct process *process, struct pause *pause)
{
    pause->process = process;
    pause->control = process->control;
    pause->announced = false;
    DL_APPEND(process->pauses, pause);
    process_changed(process);
    control_wake(process->control);
}

void pause_end(struct pause *pause)
{
    struct control *control = TAKE(pause->control);
    struct process *process = TAKE(pause->process);
    if (control)
        control_withdraw_pause(control, pause);
    if (!process)
        return;
    DL_DELETE(process->pauses, pause);
    process_changed(process);
    control_settle(process->control);
}

void process_announce_pauses(struct process *process, bool leaving)
{
    struct pause *pause, *next;
    DL_FOREACH_SAFE(process->pauses, pause, next) {
        if (!pause->announced && (leaving || process_is_settled(process))) {
            pause->announced = true;
            control_announce_pause(process->control, pause);
        }
        if (leaving) {
            DL_DELETE(process->pauses, pause);
            pause->process = NULL;
        }
    }
}
