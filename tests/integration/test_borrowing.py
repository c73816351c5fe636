"""A client borrows a thread, to call a function or for a displaced step, and only it knows how to
give the thread back. Whenever it or dwstub is lost meanwhile, the program goes on unharmed."""

import signal
import subprocess

from editor import RawEditor
from harness import TestCase, needs, time_limit
from recording import Recorder, replay
from test_lldb import LLDB, sysroot_options

# How a session ends: dwstub's options, and the signal for its tracing process.
ENDINGS = {
    "lost_client": ([], None),
    "lost_client_with_once": (["--once"], None),
    "sigterm": ([], signal.SIGTERM),
    "crash": ([], signal.SIGSEGV),
    "killed_tracer": ([], signal.SIGKILL),
}


class BorrowingCase(TestCase):
    def setUp(self):
        self.exe = self.build("borrowed.c", "-no-pie", "-lm")
        self.target = self.start(self.exe)
        self.assert_fine()

    def assert_fine(self, is_asked=False):
        if not is_asked:
            self.target.send("?")
        self.assertEqual(self.target.stdout.readline(), "fine")

    def attach(self, options=(), **spawn_options):
        self.target.proc.wait_for_state("S")
        return self.serve(attach=self.target.pid, options=options, **spawn_options)

    def lldb(self, address):
        session = self.spawn(LLDB, "--no-lldbinit", *sysroot_options(self.machine), self.exe,
                             local=True, stderr=subprocess.STDOUT)
        session.send(f"gdb-remote {address}\n")
        session.stdout.expect("stop reason")  # It takes commands before it has seen the stop.
        return session

    def end(self, stub, ending, lose_client):
        if number := ENDINGS[ending][1]:
            self.machine.kill(stub.tracer.pid, number)
        else:
            lose_client()
        if ending == "lost_client":
            stub.stderr.expect("reopen the connection")
        elif number == signal.SIGKILL:  # The guard stays for as long as the call does.
            self.target.proc.wait_for_tracer(stub.pid)
        else:
            stub.wait()

    def assert_released_unharmed(self, stub, is_asked=False):
        self.assert_fine(is_asked)
        stub.kill()
        self.target.proc.wait_until_released()
        self.assert_fine()

    def assert_detaches_unharmed(self, stub, session):
        session.send("detach\n")
        stub.wait()
        self.assert_fine()


class InsideCall(BorrowingCase):
    """The function holds a lock, so it has to finish."""

    def begin_gdb(self, stub):
        session = self.gdb(self.exe, stub)
        session.begin("print with_lock(1)")
        return session

    def begin_lldb(self, stub):
        session = self.lldb(stub.address)
        session.send("expression with_lock(1)\n")
        return session

    def check(self, client, ending):
        stub = self.attach(ENDINGS[ending][0])
        session = getattr(self, f"begin_{client}")(stub)
        self.target.expect("holding\n")
        self.end(stub, ending, session.kill)
        self.target.signal(signal.SIGUSR1)
        self.assert_released_unharmed(stub)


class AfterCall(BorrowingCase):
    def test_gdb_detaches(self):
        """On x86 the call has ended with a fault, which is not for the program."""
        stub = self.attach()
        session = self.gdb(self.exe, stub)
        self.assertEqual(session.value("with_lock(0)"), "0")
        self.assert_detaches_unharmed(stub, session)

    def test_a_crash_that_was_unwound_is_not_passed_on(self):
        stub = self.attach()
        session = self.gdb(self.exe, stub, before=["set unwindonsignal on"])
        self.assertIn("SIGSEGV", session.command("print ((int (*)(void))8)()"))
        self.assert_detaches_unharmed(stub, session)


class ReportedSignal(BorrowingCase):
    """A call does not use up the signal at which its thread was stopped."""

    def stop_at_signal(self):
        self.stub = self.attach()
        session = self.gdb(self.exe, self.stub)
        self.target.signal(signal.SIGUSR2)
        self.assertIn("received signal SIGUSR2", session.command("continue"))
        return session

    def test_a_detach_after_the_call(self):
        session = self.stop_at_signal()
        self.assertEqual(session.value("with_lock(0)"), "0")
        session.send("detach\n")
        self.assertEqual(self.target.wait(), -signal.SIGUSR2)

    def test_a_signal_that_ends_the_call(self):
        session = self.gdb(self.exe, self.attach(), before=["set unwindonsignal on"])
        session.begin("print with_lock(1)")
        self.target.expect("holding\n")
        self.target.signal(signal.SIGUSR2)
        self.assertIn("SIGUSR2", session.wait_for_prompt())
        session.send("detach\n")
        self.assertEqual(self.target.wait(), -signal.SIGUSR2)

    def test_a_client_that_is_lost_in_the_call(self):
        session = self.stop_at_signal()
        session.begin("print with_lock(1)")
        self.target.expect("holding\n")
        self.end(self.stub, "lost_client", session.kill)
        self.target.signal(signal.SIGUSR1)
        self.assertEqual(self.target.wait(), -signal.SIGUSR2)


class AtEveryPacket(BorrowingCase):
    """A real client does its work once. Then its packets are sent again to the same process, and
    cut off one packet later each time. A packet that only reads changes nothing worth a cut."""

    is_asked = False  # Whether the program needs a question to get to the client's breakpoint.

    def begin_session(self, options=()):
        stub = self.attach(options)
        if self.is_asked:
            self.target.send("?")
        return stub

    def record(self, work):
        """`work` gets a Recorder, and returns how many packets only prepared for its real work."""
        stub = self.begin_session(["--once"])
        recorder = Recorder(stub)
        first, session = work(recorder)
        setup = [packet for packet in recorder.packets[:first] if not packet.is_dispensable]
        packets = setup + recorder.packets[first:]
        session.kill()
        stub.wait()
        self.assert_released_unharmed(stub, self.is_asked)
        return packets, len(setup)

    def cut_everywhere(self, work, *endings):
        packets, first = self.record(work)
        cuts = [(index, awaits) for index in range(first, len(packets))
                for awaits in ([False, True] if packets[index].resumes else [True])
                if not packets[index].only_reads]
        for index, awaits in cuts:
            for ending in endings:
                print(f"{ending} after packet {index - first}: {packets[index].text[:60]!r}")
                stub = self.begin_session(ENDINGS[ending][0])
                client = self.rsp(stub, handshake=False)
                replay(client, packets[:index + 1], awaits)
                self.end(stub, ending, client.close)
                self.assert_released_unharmed(stub, self.is_asked)
        return [packet.text for packet in packets[first:]]


class AroundCall(AtEveryPacket):
    def work_gdb(self, recorder):
        session = self.gdb(self.exe, recorder.address)
        first = len(recorder.packets)
        self.assertEqual(session.value("with_lock(0)"), "0")
        return first, session

    def work_lldb(self, recorder):
        session = self.lldb(recorder.address)
        session.send("expression 6 * 7\n")
        session.expect("= 42")
        first = len(recorder.packets)
        session.send("expression with_lock(0)\n")
        session.expect(r"\(int\) \$1 = 0")
        return first, session

    @time_limit(900)
    def check(self, client, ending):
        self.cut_everywhere(getattr(self, f"work_{client}"), ending)


class DisplacedStep(AtEveryPacket):
    is_asked = True

    @time_limit(900)
    def check(self, label):
        def work(recorder):
            session = self.gdb(self.exe, recorder.address, before=["set non-stop on"])
            session.command(f"break *{label}")
            session.command("continue")
            first = len(recorder.packets)
            session.command("stepi")
            return first, session

        packets = self.cut_everywhere(work, "lost_client_with_once", "crash")
        self.assertTrue(any(text[0] in "MX" for text in packets), "gdb copied no instruction")


def add_case(case, *arguments):
    def test(self):
        self.check(*arguments)

    vars(test).update(vars(case.check))  # Its time limit.
    setattr(case, "_".join(["test", *arguments]), test)


for _client in "gdb", "lldb":
    for _ending in ENDINGS:
        add_case(InsideCall, _client, _ending)
    for _ending in "lost_client", "lost_client_with_once", "crash":
        add_case(AroundCall, _client, _ending)
for _label in "plain", "relative", "call", "branch", "leave", "system_call":
    add_case(DisplacedStep, _label)


@needs("local")
class QueuedSignals(TestCase):
    def test_a_call_at_one_does_not_let_the_next_overtake_it(self):
        exe = self.build("queued.c")
        for ending in ["detach"], ["handle SIG34 nostop", "break printf", "continue", "detach"]:
            target = self.start(exe)
            stub = self.serve(attach=target.pid, options=["--once"])
            target.send("\n")
            output = self.gdb_batch(exe, stub, "continue", "print twice(4)", *ending)
            self.assertIn("$1 = 8", output)
            self.assertEqual(target.expect(r"order (\d+)\n")[1], "123")


@needs("x86", "local")
class OwnHandlers(TestCase):
    def setUp(self):
        self.exe = self.build("trapping.c")
        self.target = self.start(self.exe)
        self.target.proc.wait_for_state("S")

    def test_a_call_with_their_signals_blocked(self):
        output = self.gdb_batch(self.exe, self.serve(attach=self.target.pid), "print twice(4)",
                                "detach")
        self.assertIn("$1 = 8", output)
        self.target.send("\n")
        self.target.expect("handled 2, blocked 1")

    def test_gdb_leaves_at_the_programs_trap(self):
        for ending, handled in ("detach", 2), ("disconnect", 4):
            stub = self.serve(attach=self.target.pid, options=["--once"])
            self.target.send("\n")
            self.assertIn("SIGTRAP", self.gdb_batch(self.exe, stub, "continue", ending))
            self.target.expect(f"handled {handled},")
            stub.wait()

    def test_an_editor_goes_on_or_leaves_there(self):
        editor = RawEditor(self.spawn_dwstub("dap")).begin("attach", pid=self.target.pid)
        self.target.send("\n\n")
        self.assertEqual(editor.run()["text"], "SIGTRAP")
        for text in "SIGSEGV", "SIGTRAP":
            editor.request("continue", threadId=editor.thread)
            self.assertEqual(editor.stopped()["text"], text)
        editor.request("disconnect")
        self.target.expect("handled 4,")
