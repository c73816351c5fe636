"""The ten lessons of docs/architecture.md. Each is a race, so run them many times after a change
to run control: tests/run-tests --repeat 200 --busy lessons"""

import signal

from harness import stop_fields
from remote import (ALL_SIGNALS, FORK_FEATURES, GDB_SIGINT, GDB_SIGUSR1, GDB_SIGUSR2, NEVER,
                    PRINT_DOT, RemoteTest, thread_list, thread_of, tid_of)


class Lessons(RemoteTest):
    def attach(self, source, *args, features=None):
        self.target = self.start(self.program(source), *args)
        self.stub = self.serve(attach=self.target.pid)
        return self.connect(self.stub, features)

    def launch(self, source, *args, features=None):
        self.stub = self.serve(self.program(source), *args)
        return self.connect(self.stub, features)

    def test_01_interrupt_sends_no_signal(self):
        client = self.attach("lifecycle.c", "signalfd")
        for _ in range(3):
            client.send("vCont;c")
            client.interrupt()
            self.assertEqual(stop_fields(client.receive())["signal"], GDB_SIGINT)
        self.target.send("\n")
        self.assert_exit(client.request("vCont;c"), 0)

    def test_01_signal_is_delivered_from_a_stop_that_was_no_signal(self):
        client = self.attach("lifecycle.c", "sum-signals")
        self.target.send("\n")
        self.assert_exit(client.request(f"vCont;C{GDB_SIGUSR2:02x}"), signal.SIGUSR2)

    def test_01_job_control_stop_outlasts_a_session(self):
        target = self.start(self.program("workers.c"), 1)
        target.signal(signal.SIGSTOP)
        target.proc.wait_for_state("T")
        client = self.connect(self.serve(attach=target.pid))
        client.ok(f"Z0,{self.site('work')}")
        self.assertIn("swbreak", stop_fields(client.request("vCont;c")))
        client.ok("D")
        for tid in target.proc.threads():
            target.proc.wait_for_state("T", tid)
        target.signal(signal.SIGCONT)
        self.assert_healthy(target)

    def test_02_threads_born_during_attach_are_found(self):
        client = self.attach("workers.c", 0, "births", "births", "births")
        listed = {tid_of(thread) for thread in thread_list(client)}
        for tid in set(self.target.proc.threads()) - listed:
            self.target.proc.wait_for_state("XZ", tid)
        self.assertEqual({self.target.proc.state(tid) for tid in listed}, {"t"})
        client.ok("D")
        self.assert_healthy(self.target)

    def test_03_each_child_is_announced_once_and_waits_for_that(self):
        client = self.launch("lifecycle.c", "forks", features=FORK_FEATURES)
        client.ok(ALL_SIGNALS)
        client.ok(f"Z0,{self.site('visit')}")
        parent = thread_of(client.first_stop).partition(".")[0]
        forks = 0
        while (reply := client.request("vCont;c")).startswith("T"):
            child = stop_fields(reply)["fork"]
            others = [thread for thread in thread_list(client) if not thread.startswith(parent)]
            self.assertEqual(others, [child])
            client.ok(f"D;{tid_of(child):x}")
            forks += 1
        self.assertEqual(forks, 8)
        self.assert_exit(reply, 8)

    def test_04_zombie_leader_and_exec_by_another_thread(self):
        client = self.attach("lifecycle.c", "leader-exits", features=FORK_FEATURES)
        [survivor] = thread_list(client)
        self.assertNotEqual(tid_of(survivor), self.target.pid)
        self.assertEqual(client.xfer("exec-file").decode(), str(self.exe))
        self.assertTrue(client.xfer("auxv"))
        client.ok(f"Z0,{self.site('visit')}{NEVER}")
        self.target.send("\n")
        stop = stop_fields(client.request("vCont;c"))
        self.assertEqual(bytes.fromhex(stop["exec"]).decode(), str(self.exe))
        self.assertEqual([tid_of(thread) for thread in thread_list(client)], [self.target.pid])
        self.assert_exit(client.request("vCont;c"), 9)

    def test_05_a_kill_at_any_moment_is_reported(self):
        client = self.attach("workers.c", 3, "births")
        client.ok(f"Z0,{self.site('syscall_site')}{NEVER}")
        client.ok(f"Z0,{self.site('work')}")
        client.request("vCont;c")
        client.send("vCont;c")
        self.target.signal(signal.SIGKILL)
        reply = client.receive()
        while reply.startswith("T"):
            self.assertRegex(client.request("g"), r"^([0-9a-fx]+|E01)$")
            reply = client.request("vCont;c")
        self.assertRegex(reply, r"^X09")

    def test_06_hits_on_a_removed_breakpoint_vanish(self):
        client = self.attach("workers.c", 4)
        for _ in range(10):
            for name in "work", "raw_syscall":
                client.ok(f"Z0,{self.site(name)}")
                self.assertEqual(self.pc(client.request("vCont;c")), self.symbol(self.exe, name))
                client.ok(f"z0,{self.site(name)}")
        client.ok("D")
        self.assert_healthy(self.target)

    def test_07_every_thread_gets_its_turn_and_the_stepper_goes_first(self):
        client = self.attach("workers.c", 4)
        client.ok(f"Z0,{self.site('work')}")
        seen = []
        while len(set(seen)) < 4:  # Each hits again at once, and a starved one would never show.
            seen.append(thread_of(client.request("vCont;c")))
        client.ok(f"z0,{self.site('work')}")
        client.request(f"vCont;s:{seen[-1]}")
        client.request(f"vCont;s:{seen[-1]}")
        self.assertEqual(thread_of(client.request(f"vCont;s:{seen[-1]};c")), seen[-1])

    def test_08_each_call_is_one_hit_under_a_timer(self):
        client = self.launch("counted.c", 150)
        client.ok(ALL_SIGNALS)
        for name in "count_call", "leaf", "syscall_site":
            client.ok(f"Z0,{self.site(name)}{PRINT_DOT}")
        self.assert_exit(client.request("vCont;c"), 0)
        self.assertEqual(self.stub.expect(r"^(\.*)\ntotal (\d+)").groups(), ("." * 450, "150"))

    def test_08_stepped_system_call_may_wait_for_a_sibling(self):
        client = self.launch("lifecycle.c", "read-from-sibling")
        client.ok(f"Z0,{self.site('syscall_site')}{NEVER}")
        self.assert_exit(client.request("vCont;c"), ord("x"))

    def test_09_forked_children_lose_the_traps(self):
        client = self.launch("lifecycle.c", "forks")
        client.ok(ALL_SIGNALS)
        client.ok(f"Z0,{self.site('visit')}")
        client.ok(f"Z2,{self.watch_range('watched')}")
        self.assert_exit(client.request("vCont;c"), 8)

    def test_09_vforked_child_runs_through_the_parents_traps(self):
        client = self.launch("lifecycle.c", "vfork")
        client.ok(ALL_SIGNALS)
        client.ok(f"Z0,{self.site('visit')}")
        self.assertEqual(thread_of(client.request("vCont;c")), thread_of(client.first_stop))
        client.ok(f"z0,{self.site('visit')}")
        self.assert_exit(client.request("vCont;c"), 12)

    def test_09_later_threads_get_the_watchpoints(self):
        client = self.launch("lifecycle.c", "threads")
        client.ok(f"Z2,{self.watch_range('watched')}")
        writers = []
        while (reply := client.request("vCont;c")).startswith("T"):
            self.assertIn("watch", stop_fields(reply))
            writers.append(thread_of(reply))
        self.assertEqual((len(writers), len(set(writers))), (8, 8))

    def test_10_detach_while_running_leaves_nothing_behind(self):
        self.target = self.start(self.program("workers.c"), 3, "births", "signals")
        code = self.target.proc.code(self.exe)
        client = self.connect(self.serve(attach=self.target.pid))
        client.ok(ALL_SIGNALS)
        client.ok("QNonStop:1")
        client.ok(f"Z0,{self.site('work')}{NEVER}")
        client.ok(f"Z0,{self.site('syscall_site')}{NEVER}")
        client.ok(f"Z2,{self.watch_range('watched')}{NEVER}")
        client.ok("vCont;c")
        self.assert_healthy(self.target)
        client.ok("D")
        self.assertEqual(self.target.proc.code(self.exe), code)
        self.target.proc.wait_until_released()
        self.assert_healthy(self.target)

    def test_10_detach_passes_on_a_reported_signal(self):
        client = self.attach("lifecycle.c", "sum-signals")
        self.target.signal(signal.SIGUSR1)
        self.assertEqual(stop_fields(client.request("vCont;c"))["signal"], GDB_SIGUSR1)
        client.ok("D")
        self.target.send("\n")
        self.assertEqual(self.target.wait(), signal.SIGUSR1)
