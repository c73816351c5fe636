"""Compiles test programs, once for each set of sources and flags."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from .paths import BUILD, PROGRAMS

CACHE = Path(os.environ.get("DWSTUB_TEST_CACHE", BUILD / "tests/cache"))


def cache_key(command, sources):
    compiler = shutil.which(command[0])
    assert compiler, f"{command[0]} is not installed: ./bootstrap check installs the test tools"
    digest = hashlib.sha256(repr(command).encode())
    for path in [*sources, *sorted(PROGRAMS.rglob("*.h"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def build(compiler, sources, flags, name):
    """Returns the output's path. It has a directory to itself, which tests must not change."""
    command = [*compiler, *map(str, sources), *map(str, flags), "-o", name]
    directory = CACHE / cache_key(command, sources)
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "done").exists():
            result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
            assert result.returncode == 0, f"{' '.join(command)}\n{result.stderr}"
            (directory / "done").touch()
    return directory / name
