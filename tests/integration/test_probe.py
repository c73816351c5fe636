"""dwstub probe, and recorded entry values."""

import json
import os
import re
import shlex
import signal

from harness import TestCase, needs, wait_until
from schema import check_schema

PROGRAM_STATUS = 5
BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang-19", "-O0"), ("clang-19", "-O2")]


def scalars(hits):
    return [tuple(value.get("value", value["state"]) for value in hit["values"]) for hit in hits]


def column(hits):
    return [int(value) for value, in scalars(hits)]


class ProbeCase(TestCase):
    def program(self, *flags, compiler="gcc"):
        return self.build("probed.c", *(flags or ["-O2"]), compiler=compiler)

    def each_build(self):
        for compiler, level in BUILDS:
            if self.machine.compiler(compiler):
                yield self.program(level, compiler=compiler)

    def probe(self, *arguments, status=PROGRAM_STATUS, **options):
        """The hits of `dwstub probe ARGUMENTS`, which start a program. Sets self.result."""
        output = self.tmp / "hits"
        self.result = self.dwstub("probe", "--json", "--output", output, *arguments, status=status,
                                  **options)
        hits = [json.loads(line) for line in self.machine.read_file(output).splitlines()]
        for hit in hits[:20]:
            check_schema(hit, "probe")
        return hits

    def start_target(self):
        self.path = self.program()
        self.target = self.start(self.path)
        self.code = self.target.proc.code(self.path)

    def attach(self, *arguments):
        self.start_target()
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--json", *arguments)
        probe.stderr.expect("^Probing")
        return probe

    def run_scenario(self, name):
        self.target.send(name + "\n")
        self.target.expect(f"did {name}")

    def assert_unharmed(self):
        wait_until(lambda: self.target.proc.code(self.path) == self.code, "the code's return")
        self.target.proc.wait_until_released()
        self.run_scenario("calls")


class Where(ProbeCase):
    def test_function_shows_its_arguments(self):
        for program in self.each_build():
            hits = self.probe("--at", "price", "--", program, "calls")
            self.assertEqual([values[:2] for values in scalars(hits)],
                             [("1", "1.5"), ("2", "1.5"), ("3", "1.5")])
            self.assertEqual([hit["values"][2]["string"] for hit in hits],
                             ["apple", "pear", "apple"])
            self.assertEqual((hits[0]["at"], self.result.stdout), ("price", "did calls\n"))

    def test_line_moves_to_the_next_with_code(self):
        line = self.line_of("probed.c", "A line without code")
        for program in self.each_build():
            hits = self.probe("--at", f"programs/./probed.c:{line}", "--print", "quantity", "--",
                              program, "calls")
            self.assertEqual(column(hits), [1, 2, 3])
            self.assertEqual(hits[0]["line"], line + 1)

    def test_offset_and_address(self):
        program = self.program("-O0", "-no-pie")
        [first, *_] = self.probe("--at", "price", "--", program, "calls")
        offset = int(first["pc"], 16) - self.symbol(program, "price")
        self.assertGreater(offset, 0)
        hits = self.probe("--at", f"price+{offset}", "--at", f" price + {offset:#x}",
                          "--at", "*" + first["pc"].upper(), "--", program, "calls")
        self.assertEqual([values[0] for values in scalars(hits)], list("111222333"))

    def test_inlined_copies_even_in_an_unrolled_loop(self):
        line = self.line_of("probed.c", "consume(amount + 1)")
        for where in "tally", f"probed.c:{line}":
            for program in self.program("-O0"), self.program("-O2"):
                hits = self.probe("--at", where, "--print", "amount", "--", program, "inlines")
                expected = [3, 13, *range(100, 109)]
                self.assertEqual(len(hits), len(expected))
                # gcc describes the argument in only some of the unrolled copies.
                self.assertEqual(column(hits[:4]), expected[:4])
                for (value,), number in zip(scalars(hits), expected):
                    self.assertIn(value, (str(number), "optimized-out"))

    def test_a_call_through_a_part_is_one_hit(self):
        program = self.program()
        self.symbol(program, "guarded.part.0")
        hits = self.probe("--at", "guarded", "--", program, "pieces")
        self.assertEqual(column(hits), [3, 23, 33])

    def test_statements_that_share_an_address(self):
        raised, doubled = (f"probed.c:{self.line_of('probed.c', text)}"
                           for text in ("Raised.", "Doubled."))
        expected = {"folded": "3", raised: "103", "bumped": "1103", doubled: "1108"}
        arguments = [word for at in expected for word in ("--at", at, "--print", "step")]
        for flags in ["-O0"], ["-O2"], ["-O2", "-gdwarf-4"], ["-O2", "-flto"]:
            hits = self.probe(*arguments, "--", self.program(*flags), "folds")
            self.assertEqual({hit["at"]: hit["values"][0].get("value") for hit in hits}, expected)

    def test_clone(self):
        hits = self.probe("--at", "scaled", "--at", "scaled%return", "--print", "$retval", "--",
                          self.program(), "pieces")
        self.assertEqual(scalars(hits),
                         [("3", "7"), ("optimized-out",), ("4", "7"), ("optimized-out",)])

    def test_a_loop_at_the_start_is_no_call(self):
        for program in self.each_build():
            hits = self.probe("--at", "count_down", "--print", "*turns", "--", program, "loops")
            self.assertEqual(column(hits), [5, 5, 5])

    def test_cxx_names(self):
        program = self.build("probed.cc", "-O0", compiler="g++")
        for where, expected in (("put", ["4", "4.5"]), ("jobs::Box::put", ["4", "4.5"]),
                                ("Box<double>::put", ["4.5"]), ("Box::put(int)", ["4"]),
                                ("Box< int >::put( int )", ["4"])):
            hits = self.probe("--at", where, "--print", "content", "--", program, status=0)
            self.assertEqual(scalars(hits), [(value,) for value in expected], where)
        self.assertIn("did you mean 'jobs::risky(int)'",
                      self.dwstub("probe", "--at", "risky(long)", "--", program, status=1).stderr)

    def test_library_that_comes_and_goes(self):
        library = self.build("probed_plugin.c", "-shared", "-fPIC")
        arguments = ("--at", "plugin_work%return", "--print", "$retval", "--print", "plugin_calls",
                     "--at", "getenv", "--if", "0", "--", self.program(), "plugin", "plugin")
        hits = self.probe("--pending", *arguments, env={"PLUGIN": str(library)})
        self.assertEqual(scalars(hits), [("4", "1")] * 2)
        self.assertEqual(self.probe(*arguments, status=1), hits, "a refusal keeps the last output")
        self.assertIn("--pending", self.result.stderr)

    @needs("x86_64")
    def test_indirect_function(self):
        hits = self.probe("--at", "strlen", "--if", '$_streq((char *)$rdi, "measured")', "--",
                          self.program(), "measures")
        self.assertEqual(len(hits), 1)
        self.probe("--at", "strlen", "--", self.program("-O2", "-static"), status=1)
        self.assertIn("one of several functions", self.result.stderr)

    @needs("x86_64")
    def test_indirect_function_of_a_static_program_that_has_started(self):
        self.target = self.start(self.program("-O2", "-static"))
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--count", 1, "--at", "strlen",
                                  "--if", '$_streq((char *)$rdi, "measured")', "--stack")
        probe.stderr.expect("^Probing")
        self.run_scenario("measures")
        self.assert_in_order(probe.finish().stdout, r"\] strlen", r"^#\d .* in main ")

    def test_exec(self):
        hits = self.probe("--at", "make_pair", "--", self.program(), "calls", "again")
        self.assertEqual(column(hits), [3, 3])

    def test_static_program(self):
        self.assertEqual(
            column(self.probe("--at", "make_pair", "--", self.program("-O2", "-static"), "calls")),
            [3])


class Returns(ProbeCase):
    def test_values(self):
        for program in self.each_build():
            hits = self.probe("--at", "price%return", "--if", "$retval > 2 && $elapsed_ns > 0",
                              "--print", "$retval", "--print", "quantity",
                              "--at", "make_pair%return", "--print", "$retval.number",
                              "--print", "$retval.half", "--", program, "calls")
            # ARM returns the struct in memory, and need not say where.
            pair = ("not-saved",) * 2 if self.machine.arch == "arm" else ("3", "1.5")
            self.assertEqual(scalars(hits), [("3", "2"), ("4.5", "3"), pair])

    def test_recursion(self):
        for program in self.each_build():
            hits = self.probe("--at", "factorial%return", "--", program, "calls")
            self.assertEqual(scalars(hits), [("1", "1"), ("2", "2"), ("6", "3"), ("24", "4")])
            times = [int(hit["elapsed_ns"]) for hit in hits]
            self.assertEqual(times, sorted(set(times)))

    def assert_longjmp_is_no_return(self, program):
        hits = self.probe("--at", "maybe_jump%return", "--print", "turn", "--", program, "jumps")
        self.assertEqual(column(hits), [0, 2, 4])

    def test_longjmp(self):
        self.assert_longjmp_is_no_return(self.program("-O2", "-static"))

    @needs("m32")
    def test_32_bit(self):
        program = self.program("-O0", "-m32")
        self.assert_longjmp_is_no_return(program)
        hits = self.probe("--at", "price%return", "--print", "$retval", "--at", "make_pair%return",
                          "--print", "$retval.half", "--", program, "calls")
        self.assertEqual(scalars(hits), [("1.5",), ("3",), ("4.5",), ("1.5",)])

    def test_exceptions(self):
        hits = self.probe("--at", "risky%return", "--print", "turn", "--",
                          self.build("probed.cc", "-O2", compiler="g++"), status=0)
        self.assertEqual((column(hits), self.result.stdout), ([0, 2, 4], "caught 2\n"))

    def test_inlined_copies_are_warned_of(self):
        hits = self.probe("--at", "guarded%return", "--", self.program(), "pieces")
        self.assertEqual(scalars(hits), [("0", "3"), ("23", "23")])
        self.assertRegex(self.result.stderr, "warning: .*inlined copy has no return")


class Options(ProbeCase):
    def test_if_print_and_stack(self):
        [hit] = self.probe("--at", "price", "--if", '$_streq(item, "pear")', "--print",
                           "quantity * unit", "--stack", "--", self.program("-O0"), "calls")
        self.assertEqual((hit["values"][0]["name"], scalars([hit])), ("quantity * unit", [("3",)]))
        self.assertEqual([frame["function"] for frame in hit["frames"][:4]],
                         ["price", "calls", "run", "main"])

    def test_unknown_condition_is_told(self):
        self.assertEqual(self.probe("--at", "price", "--if", "*(int *)0", "--", self.program(),
                                    "calls"), [])
        self.assertIn("3 hits were skipped", self.result.stderr)

    def test_text(self):
        result = self.dwstub("probe", "--at", "make_pair%return", self.program(), "calls",
                             status=PROGRAM_STATUS)
        self.assertRegex(result.stdout, r"(?m)^[\d:.]+ \[\d+\] make_pair%return after [\d.]+ ms: "
                         r"\$retval = \{number = 3, half = 1.5\}, number = 3$")

    def test_program_keeps_its_stdin_and_status(self):
        hits = self.probe("--at", "price", "--count", 2, "--", self.program(),
                          stdin_text="calls calls")
        self.assertEqual((len(hits), self.result.stdout, self.result.stderr),
                         (2, "ready\ndid calls\ndid calls\n", ""))
        self.probe("--at", "price", "--", self.program(), "abort", status=128 + signal.SIGABRT)

    def test_refusals_come_before_the_program_runs(self):
        for arguments, message in [
            (["pirce"], "did you mean 'price'?"),
            (["probde.c:3"], "did you mean 'probed.c'?"),
            (["probed.c:9999"], "no code at or after line 9999"),
            (["price+99999"], "past the end"),
            (["*16"], "no file's code"),
            (["tally%return"], "inlined copy has no return"),
            (["price", "--if", "quantty > 1"], "did you mean 'quantity'?\n  quantty > 1\n  ^"),
            (["price", "--print", "item->x"], "not a struct"),
            (["price", "--pending", "--print", "1 +"], "expected an expression"),
            (["factorial%return", "--print", "rest"], "is gone once the function has returned"),
        ]:
            with self.subTest(arguments):
                result = self.dwstub("probe", "--at", *arguments, "--", self.program(), "calls",
                                     status=1)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")

    @needs("x86")
    def test_the_middle_of_an_instruction_is_refused(self):
        result = self.dwstub("probe", "--at", "consume+2", "--", self.program(), status=1)
        self.assertIn("inside the instruction", result.stderr)


class ExactlyOnce(ProbeCase):
    def test_threads_under_a_timer(self):
        hits = self.probe("--at", "price", "--if", "quantity % 4 == 1", "--print", "quantity",
                          "--print", "unit", "--", self.program(), "storm")
        self.assertEqual(sorted((int(quantity), float(unit)) for quantity, unit in scalars(hits)),
                         [(i, i + 0.25) for i in range(1, 8000, 4)])
        self.assertEqual(len({hit["tid"] for hit in hits}), 8)

    def test_returns_under_a_timer(self):
        hits = self.probe("--at", "price%return", "--print", "quantity", "--print", "$retval", "--",
                          self.program("-O0"), "storm")
        self.assertEqual(sorted((int(quantity), float(total)) for quantity, total in scalars(hits)),
                         [(i, i * (i + 0.25)) for i in range(8000)])

    def test_forked_children_run_unharmed(self):
        hits = self.probe("--at", "price", "--print", "quantity", "--at", "execve", "--",
                          self.program(), "forks")
        self.assertEqual((column(hits), self.result.stdout),
                         ([8], "child 7, system 0\ndid forks\n"))


class Endings(ProbeCase):
    def test_signals(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
            probe = self.attach("--at", "make_pair%return")
            self.run_scenario("calls")
            self.assertEqual(json.loads(probe.stdout.readline())["tid"], self.target.pid)
            probe.signal(number)
            self.assertEqual(probe.wait(), -number if number == signal.SIGKILL else 0)
            self.assert_unharmed()

    @needs("local")
    def test_ctrl_c_reaches_a_launched_program_too(self):
        probe = self.spawn_dwstub("probe", "--at", "price", "--", self.program())
        probe.expect("^ready")
        os.killpg(probe.pid, signal.SIGINT)
        self.assertEqual(probe.wait(), 128 + signal.SIGINT)

    def test_a_launched_program_outlives_the_probe(self):
        probe = self.spawn_dwstub("probe", "--at", "price", "--", self.program())
        probe.expect("^ready")
        probe.signal(signal.SIGTERM)
        self.assertEqual(probe.wait(), 0)
        probe.send("calls\n")
        probe.close_stdin()
        self.assertEqual(probe.finish().stdout, "ready\ndid calls\n")

    def test_a_refusal_leaves_the_process_as_it_was(self):
        self.start_target()
        self.dwstub("probe", "-p", self.target.pid, "--at", "price", "--at", "nothing", status=1)
        self.assert_unharmed()

    def test_count(self):
        probe = self.attach("--at", "price", "--count", 100)
        self.run_scenario("storm")
        result = probe.finish()
        self.assertEqual((result.status, result.stdout.count("\n")), (0, 100))
        self.assert_unharmed()

    def test_duration(self):
        self.assertEqual(self.attach("--at", "price", "--duration", "0.05").wait(), 0)
        self.assert_unharmed()

    def test_exit_of_the_process(self):
        probe = self.attach("--at", "price")
        self.target.close_stdin()
        self.assertEqual((self.target.wait(), probe.wait()), (PROGRAM_STATUS, 0))

    def pipe_into(self, reader):
        self.start_target()
        command = shlex.join([str(self.machine.dwstub), "probe", "-p", str(self.target.pid),
                              "--at", "price"])
        shell = self.spawn("sh", "-c", f"exec 3<&0; {command} | {reader}")
        shell.stderr.expect("^Probing")
        return shell

    def test_closed_pipe(self):
        shell = self.pipe_into("head -n 3")
        self.run_scenario("calls")
        self.assertEqual(shell.finish().stdout.count("\n"), 3)
        self.assert_unharmed()

    def test_a_reader_that_stalls_holds_nothing_up_and_loses_nothing(self):
        shell = self.pipe_into("{ read go <&3; wc -l; }")
        self.run_scenario("storm")
        self.target.close_stdin()
        self.assertEqual(self.target.wait(), PROGRAM_STATUS)
        shell.send("\n")
        self.assertEqual(shell.finish().stdout.strip(), "8000")


@needs("x86_64")
class RecordedEntries(ProbeCase):
    def test_probe(self):
        line = self.line_of("probed.c", "long gone")
        hits = self.probe("--at", f"probed.c:{line}", "--print", "ticket", "--print",
                          "depth@entry", "--", self.program(), "entries", "again")
        self.assertEqual(scalars(hits), [("301", "0"), ("300", "1")] * 2)
        self.assertEqual({value["origin"] for hit in hits for value in hit["values"]},
                         {"recorded-entry"})

    def test_monitor(self):
        program, line = self.program(), self.line_of("probed.c", "long gone")
        output = self.gdb_batch(
            program, self.serve(program, "entries", "entries"), f"break probed.c:{line}",
            "continue", "monitor eval --json ticket", "continue", "monitor record-entry forgetfull",
            "monitor record-entry forgetful", "continue", "monitor eval --json ticket",
            "monitor stack --locals", "delete", "continue")
        before, after = (json.loads(text)["values"][0]
                         for text in re.findall(r"^\{.*", output, re.MULTILINE))
        self.assertEqual(before["state"], "no-entry-value")
        self.assertEqual((after["value"], after["origin"]), ("301", "recorded-entry"))
        self.assert_in_order(output, "did you mean 'forgetful'", "ticket = 301", "ticket = 300",
                             "exited with code 05")
