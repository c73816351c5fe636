"""Only the right people get in, and the others do not use up --once."""

import contextlib
import os
import socket

from harness import TestCase, needs
from harness.rsp import frame

STRANGER = 54321


@contextlib.contextmanager
def as_user(uid):
    """A socket belongs to the user who makes it."""
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


class AccessCase(TestCase):
    def listen(self, *options, **spawn_options):
        return self.serve(self.build("echo.c"), options=["--once", *options], **spawn_options)

    def assert_dropped(self, link, opening=frame("k")):
        with link, contextlib.suppress(ConnectionError):
            link.sendall(opening.encode())
            self.assertEqual(link.recv(100), b"")

    def assert_serves(self, link):
        self.assertRegex(self.rsp(link).request("?"), "^T05")


@needs("local")
class Peers(AccessCase):
    def test_http_is_dropped_before_a_packet_in_it_runs(self):
        stub = self.listen()
        request = f"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n{frame('k')}"
        self.assert_dropped(stub.connect(), request)
        stub.stderr.expect("refused a connection from host 127.0.0.1.*HTTP")

        in_pieces = stub.connect()
        in_pieces.sendall(request[:2].encode())
        self.assert_dropped(stub.connect(), request)  # By now it has judged those two letters.
        self.assert_dropped(in_pieces, request[2:])
        self.assert_serves(stub)

    def test_silent_peers_keep_nobody_out(self):
        stub = self.listen()
        stub.connect().close()
        for _ in range(40):
            self.addCleanup(stub.connect().close)
        self.assert_serves(stub)

    def test_a_second_client_waits_its_turn(self):
        stub = self.serve(self.build("echo.c"))
        second = self.rsp(stub, handshake=False)
        first = self.rsp(stub)
        second.send_raw(frame("?"))
        self.assertRegex(first.request("?"), "^T05")
        first.close()
        self.assertRegex(second.receive(), "^[ST]05")

    def test_allow(self):
        stub = self.listen("--allow", "10.0.0.0/8", "--allow", "127.0.0.2/31")
        self.assert_dropped(stub.connect())
        stub.stderr.expect("refused a connection from host 127.0.0.1.*--allow")
        self.assert_serves(socket.create_connection(("127.0.0.1", stub.port),
                                                    source_address=("127.0.0.3", 0)))

    def test_a_malformed_network_is_wrong_usage(self):
        result = self.dwstub("--allow", "10.0.0.0/40", "--multi", ":0", status=2)
        self.assertIn("--allow 10.0.0.0/40", result.stderr)


@needs("local", "root")
class Users(AccessCase):
    def connect_as_stranger(self, stub, host="127.0.0.1"):
        with as_user(STRANGER):
            link = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        link.connect((host, stub.port))
        return link

    def test_another_user_is_refused(self):
        stub = self.listen()
        for host in "127.0.0.1", "::ffff:127.0.0.1":
            self.assert_dropped(self.connect_as_stranger(stub, host))
            stub.stderr.expect(f"refused a connection .*uid {STRANGER}.*--any-user")
        self.assert_serves(stub)

    def test_closing_before_the_check_does_not_pass_for_root(self):
        stub = self.serve(self.build("echo.c"))
        first = self.rsp(stub)
        with self.connect_as_stranger(stub) as link:
            link.sendall(frame("k").encode())
        first.close()
        stub.stderr.expect("refused a connection")
        self.assert_serves(stub)

    def test_any_user(self):
        self.assert_serves(self.connect_as_stranger(self.listen("--any-user")))

    def test_the_user_who_ran_sudo(self):
        self.assert_serves(self.connect_as_stranger(self.listen(env={"SUDO_UID": str(STRANGER)})))

    def test_another_user_is_refused_on_a_unix_socket_too(self):
        path = self.tmp / "socket"
        stub = self.spawn_dwstub("--multi", f"unix:{path}")
        stub.stderr.expect("Listening on")
        self.tmp.chmod(0o755)
        path.chmod(0o666)
        link = socket.socket(socket.AF_UNIX)
        with as_user(STRANGER):
            link.connect(str(path))
        self.assert_dropped(link)
        stub.stderr.expect(f"refused a connection .*uid {STRANGER}")

    def test_listening_beyond_loopback_warns_unless_restricted(self):
        for options, warns in ([], True), (["--allow", "10.0.0.0/8"], False):
            # In a network of its own, which nothing can reach.
            stub = self.spawn("unshare", "--net", self.machine.dwstub, *options, "--multi",
                              "0.0.0.0:0")
            stub.stderr.expect("Listening on port")
            stub.signal(15)
            self.assertEqual("no authentication" in stub.finish().stderr, warns)
