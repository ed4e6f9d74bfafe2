"""The benchmark's results, as Markdown tables and as a chart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean
from xml.sax.saxutils import escape

from bench.measure import Usage

MB = 1e6
REPEATS = 3  # Of a case that is a single run.


def average(usages: Sequence[Usage]) -> Usage:
    """The mean time and bytes written, so that a compaction counts, and the highest peak."""
    return Usage(
        mean(usage.seconds for usage in usages),
        max(usage.peak_bytes for usage in usages),
        round(mean(usage.written_bytes for usage in usages)),
    )


def median(usages: Iterable[Usage]) -> Usage:
    """The run of middle time."""
    ordered = sorted(usages, key=lambda usage: usage.seconds)
    return ordered[len(ordered) // 2]


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


@dataclass(frozen=True)
class Comparison:
    case: str
    ours: Usage
    baseline: str
    baseline_seconds: float
    most_ratio: float | None = None  # The target, if there is one.
    is_peer: bool = False

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.baseline_seconds

    @property
    def verdict(self) -> str:
        if self.most_ratio is None:
            return ""
        return f"≤ {self.most_ratio:.3g}: {verdict(self.ratio <= self.most_ratio)}"


def _megabytes(size: int, decimals: int) -> str:
    """Nothing for what was not measured."""
    return f"{size / MB:,.{decimals}f} MB" if size else ""


def table(comparisons: Sequence[Comparison]) -> str:
    lines = [
        "| Case | lakefold | Against | Ratio | Target | Peak memory | Written |",
        "| --- | ---: | --- | ---: | --- | ---: | ---: |",
    ]
    lines += [
        f"| {row.case} | {row.ours.seconds:.3f} s | {row.baseline}, {row.baseline_seconds:.3f} s "
        f"| {row.ratio:.2f} | {row.verdict} | {_megabytes(row.ours.peak_bytes, 0)} "
        f"| {_megabytes(row.ours.written_bytes, 1)} |"
        for row in comparisons
    ]
    return "\n".join(lines)


def chart(comparisons: Sequence[Comparison]) -> str:
    """An SVG with a bar for each comparison with a peer, on a logarithmic scale around equal time."""
    rows = [row for row in comparisons if row.is_peer]
    even_x, octave_px, row_px, top = 720, 44, 20, 50
    bottom = top + row_px * len(rows)

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    shapes = [text(even_x - 8, 20, "end", "← lakefold is faster"), text(even_x + 8, 20, "start", "slower →")]
    for octave in range(-6, 4):
        x = even_x + octave * octave_px
        shapes.append(f'<path d="M{x} {top - 4}V{bottom}" stroke="{"#ddd" if octave else "#333"}"/>')
        shapes.append(text(x, top - 10, "middle", f"{2 ** abs(octave)}x"))
    for number, row in enumerate(rows):
        y, length = top + number * row_px, math.log2(row.ratio) * octave_px
        shapes.append(text(even_x - 7 * octave_px, y + 13, "end", f"{row.case}, against {row.baseline}"))
        shapes.append(
            f'<rect x="{even_x + min(length, 0):.0f}" y="{y + 2}" width="{abs(length):.0f}" height="14" '
            f'fill="{"#2a7ab0" if length < 0 else "#c8553d"}"/>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="880" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
