"""Names and stacks in large programs, with an empty cache and again."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from growth import large_unit, time_and_memory
from harness.gdb import gdb_argv
from lab import MIB, ONCE, PROGRAMS, Lab, benchmark, tool
from report import Comparison, Footprint, mebibytes, seconds
from stalls import jvm_library


def start_jvm(lab):
    return lab.start(jvm_library().parents[2] / "bin/java", "-Xmx64m", PROGRAMS / "Idle.java")


def start_with_librbd(lab):
    return lab.service(1, 30, "librbd.so.1")


@dataclass
class Subject:
    name: str
    start: object
    variable: str
    value: str
    function: str
    is_member: bool = False


SUBJECTS = [Subject("the JVM", start_jvm, "MaxHeapSize", str(64 * MIB), "JVM_Sleep"),
            Subject("librbd", start_with_librbd, "librbd::watcher::Notifier::NOTIFY_TIMEOUT",
                    "5000", "rbd_open", is_member=True)]


def cold_and_warm(lab, expected, *arguments):
    """The time and memory of a command with an empty cache, and then of the same again."""
    costs = []
    for _ in range(2):
        run = lab.timed("env", f"XDG_CACHE_HOME={lab.tmp}/cache", "sh", "-c", 'exec "$@" 2>&1',
                        "sh", lab.machine.dwstub, *arguments)
        lab.assertRegex(run.output, expected)
        costs += run.seconds, run.peak_bytes
    return tuple(costs)


def gdb_command(lab, target, command, gdb=None):
    return *gdb_argv(lab.machine, None, gdb), "-batch", "-p", target.pid, "-ex", command


def gdb_printing(gdb=None):
    return lambda lab, target, name: gdb_command(lab, target, f"print '{name}'", gdb)


def lldb_printing(_, target, name):
    return tool("lldb"), "--no-lldbinit", "-b", "-p", target.pid, "-o", f"expression {name}"


def drgn_printing(lab, target, name):
    script = lab.tmp / "print.py"
    script.write_text(f"print(prog[{name!r}])")
    return os.environ.get("DRGN") or tool("drgn"), "-q", "-p", target.pid, script


def evaluating_peers():
    """{name: a function that gives its command line}. The environment can name newer releases."""
    peers = {"gdb": gdb_printing(), "lldb": lldb_printing, "drgn": drgn_printing}
    if newest := os.environ.get("NEWEST_GDB"):
        peers["the newest gdb"] = gdb_printing(newest)
    return peers


def peer_cost(subject, expected, command):
    def measure(lab, _):
        run = lab.timed(*command(lab, subject.start(lab)))
        lab.assertRegex(run.output, expected)
        return run.seconds, run.peak_bytes

    return ONCE.medians(measure, None)[0]


def first_rows(work, ours, theirs, peer):
    goals = (5, 2) if peer == "gdb" else (1, 1)
    yield Comparison(f"The first {work}", seconds, ours[0], theirs[0], peer, goals[0])
    yield Comparison(f"Memory of the first {work}", mebibytes, ours[1], theirs[1], peer, goals[1])


@benchmark
def large_eval(runner):
    for subject in SUBJECTS:
        work, expected = f"`eval` in {subject.name}", rf"\b{subject.value}\b"
        [ours] = runner.medians(lambda lab, _: cold_and_warm(
            lab, expected, "eval", "-p", subject.start(lab).pid, subject.variable), None)
        for peer, command in evaluating_peers().items():
            name, answer = subject.variable, expected
            if peer == "drgn" and subject.is_member:  # It cannot find a class's static variable.
                name, answer = subject.function, r"\(int \(.*\)\)"  # Its type.
            theirs = peer_cost(subject, answer, lambda *where: command(*where, name))
            yield from first_rows(work, ours, theirs, peer)
        yield Footprint(f"Time of the same {work} again", seconds, ours[2], 0.1)


@benchmark
def large_probe(runner):
    for subject in SUBJECTS:
        work = f"`probe` in {subject.name}"
        [ours] = runner.medians(lambda lab, _: cold_and_warm(
            lab, "Probing 1 place", "probe", "-p", subject.start(lab).pid, "--at", subject.function,
            "--duration", "0.001"), None)
        theirs = peer_cost(subject, r"Breakpoint 1 at .* line \d+",
                           lambda *where: gdb_command(*where, f"break {subject.function}"))
        yield from first_rows(work, ours, theirs, "gdb")
        yield Footprint(f"Time of the same {work} again", seconds, ours[2], 0.1)


@benchmark
def large_stack(runner):
    [ours] = runner.medians(lambda lab, _: cold_and_warm(
        lab, r"JVM_Sleep.* at \S*jvm.cpp:\d+", "stack", "-p", start_jvm(lab).pid), None)
    theirs = peer_cost(SUBJECTS[0], r"VMThread::run .* at ",
                       lambda *where: gdb_command(*where, "thread apply all bt"))
    yield from first_rows("`stack` of the JVM", ours, theirs, "gdb")
    yield Footprint("Time of the same `stack` of the JVM again", seconds, ours[2], 0.15)
    yield Footprint("Memory of the same `stack` of the JVM again", mebibytes, ours[3], 100e6)


def link_distinct_units(lab, directory, count):
    """A program with `count` megabytes of DWARF, and a thousand new types in each."""
    unit = large_unit(lab).read_bytes()
    objects = [directory / f"{number}.o" for number in range(count)]
    for number, path in enumerate(objects):
        path.write_bytes(re.sub(rb"type(?=\d+\0)", b"t%03d" % number, unit))
    program = directory / f"service{count}"
    lab.run_program("gcc", "-g", "-O2", PROGRAMS / "service.c", *objects, "-o", program,
                    timeout=600)
    lab.assertGreater(program.stat().st_size, count * 10 ** 6)
    return program


@benchmark
def growth_names(runner):
    def measure(lab, program):
        return cold_and_warm(lab, r"= 600\b", "eval", "-p", lab.start(program, 1, 30).pid,
                             "sizeof(struct t099999)")

    with tempfile.TemporaryDirectory() as directory, Lab() as lab:
        programs = [link_distinct_units(lab, Path(directory), count) for count in (100, 1000)]
        small, large = runner.medians(measure, *programs)
    yield from time_and_memory("The first `eval`, 100 MB and 1 GB of DWARF", small, large)
    yield from time_and_memory("The same `eval` again, 100 MB and 1 GB", small[2:], large[2:])
