/* AArch64 as a host, for 64-bit programs and for 32-bit ARM and Thumb ones. */
#include <asm/ptrace.h>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "arch/aarch64/aarch64.h"
#include "arch/arm/arm.h"
#include "base/bytes.h"
#include "stub/linux/host.h"
#include "stub/linux/ptrace.h"

enum {
    CONTROL_ENABLED = 1,
    CONTROL_USER_MODE = 2 << 1,
    CONTROL_LOADS = 1 << 3,
    CONTROL_STORES = 2 << 3,
    CONTROL_BYTES_SHIFT = 5,
    DOUBLEWORD = 8,
};

/* Older headers lack these. */
enum {
    NOTE_STREAMING_SVE = 0x40b,
    NOTE_ZA = 0x40c,
    NOTE_GUARDED_STACK = 0x410,
    GUARDED_STACK_ENABLED = 1,
};

/* Breakpoints and watchpoints have separate registers. */
static struct bank {
    unsigned note;
    const char *name;
    unsigned alignment; /* A register selects bytes within a block of this size. */
    size_t count;       /* Learnt from the first thread, since asking needs a stopped one. */
} banks[] = {
    { NT_ARM_HW_BREAK, "breakpoint", 4, 0 },
    { NT_ARM_HW_WATCH, "watchpoint", DOUBLEWORD, 0 },
};

static struct bank *bank_of(const struct debug_slot *slot)
{
    return &banks[slot->type != BREAKPOINT_HARDWARE];
}

static void count_debug_registers(pid_t tid)
{
    for (struct bank *bank = banks; bank < banks + COUNT_OF(banks); bank++) {
        struct user_hwdebug_state state;
        if (bank->count == 0 && ptrace_get_regset(tid, bank->note, &state, sizeof state))
            bank->count = MIN(state.dbg_info & 0xff, COUNT_OF(state.dbg_regs));
    }
}

static struct cpu describe_cpu(pid_t tid)
{
    struct cpu cpu = { 0 };
    static const unsigned notes[] = { NT_ARM_SVE, NT_ARM_PAC_MASK };
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        uint8_t start[sizeof(struct sve_header)];
        size_t size = ptrace_get_regset(tid, notes[i], start, sizeof start);
        if (size > 0)
            aarch64_cpu_from_note(notes[i], start, size, &cpu);
    }
    return cpu;
}

const struct reg_layout *host_register_layout(pid_t tid)
{
    count_debug_registers(tid);
    struct cpu cpu = describe_cpu(tid);
    struct user_pt_regs general;
    size_t size = ptrace_get_regset(tid, NT_PRSTATUS, &general, sizeof general);
    if (size == 0)
        return NULL;
    return reg_layout_get(size == sizeof general ? &arch_aarch64 : &arch_arm, &cpu);
}

const struct reg_layout *host_likely_layout(const struct arch *arch)
{
    struct cpu cpu = { 0 };
    if (arch == &arch_aarch64) {
        cpu.sve_size = (uint16_t)(MAX(prctl(PR_SVE_GET_VL), 0) & PR_SVE_VL_LEN_MASK);
        cpu.has_pointer_authentication = (getauxval(AT_HWCAP) & HWCAP_PACA) != 0;
    }
    return reg_layout_get(arch, &cpu);
}

/* In SME's streaming mode the SVE set is only a header, and writing it back would end that mode. */
bool host_read_regset(pid_t tid, const struct regset *regset, uint8_t *image)
{
    return ptrace_get_regset(tid, regset->note, image, regset->size) > 0 &&
           (regset->note != NT_ARM_SVE || load_le(image, sizeof(uint32_t)) >= regset->least_size);
}

bool host_may_have_shadow_stack(pid_t tid UNUSED, bool is_starting UNUSED)
{
    const uint64_t has_guarded_stack = UINT64_C(1) << 32; /* Older headers lack HWCAP_GCS. */
    return getauxval(AT_HWCAP) & has_guarded_stack;
}

enum thread_mode host_thread_mode(pid_t tid)
{
    uint64_t control_stack[3];
    struct user_sve_header header; /* ZA's is alike. */
    if (ptrace_get_regset(tid, NOTE_GUARDED_STACK, control_stack, sizeof control_stack) &&
        control_stack[0] & GUARDED_STACK_ENABLED)
        return MODE_SHADOW_STACK;
    if (ptrace_get_regset(tid, NOTE_STREAMING_SVE, &header, sizeof header) &&
        header.flags & SVE_PT_REGS_SVE)
        return MODE_STREAMING;
    if (ptrace_get_regset(tid, NOTE_ZA, &header, sizeof header) && header.size > sizeof header)
        return MODE_STREAMING;
    return MODE_ORDINARY;
}

/* Both architectures have a register for it. */
uint64_t host_thread_pointer(pid_t tid UNUSED, struct regfile *registers UNUSED)
{
    return 0;
}

enum trap_cause host_trap_cause(const siginfo_t *info)
{
    switch (info->si_code) {
    case TRAP_BRKPT:
        return TRAP_CAUSE_INSTRUCTION;
    case TRAP_TRACE:
        return TRAP_CAUSE_STEP;
    case SI_USER: /* A step over a system call ends with a signal from nobody. */
        return info->si_pid == 0 ? TRAP_CAUSE_STEP : TRAP_CAUSE_SENT;
    case TRAP_HWBKPT:
        return TRAP_CAUSE_DEBUG_REGISTER;
    case SIGTRAP:
        return TRAP_CAUSE_HANDLER_ENTRY;
    default:
        return TRAP_CAUSE_SENT;
    }
}

static struct error *add_slot(struct debug_slots *slots, struct debug_slot slot)
{
    if (debug_slots_have(slots, slot))
        return NULL;
    const struct bank *bank = bank_of(&slot);
    size_t used = 0;
    for (size_t i = 0; i < slots->count; i++)
        used += bank_of(&slots->slots[i]) == bank;
    if (used == bank->count)
        return error_new(ERROR_LIMIT, "the %zu %s registers are not enough; watch less",
                         bank->count, bank->name);
    slots->slots[slots->count++] = slot;
    return NULL;
}

/* How much of `range` one register can cover. For 32-bit programs the kernel takes only a power of
 * two, aligned to its size. */
static uint64_t first_piece_size(const struct arch *arch, struct debug_slot range)
{
    if (arch == &arch_aarch64)
        return MIN(range.size, DOUBLEWORD - range.address % DOUBLEWORD);
    return debug_slot_aligned_size(range, DOUBLEWORD);
}

struct error *host_add_debug_slots(const struct arch *arch, struct debug_slot range,
                                   struct debug_slots *slots)
{
    if (range.type == BREAKPOINT_HARDWARE) {
        bool is_thumb =
            arch == &arch_arm && (range.size == TRAP_THUMB || range.size == TRAP_THUMB_WIDE);
        range.size = is_thumb ? 2 : 4;
        if (range.address % range.size != 0)
            return error_new(ERROR_INVALID, "no instruction can start at that address");
        return add_slot(slots, range);
    }
    while (range.size > 0) {
        uint64_t size = first_piece_size(arch, range);
        TRY(add_slot(slots, (struct debug_slot){ range.type, range.address, size }));
        range.address += size;
        range.size -= size;
    }
    return NULL;
}

static uint32_t control_bits(const struct debug_slot *slot, uint64_t offset)
{
    static const uint32_t accesses[] = {
        [WATCHPOINT_WRITE] = CONTROL_STORES,
        [WATCHPOINT_READ] = CONTROL_LOADS,
        [WATCHPOINT_ACCESS] = CONTROL_LOADS | CONTROL_STORES,
    };
    uint32_t bytes = ((1U << slot->size) - 1) << offset;
    return bytes << CONTROL_BYTES_SHIFT | accesses[slot->type] | CONTROL_USER_MODE |
           CONTROL_ENABLED;
}

/* Each register that is written costs the kernel a perf event, so unused ones are left alone. */
static bool write_bank(pid_t tid, const struct bank *bank, const struct debug_slots *slots)
{
    struct user_hwdebug_state old, state = { 0 };
    size_t count = 0;
    for (const struct debug_slot *slot = slots->slots; slot < slots->slots + slots->count; slot++) {
        if (bank_of(slot) != bank)
            continue;
        uint64_t offset = slot->address % bank->alignment;
        state.dbg_regs[count].addr = slot->address - offset;
        state.dbg_regs[count++].ctrl = control_bits(slot, offset);
    }
    if (!ptrace_get_regset(tid, bank->note, &old, sizeof old))
        return false;
    while (count < bank->count && old.dbg_regs[count].ctrl & CONTROL_ENABLED)
        count++;
    size_t size = offsetof(struct user_hwdebug_state, dbg_regs) + count * sizeof state.dbg_regs[0];
    return count == 0 || ptrace_set_regset(tid, bank->note, &state, size);
}

bool host_write_debug_slots(pid_t tid, const struct debug_slots *slots)
{
    count_debug_registers(tid); /* The guard has not asked yet. */
    for (const struct bank *bank = banks; bank < banks + COUNT_OF(banks); bank++) {
        if (bank->count > 0 && !write_bank(tid, bank, slots))
            return false;
    }
    return true;
}

static uint64_t distance_from(const struct debug_slot *slot, uint64_t address)
{
    uint64_t last = slot->address + slot->size - 1;
    return address < slot->address ? slot->address - address : address - MIN(address, last);
}

/* The signal carries a breakpoint's own address. For a watchpoint it carries any address that the
 * instruction touches, which may lie beside the watched bytes, so the nearest are taken. */
uint32_t host_debug_slots_hit(pid_t tid UNUSED, const siginfo_t *info,
                              const struct debug_slots *slots)
{
    if (info->si_code != TRAP_HWBKPT)
        return 0;
    uint64_t address = arch_untag(&arch_aarch64, (uintptr_t)info->si_addr);
    uint64_t least = UINT64_MAX;
    uint32_t nearest = 0;
    for (size_t i = 0; i < slots->count; i++) {
        const struct debug_slot *slot = &slots->slots[i];
        uint64_t distance = distance_from(slot, address);
        if (slot->type == BREAKPOINT_HARDWARE) {
            if (slot->address == address)
                return 1U << i;
        } else if (distance <= least) {
            nearest = (distance == least ? nearest : 0) | 1U << i;
            least = distance;
        }
    }
    return nearest;
}
