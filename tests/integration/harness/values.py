"""The VALUE objects of dwstub's JSON as flat tables, and comparing their entries."""

import math
from collections import Counter


def leaves(value, path):
    """Yields (path, text or None, VALUE) for each number and string within a VALUE.
    A string is in double quotes and a symbol in angle brackets; each has a path of its own."""
    if value["state"] != "ok":
        yield path, None, value
    if "value" in value and "members" not in value:
        yield path, value["value"], value
    if "string" in value:
        yield path + '"', f'"{value["string"]}"', value
    if "symbol" in value:
        yield path + "<", f"<{value['symbol']}>", value
    if "target" in value:
        yield from leaves(value["target"], path + "^")
    for member in value.get("members", []):
        name = member.get("name") or ""
        yield from leaves(member, path + (name if name[:1] in "[" else "." + name))


def frame_leaves(frame):
    """{path: (text or None, VALUE)}. A second variable of one name is NAME#2."""
    seen = Counter()
    table = {}
    for variable in frame.get("variables", []):
        seen[variable["name"]] += 1
        name = variable["name"] + (f"#{n}" if (n := seen[variable["name"]]) > 1 else "")
        table |= {path: (text, value) for path, text, value in leaves(variable, name)}
    return table


def nearest_leaf(table, path):
    """The entry for `path`, or for the unknown value that it is a part of; else None."""
    for end in range(len(path), 0, -1):
        is_boundary = end == len(path) or path[end] in '.[^"<'
        if is_boundary and path[:end] in table and (end == len(path) or not table[path[:end]][0]):
            return table[path[:end]]
    return None


def same_as_gdb(text, gdb_text):
    """gdb writes a float with a fixed number of digits, and a NaN with its payload."""
    if text == gdb_text or None in (text, gdb_text):
        return text == gdb_text
    if not set(text + gdb_text) & set(".en") or text.startswith("0x"):
        return False
    try:
        digits = 6 if len(gdb_text.split("e")[0].strip("-0.")) <= 10 else 15
        return math.isclose(float(text), float(gdb_text), rel_tol=10 ** -digits, abs_tol=5e-324)
    except ValueError:
        return text == "nan" and ("nan" in gdb_text or "invalid" in gdb_text)
