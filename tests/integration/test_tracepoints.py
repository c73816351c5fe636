"""Tracepoints, driven by gdb."""

from harness import TestCase, needs


class Tracing(TestCase):
    flags = ()

    def connect(self):
        self.program = self.build("traced.c", "-O0", *self.flags)
        self.line = f"traced.c:{self.line_of('traced.c', 'traced line')}"
        self.target = self.start(self.program)
        self.stub = self.serve(attach=self.target.pid)
        self.session = self.gdb(self.program, self.stub)

    def run_commands(self, *commands):
        return "".join(map(self.session.command, commands))

    def trace(self, *actions, condition=""):
        self.session.command(f"trace {self.line} {condition}")
        if actions:
            self.session.command("\n".join(["actions", *actions, "end"]))

    def run_round(self, calls, threads=1):
        """Returns the status before the run is stopped."""
        self.assertEqual(self.run_commands("tstart"), "")
        self.target.send(f"{threads} {calls}\n")
        status = self.run_commands("tbreak round_over", "continue", "tstatus")
        self.run_commands("tstop")
        return status

    def collected(self, expression):
        """Its value in each frame."""
        values = []
        while "Found trace frame" in self.session.command(f"tfind {len(values)}"):
            values.append(self.session.value(expression))
        return values


class Collection(Tracing):
    def test_variables_registers_and_strings(self):
        self.connect()
        self.trace("collect $locals, $args, $regs, item.weight", "collect/s item.label")
        self.assertIn("Collected 3 trace frames", self.run_round(3))
        self.assertEqual(self.collected("twice + item.weight * 100"), ["0", "102", "204"])
        self.run_commands("tfind 1")
        self.assertIn('"first"', self.session.value("item.label"))
        self.assertEqual(self.session.value("never_collected"), "<unavailable>")
        self.assertIn("visit (n=1", self.run_commands("frame"))
        self.run_commands("tfind none")
        self.assertEqual(self.session.value("never_collected"), "5")

    def test_a_bad_pointer_costs_only_its_value(self):
        self.connect()
        self.trace("collect item.next->weight, item.next->next->weight, n")
        self.assertIn("Trace is running", self.run_round(2))
        self.assertEqual(self.collected("n"), ["0", "1"])
        self.run_commands("tfind 0")
        self.assertEqual(self.session.value("item.next->weight"), "<unavailable>")

    def test_a_saved_file_reads_like_the_target(self):
        if "guest" in self.machine.features:
            self.flags = ["-no-pie"]  # See the limits in docs/arm.md.
        self.connect()
        self.run_commands("tvariable $sum")
        self.trace("collect $regs, n, $sum = $sum + n")
        self.run_round(4)
        expected = self.collected("n * 100 + $sum")
        self.assertEqual(expected, ["0", "101", "203", "306"])
        self.run_commands("tfind none", f"tsave {self.tmp}/trace", "detach",
                          f"target tfile {self.tmp}/trace")
        self.assertEqual(self.collected("n * 100 + $sum"), expected)

    def test_while_stepping_visits_what_stepi_visits(self):
        self.connect()
        self.trace("while-stepping 6", "collect $regs", "end")
        self.run_commands("passcount 1")
        self.assertIn("Trace stopped by tracepoint 1", self.run_round(5))
        traced = self.collected("$pc")
        self.run_commands("tfind none", f"tbreak {self.line}")
        self.target.send("1 1\n")
        stepped = [self.run_commands(command) and self.session.value("$pc")
                   for command in ["continue"] + ["stepi"] * 6]
        self.assertEqual(traced, stepped)


@needs("m32")
class Collection32(Collection):
    flags = ("-m32",)


class Runs(Tracing):
    def test_each_hit_of_each_thread_counts_once(self):
        self.connect()
        self.run_commands("tvariable $hits = 5")
        self.trace("teval $hits = $hits + 1", condition="if n % 2")
        self.assertIn("Collected 1000 trace frames", self.run_round(500, threads=4))
        self.assertEqual(self.session.value("$hits"), "1005")
        self.assertIn("already hit 1000 times", self.run_commands("info tracepoints"))

    def test_a_failing_condition_ends_the_run(self):
        self.connect()
        self.trace(condition="if 6 / (2 - n)")
        status = self.run_round(5)
        self.assertIn("error (division by zero, tracepoint 1)", status)
        self.assertIn("Collected 2 trace frames", status)

    def test_a_full_buffer_keeps_the_first_frames_and_a_circular_one_the_last(self):
        self.connect()
        self.trace("collect item.weight")
        self.run_commands("set trace-buffer-size 500")
        self.assertIn("buffer was full", self.run_round(100))
        first = self.collected("item.weight")
        self.assertEqual(first, [str(n) for n in range(len(first))])
        self.assertGreater(len(first), 5)
        self.run_commands("tfind none", "set circular-trace-buffer on")
        self.assertIn("of 100 created total", self.run_round(100))
        self.assertEqual(self.collected("item.weight"), [str(n) for n in range(100)][-len(first):])

    def test_tracepoints_join_and_leave_a_run(self):
        self.connect()
        self.run_commands("trace main", "break round_over", "tstart", "trace visit")
        for command, total in ("enable 1", 2), ("disable 3", 2), ("enable 3", 4):
            self.target.send("1 2\n")
            status = self.run_commands(command, "continue", "tstatus")
            self.assertIn(f"Collected {total} trace frames", status)

    def test_a_library_that_is_loaded_twice_during_a_run(self):
        program = self.build("tls_host.c")
        library = self.build("tls_library.c", "-shared", "-fPIC", name="libtls.so")
        self.session = self.gdb(program, self.serve(program, library, "reload"))
        self.run_commands("set breakpoint pending on", "tbreak main", "continue", "trace load",
                          "trace set_in_library", "actions\ncollect value\nend", "tbreak all_set")
        output = self.run_commands("tstart", "continue", "tstop", "tstatus", "info tracepoints")
        self.assert_in_order(output, "all_set", "already hit 2 times", "already hit 3 times")
        self.assertEqual([self.run_commands("tfind tracepoint 3") and self.session.value("value")
                          for _ in range(3)], ["10", "20", "30"])

    def test_searches(self):
        self.connect()
        self.run_commands("trace visit")
        self.trace()
        self.run_round(2)
        self.assert_in_order(
            self.run_commands("tfind tracepoint 2", "tfind pc", "tfind 0", "tfind outside $pc, $pc",
                              "tfind range visit, visit + 200", "tfind tracepoint 1"),
            *(f"Found trace frame {n}" for n in (1, 3, 0, 1, 2)), "failed to find|No trace frame")

    def check_run_goes_on_after(self, leave):
        self.connect()
        self.trace("collect n")
        self.run_commands("set disconnected-tracing on", "tstart why not")
        leave()
        self.target.send("1 3\n")
        self.target.expect("round over")
        self.session = self.gdb(self.program, self.stub)
        self.assert_in_order(self.run_commands("tstatus", "info tracepoints", "tstop"),
                             "Trace is running", "Collected 3", "why not", "collect n")
        self.assertEqual(self.collected("n"), ["0", "1", "2"])

    def test_a_run_survives_a_detach(self):
        self.check_run_goes_on_after(lambda: self.run_commands("detach"))

    def test_a_run_survives_a_lost_client(self):
        self.check_run_goes_on_after(lambda: self.session.kill())

    def test_otherwise_a_lost_client_leaves_no_trap(self):
        self.connect()
        code = self.target.proc.code(self.program)
        self.trace()
        self.run_commands("tstart")
        self.assertNotEqual(self.target.proc.code(self.program), code)
        self.session.kill()
        self.target.send("1 3\n")
        self.target.expect("round over")
        self.assertIn(";tdisconnected:", self.rsp(self.stub).request("qTStatus"))
        self.assertEqual(self.target.proc.code(self.program), code)


class BadPackets(TestCase):
    def test_each_is_refused_and_changes_nothing(self):
        client = self.rsp(self.serve(self.build("traced.c")))
        client.ok("QTinit")
        client.ok("QTDP:1:10:E:0:0")
        status = client.request("qTStatus")
        for packet in (
                "QTDP:1:10:D:0", "QTDP:0:10:E:0:0", "QTDP:2:10:E:0:0:S5", "QTDP:2:10:Q:0:0",
                "QTDP:2:10:E:0:0:Xffffffff,27", "QTDP:-2:10:R1", "QTDP:-1:10:R1M1,2",
                "QTDP:-1:10:L", "QTDPsrc:1:10:at:0:1:\n", "QTDV:1:0:1:78", "QTEnable:3:10",
                "QTBuffer:size:ffffffffff", "QTNotes:user:41;notes:4", "QTro:1", "QTFrame:pc:",
                "qTBuffer:1,1", "qTP:9:9", "qXfer:traceframe-info:read::0,100", "QTStart"):
            self.assertRegex(client.request(packet), "^E", packet)
        self.assertEqual(client.request("qTStatus"), status)
        self.assertEqual([client.request("qTfP"), client.request("qTsP")], ["T1:10:E:0:0", "l"])
        self.assertEqual(client.request("QTFrame:0"), "F-1")

    def test_a_huge_range_fills_the_buffer_and_no_more(self):
        program = self.build("traced.c", "-no-pie")
        client = self.rsp(self.serve(program))
        main, item = self.symbol(program, "main"), self.symbol(program, "item")
        for packet in ("QTinit", "QTBuffer:size:40", f"QTDP:1:{main:x}:E:0:0-",
                       f"QTDP:-1:{main:x}:M-1,{item:x},ffffffffffff", "QTStart",
                       f"Z0,{self.symbol(program, 'announce_ready'):x},0"):
            client.ok(packet)
        self.assertRegex(client.request("c"), "^T05")
        self.assertRegex(client.request("qTStatus"), "^T0;tfull:0;tframes:0;")
