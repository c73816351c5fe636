libstub_a_SOURCES = stub/cli/dap.c stub/cli/dap.h
libstub_a_SOURCES += stub/cli/dispatch.c stub/cli/dispatch.h
libstub_a_SOURCES += stub/cli/serve.c stub/cli/serve.h

libstub_a_SOURCES += stub/control/agenda.c stub/control/agenda.h
libstub_a_SOURCES += stub/control/agent.c stub/control/agent.h
libstub_a_SOURCES += stub/control/atomic.c stub/control/atomic.h
libstub_a_SOURCES += stub/control/attach.c stub/control/attach.h
libstub_a_SOURCES += stub/control/birth.c stub/control/birth.h
libstub_a_SOURCES += stub/control/breakpoint.c stub/control/breakpoint.h
libstub_a_SOURCES += stub/control/call.c stub/control/call.h
libstub_a_SOURCES += stub/control/check.c stub/control/check.h
libstub_a_SOURCES += stub/control/collect.c stub/control/collect.h
libstub_a_SOURCES += stub/control/completion.c stub/control/completion.h
libstub_a_SOURCES += stub/control/control.c stub/control/control.h
libstub_a_SOURCES += stub/control/detach.c stub/control/detach.h
libstub_a_SOURCES += stub/control/detour.c stub/control/detour.h
libstub_a_SOURCES += stub/control/disown.c stub/control/disown.h
libstub_a_SOURCES += stub/control/early.c stub/control/early.h
libstub_a_SOURCES += stub/control/edit.c stub/control/edit.h
libstub_a_SOURCES += stub/control/event.h
libstub_a_SOURCES += stub/control/exit.c stub/control/exit.h
libstub_a_SOURCES += stub/control/fork.c stub/control/fork.h
libstub_a_SOURCES += stub/control/inject.c stub/control/inject.h
libstub_a_SOURCES += stub/control/memory.c stub/control/memory.h
libstub_a_SOURCES += stub/control/model.h
libstub_a_SOURCES += stub/control/pass.c stub/control/pass.h
libstub_a_SOURCES += stub/control/process.c stub/control/process.h
libstub_a_SOURCES += stub/control/registers.c stub/control/registers.h
libstub_a_SOURCES += stub/control/remove.c stub/control/remove.h
libstub_a_SOURCES += stub/control/report.c stub/control/report.h
libstub_a_SOURCES += stub/control/requests.c stub/control/requests.h
libstub_a_SOURCES += stub/control/restart.c stub/control/restart.h
libstub_a_SOURCES += stub/control/rseq.c stub/control/rseq.h
libstub_a_SOURCES += stub/control/schedule.c stub/control/schedule.h
libstub_a_SOURCES += stub/control/signals.c stub/control/signals.h
libstub_a_SOURCES += stub/control/sleep.c stub/control/sleep.h
libstub_a_SOURCES += stub/control/space.c stub/control/space.h
libstub_a_SOURCES += stub/control/thread.c stub/control/thread.h
libstub_a_SOURCES += stub/control/trap.c stub/control/trap.h
libstub_a_SOURCES += stub/control/turn.c stub/control/turn.h
libstub_a_SOURCES += stub/control/vote.c stub/control/vote.h
libstub_a_SOURCES += stub/control/watch.c stub/control/watch.h

libstub_a_SOURCES += stub/dap/breakpoint_requests.c
libstub_a_SOURCES += stub/dap/breakpoints.c stub/dap/breakpoints.h
libstub_a_SOURCES += stub/dap/configuration.c stub/dap/configuration.h
libstub_a_SOURCES += stub/dap/lifecycle.c
libstub_a_SOURCES += stub/dap/memory.c
libstub_a_SOURCES += stub/dap/program.c stub/dap/program.h
libstub_a_SOURCES += stub/dap/program_output.c stub/dap/program_output.h
libstub_a_SOURCES += stub/dap/request.c stub/dap/request.h
libstub_a_SOURCES += stub/dap/run.c stub/dap/run.h
libstub_a_SOURCES += stub/dap/server.c stub/dap/server.h
libstub_a_SOURCES += stub/dap/session.c stub/dap/session.h
libstub_a_SOURCES += stub/dap/signals.c stub/dap/signals.h
libstub_a_SOURCES += stub/dap/stack.c stub/dap/stack.h
libstub_a_SOURCES += stub/dap/tree.c stub/dap/tree.h
libstub_a_SOURCES += stub/dap/variables.c

libstub_a_SOURCES += stub/guard/guard.c stub/guard/guard.h
libstub_a_SOURCES += stub/guard/journal.c stub/guard/journal.h
libstub_a_SOURCES += stub/guard/loan.c stub/guard/loan.h
libstub_a_SOURCES += stub/guard/repair.c stub/guard/repair.h
libstub_a_SOURCES += stub/guard/rescue.c stub/guard/rescue.h

libstub_a_SOURCES += stub/inspect/assign.c stub/inspect/assign.h

libstub_a_SOURCES += stub/inspect/breakpoints/admitted.c stub/inspect/breakpoints/admitted.h
libstub_a_SOURCES += stub/inspect/breakpoints/entry_log.c stub/inspect/breakpoints/entry_log.h
libstub_a_SOURCES += stub/inspect/breakpoints/escapes.h
libstub_a_SOURCES += stub/inspect/breakpoints/placement.c stub/inspect/breakpoints/placement.h
libstub_a_SOURCES += stub/inspect/breakpoints/trigger.c stub/inspect/breakpoints/trigger.h

libstub_a_SOURCES += stub/inspect/commands/cfi.c stub/inspect/commands/cfi.h
libstub_a_SOURCES += stub/inspect/commands/eval.c stub/inspect/commands/eval.h
libstub_a_SOURCES += stub/inspect/commands/groups.c stub/inspect/commands/groups.h
libstub_a_SOURCES += stub/inspect/commands/lines.c stub/inspect/commands/lines.h
libstub_a_SOURCES += stub/inspect/commands/locations.c stub/inspect/commands/locations.h
libstub_a_SOURCES += stub/inspect/commands/locations_json.c stub/inspect/commands/locations_json.h
libstub_a_SOURCES += stub/inspect/commands/stack.c stub/inspect/commands/stack.h

libstub_a_SOURCES += stub/inspect/invoke/command.c stub/inspect/invoke/command.h
libstub_a_SOURCES += stub/inspect/invoke/help.c stub/inspect/invoke/help.h
libstub_a_SOURCES += stub/inspect/invoke/inspector.c stub/inspect/invoke/inspector.h
libstub_a_SOURCES += stub/inspect/invoke/open.c stub/inspect/invoke/open.h
libstub_a_SOURCES += stub/inspect/invoke/options.c stub/inspect/invoke/options.h
libstub_a_SOURCES += stub/inspect/invoke/progress.c stub/inspect/invoke/progress.h

libstub_a_SOURCES += stub/inspect/probe/activations.c stub/inspect/probe/activations.h
libstub_a_SOURCES += stub/inspect/probe/command.c
libstub_a_SOURCES += stub/inspect/probe/kept_arguments.c stub/inspect/probe/kept_arguments.h
libstub_a_SOURCES += stub/inspect/probe/probe.h
libstub_a_SOURCES += stub/inspect/probe/report.c
libstub_a_SOURCES += stub/inspect/probe/session.c stub/inspect/probe/session.h
libstub_a_SOURCES += stub/inspect/probe/sites.c

libstub_a_SOURCES += stub/inspect/step/course.c stub/inspect/step/course.h
libstub_a_SOURCES += stub/inspect/step/lines.c stub/inspect/step/lines.h
libstub_a_SOURCES += stub/inspect/step/places.c stub/inspect/step/places.h
libstub_a_SOURCES += stub/inspect/step/step.c stub/inspect/step/step.h

libstub_a_SOURCES += stub/inspect/target/capture.c stub/inspect/target/capture.h
libstub_a_SOURCES += stub/inspect/target/core.c
libstub_a_SOURCES += stub/inspect/target/live.c stub/inspect/target/live.h
libstub_a_SOURCES += stub/inspect/target/process_view.c stub/inspect/target/process_view.h
libstub_a_SOURCES += stub/inspect/target/snapshot.c
libstub_a_SOURCES += stub/inspect/target/target.c stub/inspect/target/target.h

libstub_a_SOURCES += stub/io/access.c stub/io/access.h
libstub_a_SOURCES += stub/io/address.c stub/io/address.h
libstub_a_SOURCES += stub/io/comm.c stub/io/comm.h
libstub_a_SOURCES += stub/io/connection.c stub/io/connection.h
libstub_a_SOURCES += stub/io/listener.c stub/io/listener.h
libstub_a_SOURCES += stub/io/loop.c stub/io/loop.h
libstub_a_SOURCES += stub/io/nowait.c stub/io/nowait.h
libstub_a_SOURCES += stub/io/outlet.c stub/io/outlet.h
libstub_a_SOURCES += stub/io/sockets.c stub/io/sockets.h
libstub_a_SOURCES += stub/io/worker.c stub/io/worker.h
libstub_a_SOURCES += stub/io/write_queue.c stub/io/write_queue.h

libstub_a_SOURCES += stub/linux/blocked.c stub/linux/blocked.h
libstub_a_SOURCES += stub/linux/descriptor.c stub/linux/descriptor.h
libstub_a_SOURCES += stub/linux/host.h
libstub_a_SOURCES += stub/linux/interruption.c stub/linux/interruption.h
libstub_a_SOURCES += stub/linux/memory.c stub/linux/memory.h
libstub_a_SOURCES += stub/linux/osdata.c stub/linux/osdata.h
libstub_a_SOURCES += stub/linux/osdata_processes.c
libstub_a_SOURCES += stub/linux/osdata_tables.h
libstub_a_SOURCES += stub/linux/procfs.c stub/linux/procfs.h
libstub_a_SOURCES += stub/linux/ptrace.c stub/linux/ptrace.h
libstub_a_SOURCES += stub/linux/refusal.c stub/linux/refusal.h
libstub_a_SOURCES += stub/linux/siginfo.c stub/linux/siginfo.h
libstub_a_SOURCES += stub/linux/slack.c stub/linux/slack.h
libstub_a_SOURCES += stub/linux/sleeper.c stub/linux/sleeper.h
libstub_a_SOURCES += stub/linux/spawn.c stub/linux/spawn.h

libstub_a_SOURCES += stub/present/backtrace.c stub/present/backtrace.h
libstub_a_SOURCES += stub/present/json.c stub/present/json.h
libstub_a_SOURCES += stub/present/output.c stub/present/output.h
libstub_a_SOURCES += stub/present/scalar.c
libstub_a_SOURCES += stub/present/value.h
libstub_a_SOURCES += stub/present/value_cursor.c stub/present/value_cursor.h
libstub_a_SOURCES += stub/present/value_json.c
libstub_a_SOURCES += stub/present/value_text.c

libstub_a_SOURCES += stub/rsp/breakpoints.c stub/rsp/breakpoints.h
libstub_a_SOURCES += stub/rsp/client.c stub/rsp/client.h
libstub_a_SOURCES += stub/rsp/dialect.c stub/rsp/dialect.h
libstub_a_SOURCES += stub/rsp/dispatch.c
libstub_a_SOURCES += stub/rsp/files.c stub/rsp/files.h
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
libstub_a_SOURCES += stub/linux/host_x86.c stub/linux/host_x86_syscall.c
endif
if HOST_AARCH64
libstub_a_SOURCES += stub/linux/host_aarch64.c stub/linux/host_aarch64_syscall.c
endif
