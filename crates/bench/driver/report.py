"""Turns measurements into Markdown tables and a chart."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

import tables


class Measurement(NamedTuple):
    ms: float
    answer: int
    """Bytes written, or rows read."""


Measured = dict[tuple[str, str], Measurement]
"""By engine and case."""
Results = dict[str, Measured]
"""By table."""

# Prefixes of cases that run under other conditions.
FOREIGN = "foreign "
OWN = "own "
ONE_THREAD = "one thread "
LEVELS = ["baseline", "avx2", "avx512"]


@dataclass(frozen=True)
class Work:
    """A case of one of our engines, and the case of the peers that it is set against."""

    title: str
    case: str
    peer_case: str | None = None
    engine: str = "ours"
    peers: tuple[str, ...] = ("crate", "wheel")


HEADLINES = [
    Work("Write", "write"),
    Work("Full scan", "scan"),
    Work("Filtered scan", "filter"),
    Work("Take 1 row", "take-1"),
    Work("Take 100 rows", "take-100"),
    Work("Scan of the reference's file", FOREIGN + "scan", "scan"),
    Work("Compact write", "compact-write"),
    Work("Compact scan", "compact-scan"),
]
OTHERS = [
    Work("Whole table into memory", "load"),
    Work("Scan to plain strings", "plain"),
    Work("Take 10,000 rows", "take-10000"),
    Work("Take a million rows", "take-1000000"),
    *(Work(f"One thread, {case}", ONE_THREAD + case) for case in ("write", "scan")),
    *(Work(f"Ours held to {level}, {case}", f"{level} {case}", case) for level in LEVELS for case in ("write", "scan")),
    *(Work(f"Python, {w.title.lower()}", w.case, engine="python", peers=("wheel",)) for w in HEADLINES[:5]),
    *(Work(f"SQL, {w.title.lower()}", w.case, engine="vortical", peers=("vortex-datafusion",)) for w in HEADLINES[1:3]),
    Work("CLI, import CSV (against DuckDB)", "import CSV", engine="cli", peers=("duckdb",)),
    Work("CLI, export CSV (against DuckDB)", "export CSV", engine="cli", peers=("duckdb",)),
    Work("CLI, select (against DuckDB)", "select", engine="cli", peers=("duckdb",)),
    Work("CLI, import Arrow (against the library write)", "import Arrow", "write", engine="cli"),
]


class Comparison(NamedTuple):
    table: str
    query: str
    ours: float
    peer: str
    theirs: float
    parquet: float | None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def compare(results: Results, work: Work) -> Iterator[Comparison]:
    """Sets each measurement of some work against the fastest of its peers."""
    for name, measured in results.items():
        for (engine, case), ours in measured.items():
            kind, _, query = case.partition(": ")
            if (engine, kind) == (work.engine, work.case):
                theirs, peer = min((measured[peer, work.peer_case or case].ms, peer) for peer in work.peers)
                parquet = measured.get(("parquet", case))
                yield Comparison(name, query, ours.ms, peer, theirs, parquet.ms if parquet else None)


def means(ratios: Iterable[tuple[str, float]]) -> list[float | None]:
    """The geometric means over the main tables and over the added ones."""
    pairs = list(ratios)
    groups = ([ratio for name, ratio in pairs if name in group] for group in (tables.MAIN, tables.ADDED))
    return [geometric_mean(group) if group else None for group in groups]


def number(value: float | None, suffix: str = "") -> str:
    """Three significant digits, and more only before the point."""
    return "" if value is None else f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}{suffix}"


def section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    rule = "|" + "---|" * labels + "---:|" * (len(header) - labels)
    return f"## {title}\n\n| {' | '.join(header)} |\n{rule}\n{''.join(lines)}\n" if lines else ""


def summary(results: Results) -> Iterator[list[str]]:
    for work in HEADLINES + OTHERS:
        if found := list(compare(results, work)):
            worst = min(found, key=lambda one: one.ratio)
            averages = [number(mean, "x") for mean in means((one.table, one.ratio) for one in found)]
            yield [work.title, *averages, f"{number(worst.ratio, 'x')} {worst.table}"]


def ratio_rows(results: Results, columns: Sequence[dict[str, float]], before: dict[str, list[str]]) -> list[list[str]]:
    """A row for each table, with some leading cells and then ratios, and rows for the means of the ratios."""
    rows = [[name, *before[name], *(number(c.get(name)) for c in columns)] for name in results if name in before]
    blanks = [""] * len(next(iter(before.values()), []))
    for index, group in enumerate(("main", "added")):
        if any(averages := [number(means(column.items())[index]) for column in columns]):
            rows.append([f"**mean, {group}**", *blanks, *averages])
    return rows


def sizes(results: Results) -> list[list[str]]:
    files = [(engine, case) for case in ("write", "compact-write") for engine in ("ours", "wheel")]
    files.append(("parquet", "write"))
    kilobytes = {
        name: [number(measured[file].answer / 1e3) if file in measured else "" for file in files]
        for name, measured in results.items()
    }
    ratios = [
        {name: m[files[ours]].answer / m[files[theirs]].answer for name, m in results.items() if files[ours] in m}
        for ours, theirs in ((0, 1), (2, 3), (2, 4))
    ]
    return ratio_rows(results, ratios, kilobytes)


def other_readers(results: Results) -> list[list[str]]:
    ratios = [
        {
            n: m[peer, FOREIGN + "scan"].ms / m[peer, OWN + "scan"].ms
            for n, m in results.items()
            if (peer, FOREIGN + "scan") in m
        }
        for peer in ("crate", "wheel")
    ]
    return ratio_rows(results, ratios, {name: [] for name in ratios[0]})


def bulk_takes(results: Results) -> list[list[str]]:
    ratios = [
        {
            n: m["ours", case].ms / m["ours", "scan"].ms
            for n, m in results.items()
            if {("ours", case), ("ours", "scan")} <= {*m}
        }
        for case in ("take-10000", "take-1000000")
    ]
    return ratio_rows(results, ratios, {name: [] for name in ratios[0]})


def times(results: Results, works: Iterable[Work], below: float = math.inf) -> Iterator[list[str]]:
    for work in works:
        for one in compare(results, work):
            if one.ratio < below:
                label = f"{one.table}, {one.query}" if one.query else one.table
                theirs = f"{number(one.theirs)} {one.peer}"
                yield [work.title, label, number(one.ours), theirs, number(one.ratio, "x"), number(one.parquet)]


def by_table(results: Results) -> Iterator[list[str]]:
    """Our time, the reference's and Parquet's in one cell, with the filters of a table added up."""

    def cell(name: str, work: Work) -> str:
        found = [(one.ours, one.theirs, one.parquet or 0) for one in compare({name: results[name]}, work)]
        return " / ".join(number(sum(times)) for times in zip(*found, strict=True) if any(times))

    return ([name, *(cell(name, work) for work in HEADLINES[:5])] for name in results)


def markdown(results: Results) -> str:
    ms = ["Work", "Table", "Ours, ms", "Reference, ms", "Ratio", "Parquet, ms"]
    kilobytes = ["Table", "Ours", "Reference", "Ours compact", "Reference compact", "Parquet zstd"]
    kilobytes += ["Ours / reference", "Compact / compact", "Compact / Parquet"]
    return "".join(
        [
            section("Times", ms, times(results, HEADLINES), labels=2),
            section(
                "Ours / reference / Parquet, in ms", ["Table", *(w.title for w in HEADLINES[:5])], by_table(results)
            ),
            section("Other times", ms, times(results, OTHERS), labels=2),
            section("Large takes, in full scans", ["Table", "10,000 rows", "A million rows"], bulk_takes(results)),
            section(
                "The reference's scan time, our file over its own", ["Table", "Crate", "Wheel"], other_readers(results)
            ),
            section("Sizes in kB", kilobytes, sizes(results)),
            section("Cases we lose", ms, times(results, HEADLINES + OTHERS, below=1), labels=2),
            section("Speed against the reference", ["Work", "Main tables", "Added tables", "Worst"], summary(results)),
        ]
    )


def chart(results: Results) -> str:
    """An SVG bar chart of the headline means."""
    rows = [(work.title, means((one.table, one.ratio) for one in compare(results, work))) for work in HEADLINES]
    rows = [row for row in rows if any(row[1])]
    left, top, step, colours = 200, 64, 42, ("#1f6fb2", "#e08a1e")
    scale = 440 / max(1, *(mean or 0 for _, pair in rows for mean in pair))
    bottom = top + step * len(rows)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'

    def bar(x: float, y: float, width: float, colour: str) -> str:
        return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="15" fill="{colour}"/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {bottom + 24}"',
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left, 22, "Speed against the reference implementation, geometric mean"),
    ]
    for index, (group, colour) in enumerate(zip(("main tables", "added tables"), colours, strict=True)):
        parts += [bar(left + 130 * index, 34, 15, colour), text(left + 130 * index + 20, 46, group)]
    for row, (title, pair) in enumerate(rows):
        parts.append(text(left - 8, top + step * row + 20, title, "end"))
        for index, mean in enumerate(pair):
            if mean:
                y, width = top + step * row + 16 * index, mean * scale
                parts += [bar(left, y, width, colours[index]), text(left + width + 5, y + 12, f"{mean:.1f}x")]
    parts += [
        f'<path d="M{left + scale:.0f} {top - 4}V{bottom}" stroke="black" stroke-dasharray="4 3"/>',
        text(left + scale, bottom + 14, "reference", "middle"),
        "</svg>\n",
    ]
    return "\n".join(parts)
