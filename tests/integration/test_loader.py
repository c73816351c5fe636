"""Library lists and thread-local variables, which come from the dynamic loader's structures."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

from harness import TestCase, needs


class ThreadLocals(TestCase):
    def programs(self, *flags, compiler="gcc", library_flags=()):
        shared = [flag for flag in flags if flag != "-no-pie"]
        return (self.build("tls_host.c", *flags, compiler=compiler),
                self.build("tls_library.c", "-shared", "-fPIC", *shared, *library_flags,
                           compiler=compiler, name="libtls.so"))

    def values_from_gdb(self, program, target, name):
        """For each thread, or None where gdb has an error."""
        stub = self.serve(attach=target.pid, options=["--once"])
        gdb = self.gdb(program, stub)
        outputs = [gdb.command(f"thread apply {thread} print {name}") for thread in (1, 2)]
        gdb.command("detach")
        stub.wait()
        return [match and match[1] for match in (re.search(r"\$\d+ = (.*)", o) for o in outputs)]

    def values_from_eval(self, program, target, name):
        return [self.dwstub_json("eval", "-p", target.pid, "--thread", tid, name)["values"][0]
                .get("value") for tid in sorted(target.proc.threads(), key=target.pid.__ne__)]

    def check(self, argv, readers=None, **expected):
        target = self.start(*argv)
        for read in readers or (self.values_from_gdb, self.values_from_eval):
            self.assertEqual({name: read(argv[0], target, name) for name in expected}, expected)

    def check_both(self, argv, readers=None):
        self.check(argv, readers, in_program=["1", "2"], in_library=["10", "20"])

    def check_static(self, *flags, compiler="gcc"):
        program = self.build("tls_host.c", "-DSTATIC", *flags, compiler=compiler)
        self.check([program], in_program=["1", "2"])

    def test_dynamically_allocated_block(self):
        self.check_both(self.programs())

    def test_block_at_a_fixed_offset(self):
        self.check_both(self.programs(library_flags=["-ftls-model=initial-exec"]))

    def test_block_of_an_unloaded_library_is_not_taken_for_its_successors(self):
        self.check([*self.programs(library_flags=self.no_descriptors()), "reload"],
                   in_library=["30", None])

    def no_descriptors(self):
        """With those, the loader would give the library a fixed offset."""
        return ["-mtls-dialect=trad"] if self.machine.arch == "aarch64" else []

    def test_static(self):
        self.check_static("-static")

    @needs("x86")
    def test_static_and_position_independent(self):
        self.check_static("-static-pie")

    @needs("m32")
    def test_32_bit(self):
        self.check_both(self.programs("-m32"))
        self.check_static("-m32", "-static")

    @needs("local")
    def test_musl(self):
        self.check_both(self.programs(compiler="musl-gcc"))
        self.check_static("-static", compiler="musl-gcc")

    @needs("local")
    def test_started_through_the_loader(self):
        for compiler, flags in ("gcc", []), ("gcc", ["-no-pie"]), ("musl-gcc", ["-no-pie"]):
            program, library = self.programs(*flags, compiler=compiler)
            headers = subprocess.check_output(["readelf", "-l", program], text=True)
            loader = re.search(r"interpreter: (.*)\]", headers)[1]
            self.check_both([loader, program, library], [self.values_from_eval])

    def check_binding(self, *flags, compiler="gcc"):
        """The second library is bound to the first's variable only where that is global."""
        def build(*more, name):
            return self.build("tls_bound.c", *more, *flags, compiler=compiler, name=name)
        program = build("-rdynamic", name="host")
        libraries = [build("-shared", "-fPIC", f"-DLIBRARY={n}", name=f"lib{n}.so") for n in (1, 2)]
        for scope, in_both in ("global", "3"), ("local", "2"):
            target = self.start(program, scope, *libraries)
            values = self.dwstub_json("eval", "-p", target.pid, "--frame", "wait_in_library",
                                      "overridden", "in_both", "own")["values"]
            self.assertEqual(target.ready[:2], ["103", in_both])
            self.assertEqual([value.get("value") for value in values], target.ready, flags)

    def test_a_variable_is_the_one_that_the_loader_bound(self):
        descriptors = "desc" if self.machine.arch == "aarch64" else "gnu2"
        self.check_binding(*self.no_descriptors())
        self.check_binding("-ftls-model=initial-exec")
        self.check_binding(f"-mtls-dialect={descriptors}")
        self.check_binding(f"-mtls-dialect={descriptors}", "-DPADDING=100000")

    @needs("m32")
    def test_the_same_binding_on_i386_and_with_musl(self):
        for model in "-mtls-dialect=gnu", "-mtls-dialect=gnu2":
            self.check_binding(model, "-m32")
            self.check_binding(model, compiler="musl-gcc")
        self.check_binding("-ftls-model=initial-exec", "-m32")

    def test_core(self):
        program, library = self.programs()
        target, core = self.start(program, library), self.tmp / "core"
        self.gdb_batch(program, self.serve(attach=target.pid), f"gcore {core}")
        values = self.dwstub_json("eval", "--core", core, "--sysroot", self.machine.sysroot,
                                  "--thread", target.pid, "in_program", "in_library")["values"]
        self.assertEqual([value.get("value") for value in values], ["1", "10"])


class LibraryList(TestCase):
    def copies(self, *names):
        library = self.build("tls_library.c", "-shared", "-fPIC", name="libtls.so")
        return [str(shutil.copy(library, self.tmp / name)) for name in names]

    def libraries(self, client, annex=""):
        document = ElementTree.fromstring(client.xfer("libraries-svr4", annex))
        return [library.attrib for library in document]

    def test_namespaces_odd_names_and_the_rest_of_a_list(self):
        paths = self.copies("apart.so", "a <b> & \"é\".so", "last.so")
        target = self.start(self.build("namespaces.c"), *paths)
        client = self.rsp(self.serve(attach=target.pid))
        by_name = {library["name"]: library for library in self.libraries(client)}
        apart, odd, last = (by_name[path] for path in paths)
        self.assertNotEqual(apart["lmid"], odd["lmid"])
        self.assertEqual(odd["lmid"], last["lmid"])
        for path in paths:
            start = min(mapping.start for mapping in target.proc.maps() if mapping.path == path)
            self.assertEqual(int(by_name[path]["l_addr"], 16), start)

        annex = f"lmid={last['lmid'][2:]};start={last['lm'][2:]};prev={odd['lm'][2:]}"
        self.assertEqual(self.libraries(client, annex), [last])
        self.assertRegex(client.request("qXfer:libraries-svr4:read:start=zz:0,100"), "^E")

    def test_a_cyclic_list_ends(self):
        target = self.start(self.build("namespaces.c"))
        client = self.rsp(self.serve(attach=target.pid))
        libraries, size = self.libraries(client), self.machine.pointer_size
        first, last = (int(libraries[i]["lm"], 16) for i in (0, -1))
        client.ok(f"M{last + 3 * size:x},{size:x}:{first.to_bytes(size, 'little').hex()}")
        self.assertEqual(self.libraries(client), libraries)

    def test_before_the_loader_has_run(self):
        client = self.rsp(self.serve(self.build("namespaces.c")))
        self.assertEqual(self.libraries(client), [])
        thread = client.request("qC")[2:]
        self.assertRegex(client.request(f"qGetTLSAddr:{thread},0,0"), "^E")
