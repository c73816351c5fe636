"""A started program and its output, on whichever machine it runs."""

import contextlib
import re
import signal
import threading
from dataclasses import dataclass

from .procfs import Proc
from .waiting import TIMEOUT


def decode(data):
    return bytes(data).decode(errors="surrogateescape")


def encode(text):
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


class Stream:
    """Collects all that a program writes, so that it never blocks. Reading moves a cursor."""

    def __init__(self, source):
        self._data = bytearray()
        self._cursor = 0
        self._ended = False
        self._changed = threading.Condition()
        threading.Thread(target=self._collect, args=(source,), daemon=True).start()

    def _collect(self, source):
        with contextlib.suppress(OSError), source:
            while chunk := source.read(65536):
                with self._changed:
                    self._data += chunk
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _take(self, find, what, timeout):
        """Waits for find(unread bytes) to give a length, and consumes that many."""
        with self._changed:
            def length():
                return find(self._data[self._cursor:])

            self._changed.wait_for(lambda: self._ended or length() is not None, timeout)
            if (size := length()) is None:
                why = "the output ended" if self._ended else f"{timeout:g} s passed"
                raise AssertionError(f"{why} before {what}:\n{self.text[-2000:]}")
            self._cursor += size
            return bytes(self._data[self._cursor - size:self._cursor])

    @property
    def text(self):
        """Everything so far, whether read or not."""
        return decode(self._data)

    def expect(self, pattern, timeout=TIMEOUT):
        """Reads up to the end of the next match, and returns it. ^ and $ match at each line."""
        match = None

        def find(unread):
            nonlocal match
            text = decode(unread)
            match = re.search(pattern, text, re.MULTILINE)
            return len(encode(text[:match.end()])) if match else None

        self._take(find, repr(pattern), timeout)
        return match

    def readline(self, timeout=TIMEOUT):
        """The next line, without its end."""
        return self.expect(r"(.*)\n", timeout)[1]

    def read(self, size, timeout=TIMEOUT):
        """Exactly `size` bytes."""
        return self._take(lambda unread: size if len(unread) >= size else None,
                          f"{size} bytes", timeout)

    def read_some(self, timeout=TIMEOUT):
        """At least one byte, or none at the end."""
        return self._take(lambda unread: len(unread) if unread or self._ended else None,
                          "any byte", timeout)

    def read_all(self, timeout=TIMEOUT):
        """The rest, once every writer has closed it."""
        return self._take(lambda unread: len(unread) if self._ended else None, "its end", timeout)


@dataclass
class Result:
    status: int  # Negative for a signal.
    stdout: str
    stderr: str


class Process:
    """`child` is a subprocess.Popen with unbuffered pipes, or acts like one."""

    def __init__(self, machine, argv, child):
        self.machine = machine
        self.argv = argv
        self.pid = child.pid
        self.proc = Proc(machine, child.pid)
        self.stdout = Stream(child.stdout) if child.stdout else None
        self.stderr = Stream(child.stderr) if child.stderr else None
        self._child = child

    def expect(self, pattern, timeout=TIMEOUT):
        return self.stdout.expect(pattern, timeout)

    def send(self, text):
        """Writes text or bytes to its stdin."""
        rest = memoryview(encode(text))
        while rest:
            rest = rest[self._child.stdin.write(rest):]

    def close_stdin(self):
        self._child.stdin.close()

    def signal(self, number):
        self.machine.kill(self.pid, number)

    @property
    def running(self):
        return self._child.poll() is None

    def wait(self, timeout=TIMEOUT):
        """Its exit status, negative for a signal."""
        return self._child.wait(timeout)

    def finish(self, timeout=TIMEOUT):
        """Waits for it to exit and for its output to end."""
        status = self.wait(timeout)
        texts = []
        for stream in self.stdout, self.stderr:
            if stream:
                stream.read_all(timeout)
            texts.append(stream.text if stream else "")
        return Result(status, *texts)

    def kill(self):
        """Ends it, if it still runs, without waiting: a tracer could hold the corpse."""
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                self.signal(signal.SIGKILL)

    @property
    def output(self):
        return "".join(stream.text for stream in (self.stdout, self.stderr) if stream)
