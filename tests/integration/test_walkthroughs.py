"""The commands of docs/walkthroughs.md, on Debian's servers."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import TOP, TestCase, needs
from harness.case import time_limit
from harness.paths import TOOLS

SERVERS = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)",
                          (TOP / "docs/walkthroughs.md").read_text()))
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)")


def pattern_of(line):
    """Numbers and spacing vary, and so do the system calls that AArch64 lacks."""
    parts = {r"0x[0-9a-f]+": r"0x[0-9a-f]+", r"\d+": r"\d+", " +": " +", "…": ".*",
             "epoll_wait": "epoll_p?wait"}
    words = re.split(f"({'|'.join(parts)})", line.strip())
    return "^ *" + "".join(next((parts[part] for part in parts if re.fullmatch(part, word)),
                                re.escape(word)) for word in words) + "$"


@needs("local")
class Walkthroughs(TestCase):
    def search_path(self):
        """Debian's redis-server is a link to this program of redis-tools."""
        (self.tmp / "bin").mkdir()
        (self.tmp / "bin/redis-server").symlink_to("/usr/bin/redis-check-rdb")
        folders = [Path(self.machine.dwstub).parent, self.tmp / "bin", TOOLS / "nginx/usr/sbin",
                   *TOOLS.glob("postgresql/usr/lib/postgresql/*/bin"),
                   *Path("/usr/lib/postgresql").glob("*/bin"), os.environ["PATH"], "/usr/sbin"]
        return ":".join(map(str, folders))

    def run_in(self, shell, command):
        """Its output; a loop that never ends fails the test by its time."""
        shell.send(f"{{ {command} }} </dev/null; echo \"<status $?>\"\n")
        output, status = shell.expect(r"((?:.*\n)*?)<status (\d+)>\n", 120).groups()
        self.assertEqual(status, "0", command + output)
        return output

    def follow(self, server, *wrapper):
        shell = self.spawn(*wrapper, "bash", cwd=self.tmp, stderr=subprocess.STDOUT,
                           env={"PATH": self.search_path()})
        self.addCleanup(self.end_group, shell.pid)
        for kind, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", SERVERS[server]):
            for command, shown in COMMAND.findall(block) if kind == "console" else [(block, "")]:
                self.assert_in_order(self.run_in(shell, command),
                                     *(pattern_of(line) for line in shown.splitlines()
                                       if line != "…"))

    @staticmethod
    def end_group(leader):
        """PostgreSQL frees its shared memory only if it is asked to end. Redis may be asleep."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGTERM)

    def test_every_server_is_followed(self):
        self.assertEqual(list(SERVERS), ["nginx", "Redis", "PostgreSQL", "Node.js"])

    def test_nginx(self):
        self.follow("nginx")

    def test_redis(self):
        self.follow("Redis")

    @time_limit(240)
    def test_postgresql(self):
        """In a user namespace, root can pass for someone else."""
        self.follow("PostgreSQL", *["unshare", "--map-user=65534"] * (os.geteuid() == 0))

    def test_node(self):
        self.follow("Node.js")
