"""dwstub against itself at ten times the size, and what it costs to leave running."""

import shutil
import time

from harness import BUILD, Proc
from lab import DWSTUB, MIB, benchmark
from report import Footprint, Growth, mebibytes, seconds
from serving import BulkClient, attach_time
from snapshots import check_frames, dwstub_stack


def time_and_memory(job, small, large, limit=Growth.limit):
    yield Growth(f"{job}: time", seconds, small[0], large[0], limit)
    yield Growth(f"{job}: memory", mebibytes, small[1], large[1], limit)


def stack_cost(lab, target, threads, depth):
    run = dwstub_stack(lab, target, "--locals", "--max-frames", 20000)
    check_frames(lab, run.output, threads, depth)
    return run.seconds, run.peak_bytes


@benchmark
def growth_threads(runner):
    costs = runner.medians(lambda lab, n: stack_cost(lab, lab.service(n, 30), n, 30), 200, 2000)
    yield from time_and_memory("`stack --locals`, 200 and 2,000 threads", *costs)
    times = runner.medians(lambda lab, n: attach_time(lab, DWSTUB, n), 200, 2000)
    yield Growth("Attach, 200 and 2,000 threads", seconds, *times)


@benchmark
def growth_frames(runner):
    costs = runner.medians(lambda lab, n: stack_cost(lab, lab.service(1, n), 1, n), 500, 5000)
    yield from time_and_memory("`stack --locals`, 1,000 and 10,000 frames", *costs)


@benchmark
def growth_libraries(runner):
    def measure(lab, count):
        library = lab.program("holder", "-shared", "-fPIC")
        copies = [shutil.copy(library, lab.tmp / f"library{i}.so") for i in range(count)]
        target = lab.service(1, 30, *copies)
        cost = stack_cost(lab, target, 1, 30)
        client = BulkClient(lab, lab.stub(DWSTUB, attach=target.pid))
        size = len(client.rsp.xfer("libraries-svr4"))
        replies = client.exchange(f"qXfer:libraries-svr4:read::{offset:x},1000"  # As gdb asks.
                                  for offset in range(0, size, 0x1000))
        lab.assert_count(b"".join(r[1:] for r in replies).decode(), r"/library\d+\.so", count)
        return *cost, client.seconds

    small, large = runner.medians(measure, 100, 1000)
    yield from time_and_memory("`stack --locals`, 100 and 1,000 libraries", small, large)
    yield Growth("List 100 and 1,000 libraries", seconds, small[2], large[2])


@benchmark
def growth_breakpoints(runner):
    def measure(lab, count):
        target = lab.start(lab.program("holder"), "/dev/null")
        start, size = int(target.ready[1], 16), 4 * count
        original = target.proc.memory(start, size)
        client = BulkClient(lab, lab.stub(DWSTUB, attach=target.pid))
        for packet in "Z0", "z0":
            replies = client.exchange(f"{packet},{start + 4 * i:x},1" for i in range(count))
            lab.assertEqual(list(replies), [b"OK"] * count)
            changed = sum(a != b for a, b in zip(original, target.proc.memory(start, size)))
            lab.assertEqual(changed, count if packet == "Z0" else 0)
        return client.seconds

    yield Growth("Insert and remove 1,000 and 10,000 breakpoints", seconds,
                 *runner.medians(measure, 1000, 10000))


def large_unit(lab):
    """An object with a megabyte of DWARF and no global symbol, so that it links many times."""
    source = BUILD / "tests/cache/large-unit.c"
    source.parent.mkdir(parents=True, exist_ok=True)
    members = " ".join(f"long member{i};" for i in range(75))
    source.write_text("".join(f"struct type{i} {{ {members} }};\n" for i in range(1000))
                      + "static __attribute__((used)) void function(void) {}\n")
    return lab.build([source], "-c", "-fno-eliminate-unused-debug-types", name="large-unit.o")


@benchmark
def growth_dwarf(runner):
    def measure(lab, megabytes):
        program = lab.program("service", *[large_unit(lab)] * megabytes)
        lab.assertGreater(program.stat().st_size, megabytes * 10 ** 6)
        return stack_cost(lab, lab.start(program, 1, 30), 1, 30)

    yield from time_and_memory("One stack, 30 and 300 MB of DWARF",
                               *runner.medians(measure, 30, 300), limit=2)


@benchmark
def footprint(runner):
    def measure(lab, _):
        target = lab.service(31, 10)
        stub = lab.stub(DWSTUB, attach=target.pid)
        gdb = lab.gdb(target.argv[0], stub)
        lab.assertIn("descend", gdb.command("thread apply all bt full"))
        gdb.command("continue &")
        target.proc.wait_for_state("RS")
        processes = [stub.proc, *(Proc(lab.machine, pid) for pid in stub.proc.children())]

        def cpu():
            return sum(int(process.read(f"task/{tid}/schedstat").split()[0]) / 1e9
                       for process in processes for tid in process.threads())

        time.sleep(0.5)  # The resumption ends.
        before = cpu()
        time.sleep(1)
        peak = sum(1024 * int(process.status()["VmHWM"].split()[0]) for process in processes)
        return cpu() - before, peak

    [(cpu, peak)] = runner.medians(measure, DWSTUB)
    yield Footprint("Processor time in an idle second", seconds, cpu, 0)
    yield Footprint("Peak resident memory while serving gdb, guard included", mebibytes, peak,
                    8 * MIB)
