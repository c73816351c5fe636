"""Serving gdb, lldb and raw clients."""

import re
import socket
import time

from harness import Link, frame, wait_until
from harness.gdb import gdb_argv
from lab import DWSTUB, GDBSERVER, LLDB_SERVER, MIB, benchmark, random_file, tool
from report import Comparison, count, seconds

PER_CALL = r"seconds per call: (\S+)\n"


def condition_cost(lab, name, threads=0, functions=1):
    """The program times itself. gdb must be told of the one true hit of each function."""
    program = lab.program("hits", "-fno-ipa-icf")
    stub = lab.stub(name, program, threads, functions)
    output = lab.gdb_batch(program, stub, "set breakpoint condition-evaluation target",
                           *(f"break hot{i} if i == -1" for i in range(functions)),
                           *["continue"] * (functions + 1))
    lab.assert_count(output, r"Breakpoint \d+, .*hot\d+ \(i=(i@entry=)?-1\)", functions)
    lab.assertIn("exited normally", output)
    return float(stub.expect(PER_CALL)[1])


def compare_conditions(runner, work, goal, **shape):
    costs = runner.medians(lambda lab, name: condition_cost(lab, name, **shape), DWSTUB, GDBSERVER)
    return Comparison(work, seconds, *costs, GDBSERVER, goal)


@benchmark
def condition(runner):
    yield compare_conditions(runner, "A false condition", 1000)


@benchmark
def condition_threads(runner):
    yield compare_conditions(runner, "A false condition, 64 idle threads", 1000, threads=64)


@benchmark
def condition_dozen(runner):
    yield compare_conditions(runner, "A false condition, 12 breakpoints", 1000, functions=12)


def fast_tracepoint_cost(lab, name):
    """gdbserver needs its library in the program, and cannot jump to it from a PIE."""
    library = ["-Wl,--no-as-needed", "-linproctrace"] if name == GDBSERVER else []
    program = lab.program("hits", "-fno-ipa-icf", "-no-pie", *library)
    stub = lab.stub(name, program, 0, 1)
    output = lab.gdb_batch(program, stub, "break main", "continue", "ftrace hot0 if i == -1",
                           "tstart", "break exit", "continue", "tstop", "tstatus", "kill")
    lab.assert_in_order(output, "Fast tracepoint 2", "Collected 1 trace frames")
    return float(stub.expect(PER_CALL)[1])


@benchmark
def fast_tracepoint(runner):
    def measure(lab, name):
        return condition_cost(lab, DWSTUB) if name == "break" else fast_tracepoint_cost(lab, name)

    condition, ours, theirs = runner.medians(measure, "break", DWSTUB, GDBSERVER)
    yield Comparison("A false condition", seconds, condition, theirs, "gdbserver's `ftrace`", 1)
    yield Comparison("A false `ftrace`", seconds, ours, theirs, GDBSERVER, 1)


@benchmark
def probe(runner):
    def measure(lab, name):
        if name == "condition":
            return condition_cost(lab, DWSTUB)
        program = lab.program("hits", "-fno-ipa-icf")
        if name == "probe":
            argv = [lab.machine.dwstub, "probe", "--at", "hot0", "--if", "i == -1", "--print", "i",
                    "--", program, 0, 1]
        else:
            argv = [*gdb_argv(lab.machine, program), "-batch", "-ex", 'dprintf hot0,"i = %ld\\n",i',
                    "-ex", "condition 1 i == -1", "-ex", "run 0 1"]
        output = lab.timed(*argv).output
        lab.assertEqual(re.findall(r"\bi ?= ?(\S+)", output), ["-1"])
        return float(re.search(PER_CALL, output)[1])

    ours, own_condition, dprintf = runner.medians(measure, "probe", "condition", "dprintf")
    yield Comparison("A false `probe --if`", seconds, ours, dprintf, "gdb's `dprintf`", 1)
    yield Comparison("A false `probe --if`", seconds, ours, own_condition, "dwstub's own condition",
                     1 / 1.5)


def count_for_gdb(lab, name, *commands):
    """The packets of a whole session with 32 threads, and gdb's output."""
    target = lab.service(31, 10)
    proxy = Link(lab.stub(name, attach=target.pid).connect())
    output = lab.gdb_batch(target.argv[0], proxy.address, *commands, "detach")
    lab.assertIn("detached]", output)
    return proxy.packets, output


@benchmark
def round_trips(runner):
    def measure(lab, name):
        connect, _ = count_for_gdb(lab, name)
        command = "monitor stack --locals" if name == DWSTUB else "thread apply all bt full"
        total, output = count_for_gdb(lab, name, command)
        lab.assert_count(output, r"^\s*#\d+ .*\bdescend\b", 31 * 10)
        return connect, total - connect

    ours, theirs = runner.medians(measure, DWSTUB, GDBSERVER)
    yield Comparison("Round trips to connect to 32 threads and detach", count, ours[0], theirs[0],
                     GDBSERVER, 2)
    yield Comparison("Round trips for all stacks with variables", count, ours[1], theirs[1],
                     GDBSERVER, ceiling=2)


GDB_COMMANDS = ("info threads", "backtrace", "break answer", "continue", "next", "stepi",
                "print total", "print (int)getpid()", "watch total", "finish", "info registers",
                "info sharedlibrary", "thread 5", "backtrace full", "x/64x $sp", "detach")


@benchmark
def command_round_trips(runner):
    def measure(lab, name):
        # gdb reads the stack in lines of 64 bytes, so its address must be the same for both.
        program = lab.program("service")
        target = lab.start("setarch", "-R", program, 31, 10)
        proxy = Link(lab.stub(name, attach=target.pid).connect())
        debugger = lab.gdb(program, proxy.address)
        target.send("\n")  # It calls answer() once it runs again.
        counts = []
        for command in GDB_COMMANDS:
            before = proxy.packets
            debugger.command(command)
            counts.append(proxy.packets - before)
        lab.assert_in_order(debugger.output, "Breakpoint 1, answer", "detached]")
        return tuple(counts)

    ours, theirs = runner.medians(measure, DWSTUB, GDBSERVER)
    command, our, their = max(zip(GDB_COMMANDS, ours, theirs),
                              key=lambda row: row[1] / max(row[2], 1))
    yield Comparison(f"Round trips for the worst of {len(GDB_COMMANDS)} gdb commands, `{command}`",
                     count, our, their, GDBSERVER, 1)


def connect_to_lldb_server(lab, pid):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        lab.spawn(tool(LLDB_SERVER), "gdbserver", "--reverse-connect",
                  "%s:%d" % listener.getsockname(), "--attach", pid)
        listener.settimeout(60)
        connection = listener.accept()[0]
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def count_for_lldb(lab, name, *commands):
    target = lab.service(31, 10)
    if name == DWSTUB:
        proxy = Link(lab.stub(name, attach=target.pid).connect())
    else:
        proxy = Link(connect_to_lldb_server(lab, target.pid))
    wait_until(lambda: target.proc.state() == "t", "the attach")
    target.send("\n")  # It calls answer() once it runs again.
    argv = [tool("lldb"), "--no-lldbinit", "--batch", target.argv[0]]
    for command in f"gdb-remote {proxy.address}", "breakpoint set -n answer", *commands, "detach":
        argv += ["-o", command]
    output = lab.run_program(*argv).stdout
    return proxy.packets, output.partition("(lldb) thread backtrace")[2]


@benchmark
def lldb_round_trips(runner):
    def measure(lab, name):
        total, output = count_for_lldb(lab, name, "continue", "thread backtrace all")
        lab.assert_count(output, r"frame #\d+: \S+ service`descend\(", 31 * 10)
        lab.assertIn("stop reason = breakpoint", output)
        return total - count_for_lldb(lab, name)[0]

    yield Comparison("Round trips for lldb to stop and show 32 stacks", count,
                     *runner.medians(measure, DWSTUB, LLDB_SERVER), LLDB_SERVER, 1)


def attach_time(lab, name, threads):
    """From starting the stub until a client has its first stop reply."""
    target = lab.service(threads - 1, 1)
    start = time.perf_counter()
    client = lab.rsp(lab.stub(name, attach=target.pid))
    lab.assertRegex(client.request("?"), "^T")
    elapsed = time.perf_counter() - start
    lab.assertEqual([target.proc.state(tid) for tid in target.proc.threads()], ["t"] * threads)
    return elapsed


@benchmark
def attach(runner):
    times = runner.medians(lambda lab, name: attach_time(lab, name, 2000), DWSTUB, GDBSERVER)
    yield Comparison("Attach to 2,000 threads", seconds, *times, GDBSERVER, 3)


class BulkClient:
    """Does as little as it can while the clock runs: replies are decoded afterwards."""

    def __init__(self, lab, stub):
        self.rsp = lab.rsp(stub)
        self.rsp.request("?")
        self.rsp.link.settimeout(None)
        # As gdb asks: that much fits, however much of it must be escaped.
        self.chunk = int(self.rsp.features["PacketSize"], 16) // 2 - 32
        self.seconds = 0

    def request(self, payload):
        """The reply's payload as it came."""
        link, packet = self.rsp.link, frame(payload).encode()
        start = time.perf_counter()
        link.sendall(packet)
        reply = link.recv(MIB)
        while reply[-3:-2] != b"#":
            reply += (more := link.recv(MIB))
            assert more, "the stub closed the connection"
        self.seconds += time.perf_counter() - start
        return reply[1:-3]

    def exchange(self, requests):
        """The payload of each reply, with runs expanded."""
        return map(expand_runs, list(map(self.request, requests)))


def expand_runs(payload):
    head, *runs = payload.split(b"*")
    expanded = bytearray(head)
    for index, run in enumerate(runs):
        if index and not runs[index - 1]:  # The * before was a count, of 13.
            expanded += run
        else:
            expanded += expanded[-1:] * ((run or b"*")[0] - 29) + run[1:]
    return expanded


def unescape(data):
    for byte in b"#$*}":
        data = data.replace(bytes([ord("}"), byte ^ 0x20]), bytes([byte]))
    return data


@benchmark
def read_memory(runner):
    def measure(lab, name):
        path = random_file(lab, 256 * MIB)
        target = lab.start(lab.program("holder"), path)
        client = BulkClient(lab, lab.stub(name, attach=target.pid))
        binary = client.rsp.features.get("binary-upload")
        start, size = int(target.ready[0], 16), 256 * MIB
        replies = client.exchange(
            f"{'x' if binary else 'm'}{start + offset:x},{min(client.chunk, size - offset):x}"
            for offset in range(0, size, client.chunk))
        data = b"".join(unescape(r[1:]) if binary else bytes.fromhex(r.decode()) for r in replies)
        lab.assertTrue(data == path.read_bytes(), "the memory differs")
        return client.seconds

    yield Comparison("Read 256 MiB of memory", seconds,
                     *runner.medians(measure, DWSTUB, GDBSERVER), GDBSERVER, 2)


@benchmark
def read_file(runner):
    def measure(lab, name):
        path = random_file(lab, 100 * MIB)
        client = BulkClient(lab, lab.stub(name, attach=lab.service(0, 1).pid))
        fd = client.rsp.request(f"vFile:open:{bytes(path).hex()},0,0")[1:]
        offset, parts = 0, []
        while (reply := client.request(f"vFile:pread:{fd},{client.chunk:x},{offset:x}")) != b"F0;":
            offset += int(expand_runs(reply[1:32]).partition(b";")[0], 16)
            parts.append(reply)
        data = b"".join(unescape(expand_runs(part).partition(b";")[2]) for part in parts)
        lab.assertTrue(data == path.read_bytes(), "the file differs")
        return client.seconds

    yield Comparison("Read a 100 MiB file", seconds, *runner.medians(measure, DWSTUB, GDBSERVER),
                     GDBSERVER, 2)
