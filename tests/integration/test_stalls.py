"""The target does not wait for dwstub's slow work, and that work can be cancelled. Here it is a
download from a server that answers only when the test says so."""

import contextlib
import http.server
import json
import os
import re
import signal
import threading
from pathlib import Path
import zlib

from editor import EditorCase
from harness import needs, wait_until
from harness.waiting import TIMEOUT

BUILD_ID = "5a" * 20
WITH_BUILD_ID = f"-Wl,--build-id=0x{BUILD_ID}"


class SlowServer(http.server.ThreadingHTTPServer):
    """A debuginfod server that has one file."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if BUILD_ID not in self.path:
                return self.send_error(404)
            self.server.was_asked.set()
            self.server.may_answer.wait()
            content = self.server.file.read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            with contextlib.suppress(ConnectionError):  # The download may have been cancelled.
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    def __init__(self, file):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.file = file
        self.was_asked, self.may_answer = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()


@needs("local", "dynamic")
class Case(EditorCase):
    def program(self, *flags):
        return self.build("stalled.c", "-fno-builtin", "-ldl", *flags)

    def plugin(self, *flags):
        return self.build("probed_plugin.c", "-shared", "-fPIC", *flags)

    def stripped_and_served(self, path):
        """A copy of the file without debug information, which only self.server has."""
        self.server = SlowServer(path)
        self.environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server.server_port}",
                            "DEBUGINFOD_CACHE_PATH": str(self.tmp / "cache"),
                            "no_proxy": "127.0.0.1"}
        self.run_program("objcopy", "--strip-debug", path, self.tmp / path.name)
        return self.tmp / path.name

    def tell(self, target, *words):
        for word in words:
            target.send(word + "\n")
            target.expect(f"did {word}")


class WhileFilesAreRead(Case):
    def setUp(self):
        self.target = self.start(self.stripped_and_served(self.program(WITH_BUILD_ID)),
                                 self.plugin())

    def assert_runs_meanwhile(self):
        self.assertTrue(self.server.was_asked.wait(TIMEOUT))
        self.tell(self.target, "signal", "fork", "load", "work")

    def test_a_probed_program_runs_and_ctrl_c_ends_the_work(self):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--at", "work",
                                  env=self.environment)
        self.assert_runs_meanwhile()
        probe.signal(signal.SIGINT)
        result = probe.finish()
        self.assertEqual((result.status, result.stderr), (0, ""))
        self.target.proc.wait_until_released()
        self.tell(self.target, "work")

    def test_a_probe_is_placed_afterwards(self):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--at", "work", "--print", "job",
                                  env=self.environment)
        self.assert_runs_meanwhile()
        self.server.may_answer.set()
        probe.stderr.expect("Probing 1 place")
        self.tell(self.target, "signal", "work")
        probe.expect(rf"work: job = {signal.SIGCHLD:d}\n")

    def probe_while_it_does(self, word, answer, *arguments):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, *arguments, env=self.environment)
        self.assertTrue(self.server.was_asked.wait(TIMEOUT))
        self.target.send(word + "\n")
        self.target.expect(answer) if answer else self.target.wait()
        self.server.may_answer.set()
        return probe

    def test_a_probe_follows_an_exec(self):
        probe = self.probe_while_it_does("exec", "ready", "--at", "work", "--print", "job")
        probe.stderr.expect("Probing 1 place")
        self.tell(self.target, "work")
        probe.expect("work: job = 0\n")

    def test_a_probe_tells_of_an_exit(self):
        result = self.probe_while_it_does("exit", None, "--at", "work").finish()
        self.assert_in_order(result.stderr, "exited with status 3", "before it could be probed")

    def test_a_probe_waits_for_a_library_that_was_unloaded(self):
        self.tell(self.target, "load")
        probe = self.probe_while_it_does("unload", "did unload", "--pending", "--at", "plugin_work")
        probe.stderr.expect("Probing 0 places")
        self.tell(self.target, "load", "plugin")
        probe.expect("plugin_work: job = 41\n")

    def test_an_editors_program_runs_and_a_disconnect_ends_the_work(self):
        editor = self.raw_editor(env=self.environment).begin("attach", pid=self.target.pid)
        editor.break_in({"name": "work", "logMessage": "working"})
        self.assert_runs_meanwhile()
        editor.request("threads")
        self.assertEqual(editor.output("console"), "working\n")
        self.target.send("exec\n")
        self.target.expect("ready")
        editor.request("disconnect")
        self.assertEqual(editor.link.wait(), 0)
        self.tell(self.target, "work")

    def test_a_lost_editor_ends_the_work(self):
        editor = self.raw_editor(env=self.environment)
        editor.begin("attach", pid=self.target.pid, stopOnEntry=True).run()
        editor.send("stackTrace", threadId=editor.thread)
        self.assertTrue(self.server.was_asked.wait(TIMEOUT))
        editor.link.close_stdin()
        self.assertEqual(editor.link.wait(), 0)
        self.tell(self.target, "work")

    def test_monitor_lets_the_program_run_and_a_lost_client_ends_the_work(self):
        stub = self.serve(attach=self.target.pid, env=self.environment)
        for command in "stack", "eval sink", "record-entry work":
            client = self.rsp(stub)
            client.ok(f"QPassSignals:{20:x}")  # SIGCHLD, in gdb's numbers.
            client.ok("QNonStop:1")
            client.ok("vCont;c")
            self.server.was_asked.clear()
            client.send("qRcmd," + command.encode().hex())
            self.assertTrue(self.server.was_asked.wait(TIMEOUT))
            self.tell(self.target, "signal", "load", "work")
            client.close()
        self.server.may_answer.set()
        self.assertIn(f"sink = {signal.SIGCHLD + 1}", self.rsp(stub).monitor("eval sink"))

    def test_gdb_stays_in_step_after_ctrl_c_in_a_slow_command(self):
        gdb = self.gdb(self.program(WITH_BUILD_ID),
                       self.serve(attach=self.target.pid, env=self.environment))
        gdb.send("monitor eval sink\n")
        self.assertTrue(self.server.was_asked.wait(TIMEOUT))
        gdb.signal(signal.SIGINT)
        self.server.may_answer.set()
        gdb.expect("sink = 0")
        gdb.expect("Quit")
        gdb.wait_for_prompt()
        self.assertIn('received: "OK"', gdb.command("maintenance packet !"))
        self.assertIn("The following monitor commands", gdb.command("monitor help"))

    def test_gdb_is_kept_waiting_and_the_next_packet_ends_the_work(self):
        client = self.rsp(self.serve(attach=self.target.pid, env=self.environment))
        client.request("qSupported:qRelocInsn+")
        client.send("qRcmd," + b"eval sink".hex())
        self.assertEqual([client.ack() for _ in range(3)], ["+"] * 3)
        client.ok("!")

    def test_an_editor_cancels_the_request_in_hand_and_one_that_waits(self):
        editor = self.raw_editor(env=self.environment)
        editor.begin("attach", pid=self.target.pid, stopOnEntry=True).run()
        in_hand = editor.send("stackTrace", threadId=editor.thread)
        waiting = editor.send("continue", threadId=editor.thread)
        self.assertTrue(self.server.was_asked.wait(TIMEOUT))
        threads = Path(f"/proc/{self.target.proc.tracer()}/task")
        with_download = len(list(threads.iterdir()))
        editor.send("cancel", requestId=waiting)
        editor.request("cancel", requestId=in_hand)
        for sequence in in_hand, waiting:
            self.assertEqual(editor.response(sequence)["message"], "cancelled")
        wait_until(lambda: len(list(threads.iterdir())) < with_download, "the download to end")
        self.server.may_answer.set()
        self.assertTrue(next(frame for frame in editor.frames() if frame["name"] == "main")["line"])


class Libraries(Case):
    def slow_plugin(self):
        """Its debug file is known by its checksum, and ends with a large hole."""
        plugin, debug_file = self.tmp / "slow.so", self.tmp / "slow.debug"
        contents, hole = self.plugin().read_bytes(), bytes(1 << 20)
        checksum = zlib.crc32(contents)
        for _ in range(256):
            checksum = zlib.crc32(hole, checksum)
        debug_file.write_bytes(contents)
        os.truncate(debug_file, len(contents) + 256 * len(hole))
        (self.tmp / "link").write_bytes(b"slow.debug\0\0" + checksum.to_bytes(4, "little"))
        self.run_program("objcopy", "--strip-all", "--add-section",
                         f".gnu_debuglink={self.tmp}/link", self.plugin(), plugin)
        return plugin

    def test_dlopen_does_not_wait_for_a_download_that_is_then_used(self):
        target = self.start(self.program(), self.stripped_and_served(self.plugin(WITH_BUILD_ID)))
        line = self.line_of("probed_plugin.c", "return job")
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--pending", "--count", "1", "--at",
                                  f"probed_plugin.c:{line}", "--print", "job", env=self.environment)
        probe.stderr.expect("Probing 0 places")
        self.tell(target, "load")
        self.assertTrue(self.server.was_asked.wait(TIMEOUT))
        self.tell(target, "plugin", "signal")
        self.server.may_answer.set()
        wait_until(lambda: self.tell(target, "plugin") or not probe.running, "a hit")
        self.assertRegex(probe.finish().stdout, r"job = 41\n")

    def test_a_hit_in_a_new_library_is_seen_or_warned_of(self):
        target = self.start(self.program(), "libm.so.6")
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--at", "cbrt", "--json")
        probe.stderr.expect("Probing 1 place")
        self.tell(target, "load", "roots", "work")
        target.send("exit\n")
        result = probe.finish()
        self.assertTrue(len(result.stdout.splitlines()) == 2 or
                        re.search(r"cbrt: .*(seen only|not seen|cannot be probed)", result.stderr),
                        result)

    def test_a_launched_program_waits_for_every_search(self):
        result = self.dwstub("probe", "--at", "cbrt", "--", self.program(), "libm.so.6",
                             stdin_text="load roots\n")
        self.assertEqual((result.stdout.count("] cbrt: "), result.stderr), (2, ""))

    def test_a_pending_probe_misses_nothing_in_a_library_that_is_slow_to_search(self):
        target = self.start(self.program(), self.slow_plugin())
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--pending", "--at", "plugin_work",
                                  "--at", "work")
        probe.stderr.expect("Probing 1 place")
        target.send("load plugin work plugin exit\n")
        result = probe.finish()
        self.assertEqual(re.findall(r"\] (\w+): \w+ = ", result.stdout),
                         ["plugin_work", "work", "plugin_work"])
        self.assertNotIn("warning", result.stderr)

    def test_a_search_that_ends_during_a_pause_lets_its_thread_go(self):
        target = self.start(self.program(), self.slow_plugin())
        self.tell(target, "thread")  # It can stop for the pause while the first is held.
        editor = self.raw_editor().begin("attach", pid=target.pid)
        editor.break_in("plugin_work")
        editor.request("configurationDone")
        tracer = editor.link.tracer

        def background_time():
            """That of all threads but the loop and the worker."""
            return sum(int(tracer.read(f"task/{tid}/schedstat").split()[0])
                       for tid in sorted(tracer.threads())[2:])

        wait_until(lambda: all(tracer.state(tid) == "S" for tid in tracer.threads()), "quiet")
        before = background_time()
        target.send("load\n")
        wait_until(lambda: background_time() > before, "a thread that searches")
        editor.request("pause", threadId=target.pid)
        editor.stopped()
        wait_until(lambda: all(tracer.state(tid) == "S" for tid in tracer.threads()), "the search")
        editor.break_in()
        editor.request("continue", threadId=target.pid)
        target.expect("did load")


class Sharing(Case):
    def test_record_entry_looks_where_it_is_told(self):
        original = self.program(WITH_BUILD_ID)
        debug_file = self.tmp / f"debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug"
        debug_file.parent.mkdir(parents=True)
        debug_file.symlink_to(original)
        program = self.stripped_and_served(original)
        output = self.gdb_batch(
            program, self.serve(attach=self.start(program).pid), "monitor record-entry work",
            f"monitor record-entry --debug-dir {self.tmp}/debug work", "monitor eval --json sink")
        self.assert_in_order(output, "cannot record work: the function has no debug information",
                             "Recording its entry values")
        [value] = json.loads(re.search(r"^\{.*", output, re.MULTILINE)[0])["values"]
        self.assertEqual(value["type"], "volatile int")


class HowTheTargetEnded(Case):
    def test_probe_says_so(self):
        for word, message in ("abort", "was ended by SIGABRT"), ("exit", "exited with status 3"):
            target = self.start(self.program())
            probe = self.spawn_dwstub("probe", "-p", target.pid, "--at", "work")
            probe.stderr.expect("Probing")
            target.send(word + "\n")
            self.assertIn(f"Process {target.pid} {message}", probe.finish().stderr)

    def test_stack_says_so(self):
        program = self.stripped_and_served(self.program(WITH_BUILD_ID))
        for word, message in ("exec", "started another program by exec"), ("exit", "exited"):
            target = self.start(program)
            stack = self.spawn_dwstub("stack", "-p", target.pid, "--locals", env={
                **self.environment, "DEBUGINFOD_CACHE_PATH": str(self.tmp / word)})
            self.assertTrue(self.server.was_asked.wait(TIMEOUT))
            target.send(word + "\n")
            target.expect("ready") if word == "exec" else target.wait()
            self.server.was_asked.clear()
            self.server.may_answer.set()
            self.assertIn(f"process {target.pid} has {message} since", stack.finish().stderr)
            self.server.may_answer.clear()

    def test_an_exec_during_the_attach_is_no_refusal(self):
        target = self.start(self.program(), "exec-forever")
        for _ in range(30):
            result = self.dwstub("stack", "-p", target.pid, "--max-frames", 1, status=None)
            if result.status:
                self.assertIn("starting another program", result.stderr)
