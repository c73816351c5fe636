"""Threads' states, the locks that they wait for, and snapshots that are saved with all that."""

import json
import lzma
import os
import signal
import struct

from harness import TOP, needs
from harness.stacks import StackCase, functions, variable
from harness.waiting import wait_until
from schema import check_schema

KEPT = TOP / "tests/snapshots"


def by_name(document):
    return {thread["name"]: thread for thread in document["threads"]}


def waits(document):
    """For each thread that has a wait: its kind, the lock's name and the owner's."""
    names = {thread["tid"]: thread["name"] for thread in document["threads"]}
    return {thread["name"]: (wait["kind"], wait.get("name"), names.get(wait.get("owner")))
            for thread in document["threads"] if (wait := thread.get("waits_for"))}


EXPECTED = {
    "forward": ("mutex", "accounts[1].lock", "backward"),
    "backward": ("mutex", "accounts[0].lock", "forward"),
    "heap": ("mutex", "account->lock", "main"),
    "reader": ("rwlock", "table_lock", "main"),
    "writer": ("rwlock", "table_lock", "main"),
    "robust": ("mutex", "robust", "main"),
    "inheriting": ("mutex", "inheriting", "main"),
    "joiner": ("join", None, "forward"),
    "timed": ("mutex", "timed", "timed"),
}


class StuckCase(StackCase):
    def stuck(self, *flags, wrapper=(), **options):
        return self.start_asleep(*wrapper, self.build("stuck.c", "-O2", *flags, **options))

    def check_waits(self, document, expected=EXPECTED):
        check_schema(document, "stack")
        found, threads = waits(document), by_name(document)
        kind, _, owner = found.pop("idle")
        self.assertEqual((kind, owner), ("futex", None))
        self.assertEqual(found, expected)
        self.assertEqual(document["deadlocks"],
                         [[threads["forward"]["tid"], threads["backward"]["tid"]]])


class Waits(StuckCase):
    def test_owners_names_and_the_deadlock(self):
        target = self.stuck()
        for _ in range(2):  # The first look turns timed waits into restart_syscall.
            document = self.dwstub_json("stack", target.pid, *self.debug_options)
            self.check_waits(document)
            self.assertEqual({thread["state"] for thread in document["threads"]}, {"sleeping"})
            self.assertRegex(by_name(document)["main"]["syscall"], "^clock_nanosleep")
            for tid in target.proc.threads():
                target.proc.wait_for_state("S", tid)
        grouped = self.dwstub("stack", target.pid, "--group", *self.debug_options)
        self.assert_in_order(grouped.stdout,
                             r"^Sleeping in futex, for mutex account->lock in audit \(0x",
                             rf"^Deadlock in process {target.pid}:$",
                             r'^  Thread \d+ "forward" waits for mutex accounts\[1\]\.lock ')

    @needs("m32")
    def test_32_bits(self):
        self.check_waits(self.dwstub_json("stack", self.stuck("-m32").pid))

    @needs("local")
    def test_musl(self):
        no_writer = dict.fromkeys(["reader", "writer"], ("rwlock", "table_lock", None))
        document = self.dwstub_json("stack", self.stuck("-static", compiler="musl-gcc").pid)
        self.check_waits(document, EXPECTED | no_writer | {"timed": ("mutex", "timed", None)})

    @needs("local")
    def test_without_any_symbol(self):
        found = waits(self.dwstub_json("stack", self.stuck("-static", "-s").pid))
        for name in "forward", "heap", "robust", "inheriting", "joiner":
            self.assertEqual(found[name], (EXPECTED[name][0], None, EXPECTED[name][2]), name)
        self.assertEqual(found["idle"], ("futex", None, None))

    @needs("local", "root")
    def test_in_a_pid_namespace(self):
        wrapper = self.start("unshare", "--pid", "--fork", "--kill-child",
                             self.build("stuck.c", "-O2"))
        [pid] = wrapper.proc.children()
        wait_until(lambda: len(waits(self.dwstub_json("stack", pid))) == 10, "all to wait")
        document = self.dwstub_json("stack", pid)
        self.check_waits(document)
        [alone] = self.dwstub_json("stack", pid, "--thread", document["deadlocks"][0][0])["threads"]
        self.assertEqual(alone["waits_for"]["owner"], document["deadlocks"][0][1])

    @needs("local")
    def test_in_a_core(self):
        document = self.dwstub_json("stack", "--core", self.gcore(self.stuck()))
        self.assertEqual(list(map(len, document["deadlocks"])), [2])

    def test_running_and_stopped(self):
        target = self.start(self.build("workload.c", "-O2"))
        target.proc.wait_for_state("S")
        self.assertEqual([(thread["state"], thread.get("syscall"))
                          for thread in self.threads_of(target)],
                         [("sleeping", "read"), ("running", None), ("running", None)])
        target.signal(signal.SIGSTOP)
        for tid in target.proc.threads():
            target.proc.wait_for_state("T", tid)
        self.assertEqual({thread["state"] for thread in self.threads_of(target)}, {"stopped"})

    @needs("local")
    def test_offsets_and_build_ids(self):
        program = self.build("stuck.c", "-O2")
        document = self.dwstub_json("stack", self.start_asleep(program).pid)
        self.assertEqual(document["modules"][0]["path"], str(program))
        self.assertIn(document["modules"][0]["build_id"] + "\n",
                      self.run_program("readelf", "-n", program).stdout)
        [frame] = [frame for frame in by_name(document)["heap"]["frames"]
                   if frame.get("function") == "audit"]
        self.assertRegex(self.run_program("addr2line", "-fe", program, frame["offset"]).stdout,
                         "^audit\n")


class Saving(StuckCase):
    def save(self, target, *options):
        core = self.tmp / "saved é.core"
        return core, self.dwstub_json("stack", target.pid, "--locals", "--save", core, *options)

    def test_it_shows_what_the_process_did(self):
        for flags in [()] + [("-m32",)] * ("m32" in self.machine.features):
            core, live = self.save(self.stuck(*flags))
            saved = self.dwstub_json("stack", "--core", core, "--locals")
            del live["pause_us"]
            self.assertEqual(saved, live)

    def test_what_was_read_late_stays_live(self):
        target = self.stuck()
        for options, is_live in ((), True), (("--hold",), None):
            core, _ = self.save(target, *options)
            [value] = self.dwstub_json("eval", "--core", core, "on_heap->owner")["values"]
            self.assertEqual((value["string"], value.get("live")), ("heap", is_live))

    @needs("local")
    def test_what_is_left_out(self):
        program = self.build("secretive.c", "-O2")
        target = self.start_asleep(program)
        for options in (), ("--hold",):
            core, _ = self.save(target, *options)
            self.assertNotIn(b"SWORDFISH", core.read_bytes())
            note, *secrets, large = self.dwstub_json(
                "eval", "--core", core, "note", "vault->text[0]", "key[0]", "large[3 << 20]",
                status=None)["values"]
            self.assertEqual(note["string"], "PUBLIC")
            for secret in secrets:
                self.assertIn("MADV_DONTDUMP", secret["reason"])
            self.assertEqual(large["state"], "unreadable")
        output = self.run_program("gdb", "-nx", "-batch", program, core, "-ex", "p/x key[0]",
                                  "-ex", "p/x large[3 << 20]", "-ex", "p note").stdout
        self.assertRegex(output, r'\$1 = 0xde\n\$2 = 0xdededede\n\$3 = 0x\w+ "PUBLIC"')

    @needs("local", "x86")
    def test_gdb_gets_no_zeros_for_withheld_registers(self):
        program = self.build("workload.c", "-O2")
        target = self.start(program, 1)
        target.proc.wait_for_state("S", target.proc.threads()[-1])
        core, _ = self.save(target)
        output = self.run_program("gdb", "-nx", "-batch", program, core,
                                  "-ex", "thread apply all p/x $rbx").stdout
        self.assertIn("= 0xdededededededede", output)

    def test_sleepers(self):
        target = self.start(self.build("workload.c", "-O2"), 1)
        target.proc.wait_for_state("S", target.proc.threads()[-1])
        core, live = self.save(target)
        saved = self.dwstub_json("stack", "--core", core, "--locals")
        self.assertEqual(saved["threads"][-1], live["threads"][-1])
        self.assertIn("idle", functions(saved["threads"][-1]))

    @needs("local")
    def test_where_the_symbols_are(self):
        program, stripped = self.build("stuck.c", "-O2"), self.tmp / "stripped"
        self.run_program("strip", "-o", stripped, program)
        core, live = self.save(self.start_asleep(stripped))
        self.assertNotIn("audit", functions(by_name(live)["heap"]))
        self.check_waits(self.dwstub_json("stack", "--core", core, "--exe", program))
        output = self.run_program("gdb", "-nx", "-batch", program, core, "-ex", "thread 4",
                                  "-ex", "frame function audit", "-ex", "p account->owner",
                                  "-ex", "p *((char *)$sp - 1000000)", status=None)
        self.assertRegex(output.stdout, r'\$1 = 0x\w+ "heap"')
        self.assertIn("Cannot access memory", output.stderr)

    @needs("local")
    def test_the_file_is_private_and_whole(self):
        target, core = self.stuck(), self.tmp / "out" / "core"
        self.assertIn("No such file", self.dwstub("stack", target.pid, "--save", core,
                                                  status=1).stderr)
        core.parent.mkdir()
        core.write_text("old")
        self.run_program("bash", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "-",
                         self.machine.dwstub, "stack", "--no-cache", target.pid, "--save", core,
                         status=1)
        self.assertEqual((os.listdir(core.parent), core.read_text()), (["core"], "old"))
        self.dwstub("stack", target.pid, "--save", core)
        self.assertEqual(core.stat().st_mode & 0o777, 0o600)


@needs("local")
class Kept(StuckCase):
    """Files from earlier releases, which every later one must read. See tests/snapshots/README."""

    def unpack(self, name):
        path = self.tmp / name
        path.write_bytes(lzma.decompress((KEPT / f"{name}.xz").read_bytes()))
        return path

    def test_version_1(self):
        document = self.dwstub_json("stack", "--locals", "--core", self.unpack("1.core"),
                                    "--exe", self.unpack("1.program"))
        expected = json.loads((KEPT / "1.json").read_text())
        self.assertEqual({name: list(wait) for name, wait in waits(document).items()},
                         expected["waits"])
        self.assertEqual(document["deadlocks"], expected["deadlocks"])
        self.assertEqual(variable(by_name(document)["forward"], "transfer", "name")["string"],
                         "forward")

    def test_a_later_version_is_refused(self):
        core = self.unpack("1.core")
        note = b"DWSTUB\0\0"
        core.write_bytes(core.read_bytes().replace(note + struct.pack("<I", 1),
                                                   note + struct.pack("<I", 2), 1))
        self.assertIn("saved by a later dwstub",
                      self.dwstub("stack", "--core", core, status=1).stderr)
