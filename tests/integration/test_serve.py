"""gdbserver's command line, starting programs, and whole sessions with gdb."""

import shutil
import signal
import socket

from harness import needs, stop_fields, wait_until
from remote import FORK_FEATURES, NEVER, RemoteTest, thread_list, thread_of

CPYTHON = "/usr/bin/python3.11d"


def hexed(text):
    return str(text).encode().hex()


@needs("local")
class CPython(RemoteTest):
    ARGUMENTS = ("-c", "import sys; sys.exit(divmod(123456, 7)[1])")

    def debug(self, target):
        output = self.gdb_batch(
            CPYTHON, target, "break builtin_divmod_impl", "continue", "backtrace",
            "print PyLong_AsLong(x)", "finish", "watch -location $->ob_refcnt", "continue",
            "delete", "continue")
        self.assert_in_order(
            output, r"Breakpoint 1, builtin_divmod_impl", r"^#\d+ .* in _PyEval_EvalFrameDefault",
            r"^#\d+ .* in main ", r"^\$1 = 123456$", r"Value returned is \$2",
            "Hardware watchpoint 2", "Old value = 1\nNew value = 0", "exited with code 04")

    def test_over_tcp(self):
        stub = self.serve(CPYTHON, *self.ARGUMENTS)
        self.debug(stub)
        self.assertEqual(stub.wait(), 0)
        self.assert_in_order(stub.stderr.text, rf"^Process {CPYTHON} created; pid = \d+$",
                             r"^Listening on port \d+$", "^Remote debugging from host 127.0.0.1",
                             "^Child exited with status 4$")

    def test_over_a_pipe(self):
        self.debug(self.pipe_target("-", CPYTHON, *self.ARGUMENTS))


class BadInput(RemoteTest):
    def assert_refused(self, *args, says, status=1):
        stderr = self.dwstub(*args, status=status).stderr
        self.assertRegex(stderr.splitlines()[0], says)
        if status == 1:
            self.assertEqual(len(stderr.splitlines()), 1, stderr)

    def test_missing_program(self):
        self.assert_refused("127.0.0.1:0", "/no/such/program", says="/no/such/program: No such")

    def test_directory_as_program(self):
        self.assert_refused("127.0.0.1:0", "/", says="Is a directory")

    def test_pid_that_is_gone(self):
        self.assert_refused("--attach", "127.0.0.1:0", 2**22 + 1, says="no such process")

    def test_pid_that_is_traced_already(self):
        target = self.start(self.program("echo.c"))
        self.serve(attach=target.pid)
        tracer = target.proc.tracer()
        self.assert_refused("--attach", "127.0.0.1:0", target.pid, says=f"by process {tracer}")
        self.assertEqual(target.proc.tracer(), tracer)

    @needs("local")
    def test_port_in_use_leaves_the_target_alone(self):
        target = self.start(self.program("echo.c"))
        with socket.create_server(("127.0.0.1", 0)) as taken:
            comm = "127.0.0.1:%d" % taken.getsockname()[1]
            self.assert_refused("--attach", comm, target.pid, says="in use")
        target.send("still here\n")
        target.expect("1 still here")

    def test_wrong_usage(self):
        self.assert_refused("127.0.0.1:0", says="name a program", status=2)
        self.assert_refused("--attach", "127.0.0.1:0", "x", says="x", status=2)
        self.assert_refused("--disable-packet=x", ":0", "true", says="one of vCont", status=2)

    def test_failed_requests_change_nothing(self):
        client = self.connect(self.serve(self.program("echo.c")))
        state = client.request("g"), client.request("?")
        main = self.symbol(self.exe, "main")
        code = client.read_memory(main, 4)
        self.assertEqual(client.request("qNoSuchPacket"), "")
        self.assertEqual(client.request("Z9,0,1"), "")
        for packet in ("m0,1", "mzz", f"M{main:x},4:00", "pffff", "P0=12", "G00", "Hgp1.1", "Tp1.1",
                       "Z0,0,0", f"Z0,{main:x},77", "Z2,0,0", "Z2,1000,10000", "vCont;c:p1.1",
                       "vCont;q", "vCont;C999", "vKill;1", "D;1", "vAttach;1", "QNonStop:2",
                       "qXfer:features:read:other.xml:0,10", "QPassSignals:x"):
            self.assertRegex(client.request(packet), "^E", packet)
        self.assertEqual((client.request("g"), client.request("?")), state)
        self.assertEqual(client.read_memory(main, 4), code)

    def test_errors_carry_text_for_clients_that_take_it(self):
        client = self.connect(self.serve(self.program("echo.c")), "error-message+")
        self.assertEqual(client.request("m0,1"), "E.cannot access memory at 0x0")


class Starting(RemoteTest):
    WORDS = ("two words", "", "it's", '"quoted"', "$HOME", "*", "a\\b", "é;`x`", "x\\\\y", "a\\",
             "a!b", "%s", "two\nlines\n", "-c")

    def run_to_end(self, stub, client):
        self.assert_exit(client.request("vCont;c"), 0)
        return stub.expect(r"(?s).*?randomized <\d>\n")[0]

    def assert_words(self, output, words):
        self.assertEqual(output.partition("variable")[0],
                         "".join(f"argument <{word}>\n" for word in words))

    def test_command_line_arguments_arrive_intact(self):
        for option in "--startup-with-shell", "--no-startup-with-shell":
            stub = self.serve(self.program("arguments.c"), *self.WORDS, options=[option])
            self.assert_words(self.run_to_end(stub, self.connect(stub)), self.WORDS)

    @needs("local")
    def test_arguments_arrive_intact_whatever_the_shell(self):
        (self.tmp / ".tcshrc").write_text("setenv GREETING tcsh\n")
        for name in "bash", "zsh", "fish", "tcsh":
            with self.subTest(name):
                stub = self.serve(self.program("arguments.c"), *self.WORDS,
                                  env={"SHELL": shutil.which(name), "HOME": str(self.tmp)})
                client = self.connect(stub)
                self.assertEqual(client.xfer("exec-file").decode(), str(self.exe))
                output = self.run_to_end(stub, client)
                self.assert_words(output, self.WORDS)
                self.assertEqual("<tcsh>" in output, name == "tcsh")

    def test_settings_of_a_run_and_a_restart(self):
        stub = self.serve()
        client = self.connect(stub)
        self.assertEqual((client.first_stop, client.request("qExecAndArgs")), ("W00", "U"))
        for packet in ("!", "QDisableRandomization:0", f"QSetWorkingDir:{hexed(self.tmp)}",
                       f"QEnvironmentHexEncoded:{hexed('GREETING=a b=c')}"):
            client.ok(packet)
        words = ";".join(map(hexed, (self.program("arguments.c"), *self.WORDS)))
        self.assertRegex(client.request(f"vRun;{words}"), "^T05")
        output = self.run_to_end(stub, client)
        self.assert_words(output, self.WORDS)
        self.assert_in_order(output, "<a b=c>", f"<{self.tmp}>", "randomized <1>")

        client.ok(f"QEnvironmentUnset:{hexed('GREETING')}")
        client.ok("QDisableRandomization:1")
        client.send("R00")
        self.assertRegex(client.request("?"), "^T05")
        self.assert_in_order(self.run_to_end(stub, client), "<two words>", "<unset>", "<0>")
        self.assertRegex(client.request(f"vRun;{hexed('/no/such/program')}"), "^E")
        self.assertRegex(client.request("qExecAndArgs"), f"^S;{hexed(self.exe)};")

    def test_one_argument_string_is_the_shells_to_split(self):
        for shell, words in (1, ["a b", "hello", ""]), (0, ["a b", "$GREETING", ""]):
            stub = self.serve(env={"GREETING": "hello"})
            client = self.connect(stub, "single-inf-arg+")
            self.assertTrue(client.features["single-inf-arg"])
            client.ok(f"QStartupWithShell:{shell}")
            text = hexed("'a b' $GREETING ''")
            client.request(f"vRun;{hexed(self.program('arguments.c'))};{text}")
            self.assert_words(self.run_to_end(stub, client), words)

    def test_wrapper(self):
        for option, *wrapper in (("--once", "env", "GREETING=is wrapped"),
                                 ("--once", "env GREETING=\"is $WORD\""),
                                 ("--no-startup-with-shell", "env 'GREETING=is wrapped'")):
            stub = self.serve(self.program("arguments.c"), env={"WORD": "wrapped"},
                              options=[option, "--wrapper", *wrapper, "--"])
            client = self.connect(stub)
            self.assertEqual(client.xfer("exec-file").decode(), str(self.exe))
            self.assertIn("<is wrapped>", self.run_to_end(stub, client))

    @needs("local")
    def test_relative_path_with_spaces_under_the_name_gdbserver(self):
        shutil.copy(self.program("arguments.c"), self.tmp / "my prögram")
        (self.tmp / "gdbserver").symlink_to(self.machine.dwstub)
        pipe = f"| cd {self.tmp} && ./gdbserver - 'my prögram' x"
        output = self.gdb_batch(None, pipe, "continue")
        self.assert_in_order(output, "argument <x>", "exited normally")


class Running(RemoteTest):
    def test_reads_hide_traps_and_writes_keep_them(self):
        stub = self.serve(self.program("echo.c"))
        client = self.connect(stub)
        main = self.symbol(self.exe, "main")
        code = client.read_memory(main, 8)
        client.ok(f"Z0,{self.site('main')}")
        self.assertEqual(client.read_memory(main, 8), code)
        trapped = stub.target.memory(main, 8)
        self.assertNotEqual(trapped, code)
        client.ok(f"M{main:x},1:55")
        self.assertEqual(stub.target.memory(main, 8), trapped)
        client.ok(f"z0,{self.site('main')}")
        self.assertEqual(stub.target.memory(main, 8), b"\x55" + code[1:])

    def test_wide_unaligned_watchpoint(self):
        client = self.connect(self.serve(self.program("wide_watch.c")))
        start = self.symbol(self.exe, "bytes")
        watch = f"2,{start + 3:x},5" if self.machine.arch != "x86_64" else f"2,{start + 3:x},f"
        client.ok("Z" + watch)
        self.assertEqual(int(stop_fields(client.request("vCont;c"))["watch"], 16), start + 3)
        if self.machine.arch == "x86_64":
            for last_written in 16, 17:
                self.assertIn("watch", stop_fields(client.request("vCont;c")))
                self.assertEqual(client.read_memory(start + last_written, 2), b"\1\0")
            self.assert_exit(client.request("vCont;c"), 0)

    def test_non_stop_stops_and_reads_one_thread_while_others_run(self):
        target = self.start(self.program("workers.c"), 2)
        client = self.connect(self.serve(attach=target.pid))
        client.ok("QNonStop:1")
        client.ok("vCont;c")
        self.assertEqual(client.request("?"), "OK")
        self.assertRegex(client.request("g"), "^E")
        self.assertEqual(client.read_memory(self.symbol(self.exe, "watched") + 1, 1), b"\0")
        worker = thread_list(client)[1]
        client.ok(f"vCont;t:{worker}")
        stop = client.notification().removeprefix("Stop:")
        self.assertEqual((stop_fields(stop)["signal"], thread_of(stop)), (0, worker))
        client.ok("vCont;c")  # The client may not have seen that stop, so it stands.
        client.ok("vStopped")
        self.assertEqual(thread_of(client.request("?")), worker)
        client.ok("vStopped")
        client.ok("vCtrlC")
        self.assertRegex(client.notification(), "^Stop:T02")

    def test_non_stop_wildcard_leaves_a_child_whose_birth_is_unconfirmed(self):
        client = self.connect(self.serve(self.program("lifecycle.c"), "forks"), FORK_FEATURES)
        client.ok("QNonStop:1")
        client.ok("vCont;c")
        child = stop_fields(client.notification().removeprefix("Stop:"))["fork"]
        client.ok("vCont;c")
        client.ok(f"Hg{child}")
        self.assertRegex(client.request("p0"), "^[0-9a-f]+$")

    def test_clone_and_exit_events_of_chosen_threads(self):
        client = self.connect(self.serve(self.program("lifecycle.c"), "threads"),
                              "multiprocess+;no-resumed+")
        main = thread_of(client.first_stop)
        client.ok(f"QThreadOptions;0;1:{main}")
        child = stop_fields(client.request("vCont;c"))["clone"]
        client.ok(f"QThreadOptions;0;2:{child}")
        self.assertEqual(client.request(f"vCont;c:{child}"), f"w00;{child}")
        client.ok("QThreadEvents:1")
        second = client.request("vCont;c")
        self.assertIn("create", stop_fields(second))
        client.ok("QThreadEvents:0")
        self.assertEqual(client.request(f"vCont;c:{thread_of(second)}"), "N")
        self.assert_exit(client.request("vCont;c"), 0)

    def test_bare_clone_is_a_thread_until_it_outlives_the_process(self):
        stub = self.serve(self.program("lifecycle.c"), "bare-clone")
        client = self.connect(stub)
        client.ok(f"Z0,{self.site('visit')}")
        child = thread_of(client.request("vCont;c"))
        self.assertEqual(thread_list(client), [thread_of(client.first_stop), child])
        client.ok(f"Z0,{self.site('visit')}{NEVER}")
        self.assert_exit(client.request("vCont;c"), 0)
        stub.expect("clone is fine")

    def test_a_call_returns_although_faults_are_passed_on(self):
        self.program("lifecycle.c")
        output = self.gdb_batch(self.exe, self.serve(self.exe, "after-exec"), "break main",
                                "continue", "handle SIGSEGV nostop noprint", "print after_exec()")
        self.assertIn("$1 = 9", output)

    def test_system_calls_are_caught_at_entry_and_return(self):
        self.program("lifecycle.c")
        output = self.gdb_batch(self.exe, self.serve(self.exe, "read-from-sibling"),
                                "catch syscall pipe2", "continue", "continue", "continue")
        self.assert_in_order(output, "call to syscall pipe", "returned from syscall pipe",
                             "exited with code 0170")

    def test_death_while_stopped_is_reported_at_the_next_resume(self):
        stub = self.serve(self.program("echo.c"))
        client = self.connect(stub)
        self.machine.kill(stub.target.pid, signal.SIGKILL)
        stub.target.wait_until_dead()
        self.assertRegex(client.request("vCont;c"), "^X09")

    @needs("m32")
    def test_exec_between_word_sizes(self):
        wide, narrow = self.build("exec_other.c"), self.build("exec_other.c", "-m32")
        output = self.gdb_batch(
            wide, self.serve(wide, narrow, wide, narrow), "break main",
            *["continue", "print sizeof $pc"] * 4, "continue",
            "print $_siginfo._sifields._sigfault.si_addr", "print $st0 = 1.5", "print $ftag")
        self.assert_in_order(output, "= 8", "= 4", "= 8", "= 4", "SIGSEGV", "= .* 0x1234", "= 1.5")

    @needs("x86")
    def test_client_without_xml_gets_the_classic_registers(self):
        client = self.connect(self.serve(self.program("echo.c")), "multiprocess+")
        self.assertEqual(len(client.request("g")), 2 * 560)


class ReadOnly(RemoteTest):
    def test_looks_and_resumes_but_changes_nothing(self):
        target = self.start(self.program("echo.c"))
        client = self.connect(self.serve(attach=target.pid, options=["--read-only"]))
        data = self.symbol(self.exe, "lines_seen")
        registers = client.request("g")
        client.ok("!")
        for packet in (f"M{data:x},1:07", f"X{data:x},1:a", "G" + registers.replace("x", "0"),
                       f"P0={registers[:2 * self.machine.pointer_size]}", f"Z0,{data:x},0",
                       f"c{self.symbol(self.exe, 'main'):x}", "vCont;C0f", "C09", "k",
                       f"vKill;{target.pid:x}", f"vRun;{hexed(self.exe)}", "R00",
                       "qXfer:siginfo:write::0:a"):
            self.assertRegex(client.request(packet), "^E", packet)
        self.assertIn("--read-only", client.monitor(f"set debug-file {self.tmp}/log"))
        self.assertEqual(client.request("g"), registers)

        client.ok(f"Z0,{self.site('answer')}")
        target.send("hello\n")
        self.assertIn("swbreak", stop_fields(client.request("vCont;c")))
        client.ok(f"z0,{self.site('answer')}")
        target.signal(signal.SIGWINCH)
        self.assertEqual(stop_fields(client.request("vCont;c"))["signal"], 0x1c)
        target.close_stdin()
        self.assert_exit(client.request("vCont;C1c"), 1)
        target.expect("1 hello")


class Monitor(RemoteTest):
    def test_switches_spacing_and_suggestions(self):
        stub = self.serve()
        client = self.connect(stub)
        self.assert_in_order(client.monitor("help"), "^The following monitor commands", "stack",
                             "Quit GDBserver")
        self.assertEqual(client.monitor("  set   remote-debug 1\r\n"),
                         "Protocol debug output enabled.\n")
        client.request("qNoSuchPacket")
        stub.stderr.expect(r"\[remote\] received qNoSuchPacket")
        self.assertRegex(client.monitor("stak"), "Unknown monitor command.*stack")
        self.assertIn("no process", client.monitor("stack"))
        client.monitor("exit")
        self.assertEqual(stub.wait(), 0)

    def test_the_log_can_go_to_a_file_with_times(self):
        client = self.connect(self.serve())
        log = self.tmp / "the log"
        self.assertIn("takes 0 or 1", client.monitor("set remote-debug 2"))
        self.assertIn('"times"', client.monitor("set debug-format all,times"))
        self.assertIn("Timestamps will", client.monitor("set debug-format none, timestamp"))
        client.monitor(f"set debug-file {log}")
        client.monitor("set remote-debug on")
        client.request("qFirst")
        self.assertIn("disabled", client.monitor("set debug-format none"))
        client.request("qSecond")
        wait_until(lambda: "qSecond" in log.read_text(), "the log")
        self.assert_in_order(log.read_text(), r"^\d+\.\d+ .*received qFirst",
                             r"^\[remote\] received qSecond")
