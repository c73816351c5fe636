"""Stacks of a live process."""

from harness.gdb import gdb_argv
from lab import DWSTUB, benchmark, tool
from report import Comparison, mebibytes, seconds

THREADS = 200
DEPTH = 30  # Calls, each of which is two frames.


def longest_stall(target):
    target.send("\n")
    return float(target.expect(r"longest stall: (\S+)\n")[1])


def check_frames(lab, output, threads, depth):
    lab.assert_count(output, r"^\s*#\d+ .*\bdescend\b", threads * depth)
    lab.assert_count(output, r"^\s*#\d+ .*\bforward\b", threads * (depth - 1))


def dwstub_stack(lab, target, *options):
    return lab.timed(lab.machine.dwstub, "stack", "-p", target.pid, *options)


@benchmark
def stack(runner):
    def measure(lab, name):
        target = lab.service(THREADS, DEPTH)
        if name == DWSTUB:
            run = dwstub_stack(lab, target)
        else:
            run = lab.timed(tool(name), "-i", "-s", "-p", target.pid)
        check_frames(lab, run.output, THREADS, DEPTH)
        return run.seconds

    yield Comparison("`stack`, 200 threads of 60 frames", seconds,
                     *runner.medians(measure, DWSTUB, "eu-stack"), "`eu-stack -i -s`", 3)


@benchmark
def stack_locals(runner):
    def measure(lab, name):
        target = lab.service(THREADS, DEPTH)
        longest_stall(target)
        if name == DWSTUB:
            run = dwstub_stack(lab, target, "--locals")
        else:
            run = lab.timed(*gdb_argv(lab.machine, None), "-batch", "-p", target.pid,
                            "-ex", "thread apply all bt full")
        stall = longest_stall(target)
        check_frames(lab, run.output, THREADS, DEPTH)
        lab.assert_count(run.output, r"request = \{id = 7, price = 1\.5105", THREADS)
        return run.seconds, run.peak_bytes, stall

    ours, theirs = runner.medians(measure, DWSTUB, "gdb")
    rows = [("`stack --locals`, the same process", seconds, {"goal": 30}),
            ("Peak memory of `stack --locals`", mebibytes, {"goal": 2}),
            ("The target's longest stall during `stack --locals`", seconds, {"ceiling": 0.005})]
    for (work, unit, goal), our, their in zip(rows, ours, theirs):
        yield Comparison(work, unit, our, their, "gdb's `bt full`", **goal)
