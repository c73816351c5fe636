"""The source tree keeps to the layers that docs/architecture.md describes."""

import re

from harness import TOP, TestCase, needs

# A folder may include its own headers, those listed, and whatever those may.
LAYERS = {
    "base": [],
    "arch": ["base"],
    "protocol": ["base"],
    "protocol/agent": ["base"],
    "dwarf": ["arch"],
    "dwarf/file": ["dwarf"],
    "dwarf/process": ["dwarf/file"],
    "dwarf/module": ["dwarf/process"],
    "dwarf/core": ["dwarf/module"],
    "dwarf/source": ["dwarf/core"],
    "dwarf/machine": ["dwarf/source"],
    "dwarf/unwind": ["dwarf/machine"],
    "dwarf/value": ["dwarf/unwind"],
    "dwarf/natvis": ["dwarf/value"],
    "dwarf/expr": ["dwarf/natvis"],
    "dwarf/forecast": ["dwarf/expr", "protocol/agent"],
    "dwarf/where": ["dwarf/forecast"],
    "stub/linux": ["arch"],
    "stub/io": ["base"],
    "stub/guard": ["stub/linux", "stub/io"],
    "stub/control": ["stub/guard", "protocol/agent"],
    "stub/present": ["dwarf/where", "stub/io"],
    "stub/snapshot": ["stub/control", "dwarf"],
    "stub/patch": ["stub/control"],
    "stub/session": ["stub/snapshot", "stub/patch", "dwarf/where"],
    "stub/trace": ["stub/control"],
    "stub/rsp": ["stub/session", "stub/trace", "protocol"],
    "stub/dap": ["stub/session", "stub/present", "protocol"],
    "stub/relay": ["stub/io", "stub/linux", "protocol"],
    "stub/cli": ["stub/rsp", "stub/relay", "stub/dap"],
}
ARCHITECTURE_MACRO = r"__(x86_64|amd64|i386|aarch64|arm|thumb2?|ARM_\w+|LP64|ILP32)(__)?\b"


def layer_of(path):
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default=None)


def visible_from(layer):
    return {layer}.union(*map(visible_from, LAYERS[layer]))


def matches(pattern):
    """Yields (path, match) over the product's sources."""
    for folder in {layer.split("/")[0] for layer in LAYERS}:
        for path in (TOP / folder).rglob("*.[ch]"):
            for match in re.finditer(pattern, path.read_text(), re.MULTILINE):
                yield str(path.relative_to(TOP)), match


@needs("local")
class Layers(TestCase):
    def test_includes_follow_the_table(self):
        includes = [(path, match[1]) for path, match in matches(r'^\s*#\s*include "(.*)"')]
        self.assertTrue(includes)
        self.assertEqual([(path, header) for path, header in includes
                          if layer_of(header) not in visible_from(layer_of(path))], [])

    def test_only_the_ports_ask_for_the_architecture(self):
        self.assertEqual([(path, match[0]) for path, match in matches(ARCHITECTURE_MACRO)
                          if layer_of(path) not in ("arch", "stub/linux")], [])

    def test_only_stub_linux_calls_ptrace_and_waitpid(self):
        """The guard and the relay wait too, but for their own helpers, never for a target."""
        calls = matches(r"^[^*\"\n]*\b(ptrace|waitpid|waitid|wait4)\(")
        self.assertEqual(sorted(path for path, _ in calls if layer_of(path) != "stub/linux"),
                         ["stub/guard/guard.c", "stub/relay/dial.c"])
