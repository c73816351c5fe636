"""`dwstub profile`."""

import json
import signal
from collections import Counter
from xml.etree import ElementTree

from harness import TestCase, needs
from harness.stacks import functions
from schema import check_schema

SVG = "{http://www.w3.org/2000/svg}"
RATE = ("--rate", 499)


class Profile(TestCase):
    def busy(self, *flags):
        target = self.start(self.build("workload.c", "-O2", *flags), 3)
        for tid in target.pid, *target.proc.threads()[3:]:
            target.proc.wait_for_state("S", tid)
        return target

    def check_unharmed(self, target):
        """A thread whose wait was disturbed would have aborted."""
        target.proc.wait_until_released()
        target.send("\n")
        target.expect("served")

    def profile(self, target, *options):
        [line] = self.dwstub("profile", "-p", target.pid, "--json", "--duration", "500ms", *RATE,
                             *options).stdout.splitlines()
        document = json.loads(line)
        check_schema(document, "profile")
        self.assertEqual(document["samples"], sum(stack["count"] for stack in document["stacks"]))
        self.check_unharmed(target)
        return document

    def gather(self, count, enough):
        """How many samples a time brings depends on the machine's load."""
        total = Counter()
        for _ in range(60):
            total += count()
            if enough(total):
                return total
        self.fail(f"the samples never sufficed: {total}")

    def gather_heavy_share(self, count, heavy, whole):
        """A thread that waits for a processor is seen at one place many times, so under load it
        takes more samples for the share to show."""
        return self.gather(count, lambda total: total[whole] > 300 and
                           abs(total[heavy] / total[whole] - 0.75) < 0.1)

    def totals(self, target, *options):
        totals = Counter()
        for stack in self.profile(target, *options)["stacks"]:
            totals.update(dict.fromkeys(functions(stack), stack["count"]))
        return totals

    def test_wall_clock(self):
        target = self.busy()
        switches = target.proc.status(target.proc.threads()[-1])["voluntary_ctxt_switches"]
        totals = self.gather_heavy_share(lambda: self.totals(target), "heavy", "churn")
        self.assertEqual(totals["idle"], 3 * totals["main"])
        self.assertAlmostEqual(totals["work"] / totals["main"], 2, delta=0.3)
        self.assertEqual(target.proc.status(target.proc.threads()[-1])["voluntary_ctxt_switches"],
                         switches)

    def test_running_threads(self):
        target = self.busy()
        totals = self.gather(lambda: self.totals(target, "--running"), lambda t: t["churn"] > 20)
        self.assertEqual(totals["idle"], 0)

    def test_count_by(self):
        def count():
            profile = self.profile(target, "--count-by", "request->path", "--frame", "serve")
            counts = Counter({row["keys"][0].get("string"): row["count"]
                              for row in profile["counts"]})
            return counts + Counter(both=counts["/heavy"] + counts["/light"])

        target = self.busy()
        self.gather_heavy_share(count, "/heavy", "both")

    @needs("x86")
    def test_a_stack_has_no_false_root(self):
        def roots(target):
            output = self.dwstub("profile", "-p", target.pid, "--duration", "50ms", "--folded",
                                 *RATE).stdout
            return Counter(line.split(";")[0] for line in output.splitlines())

        smashed = self.start(self.build("stacks.c", "-O0"), "smashed")
        smashed.proc.wait_for_state("S")
        self.assertEqual(set(self.gather(lambda: roots(smashed), bool)), {"[truncated]"})

    def test_a_mistyped_key_ends_it(self):
        result = self.dwstub("profile", "-p", self.busy().pid, "--count-by", "phaze", status=1)
        self.assertIn("did you mean 'phase'", result.stderr)

    def test_the_flame_graph_keeps_text_as_text(self):
        def draw():
            self.dwstub("profile", "-p", target.pid, "--duration", "0.3s", "--svg", svg, *RATE,
                        "--count-by", "request->path", "--frame", "serve")
            tree = ElementTree.fromstring(self.machine.read_file(svg))
            self.assertLessEqual({element.tag for element in tree.iter()},
                                 {SVG + tag for tag in "svg style g title rect text".split()})
            return Counter(title.text.rpartition(" (")[0] for title in tree.iter(SVG + "title"))

        target, svg = self.busy(r'-DODD_NAME="</text><script>&;é\377\33"'), self.tmp / "graph.svg"
        titles = self.gather(draw, lambda titles: any("script" in title for title in titles))
        self.assertIn(r'"</text><script>&:é\xff\033"', titles)
        self.assertIn("churn", titles)

    def test_ctrl_c_brings_the_report_and_a_kill_does_no_harm(self):
        target = self.busy()
        for number in signal.SIGINT, signal.SIGKILL:
            profiler = self.spawn_dwstub("profile", "-p", target.pid, "--count-by", "phase", *RATE)
            profiler.stderr.expect(f"^Profiling process {target.pid}\n")
            profiler.signal(number)
            result = profiler.finish()
            if number == signal.SIGINT:
                self.assertEqual(result.status, 0)
                self.assertRegex(result.stdout, r"^\d+ samples of all threads")
            self.check_unharmed(target)

    @needs("local")
    def test_a_program_and_its_children(self):
        script = f"sleep 0.5 | {self.build('workload.c', '-O2')} >&2; exit 7"
        self.gather(lambda: Counter(self.dwstub("profile", "--children", "--folded", *RATE, "--",
                                                "sh", "-c", script, status=7).stdout.split()),
                    lambda words: any(word.endswith(";work;serve;heavy;churn") for word in words))
