libstub_a_SOURCES = stub/cli/dap.c stub/cli/dap.h
libstub_a_SOURCES += stub/cli/dispatch.c stub/cli/dispatch.h
libstub_a_SOURCES += stub/cli/serve.c stub/cli/serve.h

libstub_a_SOURCES += stub/control/agent.c stub/control/agent.h
libstub_a_SOURCES += stub/control/atomic.c
libstub_a_SOURCES += stub/control/attach.c
libstub_a_SOURCES += stub/control/breakpoint.c stub/control/breakpoint.h
libstub_a_SOURCES += stub/control/call.c
libstub_a_SOURCES += stub/control/collect.c
libstub_a_SOURCES += stub/control/control.c stub/control/control.h
libstub_a_SOURCES += stub/control/detach.c
libstub_a_SOURCES += stub/control/detour.c stub/control/detour.h
libstub_a_SOURCES += stub/control/displaced.c
libstub_a_SOURCES += stub/control/event.h
libstub_a_SOURCES += stub/control/guard.c stub/control/guard.h
libstub_a_SOURCES += stub/control/inject.c stub/control/inject.h
libstub_a_SOURCES += stub/control/internal.h
libstub_a_SOURCES += stub/control/journal.c stub/control/journal.h
libstub_a_SOURCES += stub/control/lifecycle.c
libstub_a_SOURCES += stub/control/memory.c
libstub_a_SOURCES += stub/control/pass.c
libstub_a_SOURCES += stub/control/process.c stub/control/process.h
libstub_a_SOURCES += stub/control/registers.c
libstub_a_SOURCES += stub/control/report.c
libstub_a_SOURCES += stub/control/rescue.c stub/control/rescue.h
libstub_a_SOURCES += stub/control/schedule.c
libstub_a_SOURCES += stub/control/signals.c
libstub_a_SOURCES += stub/control/space.c stub/control/space.h
libstub_a_SOURCES += stub/control/thread.c stub/control/thread.h
libstub_a_SOURCES += stub/control/trap.c
libstub_a_SOURCES += stub/control/watch.c

libstub_a_SOURCES += stub/io/access.c stub/io/access.h
libstub_a_SOURCES += stub/io/address.c stub/io/address.h
libstub_a_SOURCES += stub/io/comm.c stub/io/comm.h
libstub_a_SOURCES += stub/io/connection.c stub/io/connection.h
libstub_a_SOURCES += stub/io/listener.c stub/io/listener.h
libstub_a_SOURCES += stub/io/loop.c stub/io/loop.h
libstub_a_SOURCES += stub/io/sockets.c stub/io/sockets.h
libstub_a_SOURCES += stub/io/worker.c stub/io/worker.h

libstub_a_SOURCES += stub/linux/host.h
libstub_a_SOURCES += stub/linux/memory.c stub/linux/memory.h
libstub_a_SOURCES += stub/linux/osdata.c stub/linux/osdata.h
libstub_a_SOURCES += stub/linux/osdata_processes.c
libstub_a_SOURCES += stub/linux/osdata_tables.h
libstub_a_SOURCES += stub/linux/procfs.c stub/linux/procfs.h
libstub_a_SOURCES += stub/linux/ptrace.c stub/linux/ptrace.h
libstub_a_SOURCES += stub/linux/refusal.c stub/linux/refusal.h
libstub_a_SOURCES += stub/linux/siginfo.c stub/linux/siginfo.h
libstub_a_SOURCES += stub/linux/spawn.c stub/linux/spawn.h

libstub_a_SOURCES += stub/rsp/breakpoints.c stub/rsp/breakpoints.h
libstub_a_SOURCES += stub/rsp/dialect.c stub/rsp/dialect.h
libstub_a_SOURCES += stub/rsp/dispatch.c
libstub_a_SOURCES += stub/rsp/hostio.c
libstub_a_SOURCES += stub/rsp/libraries.c
libstub_a_SOURCES += stub/rsp/lldb.h
libstub_a_SOURCES += stub/rsp/lldb_calls.c
libstub_a_SOURCES += stub/rsp/lldb_info.c
libstub_a_SOURCES += stub/rsp/lldb_threads.c
libstub_a_SOURCES += stub/rsp/memory.c
libstub_a_SOURCES += stub/rsp/monitor.c stub/rsp/monitor.h
libstub_a_SOURCES += stub/rsp/monitor_entries.c
libstub_a_SOURCES += stub/rsp/monitor_inspect.c
libstub_a_SOURCES += stub/rsp/negotiate.c
libstub_a_SOURCES += stub/rsp/osdata.c
libstub_a_SOURCES += stub/rsp/packet.h
libstub_a_SOURCES += stub/rsp/processes.c
libstub_a_SOURCES += stub/rsp/registers.c
libstub_a_SOURCES += stub/rsp/resume.c
libstub_a_SOURCES += stub/rsp/run.c
libstub_a_SOURCES += stub/rsp/server.c stub/rsp/server.h
libstub_a_SOURCES += stub/rsp/session.c stub/rsp/session.h
libstub_a_SOURCES += stub/rsp/stop.c stub/rsp/stop.h
libstub_a_SOURCES += stub/rsp/stop_reply.c
libstub_a_SOURCES += stub/rsp/threads.c
libstub_a_SOURCES += stub/rsp/trace.h
libstub_a_SOURCES += stub/rsp/trace_define.c
libstub_a_SOURCES += stub/rsp/trace_frames.c
libstub_a_SOURCES += stub/rsp/trace_run.c
libstub_a_SOURCES += stub/rsp/xfer.c

libstub_a_SOURCES += stub/trace/collect.c stub/trace/collect.h
libstub_a_SOURCES += stub/trace/frames.c stub/trace/frames.h
libstub_a_SOURCES += stub/trace/tracer.c stub/trace/tracer.h

if HOST_X86
libstub_a_SOURCES += stub/linux/host_x86.c
endif
if HOST_AARCH64
libstub_a_SOURCES += stub/linux/host_aarch64.c
endif

include stub/inspect/local.mk
include stub/dap/local.mk
