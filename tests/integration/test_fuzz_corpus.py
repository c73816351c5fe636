"""The inputs that the fuzzers found still run cleanly."""

from harness import TOP, TestCase, needs
from harness.paths import BUILD


@needs("local")
class FuzzCorpus(TestCase):
    def test_every_harness_replays_its_corpus(self):
        replay = BUILD / "tests/fuzz/replay"
        names = self.run_program(replay, status=2).stdout.split()
        self.assertTrue(names)
        for name in names:
            with self.subTest(name):
                corpus = (TOP / f"tests/fuzz/corpus/{name}.hex").read_text()
                self.assertTrue(corpus)
                result = self.run_program(replay, name, stdin_text=corpus)
                self.assertEqual(result.stdout.splitlines()[-1], f"{len(corpus.split())} inputs")
