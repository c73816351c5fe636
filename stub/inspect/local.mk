libstub_a_SOURCES += stub/inspect/assign.c stub/inspect/assign.h
libstub_a_SOURCES += stub/inspect/files.c stub/inspect/files.h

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
libstub_a_SOURCES += stub/inspect/probe/line_queue.c stub/inspect/probe/line_queue.h
libstub_a_SOURCES += stub/inspect/probe/probe.h
libstub_a_SOURCES += stub/inspect/probe/report.c
libstub_a_SOURCES += stub/inspect/probe/session.c stub/inspect/probe/session.h
libstub_a_SOURCES += stub/inspect/probe/sites.c

libstub_a_SOURCES += stub/inspect/render/backtrace.c stub/inspect/render/backtrace.h
libstub_a_SOURCES += stub/inspect/render/json.c stub/inspect/render/json.h
libstub_a_SOURCES += stub/inspect/render/output.c stub/inspect/render/output.h
libstub_a_SOURCES += stub/inspect/render/scalar.c stub/inspect/render/scalar.h
libstub_a_SOURCES += stub/inspect/render/value.h
libstub_a_SOURCES += stub/inspect/render/value_json.c
libstub_a_SOURCES += stub/inspect/render/value_text.c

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
