"""The kernel's account of a process, as a witness that is independent of dwstub."""

import contextlib
from collections import namedtuple

from .waiting import TIMEOUT, wait_until

Mapping = namedtuple("Mapping", "start end permissions offset path")

GONE = "X"


class Proc:
    def __init__(self, machine, pid):
        self.machine = machine
        self.pid = pid

    def read(self, name):
        """The text of /proc/PID/name."""
        return self.machine.read_file(f"/proc/{self.pid}/{name}").decode(errors="replace")

    def list(self, name):
        """The numbers in /proc/PID/name, such as "fd"."""
        return sorted(map(int, self.machine.list_directory(f"/proc/{self.pid}/{name}")))

    def threads(self):
        return self.list("task")

    def status(self, tid=None):
        lines = self.read(f"task/{tid or self.pid}/status").split("\n")
        return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}

    def state(self, tid=None):
        """R, S, D, T (job control), t (ptrace), Z, or X once it is gone."""
        try:
            return self.status(tid)["State"][0]
        except (FileNotFoundError, ProcessLookupError):
            return GONE

    def tracer(self, tid=None):
        return int(self.status(tid)["TracerPid"])

    def children(self):
        children = []
        for tid in self.threads():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has exited.
                children += map(int, self.read(f"task/{tid}/children").split())
        return children

    def maps(self):
        mappings = []
        for line in self.read("maps").splitlines():
            span, permissions, offset, _, _, *path = line.split(None, 5)
            start, end = (int(number, 16) for number in span.split("-"))
            mappings.append(Mapping(start, end, permissions, int(offset, 16), "".join(path)))
        return mappings

    def memory(self, address, size):
        """The bytes as they really are, traps included."""
        return self.machine.read_file(f"/proc/{self.pid}/mem", address, size)

    def code(self, path):
        """Every executable byte that is mapped from the file `path`."""
        return b"".join(self.memory(m.start, m.end - m.start) for m in self.maps()
                        if "x" in m.permissions and m.path == str(path))

    def wait_for_state(self, states, tid=None, timeout=TIMEOUT):
        wait_until(lambda: self.state(tid) in states, f"{tid or self.pid} to be in {states}",
                   timeout)

    def wait_until_dead(self, timeout=TIMEOUT):
        self.wait_for_state("Z" + GONE, timeout=timeout)

    def wait_for_tracer(self, pid):
        wait_until(lambda: self.tracer() == pid, f"{pid} to trace {self.pid}")

    def wait_until_released(self, timeout=TIMEOUT):
        """Waits until no thread has a tracer."""
        def is_traced(tid):
            try:
                return self.tracer(tid) != 0
            except (FileNotFoundError, ProcessLookupError):
                return False  # It has exited since it was listed.

        def released():
            return not any(map(is_traced, self.threads()))

        wait_until(released, f"{self.pid} to lose its tracer", timeout)
