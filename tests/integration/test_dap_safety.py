"""Whatever an editor or dwstub dap does, the target is not harmed."""

import signal
import socket

from editor import EditorCase, frame_message
from harness import Proc, needs, wait_until

SOURCE = "edited.c"


class Case(EditorCase):
    def attach(self, editor, stopped=True):
        """Returns the target, which has a breakpoint and a watchpoint in it."""
        target = self.start(self.build(SOURCE), "serve")
        target.original = target.proc.code(target.argv[0])
        editor.begin("attach", pid=target.pid)
        editor.break_in({"name": "tally", "condition": "1" if stopped else "amount == 0"})
        info = editor.request("dataBreakpointInfo", name="counter")
        watch = {"dataId": info["dataId"], "condition": "counter == 0"}
        [placed] = editor.request("setDataBreakpoints", breakpoints=[watch])["breakpoints"]
        self.assertTrue(placed["verified"])
        editor.request("configurationDone")
        self.assertNotEqual(target.proc.code(target.argv[0]), target.original)
        target.send("a")
        editor.stopped() if stopped else target.expect("served 97")
        return target

    def assert_unharmed(self, target):
        target.proc.wait_until_released()
        self.assertEqual(target.proc.code(target.argv[0]), target.original)
        target.send("b")
        target.expect("served 195")


class Endings(Case):
    def test_signals_to_dwstub(self):
        for number, stopped in ((signal.SIGTERM, True), (signal.SIGKILL, True),
                                (signal.SIGHUP, False)):
            with self.subTest(number=number, stopped=stopped):
                editor = self.raw_editor()
                target = self.attach(editor, stopped)
                editor.link.signal(number)
                self.assert_unharmed(target)

    def test_the_editor_is_lost_during_a_step(self):
        editor = self.raw_editor()
        target = self.attach(editor)
        editor.go("stepOut")
        editor.request("stepOut", threadId=editor.thread)
        target.expect("served 97")
        editor.link.close_stdin()
        self.assertEqual(editor.link.wait(), 0)
        self.assert_unharmed(target)

    def test_the_editor_is_lost_during_an_attach(self):
        target = self.start(self.build(SOURCE), "serve")
        editor = self.raw_editor()
        editor.send("attach", pid=target.pid)
        editor.link.close_stdin()
        self.assertEqual(editor.link.wait(), 0)
        target.send("a")
        target.expect("served 97")

    def test_a_launched_program_ends_with_its_editor(self):
        editor = self.raw_editor().begin("launch", program=self.build(SOURCE), args=["chatter"])
        program = Proc(self.machine, editor.wait("process")["systemProcessId"])
        editor.link.close_stdin()
        program.wait_until_dead()

    def test_a_launched_program_that_is_let_go_can_still_write(self):
        editor = self.raw_editor().begin("launch", program="/bin/sh", cwd=self.tmp, args=[
            "-c", "while [ ! -e go ]; do sleep 0.02; done; echo a && echo b >&2 && : >written"])
        editor.request("configurationDone")
        editor.request("disconnect", terminateDebuggee=False)
        self.assertEqual(editor.link.finish().status, 0)
        (self.tmp / "go").touch()
        wait_until((self.tmp / "written").exists)

    def test_the_next_editor_finds_a_clean_session(self):
        adapter = self.adapter()
        editor = self.editor(adapter)
        target = self.attach(editor)
        editor.link.close_stdin()
        self.assert_unharmed(target)
        self.editor(adapter).begin("attach", pid=target.pid).request("disconnect")
        self.assertEqual(adapter.wait(), 0)

    def test_keep_stopped(self):
        adapter = self.adapter("--keep-stopped")
        editor = self.editor(adapter)
        target = self.attach(editor)
        editor.link.close_stdin()
        editor = self.editor(adapter).begin("attach", pid=target.pid)
        editor.run()
        self.assertEqual(editor.place()[0], "tally")
        editor.request("disconnect")
        self.assert_unharmed(target)

    @needs("local")
    def test_an_editor_that_stops_reading_holds_up_only_the_output(self):
        adapter = self.adapter()
        with adapter.connect() as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            arguments = {"program": self.build(SOURCE), "args": ["chatter"]}
            for command in "launch", "configurationDone":
                link.sendall(frame_message({"seq": 1, "type": "request", "command": command,
                                            "arguments": arguments}))
            [tracer] = wait_until(adapter.proc.children)
            [pid] = wait_until(Proc(self.machine, tracer).children)
            program = Proc(self.machine, pid)
            wait_until(lambda: int(program.read("io").split()[3]) > 1 << 20, "a backlog")
            adapter.signal(signal.SIGTERM)
            self.assertEqual(adapter.wait(), 0)
            program.wait_until_dead()


class Options(Case):
    def test_read_only(self):
        editor = self.raw_editor("--read-only")
        self.assertIn("--read-only", editor.refusal("launch", program="/bin/true"))
        target = self.attach(editor)
        self.assertNotIn("supportsSetVariable", editor.capabilities)
        table = editor.evaluate("table")["memoryReference"]
        self.assertIn("--read-only",
                      editor.refusal("writeMemory", memoryReference=table, data="AA"))
        for place in "counter", "$sp":
            self.assertIn("--read-only", editor.refusal(
                "setExpression", expression=place, value="1", frameId=editor.top()["id"]))
        editor.go("next")
        editor.request("disconnect", terminateDebuggee=True)
        self.assert_unharmed(target)

    def test_detach_on_kill(self):
        editor = self.raw_editor("--detach-on-kill")
        target = self.attach(editor)
        editor.request("disconnect", terminateDebuggee=True)
        self.assert_unharmed(target)

    def test_allow(self):
        adapter = self.adapter("--allow", "10.0.0.0/8")
        with adapter.connect() as link:
            self.assertEqual(link.recv(1), b"")


class BadInput(Case):
    def test_bad_messages_get_errors_and_the_session_goes_on(self):
        editor = self.raw_editor()
        target = self.attach(editor)
        huge = {"seq": 0, "type": "request", "command": "threads", "padding": "x" * (5 << 20)}
        for message, cause in (
                (frame_message(b"{not json"), "not JSON"), (frame_message(b"\xff\0"), "not JSON"),
                (frame_message(b""), "not JSON"), (frame_message(b"[" * 100000), "not JSON"),
                (frame_message([]), "'seq'"), (frame_message({"seq": 0}), "'command'"),
                (frame_message({"seq": 0, "command": "threads", "type": "event"}), "type"),
                (frame_message(huge), "4 MiB"), (b"Content-Length: 99999999999\r\n\r\n", "4 MiB"),
                (b"Content-Length: many\r\n\r\n{}", "number"), (b"Hello\r\n\r\n", "Content-Length"),
                (b"x" * 100000, "header")):
            editor.link.send(message)
            self.assertIn(cause, editor.response(0)["message"])
            self.assertEqual(editor.value("amount"), "97")
        editor.request("disconnect")
        self.assert_unharmed(target)

    def test_bad_arguments(self):
        editor = self.raw_editor()
        commands = ("stackTrace scopes variables evaluate setVariable setExpression readMemory "
                    "writeMemory next stepIn stepOut setBreakpoints dataBreakpointInfo "
                    "exceptionInfo launch attach source disassemble").split()
        for command in *commands, "continue", "pause", "modules", "restart":
            editor.refusal(command)
        target = self.attach(editor)
        keys = "threadId frameId variablesReference expression name memoryReference count source"
        for command in commands:
            for value in None, -1, 2**63 - 1, 1.5, "\x1b(", [], {"path": 1}:
                editor.refusal(command, **dict.fromkeys(keys.split(), value))
        self.assertIn("16 MiB", editor.refusal("readMemory", memoryReference="0x0", count=1 << 40))
        self.assertIn("20000", editor.refusal("setFunctionBreakpoints", breakpoints=[0] * 20001))
        self.assertEqual(editor.frames(startFrame=2**63 - 1, levels=2**63 - 1), [])
        editor.request("disconnect")
        self.assert_unharmed(target)

    def test_a_client_that_counts_from_zero(self):
        editor = self.raw_editor()
        editor.request("initialize", linesStartAt1=False)
        line = self.line_of(SOURCE, "in tally") - 1
        self.assertFalse(editor.break_at(SOURCE, line)[0]["verified"])
        editor.request("configurationDone")
        editor.request("launch", program=self.build(SOURCE))
        editor.stopped()
        self.assertEqual(editor.place(), ("tally", line))
