"""Stock lldb as the client. DWSTUB_TEST_LLDB names another than lldb-19."""

import json
import os
import signal
import subprocess

from harness import Stub, TestCase, needs
from harness.rsp import stop_fields, unescape

LLDB = os.environ.get("DWSTUB_TEST_LLDB", "lldb-19")


def sysroot_options(machine):
    if "local" in machine.features:
        return []
    return ["-O", f"platform select remote-linux --sysroot {machine.gdb_sysroot}"]


class LldbCase(TestCase):
    def setUp(self):
        self.tour = self.build("tour.c", "-O0", "-D_GNU_SOURCE")

    def connect_command(self, stub):
        if "--multi" not in stub.argv:
            return f"gdb-remote {stub.address}"
        # In a script, gdb-remote waits for a first stop, even where there is no process. This
        # returns before lldb has seen that it is connected, and a command then would hang up.
        return ("script link = lldb.target.ConnectRemote(lldb.debugger.GetListener(), "
                f"'connect://{stub.address}', 'gdb-remote', lldb.SBError()); "
                "exec('while link.GetState() == lldb.eStateUnloaded: pass')")

    def lldb(self, stub, *commands, program=None):
        """All that lldb prints. It reads the commands as a user's, so no stop ends them early."""
        script = [f"log enable -f {self.tmp}/packets gdb-remote packets",
                  "settings set auto-confirm true", "settings set stop-line-count-before 0",
                  "settings set stop-line-count-after 0",
                  "settings set stop-disassembly-display never",
                  "settings set interpreter.stop-command-source-on-error false",
                  self.connect_command(stub), *commands]
        (self.tmp / "script").write_text("\n".join(script) + "\n")
        return self.run_program(
            LLDB, "--no-lldbinit", "--batch", *sysroot_options(self.machine),
            "-o", f"command source -c false {self.tmp}/script",
            program or self.tour, status=None, local=True, stderr=subprocess.STDOUT).stdout

    def debug(self, mode, *commands):
        self.stub = self.serve(self.tour, mode)
        return self.lldb(self.stub, *commands)

    def packets(self):
        return (self.tmp / "packets").read_text(errors="replace")


class Lldb(LldbCase):
    def test_conditions_steps_calls_and_watchpoints(self):
        output = self.debug(
            "count", "breakpoint set -n visit -c 'round == 3'", "continue", "bt",
            "expression square(round) + total", "finish", "step", "step", "frame variable round",
            "breakpoint delete", "watchpoint set variable total", "continue",
            "watchpoint delete", "continue")
        self.assert_in_order(
            output, r"stop reason = breakpoint 1\.1", r"visit\(round=3\) at tour\.c",
            r"frame #1: .*main", r"frame #2: .*libc\.so", r"= 12$", "stop reason = step out",
            r"\(int\) round = 4", "old value: 6", "new value: 10", "exited with status = 15")
        self.assertEqual(self.stub.wait(), 0)

    def test_read_watchpoint(self):
        output = self.debug("crash", "b main", "continue", "watchpoint set variable -w read mode",
                            "continue", "watchpoint delete", "kill")
        self.assert_in_order(output, "stop reason = watchpoint 1", "1 watchpoints", "status = 9")

    def test_signals_keep_their_numbers(self):
        self.assert_in_order(self.debug("signal", "continue", "continue"),
                             "stop reason = signal SIGUSR1", "exited with status = 10")
        self.assertIn("exited with status = 10",
                      self.debug("signal", "process handle -s false -n false SIGUSR1", "continue"))
        self.assert_in_order(self.debug("crash", "continue", "p square(3)", "kill"),
                             r"stop reason = signal SIGSEGV.*fault address: 0x10", r"\) 9$")

    def test_each_thread_hits_exactly_once(self):
        output = self.debug("threads", "b visit", "continue", "thread list",
                            "breakpoint modify --auto-continue true 1", "continue",
                            "breakpoint list")
        self.assert_in_order(output, r"thread #9: .*name = 'crew; #1'", "exited with status = 40",
                             "hit count = 40")

    def test_breakpoint_in_a_library_loaded_later(self):
        self.assert_in_order(self.debug("library", "b cbrt", "continue", "image list", "continue"),
                             r"frame #0: .*libm\.so\.6", r"\[vdso\]", "exited with status = 4")

    def test_fork_vfork_and_exec(self):
        for mode, expected in ("fork", 7), ("spawn", 3):
            self.assert_in_order(self.debug(mode, "b visit", "continue", "continue"),
                                 rf"visit\(round={expected}\)", f"exited with status = {expected}")
        output = self.debug("fork", "settings set target.process.follow-fork-mode child",
                            "b visit", "continue", "bt")
        self.assert_in_order(output, r"visit\(round=7\)", r"run_child\(child=0\)")
        self.assert_in_order(self.debug("exec", "b visit", "continue", "continue"),
                             "stop reason = exec", r"visit\(round=1\)")

    def test_launch(self):
        (self.tmp / "in").write_text("z")
        output = self.lldb(
            self.serve(), "b main",
            f"process launch -E TOUR=on -w {self.tmp} -i {self.tmp}/in -o {self.tmp}/out "
            "-- show 'a $b'", "p argv[1]", "continue")
        self.assert_in_order(output, "stop reason = breakpoint", '"show"', "exited with status = 0")
        self.assertEqual((self.tmp / "out").read_text(), "a $b|on|z\n")

    def test_attach_call_in_a_system_call_and_detach(self):
        program = self.build("echo.c", "-O0")
        target = self.start(program)
        target.proc.wait_for_state("S")
        output = self.lldb(self.serve(), f"attach {target.pid}", "b main",
                           'expression answer("from lldb\\n")', "detach", program=program)
        self.assertIn(f"Process {target.pid} detached", output)
        target.send("after\n")
        target.expect("1 from lldb\n2 after")

    def test_quitting_leaves_an_attached_process_alive(self):
        program = self.build("echo.c", "-O0")
        target = self.start(program)
        stub = self.serve(attach=target.pid)
        self.lldb(stub, "b answer", program=program)
        self.assertIn("$k#", self.packets())
        self.assertEqual(stub.wait(), 0)
        target.send("after\n")
        target.expect("1 after")

    @needs("local")
    def test_under_a_containers_filter_lldb_maps_memory_itself(self):
        confine = self.build("without_ptrace.c", "-DREFUSED_CALL=SYS_perf_event_open")
        stub = self.spawn(confine, self.machine.dwstub, "127.0.0.1:0", self.tour, kind=Stub)
        output = self.lldb(stub, "b visit", "continue", "p square(6)", "br del", "continue")
        self.assert_in_order(output, r"round=1", r"\) 36$", "exited with status")
        self.assertRegex(self.packets(), r"\$_M.*\n.*read packet: \$#00")

    @needs("local")
    def test_lldb_is_kept_from_an_mmap_that_a_filter_punishes(self):
        program = self.build("one_wait.c")
        target = self.start(program, "read", "filtered")
        target.proc.wait_for_state("S")
        stub = self.serve(attach=target.pid)
        output = self.lldb(stub, "target variable answer", "p twice(1)", program=program)
        self.assertIn("answer = 42", output)
        stub.stderr.expect("may punish the mmap")
        target.send("\n")
        self.assertEqual(target.wait(), 0)

    def test_errors_have_their_text(self):
        self.assertIn("no such process", self.lldb(self.serve(), "attach 99999999").lower())

    @needs("m32")
    def test_32_bit_program(self):
        program = self.build("tour.c", "-O0", "-D_GNU_SOURCE", "-m32")
        output = self.lldb(self.serve(program), "b visit", "continue", "bt", "p square(5)",
                           program=program)
        self.assert_in_order(output, r"visit\(round=1\)", "main", r"\) 25$")


class LldbPackets(LldbCase):
    def setUp(self):
        super().setUp()
        self.stub = self.serve(self.tour)
        self.client = self.rsp(self.stub)
        for packet in "QThreadSuffixSupported", "QListThreadsInStopReply", "QEnableErrorStrings":
            self.client.ok(packet)

    def fields(self, packet):
        return dict(field.split(":") for field in self.client.request(packet).split(";") if field)

    def test_threads_come_with_registers_and_stack(self):
        stop = stop_fields(self.client.request("?"))
        [thread] = json.loads(unescape(self.client.request("jThreadsInfo")))
        self.assertEqual(f"{thread['tid']:x}", stop["threads"])
        self.assertEqual(thread["registers"]["0"], stop["00"])
        [block] = thread["memory"]
        self.assertEqual(self.stub.target.memory(block["address"], len(block["bytes"]) // 2).hex(),
                         block["bytes"])

    def test_regions_cover_the_address_space(self):
        address, mapped = 0, []
        while address < 2**64 - 1:
            region = self.fields(f"qMemoryRegionInfo:{address:x}")
            self.assertEqual(int(region["start"], 16), address)
            if "permissions" in region:
                mapped.append(address)
            address += int(region["size"], 16)
        self.assertEqual(mapped, [mapping.start for mapping in self.stub.target.maps()])

    def test_register_information_agrees_with_g(self):
        block, number = self.client.request("g"), 0
        while not self.client.request(f"qRegisterInfo{number:x}").startswith("E"):
            info = self.fields(f"qRegisterInfo{number:x}")
            value = block[2 * int(info["offset"]):][:int(info["bitsize"]) // 4]
            self.assertEqual(self.client.request(f"p{number:x};thread:{self.stub.target.pid:x};"),
                             value)
            number += 1
        self.assertGreater(number, 16)

    def test_an_interrupt_that_comes_too_late_stops_nothing(self):
        """lldb sends one when an expression has run for a quarter of a second."""
        self.client.interrupt()
        self.assertEqual(stop_fields(self.client.request("vCont;s"))["reason"], "trace")
        self.assertRegex(self.client.request("vCont;c"), "^W")

    def test_saved_registers(self):
        before = self.client.request("g")
        saved = self.client.request("QSaveRegisterState")
        self.client.request("vCont;s")
        self.client.ok(f"QRestoreRegisterState:{saved};thread:{self.stub.target.pid:x};")
        self.assertEqual(self.client.request("g"), before)
        self.assertRegex(self.client.request("QRestoreRegisterState:99"), "^E")
        self.assertRegex(self.client.request("g;thread:1;"), "^E")


class Allocation(TestCase):
    def setUp(self):
        self.target = self.start(self.build("echo.c"))
        self.target.proc.wait_for_state("S")

    def permissions_at(self, address):
        return [m.permissions for m in self.target.proc.maps() if m.start <= address < m.end]

    def registers(self, client):
        block = bytearray.fromhex(client.request("g"))
        if self.machine.arch == "aarch64":
            block[33 * 8 + 2] &= ~0x20  # The kernel's flag for single steps, in cpsr.
        return block

    def test_the_borrowed_thread_is_as_it_was(self):
        client = self.rsp(self.serve(attach=self.target.pid))
        registers = self.registers(client)
        self.target.signal(signal.SIGWINCH)
        reply = client.request("_M2000,rx")
        if self.machine.arch == "arm" or self.target.proc.status().get("Seccomp", "0") != "0":
            self.assertEqual(reply, "")
            return
        address = int(reply, 16)
        self.assertEqual(self.permissions_at(address + 0x1fff), ["r-xp"])
        self.assertRegex(client.request(f"_m{address + 0x1000:x}"), "^E")
        self.assertRegex(client.request("_M0,r"), "^E")
        client.ok(f"_m{address:x}")
        self.assertEqual(self.permissions_at(address), [])
        self.assertEqual(self.registers(client), registers)
        self.assertRegex(client.request("vCont;c"), "^T1c")
        client.ok("D")
        self.target.send("still reading\n")
        self.target.expect("1 still reading")

    def test_read_only(self):
        client = self.rsp(self.serve(attach=self.target.pid, options=["--read-only"]))
        self.assertRegex(client.request("_M1000,rw"), "^E")
