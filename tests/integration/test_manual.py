"""The manual's examples work, and all that it names exists."""

import re

from harness import TOP, TestCase, needs
from manual import FENCE, PAGES, STEP, Reader, blocks

README, WALKTHROUGHS = TOP / "README.md", TOP / "docs/walkthroughs.md"
SHOP = TOP / "examples/shop.cc"
ABOUT_TESTS = {"CONTRIBUTING.md", "testing.md"}  # Their commands are the tests themselves.
COMMAND_LANGUAGES = {"sh", "gdb", "lldb"}
OTHER_LANGUAGES = {"console", "text", "json", "xml", "c", "python", "lua", "elisp"}
SOURCE_FOLDERS = "arch", "base", "dwarf", "protocol", "stub"
FOLDERS = *SOURCE_FOLDERS, "docs", "examples", "packaging", "tests"


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))]


def links(page):
    """Each as a file and an anchor, which may be empty."""
    for name, anchor in re.findall(r"(?<!\[)\]\(([^)#:]*)#?([^):]*)\)", prose(page)):
        yield (page.parent / name if name else page), anchor


def first_lines(script):
    """Of each command, without a comment. Its further lines are indented, or close a quote."""
    return [re.sub(r" +#.*", "", line) for line in re.findall(r"(?m)^[^\s'#].*", script)]


@needs("x86")
class Examples(Reader):
    """A test for each page that has examples. They show x86's registers."""

    def read(self, page):
        (self.tmp / "examples").symlink_to(SHOP.parent)
        if "$ g++" in page.read_text():
            self.open_shell()
        else:
            (self.tmp / "shop").symlink_to(self.build([SHOP], "-O2", compiler="g++"))
            shop = self.start(self.tmp / "shop")
            shop.proc.wait_for_state("S")
            self.open_shell(pid=str(shop.pid))
        self.follow(page.read_text())


for _page in set(PAGES) - {README, WALKTHROUGHS}:
    if "```console" in _page.read_text():
        setattr(Examples, f"test_{_page.stem}", lambda self, page=_page: self.read(page))


@needs("local")
class Manual(TestCase):
    def test_no_example_hides_in_another_kind_of_block(self):
        for page in PAGES:
            for block in blocks(page.read_text()):
                with self.subTest(page=page.name, block=block.text):
                    self.assertIn(block.language, COMMAND_LANGUAGES | OTHER_LANGUAGES)
                    self.assertEqual(bool(re.search(r"(?m)^(\$|\(gdb\)) ", block.text)),
                                     block.language == "console")
                    self.assertTrue(block.language != "console" or STEP.match(block.text))

    def test_the_readme_quotes_a_walkthrough(self):
        [example] = (block for block in blocks(README.read_text()) if block.language == "console")
        self.assertIn(example.text, WALKTHROUGHS.read_text())

    def test_every_other_command_is_accounted_for(self):
        commands = {command for page in PAGES if page.name not in ABOUT_TESTS
                    for block in blocks(page.read_text()) if block.language in COMMAND_LANGUAGES
                    for command in first_lines(block.text)}
        accounts = (TOP / "tests/integration/manual.txt").read_text()
        self.assertEqual(commands, set(first_lines(accounts)))

    def test_options_in_prose(self):
        """As in `dwstub stack --locals`, `monitor eval --json` and `probe --watch`."""
        serving = self.dwstub("--help").stdout
        helps = {name: self.dwstub(name, "--help").stdout
                 for name in re.findall(r"(?m)^  (\w+) ", serving.partition("\nCommands")[2])}
        mention = re.compile(rf"`(?:dwstub |monitor )?({'|'.join(helps)}|dwstub)( [^`]*)`")
        named = [(page.name, command, option) for page in PAGES
                 for command, rest in mention.findall(prose(page))
                 for option in re.findall(r" \[?(--[a-z-]+)", rest)]
        self.assertIn(("README.md", "stack", "--locals"), named)
        self.assertEqual([(page, command, option) for page, command, option in named
                          if not re.search(rf"{option}(?![\w-])", helps.get(command, serving))], [])

    def test_the_constants_of_the_limits(self):
        source = "".join(path.read_text() for folder in SOURCE_FOLDERS
                         for path in (TOP / folder).rglob("*.[ch]"))
        cells = re.findall(r"(?m)^\|.*?\|.*?\| (`.*?) \|", (TOP / "docs/limits.md").read_text())
        named = set(re.findall(r"`(\w+)`", " ".join(cells)))
        self.assertIn("EXPR_MAX_DEPTH", named)
        self.assertEqual(named - set(re.findall(r"\w+", source)), set())

    def test_the_tests_that_it_names(self):
        named = {name for page in PAGES if page.name != "CONTRIBUTING.md"
                 for name in re.findall(r"\btest_[a-z_]+", page.read_text())}
        self.assertEqual(named - {path.stem for path in TOP.glob("tests/integration/*.py")}, set())

    def test_links(self):
        broken = [f"{page.name}: {file.name}#{anchor}" for page in PAGES
                  for file, anchor in links(page)
                  if not file.exists() or anchor and anchor not in anchors(file)]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        self.assertEqual(set(PAGES[1:]) - {file for file, _ in links(README)}, set())

    def test_paths(self):
        """A word in capitals stands for any name."""
        path = re.compile(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.*-]*[\w*]")
        named = [(page.name, name) for page in PAGES for name in path.findall(page.read_text())]
        self.assertIn(("testing.md", "tests/run-tests"), named)
        self.assertEqual([(page, name) for page, name in named
                          if not any(TOP.glob(re.sub("[A-Z]{2,}", "*", name)))], [])

    def test_make_targets(self):
        makefile = (TOP / "Makefile.in").read_text()
        text = "".join(page.read_text() for page in PAGES)
        named = set(re.findall(r"(?m)(?:^|`|sudo )make ([a-z][a-z-]+)", text))
        self.assertIn("deb", named)
        defined = " ".join(re.findall(r"(?m)^([a-z -]+):", makefile)).split()
        self.assertEqual(named - set(defined), set())
