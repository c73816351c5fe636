"""Where jumps can go: the planner's windows, against what binutils and the assembler know."""

import bisect
import os
import re
import struct
from collections import namedtuple

from harness import BUILD, TestCase, needs, time_limit

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
PYTHON = "/usr/bin/python3.11"
PAGE_SIZE = 4096

# Each kind of place, with the stride and the thinning that tests/windows/plan takes.
SAMPLES = [("entries", 1, 1), ("statements", 7, 5), ("returns", 1, 5)]
if "DWSTUB_TEST_TURNS" in os.environ:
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
                self.assertFalse(entered & {*window.covered[1:], *written} - {window.address}, window)
                self.assertFalse(untouched & {*window.covered, *written}, window)
        self.assertEqual(served - {place for plan in alone for place in plan.served}, set())

    def test_position_independent(self):
        self.check("-fPIC", "-shared", "-Wl,-z,notext,-Bsymbolic")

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
                print(f"{file}: {percent:.2f}% of {count} {kind}, {how}")
                self.assertGreater(count, 500)
                self.assertGreaterEqual(percent, least_percents[kind], (kind, how))

    @time_limit(300)
    def test_libc(self):
        self.check(LIBC, {"entries": 99, "statements": 95, "returns": 95})

    @time_limit(300)
    def test_python(self):
        self.check(PYTHON, {"entries": 99, "statements": 95, "returns": 85})
