"""gdb over a slow link, with `dwstub relay` and without."""

import statistics
import time

from harness import Link
from lab import DWSTUB, GDBSERVER, PROGRAMS, benchmark
from report import Comparison, figure, seconds

ROUND_TRIP_S = 0.05


class Session:
    """gdb with its default sysroot, and a program that is to have 32 threads. Neither machine has
    debug files for the libraries, since gdb's time to read those is not the link's."""

    def __init__(self, lab, name, round_trip_s):
        stub = lab.stub(name, lab.build([PROGRAMS / "service.c"], "-O0"), 31, 10)
        self.link = Link(stub.connect(), round_trip_s)
        self.target = self.link.address
        if name == DWSTUB:
            self.target = (f"| XDG_CACHE_HOME={lab.tmp}/cache {lab.machine.dwstub} relay "
                           + self.target)
        self.lab = lab
        self.gdb = lab.gdb(None, before=["set sysroot target:", "set debug-file-directory /none"])

    def measure(self, command, shown):
        """Seconds and round trips."""
        trips, start = self.link.round_trips, time.perf_counter()
        self.lab.assertRegex(self.gdb.command(command, timeout=300), shown)
        return time.perf_counter() - start, self.link.round_trips - trips

    def connect(self):
        return self.measure(f"target remote {self.target}", "ld-linux")[0]

    def run(self):
        self.gdb.command("break watch_clock")
        return self.measure("continue", r"Breakpoint 1, watch_clock")[0]


@benchmark
def relay_start(runner):
    def measure(lab, name):
        first = Session(lab, name, ROUND_TRIP_S)
        connect, run = first.connect(), first.run()
        again = Session(lab, name, ROUND_TRIP_S).connect() if name == DWSTUB else connect
        return connect, again, run

    works = ("Connect", 1), ("Connect, files cached,", 0.5), ("Run to the first breakpoint", 1)
    for (work, ceiling), ours, theirs in zip(works, *runner.medians(measure, DWSTUB, GDBSERVER)):
        yield Comparison(f"{work} at 50 ms, with the relay", seconds, ours, theirs,
                         GDBSERVER, ceiling=ceiling)


@benchmark
def relay_round_trips(runner):
    def measure(lab, name):
        session = Session(lab, name, 0)
        session.connect()
        session.run()
        steps = [session.measure("next", r"^\d+\t")[1] for _ in range(10)]
        threads = session.measure("info threads", r"32 +Thread")[1]
        session.gdb.command("next")  # So that one command does not profit from the other.
        stacks = session.measure("thread apply all bt full", r"(?s)(descend.*?){310}")[1]
        return statistics.mean(steps), max(steps), threads, stacks

    works = (("`next`, on average", 3), ("`next`, at worst", 3), ("`info threads`", 1),
             ("`thread apply all bt full`", 10))
    for (work, ceiling), ours, theirs in zip(works, *runner.medians(measure, DWSTUB, GDBSERVER)):
        yield Comparison(f"Round trips for {work}, with the relay", figure, ours, theirs, GDBSERVER,
                         ceiling=ceiling)
