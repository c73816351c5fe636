"""A fork copies the traps. If the parent is not dumpable, an unprivileged dwstub cannot open the
child's memory to take them out."""

import signal

from harness import Proc, Stub, needs
from obedient import ObedientTest
from test_refusals import AS_NOBODY, reachable, unprivileged_environment


@needs("local", "root")
class Forks(ObedientTest):
    def setUp(self):
        self.target = self.start(*AS_NOBODY, reachable(self, self.program("obedient.c")))

    def spawn_dwstub(self, *args):
        return self.spawn(*AS_NOBODY, reachable(self, self.machine.dwstub), *args, kind=Stub,
                          env=unprivileged_environment(self))

    def check(self, before_probe, under_probe):
        self.obey(*before_probe)
        probe = self.probe_work()
        self.obey(*under_probe, "fork", "fork", "work")
        probe.expect("work")
        self.assert_child_outlives(probe)

    def assert_child_outlives(self, probe):
        """Where dwstub has to stay for the child, it does so even when it is asked to end."""
        self.target.send("hand_over\n")
        child = Proc(self.machine, int(self.target.expect(r"child (\d+)\n")[1]))
        self.assert_done()
        tracer = probe.tracer
        probe.signal(signal.SIGINT)
        probe.wait()
        if child.tracer():
            self.machine.kill(tracer.pid, signal.SIGTERM)
        self.obey("fork", "work", "work")
        child.wait_until_released()
        tracer.wait_until_dead()

    def test_without_a_filter(self):
        self.check([], ["undumpable"])

    def test_with_a_filter_from_before_the_probe(self):
        self.check(["filter"], ["undumpable"])

    def test_with_a_harsh_filter_from_before_the_probe(self):
        self.check(["harsh_filter"], ["undumpable"])

    def test_with_a_harsh_filter_that_comes_later(self):
        self.check([], ["undumpable", "harsh_filter"])
