"""Where jumps can go: the planner's windows, against what binutils and the assembler know."""

import bisect
import json
import os
import re
import sys
import struct
from collections import Counter, namedtuple

from harness import BUILD, TestCase, needs, time_limit
from harness.signals import stopped

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
PYTHON = "/usr/bin/python3.11"
PAGE_SIZE = 4096
IS_THOROUGH = "DWSTUB_TEST_TURNS" in os.environ

# Each kind of place, with the stride and the thinning that tests/windows/plan takes.
SAMPLES = [("entries", 1, 1), ("statements", 7, 5), ("returns", 1, 5)]
if IS_THOROUGH:
    SAMPLES = [(kind, 1, 1) for kind, *_ in SAMPLES]

FILLER = re.compile(r"(data16 |cs )*nop|xchg +%ax,%ax|int3")
LEAVES = re.compile(r"(repz |bnd |notrack )*(ret|jmp)")
STAYS = re.compile(r"syscall|ud2|int3|hlt|endbr64")
TARGET = re.compile(r"(?:bnd )?(?:j\w+|call|xbegin|loop\w*) +([0-9a-f]+)\b|lea .*# ([0-9a-f]+)")


class Window(namedtuple("Window", "address size hop pad_size")):
    @property
    def writes(self):
        if self.hop:
            return [range(self.address, self.address + 2), range(self.hop, self.hop + 5)]
        return [range(self.address, self.address + 5)]

    @property
    def covered(self):
        return range(self.address, max(self.address + self.size, self.writes[0].stop))


class Plan(namedtuple("Plan", "places windows")):
    @property
    def served(self):
        return set(self.places).intersection(
            at for w in self.windows for at in range(w.address - w.pad_size, w.address + w.size))


@needs("local", "x86")
class WindowsCase(TestCase):
    def plans(self, file, kind, stride=1, thinning=1):
        """That for all places at once, and then those for single ones."""
        plans = [Plan([], [])]
        output = self.run_program(BUILD / "tests/windows/plan", file, kind, stride, thinning,
                                  timeout=200)
        for word, *numbers in map(str.split, output.stdout.splitlines()):
            if word == "place":
                plans[-1].places.append(int(numbers[0], 16))
            elif word == "window":
                plans[-1].windows.append(Window(*(int(number, 16) for number in numbers)))
            else:
                plans.append(Plan([], []))
        return plans[:-1]

    def assert_well_formed(self, plan):
        """Nothing is used twice, and no write crosses a page."""
        used = sorted((part.start, part.stop) for window in plan.windows
                      for part in (window.covered, *window.writes[1:]))
        self.assertEqual([(a, b) for a, b in zip(used, used[1:]) if a[1] > b[0]], [])
        self.assertEqual([write for window in plan.windows for write in window.writes
                          if write[0] // PAGE_SIZE != write[-1] // PAGE_SIZE], [])


class Entrances(WindowsCase):
    def listed(self, program, name):
        self.run_program("objcopy", "--dump-section", f".{name}={self.tmp}/list", program,
                         self.tmp / "copy")
        return {word for word, in struct.iter_unpack("<Q", (self.tmp / "list").read_bytes())}

    def check(self, *flags):
        program = self.build("entrances.S", "-nostdlib", *flags)
        entered, untouched, served = (self.listed(program, name)
                                      for name in ("entered", "untouched", "served"))
        together, *alone = self.plans(program, "instructions")
        for plan in together, *alone:
            self.assert_well_formed(plan)
            for window in plan.windows:
                written = {at for write in window.writes for at in write}
                hidden = {*window.covered, *written} - {window.address}
                self.assertFalse(entered & hidden, window)
                self.assertFalse(untouched & {*window.covered, *written}, window)
        self.assertEqual(served - {place for plan in alone for place in plan.served}, set())

    def test_position_independent(self):
        self.check("-fPIC", "-shared", "-Wl,-z,notext,-Bsymbolic")

    def test_go_takes_single_instructions_where_it_has_stack(self):
        program = self.build_go("returns.go")
        plan = self.plans(program, "entries", stride=1 << 30)[0]
        self.assertEqual([window for window in plan.windows if window.hop], [])
        self.assertIn(self.symbol(program, "main.main"), plan.served)
        self.assertIn(self.symbol(program, "runtime.newobject"), plan.served)
        self.assertNotIn(self.symbol(program, "runtime.reentersyscall"), plan.served)

    def test_at_a_fixed_address(self):
        self.check("-fno-pic", "-no-pie", "-static")


class RealCode(WindowsCase):
    def disassemble(self, file):
        listing = self.run_program("objdump", "-d", "--no-show-raw-insn", file, timeout=200).stdout
        self.text = {int(address, 16): text
                     for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.M)}
        self.starts = sorted(self.text)
        self.targets = {int(match[1] or match[2], 16)
                        for match in map(TARGET.match, self.text.values()) if match}

    def assert_dead_padding(self, part):
        index = bisect.bisect_right(self.starts, part[-1]) - 1
        while FILLER.match(self.text[self.starts[index]]):
            self.assertNotIn(self.starts[index], self.targets, part)
            index -= 1
        self.assertRegex(self.text[self.starts[index]], LEAVES, part)
        self.assertLessEqual(self.starts[index + 1], part.start)

    def assert_sound(self, window):
        end = window.address + window.size
        inside = [self.text[at] for at in range(window.address, end) if at in self.text]
        self.assertTrue(window.address in self.text and self.targets.isdisjoint(window.covered[1:])
                        and not any(map(STAYS.match, inside))
                        and not any(LEAVES.match(text) or "call " in text for text in inside[:-1]),
                        (window, inside))
        for part in range(end, window.covered.stop), *window.writes[1:]:
            if part:
                self.assert_dead_padding(part)

    def check(self, file, least_percents):
        self.disassemble(file)
        for kind, stride, thinning in SAMPLES:
            together, *alone = self.plans(file, kind, stride, thinning)
            for how, plans in ("at once", [together]), ("alone", alone):
                for plan in plans:
                    self.assert_well_formed(plan)
                    for window in plan.windows:
                        self.assert_sound(window)
                count = sum(len(plan.places) for plan in plans)
                percent = 100 * sum(len(plan.served) for plan in plans) / count
                print(f"{file}: {percent:.2f}% of {count} {kind}, {how}",
                      file=sys.stderr if IS_THOROUGH else sys.stdout)
                self.assertGreater(count, 500)
                self.assertGreaterEqual(percent, least_percents[kind], (kind, how))

    @time_limit(300)
    def test_libc(self):
        self.check(LIBC, {"entries": 99, "statements": 95, "returns": 95})

    @time_limit(300)
    def test_python(self):
        self.check(PYTHON, {"entries": 99, "statements": 95, "returns": 85})


class Everywhere(WindowsCase):
    """Probes on every place of a program and its libc, against counts taken by single steps.
    Statements in pages that never run are left out, unless DWSTUB_TEST_TURNS is set."""

    def places(self, target, program, kind):
        symbols = self.run_program("nm", "-S", program).stdout
        start, size = re.search(r"^(\w+) (\w+) T main$", symbols, re.M).groups()
        main = range(int(start, 16), int(start, 16) + int(size, 16))
        for file, left_out in (program, main), (os.path.realpath(LIBC), ()):
            base = int(re.search(rf"^(\w+)-.* {re.escape(str(file))}$", target.proc.read("maps"),
                                 re.M)[1], 16)
            plan = self.plans(file, kind, stride=1 << 30)[0]
            yield from (base + place for place in sorted(plan.served) if place not in left_out)

    def check(self, kind, least_places, least_hits):
        program = self.build("everywhere.c", "-D_GNU_SOURCE", "-O2", "-pie", "-fPIE", "-Wl,-z,now")
        target = self.spawn(program)
        lines = target.expect(r"(?s)\A(.*)^ready\n", timeout=200)[1].splitlines()
        steps = {int(address, 16): int(count) for address, count in map(str.split, lines)}
        places = list(self.places(target, program, kind))
        if kind == "statements" and not IS_THOROUGH:
            pages = {address // PAGE_SIZE for address in steps}
            places = [place for place in places if place // PAGE_SIZE in pages]
        expected = Counter({place: steps[place] for place in places if place in steps})
        self.assertGreater(len(places), least_places)
        self.assertGreater(expected.total(), least_hits)

        options = self.tmp / "places"
        options.write_text("".join(f"--at=*{place:#x} --print=0\n" for place in places))
        # The room for arguments is a quarter of the stack's limit.
        probe = self.spawn("bash", "-c", 'ulimit -s 32768; exec "$@" $(< "$0")', options,
                           self.machine.dwstub, "probe", "-p", target.pid, "--json",
                           "--output", self.tmp / "hits", env={"SHELLOPTS": "noglob"})
        probe.stderr.expect("^Probing", timeout=500)
        target.send("\n")
        self.assertEqual(target.wait(250), 0)
        self.assertEqual(probe.wait(250), 0)
        with open(self.tmp / "hits") as hits:
            counted = Counter(int(json.loads(hit)["at"][1:], 16) for hit in hits)
        self.assertEqual((counted - expected, expected - counted), ({}, {}))

    @time_limit(600)
    def test_every_entry(self):
        self.check("entries", 3000, 1000)

    @time_limit(600)
    def test_every_statement(self):
        self.check("statements", 100000 if IS_THOROUGH else 10000, 20000)


@needs("x86")
class Foresight(TestCase):
    def test_conditions_load_only_what_the_program_will(self):
        for level in "-O0", "-O2":
            target = self.start(self.build("foreseen.c", level))
            probe = self.spawn_dwstub(
                "probe", "-p", target.pid,
                "--at", "at_once", "--if", "request->user->id == 7", "--print", "1",
                "--at", "at_the_edge", "--if", "user->beyond == 7",
                "--at", "perhaps", "--if", "request->user->id == 7")
            probe.stderr.expect("^Probing")
            target.send("\n")
            target.expect("^faults 1\n")
            with stopped(probe):  # Or it might notice the filter that counts the reads.
                target.send("\n")
                target.expect("^reads 0\nthen 1\n")
            result = probe.finish()
            self.assertEqual(re.findall(r"] (\w+)", result.stdout), ["at_once"])
            for name in "at_once", "at_the_edge", "perhaps":
                self.assertIn(name, result.stderr)
