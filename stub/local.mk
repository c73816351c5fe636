libstub_a_SOURCES = stub/io/loop.h
libstub_a_SOURCES += stub/inspect/render.h
libstub_a_SOURCES += stub/inspect/target.h
libstub_a_SOURCES += stub/cli/commands.c stub/cli/commands.h
libstub_a_SOURCES += stub/inspect/command.c stub/inspect/command.h
libstub_a_SOURCES += stub/inspect/help.c stub/inspect/help.h
libstub_a_SOURCES += stub/inspect/options.c stub/inspect/options.h
libstub_a_SOURCES += stub/inspect/output.c stub/inspect/output.h
