/* libgcc must find the program's registers from a signal at any instruction of generated code. */
#include <signal.h>
#include <sys/ptrace.h>
#include <unwind.h>

#include "arch/eh_frame.h"
#include "tests/trampolines/rig.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): libgcc's. */
void __register_frame(void *frames);
void __deregister_frame(void *frames);
/* NOLINTEND(bugprone-reserved-identifier) */

/* The results. The general registers follow, by DWARF number. */
enum {
    FOUND_PC,
    IS_EXACT,
    IS_DISTINCT,
    REGISTERS
};

/* The context has no stack pointer of its own unless the last step gave it one, as ours must. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *last_cfa)
{
    uint64_t *results = rig.arena->results;
    int is_exact = 0;
    uint64_t pc = _Unwind_GetIPInfo(context, &is_exact), cfa = _Unwind_GetCFA(context);
    if (pc - rig.window.address > rig.window.size) {
        *(uint64_t *)last_cfa = cfa;
        return _URC_NO_REASON;
    }
    results[FOUND_PC] = pc;
    results[IS_EXACT] = (uint64_t)is_exact;
    results[IS_DISTINCT] = cfa != *(uint64_t *)last_cfa;
    ARRAY_EACH(const struct reg, reg, &rig.layout->regs) {
        if (trampoline_keeps(rig.arch, reg))
            results[REGISTERS + reg->dwarf] = _Unwind_GetGR(context, reg->dwarf);
    }
    return _URC_END_OF_STACK;
}

static void on_signal(int number UNUSED)
{
    __register_frame(rig.arena->frames);
    _Unwind_Backtrace(note_frame, &(uint64_t){ 0 });
    __deregister_frame(rig.arena->frames);
    raise(SIGSTOP);
}

void prepare_unwinding(void)
{
    static char stack[256 << 10];
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_NODEFER };
    assert(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL) == 0);
    assert(sigaction(SIGUSR1, &action, NULL) == 0);
}

static void describe_code(void)
{
    AUTO_BUFFER struct buffer frames = { 0 };
    struct arena *arena = rig.arena;
    const struct described_code parts[] = {
        { address_of(arena->routine), .size = sizeof arena->routine },
        { address_of(arena->trampoline), sizeof arena->trampoline, rig.window.address,
          utarray_front(&rig.marks), utarray_len(&rig.marks) },
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t start = frames.size;
        uint32_t cie_length;
        eh_frame_describe(rig.arch, &parts[i], address_of(arena->frames) + start, &frames);
        memcpy(&cie_length, frames.data + start, sizeof cie_length);
        assert(sizeof cie_length + cie_length == EH_FRAME_FDE_OFFSET);
    }
    assert(frames.size < sizeof arena->frames - 4);
    memcpy(memset(arena->frames, 0, sizeof arena->frames), frames.data, frames.size);
}

void check_unwinding(uint64_t pc)
{
    uint64_t *results = memset(rig.arena->results, 0, sizeof rig.arena->results);
    AUTO_REGFILE struct regfile here = rig_registers();
    describe_code();
    assert(ptrace(PTRACE_CONT, rig.child, 0, SIGUSR1) == 0 && rig_wait() == SIGSTOP);
    rig_set_registers(&here);

    assert(results[FOUND_PC] == pc && results[IS_EXACT] && results[IS_DISTINCT]);
    ARRAY_EACH(const struct reg, reg, &rig.layout->regs)
        assert(!trampoline_keeps(rig.arch, reg) ||
               results[REGISTERS + reg->dwarf] == value_of(&rig.start, reg));
}
