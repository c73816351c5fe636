/* The system calls of AArch64 and ARM threads. Before a stop the kernel forgets that a thread was
 * in one, and the result takes the first argument's register, so both must be found out again. */
#include <elf.h>
#include <sys/ptrace.h>

#include "base/bytes.h"
#include "stub/linux/host.h"
#include "stub/linux/memory.h"
#include "stub/linux/ptrace.h"

enum {
    CPSR_THUMB = 1 << 5,
    WIDE_COUNT = 34,
};

/* Indexes into the general register set. */
struct convention {
    const struct arch *arch;
    uint8_t count, number, sp, pc, cpsr;
};

static const struct convention wide = { &arch_aarch64, WIDE_COUNT, 8, 31, 32, 33 };
static const struct convention narrow = { &arch_arm, 18, 7, 13, 15, 16 };

struct general {
    const struct convention *convention;
    uint8_t bytes[WIDE_COUNT * sizeof(uint64_t)];
};

static bool load(pid_t tid, struct general *general)
{
    size_t size = ptrace_get_regset(tid, NT_PRSTATUS, general->bytes, sizeof general->bytes);
    general->convention = size == sizeof general->bytes ? &wide : &narrow;
    return size > 0;
}

static uint64_t get(const struct general *general, size_t index)
{
    size_t word = general->convention->arch->address_size;
    return load_le(general->bytes + index * word, word);
}

static void set(struct general *general, size_t index, uint64_t value)
{
    size_t word = general->convention->arch->address_size;
    store_le(general->bytes + index * word, word, value);
}

static void store(pid_t tid, const struct general *general)
{
    const struct convention *convention = general->convention;
    ptrace_set_regset(tid, NT_PRSTATUS, general->bytes,
                      (size_t)convention->count * convention->arch->address_size);
}

static size_t instruction_size(const struct general *general)
{
    return general->convention == &narrow && get(general, narrow.cpsr) & CPSR_THUMB ? 2 : 4;
}

static bool is_syscall_at(const struct general *general, int fd, uint64_t address)
{
    const struct arch *arch = general->convention->arch;
    uint8_t bytes[4];
    size_t size = instruction_size(general);
    return memory_read(fd, address, bytes, size) == size &&
           arch->is_syscall(&(struct code){ address, bytes, size, arch_trap_for(arch, size == 2) });
}

/* The kernel has the first argument still, but tells it only at a stop that it takes for a call's
 * entry, which it judges by the siginfo. /proc would tell it of a thread with a call's number, but
 * in newer kernels setting that overwrites the argument. */
static bool recover_first_argument(pid_t tid, struct syscall *call)
{
    const siginfo_t entry = { .si_signo = SIGTRAP, .si_code = PTRACE_EVENT_SECCOMP << 8 | SIGTRAP };
    siginfo_t own;
    struct __ptrace_syscall_info info = { 0 };
    if (!ptrace_get_siginfo(tid, &own) || !ptrace_set_siginfo(tid, &entry))
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace_set_siginfo(tid, &own);
    call->arguments[0] = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* Whether a signal frame below the stack holds this very stack pointer and PC. */
static bool has_signal_frame(const struct general *general, int fd, const struct syscall *call)
{
    const struct convention *convention = general->convention;
    size_t word = convention->arch->address_size, apart = (convention->pc - convention->sp) * word;
    uint8_t bytes[16 * 1024];
    size_t size = sizeof bytes;
    while (size > 0 && memory_read(fd, call->sp - size, bytes, size) != size)
        size /= 2;
    for (size_t at = 0; at + apart + word <= size; at += word) {
        if (load_le(bytes + at, word) == call->sp && load_le(bytes + at + apart, word) == call->pc)
            return true;
    }
    return false;
}

bool host_read_syscall(pid_t tid, int fd, struct syscall_return *found)
{
    struct general general;
    if (!load(tid, &general))
        return false;
    const struct convention *convention = general.convention;
    unsigned bits = 8U * convention->arch->address_size;
    struct syscall *call = &found->call;
    *found = (struct syscall_return){
        convention->arch,
        { get(&general, convention->number), .sp = get(&general, convention->sp),
          .pc = get(&general, convention->pc) },
        .result = sign_extend(get(&general, 0), bits),
    };
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        call->arguments[i] = get(&general, i);

    if (is_syscall_at(&general, fd, call->pc)) {
        call->pc += instruction_size(&general);
        found->result = -ERESTART_RESTARTBLOCK;
        return found->is_certain = true;
    }
    if (!is_syscall_at(&general, fd, call->pc - instruction_size(&general)))
        return false;
    if (!recover_first_argument(tid, call))
        return false;
    call->arguments[0] = low_bits(call->arguments[0], bits);
    found->is_certain = !has_signal_frame(&general, fd, call);
    return true;
}

/* Leaves the thread just after the call, or with `result` NULL just before it. */
static void place_at(pid_t tid, const struct syscall *call, const int64_t *result)
{
    struct general general;
    if (!load(tid, &general))
        return;
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        set(&general, i, i == 0 && result ? (uint64_t)*result : call->arguments[i]);
    set(&general, general.convention->number, call->number);
    set(&general, general.convention->pc, call->pc - (result ? 0 : instruction_size(&general)));
    store(tid, &general);
}

/* The kernel itself restarts a call in this way, before the stop. */
void host_restart_syscall(pid_t tid, const struct syscall *call)
{
    place_at(tid, call, NULL);
}

void host_begin_syscall(pid_t tid, const struct syscall *call)
{
    place_at(tid, call, NULL);
}

void host_end_syscall(pid_t tid, const struct syscall *call, int64_t result)
{
    place_at(tid, call, &result);
}

void host_replace_syscall(pid_t tid, uint64_t number)
{
    struct general general;
    if (!load(tid, &general))
        return;
    set(&general, general.convention->number, number);
    store(tid, &general);
    ptrace_set_regset(tid, NT_ARM_SYSTEM_CALL, &(int){ (int)number }, sizeof(int));
}
