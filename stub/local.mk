libstub_a_SOURCES = stub/io/loop.h
