"""What an editor's user waits for, beside lldb-dap."""

import queue
import statistics
import threading
import time

from editor import RawEditor, frame_message
from lab import DWSTUB, PROGRAMS, Runner, benchmark, tool
from report import Comparison, Footprint, figure, seconds

LLDB_DAP = "lldb-dap"
SOURCE = PROGRAMS / "stock.cc"
STEPS = 20
PATIENCE = 600
ROUND_TRIP = 0.050
DEPENDENT_REQUESTS = 4  # next, stackTrace, scopes and variables


class QuickEditor(RawEditor):
    """Sends what VS Code sends, and together whatever does not depend on another answer."""

    checks_messages = False

    def run_to_filled(self, lab, program):
        self.request("initialize", adapterID="bench", pathFormat="path", linesStartAt1=True)
        self.request("launch", program=program)
        self.wait("initialized")
        line = lab.line_of(SOURCE, "// filled")
        self.break_at(SOURCE, line)
        self.run()
        lab.assertEqual(self.top()["line"], line)

    def refresh(self):
        """Returns the frame's variables, by name."""
        threads = self.send("threads")
        frame = self.frames(levels=20)[0]["id"]
        watch = self.send("evaluate", expression="total", frameId=frame, context="watch")
        scopes = self.request("scopes", frameId=frame)["scopes"]
        asked = [self.send("variables", variablesReference=scope["variablesReference"])
                 for scope in scopes if scope["name"] in ("Arguments", "Locals")]
        assert self.response(threads)["success"] and self.response(watch)["success"]
        return {variable["name"]: variable for request in asked
                for variable in self.response(request)["body"]["variables"]}

    def time_steps(self, lab):
        """The median step with its refreshes."""
        times = []
        for _ in range(STEPS):
            start = time.perf_counter()
            self.go("next")
            variables = self.refresh()
            times.append(time.perf_counter() - start)
        lab.assertGreater(int(variables["total"]["value"]), 0)
        return statistics.median(times)


def program_in(lab):
    return lab.build([SOURCE], "-O0", compiler="g++")


def start_editor(lab, adapter):
    return QuickEditor(lab.spawn_dwstub("dap") if adapter == DWSTUB else lab.spawn(tool(adapter)))


@benchmark
def editor(runner):
    def measure(lab, adapter):
        program = program_in(lab)
        start = time.perf_counter()
        client = start_editor(lab, adapter)
        client.run_to_filled(lab, program)
        return time.perf_counter() - start, client.time_steps(lab)

    works = "launch to the first stop", "a step with its refreshes"
    for work, ours, theirs in zip(works, *runner.medians(measure, DWSTUB, LLDB_DAP)):
        yield Comparison(f"From an editor: {work}", seconds, ours, theirs, LLDB_DAP, goal=1)


@benchmark
def editor_map(_):
    """Only once, as lldb-dap's time grows with the square of the size."""
    def measure(lab, adapter):
        client = start_editor(lab, adapter)
        client.run_to_filled(lab, program_in(lab))
        stock = client.refresh()["stock"]["variablesReference"]
        start = time.perf_counter()
        request = client.send("variables", variablesReference=stock, start=0, count=1000)
        while request not in client.responses:
            client.link.stdout.expect("(?=Content-Length)", PATIENCE)
            client.receive()
        elapsed = time.perf_counter() - start
        lab.assertEqual(len(client.response(request)["body"]["variables"]), 1000)
        return elapsed

    yield Comparison("From an editor: expand a map of 1,000 elements", seconds,
                     *Runner(1).medians(measure, DWSTUB, LLDB_DAP), LLDB_DAP, goal=1)


class DistantEditor(QuickEditor):
    """Each of its messages arrives a whole round trip late."""

    def __init__(self, link):
        super().__init__(link)
        self.on_the_way = queue.SimpleQueue()
        threading.Thread(target=self.deliver, daemon=True).start()

    def write(self, message):
        self.on_the_way.put((time.perf_counter() + ROUND_TRIP, frame_message(message)))

    def deliver(self):
        while True:
            due, message = self.on_the_way.get()
            time.sleep(max(0, due - time.perf_counter()))
            self.link.send(message)


@benchmark
def distant_editor(runner):
    def measure(lab, kind):
        client = kind(lab.spawn_dwstub("dap"))
        client.run_to_filled(lab, program_in(lab))
        return client.time_steps(lab)

    distant, near = runner.medians(measure, DistantEditor, QuickEditor)
    trips = (distant - near) / ROUND_TRIP
    yield Footprint("Round trips of a 50 ms link for an editor's step, with 4 dependent requests",
                    figure, trips, DEPENDENT_REQUESTS + 0.5)
