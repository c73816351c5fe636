"""How long the target waits while large debug information is read: the JVM's."""

import signal
from functools import partial
from pathlib import Path

from editor import RawEditor
from lab import PROGRAMS, benchmark
from report import Footprint, seconds
from snapshots import longest_stall

LIMIT = 0.020
PATIENCE = 300
INLINED = "Universe::heap"  # No symbol table tells where it is, so all units are indexed.


def jvm_library():
    found = sorted(Path("/usr/lib/jvm").glob("java-17-*/lib/server/libjvm.so"))
    assert found, "openjdk-17-dbg is not installed: run ./bootstrap install bench"
    return found[0]


def with_probe(lab, target):
    probe = lab.spawn_dwstub("probe", "-p", target.pid, "--at", INLINED, "--no-cache")
    probe.stderr.expect(r"Probing \d{2,} places", PATIENCE)
    probe.signal(signal.SIGINT)
    lab.assertEqual(probe.wait(), 0)


def with_dap(lab, target, is_hit=False):
    adapter = lab.spawn_dwstub("dap", env={"XDG_CACHE_HOME": str(lab.tmp / "cache")})
    editor = RawEditor(adapter).begin("attach", pid=target.pid)
    ticker = PROGRAMS / "ticker.c"
    counted = {"line": lab.line_of(ticker, "clock_gettime"), "hitCondition": "1000000000"}
    wishes = [("setBreakpoints", counted)] if is_hit else []
    for command, wish in *wishes, ("setFunctionBreakpoints", {"name": INLINED}):
        request = editor.send(command, source={"path": ticker}, breakpoints=[wish])
        while request not in editor.responses:
            editor.link.stdout.expect("(?=Content-Length)", PATIENCE)
            editor.receive()
        lab.assertTrue(editor.response(request)["body"]["breakpoints"][0]["verified"])
    editor.request("disconnect")


def with_monitor(lab, target):
    client = lab.rsp(lab.serve(attach=target.pid))
    for packet in f"QPassSignals:{signal.SIGALRM:x}", "QNonStop:1", "vCont;c":
        client.ok(packet)
    longest_stall(target)  # The client kept it stopped until now.
    client.send("qRcmd," + b"eval --no-cache sizeof(JavaThread)".hex())
    lab.assertRegex(bytes.fromhex(client.receive(PATIENCE)[1:]), rb"= \d{3,}")


@benchmark
def stalls(runner):
    def measure(lab, use):
        target = lab.start(lab.program("ticker", "-ldl"), jvm_library())
        use(lab, target)
        return longest_stall(target)

    uses = {"`probe -p`": with_probe, "`dap`": with_dap, "`monitor eval`": with_monitor,
            "`dap`, with a breakpoint being hit,": partial(with_dap, is_hit=True)}
    for name, gap in zip(uses, runner.medians(measure, *uses.values())):
        yield Footprint(f"The target's longest stall while {name} reads the JVM's DWARF",
                        seconds, gap, LIMIT)
