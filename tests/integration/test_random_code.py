"""Random small functions, probed all over, so that jumps, hops and traps lie side by side."""

import collections
import json
import os
import random

from harness import TestCase, needs

STATEMENTS = [
    "if (n % {k} == 0) return {call};", "if (n & {k}) return {k};", "if (zero > {k}) abort();",
    "if (n < {k}) sink = n;", "if (n > 5 * {k}) n = {call}; else if (zero) abort();",
    "n += {call};", "n = n * {k} % 1000;", "(void)zero;", "do n /= 2; while (n > zero + 3);",
    "for (unsigned i = 0; i < n % 4; i++) sink += i;",
    "n = n % 64 + 1; do {{ n = n & 1 ? 3 * n + 1 : n / 2; (void)zero; }} while (n > 1);",
    "switch (n % 6) {{ case 0: return {call}; case 1: n = 5; break; case 2: n ^= {k}; break; "
    "case 3: n *= n % 16; break; case 4: n += zero; break; default: n = {call} + 1; }}",
]
COUNT = 30
FUNCTIONS = [f"f{i}" for i in range(COUNT)]


def make_source(chance):
    """The program prints a checksum, and then how often each function was called."""
    lines = ["#include <stdio.h>", "#include <stdlib.h>",
             f"volatile unsigned zero, sink; unsigned calls[{COUNT}];"]
    for i, name in enumerate(FUNCTIONS):
        lines.append(f"__attribute__((noinline)) unsigned {name}(unsigned n) {{ calls[{i}]++;")
        lines += [statement.format(k=chance.randint(2, 9),
                                   call=f"f{chance.randrange(i)}(n % 50)" if i else "zero")
                  for statement in chance.choices(STATEMENTS, k=chance.randint(0, 5))]
        lines.append("return n; }")
    lines += ["int main(void) { unsigned sum = 0; for (unsigned i = 0; i < 7; i++) {",
              *(f"sum = sum * 31 + {name}(i + zero);" for name in FUNCTIONS),
              '} printf("%u\\n", sum);',
              f'for (int i = 0; i < {COUNT}; i++) printf("%u\\n", calls[i]); }}']
    return "\n".join(lines)


@needs("local")
class RandomCode(TestCase):
    def check(self, compiler, level, first_seed):
        """DWSTUB_TEST_TURNS gives more programs."""
        source, program, reports = self.tmp / "random.c", self.tmp / "random", self.tmp / "reports"
        for seed in range(first_seed, first_seed + int(os.environ.get("DWSTUB_TEST_TURNS", 1))):
            source.write_text(make_source(random.Random(seed)))
            self.run_program(compiler, "-g", level, "-o", program, source)
            alone = self.run_program(program).stdout
            for suffixes in ["%return"], ["", "%return"]:
                truth = collections.Counter({
                    name + suffix: int(calls) for suffix in suffixes
                    for name, calls in zip(FUNCTIONS, alone.split()[1:])})
                result = self.dwstub("probe", "--json", "--output", reports,
                                     *(word for place in truth for word in ("--at", place)),
                                     "--", program, status=None)
                self.assertEqual((result.status, result.stdout), (0, alone), f"seed {seed}")
                self.assertEqual(collections.Counter(json.loads(line)["at"] for line in
                                                     reports.read_text().splitlines()), truth)

    def test_gcc(self):
        self.check("gcc", "-O3", 7)

    def test_clang(self):
        self.check("clang-19", "-O1", 1)
