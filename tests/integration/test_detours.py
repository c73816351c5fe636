"""A detour, the copy of an instruction by which a thread passes a trap, goes only on bytes that
nothing uses, and never takes a thread out of a restartable sequence."""

from pathlib import Path

from harness import PROGRAMS, needs
from remote import ALL_SIGNALS, NEVER, RemoteTest

PAGE_SIZE = 4096


@needs("x86_64")
class Placement(RemoteTest):
    def assert_sums(self, target):
        for n in range(3):
            target.send("?")
            self.assertEqual(int(target.stdout.readline()), n + 1 + n * 1000003 + 7)

    def test_a_segment_that_another_follows_in_its_page(self):
        program = self.build("segments.c", "-fuse-ld=bfd", f"-Wl,-T,{PROGRAMS}/segments.ld")
        target = self.start(program)
        first, second = (m for m in target.proc.maps()
                         if "x" in m.permissions and m.path == str(program))
        self.assertEqual(first.offset, second.offset)
        probe = self.spawn_dwstub("probe", "-p", target.pid, "--at", "work")
        probe.stderr.expect("^Probing")
        self.assert_sums(target)
        target.close_stdin()
        self.assertEqual(len(probe.finish().stdout.splitlines()), 3)

    def test_a_file_that_is_mapped_twice(self):
        """The program may read or run any byte of its own mapping."""
        program = self.build("segments.c", "-fPIE", "-pie")
        target = self.start(program, "twice")
        copy, offset = int(target.ready[0], 16), self.symbol(program, "work")
        client = self.connect(self.serve(attach=target.pid))
        client.ok(f"Z0,{copy + offset:x},1{NEVER}")
        client.send("vCont;c")
        self.assert_sums(target)
        expected = bytearray(Path(program).read_bytes()[:offset - offset % PAGE_SIZE + PAGE_SIZE])
        expected[offset] = 0xcc
        self.assertTrue(target.proc.memory(copy, len(expected)) == expected, "the copy has changed")


@needs("x86_64")
class RestartableSequences(RemoteTest):
    def start_counter(self, *flags):
        self.exe = self.build("per_cpu.c", "-O1", "-no-pie", *flags)
        self.target = self.start(self.exe)

    def probe(self, label):
        return self.spawn_dwstub("probe", "-p", self.target.pid, "--at",
                                 f"*{self.symbol(self.exe, label):#x}")

    def assert_nothing_is_lost(self):
        self.target.send("?")
        self.assertEqual(self.target.stdout.readline(), "8000")

    def test_one_that_the_file_declares_is_refused_but_its_end_is_not(self):
        self.start_counter("-DDECLARED")
        refusal = self.probe("commit").finish()
        self.assertEqual(refusal.status, 1)
        self.assertIn("restartable sequence", refusal.stderr)
        probe = self.probe("done")
        probe.stderr.expect("^Probing")
        self.assert_nothing_is_lost()
        self.assertEqual(len(probe.finish().stdout.splitlines()), 8000)

    def test_so_is_one_whose_descriptor_is_among_other_data(self):
        self.start_counter()
        for label in "announce", "load", "commit":
            self.assertIn("restartable sequence", self.probe(label).finish().stderr)
        self.assert_nothing_is_lost()

    def test_a_clients_breakpoint_there_is_taken_out(self):
        self.start_counter()
        stub = self.serve(attach=self.target.pid)
        client = self.connect(stub)
        client.ok(ALL_SIGNALS)
        client.ok(f"Z0,{self.site('commit')}{NEVER}")
        client.send("vCont;c")
        self.assert_nothing_is_lost()
        stub.stderr.expect("rseq critical section.*taken out")
