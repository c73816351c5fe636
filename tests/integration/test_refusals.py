"""A refused ptrace names its cause and the remedy, in one line."""

import shutil

from harness import TestCase, needs

AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def reachable(test, path):
    """A copy that any user can run."""
    test.tmp.chmod(0o1777)
    return shutil.copy(path, test.tmp)


def unprivileged_environment(test):
    """The leak checker needs ptrace itself, and gcov complains where it cannot write."""
    return {"ASAN_OPTIONS": "detect_leaks=0", "GCOV_PREFIX": str(test.tmp)}


@needs("local", "root")
class Refusals(TestCase):
    def assert_refused(self, target, wrapper, says):
        result = self.run_program(*wrapper, reachable(self, self.machine.dwstub), "stack", "-p",
                                  target.pid, status=1, env=unprivileged_environment(self))
        self.assertRegex(result.stderr, rf"\Adwstub: .*process {target.pid}: .*{says}.*\n\Z")
        target.send("unharmed\n")
        target.expect("1 unharmed")

    def test_another_users_process(self):
        self.assert_refused(self.start(self.build("echo.c")), AS_NOBODY, "another user's.*sudo")

    def test_root_without_the_capability(self):
        target = self.start(*AS_NOBODY, reachable(self, self.build("echo.c")))
        self.assert_refused(target, ("setpriv", "--bounding-set=-sys_ptrace"),
                            "lacks CAP_SYS_PTRACE.*add that capability")

    def test_seccomp(self):
        self.assert_refused(self.start(self.build("echo.c")), [self.build("without_ptrace.c")],
                            "seccomp filter; allow ptrace")

    def test_yama(self):
        """Yama's setting belongs to the whole machine, so this one is made up, and the refusal
        itself comes from a filter."""
        target = self.start(*AS_NOBODY, reachable(self, self.build("echo.c")))
        script = ("mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama && "
                  'echo 1 >/proc/sys/kernel/yama/ptrace_scope && exec "$@"')
        wrapper = ("unshare", "--mount", "sh", "-c", script, "-", self.build("without_ptrace.c"),
                   *AS_NOBODY)
        self.assert_refused(target, wrapper, "Yama forbids it.*ptrace_scope to 0")

    def test_another_tracer(self):
        target = self.start(self.build("echo.c"))
        self.serve(attach=target.pid)
        stderr = self.dwstub("stack", "-p", target.pid, status=1).stderr
        self.assertRegex(stderr, rf"traced by process {target.proc.tracer()} .*detach that first")
