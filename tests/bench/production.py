"""Many processes, profiles and saved snapshots."""

import json
import signal
import time

from lab import DWSTUB, benchmark
from report import Comparison, Footprint, figure, mebibytes, seconds
from snapshots import DEPTH, THREADS, check_frames, dwstub_stack

WORKERS = 50
HEAP = 2 << 30
WINDOW, WINDOWS = 0.5, 6  # Of each kind, in turn, so that the machine's drift cancels.


def percent(value):
    return f"{figure(100 * value)}%"


def points(value):
    return f"{figure(100 * value)} points"


@benchmark
def workers(runner):
    def measure(lab, count):
        pids = lab.start(lab.program("pool"), WORKERS).ready[:count]
        run = lab.timed(lab.machine.dwstub, "stack", "-p", ",".join(pids))
        lab.assert_count(run.output, r" in await_request ", count)
        return run.seconds

    yield Comparison("`stack` of 50 workers", seconds, *runner.medians(measure, WORKERS, 1),
                     "`stack` of one", 1 / 3)


def requests_per_second(target):
    def served():
        target.send("\n")
        return int(target.expect(r"served (\d+)\n")[1]), time.perf_counter()

    before, start = served()
    time.sleep(WINDOW)
    after, end = served()
    return (after - before) / (end - start)


@benchmark
def profile(runner):
    def measure(lab, _):
        target = lab.start(lab.build("workload.c", "-O2"), THREADS)
        alone = sampled = 0
        counts = {"light": 0, "heavy": 0}
        for _ in range(WINDOWS):
            alone += requests_per_second(target)
            profiler = lab.spawn_dwstub("profile", "-p", target.pid, "--folded")
            profiler.stderr.expect("Profiling")
            time.sleep(WINDOW)  # It reads the debug information.
            sampled += requests_per_second(target)
            profiler.signal(signal.SIGINT)
            for line in profiler.finish().stdout.splitlines():
                for name in counts:
                    counts[name] += int(line.split()[-1]) * (f";{name};churn" in line)
        return max(0, 1 - sampled / alone), abs(counts["heavy"] / sum(counts.values()) - 0.75)

    [(loss, error)] = runner.medians(measure, DWSTUB)
    yield Footprint("What two busy threads beside 200 idle ones lose to `profile` at 99 Hz",
                    percent, loss, 0.02)
    yield Footprint("The error in a function's share of that profile", points, error, 0.03)


@benchmark
def save(runner):
    def measure(lab, name):
        target = lab.start(lab.program("service"), THREADS, DEPTH, env={"HEAP_SIZE": str(HEAP)})
        core = lab.tmp / "core"
        if name == "gcore":
            lab.timed("gdb", "-nx", "-batch", "--readnever", "-p", target.pid,
                      "-ex", f"gcore {core}")
            return core.stat().st_size, 0
        options = ["--save", core] if name == DWSTUB else []
        pause = json.loads(dwstub_stack(lab, target, "--json", *options).output)["pause_us"] / 1e6
        if not options:
            return 0, pause
        check_frames(lab, lab.dwstub("stack", "--core", core).stdout, THREADS, DEPTH)
        return core.stat().st_size, pause

    medians = runner.medians(measure, DWSTUB, "stack", "gcore")
    (size, pause), (_, plain_pause), (full_size, _) = medians
    yield Comparison("The file of `stack --save`, 200 threads and a 2 GiB heap", mebibytes,
                     size, full_size, "`gcore`", 100)
    yield Comparison("The pause for it", seconds, pause, plain_pause, "`stack` alone", 1 / 1.5)
