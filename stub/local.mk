libstub_a_SOURCES = stub/io/loop.h
libstub_a_SOURCES += stub/inspect/render.h
libstub_a_SOURCES += stub/inspect/target.h
