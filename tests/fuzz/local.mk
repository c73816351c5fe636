fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
fuzz_sources += tests/fuzz/agent.c
fuzz_sources += tests/fuzz/lines.c
fuzz_sources += tests/fuzz/core.c
fuzz_sources += tests/fuzz/framing.c
fuzz_sources += tests/fuzz/location.c

check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(fuzz_sources)

# It needs clang, so tests/fuzz/run builds it in a directory of its own.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_sources)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

EXTRA_DIST += tests/fuzz/run tests/fuzz/corpus

# make fuzz FUZZ_FLAGS='--seconds 60 agent'
.PHONY: fuzz
fuzz:
	@$(srcdir)/tests/fuzz/run $(FUZZ_FLAGS)
