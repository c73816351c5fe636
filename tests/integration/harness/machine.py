"""Where dwstub and its targets run: this machine, or a guest of another architecture.

Compilers and clients always run here. Built programs and a test's temporary directory have the
same paths on both sides."""

import ctypes
import os
import platform
import re
import shlex
import signal
import subprocess

from .paths import BUILD

PR_SET_PTRACER = 0x59616D61
PR_SET_PTRACER_ANY = ctypes.c_ulong(-1)
libc = ctypes.CDLL(None)


def prepare_child():
    """Lets a sibling attach in spite of Yama, and undoes what a shell's `&` ignores."""
    libc.prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0)
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def build_features():
    """What @needs can ask of the dwstub under test."""
    config = BUILD / "config.h"
    is_static = config.exists() and "#define STATIC_BINARY" in config.read_text()
    return {"static"} if is_static else {"dynamic"}


class LocalMachine:
    """Its methods and attributes are the contract for every machine."""

    arch = platform.machine()  # Of the programs built for it, as the JSON output spells it.
    pointer_size = 8
    dwstub = BUILD / "dwstub"
    gdb = os.environ.get("GDB", "gdb")
    sysroot = "/"  # Where this side finds the machine's libraries,
    gdb_sysroot = "/"  # and its programs too.
    default_flags = ("-g", "-O0", "-pthread")
    scratch = None  # The parent of temporary directories.

    @property
    def features(self):
        """What @needs can ask for."""
        features = {"local", self.arch} | build_features()
        if self.arch == "x86_64":
            features |= {"x86", "m32"}
        if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 4):
            features.add("linux-6.4")
        if os.geteuid() == 0:
            features.add("root")
        return features

    def compiler(self, name):
        """The command for "gcc", "clang-19" and so on; None if it cannot build for us."""
        return [name]

    def spawn(self, argv, env, **options):
        """Starts argv in a session of its own, with `env` added to the environment. Every machine
        takes the option cwd; this one takes all of Popen's."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(argv, env=os.environ | env, bufsize=0, start_new_session=True,
                                preexec_fn=prepare_child, **pipes | options)

    def shell_command(self, argv):
        """A command for a local shell that runs argv there: for `target remote | ...`."""
        return shlex.join(map(str, argv))

    def reach(self, port):
        """The (host, port) at which clients find the machine's loopback port."""
        return "127.0.0.1", port

    def kill(self, pid, number):
        os.kill(pid, number)

    def read_file(self, path, offset=0, size=-1):
        with open(path, "rb", buffering=0) as file:
            return file.readall() if size < 0 else os.pread(file.fileno(), size, offset)

    def list_directory(self, path):
        return os.listdir(path)


LOCAL = LocalMachine()
