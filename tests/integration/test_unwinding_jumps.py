"""Signals that interrupt a probe's code: the program's unwinder, and dwstub's, pass through it."""

import signal
import subprocess

from harness import needs, wait_until
from harness.stacks import StackCase, between, functions, variable


class Interrupted(StackCase):
    def program(self, *flags):
        return self.build("interrupted.cc", "-O2", "-fnon-call-exceptions", "-lstdc++", *flags)

    def probe(self, program):
        self.target = self.start(program)
        places = ["work", "*" + self.target.ready[0]]
        if self.machine.arch == "x86_64":
            places.append("cramped")
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--output", "/dev/null",
                                  *(word for place in places for word in ("--at", place)))
        probe.stderr.expect("^Probing")
        wait_until(lambda: not self.target.proc.tracer(), "the detach")
        return probe

    def check(self, *scenarios):
        for scenario in scenarios or ("backtrace", "throw", "cancel"):
            self.target.send(scenario + "\n")
            self.assertEqual(self.target.expect(r"^\w+, \d+ lost")[0], "inside, 0 lost", scenario)

    def test_with_libgcc(self):
        self.probe(self.program())
        self.check()

    def test_in_a_static_program(self):
        self.probe(self.program("-static"))
        self.check()

    @needs("local")
    def test_where_only_the_loader_can_be_found(self):
        program = self.tmp / "stripped"
        subprocess.check_call(["objcopy", "--strip-symbol=_Unwind_Find_FDE",
                               self.program("-static"), program])
        self.probe(program)
        self.check()

    def test_when_dwstub_has_been_killed(self):
        probe = self.probe(self.program())
        tracer = probe.tracer.pid
        probe.signal(signal.SIGSTOP)  # The guard would take the jumps out.
        probe.proc.wait_for_state("T")
        self.machine.kill(tracer, signal.SIGKILL)
        probe.signal(signal.SIGKILL)
        probe.finish()
        self.check()

    def stay_inside(self):
        probe = self.probe(self.program())
        self.target.send("stay\n")
        self.target.expect("staying")
        self.target.proc.wait_for_state("S")
        return probe

    def test_a_handler_unwinds_after_the_probe_has_ended(self):
        probe = self.stay_inside()
        probe.signal(signal.SIGINT)
        probe.finish()
        self.check("")

    def check_stack(self, thread):
        frames = between(thread, "on_signal", "spin")
        self.assertEqual([frame["kind"] for frame in frames[1:]], ["signal", "normal", "normal"],
                         functions(thread))
        self.assertEqual((frames[2]["function"], thread["end"]), ("work", {"reason": "outermost"}))
        self.assertEqual(variable(thread, "work", "turn")["state"], "ok")

    def test_our_stack_passes_the_signal_frame(self):
        self.stay_inside()
        self.check_stack(self.threads_of(self.target, "--locals")[0])

    @needs("local")
    def test_and_so_does_a_cores(self):
        self.stay_inside()
        core = self.gcore(self.target)
        self.check_stack(self.dwstub_json("stack", "--core", core, "--locals")["threads"][0])
