"""Where a trap may go: only on an instruction of a live function, as the file has it."""

import json
import re

from editor import EditorCase
from harness import TestCase, needs

DISCARDED = ["discarded.cc", "discarded_other.cc"]
DEBUG_FORMATS = [["-gdwarf-4"], ["-gdwarf-5"], ["-gdwarf-4", "-gsplit-dwarf"],
                 ["-gdwarf-5", "-gsplit-dwarf"]]
LLD_PATH = ["-B/usr/lib/llvm-19/bin"]  # The package lld-19 puts no ld.lld on the PATH.
RESULTS = "91919191 8 4 1 0 "


@needs("local")
class Cleanups(TestCase):
    def test_a_line_is_not_placed_in_what_only_a_panic_runs(self):
        program = self.build("dropped.rs", compiler="rustc")
        for text in "shares its line", "stands alone":
            where = f"dropped.rs:{self.line_of('dropped.rs', text)}"
            hits = self.dwstub("probe", "--json", "--at", where, "--", program).stdout
            self.assertEqual(len(hits.splitlines()), 1, text)


@needs("x86")
class DiscardedCode(TestCase):
    def hits(self, program, *arguments):
        """A place that was found and then refused would give a warning."""
        output = self.tmp / "hits"
        result = self.dwstub("probe", "--json", "--output", output, *arguments, "--", program)
        self.assertEqual((result.stdout, result.stderr), (self.run_program(program).stdout, ""))
        return [json.loads(line) for line in output.read_text().splitlines()]

    def assert_only_live_copies_are_probed(self, program):
        for where in "tally", f"discarded.h:{self.line_of('discarded.h', 'line in tally')}":
            hits = self.hits(program, "--at", where, "--print", "sum")
            self.assertEqual([int(hit["values"][0]["value"]) for hit in hits], [0, 1, 3])

    def assert_live_code_is_itself(self, program):
        line = self.line_of("discarded.cc", "line of the live")
        names = [f"live_1{high}{low}" for high in range(4) for low in range(4)]
        probes = [word for name in names for word in ("--at", name, "--stack")]
        tops = [hit["frames"][0] for hit in self.hits(program, *probes)]
        self.assertEqual([(top["function"], top["line"]) for top in tops],
                         [(name, line) for name in names])

    def assert_dead_code_is_absent(self, program):
        self.assertNotIn("unused_", self.dwstub("locations", program).stdout)
        rows = self.dwstub("lines", program).stdout
        self.assertRegex(rows, rf"discarded.cc:{self.line_of('discarded.cc', 'of the live')}\b")
        for text in "line in unused_large", "line of the unused":
            self.assertNotRegex(rows, rf"discarded.cc:{self.line_of('discarded.cc', text)}\b")
        result = self.dwstub("probe", "--at", "unused_213", "--", program, status=1)
        self.assertIn("no function 'unused_213' has code", result.stderr)

    def check(self, compiler, linker):
        for flags in DEBUG_FORMATS:
            with self.subTest(flags=flags):
                program = self.build(DISCARDED, "-O1", "-fPIE", "-pie", "-ffunction-sections",
                                     "-Wl,--gc-sections", f"-fuse-ld={linker}", *flags,
                                     *LLD_PATH, compiler=compiler)
                self.assert_only_live_copies_are_probed(program)
                self.assert_live_code_is_itself(program)
                self.assert_dead_code_is_absent(program)

    def test_gcc_with_bfd(self):
        self.check("g++", "bfd")

    def test_gcc_with_gold(self):
        self.check("g++", "gold")

    def test_gcc_with_lld(self):
        self.check("g++", "lld")

    def test_clang_with_bfd(self):
        self.check("clang++-19", "bfd")

    def test_clang_with_gold(self):
        self.check("clang++-19", "gold")

    def test_clang_with_lld(self):
        self.check("clang++-19", "lld")


@needs("x86")
class Admission(TestCase):
    def launch(self, *flags, stripped=False):
        self.program = self.build("places.c", "-O2", "-fPIE", "-pie", "-Wl,-z,notext", *flags)
        path = self.program
        if stripped:
            path = self.tmp / "stripped"
            self.run_program("strip", "-o", path, self.program)
        self.target = self.start(path)
        self.bias = int(self.target.ready[0], 16) - self.symbol(self.program, "with_data")

    def at(self, label, offset=0):
        return f"*{self.bias + self.symbol(self.program, label) + offset:#x}"

    def attempt(self, where, status):
        return self.dwstub("probe", "-p", self.target.pid, "--at", where, "--duration", "0.01",
                           "--allow-traps", status=status).stderr

    def refusal(self, where):
        return self.attempt(where, status=1)

    def assert_hit_once(self, *places):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--allow-traps",
                                  *[word for where in places for word in ("--at", where)])
        probe.stderr.expect(f"^Probing {len(places)} place")
        self.target.close_stdin()
        self.assertTrue(self.target.finish().stdout.endswith(RESULTS))
        self.assertEqual(len(probe.finish().stdout.splitlines()), len(places))

    def test_data_in_a_function_is_told_from_its_code(self):
        for flags in [], ["-m32"]:
            for stripped in False, True:
                with self.subTest(flags=flags, stripped=stripped):
                    self.launch(*flags, stripped=stripped)
                    self.assertIn("may be data", self.refusal(self.at("skipped")))
                    self.assertIn("may be data", self.refusal(self.at("table")))
                    self.assertIn("inside the instruction", self.refusal(self.at("after_load", 4)))
                    self.assertIn("shows a function", self.refusal(self.at("stray")))
                    self.assert_hit_once(self.at("after_data"), self.at("after_load"))

    def test_nothing_is_known_after_an_unknown_instruction(self):
        self.launch()
        self.assertIn("no known instruction leads", self.refusal(self.at("after_unknown")))
        self.attempt(self.at("unknown"), status=0)

    def test_a_case_of_a_switch_is_code_without_a_line_table(self):
        self.launch()
        line = self.line_of("places.c", "A case of the switch")
        rows = self.dwstub("lines", self.program).stdout.splitlines()
        address = next(int(row.split()[0], 16) for row in rows if f"places.c:{line}:" in row)
        self.launch(stripped=True)
        self.assert_hit_once(f"*{self.bias + address:#x}")

    def test_code_that_differs_from_the_file_is_refused(self):
        self.launch()
        self.assertIn("has changed it", self.refusal(self.at("constant")))
        self.assert_hit_once("rewritten")

    def test_a_restartable_sequence_is_refused(self):
        for flags in ([], ["-DBY_POINTER"], ["-m32"], ["-m32", "-DBY_POINTER"], ["-no-pie"],
                      ["-Wl,-z,pack-relative-relocs"], ["-fuse-ld=lld", "-DBY_POINTER", *LLD_PATH]):
            with self.subTest(flags=flags):
                self.launch(*flags)
                offset = self.symbol(self.program, "committed") - self.symbol(self.program,
                                                                              "restartable")
                nearby = f"restartable+{offset:#x}"
                for label in "store", "first", "commit":
                    self.assertRegex(self.refusal(self.at(label)),
                                     rf"\(rseq\).*use {re.escape(nearby)} instead")
                self.assertIn("holds data", self.refusal(self.at("signature")))
                self.attempt(self.at("handler"), status=0)
                self.assert_hit_once("restartable", nearby)


@needs("x86")
class Signatures(TestCase):
    def test_a_parameter_list_picks_one_overload_with_its_inlined_copies(self):
        expected = {"Box::operator[](int)": [1], "Box::operator[](long int)": [2],
                    "Box::operator()(int)": [3], "Box::operator>(int)": [4],
                    "take(const char *, int)": [5], "both(int)": [6, 8], "both(long)": [7],
                    "local(int)": [9, 11]}
        probes = [word for where in expected for word in ("--at", where, "--print", "k")]
        output = self.dwstub("probe", "--json", *probes, "--",
                             self.build("signatures.cc", "-O1")).stdout
        found = {}
        for hit in map(json.loads, output.splitlines()):
            found.setdefault(hit["at"], []).append(int(hit["values"][0]["value"]))
        self.assertEqual(found, expected)


class Editors(EditorCase):
    def test_a_refused_breakpoint_is_not_verified(self):
        editor = self.launch(self.build("places.c", "-O2"))
        editor.break_in("main")
        editor.run()
        inside, outside = editor.break_in("restartable+3", "restartable")
        self.assertEqual((inside["verified"], outside["verified"]), (False, True))
        self.assertIn("rseq", inside["message"])
