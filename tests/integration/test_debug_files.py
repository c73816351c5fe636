"""Finding debug information, wherever it was put, and refusing what does not belong."""

import json
import os
import re
import shutil

from harness import PROGRAMS, needs, wait_until
from harness.stacks import StackCase, between, functions, variable


@needs("local")
class DebugFileCase(StackCase):
    def setUp(self):
        self.app = self.tmp / "app"

    def sh(self, script, *arguments):
        return self.run_program("sh", "-ec", script, "sh", *arguments, cwd=self.tmp).stdout

    def strip_to(self, debug_file, *flags, link=False):
        """Makes ./app, with its debug information in `debug_file`."""
        (self.tmp / debug_file).parent.mkdir(parents=True, exist_ok=True)
        self.sh('objcopy --only-keep-debug "$1" "$2"; objcopy --strip-all $3 "$1" app',
                self.build("stacks.c", "-O2", *flags), debug_file,
                f"--add-gnu-debuglink={debug_file}" if link else "")

    def build_id_path(self, program):
        digits = re.search(r"Build ID: (\w+)", self.sh('readelf -n "$1"', program))[1]
        return f".build-id/{digits[:2]}/{digits[2:]}.debug"

    def inspect(self, *options):
        target = self.start_asleep(self.app, "inline")
        result = self.dwstub("stack", "-p", target.pid, "--json", "--locals", *options)
        target.kill()
        target.wait()
        [thread] = json.loads(result.stdout)["threads"]
        self.assertEqual(thread["end"], {"reason": "outermost"})
        return thread, result.stderr

    def assert_found(self, *options):
        thread, warnings = self.inspect(*options)
        self.assertEqual(warnings, "")
        self.assert_functions(thread, "park", "inner", "middle", "run_inline", "main")
        [middle] = between(thread, "middle", "middle")
        self.assertEqual((middle["file"], middle["line"]),
                         (str(PROGRAMS / "stacks.c"), self.line_of("stacks.c", "in middle */")))
        self.assertEqual(variable(thread, "run_inline", "on_stack")["value"], "42")

    def assert_not_found(self, warning, *options):
        thread, warnings = self.inspect(*options)
        self.assertRegex(warnings, warning)
        self.assertNotIn("middle", functions(thread))
        return thread


class SeparateFiles(DebugFileCase):
    def test_build_id(self):
        path = self.build_id_path(self.build("stacks.c", "-O2"))
        self.strip_to(f"root/usr/lib/debug/{path}")
        self.assert_not_found(r"\A\Z")
        self.assert_found("--debug-dir", self.tmp / "root/usr/lib/debug")
        self.assert_found("--sysroot", self.tmp / "root")

    def test_another_build_is_never_used(self):
        path = self.build_id_path(self.build("stacks.c", "-O2"))
        self.strip_to(path)
        shutil.copy(self.build("stacks.c", "-O0"), self.tmp / path)
        self.assert_not_found("its build id differs", "--debug-dir", self.tmp)

    def test_debug_link(self):
        for place in "app.debug", ".debug/app.debug", f"dir{self.tmp}/app.debug", "dir/app.debug":
            with self.subTest(place):
                self.strip_to(place, "-Wl,--build-id=none", link=True)
                self.assert_found(*["--debug-dir", self.tmp / "dir"] * place.startswith("dir"))
                os.unlink(self.tmp / place)

    def test_debug_link_checks_its_crc(self):
        self.strip_to("app.debug", link=True)
        self.sh("echo >>app.debug")
        self.assert_not_found("its CRC differs")

    def test_a_fifo_is_not_opened(self):
        self.strip_to("app.debug", link=True)
        self.sh("rm app.debug; mkfifo app.debug")
        self.assert_not_found(r"\A\Z")

    def test_links_resolve_inside_the_root(self):
        self.strip_to("app.debug", link=True)
        core = self.gcore(self.start_asleep(self.app, "inline"))
        self.sh('mkdir -p "root$PWD"; cp app "root$PWD"; mv app.debug outside\n'
                'ln -s "$PWD/outside" "root$PWD/app.debug"')
        self.sh('for lib in $(ldd app | grep -o "/[^ ]*"); do\n'
                '  cp --parents "$(realpath "$lib")" root; done')

        def names():
            return functions(self.dwstub_json("stack", "--core", core, "--sysroot",
                                              self.tmp / "root")["threads"][0])

        self.assertNotIn("middle", names())
        self.sh('cp outside "root$PWD"')
        self.assertIn("middle", names())

    def test_dwz(self):
        self.sh('cp "$1" app; cp "$1" twin; mkdir dir; dwz -m common.dwz app twin',
                self.build("stacks.c", "-O2"))
        self.assert_found()
        self.sh("mv common.dwz dir; mkfifo common.dwz")
        thread = self.assert_not_found("dwz file common.dwz.* missing")
        self.assertIn("run_inline", functions(thread))
        self.assert_found("--debug-dir", self.tmp / "dir")

    def test_names_that_dwz_has_moved_are_found(self):
        self.sh('cp "$1" app; cp "$1" twin; dwz -m common.dwz app twin',
                self.build(["known/types.c", "known/stage.c"], "-O0"))
        values = self.dwstub_json("eval", "-p", self.start(self.app).pid, "sizeof(sem_t)",
                                  "sizeof(struct _IO_FILE) == sizeof(FILE)")["values"]
        self.assertEqual([value["value"] for value in values], ["32", "1"])

    def test_a_dwz_file_from_another_build_is_not_left_to_libdw(self):
        self.sh('cp "$1" app; cp "$1" twin; dwz -m common.dwz -M "$PWD/common.dwz" app twin\n'
                'objcopy --remove-section .note.gnu.build-id common.dwz',
                self.build("stacks.c", "-O2"))
        self.assert_not_found("common.dwz is from another build")

    def test_a_supplementary_file_is_explained(self):
        self.sh('cp "$1" app; cp "$1" twin; dwz -5 -m common.sup app twin',
                self.build("stacks.c", "-O2"))
        self.assert_not_found("run dwz without -5")

    def test_minimal_symbols(self):
        self.sh('objcopy --only-keep-debug "$1" mini; objcopy --strip-debug mini; xz mini\n'
                'objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$1" app',
                self.build("stacks.c", "-O2"))
        self.assert_functions(self.assert_not_found(r"\A\Z"), "park", "run_inline", "main")

    def test_every_style_of_compression(self):
        for style in "zlib-gabi", "zlib-gnu", "zstd":
            with self.subTest(style):
                self.sh(f'objcopy --compress-debug-sections={style} "$1" app',
                        self.build("stacks.c", "-O2"))
                self.assert_found()

    @needs("m32")
    def test_zlib_in_a_32_bit_file(self):
        shutil.copy(self.build("stacks.c", "-O2", "-m32", "-gz"), self.app)
        self.assert_found()

    def test_damaged_compression_is_explained(self):
        self.sh('objcopy --compress-debug-sections=zlib "$1" app', self.build("stacks.c", "-O2"))
        start = int(re.search(r"debug_loclists +\w+ +\w+ (\w+)", self.sh("readelf -SW app"))[1], 16)
        sound = self.app.read_bytes()
        for what, offset in ("method", 0), ("size", 8), ("huge size", 14), ("stream", 40):
            with self.subTest(what):
                damaged = bytearray(sound)
                damaged[start + offset] ^= 0x55
                self.app.write_bytes(damaged)
                thread = self.assert_not_found("compressed debug information of .* is damaged")
                self.assert_functions(thread, "park", "run_inline", "main")

    def test_debuginfod(self):
        """It listens on every interface, so it gets a network of its own."""
        self.strip_to("served/app.debug")
        core = self.gcore(self.start_asleep(self.app, "inline"))
        user = ["--user"] * (os.geteuid() != 0)
        if self.run_program("unshare", *user, "--net", "true", status=None).status:
            self.skipTest("network namespaces are not allowed")
        server = self.start("unshare", *["--map-root-user"] * len(user), "--net", "sh", "-ec",
                            "ip link set lo up; echo ready; exec debuginfod -F -d :memory: served",
                            cwd=self.tmp, env={"DEBUGINFOD_URLS": ""})

        def finds_inlined_frames():
            shutil.rmtree(self.tmp / "cache", ignore_errors=True)  # It remembers misses too.
            result = self.run_program(
                "nsenter", "--target", server.pid, *user, "--net", "--preserve-credentials",
                self.machine.dwstub, "stack", "--core", core, "--json",
                env={"DEBUGINFOD_URLS": "http://127.0.0.1:8002", "no_proxy": "127.0.0.1",
                     "DEBUGINFOD_CACHE_PATH": str(self.tmp / "cache")})
            return "middle" in functions(json.loads(result.stdout)["threads"][0])

        wait_until(finds_inlined_frames, "debuginfod to serve the file")


class SplitDwarf(DebugFileCase):
    def compile(self, compiler="gcc", *flags):
        self.sh('cc=$1; shift; $cc -g -O2 -gsplit-dwarf -c "$@"\n'
                'shift; $cc "$@" stacks.o -o app',
                compiler, PROGRAMS / "stacks.c", *flags)

    def test_versions_and_compilers(self):
        for flags in ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("clang-19",), ("gcc", "-gz"):
            with self.subTest(flags):
                self.compile(*flags)
                self.assert_found()

    def test_sections_that_stay_in_the_object(self):
        for version in "-gdwarf-4", "-gdwarf-5":
            with self.subTest(version):
                self.compile("clang-19", version, "-gsplit-dwarf=single")
                self.assert_found()

    def test_statics_of_files_that_are_optimised_together(self):
        for flags in ("-flto", "-gsplit-dwarf"), ("-flto=thin", "-gsplit-dwarf"), ("-flto=thin",):
            with self.subTest(flags):
                self.sh('clang-19 -g -O2 -fuse-ld=lld -B/usr/lib/llvm-19/bin "$@" -o app', *flags,
                        PROGRAMS / "merged.c", PROGRAMS / "merged_other.c")
                target = self.start_asleep(self.app)
                for frame, level in ("wait_there", "2.5"), ("main", "1"):
                    values = self.dwstub_json(
                        "eval", "-p", target.pid, "--frame", frame, "level", "rival",
                        "'merged.c'::level", "'merged_other.c'::level")["values"]
                    self.assertEqual([value["value"] for value in values], [level, "5", "1", "2.5"])
                # One unit with both copies of a header's static does not tell whose each is.
                result = self.dwstub("eval", "-p", target.pid, "--frame", "wait_there", "per_file",
                                     status=None)
                self.assertRegex(result.stdout + result.stderr,
                                 "several meanings" if "-flto" in flags else "per_file = 20")
                target.kill()

    def test_type_units(self):
        for flags in ("g++", "-gdwarf-4"), ("g++", "-gdwarf-5"), ("g++", "-gz"), ("clang++-19",):
            with self.subTest(flags):
                self.sh('cc=$1; shift; $cc -g -gsplit-dwarf -fdebug-types-section -c "$@"\n'
                        '$cc split_types.o -o app',
                        flags[0], PROGRAMS / "split_types.cc", *flags[1:])
                target = self.start_asleep(self.app)
                values = self.dwstub_json("eval", "-p", target.pid, "two", "segment.to.y",
                                          "sizeof(Point)")["values"]
                self.assertEqual([value["value"] for value in values], ["22.5", "4", "16"])
                target.kill()

    def test_moved_stale_or_not_a_file(self):
        self.compile()
        self.sh("mkdir dir; mv stacks.dwo dir; mkfifo stacks.dwo")
        thread = self.assert_not_found("stacks.dwo.* is missing")
        self.assertIn("line", between(thread, "main", "main")[0])
        self.sh('rm stacks.dwo; gcc -g -O1 -gsplit-dwarf -c "$1"', PROGRAMS / "stacks.c")
        self.assert_not_found("from another build")
        self.assert_found("--debug-dir", self.tmp / "dir")

    def test_a_package_that_is_moved_stale_or_damaged(self):
        self.compile("gcc", "-gdwarf-4")
        self.sh("dwp -e app; rm stacks.dwo")
        self.assert_found()
        self.sh("mkdir dir; mv app.dwp dir")
        self.assert_not_found("stacks.dwo.* is missing")
        self.sh('gcc -gdwarf-4 -O1 -gsplit-dwarf -c "$1"; dwp -o app.dwp stacks.dwo; rm stacks.dwo',
                PROGRAMS / "stacks.c")
        self.assert_not_found("app.dwp lacks stacks.dwo: it is damaged or from another build")
        self.assert_found("--debug-dir", self.tmp / "dir")
        self.sh("head -c 3000 dir/app.dwp >app.dwp")
        self.assert_not_found("app.dwp lacks stacks.dwo")
