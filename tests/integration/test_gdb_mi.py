"""Eclipse's cdt-gdb-adapter, which drives gdb over MI, with dwstub in gdbserver's place."""

from editor import NODE_MODULES, EditorCase
from harness import Proc, needs

SOURCE = "edited.c"
ADAPTER = NODE_MODULES / "cdt-gdb-adapter/dist/debugTargetAdapter.js"


@needs("local")
class CdtAdapter(EditorCase):
    def begin(self, command, program, target, **arguments):
        editor = self.relay("node", ADAPTER)
        editor.request("initialize", adapterID="gdbtarget", pathFormat="path")
        start = editor.send(command, program=program, gdb=self.machine.gdb, target=target,
                            **arguments)
        editor.wait("initialized")
        self.assertTrue(editor.response(start)["success"])
        return editor

    def start_server(self, program, *parameters):
        target = {"server": self.machine.dwstub}
        if parameters:
            target["serverParameters"] = parameters
        return self.begin("launch", program, target)

    def wait_for_output(self, editor, text):
        while text not in editor.output("server"):
            editor.receive()

    def test_launch_with_the_default_command_line(self):
        editor = self.start_server(self.build(SOURCE))
        line = self.line_of(SOURCE, "in tally")
        [placed] = editor.break_at(SOURCE, {"line": line, "condition": "amount == 4"})
        self.assertTrue(placed["verified"])
        editor.run()
        self.assertEqual(editor.place(), ("tally", line))
        self.assertEqual(editor.values(editor.scope("Local"))["amount"], "4")
        editor.go("next")
        self.assertEqual(editor.value("counter"), "10")
        editor.go("stepOut")
        self.assertEqual(editor.place()[0], "count")

        pid = int(editor.output("server").partition("pid = ")[2].split()[0])
        editor.request("disconnect", terminateDebuggee=True)
        Proc(self.machine, pid).wait_until_dead()

    def test_program_output_is_shown(self):
        program = self.build(SOURCE)
        editor = self.start_server(program, "--once", ":0", program, "echo", "a b")
        editor.request("configurationDone")
        self.wait_for_output(editor, "[a b]")
        editor.wait("terminated")

    def test_attach_pause_and_stop(self):
        program = self.build(SOURCE)
        target = self.start(program, "serve")
        stub = self.serve(attach=target.pid, options=["--once", "--detach-on-kill"])
        editor = self.begin("attach", program, {"host": "127.0.0.1", "port": str(stub.port)})
        editor.request("configurationDone")
        target.send("a")
        target.expect("served 97")
        editor.request("pause", threadId=1)
        editor.stopped()
        self.assertIn("serve", [frame["name"] for frame in editor.frames()])
        editor.break_in("tally")
        editor.request("disconnect", terminateDebuggee=True)
        self.assertEqual(stub.wait(), 0)
        target.send("b")
        target.expect("served 195")

    def test_restart_is_a_new_session_with_a_server_that_stays(self):
        program, stub = self.build(SOURCE), self.serve()
        connect = [f"-target-select extended-remote {stub.address}",
                   f"set remote exec-file {program}", "starti"]
        pids = set()
        for _ in range(2):
            editor = self.begin("attach", program, {"connectCommands": connect})
            editor.break_in("inspect")
            editor.request("configurationDone")
            while editor.stopped()["reason"] != "function breakpoint":
                pass
            self.assertEqual(editor.value("counter"), "1225")
            pids.add(stub.target.pid)
            editor.request("disconnect")
        self.assertEqual(len(pids), 2)
