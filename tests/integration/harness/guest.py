"""An AArch64 guest under QEMU as a machine, reached through tests/arm/agent.c."""

import contextlib
import os
import secrets
import shlex
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from .build import CACHE, build
from .machine import build_features, libc
from .paths import BUILD, TOP
from .process import Stream
from .waiting import TIMEOUT

AGENT_PORT = 1234
HEADER = struct.Struct("<cI")
NUMBER = struct.Struct("<i")
DATA, STDERR, RESULT, EXIT = b"d", b"e", b"r", b"x"
PR_SET_PDEATHSIG = 1

# Name: the architecture, the compilers' prefix, their flags.
TARGETS = {
    "aarch64": ("aarch64", "aarch64-linux-gnu", ["-mbranch-protection=standard"]),
    "arm": ("arm", "arm-linux-gnueabihf", ["-marm"]),
    "thumb": ("arm", "arm-linux-gnueabihf", ["-mthumb"]),
}


def background(function, *args):
    def run():
        with contextlib.suppress(OSError):
            function(*args)

    threading.Thread(target=run, daemon=True).start()


class Request:
    """One connection to the agent."""

    def __init__(self, agent, *words):
        port, secret = agent
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self._socket.makefile("rb")
        words = [word if isinstance(word, bytes) else str(word) for word in (secret, *words)]
        self.send(b"".join(os.fsencode(word) + b"\0" for word in words))
        self.data = b""
        for kind, body in self.messages():
            if kind == RESULT:
                [self.result] = NUMBER.unpack(body)
                if self.result < 0:
                    raise OSError(-self.result, os.strerror(-self.result))
                return
            self.data += body
        raise ConnectionError("the guest's agent hung up")

    def send(self, data):
        self._socket.sendall(HEADER.pack(DATA, len(data)) + data)

    def messages(self):
        while header := self._file.read(HEADER.size):
            kind, size = HEADER.unpack(header)
            yield kind, self._file.read(size)

    def feed(self, read):
        """Sends what read(size) gives, and then the end of the stream."""
        with contextlib.suppress(ConnectionResetError):
            while data := read(65536):
                self.send(data)
        self.send(b"")


def pipe():
    reader, writer = os.pipe()
    return open(reader, "rb", 0), open(writer, "wb", 0)


class GuestChild:
    """Acts like subprocess.Popen. The guest kills all that it started when this process ends."""

    def __init__(self, agent, argv, env, cwd):
        request = Request(agent, "spawn", cwd, *(f"{k}={v}" for k, v in env.items()), "", *argv)
        self.pid = request.result
        self._status = None
        self._exited = threading.Event()
        source, self.stdin = pipe()
        (self.stdout, output), (self.stderr, errors) = pipe(), pipe()
        background(request.feed, source.read)
        background(self._receive, request, {DATA: output, STDERR: errors})

    def _receive(self, request, sinks):
        for kind, body in request.messages():
            if kind == EXIT:
                self._status = os.waitstatus_to_exitcode(NUMBER.unpack(body)[0])
                self._exited.set()
            elif body:
                sinks[kind].write(body)
            else:
                sinks[kind].close()

    def poll(self):
        return self._status

    def wait(self, timeout):
        if not self._exited.wait(timeout):
            raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
        return self._status


def forward(agent, port, client):
    with client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request = Request(agent, "connect", port)
        background(request.feed, client.recv)
        for _, body in request.messages():
            if not body:
                return client.shutdown(socket.SHUT_RDWR)
            client.sendall(body)


class GuestMachine:
    """The guest, with programs built for one of TARGETS. See LocalMachine for the contract."""

    dwstub = BUILD / "dwstub"
    gdb = "gdb-multiarch"

    def __init__(self, guest, target, optimisation):
        self.arch, self._prefix, flags = TARGETS[target]
        self.pointer_size = 8 if self.arch == "aarch64" else 4
        self.features = {self.arch, "guest", "root"} | build_features()
        self.default_flags = ("-g", optimisation, "-pthread", "-DTICK_US=50000", *flags)
        self.sysroot = guest.kit / "root"
        self.gdb_sysroot = guest.scratch / "sysroot"
        self.scratch = guest.scratch
        self.kit = guest.kit
        self._guest = guest

    def sibling(self, target):
        """The same guest, for programs of another of TARGETS."""
        return GuestMachine(self._guest, target, "-O0")

    def compiler(self, name):
        if name == "g++":
            return [*self.compiler("gcc"), "-Wl,--no-as-needed", "-lstdc++"]
        path = self.kit / f"bin/{self._prefix}-{name}"
        return [str(path)] if path.exists() else None

    def spawn(self, argv, env, cwd="/"):
        return GuestChild(self._guest.agent, argv, env, cwd)

    def shell_command(self, argv):
        port, secret = self._guest.agent
        (self.scratch / "agent-address").write_text(f"{port} {secret}")
        return shlex.join(map(str, ["env", f"PYTHONPATH={TOP}/tests/integration", sys.executable,
                                    "-Bm", __name__, self.scratch / "agent-address", *argv]))

    def reach(self, port):
        def accept(listener):
            while True:
                background(forward, self._guest.agent, port, listener.accept()[0])

        listener = socket.create_server(("127.0.0.1", 0))
        background(accept, listener)
        return listener.getsockname()

    def kill(self, pid, number):
        Request(self._guest.agent, "kill", pid, int(number))

    def read_file(self, path, offset=0, size=-1):
        return Request(self._guest.agent, "read", path, offset, size).data

    def list_directory(self, path):
        names = os.fsdecode(Request(self._guest.agent, "list", path).data).split("\0")
        return [name for name in names if name not in ("", ".", "..")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Guest:
    """`kit` is what tests/arm/fetch made. The agent's port is open to every local user, so a
    request must carry a secret."""

    def __init__(self, kit):
        self.kit = kit
        self.agent = free_port(), secrets.token_hex(16)
        self.scratch = None

    def _write_boot_script(self, shares):
        agent = build([str(self.kit / "bin/aarch64-linux-gnu-gcc")], [TOP / "tests/arm/agent.c"],
                      ["-O2", "-D_GNU_SOURCE", f"-I{TOP}"], "agent")
        lines = ["mkdir /dev/pts", "mount -t devpts devpts /dev/pts"]
        for tag, path in shares.items():
            path = shlex.quote(str(path))
            lines += [f"mkdir -p {path}", f"mount -t 9p -o msize=512000,cache=loose {tag} {path}"]
        scratch = shlex.quote(str(self.scratch))
        lines += [f"mkdir -p {scratch}", f"mount --bind /run {scratch}",
                  shlex.join([str(agent), self.agent[1]])]
        (self.scratch / "boot").write_text("\n".join(lines) + "\n")

    def _make_sysroot(self):
        """The guest's files as gdb needs them: its libraries, and programs at their paths here."""
        sysroot = self.scratch / "sysroot"
        sysroot.mkdir()
        for entry in Path("/").iterdir():
            real = self.kit / "root/lib" if entry.name == "lib" else entry
            (sysroot / entry.name).symlink_to(real)

    def _qemu_command(self, shares):
        command = ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sme=off",
                   "-m", "1024", "-display", "none", "-serial", "stdio", "-no-reboot",
                   "-kernel", self.kit / "kernel", "-initrd", self.kit / "initrd",
                   "-append", "quiet panic=-1 mitigations=off cryptomgr.notests "
                              "proc_mem.force_override=ptrace",
                   "-netdev",
                   f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.agent[0]}-:{AGENT_PORT}",
                   "-device", "virtio-net-device,netdev=net"]
        for tag, path in shares.items():
            access = "" if path == self.scratch else ",readonly=on"
            path = str(path).replace(",", ",,")
            command += ["-fsdev", f"local,id={tag},path={path},security_model=none{access}",
                        "-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
        return command

    @contextlib.contextmanager
    def running(self):
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="dwstub-guest-") as scratch:
            self.scratch = Path(scratch).resolve()
            unchanging = {"build": BUILD, "programs": CACHE, "kit": self.kit}
            self._make_sysroot()
            self._write_boot_script(unchanging)
            shares = unchanging | {"lib": self.kit / "root/lib", "scratch": self.scratch}
            qemu = subprocess.Popen(
                self._qemu_command(shares), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                bufsize=0, preexec_fn=lambda: libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
            try:
                Stream(qemu.stdout).expect("agent: listening", 5 * TIMEOUT)
                yield self
            finally:
                qemu.kill()
                qemu.wait()


def run_in_guest(address_file, *argv):
    """Runs argv in the guest on this process's standard streams, as ssh would."""
    port, secret = Path(address_file).read_text().split()
    request = Request((int(port), secret), "spawn", "/", "", *argv)
    background(request.feed, lambda size: os.read(0, size))
    for kind, body in request.messages():
        if kind == EXIT:
            return os.waitstatus_to_exitcode(NUMBER.unpack(body)[0])
        os.write(1 if kind == DATA else 2, body)


if __name__ == "__main__":
    sys.exit(run_in_guest(*sys.argv[1:]))
