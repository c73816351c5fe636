"""Random conditions, each judged by the compiler and by a probe. Most become bytecode."""

import json
import random

from harness import TestCase, needs

CALLS = 40
TYPES = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long",
         "unsigned long", "long long", "_Bool"]
OBJECTS = ["small", "word", "wide", "kept", "item->tiny", "item->flag", "(*item).kind", "counter",
           "item->next->big", "item->list[2]", "item->list[word & 3]", "item->inner.half",
           "table[small & 3]", "*item->next->list", "item->bits", "calls",
           "*(item->list + (word & 1))", "(&item->list[3])[-1]", "item->straddling"]
FLOATS = ["item->ratio", "item->next->share"]
THRESHOLDS = ["0", "-0.0", "0.1", "0.1f", "-0.1", "2", "-1", "127.5", "1e300", "-1e300", "16777217"]
LITERALS = ["0", "1", "2", "7", "200", "65535", "3u", "4000000000u", "5l", "0x8000000000000000ull",
            "'a'", "GREEN"]
BINARY = ["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
enum colour { RED = -1, GREEN = 5 };
struct item {
    signed char tiny; _Bool flag; enum colour kind; int bits : 5; unsigned straddling : 14;
    struct { unsigned short half; } inner;
    short list[4]; unsigned long long big; struct item *next;
    double ratio; float share;
};
unsigned counter;
static long table[4];
static long long any(void)
{
    static const long long edges[] = { 0, 1, -1, 2, 7, 127, 128, 255, 65535, 2147483647 };
    return rand() % 3 ? edges[rand() % 10] : (long long)rand() * rand() * (rand() % 5 - 2);
}
static double any_float(void)
{
    static const double edges[] = { 0, -0.0, 0.1, -0.1, 2, -1, 127.5, 16777216, 1e-320,
                                    __builtin_inf(), -__builtin_inf(), __builtin_nan("") };
    return edges[rand() % 12];
}
__attribute__((noinline)) void touch(volatile int *kept) { *kept += 0; }
__attribute__((noinline)) void judge(signed char small, unsigned word, long wide, struct item *item)
{
    static int calls;
    volatile int kept = wide;
    calls++;
    touch(&kept);
    touch(&kept); /* here */
    TRUTHS
    printf("\\n%s", small + word + wide + (long)item == 1 ? "" : "");
}
int main(void)
{
    for (int i = 0; i < CALLS; i++) {
        struct item next = { .big = any(), .list = { any() }, .share = any_float() };
        struct item item = { any(), any(), any(), any(), any(), { any() },
                             { any(), any(), any(), any() }, .next = &next, any_float() };
        counter = any();
        table[i % 4] = any();
        judge(any(), any(), any(), &item);
    }
}
"""


def expression(chance, depth):
    if depth == 0 and chance.random() < 0.25:
        sides = chance.sample([chance.choice(FLOATS), chance.choice(THRESHOLDS)], 2)
        return f"({sides[0]} {chance.choice(BINARY[6:12])} {sides[1]})"
    if depth == 0:
        return chance.choice(OBJECTS if chance.random() < 0.7 else LITERALS)
    left, right = expression(chance, depth - 1), expression(chance, chance.randrange(depth))
    return chance.choice([
        *[f"({left} {chance.choice(BINARY)} {right})"] * 5,
        f"({chance.choice('-~!+')}{left})",
        f"(({chance.choice(TYPES)}){left})",
        f"({expression(chance, 0)} ? {left} : {right})",
        f"({left} {chance.choice(['/', '%', '<<', '>>'])} {chance.choice(['1', '3', '7u', '31'])})",
    ])


class Conditions(TestCase):
    def check(self, seed, *flags, compiler="gcc"):
        chance = random.Random(seed)
        conditions = [f"{expression(chance, 2)} {chance.choice(BINARY[6:12])} "
                      f"{expression(chance, 1)}" for _ in range(60)]
        text = PROGRAM.replace("CALLS", str(CALLS)).replace("TRUTHS", "".join(
            f"putchar('0' + ({condition}));" for condition in conditions))
        source = self.tmp / "judged.c"
        source.write_text(text)
        line = text[:text.index("/* here */")].count("\n") + 1
        options = [word for number, condition in enumerate(conditions) for word in (
            "--at", f"judged.c:{line}", "--if", condition, "--print", f"calls * 100 + {number}")]
        program = self.build(source, "-fwrapv", "-w", "-Wno-error", *flags, compiler=compiler)
        output = self.tmp / "hits"
        result = self.dwstub("probe", "--json", "--output", output, *options, "--", program)
        self.assertEqual(result.stderr, "")
        reported = {divmod(int(json.loads(hit)["values"][0]["value"]), 100)
                    for hit in self.machine.read_file(output).splitlines()}
        true = {(call, number) for call, truths in enumerate(result.stdout.split(), 1)
                for number, truth in enumerate(truths) if truth == "1"}
        self.assertGreater(len(true), CALLS * 10)
        self.assertEqual({conditions[number] for _, number in reported ^ true}, set())

    @needs("local")
    def test_gcc(self):
        self.check(1, "-O0")
        self.check(2, "-O2")

    @needs("local")
    def test_clang(self):
        self.check(3, "-O0", compiler="clang-19")
        self.check(4, "-O2", compiler="clang-19")

    @needs("local", "m32")
    def test_32_bits(self):
        self.check(5, "-O0", "-m32", "-msse2", "-mfpmath=sse")
