"""What is particular to AArch64, ARM and Thumb. `make check-arm` runs these."""

import itertools
import json
import os

from harness import TestCase, needs

ROUNDS = 20
STACK = ["wait_here", "handler", "compare", "main"]


def ours(thread):
    return [frame["function"] for frame in thread["frames"] if frame.get("function") in STACK]


@needs("guest")
class Registers(TestCase):
    def session(self, *commands):
        program = self.build("arm_data.c")
        return self.gdb_batch(program, self.serve(program), "break *scale", "continue", *commands)

    def test_a_vector_register_is_read_and_written(self):
        register = "$v0.d.f[0]" if self.machine.arch == "aarch64" else "$d0"
        output = self.session(f"print {register}", f"set var {register} = 4.5", "continue")
        self.assert_in_order(output, r"\$1 = 1\.5", "exited with code 011")

    def test_the_thread_pointer_leads_to_thread_locals(self):
        output = self.session("print per_thread", "monitor eval per_thread")
        self.assert_in_order(output, r"\$1 = 77", r"per_thread = 77")

    @needs("aarch64")
    def test_sve_registers_survive_a_step(self):
        output = self.session("print $vg * 8 == sizeof $z9", "set var $z9.d.u[$vg - 1] = 12345",
                              "set var $p3[1] = 7", "stepi", "print $z9.d.u[$vg - 1]",
                              "print/d $p3[1]", "print $vg > 2", "continue")
        self.assert_in_order(output, r"\$1 = 1\n", r"\$2 = 12345", r"\$3 = 7", r"\$4 = 1",
                             "exited with code 03")

    @needs("aarch64")
    def test_gdb_unwinds_signed_return_addresses(self):
        program = self.build("arm_stack.c")
        output = self.gdb_batch(program, self.serve(program), "break number", "continue", "bt")
        self.assertRegex(output, r"#2 .* \[PAC\] in main")

    @needs("arm")
    def test_singles_overlay_the_doubles(self):
        self.assertIn("$1 = 1.9375", self.session("print $s1"))

    @needs("aarch64")
    def test_a_tagged_pointer_is_followed(self):
        output = self.session("print tagged", "print *tagged", "monitor eval *tagged")
        self.assert_in_order(output, r"\$1 = \(int \*\) 0xa5", r"\$2 = 42", r"\*tagged = 42")

    def test_watchpoints_cover_exactly_their_bytes(self):
        output = self.session("watch -location *(char (*)[7])&bytes[3]", "watch -l *tagged",
                              "continue", "print/d bytes[9]", "continue")
        self.assert_in_order(output, "Hardware watchpoint 2", "Hardware watchpoint 3", r"\$1 = 2",
                             "Old value = 42\nNew value = 43")

    def test_a_range_too_wide_to_watch_is_refused(self):
        client = self.rsp(self.serve(self.build("arm_data.c")))
        self.assertRegex(client.request("Z2,10000,100"), "^E")
        client.ok("Z2,10000,8")

    def test_a_read_watchpoint_and_a_hardware_breakpoint(self):
        program = self.build("arm_instructions.c")
        output = self.gdb_batch(program, self.serve(program), "hbreak *literal", "continue",
                                "continue", "print rounds_done", "delete", "rwatch rounds_done",
                                "continue", "delete", "continue")
        self.assert_in_order(output, "Hardware assisted breakpoint 1", r"\$1 = 1", "Value = 1",
                             "exited normally")

    def test_exec_to_the_other_word_size(self):
        other = self.machine.sibling("thumb" if self.machine.arch == "aarch64" else "aarch64")
        first = self.build("arm_data.c")
        self.machine = other
        second = self.build("arm_data.c")
        output = self.gdb_batch(first, self.serve(first, second), "break scale", "continue",
                                "print sizeof tagged", "print factor", "continue")
        self.assert_in_order(output, "is executing new program", rf"\$1 = {other.pointer_size}",
                             r"\$2 = 1\.5", "exited with code 03")


@needs("guest")
class Instructions(TestCase):
    def setUp(self):
        self.program = self.build("arm_instructions.c")
        self.stub = self.serve(self.program)
        self.session = self.gdb(self.program, self.stub,
                                before=["set breakpoint condition-evaluation target"])
        self.session.command("break checkpoint")
        self.session.command("continue")

    def wakeups_of_the_idle_thread(self):
        target = self.stub.target
        return int(target.status(target.threads()[-1])["voluntary_ctxt_switches"])

    def test_false_conditions_stop_no_other_thread(self):
        for label in "plain", "literal", "address", "branch", "call", "leave":
            self.session.command(f"break *{label} if rounds_done < 0")
        before = self.wakeups_of_the_idle_thread()
        self.assertIn("checkpoint", self.session.command("continue"))
        self.assertLess(self.wakeups_of_the_idle_thread() - before, ROUNDS / 2)
        self.assertIn("exited normally", self.session.command("continue"))

    def test_a_condition_on_a_load_exclusive(self):
        self.session.command("delete")
        self.session.command("break *load_exclusive if counter == 7")
        self.session.command("continue")
        self.assertEqual(self.session.value("rounds_done"), "7")
        self.assertIn("exited normally", self.session.command("continue"))

    def test_a_breakpoint_inside_an_exclusive_sequence_is_hit_once_a_round(self):
        self.session.command("delete")
        self.session.command("break *store_exclusive if counter == 3")
        self.session.command("continue")
        self.assertEqual(self.session.value("rounds_done"), "3")
        self.session.command("condition 2")
        self.session.command("continue")
        self.assertEqual(self.session.value("rounds_done"), "4")
        self.session.command("condition 2 counter < 0")
        self.assertIn("exited normally", self.session.command("continue"))

    def test_a_watchpoint_sees_each_exclusive_store(self):
        self.session.command("watch counter")
        for old in range(3):
            self.assertIn(f"Old value = {old}\nNew value = {old + 1}",
                          self.session.command("continue"))
        self.session.command("delete")
        self.assertIn("exited normally", self.session.command("continue"))

    def test_steps_get_through_an_exclusive_sequence(self):
        self.session.command("tbreak *load_exclusive")
        self.session.command("continue")
        self.session.command("stepi 8")
        self.assertEqual(self.session.value("counter"), "1")

    @needs("arm")
    def test_breakpoints_in_an_it_block(self):
        self.session.command("delete")
        for label in "if_then", "if_even":
            self.session.command(f"break *{label} if rounds_done < 0")
        self.session.command("break *if_odd if rounds_done == 5")
        self.assertIn("Breakpoint 4,", self.session.command("continue"))
        self.assertIn("exited normally", self.session.command("continue"))


@needs("arm")
class UnknownInstructionSet(TestCase):
    def test_a_probe_is_refused_without_a_symbol(self):
        program = self.build("arm_stack.c", "-falign-functions=4", "-O2")
        stripped = self.tmp / "stripped"
        self.run_program(*self.machine.compiler("objcopy"), "--strip-symbol=middle", "--wildcard",
                         "--strip-symbol=$*", program, stripped, local=True)
        result = self.dwstub("probe", "--at", "middle", "--", stripped, status=1)
        self.assertIn("is ARM or Thumb code", result.stderr)


@needs("guest")
class LiteralPools(TestCase):
    def test_a_probe_is_refused_there_with_or_without_mapping_symbols(self):
        program = self.build("arm_instructions.c")
        bare = self.tmp / "bare"
        self.run_program(*self.machine.compiler("objcopy"), "--wildcard", "--strip-symbol=$*",
                         program, bare, local=True)
        pool, leave = (f"relative+{self.symbol(program, label) - self.symbol(program, 'relative')}"
                       for label in ("pool", "leave"))
        for path in program, bare:
            self.assertIn("holds data",
                          self.dwstub("probe", "--at", pool, "--", path, status=1).stderr)
            self.assertEqual(self.dwstub("probe", "--at", leave, "--", path).stdout.count(leave),
                             ROUNDS)


@needs("guest")
class Stacks(TestCase):
    def thread(self, program, *options):
        target = self.start(program)
        target.proc.wait_for_state("S")
        return self.dwstub_json("stack", "--locals", *options, "-p", target.pid)["threads"][0]

    def assert_whole(self, thread):
        self.assertEqual(ours(thread), STACK)
        self.assertEqual([frame["kind"] for frame in thread["frames"]].count("signal"), 1)
        self.assertEqual(thread["end"]["reason"], "outermost")
        self.assertEqual([f for f in thread["frames"] if f.get("function", "").startswith("$")], [])

    def assert_floats(self, thread):
        [frame] = [frame for frame in thread["frames"] if frame.get("function") == "compare"]
        values = {variable["name"]: variable.get("value") for variable in frame["variables"]}
        self.assertEqual([values[name] for name in ("low", "high", "wide")],
                         ["0.25", "0.5", "1.75"])

    def test_through_the_library_and_a_signal(self):
        thread = self.thread(self.build("arm_stack.c"))
        self.assert_whole(thread)
        self.assert_floats(thread)
        expected = {"exidx", "debug_frame"} if self.machine.arch == "arm" else {"eh_frame"}
        self.assertLessEqual(expected, {frame["unwound_by"] for frame in thread["frames"]})

    @needs("arm")
    def test_by_the_librarys_separate_debug_frame(self):
        thread = self.thread(self.build("arm_stack.c"), "--debug-dir", self.machine.kit / "debug")
        self.assert_whole(thread)
        self.assertNotIn("exidx", [frame["unwound_by"] for frame in thread["frames"]])

    @needs("arm")
    def test_by_exidx_alone(self):
        self.assert_whole(self.thread(self.build("arm_stack.c", "-g0", "-funwind-tables")))

    def step_through_middle(self, program):
        session = self.gdb(program, self.serve(program))
        session.command("break *middle")
        session.command("continue")
        stacks = []
        while "main" not in stacks:
            [thread] = json.loads(session.command("monitor stack --json"))["threads"]
            names = [frame.get("function", "?") for frame in thread["frames"]]
            stacks.append(" ".join(names[:names.index("main") + 1]))
            session.command("stepi")
        self.assertEqual([stack for stack, _ in itertools.groupby(stacks)],
                         ["middle main", "number middle main"] * 2 + ["middle main", "main"])

    def test_at_each_instruction(self):
        self.step_through_middle(self.build("arm_stack.c", "-static"))

    @needs("arm")
    def test_at_each_instruction_by_exidx(self):
        self.step_through_middle(
            self.build("arm_stack.c", "-O2", "-g0", "-funwind-tables", "-static"))

    def test_this_host_reads_the_core(self):
        program = self.build("arm_stack.c")
        script = 'ulimit -c unlimited; cd "$(mktemp -d)"; "$1" crash; cp core "$2"'
        self.run_program("sh", "-c", script, "-", program, self.tmp)
        result = self.run_program(os.environ["DWSTUB_NATIVE"], "stack", "--json", "--locals",
                                  "--core", self.tmp / "core", "--exe", program,
                                  "--sysroot", self.machine.sysroot, local=True)
        document = json.loads(result.stdout)
        self.assertEqual(document["arch"], self.machine.arch)
        self.assert_whole(document["threads"][0])
        self.assert_floats(document["threads"][0])
