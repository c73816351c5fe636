"""What the tests that use obedient.c share."""

from remote import RemoteTest


class ObedientTest(RemoteTest):
    def setUp(self):
        self.target = self.start(self.program("obedient.c"))

    def assert_done(self):
        self.assertEqual(self.target.stdout.readline(), "ok")

    def obey(self, *commands):
        for command in commands:
            self.target.send(command + "\n")
            self.assert_done()

    def probe_work(self):
        """With a jump at its entry, and a trap at its system call."""
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, "--at", "work", "--allow-traps",
                                  "--at", "syscall_site")
        probe.stderr.expect("^Probing")
        return probe
