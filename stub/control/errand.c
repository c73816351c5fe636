#include "stub/control/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/detour.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/signals.h"
#include "stub/control/sleep.h"
#include "stub/control/thread.h"
#include "stub/linux/slack.h"
#include "stub/linux/sleeper.h"

enum {
    ERRAND_ROOM = 320,
    ERRNO_MAX = 4095,
    SYSCALL_STOP_CODE = SIGTRAP | 0x80,
};

/* True for one that only came in between. */
static bool take_stray_stop(struct thread *thread, const struct stop *stop)
{
    siginfo_t info;
    if (stop->kind != STOP_SIGNAL)
        return stop->kind == STOP_SYSCALL || stop->kind == STOP_INTERRUPT ||
               stop->kind == STOP_JOB_CONTROL;
    if (!ptrace_get_siginfo(thread->tid, &info) || signal_is_fault(&info))
        return false;
    if (!signals_claim(thread, &info))
        signals_add(thread, stop->signal);
    return true;
}

bool thread_run_to(struct thread *thread, enum stop_kind kind)
{
    struct stop stop;
    do {
        if (kind == STOP_INTERRUPT)
            ptrace_interrupt(thread->tid);
        ptrace_resume(thread->tid, kind == STOP_SYSCALL ? RESUME_TO_SYSCALL : RESUME_CONTINUE, 0);
        if (wait_peek(thread->group, thread->tid, &stop) != WAIT_STOP ||
            !take_stray_stop(thread, &stop))
            return false;
    } while (stop.kind != kind && (kind != STOP_INTERRUPT || stop.kind != STOP_JOB_CONTROL));
    thread->registers.loaded = 0;
    thread->stop_place = stop.kind == STOP_JOB_CONTROL ? IN_GROUP_STOP : IN_OTHER_STOP;
    return wait_collect(thread->tid, &(siginfo_t){ 0 }, &stop) == WAIT_STOP;
}

/* Only dwstub would remember a signal that the thread has stopped with. At a fork or a system
 * call's entry, the thread is in the middle of that call. */
static bool can_be_borrowed(struct thread *thread)
{
    siginfo_t info;
    if (thread->state != THREAD_STOPPED || thread->signals || thread->pending.kind ||
        thread->withheld_mask || !ptrace_get_siginfo(thread->tid, &info) ||
        ptrace_fault_is_queued(thread->tid))
        return false;
    if (host_thread_mode(thread->tid) == MODE_STREAMING) /* A system call would end that. */
        return false;
    int event = siginfo_is_ptrace_event(&info) ? info.si_code >> 8 : 0;
    bool is_leaving_call = info.si_code == SYSCALL_STOP_CODE && thread->stop_place == IN_OTHER_STOP;
    return event == PTRACE_EVENT_STOP || event == PTRACE_EVENT_EXEC || is_leaving_call ||
           (info.si_signo == SIGTRAP && thread->arrival.votes != VOTED_NOWHERE);
}

static bool is_in_syscall(const struct thread *thread, struct syscall_return *found)
{
    return host_read_syscall(thread->tid, thread->process->space->memory.fd, found) &&
           result_is_restart(found->result);
}

/* How much it takes to put the thread's call right again, if it is disturbed. */
static unsigned cost_of(struct thread *thread)
{
    struct syscall_return found;
    if (can_be_borrowed(thread))
        return is_in_syscall(thread, &found);
    if (thread->state != THREAD_ASLEEP)
        return UINT_MAX;
    const struct blocking_call *row =
        blocking_call_of(thread->process->arch, &thread->sleeper->call);
    if (!row || row->effect == STOP_FAILS_PAST_CURE)
        return 5;
    return row->payload != PAYLOAD_NONE ? 4 : thread->sleeper->timeout_ns ? 3 : 2;
}

/* NULL where it is better to wait for a thread that is busy with something else. */
static struct thread *choose_thread(struct process *process)
{
    struct thread *best = NULL;
    unsigned least = UINT_MAX;
    bool is_any_busy = false;
    for (struct thread *thread = process->threads; thread && least; thread = thread->next) {
        unsigned cost = cost_of(thread);
        is_any_busy |= cost == UINT_MAX && thread->state == THREAD_STOPPED;
        if (cost < least) {
            best = thread;
            least = cost;
        }
    }
    return best && (best->state == THREAD_STOPPED || !is_any_busy) ? best : NULL;
}

/* The registers with which the thread would go on by itself. The kernel restarts a call only on its
 * way out of a stop. */
static struct regfile find_way_home(struct thread *thread, const struct regfile *home)
{
    struct syscall_return found;
    const struct arch *arch = thread->process->arch;
    struct regfile way = regfile_copy(home);
    if (arch->rewinds_syscalls_early || !is_in_syscall(thread, &found))
        return way;
    const struct syscall_abi *abi = syscall_abi_of(arch);
    regfile_set(&way, way.layout->pc, found.call.pc - abi->size);
    regfile_set(&way, reg_by_name(way.layout, abi->number),
                found.result == -ERESTART_RESTARTBLOCK ? abi->restart_syscall : found.call.number);
    return way;
}

/* An earlier errand may still be on its way home through it. */
static bool is_free(const struct process *process, uint64_t start, uint64_t end)
{
    for (const struct detour *detour = process->space->detours; detour; detour = detour->next) {
        if (detour->address < end && detour->address + detour->code.size > start)
            return false;
    }
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->state == THREAD_STOPPED && thread_true_pc(thread) - start < end - start)
            return false;
    }
    return true;
}

static bool write_code(struct running_errand *errand, struct errand_plan *plan)
{
    struct process *process = errand->thread->process;
    struct memory *memory = &process->space->memory;
    AUTO_MAPS struct procfs_maps maps = { 0 };
    error_free(procfs_read_maps(errand->thread->tid, &maps));
    ARRAY_EACH(const struct procfs_mapping, mapping, &maps.mappings) {
        AUTO_BUFFER struct buffer code = { 0 };
        bool is_code = procfs_is_file_code(mapping) || strcmp(mapping->path, "[vdso]") == 0;
        uint64_t slack = is_code ? slack_find(memory->fd, &maps, mapping) : 0;
        errand->address = plan->address = mapping->end - ERRAND_ROOM;
        if (!slack || slack > plan->address || !is_free(process, plan->address, mapping->end) ||
            !trampoline_make_errand(plan, &code, &errand->code) || code.size > ERRAND_ROOM)
            continue;
        buffer_truncate(&errand->replaced, 0);
        if (memory_read(memory->fd, plan->address, buffer_extend(&errand->replaced, code.size),
                        code.size) == code.size &&
            memory_write(memory, plan->address, code.data, code.size) == code.size)
            return true;
    }
    return false;
}

static void leave_to_itself(struct running_errand *errand)
{
    errand->is_lost = true;
    thread_set_state(errand->thread, THREAD_STOPPING);
    control_expect_stops(errand->thread->process->control);
}

static void forget(struct running_errand *errand)
{
    regfile_free(&errand->home);
    regfile_free(&errand->vectors);
    buffer_free(&errand->replaced);
}

/* A system call destroys what SVE has beyond the plain vector registers. */
static struct regfile save_vectors(struct thread *thread)
{
    struct regfile *registers = thread_registers(thread);
    if (!registers->layout->cpu.sve_size)
        return (struct regfile){ .layout = registers->layout };
    for (unsigned i = 0; i < registers->layout->regset_count; i++)
        regfile_image(registers, i);
    struct regfile vectors = regfile_copy(registers);
    vectors.loaded &= ~(1U << REGSET_GENERAL);
    return vectors;
}

enum rewiring errand_begin(struct process *process, const char *file_name,
                           struct running_errand *errand)
{
    struct thread *thread = choose_thread(process);
    *errand = (struct running_errand){ thread, .descriptor = -1 };
    if (!thread)
        return REWIRING_BLOCKED;
    if (thread->state == THREAD_ASLEEP) {
        thread_stop_sleeper(thread);
        return REWIRING_UNSETTLED;
    }
    /* At an exec or the end of a call, the kernel has yet to give it its last registers. */
    if (!thread_run_to(thread, STOP_INTERRUPT)) {
        leave_to_itself(errand);
        return REWIRING_UNSETTLED;
    }
    errand->home = thread_true_registers(thread);
    errand->vectors = save_vectors(thread);
    AUTO_REGFILE struct regfile way = find_way_home(thread, &errand->home);
    struct errand_plan plan = { .home = &way, .text = file_name };
    if (ptrace_get_signal_mask(thread->tid, &plan.signal_mask) && write_code(errand, &plan)) {
        errand->signal_mask = plan.signal_mask;
        return REWIRING_DONE;
    }
    forget(errand);
    return REWIRING_FAILED;
}

static bool set_out(struct running_errand *errand, uint64_t entrance, uint64_t number,
                    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT])
{
    const struct arch *arch = errand->thread->process->arch;
    const struct syscall_abi *abi = syscall_abi_of(arch);
    AUTO_REGFILE struct regfile registers = regfile_copy(&errand->home);
    const struct reg_layout *layout = registers.layout;
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        regfile_set(&registers, reg_by_name(layout, abi->arguments[i]), arguments[i]);
    regfile_set(&registers, reg_by_name(layout, abi->number), number);
    regfile_set(&registers, errand->code.keeper, (uint64_t)errand->descriptor);
    regfile_set(&registers, layout->pc, entrance);
    if (arch->restart_register_name)
        regfile_set(&registers, reg_by_name(layout, arch->restart_register_name), UINT64_MAX);
    /* In this order, since it is the errand's code that puts the mask back. */
    return thread_set_true_registers(errand->thread, &registers) &&
           ptrace_set_signal_mask(errand->thread->tid, errand->signal_mask | ~FAULT_SIGNALS);
}

static struct error *call_at(struct running_errand *errand, uint64_t entrance, uint64_t number,
                             const uint64_t arguments[SYSCALL_ARGUMENT_COUNT], uint64_t *result)
{
    struct thread *thread = errand->thread;
    bool has_entered = !errand->is_lost && set_out(errand, entrance, number, arguments) &&
                       thread_run_to(thread, STOP_SYSCALL);
    if (!has_entered || !thread_run_to(thread, STOP_SYSCALL)) {
        leave_to_itself(errand);
        return error_new(ERROR_NOT_FOUND, "thread %d has exited", thread->tid);
    }
    thread_read_named_register(thread, thread->process->arch->syscall_result_name, result);
    return -*result - 1 < ERRNO_MAX ? error_system((int)-*result, "the kernel refuses") : NULL;
}

struct error *errand_call(struct running_errand *errand, const char *call, uint64_t number,
                          const uint64_t arguments[SYSCALL_ARGUMENT_COUNT], uint64_t *result)
{
    return error_wrap(call_at(errand, errand->code.other, number, arguments, result), "%s", call);
}

/* dwstub sizes the file, as the target's limit on that would bring it a signal. */
struct error *errand_create_file(struct running_errand *errand, uint64_t size, int *fd)
{
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { errand->code.text,
                                                         MFD_CLOEXEC | MFD_ALLOW_SEALING };
    uint64_t theirs = 0;
    TRY(error_wrap(call_at(errand, errand->code.opening, SYS_memfd_create, arguments, &theirs),
                   "memfd_create"));
    errand->descriptor = (int64_t)theirs;
    AUTO_FREE char *name = xasprintf("fd/%d", (int)theirs);
    AUTO_CLOSE int ours = procfs_open(errand->thread->tid, name, O_RDWR);
    if (ours < 0 || ftruncate(ours, (off_t)size) != 0 ||
        fcntl(ours, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        return error_system(errno, "cannot share its memory file");
    *fd = take_fd(&ours);
    return NULL;
}

/* The registers go back at an interrupt's stop, from which the kernel resumes a system call. */
void errand_end(struct running_errand *errand)
{
    struct thread *thread = errand->thread;
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { (uint64_t)errand->descriptor };
    bool has_file = errand->descriptor >= 0;
    errand->descriptor = -1;
    if (has_file)
        error_free(errand_call(errand, "close", SYS_close, arguments, &(uint64_t){ 0 }));
    if (!errand->is_lost && !thread_run_to(thread, STOP_INTERRUPT))
        leave_to_itself(errand);
    if (!errand->is_lost)
        thread_restore_registers(thread, &errand->vectors);
    if (!errand->is_lost && ptrace_set_signal_mask(thread->tid, errand->signal_mask) &&
        thread_set_true_registers(thread, &errand->home))
        (void)!memory_write(&thread->process->space->memory, errand->address, errand->replaced.data,
                            errand->replaced.size);
    forget(errand);
}
