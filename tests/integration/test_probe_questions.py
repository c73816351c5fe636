"""How often, how long and who: counts, patterns, static probes, $arg1 and --watch."""

import json
import os
import signal

from harness import Stub, TestCase, needs, wait_until
from harness.signals import stopped
from harness.stacks import functions
from schema import check_schema


def shown(value):
    return value.get("string", value.get("value", value["state"]))


def rows(hits):
    return [tuple(map(shown, hit["values"])) for hit in hits]


class QuestionCase(TestCase):
    def begin(self, *options, flags=("-O2",), wrapper=()):
        self.target = self.start(self.build("questions.c", *flags))
        self.probe = self.spawn(*wrapper, self.machine.dwstub, "probe", "-p", self.target.pid,
                                "--json", "--output", "-", *options, kind=Stub)
        self.probe.stderr.expect("^Probing")

    def do(self, line):
        """The semaphore afterwards."""
        self.target.send(line + "\n")
        return int(self.target.expect(r"did (\d+)\n")[1])

    def end(self):
        self.probe.signal(signal.SIGINT)
        result = self.probe.finish()
        self.assertEqual(result.status, 0, result.stderr)
        lines = list(map(json.loads, result.stdout.splitlines()))
        for line in lines:
            kind = "probe" if "values" in line else "lost" if "lost" in line else "counted"
            check_schema(line, kind)
        return lines

    def hits(self, line, *options, **keywords):
        self.begin(*options, **keywords)
        self.do(line)
        return self.end()


class Counts(QuestionCase):
    def test_by_values_and_by_size(self):
        entries, returns = self.hits("serve", "--at", "handle_get()", "--count-by", "path",
                                     "--count-by", "size < 0", "--histogram", "size",
                                     "--at", "handle_get%return", "--histogram", "$elapsed_ns")
        self.assertEqual([(*map(shown, row["keys"]), row["count"]) for row in entries["counts"]],
                         [("/a", "0", 5), ("/b", "0", 3), ("/a", "1", 1)])
        self.assertEqual([tuple(bucket.values()) for bucket in entries["histogram"]],
                         [("-1", "0", 1), ("0", "1", 1), ("1", "2", 1), ("2", "4", 2),
                          ("4", "8", 4)])
        self.assertEqual(sum(bucket["count"] for bucket in returns["histogram"]), 9)

    def test_text_of_a_program(self):
        result = self.dwstub("probe", "--at", "handle_get", "--count-by", "path", "--histogram",
                             "size", "--", self.build("questions.c", "-O2"), stdin_text="serve\n")
        self.assert_in_order(result.stdout, r'^ +6 +66\.7%  "/a"$', r"^ +4 +8 +4  #{40}$")

    @needs("local")
    def test_a_reference_or_an_atomic_counts_as_its_value(self):
        result = self.dwstub("probe", "--at", "serve", "--count-by", "path", "--count-by", "size",
                             "--histogram", "size", "--at", "serve", "--histogram", "*load",
                             "--", self.build("keys.cc", "-O0", compiler="g++"))
        self.assert_in_order(result.stdout, r'^ +2 +66\.7%  "/a", 5$', r"^ +4 +8 +3  #{40}$",
                             r"^ +8 +16 +1  #{40}$")

    def test_a_costly_probe_is_removed(self):
        self.begin("--max-overhead", "5%", "--at", "handle_get", "--count-by", "path",
                   "--at", "handle_put")
        self.do("busy")
        self.probe.stderr.expect("handle_get has been removed")
        self.do("serve")
        hit, counted = (line for line in self.end() if "lost" not in line)
        self.assertEqual(hit["at"], "handle_put")
        self.assertLess(counted["counts"][0]["count"], 1000000)

    def test_a_condition_that_is_costly_though_false_is_removed(self):
        self.begin("--max-overhead", "5%", "--at", "handle_get",
                   "--if", "*stdin->_IO_buf_base == 1")
        self.do("busy")
        self.probe.stderr.expect(rf"handle_get has been removed: .* thread {self.target.pid}'s")


class Places(QuestionCase):
    @needs("local")
    def test_code_that_is_mapped_twice(self):
        target = self.start(self.build("mapped_twice.c", "-O2"))
        self.assertIn("mapped this code a second time",
                      self.dwstub("probe", "-p", target.pid, "--at", "spin+0", "--duration",
                                  "1ms").stderr)
        wait_until(lambda: " in spin" in self.dwstub("stack", target.pid).stdout, "its name")

    def test_a_pattern(self):
        hits = self.hits("serve", "--at", "handle_[pi]*", "--at", "*_p?t%return")
        self.assertEqual([(hit["at"], hit["function"]) for hit in hits],
                         [("handle_[pi]*", "handle_put"), ("*_p?t%return", "handle_put"),
                          ("handle_[pi]*", "handle_inlined")])

    def test_arguments_by_number(self):
        prints = "--if", "$arg1 == 7", "--print", "$arg1", "--print", "(char *)$arg2"
        for flags in ("-O2", "-g0"), ("-O0",):
            hits = self.hits("serve", "--at", "handle_get", *prints, "--at", "handle_get%return",
                             *prints, "--at", "handle_put", "--print", "$tid", flags=flags)
            self.assertEqual(rows(hits), [("7", "/a")] * 2 + [(str(self.target.pid),)], flags)

    @needs("x86")
    def test_a_register_at_the_entry(self):
        line = self.line_of("questions.c", "return size + sink")
        hits = self.hits("serve", "--at", f"questions.c:{line}", "--print", "$rdi@entry",
                         "--at", "handle_put%return", "--print", "$edi@entry", flags=["-O0"])
        self.assertEqual(rows(hits), [("100",), ("100",)])

    def test_a_static_probe(self):
        self.begin("--at", "usdt:shop:item-sold", "--at", "usdt:*:item*", "--if", "$arg1 == -3",
                   "--print", "(char *)$arg2")
        self.assertNotEqual(self.do("mark"), 0)
        plain, printed = rows(self.end())
        self.assertEqual((plain[0], plain[2:], printed), ("-3", ("-2", "-5"), ("pear",)))
        self.assertEqual(self.do("mark"), 0)
        self.assertIn("did you mean 'usdt:shop:item__sold'",
                      self.dwstub("probe", "-p", self.target.pid, "--at", "usdt:shop:item_sold",
                                  status=1).stderr)

    @needs("local")
    def test_a_child_does_not_keep_the_semaphore(self):
        for options, count in ([], 0), (["--children"], 1):
            self.begin("--at", "usdt:shop:item-sold", *options)
            self.do("fork")
            self.assertNotEqual(self.do("mark"), 0)
            self.assertEqual(len(self.end()), count)
            self.assertEqual(self.do("mark"), 0)

    @needs("local")
    def test_a_later_run_lowers_the_semaphore_of_one_that_was_killed(self):
        self.begin("--at", "usdt:shop:item-sold")
        for pid in [*self.probe.proc.children(), self.probe.pid]:
            os.kill(pid, signal.SIGKILL)
        self.probe.finish()
        self.assertNotEqual(self.do("mark"), 0)
        self.dwstub("stack", "-p", self.target.pid)
        self.assertEqual(self.do("mark"), 0)

    @needs("x86")
    def test_a_trap_raises_the_semaphore_too(self):
        self.begin("--at", "usdt:shop:item-sold", "--allow-traps", flags=["-O2", "-m32"])
        self.assertEqual(self.do("mark"), 1)
        self.assertEqual(len(self.end()), 1)
        self.assertEqual(self.do("mark"), 0)

    @needs("local")
    def test_one_of_python_s(self):
        output = self.dwstub("probe", "--at", "usdt:python:gc__start", "--count", 1, "--if",
                             "$arg1 == 2", "--", "python3.11d", "-c", "import gc; gc.collect()")
        self.assertIn("usdt:python:gc__start: $arg1 = 2\n", output.stdout)


@needs("local")
class CountedLines(TestCase):
    def counted(self, program, *options):
        output = self.tmp / "counts"
        self.dwstub("probe", "--json", "--output", output, *options, "--", program)
        return json.loads(output.read_text())

    def test_a_line_in_pieces_counts_once(self):
        for place, compiler, *flags in (("mixed_lines.c:12", "gcc", "-g1"),
                                        ("mixed_lines.f90:4", "gfortran")):
            program = self.build(place.split(":")[0], "-O2", *flags, compiler=compiler)
            counted = self.counted(program, "--at", place, "--count-by", "1")
            self.assertEqual(counted["counts"][0]["count"], 10, place)

    def test_a_negative_fraction_is_below_zero(self):
        program = self.build("mixed_lines.c")
        counted = self.counted(program, "--at", "main", "--histogram", "0 - 0.5")
        self.assertEqual(counted["histogram"], [{"low": "-1", "high": "0", "count": 1}])


class Watch(QuestionCase):
    def test_old_new_and_the_writer(self):
        self.begin("--watch", "level", "--watch", "ratio")
        for line, values, writer in (("r1", ("10", "13"), "raise_level"),
                                     ("halve", ("1", "0.5"), "main")):
            self.do(line)
            hit = json.loads(self.probe.stdout.readline())
            self.assertEqual([(value["name"], shown(value)) for value in hit["values"]],
                             list(zip(["old", "new"], values)))
            self.assertEqual(functions(hit)[0], writer)
        self.assertEqual(len(self.end()), 2)

    @needs("x86")
    def test_each_write_of_a_burst(self):
        hits = self.hits("r50", "--watch", "level", "--if", "level % 2")
        self.assertEqual(rows(hits), [(str(new - 3), str(new)) for new in range(13, 161, 6)])

    @needs("local")
    def test_several_variables_are_reported_in_order(self):
        self.begin("--watch", "level", "--watch", "ratio")
        with stopped(self.probe):
            self.do("turns")
        self.assertEqual([hit["at"] for hit in self.end()], ["level", "ratio"] * 3)

    @needs("local")
    def test_counts_do_not_pass_later_values_for_those_of_a_write(self):
        self.begin("--watch", "level", "--count-by", "ratio", "--histogram", "ratio")
        with stopped(self.probe):
            self.do("turns")
        counted, = self.end()
        self.assertTrue(all(row["keys"][0]["live"] for row in counted["counts"]))
        self.assertEqual((counted["histogram"], counted["unknown"]), ([], 3))

    @needs("local", "root")
    def test_a_write_by_the_kernel(self):
        kernels, *_, own = rows(self.hits("kernel", "--watch", "level"))
        self.assertEqual((kernels, own), (("10", "not-saved"), ("not-saved", "-1")))

    @needs("local")
    def test_writes_that_overflow_the_log_at_the_end_are_counted(self):
        self.begin("--watch", "level", "--count-by", "1")
        with stopped(self.probe):
            self.do("r10000")
        loss, counted = self.end()
        self.assertEqual(loss["lost"] + counted["counts"][0]["count"], 10000)

    def test_the_program_outlives_dwstub(self):
        self.begin("--watch", "level")
        for pid in self.probe.proc.children():
            self.machine.kill(pid, signal.SIGKILL)
        self.probe.kill()
        self.do("r1000")

    @needs("local")
    def test_where_the_kernel_keeps_no_log(self):
        wrapper = [self.build("without_ptrace.c", "-DREFUSED_CALL=SYS_perf_event_open")]
        hits = self.hits("r2", "--watch", "level", "--allow-traps", wrapper=wrapper)
        self.assertEqual(rows(hits), [("10", "13"), ("13", "16")])
        self.assertTrue(hits[0]["values"][0]["live"], "a system call may have changed it")
        self.assertIn("--allow-traps",
                      self.run_program(*wrapper, self.machine.dwstub, "probe", "-p",
                                       self.target.pid, "--watch", "level", status=1).stderr)

    def test_what_cannot_be_watched(self):
        target = self.start(self.build("questions.c", "-O2"))
        for text, message in ("level + 1", "not in whole bytes"), ("(&level)[0]@2", "has 16"):
            self.assertIn(message, self.dwstub("probe", "-p", target.pid, "--watch", text,
                                               status=1).stderr)
