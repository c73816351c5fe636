"""Spends its time in many parts of CPython, for ever."""

import ast
import collections
import json
import pickle
import re
from pathlib import Path

SOURCE = Path(__file__).read_text()

while True:
    compile(ast.parse(SOURCE), "work", "exec")
    counts = collections.Counter(re.findall(r"\w+", SOURCE.upper()))
    table = {word: [count, count / 7, 3 ** (40 * count)] for word, count in counts.items()}
    pickle.loads(pickle.dumps(json.loads(json.dumps(table))))
    sorted((f"{value[1]:.3f} {word!r}" for word, value in table.items()), key=str.casefold)
