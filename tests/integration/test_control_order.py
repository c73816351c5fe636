"""Calls run one way through stub/control, and its clients use only what is meant for them."""

import re

from harness import TOP, TestCase, needs

FOLDER = TOP / "stub/control"
# Each file may use only those before it.
ORDER = """event model areas space detour process agenda completion thread registers vote signals
           watch rseq pass sleep resumptions windows breakpoint atomic sleep_note restart call edit
           memory agent busy errand inject privileges disown remove fork trap detach attach early
           birth exit collect schedule report check turn requests control""".split()
PRIVATE = "/* The rest is for run control alone. */"


def declared(text):
    return set(re.findall(r"^\w[^;{(\n]*?(\w+)\(", text, re.MULTILINE))


def names_in(path):
    code = re.sub(r"(?s)/\*.*?\*/|#include.*?\n|\".*?\"", "", path.read_text())
    return set(re.findall(r"(?<![\w>.])\w+", code))


@needs("local")
class ControlOrder(TestCase):
    def test_every_file_has_its_place_and_its_own_header(self):
        self.assertEqual({path.stem for path in FOLDER.glob("*.h")}, set(ORDER))
        for source in FOLDER.glob("*.c"):
            exported = declared(re.sub(r"(?m)^static .*", "", source.read_text()))
            self.assertLessEqual(exported, declared(source.with_suffix(".h").read_text()), source)

    def test_calls_and_includes_run_one_way(self):
        for path in FOLDER.glob("*.[ch]"):
            for later in ORDER[ORDER.index(path.stem) + 1:]:
                self.assertNotIn(f'"stub/control/{later}.h"', path.read_text(), path)
                functions = declared((FOLDER / f"{later}.h").read_text())
                self.assertEqual(names_in(path) & functions, set(), path)

    def test_clients_keep_to_their_part(self):
        private = set().union(*(declared(header.read_text().partition(PRIVATE)[2])
                                for header in FOLDER.glob("*.h")))
        self.assertIn("thread_set_state", private)
        for path in (TOP / "stub").rglob("*.[ch]"):
            if path.parent != FOLDER and "stub/control/" in path.read_text():
                self.assertEqual(names_in(path) & private, set(), path)
