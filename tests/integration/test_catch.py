"""`dwstub catch`."""

import json
import signal

from harness import TestCase, needs
from harness.stacks import functions, variable
from schema import check_schema


class Catch(TestCase):
    def watch(self, how, *options):
        target = self.start(self.build("crashes.c", "-O2", "-w"), how, cwd=self.tmp)
        watcher = self.spawn_dwstub("catch", "-p", target.pid, "--json", *options)
        watcher.stderr.expect(f"^Watching process {target.pid}\n")
        return target, watcher

    def report(self, watcher):
        result = watcher.finish()
        self.assertEqual(result.status, 0, result.stderr)
        document = json.loads(result.stdout)
        check_schema(document, "stack")
        return document

    def check_fault(self, document):
        crashed, main = document["threads"]
        self.assertEqual(crashed["siginfo"], {"signal": 11, "signal_name": "SIGSEGV", "code": 1,
                                              "code_name": "SEGV_MAPERR", "address": "0x10"})
        self.assertIn("ship", functions(crashed))
        self.assertEqual(main["tid"], document["pid"])
        return crashed

    def test_a_fault(self):
        core = self.tmp / "saved"
        target, watcher = self.watch("fault", "--locals", "--save", core)
        target.send("\n")
        crashed = self.check_fault(self.report(watcher))
        self.assertEqual(variable(crashed, "ship", "slot")["value"], "0x10")
        self.assertEqual(target.wait(), -signal.SIGSEGV)
        saved = self.dwstub_json("stack", "--core", core)["threads"][1]
        self.assertEqual(saved["siginfo"], crashed["siginfo"])
        self.assertRegex(self.dwstub("eval", "--core", core, "--thread", saved["tid"], "--frame",
                                     "ship", "order->item").stdout, ' "anvil"\n$')

    def test_a_handler_that_ends_the_process(self):
        for how, status in ("exit", 42), ("reraise", -signal.SIGSEGV):
            target, watcher = self.watch(how)
            target.send("\n")
            self.assertIn("handle", functions(self.check_fault(self.report(watcher))))
            self.assertEqual((target.wait(), target.finish().stdout), (status, "ready\nhandled\n"))

    def test_a_signal_that_is_sent(self):
        target, watcher = self.watch("abort")
        target.send("\n")
        info = self.report(watcher)["threads"][0]["siginfo"]
        self.assertEqual((info["signal"], info["sender"], info.get("address")),
                         (signal.SIGABRT, target.pid, None))
        self.assertEqual(target.wait(), -signal.SIGABRT)

    def test_no_crash(self):
        for how, end, status in (("recover", "exited with status 3", 3),
                                 ("none", "ended by SIGTERM", -signal.SIGTERM)):
            target, watcher = self.watch(how)
            target.send("\n") if how == "recover" else target.signal(signal.SIGTERM)
            result = watcher.finish()
            self.assertEqual((result.status, result.stdout, target.wait()), (1, "", status))
            self.assertIn(end, result.stderr)

    def test_a_child_after_its_exec(self):
        target, watcher = self.watch("child", "--children")
        target.send("\n")
        target.expect("ready")
        target.send("\n")
        document = self.report(watcher)
        self.check_fault(document)
        self.assertNotEqual(document["pid"], target.pid)
        self.assertEqual(target.wait(), signal.SIGSEGV)

    def test_the_watcher_ends_first(self):
        for number in signal.SIGINT, signal.SIGKILL:
            target, watcher = self.watch("none")
            watcher.signal(number)
            target.proc.wait_until_released()
            target.send("\n")
            self.assertEqual(target.wait(), 3)

    def test_a_program(self):
        result = self.dwstub("catch", "--", self.build("crashes.c", "-O2", "-w"), "fault",
                             status=128 + signal.SIGSEGV, cwd=self.tmp)
        self.assert_in_order(result.stdout, r'^Thread \d+ "crashes" \(SIGSEGV\):$',
                             "^SIGSEGV at address 0x10: nothing is mapped there",
                             r"^#0 .* in ship ")

    @needs("local")
    def test_the_kernel_still_dumps_its_core(self):
        self.run_program("sh", "-c", 'ulimit -c unlimited; exec "$@"', "-", self.machine.dwstub,
                         "catch", "--", self.build("crashes.c", "-O2", "-w"), "fault",
                         status=128 + signal.SIGSEGV, cwd=self.tmp,
                         env={"ASAN_OPTIONS": "disable_coredump=0"})
        cores = list(self.tmp.glob("core*"))
        if not cores:
            self.skipTest("the kernel does not leave cores in the working directory")
        document = self.dwstub_json("stack", "--core", cores[0])
        document["threads"].reverse()
        self.check_fault(document)
