"""Variables with known values, built in many ways: dwstub may call one unknown only if gdb cannot
get it right either, and must never give another value. DWSTUB_FULL_MATRIX=1 tries every variant at
every optimisation level."""

import itertools
import json
import os
import re

from editor import EditorCase
from harness import TestCase, needs
from harness.paths import PROGRAMS
from harness.values import frame_leaves, nearest_leaf, same_as_gdb

GDB_STACKS = PROGRAMS.parent / "oracle/gdb_stacks.py"
C_SOURCES = ["known/types.c", "known/optimized.c", "known/stage.c"]
LEVELS = ["-O0", "-O2", "-O3", "-Os"]
VARIANTS = {
    "m32": ["-m32"],
    "dwarf2": ["-gdwarf-2"],
    "dwarf4": ["-gdwarf-4"],
    "dwarf64": ["-gdwarf64"],
    "split4": ["-gdwarf-4", "-gsplit-dwarf"],
    "split5": ["-gsplit-dwarf"],
    "compressed_static": ["-gz", "-static"],
    "lto": ["-flto"],
}


def known_values(sources):
    """Yields (function, path, text) from the comments that known/known.h describes."""
    for source in sources:
        text = (PROGRAMS / source).read_text()
        for function, facts in re.findall(r"^// known (\S+): (.*)", text, re.MULTILINE):
            for path, value in (fact.split(" = ") for fact in facts.split("; ")):
                yield function, path + (value[0] if value[0] in '"<' else ""), value


def innermost_frames(document):
    """{function: its table of leaves}"""
    return {frame.get("function"): frame_leaves(frame)
            for thread in document["threads"] for frame in reversed(thread["frames"])}


class KnownValues(TestCase):
    def gdb_frames(self, program, target, functions):
        output = self.gdb_batch(
            program, None, f"source {GDB_STACKS}", f"python print_stacks({functions!r})", "detach",
            before=["set debug-file-directory", f"attach {target.pid}"])
        return innermost_frames(json.loads(re.search(r"^stacks: (.*)", output, re.MULTILINE)[1]))

    def check(self, sources, compiler, *flags, without=()):
        program = self.build(sources, *flags, compiler=compiler)
        target = self.start(program)
        ours = innermost_frames(self.dwstub_json("stack", "--locals", "-p", target.pid))
        wrong, unknown, right = [], [], 0
        for function, path, expected in known_values(sources):
            if function in without:
                continue
            text, value = nearest_leaf(ours.get(function, {}), path) or (None, {})
            if value.get("undeclared"):
                text = "undeclared"
            if value.get("state") == "not-saved" and compiler != "gcc":
                continue  # gdb shows what the register holds now, which may be right by chance.
            if text is None and value.get("state") != "error":
                unknown.append((function, path, expected, value.get("reason")))
            elif text != expected:
                wrong.append(f"{function}: {path} is {expected}, not {text or value['reason']}")
            right += text == expected
        self.assertFalse(wrong)
        self.assertGreater(right, len(unknown) // 2)
        # In the guest gdb is no yardstick: it does not come to the end of an ARM stack in libc.
        if unknown and "local" in self.machine.features:
            theirs = self.gdb_frames(program, target, {fact[0] for fact in unknown})
            missed = [(function, path, why) for function, path, expected, why in unknown
                      if same_as_gdb(expected, theirs.get(function, {}).get(path, [None])[0])]
            self.assertFalse(missed)

    def test_locals_before_their_declarations(self):
        sources = ["known/undeclared.c", "known/stage.c"]
        for compiler in "gcc", "clang-19":
            self.check(sources, compiler, "-O0")
        if "local" in self.machine.features:  # g++ gives these the line on which they end.
            self.check(sources, "g++", "-O0", without={"after_a_sum", "in_a_list"})

    def test_cxx_gcc(self):
        self.check(["known/classes.cc", "known/stage.c"], "gcc", "-O0", "-lstdc++")

    def test_cxx_gcc_optimized_with_type_units(self):
        self.check(["known/classes.cc", "known/stage.c"], "gcc", "-O2", "-fdebug-types-section",
                   "-gdwarf-4", "-lstdc++")

    def test_cxx_clang(self):
        self.check(["known/classes.cc", "known/stage.c"], "clang-19", "-O2", "-lstdc++")

    @needs("local", "x86_64")
    def test_rare_types(self):
        for compiler in "gcc", "clang-19":
            self.check(["known/rare_types.cc", "known/stage.c"], compiler, "-O0")

    @needs("local")
    def test_rust(self):
        self.check(["known/enums.rs"], "rustc")


class Undeclared(EditorCase):
    SOURCES = ["known/undeclared.c", "known/stage.c"]

    def place(self):
        return self.line_of(self.SOURCES[0], "int total = price * 3") - 1

    def test_an_editor_shows_the_mark(self):
        editor = self.launch(self.build(self.SOURCES, "-O0"))
        editor.break_at(self.SOURCES[0], self.place())
        editor.run()
        values = editor.values(editor.scope("Locals"))
        self.assertEqual(values["price"], "12")
        self.assertIn("<not declared yet>", values["total"])

    def test_a_condition_does_not_rest_on_one(self):
        result = self.dwstub("probe", "--at", f"undeclared.c:{self.place()}", "--if", "total || 1",
                             "--", self.build(self.SOURCES, "-O0"), status=None)
        self.assertEqual(result.stdout, "ready\n")
        self.assertIn("declaration has not been reached", result.stderr)


class ReturnValues(TestCase):
    def check(self, compiler, *flags, source="known/returns.c"):
        facts = list(known_values([source]))
        places = [word for function in {fact[0] for fact in facts}
                  for word in ("--at", f"{function}%return", "--print", "$retval")]
        output = self.dwstub("probe", "--json", *places, "--",
                             self.build(source, "-O0", *flags, compiler=compiler)).stdout
        hits = {hit["at"]: frame_leaves({"variables": hit["values"]})
                for hit in map(json.loads, output.splitlines())}
        for function, path, expected in facts:
            text, _ = nearest_leaf(hits[f"{function}%return"], path)
            if text or not function.startswith("large") or "x86" in self.machine.features:
                self.assertEqual(text, expected, f"{function}: {path}")

    def test_gcc(self):
        self.check("gcc")

    def test_clang(self):
        self.check("clang-19")

    @needs("local")
    def test_cxx(self):
        for compiler in "g++", "clang++-19":
            self.check(compiler, "-std=c++17", source="known/returns.cc")

    @needs("local")
    def test_without_a_type_the_result_is_unknown_and_not_void(self):
        assembly = self.build("known/returns.c", "-g0", "-S", name="returns.s")
        for function, program in [
                ("small", self.build(str(assembly))),
                ("small", self.build("known/returns.c", "-g1")),
                ("enums::show", self.build("known/enums.rs", "-Cdebuginfo=1", compiler="rustc"))]:
            place = f"{function}%return"
            output = self.dwstub("probe", "--json", "--at", place, "--", program).stdout
            result = json.loads(output[output.index("{"):].splitlines()[0])["values"][0]
            self.assertIn("does not say what the function returns", result["reason"])

    @needs("m32")
    def test_m32(self):
        self.check("gcc", "-m32")


def add_c_test(compiler, name, flags):
    if compiler == "clang-19" and "-flto" in flags:
        flags = [*flags, "-fuse-ld=lld-19"]

    def test(self):
        self.check(C_SOURCES, compiler, *flags)
    if len(flags) > 1:
        test = needs("m32" if "-m32" in flags else "local")(test)
    setattr(KnownValues, f"test_{compiler.split('-')[0]}_{name}", test)


for compiler, level in itertools.product(["gcc", "clang-19"], LEVELS):
    add_c_test(compiler, level[1:], [level])
    if level == "-O2" or os.environ.get("DWSTUB_FULL_MATRIX"):
        for variant, options in VARIANTS.items():
            add_c_test(compiler, f"{level[1:]}_{variant}", [level, *options])
