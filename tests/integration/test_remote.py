"""The recipes in docs/remote.md and docs/relay.md, taken from those pages."""

import os
import pty
import re
import signal
import subprocess

from editor import RawEditor
from harness import TOP, Proc, needs
from harness.stacks import StackCase
from sshd import Sshd, write_script


def blocks(heading, name="remote"):
    """The code blocks between this heading and the next."""
    page = (TOP / f"docs/{name}.md").read_text()
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", page, re.M | re.S)[1]
    return re.findall(r"^```\w*\n(.*?)\n```", section, re.M | re.S)


@needs("local")
class RecipeCase(StackCase):
    def setUp(self):
        self.programs = self.tmp / "bin"
        self.programs.mkdir()
        (self.programs / "dwstub").symlink_to(self.machine.dwstub)
        self.app = self.tmp / "app"
        self.app.symlink_to(self.build("echo.c"))
        self.as_user = {"cwd": self.tmp, "env": {"PATH": f"{self.programs}:{os.environ['PATH']}",
                                                 "PARALLEL_HOME": str(self.tmp)}}

    def shell(self, recipe, **options):
        return self.run_program("bash", "-c", recipe, **self.as_user, **options)

    def gdb_after(self, recipe):
        gdb = self.gdb(self.app, before=[f"cd {self.tmp}"])
        gdb.command(f"python import os; os.environ.update({self.as_user['env']})")
        for line in recipe.split("\n"):
            gdb.command(line)
        return gdb

    def assert_gdb_debugs(self, gdb):
        gdb.command("break main")
        self.assertIn("Breakpoint 1, main", gdb.command("continue"))
        self.assertIn("lines_seen = 0", gdb.command("monitor eval lines_seen"))


class Ssh(RecipeCase):
    def setUp(self):
        super().setUp()
        Sshd(self, self.programs, ["board", "web1", "web2", "web3", "idle"])
        # The hosts share this machine's processes, of which a real pidof would see all.
        write_script(self.programs / "pidof", 'cat "$HOST_NAME.pid"')

    def start_on(self, host, *argv):
        process = self.start_asleep(*argv)
        (self.tmp / f"{host}.pid").write_text(str(process.pid))
        return process

    def test_stack(self):
        self.start_on("board", self.build("stacks.c", "-O2"), "inline")
        [recipe] = blocks("Without a debugger")
        self.assert_in_order(self.shell(recipe).stdout, "in inner", "depth = 43", "in main")

    def test_gdb_through_the_relay(self):
        gdb = self.gdb_after(blocks("Slow links", "relay")[0])
        self.assert_gdb_debugs(gdb)
        self.assertIn("exited normally", gdb.command("continue"))

    def test_a_relay_that_listens(self):
        recipe = blocks("Slow links", "relay")[1].replace(":2345", ":0")
        relay = self.spawn("bash", "-c", recipe, **self.as_user)
        port = relay.stderr.expect(r"Listening on port (\d+)")[1]
        self.assert_gdb_debugs(self.gdb_after(f"target remote :{port}"))

    def test_gdb_launches(self):
        gdb = self.gdb_after(blocks("gdb")[0])
        self.assert_gdb_debugs(gdb)
        self.assertIn("exited normally", gdb.command("continue"))

    def test_gdb_attaches_and_loses_the_link(self):
        target = self.start_on("board", self.app)
        gdb = self.gdb_after(blocks("gdb")[1])
        gdb.command("set breakpoint always-inserted on")
        gdb.command("break answer")
        target.send("one\n")
        self.assertRegex(gdb.command("continue"), r'Breakpoint 1, answer \(line=\w+ "one')
        [link] = gdb.proc.children()
        for pid in Proc(self.machine, link).children() or [link]:  # The shell may not exec ssh.
            os.kill(pid, signal.SIGKILL)
        target.send("two\n")
        target.expect("1 one\n2 two")
        target.proc.wait_until_released()

    def test_lldb(self):
        forward, connect = (block.replace("/tmp/", f"{self.tmp}/") for block in blocks("lldb"))
        link = self.spawn("bash", "-c", forward, **self.as_user)
        link.stderr.expect("Listening on")
        self.assertEqual([end.stat().st_mode & 0o777 for end in self.tmp.glob("*.sock")],
                         [0o600, 0o600])
        output = self.run_program("lldb-19", "--no-lldbinit", "--batch", "-o", connect,
                                  "-o", "breakpoint set -n main", "-o", "continue",
                                  "-o", "target variable lines_seen", "-o", "kill", "app",
                                  cwd=self.tmp, stderr=subprocess.STDOUT).stdout
        self.assert_in_order(output, "stop reason = breakpoint 1", "lines_seen = 0")
        self.assertEqual(link.wait(), 0)

    def test_editor(self):
        [recipe] = blocks("An editor")
        editor = RawEditor(self.spawn("bash", "-c", recipe, **self.as_user))
        editor.begin("launch", program="./app")
        editor.break_in("main")
        editor.run()
        self.assertEqual((editor.top()["name"], editor.value("lines_seen")), ("main", "0"))
        self.assertEqual(editor.finish(), 0)

    def test_many_hosts(self):
        program = self.build("stacks.c", "-O2")
        for host, stack in {"web1": "threads", "web2": "threads", "web3": "inline"}.items():
            self.start_on(host, program, stack)
        (self.tmp / "hosts").write_text("web1\nidle\nweb2\nweb3\n")
        collect, merge, shown = blocks("Many hosts")
        self.assertRegex(self.shell(collect, status=1).stderr, r"(?m)^idle\t+dwstub: ")

        def without_libc(text):  # Its names differ between versions.
            return re.sub(r"\b(_\w+|clone3?)\b", "libc", text)

        self.assertEqual(without_libc(self.shell(merge).stdout), without_libc(shown + "\n"))


class SerialLine(RecipeCase):
    def null_modem(self):
        """The names of two terminals, each of which receives what the other sends."""
        (left, left_port), (right, right_port) = pty.openpty(), pty.openpty()
        for fd in left, left_port, right, right_port:
            self.addCleanup(os.close, fd)
        self.spawn("cat", stdin=left, stdout=right)
        self.spawn("cat", stdin=right, stdout=left)
        return os.ttyname(left_port), os.ttyname(right_port)

    def test_gdb(self):
        board, desk = self.null_modem()
        serve, connect = blocks("A serial line")
        stub = self.spawn("bash", "-c", serve.replace("/dev/ttyS0", board), **self.as_user)
        stub.stderr.expect("Remote debugging using")
        self.assert_gdb_debugs(self.gdb_after(connect.replace("/dev/ttyUSB0", desk)))
