"""Values that a thread copies by itself, against those read while it waits."""

import json
import signal

from harness import TestCase, needs

SOURCE = "collected.c"
ROUNDS = 12
PRINTS = [
    ["req->user->id", "*req->user", "req->urgent", "req->level", "req->price * weight", "total"],
    ["req->codes", "req->codes[total / 1000 & 3]", "req->extra", "&req->price", "owner->name",
     "local"],
    ["req->next->price", "req->next->user->motto", "local.numbers[total % 6]", "pair.label[6]"],
    ["*req->codes@3", "$_strlen(path)", "req->urgent ? path : owner->motto", "*(path + 6)", "$sp"],
]
# With the turns in which each is true.
CONDITIONS = {
    "req->user->id == 107": [7],
    "req->urgent && req->level < -4": [9, 11],
    '$_streq(path, "/page/1")': [1, 4, 7, 10],
    '$_streq(req->user->motto, "motto 1")': [1],
    '$_streq(owner->name, "ad")': [],
    "req->price > 13.5": [10, 11],
    "req->price == 3": [2],
    "req->next && -9.5 >= req->next->price": [10, 11],
    "req->price != 0 && !(req->price <= 15)": [11],
    "pair.count == -3": [3],
    "*(req->codes + 1) == 5": [5],
    "turn < 2 && weight > 0.1": [1],
}


class Collection(TestCase):
    def hits(self, *options):
        """The values of each, and how often the thread has slept."""
        probe = self.spawn_dwstub("probe", "--json", "-p", self.target.pid, *options)
        probe.stderr.expect("^Probing")
        self.target.send("\n")
        sleeps = int(self.target.expect(r"slept (\d+)")[1])
        probe.signal(signal.SIGINT)
        lines = probe.finish().stdout.splitlines()
        return [json.loads(line).get("values") for line in lines], sleeps

    def compare(self, where, prints=()):
        options = ["--at", where, *(word for text in prints for word in ("--print", text))]
        with self.subTest(options):
            collected, sleeps = self.hits(*options)
            self.assertEqual(len(collected), ROUNDS)
            self.assertLess(sleeps, ROUNDS // 2)
            self.assertEqual(collected, self.hits(*options, "--stack")[0])

    def check_conditions(self, where):
        """A thread that the condition does not turn away waits for its stack to be shown."""
        options = [word for number, condition in enumerate(CONDITIONS) for word in (
            "--at", where, "--if", condition, "--print", f"turn + {100 * number}", "--stack")]
        found = {condition: [] for condition in CONDITIONS}
        for [value] in self.hits(*options)[0]:
            number, turn = divmod(int(value["value"]), 100)
            found[list(CONDITIONS)[number]].append(turn)
        self.assertEqual(found, CONDITIONS)
        never = f"({' || '.join(list(CONDITIONS)[:-1])}) && turn < 0 && weight > 0"
        hits, sleeps = self.hits("--at", where, "--if", never, "--stack")
        self.assertEqual(hits, [])
        self.assertLess(sleeps, ROUNDS // 2)

    def check(self, *flags, compiler="gcc"):
        self.target = self.start(self.build(SOURCE, *flags, compiler=compiler))
        line = f"{SOURCE}:{self.line_of(SOURCE, '/* inspected */')}"
        self.compare("inspect")
        self.compare("reply%return")
        self.compare("reply%return", ["req->user->motto", "req->codes", "req->codes[count & 3]"])
        for prints in PRINTS:
            self.compare(line, prints)
        self.check_conditions("inspect")

    def test_gcc(self):
        self.check("-O0")

    def test_gcc_optimised(self):
        self.check("-O2")

    @needs("local")
    def test_clang(self):
        self.check("-O0", compiler="clang-19")

    @needs("local")
    def test_clang_optimised(self):
        self.check("-O2", compiler="clang-19")
