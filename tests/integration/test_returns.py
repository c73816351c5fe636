"""FUNCTION%return, against what programs print of their own calls."""

import signal

from harness import needs
from test_probe import BUILDS, ProbeCase, scalars

SCENARIOS = {"coroutines": "yield", "abandoned": "forward", "chain": "ping", "imports": "import",
             "cases": "choose", "signals": "interrupted"}


class ReturnsCase(ProbeCase):
    def program(self, *flags, compiler="gcc"):
        return self.build("returns.c", "-Wl,-z,lazy", *(flags or ["-O2"]), compiler=compiler)

    def cxx_program(self, *flags):
        return self.build("returns.cc", "-std=c++20", *flags, compiler="g++")

    def returns(self, functions, *command, values=("request", "$retval")):
        prints = [word for value in values for word in ("--print", value)]
        probes = [word for name in functions for word in ("--at", f"{name}%return", *prints)]
        return scalars(self.probe(*probes, "--", *command, status=0))

    def truth(self):
        lines = [tuple(line.split()) for line in self.result.stdout.splitlines()]
        self.assertTrue(lines)
        return lines

    def assert_true_returns(self, function, *command):
        with self.subTest(command):
            found = self.returns([function], *command)
            order = sorted if "imports" in command else list
            self.assertEqual((order(found), self.result.stderr), (order(self.truth()), ""))

    def assert_scenarios(self, program, *names):
        for name in names or SCENARIOS:
            self.assert_true_returns(SCENARIOS[name], program, name)


class Pairing(ReturnsCase):
    def test_optimised(self):
        self.assert_scenarios(self.program())

    def test_other_builds(self):
        for compiler, level in BUILDS:
            if self.machine.compiler(compiler) and (compiler, level) != ("gcc", "-O2"):
                self.assert_scenarios(self.program(level, compiler=compiler))

    @needs("x86")
    def test_threads_that_were_sent_to_the_resolver_stay_as_they_are_at_the_end(self):
        target = self.start(self.build("lazy_tails.c", "-O2", "-Wl,-z,lazy"))
        places = "-p", target.pid, "--at", "first%return", "--at", "second%return"
        traced = *places, "--at", "camlShop__count_42"
        self.assertRegex(self.dwstub("probe", *traced, status=1).stderr, "OCaml.*--allow-traps")
        probe = self.spawn_dwstub("probe", *traced, "--allow-traps")
        probe.stderr.expect("^Probing")
        target.send("\n")
        target.expect("1 ok")
        probe.signal(signal.SIGINT)
        self.assertEqual(probe.wait(), 0)
        target.send("\n")
        target.close_stdin()
        self.assertEqual((target.stdout.readline(), target.stdout.readline()), ("", "2 ok"))
        self.assertEqual(target.wait(), 0)

    def test_coroutines_that_share_a_stack(self):
        self.assert_true_returns("yield", self.program(), "copied")

    def test_calls_that_cannot_be_told_apart_have_no_arguments(self):
        for scenario in "lookalikes", "jumping":
            found = self.returns(["suspend"], self.program("-O0"), scenario,
                                 values=["request", "$elapsed_ns", "$retval"])
            self.assertEqual(found, [("no-entry-value", "no-entry-value", result)
                                     for _, result in self.truth()])

    @needs("x86")
    def test_a_struct_under_another_convention_is_unknown(self):
        for level in "-O0", "-O2":
            found = self.returns(["usual", "from_number", "from_nothing", "from_float"],
                                 self.build("conventions.c", level), values=["$retval.second"])
            self.assertEqual(found, [("2",), *[("optimized-out",)] * 3], level)

    @needs("x86")
    def test_classes_that_can_be_copied_or_moved_or_neither(self):
        program = self.build("copying.cc", "-std=c++17", "-O2", compiler="g++")
        found = self.returns(["make_?"], program, values=["$retval.first.n"])
        self.assertEqual(found, [("not-saved" if n in (10, 11) else str(n),)
                                 for n in range(1, 15)])
        self.assertEqual(self.returns(["small"], program, values=["$retval[0]"]),
                         [("not-saved",)])

    def test_a_signal_handler(self):
        found = self.returns(["on_signal"], self.program(), "signals", values=["number"])
        self.assertEqual(found, [("10",)] * 6)

    def test_two_functions_of_one_chain_return_innermost_first(self):
        found = self.returns(["ping", "pong"], self.program(), "chain", values=["request"])
        self.assertEqual([int(request) for request, in found], [0, 0, 1, 1, 2, 2, 3, 3])

    def test_exceptions(self):
        for level in "-O0", "-O2":
            self.assert_true_returns("recover", self.cxx_program(level))

    def test_a_string_argument_has_no_text_once_that_has_changed(self):
        found = self.returns(["edit"], self.cxx_program("-O0"), values=["note.id", "note.text[0]"])
        self.assertEqual(found, [("1", "97"), ("2", "no-entry-value")])

    def test_resuming_a_coroutine_is_no_call(self):
        for level in "-O0", "-O2":
            hits = self.probe("--at", "twice", "--", self.cxx_program(level), status=0)
            self.assertEqual(len(hits), 1)

    @needs("local")
    def test_panics(self):
        self.assert_true_returns("risky", self.build("returns.rs", "-O", compiler="rustc"))


@needs("x86")
class Exits(ReturnsCase):
    def test_ways_to_link(self):
        for flags in (["-Wl,-z,now"], ["-fno-plt"], ["-fcf-protection", "-Wl,-z,ibtplt"],
                      ["-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"], ["-static"]):
            self.assert_scenarios(self.program("-O2", *flags), "imports")

    def test_arguments_behind_clangs_mark_for_indirect_branches(self):
        self.assert_scenarios(self.program("-O2", "-fcf-protection", compiler="clang-19"), "chain")

    def test_retpolines(self):
        for kind in "thunk", "thunk-inline":
            program = self.program("-O2", f"-mindirect-branch={kind}", f"-mfunction-return={kind}")
            self.assert_scenarios(program, "chain", "cases")
        self.assert_scenarios(self.program("-O2", "-mretpoline", compiler="clang-19"), "chain")

    @needs("m32")
    def test_32_bit(self):
        self.assert_scenarios(self.program("-O2", "-m32", "-fno-pie", "-no-pie"))

    def test_assembly(self):
        found = self.returns(["falling", "branching", "popping", "leading", "changing"],
                             self.program(), "assembly", values=["$rax"])
        self.assertEqual(found, [(result,) for _, result in self.truth()])

    def test_a_callee_is_let_be_once_no_watched_call_is_in_it(self):
        self.assert_true_returns("forward", self.program(), "others")

    def test_a_tail_call_of_generated_code_is_warned_of(self):
        self.assertEqual(self.returns(["ping"], self.program(), "generated"), self.truth())
        self.assertRegex(self.result.stderr, "warning: .* is in no file")

    def test_what_may_be_data_is_refused(self):
        result = self.dwstub("probe", "--at", "obscure%return", "--", self.program(), status=1)
        self.assertIn("may be data or a way out", result.stderr)

    def test_go_is_refused_by_name(self):
        for flags in [], ["-ldflags=-w"]:
            result = self.dwstub("probe", "--at", "main.fetch%return", "--",
                                 self.build_go("returns.go", *flags), status=1)
            self.assertIn("Go moves its stacks", result.stderr)

    def test_a_go_string_counts_by_its_text(self):
        result = self.dwstub("probe", "--at", "main.serve", "--count-by", "name", "--",
                             self.build_go("returns.go"))
        self.assertRegex(result.stdout, r' 2 +66\.7%  "/a"')

    def test_a_go_slice_with_a_doubled_piece_has_no_wrong_length(self):
        hits = self.probe("--at", "main.sum", "--print", "xs.len", "--",
                          self.build_go("returns.go"), status=0)
        self.assertIn(scalars(hits), ([("3",)], [("optimized-out",)]))


class Stripped(ReturnsCase):
    def assert_true_results(self, function, *command):
        register = {"x86_64": "$rax", "aarch64": "$x0", "arm": "(int)$r0"}[self.machine.arch]
        found = self.returns([function], *command, values=[register])
        self.assertEqual(found, [(result,) for _, result in self.truth()])

    def test_cases_and_cold_parts(self):
        self.assert_true_results("choose", self.program("-O2", "-s", "-rdynamic"), "cases")

    def test_handlers(self):
        self.assert_true_results("recover", self.cxx_program("-O2", "-s", "-rdynamic"))

    @needs("arm")
    def test_a_constant_after_a_call_is_no_exit(self):
        self.assert_true_results("pooled", self.program("-O2", "-s", "-rdynamic"), "assembly")
