"""What a program sees of a breakpoint that it passes: nothing."""

from harness import needs, stop_fields
from harness.rsp import GDB_FEATURES
from remote import ALL_SIGNALS, GDB_SIGTRAP, NEVER, PRINT_DOT, RemoteTest


@needs("x86_64")
class Sites(RemoteTest):
    def launch(self, *args, features=None):
        self.stub = self.serve(self.program("sites.c"), *args)
        client = self.connect(self.stub, features)
        client.ok(ALL_SIGNALS)
        return client

    def test_an_emulated_call_pushes_its_own_return_address(self):
        client = self.launch()
        client.ok(f"Z0,{self.site('call_site')}{PRINT_DOT}")
        self.assert_exit(client.request("vCont;c"), 0)
        client.close()
        self.assertEqual(self.stub.finish().stdout, "." * 50)

    def test_a_fault_in_a_detour_is_at_the_original_instruction(self):
        client = self.launch("fault")
        client.ok(f"Z0,{self.site('fault_site')}{NEVER}")
        self.assert_exit(client.request("vCont;c"), 0)

    def test_the_programs_own_trap_is_a_signal(self):
        client = self.launch("trap")
        client.ok(f"Z0,{self.site('own_trap')}{NEVER}")
        stop = client.request("vCont;c")
        self.assertNotIn("swbreak", stop_fields(stop))
        self.assertEqual(self.pc(stop), self.symbol(self.exe, "own_trap") + 1)
        self.assert_exit(client.request(f"vCont;C{GDB_SIGTRAP:02x}"), 0)

    def test_a_trap_that_gdb_writes_itself_is_a_breakpoint(self):
        client = self.launch(features=GDB_FEATURES + ";qRelocInsn+")
        address = self.symbol(self.exe, "call_site")
        original = client.read_memory(address, 1)
        client.ok(f"M{address:x},1:cc")
        stop = client.request("vCont;c")
        self.assertIn("swbreak", stop_fields(stop))
        self.assertEqual(self.pc(stop), address)
        client.ok(f"M{address:x},1:{original.hex()}")
        self.assert_exit(client.request("vCont;c"), 0)

    def test_a_breakpoint_outlasts_thousands_that_were_removed(self):
        client = self.launch()
        spare = self.symbol(self.exe, "spare_code")
        client.ok(f"Z0,{self.site('after_call')}")
        for packet in "Z0", "z0":
            for address in range(spare, spare + 2048):
                client.ok(f"{packet},{address:x},1")
        for _ in range(2):
            self.assertEqual(self.pc(client.request("vCont;c")),
                             self.symbol(self.exe, "after_call"))
        self.assertEqual(self.stub.target.memory(spare, 2048), b"\x90" * 2048)
        client.ok(f"z0,{self.site('after_call')}")
        self.assert_exit(client.request("vCont;c"), 0)
