"""Holding up a local dwstub."""

import contextlib
import os
import signal


@contextlib.contextmanager
def stopped(dwstub):
    """Both of its processes are stopped meanwhile."""
    pids = [dwstub.pid, *dwstub.proc.children()]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
