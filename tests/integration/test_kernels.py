"""Kernels and processors that are older, newer or stricter than the one under the tests."""

import signal

from harness import needs
from obedient import ObedientTest
from test_borrowing import BorrowingCase


@needs("local")
class OldKernel(ObedientTest):
    def as_on_old_kernel(self, *args, status):
        return self.run_program("setarch", "--uname-2.6", self.machine.dwstub, *args, status=status)

    def test_tracing_is_refused(self):
        pid = self.target.pid
        for args in (["stack", "-p", pid], ["probe", "-p", pid, "--at", "work"],
                     ["probe", "--at", "work", "--", self.exe], ["--attach", "127.0.0.1:0", pid],
                     ["127.0.0.1:0", self.exe]):
            with self.subTest(args=args):
                result = self.as_on_old_kernel(*args, status=1)
                self.assertRegex(result.stderr, r"needs Linux 5\.3 or later.* this is 2\.6\.")
                self.assertEqual(result.stdout, "")
        self.obey("work")

    def test_files_are_still_read(self):
        self.assertIn("obedient.c", self.as_on_old_kernel("lines", self.exe, status=0).stdout)


@needs("x86_64", "dynamic")
class ShadowStack(BorrowingCase):
    """A return to anywhere but the last call would fault, so the PC and the stack must not move."""

    def attach(self, options=()):
        fake = self.build("shadow_stack_fake.c", "-shared", "-fPIC")
        return super().attach(options, env={"LD_PRELOAD": str(fake),
                                            "ASAN_OPTIONS": "verify_asan_link_order=0"})

    def test_gdb_cannot_call_jump_or_return(self):
        stub = self.attach()
        session = self.gdb(self.exe, stub)
        registers = session.command("info registers")
        for command in "print with_lock(0)", "jump exercise", "set var $pc = exercise", "return":
            with self.subTest(command=command):
                self.assertIn("has a shadow stack", session.command(command))
                session.command("maintenance flush register-cache")
                self.assertEqual(session.command("info registers"), registers)
        session.command("detach")
        self.assert_released_unharmed(stub)

    def test_lldb_cannot_call(self):
        stub = self.attach()
        session = self.lldb(stub.address)
        session.send("expression with_lock(0)\n")
        self.assertEqual(session.expect(r"error:|\(int\) \$")[0], "error:")
        self.assert_detaches_unharmed(stub, session)

    def test_other_registers_can_be_written(self):
        session = self.gdb(self.exe, self.attach())
        session.command("set var $r11 = 1234")
        session.command("maintenance flush register-cache")
        self.assertEqual(session.value("$r11"), "1234")

    def test_gdb_can_pass_a_breakpoint_on_a_call(self):
        for mode in "off", "on":
            with self.subTest(non_stop=mode):
                stub = self.attach()
                session = self.gdb(self.exe, stub, before=[f"set non-stop {mode}"])
                self.target.send("?")
                for command in "break *call", "break *branch", "continue":
                    session.command(command)
                if mode == "on":
                    self.assertIn("set displaced-stepping off", session.command("continue"))
                    session.command("set displaced-stepping off")
                self.assertIn("Breakpoint 2,", session.command("continue"))
                session.command("detach")
                self.assert_released_unharmed(stub, is_asked=True)


@needs("guest")
class OnlyTheTracerWritesCode(ObedientTest):
    """The guest boots with proc_mem.force_override=ptrace."""

    def test_nobody_else_can(self):
        address = self.symbol(self.exe, "work")
        self.target.proc.memory(address, 1)
        write = ("dd", "if=/dev/zero", f"of=/proc/{self.target.pid}/mem", "bs=1", "count=1",
                 f"seek={address}", "conv=notrunc")
        self.assertIn("Input/output error", self.run_program(*write, status=1).stderr)

    def hit_breakpoint(self):
        stub = self.serve(attach=self.target.pid)
        client = self.connect(stub)
        client.ok(f"Z0,{self.site('work')}")
        self.target.send("work\n")
        self.assertEqual(self.pc(client.request("vCont;c")), self.symbol(self.exe, "work"))
        client.ok("D")
        self.assert_done()
        stub.wait()

    def end_probe(self, number, commands):
        probe = self.probe_work()
        self.obey(*commands, "work", "fork")
        probe.expect("work")
        self.machine.kill(probe.tracer.pid, number)
        probe.wait()
        self.obey("work")

    def check_everything(self):
        self.hit_breakpoint()
        for number in signal.SIGTERM, signal.SIGSEGV, signal.SIGKILL:
            self.end_probe(number, [])

    def test_breakpoints_probes_and_rescues(self):
        self.check_everything()

    def test_the_same_after_the_leader_has_exited(self):
        self.obey("leave")
        self.target.proc.wait_for_state("Z")
        self.check_everything()

    def test_a_leader_that_exits_under_a_probe(self):
        for number in signal.SIGTERM, signal.SIGSEGV, signal.SIGKILL:
            self.setUp()
            self.end_probe(number, ["leave"])
