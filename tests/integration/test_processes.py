"""Several processes at once, and loops and scripts over one."""

import json
import os
import signal
from pathlib import Path

from harness import TestCase, needs
from harness.procfs import Proc
from harness.stacks import StackCase, functions
from harness.waiting import wait_until
from schema import check_schema


class FamilyCase(TestCase):
    def setUp(self):
        self.name = f"c++{os.getpid()}"
        self.parent = self.start(self.build("lineage.c", "-O2"), self.name)
        wait_until(lambda: len(self.parent.proc.threads()) == 2, "the counting thread")

    def documents(self, command, *args, **options):
        lines = self.dwstub(command, "--json", *args, **options).stdout.splitlines()
        documents = list(map(json.loads, lines))
        for document in documents:
            check_schema(document, command)
        return documents


class Choosing(FamilyCase):
    def generations(self, *args, **options):
        return [document["values"][0]["value"]
                for document in self.documents("eval", *args, "generation", **options)]

    def test_each_way(self):
        pid, [child] = self.parent.pid, self.parent.proc.children()
        self.assertEqual(self.generations("-p", pid, "--children"), ["0", "1", "2"])
        self.assertEqual(self.generations("-p", f"{child},{pid}", "-p", child), ["1", "0"])
        self.assertEqual(self.generations("-p", f"{pid} {child}\n"), ["0", "1"])
        self.assertEqual(sorted(self.generations("--name", self.name)), ["0", "1", "2"])
        self.assertEqual(len(self.generations("--name", "c.." + self.name[3:])), 3)
        self.assertIn("no process is called",
                      self.dwstub("stack", "--name", self.name[3:], status=1).stderr)

    def test_a_thread_stands_for_its_process(self):
        tid = self.parent.proc.threads()[-1]
        self.assertEqual(self.dwstub_json("stack", tid)["pid"], self.parent.pid)

    def test_one_that_fails_does_not_stop_the_rest(self):
        self.assertEqual(self.generations("-p", f"2147483647,{self.parent.pid}", status=1), ["0"])

    def test_groups_span_processes(self):
        other = self.start(self.build("lineage.c", "-O2"), "other")  # At other addresses.
        children = [*self.parent.proc.children(), *other.proc.children()]
        for child in children:
            Proc(self.machine, child).wait_for_state("S")
        [document] = self.documents("stack", *children, "--group")
        self.assertEqual(document["pids"], children)
        self.assertEqual([[thread["pid"] for thread in group["threads"]]
                          for group in document["groups"]], [children])

    def test_a_file_for_each(self):
        for document in self.documents("stack", self.parent.pid, "--children",
                                       "--save", self.tmp / "core"):
            saved = self.dwstub_json("stack", "--core", self.tmp / f"core.{document['pid']}")
            self.assertEqual(saved["pid"], document["pid"])


class Loops(FamilyCase):
    def rows(self, loop, *texts, **options):
        [document] = self.documents("eval", "-p", self.parent.pid, "--each", loop, *texts,
                                    **options)
        self.assertNotIn('"live"', json.dumps(document))
        return [[value["value"] for value in row] for row in document["rows"]]

    def test_forms(self):
        for loop, text in [("n = head; n; n->next", "n->id"), ("n=head;n!=0;n=n->next;", "n->id"),
                           ("i = 0; i < 3; i++", "nodes[i].id"), ("n : nodes", "n.id"),
                           ("n = nodes; n < nodes + 3; n += 1", "n->id"),
                           ("counter = 1; counter < 4 && ';'; ++counter", "counter")]:
            self.assertEqual(self.rows(loop, text), [["1"], ["2"], ["3"]], loop)
        self.assertEqual(self.rows("n = head->next->next->next; n; n->next", "n->id"), [])
        self.assertEqual(self.dwstub("eval", "-p", self.parent.pid, "--each", "n : ring", "n.id",
                                     "generation").stdout,
                         "n.id = 1, generation = 0\nn.id = 2, generation = 0\n")

    def test_one_moment(self):
        self.assertEqual(len({row[0] for row in self.rows("i = 0; i < 3000; i++", "counter")}), 1)

    def test_errors(self):
        self.assertEqual(self.rows("n = ring; n; n->next", "n->id", status=1), [["1"], ["2"]])
        for loop, message in {"n = ring; n; n->next": "cycle: after 2 rows",
                              "n = &broken; n; n->next": "'n->next' is unknown",
                              "n : head": "no array", "n = broken; 1; n": "take its address",
                              "n : head[0]@2000000": "more than 1000000 rows"}.items():
            self.assertIn(message, self.dwstub("eval", "-p", self.parent.pid, "--each", loop, "1",
                                               status=1).stderr)


class Holding(FamilyCase):
    def hold(self, *options):
        return self.spawn_dwstub("eval", "-p", self.parent.pid, "--json", "--hold", *options, "-")

    def ask(self, script, line):
        script.send(line + "\n")
        document = json.loads(script.stdout.readline())
        check_schema(document, "eval")
        return document["values"][0]

    def test_a_line_for_each_line(self):
        script = self.hold("--max-hold", "10m")
        first = self.ask(script, "\ufeffcounter\r")
        self.assertEqual(self.parent.proc.state(), "t")
        for line in "", "1 +", "nothing", "1/0", "x" * 100000:
            self.assertEqual(self.ask(script, line)["state"], "error")
        self.assertEqual(self.ask(script, "counter"), first)
        script.close_stdin()
        self.assertEqual(script.wait(), 0)
        self.parent.proc.wait_for_state("S")

    def test_the_limit(self):
        script = self.hold("--max-hold", "200ms")
        self.assertEqual(script.wait(), 1)
        self.assertIn("--max-hold", script.finish().stderr)
        self.parent.proc.wait_for_state("S")

    @needs("local")
    def test_the_limit_holds_while_nobody_reads(self):
        unread, output = os.pipe()
        self.addCleanup(os.close, unread)
        script = self.spawn_dwstub("eval", "-p", self.parent.pid, "--hold", "--max-hold", "1s", "-",
                                   stdout=output)
        os.close(output)
        script.send("nodes[0]@9\n" * 2000)
        os.read(unread, 1)
        self.parent.proc.wait_until_released()

    def test_a_killed_script(self):
        script = self.hold("--max-hold", "10m")
        self.ask(script, "counter")
        script.signal(signal.SIGKILL)
        self.parent.proc.wait_until_released()
        self.parent.proc.wait_for_state("S")


class NamesWithoutDwarf(StackCase):
    def generated(self, how):
        program = self.build("generated.c", "-O0", "-Wl,-z,max-page-size=0x100000")
        target = self.start_asleep(program, how)
        self.addCleanup(Path(f"/tmp/perf-{target.pid}.map").unlink, missing_ok=True)
        return target

    def test_the_jit_interface(self):
        self.assert_functions(self.threads_of(self.generated("interface"))[0],
                              "wait_here", "from_interface", "main")

    def test_a_perf_map(self):
        target, core = self.generated("map"), self.tmp / "core"
        for document in (self.dwstub_json("stack", target.pid, "--save", core),
                         self.dwstub_json("stack", "--core", core)):
            self.assert_functions(document["threads"][0], "wait_here", 'JS:<b>&"from map"', "main")

    @needs("local", "root")
    def test_a_map_that_is_not_the_process_s(self):
        for spoil in lambda path: os.utime(path, (1, 1)), lambda path: os.chown(path, 12345, 0):
            target = self.generated("map")
            spoil(f"/tmp/perf-{target.pid}.map")
            self.assert_functions(self.threads_of(target)[0], "wait_here", None, "main")

    def check_go(self, *flags):
        program = self.build_go("stripped.go", "-ldflags=-s -w", *flags)
        target = self.start(program)
        wait_until(lambda: "main.awaitInput" in functions(self.threads_of(target)[0]), "Go's names")

    @needs("local")
    def test_stripped_go(self):
        self.check_go()

    @needs("local")
    def test_stripped_go_as_a_pie(self):
        self.check_go("-buildmode=pie")
