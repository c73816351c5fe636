"""What the tests of run control share: a raw client that knows a program's symbols."""

import re
import subprocess

from harness import TestCase, stop_fields

NEVER = ";X3,220027"  # A condition: const8 0, end.
PRINT_DOT = ";cmds:0,Xb,22002200340000022e0027"  # A command: printf ".".
ALL_SIGNALS = "QPassSignals:" + ";".join(f"{n:x}" for n in range(1, 0x97) if n != 5)
FORK_FEATURES = ("multiprocess+;swbreak+;hwbreak+;xmlRegisters=i386,arm;fork-events+;"
                 "vfork-events+;exec-events+;no-resumed+")
GDB_SIGINT, GDB_SIGTRAP, GDB_SIGUSR1, GDB_SIGUSR2 = 2, 5, 30, 31


def thread_of(reply):
    return stop_fields(reply)["thread"]


def tid_of(thread):
    return int(thread.rpartition(".")[2], 16)


def thread_list(client):
    return re.findall(r'id="([^"]+)"', client.xfer("threads").decode())


class RemoteTest(TestCase):
    def program(self, source):
        self.exe = self.build(source, "-no-pie")
        return self.exe

    def connect(self, stub, features=None):
        """A client that has asked why the program stopped; .first_stop is the answer."""
        client = self.rsp(stub, handshake=not features)
        if features:
            client.handshake(features)
        client.first_stop = client.request("?")
        return client

    def site(self, name):
        """The "ADDRESS,KIND" of a Z0 packet for a function of self.exe."""
        address = self.symbol(self.exe, name)
        kind = 1 if self.machine.arch == "x86_64" else 4
        if self.machine.arch == "arm":
            table = subprocess.check_output(["readelf", "--wide", "--syms", self.exe], text=True)
            kind = 2 if re.search(rf"[13579bdf] .* {name}$", table, re.MULTILINE) and \
                f"{address + 1:08x}" in table else 4
        return f"{address:x},{kind}"

    def watch_range(self, name):
        return f"{self.symbol(self.exe, name):x},4"

    def pc(self, reply):
        """The PC is the last of a stop reply's registers."""
        registers = re.findall(r"(?:^T..|;)[0-9a-f]{2}:([0-9a-f]+)(?=;)", reply)
        return int.from_bytes(bytes.fromhex(registers[-1]), "little")

    def assert_exit(self, reply, status):
        self.assertRegex(reply, rf"^W{status:02x}(;|$)")

    def assert_healthy(self, workers):
        """For workers.c: every thread runs, and no signal was lost, doubled or changed."""
        workers.send("check\n")
        self.assertEqual(workers.stdout.readline(), "fine")
