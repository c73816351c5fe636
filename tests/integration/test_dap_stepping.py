"""Stepping by source line and by instruction, from an editor."""

import re

from editor import EditorCase
from harness import needs

SOURCE = "stepped.c"


class Stepping(EditorCase):
    def flags(self, *more):
        library = self.build("edited_plugin.c", "-O0", "-shared", "-fPIC", name="libtriple.so")
        return (library, "-Wl,-z,lazy", *more)

    def stop_at(self, marker, *args, level="-O0", compiler="gcc"):
        return self.run_to(SOURCE, marker, *args, flags=self.flags(level), compiler=compiler)

    def step(self, editor, command, function, marker):
        self.assertEqual(editor.go(command)["reason"], "step")
        self.assertEqual(editor.place(), (function, self.line_of(SOURCE, marker)))

    def lines_of_gdb(self, command, count, compiler):
        program = self.build(SOURCE, *self.flags("-O0"), compiler=compiler)
        text = self.gdb_batch(program, self.serve(program), "tbreak wander", "continue",
                              *[command] * count)
        return [int(line) for line in re.findall(r"^(\d+)\t", text, re.MULTILINE)][1:]

    def compare_with_gdb(self, request, command, *args, compiler="gcc"):
        editor = self.stop_at("wander begins", *args, compiler=compiler)
        lines = []
        for _ in range(200):
            editor.go(request)
            lines.append(editor.place()[1])
        self.assertEqual(lines, self.lines_of_gdb(command, 200, compiler))
        return editor

    def test_step_in_visits_the_lines_of_gdb(self):
        self.compare_with_gdb("stepIn", "step")

    def test_step_in_visits_the_lines_of_gdb_with_clang(self):
        self.compare_with_gdb("stepIn", "step", compiler="clang-19")

    def test_next_visits_the_lines_of_gdb(self):
        self.compare_with_gdb("next", "next")

    def test_a_step_goes_on_where_a_handler_returns(self):
        editor = self.stop_at("wander begins", "ticks")
        while int(editor.value("ticks")) < 5:
            self.assertEqual(editor.go("next")["reason"], "step")
            self.assertEqual(editor.place()[0], "wander")

    def test_timer_signals_are_handled_unseen(self):
        editor = self.compare_with_gdb("stepIn", "step", "ticks")
        self.assertGreater(int(editor.value("ticks")), 0)

    def test_recursion(self):
        for level in "-O0", "-O2":
            with self.subTest(level):
                editor = self.stop_at("recurses", level=level)
                self.step(editor, "next", "factorial", "has recursed")
                self.assertEqual((editor.value("n"), editor.value("sink")), ("5", "24"))

    def test_step_out_of_a_recursion_leaves_one_frame(self):
        editor = self.stop_at("recurses")
        while editor.value("n") != "3":
            editor.go("stepIn")
        editor.go("stepOut")
        self.assertEqual((editor.place()[0], editor.value("n")), ("factorial", "4"))

    def each_build_with_inlines(self):
        for compiler in "gcc", "clang-19":
            for level in "-O0", "-O2":
                yield f"{compiler} {level}", self.stop_at("before inlined", level=level,
                                                          compiler=compiler)

    def test_next_passes_inlined_calls(self):
        for build, editor in self.each_build_with_inlines():
            with self.subTest(build):
                for marker in "first inlined", "between inlined", "second inlined", "after inlined":
                    self.step(editor, "next", "inlines", marker)

    def test_step_in_and_out_of_inlined_calls(self):
        for build, editor in self.each_build_with_inlines():
            with self.subTest(build):
                self.step(editor, "stepIn", "inlines", "first inlined")
                self.step(editor, "stepIn", "outer", "outer first")
                self.step(editor, "stepIn", "outer", "outer calls")
                self.step(editor, "stepIn", "inner", "inner first")
                self.assertEqual([frame["name"] for frame in editor.frames(levels=4)],
                                 ["inner", "outer", "inlines", "main"])
                self.step(editor, "stepOut", "outer", "outer last")
                self.step(editor, "stepOut", "inlines", "between inlined")

    def test_step_in_goes_through_the_plt(self):
        editor = self.stop_at("/* binds")
        for number, marker in ("1", "is bound"), ("2", "sink = 0;"):
            editor.go("stepIn")
            self.assertEqual(editor.place(), ("triple", 3))
            self.assertEqual(editor.value("number"), number)
            editor.go("stepOut")
            self.step(editor, "next", "library", marker)

    def test_step_in_passes_a_function_without_lines(self):
        library = self.build("edited_plugin.c", "-g0", "-shared", "-fPIC", name="libtriple.so")
        editor = self.run_to(SOURCE, "/* binds", flags=("-O0", library))
        self.step(editor, "stepIn", "library", "is bound")

    def test_a_step_in_a_function_without_lines_goes_on_to_its_caller(self):
        library = self.build("edited_plugin.c", "-g0", "-shared", "-fPIC", name="libtriple.so")
        editor = self.launch(self.build(SOURCE, "-O0", library))
        editor.break_in("triple")
        editor.run()
        self.assertEqual(editor.go("next")["reason"], "step")
        self.assertEqual((editor.place()[0], editor.frames()[1]["name"]), ("library", "main"))

    def test_next_follows_longjmp(self):
        editor = self.stop_at("never returns")
        editor.go("next")
        if editor.place() == ("jumps", self.line_of(SOURCE, "setjmp(back)")):
            editor.go("next")  # Some compilers begin a statement after that call.
        self.assertEqual(editor.place(), ("jumps", self.line_of(SOURCE, "has jumped")))

    @needs("local")
    def test_next_follows_an_exception(self):
        editor = self.run_to("stepped.cc", "// throws", compiler="g++")
        editor.go("next")
        self.assertEqual(editor.place(), ("main", self.line_of("stepped.cc", "sink = code")))

    def test_a_step_belongs_to_its_thread(self):
        editor = self.stop_at("work first", "threads")
        thread = editor.thread
        for _ in range(10):
            for marker in "work second", "work third", "work first":
                self.step(editor, "next", "work", marker)
                self.assertEqual(editor.thread, thread)

    def test_a_breakpoint_in_a_call_ends_the_step(self):
        editor = self.stop_at("/* binds")
        editor.break_in("triple")
        self.assertEqual(editor.go("next")["reason"], "function breakpoint")
        editor.break_in()
        self.assertEqual(editor.finish(), 0)

    def test_a_step_onto_a_breakpoint_is_its_one_hit(self):
        editor = self.stop_at("/* binds")
        [breakpoint] = editor.break_at(SOURCE, self.line_of(SOURCE, "is bound"))
        self.assertEqual(editor.go("next")["hitBreakpointIds"], [breakpoint["id"]])
        self.assertEqual(editor.finish(), 0)

    def test_a_breakpoint_set_where_a_step_ended_is_behind(self):
        editor = self.stop_at("/* binds")
        editor.go("next")
        editor.break_at(SOURCE, editor.place()[1])
        self.assertEqual(editor.finish(), 0)

    def test_instructions(self):
        for command, visited in ("next", {"wander"}), ("stepIn", {"wander", "classify"}):
            editor = self.stop_at("total += classify")
            tops = [editor.go(command, granularity="instruction") and editor.top()
                    for _ in range(8)]
            self.assertEqual({top["name"] for top in tops}, visited)
            self.assertEqual(len({top["instructionPointerReference"] for top in tops}), 8)

    def test_stepping_off_the_end_of_the_program(self):
        editor = self.stop_at("has jumped")
        editor.go("stepOut")
        editor.go("stepOut")
        self.assertEqual(editor.finish(), 0)
