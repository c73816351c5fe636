"""Jumps in place of traps: a probe needs no tracer, and a debugger's busy conditions no stop."""

import json
import os
import re
import resource
import signal

from harness import needs, wait_until
from harness.procfs import Proc
from harness.signals import stopped
from harness.stacks import StackCase
from schema import check_schema

UNKNOWN_CODE = r"(?m)\?\? \(\)$"  # In a library without symbols, gdb names the file after that.


class JumpCase(StackCase):
    aarch64_flags = []

    def setUp(self):
        if self.machine.arch == "arm":
            self.skipTest("32-bit code takes no jumps")
        flags = self.aarch64_flags if self.machine.arch == "aarch64" else []
        self.program = self.build("busy.c", "-O2", *flags)
        self.target = self.start(self.program)
        self.code = self.target.proc.code(self.program)

    def tell(self, *commands):
        for command in commands:
            self.target.send(command + "\n")
            pid = int(self.target.expect(rf"did {command} (\d+)\n")[1])
        return pid

    def probe(self, *arguments, at=("--at", "work", "--if", "job < 0")):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--json", *at, *arguments)
        probe.stderr.expect("^Probing")
        return probe

    def next_hit(self, probe):
        hit = json.loads(probe.stdout.readline())
        return hit["pid"], int(hit["values"][0]["value"])

    def end(self, probe):
        probe.signal(signal.SIGINT)
        result = probe.finish()
        self.assertEqual(result.status, 0)
        return result

    def assert_restored(self):
        self.target.proc.wait_until_released()
        self.assertEqual(self.target.proc.code(self.program), self.code)
        self.tell("rare")


class WithoutATracer(JumpCase):
    def test_stack_and_eval_work_during_a_probe_and_see_no_patch(self):
        self.tell("spin")
        probe = self.probe()
        self.assertEqual(self.target.proc.tracer(), 0)
        self.assertNotEqual(self.target.proc.code(self.program), self.code)
        for _ in range(10):
            for thread in self.threads_of(self.target):
                self.assertEqual(thread["end"]["reason"], "outermost")
                self.assertIn("function", thread["frames"][0])
                self.assertTrue(all("module" in frame for frame in thread["frames"]))
        first = self.dwstub("eval", "-p", self.target.pid, "*(unsigned char *)work + 0").stdout
        self.tell("rare")
        self.assertEqual(self.next_hit(probe), (self.target.pid, -1))
        self.end(probe)
        self.assert_restored()
        self.assertEqual(self.dwstub("eval", "-p", self.target.pid,
                                     "*(unsigned char *)work + 0").stdout, first)

    def test_gdb_works_during_a_probe_which_then_goes_on(self):
        self.tell("spin")
        probe = self.probe()
        output = self.gdb_batch(
            self.program, self.serve(attach=self.target.pid, options=["--once"]),
            "thread apply all bt", "break work", "continue", "delete", "stepi", "stepi", "finish",
            "detach")
        self.assertNotRegex(output, UNKNOWN_CODE)
        self.assert_in_order(output, "hit Breakpoint 1, work", "Value returned", "detached")
        probe.stderr.expect("debugger")
        wait_until(lambda: self.target.proc.code(self.program) != self.code, "the jump's return")
        self.tell("wait", "rare")
        self.assertEqual(self.next_hit(probe), (self.target.pid, -1))
        self.end(probe)
        self.assert_restored()

    def test_a_lone_sleeper_is_woken_unawares_and_can_still_be_looked_at(self):
        program = self.build("lone_waiter.c", "-O2")
        self.target = self.start_asleep(program)
        probe = self.probe(at=("--at", "woken"))
        self.assertIn("main", self.dwstub("stack", "-p", self.target.pid).stdout)
        output = self.gdb_batch(program, self.serve(attach=self.target.pid, options=["--once"]),
                                "bt", "detach")
        self.assertIn(" in main ", output)
        self.target.send("\n")
        self.assertEqual(self.next_hit(probe), (self.target.pid, 1))

    def test_looks_at_the_same_time_take_turns(self):
        looks = [self.spawn_dwstub("eval", "-p", self.target.pid, "rare") for _ in range(3)]
        self.assertEqual([look.finish().stdout for look in looks], ["rare = 1\n"] * 3)

    def test_a_second_probe_is_refused(self):
        self.probe()
        result = self.dwstub("probe", "-p", self.target.pid, "--at", "main", status=1)
        self.assertIn("another dwstub is probing", result.stderr)

    @needs("local")
    def test_hits_while_dwstub_is_stopped_are_reported_or_counted(self):
        probe = self.probe(at=("--at", "work"))
        with stopped(probe):
            self.tell("burst")
        result = self.end(probe)
        *hits, last = map(json.loads, result.stdout.splitlines())
        check_schema(last, "lost")
        self.assertEqual([int(hit["values"][0]["value"]) for hit in hits], list(range(len(hits))))
        self.assertEqual(len(hits) + last["lost"], 6000)
        self.assertIn(f"{last['lost']} hits were lost", result.stderr)

    @needs("x86")
    def test_a_thread_that_has_just_faulted_is_not_made_to_map_memory(self):
        program = self.build("faulting.c", "-O2")
        for _ in range(12):
            target = self.start(program)
            self.dwstub("probe", "-p", target.pid, "--at", "answer", "--duration", "1ms")
            target.send("alive\n")
            target.expect("alive")
            target.kill()

    @needs("x86")
    def test_monos_tests_for_null_stay_where_they_are(self):
        target = self.start(self.build("faulting.c", "-O2", "-Wl,--defsym=mono_aot_file_info=main"))
        result = self.dwstub("probe", "-p", target.pid, "--at", "fault", status=1)
        self.assertIn("could not turn a fault", result.stderr)

    @needs("x86")
    def test_a_fault_that_a_handler_knows_by_its_address_is_not_moved(self):
        for flags in [], ["-no-pie"], ["-static"], ["-fcf-protection"]:
            with self.subTest(flags):
                target = self.start(self.build("faulting.c", "-O2", *flags))
                result = self.dwstub("probe", "-p", target.pid, "--at", "fault", status=1)
                self.assertIn("handler of faults", result.stderr)
                target.send("alive\n")
                target.expect("alive")
                target.kill()

    @needs("x86")
    def test_a_launched_program_has_such_a_fault_at_its_own_address(self):
        probe = self.spawn_dwstub("probe", "--at", "fault", "--", self.build("faulting.c", "-O2"))
        for _ in range(3):
            probe.expect(r"\] fault")
        probe.close_stdin()
        self.assertEqual(probe.wait(), 0)

    @needs("m32")
    def test_what_takes_no_jump_is_refused_unless_traps_are_allowed(self):
        self.target = self.start(self.build("busy.c", "-O2", "-m32"))
        result = self.dwstub("probe", "-p", self.target.pid, "--at", "work", status=1)
        self.assertIn("--allow-traps", result.stderr)
        probe = self.probe("--allow-traps")
        self.tell("rare")
        self.assertEqual(self.next_hit(probe), (self.target.pid, -1))


@needs("local")
class TightLimits(StackCase):
    """What a probe maps must not be missing when the program wants it."""

    def check(self, option, name, *arguments):
        program = self.build("thrifty.c", "-O2")
        limited = ["prlimit", option] + ["setpriv", "--bounding-set=-ipc_lock"] * (not os.geteuid())
        target = self.start(*limited, program, *arguments)
        result = self.dwstub("probe", "-p", target.pid, "--at", "work", status=1)
        self.assertRegex(result.stderr, f"{name} leaves it only .*--allow-traps")
        self.assertNotIn("dwstub", target.proc.read("maps"))
        target.close_stdin()
        self.assertEqual(target.wait(), 0)

        probe = self.spawn_dwstub("probe", "--at", "work", "--pending", "--", *limited, program,
                                  *arguments)
        probe.send("\n")
        probe.expect(r"\] work")
        probe.close_stdin()
        self.assertEqual(probe.wait(), 0)

    def test_of_addresses(self):
        self.check(f"--as={10 << 20}", "RLIMIT_AS")

    def test_of_locked_memory(self):
        if os.geteuid() and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 << 20:
            self.skipTest("this user may not lock 8 MiB")
        self.check(f"--memlock={8 << 20}", "RLIMIT_MEMLOCK", "lock")


@needs("local")
class TinyStacks(StackCase):
    def probe(self, status, **options):
        target = self.start_asleep(self.build("tiny_stack.c", "-O2", **options))
        return self.dwstub("probe", "-p", target.pid, "--at", "idle", "--duration", "1ms",
                           status=status).stderr

    def test_musls_smallest_takes_no_jumps(self):
        self.assertIn("has a stack of only", self.probe(1, compiler="musl-gcc"))

    def test_glibcs_does(self):
        self.assertIn("Probing", self.probe(0))


@needs("local")
class Valgrind(StackCase):
    def test_its_programs_code_is_left_alone(self):
        target = self.start("valgrind", "-q", "--vgdb=no", "--tool=none",
                            self.build("thrifty.c", "-O2"))
        for options in [], ["--allow-traps"]:
            result = self.dwstub("probe", "-p", target.pid, "--at", "work", *options, status=1)
            self.assertIn("runs under Valgrind", result.stderr)
        target.send("\n")
        target.close_stdin()
        self.assertEqual(target.wait(), 0)


@needs("x86", "local", "linux-6.4")
class SyscallUserDispatch(StackCase):
    def setUp(self):
        self.program = self.build("dispatching.c", "-O2")

    def test_a_process_that_has_it_is_made_to_make_no_call(self):
        target = self.start(self.program, "early")
        result = self.dwstub("probe", "-p", target.pid, "--at", "work", status=1)
        self.assertIn("Syscall User Dispatch", result.stderr)
        target.close_stdin()
        self.assertEqual(target.wait(), 0)

    def test_hits_make_no_call_once_it_is_turned_on(self):
        target = self.start(self.program)
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--at", "work", "--print", "line[0]")
        probe.stderr.expect("^Probing")
        for letter in "ab":
            target.send(letter + "\n")
            probe.expect(f"'{letter}'")
        target.close_stdin()
        self.assertEqual((target.wait(), probe.wait()), (0, 0))


class Children(JumpCase):
    def test_a_child_is_not_reported_and_loses_its_jumps_at_the_end(self):
        probe = self.probe()
        self.tell("fork", "spawn")
        child = self.tell("daemon")
        self.assertEqual(probe.finish().stdout, "")
        self.assertEqual(Proc(self.machine, child).code(self.program), self.code)

    def test_forks_and_execs_are_followed(self):
        probe = self.probe("--children")
        self.tell("fork", "spawn", "rare")
        pids, jobs = zip(*sorted((self.next_hit(probe) for _ in range(4)), key=lambda hit: hit[1]))
        self.assertEqual(jobs, (-200, -101, -100, -1))
        self.assertEqual((pids[1], pids[3], len(set(pids))), (pids[2], self.target.pid, 3))
        self.assertNotIn("warning", self.end(probe).stderr)

    def test_a_child_of_vfork_is_seen_before_its_exec(self):
        probe = self.probe("--children", "--at", "execve", "--print", "(char *)$arg1")
        self.tell("spawn")
        before, after = map(json.loads, self.end(probe).stdout.splitlines())
        self.assertEqual(before["values"][0]["string"], str(self.program))
        self.assertEqual((before["pid"], before["tid"]), (after["pid"], after["tid"]))

    def test_a_look_at_a_child_that_has_had_no_hit_leaves_its_jumps(self):
        probe = self.probe("--children")
        self.tell("hand")
        [child] = self.target.proc.children()
        self.dwstub("stack", child)
        self.tell("rare")
        self.assertEqual(self.next_hit(probe), (child, -1))

    @needs("m32")
    def test_that_children_pass_traps_is_warned_of(self):
        self.target = self.start(self.build("busy.c", "-O2", "-m32"))
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--at", "work", "--children",
                                  "--allow-traps")
        probe.stderr.expect("a child passes places that have traps unseen")
        self.end(probe)

    @needs("x86")
    def test_both_returns_of_vfork(self):
        probe = self.probe("--children", at=("--at", "vfork%return", "--print", "$rax"))
        self.tell("vfork")
        (child, in_child), in_parent = self.next_hit(probe), self.next_hit(probe)
        self.assertEqual((in_child, in_parent), (0, (self.target.pid, child)))
        self.end(probe)
        probe = self.probe(at=("--at", "vfork%return", "--print", "$rax"))
        self.tell("vfork")
        self.assertEqual(self.next_hit(probe)[0], self.target.pid)

    @needs("local", "root")
    def test_a_child_in_a_pid_namespace_of_its_own(self):
        probe = self.probe("--children")
        self.tell("isolate", "fork")
        self.assertEqual([self.next_hit(probe)[1] for _ in range(2)], [-100, -101])

    @needs("local")
    def test_a_child_that_dwstub_is_too_late_for_is_counted(self):
        probe = self.probe("--children", at=("--at", "work"))
        with stopped(probe):
            self.tell("fork")
        self.assertEqual(json.loads(self.end(probe).stdout)["lost"], 1)

    def test_a_child_that_outlives_its_parent(self):
        probe = self.probe("--children")
        child = self.tell("daemon")
        probe.stderr.expect("exited with status 0|has ended")
        self.tell("rare")
        self.assertEqual(self.next_hit(probe), (child, -1))

    def test_several_processes(self):
        first, self.target = self.target, self.start(self.program)
        probe = self.probe("-p", first.pid)
        for self.target in first, self.target:
            self.tell("rare")
            self.assertEqual(self.next_hit(probe), (self.target.pid, -1))
        for target in first, self.target:
            target.close_stdin()
        self.assertEqual(len(re.findall("Process .* (exited|ended)", probe.finish().stderr)), 2)


@needs("x86_64")
class Hops(StackCase):
    def test_a_trap_just_before_a_hop_is_not_taken_for_it(self):
        program = self.build("hop_behind.c", "-O2", "-no-pie")
        target = self.start(program)
        last = self.symbol(program, "last")
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--at",
                                  f"*{self.symbol(program, 'tight'):#x}", "--print", "$eax")
        probe.stderr.expect("^Probing")
        self.assertEqual(target.proc.memory(last, 2), b"\xc3\xe9")
        gdb = self.gdb(program, self.serve(attach=target.pid, options=["--once"]))
        gdb.command(f"break *{last:#x}")
        for lines in 1, 2:
            gdb.begin("continue")
            target.send("\n")
            self.assertIn("Breakpoint 1, ", gdb.wait_for_prompt())
            probe.stdout.expect(f"= {lines - 1}$")
        gdb.command("detach")
        target.expect("2 lines")
        target.close_stdin()
        self.assertEqual(target.wait(), 0)


class Debuggers(JumpCase):
    aarch64_flags = ["-mbranch-protection=none"]  # A breakpoint on a landing pad stays a trap.

    def has_jump(self):
        return any("dwstub-code" in mapping.path for mapping in self.target.proc.maps())

    def attach(self):
        self.tell("spin")
        return self.gdb(self.program, self.serve(attach=self.target.pid, options=["--once"]))

    def test_a_busy_condition_is_tested_in_the_program(self):
        gdb = self.attach()
        gdb.command("break work if job < 0")
        for job in -1, -2:
            gdb.begin("continue")
            wait_until(self.has_jump, "the jump")
            self.tell("wait")
            self.target.send("rare\n")
            self.assertRegex(gdb.wait_for_prompt(), rf"hit Breakpoint 1, work \(job\S*={job}\)")
            self.assertNotRegex(gdb.command("thread apply all bt"), UNKNOWN_CODE)
            self.assertIn(f"is ${-job} = {2 * job + 1}", gdb.command("finish"))
        gdb.command("detach")
        self.assert_restored()

    def test_a_lost_client_leaves_no_jump(self):
        gdb = self.attach()
        gdb.command("break work if job < 0")
        gdb.begin("continue")
        wait_until(self.has_jump, "the jump")
        gdb.signal(signal.SIGKILL)
        self.assert_restored()

    def test_a_busy_dprintf_prints_each_hit_once(self):
        stub = self.serve(attach=self.target.pid, options=["--once"])
        gdb = self.gdb(self.program, stub)
        gdb.command("set dprintf-style agent")
        gdb.command('dprintf work,"%s %ld %ld\\n", label, job, rare')
        gdb.begin("continue")
        rounds = 0
        while rounds < 2 or not self.has_jump():
            self.tell("burst")
            rounds += 1
        self.tell("burst", "rare")
        self.target.close_stdin()
        self.assertIn("exited normally", gdb.wait_for_prompt())
        gdb.begin("quit")
        self.assertEqual(stub.finish().stdout.splitlines(),
                         [f"job {job} 1" for job in range(6000)] * (rounds + 1) + ["job -1 2"])

    def test_a_dprintf_lets_a_child_of_vfork_go(self):
        stub = self.serve(attach=self.target.pid, options=["--once"])
        gdb = self.gdb(self.program, stub)
        gdb.command("set dprintf-style agent")
        gdb.command('dprintf work,"%ld\\n", job')
        gdb.begin("continue")
        self.tell("spawn", "rare")
        self.target.close_stdin()
        self.assertIn(f"(process {self.target.pid}) exited normally", gdb.wait_for_prompt())
        gdb.begin("quit")
        self.assertEqual(stub.finish().stdout, "-1\n")

    def test_a_fast_tracepoint(self):
        gdb = self.attach()
        gdb.command("ftrace work if job < 0")
        gdb.command("tstart")
        gdb.begin("continue")
        wait_until(self.has_jump, "the jump")
        self.tell("rare", "wait", "rare")
        gdb.interrupt()
        gdb.command("tstop")
        self.assertIn("Collected 2 trace frames", gdb.command("tstatus"))
