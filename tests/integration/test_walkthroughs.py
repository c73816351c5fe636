"""The commands of docs/walkthroughs.md, on Debian's servers."""

import os
import re
from pathlib import Path

from harness import TOP
from harness.case import time_limit
from harness.paths import TOOLS
from manual import Reader

SERVERS = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)",
                          (TOP / "docs/walkthroughs.md").read_text()))


class Walkthroughs(Reader):
    def walk(self, server, *wrapper):
        """Debian's redis-server is a link to this program of redis-tools."""
        (self.tmp / "bin").mkdir()
        (self.tmp / "bin/redis-server").symlink_to("/usr/bin/redis-check-rdb")
        self.open_shell(*wrapper, folders=[
            self.tmp / "bin", TOOLS / "nginx/usr/sbin",
            *TOOLS.glob("postgresql/usr/lib/postgresql/*/bin"),
            *Path("/usr/lib/postgresql").glob("*/bin"), "/usr/sbin"])
        self.follow(SERVERS[server])

    def test_every_server_is_followed(self):
        self.assertEqual(list(SERVERS), ["nginx", "Redis", "PostgreSQL", "Node.js"])

    def test_nginx(self):
        self.walk("nginx")

    def test_redis(self):
        self.walk("Redis")

    @time_limit(240)
    def test_postgresql(self):
        """In a user namespace, root can pass for someone else."""
        self.walk("PostgreSQL", *["unshare", "--map-user=65534"] * (os.geteuid() == 0))

    def test_node(self):
        self.walk("Node.js")
