"""The harness notices what it claims to notice."""

import socket
import unittest

from harness import TestCase, escape, frame, needs, unescape


class Harness(TestCase):
    def test_a_target_is_seen_from_outside(self):
        program = self.build("echo.c", "-no-pie")
        target = self.start(program)
        target.send("hello\n")
        self.assertEqual(target.stdout.readline(), "1 hello")
        self.assertEqual(target.proc.memory(self.symbol(program, "lines_seen"), 4), b"\1\0\0\0")
        self.assertEqual((target.proc.threads(), target.proc.tracer()), ([target.pid], 0))
        target.close_stdin()
        self.assertEqual(target.wait(), 1)
        self.assertEqual(target.proc.state(), "X")

    def test_gdb_answers_in_both_modes(self):
        program = self.build("echo.c")
        self.assertEqual(self.gdb(program).value("sizeof lines_seen"), "4")
        self.assertIn("$1 = 42", self.gdb_batch(program, None, "print 6 * 7"))

    def test_replies_are_decoded(self):
        ours, theirs = socket.socketpair()
        client = self.rsp(ours, handshake=False)
        notification = "%" + frame("Stop:W00")[1:]
        theirs.sendall(("+" + notification + frame("0* " + escape(b"#}"))).encode())
        self.assertEqual(unescape(client.request("g")), b"0000#}")
        self.assertEqual(client.notification(), "Stop:W00")

    @needs("local")
    def test_a_sanitizer_report_fails_a_test(self):
        class Inner(TestCase):
            def runTest(self):
                self.run_program("echo", "==1==ERROR: AddressSanitizer: heap-use-after-free")

        self.assertEqual(len(Inner().run(unittest.TestResult()).failures), 1)
