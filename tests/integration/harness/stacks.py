"""For tests that read what `dwstub stack --json` prints."""

from .case import TestCase


def functions(thread):
    return [frame.get("function") for frame in thread["frames"]]


def between(thread, innermost, outermost):
    """The frames from one function out to another."""
    names = functions(thread)
    assert innermost in names and outermost in names, f"no {innermost} or {outermost} in {thread}"
    return thread["frames"][names.index(innermost):names.index(outermost) + 1]


def variable(thread, function, name):
    [frame] = between(thread, function, function)
    [found] = [value for value in frame["variables"] if value["name"] == name]
    return found


class StackCase(TestCase):
    def start_asleep(self, *argv, **options):
        """Starts a target, and waits until its threads have gone from "ready" to their waits."""
        target = self.start(*argv, **options)
        for tid in target.proc.threads():
            target.proc.wait_for_state("SDZX", tid)
        return target

    @property
    def debug_options(self):
        """In the guest, the C library's debug file has unwind tables that the library lacks."""
        kit = getattr(self.machine, "kit", None)
        return ("--debug-dir", kit / "debug") if kit else ()

    def threads_of(self, target, *options):
        return self.dwstub_json("stack", "-p", target.pid, *options)["threads"]

    def stack_of(self, program, *arguments, options=("--locals",)):
        """The main thread of a program, once it is waiting."""
        return self.threads_of(self.start_asleep(program, *arguments), *options)[0]

    def gcore(self, target):
        path = self.tmp / f"core.{target.pid}"
        self.run_program("gdb", "-nx", "-batch", "--readnever", "-p", target.pid,
                         "-ex", f"gcore {path}")
        return path

    def assert_functions(self, thread, *names):
        """The thread has these frames in a row."""
        self.assertEqual([frame.get("function") for frame in between(thread, names[0], names[-1])],
                         list(names))
