"""Real programs give the answers that they give alone, while they are looked at in every way, and
dwstub is ended at random moments.

Each test here takes a few seeded turns. With DWSTUB_SOAK_MINUTES, as `make soak` sets it, they go
on for that long in all, the JVM joins them, and DWSTUB_STATIC names the binary for the container.
DWSTUB_SOAK_SEED gives other turns."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import subjects
from editor import RawEditor
from harness import TIMEOUT, Proc, Stub, TestCase, needs, time_limit, wait_until
from harness.gdb import gdb_argv

MINUTES = float(os.environ.get("DWSTUB_SOAK_MINUTES", 0))
SEED = os.environ.get("DWSTUB_SOAK_SEED", "1")
SUBJECTS = ["Redis", "Nginx", "Python", "Gdb", "Ripgrep", "Go", "Pipeline"]
SUBJECTS += ["Java"] * bool(MINUTES)
SETTINGS = "root", "unprivileged", "container"
QUESTIONS = 8
SHORT_TURNS = 3
LONGEST_LOOK = 1.5 if MINUTES else 0.5  # Seconds.

# Only those that leave no trap promise to survive the death of both of dwstub's processes.
TRAPLESS = "stack", "eval", "probe", "profile", "catch"
DEBUGGERS = "gdb", "lldb", "dap", "relay"


@needs("local")
class Soak(TestCase):
    # Ways of looking. Each returns dwstub, and its client if there is one.

    def look_stack(self, pid):
        return self.inspect("stack", "--locals", "-p", pid), None

    def look_eval(self, pid):
        return self.inspect("eval", "-p", pid, *self.random.choice([[], ["--hold"]]), "$pc"), None

    def look_probe(self, pid):
        place = self.subject.place
        more = [["--at", place, "--stack"], ["--at", place, "--if", "*(long *)$sp == 1"]]
        if not isinstance(self.subject, subjects.Go):
            more += [["--at", f"{place}%return"], ["--at", "malloc%return", "--at", "free"]]
        return self.inspect("probe", "-p", pid, "--children", "--output", "/dev/null",
                            "--at", place, *self.random.choice(more)), None

    def look_profile(self, pid):
        return self.inspect("profile", "-p", pid, "--children", "--folded",
                            "--rate", self.random.choice([99, 10000])), None

    def look_catch(self, pid):
        return self.inspect("catch", "-p", pid), None

    def debug(self, pid, client):
        stub = self.inspect("--once", "--attach", "127.0.0.1:0", pid)
        return stub, self.spawn(*client(stub.address), stderr=subprocess.STDOUT)

    def gdb_at(self, target):
        commands = ["set auto-solib-add off", f"target remote {target}", "sharedlibrary libc.so",
                    "handle all nostop noprint pass", "thread apply all bt 3",
                    f"break {self.subject.place}", "continue", "stepi", "delete",
                    f"break {self.subject.place} if $sp == 1", "continue"]
        return [*gdb_argv(self.machine, None), "-batch", *(f"-ex={line}" for line in commands)]

    def look_gdb(self, pid):
        return self.debug(pid, self.gdb_at)

    def look_relay(self, pid):
        return self.debug(pid, lambda address: self.gdb_at(f"| {self.binary} relay {address}"))

    def look_lldb(self, pid):
        return self.debug(pid, lambda address: [
            "lldb-19", "--no-lldbinit", "--batch", "-O", "settings set symbols.load-on-demand true",
            "-o", f"gdb-remote {address}", "-o", "bt 3", "-o", "stepi", "-o", "detach"])

    def look_dap(self, pid):
        editor = RawEditor(self.inspect("dap")).begin("attach", pid=pid, followForks=False)
        editor.break_in({"name": self.subject.place, "condition": "$sp == 1"})
        editor.request("configurationDone")
        return editor.link, None

    # Endings

    def end(self, look, stub, client):
        endings = ["term", "int", "guard", "stop"] + ["all"] * 2 * (look in TRAPLESS)
        ending = self.random.choice(endings + ["client"] * 2 * bool(client))
        self.history.append(ending)
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            family = self.processes_of(stub)
            if ending == "stop" and look in TRAPLESS:
                self.while_stopped(stub, family)
            if ending == "client":
                client.kill()
            for pid in {"all": family[::-1], "guard": family[:1]}.get(ending, []):
                os.kill(pid, signal.SIGKILL)
            for pid in family[:1]:
                os.kill(pid, signal.SIGINT if ending == "int" else signal.SIGTERM)
        # nsenter stops itself when it sees its child stopped, which may be late.
        wait_until(lambda: not stub.running or stub.signal(signal.SIGCONT), "dwstub's end")
        status = stub.wait()
        self.assertNotIn(-status, (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS), stub.output)
        if client:
            client.kill()

    def while_stopped(self, stub, family):
        try:
            for pid in family:
                os.kill(pid, signal.SIGSTOP)
            self.await_answers()
        finally:
            for pid in family:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)

    # A run

    def start_subject(self, name, setting):
        """In a container it is the init, and dwstub comes in later under the same profile."""
        self.binary = shutil.copy(setting == "container" and os.environ.get("DWSTUB_STATIC")
                                  or self.machine.dwstub, self.tmp)
        (folder := self.tmp / "subject").mkdir()
        for path in self.tmp, folder:
            path.chmod(0o777)
        self.wrapper = outside = []
        if setting == "unprivileged" and os.geteuid() == 0:
            self.wrapper = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        if setting == "container":
            self.wrapper = [self.build("contained.c")]
            outside = ["unshare", "--pid", "--mount-proc", "--kill-child"]
        self.subject = getattr(subjects, name)(
            lambda *argv, **options: self.spawn(*outside, *self.wrapper, *argv, **options), folder)
        self.addCleanup(self.end_subject)
        self.main = self.subject.process.proc
        if outside:
            self.main = Proc(self.machine, wait_until(self.main.children, "the container")[0])
            self.wrapper = ["nsenter", "--target", self.main.pid, "--pid", "--mount", "--root",
                            "--wd", *self.wrapper]

    def inspect(self, *arguments):
        return self.spawn(*self.wrapper, self.binary, *arguments, kind=Stub,
                          env={"XDG_CACHE_HOME": str(self.tmp / "cache")})

    def processes_of(self, stub):
        """The guard and the tracer, as far as they are there."""
        def has_started():
            return stub.proc.children() or not stub.running

        if self.wrapper[:1] != ["nsenter"]:
            return [stub.pid, *stub.proc.children()]
        wait_until(has_started, "dwstub in the container")
        return [pid for guard in stub.proc.children()
                for pid in (guard, *Proc(self.machine, guard).children())]

    def keep_asking(self, expected):
        for number in itertools.cycle(range(QUESTIONS)):
            if self.is_over:
                return
            self.assertEqual(self.subject.ask(number), expected[number], self.history[-6:])
            self.answers += 1

    def await_answers(self):
        wanted = self.answers + 2
        wait_until(lambda: self.answers >= wanted or self.asker.done(), f"{self.history[-6:]}")
        if self.asker.done():
            self.asker.result()

    def take_turn(self, look):
        target = Proc(self.machine, self.random.choice([self.main.pid, *self.workers]))
        self.history.append(look)
        stub, client = getattr(self, f"look_{look}")(int(target.status()["NSpid"].split()[-1]))
        with contextlib.suppress(subprocess.TimeoutExpired):
            stub.wait(self.random.uniform(0, LONGEST_LOOK ** 0.5) ** 2 * (3 if client else 1))
        self.end(look, stub, client)
        self.await_answers()
        target.wait_until_released()
        # An init also adopts a tracer whose guard was killed.
        self.assertLessEqual(set(self.workers), set(self.main.children()), self.history[-6:])

    def turns(self, index):
        """The short form spreads the ways of looking over the tests."""
        looks = TRAPLESS + DEBUGGERS
        if not MINUTES:
            yield from itertools.islice(itertools.cycle(looks), index * SHORT_TURNS,
                                        (index + 1) * SHORT_TURNS)
        end = time.monotonic() + MINUTES * 60 * 2 / len(SUBJECTS) / len(SETTINGS)  # Two at a time.
        while time.monotonic() < end:
            yield self.random.choice(looks + ("probe",) * 3)

    def soak(self, index, name, setting):
        self.random = random.Random(f"{SEED} {name} {setting}")
        self.history, self.answers, self.is_over = [], 0, False
        self.start_subject(name, setting)
        expected = [self.subject.ask(number) for number in range(QUESTIONS)]
        self.assertEqual(len(set(expected)), QUESTIONS, expected)
        self.workers = self.main.children() if name == "Nginx" else []
        with ThreadPoolExecutor(1) as pool:
            self.asker = pool.submit(self.keep_asking, expected)
            try:
                for look in self.turns(index):
                    self.take_turn(look)
            finally:
                self.is_over = True
                print("turns:", len(self.history) // 2, *self.history[-6:])
            self.asker.result(TIMEOUT)

    def end_subject(self):
        """Its children too."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.subject.process.pid, signal.SIGKILL)


def add_tests():
    for index, name in enumerate(SUBJECTS):
        for setting in SETTINGS if MINUTES else [SETTINGS[index % len(SETTINGS)]]:
            def test(self, arguments=(index, name, setting)):
                self.soak(*arguments)
            test = time_limit(MINUTES * 60 + 5 * TIMEOUT)(test)
            setattr(Soak, f"test_{name.lower()}_{setting}",
                    needs("root")(test) if setting != "unprivileged" else test)


add_tests()
