"""Stepping and exceptions in C++ and Rust, from an editor."""

from editor import EditorCase
from harness import PROGRAMS, needs

CXX, RUST = "console.cc", "panics.rs"


class Case(EditorCase):
    def stop_in_cxx(self, marker, level="-O0", **arguments):
        return self.run_to(CXX, marker, flags=[level], compiler="g++", **arguments)

    def assert_at(self, editor, source, marker):
        frame = editor.top()
        self.assertEqual((frame["source"]["name"], frame["line"]),
                         (source, self.line_of(source, marker)))


@needs("local")
class OwnCode(Case):
    def test_a_step_passes_the_library_but_not_what_that_calls_back(self):
        editor = self.stop_in_cxx("// pushes")
        for marker in "// calls back", "add = [limit]", "// in the lambda":
            editor.go("stepIn")
            self.assert_at(editor, CXX, marker)
        editor.go("stepOut")
        self.assert_at(editor, CXX, "// calls back")

    def test_no_step_ends_in_the_library(self):
        for level in "-O0", "-O2":
            editor = self.stop_in_cxx("std::make_shared", level)
            for _ in range(25):
                editor.go("stepIn")
                self.assertEqual(editor.top()["source"]["name"], CXX)

    def test_settings(self):
        editor = self.stop_in_cxx("// pushes", justMyCode=False)
        editor.go("stepIn")
        self.assertIn("push_back", editor.top()["name"])
        editor = self.stop_in_cxx("// calls three", skip=["po*"])
        editor.go("stepIn")
        self.assert_at(editor, CXX, "// in twice")

    def test_a_chosen_call_is_entered_and_its_result_shown(self):
        editor = self.stop_in_cxx("// calls three")
        targets = editor.request("stepInTargets", frameId=editor.top()["id"])["targets"]
        self.assertEqual([target["label"] for target in targets[:2]], ["point", "twice"])
        self.assertEqual(len(targets), 3)
        editor.go("stepIn", targetId=targets[1]["id"])
        self.assert_at(editor, CXX, "// in twice")
        editor.go("stepOut")
        self.assertEqual(editor.values(editor.scope("Locals"))["(return value)"], "20")
        editor.go("next")
        self.assertNotIn("(return value)", editor.values(editor.scope("Locals")))

    def test_a_loop_on_one_line_runs_at_full_speed(self):
        """By single steps these would take an hour."""
        editor = self.stop_in_cxx("// loops")
        editor.go("stepIn")
        self.assert_at(editor, CXX, "// repeats a call")
        self.assertEqual(editor.value("sink"), "49999999")
        editor.go("next")
        self.assert_at(editor, CXX, "// is out of range")

    def test_goto(self):
        def target(editor, marker):
            return editor.request("gotoTargets", source={"path": PROGRAMS / CXX},
                                  line=self.line_of(CXX, marker))["targets"][0]["id"]

        editor = self.stop_in_cxx("// calls three")
        self.assertIn("own function", editor.refusal("goto", threadId=editor.thread,
                                                     targetId=target(editor, "// in twice")))
        editor.break_at(CXX, self.line_of(CXX, "// pushes"), self.line_of(CXX, "// loops"))
        self.assertEqual(editor.go("goto", targetId=target(editor, "// pushes"))["reason"], "goto")
        self.assert_at(editor, CXX, "// pushes")
        editor.go()
        self.assertEqual(editor.value("numbers.size()"), "5")
        editor = self.stop_in_cxx("// loops", "-O2")
        self.assertIn("optimised", editor.refusal("goto", threadId=editor.thread,
                                                  targetId=target(editor, "// prints")))

    def test_rust(self):
        editor = self.run_to(RUST, "// pushes", compiler="rustc")
        editor.request("setExceptionBreakpoints", filters=[])
        editor.go("next")
        editor.go("stepIn")
        self.assert_at(editor, RUST, "// will panic")
        editor.go("next")
        self.assertEqual(editor.top()["name"], "panics::main")
        self.assertEqual(editor.finish(), 2)


class Exceptions(Case):
    def next_exception(self, editor):
        stop = editor.go()
        info = editor.request("exceptionInfo", threadId=editor.thread)
        self.assertEqual((stop["reason"], stop["text"]), ("exception", info["exceptionId"]))
        return info["exceptionId"], info["description"]

    def test_throw_and_catch(self):
        editor = self.stop_in_cxx("// pushes")
        editor.request("setExceptionBreakpoints", filters=["cpp_throw"],
                       filterOptions=[{"filterId": "cpp_catch", "condition": "int, shop::* "}])
        name, message = self.next_exception(editor)
        self.assertEqual(name, "std::out_of_range")
        self.assertIn("(which is 9)", message)
        self.assert_at(editor, CXX, "// is out of range")
        self.assertEqual(editor.value("limit"), "10")
        for function in "misbehave", "main":
            self.assertEqual(self.next_exception(editor), ("shop::Refused", "no stock"))
            self.assertEqual(editor.top()["name"], function)
        self.assertEqual(editor.finish(), 3)

    def test_a_step_from_a_throw_ends_where_it_is_caught(self):
        editor = self.stop_in_cxx("// is out of range")
        editor.request("setExceptionBreakpoints", filters=["cpp_throw"])
        editor.go()
        for _ in range(2):
            self.assertEqual((editor.go("next")["reason"], editor.top()["name"]), ("step", "main"))
            if editor.top()["line"] == self.line_of(CXX, "// has caught"):
                return
        self.fail(editor.top())

    @needs("local")
    def test_panics_stop_by_default(self):
        for flags in [], ["--edition=2021", "-O"]:
            editor = self.launch(self.build(RUST, *flags, compiler="rustc"))
            editor.break_in("panics::main")
            editor.run()
            for message, marker in ("12 is too many", "// formats"), ("negative", "// is fixed"):
                self.assertEqual(self.next_exception(editor), ("panic", message))
                self.assert_at(editor, RUST, marker)
            self.assertEqual(editor.finish(), 2)
