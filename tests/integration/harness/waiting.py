"""Deadlines. They are generous, since a test that passes never waits them out."""

import os
import time

TIMEOUT = float(os.environ.get("DWSTUB_TEST_TIMEOUT", 60))


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Returns the first true result of condition(), or fails the test."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return result
