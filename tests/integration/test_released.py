"""What the last release documented still works. released_schema.json is its docs/schema.json."""

import json
import re
import shlex

import jsonschema

from editor import EditorCase
from harness import TOP, needs

RELEASED = json.loads((TOP / "tests/integration/released_schema.json").read_text())
SEARCH = "--json --debug-dir --sysroot"
TARGET = f"-p --pid --core --exe --thread {SEARCH}"
ACCESS = "--multi --once --allow --any-user --read-only --keep-stopped --detach-on-kill"
OPTIONS = {
    "": f"""{ACCESS} --attach --wrapper --disable-randomization --no-disable-randomization
        --startup-with-shell --no-startup-with-shell --debug --remote-debug --event-loop-debug
        --debug-format --debug-file --disable-packet --version""",
    "stack": f"{TARGET} --locals --max-frames --group --folded --hold",
    "eval": f"{TARGET} --frame",
    "probe": f"-p --pid --at --if --print --stack --count --duration --pending --output {SEARCH}",
    "lines": SEARCH,
    "cfi": f"--instructions {SEARCH}",
    "locations": SEARCH,
    "dap": f"{ACCESS} --debug-file",
}
MONITOR_COMMANDS = ["stack", "eval", "record-entry", "set debug", "set remote-debug",
                    "set event-loop-debug", "set debug-hw-points", "set debug-format",
                    "set debug-file", "help", "exit"]


def resolved(node, schema):
    """With the definition that it refers to."""
    if "$ref" in node:
        node = resolved(schema["$defs"][node["$ref"].rpartition("/")[2]], schema) | node
    return node


def promises(schema):
    """Each field, type and enum value, by its path from a command's document."""
    def walk(node, path, within):
        if node.get("$ref") in within:
            return
        within = within | {node.get("$ref", path)}
        node = resolved(node, schema)
        yield path, str(node.get("type"))
        yield from ((path, value) for value in node.get("enum", ()))
        for name, child in node.get("properties", {}).items():
            yield from walk(child, f"{path}.{name}", within)
        if "items" in node:
            yield from walk(node["items"], f"{path}[]", within)

    return {promise for document in schema["anyOf"]
            for promise in walk(document, document["$ref"], frozenset())}


@needs("local")
class Released(EditorCase):
    def test_the_schema_has_lost_nothing(self):
        today = json.loads((TOP / "docs/schema.json").read_text())
        self.assertIn(("#/$defs/eval.values[].state", "not-saved"), promises(RELEASED))
        self.assertEqual(promises(RELEASED) - promises(today), set())

    def test_options(self):
        for command, options in OPTIONS.items():
            offered = re.findall(r"-[a-z-]+", self.dwstub(*command.split(), "--help").stdout)
            self.assertEqual(set(options.split()) - set(offered), set(), command)

    def test_output_fits_the_released_schema(self):
        shop = self.build([TOP / "examples/shop.cc"], "-O2", compiler="g++")
        pid, address = self.start(shop).pid, hex(self.symbol(shop, "main"))
        for line in (f"stack -p {pid} --locals --hold",
                     f"stack -p {pid} --group --max-frames 2 --hold",
                     f"eval -p {pid} stock '*orders' 'recent.slots[0]@2' $pc",
                     f"probe -p {pid} --at price%return --stack --count 1 --duration 60",
                     f"lines {shop} {address}", f"cfi {shop} --instructions {address}",
                     f"locations {shop} keep_stock"):
            with self.subTest(line):
                command, *arguments = shlex.split(line)
                jsonschema.validate(self.dwstub_json(command, *arguments),
                                    {"$defs": RELEASED["$defs"], "$ref": f"#/$defs/{command}"})

    def test_monitor_commands(self):
        output = self.gdb_batch(None, self.serve(), "monitor help")
        for command in MONITOR_COMMANDS:
            self.assertRegex(output, rf"(?m)^  {command}( |$)")

    def test_an_editors_settings(self):
        """An unknown one would get a warning."""
        both = {"stopOnEntry": True, "sourceMap": {"/a": "/b"}, "sysroot": "/", "debugDirs": ["/"]}
        program = self.build("edited.c")
        launch = {"program": program, "args": ["serve"], "cwd": "/", "env": {"A": "b", "C": None}}
        attach = {"pid": self.start(program, "serve").pid, "coreFile": None}
        for request, settings in ("launch", launch), ("attach", attach):
            editor = self.raw_editor().begin(request, **both | settings)
            self.assertEqual(editor.output("console"), "")
