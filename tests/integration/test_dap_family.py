"""What surrounds an editor's program: its input, its terminal, its threads and its children."""

import os
import pty
import select
import signal

from editor import EditorCase
from harness import needs
from harness.waiting import TIMEOUT

SOURCE = "family.c"


@needs("local")
class Streams(EditorCase):
    def test_stdin_from_a_file(self):
        (self.tmp / "the input").write_text("42\n")
        editor = self.launch(self.build(SOURCE), "read", cwd=self.tmp, stdin="the input")
        editor.request("configurationDone")
        editor.wait("exited")
        self.assertEqual(editor.output("stdout"), "terminal 0\nread 42\n")

    def ask_for_terminal(self):
        editor = self.raw_editor(able=["supportsRunInTerminalRequest"])
        editor.request("initialize", adapterID="dwstub", **editor.abilities)
        launch = editor.send("launch", program=self.build(SOURCE), args=["wait"],
                             console="integratedTerminal")
        return editor, launch, editor.asked("runInTerminal")

    def test_a_terminal_with_its_input_and_its_signals(self):
        editor, launch, request = self.ask_for_terminal()
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        lender = self.spawn("sh", "-c", 'exec "$@" <"$0" >"$0"', os.ttyname(terminal),
                            *request["arguments"]["args"])
        self.addCleanup(os.close, terminal)
        editor.answer(request, body={})
        self.assertTrue(editor.response(launch)["success"])
        editor.request("configurationDone")
        os.write(keyboard, b"42\n")
        screen = b""
        while b"read 42" not in screen:
            screen += os.read(keyboard, 100)
        self.assertIn(b"terminal 1", screen)
        lender.signal(signal.SIGINT)
        self.assertEqual(editor.stopped()["text"], "SIGINT")
        editor.request("disconnect")
        self.assertEqual(lender.wait(), 0)

    def test_a_terminal_that_is_refused(self):
        editor, launch, request = self.ask_for_terminal()
        editor.answer(request, success=False, message="no")
        self.assertIn("internalConsole", editor.response(launch)["message"])

    def test_threads_are_announced_while_it_runs(self):
        os.mkfifo(self.tmp / "fifo")
        writer = os.open(self.tmp / "fifo", os.O_RDWR)
        self.addCleanup(os.close, writer)
        editor = self.launch(self.build(SOURCE), "wait", stdin=self.tmp / "fifo")
        pid = editor.wait("process")["systemProcessId"]
        editor.request("configurationDone")
        while (started := editor.wait("thread"))["threadId"] == pid:
            pass
        os.write(writer, b"1\n")
        self.assertEqual([started, editor.wait("thread")],
                         [started | {"reason": reason} for reason in ("started", "exited")])


class Settings(EditorCase):
    def test_without_debugging(self):
        editor = self.launch(self.build(SOURCE), "tracer", noDebug=True)
        self.assertFalse(editor.break_in("report")[0]["verified"])
        editor.request("configurationDone")
        self.assertEqual(editor.wait("exited")["exitCode"], 0)
        self.assertEqual(editor.output("stdout"), "tracer 0\n")

    def run_without_debugging(self):
        """The editor, and a pidfd of its waiting program."""
        editor = self.launch(self.build(SOURCE), "wait", noDebug=True)
        process = os.pidfd_open(editor.wait("process")["systemProcessId"])
        self.addCleanup(os.close, process)
        editor.request("configurationDone")
        return editor, process

    @needs("local")
    def test_a_program_without_debugging_can_be_terminated(self):
        editor, process = self.run_without_debugging()
        editor.request("terminate")
        editor.wait("terminated")
        self.assertTrue(select.select([process], [], [], TIMEOUT)[0])

    @needs("local")
    def test_a_restart_with_debugging_ends_the_program_that_ran_without(self):
        editor, process = self.run_without_debugging()
        editor.request("restart", arguments={"program": self.build(SOURCE), "args": ["wait"]})
        self.assertTrue(select.select([process], [], [], TIMEOUT)[0])

    def test_a_mistyped_key_is_named_with_the_likely_one(self):
        editor = self.launch(self.build(SOURCE), stopOnEntyr=True, environment=[], name="x", __id=1)
        self.assertEqual(editor.output("console"),
                         "warning: launch has no setting 'stopOnEntyr'; "
                         "did you mean 'stopOnEntry'?\n"
                         "warning: launch has no setting 'environment'; did you mean 'env'?\n")

    def test_a_request_that_is_no_json_to_us_still_gets_its_response(self):
        editor = self.raw_editor()
        self.assertIn("NUL", editor.refusal("evaluate", expression="a\0b"))
        self.assertIn("NUL", editor.refusal("launch", env={"\0": ""}))
        self.assertIn("JSON", editor.refusal("evaluate", expression="\ud800\\", frameId=1 << 70))


class Children(EditorCase):
    def begin(self, editor, command, **arguments):
        editor.abilities = {"supportsStartDebuggingRequest": True}
        editor.begin(command, **arguments).break_at(SOURCE, self.line_of(SOURCE, "in report"))
        editor.request("configurationDone")
        return editor

    def family(self, *args):
        """As an editor does it: with a new adapter for the child."""
        parent = self.begin(self.raw_editor(), "launch", program=self.build(SOURCE, "-O0"),
                            args=args)
        request = parent.asked("startDebugging")
        child = self.begin(self.raw_editor(), "attach", **request["arguments"]["configuration"])
        parent.answer(request)
        child.stopped()
        self.assertEqual(child.value("number"), "7")
        return parent, child

    def test_each_has_a_session(self):
        parent, child = self.family()
        parent.request("pause", threadId=0)
        parent.stopped()
        self.assertEqual(child.go("next")["reason"], "step")
        self.assertEqual(child.finish(), 7)
        parent.go()
        self.assertEqual(parent.value("number"), "8")
        self.assertEqual(parent.finish(), 8)
        parent.wait("terminated")

    def test_the_first_session_lasts_as_long_as_the_child(self):
        parent, child = self.family("fork", "and leave")
        parent.stopped()
        self.assertEqual(parent.finish(), 1)
        parent.request("threads")
        self.assertNotIn("terminated", [event["event"] for event in parent.events])
        self.assertEqual(child.finish(), 7)
        parent.wait("terminated")
        self.assertEqual(parent.output("stdout"), "parent 1\nchild 7\n")

    def test_a_child_whose_session_is_lost_runs_on(self):
        parent, child = self.family()
        child.link.kill()
        parent.stopped()
        self.assertEqual(parent.value("number"), "8")

    def test_a_child_without_a_session_runs_on(self):
        parent = self.begin(self.raw_editor(), "launch", program=self.build(SOURCE, "-O0"))
        parent.answer(parent.asked("startDebugging"), success=False, message="not today")
        parent.stopped()
        self.assertEqual(parent.value("number"), "8")
        self.assertIn("not today", parent.output("console"))

    def test_a_listening_adapter_takes_a_second_connection(self):
        adapter = self.adapter()
        parent = self.begin(self.editor(adapter), "launch", program=self.build(SOURCE, "-O0"))
        while not parent.requests:
            parent.receive()
        stranger = self.editor(adapter)
        self.assertIn("another editor", stranger.refusal("launch", program="true"))
        child = self.begin(self.editor(adapter), "attach",
                           **parent.requests[0]["arguments"]["configuration"])
        child.stopped()
        parent.request("disconnect")
        child.wait("terminated")
        self.assertEqual(adapter.wait(), 0)
