"""Programs that behave otherwise for having a tracer at all."""

import os

from harness import TestCase, needs
from test_refusals import AS_NOBODY, reachable, unprivileged_environment

WATCHERS = "catch", "profile"


@needs("local")
class LeakChecks(TestCase):
    def test_at_the_exit(self):
        # A shell keeps the wanted report from the harness, which would take it for dwstub's.
        quiet = "sh", "-c", 'exec env -i "$@" 2>"$0"', self.tmp / "report"
        probe = "probe", "--at", "camlLeaky__leak_1", "--allow-traps"
        for command, compiler, kind in ((["catch"], "gcc", "address"), (["profile"], "gcc", "leak"),
                                        (["catch"], "clang-19", "address"),
                                        ([*probe, "--pending"], "gcc", "address")):
            program = self.build("leaky.c", f"-fsanitize={kind}", compiler=compiler)
            alone = self.run_program(*quiet, program, status=None).status
            with self.subTest(command=command, compiler=compiler, attached=False):
                self.dwstub(*command, "--", *quiet, program, status=alone)
                self.assertIn("byte(s) leaked", quiet[-1].read_text())
            with self.subTest(command=command, compiler=compiler, attached=True):
                target = self.start(*quiet, program)
                watcher = self.spawn_dwstub(*command, "-p", target.pid)
                watcher.stderr.expect(" process ")
                target.close_stdin()
                self.assertEqual(target.wait(), alone)
                self.assertIn("byte(s) leaked", quiet[-1].read_text())
                self.assertIn("LeakSanitizer is about to", watcher.finish().stderr)


@needs("local", "root")
class SetUserId(TestCase):
    def setUp(self):
        self.id = reachable(self, "/usr/bin/id")
        os.chmod(self.id, 0o4755)
        if self.run_program(*AS_NOBODY, self.id, "-u").stdout != "0\n":
            self.skipTest("set-user-id has no effect here")

    def as_nobody(self, *arguments, **options):
        return self.run_program(*AS_NOBODY, reachable(self, self.machine.dwstub), *arguments,
                                env=unprivileged_environment(self), cwd=self.tmp, **options)

    def test_a_launch_is_refused(self):
        for command in ["catch"], ["profile"], ["probe", "--at", "main"]:
            result = self.as_nobody(*command, "--", self.id, "-u", status=1)
            self.assertEqual(result.stdout, "")
            self.assertIn("set-user-id", result.stderr)

    def test_a_later_exec_keeps_its_privileges(self):
        for command in WATCHERS:
            for options in [], ["--children"]:
                result = self.as_nobody(command, *options, "--", "sh", "-c",
                                        "./id -u; (./id -ru); exec ./id -u")
                printed = [line for line in result.stdout.splitlines() if line.isdigit()]
                self.assertEqual(printed, ["0", "65534", "0"])  # A profile may come among them.
                self.assertIn("without its privileges", result.stderr)
