"""Other people's programs, which check themselves, give the same result alone, under `probe`, and
under `stack --locals` ten times a second. So do the processes that they start."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections import Counter

from harness import TIMEOUT, Proc, TestCase, needs

PERIOD = 0.1
PLACES = ("read", "write%return", "close", "sigaction", "pthread_create", "waitpid%return",
          "sched_yield", "getpid")
PROBE = ("probe", "--pending", *(word for place in PLACES for word in ("--at", place)))


def family(proc):
    """The pids of a process and all its descendants."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        children = proc.children()
        yield proc.pid
        for child in children:
            yield from family(Proc(proc.machine, child))


@needs("local")
class TransparencyCase(TestCase):
    good_statuses = (0,)

    def launch(self, *argv):
        program = self.spawn(*argv, cwd=self.tmp, env={"TMPDIR": str(self.tmp)},
                             stderr=subprocess.STDOUT)
        program.close_stdin()
        return program

    def steer(self, pids, turns):
        """Called after each period, with the number of turns that each process has had."""

    def take_turns(self, program, look, skipped=0):
        """Looks at one process of the program's family in each period, until it ends."""
        deadline = time.monotonic() + 2 * TIMEOUT
        turns, earlier = Counter(), set()
        while program.running:
            self.assertLess(time.monotonic(), deadline, "the program hangs")
            due = time.monotonic() + PERIOD
            pids = list(family(program.proc))[skipped:]
            if lasting := [pid for pid in pids if pid in earlier]:
                pid = min(lasting, key=turns.__getitem__)
                look(pid)
                turns[pid] += 1
                self.steer(lasting, turns)
            earlier = set(pids)
            with contextlib.suppress(subprocess.TimeoutExpired):
                program.wait(max(due - time.monotonic(), 0))
        return program.finish()

    def alone(self, argv):
        return self.take_turns(self.launch(*argv), lambda pid: None)

    def under_stack(self, argv):
        def look(pid):
            result = self.dwstub("stack", "--locals", "--max-frames", 12, "-p", pid, status=None)
            self.assertIn(result.status, (0, 1), result.stderr)  # 1 if it has just ended.
            stacks.append(result.stdout)

        stacks = []
        result = self.take_turns(self.launch(*argv), look)
        self.assertIn("\n#1 ", "".join(stacks))
        return result

    def under_probe(self, argv):
        """A probe leaves children alone, so each gets its own."""
        def look(pid):
            if pid not in probes:
                probes[pid] = self.spawn_dwstub(*PROBE, "--output", "/dev/null", "-p", pid)
                probes[pid].stderr.expect("^(Probing|dwstub:) ")  # It may have just ended.

        hits, probes = self.tmp / "hits", {}
        program = self.launch(self.machine.dwstub, *PROBE, "--output", hits, "--", *argv)
        result = self.take_turns(program, look, skipped=3)  # dwstub's two, and the program.
        self.assertIn("] close", hits.read_text(errors="replace"))
        return result

    def check(self, argv, summary):
        """`summary` matches the lines of the output that are the same in each run."""
        def outcome(result):
            self.assertIn(result.status, self.good_statuses, result.stdout[-6000:])
            return sorted(re.findall(summary, result.stdout, re.MULTILINE))

        expected = outcome(self.alone(argv))
        self.assertTrue(expected)
        for run in self.under_probe, self.under_stack:
            with self.subTest(run.__name__):
                self.assertEqual(outcome(run(argv)), expected)


class Python(TransparencyCase):
    """Those of CPython's tests that are quick, and do not mind a busy machine."""

    def check_python(self, *names):
        self.check(["/usr/bin/python3", "-m", "unittest", *(f"test.{name}" for name in names)],
                   r"^Ran \d+ tests|^OK.*")

    def test_signals(self):
        self.check_python("test_signal.WakeupFDTests", "test_signal.WakeupSocketSignalTests",
                          "test_signal.RaiseSignalTest",
                          "test_signal.PendingSignalsTests.test_sigpending",
                          "test_signal.PendingSignalsTests.test_pthread_sigmask",
                          "test_signal.PendingSignalsTests.test_sigwaitinfo",
                          "test_file_eintr.CTestFileIOSignalInterrupt")

    def test_sockets(self):
        self.check_python(*(f"test_socket.{name}" for name in (
            "BasicTCPTest", "BasicUDPTest", "BasicSocketPairTest", "BufferIOTest",
            "RecvmsgTCPTest", "RecvmsgSCMRightsStreamTest")))

    def test_select(self):
        self.check_python("test_select.SelectTestCase.test_select",
                          "test_poll.PollTests.test_poll1",
                          "test_poll.PollTests.test_poll_blocks_with_negative_ms",
                          "test_epoll.TestEPoll.test_add", "test_epoll.TestEPoll.test_fromfd",
                          "test_selectors.EpollSelectorTestCase.test_selector")

    def test_threads(self):
        self.check_python("test_thread.ThreadRunningTests", "test_thread.TestForkInThread",
                          "test_thread.BarrierTest",
                          "test_queue.CSimpleQueueTest.test_many_threads",
                          "test_threading.ThreadJoinOnShutdown.test_3_join_in_forked_from_thread",
                          "test_threading.ThreadJoinOnShutdown.test_reinit_tls_after_fork")

    def test_subprocesses(self):
        self.check_python("test_subprocess.ContextManagerTests",
                          *(f"test_subprocess.ProcessTestCase.test_{name}" for name in (
                              "communicate", "communicate_pipe_buf", "communicate_eintr", "poll",
                              "writes_before_communicate", "stdout_stderr_pipe")),
                          *(f"test_subprocess.POSIXProcessTestCase.test_{name}" for name in (
                              "preexec", "terminate", "send_signal", "stopped", "pass_fds",
                              "wait_when_sigchild_ignored")))


class Stress(TransparencyCase):
    """stress-ng also makes calls with odd arguments. So it runs without privileges, and sees no
    process, network or IPC object but its own. It runs until each worker has been looked at."""

    TURNS = int(os.environ.get("DWSTUB_TEST_TURNS", 2))
    good_statuses = 0, 7  # The second if our SIGINT has caught a worker at its counter.

    def confinement(self):
        command = ["unshare", "--pid", "--kill-child", "--mount-proc", "--ipc", "--net"]
        if "root" in self.machine.features:
            self.tmp.chmod(0o777)
            return [*command, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                    "--pdeathsig=keep"]
        command.append("--map-current-user")
        if self.run_program(*command, "true", status=None).status:
            self.skipTest("needs root, or permission to make a user namespace")
        return command

    def steer(self, pids, turns):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            procs = [Proc(self.machine, pid) for pid in pids]
            for leader in (proc for proc in procs if proc.status()["NSpid"].endswith("\t1")):
                workers = leader.children()
                if sum(turns[pid] >= self.TURNS for pid in workers) == len(self.stressors):
                    self.machine.kill(leader.pid, signal.SIGINT)
                    self.ended.add(leader.pid)

    def check_stress(self, *stressors, options=()):
        self.stressors, self.ended = stressors, set()
        self.check([*self.confinement(), "nice", "stress-ng", "--verify", "--verbose",
                    "--no-oom-adjust", "--timeout", int(TIMEOUT), *options,
                    *(word for name in stressors for word in (f"--{name}", 1))],
                   r"(?<=\] )successful run|^stress-ng: fail.*")
        self.assertEqual(len(self.ended), 3, "a run ended before each worker had its turns")

    def test_waits_and_transfers(self):
        self.check_stress("pipe", "poll", "futex", "sem-sysv", options=("--sem-sysv-procs", 2))

    def test_births_and_signals(self):
        """Not "pthread": at its end it fails to join its last thread, which crashes if late."""
        self.check_stress("fork", "vfork", "sem", "sigpending", options=("--sem-procs", 2))
