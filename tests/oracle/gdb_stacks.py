"""Runs inside gdb: its stacks and variables, in the shape of `dwstub stack --locals --json`."""

import json

import gdb

MAX_ELEMENTS, MAX_PARTS, MAX_STRING = 200, 2000, 200
KINDS = {gdb.INLINE_FRAME: "inline", gdb.TAILCALL_FRAME: "tail-call", gdb.SIGTRAMP_FRAME: "signal"}
SYNTHETIC = "<synthetic pointer>"


def scalar(value, kind):
    if kind.code == gdb.TYPE_CODE_PTR:
        return hex(int(value))
    if kind.code in (gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_BOOL):
        return str(value)
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = [field.name for field in kind.fields() if field.enumval == int(value)]
        if names:
            return names[0].split("::")[-1]
    return value.format_string(format="u" if not kind.is_signed else "d")


def string(value, kind):
    """The text in an array of characters or behind a pointer to them, or None."""
    element = kind.target().strip_typedefs()
    if element.sizeof != 1 or "char" not in str(element):
        return None
    size = kind.sizeof if kind.code == gdb.TYPE_CODE_ARRAY else MAX_STRING
    text = bytearray()
    try:
        while len(text) < min(size, MAX_STRING) and int(value[len(text)]):
            text.append(int(value[len(text)]) & 0xff)
    except gdb.error:
        return None
    return text.decode(errors="backslashreplace")


def parts(value, kind):
    if kind.code == gdb.TYPE_CODE_ARRAY:
        count = kind.sizeof // max(kind.target().sizeof, 1)
        return [(f"[{i}]", lambda i=i: value[i]) for i in range(min(count, MAX_ELEMENTS))]
    if kind.code == gdb.TYPE_CODE_COMPLEX:
        gdb.set_convenience_variable("number", value)
        return [(half, lambda half=half: gdb.parse_and_eval(f"$_c{half}($number)"))
                for half in ("real", "imag")]
    return [(field.name, lambda field=field: value[field])
            for field in kind.fields() if hasattr(field, "bitpos")]


def contents(value, budget):
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return contents(value.referenced_value(), budget)
    result = {"state": "ok"}
    if kind.is_scalar and kind.code != gdb.TYPE_CODE_COMPLEX:
        if value.is_optimized_out:
            return {"state": "optimized-out"}
        if kind.code == gdb.TYPE_CODE_PTR and SYNTHETIC in value.format_string(max_elements=1):
            result.update(value=SYNTHETIC, target=describe(None, value.dereference, budget))
        else:
            result["value"] = scalar(value, kind)
    else:
        result["members"] = [describe(name, get, budget) for name, get in parts(value, kind)
                             if next(budget, None)]
    if kind.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY):
        text = string(value, kind)
        result.update({} if text is None else {"string": text})
    return result


def describe(name, get, budget):
    try:
        return {"name": name, **contents(get(), budget)}
    except (gdb.error, ValueError) as error:
        return {"name": name, "state": "error", "reason": str(error)}


def variables(frame):
    try:
        block = frame.block()
    except RuntimeError:
        return []
    symbols = []
    while block and not block.is_static:
        symbols += [s for s in block if (s.is_argument or s.is_variable or s.is_constant)
                    and s.addr_class != gdb.SYMBOL_LOC_LABEL and not is_enumerator(s)]
        block = None if block.function else block.superblock
    symbols.sort(key=lambda symbol: not symbol.is_argument)
    return [describe(symbol.name, lambda: symbol.value(frame), iter(range(1, MAX_PARTS)))
            for symbol in symbols]


def is_enumerator(symbol):
    return symbol.type.code == gdb.TYPE_CODE_ENUM and symbol.name in symbol.type.keys()


def frames(wanted):
    frame = gdb.newest_frame()
    while frame:
        frame.select()
        name = (frame.name() or "").split("(")[0]
        yield {"pc": hex(frame.pc()), "kind": KINDS.get(frame.type(), "normal"), "function": name,
               "line": frame.find_sal().line,
               "variables": variables(frame) if wanted is None or name in wanted else []}
        frame = frame.older()


def stacks(wanted=None):
    """`wanted` names the functions whose variables matter; None stands for all."""
    gdb.execute("set backtrace past-main on")
    threads = []
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        threads.append({"tid": thread.ptid[1], "frames": list(frames(wanted))})
    return {"threads": threads}


def print_stacks(wanted=None):
    print("stacks:", json.dumps(stacks(wanted)))
