"""Checks JSON output against docs/schema.json."""

import functools
import json

import jsonschema

from harness.paths import TOP


@functools.cache
def validator(command):
    """The published schema allows fields that a later version adds; this one allows none, so that
    a field cannot be printed without being described."""
    def closed(schema):
        if "properties" in schema and "type" in schema:
            schema["additionalProperties"] = False
        return schema

    schema = json.loads((TOP / "docs/schema.json").read_text(), object_hook=closed)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{command}"})


def check_schema(document, command):
    validator(command).validate(document)
