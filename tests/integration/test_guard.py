"""Awkward moments for dwstub to die, and other ways than the usual. test_survival has the usual."""

import contextlib
import os
import signal
import time

from harness import Proc, Stub, needs, wait_until
from obedient import ObedientTest
from remote import ALL_SIGNALS, FORK_FEATURES, NEVER

EPOLL_PWAIT = {"x86_64": 281, "aarch64": 22, "arm": 346}


class Deaths(ObedientTest):
    @contextlib.contextmanager
    def crash_unaware(self, stub):
        """dwstub sees nothing of what happens in the block, and then crashes."""
        tracer = stub.tracer
        holder = self.start(self.build("holder.c"), *tracer.threads())
        yield
        self.machine.kill(tracer.pid, signal.SIGSEGV)
        holder.close_stdin()
        self.assertEqual(stub.wait(), -signal.SIGSEGV)

    @needs("root")
    def test_a_crash_before_a_hit_is_seen(self):
        with self.crash_unaware(self.probe_work()):
            self.target.send("work\n")
            self.target.proc.wait_for_state("t")
        self.assert_done()

    @needs("root")
    def test_a_crash_before_a_fork_is_seen(self):
        with self.crash_unaware(self.probe_work()):
            self.target.send("fork\n")
            self.target.proc.wait_for_state("t")
        self.assert_done()

    def test_a_crash_while_a_watched_thread_cannot_stop(self):
        stub = self.serve(attach=self.target.pid)
        client = self.connect(stub)
        client.ok(ALL_SIGNALS)
        client.ok(f"Z2,{self.watch_range('watched')}{NEVER}")
        client.send("vCont;c")
        self.target.send("vfork\n")
        child = Proc(self.machine, wait_until(self.target.proc.children, "the child")[0])
        child.wait_for_state("S")
        tracer = stub.tracer
        self.machine.kill(tracer.pid, signal.SIGSEGV)
        self.assertEqual(stub.wait(), -signal.SIGSEGV)
        self.target.send("\n")
        self.assert_done()
        tracer.wait_until_dead()

    def test_any_fatal_signal_is_like_a_crash(self):
        for number in signal.SIGUSR1, signal.SIGTRAP, signal.SIGPROF, signal.SIGRTMAX:
            probe = self.probe_work()
            tracer = probe.tracer
            probe.signal(signal.SIGSTOP)  # So that the guard cannot step in.
            probe.proc.wait_for_state("T")
            self.machine.kill(tracer.pid, number)
            tracer.wait_until_dead()
            self.obey("work")
            probe.signal(signal.SIGCONT)
            self.assertEqual(probe.wait(), -number)

    def test_the_guard_continues_a_stopped_tracer(self):
        probe = self.probe_work()
        self.machine.kill(probe.tracer.pid, signal.SIGSTOP)
        self.obey("work")
        probe.expect("work")

    @needs("local")
    def test_a_timer_continues_it_though_a_stop_has_swallowed_one_wake_up(self):
        probe = self.probe_work()
        tracer = probe.tracer.pid
        probe.signal(signal.SIGSTOP)
        end = time.monotonic() + 0.5
        while time.monotonic() < end:
            os.kill(tracer, signal.SIGSTOP)
        os.kill(tracer, signal.SIGTERM)
        self.target.proc.wait_until_released()
        probe.signal(signal.SIGCONT)
        self.obey("work")


class InterruptedWait(ObedientTest):
    """A debugger has stopped a thread in a call that the kernel would fail with EINTR. However
    dwstub ends, the call goes on, or ends for a signal as it would have."""

    ENDINGS = signal.SIGTERM, signal.SIGSEGV

    def wait_until_waiting(self):
        number = EPOLL_PWAIT[self.machine.arch]
        path = f"/proc/{self.target.pid}/syscall"
        wait_until(lambda: self.machine.read_file(path).startswith(b"%d " % number), "the wait")
        self.target.proc.wait_for_state("S")

    def stop_in_wait(self):
        self.target.send("wait\n")
        self.wait_until_waiting()
        stub = self.serve(attach=self.target.pid)
        self.connect(stub)
        return stub

    def end(self, stub, number):
        self.machine.kill(stub.tracer.pid, number)
        stub.wait()

    def assert_waits_on(self):
        self.wait_until_waiting()
        self.obey("work")
        self.assert_done()

    def test_it_goes_on(self):
        for number in self.ENDINGS:
            self.end(self.stop_in_wait(), number)
            self.assert_waits_on()

    def test_a_signal_that_came_meanwhile_ends_it(self):
        for number in self.ENDINGS:
            stub = self.stop_in_wait()
            self.target.signal(signal.SIGUSR1)
            self.end(stub, number)
            self.assertEqual(self.target.stdout.readline(), "failed 0x1")

    def test_one_that_was_caught_at_its_entry_goes_on(self):
        for number in self.ENDINGS:
            stub = self.serve(attach=self.target.pid)
            client = self.connect(stub)
            client.ok(f"QCatchSyscalls:1;{EPOLL_PWAIT[self.machine.arch]:x}")
            self.target.send("wait\n")
            self.assertIn("syscall_entry", client.request("vCont;c"))
            self.end(stub, number)
            self.assert_waits_on()


@needs("local")
class FullJournal(ObedientTest):
    """The limit is 4,096 processes, or half of that on open files."""

    def test_a_process_too_many_is_refused_and_a_fork_is_let_go(self):
        self.obey(*["idle_child"] * 32)
        *children, last = self.target.proc.children()
        stub = self.spawn("prlimit", "--nofile=64", self.machine.dwstub, "--multi", "127.0.0.1:0",
                          kind=Stub)
        client = self.connect(stub, FORK_FEATURES)
        client.ok(ALL_SIGNALS)
        for pid in *children, self.target.pid:
            self.assertRegex(client.request(f"vAttach;{pid:x}"), "^T")
        self.assertRegex(client.request(f"vAttach;{last:x}"), "^E")
        stub.stderr.expect("32 processes already.*ulimit")
        self.assertEqual(Proc(self.machine, last).tracer(), 0)

        client.ok(f"Z0,{self.site('work')}")
        client.send(f"vCont;c:p{self.target.pid:x}.-1")
        self.obey("fork")
        stub.stderr.expect("is let go")
        self.machine.kill(stub.tracer.pid, signal.SIGSEGV)
        stub.wait()
        self.obey("work")
