"""Debug information as it is shipped, compressed or in a package, gives the values that it gave
before, whatever state the cache is in."""

import json
import os
import pty
import re
import shutil
import signal

from harness import PROGRAMS, TestCase, needs
from harness.values import nearest_leaf
from test_values import C_SOURCES, innermost_frames, known_values

CXX_SOURCES = ["known/classes.cc", "known/stage.c"]


@needs("local")
class Case(TestCase):
    def setUp(self):
        self.app, self.cache = self.tmp / "app", self.tmp / "cache/dwstub"
        self.environment = {"XDG_CACHE_HOME": str(self.cache.parent)}

    def sh(self, script, *arguments):
        self.run_program("sh", "-ec", script, "sh", *arguments, cwd=self.tmp)

    def look(self, *arguments):
        """Runs a command on ./app, which must give no warning."""
        target = self.start(self.app)
        result = self.dwstub(*arguments, "--json", "-p", target.pid, env=self.environment)
        target.kill()
        target.wait()
        self.assertEqual(result.stderr, "")
        return json.loads(result.stdout)

    def facts(self, sources):
        """Those of the known values that dwstub gives."""
        frames = innermost_frames(self.look("stack", "--locals"))
        known = list(known_values(sources))
        right = {(function, path) for function, path, expected in known
                 if (nearest_leaf(frames.get(function, {}), path) or [None])[0] == expected}
        self.assertGreater(len(right), len(known) // 3)
        return right

    def scalars(self, *arguments):
        return [value["value"] for value in self.look("eval", *arguments)["values"]]


class Formats(Case):
    def compile_split(self, sources, compiler, *flags):
        for source in sources:
            self.run_program(compiler, "-g", "-gsplit-dwarf", *flags, "-c", PROGRAMS / source,
                             cwd=self.tmp)
        self.sh('"$@" *.o -o app -pthread -lstdc++; rm *.o', compiler)

    def check_package(self, sources, packer, *build):
        self.compile_split(sources, *build)
        expected = self.facts(sources)
        self.sh(f"{packer} -o app.dwp *.dwo; rm *.dwo")
        self.assertEqual(self.facts(sources), expected)
        return expected

    def test_zstd(self):
        for sources, *flags in (C_SOURCES, "-O2"), (CXX_SOURCES, "-O0", "-lstdc++"):
            shutil.copy(self.build(sources, *flags), self.app)
            expected = self.facts(sources)
            self.sh("objcopy --compress-debug-sections=zstd app")
            self.assertEqual(self.facts(sources), expected)

    def test_zstd_in_dwo_files(self):
        self.compile_split(C_SOURCES, "gcc", "-O2")
        expected = self.facts(C_SOURCES)
        self.sh("for file in *.dwo; do objcopy --compress-debug-sections=zstd $file; done")
        self.assertEqual(self.facts(C_SOURCES), expected)

    def test_gnus_package(self):
        self.check_package(C_SOURCES, "dwp", "gcc", "-O2", "-gdwarf-4")

    def test_a_package_of_dwarf_5_even_compressed(self):
        expected = self.check_package(C_SOURCES, "llvm-dwp-19", "clang-19", "-O2")
        self.sh("objcopy --compress-debug-sections=zstd app.dwp")
        self.assertEqual(self.facts(C_SOURCES), expected)

    def test_packages_with_type_units(self):
        self.check_package(CXX_SOURCES, "dwp", "gcc", "-gdwarf-4", "-fdebug-types-section")
        self.check_package(CXX_SOURCES, "llvm-dwp-19", "clang-19", "-fdebug-types-section")

    def test_a_type_unit_that_came_from_another_file(self):
        for packer, *build in (("dwp", "g++", "-gdwarf-4"), ("llvm-dwp-19", "g++", "-gdwarf-5"),
                               ("llvm-dwp-19", "clang++-19", "-gdwarf-4"),
                               ("llvm-dwp-19", "clang++-19", "-gdwarf-5")):
            with self.subTest(build):
                self.sh('set -- "$@" -gsplit-dwarf -fdebug-types-section -c\n'
                        '"$@" -o one.o; "$@" -DOTHER -o other.o; $1 one.o other.o -o app\n'
                        f'{packer} -o app.dwp one.dwo other.dwo; rm *.dwo',
                        *build, PROGRAMS / "shared_types.cc")
                self.assertEqual(self.scalars("circle.centre.y", "segment.to.x", "sizeof(Circle)",
                                              "(int)circle.centre.shade", "sizeof(geometry::Point)",
                                              "(int)geometry::Shade::light"),
                                 ["6", "3", "32", "8", "24", "3"])

    def test_rusts_package(self):
        sources = ["known/enums.rs"]
        shutil.copy(self.build(sources, compiler="rustc"), self.app)
        expected = self.facts(sources)
        # Older releases have this option only as an unstable one.
        self.sh('RUSTC_BOOTSTRAP=1 rustc -g -Zunstable-options -Csplit-debuginfo=packed "$1" '
                "-o app; rm -f *.dwo; test -s app.dwp", PROGRAMS / sources[0])
        self.assertEqual(self.facts(sources), expected)


class Cache(Case):
    """The program's many long names make it large enough for its sections and its index to
    be kept."""

    def make_program(self, prefix="v"):
        """Always the same file, with the same build id."""
        source = self.tmp / "many.c"
        source.write_text("".join(f"int {prefix}{i} = {100 + i}, {'long' * 150}{i};\n"
                                  for i in range(1000)))
        self.sh('gcc -g -gz -fno-merge-debug-strings -pthread many.c "$@" -o new\n'
                "cat new >app; chmod +x app", f"-Wl,--build-id=0x{'5a' * 20}",
                *(PROGRAMS / source for source in C_SOURCES))

    def answers(self):
        return self.facts(C_SOURCES), self.scalars("v0", "v999")

    def entries(self):
        """{name: inode}"""
        return {path.name: path.stat().st_ino for path in self.cache.iterdir()
                if not path.is_symlink()}

    def test_cold_warm_damaged_and_stale(self):
        self.make_program()
        self.assertEqual(self.scalars("--no-cache", "v7"), ["107"])
        self.assertFalse(self.cache.exists())
        cold = self.answers()
        self.assertEqual(cold[1], ["100", "1099"])
        entries = self.entries()
        self.assertEqual({name.split("-")[0] for name in entries}, {"names", "section"})
        self.assertEqual(self.answers(), cold)
        self.assertEqual(self.entries(), entries)

        damages = {"zeroed": lambda old: bytes(len(old) // 2) + old[len(old) // 2:],
                   "cut": lambda old: old[:len(old) // 2]}
        for how, damage in damages.items():
            with self.subTest(how):
                sound = {name: (self.cache / name).read_bytes() for name in entries}
                for name, contents in sound.items():
                    (self.cache / name).write_bytes(damage(contents))
                self.assertEqual(self.answers(), cold)
                for name, contents in sound.items():
                    self.assertTrue((self.cache / name).read_bytes() == contents, name)

        self.make_program("w")
        self.assertEqual(self.scalars("w7", "sizeof(w8)"), ["107", "4"])


class Index(Case):
    def test_only_true_repeats_are_left_out(self):
        self.sh('for n in 0 1 2; do cp "$1" $n.c\n'
                'gcc -g -fno-eliminate-unused-debug-types -I"$2" -DUNIT=$n -c $n.c; done\n'
                "gcc ?.o -o app", PROGRAMS / "namesakes.c", PROGRAMS)
        self.assertEqual(self.scalars("(int)SAME", "sizeof(same_type)",
                                      "sizeof(struct same_struct)", "(int)'2.c'::SAME",
                                      "(int)'2.c'::DIFFERENT"),
                         ["7", "4", "4", "7", "2"])
        target = self.start(self.app)
        for name in "DIFFERENT", "sizeof(different_type)", "sizeof(struct different_struct)":
            self.assertIn("several meanings",
                          self.dwstub("eval", "-p", target.pid, name, status=1).stderr)

    def test_instances_without_arguments_in_their_names_are_no_repeats(self):
        defined = "template <class T> struct Box { T held; };"
        sources = {"a.cc": f"{defined} Box<int> first;",
                   "b.cc": f"{defined} Box<float> second = {{ 2.5 }};",
                   "c.cc": "template <class T> struct Box; extern Box<float> second;"
                           "Box<float> *opaque = &second;"}
        for name, text in sources.items():
            (self.tmp / name).write_text(text)
        self.sh('clang-19 -g -gsimple-template-names -I"$2" -DUNIT=0 "$1" ?.cc -o app',
                PROGRAMS / "namesakes.c", PROGRAMS)
        self.assertEqual(self.scalars("opaque->held"), ["2.5"])

    def test_an_instance_of_a_template_that_many_units_have(self):
        defined = "template <class T> struct Box { T held; };"
        sources = {"a.cc": f"{defined} Box<unsigned long> wide = {{ 7 }};",
                   "b.cc": f"{defined} Box<const char *> named = {{ \"x\" }}; Box<short> thin;",
                   "c.cc": "template <class T> struct Box; extern Box<unsigned long> wide;"
                           "extern Box<const char *> named;"
                           "auto *to_wide = &wide; auto *to_named = &named;"}
        for name, text in sources.items():
            (self.tmp / name).write_text(text)
        for definer, declarer in ("gcc", "clang-19"), ("clang-19", "gcc"):  # They spell otherwise.
            self.sh(f'{definer} -g -c a.cc b.cc; {declarer} -g -c c.cc\n'
                    'gcc -I"$2" -DUNIT=0 "$1" ?.o -o app', PROGRAMS / "namesakes.c", PROGRAMS)
            self.assertEqual(self.scalars("to_wide->held", "(int)*to_named->held"), ["7", "120"])


class LongWork(Case):
    def test_progress_is_shown_and_ctrl_c_ends_it(self):
        """Each of the program's many units imports the same large one, and a name with a file is
        looked for in them all."""
        program = self.build(["stacks.c", "slow_to_index.s"], "-O2")
        target = self.start(program, "inline")
        reader, writer = pty.openpty()
        with open(reader, "rb", buffering=0) as terminal:
            process = self.spawn_dwstub("eval", "-p", target.pid, "'a.c'::absent", stderr=writer,
                                        env=self.environment | {"TERM": "xterm"})
            os.close(writer)
            text = b""
            while not re.search(rb"indexing the debug information of stacks: \d+%", text):
                text += terminal.read(4096)
            process.signal(signal.SIGINT)
            self.assertNotEqual(process.wait(), 0)
        self.assertEqual(list(self.cache.glob("names-*")), [])
        self.assertFalse(target.proc.tracer())
