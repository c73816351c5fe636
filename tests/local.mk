if HAVE_CHECK
check_PROGRAMS = tests/unit/run
endif

tests_unit_run_CFLAGS = -std=gnu11 -Wall -Wextra $(CHECK_CFLAGS)
tests_unit_run_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_run_SOURCES = tests/unit/unit.c tests/unit/unit.h
tests_unit_run_SOURCES += tests/unit/base_test.c
