"""Finds tests, and runs them side by side, each in a forked process that outlives nothing."""

import contextlib
import fnmatch
import io
import multiprocessing
import multiprocessing.connection
import os
import re
import signal
import subprocess
import sys
import time
import unittest
from dataclasses import dataclass

from .guest import TARGETS, GuestMachine
from .machine import LOCAL, libc
from .paths import BUILD, TOP
from .procfs import Proc
from .waiting import TIMEOUT

DEFAULT_TIME_LIMIT = 5 * TIMEOUT
PR_SET_CHILD_SUBREAPER = 36
PERMISSIONS = {"root"}  # Lacking one is a skip; lacking another feature, a test does not apply.
forking = multiprocessing.get_context("fork")


@dataclass
class Outcome:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    detail: str = ""
    cpu_seconds: float = 0


def skip(reason):
    if os.environ.get("CI"):
        return Outcome(failed=1, detail=f"no test may be skipped in CI: {reason}")
    return Outcome(skipped=1, detail=reason)


class UnitJob:
    time_limit = DEFAULT_TIME_LIMIT

    def __init__(self, name):
        self.name = name

    def run(self):
        program = BUILD / "tests/unit/run"
        if not program.exists():
            return Outcome(failed=1, detail=f"{program} is not built: install the package check")
        selection = dict(zip(("CK_RUN_SUITE", "CK_RUN_CASE"), self.name.split(".")[1:]))
        result = subprocess.run([program], env=os.environ | selection, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True, errors="replace")
        return unit_outcome(result.returncode, result.stdout)


def unit_outcome(status, output):
    counts = re.search(r"^unit: (\d+) passed, (\d+) failed$", output, re.MULTILINE)
    passed, failed = map(int, counts.groups()) if counts else (0, 0)
    if not failed and (status or not passed):
        return Outcome(passed, 1, detail=f"{output}exit status {status} after {passed} tests")
    return Outcome(passed, failed, detail=output)


class IntegrationJob:
    def __init__(self, test, machine=LOCAL, prefix=""):
        method = getattr(test, test.id().rpartition(".")[2], None)
        self.test = test
        self.machine = machine
        self.name = prefix + test.id()
        self.time_limit = getattr(method, "time_limit", DEFAULT_TIME_LIMIT)
        self.missing = {feature for owner in (test, method)
                        for feature in getattr(owner, "needed_features", ())} - machine.features

    @property
    def applies(self):
        return self.missing <= PERMISSIONS

    def run(self):
        if self.missing:
            return skip("needs " + ", ".join(self.missing))
        type(self.test).machine = self.machine
        result = unittest.TestResult()
        with contextlib.redirect_stdout(io.StringIO()) as transcript:
            unittest.TestSuite([self.test]).run(result)
        if not result.wasSuccessful():
            faults = [f"{test}\n{trace}" for test, trace in result.errors + result.failures]
            return Outcome(failed=1, detail="\n".join([transcript.getvalue(), *faults]))
        return skip(result.skipped[0][1]) if result.skipped else Outcome(passed=1)


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def integration_tests():
    return list(flatten(unittest.TestLoader().discover(str(TOP / "tests/integration"))))


def select(jobs, names):
    """Those that apply and have one of `names`, or its file's name, in theirs."""
    parts = [name.rpartition("/")[2].removesuffix(".py") for name in names] or [""]
    return [job for job in jobs if job.applies and any(part in job.name for part in parts)]


def read_list(path, tests):
    """Its rows of words. Each begins with a pattern, which must match the name of a test."""
    lines = (TOP / path).read_text().splitlines()
    rows = [row for line in lines if (row := line.partition("#")[0].split())]
    names = [test.id() for test in tests]
    for pattern, *_ in rows:
        assert fnmatch.filter(names, pattern), f"{path}: no test is {pattern}"
    return rows


def local_jobs(names):
    units = [name for name in names or ["unit"] if name.split(".")[0] == "unit"]
    others = [name for name in names if name not in units]
    tests = integration_tests() if others or not names else []
    return [*map(UnitJob, units), *select(map(IntegrationJob, tests), others)]


def split_by_speed(jobs):
    """Returns (slow, quick)."""
    patterns = [row[0] for row in read_list("tests/integration/slow.list", integration_tests())]
    slow = [job for job in jobs if any(fnmatch.fnmatch(job.name, each) for each in patterns)]
    return slow, [job for job in jobs if job not in slow]


def guest_jobs(guest, names, unlisted):
    """Each is named for its variant too, as in thumb-O2:test_stack.Stack.test_signal."""
    tests = integration_tests()
    rows = read_list("tests/arm/tests.list", tests)

    def is_listed(test, variant):
        return any(fnmatch.fnmatch(test.id(), pattern) and
                   any(fnmatch.fnmatch(variant, wanted) for wanted in variants)
                   for pattern, *variants in rows)

    return select((IntegrationJob(test, GuestMachine(guest, target, level), f"{target}{level}:")
                   for test in tests for target in TARGETS for level in ("-O0", "-O2")
                   if unlisted or is_listed(test, target + level)), names)


def kill_descendants():
    """Orphans fall to us, as the subreaper, so killing children again and again reaches all."""
    while children := Proc(LOCAL, os.getpid()).children():
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        time.sleep(0.001)


def work(job, pipe):
    def time_out(*_):
        raise TimeoutError(f"the test ran for more than {job.time_limit:g} s")

    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGALRM, time_out)
    signal.alarm(int(job.time_limit))
    try:
        outcome = job.run()
    except KeyboardInterrupt:
        return
    finally:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.SIG_IGN)
        kill_descendants()
    outcome.cpu_seconds = sum(os.times()[:4])
    pipe.send(outcome)


def outcomes(jobs, width):
    """Yields (job, outcome, seconds) as each job ends."""
    waiting = list(reversed(jobs))
    running = {}
    while waiting or running:
        while waiting and len(running) < width:
            job = waiting.pop()
            reader, writer = forking.Pipe(duplex=False)
            worker = forking.Process(target=work, args=(job, writer))
            worker.start()
            writer.close()
            running[reader] = job, worker, time.monotonic()
        for reader in multiprocessing.connection.wait(running):
            job, worker, started = running.pop(reader)
            try:
                outcome = reader.recv()
            except EOFError:
                outcome = Outcome(failed=1, detail="the test's process died")
            reader.close()
            worker.join()
            yield job, outcome, time.monotonic() - started


def run(jobs, width, verbose):
    """Prints failures as they come, then the totals. Returns the exit status."""
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ["DWSTUB_SELF_CHECK"] = "1"
    passed = failed = skipped = 0
    failures = []
    for job, outcome, seconds in outcomes(jobs, width):
        passed += outcome.passed
        failed += outcome.failed
        skipped += outcome.skipped
        if outcome.failed:
            failures.append(job.name)
            print(f"\n===== FAIL {job.name} ({seconds:.1f} s)\n{outcome.detail}")
        elif outcome.skipped:
            print(f"skip {job.name}: {outcome.detail}")
        elif verbose:
            print(f"ok {seconds:5.1f} s, {outcome.cpu_seconds:5.2f} s of CPU  {job.name}")
    for name in dict.fromkeys(failures):
        print(f"FAIL {name}")
    if skipped:
        print(f"{skipped} skipped")
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0)


@contextlib.contextmanager
def busy_cores(count):
    def spin(parent):
        while os.getppid() == parent:
            sum(range(100000))

    spinners = [forking.Process(target=spin, args=(os.getpid(),)) for _ in range(count)]
    for spinner in spinners:
        spinner.start()
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
