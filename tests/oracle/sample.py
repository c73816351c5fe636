"""Runs inside gdb, after gdb_stacks.py: stops the program at random instructions, and saves what
gdb and dwstub say of each stop."""

import json
import os
import random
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


def sample(dwstub, prefix, count, stacks):
    generator = random.Random()
    gdb.execute("handle SIGUSR1 stop nopass", to_string=True)
    gdb.execute("start", to_string=True)
    for number in range(count):
        run_for_a_while(generator)
        core = Path(f"{prefix}-{number}.core")
        gdb.execute(f"gcore {core}", to_string=True)
        ours = subprocess.check_output([dwstub, "stack", "--locals", "--json", "--core", core])
        answers = {"gdb": stacks(), "dwstub": json.loads(ours)}
        core.with_suffix(".json").write_text(json.dumps(answers))
        if not os.environ.get("DWSTUB_KEEP_CORES"):
            core.unlink()
    gdb.execute("kill", to_string=True)
