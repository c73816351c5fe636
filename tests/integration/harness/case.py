"""The base class of integration tests. It ends whatever a test started, shows its output if the
test fails, and fails the test on a sanitizer's report."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from functools import cached_property
from pathlib import Path

from .build import CACHE, build
from .gdb import Gdb, gdb_argv
from .machine import LOCAL
from .paths import PROGRAMS
from .process import Process
from .rsp import Rsp
from .stub import Stub
from .waiting import TIMEOUT

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")


def needs(*features):
    """Marks a test or class as meant only for machines with these features: "local" (it bypasses
    self.machine, or uses installed programs), "x86", "m32", an architecture's name, "root",
    "guest", "static" or "dynamic" (how dwstub is linked)."""
    def mark(test):
        test.needed_features = {*features, *getattr(test, "needed_features", ())}
        return test
    return mark


def time_limit(seconds):
    """Gives a long test more time than the runner's default."""
    def mark(test):
        test.time_limit = seconds
        return test
    return mark


class TestCase(unittest.TestCase):
    machine = LOCAL  # The runner may set another.
    maxDiff = None

    def __init__(self, *args):
        super().__init__(*args)
        self._processes = []
        self._clients = []
        self.addCleanup(self._clean_up)

    @cached_property
    def tmp(self):
        """A directory of this test's own."""
        return Path(tempfile.mkdtemp(prefix="dwstub-", dir=self.machine.scratch)).resolve()

    # Programs

    def build(self, sources, *flags, compiler="gcc", name=None):
        """Compiles a file, or a list of them, from tests/programs; returns the output's path.
        The flags follow the machine's: -g -pthread and an -O level that may vary."""
        paths = [PROGRAMS / s for s in (sources if isinstance(sources, list) else [sources])]
        command = self.machine.compiler(compiler)
        if not command:
            self.skipTest(f"{compiler} does not build for {self.machine.arch}")
        defaults = ("-g",) if compiler.endswith("rustc") else self.machine.default_flags
        return build(command, paths, (*defaults, *flags), name or paths[0].stem)

    def build_go(self, source, *flags):
        """Likewise with Go, whose own cache makes a second build quick."""
        program = self.tmp / Path(source).stem
        self.run_program("go", "build", *flags, "-o", program, PROGRAMS / source, timeout=300,
                         env={"GOCACHE": str(CACHE / "go"), "GOPATH": str(self.tmp)})
        return program

    def symbol(self, program, name):
        """A symbol's address in the file: its address in memory too, given -no-pie."""
        table = subprocess.check_output(["readelf", "--wide", "--syms", program], text=True)
        match = re.search(rf": (\w+) +\w+ (\w+) .* \d+ {re.escape(name)}$", table, re.MULTILINE)
        self.assertTrue(match, f"{program} has no symbol {name}")
        thumb_bit = self.machine.arch == "arm" and match[2] == "FUNC"
        return int(match[1], 16) & ~int(thumb_bit)

    def line_of(self, source, text):
        """The number of the one line of a test program that contains `text`."""
        lines = (PROGRAMS / source).read_text().split("\n")
        [number] = [number for number, line in enumerate(lines, 1) if text in line]
        return number

    def spawn(self, *argv, env=None, local=False, kind=Process, **options):
        """Starts a program on the machine; or here, for a client, if `local`."""
        machine = LOCAL if local else self.machine
        argv = [arg if isinstance(arg, bytes) else str(arg) for arg in argv]
        child = machine.spawn(argv, self._sanitizer_environment() | (env or {}), **options)
        self._processes.append(kind(machine, argv, child))
        return self._processes[-1]

    def start(self, *argv, **options):
        """Starts a target and waits for its line "ready"; .ready lists the words after that."""
        process = self.spawn(*argv, **options)
        process.ready = process.expect(r"^ready\b(.*)\n")[1].split()
        return process

    def run_program(self, *argv, status=0, stdin_text="", timeout=TIMEOUT, **options):
        """Runs a program to its end and checks its status, unless that is None."""
        process = self.spawn(*argv, **options)
        process.send(stdin_text)
        process.close_stdin()
        result = process.finish(timeout)
        if status is not None:
            self.assertEqual(result.status, status, result.stderr)
        return result

    # dwstub

    def dwstub(self, *args, **options):
        """Runs a dwstub command to its end, as run_program does."""
        return self.run_program(self.machine.dwstub, *args, **options)

    def dwstub_json(self, command, *args, **options):
        return json.loads(self.dwstub(command, "--json", *args, **options).stdout)

    def spawn_dwstub(self, *args, **options):
        return self.spawn(self.machine.dwstub, *args, kind=Stub, **options)

    def serve(self, *argv, attach=None, options=(), **spawn_options):
        """A stub that listens on a free port: it launches argv, attaches to the pid `attach`, or
        with neither runs as --multi."""
        mode = ["--attach"] if attach else [] if argv else ["--multi"]
        stub = self.spawn_dwstub(*options, *mode, "127.0.0.1:0", *([attach] if attach else argv),
                                 **spawn_options)
        self.assertGreater(stub.port, 0)
        return stub

    # Clients

    def rsp(self, link, handshake=True):
        """A raw client of a listening Stub, a socket, or a Stub that was given "-" as COMM."""
        listens = isinstance(link, Stub) and not {"-", "stdio"} & set(link.argv)
        client = Rsp(link.connect() if listens else link)
        self._clients.append(client)
        if handshake:
            client.handshake()
        return client

    def pipe_target(self, *args):
        """What follows `target remote` for gdb to start `dwstub ARGS` itself."""
        return "| " + self.machine.shell_command([self.machine.dwstub, *args])

    def _connect_commands(self, stub, before, extended):
        if not stub:
            return list(before)
        extended = extended or isinstance(stub, Stub) and "--multi" in stub.argv
        target = stub.address if isinstance(stub, Stub) else stub
        return [*before, f"target {'extended-remote' if extended else 'remote'} {target}"]

    def gdb(self, program, stub=None, before=(), extended=False, gdb=None):
        """An interactive gdb that has run `before` and connected to a Stub or a pipe_target."""
        session = self.spawn(*gdb_argv(self.machine, program, gdb), local=True, kind=Gdb,
                             stderr=subprocess.STDOUT)
        session.wait_for_prompt()
        for command in self._connect_commands(stub, before, extended):
            session.command(command)
        return session

    def gdb_batch(self, program, stub, *commands, before=(), extended=False, gdb=None,
                  timeout=TIMEOUT):
        """All that gdb prints for these commands. It goes on after one that fails."""
        argv = gdb_argv(self.machine, program, gdb) + ["-batch"]
        for command in *self._connect_commands(stub, before, extended), *commands:
            argv += ["-ex", command]
        return self.run_program(*argv, status=None, local=True, stderr=subprocess.STDOUT,
                                timeout=timeout).stdout

    def assert_in_order(self, text, *patterns):
        """Each regular expression matches after the one before."""
        position = 0
        for pattern in patterns:
            match = re.compile(pattern, re.MULTILINE).search(text, position)
            self.assertTrue(match, f"no {pattern!r} after offset {position} in:\n{text}")
            position = match.end()

    # The end of a test

    def _sanitizer_environment(self):
        log = f"log_path={self.tmp}/sanitizer"
        return {name: f"{os.environ.get(name, '')}:{log}"
                for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")}

    def _clean_up(self):
        for process in reversed(self._processes):
            process.kill()
        for client in self._clients:
            client.close()
        reports = [path.read_text(errors="replace") for path in self.tmp.glob("sanitizer.*")]
        reports += [process.output for process in self._processes]
        shutil.rmtree(self.tmp, ignore_errors=True)
        self._print_transcript()
        for report in filter(SANITIZER_REPORT.search, reports):
            self.fail(report)

    def _print_transcript(self):
        """The runner shows this only for a test that failed."""
        for process in self._processes[-8:]:
            command = shlex.join(map(os.fsdecode, process.argv))
            print(f"--- {process.pid}: {command[-600:]}\n{process.output[-4000:]}")
        for client in self._clients[-3:]:
            print("--- last packets", *client.log, sep="\n")
