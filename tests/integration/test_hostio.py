"""The target's files, and `info os`."""

import errno
import os
import pwd
import random
import shutil
import struct
import subprocess

from harness import TestCase, needs
from harness.rsp import escape, unescape

READ, WRITE, READ_WRITE, APPEND, CREATE, TRUNCATE, EXCLUSIVE = 0, 1, 2, 8, 0x200, 0x400, 0x800


def hexed(path):
    return os.fsencode(path).hex()


def failure(errnum):
    return f"F-1,{errnum:x}"


def attachment(reply):
    size, _, data = reply.partition(";")
    assert int(size[1:], 16) == len(unescape(data)), reply[:100]
    return unescape(data)


@needs("local")
class HostIo(TestCase):
    def connect(self, *options):
        self.client = self.rsp(self.serve(options=options))

    def request(self, operation, *args):
        words = (f"{arg:x}" if isinstance(arg, int) else hexed(arg) for arg in args)
        return self.client.request(f"vFile:{operation}:{','.join(words)}")

    def open(self, path, flags=READ):
        reply = self.request("open", path, flags, 0o640)
        self.assertRegex(reply, "^F[0-9a-f]+$")
        return int(reply[1:], 16)

    def test_gdb_puts_gets_and_deletes(self):
        data = random.Random(1).randbytes(700_000) + b"}" * 300_000 + bytes(5000)
        source, remote, back = (self.tmp / name for name in ("source", "é#$", "back"))
        source.write_bytes(data)
        gdb = self.gdb(None, self.serve())
        gdb.command(f"remote put {source} {remote}")
        self.assertTrue(remote.read_bytes() == data)
        gdb.command(f"remote get {remote} {back}")
        self.assertTrue(back.read_bytes() == data)
        gdb.command(f"remote delete {remote}")
        self.assertFalse(remote.exists())

    def test_open_flags(self):
        self.connect()
        path = self.tmp / "file"
        for flags, expected in ((WRITE | CREATE | EXCLUSIVE, b"#$"), (WRITE | APPEND, b"#$#$"),
                                (0x40000000 | READ_WRITE | CREATE | TRUNCATE, b"#$")):
            handle = self.open(path, flags)
            self.assertEqual(self.client.request(f"vFile:pwrite:{handle:x},0,{escape(b'#$')}"),
                             "F2")
            self.assertEqual(path.read_bytes(), expected)
        self.assertEqual(self.request("open", path, WRITE | CREATE | EXCLUSIVE, 0),
                         failure(errno.EEXIST))

    def test_status_and_links(self):
        self.connect()
        path, link = self.tmp / "file", self.tmp / "link"
        path.write_bytes(b"x" * 300)
        path.chmod(0o640)
        link.symlink_to("file")

        def mode_and_size(*request):
            return struct.unpack(">8xI16xQ28x", attachment(self.request(*request)))

        self.assertEqual(mode_and_size("fstat", self.open(link)), (0o100640, 300))
        self.assertEqual(mode_and_size("stat", link), (0o100640, 300))
        self.assertEqual(mode_and_size("lstat", link), (0o120777, 4))
        self.assertEqual(attachment(self.request("readlink", link)), b"file")
        self.assertEqual([self.request(name, link) for name in ("size", "mode", "exists")],
                         ["F12c", "F1a0", "F,1"])
        self.assertEqual(self.request("exists", self.tmp / "none"), "F,0")

    def test_refusals(self):
        self.connect()
        os.mkfifo(self.tmp / "fifo")
        closed = self.open(__file__)
        self.assertEqual(self.request("close", closed), "F0")
        for request, errnum in [(("open", self.tmp / "none", READ, 0), errno.ENOENT),
                                (("open", self.tmp / "fifo", READ, 0), errno.ENODEV),
                                (("open", self.tmp, READ, 0), errno.EISDIR),
                                (("open", "x" * 5000, READ, 0), 91),
                                (("open", "a\0b", READ, 0), errno.EINVAL),
                                (("open", __file__, 0x40, 0), errno.EINVAL),
                                (("pread", closed, 1, 0), errno.EBADF),
                                (("close", 2), errno.EBADF),
                                (("fstat", 1 << 32), errno.EBADF),
                                (("pread", 0), errno.EINVAL)]:
            self.assertEqual(self.request(*request), failure(errnum), request)
        self.assertEqual(self.request("unknown", 0), "")

    def test_open_files_are_limited_and_closed_with_the_session(self):
        stub = self.serve()
        for _ in range(2):
            self.client = self.rsp(stub)
            self.assertEqual(self.open(__file__), 0)
            replies = [self.request("open", __file__, READ, 0) for _ in range(4096)]
            self.assertEqual(replies[-1], failure(errno.EMFILE))
            self.assertEqual(self.request("close", 5), "F0")
            self.assertEqual(self.open(__file__), 5)
            self.client.close()

    def test_read_only(self):
        self.connect("--read-only")
        path = self.tmp / "file"
        path.write_text("kept")
        for flags in WRITE, READ_WRITE, READ | TRUNCATE, READ | CREATE:
            self.assertEqual(self.request("open", path, flags, 0), failure(errno.EROFS))
        self.assertEqual(self.request("unlink", path), failure(errno.EROFS))
        handle = self.open(path)
        self.assertEqual(self.client.request(f"vFile:pwrite:{handle:x},0,x"), failure(errno.EBADF))
        self.assertEqual(attachment(self.request("pread", handle, 2**63, 0)), b"kept")

    def start_in_own_root(self, *command):
        """Runs /echo where it, and its libc under another name, exist nowhere else."""
        program = self.build("echo.c", "-Wl,-rpath,/only-here")
        root = self.tmp / "root"
        libraries = self.run_program("ldd", program).stdout.split()
        libc = next(word for word in libraries if word.endswith("/libc.so.6"))
        loader = next(word for word in libraries if "/ld-" in word)
        for source, name in (program, "echo"), (libc, "real/c.so"), (loader, loader[1:]):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / name)
        (root / "only-here").mkdir()
        (root / "only-here/libc.so.6").symlink_to("/real/c.so")
        return self.start(*command, root)

    def assert_gdb_loads_its_files(self, target):
        output = self.gdb_batch(None, self.serve(attach=target.pid), "info sharedlibrary",
                                "backtrace", before=["set sysroot target:"])
        self.assert_in_order(output, r"Yes .*target:/only-here/libc\.so\.6", r"in .*fgets",
                             r"in main \(\) at .*echo\.c")

    @needs("root")
    def test_gdb_loads_a_containers_own_libraries(self):
        script = 'mount --bind "$0" "$0" && cd "$0" && pivot_root . . && exec /echo'
        self.assert_gdb_loads_its_files(
            self.start_in_own_root("unshare", "--mount", "sh", "-c", script))

    @needs("root")
    def test_gdb_loads_a_chroots_own_libraries(self):
        self.assert_gdb_loads_its_files(
            self.start_in_own_root("sh", "-c", 'exec chroot "$0" /echo'))


class InfoOs(TestCase):
    def test_tables(self):
        target = self.start(self.build("echo.c"), "<&\033")
        stub = self.serve(attach=target.pid)
        pid = target.pid
        rows = {"": r"^shm +System V",
                "processes": rf"^{pid} +\w+ +\S*echo <&\\x1b +\d+",
                "procgroups": rf" {pid} +\S*echo <",
                "threads": rf"^{pid} +echo +{pid} +\d+",
                "files": rf"^{pid} +echo +0 +\S+",
                "sockets": rf"^127\.0\.0\.1 +{stub.port} .* LISTEN +\w+ +INET +STREAM",
                "cpus": r"^processor "}
        output = self.gdb_batch(self.build("echo.c"), stub, *(f"info os {name}" for name in rows))
        self.assert_in_order(output, *rows.values())

    @needs("local")
    def test_system_v_objects(self):
        kinds = {"shm": ("-M", "12345"), "semaphores": ("-S", "7"), "msg": ("-Q",)}
        user = pwd.getpwuid(os.getuid()).pw_name
        rows = []
        for table, options in kinds.items():
            made = self.run_program("ipcmk", "-p", "0640", *options).stdout.split()[-1]
            self.addCleanup(subprocess.run, ["ipcrm", options[0].lower(), made], check=True)
            rows.append(rf"^\S+ +{made} +640 +{(*options, 0)[1]} .* {user} .* \d\d:\d\d:\d\d ")
        program = self.build("echo.c")
        output = self.gdb_batch(program, self.serve(program), *(f"info os {t}" for t in kinds))
        self.assert_in_order(output, *rows)
