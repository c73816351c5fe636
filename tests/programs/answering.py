"""Answers each number with work that takes threads, signals, a timed wait, a child and zlib."""

import hashlib
import os
import select
import signal
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor


def digest(seed):
    text = str(sorted(i * seed % 1009 for i in range(2000))).encode()
    return hashlib.sha256(zlib.decompress(zlib.compress(text))).hexdigest()[:8]


signals = []
signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
for line in sys.stdin:
    signals.clear()
    with ThreadPoolExecutor(3) as pool:
        digests = list(pool.map(digest, range(int(line), int(line) + 6)))
    os.kill(os.getpid(), signal.SIGUSR1)
    child = subprocess.check_output(["expr", line.strip(), "+", "1"], text=True).strip()
    with select.epoll() as poller:
        print("answer", *digests, child, poller.poll(0.002), len(signals), flush=True)
