"""docs/protocol.md lists exactly the packets of the packet table."""

import re

from harness import TOP, TestCase, needs


def served():
    for source in (TOP / "stub/rsp").glob("*.c"):
        for table in re.findall(r"(?s)struct packet \w+\[\] = \{(.*?)\};", source.read_text()):
            yield from re.findall(r'\{\s*"([^"]+)",', table)


def documented():
    for first_cell in re.findall(r"(?m)^\| (`.*?`) \|", (TOP / "docs/protocol.md").read_text()):
        yield from re.findall(r"`([^`]+)`", first_cell)


@needs("local")
class ProtocolPage(TestCase):
    def test_page_equals_the_table(self):
        self.assertIn("qSupported", served())
        self.assertCountEqual(documented(), served())
