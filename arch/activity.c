#include "arch/activity.h"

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
