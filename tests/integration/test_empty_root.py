"""The static binary, in a root with no C library, shell or name service."""

import shutil

from harness import Stub, needs
from harness.stacks import StackCase

VARIABLES = "passed = 42", "factor = 11", "stacked = 7", "pointer = <synthetic pointer> -> 33"


@needs("static")
class EmptyRoot(StackCase):
    def setUp(self):
        root = self.tmp / "root"
        for name in "proc", "dev":
            (root / name).mkdir(parents=True)
        self.program = self.build("three_ways.c", "-O2", "-static")
        shutil.copy(self.program, root / "app")
        shutil.copy(self.machine.dwstub, root / "dwstub")
        self.inside = [self.build("enter_root.c", "-D_GNU_SOURCE"), root]
        if "root" not in self.machine.features:
            self.become_root_of_a_namespace()

    def become_root_of_a_namespace(self):
        """One for the whole test, since a process cannot trace one in another."""
        if self.run_program("unshare", "--map-root-user", "true", status=None).status:
            self.skipTest("needs root, or permission to make a user namespace")
        holder = self.start("unshare", "--map-root-user", "sh", "-c", "echo ready; exec cat")
        self.inside[:0] = "nsenter", "--user", "--preserve-credentials", "--target", holder.pid

    def test_it_serves_gdb(self):
        stub = self.spawn(*self.inside, "/dwstub", "localhost:0", "/app", kind=Stub)
        gdb = self.gdb(self.program, stub)
        self.assertCountEqual(self.machine.list_directory(f"/proc/{stub.target.pid}/root"),
                              ["app", "dev", "dwstub", "proc"])
        gdb.command("break wait_for_input")
        self.assertIn("Breakpoint 1, wait_for_input", gdb.command("continue"))
        self.assertEqual(gdb.value("*slot"), "7")
        self.assert_in_order(gdb.command("monitor stack --locals"), "in report", *VARIABLES)
        stub.close_stdin()
        self.assertIn("exited normally", gdb.command("continue"))

    def test_it_prints_variables(self):
        target = self.start_asleep(*self.inside, "/app")
        result = self.run_program(*self.inside, "/dwstub", "stack", "--locals", "-p", target.pid)
        self.assert_in_order(result.stdout, "in report", *VARIABLES, "in main")
        self.assertEqual(result.stderr, "")

    def test_it_probes(self):
        result = self.run_program(*self.inside, "/dwstub", "probe", "--at", "report", "--", "/app")
        self.assertIn("report: passed = 42, factor = 11", result.stdout)

    def test_a_host_name_gets_a_remedy(self):
        result = self.run_program(*self.inside, "/dwstub", "--multi", "board:0", status=None)
        self.assertGreater(result.status, 0)
        self.assertRegex(result.stderr, "board.*address")
