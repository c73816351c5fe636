"""dwstub dap, driven by Microsoft's test client."""

import base64
import signal

from editor import EditorCase
from harness import PROGRAMS, needs

SOURCE = "edited.c"


class Sessions(EditorCase):
    @needs("local")
    def test_launch_over_stdio(self):
        editor = self.relay(self.machine.dwstub, "dap").begin(
            "launch", program=self.build(SOURCE), args=["echo", "a b", "", "$HOME'é"],
            cwd=self.tmp, env={"GREETING": "hello", "HOME": None})
        editor.break_at(SOURCE, self.line_of(SOURCE, "echoed"))
        editor.run()
        self.assertEqual(editor.output("stdout"), f"[a b][][$HOME'é] hello in {self.tmp}\n")
        self.assertEqual(editor.output("stderr"), "bad \\xff byte\n")
        self.assertEqual(editor.finish(), 7)
        editor.wait("terminated")

    def test_stop_on_entry_and_disconnect(self):
        adapter = self.adapter()
        editor = self.editor(adapter).begin("launch", program=self.build(SOURCE), stopOnEntry=True)
        pid = editor.wait("process")["systemProcessId"]
        self.assertEqual(editor.run()["reason"], "entry")
        self.assertEqual([thread["id"] for thread in editor.request("threads")["threads"]], [pid])
        editor.request("disconnect")
        self.assertEqual(adapter.wait(), 0)
        with self.assertRaises(ProcessLookupError):
            self.machine.kill(pid, 0)

    def test_a_failed_start_can_be_tried_again(self):
        editor = self.editor()
        self.assertIn("No such file", editor.refusal("launch", program="/no/such"))
        self.assertIn("'cwd'", editor.refusal("launch", program="true", cwd="/no/such"))
        self.assertIn("'args'", editor.refusal("launch", program="true", args=[1]))
        self.assertIn("2147483646", editor.refusal("attach", pid=2147483646))
        self.assertIn("'pid'", editor.refusal("attach", pid=-1))
        program = self.build(SOURCE)
        editor.begin("launch", program="./" + program.name, cwd=program.parent, args=["keep"])
        editor.request("configurationDone")
        self.assertEqual(editor.wait("exited")["exitCode"], 7)

    def test_restart_keeps_breakpoints(self):
        program = self.build(SOURCE)
        editor = self.launch(program)
        editor.break_in({"name": "tally", "hitCondition": "2"})
        first = editor.run()
        editor.request("restart", arguments={"program": program, "args": ["keep"]})
        self.assertNotEqual(editor.stopped()["threadId"], first["threadId"])
        self.assertEqual(editor.frames()[1]["name"], "keep")
        self.assertEqual(editor.value("amount"), "2")

    def test_attach_pause_and_detach(self):
        target = self.start(self.build(SOURCE), "serve")
        editor = self.editor().begin("attach", pid=str(target.pid))
        editor.break_in("tally")
        editor.request("configurationDone")
        self.assertEqual(editor.request("evaluate", expression="table[5]")["result"], "15")
        self.assertIn("running", editor.refusal("stackTrace", threadId=target.pid))
        editor.request("pause", threadId=target.pid)
        self.assertEqual(editor.stopped()["reason"], "pause")
        self.assertIn("main", [frame["name"] for frame in editor.frames()])
        target.send("a")
        editor.go()
        self.assertEqual(editor.value("amount"), "97")
        editor.request("disconnect")
        target.send("b")
        target.expect("served 195")

    def test_terminating_an_attached_process(self):
        target = self.start(self.build(SOURCE), "serve")
        self.editor().begin("attach", pid=target.pid).request("disconnect", terminateDebuggee=True)
        self.assertEqual(target.wait(), -signal.SIGKILL)

    def test_breakpoints_follow_exec(self):
        editor = self.launch(self.build(SOURCE), "exec")
        editor.break_in("keep")
        editor.run()
        self.assertEqual(editor.value("kept"), "7")

    @needs("local")
    def test_core(self):
        program, core = self.build(SOURCE), self.tmp / "core"
        self.gdb_batch(program, None, "run crash", f"gcore {core}")
        editor = self.editor().begin("attach", coreFile=core, program=program)
        self.assertEqual(editor.run()["text"], "SIGSEGV")
        self.assertEqual(editor.place()[0], "inspect")
        self.assertEqual(editor.values(editor.scope("Arguments"))["list"], "0x8")
        self.assertEqual(editor.value("first.next->weight", 1), "0.25")
        self.assertIn("core", editor.refusal("continue", threadId=editor.thread))
        editor.request("disconnect")

    @needs("local")
    def test_a_core_opens_in_the_thread_that_crashed(self):
        program, core = self.build(SOURCE), self.tmp / "core"
        self.gdb_batch(program, None, "run thread-crash", f"gcore {core}")
        editor = self.editor().begin("attach", coreFile=core)
        self.assertEqual(editor.run()["reason"], "exception")
        self.assertEqual(editor.place()[0], "inspect")
        self.assertIn("core", editor.break_in("tally")[0]["message"])

    def test_the_environment_as_other_adapters_take_it(self):
        program = self.build(SOURCE)
        for env in ["GREETING=a=b"], [{"name": "GREETING", "value": "a=b"}]:
            editor = self.launch(program, "echo", env=env)
            editor.request("configurationDone")
            editor.wait("exited")
            self.assertIn(" a=b in ", editor.output("stdout"))
        for env in ["GREETING"], {"GREETING": 1}:
            self.assertIn("'env'", self.editor().refusal("launch", program=program, env=env))


class Signals(EditorCase):
    def test_a_trap_of_the_program_stops_it_and_is_not_delivered(self):
        editor = self.launch(self.build(SOURCE), "trap")
        self.assertEqual(editor.run()["text"], "SIGTRAP")
        self.assertEqual(editor.finish(), 3)

    def test_filters(self):
        editor = self.launch(self.build(SOURCE), "signal")
        body = editor.request("setExceptionBreakpoints", filters=["uncaught", "signals"])
        self.assertEqual([result["verified"] for result in body["breakpoints"]], [False, True])
        self.assertEqual(editor.run()["text"], "SIGUSR1")

    def test_a_crash_is_an_exception(self):
        editor = self.launch(self.build(SOURCE), "crash")
        editor.request("setExceptionBreakpoints", filters=[])
        self.assertEqual(editor.run()["reason"], "exception")
        info = editor.request("exceptionInfo", threadId=editor.thread)
        self.assertEqual((info["exceptionId"], info["description"]),
                         ("SIGSEGV", "Segmentation fault at address 0x8"))
        self.assertEqual(editor.finish(), 128 + signal.SIGSEGV)

    def test_a_signal_is_delivered_whether_it_stops_or_not(self):
        editor = self.launch(self.build(SOURCE), "signal")
        self.assertEqual(editor.run()["text"], "SIGUSR1")
        self.assertEqual(editor.finish(), signal.SIGUSR1)
        editor.request("setExceptionBreakpoints", filters=[])
        editor.request("restart")
        self.assertEqual(editor.wait("exited")["exitCode"], signal.SIGUSR1)

    def test_a_kill_while_stopped_is_reported(self):
        editor = self.run_to(SOURCE, "in tally")
        self.machine.kill(editor.thread, signal.SIGKILL)
        self.assertEqual(editor.wait("exited")["exitCode"], 128 + signal.SIGKILL)


class Breakpoints(EditorCase):
    def amounts(self, editor):
        """At each stop until the program ends."""
        editor.request("configurationDone")
        while True:
            while not any(event["event"] in ("stopped", "exited") for event in editor.events):
                editor.receive()
            if any(event["event"] == "exited" for event in editor.events):
                return
            editor.stopped()
            yield int(editor.value("amount"))
            editor.request("continue", threadId=editor.thread)

    def test_conditions_and_hit_counts(self):
        for level, rules, expected in (
                ("-O0", {"condition": "amount % 20 == 1"}, [1, 21, 41]),
                ("-O2", {"condition": "amount > 9", "hitCondition": "== 3"}, [12]),
                ("-O2", {"hitCondition": "49"}, [48, 49]),
                ("-O2", {"hitCondition": "% 25", "condition": " "}, [24, 49]),
                ("-O2", {"hitCondition": "<3"}, [0, 1])):
            editor = self.launch(self.build(SOURCE, level))
            editor.break_at(SOURCE, {"line": self.line_of(SOURCE, "in tally"), **rules})
            self.assertEqual(list(self.amounts(editor)), expected)

    def test_every_hit_of_every_thread_is_reported_once(self):
        editor = self.launch(self.build(SOURCE), "threads")
        editor.break_in({"name": "tally", "condition": "amount < 10"})
        self.assertEqual(sorted(self.amounts(editor)), sorted([*range(10)] * 4))

    def test_a_condition_that_is_unknown_stops_and_says_why(self):
        editor = self.launch(self.build(SOURCE))
        editor.break_in({"name": "tally", "condition": "amount > 2 && *(int *)8"})
        editor.run()
        self.assertEqual(editor.value("amount"), "3")
        self.assertIn("cannot access memory at 0x8", editor.output("console"))

    def test_a_breakpoint_that_is_set_again_keeps_its_count(self):
        editor = self.launch(self.build(SOURCE))
        wish = {"name": "tally", "hitCondition": "% 10"}
        [first] = editor.break_in(wish)
        editor.break_at(SOURCE, {"line": self.line_of(SOURCE, "in tally"),
                                 "condition": "amount == 4"})
        editor.run()
        self.assertEqual(editor.break_in("inspect", wish)[1]["id"], first["id"])
        self.assertEqual(editor.go()["hitBreakpointIds"], [first["id"]])
        self.assertEqual(editor.value("amount"), "9")

    def test_no_hit_is_lost_while_a_condition_is_edited(self):
        target = self.start(self.build(SOURCE), "serve")
        editor = self.editor().begin("attach", pid=target.pid)
        editor.request("configurationDone")
        for turn in range(31):
            editor.break_in({"name": "tally", "logMessage": "hit", "condition": f"amount > {turn}"})
            target.send("a" * 100 * (turn < 30))
        target.expect(f"served {97 * 3000}\n")
        editor.request("threads")
        self.assertEqual(editor.output("console").count("hit"), 3000)

    def test_log_messages(self):
        editor = self.launch(self.build(SOURCE))
        editor.break_in({"name": "tally", "logMessage": r"\{{amount * 2}\}", "hitCondition": "49"},
                        {"name": "inspect", "logMessage": "{label} {list->colour}"})
        self.assertEqual(list(self.amounts(editor)), [])
        self.assertEqual(editor.output("console"), "{96}\n{98}\n*label GREEN\n")

    def test_a_line_without_code_moves_on(self):
        editor = self.launch(self.build(SOURCE))
        line = self.line_of(SOURCE, "before the modes")
        [breakpoint] = editor.break_at(SOURCE, line)
        self.assertEqual((breakpoint["verified"], breakpoint["line"]), (True, line + 1))
        self.assertEqual(editor.run()["hitBreakpointIds"], [breakpoint["id"]])
        self.assertEqual(editor.place(), ("main", line + 1))

    def test_faults_are_explained(self):
        editor = self.run_to(SOURCE, "in tally")
        line = self.line_of(SOURCE, "in tally")
        results = editor.break_at(
            SOURCE, 9999, {"line": line, "condition": "amuont"}, {"line": line, "condition": "1 +"},
            {"line": line, "hitCondition": "often"}, {"line": line, "logMessage": "{"}, {})
        results += editor.break_in("taly")
        for result, cause in zip(results, ("no code", "amount", "condition", "hit count", "closed",
                                           "'line'", "tally"), strict=True):
            self.assertFalse(result["verified"])
            self.assertIn(cause, result["message"])
        self.assertEqual(editor.finish(), 48)

    def test_pending_until_the_library_is_loaded(self):
        plugin = self.build("edited_plugin.c", "-shared", "-fPIC")
        editor = self.launch(self.build(SOURCE), "plugin", plugin)
        [pending] = editor.break_at("edited_plugin.c", 3)
        self.assertEqual((pending["verified"], pending["reason"]), (False, "pending"))
        editor.run()
        told = [event["body"]["breakpoint"] for event in editor.events
                if event["event"] == "breakpoint"][-1]
        self.assertEqual((told["id"], told["verified"]), (pending["id"], True))
        self.assertEqual(editor.value("number"), "14")
        modules = editor.request("modules")["modules"]
        self.assertIn(str(plugin), [module["path"] for module in modules])
        self.assertEqual(editor.finish(), 42)

    def test_source_map(self):
        program = self.build(SOURCE, f"-fdebug-prefix-map={PROGRAMS}=/built/here")
        for source_map in {"/built": "/wrong", "/built/here/": "/my é"}, [["/built/here", "/my é"]]:
            editor = self.launch(program, sourceMap=source_map)
            editor.break_at("/my é/edited.c", self.line_of(SOURCE, "in tally"))
            editor.run()
            self.assertEqual(editor.top()["source"]["path"], "/my é/edited.c")

    def test_instruction_breakpoint(self):
        editor = self.run_to(SOURCE, "in tally")
        address = editor.frames()[1]["instructionPointerReference"]
        editor.request("setInstructionBreakpoints", breakpoints=[{"instructionReference": address}])
        self.assertEqual(editor.go()["reason"], "instruction breakpoint")
        self.assertEqual(editor.top()["instructionPointerReference"], address)

    def test_data_breakpoint(self):
        editor = self.run_to(SOURCE, "before the modes")
        info = editor.request("dataBreakpointInfo", name="counter",
                              variablesReference=editor.scope("Globals")["variablesReference"])
        editor.request("setDataBreakpoints",
                       breakpoints=[{"dataId": info["dataId"], "condition": "counter > 9"}])
        self.assertEqual(editor.go()["reason"], "data breakpoint")
        self.assertEqual((editor.place()[0], editor.value("counter")), ("tally", "10"))
        editor.request("setDataBreakpoints", breakpoints=[])
        self.assertEqual(editor.finish(), 48)


class Variables(EditorCase):
    def test_the_tree(self):
        editor = self.run_to(SOURCE, "in inspect", flags=["-O0"])
        scopes = editor.request("scopes", frameId=editor.top()["id"])["scopes"]
        self.assertEqual([scope["name"] for scope in scopes],
                         ["Locals", "Arguments", "Globals", "Registers"])
        self.assertEqual(editor.values(scopes[0]), {"total": "99", "total #2": "1"})
        arguments = editor.children(scopes[1])
        self.assertRegex(arguments["label"]["value"], r'^0x\w+ "\*label"$')
        second = editor.children(editor.children(arguments["list"])["next"])
        self.assertEqual({name: member["value"] for name, member in second.items()},
                         {"key": "2", "next": "0x0", "flag": "1", "other": "17", "colour": "RED",
                          "weight": "0.25"})
        self.assertEqual(second["next"]["variablesReference"], 0)
        self.assertEqual(second["other"]["evaluateName"], "list->next->other")

        table = editor.children(scopes[2])["table"]
        self.assertEqual(table["indexedVariables"], 5000)
        self.assertEqual(editor.values(table, filter="indexed", start=4998, count=100),
                         {"[4998]": "14994", "[4999]": "14997"})
        self.assertEqual(editor.values(table, filter="named"), {})
        pc = editor.top()["instructionPointerReference"]
        self.assertIn(pc, [value.split()[0] for value in editor.values(scopes[3]).values()])

        editor.go("next")
        self.assertIn("no variables reference",
                      editor.refusal("variables", variablesReference=table["variablesReference"]))

    @needs("local")
    def test_containers(self):
        editor = self.run_to("containers.cc", "announce_ready", flags=["-O0", "-std=c++17"],
                             compiler="g++")
        arguments = editor.children(editor.scope("Arguments"))
        self.assertRegex(arguments["who"]["value"], '^@0x\\w+: "a name too long')
        self.assertEqual(arguments["points"]["indexedVariables"], 2)
        y = editor.children(editor.children(arguments["points"])["[1]"])["y"]
        self.assertEqual((y["value"], y["evaluateName"]), ("6", "points[1].y"))
        x = editor.children(arguments["owned"])["x"]
        self.assertEqual((x["value"], x["evaluateName"]), ("7", "owned->x"))
        [(name, vector)] = editor.children(editor.evaluate("&names")).items()
        self.assertEqual((name, editor.children(vector)["[1]"]["evaluateName"]),
                         ("*&names", "(*(&names))[1]"))
        self.assertEqual(editor.evaluate("none")["variablesReference"], 0)
        many = editor.evaluate("many")
        editor.request("setVariable", variablesReference=many["variablesReference"],
                       name="[99999]", value="8")
        self.assertEqual(editor.values(many, start=99998, count=5),
                         {"[99998]": "7", "[99999]": "8"})

    @needs("local")
    def test_each_name_in_the_tree_evaluates_to_its_value(self):
        editor = self.run_to("expressions.cc", "announce_ready", flags=["-O0"], compiler="g++")
        pending = [*editor.children(editor.scope("Globals")).values(), editor.evaluate("this")]
        seen = set()
        for parent in pending:
            for child in (editor.children(parent) if parent["variablesReference"] else {}).values():
                if "_vptr" not in child["name"]:
                    self.assertEqual(editor.value(child["evaluateName"]), child["value"])
                    seen.add(child["evaluateName"])
                    pending.append(child)
        self.assertIn("((shop::Priced)*this).price", seen)

    @needs("local")
    def test_a_reference_is_set_and_watched_as_its_object(self):
        editor = self.run_to("expressions.cc", "announce_ready", flags=["-O0"], compiler="g++")
        where = {"variablesReference": editor.scope("Arguments")["variablesReference"],
                 "name": "count"}
        address = editor.value("&count").split()[0]
        self.assertEqual(editor.request("setVariable", value="5", **where)["value"],
                         f"@{address}: 5")
        self.assertEqual(editor.request("dataBreakpointInfo", **where)["dataId"], f"{address}/4")

    def test_evaluate(self):
        editor = self.run_to(SOURCE, "in inspect")
        self.assertEqual(editor.value("first.weight * 2 + table[2]", 1), "9")
        self.assertEqual(editor.values(editor.evaluate("table[1]@2")), {"[0]": "3", "[1]": "6"})
        self.assertEqual(editor.values(editor.evaluate("/x table[5]@1")), {"[0]": "0xf"})
        for expression, cause in (("lable", "label"), ("*(int *)8", "0x8"),
                                  ("1 / (sink - sink)", "zero")):
            self.assertIn(cause, editor.refusal("evaluate", expression=expression,
                                                frameId=editor.top()["id"]))

    def test_setting_members(self):
        editor = self.run_to(SOURCE, "in inspect", flags=["-O0"])
        parent = editor.evaluate("list")["variablesReference"]
        for name, text, shown in (("flag", "1 + 1", "2"), ("colour", "RED", "RED"),
                                  ("weight", "3", "3")):
            body = editor.request("setVariable", variablesReference=parent, name=name, value=text)
            self.assertEqual(body["value"], shown)
        self.assertEqual(editor.value("list->other"), "30")
        for text, cause in ("*list", "a number"), ("1e30", "does not fit"), ("*(int *)8", "0x8"):
            self.assertIn(cause, editor.refusal("setVariable", variablesReference=parent,
                                                name="key", value=text))
        self.assertIn("parts", editor.refusal("setExpression", expression="*list", value="0",
                                              frameId=editor.top()["id"]))
        self.assertEqual(editor.finish(), 45)

    def test_an_optimised_frame(self):
        editor = self.run_to(SOURCE, "in tally", "keep", flags=["-O2", "-fno-ipa-ra"])
        scope = editor.scope("Arguments", 1)
        self.assertRegex(editor.values(scope)["lost"], r"^<(optimized out|no entry value)> \(.+\)$")
        editor.request("setVariable", variablesReference=scope["variablesReference"], name="kept",
                       value="33")
        self.assertEqual(editor.values(scope)["kept"], "33")
        self.assertIn("cannot be changed", editor.refusal(
            "setVariable", variablesReference=scope["variablesReference"], name="lost", value="1"))
        self.assertEqual(editor.finish(), 33)

    def test_memory(self):
        editor = self.run_to(SOURCE, "in inspect")
        table = editor.evaluate("table")["memoryReference"]
        editor.request("writeMemory", memoryReference=table, offset=4, data="/wE=")
        self.assertEqual(editor.value("table[1]"), "511")
        body = editor.request("readMemory", memoryReference=table, offset=4, count=5)
        self.assertEqual(base64.b64decode(body["data"]), b"\xff\1\0\0\6")
        self.assertEqual(editor.request("readMemory", memoryReference="0x0", count=9),
                         {"address": "0x0", "data": "", "unreadableBytes": 9})

    def test_a_deep_stack_comes_in_pages(self):
        editor = self.run_to(SOURCE, "at the bottom", "deep", flags=["-O0"])
        page = editor.request("stackTrace", threadId=editor.thread, startFrame=2999, levels=3)
        self.assertEqual([frame["name"] for frame in page["stackFrames"]],
                         ["descend", "descend", "main"])
        self.assertEqual(page["totalFrames"], len(editor.frames()))
        self.assertEqual(editor.request("evaluate", expression="depth",
                                        frameId=page["stackFrames"][0]["id"])["result"], "2999")


@needs("local")
class CPython(EditorCase):
    def test_a_session(self):
        editor = self.launch("python3.11d", "-c", "print(divmod(1234, 100))")
        editor.break_in("builtin_divmod_impl")
        editor.run()
        self.assertEqual(editor.value("((PyLongObject *)x)->ob_digit[0]"), "1234")
        kind = editor.children(editor.children(editor.scope("Arguments"))["x"])["ob_type"]
        self.assertIn('"int"', editor.values(kind)["tp_name"])
        self.assertIn("Py_BytesMain", [frame["name"] for frame in editor.frames()])
        for _ in range(3):
            if editor.go("stepIn") and editor.place()[0] == "PyNumber_Divmod":
                break
        top = editor.top()
        self.assertEqual(top["name"], "PyNumber_Divmod")
        editor.go("stepOut")
        self.assertEqual(editor.place()[0], "builtin_divmod_impl")
        [placed] = editor.break_at("/home/me/cpython/Objects/abstract.c", top["line"])
        self.assertTrue(placed["verified"])
        self.assertEqual(editor.finish(), 0)
        self.assertEqual(editor.output("stdout"), "(12, 34)\n")
