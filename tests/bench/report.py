"""Results as Markdown tables and an SVG chart."""

import math
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from lab import MIB, tool


def figure(number):
    """Three significant digits, without an exponent."""
    return f"{float(f'{number:.3g}'):,.10g}"


def seconds(value):
    scale, unit = next(((scale, unit) for scale, unit in ((1, "s"), (1e3, "ms"), (1e6, "µs"))
                        if value * scale >= 1), (1e9, "ns"))
    return f"{figure(value * scale)} {unit}"


def mebibytes(value):
    return f"{figure(value / MIB)} MiB"


def count(value):
    return f"{value:,.0f}"


def verdict(met):
    return "yes" if met else "**no**"


@dataclass
class Comparison:
    """Less is better. The goal is a ratio of the peer's figure to ours, or else a ceiling."""

    HEADER = ("Work", "dwstub", "Peer", "Peer's", "Ratio", "Goal", "Met")

    work: str
    unit: object
    ours: float
    theirs: float
    peer: str
    goal: float = None
    ceiling: float = None

    @property
    def ratio(self):
        return self.theirs / self.ours if self.ours else math.inf

    def cells(self):
        if self.ceiling:
            goal, met = f"at most {self.unit(self.ceiling)}", self.ours <= self.ceiling
        else:
            goal, met = f"{figure(self.goal)}×", self.ratio >= self.goal
        return (self.work, self.unit(self.ours), self.peer, self.unit(self.theirs),
                f"{figure(self.ratio)}×" if self.ours else "", goal, verdict(met))


@dataclass
class Growth:
    HEADER = ("Job", "Usual", "Ten times as large", "Factor", "Limit", "Met")

    job: str
    unit: object
    small: float
    large: float
    limit: float = 12  # Ten, and room for noise.

    def cells(self):
        factor = self.large / self.small
        return (self.job, self.unit(self.small), self.unit(self.large), f"{figure(factor)}×",
                f"{self.limit}×", verdict(factor <= self.limit))


@dataclass
class Footprint:
    HEADER = ("Resource", "Used", "Limit", "Met")

    resource: str
    unit: object
    used: float
    limit: float

    def cells(self):
        return (self.resource, self.unit(self.used), self.unit(self.limit),
                verdict(self.used <= self.limit))


def table_line(cells):
    return "| " + " | ".join(cells) + " |\n"


def version(name, argument="--version"):
    result = subprocess.run([tool(name), argument], capture_output=True, text=True)
    return re.search(r"\d+(\.\d+)+", result.stdout + result.stderr)[0]


def stolen_seconds():
    """How long a hypervisor has kept this machine's processors waiting since it booted."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def machine(repetitions, stolen):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernel = re.match(r"[\d.]+", platform.release())[0]
    return (f"Medians of {repetitions} runs on {len(os.sched_getaffinity(0))} cores of "
            f"{model[1] if model else platform.machine()}, Linux {kernel}, beside gdb and "
            f"gdbserver {version('gdb')}, elfutils {version('eu-stack')}, bpftrace "
            f"{version('bpftrace')} and lldb {version('lldb')}. "
            f"The load average at the end was {os.getloadavg()[0]:.1f}, "
            f"and the hypervisor took {stolen:.0f} s of processor time.\n")


def markdown(rows, repetitions, stolen):
    text = machine(repetitions, stolen)
    for kind in Comparison, Growth, Footprint:
        if lines := [table_line(row.cells()) for row in rows if isinstance(row, kind)]:
            text += "\n" + table_line(kind.HEADER) + "|---" * len(kind.HEADER) + "|\n"
            text += "".join(lines)
    return text


def chart(rows):
    """A bar for each comparison, from 1× to its ratio on a logarithmic scale."""
    rows = [row for row in rows if isinstance(row, Comparison) and row.ours and row.theirs]
    labels, plot, step, top = 400, 400, 24, 44
    ratios = [1, 10, *(row.ratio for row in rows), *(row.goal for row in rows if row.goal)]
    low, high = math.log10(min(ratios)) - 0.05, math.ceil(math.log10(max(ratios)))
    bottom = top + step * len(rows)

    def x(ratio):
        return round(labels + plot * (math.log10(ratio) - low) / (high - low), 1)

    def text(left, y, words, anchor="start"):
        return f'<text x="{left}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>',
             text(x(1), 16, "The peer's cost divided by dwstub's; a tick marks the goal")]
    for ratio in (10 ** power for power in range(high + 1)):
        parts += [f'<path d="M{x(ratio)} {top}V{bottom}" stroke="#ccc"/>',
                  text(x(ratio), top - 6, f"{ratio:,}×", "middle")]
    for index, row in enumerate(rows):
        y = top + step * index
        end = max(x(row.ratio), x(1), x(row.goal or 1))
        parts += [text(labels - 8, y + 16, f"{row.work} ({row.peer})".replace("`", ""), "end"),
                  f'<path d="M{x(1)} {y + 12}H{x(row.ratio)}" stroke="#3572a5" stroke-width="16"/>',
                  text(end + 6, y + 16, f"{figure(row.ratio)}×")]
        if row.goal:
            parts.append(f'<path d="M{x(row.goal)} {y + 2}v20" stroke="black" stroke-width="2"/>')
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{labels + plot + 70}" '
            f'height="{bottom + 8}" font-family="sans-serif" font-size="12">\n'
            + "\n".join(parts) + "\n</svg>\n")
