"""Stacks, locals and thread-locals of processes as they really are."""

import json
import os
import shutil
import signal

from harness import Proc, needs
from harness.stacks import StackCase, between, functions, variable


class RealProcesses(StackCase):
    def program(self, *flags, **options):
        return self.build("oddities.c", *flags, **options)

    def library(self, *flags, **options):
        return self.build("oddities_library.c", "-shared", "-fPIC", *flags, name="libodd.so",
                          **options)

    def check_answers(self, ask, with_library):
        """ask(COMMAND, ARGUMENT...) gives a command's JSON. Returns the threads."""
        threads = ask("stack", "--locals")["threads"]
        [worker] = [thread for thread in threads if "serve" in functions(thread)]
        self.assertEqual(variable(worker, "serve", "local")["value"], "1234")
        expected = {"per_thread": "77"}
        if with_library:
            self.assert_functions(worker, "serve", "through_library", "worker")
            self.assertEqual(variable(worker, "through_library", "in_library")["value"], "17")
            expected["library_local"] = "55"
        values = ask("eval", "--thread", worker["tid"], *expected)["values"]
        self.assertEqual({value["name"]: value.get("value") for value in values}, expected)
        return threads

    def check(self, pid, with_library=True):
        """Asks on the command line and through `monitor`."""
        threads = self.check_answers(
            lambda command, *rest: self.dwstub_json(command, "-p", pid, *rest), with_library)
        stub = self.serve(attach=pid)
        client = self.rsp(stub)
        self.check_answers(
            lambda command, *rest: json.loads(
                client.monitor(" ".join(map(str, (command, "--json", *rest))))), with_library)
        stub.signal(signal.SIGTERM)
        stub.wait()
        return threads

    def check_gdb(self, pid):
        """gdb is given no file, and must get all of them from the stub."""
        output = self.gdb_batch(None, self.serve(attach=pid), "thread apply all bt full",
                                before=["set sysroot target:", "set debug-file-directory /none"])
        self.assert_in_order(output, "local = 1234", "in_library = 17", r"in main \(")

    def check_alive(self, target):
        target.send("?")
        target.expect("alive")

    def test_main_thread_has_exited(self):
        target = self.start(self.program(), "exit", self.library())
        target.proc.wait_for_state("Z")
        self.assertEqual([thread["name"] for thread in self.check(target.pid)], ["worker"])
        self.check_alive(target)

    @needs("root")
    def test_files_deleted_or_replaced(self):
        program = shutil.copy(self.program(), self.tmp)
        library = shutil.copy(self.library(), self.tmp)
        target = self.start_asleep(program, "wait", library)
        os.unlink(program)
        os.unlink(library)
        shutil.copy(self.library("-O2"), library)
        self.check(target.pid)
        self.check_gdb(target.pid)

    @needs("local")
    def test_replaced_library_without_privileges(self):
        """Only root reaches the old file, but its CFI and dynamic symbols are in memory."""
        drop = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"] * (os.geteuid() == 0)
        library = shutil.copy(self.library(), self.tmp)
        target = self.start_asleep(self.program(), "wait", library)
        os.unlink(library)
        shutil.copy(self.library("-O2"), library)
        result = self.run_program(*drop, self.machine.dwstub, "stack", "-p", target.pid, "--json")
        self.assertIn("its build id differs; using what is in memory", result.stderr)
        frames = between(json.loads(result.stdout)["threads"][1], "through_library", "worker")
        self.assertNotIn("line", frames[0])
        self.assertEqual(frames[1]["unwound_by"], "eh_frame")

    @needs("local", "root")
    def test_other_namespaces(self):
        """The program's split debug information exists only in its own mount namespace."""
        inside = self.tmp / "inside"
        inside.mkdir()
        built = self.program("-gsplit-dwarf", "-fdebug-prefix-map=/=/absent/")
        outer = self.start(
            "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
            'mount -t tmpfs none "$0" && cd "$0" && cp "$1"* "$2" . && '
            'objcopy --only-keep-debug libodd.so odd.debug && '
            'objcopy --strip-debug --add-gnu-debuglink=odd.debug libodd.so && '
            'exec ./oddities wait ./libodd.so', inside, built, self.library())
        [pid] = outer.proc.children()
        threads = self.check(pid)
        self.assertEqual([thread["tid"] for thread in threads], Proc(self.machine, pid).threads())
        self.assertEqual(os.listdir(inside), [])

    @needs("local", "root")
    def test_a_deleted_program_in_another_namespace(self):
        outer = self.start("unshare", "--mount-proc", "--pid", "--fork", "--kill-child",
                           shutil.copy(self.program(), self.tmp), "wait", self.library())
        os.unlink(self.tmp / "oddities")
        self.check_gdb(outer.proc.children()[0])

    @needs("local", "root")
    def test_the_proc_of_another_namespace_is_not_read(self):
        enter = "unshare", "--pid", "--fork", "--kill-child"
        inside = *enter, "--mount-proc", *enter, "sh", "-c", '"$@"', "sh"
        probe = self.machine.dwstub, "probe", "--at", "main", "--", self.build("echo.c")
        for command in (self.machine.dwstub, "stack", "-p", 1), probe:
            self.assertIn("another pid namespace",
                          self.run_program(*inside, *command, status=1).stderr)
        self.run_program(*inside, "unshare", "--mount", "--mount-proc", *probe)

    @needs("local")
    def test_started_through_the_loader(self):
        [loader] = {m.path for m in Proc(self.machine, os.getpid()).maps() if "/ld-" in m.path}
        target = self.start_asleep(loader, self.program(), "wait", self.library())
        self.check(target.pid)
        self.check_gdb(target.pid)
        target = self.start_asleep(loader, self.build("namesake.c"))
        for source in ("-p", target.pid), ("--core", self.gcore(target)):
            [value] = self.dwstub_json("eval", *source, "cachesize")["values"]
            self.assertEqual(value["value"], "43")

    def test_static(self):
        self.check(self.start_asleep(self.program("-static", "-DSTATIC"), "wait").pid, False)

    @needs("x86")
    def test_musl(self):
        target = self.start_asleep(self.program(compiler="musl-gcc"), "wait",
                                   self.library(compiler="musl-gcc"))
        self.assert_functions(self.check(target.pid)[0], "main")

    @needs("local")
    def test_odd_names_and_paths(self):
        directory = self.tmp / os.fsdecode(b"a [b] \xc3\xa9\n\xff\033[0m")
        directory.mkdir()
        target = self.start_asleep(shutil.copy(self.program(), directory), "rename",
                                   shutil.copy(self.library(), directory))
        worker = self.check(target.pid)[1]
        self.assertEqual(worker["name"], 'a) é\n\033[1m\\xff"')
        self.assertEqual(between(worker, "serve", "serve")[0]["module"],
                         f"{self.tmp}/a [b] é\n\\xff\033[0m/oddities")
        text = self.dwstub("stack", "-p", target.pid).stdout
        self.assertIn('"a) é\\x0a\\x1b[1m\\xff"":\n', text)
        self.assertNotIn("\033", text)

    def test_a_stopped_process_stays_stopped(self):
        target = self.start_asleep(self.program(), "wait", self.library())
        target.signal(signal.SIGSTOP)
        target.proc.wait_for_state("T")
        self.check(target.pid)
        for tid in target.proc.threads():
            target.proc.wait_for_state("T", tid)
        target.signal(signal.SIGCONT)
        self.check_alive(target)

    def test_a_thread_waiting_in_vfork(self):
        target = self.start(self.program(), "vfork", self.library())
        target.proc.wait_for_state("D")
        main = self.check(target.pid)[0]
        self.assertEqual((main["tid"], main["frames"]), (target.pid, []))
        self.assertIn("uninterruptible sleep", main["unavailable"])
        self.assertEqual(main["end"]["detail"], main["unavailable"])
        target.proc.wait_until_released()
        self.check_alive(target)
