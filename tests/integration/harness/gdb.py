"""A real gdb, driven through its command line."""

import re
import signal

from .process import Process
from .waiting import TIMEOUT

PROMPT = "(gdb is ready) "
SETTINGS = ("confirm off", "pagination off", "width 0", "editing off", "debuginfod enabled off",
            "auto-load off", "remotetimeout 60", f"prompt {PROMPT}")


def gdb_argv(machine, program, gdb=None):
    argv = [gdb or machine.gdb, "-nx", "-q"]
    for setting in *SETTINGS, f"sysroot {machine.gdb_sysroot}":
        argv += ["-iex", f"set {setting}"]
    return argv + ([program] if program else [])


class Gdb(Process):
    """An interactive session. Its stderr is merged into its stdout."""

    def wait_for_prompt(self, timeout=TIMEOUT):
        """What gdb printed up to its next prompt."""
        match = self.expect(re.escape(PROMPT), timeout)
        return match.string[:match.start()]

    def begin(self, command):
        """Enters a command and does not wait for it."""
        self.send(command + "\n")

    def command(self, command, timeout=TIMEOUT):
        self.begin(command)
        return self.wait_for_prompt(timeout)

    def value(self, expression):
        """What `print` shows after "$N = "."""
        output = self.command(f"print {expression}")
        match = re.search(r"^\$\d+ = (.*)", output, re.MULTILINE)
        assert match, f"print {expression}: {output}"
        return match[1]

    def interrupt(self):
        """Presses Ctrl-C; returns what gdb printed up to its prompt."""
        self.signal(signal.SIGINT)
        return self.wait_for_prompt()
