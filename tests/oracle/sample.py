"""Runs inside gdb: stops the program at random instructions, and saves what
gdb and dwstub say of each stop."""

import json
import os
import random
import re
import signal
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

import gdb
from gdb_stacks import stacks
from referee import describe_dispute, is_settled_for_dwstub

# What makes a program take the same path in every run and on every x86-64 processor.
STEADY_ENVIRONMENT = {
    "PYTHONHASHSEED": "0", "LC_ALL": "C", "TZ": "UTC0",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=" + ",".join("-" + feature for feature in (
        "AVX AVX2 AVX512F AVX512VL AVX512BW FMA FMA4 BMI2 ERMS FSRM RTM SSSE3 SSE4_1 SSE4_2 "
        "XSAVEC AVX_Fast_Unaligned_Load").split()),
}


def run_for_a_while(generator):
    pid = gdb.selected_inferior().pid
    threading.Timer(generator.uniform(0.02, 0.05), os.kill, (pid, signal.SIGUSR1)).start()
    gdb.execute("continue", to_string=True)


def run_past(function, count):
    place = gdb.Breakpoint(f"*{function}", internal=True)
    place.ignore_count = count
    gdb.execute("continue", to_string=True)
    place.delete()


def symbol_at(address):
    return gdb.execute(f"info symbol {address}", to_string=True).split()[0].split(".cold")[0]


def leads_into(return_address, pc):
    """Whether the x86 call or jump that ends at one address goes to the function around another, or
    to a PLT stub."""
    architecture = gdb.selected_inferior().architecture()
    for length in 5, 2, 6:
        [code] = architecture.disassemble(return_address - length)
        match = re.search(r"(?:call|j\w+) +(0x\w+)", code["asm"])
        if code["length"] == length and match:
            return symbol_at(match[1]) == symbol_at(pc - 1) or "@plt" in code["asm"]
    return False


def has_twin(pc, name):
    """Whether the debug information at `pc` is that of another function with the same code."""
    block = gdb.block_for_pc(pc - 1)
    while block and block.superblock and not block.superblock.is_static:
        block = block.superblock
    function = block and block.function
    return bool(function) and function.name != name.split(".")[0] and (
        int(function.value().address) == int(gdb.parse_and_eval(f"(long)&'{name}'")))


def add_evidence(ours, theirs, core):
    """Asks the machine code about each of dwstub's tail calls, and elfutils about any line that gdb
    does not have."""
    frames = ours["threads"][0]["frames"]
    gdb_lines = {(frame["pc"], frame["line"]) for frame in theirs["threads"][0]["frames"]}
    for level, frame in enumerate(frames):
        pc = int(frame["pc"], 16)
        if frame["kind"] == "tail-call":
            frame["confirmed"] = leads_into(int(frames[level + 1]["pc"], 16), pc)
        elif "line" not in frame and "function" in frame:
            frame["is_folded"] = has_twin(pc, frame["function"])
        elif "line" in frame and (frame["pc"], frame["line"]) not in gdb_lines:
            is_caller = frame["unwound_by"] not in ("registers", "signal-context")
            places = subprocess.check_output(
                ["eu-addr2line", "-i", f"--core={core}", "-e", gdb.current_progspace().filename,
                 hex(pc - is_caller)], text=True)
            frame["confirmed"] = bool(re.search(rf":{frame['line']}\b", places))


def disputed_entry_values(ours, theirs):
    """Yields each such variable of dwstub's, with what the referee needs to know of it."""
    numbers = defaultdict(list)  # A recursive function has one for each of its frames.
    for frame in theirs["threads"][0]["frames"]:
        for variable in frame["variables"]:
            numbers[frame["pc"], frame["function"], variable["name"]].append(variable.get("value"))
    for frame in ours["threads"][0]["frames"]:
        for variable in frame.get("variables", []):
            left = numbers[frame["pc"], frame.get("function"), variable["name"]]
            number = left.pop(0) if left else None
            differs = number not in (None, variable.get("value"))
            if differs and variable.get("origin") == "entry-value":
                yield variable, describe_dispute(int(frame["pc"], 16), frame["function"],
                                                 variable["name"])


def ask(dwstub, core):
    # gdb reads the live process, so the core must hold mapped files too.
    Path(f"/proc/{gdb.selected_inferior().pid}/coredump_filter").write_text("0x3f")
    gdb.execute(f"gcore {core}", to_string=True)
    command = [dwstub, "stack", "--locals", "--json", "--core", core]
    return json.loads(subprocess.check_output(command))


def sample(dwstub, prefix, count, seed, landmark):
    """With a seed, the stops are some calls of the function `landmark` apart."""
    generator = random.Random(seed)
    gdb.execute("handle SIGUSR1 stop nopass", to_string=True)
    if seed is not None:
        gdb.execute("set startup-with-shell off")
        gdb.execute("unset environment", to_string=True)
        for name, value in STEADY_ENVIRONMENT.items():
            gdb.execute(f"set environment {name}={value}")
    gdb.execute("start", to_string=True)
    stops, disputes = {}, []
    for number in range(count):
        if seed is None:
            run_for_a_while(generator)
        else:
            run_past(landmark, generator.randint(0, 300))
        # Away from the landmark, or from the slow instructions after which signals tend to come.
        gdb.execute(f"stepi {generator.randint(1, 300)}", to_string=True)
        core = Path(f"{prefix}-{number}.core")
        ours, theirs = ask(dwstub, core), stacks()
        stops[core.with_suffix(".json")] = {"gdb": theirs, "dwstub": ours}
        add_evidence(ours, theirs, core)
        disputes += disputed_entry_values(ours, theirs)
        if not os.environ.get("DWSTUB_KEEP_CORES"):
            core.unlink()

    core = Path(f"{prefix}-again.core")
    verdicts = {dispute: is_settled_for_dwstub(dispute, lambda: ask(dwstub, core))
                for dispute in {dispute for _, dispute in disputes if dispute}}
    core.unlink(missing_ok=True)
    for variable, dispute in disputes:
        variable["confirmed"] = verdicts.get(dispute, False)
    for path, answers in stops.items():
        path.write_text(json.dumps(answers))
    gdb.execute("kill", to_string=True)
