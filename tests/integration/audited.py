"""What the tests that use audited.c share."""

import signal

from harness import TestCase

SOURCE = "audited.c"


class AuditedTest(TestCase):
    def start_target(self, *launcher):
        self.program = self.build(SOURCE, "-O2")
        self.target = self.start(*launcher, self.program)

    def obey(self, command):
        self.target.send(command + "\n")
        self.target.expect("^ok\n")

    def probe(self, *options):
        probe = self.spawn_dwstub("probe", "-p", self.target.pid, *options)
        probe.stderr.expect("^Probing")
        return probe

    def end(self, probe):
        probe.signal(signal.SIGINT)
        result = probe.finish()
        self.assertEqual(result.status, 0, result.stderr)
        return result
