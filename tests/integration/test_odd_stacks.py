"""Stacks that invite false frames, false names, or a false claim to be complete."""

import json
import shutil
from pathlib import Path

from harness import needs
from harness.stacks import StackCase, between, functions, variable

NO_CFI = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


class FirstFrames(StackCase):
    def check_coroutine(self, *flags):
        thread = self.stack_of(self.build("odd_stacks.c", *flags), "coroutine")
        self.assertEqual(functions(thread)[-2:], ["park", "coroutine"])
        self.assertIn("a coroutine began here", thread["end"]["detail"])

    def test_a_coroutine_has_no_callers(self):
        self.check_coroutine("-O0")
        self.check_coroutine("-O2")

    @needs("m32")
    def test_a_coroutine_on_i386(self):
        self.check_coroutine("-O0", "-m32")

    def test_a_stack_ends_where_go_switches(self):
        thread = self.stack_of(self.build("odd_stacks.c", "-O0"), "switched")
        self.assertEqual(functions(thread)[-2], "park")
        self.assertIn("switched stacks", thread["end"]["detail"])

    @needs("local")
    def test_a_thread_of_the_kernel_has_no_frames(self):
        target = self.start(self.build("odd_stacks.c", "-O0"), "ring")
        if target.ready:
            self.skipTest("the kernel forbids io_uring")
        main, poller = self.threads_of(target)
        self.assert_functions(main, "run_ring", "main")
        self.assertEqual(poller["frames"], [])
        self.assertIn("only in the kernel", poller["end"]["detail"])

    @needs("x86")
    def test_a_zero_frame_pointer_is_not_the_end(self):
        thread = self.stack_of(self.build("odd_stacks.c", "-O0", *NO_CFI), "cut")
        self.assert_functions(thread, "cut_chain", "run_cut")
        self.assertTrue("main" in functions(thread) or thread["end"]["reason"] != "outermost")


@needs("local")
class Overflows(StackCase):
    def test_the_stack_is_copied_though_its_pointer_is_in_the_guard(self):
        program = self.build("odd_stacks.c", "-O2", "-fno-stack-clash-protection", "-Wl,-z,now")
        for stack in "overflow_main", "overflow_thread":
            with self.subTest(stack):
                thread = self.threads_of(self.start(program, stack))[-1]
                self.assertGreater(functions(thread).count("descend"), 20)
                self.assertIn("overflow", functions(thread))
                self.assertFalse([frame for frame in thread["frames"] if "live" in frame])


@needs("x86")
class WithoutTables(StackCase):
    def test_callers_of_abort_in_musl(self):
        for flags in ("-O0",), ("-O2",), ("-O2", "-static"):
            with self.subTest(flags):
                program = self.build("odd_stacks.c", *flags, compiler="musl-gcc")
                thread = self.stack_of(program, "abort")
                self.assert_functions(thread, "abort", "give_up", "run_abort", "main")
                self.assertEqual(variable(thread, "run_abort", "kept")["value"], "31")

    def test_the_same_without_symbols(self):
        program = self.build("odd_stacks.c", "-O2", "-static", compiler="musl-gcc")
        self.run_program("strip", "-o", self.tmp / "bare", program)
        named, bare = (self.stack_of(path, "abort") for path in (program, self.tmp / "bare"))
        expected = [frame["pc"] for frame in between(named, functions(named)[0], "main")
                    if frame["kind"] not in ("inline", "tail-call")]
        self.assertEqual([frame["pc"] for frame in bare["frames"]][:len(expected)], expected)


@needs("x86_64")
class Folded(StackCase):
    def frame_of(self, program, fruit):
        thread = self.stack_of(program, fruit)
        return thread["frames"][functions(thread).index("park") + 1]

    def check_consistent(self, frame):
        """Whichever twin is shown, the line and the variables are that one's."""
        name = frame["function"]
        source = "folded_other.c" if name == "count_plums" else "folded.c"
        self.assertIn(frame.get("line"), (None, self.line_of(source, f"in {name} */")))
        self.assertIn([f"count_{value['name']}" for value in frame["variables"]], ([], [name]))

    def linked(self, linker, *flags, compiler="gcc"):
        return self.build(["folded.c", "folded_other.c"], "-O1", "-ffunction-sections", *flags,
                          f"-fuse-ld={linker}", "-Wl,--icf=all", compiler=compiler)

    def test_a_direct_call_tells_which_ran(self):
        by_compiler = self.build(["folded.c", "folded_other.c"], "-O2")
        by_gold = self.linked("gold")
        for program in by_gold, self.linked("lld", compiler="clang-19"), by_compiler:
            for fruit, value in ("apples", "11"), ("pears", "22"):
                with self.subTest(program=program, fruit=fruit):
                    frame = self.frame_of(program, fruit)
                    self.assertEqual(frame["function"], f"count_{fruit}")
                    self.assertNotIn("also", frame)
                    self.check_consistent(frame)
                    self.assertTrue("line" in frame or program == by_compiler)
                    if program == by_gold:
                        self.assertEqual(frame["variables"][0]["value"], value)

    def test_otherwise_all_are_named(self):
        for program in (self.linked("gold"), self.linked("lld", compiler="clang-19"),
                        self.linked("lld", "-g0", compiler="clang-19")):
            with self.subTest(program):
                frame = self.frame_of(program, "plums")
                self.assertCountEqual([frame["function"], *frame["also"]],
                                      ["count_apples", "count_pears", "count_plums"])
                self.check_consistent(frame)
        target = self.start_asleep(program, "plums")
        self.assertIn("[or, with the same code: count_",
                      self.dwstub("stack", "-p", target.pid).stdout)
        self.assertRegex(self.dwstub("stack", "-p", target.pid, "--folded").stdout,
                         r";count_\w+ or count_\w+ or count_\w+;park;")

    def test_eval_finds_a_frame_by_any_of_its_names(self):
        target = self.start_asleep(self.linked("gold"), "plums")
        result = self.dwstub("eval", "-p", target.pid, "--frame", "count_plums", "1")
        self.assertRegex(result.stderr, "warning: .* which has the same code")

    def test_a_probe_counts_only_its_own_function(self):
        line = f"folded.c:{self.line_of('folded.c', 'in count_pears */')}"
        for program, own in ((self.linked("gold"), ["pears"]),
                             (self.linked("lld", compiler="clang-19"), [])):
            result = self.dwstub("probe", "--json", "--at", "count_apples", "--at", "count_pears",
                                 "--at", line, "--", program, "pears", "hurry", status=None)
            hits = [json.loads(text) for text in result.stdout.splitlines() if text[0] == "{"]
            self.assertEqual([(hit["at"], [value["name"] for value in hit["values"]])
                              for hit in hits], [("count_pears", own), (line, own)])
            self.assertIn("count_apples is in code that 3 functions share", result.stderr)

    def test_aliases_are_not_twins(self):
        for program in (self.build("stack_names.cc", compiler="g++"),
                        self.build("echo.c", "-static")):
            self.assertFalse([frame for frame in self.stack_of(program)["frames"]
                              if "also" in frame])


@needs("x86_64", "local")
class Libraries(StackCase):
    def setUp(self):
        self.host = self.build("remapped.c", "-O1")
        self.copy = self.tmp / "libenter.so"

    def library(self, *flags):
        return self.build("remapped_library.c", "-O1", "-shared", "-fPIC", "-Wl,-e,enter", *flags,
                          name="libenter.so")

    def check(self, thread):
        self.assert_functions(thread, "park", "enter", "main")
        self.assertEqual(variable(thread, "enter", "inside")["value"], "58")
        self.assertEqual(between(thread, "main", "main")[0]["unwound_by"], "eh_frame")

    def core_stack(self, core, *options):
        result = self.dwstub("stack", "--json", "--locals", "--core", core, *options)
        return json.loads(result.stdout)["threads"][0], result.stderr

    def test_code_that_was_moved_to_other_memory(self):
        for layout in "separate-code", "noseparate-code":
            for memory in "anonymous", "memfd":
                with self.subTest(layout=layout, memory=memory):
                    self.check(self.stack_of(self.host, self.library(f"-Wl,-z,{layout}"), memory))

    def test_inside_an_archive(self):
        archive = self.tmp / "archive"
        archive.write_bytes(b"PK".ljust(8192) + self.library().read_bytes() + b"directory")
        target = self.start_asleep(self.host, archive, 8192)
        self.check(self.threads_of(target, "--locals")[0])
        self.check(self.core_stack(self.gcore(target))[0])

    def test_an_entry_point_of_a_library_is_not_the_outermost_frame(self):
        library = self.library(*NO_CFI, "-O0", "-fstack-protector-all")
        self.assert_functions(self.stack_of(self.host, library, "anonymous"), "enter", "main")

    def test_tables_that_only_a_debug_directory_has(self):
        options = "--debug-dir", self.library().parent
        self.run_program("strip", "-R", ".eh_frame*", "-o", self.copy, self.library())
        target = self.start_asleep(self.host, self.copy, "anonymous")
        self.check(self.threads_of(target, "--locals", *options)[0])
        core = self.gcore(target)
        self.copy.unlink()
        self.check(self.core_stack(core, *options)[0])

    def test_unknown_letters_in_an_augmentation(self):
        library = self.library("-DSIGNAL_LETTER")
        for letters in b"zRX", b"zXR":
            with self.subTest(letters):
                self.copy.write_bytes(library.read_bytes().replace(b"\1zRS\0", b"\1%s\0" % letters))
                target = self.start_asleep(self.host, self.copy, "anonymous")
                self.check(self.threads_of(target, "--locals")[0])
                target.kill()

    def test_a_core_without_build_ids(self):
        shutil.copy(self.library(), self.copy)
        target = self.start_asleep(self.host, self.copy, "anonymous")
        Path(f"/proc/{target.pid}/coredump_filter").write_text("0x3")  # No ELF headers.
        core = self.gcore(target)
        target.kill()
        thread, warnings = self.core_stack(core)
        self.check(thread)
        self.assertIn("holds no build id", warnings)
        shutil.copy(self.library("-DREBUILT"), self.copy)
        thread, warnings = self.core_stack(core)
        self.assertIn("libenter.so is not the file that the program loaded", warnings)
        self.assertNotIn("never_ran", functions(thread))
