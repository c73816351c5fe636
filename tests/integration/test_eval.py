"""dwstub eval and monitor eval."""

import json
import random
import re

from harness import TestCase, needs
from schema import check_schema

SOURCES = ["expressions.c", "expressions_other.c"]


class EvalCase(TestCase):
    def start_program(self, *flags, compiler="gcc"):
        self.program = self.build(SOURCES, "-O0", *flags, compiler=compiler)
        self.target = self.start(self.program)

    def values(self, *arguments, **options):
        document = self.dwstub_json("eval", "-p", self.target.pid, *arguments, **options)
        check_schema(document, "eval")
        return document["values"]

    def scalars(self, *arguments):
        return [value.get("value", value["state"]) for value in self.values(*arguments)]

    def refusal(self, *arguments):
        result = self.dwstub("eval", "-p", self.target.pid, *arguments, status=1)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def assert_agrees_with_compiler(self):
        """The target has printed a line `expression TAB value` for each."""
        expected = dict(re.findall(r"^(.*)\t(.*)$", self.target.stdout.text, re.MULTILINE))
        self.assertGreater(len(expected), 40)

        def number(text):
            return int(text) if re.fullmatch(r"-?\d+", text) else float(text)

        found = self.scalars("--frame", "main", "--", *expected)
        self.assertEqual({text: number(value) for text, value in zip(expected, found)},
                         {text: number(value) for text, value in expected.items()})


class Arithmetic(EvalCase):
    def test_gcc(self):
        self.start_program()
        self.assert_agrees_with_compiler()

    def test_clang(self):
        self.start_program(compiler="clang-19")
        self.assert_agrees_with_compiler()

    @needs("m32")
    def test_32_bit(self):
        self.start_program("-m32")
        self.assert_agrees_with_compiler()

    def test_random_expressions(self):
        rng = random.Random(5)
        types = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned",
                 "long", "unsigned long", "long long", "unsigned long long", "_Bool"]

        def tree(depth):
            if depth == 0:
                return f"v{rng.randrange(len(types))}"
            a, b, c = (tree(rng.randrange(depth)) for _ in range(3))
            operator = rng.choice("+ - * & | ^ < <= > >= == != && ||".split())
            return rng.choice([
                f"{a} {operator} {b}", f"({a} {operator} {b})", f"{rng.choice('-~!')} {a}",
                f"({rng.choice(types)}){a}", f"({a} ? {b} : {c})",
                f"(({a}) {rng.choice(['<<', '>>'])} (({b}) & 15))",
                f"(({a}) {rng.choice('/%')} ((({b}) & 126) + 1))"])

        lines = ['#include <stdio.h>']
        lines += [f"volatile {name} v{i} = ({name}){rng.getrandbits(64)}ull;"
                  for i, name in enumerate(types)]
        lines.append("int main(void) {")
        for _ in range(300):
            text = f"(long long)({tree(4)})"
            lines.append(f'printf("%s\\t%lld\\n", "{text}", {text});')
        lines.append('puts("ready"); fflush(stdout); return getchar(); }')
        source = self.tmp / "random.c"
        source.write_text("\n".join(lines))
        self.target = self.start(self.build(str(source), "-O0", "-w", "-fwrapv"))
        self.assert_agrees_with_compiler()

    def test_undefined_operations_fail_but_spare_the_others(self):
        self.start_program()
        values = self.values("1 / (big - big)", "huge / -1", "huge % -1", "1 << 32", "ratio",
                             status=1)
        self.assertEqual([value["state"] for value in values], ["error"] * 4 + ["ok"])
        self.assertEqual(values[0]["reason"], "division by zero")


class Names(EvalCase):
    def second_thread(self):
        stack = self.dwstub_json("stack", "-p", self.target.pid)
        return stack["threads"][1]["tid"]

    def test_frames_and_threads(self):
        self.start_program()
        thread = "--thread", self.second_thread()
        self.assertEqual(self.scalars("per_thread"), ["10"])
        self.assertEqual(
            self.scalars(*thread, "--frame", "wait_here", "per_thread", "twin", "::twin", "calls",
                         "LOCAL_LIMIT + 0", "(cell)257", "sizeof cells", "cells[4]"),
            ["20", "42", "1", "2", "42", "1", "5", "42"])
        frames = self.dwstub_json("stack", "-p", self.target.pid, *thread)["threads"][0]["frames"]
        outer = max(i for i, frame in enumerate(frames) if frame.get("function") == "wait_here")
        self.assertEqual(self.scalars(*thread, "--frame", outer, "twin", "$pc"),
                         ["142", frames[outer]["pc"]])

    def test_statics_and_opaque_types(self):
        for flags in [], ["-flto"], ["-gsplit-dwarf"], ["-gdwarf-4", "-fdebug-types-section"]:
            with self.subTest(flags):
                self.start_program(*flags)
                self.assertEqual(
                    self.scalars("--frame", "main", "twin", "'expressions_other.c'::twin",
                                 "instance.secret", "hidden->secret", "sizeof(struct opaque)",
                                 "wait_here::calls", "(enum colour)5", "BLUE", "&main != 0"),
                    ["1", "2", "99", "99", "4", "2", "GREEN", "BLUE", "1"])

    def test_a_static_of_two_files_is_not_guessed(self):
        self.start_program()
        self.assertIn("'expressions_other.c'::twin", self.refusal("twin"))

    def test_without_debug_information(self):
        self.start_program("-g0")
        self.assertIn("cast it to its type", self.refusal("shared_total"))
        self.assertEqual(self.scalars("(int)shared_total", "(int)per_thread", "*(int *)&primes"),
                         ["1000", "10", "2"])

    def test_cxx(self):
        for compiler in "g++", "clang++-19":
            with self.subTest(compiler):
                self.target = self.start(self.build("expressions.cc", "-O0", compiler=compiler))
                self.assertEqual(
                    self.scalars("--frame", "Item::wait", "level", "::level", "shop::level",
                                 "price + code", "count * 2", "made", "shop::Item::limit",
                                 "shop::unnamed", "size == Size::large", "((Named *)this)->code",
                                 "((Item *)(Named *)&item)->price"),
                    ["2", "1", "2", "70", "16", "6", "12", "4", "1", "40", "30"])
                self.assertIn("did you mean 'shop::Item::made'", self.refusal("made"))


class GdbForms(EvalCase):
    def test_arrays_and_strings(self):
        self.start_program()
        some, label = self.values("cursor[0]@first.id + 2", "list->label")
        self.assertEqual([member["value"] for member in some["members"]], ["5", "7", "11"])
        self.assertEqual((some["name"], some["type"]), ("cursor[0]@first.id + 2", "int [3]"))
        self.assertEqual(label["string"], "head")
        self.assertEqual(
            self.scalars('$_streq(word, "hello")', '$_streq("hell", word)', "$_strlen(last.label)",
                         '$_streq((char *)0, "")', "nothing->id", "{int}cursor", "list != NULL"),
            ["1", "0", "4", "unreadable", "unreadable", "5", "1"])

    @needs("x86_64")
    def test_registers(self):
        self.start_program()
        self.assertEqual(self.scalars("$rip == $pc", "$rsp == $sp", "$edi == (int)$rdi",
                                      "sizeof $xmm0.v2_double[1]"), ["1", "1", "1", "8"])
        self.assertEqual(self.scalars("--frame", "main", "$rcx"), ["not-saved"])

    def test_as_people_type(self):
        self.start_program()
        self.assertEqual(self.scalars("first.id", "+", "last.id"), ["3"])
        self.assertEqual(self.scalars("-ratio", "-primes[0]", " byte\r\n", "0XfF"),
                         ["-2.5", "-2", "200", "255"])
        self.assertEqual(self.dwstub("eval", "-p", self.target.pid, "paint", "grid").stdout,
                         "paint = GREEN\ngrid = {{1, 2, 3}, {4, 5, 6}}\n")

    def test_values_belong_to_one_moment(self):
        self.target = self.start(self.build("churn.c"))
        difference, left = self.values("left - right", "left")
        self.assertIn(difference["value"], ("0", "1"))
        self.assertNotIn("live", left)


class Errors(EvalCase):
    def test_an_error_points_at_its_place(self):
        self.start_program()
        self.assertEqual(self.refusal("1 + list->lable"),
                         "dwstub: 'node_t' has no member 'lable'; did you mean 'label'?\n"
                         "  1 + list->lable\n"
                         "            ^\n")

    def test_messages(self):
        self.start_program()
        for text, message in {
            "primse": "did you mean 'primes'?",
            "(node_x *)list": "did you mean 'node_t'?",
            "$pcc": "did you mean '$pc'?",
            "(1 + 2": "expected ')' at the end",
            "1 +* ]": "expected an expression before ']'",
            "": "expected an expression",
            '"open': "never closed",
            "12ab": "not a number",
            "99999999999999999999": "does not fit",
            "big = 1": "cannot change the program",
            "big++": "cannot change the program",
            "other_twin()": "cannot call",
            "first + 1": "does not apply to 'node_t' and 'int'",
            "ratio % 2": "does not apply",
            "*(void *)list": "cast it first",
            "&1": "needs an object",
            'word == "hello"': "use $_streq",
            "node_t": "is a type",
            "big@entry": "needs an argument",
            "$retval": "only in a probe",
            "'nowhere.c'::twin": "no source file 'nowhere.c'",
            "(" * 5000 + "1" + ")" * 5000: "levels deep",
            "1" + "+1" * 5000: "levels deep",
            "1" + " " * 20000: "longer than",
        }.items():
            with self.subTest(text[:40]):
                self.assertIn(message, self.refusal(text))
        self.assertIn("has no frame 99", self.refusal("--frame", 99, "1"))
        self.assertIn("did you mean 'main'", self.refusal("--frame", "mian", "1"))
        self.assertRegex(self.refusal("thread + 1"), r"add --frame \d")


class Elsewhere(EvalCase):
    def test_monitor(self):
        self.start_program()
        stub = self.serve(attach=self.target.pid)
        output = self.gdb_batch(
            self.program, stub, "monitor eval --json list->id 'expressions.c'::twin \"1 + 2\"",
            "monitor eval word[0] == 'h' && $_streq(word, \"hello\")", "monitor eval primse",
            "monitor eval --help", "monitor eval -p 1 big")
        document = json.loads(re.search(r"^\{.*", output, re.MULTILINE)[0])
        self.assertEqual([value["value"] for value in document["values"]], ["1", "1", "3"])
        self.assert_in_order(output, r'"hello"\) = 1$', "did you mean 'primes'", r"^  \^$",
                             r"Usage: monitor eval \[--thread", "no symbol 'p'")

    @needs("local")
    def test_core(self):
        self.start_program()
        core = self.tmp / "core"
        self.gdb_batch(self.program, None, f"attach {self.target.pid}", f"gcore {core}")
        document = self.dwstub_json("eval", "--core", core, "list->next->id", "per_thread")
        self.assertEqual([value["value"] for value in document["values"]], ["2", "10"])
