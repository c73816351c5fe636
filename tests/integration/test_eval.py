"""dwstub eval and monitor eval."""

import json
import random
import re

from harness import PROGRAMS, TestCase, needs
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

    def texts(self, *arguments, status=0):
        output = self.dwstub("eval", "-p", self.target.pid, *arguments, status=status).stdout
        return dict(line.split(" = ", 1) for line in output.splitlines())

    def assert_texts(self, frame, expected, status=0):
        self.assertEqual(self.texts("--frame", frame, "--", *expected, status=status), expected)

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

    def test_a_float_that_does_not_fit_is_no_integer(self):
        self.start_program()
        self.assertEqual(
            [value.get("value") for value in self.values(
                "(long long)1e30", "(int)(0.0 / 0)", "(unsigned)-ratio", "(unsigned)-0.5",
                "(unsigned char)255.9", "(bool)1e30", status=1)],
            [None, None, None, "0", "255", "true"])

    def test_an_unknown_operand_gives_its_reason_to_the_result(self):
        self.start_program()
        values = self.values("(long)nothing->id", "!nothing->id", "primes[nothing->id]",
                             "1 + nothing->id", "nothing->id ? 1 : 2", "primes[0]@nothing->id",
                             "$_strlen(nothing->label)")
        self.assertEqual({value["state"] for value in values}, {"unreadable"})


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

    @needs("local")
    def test_variables_of_the_c_library(self):
        """The program has copies of some, and others are aliases without a location."""
        self.start_program("-g0")
        self.assertEqual(self.scalars("--frame", "main", "stdout->_fileno", "environ == __environ",
                                      '$_streq(program_invocation_short_name, "expressions")'),
                         ["1", "1", "1"])

    def library(self, name, source, *flags):
        path = self.tmp / f"{name}.c"
        path.write_text(source)
        return self.build(str(path), "-shared", "-fPIC", *flags, name=f"{name}.so")

    @needs("local")
    def test_a_static_is_not_taken_for_what_has_no_debug_information(self):
        private = self.library("private",
                               "static int retries = -1, spare = -2, lost = -3;"
                               "int retry(void) { return ++retries + ++spare + ++lost; }")
        exporter = self.library("exporter", "int retries = 42, twin = 43;", "-g0")
        libraries = "-Wl,--no-as-needed", private, exporter
        self.start_program(*libraries)
        self.assertEqual(self.scalars("--frame", "main", "(int)retries", "'private.c'::retries",
                                      "spare", "twin", "(int)'exporter.so'::twin"),
                         ["42", "-1", "-2", "1", "43"])

        self.start_program(*libraries, "-s")
        self.assertIn("write 'private.c'::lost", self.refusal("lost"))
        split = self.tmp / "split"
        self.run_program("gcc", "-g", "-gsplit-dwarf", *(PROGRAMS / name for name in SOURCES),
                         *libraries, "-pthread", "-o", split, cwd=self.tmp)
        for dwo in self.tmp.glob("*.dwo"):
            dwo.unlink()
        self.target = self.start(split)
        self.assertIn("write 'private.c'::lost", self.refusal("--frame", "main", "lost"))

        undescribed = self.build(SOURCES[1], "-g0", "-c")
        self.target = self.start(self.build(SOURCES[0], undescribed))
        self.assertIn("not all have debug information", self.refusal("twin"))
        self.assertEqual(self.scalars("'expressions.c'::twin"), ["1"])

    def test_an_opaque_struct_of_two_files_is_not_guessed(self):
        other, user = self.tmp / "other.c", self.tmp / "user.c"
        other.write_text("struct opaque { char secret[9]; } unrelated;")
        user.write_text("char bytes[9]; struct opaque *handle = (void *)bytes;")
        self.target = self.start(self.build([str(other), str(user), *SOURCES]))
        self.assertIn("not in one way", self.refusal("handle->secret"))

    @needs("local")
    def test_nor_is_one_of_two_libraries(self):
        libraries = []
        for size in 8, 9:
            source = self.tmp / f"library{size}.c"
            source.write_text(f"struct shut {{ char secret[{size}]; }} unrelated{size};")
            libraries.append(self.build(str(source), "-shared", "-fPIC"))
        user = self.tmp / "user.c"
        user.write_text("char bytes[9]; struct shut *handle = (void *)bytes;")
        self.target = self.start(self.build([str(user), *SOURCES], "-Wl,--no-as-needed",
                                            *libraries))
        self.assertIn("not in one way", self.refusal("handle->secret"))

    @needs("local")
    def test_nor_is_a_namesake_of_what_a_library_hands_out(self):
        giver = self.library("libgiver", "char bytes[9]; void *give(void) { return bytes; }")
        namesake, user = self.tmp / "namesake.c", self.tmp / "user.c"
        namesake.write_text("struct shut { int secret; } unrelated;")
        user.write_text("""struct shut *give(void), *handle;
            __attribute__((constructor)) static void take(void) { handle = give(); }""")
        self.target = self.start(self.build([str(namesake), str(user), *SOURCES], giver))
        self.assertIn("does not define", self.refusal("handle->secret"))

    @needs("local")
    def test_a_library_defines_it_only_if_it_hands_it_out(self):
        library = self.library("libshut", """struct shut { int secret; } own = { 7 };
            struct given { int secret; } gift = { 8 };
            struct given *give(void) { return &gift; }""")
        user = self.tmp / "user.c"
        user.write_text("""char bytes[9]; struct shut *handle = (void *)bytes;
            struct given *give(void), *taken;
            __attribute__((constructor)) static void take(void) { taken = give(); }""")
        self.target = self.start(self.build([str(user), *SOURCES], library))
        self.assertIn("does not define", self.refusal("handle->secret"))
        self.assertEqual(self.scalars("taken->secret"), ["8"])

    def test_a_local_is_marked_until_it_is_declared(self):
        self.target = self.start(self.build(["known/undeclared.c", "known/stage.c"], "-O0"))
        thread = "--thread", self.second_thread(), "--frame", "before"
        self.assertEqual([value.get("undeclared") for value in
                          self.values(*thread, "total", "total + 1", "pair", "price")],
                         [True, True, True, None])
        self.assertRegex(self.texts(*thread, "total")["total"], r"^<not declared yet> -?\d+$")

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

    def test_cxx_classes_and_templates(self):
        for compiler in "g++", "clang++-19":
            with self.subTest(compiler):
                self.target = self.start(self.build("expressions.cc", "-O0", compiler=compiler))
                self.assert_texts("Item::wait", {"tax": "20", "::tax": "1", "this->made": "6",
                                                 "((shop::Named *)this)->code": "40"})
                self.assert_texts("main", {
                    "item.tax": "20", "item.limit": "12", "item.EACH": "EACH",
                    "shop::Item::tax": "20", "Item::made": "6", "::level": "1",
                    "bottom.depth": "3", "bottom.Top::depth": "1", "((Right)bottom).side": "2",
                    "((Right &)bottom).side": "2", "(Top)bottom": "{depth = 1}",
                    "static_cast<Right *>(&bottom)->side": "2",
                    "(::Named *)&named == &named": "1", "((shop::Named *)&named)->code": "40",
                    "Box<char*,2>::boxes": "2", "Box<Box<char *, 2>, 3>::boxes": "3",
                    "sizeof(Box<Box<char*,2>,3>) / sizeof(char *)": "6",
                    "nested.elements[0].boxes": "2", "::level < count > 0": "1"})
                self.assertIn("::level or shop::level", self.refusal("--frame", "main", "level"))
                self.assertIn("p->Base::member", self.refusal("(Top *)&bottom"))
                self.assertIn("has no base class 'Item'", self.refusal("bottom.Item::price"))
                self.assertIn("did you mean 'shop::Priced::tax'", self.refusal("Priced::tax"))

    def test_standard_types_that_the_program_lacks(self):
        self.target = self.start(self.build("three_ways.c", "-static"))
        self.assertEqual(self.scalars("(uint8_t)-1 + 0", "(int16_t)65535", "sizeof(uint64_t)"),
                         ["255", "-1", "8"])


@needs("local")
class Containers(EvalCase):
    def start_cxx(self, compiler="g++", *flags):
        self.target = self.start(self.build("containers.cc", "-O0", "-std=c++17", *flags,
                                            compiler=compiler))

    def test_cxx(self):
        for build in ["g++"], ["clang++-19", "-fstandalone-debug"]:
            with self.subTest(build):
                self.start_cxx(*build)
                self.assert_texts("greet", {
                    "brief": '"hi"', "with_nul": r'"a\000b"', "view": '"view"', "none": "{}",
                    "lengthy": f'"{"x" * 200}"...', "names": '{"ann", "bob"}',
                    "three": "{4, 5, 6}", "unshared": "0x0", "lookalike": "{only = 9}",
                    "points[1]": "{x = 5, y = 6}", "*owned": "{x = 7, y = 8}", "shared->y": "4",
                    "three[2]": "6", "many[99999]": "7", "who[2]": "110 'n'", "*freed": "109 'm'",
                    "points.size()": "2", "(&who)->length()": "36", "none.size()": "0",
                    '$_streq(names[1], "bob")': "1", '$_streq(with_nul, "a")': "0",
                    "$_streq(brief, brief)": "1", "$_strlen(lengthy)": "5000",
                    "owned && !unshared": "1", "nullptr != shared": "1", "sizeof(!shared)": "1",
                    "unshared ? 1 : 2": "2", "sizeof(std::vector<int>) / sizeof(int *)": "3",
                    "((std::vector<std::string> *)&names)->size()": "2",
                    "((Point *)shared)->x": "3", "brief._M_string_length": "2"})

    def test_what_is_not_there_is_not_made_up(self):
        self.start_cxx()
        damaged = "(*(std::vector<int, std::allocator<int>> *)backwards)"
        beyond = "<error: there is no such element: the length is {}>".format
        self.assert_texts("greet", {
            "points[2].x": beyond(2), "three[-1]": beyond(3), "*none": beyond(0),
            damaged + ".size()": "<error: it is damaged, or not constructed yet>"}, status=1)
        for shown in self.texts("--raw", damaged, "bits").values():
            self.assertIn("_M_finish = ", shown)
        self.assertIn("does not apply", self.refusal("lookalike[0]"))
        self.assertIn("does not know the length", self.refusal("shared.size()"))
        self.assertIn("no member 'z'", self.refusal("shared->z"))
        self.assertIn("cannot call the operator->", self.refusal("indirect->x"))
        self.assertEqual(self.scalars("indirect.x", "(&indirect)->x"), ["1", "1"])

    def test_json_adds_to_the_members(self):
        self.start_cxx()
        text, vector, pointer = self.values("with_nul", "many", "shared")
        self.assertEqual(text["string"], "a\0b")
        self.assertIn("_M_string_length", [member.get("name") for member in text["members"]])
        contents = vector["contents"]
        self.assertEqual((contents["type"], contents["truncated"]), ("int [100000]", True))
        self.assertEqual([member["value"] for member in contents["members"]], ["7"] * 200)
        self.assertEqual(pointer["contents"]["value"], self.scalars("&*shared")[0])

    def test_rust(self):
        self.target = self.start(self.build("containers.rs", "-Adead_code", compiler="rustc"))
        self.assert_texts("hold", {
            "name": '"né"', "numbers": "[1, -2, 3]", "slice": "[10, 20]", "empty": "[]",
            "numbers[1]": "-2", "slice.len()": "2", '$_streq(name, "né")': "1", "pair.0": "-1",
            "pair.1.1": "2.5", "shapes[0].Circle.radius": "9", "shapes[1].Rectangle.1": "3",
            "shapes[1].Circle.radius": "<error: this value has no such member>"}, status=1)


@needs("local")
class OtherLanguages(EvalCase):
    """test_truth.py has what Rust itself computes."""

    def test_what_rust_would_not_compute_is_an_error(self):
        self.target = self.start(self.build("containers.rs", "-Adead_code", compiler="rustc"))
        no_fit = "<error: the number does not fit in '{}'>".format
        self.assert_texts("hold", {
            "pair.0 - 128": no_fit("i8"), "pair.0 * 100 * 2": no_fit("i8"),
            "slice[0] - 11": no_fit("u32"), "-slice[0]": no_fit("u32"),
            "pair.0 < slice[0]": no_fit("unsigned int"), "*slice": "[10, 20]",
            "shapes[2]": "<error: there is no such element: the length is 2>",
            '!$_streq(name, "né")': "false", r'name == "n\u{e9}"': "true", "b'a' + 1": "98",
            r"'\u{301}' as u32": "769", "r#slice[0]": "10", r'$_strlen(r"\n")': "2"}, status=1)
        for text in "*shapes", "shapes + 1", "300u8", r'"\u{d800}"', "b'é'":
            self.refusal("--frame", "hold", text)

    def test_a_static_keeps_its_language_in_a_frame_of_c(self):
        self.target = self.start(self.build("containers.rs", "-Adead_code", compiler="rustc"))
        self.assertEqual(self.scalars("containers::FLAGS & 4 == 4", "!containers::FLAGS"),
                         ["true", "249"])

    def test_an_unknown_precedence_is_refused(self):
        """The C program's debug information is made to say that it is in Modula-3."""
        assembly = self.build(SOURCES[0], "-O0", "-S", "-dA").read_text()
        relabelled = self.tmp / "relabelled.s"
        relabelled.write_text(re.sub(r"0x\w+(\s+\S+ DW_AT_language)", r"0x17\1", assembly))
        self.target = self.start(self.build([str(relabelled), SOURCES[1]]))
        self.assertIn("add parentheses", self.refusal("--frame", "main", "byte & 8 == 8"))
        self.assertEqual(self.scalars("--frame", "main", "(byte & 8) == 8"), ["true"])


class GdbForms(EvalCase):
    def test_wide_literals(self):
        self.start_program()
        self.assert_texts("main", {
            'L"é"': '"é"', 'sizeof(u"a😀")': "8", 'u"😀"[1] + 0': "56832", 'sizeof(u8"é")': "3",
            "'é'": "233 'é'", r"L'\x1234' + 0": "4660", r'$_streq(U"\u00e9", "é")': "1"})
        self.assertIn("one character", self.refusal("u'😀'"))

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

    @needs("x86_64")
    def test_a_synthetic_pointer_can_be_used_but_has_no_address(self):
        self.target = self.start(self.build("three_ways.c", "-O2"))
        self.assertEqual(
            self.scalars("--frame", "report", "pointer != 0", "0 == pointer", "*(pointer + 1 - 1)",
                         "*(short *)pointer", "(long)pointer", "pointer == &stacked"),
            ["1", "0", "33", "33", "optimized-out", "optimized-out"])

    def test_hexadecimal(self):
        self.start_program()
        self.assert_texts("main", {
            "/x big": "0xee6b2800", "/x tiny": "0x9c", "/x last.negative": "0x1d",
            "/x ratio": "2.5", "/x word[0]@2": "{0x68, 0x65}", "/x grid[1]": "{0x4, 0x5, 0x6}",
            "/x (unsigned __int128)byte << 64 | 1": "0xc80000000000000001"})
        self.assertEqual(self.texts("/x", "byte"), {"/x byte": "0xc8"})
        self.assertEqual(self.scalars("/x byte"), ["200"])
        self.assertIn("the only formats are /x", self.refusal("/t byte"))

    def test_a_short_string_in_a_long_array_is_not_called_cut(self):
        self.start_program()
        self.assertEqual(self.texts("roomy"), {"roomy": '"short"'})

    def test_counts_after_at(self):
        self.start_program()
        values = self.values("primes[0]@0", "primes[0]@(1LL << 62)", "((long)big)@2", status=1)
        self.assertEqual([value["reason"] for value in values],
                         ["the count after @ must be 1 or more",
                          "the array would be larger than memory", "@ needs an object in memory"])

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
            "~ratio": "does not apply to 'double'",
            "(int)first": "cannot cast 'node_t' to 'int'",
            "(long char)1": "do not name a type",
            "first ? 1 : 2": "neither true nor false",
            "flag ? first : 2": "unlike types",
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

    @needs("local")
    def test_core_of_a_crash_in_another_thread(self):
        program, core = self.build("edited.c", "-O0"), self.tmp / "core"
        self.gdb_batch(program, None, "run thread-crash", f"gcore {core}")
        hint = self.dwstub("eval", "--core", core, "--frame", "inspect", "list", status=1).stderr
        thread = re.search(r"add --thread (\d+)", hint)[1]
        self.assertEqual(self.dwstub("eval", "--core", core, "--thread", thread, "list").stdout,
                         "list = 0x8\n")
