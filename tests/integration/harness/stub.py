"""A dwstub that serves the remote protocol."""

import contextlib
import signal
import socket
import subprocess
from functools import cached_property

from .process import Process
from .procfs import Proc
from .waiting import TIMEOUT, wait_until

GRACE = 5


class Stub(Process):
    @cached_property
    def port(self):
        return int(self.stderr.expect(r"Listening on port (\d+)\n")[1])

    @cached_property
    def endpoint(self):
        return self.machine.reach(self.port)

    @property
    def address(self):
        """HOST:PORT, for a client."""
        return "%s:%d" % self.endpoint

    @property
    def target(self):
        """The Proc of the program that it launched or attached to last."""
        pid = self.stderr.text.rpartition("; pid = ")[2].split()[0]
        return Proc(self.machine, int(pid))

    @property
    def tracer(self):
        """The Proc that does the tracing. The one that was started is its guard."""
        return Proc(self.machine, wait_until(self.proc.children, "the tracer")[0])

    def kill(self):
        """Asks first, since only an orderly exit checks for leaks and records coverage."""
        if self.running:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                self.signal(signal.SIGTERM)
                self.wait(GRACE)
        super().kill()

    def connect(self):
        """A plain socket to it."""
        connection = socket.create_connection(self.endpoint, TIMEOUT)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
