"""An editor's console and views: calls, completions, formats, disassembly and sources."""

import os
import re
import shutil
import signal
import subprocess

from editor import EditorCase
from harness import PROGRAMS, needs

SOURCE = "console.cc"


@needs("local")
class Calls(EditorCase):
    def stop(self, compiler="g++", *flags):
        return self.run_to(SOURCE, "// pushes", flags=["-O0", *flags], compiler=compiler)

    def registers(self, editor):
        return editor.values(editor.scope("Registers"))

    def test_functions_and_methods(self):
        for compiler in ["g++"], ["clang++-19", "-fstandalone-debug"]:
            editor = self.stop(*compiler)
            editor.break_in("twice")
            before = self.registers(editor)
            for text, result in (
                    ("twice(limit)", "20"), ("twice(2.0)", "5"), ("twice(twice(1)) * 3 + 1", "13"),
                    ("many(1, 2, 1.5, 4, 5, 6, 7, 8, 9, 10, 2)", "10936"), ("doubler(4)", "8"),
                    ("point(7)", "{x = 7, y = 0.5}"), ("point(limit).y", "0.5"),
                    ("shape->area()", "9"), ("initial(&square)", "115 's'"),
                    ("square.name()", '"shape"'), ('(int)strlen("four")', "4"),
                    ("square.grow(2)", "void"), ("square.area()", "25")):
                self.assertEqual(editor.console(text), result, text)
            self.assertEqual(self.registers(editor), before)
            editor.break_in()
            self.assertEqual(editor.finish(), 5)

    def test_what_cxx_would_choose(self):
        for compiler, *flags in ["g++"], ["clang++-19", "-stdlib=libc++"]:
            editor = self.run_to("overloads.cc", "// rethrows", flags=["-O0", *flags],
                                 compiler=compiler)
            for text, result in (
                    ("pick(small)", "1"), ("pick('a')", "1"), ("pick(large)", "2"),
                    ("pick(1.5f)", "3"), ("pick(&on)", "4"), ("pick(&both)", "5"),
                    ('pick("a")', "6"), ("other.twin()", "1"), ("fixed.twin()", "2"),
                    ("pick(small == 1)", "7"), ("pick(!small)", "7"),
                    ("numbers.size()", "77"), ("numbers.at(1)", "6"), ("bump(on)", "void")):
                self.assertEqual(editor.console(text), result, text)
            for text, reason in (("bump(large)", "takes 'int &'"), ("other.sparse(1)", "fits best"),
                                 ("numbers[1]", "its own operator[]")):
                self.assertIn(reason, editor.console_error(text))
            for name, value in ("second", "&both"), ("mode", "on"):
                editor.request("setExpression", expression=name, value=value,
                               frameId=editor.top()["id"])
            editor.request("setExceptionBreakpoints", filters=["cpp_catch"])
            editor.go()
            info = editor.request("exceptionInfo", threadId=editor.thread)
            self.assertEqual((info["exceptionId"], info["description"]),
                             ("std::logic_error", "again"))
            self.assertEqual(editor.finish(), 0)

    def test_overloads_are_chosen_as_the_compiler_does_or_not_at_all(self):
        for compiler in "g++", "clang++-19":
            flags = "-O0", "-std=c++17", "-w"
            program = self.build("choices.cc", *flags, compiler=compiler)
            facts = dict(line.split("\t")
                         for line in subprocess.check_output([program], text=True).splitlines())
            editor = self.run_to("choices.cc", "// has them all", flags=flags, compiler=compiler)
            for text, result in facts.items():
                with self.subTest(compiler=compiler, text=text):
                    self.assertEqual(editor.console(text), result)
            for text, reason in (
                    ("deduced(brief)", "no instance"), ("half(3)", "no instance"),
                    ("packed(1)", "no instance"), ("bottom.member(brief)", "no instance"),
                    ("forwarded(bottom)", "no instance"), ("defaulted(1)", "defaults are not"),
                    ("inlined(1)", "no code"), ('open("x")', "takes 'Text'"),
                    ("copied(other)", "by value"), ("wide(1.0L)", "cannot pass"),
                    ("pair(1, 1)", "several"), ("number(plain)", "several"),
                    ("other.Top::which()", "no base class")):
                with self.subTest(compiler=compiler, text=text):
                    self.assertIn(reason, editor.console_error(text))
            if compiler == "g++":
                self.assertEqual(editor.console("bottom.side(1)"), "1")
            else:
                self.assertIn("using-declaration", editor.console_error("bottom.side(1)"))
            editor.break_at("choices.cc", self.line_of("choices.cc", "// in a method"))
            editor.go()
            self.assertEqual([editor.console(text) for text in ("own()", "Other::own()", "twin()")],
                             ["6", "5", "1"])

    def test_types_are_named_as_people_write_them(self):
        for compiler, *flags in ["g++"], ["clang++-19", "-stdlib=libc++"]:
            editor = self.run_to("thrown.cc", "// begins", flags=["-O0", *flags], compiler=compiler)
            editor.request("setExceptionBreakpoints", filters=[], filterOptions=[{
                "filterId": "cpp_throw",
                "condition": "const char *, int *, std::string ,std::pair<int, long>, std::sys*"}])
            editor.break_in("std::vector<std::string>::at")
            stops = []
            for _ in range(4):
                editor.go()
                stops.append(editor.place()[1] - self.line_of("thrown.cc", "// begins"))
            self.assertEqual(stops, [1, 3, 4, 5])
            self.assertEqual(editor.go()["reason"], "function breakpoint")

    def test_what_is_refused_is_not_run(self):
        editor = self.stop()
        for text, reason in (("twice(1, 2)", "takes 1 argument"), ("initial(3)", "not 'int'"),
                             ("square.shrink()", "no method 'shrink'"),
                             ("0 && square.grow(1)", "no call after")):
            self.assertIn(reason, editor.console_error(text))
        for context in "hover", "watch", "clipboard":
            self.assertIn("only in the debug console",
                          editor.refusal("evaluate", expression="square.grow(1)", context=context,
                                         frameId=editor.top()["id"]))
        self.assertEqual(editor.finish(), 3)

    def test_a_call_that_fails_is_undone(self):
        editor = self.stop()
        before = self.registers(editor)
        for how, outcome in enumerate(("crashed with SIGSEGV", "threw", "did not return")):
            self.assertIn(outcome, editor.console_error(f"misbehave({how})"))
            self.assertEqual(self.registers(editor), before)
        self.assertEqual(editor.finish(), 3)

    def stop_among_callees(self):
        return self.run_to("callees.cc", "// reads errno", flags=["-O0", "-pthread"],
                           compiler="g++")

    def test_errno_is_kept(self):
        editor = self.stop_among_callees()
        self.assertEqual(editor.console("close_nothing()"), "-1")
        self.assertEqual(editor.finish(), 1)

    def test_a_call_that_waits_for_another_thread_is_left_to_finish(self):
        editor = self.stop_among_callees()
        editor.request("setExpression", expression="may_let_go._M_base._M_i", value="1")
        self.assertIn("will finish", editor.console_error("take_both()"))
        editor.stopped()
        self.assertIn("take_both", [frame["name"] for frame in editor.frames()])
        self.assertEqual(editor.finish(), 2)

    def test_the_message_of_a_class_with_its_own_what_is_not_guessed(self):
        editor = self.stop_among_callees()
        editor.request("setExceptionBreakpoints", filters=["cpp_throw"])
        self.assertEqual([editor.go()["description"] for _ in range(2)],
                         ["the base's", "Reworded was thrown"])

    def test_rust(self):
        editor = self.run_to("panics.rs", "// pushes", compiler="rustc")
        self.assertEqual(editor.console("counter.plus(check(3))"), "7")
        self.assertIn("does not fit", editor.console_error("check(5000000000)"))
        self.assertIn("does not fit", editor.refusal("setExpression", expression="counter.count",
                                                     value="0.5", frameId=editor.top()["id"]))
        self.assertIn("panicked", editor.console_error("check(10)"))
        editor.request("setExceptionBreakpoints", filters=[])
        self.assertEqual(editor.finish(), 2)


class BorrowedThreads(EditorCase):
    def attach(self):
        target = self.start(self.build("edited.c"), "serve")
        self.stub = self.adapter()
        editor = self.editor(self.stub).begin("attach", pid=target.pid, stopOnEntry=True)
        editor.run()
        return target, editor

    def test_a_system_call_goes_on_after_a_call(self):
        target, editor = self.attach()
        self.assertEqual(editor.console("tally(3)"), "3")
        editor.request("disconnect")
        target.send("a")
        target.expect("served 100")

    @needs("local")
    def test_a_call_is_left_to_finish_when_the_editor_leaves(self):
        target, editor = self.attach()
        editor.send("evaluate", expression="serve()", frameId=editor.top()["id"], context="repl")
        target.expect("ready")
        editor.request("disconnect")
        target.send("a")
        target.expect("served 97")
        target.close_stdin()
        self.assertEqual(target.wait(), 0)

    @needs("local")
    def test_the_program_outlives_an_adapter_that_ends_during_a_call(self):
        for ending in signal.SIGTERM, signal.SIGKILL:
            target, editor = self.attach()
            editor.send("evaluate", expression="nap()", frameId=editor.top()["id"], context="repl")
            target.expect("napping")
            self.stub.signal(ending)
            target.expect("rested")
            target.send("a")
            target.expect("served 97")


@needs("local")
class Views(EditorCase):
    def stop(self):
        return self.run_to(SOURCE, "// pushes", flags=["-O0"], compiler="g++")

    def test_completions(self):
        editor = self.stop()
        for text, labels in (("1 + nu", {"numbers"}), ("twi", {"twice"}), ("nothing.", set()),
                             ("square.", {"side", "label", "area", "grow", "name"}),
                             ("'é' + shape->ar", {"area"})):
            targets = editor.request("completions", text=text + " rest", column=len(text) + 1,
                                     frameId=editor.top()["id"])["targets"]
            self.assertEqual({target["label"] for target in targets}, labels)

    def test_hexadecimal(self):
        editor = self.stop()
        variables = editor.children(editor.scope("Locals"), format={"hex": True})
        self.assertEqual(variables["limit"]["value"], "0xa")
        side = editor.children(variables["square"], format={"hex": True})["side"]
        self.assertEqual((side["value"], side["evaluateName"]), ("0x3", "square.side"))

    def test_a_hidden_name_has_an_expression_of_its_own(self):
        editor = self.stop()
        hidden = editor.children(editor.scope("Globals"))["limit"]
        self.assertEqual(hidden["evaluateName"], "::limit")

    def test_each_local_evaluates_back_to_its_value(self):
        editor = self.stop()
        pending = [(variable, 0) for variable in editor.children(editor.scope("Locals")).values()]
        for variable, depth in pending:
            if "evaluateName" in variable:
                self.assertEqual(editor.value(variable["evaluateName"]), variable["value"])
            if variable["variablesReference"] and depth < 2:
                pending += [(child, depth + 1)
                            for child in editor.children(variable, count=3).values()]
        self.assertLessEqual({'stock["nuts"]', "numbers[2]", "square.side"},
                             {variable.get("evaluateName") for variable, _ in pending})

    def test_copying_gives_all_of_a_string(self):
        editor = self.stop()
        copied = editor.request("evaluate", expression="text", frameId=editor.top()["id"],
                                context="clipboard")
        self.assertEqual(copied["result"], f'"{"x" * 100000}"')

    def test_every_child_is_within_reach_without_paging(self):
        editor = self.run_to("family.c", "in report", "tracer")
        editor.checks_messages = False  # That would take longer than all the rest.
        first = editor.children(editor.evaluate("large"))
        rest = editor.children(first["[20000...]"], start=29999)
        self.assertEqual((len(first), first["[20000...]"]["value"], list(rest)),
                         (20001, "30000 more", ["[49999]"]))

    def test_a_value_is_set_in_the_form_that_it_is_shown_in(self):
        editor = self.stop()
        where = {"frameId": editor.top()["id"]}
        for name, text, shown in (
                ("text[0]", "120 'x'", "120 'x'"), ("text[0]", "65 'A'", "65 'A'"),
                ("text[0]", "66 'A'", "66 'B'"), ("text[0]", "66 'C'", "67 'C'"),
                ("*(char32_t *)&limit", "'é'", "233 'é'"), ("limit", "<not declared yet> 4", "4"),
                ("doubler", editor.value("doubler"), editor.value("doubler")),
                ("square.label", editor.value("square.label"), editor.value("square.label"))):
            body = editor.request("setExpression", expression=name, value=text, **where)
            self.assertEqual(body["value"], shown)
        other_text = editor.value("square.label").replace("shape", "other")
        for name, text in ("text[0]", "70 'A'"), ("square.label", other_text):
            self.assertIn("give only the new",
                          editor.refusal("setExpression", expression=name, value=text, **where))

    def test_an_adapter_on_stdio_has_nothing_to_announce(self):
        self.assertEqual(self.dwstub("dap", status=None).stderr, "")

    def test_a_write_makes_other_views_stale(self):
        editor = self.stop()
        written = editor.request("setExpression", expression="limit", value="3",
                                 frameId=editor.top()["id"])
        self.assertEqual(editor.wait("memory"),
                         {"memoryReference": written["memoryReference"], "offset": 0, "count": 4})
        self.assertEqual(editor.wait("invalidated"), {"areas": ["variables"]})
        editor.request("writeMemory", memoryReference=written["memoryReference"], data="AQ==")
        self.assertEqual(editor.wait("memory")["count"], 1)
        editor.wait("invalidated")


class Disassembly(EditorCase):
    def test_it_agrees_with_objdump_in_both_directions(self):
        program = self.build("edited.c", "-no-pie")
        editor = self.launch(program, "keep")
        editor.break_in("tally", "keep")
        editor.run()
        pc = editor.top()["instructionPointerReference"]
        found = editor.request("disassemble", memoryReference=pc, instructionOffset=-30,
                               instructionCount=60)["instructions"]
        self.assertEqual((len(found), found[30]["address"]), (60, pc))
        self.assertTrue(found[30]["location"]["path"].endswith("edited.c"))
        self.assertIn("keep", [one.get("symbol") for one in found])
        self.assertTrue(any(re.fullmatch(r"(call|bl) #?0x\w+ <tally>", one["instruction"])
                            for one in found))
        self.assertFalse({"int3", "brk #0"} & {one["instruction"] for one in found})
        objdump = str(self.machine.compiler("gcc")[0]).removesuffix("gcc") + "objdump"
        listing = subprocess.check_output([objdump, "-dwz", program], text=True)
        addresses = [f"0x{text}" for text in re.findall(r"^ *(\w+):\t", listing, re.MULTILINE)]
        self.assertEqual([one["address"] for one in found],
                         addresses[addresses.index(pc) - 30:][:60])

    def test_unreadable_memory_keeps_the_count(self):
        editor = self.run_to("edited.c", "in tally")
        found = editor.request("disassemble", memoryReference="0x8", instructionOffset=-100,
                               instructionCount=200)["instructions"]
        self.assertEqual([one["presentationHint"] for one in found], ["invalid"] * 200)


@needs("local")
class Sources(EditorCase):
    NAME = "family.c"

    def build_in(self, directory, *flags):
        directory.mkdir()
        shutil.copy(PROGRAMS / self.NAME, directory)
        self.run_program("gcc", "-g", "-pthread", *flags, directory / self.NAME,
                         "-o", self.tmp / "app")
        return self.tmp / "app"

    def path_at_stop(self, program, opened, **arguments):
        editor = self.launch(program, "tracer", **arguments)
        editor.request("setBreakpoints", source={"path": opened},
                       breakpoints=[{"line": self.line_of(self.NAME, "in report")}])
        editor.run()
        return editor.top()["source"]["path"]

    def test_a_workspace_behind_a_symbolic_link(self):
        program = self.build_in(self.tmp / "real")
        (self.tmp / "link").symlink_to("real")
        opened = str(self.tmp / "link" / self.NAME)
        self.assertEqual(self.path_at_stop(program, opened), opened)

    def test_a_build_behind_a_symbolic_link(self):
        (self.tmp / "real").mkdir()
        (self.tmp / "link").symlink_to("real")
        opened = str(self.tmp / "real/src" / self.NAME)
        self.assertEqual(self.path_at_stop(self.build_in(self.tmp / "link/src"), opened), opened)

    def test_an_editor_on_windows(self):
        program = self.build_in(self.tmp / "src", f"-fdebug-prefix-map={self.tmp}=/build")
        self.assertEqual(self.path_at_stop(program, rf"c:\work\src\{self.NAME}",
                                           sourceMap={"/build": "C:/Work/"}),
                         rf"C:\Work\src\{self.NAME}")

    def test_loaded_sources_and_lines_with_code(self):
        editor = self.run_to(self.NAME, "in report", "tracer", flags=["-O0"])
        [source] = editor.request("loadedSources")["sources"]
        self.assertEqual(source, {"name": self.NAME, "path": str(PROGRAMS / self.NAME)})
        line = self.line_of(self.NAME, "in report")
        found = editor.request("breakpointLocations", source=source, line=line, endLine=line + 5)
        self.assertEqual([place["line"] - line for place in found["breakpoints"]], [0, 1, 2, 3])

    def fetch_top_source(self, editor):
        source = editor.top()["source"]
        text = editor.request("source", source=source, sourceReference=source["sourceReference"])
        self.assertEqual(text["content"], (PROGRAMS / self.NAME).read_text())

    def test_a_remote_editor_is_sent_what_it_lacks_and_nothing_else(self):
        editor = self.run_to(self.NAME, "in report", "tracer", adapter=["ssh", "board"],
                             sourceMap={"/build": "/elsewhere"})
        self.fetch_top_source(editor)
        self.assertIn("sourceMap", editor.refusal("source", source={"path": __file__},
                                                  sourceReference=0))

    def test_a_source_on_a_debuginfod_server(self):
        program = self.build_in(self.tmp / "gone")
        notes = subprocess.check_output(["readelf", "-n", program], text=True)
        served = self.tmp / "server/buildid" / re.search(r"Build ID: (\w+)", notes)[1] / "source"
        path = served / os.path.relpath(self.tmp / "gone", "/")
        path.parent.mkdir(parents=True)
        (self.tmp / "gone").rename(path)
        editor = self.raw_editor(able=["supportsProgressReporting"], env={
            "DEBUGINFOD_URLS": f"file://{self.tmp}/server",
            "DEBUGINFOD_CACHE_PATH": str(self.tmp / "cache")})
        editor.begin("launch", program=program, args=["tracer"]).break_in("report")
        editor.run()
        self.fetch_top_source(editor)
        self.assertRegex(editor.wait("progressStart")["title"], r"reading .*\bapp$")
        editor.wait("progressEnd")
