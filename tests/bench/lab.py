"""What benchmarks are written with: the integration tests' harness, peers, and repetition."""

import os
import re
import shutil
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Stub, TestCase

PROGRAMS = Path(__file__).resolve().parent / "programs"
DWSTUB, GDBSERVER, LLDB_SERVER = "dwstub", "gdbserver", "lldb-server"
MIB = 1 << 20
BENCHMARKS = {}


def benchmark(function):
    """Registers a function that takes a Runner and yields rows."""
    BENCHMARKS[function.__name__.replace("_", "-")] = function
    return function


def tool(name):
    """Debian adds LLVM's version to the names of its tools."""
    path = shutil.which(name) or shutil.which(f"{name}-19")
    assert path, f"{name} is not installed: run ./bootstrap install bench"
    return path


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    output: str


class Lab(TestCase):
    """One measurement's processes and files, which go when its `with` block ends."""

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self._failed = failure is not None
        self.doCleanups()

    def _print_transcript(self):
        if self._failed:
            super()._print_transcript()

    def program(self, name, *extra):
        return self.build([PROGRAMS / f"{name}.c"], "-O2", *extra)

    def service(self, threads, depth, *libraries):
        return self.start(self.program("service"), threads, depth, *libraries)

    def stub(self, name, *argv, attach=None):
        """dwstub or gdbserver, launching argv or attaching, with the same command line."""
        path = self.machine.dwstub if name == DWSTUB else tool(name)
        operands = ["--attach", "127.0.0.1:0", attach] if attach else ["127.0.0.1:0", *argv]
        return self.spawn(path, "--once", *operands, kind=Stub)

    def timed(self, *argv):
        """Runs a command, with its output going to a file."""
        output, usage = self.tmp / "output", self.tmp / "usage"
        with open(output, "wb") as file:
            start = time.perf_counter()
            process = self.spawn(tool("time"), "-f", "%M", "-o", usage, *argv, stdout=file)
            process.stderr.read_all(600)
            seconds = time.perf_counter() - start
        self.assertEqual(process.wait(), 0, process.output)
        return Run(seconds, 1024 * int(usage.read_text()), output.read_text(errors="replace"))

    def assert_count(self, text, pattern, expected):
        self.assertEqual(len(re.findall(pattern, text, re.MULTILINE)), expected, text[-2000:])


@dataclass
class Runner:
    repetitions: int

    def medians(self, measure, *contenders):
        """Calls measure(lab, contender) for each in turn, again and again. It returns a number or
        a tuple of them; this returns their medians, for each contender."""
        samples = [[] for _ in contenders]
        for _ in range(self.repetitions):
            for results, contender in zip(samples, contenders):
                with Lab() as lab:
                    results.append(measure(lab, contender))
        return [tuple(map(statistics.median, zip(*results))) if isinstance(results[0], tuple)
                else statistics.median(results) for results in samples]


ONCE = Runner(1)  # For a peer that takes half a minute, or more.


def random_file(lab, size):
    path = lab.tmp / "random"
    path.write_bytes(os.urandom(size))
    return path
