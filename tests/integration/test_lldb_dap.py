"""An editor's session through lldb-dap."""

import json
import os

from harness import PROGRAMS, TestCase, needs

LLDB_DAP = os.environ.get("DWSTUB_TEST_LLDB_DAP", "lldb-dap-19")


@needs("local")
class LldbDap(TestCase):
    def send(self, command, **arguments):
        self.sequence += 1
        body = json.dumps({"seq": self.sequence, "type": "request", "command": command,
                           "arguments": arguments})
        self.adapter.send(f"Content-Length: {len(body)}\r\n\r\n{body}")

    def take(self, **fields):
        """The body of the first message with these fields that has not been taken yet."""
        while not (found := [m for m in self.unread if fields.items() <= m.items()]):
            size = int(self.adapter.expect(r"Content-Length: (\d+)\r\n\r\n")[1])
            self.unread.append(json.loads(self.adapter.stdout.read(size)))
        self.unread.remove(found[0])
        self.assertTrue(found[0].get("success", True), found[0])
        return found[0].get("body")

    def request(self, command, **arguments):
        self.send(command, **arguments)
        return self.take(request_seq=self.sequence)

    def test_break_look_step_pause_and_disconnect(self):
        program = self.build("echo.c", "-O0")
        target = self.start(program)
        stub = self.serve(attach=target.pid)
        self.adapter, self.sequence, self.unread = self.spawn(LLDB_DAP, local=True), 0, []
        self.request("initialize", adapterID="lldb-dap", linesStartAt1=True, pathFormat="path")
        self.send("attach", program=str(program),
                  **{"gdb-remote-hostname": "127.0.0.1", "gdb-remote-port": stub.port})
        self.take(event="initialized")
        line = self.line_of("echo.c", "++lines_seen")
        self.request("setBreakpoints", source={"path": str(PROGRAMS / "echo.c")},
                     breakpoints=[{"line": line, "condition": "lines_seen == 1"}])
        self.request("configurationDone")
        self.take(command="attach")

        target.send("one\ntwo\n")
        while (stop := self.take(event="stopped"))["reason"] != "breakpoint":
            pass  # lldb-dap 21 reports the stop of the attach too.
        thread = stop["threadId"]
        frames = self.request("stackTrace", threadId=thread)["stackFrames"]
        self.assertEqual([(f["name"], f["line"]) for f in frames][0], ("answer", line))
        value = self.request("evaluate", expression="line", frameId=frames[0]["id"],
                             context="watch")
        self.assertIn("two", value["result"])
        self.request("next", threadId=thread)
        self.assertEqual(self.take(event="stopped")["reason"], "step")
        self.unread.clear()

        self.request("continue", threadId=thread)
        target.expect("2 two")
        self.take(event="continued")  # Before that, lldb-dap finds nothing to pause.
        self.request("pause", threadId=thread)
        self.take(event="stopped")
        self.request("disconnect", terminateDebuggee=False)
        target.proc.wait_until_released()
        target.send("three\n")
        target.expect("3 three")
