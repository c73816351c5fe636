"""Which frames a stack has, how they were found, and why it ends."""

import json
import re

from harness import needs
from harness.stacks import StackCase, between, functions, variable

NO_CFI = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


class Frames(StackCase):
    def check_inlined(self, program):
        thread = self.stack_of(program, "inline")
        frames = between(thread, "inner", "run_inline")
        self.assertEqual(
            [(frame["function"], frame["kind"], frame["line"]) for frame in frames],
            [(name, kind, self.line_of("stacks.c", f"in {name} */")) for name, kind in
             (("inner", "inline"), ("middle", "inline"), ("run_inline", "normal"))])
        self.assertEqual(len({frame["pc"] for frame in frames}), 1)
        self.assertTrue(frames[0]["file"].endswith("/tests/programs/stacks.c"))
        self.assertEqual(frames[0]["module"], str(program))
        self.assertEqual(variable(thread, "run_inline", "on_stack")["value"], "42")
        return thread

    def test_inlined_frames_have_their_call_sites(self):
        thread = self.check_inlined(self.build("stacks.c", "-O2"))
        self.assertEqual(thread["frames"][0]["unwound_by"], "registers")

    @needs("x86")
    def test_compilers_and_formats(self):
        for compiler, *flags in (("clang-19",), ("clang-19", "-fuse-ld=lld"), ("gcc", "-flto"),
                                 ("gcc", "-gdwarf-2"), ("gcc", "-gdwarf64"), ("gcc", "-gz"),
                                 ("gcc", "-gz=zlib-gnu"), ("gcc", "-m32"), ("gcc", "-static")):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build("stacks.c", "-O2", *flags, compiler=compiler)
                thread = self.check_inlined(program)
                self.assertEqual(thread["end"], {"reason": "outermost"})
                self.assertEqual(functions(thread)[-1], "_start")

    @needs("x86")
    def test_debug_frame(self):
        thread = self.check_inlined(self.build("stacks.c", "-O2", *NO_CFI[1:]))
        self.assertEqual(between(thread, "main", "main")[0]["unwound_by"], "debug_frame")

    def test_tail_calls(self):
        frames = between(self.stack_of(self.build("stacks.c", "-O2"), "tail"),
                         "landing", "run_tail")
        self.assertEqual([(frame["function"], frame["kind"]) for frame in frames],
                         [("landing", "normal"), ("second_jump", "tail-call"),
                          ("first_jump", "tail-call"), ("run_tail", "normal")])
        self.assertEqual(frames[1]["unwound_by"], "call-site")

    @needs("local")
    def test_cxx_names_are_qualified(self):
        names = ["shop::(anonymous namespace)::hidden", "shop::Cart<int>::wait",
                 "shop::Cart<int>::pay", "main"]
        for compiler, *flags in ("g++",), ("g++", "-flto"), ("clang++-19",), \
                ("g++", "-fdebug-types-section"):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build("stack_names.cc", "-O2", *flags, compiler=compiler)
                self.assert_functions(self.stack_of(program), *names)
        del names[1]
        self.assert_functions(self.stack_of(self.build("stack_names.cc", "-g0", compiler="g++")),
                              *names)

    @needs("local")
    def test_rust_names_are_qualified(self):
        for flags in (), ("-Cstrip=debuginfo",):
            program = self.build("stack_names.rs", *flags, compiler="rustc")
            self.assert_functions(self.stack_of(program, options=()),
                                  "stack_names::shop::Cart::pay", "stack_names::main")

    def test_ten_thousand_frames(self):
        thread = self.stack_of(self.build("stacks.c", "-O2"), "deep", options=())
        self.assertEqual(functions(thread).count("descend"), 10001)
        self.assertIn("main", functions(thread))


class Signals(StackCase):
    def check_signal(self, program, stack):
        thread = self.stack_of(program, stack)
        handler, trampoline, fault = between(thread, "handler", "fault")
        self.assertEqual([handler["kind"], trampoline["kind"]], ["normal", "signal"])
        self.assertEqual(fault["unwound_by"], "signal-context")
        self.assertEqual(fault["line"], self.line_of("stacks.c", "in fault */"))
        # Both are in registers that only the signal's context has kept.
        self.assertEqual(variable(thread, "fault", "pointer")["value"], "0x0")
        self.assertEqual(variable(thread, "fault", "weight")["value"], "2.5")
        self.assert_functions(thread, f"run_{stack}", "main")
        self.assertFalse([frame for frame in thread["frames"] if frame.get("live")])

    def test_on_each_kind_of_stack(self):
        for stack in "signal", "siginfo", "alternate", "alternate_local":
            with self.subTest(stack):
                self.check_signal(self.build("stacks.c", "-O2"), stack)

    @needs("m32")
    def test_i386_and_musl(self):
        for program in (self.build("stacks.c", "-O2", "-m32"),
                        self.build("stacks.c", "-O2", compiler="musl-gcc")):
            for stack in "signal", "siginfo":
                with self.subTest(program=program, stack=stack):
                    self.check_signal(program, stack)

    def test_call_through_null(self):
        thread = self.stack_of(self.build("stacks.c", "-O2"), "null")
        _, _, nowhere, caller = between(thread, "handler", "run_null")
        self.assertEqual((nowhere["pc"], caller["unwound_by"]), ("0x0", "leaf"))
        self.assert_functions(thread, "run_null", "main")


@needs("x86")
class Ends(StackCase):
    def check_end(self, stack, last, reason, *flags):
        thread = self.stack_of(self.build("stacks.c", "-O0", *flags), stack)
        self.assertEqual((functions(thread)[-1], thread["end"]["reason"]), (last, reason))
        self.assertEqual(functions(thread).count(last), 1)
        return thread["end"]

    def test_smashed_return_address(self):
        self.assertEqual(self.check_end("smashed", "run_smashed", "unmapped-pc")["address"],
                         "0x4140")

    def test_a_folded_stack_shows_that_it_ends_early(self):
        target = self.start_asleep(self.build("stacks.c", "-O0"), "smashed")
        self.assertRegex(self.dwstub("stack", "-p", target.pid, "--folded").stdout,
                         r"\A\[truncated\];run_smashed;")

    def test_eval_does_not_deny_a_frame_beyond_the_damage(self):
        for stack, function, message in (("smashed", "main", "its stack ends early"),
                                         ("inline", "descend", "is not in a function")):
            target = self.start_asleep(self.build("stacks.c", "-O2"), stack)
            result = self.dwstub("eval", "-p", target.pid, "--frame", function, "1", status=1)
            self.assertIn(message, result.stderr)

    def test_cycle(self):
        self.check_end("cycle", "run_cycle", "repeated-frame")

    def test_wild_frame_pointer(self):
        self.assertEqual(self.check_end("wild", "run_wild", "unreadable-memory")["address"],
                         "0x1008")

    @needs("x86_64")
    def test_rare_and_wrong_cfi(self):
        target = self.start_asleep(self.build(["known/odd_frames.s", "known/stage.c"], "-g0"))
        found = {}
        for thread in self.threads_of(target)[1:]:
            name, *callers = functions(thread)[functions(thread).index("park") + 1:]
            found[name[:26]] = callers[:1], thread["end"]["reason"]
        self.assertEqual(found, {
            "back_from_an_expression": (["play"], "outermost"),
            "returns_through_a_register": (["play"], "outermost"),
            "unknown_instruction": ([], "bad-unwind-info"),
            "faulty_cfa": ([], "bad-unwind-info"),
            "unreadable_cfa": ([], "unreadable-memory"),
            "faulty_return_address": ([], "bad-unwind-info"),
            "lost_return_address": ([], "bad-unwind-info"),
            "own_caller": (["own_caller"], "repeated-frame"),
            "_Z1fI1aIiiES0_IS1_S1_ES0_I": (["play"], "outermost"),
        })

    def test_corruption_without_cfi_invents_nothing(self):
        self.check_end("smashed", "run_smashed", "no-unwind-info", *NO_CFI)

    def test_frame_pointers_are_marked(self):
        thread = self.stack_of(self.build("stacks.c", "-O0", *NO_CFI), "tail")
        frames = between(thread, "landing", "main")
        self.assertEqual([(frame["function"], frame["unwound_by"]) for frame in frames],
                         [(name, "frame-pointer") for name in
                          ("landing", "second_jump", "first_jump", "run_tail", "main")])
        self.assertEqual(thread["end"]["reason"], "outermost")


@needs("x86")
class EveryInstruction(StackCase):
    """The calls that a stepping program has made and not returned from are its stack."""

    def check_steps(self, *flags, compiler="gcc"):
        program = self.build("stack_walk.c", "-no-pie", "-fno-optimize-sibling-calls", "-Wl,-z,now",
                             *flags, compiler=compiler)
        client = self.rsp(self.serve(program))
        entry = self.symbol(program, "walk")
        client.ok(f"Z0,{entry:x},1")
        client.request("c")
        client.ok(f"z0,{entry:x},1")

        def addresses():
            [thread] = json.loads(client.monitor("stack --json"))["threads"]
            places.update((thread["frames"][0].get("module"), functions(thread)[0]))
            return [int(frame["pc"], 16) for frame in between(thread, functions(thread)[0], "main")
                    if frame["kind"] == "normal"]

        places = set()
        pc, *callers = addresses()
        while callers:
            code = client.request(f"m{pc:x},3")
            client.request("s")
            before, (pc, *found) = pc, addresses()
            if pc == callers[0]:
                callers.pop(0)
            elif re.match("e8|(41|65)?ff[159d][0-7]", code):
                self.assertIn(found[0] - before, range(2, 8), f"at {before:#x}")
                callers.insert(0, found[0])
            self.assertEqual(found, callers, f"at {pc:#x}")
        return places

    def test_by_cfi(self):
        self.assertLess({"[vdso]", "clock_getres@plt"}, self.check_steps("-O2"))

    def test_by_cfi_on_i386(self):
        self.assertIn("clock_getres@plt", self.check_steps("-O2", "-m32"))

    def test_with_frame_pointers_alone(self):
        self.check_steps("-O0", *NO_CFI)

    def test_with_neither(self):
        self.check_steps("-O2", *NO_CFI, compiler="musl-gcc")


@needs("local")
class AgainstGdb(StackCase):
    SCRIPT = """
import threading, time
barrier = threading.Barrier(4)
def run(wait):
    barrier.wait()
    sorted([1], key=lambda _: wait())
for wait in threading.Event().wait, lambda: time.sleep(1000), input:
    threading.Thread(target=run, args=[wait]).start()
barrier.wait()
time.sleep(0.05)  # Lets go of the interpreter, so that the others reach their waits.
print("ready", flush=True)
"""

    LIST_FRAMES = """python
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        print("frame", thread.ptid[1], hex(frame.pc()), frame.find_sal().line, frame.name())
        frame = frame.older()
"""

    def test_threads_of_cpython(self):
        target = self.start_asleep("python3.11d", "-c", self.SCRIPT)
        target.signal(19)  # Both tools must see the same moment.
        target.proc.wait_for_state("T")
        threads = self.threads_of(target, "--locals")
        (self.tmp / "list.gdb").write_text(self.LIST_FRAMES)
        output = self.run_program("gdb", "-nx", "-batch", "-iex", "set auto-load off",
                                  "-p", target.pid, "-ex", "set backtrace past-main",
                                  "-x", self.tmp / "list.gdb").stdout
        self.assertEqual(len(threads), 4)
        for thread in threads:
            expected = re.findall(rf"^frame {thread['tid']} (\w+) (\d+) (.*)", output, re.M)
            self.assertEqual([(frame["pc"], str(frame.get("line", 0)))
                              for frame in thread["frames"]], [row[:2] for row in expected])
            for frame, (_, _, name) in zip(thread["frames"], expected):
                if "python" in frame["module"]:  # In libc, gdb prefers internal aliases.
                    self.assertEqual(frame["function"], name)
            self.assertEqual(thread["end"], {"reason": "outermost"})
