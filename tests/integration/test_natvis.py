"""The user's natvis files, containers in editors and probes, and `dwstub type`."""

import re

from editor import EditorCase
from harness import PROGRAMS, needs
from schema import check_schema
from test_printers import PrinterCase

NATVIS = PROGRAMS / "library/own.natvis"
OWN = "library/own.cc", "-O0", "-std=c++17"


@needs("local")
class Files(PrinterCase):
    def setUp(self):
        self.run_target("own.cc", "g++", *OWN[1:])

    def test_each_element(self):
        self.assert_texts({
            "order": "{Ann: 12.50 €} {[state] = 0, total = 12.50 €, [more] = 2 lines, 4, 5}",
            "rush": "{Bob: owing 5¢} {[state] = 1, [more] = 0 lines}",
            "buffer": "{[room] = 4, 7, 8}", "ring": "{1, 2, 3}", "list": "{2, 3}",
            "tree": "{1, 2, 3}", "table": "{[ann] = 1, [bob] = 2}", "handle": "handle of Ann",
            "grid": "{{1, 3, 5}, {2, 4, 6}}", "renamed": "{now = 9}", "/r ring.count": "3",
            "buffer[1]": "8", "ring.size()": "3", 'table["bob"]': "2", "grid[1][0]": "2",
            "matrix": "unsigned char 4 1 $i",
            "column": "{0, <error: none of its printer's <ValueNode>s applies>}",
            "handle->state": "OPEN", "order.is_open()": "1",
            'buffer["[room]"]': "4", 'order.customer == "Ann"': "true"}, "--natvis", NATVIS)
        order, table = self.values("--natvis", NATVIS, "order", "table")
        check_schema({"schema": 1, "values": [order, table]}, "eval")
        self.assertEqual((order["summary"], order["size"], order["members"][0]["string"]),
                         ("{Ann: 12.50 €}", 2, "Ann"))
        self.assertEqual(table["contents"]["members"][1]["key"]["string"], "bob")
        self.assertEqual(self.texts(["order.total"], "--raw", "--natvis", NATVIS),
                         {"order.total": "{cents = 1250}"})

    def test_a_method_of_the_class_is_not_guessed(self):
        self.assertIn("has its own size",
                      self.evaluate("--natvis", NATVIS, "grid.size()", status=1).stderr)

    def test_what_is_skipped_is_named(self):
        warnings = self.evaluate("--natvis", NATVIS, "renamed", "ring").stderr.splitlines()
        self.assertEqual(len(warnings), 2)
        self.assertRegex(warnings[0], r"natvis uses what dwstub skips: <CustomVisualizer> \(line")
        self.assertRegex(warnings[1],
                         r"shop::Renamed .* skipped: line \d+, <DisplayString>: .*'before'")

    def test_a_printer_cannot_run_for_ever(self):
        shown = self.texts(["endless"], "--natvis", NATVIS)["endless"]
        self.assertIn("<error: the search for its next element does not end>", shown)
        twice = self.tmp / "twice.natvis"
        twice.write_text("""<AutoVisualizer><Type Name="shop::Renamed"><Expand>
            <ExpandedItem>*this</ExpandedItem><ExpandedItem>*this</ExpandedItem></Expand></Type>
            <Type Name="shop::Money"><DisplayString>{*this}{*this}</DisplayString></Type>
            <Type Name="shop::Name"><Intrinsic Name="f" Expression="f() + f()"/>
            <DisplayString>{f()}</DisplayString></Type></AutoVisualizer>""")
        shown = self.texts(["renamed", "order.total", "order.customer"], "--natvis", twice)
        self.assertEqual(shown["renamed"], "<error: its printer goes on expanding itself>")
        self.assertRegex(shown["order.total"], r"^\.+$")
        self.assertIn("length = 3", shown["order.customer"])

    def test_what_stands_for_an_array_has_its_elements(self):
        path = self.tmp / "array.natvis"
        path.write_text("""<AutoVisualizer><Type Name="shop::Renamed">
            <Expand><ExpandedItem>plenty</ExpandedItem></Expand></Type></AutoVisualizer>""")
        self.assert_texts({"renamed.size()": "30000", "+renamed[7]": "0"}, "--natvis", path)

    def test_a_loop_goes_on_only_while_it_reads_new_memory(self):
        def size(body, text="renamed.size()"):
            path = self.tmp / "loop.natvis"
            path.write_text(f"""<AutoVisualizer><Type Name="shop::Renamed"><Expand><CustomListItems>
                <Variable Name="n" InitialValue="0"/><Loop>{body}<Exec>n++</Exec></Loop>
                </CustomListItems></Expand></Type></AutoVisualizer>""")
            return self.texts([text], "--natvis", path, status=None)[text]

        for body in '<Break Condition="now == 0"/>', "<Item>now</Item>":
            self.assertEqual(size(body), "<error: the search for its next element does not end>")
        self.assertIn("does not end", size("<Item>$_pair(now, now)</Item>", "renamed[-3]"))
        self.assertEqual(size('<Break Condition="n == sizeof plenty"/><Item>plenty[n]</Item>'),
                         "30000")

    def test_files_as_they_are_saved(self):
        text = NATVIS.read_text().replace("\n", "\r\n")
        for encoding, declared in ("utf-8-sig", "utf-8"), ("utf-16", "utf-16"):
            path = self.tmp / f"é {encoding}.natvis"
            path.write_bytes(text.replace("utf-8", declared).encode(encoding))
            self.assert_texts({"order.total": "12.50 €"}, "--natvis", path)
        path.write_text("<!-- A comment may come first. -->\n" + text)
        self.assert_texts({"order.total": "12.50 €"}, "--natvis", path)
        for content, reason in (("<AutoVisualizer>\n<Type Name='a<b>'/>", "line 2: .*&lt;"),
                                ("<html/>", "outermost element"), ("<a>" * 99, "nested more"),
                                ("", "no element")):
            path.write_text(content)
            self.assertRegex(self.evaluate("--natvis", path, "1", status=1).stderr, reason)
        self.assertIn("No such file", self.evaluate("--natvis", "none", "1", status=1).stderr)

    def test_probes_and_monitor(self):
        output = self.dwstub("probe", "--natvis", NATVIS, "--at", "place", "--if",
                             'placed.customer == "Ann" && placed.lines.size() == 2',
                             "--print", "placed.total", "--", self.program).stdout
        self.assertEqual(re.findall(r"placed.total = (.*)", output), ["12.50 €"])
        output = self.gdb_batch(self.program, self.serve(attach=self.target.pid),
                                f"monitor eval --natvis {NATVIS} ring", "monitor eval --raw tree",
                                "monitor eval tree", "monitor type shop::Money", "detach")
        self.assert_in_order(output, "ring = {1, 2, 3}", "count = 3", "tree = {1, 2, 3}",
                             "long cents;")


@needs("local")
class Editors(EditorCase):
    def check_names(self, editor, parents):
        """Each child's evaluateName gives that child. Returns them."""
        names = set()
        for parent in parents:
            for child in (editor.children(parent) if parent["variablesReference"] else {}).values():
                if "evaluateName" in child:
                    self.assertEqual(editor.value(child["evaluateName"]), child["value"])
                    names.add(child["evaluateName"])
                    if "*" not in child["type"] and not child["value"].startswith('"'):
                        parents.append(child)
        return names

    def test_a_visualizer_file(self):
        editor = self.run_to(OWN[0], "// placing", flags=OWN[1:], compiler="g++",
                             visualizerFile=str(NATVIS))
        order = editor.evaluate("order")
        self.assertEqual(editor.values(editor.children(order)["[more]"]), {"cents": "0x4e2"})
        self.assertLessEqual(
            {'order["[state]"]', "order.total", "order[1]", "$_entry(table, 1)", "grid[1][2]"},
            self.check_names(editor, [order, *map(editor.evaluate, ["table", "grid"])]))

    def test_containers(self):
        editor = self.run_to("library/standard.cc", "wait_with(&", flags=["-std=c++20", "-O0"],
                             compiler="g++")
        shown = "map[1] multimap[1] forward[1] tuple some variant pair shared".split()
        self.assertLessEqual({'map[1]["key1"].y', "$_entry(multimap[1], 1).second", "tuple[2].x",
                              "(*some).x", "variant[2][2].y", "pair.second", "shared->x"},
                             self.check_names(editor, [*map(editor.evaluate, shown)]))
        large = editor.evaluate("forward[2]")
        self.assertEqual(large["indexedVariables"], 3000)
        for start in 2990, 255, 1024, 0:
            self.assertEqual(editor.values(large, start=start, count=2),
                             {f"[{i}]": str((2999 - i) * 7919 % 10007) for i in (start, start + 1)})
        editor.request("setVariable", name="[0] #1", value="5",
                       variablesReference=editor.evaluate("multimap[1]")["variablesReference"])
        self.assertEqual(editor.value("multimap[1]"), "{[0] = 0, [0] = 5, [1] = 5831}")

    def test_dynamic_types(self):
        editor = self.run_to("library/dynamic.cc", "announce_ready()", flags=["-O0"],
                             compiler="g++")
        parents = map(editor.evaluate, ["second_base", "through_virtual", "*hidden", "reference"])
        last = [list(editor.children(parent).values())[-1] for parent in parents]
        self.assertEqual([editor.value(child["evaluateName"]) for child in last],
                         ["3", "5", "7", "3"])


class Types(PrinterCase):
    SOURCE = """#include <stddef.h>
        #include <stdio.h>
        typedef struct holey { char tag; double real; unsigned low : 3, : 2, high : 4;
            struct { short a; int (*call)(int); } inner; union { char text[3]; }; } holey_t;
        holey_t all[2]; enum mode { OFF = -1, ON } mode;
        int main(void) {
            holey_t *local = all;
            printf("%zu %zu %zu %zu\\nready\\n", offsetof(holey_t, real),
                   offsetof(holey_t, inner.call), offsetof(holey_t, text), sizeof *local);
            fflush(stdout);
            return getchar();
        }"""

    def test_offsets_and_holes(self):
        (self.tmp / "holey.c").write_text(self.SOURCE)
        program = self.build(str(self.tmp / "holey.c"), "-O0")
        target = self.start(program)
        real, call, text, size = map(int, target.stdout.text.split()[:4])
        for where in ([program, "holey", "holey_t", "all[1]"],
                      ["-p", target.pid, "--frame", "main", "*local"]):
            document = self.dwstub_json("type", *where)
            check_schema(document, "type")
            for found in document["types"]:
                members = found["members"]
                self.assertEqual((members[1]["offset"], members[4]["members"][1]["offset"],
                                  members[5]["offset"], found["size"]), (real, call, text, size))
                self.assertEqual((members[3]["bit_offset"], members[3]["bit_size"]), (5, 4))
                self.assertEqual((found["holes"][0], found["holes"][-1]),
                                 ({"offset": 1, "size": real - 1},
                                  {"offset": text + 3, "size": size - text - 3}))
        self.assert_in_order(self.dwstub("type", program, "struct holey", "mode", "all").stdout,
                             "type = struct holey {", rf"XXX +{real - 1}-byte hole",
                             "XXX  2-bit hole", r": 5 \| +4 \*/ +unsigned int high : 4;",
                             r"int \(\*call\)\(int\);", "} inner;",
                             rf"total size \(bytes\): {size}", "OFF = -1,",
                             r"type = holey_t \[2\]")
        self.assertIn("did you mean", self.dwstub("type", program, "holey_u", status=1).stderr)
        self.dwstub("type", program, status=2)

    @needs("local")
    def test_classes_and_rust(self):
        classes = self.build("library/dynamic.cc", "-O2", compiler="g++")
        self.assert_in_order(self.dwstub("type", classes, "Both").stdout, "base Named {",
                             "int tag;", "base Left {", r"/\* +\| +16 \*/ +virtual base Shape;",
                             "int both;")
        enums = self.build("containers.rs", "-Adead_code", compiler="rustc")
        self.assert_in_order(self.dwstub("type", enums, "containers::Shape").stdout,
                             "enum containers::Shape {", "Circle {", "u8 radius;", "Rectangle {")
