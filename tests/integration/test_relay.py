"""`dwstub relay` between real clients and stubs: the same answers in fewer round trips."""

import os
import random
import re
import shlex
import shutil
import signal
import socket
import struct
import time
from pathlib import Path

from harness import Link, TestCase, frame, needs, stop_fields, unescape, wait_until

MIB = 1 << 20
NO_DEBUG_FILES = "set debug-file-directory /nonexistent"
REMOTE_FILES = ("set sysroot target:", NO_DEBUG_FILES)

LONG_SESSION = (
    "break rounds", "continue", "info threads", "thread apply all backtrace full",
    "info sharedlibrary", "thread 3", "frame 4", "print own_number", "info frame", "thread 1",
    "next", "next", "next", "step", "finish", "print *list->next->next", "x/300gx list",
    "python n = gdb.parse_and_eval('list'); "
    "[print((n := n['next'])['name'].string()) for _ in range(99)]",
    "set var counter = 1000", "print counter", "print bump(5)", "print counter",
    "set var list->name[0] = 'N'", "print list->name", "print *(long *)8", "print *(long *)8",
    "break *8", "continue", "delete $bpnum", "watch counter", "continue", "continue",
    "delete $bpnum", "break bump if by == 5", "continue", "backtrace", "return 7", "stepi",
    "set displaced-stepping on", "tbreak bump", "continue", "nexti", "disassemble bump",
    "find /g list, +4096, list->next", "monitor eval counter", "info registers pc sp",
    "delete", "continue", "print $_siginfo.si_signo", "break on_signal", "continue", "backtrace",
    "thread apply all backtrace 3", "info breakpoints", "kill")


@needs("local")
class RelayCase(TestCase):
    @property
    def cache(self):
        return {"XDG_CACHE_HOME": str(self.tmp / "cache")}

    def cached_files(self):
        paths = (self.tmp / "cache/dwstub").glob("*piece*")
        return [path for path in paths if not path.is_symlink()]

    def program(self):
        return self.build("relayed.c", "-no-pie")

    def through(self, *words):
        """What follows `target remote`."""
        return f"| env XDG_CACHE_HOME={self.tmp}/cache " + self.pipe_target("relay", *words)[2:]

    def relay(self, *words, **options):
        """A raw client of a relay on stdin and stdout."""
        return self.rsp(self.spawn(self.machine.dwstub, "relay", *words, env=self.cache), **options)

    def listening_relay(self, *words):
        return self.spawn_dwstub("relay", "--listen", "127.0.0.1:0", *words, env=self.cache)

    def stopped_relay(self, stub):
        link = Link(stub.connect())
        client = self.relay(link.address)
        client.stop = stop_fields(client.request("?"))
        return client, link

    def run_to(self, client, function):
        kind = 4 if self.machine.arch == "aarch64" else 1
        place = f"0,{self.symbol(self.program(), function):x},{kind}"
        client.ok("Z" + place)
        self.assertIn("swbreak", stop_fields(client.request("vCont;c")))
        client.ok("z" + place)

    def word(self, client, name_or_address, size=8):
        is_name = isinstance(name_or_address, str)
        address = self.symbol(self.program(), name_or_address) if is_name else name_or_address
        return int.from_bytes(client.read_memory(address, size), "little")

    def await_tick(self, target):
        """The new count, read from outside."""
        address = self.symbol(self.program(), "ticks")

        def ticks():
            word = self.machine.read_file(f"/proc/{target.pid}/mem", address, 8)
            return int.from_bytes(word, "little")

        before = ticks()
        wait_until(lambda: ticks() != before, "a tick")
        return ticks()

    def gdbserver(self, *argv):
        """On stdin and stdout, since it would listen on every interface."""
        return ["--", "gdbserver", "-", *argv]


class Transcripts(RelayCase):
    def transcript(self, target, commands=LONG_SESSION):
        text = self.gdb_batch(None, target, *commands, before=REMOTE_FILES)
        text = re.sub(r"\b(Thread|process|pid =) [\d.]+", r"\1 ID", text)
        text = re.sub(r"(?<=\S) +", " ", text)  # Columns are as wide as the ids in them.
        # A sleeper that has not had a processor since the last stop is still before its call.
        text = re.sub(r"0x\w+ in pause ", "pause ", text)
        return re.sub(r"(?m)^Remote debugging using .*\n", "", text)

    def test_a_long_session_is_the_same(self):
        program = self.program()
        direct = self.transcript(self.serve(program, 8))
        self.assert_in_order(direct, r"9 +Thread", 'label = "level 9', "node 99", "= 1005",
                             "Cannot access memory at address 0x8", "Cannot insert breakpoint",
                             "New value", r"bump \(by=5\)", "SIGUSR1", "on_signal", "killed")
        for cache in "empty", "filled":
            with self.subTest(cache):
                relayed = self.transcript(self.through(self.serve(program, 8).address))
                self.assertEqual(relayed, direct)

    def test_it_is_the_same_with_gdbserver(self):
        commands = [command for command in LONG_SESSION if not command.startswith("monitor")]
        far = self.gdbserver(self.program(), "8")
        direct = self.transcript("| " + shlex.join(map(str, far[1:])), commands)
        self.assertIn("node 99", direct)
        addresses = re.compile(r"0x(7f|ff)\w+")  # The stack lies below another environment.
        self.assertEqual(addresses.sub("", self.transcript(self.through(*far), commands)),
                         addresses.sub("", direct))

    def test_lldb_can_use_it(self):
        program = self.program()
        relay = self.listening_relay(self.serve(program, 3).address)
        argv = [shutil.which("lldb") or "lldb-19", "--no-lldbinit", "--batch", program]
        for command in (f"gdb-remote {relay.address}", "b rounds", "continue",
                        "thread backtrace all", "next", "p list->next->name", "p bump(7)",
                        "p counter", "kill"):
            argv += ["-o", command]
        self.assert_in_order(self.run_program(*argv).stdout, "stop reason = breakpoint",
                             r"descend\(depth=9", '"node 1"', r"\b7$", r"\b7$", "exited")
        self.assertEqual(relay.wait(), 0)


class RoundTrips(RelayCase):
    def assert_trips(self, link, limit, work):
        """Answers are checked again each second, which a busy machine may let pass."""
        trips, start = link.round_trips, time.monotonic()
        result = work()
        self.assertLessEqual(link.round_trips - trips, limit + 1 + int(time.monotonic() - start))
        return result

    def connect(self, limit):
        link = Link(self.serve(self.program(), 31).connect())
        debugger = self.gdb(None, before=REMOTE_FILES)
        self.assert_trips(link, limit,
                          lambda: debugger.command(f"target remote {self.through(link.address)}"))
        return debugger, link

    def test_a_session_takes_few(self):
        debugger, link = self.connect(8)
        for command, limit, shown in (
                ("tbreak rounds", 1, "Temporary breakpoint 1"), ("continue", 10, "rounds ()"),
                ("next", 2, "first line of a round"), ("next", 1, "counter++"),
                ("next", 1, "bump(round)"), ("next", 3, "round++"), ("info threads", 1, "32  "),
                ("thread apply all backtrace full", 3, '"node 30"'),
                ("print list" + "->next" * 40 + "->name", 4, '"node 40"')):
            with self.subTest(command):
                output = self.assert_trips(link, limit, lambda: debugger.command(command))
                self.assertIn(shown, output)
        self.assertGreater(link.bytes_down, 300_000)

        debugger, link = self.connect(6)
        debugger.command("break rounds")
        self.assertIn("rounds ()", self.assert_trips(link, 8, lambda: debugger.command("continue")))
        self.assertLess(link.bytes_down, 100_000)


class NeverStale(RelayCase):
    def test_across_a_write_and_a_resume(self):
        client, link = self.stopped_relay(self.serve(self.program(), 0))
        counter = self.symbol(self.program(), "counter")
        self.assertEqual(self.word(client, counter), 0)
        trips = link.round_trips
        for _ in range(20):
            self.assertEqual(self.word(client, counter), 0)
        self.assertLess(link.round_trips - trips, 3)
        client.ok(f"M{counter:x},1:40")
        self.assertEqual(self.word(client, counter), 0x40)
        self.run_to(client, "bump")
        self.assertEqual(self.word(client, counter), 0x41)
        before = client.request("g")
        client.ok("P0=" + "5a" * 8)
        self.assertEqual(client.request("g"), "5a" * 8 + before[16:])

    def test_mappings_that_others_can_write(self):
        path = self.tmp / "mapped"
        path.write_bytes(bytes(4096))
        argv = self.program(), 0, path
        for far in [self.serve(*argv).address], self.gdbserver(*argv):
            client = self.relay(*far)
            client.request("?")
            self.run_to(client, "rounds")
            places = self.word(client, "shared"), self.word(client, "private_copy")
            with open(path, "r+b", buffering=0) as file:
                for value in range(1, 30):
                    os.pwrite(file.fileno(), struct.pack("<i", value), 0)
                    self.assertEqual([self.word(client, place, 4) for place in places], [value] * 2)

    def test_while_threads_run_in_non_stop_mode(self):
        target = self.start(self.program(), 1)
        client = self.relay(self.serve(attach=target.pid).address)
        ticks = self.symbol(self.program(), "ticks")
        client.request("?")
        self.word(client, ticks)
        client.ok("QNonStop:1")
        client.ok(f"vCont;c:p{target.pid:x}.{target.pid:x}")
        for _ in range(5):
            self.word(client, ticks)
            later = self.await_tick(target)
            self.assertGreaterEqual(self.word(client, ticks), later)
        client.ok("vCont;t")
        self.assertRegex(client.notification(), "^Stop:T")

    def test_a_write_from_outside_is_seen(self):
        stub = self.serve(self.program(), 0)
        client, _ = self.stopped_relay(stub)
        counter = self.symbol(self.program(), "counter")
        self.word(client, counter)
        with open(f"/proc/{stub.target.pid}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), b"\x07", counter)
        wait_until(lambda: self.word(client, counter) == 7, "the new value")


class Unforeseen(RelayCase):
    def program(self):
        return self.build("unforeseen.c", "-no-pie")

    def test_only_pages_that_the_client_reads_become_resident(self):
        client = self.relay(self.serve(self.program(), "lazy").address)
        client.request("?")
        self.run_to(client, "look")
        self.assertEqual(self.word(client, self.word(client, "lazy") + 4088), 0)
        self.assertRegex(client.request("vCont;c"), "^W0?1(;|$)")

    def test_an_untraced_process_in_the_same_address_space(self):
        stub = self.serve(self.program(), "shared")
        client = self.relay(stub.address)
        client.request("?")
        self.run_to(client, "look")
        for _ in range(5):
            self.word(client, "ticks")
            later = self.await_tick(stub.target)
            self.assertGreaterEqual(self.word(client, "ticks"), later)


class Order(RelayCase):
    def test_an_error_comes_at_its_packet(self):
        client, _ = self.stopped_relay(self.serve(self.program(), 0, options=["--read-only"]))
        counter, bump = (self.symbol(self.program(), name) for name in ("counter", "bump"))
        self.word(client, counter)
        self.word(client, bump)
        for request in (f"Z0,{counter:x},1", f"Z0,{bump:x},7", "Z0,8,1", f"Z0,{bump:x},1;X2,00",
                        "Hg7ffffff", "T7ffffff", "QPassSignals:e;;", "QThreadEvents:2", "z0,1",
                        f"M{counter:x},1:00", "m8,8", "m8,8", "qXfer:auxv:read::ffff,10"):
            self.assertRegex(client.request(request), "^E", request)
        self.run_to(client, "bump")

    def test_requests_that_are_sent_together_keep_their_order(self):
        client, _ = self.stopped_relay(self.serve(self.program(), 0))
        counter = self.symbol(self.program(), "counter")
        for value in range(10):
            client.send(f"M{counter:x},1:{value:02x}")
            client.send(f"m{counter:x},1")
        self.assertEqual([client.receive() for _ in range(20)],
                         [reply for value in range(10) for reply in ("OK", f"{value:02x}")])

    def test_ctrl_c_stops_the_program(self):
        target = self.start(self.program(), 2)
        far = self.through("--", self.machine.dwstub, "--attach", "-", target.pid)
        debugger = self.gdb(self.program(), far, [NO_DEBUG_FILES])
        debugger.begin("continue")
        wait_until(lambda: target.proc.state() != "t", "the resume")
        self.assertIn("SIGINT", debugger.interrupt())
        self.assertIn("detached", debugger.command("detach"))


class Losses(RelayCase):
    def test_the_program_runs_on(self):
        for loss in "link", "relay", "gdb":
            with self.subTest(loss):
                target = self.start(self.program(), 2)
                link = Link(self.serve(attach=target.pid).connect())
                relay = self.listening_relay(link.address)
                debugger = self.gdb(self.program(), relay,
                                    ["set breakpoint always-inserted on", NO_DEBUG_FILES])
                debugger.command(f"break {self.line_of('relayed.c', 'ticks++')}")
                self.assertIn("Breakpoint 1", debugger.command("continue"))
                if loss == "link":
                    link.cut()
                else:
                    (relay if loss == "relay" else debugger).signal(signal.SIGKILL)
                for _ in range(3):
                    self.await_tick(target)
                relay.wait()

    @needs("x86")
    def test_dwstub_hears_of_the_read_that_begins_a_displaced_step(self):
        """It needs that sign to undo the step if the link is lost."""
        stub = self.serve(self.program(), 0, options=["--remote-debug"])
        client, _ = self.stopped_relay(stub)
        pad = self.symbol(self.program(), "_start") + 2
        client.read_memory(pad, 8)
        client.read_memory(pad, 16)
        stub.stderr.expect(f"m{pad:x},10")


class Files(RelayCase):
    def fetch(self, client, path):
        client.request("vFile:setfs:0")
        handle = client.request(f"vFile:open:{bytes(path).hex()},0,0")[1:]
        data = b""
        while (reply := client.request(f"vFile:pread:{handle},40000,{len(data):x}")) != "F0;":
            self.assertNotRegex(reply[:3], "^F-")
            data += unescape(reply.partition(";")[2])
        self.assertEqual(client.request(f"vFile:close:{handle}"), "F0")
        return data

    def assert_fetches(self, path, *options):
        """Returns how many bytes came over the link."""
        link = Link(self.serve().connect())
        self.assertTrue(self.fetch(self.relay(*options, link.address), path) == path.read_bytes())
        return link.bytes_down

    def random_file(self, size, seed=0):
        path = self.tmp / "a fïle"
        path.write_bytes(random.Random(seed).randbytes(size))
        return path

    def test_a_file_is_compressed_and_then_cached(self):
        path = self.tmp / "text"
        path.write_bytes(b"".join(b"line %d of a long text\n" % i for i in range(60_000)))
        self.assertLess(self.assert_fetches(path, "--no-cache"), path.stat().st_size / 4)
        self.assertEqual(self.cached_files(), [])
        self.assertGreater(self.assert_fetches(path), 50_000)
        self.assertLess(self.assert_fetches(path), 5000)

    def test_any_part_of_a_large_file(self):
        path = self.random_file(1000)
        with open(path, "ab") as file:
            for piece in range(40):
                file.write(bytes([piece]) * MIB)
        link = Link(self.serve().connect())
        client = self.relay(link.address)
        handle = client.request(f"vFile:open:{bytes(path).hex()},0,0")[1:]
        for piece in 39, 2, 20, 15, 16:
            reply = client.request(f"vFile:pread:{handle},4,{piece * MIB + 998:x}")
            self.assertEqual(unescape(reply), b"F4;" + bytes([piece - 1] * 2 + [piece] * 2))

    def test_a_file_is_not_taken_for_one_of_its_name_size_and_time(self):
        client = self.relay(self.serve().address)
        for seed in range(3):
            path = self.random_file(5000, seed)
            os.utime(path, (1, 1))
            self.assertEqual(self.fetch(client, path), path.read_bytes())

    def test_nor_for_one_of_its_build_id(self):
        path = self.tmp / "program"
        for name in b"node %ld", b"NODE %ld":
            path.write_bytes(self.program().read_bytes().replace(b"node %ld", name))
            self.assert_fetches(path)
            client = self.relay(*self.gdbserver("true"))
            self.assertTrue(self.fetch(client, path) == path.read_bytes())

    def test_a_file_that_changes_once_it_is_open(self):
        path = self.random_file(5000)
        client = self.relay(self.serve().address)
        handle = client.request(f"vFile:open:{bytes(path).hex()},0,0")[1:]
        path.write_bytes(b"new" * 2000)
        self.assertEqual(client.request(f"vFile:pread:{handle},6,0"), "F6;newnew")
        self.assertEqual(self.cached_files(), [])

    def test_a_damaged_cache_is_a_miss(self):
        path = self.random_file(50_000)
        for damage in (lambda data: data[:100] + b"?!" + data[102:], lambda data: data[:-9],
                       lambda _: b""):
            self.assert_fetches(path)
            [entry] = self.cached_files()
            entry.write_bytes(damage(entry.read_bytes()))
            self.assertGreater(self.assert_fetches(path), 50_000)

    def test_two_relays_share_the_cache(self):
        path = self.random_file(300_000)
        clients = [self.relay(self.serve().address) for _ in range(2)]
        for client in clients:
            client.send(f"vFile:open:{bytes(path).hex()},0,0")
        for client in clients:
            client.send(f"vFile:pread:{client.receive()[1:]},10,0")
        for client in clients:
            self.assertEqual(unescape(client.receive()), b"F10;" + path.read_bytes()[:16])
        self.assertEqual(len(self.cached_files()), 1)
        self.assertLess(self.assert_fetches(path), 5000)

    def test_gdbserver_s_libraries_are_cached(self):
        libc = Path(re.search(r"/\S*/libc\.so\S*", Path("/proc/self/maps").read_text())[0])
        log = self.tmp / "log"
        for least, most in (100, 1000), (1, 5):
            client = self.relay("--debug-file", log, *self.gdbserver("true"))
            self.assertTrue(self.fetch(client, libc) == libc.read_bytes())
            self.assertIn(log.read_bytes().count(b"sending vFile:pread"), range(least, most))
            log.unlink()


class CommandLine(RelayCase):
    def test_wrong_usage(self):
        for words, message in (((), "HOST:PORT"), (("ssh", "box"), "a command after --"),
                               (("box",), "neither HOST:PORT nor unix:PATH"),
                               (("box:x",), "cannot connect to 'box:x'"),
                               (("--multi", ":1"), "--multi needs --listen")):
            self.assertIn(message, self.dwstub("relay", *words, status=2).stderr)

    def test_a_far_end_that_is_not_there(self):
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            for words, message in ((["127.0.0.1:%d" % unheard.getsockname()[1]], "start the stub"),
                                   ([f"unix:{self.tmp}/none"], "start the stub"),
                                   (["--", self.tmp / "none"], "cannot start"),
                                   (["--", "echo", "100% $ #no"], "without a word")):
                relay = self.spawn(self.machine.dwstub, "relay", *words)
                self.assertEqual(relay.wait(), 1)
                relay.stderr.expect(message)

    def test_a_command_that_outstays_the_client_is_ended(self):
        """As gdbserver does in extended mode."""
        script = ("import signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit('ended'));"
                  "signal.alarm(100); print('begun', file=sys.stderr); signal.pause()")
        relay = self.spawn(self.machine.dwstub, "relay", "--", "python3", "-c", script)
        relay.stderr.expect("begun")
        relay.signal(signal.SIGTERM)
        relay.stderr.expect("ended")

    def test_gdb_shows_why(self):
        self.assertIn("start the stub", self.gdb_batch(None, self.through(f"unix:{self.tmp}/none")))

    def test_a_slow_login_does_not_upset_gdb(self):
        """It repeats its first packet, and gives up on a silent reply."""
        gate = self.tmp / "gate"
        os.mkfifo(gate)
        relay = self.spawn(self.machine.dwstub, "relay", "--", "sh", "-c",
                           f"read line <{gate}; exec {self.machine.dwstub} --multi -")
        client = self.rsp(relay, handshake=False)
        for _ in range(2):
            client.send_raw(frame("qSupported:swbreak+") * 2)
            self.assertEqual(client.ack(), "+")
        gate.write_text("\n")
        self.assertRegex(client.receive(), "^PacketSize")
        self.assertEqual(client.request("vMustReplyEmpty"), "")

    def test_listening_follows_the_access_rules(self):
        relay = self.listening_relay("--allow", "192.0.2.0/24", "--", "false")
        relay.connect().close()
        relay.stderr.expect("refused a connection")

    def test_multi_serves_one_client_after_another(self):
        far = self.spawn_dwstub(f"unix:{self.tmp}/far", self.program(), 0)
        far.stderr.expect("Listening on socket")
        relay = self.listening_relay("--multi", f"unix:{self.tmp}/far")
        for _ in range(2):
            client = self.rsp(relay)
            self.assertRegex(client.request("?"), "^T")
            self.assertNotIn("dwstub-relay-1", client.features)
            client.close()
        relay.signal(signal.SIGTERM)
        self.assertEqual(relay.wait(), 0)
