"""A program cannot tell from its registers or its stack that it has passed a jump."""

from harness import needs
from test_probe import ProbeCase

TURNS = 300


class Registers(ProbeCase):
    def hits(self, *options):
        program = self.build("untouched.c", "-O2", "-no-pie")
        return self.probe("--at", f"*{self.symbol(program, 'place'):#x}", *options, "--",
                          program, TURNS, status=0)

    def test_a_condition_with_bad_pointers(self):
        hits = self.hits("--if", "cursor == &item && cursor->name[0] / cursor->name[1] == 9")
        self.assertEqual(hits, [])

    def test_records(self):
        hits = self.hits("--print", "cursor->name")
        self.assertEqual([hit["values"][0].get("string") for hit in hits],
                         [None, None, "item"] * (TURNS // 3))

    def test_a_thread_that_waits(self):
        self.assertEqual(len(self.hits("--stack")), TURNS)


@needs("local")
class Goroutines(ProbeCase):
    def test_small_stacks_that_move(self):
        program = self.build_go("goroutines.go")
        target = self.start(program)
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--at", "main.leaf", "--if", "n == 59")
        probe.stderr.expect("^Probing")
        target.close_stdin()
        self.assertEqual(target.wait(), 0)
        self.assertEqual(probe.finish().stdout.count("n = 59"), 40 * (500 // 60))
