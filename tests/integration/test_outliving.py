"""A probed process outlives all of dwstub, however and whenever that ends."""

import contextlib
import os
import random
import signal
import time

from audited import SOURCE, AuditedTest
from harness import Proc, needs, time_limit

MOMENTS = int(os.environ.get("DWSTUB_TEST_MOMENTS", 16))
STARTING = "starting", "arriving"
ATTACHES = int(os.environ.get("DWSTUB_TEST_ATTACHES", 12))


@needs("local")
class Outliving(AuditedTest):
    def setUp(self):
        self.start_target()
        # Without the unused end of its last page, where a kill can leave dead code of dwstub's.
        self.original = self.target.proc.code(self.program).rstrip(b"\0")
        line = f"{SOURCE}:{self.line_of(SOURCE, '/* statement */')}"
        self.probes = [
            ["--at", "settle", "--if", "number == 0"],
            ["--at", line, "--if", "account->steps == 0", "--print", "*account"],
            ["--at", "settle", "--print", "account->owner", "--at", line],
            ["--at", "settle%return"],
            ["--at", "settle", "--stack"],
        ]

    def freeze(self, process):
        """Stops a process and its descendants, each before it can start another."""
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            self.machine.kill(process.pid, signal.SIGSTOP)
            process.wait_for_state("TZX")
            return [process, *(frozen for child in process.children()
                               for frozen in self.freeze(Proc(self.machine, child)))]
        return []

    def signal_all(self, processes, number):
        for process in reversed(processes):
            with contextlib.suppress(ProcessLookupError):
                self.machine.kill(process.pid, number)

    def spawn_probe(self, options):
        return self.spawn_dwstub("probe", "-p", self.target.pid, "--output", "/dev/null", *options)

    def time_phases(self):
        start = time.monotonic()
        probe = self.probe(*self.probes[0])
        placed = time.monotonic()
        self.end(probe)
        return placed - start, time.monotonic() - placed

    def await_tracer(self, seconds):
        """It stays so briefly that a moment chosen by the clock alone would seldom meet it."""
        deadline = time.monotonic() + seconds
        while not self.target.proc.tracer() and time.monotonic() < deadline:
            pass

    def reach_moment(self, chance, probe, starting, ending):
        lengths = {"starting": starting, "arriving": 0.004, "probing": 0.02, "leaving": 0.004,
                   "ending": ending}
        phase = chance.choice(list(lengths))
        if phase not in STARTING:
            probe.stderr.expect("^Probing")
        if phase in ("leaving", "ending"):
            probe.signal(signal.SIGINT)
        if phase in ("arriving", "leaving"):
            self.await_tracer(starting + ending)
        time.sleep(chance.uniform(0, lengths[phase]))
        return phase

    def assert_as_new(self):
        """A later dwstub sees exactly the calls that are made, and leaves nothing in the code."""
        probe = self.probe("--at", "mark", "--print", "account->steps")
        self.obey("mark 20")
        self.assertEqual(self.end(probe).stdout.count("account->steps = 7"), 20)
        self.assertEqual(self.target.proc.code(self.program)[:len(self.original)], self.original)
        self.obey("audit")

    @time_limit(120 + 2 * MOMENTS)
    def test_a_kill_or_a_stop_at_any_moment(self):
        chance = random.Random(1)
        phases = self.time_phases()
        for moment in range(MOMENTS):
            options, stays_stopped = chance.choice(self.probes), chance.random() < 0.5
            probe = self.spawn_probe(options)
            phase = self.reach_moment(chance, probe, *phases)
            print(moment, "SIGSTOP" if stays_stopped else "SIGKILL", "while", phase, *options)
            processes = self.freeze(probe.proc)
            self.addCleanup(lambda last=processes, probe=probe:
                            probe.running and self.signal_all(last, signal.SIGKILL))
            if stays_stopped:
                self.obey("audit")
            if stays_stopped and phase not in STARTING and chance.random() < 0.5:
                self.signal_all(processes, signal.SIGCONT)
                probe.signal(signal.SIGINT)
            else:
                self.signal_all(processes, signal.SIGKILL)
            probe.finish()
            self.obey("audit")
        self.assert_as_new()

    def footprint(self):
        proc = self.target.proc
        mappings = proc.maps()
        return {"mappings": len(mappings), "bytes": sum(m.end - m.start for m in mappings),
                "descriptors": len(proc.list("fd")), "threads": len(proc.threads())}

    def attach_and_leave(self, options):
        probe = self.spawn_probe(options)
        probe.stderr.expect("^Probing")
        self.obey("audit")
        self.end(probe)

    @time_limit(120 + ATTACHES)
    def test_attaching_again_and_again_does_not_grow_it(self):
        for options in self.probes:
            self.attach_and_leave(options)
        first = self.footprint()
        for turn in range(ATTACHES):
            self.attach_and_leave(self.probes[turn % len(self.probes)])
        for name, last in self.footprint().items():
            self.assertLessEqual(last, first[name], name)
        self.assert_as_new()
