#include "arch/signal_cause.h"

#include <signal.h>

#include "base/bytes.h"
#include "base/macros.h"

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
