"""The standard libraries' types and dynamic types, against what programs say of themselves."""

import json
import os
import re
import shutil

from harness import TestCase, needs, time_limit
from schema import check_schema

SHOWN = 200
LIBCXX = "clang++-19", "-stdlib=libc++"
RUSTCS = [*filter(None, (shutil.which("rustc", path=path) for path in os.get_exec_path()))]
FULL = os.environ.get("DWSTUB_FULL_MATRIX")


def plain(value):
    """A VALUE as the data that it stands for."""
    assert value["state"] == "ok", value
    if "key" in value:
        return [plain(value["key"]), plain({k: v for k, v in value.items() if k != "key"})]
    if "string" in value:
        return value["string"]
    if "contents" in value:
        return plain(value["contents"])
    if "value" in value:
        return json.loads(value["value"])
    if value.get("summary") == "nullopt":
        return None
    if all(member["name"].startswith("[") for member in value["members"]):
        return [plain(member) for member in value["members"]]
    return {member["name"]: plain(member) for member in value["members"]}


class PrinterCase(TestCase):
    def run_target(self, source, compiler, *flags):
        self.program = self.build(f"library/{source}", *flags, compiler=compiler)
        self.target = self.start(self.program)
        return dict(re.findall(r"^(.*)\t(.*)$", self.target.stdout.text, re.MULTILINE))

    def evaluate(self, *arguments, **options):
        return self.dwstub("eval", "-p", self.target.pid, *arguments, **options)

    def values(self, *arguments, **options):
        document = json.loads(self.evaluate("--json", *arguments, **options).stdout)
        return document.get("values") or [value for [value] in document["rows"]]

    def texts(self, expressions, *options, status=0):
        output = self.evaluate(*options, "--", *expressions, status=status).stdout
        lines = output.splitlines()
        return {text: re.sub("0x[0-9a-f]{6,}", "0xN", line.removeprefix(text + " = "))
                for text, line in zip(expressions, lines, strict=True)}

    def assert_texts(self, expected, *options, status=0):
        self.assertEqual(self.texts(expected, *options, status=status), expected)


class Cxx(PrinterCase):
    def check(self, compiler, *flags):
        facts = self.run_target("standard.cc", compiler, "-std=c++20", *flags)
        self.assertGreater(len(facts), 140)
        for (text, truth), value in zip(facts.items(), self.values("--frame", "main", *facts)):
            with self.subTest(text):
                truth = json.loads(truth)
                if isinstance(truth, list) and "tuple" not in text:
                    self.assertEqual(value["size"], len(truth))
                self.assertEqual(plain(value), truth[:SHOWN] if isinstance(truth, list) else truth)
        for name in "deque", "forward", "map", "hashed_multimap", "bits":
            rows = [plain(row) for row in self.values("--each", f"x : {name}[2]", "x")]
            self.assertEqual([list(row.values()) if "map" in name else row for row in rows],
                             json.loads(facts[f"{name}[2]"]))
        self.assert_texts({
            "map[1]": '{["key0"] = {x = 0, y = 0}, ["key1"] = {x = 1, y = 7919}, '
                      '["key2"] = {x = 2, y = 5831}}',
            "tuple": '{[0] = 1, [1] = "two", [2] = {x = 3, y = 4}}', "none": "nullopt",
            "pair": "{first = 1, second = 2.5}", "delay": "1500ms", "frames": "7[1/30]s",
            "shared": "0xN (use count 2, weak count 1)", "no_unique": "0x0",
            "variant[1][1]": '"two"', "holds_none": "{nullopt}", "holds_that": "{{nullopt}}",
            "expired": "expired (use count 0, weak count 1)", 'names[0] == "ann"': "true",
            'names[0] != text[1]': "true", "/x list[1]": "{0x0, 0x1eef, 0x16c7}",
            "*none": "<error: it holds no value>", 'map[1]["key"]': "<error: there is no such key>",
            "variant[0][1]": "<error: this value has no such member>",
            "list[1][3]": "<error: there is no such element: the length is 3>",
            "forward[1][-1]": "<error: there is no such element: the length is 3>"}, status=1)

    def test_gcc_O0(self):
        self.check("g++", "-O0")
        check_schema({"schema": 1, "values": self.values("map[1]", "shared", "some", "tuple")},
                     "eval")
        for raw in ["--raw", "some"], ["/r some"]:
            self.assertIn("_M_engaged = true", self.evaluate(*raw).stdout)
        self.assertNotIn("contents", self.values("--raw", "map[1]")[0])
        self.assertEqual(self.values("--raw", 'map[1]["key1"].y')[0]["value"], "7919")
        for text in "in_list[1]", "in_deque < in_deque", "delay + 1", "map[1][1]", "list[1].sort()":
            self.assertEqual(self.evaluate("--frame", "main", text, status=1).stdout, "")

    @needs("m32")
    def test_gcc_O2_with_the_old_abi_32_bits_and_type_units(self):
        self.check("g++", "-O2", "-m32", "-D_GLIBCXX_USE_CXX11_ABI=0", "-fdebug-types-section")

    def test_clang_O0_with_libstdcxx_and_split_dwarf(self):
        self.check("clang++-19", "-O0", "-gsplit-dwarf")

    def test_clang_O2_with_libcxx_and_simple_names(self):
        self.check(*LIBCXX, "-O2", "-gsimple-template-names")

    if FULL:
        @time_limit(3000)
        def test_each_variant(self):
            variants = ([], ["-flto"], ["-gsplit-dwarf"], ["-fdebug-types-section"], ["-gdwarf-4"])
            builds = [[*compiler, *flags] for flags in variants
                      for compiler in (["g++"], ["clang++-19"], LIBCXX)]
            builds += [["g++", "-m32"], ["g++", "-D_GLIBCXX_USE_CXX11_ABI=0"],
                       ["clang++-19", "-m32"], ["clang++-19", "-gsimple-template-names"],
                       ["clang++-19", "-D_GLIBCXX_USE_CXX11_ABI=0"]]
            for build in builds:
                for level in "-O0", "-O2":
                    with self.subTest([*build, level]):
                        linker = ["-fuse-ld=lld"] if build[0] != "g++" else []
                        self.check(*build, level, *linker)


class Meanings(PrinterCase):
    def check(self, *build):
        self.run_target("meanings.cc", *build, "-O0", "-std=c++17")
        doubt = ("<error: its own comparison, which dwstub cannot call, may take another key for "
                 "this one>")
        nothing = "<error: it points to nothing: it is empty, expired or at the end>"
        self.assert_texts({
            "heir.at(0)": "1", "heir.size()": "3", "maybe_heir->back()": "3",
            'headers["Host"]': "1", 'headers["host"]': doubt, 'headers.count("host")': doubt,
            'no_headers.count("host")': "0", 'words.count("A")': "1", 'repeats.count("A")': doubt,
            'repeats.contains("A")': "true", "falling.count(3)": "0",
            'of_caseless.count("ab")': doubt, '$_streq(caseless, "ab")': "0",
            "text": '"long enough to be on the heap"', "text.c_str()[1]": "111 'o'",
            'greeting == "hi"': "true", 'silence == ""': "false", "blank != silence": "true",
            "silence == silence": "true", "pooled": "{[1] = 2}", "pooled_hashed": "{[3] = 4}",
            "*first": "1", "past": "end", "past_nothing": "end", "past_map": "end",
            "before": "end", "before_nothing": "end", "*past": nothing, "*before": nothing,
            "past_map->second": nothing, "(*expired).y": nothing, "&*expired": "0x0"}, status=1)
        for text in ("heir[0]", "heir.front()", "maybe_heir[0]", "maybe_heir.front()",
                     'caseless == "ab"'):
            self.assertRegex(self.evaluate(text, status=1).stderr, "(its|their) own")

    def test_libstdcxx(self):
        """Before C++20, clang defines std::string here, but not the class inside it."""
        self.check("clang++-19")

    def test_libcxx(self):
        self.check(*LIBCXX)


class Damaged(PrinterCase):
    def check(self, *build):
        self.run_target("damaged.cc", *build, "-O0", "-std=c++17")
        names = "text vector bits deque list forward map hashed shared optional variant".split()
        for text, shown in self.texts([f"garbage.{name}" for name in names]).items():
            self.assertRegex(shown, r"^\{?<error: [^>]*>\}?$", text)
        circle = "<error: its links go round in a circle>"
        shown = self.texts(["looped", "looped.size()", "cut", "unlinked", "knotted", "unlinked[4]"],
                           status=1)
        self.assertEqual((shown["looped"], shown["looped.size()"]),
                         (f"{{1, 2, 3, 4, {circle}}}", circle))
        self.assertRegex(shown["cut"],
                         r"^\{\d, \d, <error: it ends after 2 of its 5 elements.*>\.\.\.\}$")
        self.assertRegex(shown["unlinked"], r"^\{1, <error: it is damaged")
        self.assertRegex(shown["unlinked[4]"], "^<error: it is damaged")
        self.assertRegex(shown["knotted"], r"^\{\[1\] = 1, \[2\] = 2, <error: ")
        self.assertNotIn("size", self.values("looped")[0])

    def test_libstdcxx(self):
        self.check("g++")

    def test_libcxx(self):
        self.check(*LIBCXX)


class Dynamic(PrinterCase):
    def check(self, *build):
        self.run_target("dynamic.cc", *build)
        self.assert_texts({
            "same": "0xN <exact>", "shape": "(Circle *) 0xN <circle>",
            "second_base": "(Circle *) 0xN <circle>", "mistaken": "0xN <exact>",
            "through_virtual": "(Both *) 0xN", "shapes": "{(Circle *) 0xN}",
            "hidden": "((anonymous namespace)::Hidden *) 0xN", "local": "(main::Local *) 0xN",
            "error": "(std::out_of_range *) 0xN", "failure": "(Failure *) 0xN",
            "owned": "(Circle *) 0xN <circle>",
            "shared": "(Circle *) 0xN <circle> (use count 1, weak count 0)",
            "field": "&Circle::radius", "inherited": "&Named::tag", "no_field": "nullptr",
            "method": "&Shape::plain", "no_method": "nullptr", "virtual_method": "&Shape::area",
            "in_second": "&Named::name"}, "--frame", "main")
        wanted = {"*second_base": ("radius", "3"), "reference": ("radius", "3"),
                  "*through_virtual": ("both", "5"), "*hidden": ("secret", "7"),
                  "*polygon": ("side", "6"), "*other": ("side", "6"), "*shapes[0]": ("radius", "3")}
        for value in self.values(*wanted):
            last = value["contents"]["members"][-1]
            self.assertEqual((last["name"], last["value"]), wanted[value["name"]])
        self.assertEqual([re.sub("long unsigned int|UL", "", value["dynamic_type"])
                          for value in self.values("*other", "shape")],
                         ["geometry::Polygon<short int, 5>" if build[0] == "g++" else
                          "geometry::Polygon<short, 5>", "Circle *"])
        whole, part, pointer = self.values("&circle", "(Named *)&circle", "second_base")
        self.assertEqual(pointer["value"], part["value"])
        self.assertIn(f"@{whole['value']}: (Circle)", self.evaluate("second_reference").stdout)
        for value in self.values("(Shape)circle", "holder", "/r *shape"):
            self.assertNotIn("dynamic_type", value)

    def test_gcc(self):
        self.check("g++", "-O2")

    def test_clang(self):
        self.check(*LIBCXX, "-O0", "-gsimple-template-names")


def flat(value):
    if "string" in value or "value" in value:
        return [value.get("string", value.get("value"))]
    return [leaf for member in value["members"] for leaf in flat(member)]


@needs("local")
class Ada(PrinterCase):
    def test_what_is_not_understood_is_not_guessed(self):
        self.run_target("records.adb", "gnatmake")
        self.target.proc.wait_for_state("S")
        output = self.evaluate("--frame", "records", "small", "round", "square").stdout
        small, circle, square = output.splitlines()
        self.assertRegex(small, r"{number = <error: .*>, flag = true}")
        self.assertRegex(circle, r"{of_kind = circle, <error: .*variant")
        self.assertRegex(square, r"{of_kind = box, <error: .*variant")


@needs("local")
class Fortran(PrinterCase):
    def check(self, level):
        facts = self.run_target("arrays.f90", "gfortran", level)
        self.assertGreater(len(facts), 15)
        for (text, truth), value in zip(facts.items(), self.values("--frame", "hold", *facts)):
            if level == "-O0" or not re.match("section|explicit|name|assumed", text):
                self.assertEqual(value["state"], "ok", text)
            if value["state"] == "ok":
                self.assertEqual(" ".join(flat(value)), truth, text)

    def test_O0(self):
        self.check("-O0")
        self.assert_texts({
            "state::grid": "{{1, 2}, {3, 4}, {5, 6}}", "state::grid(2, 0)": "3",
            "state::points(3)%marks(1)": "4", "state::absent": "<error: it is not allocated>",
            "state::nowhere(1)": "<error: it is not associated>", "state::primes(3)": "5",
            "state::grid(1, 0)": "<error: there is no such element: the bounds are 2:3>"}, status=1)
        no_bound = "<error: its last upper bound is not known; give subscripts>"
        self.assert_texts({
            "empty": "{}", "from_zero": "{}", "assumed": no_bound, "sizeof(assumed)": no_bound,
            "assumed(1, 0)": "<error: there is no such element: it is below the lower bound>",
            "records(2)": '{number = @0xN: 5, label = "second", unset = <error: it is not '
                          'allocated>, figure = (circle) {shape = {id = 1}, radius = 2}, '
                          '_label_length = 6, _unset_length = 0}',
            "figures": "(circle) {{shape = {id = 3}, radius = 4}, {shape = {id = 5}, radius = 6}}",
            "plain": "{id = 7}", "no_figure": "<error: it is not allocated>",
            "anything": "<error: the debug information does not give its dynamic type>"},
            "--frame", "hold", status=1)
        self.assert_texts({
            "automatic": "{5, 5, 5}", 'name == "assumed"': "true", "name == 'assumed  '": "true",
            "title != name": "true", "words(2) == 't'": "false", "'two' == words(2)": "true",
            "records(2)%label == 'second'": "true", "'it''s'": '"it\'s"'}, "--frame", "hold")
        self.assertIn("section", self.evaluate("--frame", "hold", "points%x", status=1).stderr)
        [grid] = self.values("state::grid")
        self.assertEqual((grid["type"], [column["name"] for column in grid["members"]]),
                         ("integer(kind=4) (2:3,-1:1)", ["[-1]", "[0]", "[1]"]))

    def test_O2(self):
        self.check("-O2")


def shortened(text):
    """What dwstub shows of a collection that Debug has printed, without its end."""
    return text[:-1].removesuffix("...")


@needs("local")
class Rust(PrinterCase):
    def check(self, compiler, level):
        facts = self.run_target("standard.rs", compiler, "--edition=2021", f"-Copt-level={level}")
        self.assertGreater(len(facts), 80)
        own = "(*all.{})" if level else "{}"
        facts = {re.sub(r"\w+", lambda name: own.format(name[0]), text.replace(" ", ""), count=1):
                 truth for text, truth in facts.items()}
        for text, shown in self.texts(facts, "--frame", "hold").items():
            with self.subTest(text):
                if re.search(r"large\)?\.\w+$", text):
                    self.assertGreater(shown.count(","), SHOWN - 2)
                    self.assertTrue(facts[text].startswith(shortened(shown) + ","), shown)
                else:
                    self.assertEqual(shown, facts[text])
        rows = self.evaluate("--frame", "hold", "--each", "e : all.large.tree_map", "e.0").stdout
        self.assertEqual(re.findall(r"(\d+)$", rows, re.MULTILINE),
                         re.findall(r"\d+", facts[own.format("large") + ".tree_set"]))
        some, none, trait, table = self.values(
            "--frame", "hold", "*all.some", "*all.none", "*all.boxed_object", "all.small.tree_map")
        self.assertEqual((some["contents"]["value"], "contents" in none), ("5", False))
        self.assertEqual(trait["dynamic_type"], "standard::Point")
        self.assert_texts({
            "sizeof(**all.tailed)": "192", "(*all.tailed).pointer->id": "1",
            "(*all.tailed).pointer->tail":
                "<error: its place and type are known only through a wide pointer>"},
            "--frame", "hold", status=1)
        self.assertEqual((table["size"], plain(table)[1]), (3, [5831, {"x": 2, "y": 5831}]))

    def test_O0(self):
        for compiler in RUSTCS if FULL else ["rustc"]:
            self.check(compiler, 0)

    def test_O2(self):
        """With the distribution's compiler, where rustup's comes first."""
        for compiler in RUSTCS if FULL else [RUSTCS[-1]]:
            self.check(compiler, 2)
