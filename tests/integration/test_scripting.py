"""The recipes in docs/scripting.md, and the schema that it refers to."""

import os
import re
from pathlib import Path

import jsonschema

from harness import TestCase, needs
from harness.paths import TOP
from schema import check_schema


@needs("local")
class Recipes(TestCase):
    def test_each_prints_what_the_page_shows(self):
        page = (TOP / "docs/scripting.md").read_text()
        python = self.start("python3.11d", "-c", re.search(r"```python\n(.*?)```", page, re.S)[1])
        path = f"{Path(self.machine.dwstub).parent}:{os.environ['PATH']}"
        recipes = re.findall(r"```console\n\$ (.*\n(?: .*\n)*)((?:.*\n)*?)```", page)
        self.assertEqual(len(recipes), page.count("```console"))
        for command, output in recipes:
            with self.subTest(command):
                result = self.run_program("bash", "-o", "pipefail", "-c", command,
                                          env={"pid": str(python.pid), "PATH": path})
                self.assertEqual(result.stdout, output)


class Schema(TestCase):
    """The tests of eval and probe check their own output."""

    def test_stack(self):
        target = self.start(self.build(["expressions.c", "expressions_other.c"], "-O2"))
        for options in ["--locals"], ["--group", "--max-frames", 2]:
            check_schema(self.dwstub_json("stack", "-p", target.pid, *options), "stack")

    def test_files(self):
        program = self.build("probed.c", "-O2")
        address = hex(self.symbol(program, "price") + 4)
        for command, *arguments in (["lines"], ["cfi", "--instructions", address], ["locations"],
                                    ["locations", "tally"]):
            check_schema(self.dwstub_json(command, program, *arguments), command)

    def test_an_unknown_value_must_not_have_a_number(self):
        value = {"state": "not-saved", "reason": "why"}
        check_schema({"schema": 1, "values": [value]}, "eval")
        with self.assertRaises(jsonschema.ValidationError):
            check_schema({"schema": 1, "values": [value | {"value": "7"}]}, "eval")
