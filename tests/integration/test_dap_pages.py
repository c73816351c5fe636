"""What docs/dap.md and docs/editors.md say of the adapter."""

import json
import os
import pty
import re

from editor import EditorCase, RawEditor
from harness import PROGRAMS, TOP, needs
from sshd import Sshd


@needs("local")
class Pages(EditorCase):
    def test_the_table_has_each_capability_as_it_is(self):
        table = (TOP / "docs/dap.md").read_text().partition("## Beside other adapters")[2]
        rows = re.findall(r"^\|.*?\|(.*?)\| (.*?) \|", table, re.MULTILINE)
        claimed = {name for names, ours in rows if ours != "no"
                   for name in re.findall(r"`(\w+)`", names)}
        self.assertEqual(claimed, set(self.raw_editor().request("initialize", adapterID="dwstub")))

    def test_the_extension_offers_no_setting_that_the_adapter_lacks(self):
        [debugger] = json.loads((TOP / "packaging/vscode/package.json").read_text())[
            "contributes"]["debuggers"]
        target = self.start(self.build("edited.c"), "serve")
        for command, needed in ("launch", {"program": "true"}), ("attach", {"pid": target.pid}):
            keys = dict.fromkeys(debugger["configurationAttributes"][command]["properties"])
            editor = self.raw_editor().begin(command, **keys | needed)
            self.assertEqual(editor.output("console"), "")


@needs("local")
class Ssh(EditorCase):
    def setUp(self):
        programs = self.tmp / "bin"
        programs.mkdir()
        (programs / "dwstub").symlink_to(self.machine.dwstub)
        Sshd(self, programs, ["board"])
        self.environment = {"PATH": f"{programs}:{os.environ['PATH']}"}
        page = (TOP / "docs/editors.md").read_text().replace("${workspaceFolder}", "/home/me/app")
        launch_json = json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1])
        self.settings = launch_json["configurations"][1]
        self.editor = RawEditor(self.spawn("env", *self.settings["adapter"], env=self.environment))

    def test_attach(self):
        program = self.build("edited.c", f"-fdebug-prefix-map={PROGRAMS}=/build/app")
        target = self.start(program, "serve")
        editor = self.editor.begin("attach", **self.settings | {"pid": target.pid})
        editor.break_at("/home/me/app/edited.c", self.line_of("edited.c", "in tally"))
        target.send("a")
        editor.run()
        self.assertEqual((editor.top()["source"]["path"], editor.value("amount")),
                         ("/home/me/app/edited.c", "97"))
        editor.request("disconnect")
        target.expect("served 97")

    def test_launch_in_a_terminal(self):
        editor = self.editor
        editor.request("initialize", adapterID="dwstub", supportsRunInTerminalRequest=True)
        editor.send("launch", program=self.build("family.c"), args=["read"],
                    console="integratedTerminal", adapter=self.settings["adapter"])
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        ssh = self.spawn("sh", "-c", 'exec "$@" <"$0"', os.ttyname(terminal),
                         *editor.asked("runInTerminal")["arguments"]["args"], env=self.environment)
        editor.wait("initialized")
        editor.request("configurationDone")
        ssh.expect("terminal 1")
        os.write(keyboard, b"42\n")
        ssh.expect("read 42")
