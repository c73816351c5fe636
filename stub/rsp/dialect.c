#include "stub/rsp/dialect.h"

#include "protocol/rsp/signals.h"
#include "stub/rsp/lldb.h"
#include "stub/rsp/stop.h"

const struct dialect gdb_dialect = {
    .signal_to_client = signal_to_gdb,
    .signal_from_client = signal_from_gdb,
    .interrupt_signal = SIGINT,
    .arrival_signal = SIGTRAP,
    .add_stop_reason = stop_add_reason,
    .takes_main_link_map = true,
};

static unsigned signal_to_lldb(int number)
{
    return (unsigned)number;
}

static int signal_from_lldb(uint64_t number)
{
    return number <= LINUX_SIGNAL_MAX ? (int)number : -1;
}

const struct dialect lldb_dialect = {
    .signal_to_client = signal_to_lldb,
    .signal_from_client = signal_from_lldb,
    .interrupt_signal = SIGSTOP,
    .arrival_signal = SIGSTOP,
    .add_stop_reason = lldb_add_stop_reason,
    .takes_all_stops = true,
    .expects_kill_reply = true,
    .kills_to_quit = true,
    .invents_a_thread = true,
    .takes_main_link_map = false, /* Given it, lldb loads no libraries for a PIE. */
    .probes_binary_reads = true,
    .forgets_call_restart = true,
    .any_stop_ends_interrupt = true,
    .wants_read_watch_widened = true,
};
