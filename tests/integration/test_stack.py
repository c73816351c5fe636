"""The options and output of `dwstub stack`, on the command line and through `monitor`."""

import json
import os
import pty
import re
import signal

from harness import Proc, needs, wait_until
from harness.stacks import StackCase, functions, variable


class Output(StackCase):
    def setUp(self):
        self.program = self.build("stacks.c", "-O2")

    def test_text(self):
        target = self.start_asleep(self.program, "inline")
        line = self.line_of("stacks.c", "in inner */")
        self.assert_in_order(
            self.dwstub("stack", "-p", target.pid, "--locals").stdout,
            rf'\AThread {target.pid} "stacks":\nSleeping in (pause|ppoll)\n#0  0x[0-9a-f]+ in ',
            rf" in inner at /\S+/stacks.c:{line} \[inlined\]$", " in run_inline at ",
            r"^ +on_stack = 42$", r"^ +in_data = 7 \[live\]$", r"^End of stack: ")

    def test_only_what_was_read_after_the_release_is_live(self):
        target = self.start_asleep(self.program, "inline")
        document = self.dwstub_json("stack", "-p", target.pid, "--locals")
        self.assertEqual((document["schema"], document["pid"], document["arch"]),
                         (1, target.pid, self.machine.arch))
        self.assertGreater(document["pause_us"], 0)
        [thread] = document["threads"]
        self.assertNotIn("live", variable(thread, "run_inline", "on_stack"))
        self.assertIs(variable(thread, "run_inline", "in_data")["live"], True)

        held = self.dwstub("stack", "-p", target.pid, "--locals", "--json", "--hold").stdout
        self.assertEqual(variable(json.loads(held)["threads"][0], "run_inline", "in_data")["value"],
                         "7")
        self.assertNotIn('"live"', held)
        self.assertEqual(target.proc.tracer(), 0)
        target.proc.wait_for_state("S")

    def test_thread_and_frame_limit(self):
        target = self.start_asleep(self.program, "threads")
        threads = self.threads_of(target)
        self.assertEqual(threads[0]["tid"], target.pid)
        self.assertEqual(sorted(thread["tid"] for thread in threads), target.proc.threads())
        last = threads[-1]
        self.assertEqual(self.threads_of(target, "--thread", last["tid"]), [last])
        self.assertEqual(self.threads_of(target, "--max-frames", len(last["frames"]))[-1], last)
        cut = self.threads_of(target, "--max-frames", 1)[-1]
        self.assertEqual((cut["frames"], cut["end"]),
                         (last["frames"][:1], {"reason": "max-frames"}))
        self.assertIn("has no thread 1",
                      self.dwstub("stack", "-p", target.pid, "--thread", 1, status=1).stderr)

    def test_groups_come_largest_first(self):
        target = self.start_asleep(self.program, "threads")

        def groups():
            return self.dwstub_json("stack", "-p", target.pid, "--group")["groups"]

        wait_until(lambda: len(groups()) == 2, "the threads to leave the barrier")
        many, one = groups()
        self.assertEqual((many["count"], len(many["threads"])), (3, 3))
        self.assertIn("idle", functions(many))
        self.assertEqual([(thread["tid"], thread["name"]) for thread in one["threads"]],
                         [(target.pid, "stacks")])
        self.assert_in_order(self.dwstub("stack", "-p", target.pid, "--group").stdout,
                             r"\A3 threads: ", " in idle ", rf"^1 thread: {target.pid} ")
        self.assertRegex(self.dwstub("stack", "-p", target.pid, "--folded").stdout,
                         r"\A\S*idle;\S+ 3\n\S*main;run_threads;park;\S+ 1\n\Z")

    def test_wrong_usage(self):
        for other in "--group", "--json", "--locals":
            self.assertIn(other, self.dwstub("stack", "-p", 1, "--folded", other, status=2).stderr)
        self.assertIn("--debug-dir /absent: No such",
                      self.dwstub("stack", "-p", 1, "--debug-dir", "/absent", status=1).stderr)

    def on_terminal(self, target, **env):
        reader, writer = pty.openpty()
        with open(reader, "rb", buffering=0) as terminal:
            process = self.spawn(self.machine.dwstub, "stack", "-p", target.pid, stdout=writer,
                                 stderr=writer, env={"TERM": "xterm", "NO_COLOR": ""} | env)
            os.close(writer)
            text = b""
            while b"End of stack" not in text:
                text += terminal.read(4096)
            self.assertEqual(process.wait(), 0)
        return text.decode()

    @needs("local")
    def test_colour_and_progress_only_on_a_terminal(self):
        target = self.start_asleep(self.program, "inline")
        text = self.on_terminal(target)
        self.assertIn("\033[33mrun_inline\033[m", text)
        self.assertIn("\rdwstub: reading the debug information of stacks\033[K\r\033[K", text)
        self.assertNotRegex(self.on_terminal(target, NO_COLOR="1"), "\033\\[[0-9]*m")
        piped = self.dwstub("stack", "-p", target.pid)
        self.assertEqual((piped.stderr, re.findall("\033", piped.stdout)), ("", []))


class Monitor(StackCase):
    def test_a_stopped_process_has_nothing_live(self):
        target = self.start_asleep(self.build("stacks.c", "-O2"), "inline")
        expected = [thread | {"state": "stopped"}
                    for thread in self.threads_of(target, "--locals", "--hold")]
        client = self.rsp(self.serve(attach=target.pid))
        for _ in range(2):  # The second time, from what was cached.
            self.assertEqual(json.loads(client.monitor("stack --locals --json"))["threads"],
                             expected)

    def test_a_running_process_runs_on(self):
        program = self.build("stacks.c", "-O2")
        target = self.start_asleep(program, "inline")
        gdb = self.gdb(program, self.serve(attach=target.pid), before=["set non-stop on"])
        gdb.command("continue &")
        target.proc.wait_for_state("S")
        self.assertIn("in_data = 7 [live]", gdb.command("monitor stack --locals"))
        target.proc.wait_for_state("S")
        self.assertIn("in_data = 7\n", gdb.command("monitor stack --locals --hold"))
        target.proc.wait_for_state("S")


@needs("local")
class Ending(StackCase):
    def test_a_held_process_is_released_however_dwstub_ends(self):
        """A server that never answers keeps dwstub waiting, with the process held."""
        program = self.build("stacks.c", "-g0")
        silent = self.start("python3", "-c", "import socket, sys\n"
                            "server = socket.create_server(('127.0.0.1', 0))\n"
                            "print('ready', server.getsockname()[1], flush=True)\n"
                            "sys.stdin.read()")
        target = self.start_asleep(program, "inline")
        for number in signal.SIGINT, signal.SIGKILL:
            dwstub = self.spawn_dwstub("stack", "-p", target.pid, "--hold", env={
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.ready[0]}", "no_proxy": "127.0.0.1",
                "DEBUGINFOD_CACHE_PATH": str(self.tmp / "cache")})
            target.proc.wait_for_state("t")
            [tracer] = dwstub.proc.children()
            dwstub.signal(number)
            target.proc.wait_until_released()
            target.proc.wait_for_state("S")
            Proc(self.machine, tracer).wait_until_dead()
            self.assertEqual(dwstub.wait(), -number)
