"""`dwstub cfi` and `dwstub lines`."""

import re
import struct
from collections import Counter

from harness import TestCase, needs

EM_CUDA = 190


@needs("local", "x86")
class Cfi(TestCase):
    def row(self, program, symbol, offset=0):
        address = self.symbol(program, symbol) + offset
        [row] = self.dwstub_json("cfi", program, "--instructions", f"{address:X}")["rows"]
        return row

    def test_every_rule(self):
        program = self.build("cfi_rules.s")
        row = self.row(program, "restored")
        start = self.symbol(program, "restored")
        self.assertEqual((row["start"], row["end"]), (hex(start), hex(start + 1)))
        self.assertEqual((row["section"], row["signal_frame"], row["return_address_register"]),
                         (".eh_frame", True, "rip"))
        self.assertEqual(row["cfa"],
                         {"rule": "register", "register": "rbp", "offset": 16, "text": "rbp+16"})
        self.assertEqual(
            {reg["name"]: reg["text"] for reg in row["registers"] if not reg.get("by_abi")},
            {"rip": "saved at cfa-8", "rbp": "saved at cfa-16", "rbx": "cfa-24", "r12": "rax",
             "r13": "undefined", "rdi": "same value", "r14": "saved at DW_OP_breg7 8",
             "r15": "DW_OP_lit5"})
        self.assertEqual(row["fde_instructions"][:3], [
            f"DW_CFA_advance_loc to {start - 2:#x}", "DW_CFA_def_cfa rbp+16",
            "DW_CFA_offset rbp: saved at cfa-16"])

        row = self.row(program, "remembered", 1)
        self.assertEqual(row["cfa"]["text"], "rsp+8")
        self.assertIn({"name": "rbp", "dwarf": 6, "rule": "same-value", "text": "same value",
                       "by_abi": True}, row["registers"])
        self.assertEqual(row["fde_instructions"][-1], "DW_CFA_restore rbp")

    def test_text_and_debug_frame(self):
        program = self.build("stacks.c", "-m32", "-fno-asynchronous-unwind-tables")
        start = self.symbol(program, "park")
        self.assert_in_order(
            self.dwstub("cfi", program, hex(start + 1)).stdout,
            f"^{start + 1:#x} in park: .debug_frame row from {start + 1:#x} to {start + 3:#x}$",
            r"^  cfa: esp\+8$", "^  return address: eip$", "^  ebp: saved at cfa-8$",
            "^  same value, by the ABI: ebx esi edi")

    def test_no_row(self):
        program = self.build("cfi_rules.s")
        damaged = hex(self.symbol(program, "damaged"))
        self.assertIn("is damaged at", self.dwstub("cfi", program, damaged, status=1).stderr)
        self.assertIn("no call frame information for 0x7f0000001000",
                      self.dwstub("cfi", program, "7f0000001000", status=1).stderr)
        self.assertIn("is not an address", self.dwstub("cfi", program, "main", status=2).stderr)


@needs("local")
class Lines(TestCase):
    def test_rows_are_those_of_elfutils(self):
        for compiler, version in ("gcc", 4), ("gcc", 5), ("clang-19", 5):
            program = self.build("stacks.c", "-O2", f"-gdwarf-{version}", compiler=compiler)
            table = self.run_program("eu-readelf", "-N", "--debug-dump=decodedline", program).stdout
            expected = Counter(
                (int(address, 16), int(line), int(column), "S" in flags, "P" in flags,
                 int(discriminator)) for line, column, flags, discriminator, address in re.findall(
                    r"^ +(\d+):(\d+) +([SBPE ]*?) +(\d+) +\d+ +\d+ \+?(0x\w+)", table, re.M))
            self.assertGreater(len(expected), 100)
            self.assertEqual(expected, Counter(
                (int(row["address"], 16), row["line"], row["column"], row["is_stmt"],
                 row["prologue_end"], row["discriminator"])
                for row in self.dwstub_json("lines", program)["rows"] if not row["end_sequence"]))

    def test_inline_chain(self):
        program = self.build("stacks.c", "-O0")
        line = self.line_of("stacks.c", "in inner */")
        [row] = [row for row in self.dwstub_json("lines", program)["rows"] if row["line"] == line]
        self.assertEqual([(call["function"], call["line"]) for call in row["inlined"]],
                         [("inner", self.line_of("stacks.c", "in middle */")),
                          ("middle", self.line_of("stacks.c", "in run_inline */"))])
        self.assertEqual(self.dwstub_json("lines", program, row["address"])["rows"], [row])
        self.assert_in_order(self.dwstub("lines", program, row["address"]).stdout,
                             rf"stacks.c:{line}:5 in run_inline is_stmt$", "^ +inner inlined at ")

    def test_discarded_code_is_left_out(self):
        source = "stack_discarded.c"
        program = self.build(source, "-pie", "-ffunction-sections", "-Wl,--gc-sections")
        main = self.symbol(program, "main")
        rows = self.dwstub_json("lines", program, *(hex(main + i) for i in range(8, 40)))["rows"]
        for row in rows:
            self.assertEqual((row["function"], row["inlined"]), ("main", []))
            self.assertIn(row["line"], range(self.line_of(source, "first line"),
                                             self.line_of(source, "last line")))

    @needs("x86")
    def test_cubin_with_two_kernels(self):
        data = self.build("two_kernels.s", "-c", "-g0").read_bytes()
        cubin = self.tmp / "two.cubin"
        cubin.write_bytes(data[:18] + struct.pack("<H", EM_CUDA) + data[20:])
        self.assertEqual(len(self.dwstub_json("lines", cubin)["rows"]), 9)
        self.assertEqual(
            [(row["function"], row["file"], row["line"],
              [(call["function"], call["line"]) for call in row["inlined"]])
             for row in self.dwstub_json("lines", cubin, "0x18")["rows"]],
            [("first", "/src/two.cu", 2, [("foo", 5), ("bar", 11)]),
             ("second", "/src/two.cu", 2, [("foo", 20)])])
        self.assertIn("is for NVIDIA CUDA", self.dwstub("cfi", cubin, "0", status=1).stderr)

    def test_files_that_will_not_do(self):
        cut = self.tmp / "cut"
        cut.write_bytes(self.build("stacks.c", "-O0").read_bytes()[:5000])
        made = {"empty": b"", "packed": b"\x1f\x8b\x08\0", "big": b"\x7fELF\2\2\1" + bytes(57)}
        for name, contents in made.items():
            (self.tmp / name).write_bytes(contents)
        for path, message in ((__file__, "is not an ELF file"), (cut, "is truncated"),
                              (self.tmp / "empty", "it is empty"), (self.tmp / "packed", "gzip -d"),
                              (self.tmp / "big", "is big-endian"),
                              (self.build("stacks.c", "-g0"), "has no debug information"),
                              (self.build("stacks.c", "-c"), "link it first"),
                              (self.tmp / "absent", "No such file"), (self.tmp, "regular file")):
            result = self.dwstub("lines", path, "--json", status=1)
            self.assertIn(message, result.stderr)
            self.assertEqual(result.stdout, "")
