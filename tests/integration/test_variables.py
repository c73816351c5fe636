"""How variables are found and shown, and `dwstub locations`."""

import json
import re

from harness import TestCase, needs
from harness.paths import PROGRAMS
from harness.waiting import TIMEOUT
from harness.values import frame_leaves

THREE_WAYS = "three_ways.c", "-O2"
ODD = ["known/odd.c", "known/odd_locations.s", "known/stage.c"], "-g0"
ODD_TYPES = ["known/odd.c", "known/odd_types.s", "known/stage.c"], "-g0"


def variables_of(document, function):
    frame = next(frame for thread in document["threads"] for frame in thread["frames"]
                 if frame.get("function") == function)
    return {variable["name"]: variable for variable in frame["variables"]}


def json_in(output):
    return json.loads(re.search(r'^\{"schema".*', output, re.MULTILINE)[0])


class Evaluating(TestCase):
    def evaluate(self, target, function, *expressions):
        """Each value, or else why there is none."""
        [thread] = self.dwstub_json("stack", "-p", target.pid)["threads"]
        level = [frame.get("function") for frame in thread["frames"]].index(function)
        output = self.dwstub("eval", "-p", target.pid, "--frame", level, "--json", *expressions,
                             status=None).stdout
        return [value.get("value") or value["reason"] for value in json.loads(output)["values"]]


class ThreeWays(Evaluating):
    def check(self, document):
        found = variables_of(document, "report")
        self.assertEqual(found["stacked"], {"name": "stacked", "role": "local", "state": "ok",
                                            "type": "volatile int", "value": "7",
                                            "origin": "memory"})
        self.assertEqual((found["passed"]["value"], found["passed"]["origin"]),
                         ("42", "entry-value"))
        self.assertEqual((found["pointer"]["value"], found["pointer"]["target"]["value"],
                          found["pointer"]["origin"]),
                         ("<synthetic pointer>", "33", "implicit-pointer"))

    def test_command_line(self):
        target = self.start(self.build(*THREE_WAYS))
        self.check(self.dwstub_json("stack", "--locals", "-p", target.pid))
        self.assert_in_order(self.dwstub("stack", "--locals", "-p", target.pid).stdout, "report",
                             "passed = 42$", "stacked = 7$", "pointer = <synthetic pointer> -> 33$")

    @needs("x86_64")
    def test_what_is_not_in_memory(self):
        self.assertEqual(
            self.evaluate(self.start(self.build(*THREE_WAYS)), "report", "*(pointer + 1 - 1)",
                          "pointer[1]", "&held", "&factor"),
            ["33", "the compiler did not keep it", "it has no address: it is not in memory",
             "it has no address: it is in a register"])

    def test_monitor(self):
        program = self.build(*THREE_WAYS)
        stub = self.serve(attach=self.start(program).pid)
        self.check(json_in(self.gdb_batch(program, stub, "monitor stack --locals --json")))


class Finding(Evaluating):
    def locals_of(self, *build):
        return self.dwstub_json("stack", "--locals", "-p", self.start(self.build(*build)).pid)

    def test_entry_value_through_ten_thousand_callers(self):
        # Its tail call into the C library can be ruled out only with that one's debug information.
        flags = [] if "local" in self.machine.features else ["-fno-optimize-sibling-calls"]
        [thread] = self.locals_of("deep_entry.c", "-O2", *flags)["threads"]
        values = [frame["variables"][0].get("value") for frame in thread["frames"]
                  if frame.get("function") == "descend"]
        values = values[1:] if flags else values  # The frame that the tail call reuses.
        self.assertEqual(len(values), 10000)
        self.assertFalse([left for left, value in enumerate(values, 1) if value != str(left)][:3])

    @needs("local")
    def test_no_entry_value_where_a_library_may_jump_back(self):
        library = self.build("bounced.c", "-O2", "-DLIBRARY", "-shared", "-fPIC", name="bounce.so")
        [thread] = self.locals_of("bounced.c", "-O2", library)["threads"]
        [frame] = [frame for frame in thread["frames"] if frame.get("function") == "count_down"]
        self.assertIn("tail calls may have entered", frame["variables"][0]["reason"])

    @needs("m32")
    def test_entry_value_of_an_argument_on_the_stack(self):
        for flags in [], ["-m32"]:
            program = self.build("stack_argument.c", "-O2", "-maccumulate-outgoing-args", *flags)
            self.assertEqual(self.evaluate(self.start(program), "many", "h@entry", "last@entry"),
                             ["8", "909"])

    @needs("x86_64")
    def test_bad_locations_cost_only_their_variables(self):
        found = variables_of(self.locals_of(*ODD), "odd")
        for name, value in [("seven", "7"), ("calls", "24"), ("from_variable", "8"),
                            ("after_uninit", "9"), ("was_passed", "5")]:
            self.assertEqual(found[name].get("value"), value, name)
        self.assertEqual([part["value"] for part in found["self_counted"]["members"]],
                         ["3", "10", "20"])
        for name in "before", "past":
            self.assertEqual(found[name]["target"]["state"], "optimized-out")
        for name, reason in [("loops", "too long"), ("overflows", "overflows"),
                             ("recurses", "too deeply"), ("needs_itself", "too deeply"),
                             ("on_endless_base", "too deeply"), ("unknown_operation", "0xee"),
                             ("of_endless_type", "circle"), ("damaged_list", "damaged")]:
            self.assertEqual(found[name]["state"], "error", name)
            self.assertIn(reason, found[name]["reason"])
        self.assertEqual(found["rereads_what_was_passed"]["state"], "not-saved")
        self.assertIn('"truncated": true', json.dumps(found["holds_itself"]))

    @needs("x86_64")
    def test_other_languages_types_are_right_or_refused(self):
        found = variables_of(self.locals_of(*ODD_TYPES), "odd")
        self.assertEqual(found["in_quad_precision"]["value"], "2.5")
        self.assertEqual([part["value"] for part in found["from_zero"]["members"]],
                         ["0", "0", "0", str(0x40004000)])
        self.assertEqual([part["name"] for part in found["from_one"]["members"]],
                         ["[1]", "[2]", "[3]"])
        self.assertEqual(found["by_columns"]["members"][1]["members"][1]["value"], str(0x40004000))
        self.assertEqual([part["value"] for part in found["with_stride"]["members"]], ["0", "0"])
        self.assertEqual(found["behind_descriptor"]["reason"], "cannot access memory at 0x0")

    @needs("x86_64")
    def test_rare_entries_of_location_lists(self):
        found = variables_of(self.locals_of(*ODD_TYPES), "odd")
        self.assertEqual([found[f"by_{how}"]["value"]
                          for how in ("two_indexes", "two_addresses", "default")], ["1", "2", "3"])
        for name in "of_unknown_kind", "past_the_addresses":
            self.assertIn("damaged location list", found[name]["reason"])

    @needs("x86_64")
    def test_siblings_that_lead_inwards_are_walked_once(self):
        program = self.build(["known/odd.c", "known/odd_siblings.s", "known/stage.c"], "-g0")
        pid = self.start(program).pid
        found = variables_of(self.dwstub_json("stack", "--locals", "-p", pid), "odd")
        self.assertEqual(found["seven"]["value"], "7")
        self.assertIn("absent", self.dwstub("eval", "-p", pid, "absent", status=1).stderr)
        for where in [], ["odd"]:
            self.assertIn("seven", self.dwstub("locations", program, *where).stdout)

    def check_every_step(self, compiler, *flags):
        program = self.build("every_step.c", *flags, compiler=compiler)
        script = self.tmp / "steps.gdb"
        script.write_text('while !$_caller_is("main", 0)\n'
                          "monitor stack --locals --json --max-frames 5\nstepi\nend\n")
        output = self.gdb_batch(program, self.serve(program), "break *outer", "continue",
                                f"source {script}", before=["set debug-file-directory"],
                                timeout=4 * TIMEOUT)
        wrong, right = set(), 0
        for line in re.findall(r'^\{"schema".*', output, re.MULTILINE):
            frames = json.loads(line)["threads"][0]["frames"]
            for frame in frames:
                for path, (text, _) in frame_leaves(frame).items():
                    expected = re.search(r"^(?:[a-m]|pair\.\w+)_(\d+)$", path)
                    if expected and text == expected[1]:
                        right += 1
                    elif expected and text is not None:
                        wrong.add(f"{path} = {text} at {frames[0]['pc']}")
        self.assertFalse(sorted(wrong))
        self.assertGreater(right, 100)

    def test_a_probe_waits_until_an_argument_is_in_its_stack_slot(self):
        for compiler in "gcc", "clang-19":
            program = self.build("every_step.c", "-O2", compiler=compiler)
            result = self.dwstub("probe", "--at", "spread", "--", program)
            # For 32-bit ARM, clang describes the last member only later.
            last = "5|<optimized out>" if self.machine.arch == "arm" else "5"
            self.assertRegex(result.stdout, f"first_3 = 3, second_4 = 4, third_5 = ({last})}}")

    def test_every_step_gcc_O0(self):
        self.check_every_step("gcc", "-O0")

    def test_every_step_gcc_O2(self):
        self.check_every_step("gcc", "-O2")

    def test_every_step_clang_O0(self):
        self.check_every_step("clang-19", "-O0")

    def test_every_step_clang_O2(self):
        self.check_every_step("clang-19", "-O2")


@needs("local")
class AcrossModules(Evaluating):
    def check_binding(self, *flags):
        libraries = [self.build("bound.c", "-shared", "-fPIC", f"-D{name}", *flags, name=name)
                     for name in ("FIRST", "SECOND")]
        target = self.start(self.build("bound.c", "-Wl,--no-as-needed", "-rdynamic", *libraries,
                                       *flags))
        self.assertEqual(self.evaluate(target, "second", "in_both_libraries", "copied",
                                       "overridden", "kept"), ["11", "21", "31", "52"])
        long = "a_name_whose_first_sixty_four_characters_do_not_tell_it_from_another_"
        self.assertEqual(self.evaluate(target, "main", "kept", *(long + end for end in
                                       ("one", "two", "three", "four"))),
                         ["51", "141", "142", "143", "144"])

    def test_a_global_is_the_one_that_the_loader_bound(self):
        self.check_binding()

    @needs("m32")
    def test_the_same_on_i386_with_the_old_hash_table(self):
        self.check_binding("-m32", "-Wl,--hash-style=sysv")

    def test_the_same_for_an_inline_functions_variable(self):
        for compiler in "g++", "clang++-19":
            library = self.build("bound.cc", "-O0", "-DLIBRARY", "-shared", "-fPIC",
                                 "-fvisibility-inlines-hidden", compiler=compiler)
            target = self.start(self.build("bound.cc", "-O0", library, compiler=compiler))
            self.assertEqual(self.evaluate(target, "count", "calls"), ["2"], compiler)

    def test_a_type_is_completed_from_another_module(self):
        library = self.build("opaque.cc", "-DDEFINING", "-shared", "-fPIC", compiler="g++")
        target = self.start(self.build("opaque.cc", "-O0", library, compiler="g++"))
        self.assertEqual(self.evaluate(target, "main", "opaque->secret", "row[2].number",
                                       "*unrelated", "*other"),
                         ["42", "3", "the type Namesake is not defined",
                          "the type Context is not defined"])


class Text(TestCase):
    def test_reads_like_gdb(self):
        program = self.build(["known/shown.c", "known/stage.c"], "-O0")
        text = self.dwstub("stack", "--locals", "--hold", "-p", self.start(program).pid).stdout
        source = (PROGRAMS / "known/shown.c").read_text()
        shown = re.sub(r"0x[0-9a-f]{4,}", "ADDRESS", text).split("\n")
        for line in re.findall(r"// shown: (.*)", source):
            self.assertIn("        " + line, shown)

    def test_type_names(self):
        program = self.build(["known/shown.c", "known/stage.c"], "-O0")
        [scope] = self.dwstub_json("locations", program, "declarators")["scopes"]
        source = (PROGRAMS / "known/shown.c").read_text()
        self.assertEqual([variable["type"] for variable in scope["variables"]],
                         re.findall(r"// type: (.*)", source))

    def test_limits_are_marked(self):
        program = self.build(["known/shown.c", "known/stage.c"], "-O0")
        document = self.dwstub_json("stack", "--locals", "-p", self.start(program).pid)
        found = variables_of(document, "shown")
        self.assertEqual((len(found["zeros"]["members"]), found["zeros"]["truncated"]), (200, True))
        self.assertEqual((len(found["endless"]["string"]), found["endless"]["truncated"]),
                         (4096, True))
        self.assertEqual(found["control"]["string"], 'a"\n\x1b\\xff')


class Locations(TestCase):
    def test_function(self):
        program = self.build(*THREE_WAYS)
        [scope] = self.dwstub_json("locations", program, "report")["scopes"]
        found = {variable["name"]: variable for variable in scope["variables"]}
        self.assertEqual(int(scope["address"], 16), self.symbol(program, "report"))
        self.assertEqual(found["passed"]["covered_bytes"], found["passed"]["scope_bytes"])
        self.assertLess(found["pointer"]["covered_bytes"], found["pointer"]["scope_bytes"])
        self.assertEqual(found["pointer"]["locations"][0]["refers_to"],
                         [{"kind": "implicit-pointer", "name": "held", "offset": 0}])
        self.assertEqual(found["passed"]["locations"][-1]["refers_to"][0]["kind"], "entry-value")

    def test_line_marks_the_location_there(self):
        line = self.line_of("three_ways.c", "return wait_for_input")
        text = self.dwstub("locations", self.build(*THREE_WAYS), f"three_ways.c:{line}").stdout
        self.assert_in_order(text, r"^function report at 0x", r"^  passed: int, argument, covers ",
                             r"stacked: volatile int", r"=> DW_OP_fbreg -\d+$")

    def test_whole_file(self):
        scopes = self.dwstub_json("locations", self.build(*THREE_WAYS))["scopes"]
        self.assertEqual([variable["name"] for variable in scopes[0]["variables"]], ["sink"])
        self.assertLessEqual({("function", "main"), ("inlined", "announce_ready")},
                             {(scope["kind"], scope["name"]) for scope in scopes})

    @needs("x86_64")
    def test_list_goes_on_after_uninit(self):
        self.assert_in_order(self.dwstub("locations", self.build(*ODD), "odd").stdout,
                             r"DW_OP_implicit_pointer <\w+> -4 \(seven\)",
                             r"DW_OP_0xee \(unknown\)",
                             r"DW_OP_reg0 \(rax\); DW_OP_GNU_uninit$", "DW_OP_lit9",
                             "damaged_list.*, damaged$")

    def test_refusals(self):
        program = self.build(*THREE_WAYS)
        self.assertIn("report", self.dwstub("locations", program, "reprot", status=1).stderr)
        self.assertIn("debug information",
                      self.dwstub("locations", self.build(*THREE_WAYS, "-g0"), status=1).stderr)
