"""What integration tests are written with. Start at case.TestCase."""

from .case import TestCase, needs, time_limit
from .gdb import Gdb
from .link import Link
from .paths import BUILD, PROGRAMS, TOP
from .process import Process, Result
from .procfs import Proc
from .rsp import Rsp, escape, frame, stop_fields, unescape
from .stub import Stub
from .waiting import TIMEOUT, wait_until

__all__ = [
    "BUILD", "PROGRAMS", "TIMEOUT", "TOP", "Gdb", "Link", "Proc", "Process", "Result", "Rsp",
    "Stub", "TestCase", "escape", "frame", "needs", "stop_fields", "time_limit", "unescape",
    "wait_until",
]
