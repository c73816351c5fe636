"""Nothing that dwstub prints holds the target up, and nothing is lost in silence."""

import contextlib
import os
import pty
import re
import signal
import socket
import termios
import tty

from harness import needs, wait_until
from harness.process import Stream
from remote import ALL_SIGNALS, PRINT_DOT, RemoteTest

PROBED_STATUS = 5
FILLER = "#"


def print_wide_line(width):
    """A breakpoint's command: printf "%WIDTHd\\n", 0."""
    text = rf"%{width}d\n".encode() + b"\0"
    code = bytes.fromhex("2200220022003401") + len(text).to_bytes(2, "big") + text + b"\x27"
    return f";cmds:0,X{len(code):x},{code.hex()}"


class Stalled:
    """A file that takes nothing more between stall() and read()."""

    def __init__(self, kind):
        self.kind = kind
        if kind == "pipe":
            self.reader, self.writer = os.pipe()
        elif kind == "socket":
            self.reader, self.writer = (end.detach() for end in socket.socketpair())
        else:
            self.reader, self.writer = pty.openpty()
            tty.setraw(self.writer)

    def stall(self):
        if self.kind == "terminal":
            termios.tcflow(self.writer, termios.TCOOFF)
            return self
        os.set_blocking(self.writer, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(self.writer, FILLER.encode() * 4096)
        os.set_blocking(self.writer, True)
        return self

    def read(self):
        """All that is written, once every writer has gone."""
        if self.kind == "terminal":
            termios.tcflow(self.writer, termios.TCOON)
        os.close(self.writer)
        return Stream(open(self.reader, "rb", 0)).read_all().decode().replace(FILLER, "")


@needs("local")
class Output(RemoteTest):
    def probe(self, *arguments, **streams):
        """Returns once the probes are placed in self.target."""
        program = self.build("probed.c", "-O2")
        target = self.start(program)
        code = target.proc.code(program).rstrip(b"\0")  # Its end is borrowed earlier.
        probe = self.spawn_dwstub("probe", "-p", target.pid, *arguments,
                                  env={"TERM": "dumb"}, **streams)
        wait_until(lambda: not target.proc.code(program).startswith(code), "the probe")
        target.proc.wait_for_tracer(0)
        tracer = probe.tracer  # Its "Probing" cannot be awaited where the output is stalled.
        wait_until(lambda: all(tracer.state(tid) == "S" for tid in 2 * tracer.threads()), "a rest")
        self.target = target
        return probe

    def run_to_the_end(self, scenario):
        self.target.send(scenario + "\n")
        self.target.close_stdin()
        self.assertEqual(self.target.wait(), PROBED_STATUS)

    def test_reports_and_warnings_wait_in_order(self):
        for kind in "pipe", "socket", "terminal":
            with self.subTest(kind):
                file = Stalled(kind).stall()
                probe = self.probe("--at", "price", "--print", "quantity", "--at", "make_pair",
                                   "--if", "*(int *)0", "--at", "factorial", stdout=file.writer,
                                   stderr=file.writer)
                self.run_to_the_end("calls")
                self.assertTrue(os.get_blocking(file.writer))
                self.assert_in_order(file.read(), "^Probing", "quantity = 1$", "quantity = 2$",
                                     "^dwstub: warning: make_pair: hits are skipped", "factorial")
                self.assertEqual(probe.wait(), 0)

    def test_a_regular_file_has_everything_in_order_at_the_exit(self):
        with open(self.tmp / "log", "w") as log:
            probe = self.probe("--at", "price", stdout=log, stderr=log)
        self.run_to_the_end("storm")
        self.assertEqual(probe.wait(), 0)
        first, *rest = (self.tmp / "log").read_text().splitlines()
        self.assertRegex(first, "^Probing")
        self.assertEqual(sum("price: quantity" in line for line in rest), 8000)

    def test_a_last_write_that_fails_is_an_error(self):
        probe = self.probe("--at", "price", "--count", 1, "--output", "/dev/full")
        self.run_to_the_end("calls")
        result = probe.finish()
        self.assertEqual((result.status, result.stderr.count("No space left")), (1, 1))

    def test_a_reader_that_leaves_is_noticed_without_a_write(self):
        file = Stalled("pipe")
        probe = self.probe("--at", "price", stdout=file.writer)
        os.close(file.writer)
        os.close(file.reader)
        self.assertEqual(probe.wait(), 0)
        self.assertFalse(self.target.proc.tracer())

    def test_a_program_keeps_its_status_if_the_reader_has_gone_before_it_starts(self):
        file = Stalled("pipe")
        os.close(file.reader)
        probe = self.spawn_dwstub("probe", "--at", "price", "--", self.build("probed.c", "-O2"),
                                  "calls", stdout=file.writer)
        self.assertEqual(probe.wait(), 128 + signal.SIGPIPE)  # It prints to that pipe too.

    def test_a_closed_stream_is_not_taken_for_another_file(self):
        program = self.build("probed.c", "-O2")
        for closed, command, status in (
                (">&-", ("probe", "--at", "price", "--", program, "calls"), PROBED_STATUS),
                ("2>&-", ("probe", "-p", self.start(program).pid, "--at", "price", "--duration",
                          0.01), 0),
                ("<&-", ("-", program), 0)):
            with self.subTest(closed):
                self.run_program("sh", "-c", f'exec "$@" {closed}', "sh", self.machine.dwstub,
                                 *command, status=status)

    def test_what_is_unread_at_a_request_to_end_is_counted(self):
        file = Stalled("pipe").stall()
        probe = self.probe("--at", "price", stdout=file.writer)
        self.run_to_the_end("storm")
        probe.signal(signal.SIGTERM)
        self.assertIn("dropped 8000 lines", probe.finish().stderr)
        self.assertEqual(file.read(), "")

    def run_commands(self, command, scenario, options=(), **streams):
        """Runs a breakpoint's command through a scenario. Returns once the target is gone."""
        target = self.start(self.build("probed.c", "-O2", "-no-pie"))
        self.exe = target.argv[0]
        stub = self.serve(attach=target.pid, options=options, **streams)
        client = self.connect(stub)
        client.ok(ALL_SIGNALS)
        client.ok(f"Z0,{self.site('price')}{command}")
        target.send(scenario + "\n")
        target.close_stdin()
        self.assert_exit(client.request("vCont;c"), PROBED_STATUS)
        client.close()
        return stub

    def test_dprintf_waits_for_its_reader(self):
        file = Stalled("terminal").stall()
        stub = self.run_commands(PRINT_DOT, "storm", stdout=file.writer)
        self.assertEqual(file.read(), "." * 8000)
        self.assertEqual(stub.wait(), 0)

    def test_dprintf_past_the_limit_is_counted(self):
        file = Stalled("pipe").stall()
        stub = self.run_commands(print_wide_line(9999), "storm", stdout=file.writer)
        kept = file.read()
        lines, size = map(int, re.search(r"stdout: .* dropped (\d+) lines \((\d+) bytes",
                                         stub.finish().stderr).groups())
        self.assertEqual((kept.count("\n") + lines, len(kept) + size), (8000, 8000 * 10000))
        self.assertEqual(len(kept), (64 << 20) // 10000 * 10000)

    def test_dprintf_that_cannot_be_written_is_warned_of_once(self):
        with open("/dev/full", "w") as full:
            stub = self.run_commands(PRINT_DOT, "calls", stdout=full)
        self.assertEqual(stub.finish().stderr.count("cannot write to stdout: No space left"), 1)

    def test_the_debugging_log_waits_for_its_reader(self):
        file = Stalled("pipe").stall()
        stub = self.run_commands(PRINT_DOT, "calls", pass_fds=[file.writer],
                                 options=["--remote-debug", f"--debug-file=/dev/fd/{file.writer}"])
        self.assert_in_order(file.read(), "received qSupported", "received Z0", "sending W05")
        self.assertEqual(stub.wait(), 0)
