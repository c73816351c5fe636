"""A thread that is left asleep gives few registers. What `stack` makes of those is compared with
what it shows under --hold, which has them all."""

from itertools import takewhile

from harness import needs
from harness.stacks import StackCase, functions, variable

FRAME_POINTERS = "-fno-omit-frame-pointer"
NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
ASLEEP = "the thread was left asleep in a system call; use --hold"


def places(thread):
    """A stop may move the innermost PC back to its system call."""
    frames = thread["frames"]
    innermost = len(list(takewhile(lambda frame: frame["pc"] == frames[0]["pc"], frames)))
    return [(frame.get("function"), frame["kind"], index >= innermost and frame["pc"])
            for index, frame in enumerate(frames)]


def thread_in(threads, function):
    [thread] = [thread for thread in threads if function in functions(thread)]
    return thread


def method_after(thread, function):
    """How the caller of a function was found."""
    return thread["frames"][functions(thread).index(function) + 1]["unwound_by"]


class SleeperCase(StackCase):
    def look_twice(self, *argv):
        """Each thread as it is seen asleep, and as it is seen stopped."""
        target = self.start_asleep(*argv)
        asleep = self.threads_of(target, "--locals", *self.debug_options)
        for tid in target.proc.threads():
            target.proc.wait_for_state("S", tid)
        held = self.threads_of(target, "--locals", "--hold", *self.debug_options)
        return list(zip(asleep, held, strict=True))

    def assert_no_wrong_value(self, asleep, held):
        for frame, expected in zip(asleep["frames"], held["frames"]):
            if frame["pc"] == asleep["frames"][0]["pc"]:
                continue  # The stop has ended or rewound the call, which changes its variables.
            for value, right in zip(frame.get("variables", ()), expected.get("variables", ()),
                                    strict=True):
                if ASLEEP not in value.get("reason", ""):
                    self.assertEqual((value["state"], value.get("value")),
                                     (right["state"], right.get("value")), (frame, value))

    def check_complete(self, *argv):
        pairs = self.look_twice(*argv)
        for asleep, held in pairs:
            with self.subTest(thread=functions(held)):
                self.assertEqual(places(asleep), places(held), asleep["end"])
                self.assertEqual(asleep["end"], held["end"])
                self.assert_no_wrong_value(asleep, held)
        return [asleep for asleep, _ in pairs]

    def check_sleepers(self, *flags, compiler="gcc"):
        threads = self.check_complete(self.build("sleepers.c", *flags, compiler=compiler))
        self.assertEqual(len(threads), 11)
        return threads


class Stacks(SleeperCase):
    def check_marks(self, threads, *names):
        for number, name in (2, "in_switch"), (5, "over_remains"), (6, "by_number"):
            thread = thread_in(threads, name)
            self.assertEqual(variable(thread, f"run_{name}", "outer")["value"], str(number))
            for own in names:
                self.assertEqual(variable(thread, name, own)["value"], str(number))

    def test_gcc(self):
        self.check_marks(self.check_sleepers())

    def test_clang(self):
        self.check_marks(self.check_sleepers(compiler="clang-19"), "mark")

    @needs("arm")
    def test_without_the_librarys_debug_file(self):
        threads = self.threads_of(self.start_asleep(self.build("sleepers.c")))
        self.assert_functions(thread_in(threads, "by_number"), "syscall", "by_number",
                              "run_by_number")
        self.assert_functions(thread_in(threads, "starts_by_number"), "syscall", "starts_by_number")

    @needs("x86")
    def test_optimised(self):
        for compiler in "gcc", "clang-19":
            for flags in ((), (FRAME_POINTERS, "-fcf-protection"),
                          ("-static", "-fstack-clash-protection")):
                with self.subTest(compiler=compiler, flags=flags):
                    self.check_sleepers("-O2", *flags, compiler=compiler)

    @needs("m32")
    def test_i386(self):
        for level in "-O0", "-O2":
            with self.subTest(level=level):
                self.check_sleepers("-m32", level)

    @needs("x86")
    def test_musl(self):
        for flags in ("-O0",), ("-O2", "-static"):
            with self.subTest(flags=flags):
                self.check_sleepers(*flags, compiler="musl-gcc")

    @needs("x86")
    def test_without_tables(self):
        self.check_sleepers(*NO_TABLES)

    @needs("x86")
    def test_stripped(self):
        self.check_sleepers("-s")

    @needs("x86")
    def test_a_frame_says_how_it_was_found(self):
        threads = self.check_sleepers()
        self.assertEqual(method_after(thread_in(threads, "in_switch"), "in_switch"), "frame-size")
        remains = thread_in(threads, "over_remains")
        self.assertEqual(method_after(remains, "with_array"), "stack-search")
        self.assertEqual(variable(remains, "with_array", "mark")["value"], "5")
        self.assertFalse([frame for thread in threads for frame in thread["frames"]
                          if frame.get("live")])

    def test_an_ambiguous_stack_ends_with_the_reason(self):
        cut_short = 0
        for asleep, held in self.look_twice(self.build("sleepers.c"), "ambiguous"):
            self.assertEqual(places(asleep), places(held)[:len(asleep["frames"])])
            self.assert_no_wrong_value(asleep, held)
            if asleep["end"] != held["end"]:
                self.assertEqual(asleep["end"]["reason"], "left-asleep")
                self.assertIn("more than one caller", asleep["end"]["detail"])
                cut_short += 1
        self.assertGreater(cut_short, 0)

    @needs("local")
    def test_python(self):
        script = "import select; e = select.epoll(); print('ready', flush=True); e.poll(3600)"
        [(asleep, held)] = self.look_twice("/usr/bin/python3", "-c", script)
        self.assertEqual(places(asleep), places(held))


class Values(SleeperCase):
    def evaluate(self, target, tid, *expressions, status=None):
        return self.dwstub("eval", "-p", target.pid, "--thread", tid, *self.debug_options,
                           *expressions).stdout

    def check_thread_locals(self, program):
        target = self.start_asleep(program)
        tids = [thread["tid"] for thread in self.threads_of(target)]
        for number in 0, 3:
            self.assertEqual(self.evaluate(target, tids[number], "own_number").split()[:3],
                             ["own_number", "=", str(number)])
        return target, tids

    def test_thread_locals(self):
        target, tids = self.check_thread_locals(self.build("sleepers.c"))
        self.assertIn("= 1001", self.evaluate(target, tids[1], "(int)errno"))

    @needs("x86")
    def test_thread_locals_of_other_libraries(self):
        for compiler, *flags in (("gcc", "-static"), ("gcc", "-m32"), ("musl-gcc",),
                                 ("musl-gcc", "-static")):
            with self.subTest(compiler=compiler, flags=flags):
                self.check_thread_locals(self.build("sleepers.c", *flags, compiler=compiler))

    @needs("x86")
    def test_a_withheld_register_is_unknown_with_the_reason(self):
        target = self.start_asleep(self.build("sleepers.c"))
        for name in "$rbx", "$eflags", "$xmm0":
            self.assertIn(f"<not saved: {ASLEEP}>", self.evaluate(target, target.pid, name))
        self.assertIn("$r10 = 3600000", self.evaluate(target, target.pid, "$r10"))
