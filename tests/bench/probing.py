"""What a probe costs the program that it watches."""

import platform
import re
import signal
import socket

from harness import wait_until
from lab import DWSTUB, benchmark, tool
from report import Comparison, seconds

BPFTRACE = "bpftrace"
TYPES = "struct user { long id; } struct request { struct user *user; }"
BURST, STREAM = 500, 50000


class Watched:
    """requests.c under a probe of dwstub's or of bpftrace's, which is in place on return."""

    def __init__(self, lab, name, options, script, threads=1):
        self.lab = lab
        self.target = lab.start(lab.program("requests"), threads)
        self.output = lab.tmp / "hits"
        with open(self.output, "wb") as file:
            self.watcher = lab.spawn(*self._argv(name, options, script), stdout=file)
        wait_until(self._is_marked, "the first report")

    def _argv(self, name, options, script):
        if name == DWSTUB:
            return self.lab.machine.dwstub, "probe", "-p", self.target.pid, *options
        script = script.replace("HANDLE", f"{self.target.argv[0]}:handle")
        return ("unshare", "--mount", "sh", "-c",
                'mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug; '
                'BPFTRACE_PERF_RB_PAGES=4096 exec "$@"',
                "sh", tool(BPFTRACE), "-q", "-B", "line", "-e", f"{TYPES} {script}")

    def _is_marked(self):
        self.lab.assertTrue(self.watcher.running, self.watcher.output)
        self.target.send("mark\n")
        self.target.expect("^marked\n")
        return self.reports(r"size ?= ?-1") > 0

    def reports(self, pattern):
        return len(re.findall(pattern, self.output.read_text()))

    def cost(self, command, clock="clock"):
        self.target.send(command + "\n")
        return float(self.target.expect(rf"^calls .*{clock} (\S+).*\n")[1])

    def end(self, pattern, expected):
        wait_until(lambda: self.reports(pattern) >= expected, "every report")
        self.watcher.signal(signal.SIGINT)
        self.lab.assertEqual(self.watcher.wait(), 0)
        self.lab.assertEqual(self.reports(pattern), expected)


def false_cost(lab, name, condition, predicate, threads=1, clock="clock"):
    watched = Watched(lab, name, ["--at", "handle", "--if", condition, "--print", "size"],
                      f'uprobe:HANDLE /{predicate}/ {{ printf("size = %ld\\n", arg1); }}', threads)
    cost = watched.cost("time 0.3", clock)
    watched.end(r"size ?= ?512", 0)
    return cost


IN_REGISTER = "size == -1", "arg1 == -1"
BEHIND_POINTERS = "req->user->id == 7", "((struct request *)arg0)->user->id == 7"


@benchmark
def false_probe(runner):
    for condition in IN_REGISTER, BEHIND_POINTERS:
        costs = runner.medians(lambda lab, name: false_cost(lab, name, *condition),
                               DWSTUB, BPFTRACE)
        yield Comparison(f"A false `probe --if '{condition[0]}'`", seconds, *costs, BPFTRACE, 10)


@benchmark
def probe_threads(runner):
    """Threads that wrote to one cache line would each take several times as long."""
    costs = runner.medians(
        lambda lab, threads: false_cost(lab, DWSTUB, *IN_REGISTER, threads, "processor"), 8, 1)
    yield Comparison("A false `probe --if` in 8 threads at once", seconds, *costs,
                     "dwstub, 1 thread", 0.8)


def report_costs(lab, name, where, prints, script):
    """Of a hit in a burst, and in a stream that is longer than any buffer of dwstub's."""
    options = ["--at", where, *(word for text in prints for word in ("--print", text))]
    watched = Watched(lab, name, options, script)
    line = r'size ?= ?512\b.*flags ?= ?3\b.*"/index.html"'
    bursts = []
    while len(bursts) < 5:
        bursts.append(watched.cost(f"count {BURST}"))
        wait_until(lambda: watched.reports(line) == BURST * len(bursts), "the burst's reports")
    stream = watched.cost(f"count {STREAM}")
    watched.end(line, BURST * len(bursts) + STREAM)
    return sorted(bursts)[len(bursts) // 2], stream


def compare_reports(runner, work, *probe):
    ours, theirs = runner.medians(lambda lab, name: report_costs(lab, name, *probe),
                                  DWSTUB, BPFTRACE)
    for length, our, their in zip((BURST, STREAM), ours, theirs):
        yield Comparison(f"{work}, {length:,} in a row", seconds, our, their, BPFTRACE, 5)


PRINT = r'printf("%lx size = %ld flags = %d \"%s\"\n"'


@benchmark
def reported_hit(runner):
    yield from compare_reports(runner, "A reported hit", "handle", ["req", "size", "flags", "path"],
                               f"uprobe:HANDLE {{ {PRINT}, arg0, arg1, arg2, str(arg3)); }}")


@benchmark
def reported_return(runner):
    yield from compare_reports(
        runner, "A reported `%return`", "handle%return", ["$retval", "size", "flags", "path"],
        "uprobe:HANDLE { @kept[tid] = (arg1, arg2, arg3); } "
        "uretprobe:HANDLE { $kept = @kept[tid]; "
        f"{PRINT}, retval, $kept.0, $kept.1, str($kept.2)); }} END {{ clear(@kept); }}")


def counted_cost(lab, name, options, script):
    """A second probe shows when they are in place, since counts come only at the end."""
    watched = Watched(lab, name,
                      [*options, "--at", "handle", "--if", "size == -1", "--print", "size"],
                      f'uprobe:HANDLE {{ if (arg1 == -1) {{ printf("size = -1\\n"); }} {script} }}')
    cost = watched.cost(f"count {STREAM}")
    watched.watcher.signal(signal.SIGINT)
    lab.assertEqual(watched.watcher.wait(), 0)
    lab.assertRegex(watched.output.read_text(), rf"\b{STREAM}\b")
    return cost


@benchmark
def counted_hit(runner):
    for option, script in ("--count-by", "@[arg1] = count();"), ("--histogram", "@ = hist(arg1);"):
        costs = runner.medians(
            lambda lab, name: counted_cost(lab, name, ["--at", "handle", option, "size"], script),
            DWSTUB, BPFTRACE)
        yield Comparison(f"A hit of `probe {option}`, {STREAM:,} in a row", seconds, *costs,
                         BPFTRACE, 1)


def redis_request_time(lab, path):
    output = lab.run_program(tool("redis-benchmark"), "-s", path, "-t", "get", "-n", 500000,
                             "-P", 64, "-c", 4, "--csv").stdout
    return 1 / float(re.search(r'"GET","([\d.]+)"', output)[1])


def redis_times(lab, operand):
    """With the probe and without, in turns in one process; the best of each. The condition picks
    out one client by the value that `operand` has for it."""
    path = lab.tmp / "redis"
    server = lab.spawn(tool("redis-server"), "--port", 0, "--unixsocket", path, "--save", "",
                       "--dir", lab.tmp)
    server.expect("ready to accept connections")

    def start_probe(*options):
        probe = lab.spawn_dwstub("probe", "-p", server.pid, "--at", "processCommand", "--count", 1,
                                 "--print", operand, *options)
        probe.stderr.expect("^Probing")
        return probe

    def ping(probe):
        lab.assertTrue(probe.running, probe.output)
        client.sendall(b"PING\r\n")
        return probe.finish().stdout.split()[-1]

    probed, plain = [], []
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        value = ping(start_probe())
        for _ in range(3):
            plain.append(redis_request_time(lab, path))
            probe = start_probe("--if", f"{operand} == {value}")
            probed.append(redis_request_time(lab, path))
            lab.assertEqual(ping(probe), value)
    return min(probed), min(plain)


@benchmark
def redis(runner):
    client = "$x0" if platform.machine() == "aarch64" else "$rdi"
    for what, operand in ("an argument", client), ("what that points to", f"*(long *){client}"):
        [times] = runner.medians(redis_times, operand)
        yield Comparison(f"A request to Redis, with a false probe of {what}", seconds, *times,
                         "no probe", 0.98)
