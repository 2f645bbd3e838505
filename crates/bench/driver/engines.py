"""The benchmark cases through Python: `engines.py ENGINE`, then the command line of the Rust engines."""

import argparse
import importlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
import vortex as vx
import vortex.expr as ve
from workloads import Query, queries

Batches = Iterable[pa.RecordBatch]


class Engine(Protocol):
    suffix: str

    def write(self, table: pa.Table, path: str, compact: bool) -> None: ...
    def open(self, path: str) -> Any: ...
    def scan(self, file: Any, schema: pa.Schema | None) -> Batches: ...
    def predicate(self, query: Query, schema: pa.Schema) -> Any: ...
    def filter(self, file: Any, columns: list[str], predicate: Any) -> Batches: ...
    def take(self, file: Any, rows: pa.Array) -> Batches: ...


class Wheel:
    """The reference implementation's Python package."""

    suffix = "vortex"

    def write(self, table: pa.Table, path: str, compact: bool) -> None:
        options = vx.io.VortexWriteOptions
        (options.compact() if compact else options.default()).write(table, path)

    def open(self, path: str) -> Any:
        return vx.open(path)

    def scan(self, file: Any, schema: pa.Schema | None) -> Batches:
        return file.to_arrow(schema=schema)

    def predicate(self, query: Query, schema: pa.Schema) -> Any:
        return query.expression(schema, ve.column, lambda value: vx.array(pa.array([value])).scalar_at(0))

    def filter(self, file: Any, columns: list[str], predicate: Any) -> Batches:
        return file.to_arrow(columns, expr=predicate)

    def take(self, file: Any, rows: pa.Array) -> Batches:
        return file.to_arrow(indices=vx.array(rows))


class Ours:
    """Our Python package. It returns the types that were written, so it is asked for the views that the wheel gives."""

    suffix = "vortex"

    def __init__(self, schema: pa.Schema) -> None:
        self.package = importlib.import_module("vortical")
        self.views = pa.schema(map(with_views, schema))

    def write(self, table: pa.Table, path: str, compact: bool) -> None:
        self.package.write(table, path, compact=compact)

    def open(self, path: str) -> Any:
        return self.package.open(path)

    def scan(self, file: Any, schema: pa.Schema | None) -> Batches:
        return file.scan(schema=schema or self.views)

    def predicate(self, query: Query, schema: pa.Schema) -> Any:
        return query.sql()

    def filter(self, file: Any, columns: list[str], predicate: Any) -> Batches:
        return file.scan(columns, predicate, schema=self.views)

    def take(self, file: Any, rows: pa.Array) -> Batches:
        return file.take(rows, schema=self.views).to_batches()


def with_views(field: pa.Field) -> pa.Field:
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(with_views(field.type.value_field)))
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(with_views, field.type)))
    return field.with_type(pa.string_view()) if field.type == pa.string() else field


class Parquet:
    """Parquet with zstd, through pyarrow."""

    suffix = "parquet"

    def write(self, table: pa.Table, path: str, compact: bool) -> None:
        pq.write_table(table, path, compression="zstd")

    def open(self, path: str) -> Any:
        return pyarrow.dataset.dataset(path)

    def scan(self, file: Any, schema: pa.Schema | None) -> Batches:
        return file.to_batches()

    def predicate(self, query: Query, schema: pa.Schema) -> Any:
        return query.expression(schema, pc.field, pc.scalar)

    def filter(self, file: Any, columns: list[str], predicate: Any) -> Batches:
        return file.to_batches(columns=columns, filter=predicate)

    def take(self, file: Any, rows: pa.Array) -> Batches:
        return file.take(rows).to_batches()


ENGINES: dict[str, Callable[[pa.Schema], Engine]] = {
    "wheel": lambda _: Wheel(),
    "parquet": lambda _: Parquet(),
    "python": Ours,
}


def random_rows(seed: int, count: int, total: int) -> pa.Array:
    """`count` draws of SplitMix64, sorted and without repeats: the rows that the Rust engines take."""
    x = (np.arange(1, count + 1, dtype=np.uint64) + (seed << 32)) * 0x9E3779B97F4A7C15
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return pa.array(np.unique((x ^ (x >> 31)) % total))


def count(batches: Batches) -> int:
    return sum(batch.num_rows for batch in batches)


def best_of(
    job: Callable[[Any], int], runs: int, seconds: float, prepare: Callable[[int], Any] = int
) -> tuple[float, int]:
    """The best time in ms and the first answer of `job(prepare(run))`, repeated at least twice."""
    begin = time.perf_counter()
    times, answers = [], []
    for run in range(runs):
        argument = prepare(run)
        start = time.perf_counter()
        answers.append(job(argument))
        times.append(time.perf_counter() - start)
        if run and time.perf_counter() - begin > seconds:
            break
    return min(times) * 1e3, answers[0]


@dataclass
class Bench:
    engine: Engine
    options: argparse.Namespace
    table: pa.Table

    def run(self, case: str) -> None:
        engine, options, table = self.engine, self.options, self.table
        work = case.removeprefix("compact-")
        own = options.folder / f"{options.table.stem}.{options.engine}{'.compact' * (work != case)}.{engine.suffix}"
        path = str(options.file or own)

        def write(_: None) -> int:
            engine.write(table, str(own), work != case)
            return own.stat().st_size

        if work == "write":
            self.time(case, write, lambda _: own.unlink(missing_ok=True))
        elif work in ("scan", "plain"):
            schema = table.schema if work == "plain" else None
            self.scan(case, lambda: engine.scan(engine.open(path), schema), lambda: table)
        elif work == "load":
            kept: list[pa.RecordBatch] = []

            def load(_: None) -> int:
                kept.extend(engine.scan(engine.open(path), None))
                return count(kept)

            self.time(case, load, lambda _: kept.clear())
        elif work == "filter":
            for query in queries(options.table.stem):
                self.filter(case, path, query)
        else:
            file, size = engine.open(path), int(work.removeprefix("take-"))
            self.time(case, lambda rows: count(engine.take(file, rows)), lambda run: random_rows(run, size, len(table)))
            rows = random_rows(0, size, len(table))
            self.check(case, lambda: engine.take(file, rows), lambda: self.take(rows.to_numpy()))

    def take(self, rows: np.ndarray) -> pa.Table:
        """Batch by batch, since Table.take first joins the chunks of every column."""
        pieces = []
        for batch in self.table.to_batches():
            pieces.append(batch.take(rows[rows < len(batch)]))
            rows = rows[rows >= len(batch)] - len(batch)
        return pa.Table.from_batches(pieces)

    def filter(self, case: str, path: str, query: Query) -> None:
        predicate = self.engine.predicate(query, self.table.schema)
        self.scan(
            f"{case}: {query.name}",
            lambda: self.engine.filter(self.engine.open(path), query.columns, predicate),
            lambda: self.table.filter(Parquet().predicate(query, self.table.schema)).select(query.columns),
        )

    def scan(self, case: str, read: Callable[[], Batches], expected: Callable[[], pa.Table]) -> None:
        self.check(case, read, expected)
        self.time(case, lambda _: count(read()))

    def check(self, case: str, read: Callable[[], Batches], expected: Callable[[], pa.Table]) -> None:
        if not self.options.check:
            return
        rest = expected()
        for batch in read():
            if not pa.table(batch).cast(rest.schema).equals(rest.slice(0, len(batch))):
                raise SystemExit(f"{case}: wrong values")
            rest = rest.slice(len(batch))
        if len(rest):
            raise SystemExit(f"{case}: too few rows")

    def time(self, case: str, job: Callable[[Any], int], prepare: Callable[[int], Any] = int) -> None:
        best, answer = best_of(job, self.options.runs, self.options.seconds, prepare)
        print(f"{case:<28}\t{best:10.4f}\t{answer}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("table", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--file", type=Path)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.3)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    source = pa.OSFile if any(case.endswith("write") for case in options.cases) else pa.memory_map
    table = pa.ipc.open_file(source(str(options.table))).read_all()
    bench = Bench(ENGINES[options.engine](table.schema), options, table)
    for case in options.cases:
        bench.run(case)


if __name__ == "__main__":
    main()
