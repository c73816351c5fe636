"""Programs that print their own truth, which tests/programs/truth/truth.h describes. dwstub must
give the same value at the same place, or say that it cannot."""

import json
import os
import re
from collections import defaultdict
from unittest import mock

from harness import TestCase, needs


def written(value):
    """A VALUE as Rust would print it; None unless all of it is stated as fact."""
    if value["state"] != "ok" or value.get("undeclared"):
        return None
    if "value" in value:
        return value["value"]
    [variant] = value["members"]
    fields = [written(field) for field in variant.get("members", [])]
    if variant["state"] != "ok" or None in fields:
        return None
    return variant["name"] + (f"({', '.join(fields)})" if fields else "")


@needs("local")
@mock.patch.dict(os.environ, RUSTC_BOOTSTRAP="1")
class Truth(TestCase):
    def probe(self, program, facts):
        """{(place, expression): its value at each hit}, without those that are refused."""
        asked = list(facts)
        while True:
            places = defaultdict(list)
            for place, text in asked:
                places[place] += ["--print", text]
            words = [word for place in places for word in ("--at", place, *places[place])]
            result = self.dwstub("probe", "--json", *words, "--", program, status=None)
            if result.status == 0:
                break
            print(result.stderr)
            refused = re.search(r"(\S+:\d+|\w+%return)\b.*\n  (.*)\n *\^", result.stderr)
            self.assertTrue(refused, result.stderr)
            asked.remove(refused.groups())
        seen = defaultdict(list)
        for hit in map(json.loads, re.findall(r"^\{.*", result.stdout, re.MULTILINE)):
            for value in hit["values"]:
                seen[hit["at"], value["name"]].append(written(value))
        return seen

    def check(self, sources, compiler, level, *flags):
        def build(level):
            return self.build([f"truth/{source}" for source in sources], level, *flags,
                              compiler=compiler)

        unoptimized = "-Copt-level=0" if compiler == "rustc" else "-O0"
        facts, optional = defaultdict(list), set()
        for line in self.run_program(build(unoptimized)).stdout.splitlines():
            place, text, value, duty = line.split("\t")
            facts[place, text].append(value)
            if duty == "may":
                optional.add((place, text))

        seen = self.probe(build(level), facts)
        wrong = {fact: f"{seen[fact]}, not {truths}" for fact, truths in facts.items()
                 if any(seen[fact]) and (len(seen[fact]) != len(truths) or any(
                     value not in (None, truth) for value, truth in zip(seen[fact], truths)))}
        unknown = {fact for fact in facts.keys() - optional if seen[fact] != facts[fact]}
        print(len(facts), "facts; unknown:", sorted(unknown))
        self.assertFalse(wrong)
        self.assertLessEqual(len(unknown), 0 if level == unoptimized else len(facts) // 2)

    def test_c_gcc_O0(self):
        self.check(["values.c", "other.c"], "gcc", "-O0")

    def test_c_gcc_O2(self):
        self.check(["values.c", "other.c"], "gcc", "-O2")

    def test_c_clang_O0(self):
        self.check(["values.c", "other.c"], "clang-19", "-O0")

    def test_c_clang_O2(self):
        self.check(["values.c", "other.c"], "clang-19", "-O2")

    def test_cxx_gcc_O0(self):
        self.check(["names.cc"], "g++", "-O0", "-std=c++17")

    def test_cxx_gcc_O2(self):
        self.check(["names.cc"], "g++", "-O2", "-std=c++17")

    def test_cxx_clang_O0(self):
        self.check(["names.cc"], "clang++-19", "-O0", "-std=c++17")

    def test_cxx_clang_O2(self):
        self.check(["names.cc"], "clang++-19", "-O2", "-std=c++17")

    def test_rust_O0(self):
        self.check(["operators.rs"], "rustc", "-Copt-level=0")

    def test_rust_O2(self):
        self.check(["operators.rs"], "rustc", "-Copt-level=2")
