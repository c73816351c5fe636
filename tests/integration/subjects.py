"""Other people's programs, each as something that answers numbered questions. An answer depends on
the number alone."""

import hashlib
import socket
import subprocess
from pathlib import Path

from harness import PROGRAMS, TIMEOUT, wait_until
from harness.paths import TOOLS


class Subject:
    """`start` spawns a command, as the user and in the confinement of the run."""

    place = "write"  # A function that it calls for most answers.

    def __init__(self, start, folder):
        self.folder = folder
        self.process = start(*self.command(), cwd=folder, stderr=subprocess.STDOUT)

    def ask(self, number):
        self.process.send(self.question(number))
        return self.process.expect(r"(?s)\A.*?answer [^\n]*\n")[0]

    def question(self, number):
        return f"{number}\n"


class Server(Subject):
    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(TIMEOUT)
        return client if client.connect_ex(str(self.folder / "socket")) == 0 else client.close()

    def exchange(self, request):
        with wait_until(self.connect, "the server") as client:
            client.sendall(request.encode())
            return b"".join(iter(lambda: client.recv(65536), b""))


class Redis(Server):
    """A threaded C server, which forks to save."""

    def command(self):
        (self.folder / "redis-server").symlink_to("/usr/bin/redis-check-rdb")  # As Debian's is.
        return ["./redis-server", "--port", 0, "--unixsocket", "socket", "--io-threads", 2,
                "--loglevel", "warning"]

    def ask(self, number):
        items = " ".join(str(i * 7919 % (1000 + number)) for i in range(300))
        reply = self.exchange(f"UNLINK l\r\nRPUSH l {items}\r\nSORT l DESC\r\n"
                              "EVAL \"return redis.sha1hex(table.concat(redis.call('SORT','l')))\""
                              " 0\r\nQUIT\r\n")
        if number == 0:
            self.exchange("BGSAVE\r\nQUIT\r\n")
        return reply.partition(b"\n")[2]


class Nginx(Server):
    """A master and the workers that it has forked."""

    place = "close"

    def command(self):
        for number in range(8):
            (self.folder / str(number)).write_text("".join(map(str, range(number, 40000))))
        paths = "".join(f"{kind}_temp_path .;"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "conf").write_text(
            f"daemon off; worker_processes 2; pid pid; events {{}} http {{ access_log off; {paths} "
            f"server {{ listen unix:{self.folder}/socket; root .; gzip on; gzip_types *; }} }}")
        program = next(path for path in (TOOLS / "nginx/usr/sbin/nginx", Path("/usr/sbin/nginx"))
                       if path.exists())
        (self.folder / "nginx").write_bytes(program.read_bytes())
        (self.folder / "nginx").chmod(0o755)
        return ["./nginx", "-p", self.folder, "-c", "conf", "-e", "stderr"]

    def ask(self, number):
        reply = self.exchange(f"GET /{number} HTTP/1.1\r\nHost: h\r\nAccept-Encoding: gzip\r\n"
                              "Connection: close\r\n\r\n")
        return reply[:15], hashlib.sha256(reply.partition(b"\r\n\r\n")[2]).hexdigest()


class Python(Subject):
    def command(self):
        return ["/usr/bin/python3", "-c", (PROGRAMS / "answering.py").read_text()]


class Gdb(Subject):
    """A C++ program, whose errors are exceptions."""

    place = "__cxa_throw"

    def command(self):
        return ["gdb", "-nx", "-q", "-iex", "set editing off", "-iex", "set prompt"]

    def question(self, number):
        return f'print 1 / 0\noutput {{{number}, 2.5}}\nprintf "answer %d\\n", {number} * 17\n'

    def ask(self, number):
        return super().ask(number).removeprefix("(gdb) ")


class Ripgrep(Subject):
    """A Rust program."""

    def command(self):
        return ["rg", "--line-buffered", "--replace", "answer $2 $1", r"^(\w+)=(\d+7)$"]

    def question(self, number):
        return "".join(f"k{i}={i}1\n" for i in range(500)) + f"key{number}={number}7\n"


class Go(Subject):
    place = "syscall.write"

    def command(self):
        tool = subprocess.check_output(["go", "tool", "-n", "addr2line"], text=True).strip()
        return [tool, tool]

    def ask(self, number):
        """Its output is buffered, so there is more than a buffer of questions for each answer."""
        self.process.send(f"{0x410000 + 4099 * number:x}\n" + "0\n" * 1000)
        return self.process.expect(r"(?m)^[^?\n].*\n[^?\n].*\n")[0]


class Pipeline(Subject):
    """A shell, and short-lived programs that wait for each other at full pipes."""

    def command(self):
        return ["bash", "-c", 'while read -r n; do echo "answer $(seq "$n" 60000 | '
                'sort -r --parallel=2 | xz -0 -T2 | xz -d | md5sum)"; done']


class Java(Subject):
    def command(self):
        (self.folder / "Answering.java").write_text((PROGRAMS / "Answering.java").read_text())
        return ["java", "-Xmx64m", "-XX:-UsePerfData", "Answering.java"]
