#include "stub/control/inject.h"

#include <sys/mman.h>
#include <sys/ptrace.h>

#include "arch/syscalls.h"
#include "base/alloc.h"
#include "base/bytes.h"
#include "stub/control/agenda.h"
#include "stub/control/completion.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/signals.h"
#include "stub/control/thread.h"
#include "stub/guard/loan.h"
#include "stub/linux/memory.h"
#include "stub/linux/procfs.h"

enum {
    VDSO_MAX_SIZE = 64 * 1024,
    ERRNO_MAX = 4095,
};

/* There is one at a time. */
static struct {
    struct journal_loan *loan;
    siginfo_t stop; /* The thread's, whose signal may yet be passed on. */
    uint64_t result;
} injection;

static bool is_borrowed(const struct thread *thread)
{
    return injection.loan && injection.loan->tid == (uint64_t)thread->tid;
}

uint64_t injection_result(void)
{
    return injection.result;
}

/* The vdso has a system call instruction. Memory is read with its traps, so none is under one. */
uint64_t process_find_syscall_instruction(const struct process *process)
{
    const struct syscall_abi *abi = syscall_abi_of(process->arch);
    AUTO_MAPS struct procfs_maps maps;
    error_free(procfs_read_maps(process_live_tid(process), &maps));
    AUTO_FREE uint8_t *code = xmalloc(VDSO_MAX_SIZE);
    ARRAY_EACH(struct procfs_mapping, mapping, &maps.mappings) {
        if (strcmp(mapping->path, "[vdso]") != 0)
            continue;
        size_t size = memory_read(process->space->memory.fd, mapping->start, code,
                                  MIN(mapping->end - mapping->start, (uint64_t)VDSO_MAX_SIZE));
        for (size_t at = 0; at + abi->size <= size; at += process->arch->traps->size) {
            if (memcmp(code + at, abi->instruction, abi->size) == 0)
                return mapping->start + at;
        }
    }
    return 0;
}

/* A thread at a fork, an exec or a caught system call is in the middle of that call. */
static bool can_be_borrowed(struct thread *thread, siginfo_t *stop)
{
    struct procfs_status status;
    return thread->resume.intent == INTENT_STOP && thread->pass.way == PASS_NONE &&
           !thread->withheld_mask && !thread->pending.kind && thread_registers(thread) &&
           ptrace_get_siginfo(thread->tid, stop) && !ptrace_fault_is_queued(thread->tid) &&
           (thread->stop_place == IN_SIGNAL_STOP || stop->si_code >> 8 == PTRACE_EVENT_STOP) &&
           regfile_image(&thread->registers, REGSET_GENERAL) &&
           !ptrace_dispatches_syscalls(thread->tid) && procfs_read_status(thread->tid, &status) &&
           status.seccomp == 0;
}

/* Whatever holds the thread: it runs no instruction of the program's. */
static void force_step(struct thread *thread)
{
    thread->resumed_with = RESUME_STEP;
    thread_continue_to_stop(thread, RESUME_STEP);
}

void thread_aim_at_syscall(struct thread *thread, uint64_t instruction, uint64_t number,
                           const uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    const struct syscall_abi *abi = syscall_abi_of(thread->process->arch);
    struct regfile *registers = &thread->registers;
    const struct reg_layout *layout = registers->layout;
    regfile_set(registers, reg_by_name(layout, abi->number), number);
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        regfile_set(registers, reg_by_name(layout, abi->arguments[i]), arguments[i]);
    thread_set_pc(thread, instruction);
}

static struct error *inject(struct process *process, uint64_t number,
                            const uint64_t arguments[SYSCALL_ARGUMENT_COUNT],
                            struct operation *operation)
{
    uint64_t instruction = process_find_syscall_instruction(process);
    bool possible = instruction && !injection.loan && !process->operation;
    FOR_EACH_THREAD(thread, process)
    {
        siginfo_t stop;
        if (!possible || !can_be_borrowed(thread, &stop))
            continue;
        TRY(loan_begin(thread->tid, &thread->registers, &injection.loan));
        injection.stop = stop;
        process->operation = operation;
        thread_aim_at_syscall(thread, instruction, number, arguments);
        signals_mask(thread);
        force_step(thread);
        return NULL;
    }
    return error_new(ERROR_UNSUPPORTED, "no thread of process %d can safely make a system call",
                     process->pid);
}

static struct error *check_possible(const struct process *process)
{
    TRY(control_check_writable(process->control, "change the program's mappings"));
    if (!syscall_abi_of(process->arch)->size)
        return error_new(ERROR_UNSUPPORTED, "dwstub makes no system calls in %s programs",
                         process->arch->name);
    return NULL;
}

struct error *process_map_memory(struct process *process, uint64_t size, int protection,
                                 struct operation *operation)
{
    TRY(check_possible(process));
    if (size != low_bits(size, 8U * process->arch->address_size))
        return error_new(ERROR_LIMIT, "the size is beyond the program's address space");
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { 0, size, (uint64_t)protection,
                                                         MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX };
    return inject(process, syscall_abi_of(process->arch)->mmap, arguments, operation);
}

struct error *process_unmap_memory(struct process *process, uint64_t address, uint64_t size,
                                   struct operation *operation)
{
    TRY(check_possible(process));
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { address, size };
    return inject(process, syscall_abi_of(process->arch)->munmap, arguments, operation);
}

/* A detach or a kill that has begun meanwhile has the process's operation for itself. */
static void end(struct thread *thread, struct error *error)
{
    injection.loan = NULL;
    if (thread->process->phase == PHASE_TRACED)
        control_complete(thread->process, !error, error);
    else
        error_free(error);
}

void injection_abandon(struct thread *thread)
{
    if (!is_borrowed(thread))
        return;
    journal_drop_loan(injection.loan);
    end(thread, error_new(ERROR_NOT_FOUND, "thread %d has exited", thread->tid));
}

static struct error *take_result(struct thread *thread, bool has_run)
{
    struct process *process = thread->process;
    if (!has_run ||
        !thread_read_named_register(thread, process->arch->syscall_result_name, &injection.result))
        return error_new(ERROR_INVALID, "the program could not be made to run a system call");
    int64_t result = sign_extend(injection_result(), 8U * process->arch->address_size);
    return result < 0 && result >= -ERRNO_MAX ? error_system((int)-result, "the kernel refuses")
                                              : NULL;
}

static void give_back(struct thread *thread, bool has_run)
{
    thread_set_state(thread, THREAD_STOPPED);
    struct error *error = take_result(thread, has_run);
    loan_repay(injection.loan);
    thread->registers.loaded = 0;
    if (thread->stop_place == IN_SIGNAL_STOP)
        ptrace_set_siginfo(thread->tid, &injection.stop);
    thread->stop_place = IN_SIGNAL_STOP;
    thread->resumed_with = RESUME_CONTINUE;
    signals_unmask(thread);
    thread_changed(thread);
    end(thread, error);
}

bool injection_take_stop(struct thread *thread, const struct stop *stop)
{
    siginfo_t info;
    if (!is_borrowed(thread) || stop->kind == STOP_EXITING)
        return false;
    bool is_signal = stop->kind == STOP_SIGNAL && ptrace_get_siginfo(thread->tid, &info);
    bool has_run =
        is_signal && info.si_signo == SIGTRAP && host_trap_cause(&info) == TRAP_CAUSE_STEP;
    if (has_run || (is_signal && signal_is_fault(&info))) {
        give_back(thread, has_run);
        return true;
    }
    /* One of the few that cannot be masked came first. */
    if (is_signal && !signals_claim(thread, &info))
        signals_add(thread, info.si_signo);
    force_step(thread);
    return true;
}
