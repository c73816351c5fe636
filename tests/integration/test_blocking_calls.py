"""However a thread is looked at, the system call that it sleeps in returns what it would have. The
programs check their own results; see waiters.h.

Not tested, because it is not so: that a wait ends on time if a signal that the program ignores
comes during a probe. The kernel wakes a traced thread for it, and the wait's start is then unknown.
"""

import contextlib
import signal

from harness import needs, wait_until
from harness.stacks import StackCase, functions

ROUNDS = 3


class BlockedCase(StackCase):
    arguments = flags = ()

    def setUp(self):
        self.program = self.build(self.source, *self.flags)
        self.target = self.start_asleep(self.program, *self.arguments)
        self.count = int(self.target.ready[0])

    def tell(self, letter):
        self.target.send(letter)
        self.target.expect("^done\n")

    def have_all_returned(self):
        self.assertTrue(self.target.running, self.target.output)
        return self.target.stdout.text.count(": right\n") == self.count

    def end(self):
        wait_until(self.have_all_returned, "every call to return")
        self.target.proc.wait_until_released()
        self.target.close_stdin()
        self.assertEqual(self.target.wait(), 0)

    @contextlib.contextmanager
    def probing(self):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--at", "tick",
                                  "--allow-traps")
        probe.stderr.expect("^Probing ")
        yield
        self.tell("t")
        probe.expect(r"\] tick")
        probe.signal(signal.SIGINT)
        self.assertEqual(probe.wait(), 0)

    @contextlib.contextmanager
    def debugging(self):
        """Yields a function that stops the program and lets it go on."""
        def pause():
            client.interrupt()
            self.assertRegex(client.receive(), "^T02")
            client.send("vCont;c")

        stub = self.serve(attach=self.target.pid, options=["--once"])
        client = self.rsp(stub)
        client.ok("QPassSignals:1e;1f")  # SIGUSR1 and SIGUSR2.
        client.request("?")
        client.send("vCont;c")
        yield pause
        client.close()
        self.assertEqual(stub.wait(), 0)

    # Ways of looking

    def stack(self):
        return self.threads_of(self.target, "--locals")

    def evaluate(self, *options):
        result = self.dwstub("eval", "-p", self.target.pid, *options, "ticks")
        self.assertIn("ticks = ", result.stdout)

    def hold(self):
        self.evaluate("--hold")

    def probe(self):
        with self.probing():
            pass

    def ignored_signals(self):
        self.tell("i")


class Results:
    """Each call is looked at several times, with some progress in between, and then finished."""

    def look_and_advance(self, look, rounds=ROUNDS):
        for _ in range(rounds):
            self.tell("a")
            for tid in self.target.proc.threads():
                self.target.proc.wait_for_state("S", tid)
            look()

    def finish(self):
        self.tell("f")
        self.end()

    def whole_stacks(self):
        waiters = [thread for thread in self.stack() if "run_waiter" in functions(thread)]
        self.assertEqual([thread["end"]["reason"] for thread in waiters],
                         ["outermost"] * self.count)

    @contextlib.contextmanager
    def attached_gdb(self):
        stub = self.serve(attach=self.target.pid, options=["--once"])
        gdb = self.gdb(self.program, stub, before=["set auto-solib-add off"])
        yield gdb
        self.assertIn("detached", gdb.command("detach"))
        self.assertEqual(stub.wait(), 0)

    def gdb_to_breakpoint(self):
        with self.attached_gdb() as gdb:
            gdb.command("break tick")
            self.target.send("t")
            self.assertIn("Breakpoint 1", gdb.command("continue"))
        self.target.expect("^done\n")

    def gdb_calls(self):
        """During each call the other threads run, and so are stopped at all stages of a restart."""
        with self.attached_gdb() as gdb:
            for function in "tick", "nap":
                output = gdb.command(f"thread apply all print {function}(), 12")
                self.assertEqual(output.count(" = 12\n"), self.count + 1, output)

    def test_stack(self):
        self.look_and_advance(self.whole_stacks)
        self.finish()

    def test_eval(self):
        self.look_and_advance(self.evaluate)
        self.finish()

    def test_hold(self):
        self.look_and_advance(self.hold)
        self.finish()

    def test_probe(self):
        """Once only: the next is refused while this one finishes a transfer that it met awake."""
        self.look_and_advance(self.probe, rounds=1)
        self.finish()

    def test_ignored_signals_under_a_probe(self):
        with self.probing():
            self.look_and_advance(self.ignored_signals)
        self.finish()

    def test_stops_with_the_calls_ending_in_the_debugger(self):
        with self.debugging() as pause:
            self.look_and_advance(pause)
            self.tell("f")
            wait_until(self.have_all_returned, "every call to return")
        self.end()

    def test_gdb_with_the_calls_ending_after_it(self):
        self.look_and_advance(self.gdb_to_breakpoint, rounds=1)
        self.look_and_advance(self.stack, rounds=1)
        self.finish()

    def test_function_calls_in_each_thread(self):
        self.look_and_advance(self.gdb_calls, rounds=1)
        self.finish()


class Waits(Results, BlockedCase):
    source = "waits.c"

    @needs("x86")
    def test_a_function_call_at_the_entry_of_a_caught_call(self):
        with self.attached_gdb() as gdb:
            gdb.command("catch syscall write")
            self.target.send("a")
            self.assertIn("call to syscall write", gdb.command("continue"))
            gdb.command("delete")
            gdb.command("print tick()")
        self.target.expect("^done\n")
        self.finish()


class FilteredWaits(Waits):
    arguments = ("filtered",)


@needs("m32")
class FilteredWaits32(FilteredWaits):
    flags = ("-m32",)


class Transfers(Results, BlockedCase):
    source = "transfers.c"


@needs("m32")
class Transfers32(Transfers):
    flags = ("-m32",)


@needs("local", "x86")
class CallsDuringAWait(StackCase):
    RESTART_SYSCALL = "219"

    def begin(self, wait):
        self.program = self.build("one_wait.c")
        self.target = self.start_asleep(self.program, wait)

    def debug(self, *commands):
        stub = self.serve(attach=self.target.pid, options=["--once"])
        self.assertIn("$1 = ", self.gdb_batch(self.program, stub, *commands, "detach"))
        self.assertEqual(stub.wait(), 0)

    def call_number(self):
        self.target.proc.wait_for_state("S")
        return self.target.proc.read("syscall").split()[0]

    def test_a_signal_that_came_during_the_stop_still_ends_it(self):
        for wait in "read", "poll", "epoll_wait", "sigsuspend":
            with self.subTest(wait):
                self.begin(wait)
                self.debug(f"shell kill -ALRM {self.target.pid}", "print twice(4)")
                self.target.expect("ended with -1 EINTR")

    def test_a_sleep_is_resumed_and_not_begun_anew(self):
        for wait in "poll", "usleep":
            self.begin(wait)
            self.debug("print twice(4)", "print (int)getpid()")
            self.assertEqual(self.call_number(), self.RESTART_SYSCALL)

    def test_a_function_that_sleeps_does_not_end_one_that_was_resumed_before(self):
        for wait in "poll", "usleep":
            self.begin(wait)
            own_number = self.call_number()
            self.threads_of(self.target, "--hold")
            self.debug("print nap()")
            self.assertEqual(self.call_number(), own_number)


@needs("local")
class Copies(StackCase):
    def test_none_is_cut_short_by_a_sample(self):
        self.dwstub("profile", "--", self.build("copying.c"))


class Timeouts(BlockedCase):
    """The looks go on until every wait has timed out, which one that starts again never does."""

    source = "waits.c"

    @property
    def arguments(self):
        return "brief", "filtered", *(["emulated"] if "guest" in self.machine.features else [])

    def repeat(self, look):
        def has_ended():
            look()
            return self.have_all_returned()

        wait_until(has_ended, "every wait to time out")

    def test_stack(self):
        self.repeat(self.stack)
        self.end()

    def test_eval(self):
        self.repeat(self.evaluate)
        self.end()

    def test_hold(self):
        """Once only: most waits begin anew when dwstub leaves a thread that it had to stop."""
        self.hold()
        self.end()

    def test_probe(self):
        self.repeat(self.probe)
        self.end()

    def test_ignored_signals_under_a_probe(self):
        with self.probing():
            self.repeat(self.ignored_signals)
        self.end()

    def test_stops_in_a_debugger(self):
        with self.debugging() as pause:
            self.repeat(pause)
        self.end()


class TimeLeft(BlockedCase):
    """A debugger that has gone leaves an event loop's hour of waiting no longer than it was."""

    source = "waits.c"
    TIMEOUT_ARGUMENT = 3
    HOUR_MS = 3_600_000

    def epoll_timeout_ms(self):
        tid = self.target.proc.threads()[1]
        self.target.proc.wait_for_state("S", tid)
        call = self.target.proc.read(f"task/{tid}/syscall").split()
        return int(call[1 + self.TIMEOUT_ARGUMENT], 16)

    def test_each_detach_leaves_less(self):
        left = [self.epoll_timeout_ms()]
        self.assertEqual(left, [self.HOUR_MS])
        for _ in range(ROUNDS):
            self.stack()  # Time passes in which nothing stops the thread.
            with self.debugging():
                pass
            self.target.proc.wait_until_released()
            left.append(self.epoll_timeout_ms())
        self.assertEqual(left, sorted(set(left), reverse=True))
        self.assertGreater(left[-1], self.HOUR_MS - 600_000)
        self.tell("f")
        self.end()


@needs("m32")
class Timeouts32(Timeouts):
    flags = ("-m32",)


@needs("local", "x86")
class SecondStop(StackCase):
    """The kernel sets a call's restart up after one stop, and a second can come before the thread
    has run. Here the client does the kernel's part, and a signal is waiting."""

    def check(self, word, pc_number, write_number, *flags):
        target = self.start_asleep(self.build("full_pipe.c", *flags))
        stub = self.serve(attach=target.pid, options=["--once"])
        client = self.rsp(stub)
        client.ok(f"Hg{target.pid:x}")
        pc = int.from_bytes(bytes.fromhex(client.request(f"p{pc_number:x}")), "little")
        for number, value in (pc_number, pc - 2), (0, write_number):
            client.ok(f"P{number:x}={value.to_bytes(word, 'little').hex()}")
        self.machine.kill(target.pid, signal.SIGWINCH)
        self.assertRegex(client.request(f"vCont;c:{target.pid:x}"), "^T1c")
        client.ok("D")
        target.send("\n")
        self.assertEqual(target.wait(), 0)

    def test_the_calls_number_is_not_taken_for_a_short_count(self):
        self.check(8, 16, 1)

    @needs("m32")
    def test_the_same_in_32_bits(self):
        self.check(4, 8, 4, "-m32")
