"""Every form of COMM, and clients that misbehave below the level of packets."""

import contextlib
import fcntl
import os
import pty
import socket
import stat
import subprocess
import termios

from harness import TestCase, needs, wait_until
from harness.process import Stream
from harness.procfs import Proc
from harness.rsp import frame


def unix_socket(path):
    link = socket.socket(socket.AF_UNIX)
    link.connect(str(path))
    return link


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


class Terminal:
    """The far end of a serial line, with the methods of a socket that the client uses."""

    def __init__(self, fd):
        self.file = open(fd, "r+b", buffering=0)
        self.sendall, self.recv, self.close = self.file.write, self.file.read, self.file.close

    def settimeout(self, timeout):
        pass


@needs("local")
class Transports(TestCase):
    def listen(self, comm):
        return self.spawn_dwstub(comm, self.build("echo.c"))

    def assert_serves(self, link):
        client = self.rsp(link)
        self.assertRegex(client.request("?"), "^T05")
        return client

    def test_a_missing_host_means_loopback(self):
        for comm in ":0", "0", "tcp::0":
            with self.subTest(comm):
                stub = self.listen(comm)
                self.assert_serves(stub)
                stub.stderr.expect(r"Remote debugging from host 127\.0\.0\.1, port \d+\n")
                self.assertRegex(stub.stderr.text, r"^Process .* created; pid = \d+\n"
                                 r"Listening on port \d+\nRemote debugging")
                with self.assertRaises(ConnectionRefusedError):
                    socket.create_connection(("127.0.0.2", stub.port))

    def test_a_terminal_is_told_that_it_is_loopback(self):
        far, near = pty.openpty()
        self.addCleanup(os.close, near)
        self.spawn_dwstub("--multi", ":0", stderr=near)
        Stream(open(far, "rb", 0)).expect(r"Listening on port (\d+)\s+.*loopback.*0\.0\.0\.0:\1")

    def test_an_explicit_loopback_host_adds_no_line(self):
        for comm in "localhost:0", "tcp4:localhost:0", "127.0.0.1:0":
            with self.subTest(comm):
                stub = self.listen(comm)
                self.assert_serves(stub)
                stub.stderr.expect("Remote debugging")
                self.assertRegex(stub.stderr.text.split("\n")[2], "^Remote debugging")

    def test_ipv6(self):
        if not has_ipv6():
            self.assertIn("address of this machine",
                          self.dwstub("--multi", "[::1]:0", status=1).stderr)
            return
        for comm in "[::1]:0", "::1:0", "tcp6:[::1]:0", "localhost:0":
            with self.subTest(comm):
                stub = self.listen(comm)
                self.assert_serves(socket.create_connection(("::1", stub.port)))
                stub.stderr.expect("Remote debugging from host ::1, port")

    def test_a_port_in_use_starts_nothing(self):
        with socket.create_server(("127.0.0.1", 0)) as holder:
            result = self.dwstub(f":{holder.getsockname()[1]}", self.build("echo.c"), status=1)
        self.assertRegex(result.stderr, r"^dwstub: [^\n]*already in use; choose another.*\n\Z")

    def test_a_malformed_comm_is_wrong_usage(self):
        self.assertIn("port from 0 to 65535", self.dwstub("--multi", ":70000", status=2).stderr)

    def test_unix_socket_is_private_and_removed_at_the_end(self):
        path = self.tmp / "a socket"
        with socket.socket(socket.AF_UNIX) as left_behind:
            left_behind.bind(str(path))
        stub = self.listen(f"unix:{path}")
        stub.stderr.expect("Listening on")
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
        self.assertIn("in use", self.dwstub("--multi", f"unix:{path}", status=1).stderr)
        client = self.assert_serves(unix_socket(path))
        client.send("k")
        client.close()
        self.assertEqual(stub.wait(), 0)
        self.assertFalse(path.exists())

    def test_a_file_in_the_way_of_a_unix_socket_is_kept(self):
        path = self.tmp / "notes"
        path.write_text("mine")
        self.dwstub("--multi", f"unix:{path}", status=1)
        self.assertEqual(path.read_text(), "mine")

    def test_terminal_passes_every_byte(self):
        far, near = pty.openpty()
        self.addCleanup(os.close, near)
        stub = self.listen(os.ttyname(near))
        stub.stderr.expect(f"Remote debugging using {os.ttyname(near)}\n")
        self.assertFalse(termios.tcgetattr(near)[3] & termios.ECHO)
        client = self.assert_serves(Terminal(far))
        stack = next(m for m in stub.target.maps() if m.path == "[stack]").start
        controls = bytes(range(32)) + b"\x7f\xff"
        client.ok(f"X{stack:x},{len(controls):x}:{controls.decode('latin-1')}")
        self.assertEqual(client.read_memory(stack, len(controls)), controls)

    def test_stdio_keeps_the_program_off_the_link(self):
        stub = self.spawn_dwstub("-", self.build("echo.c"))
        self.assertRegex(self.assert_serves(stub).request("vCont;c"), "^W00")
        stub.stderr.expect("Remote debugging using stdio\nready")

    def test_stdio_is_not_left_non_blocking(self):
        (stdin, requests), (replies, stdout) = os.pipe(), os.pipe()
        for fd in stdin, requests, replies, stdout:
            self.addCleanup(os.close, fd)
        with subprocess.Popen([self.machine.dwstub, "--multi", "-"], stdin=stdin, stdout=stdout,
                              stderr=subprocess.DEVNULL) as stub:
            os.write(requests, frame("!").encode())
            reply = os.read(replies, 100)
            flags = [fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_NONBLOCK for fd in (stdin, stdout)]
            stub.terminate()
        self.assertEqual((reply, flags), (b"+$OK#9a", [0, 0]))

    def test_a_client_that_stops_reading_blocks_nothing(self):
        target = self.start(self.build("echo.c"))
        stub = self.serve(attach=target.pid)
        client = self.rsp(stub)
        tracer = Proc(self.machine, target.proc.tracer())
        libc = next(m for m in target.proc.maps() if "libc" in m.path and "x" in m.permissions)

        def peak_kib():
            return int(tracer.status()["VmHWM"].split()[0])

        client.read_memory(libc.start, 0x20000)
        before = peak_kib()
        client.send_raw(frame(f"m{libc.start:x},20000") * 1000)  # For 250 MiB of replies.
        wait_until(lambda: client.link.recv(1, socket.MSG_PEEK) and tracer.state() == "S")
        self.assertLess(peak_kib() - before, 100_000)
        stub.signal(15)
        target.proc.wait_until_released()
        target.send("alive\n")
        target.expect("1 alive")
