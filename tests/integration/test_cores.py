"""`dwstub stack --core`."""

import json
import os
import random
import shutil
import signal
import struct
from pathlib import Path

from harness import needs
from harness.stacks import StackCase, between, functions, variable

NT_FILE_HEADER = b"ELIFCORE\0"  # The note's type and owner.


@needs("local")
class Cores(StackCase):
    def kernel_core(self, program):
        if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
            self.skipTest("the kernel does not leave cores in the working directory")
        self.run_program("sh", "-c", 'ulimit -c unlimited; exec "$0" crash', program, cwd=self.tmp,
                         status=-signal.SIGSEGV)
        [core] = self.tmp.glob("core*")
        return core.rename(self.tmp / "dump")

    def check_crash(self, *options):
        [thread] = self.dwstub_json("stack", "--locals", "--core", *options)["threads"]
        self.assertEqual(functions(thread)[:3], ["fault", "run_crash", "main"])
        self.assertEqual(variable(thread, "fault", "weight")["value"], "2.5")
        self.assertEqual(variable(thread, "run_crash", "before")["value"], "99")
        self.assertEqual((thread["signal"], thread["end"]), (11, {"reason": "outermost"}))

    @needs("m32")
    def test_gcore_gives_what_the_process_did(self):
        for flags in (), ("-m32",):
            with self.subTest(flags):
                target = self.start_asleep(self.build("stacks.c", "-O2", *flags), "threads")
                target.signal(signal.SIGSTOP)
                target.proc.wait_for_state("T")
                live = self.dwstub_json("stack", "-p", target.pid, "--locals", "--hold")
                core = self.dwstub_json("stack", "--core", self.gcore(target), "--locals")
                self.assertEqual((core["pid"], core["arch"]), (live["pid"], live["arch"]))
                self.assertNotIn("pause_us", core)
                for dumped, thread in zip(core["threads"], live["threads"], strict=True):
                    self.assertEqual((dumped["tid"], functions(dumped), dumped["end"]),
                                     (thread["tid"], functions(thread), thread["end"]))

    @needs("m32")
    def test_from_the_kernel(self):
        for flags in (), ("-m32",), ("-static",):
            with self.subTest(flags):
                self.check_crash(self.kernel_core(self.build("stacks.c", "-O2", *flags)))

    def test_moved_or_rebuilt_program(self):
        program = self.build("stacks.c", "-O2")
        other = self.build("stacks.c", "-O0")
        copy = shutil.copy(program, self.tmp)
        core = self.kernel_core(copy)
        shutil.copy(other, copy)
        result = self.dwstub("stack", "--core", core, "--json")
        self.assertRegex(result.stderr, "build id differs; give the right file with --exe")
        self.assertIsNone(functions(json.loads(result.stdout)["threads"][0])[0])
        self.assertIn("is not the program that left this core",
                      self.dwstub("stack", "--core", core, "--exe", other, status=1).stderr)
        self.check_crash(core, "--exe", os.path.relpath(program))

    def test_without_a_list_of_files(self):
        program = self.build("stacks.c", "-O2")
        core = self.kernel_core(program)
        core.write_bytes(core.read_bytes().replace(NT_FILE_HEADER, b"????CORE\0"))
        self.assertIn("give it with --exe", self.dwstub("stack", "--core", core).stderr)
        self.check_crash(core, "--exe", program)

    def test_truncated(self):
        core = self.kernel_core(self.build("stacks.c", "-O2"))
        os.truncate(core, core.stat().st_size // 2)
        result = self.dwstub("stack", "--core", core, "--json", "--locals")
        self.assertIn("is truncated", result.stderr)
        [thread] = json.loads(result.stdout)["threads"]
        self.assertEqual(between(thread, "fault", "fault")[0]["line"],
                         self.line_of("stacks.c", "in fault */"))
        self.assertEqual(thread["end"]["reason"], "unreadable-memory")
        for size in 1500, 100, 10:
            os.truncate(core, size)
            self.assertIn("truncated", self.dwstub("stack", "--core", core, status=1).stderr)

    def test_the_file_stands_in_only_for_what_cannot_change(self):
        if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
            self.skipTest("the kernel does not leave cores in the working directory")
        target = self.start("sh", "-c", 'ulimit -c unlimited; exec "$0"', self.build("relocated.c"),
                            cwd=self.tmp)
        Path(f"/proc/{target.pid}/coredump_filter").write_text("0x10")  # ELF headers alone.
        target.signal(signal.SIGABRT)
        target.wait()
        [core] = self.tmp.glob("core*")
        values = self.dwstub_json("eval", "--core", core, "constant", "relocated", "changed",
                                  status=None)["values"]
        self.assertEqual([value.get("value", value["state"]) for value in values],
                         ["5", "unreadable", "unreadable"])

    def test_wrong_files(self):
        program = self.build("stacks.c", "-O2")
        core = self.kernel_core(program)
        data = core.read_bytes()
        core.write_bytes(data[:18] + struct.pack("<H", 243) + data[20:])
        for path, message in ((program, "is not a core file"), (__file__, "is not an ELF file"),
                              (core, "is for RISC-V")):
            self.assertIn(message, self.dwstub("stack", "--core", path, status=1).stderr)

    def test_damage_is_survived(self):
        """Random bytes go into the core's headers and notes, and into the program's sections."""
        program = Path(shutil.copy(self.build("stacks.c", "-O2", "-Wl,--build-id=none"), self.tmp))
        core = self.kernel_core(program)
        chance = random.Random(1)
        for path, start, end in (core, 0, 6000), (program, 0x2000, program.stat().st_size):
            sound = path.read_bytes()
            for _ in range(int(os.environ.get("DWSTUB_DAMAGE_ROUNDS", 10))):
                damaged = bytearray(sound)
                for _ in range(chance.choice((3, 30))):
                    byte = chance.choice((0, 255, chance.randrange(256)))
                    damaged[chance.randrange(start, end)] = byte
                path.write_bytes(damaged)
                result = self.dwstub("stack", "--core", core, "--locals", status=None)
                self.assertIn(result.status, (0, 1))
                self.assertIn(self.dwstub("lines", program, status=None).status, (0, 1))
            path.write_bytes(sound)
