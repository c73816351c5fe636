"""Runs inside gdb: decides who is right where the two debuggers give different entry values. The
program is run again and its registers are read as the function is entered, so that the true value
is known when the same caller has brought it to the same place."""

import os
import re
import signal
import threading

import gdb

PATIENCE_SECONDS = 120
ONE_REGISTER = (r"Range (0x\w+)-(0x\w+): a complex DWARF expression:\s+0: DW_OP_entry_value\s+"
                r"2: +DW_OP_reg\d+ \[\$(\w+)\]\s+3: DW_OP_stack_value\n\n")


class EntryRecorder(gdb.Breakpoint):
    """Keeps (stack pointer, register) for each activation, the outermost first."""

    def __init__(self, address, register):
        super().__init__(f"*{address}", internal=True)
        self.register, self.records = register, []

    def stop(self):
        frame = gdb.newest_frame()
        pointer = int(frame.read_register("sp"))
        self.records = [record for record in self.records if record[0] > pointer]
        self.records.append((pointer, int(frame.read_register(self.register))))
        return False

    def passed_to(self, frame):
        pointer = int(frame.read_register("sp"))
        return next((value for at, value in reversed(self.records) if at >= pointer), None)


def find_frame(pc, function):
    frame = gdb.newest_frame()
    while frame and (frame.pc(), frame.name()) != (pc, function):
        frame = frame.older()
    return frame


def host_of(frame):
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame


def call_before(pc):
    for length in 5, 2, 3, 6, 7, 4:
        [code] = gdb.selected_inferior().architecture().disassemble(pc - length)
        if code["length"] == length and code["asm"].startswith("call"):
            return pc - length
    return None


def describe_dispute(pc, function, name):
    """What `is_settled_for_dwstub` needs; None unless the variable is just what a register held."""
    frame = find_frame(pc, function)
    is_caller = frame.pc() != gdb.newest_frame().pc()
    frame.select()
    ranges = re.findall(ONE_REGISTER, gdb.execute(f"info address {name}", to_string=True))
    register = next((register for start, end, register in ranges
                     if int(start, 16) <= pc - is_caller < int(end, 16)), None)
    host, stop = host_of(frame), call_before(pc) if is_caller else pc
    return register and stop and (pc, function, name, register, stop, host.older().pc(),
                                  int(host.function().value().address))


def is_settled_for_dwstub(dispute, ask_dwstub):
    """Whether dwstub has the true value at the first such stop at which gdb has another."""
    pc, function, name, register, stop, caller, entry = dispute
    gdb.execute("start", to_string=True)
    recorder, place = EntryRecorder(entry, register), gdb.Breakpoint(f"*{stop}", internal=True)
    pid = gdb.selected_inferior().pid
    timer = threading.Timer(PATIENCE_SECONDS, os.kill, (pid, signal.SIGUSR1))
    timer.start()
    try:
        while gdb.execute("continue", to_string=True) is not None and timer.is_alive():
            if stop != pc:
                gdb.execute("stepi", to_string=True)
            frame = find_frame(pc, function)
            if not frame or host_of(frame).older().pc() != caller:
                continue
            theirs, truth = frame.read_var(name), recorder.passed_to(frame)
            modulus = 256 ** theirs.type.sizeof
            if truth is None or theirs.is_optimized_out or (int(theirs) - truth) % modulus == 0:
                continue
            ours = next(variable for other in ask_dwstub()["threads"][0]["frames"]
                        if (other["pc"], other.get("function")) == (hex(pc), function)
                        for variable in other["variables"] if variable["name"] == name)
            number = re.fullmatch(r"-?\d+|0x\w+", ours.get("value", ""))
            return bool(number) and (int(number[0], 0) - truth) % modulus == 0
        return False
    finally:
        timer.cancel()
        recorder.delete()
        place.delete()
