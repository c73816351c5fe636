"""The first promise: however dwstub or its client ends, in whatever state, the target runs on."""

import contextlib
import signal

from harness import Proc, needs, time_limit, wait_until
from remote import ALL_SIGNALS, NEVER, RemoteTest, thread_list, thread_of, tid_of


class Survival(RemoteTest):
    def setUp(self):
        self.target = self.start(self.program("workers.c"), 2, "signals")
        self.code = self.target.proc.code(self.exe)

    def session(self, *options):
        self.stub = self.serve(attach=self.target.pid, options=options)
        self.client = self.connect(self.stub)
        self.client.ok(ALL_SIGNALS)
        return self.client

    def run_with(self, packet):
        self.session().ok(packet)
        self.client.send("vCont;c")
        self.assert_healthy(self.target)

    def tracer(self):
        return wait_until(self.stub.proc.children, "the tracer")[0]

    def state_stopped_at_a_breakpoint(self):
        self.session().ok(f"Z0,{self.site('work')}")
        self.assertRegex(self.client.request("vCont;c"), "^T05swbreak")

    def state_running_with_a_condition(self):
        self.run_with(f"Z0,{self.site('work')}{NEVER}")

    def state_in_a_step_over(self):
        self.run_with(f"Z0,{self.site('syscall_site')}{NEVER}")

    def state_with_a_watchpoint(self):
        self.run_with(f"Z2,{self.watch_range('watched')}{NEVER}")

    def state_probing(self):
        self.stub = self.spawn_dwstub("probe", "-p", self.target.pid, "--at", "work", "--if", "0")
        wait_until(lambda: self.target.proc.code(self.exe) != self.code, "the probe's trap")
        self.assert_healthy(self.target)

    def state_attaching(self):
        self.stub = self.spawn_dwstub("--attach", "127.0.0.1:0", self.target.pid)
        self.client = None
        while not self.target.proc.tracer():
            self.assertTrue(self.stub.running)

    def assert_unharmed(self, detours_may_stay=False):
        """After a crash, the copies of instructions in the unused end of the code stay."""
        last = self.symbol(self.exe, "_fini")
        [start] = [m.start for m in self.target.proc.maps() if m.start <= last < m.end]
        end = last - start if detours_may_stay else None
        wait_until(lambda: self.target.proc.code(self.exe)[:end] == self.code[:end], "clean code")
        self.assert_healthy(self.target)

    def end_by_signal(self, number, whom):
        if whom == "group":
            self.machine.kill(-self.stub.pid, number)
        else:
            self.machine.kill(self.tracer() if whom == "tracer" else self.stub.pid, number)
        self.target.proc.wait_until_released()
        if whom == "tracer":  # Its jumps do no harm, and stay until another dwstub comes.
            self.stub.wait()
            self.assert_healthy(self.target)
            self.dwstub("eval", "-p", self.target.pid, "--hold", "1")
        self.assert_unharmed(detours_may_stay=whom == "tracer")
        self.stub.wait()

    def end_by_losing_the_client(self, how):
        if not self.client:
            self.client = self.rsp(self.stub)
        getattr(self.client, how)()
        self.stub.stderr.expect("reopen the connection")
        self.assert_unharmed(detours_may_stay=True)
        client = self.connect(self.stub)
        client.ok("D")
        self.assert_unharmed()

    def test_killed_tracer_is_covered_by_the_guard_where_no_thread_is_near_a_trap(self):
        self.session().ok(f"Z0,{self.site('main')}")
        self.client.ok(f"Z2,{self.symbol(self.exe, 'main'):x},4")
        self.machine.kill(self.tracer(), signal.SIGKILL)
        self.assertEqual(self.stub.wait(), -signal.SIGKILL)
        self.assertEqual(self.target.proc.code(self.exe), self.code)
        self.assertEqual(self.target.proc.tracer(), 0)

    def test_keep_stopped_waits_for_the_next_client(self):
        self.session("--keep-stopped").ok(f"Z0,{self.site('work')}")
        self.client.close()
        self.stub.stderr.expect("reopen the connection")
        self.assertEqual(self.target.proc.code(self.exe), self.code)
        self.assertEqual({self.target.proc.state(t) for t in self.target.proc.threads()}, {"t"})
        self.connect(self.stub).ok("D")
        self.assert_healthy(self.target)

    def test_once_detaches_from_what_it_attached(self):
        self.session("--once").ok(f"Z0,{self.site('work')}")
        self.client.close()
        self.assertEqual(self.stub.wait(), 0)
        self.assert_unharmed()

    def test_detach_on_kill(self):
        self.session("--detach-on-kill").ok(f"vKill;{self.target.pid:x}")
        self.assertEqual(self.stub.wait(), 0)
        self.assert_unharmed()

    @needs("local")
    def test_a_client_that_stops_reading_holds_nothing_up(self):
        self.session().ok("QNonStop:1")
        self.client.ok(f"Z0,{self.site('work')}{NEVER}")
        self.client.ok("vCont;c")
        stack = max(self.target.proc.maps(), key=lambda m: ("w" in m.permissions, m.end - m.start))
        for _ in range(64):
            self.client.send("qXfer:features:read:target.xml:0,10000")
            self.client.send(f"m{stack.start:x},100000")
        self.assert_healthy(self.target)
        self.end_by_signal(signal.SIGTERM, "guard")


ENDINGS = {
    "sigterm": lambda test: test.end_by_signal(signal.SIGTERM, "guard"),
    "sigint": lambda test: test.end_by_signal(signal.SIGINT, "guard"),
    "sighup": lambda test: test.end_by_signal(signal.SIGHUP, "guard"),
    "sigkill": lambda test: test.end_by_signal(signal.SIGKILL, "guard"),
    "sigkill_of_the_group": lambda test: test.end_by_signal(signal.SIGKILL, "group"),
    "crash": lambda test: test.end_by_signal(signal.SIGSEGV, "tracer"),
    "closed_connection": lambda test: test.end_by_losing_the_client("close"),
    "reset_connection": lambda test: test.end_by_losing_the_client("reset"),
}


def add_case(state, ending):
    def test(self):
        getattr(self, f"state_{state}")()
        ENDINGS[ending](self)

    setattr(Survival, f"test_{ending}_{state}", test)


for _state in [name[len("state_"):] for name in vars(Survival) if name.startswith("state_")]:
    for _ending in ENDINGS:
        if not (_state == "probing" and _ending.endswith("connection")):
            add_case(_state, _ending)


class Endurance(RemoteTest):
    @needs("local")
    @time_limit(600)
    def test_a_thousand_attaches_lose_nothing_and_leak_nothing(self):
        target = self.start(self.program("workers.c"), 1, "births", "signals")
        stub = self.serve(env={"ASAN_OPTIONS": "quarantine_size_mb=0"})
        client = self.connect(stub)
        client.ok("QNonStop:1")
        client.ok(ALL_SIGNALS)
        tracer = Proc(self.machine, stub.proc.children()[0])
        site, usage = self.site("work"), []
        for cycle in range(1000):
            client.ok(f"vAttach;{target.pid:x}")
            client.ok(f"Z0,{site}{NEVER}")
            client.request("qfThreadInfo")
            client.ok(f"D;{target.pid:x}")
            if cycle % 800 in range(180, 200):
                usage.append((len(tracer.list("fd")), int(tracer.status()["RssAnon"].split()[0])))
        self.assert_healthy(target)
        # The least of each, since a detach may still be closing things.
        (early_fds, early_kib), (late_fds, late_kib) = min(usage[:20]), min(usage[20:])
        self.assertEqual(late_fds, early_fds)
        self.assertLess(late_kib, 1.1 * early_kib + 64)

    def test_a_launched_program_waits_for_the_next_client_and_dies_with_dwstub(self):
        stub = self.serve(self.program("workers.c"), 1)
        client = self.connect(stub)
        client.ok(f"Z0,{self.site('work')}")
        stop = client.request("vCont;c")
        client.close()
        self.assertEqual(self.pc(self.connect(stub).first_stop), self.pc(stop))
        stub.signal(signal.SIGKILL)
        stub.target.wait_until_dead()

    def test_once_kills_what_it_launched(self):
        stub = self.serve(self.program("workers.c"), 1, options=["--once"])
        self.connect(stub).close()
        self.assertEqual(stub.wait(), 0)
        stub.target.wait_until_dead()


class Races(RemoteTest):
    @needs("local")
    def test_an_exec_during_the_attach_hangs_neither_side(self):
        target = self.start(self.program("exec_when_traced.c"))
        stub = self.spawn_dwstub("--attach", "127.0.0.1:0", target.pid)
        if "Listening" in stub.stderr.expect("Listening|try again|has exited")[0]:
            stub.signal(signal.SIGTERM)
        stub.wait()
        with contextlib.suppress(BrokenPipeError):
            target.send("\n")
        target.expect("replaced")

    def test_snapshots_of_a_process_whose_threads_come_and_go(self):
        target = self.start(self.program("workers.c"), 1, "births", "births", "signals")
        for _ in range(20):
            stack = self.dwstub_json("stack", "--max-frames", 1, "-p", target.pid)
            self.assertGreaterEqual(len(stack["threads"]), 5)
        self.assert_healthy(target)

    def test_a_signal_that_is_not_to_be_passed_dies_with_the_client(self):
        target = self.start(self.program("echo.c"))
        stub = self.serve(attach=target.pid)
        client = self.connect(stub)
        target.signal(signal.SIGINT)
        self.assertRegex(client.request("vCont;c"), "^T02")
        client.close()
        target.send("alive\n")
        target.expect("1 alive")

    def test_a_stop_request_is_answered_when_the_threads_hit_is_withdrawn(self):
        target = self.start(self.program("workers.c"), 2)
        client = self.connect(self.serve(attach=target.pid))
        client.ok("QNonStop:1")
        client.ok(f"Z0,{self.site('work')}")
        client.ok("vCont;c")
        first = thread_of(client.notification().removeprefix("Stop:"))
        [other] = set(thread_list(client)[1:]) - {first}
        target.proc.wait_for_state("t", tid_of(other))
        client.ok(f"vCont;t:{other}")
        client.ok(f"z0,{self.site('work')}")
        reply = client.request("vStopped")
        stop = client.notification().removeprefix("Stop:") if reply == "OK" else reply
        self.assertEqual(thread_of(stop), other)
