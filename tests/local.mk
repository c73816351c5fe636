check_PROGRAMS =
if HAVE_CHECK
check_PROGRAMS += tests/unit/run
endif

include tests/fuzz/local.mk

# -g, since some tests read the debug information of the test program itself.
tests_unit_run_CFLAGS = -std=gnu11 -g -Wall -Wextra $(CHECK_CFLAGS)
tests_unit_run_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_run_SOURCES = tests/unit/unit.c tests/unit/unit.h
tests_unit_run_SOURCES += tests/unit/activations_test.c
tests_unit_run_SOURCES += tests/unit/agent_test.c
tests_unit_run_SOURCES += tests/unit/arm_test.c
tests_unit_run_SOURCES += tests/unit/base_test.c
tests_unit_run_SOURCES += tests/unit/cache_test.c
tests_unit_run_SOURCES += tests/unit/command_test.c
tests_unit_run_SOURCES += tests/unit/dap_test.c
tests_unit_run_SOURCES += tests/unit/debug_file_test.c
tests_unit_run_SOURCES += tests/unit/exidx_test.c
tests_unit_run_SOURCES += tests/unit/floats_test.c
tests_unit_run_SOURCES += tests/unit/io_test.c
tests_unit_run_SOURCES += tests/unit/jump_test.c
tests_unit_run_SOURCES += tests/unit/loader_test.c
tests_unit_run_SOURCES += tests/unit/machine_test.c
tests_unit_run_SOURCES += tests/unit/memory_test.c
tests_unit_run_SOURCES += tests/unit/names_test.c
tests_unit_run_SOURCES += tests/unit/registers_test.c
tests_unit_run_SOURCES += tests/unit/rootpath_test.c
tests_unit_run_SOURCES += tests/unit/rsp_test.c
tests_unit_run_SOURCES += tests/unit/seccomp_test.c
tests_unit_run_SOURCES += tests/unit/trace_frames_test.c
tests_unit_run_SOURCES += tests/unit/unwind_test.c
tests_unit_run_SOURCES += tests/unit/where_test.c
tests_unit_run_SOURCES += tests/unit/window_test.c
tests_unit_run_SOURCES += tests/unit/x86_instruction_test.c

check_PROGRAMS += tests/trampolines/run
tests_trampolines_run_CFLAGS = -std=gnu11 -Wall -Wextra
tests_trampolines_run_SOURCES = tests/trampolines/main.c tests/trampolines/rig.c
tests_trampolines_run_SOURCES += tests/trampolines/rig.h tests/trampolines/bytecode.c
tests_trampolines_run_SOURCES += tests/trampolines/errand.c tests/trampolines/operations.c
check_PROGRAMS += tests/windows/plan
tests_windows_plan_SOURCES = tests/windows/plan.c
tests_trampolines_run_SOURCES += tests/trampolines/unwinding.c

EXTRA_DIST += tests/snapshots
EXTRA_DIST += tests/build-aside tests/run-tests tests/editors tests/integration tests/programs

check-programs: dwstub$(EXEEXT) $(check_PROGRAMS)

# CHECK_FLAGS goes to the runner: make check CHECK_FLAGS='-v test_stack'
check-local: check-programs
	@DWSTUB_TEST_TOOLS='$(TEST_TOOLS)' $(srcdir)/tests/run-tests --build . $(CHECK_FLAGS)

check-all:
	@$(MAKE) $(AM_MAKEFLAGS) check-local CHECK_FLAGS='--set all $(CHECK_FLAGS)'

guest-programs: dwstub$(EXEEXT) tests/trampolines/run$(EXEEXT)

.PHONY: check-all check-programs guest-programs

# Line coverage under the tests, from a build of its own: make coverage
EXTRA_DIST += tests/coverage tests/coverage_exits.c
.PHONY: coverage
coverage:
	@$(srcdir)/tests/coverage build-coverage $(CHECK_FLAGS)

# Real programs under every way of looking, for an hour: make soak SOAK_MINUTES=10
SOAK_MINUTES = 60
.PHONY: soak
soak: dwstub$(EXEEXT)
	@$(srcdir)/tests/build-aside build-static dwstub --enable-static-binary
	@DWSTUB_SOAK_MINUTES=$(SOAK_MINUTES) DWSTUB_STATIC=$(abs_builddir)/build-static/dwstub \
	    DWSTUB_TEST_TOOLS='$(TEST_TOOLS)' $(srcdir)/tests/run-tests --build . -j2 -v test_soak

# GDB's own suite, beside gdbserver: make check-gdb CHECK_FLAGS='--only foll-fork.exp'
EXTRA_DIST += tests/gdb-suite
.PHONY: check-gdb
check-gdb: dwstub$(EXEEXT)
	@$(srcdir)/tests/gdb-suite/run ./dwstub $(CHECK_FLAGS)

# The same tests on AArch64, ARM and Thumb: make check-arm CHECK_FLAGS='-v thumb-O2:'
EXTRA_DIST += tests/arm
.PHONY: check-arm
check-arm: dwstub$(EXEEXT)
	@DWSTUB_NATIVE=$(abs_builddir)/dwstub $(srcdir)/tests/arm/check build-arm $(CHECK_FLAGS)

# Beside gdbserver, lldb-server, eu-stack and gdb: make bench BENCH_FLAGS='--repeat 1 condition'
EXTRA_DIST += tests/bench
CLEANFILES += performance.svg
.PHONY: bench
bench: dwstub$(EXEEXT)
	@$(srcdir)/tests/bench/run --build . $(BENCH_FLAGS)

# Stacks and values at random stops, against gdb's: make check-oracle CHECK_FLAGS='--stops 20'
EXTRA_DIST += tests/oracle
.PHONY: check-oracle
check-oracle: dwstub$(EXEEXT)
	@$(srcdir)/tests/oracle/run ./dwstub $(CHECK_FLAGS)

clean-local:
	rm -rf tests/cache oracle-stops build-arm build-coverage build-static
