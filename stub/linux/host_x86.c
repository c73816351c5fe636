/* x86-64 as a host, for 64-bit and 32-bit programs. */
#include <asm/ldt.h>
#include <cpuid.h>
#include <elf.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "arch/x86/notes.h"
#include "arch/x86/registers.h"
#include "base/alloc.h"
#include "base/bytes.h"
#include "stub/linux/host.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

enum {
    CPUID_FEATURES = 7,
    CPUID_XSAVE = 0xd,
    XSAVE_MAX_SIZE = 64 * 1024,
    ADDRESS_REGISTER_COUNT = 4,
    STATUS_REGISTER = 6,
    CONTROL_REGISTER = 7,
    TLS_ENTRY_COUNT = 3,
    NOTE_SHADOW_STACK = 0x204, /* The kernel refuses it for a thread that has none. */
};

static void locate_components(struct cpu *cpu)
{
    for (unsigned component = XSAVE_AVX; component < XSAVE_COMPONENT_COUNT; component++) {
        unsigned size, flags, unused;
        if (cpu->xcr0 >> component & 1)
            __get_cpuid_count(CPUID_XSAVE, component, &size, &cpu->xsave_offsets[component], &flags,
                              &unused);
    }
}

/* The kernel says how large its xsave area is and what is enabled, and the processor where each
 * component lies. */
static struct cpu describe_cpu(pid_t tid)
{
    struct cpu cpu = { 0 };
    AUTO_FREE uint8_t *area = xmalloc(XSAVE_MAX_SIZE);
    cpu.xsave_size = (uint32_t)ptrace_get_regset(tid, NT_X86_XSTATE, area, XSAVE_MAX_SIZE);
    if (cpu.xsave_size < XSAVE_LEGACY_SIZE)
        return (struct cpu){ 0 };
    cpu.xcr0 = load_le(area + XSAVE_XCR0_OFFSET, sizeof cpu.xcr0);
    locate_components(&cpu);
    return cpu;
}

__attribute__((target("xsave"))) const struct reg_layout *
host_likely_layout(const struct arch *arch)
{
    struct cpu cpu = { 0 };
    unsigned features, unused;
    if (__get_cpuid(1, &unused, &unused, &features, &unused) && features & bit_OSXSAVE) {
        __get_cpuid_count(CPUID_XSAVE, 0, &unused, &cpu.xsave_size, &unused, &unused);
        cpu.xcr0 = (uint64_t)__builtin_ia32_xgetbv(0);
        locate_components(&cpu);
    }
    return reg_layout_get(arch, &cpu);
}

bool host_read_regset(pid_t tid, const struct regset *regset, uint8_t *image)
{
    return ptrace_get_regset(tid, regset->note, image, regset->size) > 0;
}

enum thread_mode host_thread_mode(pid_t tid)
{
    uint64_t pointer;
    return ptrace_get_regset(tid, NOTE_SHADOW_STACK, &pointer, sizeof pointer) ? MODE_SHADOW_STACK
                                                                               : MODE_ORDINARY;
}

bool host_may_have_shadow_stack(pid_t tid, bool is_starting)
{
    AUTO_BUFFER struct buffer status = { 0 };
    unsigned features = 0, unused;
    error_free(procfs_read(tid, "status", &status));
    const char *line = strstr(buffer_text(&status), "\nx86_Thread_features:");
    if (line && is_starting)
        __get_cpuid_count(CPUID_FEATURES, 0, &unused, &unused, &features, &unused);
    return line && (features & bit_SHSTK || strstr(line, "shstk"));
}

const struct reg_layout *host_register_layout(pid_t tid)
{
    static struct cpu cpu; /* Kept, because cpuid is slow under a hypervisor. */
    if (!cpu.xcr0)
        cpu = describe_cpu(tid);
    struct user_regs_struct general;
    size_t size = ptrace_get_regset(tid, NT_PRSTATUS, &general, sizeof general);
    if (size == 0)
        return NULL;
    return reg_layout_get(size == sizeof general ? &arch_x86_64 : &arch_i386, &cpu);
}

uint64_t host_thread_pointer(pid_t tid, struct regfile *registers)
{
    uint8_t entries[TLS_ENTRY_COUNT * sizeof(struct user_desc)];
    size_t size = ptrace_get_regset(tid, NT_386_TLS, entries, sizeof entries);
    return i386_thread_pointer_from_note(NT_386_TLS, entries, size, registers);
}

enum trap_cause host_trap_cause(const siginfo_t *info)
{
    switch (info->si_code) {
    case SI_KERNEL:
        return TRAP_CAUSE_INSTRUCTION;
    case TRAP_TRACE:
    case TRAP_BRKPT: /* The step was over a system call. */
        return TRAP_CAUSE_STEP;
    case TRAP_HWBKPT:
        return TRAP_CAUSE_DEBUG_REGISTER;
    case SIGTRAP:
        return TRAP_CAUSE_HANDLER_ENTRY;
    default:
        return TRAP_CAUSE_SENT;
    }
}

static bool add_slot(struct debug_slots *slots, struct debug_slot slot)
{
    if (debug_slots_have(slots, slot))
        return true;
    if (slots->count == ADDRESS_REGISTER_COUNT)
        return false;
    slots->slots[slots->count++] = slot;
    return true;
}

struct error *host_add_debug_slots(const struct arch *arch, struct debug_slot range,
                                   struct debug_slots *slots)
{
    if (range.type == WATCHPOINT_READ)
        return error_new(ERROR_UNSUPPORTED, "x86 cannot watch reads alone; watch all accesses");
    if (range.type == BREAKPOINT_HARDWARE)
        range.size = 1;

    /* A register covers 1, 2, 4 or 8 bytes, aligned to that size. */
    while (range.size > 0) {
        uint64_t size = debug_slot_aligned_size(range, arch->address_size);
        if (!add_slot(slots, (struct debug_slot){ range.type, range.address, size }))
            return error_new(ERROR_LIMIT, "the %d debug registers are not enough; watch less",
                             ADDRESS_REGISTER_COUNT);
        range.address += size;
        range.size -= size;
    }
    return NULL;
}

static size_t debug_register_offset(size_t number)
{
    return offsetof(struct user, u_debugreg) + number * sizeof(long);
}

static bool write_debug_register(pid_t tid, size_t number, uint64_t value)
{
    return ptrace(PTRACE_POKEUSER, tid, debug_register_offset(number), value) == 0;
}

static uint64_t control_bits(const struct debug_slot *slot, size_t number)
{
    static const uint64_t conditions[] = { [WATCHPOINT_WRITE] = 1, [WATCHPOINT_ACCESS] = 3 };
    static const uint64_t lengths[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };
    uint64_t kind = conditions[slot->type] | lengths[slot->size] << 2;
    return UINT64_C(1) << 2 * number | kind << (16 + 4 * number);
}

bool host_write_debug_slots(pid_t tid, const struct debug_slots *slots)
{
    /* Each address is checked against the length that its register has at that moment. */
    bool written = write_debug_register(tid, CONTROL_REGISTER, 0);
    uint64_t control = 0;
    for (size_t i = 0; written && i < slots->count; i++) {
        written = write_debug_register(tid, i, slots->slots[i].address);
        control |= control_bits(&slots->slots[i], i);
    }
    return written && (control == 0 || write_debug_register(tid, CONTROL_REGISTER, control));
}

uint32_t host_debug_slots_hit(pid_t tid, const siginfo_t *info, const struct debug_slots *slots)
{
    /* Only a debug exception sets the status register; after any other trap it is stale. */
    if (info->si_code != TRAP_HWBKPT && info->si_code != TRAP_TRACE)
        return 0;
    long status = ptrace(PTRACE_PEEKUSER, tid, debug_register_offset(STATUS_REGISTER), 0L);
    return status == -1 ? 0 : (uint32_t)low_bits((uint64_t)status, (unsigned)slots->count);
}
