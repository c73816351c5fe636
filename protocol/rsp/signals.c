#include "protocol/rsp/signals.h"

#include <signal.h>

enum {
    LINUX_REALTIME_FIRST = 32,
    GDB_SIGNAL_POLL = 33, /* Linux's SIGIO has both names. */
    GDB_REALTIME_33 = 45, /* And on, up to 63. */
    GDB_REALTIME_32 = 77,
    GDB_REALTIME_64 = 78,
};

static const uint8_t classic_signals[LINUX_REALTIME_FIRST] = {
    [SIGHUP] = 1,
    [SIGINT] = 2,
    [SIGQUIT] = 3,
    [SIGILL] = 4,
    [SIGTRAP] = 5,
    [SIGABRT] = 6,
    [SIGFPE] = 8,
    [SIGKILL] = 9,
    [SIGBUS] = 10,
    [SIGSEGV] = 11,
    [SIGSYS] = 12,
    [SIGPIPE] = 13,
    [SIGALRM] = 14,
    [SIGTERM] = 15,
    [SIGURG] = 16,
    [SIGSTOP] = 17,
    [SIGTSTP] = 18,
    [SIGCONT] = 19,
    [SIGCHLD] = 20,
    [SIGTTIN] = 21,
    [SIGTTOU] = 22,
    [SIGIO] = 23,
    [SIGXCPU] = 24,
    [SIGXFSZ] = 25,
    [SIGVTALRM] = 26,
    [SIGPROF] = 27,
    [SIGWINCH] = 28,
    [SIGUSR1] = 30,
    [SIGUSR2] = 31,
    [SIGPWR] = 32,
    [SIGSTKFLT] = GDB_SIGNAL_UNKNOWN,
};

unsigned signal_to_gdb(int linux_number)
{
    if (linux_number < 0 || linux_number > LINUX_SIGNAL_MAX)
        return GDB_SIGNAL_UNKNOWN;
    if (linux_number < LINUX_REALTIME_FIRST)
        return classic_signals[linux_number];
    if (linux_number == LINUX_REALTIME_FIRST)
        return GDB_REALTIME_32;
    if (linux_number == LINUX_SIGNAL_MAX)
        return GDB_REALTIME_64;
    return (unsigned)(GDB_REALTIME_33 + linux_number - 33);
}

int signal_from_gdb(uint64_t gdb_number)
{
    for (int number = 0; number <= LINUX_SIGNAL_MAX; number++) {
        if (signal_to_gdb(number) == gdb_number)
            return number;
    }
    return gdb_number == GDB_SIGNAL_POLL ? SIGIO : -1;
}
