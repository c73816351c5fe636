#include "stub/control/sleep_note.h"

#include <errno.h>

#include "arch/blocking.h"
#include "arch/window.h"
#include "stub/control/registers.h"
#include "stub/control/space.h"

enum {
    LOAD_AND_CALL_SIZE = 8, /* Of two such instructions, at most. */
    SLEEP_MAX_NUMBER = 256, /* Of a 64-bit program's calls that restart_syscall resumes. */
};

void sleep_note_before_call(struct thread *thread, int64_t result)
{
    if (!thread->calls)
        thread->keeps_sleep_note =
            result == -ERESTART_RESTARTBLOCK && !thread->process->arch->rewinds_syscalls_early;
}

void sleep_note_see_entry(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    struct syscall call = { 0 };
    if (!thread->keeps_sleep_note)
        return;
    thread_read_named_register(thread, arch->syscall_number_name, &call.number);
    const struct blocking_call *row = blocking_call_of(arch, &call);
    thread->keeps_sleep_note = !row || row->effect != STOP_NEEDS_HELPER;
}

/* The call that a restart_syscall stands for. If an earlier stop has hidden it, the instruction
 * before may still tell: the C library loads the number last. */
static uint64_t number_before_restart(struct thread *thread, const struct syscall *call)
{
    if (call->pc == thread->helped.pc && call->sp == thread->helped.sp)
        return thread->helped.number;
    const struct arch *arch = thread->process->arch;
    uint8_t bytes[LOAD_AND_CALL_SIZE];
    struct code code = thread_code(thread, call->pc - sizeof bytes, bytes, sizeof bytes);
    int target = reg_by_name(thread->process->layout, syscall_abi_of(arch)->number)->dwarf;
    for (uint16_t number = 0; arch->windows && number < SLEEP_MAX_NUMBER; number++) {
        const struct blocking_call *row =
            blocking_call_of(arch, &(struct syscall){ .number = number });
        AUTO_ARRAY UT_array loads = ARRAY_OF(struct constant_load);
        if (row && row->effect == STOP_NEEDS_HELPER)
            arch->windows->find_loads(&code, number, &loads);
        const struct constant_load *load = utarray_front(&loads);
        if (load && load->dwarf == target)
            return number;
    }
    return call->number;
}

void sleep_note_after_call(struct thread *thread)
{
    struct syscall_return found;
    if (!host_read_syscall(thread->tid, thread->process->space->memory.fd, &found) ||
        (found.result == -ERESTART_RESTARTBLOCK && thread->keeps_sleep_note))
        return;
    if (found.call.number == syscall_abi_of(found.arch)->restart_syscall) {
        found.call.number = number_before_restart(thread, &found.call);
        host_replace_syscall(thread->tid, found.call.number);
    }
    if (found.result == -ERESTART_RESTARTBLOCK)
        host_restart_syscall(thread->tid, &found.call);
    else if (found.result == -ENOSYS) /* It was at the entry; or else it fails so again. */
        host_begin_syscall(thread->tid, &found.call);
    thread->registers.loaded = 0;
}
