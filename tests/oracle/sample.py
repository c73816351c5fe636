"""Runs inside gdb, after gdb_stacks.py: stops the program at random instructions, and saves what
gdb and dwstub say of each stop."""

import json
import os
import random
import re
import signal
import subprocess
import threading
from pathlib import Path

import gdb


def run_for_a_while(generator):
    pid = gdb.selected_inferior().pid
    threading.Timer(generator.uniform(0.02, 0.05), os.kill, (pid, signal.SIGUSR1)).start()
    gdb.execute("continue", to_string=True)
    # A signal tends to arrive after slow instructions and system calls.
    gdb.execute(f"stepi {generator.randint(1, 300)}", to_string=True)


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


def add_evidence(ours, theirs, core):
    """Asks the machine code about each of dwstub's tail calls, and elfutils about any line that gdb
    does not have."""
    frames = ours["threads"][0]["frames"]
    gdb_lines = {(frame["pc"], frame["line"]) for frame in theirs["threads"][0]["frames"]}
    for level, frame in enumerate(frames):
        pc = int(frame["pc"], 16)
        if frame["kind"] == "tail-call":
            frame["confirmed"] = leads_into(int(frames[level + 1]["pc"], 16), pc)
        elif "line" in frame and (frame["pc"], frame["line"]) not in gdb_lines:
            is_caller = frame["unwound_by"] not in ("registers", "signal-context")
            places = subprocess.check_output(
                ["eu-addr2line", "-i", f"--core={core}", "-e", gdb.current_progspace().filename,
                 hex(pc - is_caller)], text=True)
            frame["confirmed"] = bool(re.search(rf":{frame['line']}\b", places))


def sample(dwstub, prefix, count, stacks):
    generator = random.Random()
    gdb.execute("handle SIGUSR1 stop nopass", to_string=True)
    gdb.execute("start", to_string=True)
    # gdb reads the live process, so the core must hold mapped files too.
    Path(f"/proc/{gdb.selected_inferior().pid}/coredump_filter").write_text("0x3f")
    for number in range(count):
        run_for_a_while(generator)
        core = Path(f"{prefix}-{number}.core")
        gdb.execute(f"gcore {core}", to_string=True)
        ours = subprocess.check_output([dwstub, "stack", "--locals", "--json", "--core", core])
        answers = {"gdb": stacks(), "dwstub": json.loads(ours)}
        add_evidence(answers["dwstub"], answers["gdb"], core)
        core.with_suffix(".json").write_text(json.dumps(answers))
        if not os.environ.get("DWSTUB_KEEP_CORES"):
            core.unlink()
    gdb.execute("kill", to_string=True)
