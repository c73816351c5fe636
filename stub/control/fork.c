#include "stub/control/fork.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/detour.h"
#include "stub/control/errand.h"
#include "stub/control/process.h"
#include "stub/control/signals.h"
#include "stub/control/space.h"
#include "stub/guard/loan.h"
#include "stub/linux/procfs.h"

/* Has a thread that is in a ptrace stop make a call that does not sleep, by the instruction before
 * call->pc, and waits for that. No step is used, whose SIGTRAP would reset a blocked handler. */
static bool make_call(struct thread *thread, struct syscall call)
{
    const struct reg_layout *layout = thread->process->layout;
    uint8_t general[GENERAL_MAX_SIZE];
    struct regfile own = { layout, .images = { general }, .loaded = 1U << REGSET_GENERAL };
    struct journal_loan *loan;
    if (!ptrace_get_regset(thread->tid, NT_PRSTATUS, general,
                           layout->regsets[REGSET_GENERAL].size) ||
        error_discard(loan_begin(thread->tid, &own, &loan)))
        return false;
    signals_mask(thread);
    host_begin_syscall(thread->tid, &call);
    bool has_entered = thread_run_to(thread, STOP_SYSCALL);
    bool has_returned = has_entered && thread_run_to(thread, STOP_SYSCALL);
    bool succeeded = has_returned && !ptrace_syscall_failed(thread->tid);
    if (has_returned)
        thread_run_to(thread, STOP_INTERRUPT);
    loan_repay(loan);
    signals_unmask(thread);
    thread->registers.loaded = 0;
    thread->stop_place = IN_OTHER_STOP;
    return succeeded;
}

static bool set_dumpable(struct thread *thread, bool is_dumpable)
{
    const struct process *process = thread->process;
    return make_call(thread, (struct syscall){ syscall_abi_of(process->arch)->prctl,
                                               { PR_SET_DUMPABLE, is_dumpable },
                                               .pc = process->space->syscall_pc });
}

/* A seccomp filter that let the program turn that off may still kill it for turning it on. */
static bool may_set_dumpable(const struct thread *thread)
{
    struct procfs_status status;
    return procfs_read_status(thread->tid, &status) && !status.seccomp;
}

static void unlock(struct thread *child)
{
    struct space *space = child->process->space;
    uint8_t general[GENERAL_MAX_SIZE];
    struct general_shape shape = general_shape_of(child->process->layout);
    if (!ptrace_get_regset(child->tid, NT_PRSTATUS, general, shape.size))
        return;
    space->syscall_pc = general_word(&shape, general, shape.pc_offset); /* Just after the fork. */
    if (may_set_dumpable(child) && set_dumpable(child, true)) {
        space_reopen(space, child->tid);
        set_dumpable(child, false);
    }
}

bool fork_needs_stop(const struct thread *parent, pid_t pid)
{
    if (utarray_len(&parent->process->space->sites) == 0 || thread_belongs_to(parent->group, pid))
        return false;
    AUTO_CLOSE int fd = memory_open(pid);
    return fd < 0 && errno == EACCES;
}

void fork_clean(const struct space *from, uint64_t lifts, struct thread *child)
{
    struct space *space = child->process->space;
    if (space->memory.fd < 0 && utarray_len(&from->sites) > 0)
        unlock(child);
    space_clean_fork(from, space, lifts);
    if (from->areas.first)
        areas_read(&space->areas, child->process->arch, child->tid, space->memory.fd);
    detours_erase(from, &space->memory);
    if (space->memory.fd < 0 && utarray_len(&space->sites) > 0)
        space->lock = SPACE_SEALED;
    process_journal(child->process);
}

void fork_drop_trapped_pages(struct thread *thread)
{
    struct space *space = thread->process->space;
    uint64_t page_size = (uint64_t)getpagesize(), dropped = 0;
    ARRAY_EACH(struct site *, site, &space->sites) {
        uint64_t page = (*site)->address & -page_size;
        struct syscall drop = { syscall_abi_of(thread->process->arch)->madvise,
                                { page, page_size, MADV_DONTNEED },
                                .pc = space->syscall_pc };
        if (!(*site)->armed)
            continue;
        if (page != dropped && !make_call(thread, drop)) {
            signals_add(thread, SIGTRAP); /* It can go no further. */
            return;
        }
        dropped = page;
        (*site)->armed = (*site)->journal_entry->armed = false;
    }
    space->keeps_traps = false;
    process_changed(thread->process);
}
