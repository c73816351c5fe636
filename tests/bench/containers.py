"""The standard library's containers."""

from harness.gdb import gdb_argv
from lab import DWSTUB, ONCE, PROGRAMS, benchmark
from report import Comparison, seconds

ENTRIES = 100_000
GDB_PRINTERS = ("python import sys; sys.path.insert(0, '/usr/share/gcc/python');"
                "from libstdcxx.v6 import register_libstdcxx_printers as register; register(None)")


@benchmark
def big_map(runner):
    def measure(lab, name):
        target = lab.start(lab.build([PROGRAMS / "big_map.cc"], "-O2", compiler="g++"))
        if name == DWSTUB:
            run = lab.timed(lab.machine.dwstub, "eval", "-p", target.pid,
                            "--each", "e : entries", "e.first", "e.second")
        else:
            run = lab.timed(*gdb_argv(lab.machine, None), "-batch", "-p", target.pid,
                            "-ex", "set language c++", "-ex", GDB_PRINTERS,
                            "-ex", "set print elements unlimited",
                            "-ex", "print entries")
        lab.assert_count(run.output, r'"entry \d+"', ENTRIES)
        lab.assert_count(run.output, r'\b7919\D+"entry 1"', 1)
        return run.seconds

    yield Comparison("Printing a `std::map` of 100,000 entries", seconds,
                     *runner.medians(measure, DWSTUB), *ONCE.medians(measure, "gdb"),
                     "gdb with libstdc++'s printers", 20)
