"""The JSON of the commands that no other test checks against docs/schema.json."""

import jsonschema

from harness import TestCase
from schema import check_schema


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
