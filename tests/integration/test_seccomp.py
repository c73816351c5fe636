"""Probes in processes whose system calls are filtered."""

import itertools
import re

from audited import AuditedTest
from harness import needs

MARK = "--at", "mark", "--if", "account->steps == 7 && number % 2", "--print", "account->owner"
REPORT = re.compile(r'mark: .*"marker"')


@needs("local")
class Filtered(AuditedTest):
    def assert_reports(self, probe):
        self.obey("mark 20")
        self.assertEqual(len(REPORT.findall(self.end(probe).stdout)), 10)
        self.obey("audit")

    def assert_takes_only_traps(self):
        refusal = self.dwstub("probe", "-p", self.target.pid, *MARK, status=1).stderr
        self.assertIn("seccomp", refusal)
        self.assertIn("--allow-traps", refusal)
        self.obey("audit")
        self.assert_reports(self.probe("--allow-traps", *MARK))

    def test_one_that_kills_for_anything_unusual(self):
        self.start_target()
        self.obey("confine")
        self.assert_takes_only_traps()

    def test_one_that_comes_after_the_probe(self):
        for options in (MARK, ("--at", "settle"), ("--at", "settle%return"),
                        ("--at", "settle", "--stack")):
            with self.subTest(options):
                self.start_target()
                probe = self.probe("--output", "/dev/null", *options)
                for command in "audit", "confine", "mark 20", "audit":
                    self.obey(command)
                self.end(probe)
                self.obey("audit")
                self.target.kill()

    def test_children_that_it_hides_are_warned_of(self):
        self.start_target()
        probe = self.probe("--children", *MARK)
        self.obey("confine")
        probe.stderr.expect("new children are not probed")

    @needs("x86")
    def test_one_that_comes_between_two_calls_of_a_hit(self):
        for _ in range(4):  # The timer may also come after the second.
            self.target = self.start(self.build("cornered.c", "-O2"))
            self.probe("--at", "mark", "--count-by", "1")
            self.target.close_stdin()
            self.assertEqual(self.target.wait(), 0)

    def test_one_that_go_installs_without_the_c_library(self):
        program = self.build_go("confined.go")
        self.target = self.start(program)
        probe = self.probe("--at", "main.mark", "--print", "it->id")
        self.target.close_stdin()
        self.assertEqual(self.target.wait(), 0)
        self.assertEqual(re.findall(r"id = (\d)", probe.finish().stdout), list("0123456789"))

    def assert_survives_its_filter(self, program):
        self.target = self.start(program)
        probe = self.probe("--at", "mark", "--print", "*(long *)$arg1")
        self.target.close_stdin()
        self.assertEqual(self.target.wait(), 0)
        self.assertEqual(re.findall(r"arg1 = (\d)", probe.finish().stdout), list("0123456789"))

    def test_one_that_c_installs_without_its_library(self):
        for call, way in itertools.product(("SECCOMP", "PRCTL"), ("call_kernel", "wrapper")):
            with self.subTest(call=call, way=way):
                self.assert_survives_its_filter(
                    self.build("sandboxed.c", "-O2", f"-DBY_{call}={way}"))

    def test_one_that_a_c_library_without_names_installs(self):
        for flags in [], ["-DBY_SECCOMP=syscall"]:
            with self.subTest(flags):
                self.run_program("strip", "--keep-symbol=mark", "-o", self.tmp / "stripped",
                                 self.build("sandboxed.c", "-O2", "-static", *flags))
                self.assert_survives_its_filter(self.tmp / "stripped")

    @needs("root")
    def test_a_container_seen_from_outside(self):
        self.start_target(self.build("contained.c"))
        self.assert_reports(self.probe(*MARK))

    def test_a_program_that_is_launched_in_a_container(self):
        self.target = self.start(self.build("contained.c"), self.machine.dwstub, "probe", *MARK,
                                 "--", self.build("audited.c", "-O2"))
        self.obey("mark 20")
        self.obey("audit")
        self.target.close_stdin()
        result = self.target.finish()
        self.assertEqual((len(REPORT.findall(result.stdout)), result.stderr), (10, ""))

    def check_inside_container(self, *flags):
        """The target is the container's init, and dwstub comes in later with the same profile."""
        contained = self.build("contained.c", *flags)
        self.start_target("unshare", "--pid", "--mount-proc", "--kill-child", contained)
        [init] = self.target.proc.children()
        probe = self.spawn("nsenter", "--target", init, "--pid", "--mount", "--root", "--wd",
                           contained, self.machine.dwstub, "probe", "-p", 1, "--count", 10, *MARK)
        probe.stderr.expect("^Probing")
        self.obey("mark 20")
        self.assertEqual(len(REPORT.findall(probe.finish().stdout)), 10)
        self.obey("audit")

    @needs("root")
    def test_a_container_seen_from_inside(self):
        self.check_inside_container()

    @needs("root")
    def test_a_container_that_forbids_reading_by_a_system_call(self):
        self.check_inside_container("-DOLD")
