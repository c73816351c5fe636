"""Locations that a compiler gets wrong: the value is the program's, or is unknown."""

import json
import os
import random

from generated_calls import C, GO, RUST, Program
from harness import TestCase, needs


def known_scalars(value, path):
    if value["state"] != "ok":
        return {}
    if value["type"] == "struct string" and "string" not in value:  # Go has kept only a part.
        return {}
    if "string" in value or "value" in value:
        return {path: value.get("string", value.get("value"))}
    return {inner: text for member in value["members"]
            for inner, text in known_scalars(member, f"{path}.{member['name']}").items()}


@needs("local")
class Misplaced(TestCase):
    def look(self, program, places):
        """For each place, what is known of the arguments there."""
        reports = self.tmp / "reports"
        reports.unlink(missing_ok=True)
        self.dwstub("probe", "--json", "--output", reports,
                    *(word for place in places for word in ("--at", place)), "--", program)
        return {hit["at"]: {path: text for value in hit["values"]
                            for path, text in known_scalars(value, value["name"]).items()}
                for hit in map(json.loads, reports.read_text().splitlines())}

    def check(self, language, build, least_known):
        """DWSTUB_TEST_TURNS gives more programs."""
        for seed in range(2, 2 + int(os.environ.get("DWSTUB_TEST_TURNS", 1))):
            program = Program(language, random.Random(seed), function_count=60)
            source = self.tmp / program.name
            source.write_text(program.text)
            found = self.look(build(source), program.truths)
            self.assertEqual(found.keys(), program.truths.keys())
            for place, known in found.items():
                self.assertEqual(known, {path: program.truths[place][path] for path in known},
                                 f"{place}, seed {seed}")
            self.assertGreater(sum(map(len, found.values())),
                               least_known * sum(map(len, program.truths.values())))

    def check_c(self, compiler, *flags):
        self.check(C, lambda source: self.compile(source, compiler, *flags), 0.1)

    def compile(self, source, *command):
        self.run_program(*command, "-g", "-o", self.tmp / "calls", source, timeout=300)
        return self.tmp / "calls"

    def test_gcc(self):
        self.check_c("gcc", "-O2")

    def test_gcc_with_lto(self):
        self.check_c("gcc", "-O3", "-flto")

    def test_clang(self):
        self.check_c("clang-19", "-O2")

    def test_go(self):
        self.check(GO, self.build_go, 0.2)

    def test_unoptimised_go(self):
        self.check(GO, lambda source: self.build_go(source, "-gcflags=-N -l"), 0.7)

    def test_rust(self):
        self.check(RUST, lambda source: self.compile(source, "rustc", "-O"), 0.4)

    def test_rust_s_own_convention_and_c_s(self):
        found = self.look(self.build("misplaced.rs", "-O", compiler="rustc"),
                          ["take_many", "take_as_c"])
        self.assertEqual(found["take_many"]["first.__2"], "3")
        self.assertIn(found["take_many"].get("last.__2"), ["6", None])
        self.assertEqual(list(found["take_as_c"].values()), ["1", "8", "9"])

    def test_a_float_without_a_prototype(self):
        for flags in ["-O0"], ["-O2"], ["-O2", "-flto"]:
            found = self.look(self.build("misplaced.c", *flags), ["take", "take_plainly"])
            self.assertIn(found["take"], [{"promoted": "1.5"}] + [{}] * ("-O0" not in flags))
            self.assertEqual(found["take_plainly"], {"plain": "2.5"})

    def test_arguments_that_are_stored_late(self):
        truths = {"area": {"corner.x": "6", "corner.y": "7", "corner.z": "8"},
                  "foreign": {"left": "6", "right": "7"},
                  "scheduled": {"first.flag": "true", "first.count": "6", "late": "6"},
                  f"stored_late.c:{self.line_of('stored_late.c', 'narrowed')}":
                      {"both.flag": "true", "both.count": "6"}}
        for compiler, *flags in (("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2", "-flto"),
                                 ("gcc", "-O0", "-fsanitize=address"), ("clang-19", "-O2"),
                                 ("clang-19", "-O0", "-fsanitize=safe-stack")):
            with self.subTest(compiler=compiler, flags=flags):
                found = self.look(self.build("stored_late.c", *flags, compiler=compiler), truths)
                for place, truth in truths.items():
                    self.assertEqual(found[place], {path: truth[path] for path in found[place]})
                if compiler == "gcc":
                    self.assertEqual(found["area"], truths["area"])

    def test_an_argument_that_go_has_moved_to_the_heap(self):
        program = self.build_go("escaping.go", "-gcflags=-N -l")
        line = f"escaping.go:{self.line_of('escaping.go', '// moved')}"
        output = self.dwstub("probe", "--at", "main.increase", "--at", line, "--print", "n",
                             "--print", "*'&n'", "--", program).stdout
        self.assert_in_order(output, "n = 41, ~r0 = <", r"n = <optimized out>, \*'&n' = 42")

    def test_results_that_compilers_place_differently(self):
        truths = {"method": "{pointer = &Shape::side}", "flexible": "{first = 7,",
                  "gap": "{first = 1.5, second = 7}", "constrained": "<table>}",
                  "defaulted": "<table>}"}
        for compiler, *flags in (("g++",), ("g++", "-gdwarf-4", "-gstrict-dwarf"), ("clang++-19",),
                                 ("g++", "-fpcc-struct-return")):
            program = self.build("odd_results.cc", "-O0", "-std=c++20", *flags, compiler=compiler)
            lines = self.dwstub("probe", *(word for name in truths
                                           for word in ("--at", f"::{name}%return")),
                                "--", program).stdout.splitlines()
            with self.subTest(compiler=compiler, flags=flags):
                for (name, truth), line in zip(truths.items(), lines, strict=True):
                    if "$retval = <" not in line or (name == "method" and not flags):
                        self.assertIn(truth, line)
