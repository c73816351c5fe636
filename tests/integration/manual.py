"""The manual's pages, and a reader who types their examples."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import TOP, TestCase, needs

PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", TOP / "CONTRIBUTING.md",
         *sorted(TOP.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^```(\w*) ?(\S*)\n(.*?)^```")
STEP = re.compile(r"(?m)^\$ ((?:.*[\\|]\n)*.*\n)((?:(?!\$ ).*\n)*)")
TYPED_IN_GDB = re.compile(r"(?m)^(?:\(gdb\) |>)(.*\n)")
VARYING = {r"0x[0-9a-f]+": r"0x[0-9a-f]+", " +": " +", "…": ".*", "##+": "#+",
           "epoll_wait": "epoll_p?wait"}  # AArch64 lacks the first.
NUMBER = {r"(?<![\d.])(?<!= )\d+(?:\.\d+)?": r"[\d.]+"}


class Block(NamedTuple):
    language: str
    file: str  # The name under which the reader saves it, if any.
    text: str


def blocks(text):
    return [Block(*parts) for parts in FENCE.findall(text)]


def pattern_of(line, varying):
    parts = re.compile("|".join(f"({part})" for part in varying) + "|.")
    patterns = list(varying.values())
    return "^ *" + parts.sub(lambda match: patterns[match.lastindex - 1] if match.lastindex
                             else re.escape(match[0]), line.strip()) + "$"


@needs("local")
class Reader(TestCase):
    def open_shell(self, *wrapper, folders=(), **variables):
        path = [Path(self.machine.dwstub).parent, *folders, os.environ["PATH"]]
        self.shell = self.spawn(*wrapper, "bash", "-o", "pipefail", cwd=self.tmp,
                                stderr=subprocess.STDOUT,
                                env={"PATH": ":".join(map(str, path))} | variables)
        self.addCleanup(self._end_group)
        self.type_in("ulimit -c 0\n")

    def _end_group(self):
        """PostgreSQL frees its shared memory only if it is asked to end. Redis may be asleep."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.shell.pid, signal.SIGTERM)

    def type_in(self, command):
        """Its output; a loop that never ends fails the test by its time."""
        self.shell.send(f"{{ {command} }} </dev/null; echo \"<status $?>\"\n")
        output, status = self.shell.expect(r"((?:.*\n)*?)<status (\d+)>\n", 120).groups()
        self.assertEqual(status, "0", command + output)
        return output

    def follow(self, text):
        """Saves the named blocks, and types the console blocks, whose lines must show in order."""
        for block in blocks(text):
            if block.file:
                (self.tmp / block.file).write_text(block.text)
            elif block.language == "console":
                for command, shown in STEP.findall(block.text):
                    self._take_step(command, shown)

    def _take_step(self, command, shown):
        if script := TYPED_IN_GDB.findall(shown):  # gdb fails at a script's first error.
            (self.tmp / "typed.gdb").write_text("".join(script))
            command = command.rstrip() + " -nx -batch -iex 'set sysroot /' -x typed.gdb\n"
        varying = VARYING if "jq " in command else VARYING | NUMBER
        lines = [line for line in TYPED_IN_GDB.sub("", shown).splitlines() if line != "…"]
        self.assert_in_order(self.type_in(command), *(pattern_of(line, varying) for line in lines))
