#include "arch/activity.h"

#include <signal.h>

#include "arch/blocking.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    /* The results of a call that was cut short: EINTR, and those that the kernel keeps to itself.
     */
    RESULT_INTERRUPTED = -4,
    RESULT_FIRST_RESTART = -516,
    RESULT_LAST_RESTART = -512,

    LOWEST_POINTER = 4096,
};

const char *activity_state_name(enum activity_state state)
{
    static const char *const names[] = {
        [ACTIVITY_RUNNING] = "running",
        [ACTIVITY_SLEEPING] = "sleeping",
        [ACTIVITY_DISK_SLEEP] = "disk-sleep",
        [ACTIVITY_STOPPED] = "stopped",
    };
    return names[state];
}

static uint64_t named(struct regfile *registers, const char *name)
{
    uint64_t value = 0;
    regfile_get(registers, reg_by_name(registers->layout, name), &value);
    return value;
}

static bool was_cut_short(struct regfile *registers, const struct syscall *call)
{
    const struct arch *arch = registers->layout->arch;
    unsigned bits = 8U * arch->address_size;
    int64_t result = sign_extend(named(registers, arch->syscall_result_name), bits);
    return sign_extend(call->number, bits) >= 0 &&
           (result == RESULT_INTERRUPTED ||
            (result >= RESULT_FIRST_RESTART && result <= RESULT_LAST_RESTART));
}

/* Such a thread looks like one that is about to make the call, so only a wait counts. */
static bool was_rewound(struct regfile *registers, struct syscall *call, memory_reader *read,
                        void *context)
{
    const struct arch *arch = registers->layout->arch;
    uint8_t bytes[TRAP_MAX_SIZE];
    struct code code = { call->pc, bytes, read(context, call->pc, bytes, sizeof bytes),
                         arch->trap_at_pc ? arch->trap_at_pc(registers) : arch->traps };
    if (code.size < sizeof bytes || !arch->is_syscall(&code))
        return false;
    call->pc += code.trap->size;
    return blocking_call_of(arch, call) || call->number == syscall_abi_of(arch)->restart_syscall;
}

void activity_find_call(struct activity *activity, struct regfile *registers, memory_reader *read,
                        void *context)
{
    const struct reg_layout *layout = registers->layout;
    const struct arch *arch = layout->arch;
    struct syscall *call = &activity->call;
    *call = (struct syscall){ .number = named(registers, arch->syscall_number_name) };
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        call->arguments[i] = named(registers, syscall_abi_of(arch)->arguments[i]);
    regfile_get(registers, layout->sp, &call->sp);
    regfile_get(registers, layout->pc, &call->pc);
    activity->is_in_call = arch->rewinds_syscalls_early
                               ? was_rewound(registers, call, read, context)
                               : was_cut_short(registers, call);
}

bool activity_is_in_futex(const struct activity *activity, const struct arch *arch)
{
    const struct blocking_call *row =
        activity->is_in_call ? blocking_call_of(arch, &activity->call) : NULL;
    return row && !strcmp(row->name, "futex");
}

static bool is_in_restart(const struct activity *activity, const struct arch *arch)
{
    return activity->is_in_call && activity->call.number == syscall_abi_of(arch)->restart_syscall;
}

void activity_copy_futex(struct activity *activity, const struct arch *arch, memory_reader *read,
                         void *context)
{
    if (!activity_is_in_futex(activity, arch) && !is_in_restart(activity, arch))
        return;
    uint64_t word = arch_untag(arch, activity->call.arguments[0]);
    if (!read(context, word - FUTEX_BYTES_BEFORE, activity->futex, FUTEX_BYTES_KEPT))
        read(context, word, activity->futex + FUTEX_BYTES_BEFORE,
             FUTEX_BYTES_KEPT - FUTEX_BYTES_BEFORE);
}

void activity_see_through_restart(struct activity *activity, const struct arch *arch,
                                  const char *kernel_function)
{
    if (!is_in_restart(activity, arch))
        return;
    /* The kernel passes over its scheduler's functions, among which are all of a plain sleep's. */
    bool sleeps = kernel_function[0] && strcmp(kernel_function, "0") != 0;
    uint64_t first = activity->call.arguments[0];
    const char *sleep = first < LOWEST_POINTER ? "clock_nanosleep" : "nanosleep";
    const char *name = strstr(kernel_function, "futex")  ? "futex"
                       : strstr(kernel_function, "poll") ? "poll"
                       : sleeps                          ? sleep
                                                         : NULL;
    if (name)
        syscall_number(arch, name, &activity->call.number);
}

/* Every supported architecture numbers signals and codes alike. Signal 0 stands for any. */
static const struct {
    int signal, code;
    const char *name, *meaning;
} codes[] = {
    { 0, SI_USER, "SI_USER", "sent by kill" },
    { 0, SI_KERNEL, "SI_KERNEL", "raised by the kernel" },
    { 0, SI_QUEUE, "SI_QUEUE", "sent by sigqueue" },
    { 0, SI_TIMER, "SI_TIMER", "a timer expired" },
    { 0, SI_TKILL, "SI_TKILL", "sent by raise or tgkill" },
    { SIGSEGV, SEGV_MAPERR, "SEGV_MAPERR", "nothing is mapped there" },
    { SIGSEGV, SEGV_ACCERR, "SEGV_ACCERR", "the mapping forbids the access" },
    { SIGSEGV, SEGV_PKUERR, "SEGV_PKUERR", "a protection key forbids the access" },
    { SIGBUS, BUS_ADRALN, "BUS_ADRALN", "the address is misaligned" },
    { SIGBUS, BUS_ADRERR, "BUS_ADRERR", "nothing backs the mapping, as past a file's end" },
    { SIGBUS, BUS_OBJERR, "BUS_OBJERR", "a hardware error" },
    { SIGBUS, BUS_MCEERR_AR, "BUS_MCEERR_AR", "the memory is faulty" },
    { SIGFPE, FPE_INTDIV, "FPE_INTDIV", "integer division by zero, or one that overflows" },
    { SIGFPE, FPE_INTOVF, "FPE_INTOVF", "integer overflow" },
    { SIGFPE, FPE_FLTDIV, "FPE_FLTDIV", "floating-point division by zero" },
    { SIGFPE, FPE_FLTOVF, "FPE_FLTOVF", "floating-point overflow" },
    { SIGFPE, FPE_FLTUND, "FPE_FLTUND", "floating-point underflow" },
    { SIGFPE, FPE_FLTRES, "FPE_FLTRES", "an inexact floating-point result" },
    { SIGFPE, FPE_FLTINV, "FPE_FLTINV", "an invalid floating-point operation" },
    { SIGILL, ILL_ILLOPC, "ILL_ILLOPC", "an illegal instruction" },
    { SIGILL, ILL_ILLOPN, "ILL_ILLOPN", "an illegal instruction or operand" },
    { SIGILL, ILL_PRVOPC, "ILL_PRVOPC", "a privileged instruction" },
    { SIGTRAP, TRAP_BRKPT, "TRAP_BRKPT", "a breakpoint instruction" },
    { SIGSYS, 1, "SYS_SECCOMP", "a seccomp filter forbids the call" },
};

struct signal_cause signal_cause_of(const struct arch *arch, const uint8_t info[SIGNAL_INFO_SIZE])
{
    const uint8_t *details = info + (arch->address_size == 8 ? 16 : 12);
    struct signal_cause cause = { (int)load_le(info, 4), .code = (int)load_le(info + 8, 4) };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (codes[i].code == cause.code && (!codes[i].signal || codes[i].signal == cause.signal)) {
            cause.code_name = codes[i].name;
            cause.meaning = codes[i].meaning;
        }
    }
    int signal = cause.signal;
    cause.has_address = cause.code > 0 && cause.code != SI_KERNEL &&
                        (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
                         signal == SIGILL || signal == SIGTRAP || signal == SIGSYS);
    if (cause.has_address)
        cause.address = load_le(details, arch->address_size);
    if (cause.code == SI_USER || cause.code == SI_QUEUE || cause.code == SI_TKILL)
        cause.sender = (int)load_le(details, 4);
    return cause;
}
