fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
fuzz_sources += tests/fuzz/agent.c
fuzz_sources += tests/fuzz/cache.c
fuzz_sources += tests/fuzz/dap.c
fuzz_sources += tests/fuzz/editor.c
fuzz_sources += tests/fuzz/seccomp.c
fuzz_sources += tests/fuzz/dies.c
fuzz_sources += tests/fuzz/packets.c
fuzz_sources += tests/fuzz/exidx.c
fuzz_sources += tests/fuzz/expr.c
fuzz_sources += tests/fuzz/lines.c
fuzz_sources += tests/fuzz/names.c
fuzz_sources += tests/fuzz/core.c
fuzz_sources += tests/fuzz/framing.c
fuzz_sources += tests/fuzz/location.c
fuzz_sources += tests/fuzz/windows.c
fuzz_sources += tests/fuzz/relay.c

fuzz_sources += tests/fuzz/fake.h tests/fuzz/fake_files.c tests/fuzz/fake_process.c

# Copies of the libraries in which every way to another process or a file leads to a fake.
fuzz_libraries = tests/fuzz/libstub.a tests/fuzz/libdwarf.a
$(fuzz_libraries): libstub.a libdwarf.a tests/fuzz/redirected.txt
	$(AM_V_GEN)$(MKDIR_P) tests/fuzz && \
	    $(OBJCOPY) --redefine-syms=$(srcdir)/tests/fuzz/redirected.txt $(@F) $@
CLEANFILES += $(fuzz_libraries)

check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_LDADD = $(fuzz_libraries) $(LDADD)
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(fuzz_sources)

# It needs clang, so tests/fuzz/run builds it in a directory of its own.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_sources)
tests_fuzz_fuzzer_LDADD = $(tests_fuzz_replay_LDADD)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

# Without CFLAGS, so that it is the same small file in every build.
tests/fuzz/subject.so: tests/fuzz/subject.c
	$(AM_V_CCLD)$(MKDIR_P) tests/fuzz && \
	    $(CC) -g -O0 -fPIC -shared -nostdlib -Wl,-e,f -o $@ $(srcdir)/tests/fuzz/subject.c
EXTRA_tests_fuzz_replay_DEPENDENCIES = tests/fuzz/subject.so
EXTRA_tests_fuzz_fuzzer_DEPENDENCIES = tests/fuzz/subject.so
CLEANFILES += tests/fuzz/subject.so

EXTRA_DIST += tests/fuzz/run tests/fuzz/corpus tests/fuzz/subject.c
EXTRA_DIST += tests/fuzz/editor.dict tests/fuzz/expr.dict tests/fuzz/packets.dict tests/fuzz/relay.dict
EXTRA_DIST += tests/fuzz/redirected.txt

# make fuzz FUZZ_FLAGS='--seconds 60 agent'
.PHONY: fuzz
fuzz:
	@$(srcdir)/tests/fuzz/run $(FUZZ_FLAGS)
