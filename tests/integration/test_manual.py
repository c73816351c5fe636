"""The manual's links, and the paths and make targets that it names, exist."""

import re

from harness import TOP, TestCase, needs

PAGES = [TOP / "README.md", TOP / "CONTRIBUTING.md", *sorted(TOP.glob("docs/*.md"))]
FOLDERS = "arch", "base", "docs", "dwarf", "examples", "packaging", "protocol", "stub", "tests"


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))]


def links(page):
    """Each as a file and an anchor, which may be empty."""
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose(page)):
        yield (page.parent / name if name else page), anchor


@needs("local")
class Manual(TestCase):
    def test_links(self):
        broken = [f"{page.name}: {file.name}#{anchor}" for page in PAGES
                  for file, anchor in links(page)
                  if not file.exists() or anchor and anchor not in anchors(file)]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        self.assertEqual(set(PAGES[1:]) - {file for file, _ in links(PAGES[0])}, set())

    def test_paths(self):
        """A word in capitals stands for any name."""
        path = re.compile(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.*-]*[\w*]")
        named = [(page.name, name) for page in PAGES for name in path.findall(page.read_text())]
        self.assertIn(("CONTRIBUTING.md", "tests/run-tests"), named)
        self.assertEqual([(page, name) for page, name in named
                          if not any(TOP.glob(re.sub("[A-Z]{2,}", "*", name)))], [])

    def test_make_targets(self):
        makefile = (TOP / "Makefile.in").read_text()
        text = "".join(page.read_text() for page in PAGES)
        named = set(re.findall(r"(?m)(?:^|`|sudo )make ([a-z][a-z-]+)", text))
        self.assertIn("deb", named)
        defined = " ".join(re.findall(r"(?m)^([a-z -]+):", makefile)).split()
        self.assertEqual(named - set(defined), set())
