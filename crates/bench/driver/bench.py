"""Times Vortical beside the reference crate, the reference wheel and Parquet, and checks every answer."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import duckdb_extensions
import pyarrow as pa
import report
import resources
import tables
from engines import best_of
from report import Measurement, Results
from workloads import queries

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
CPU = Path("/proc/cpuinfo")

# The engine cases behind each workload. Those from `exchange` on need more than a list of cases.
WORKLOADS = {
    "write": ["write"],
    "scan": ["scan"],
    "filter": ["filter"],
    "take": ["take-1", "take-100"],
    "compact": ["compact-write", "compact-scan"],
    "memory": ["load", "plain"],
    "bulk-take": ["take-10000", "take-1000000"],
    "exchange": ["scan"],
    "one-thread": [],
    "cpu-level": ["scan"],
    "cli": [],
    "python": [],
    "sql": ["scan", "filter"],
}
# Workloads with tables of their own.
APART = ["resources", "tpch"]
QUICK = ["write", "scan", "filter", "take"]
REFERENCES = ["crate", "wheel"]


def cpu_level() -> str:
    flags = CPU.read_text().split()
    return "avx512" if "avx512vl" in flags else "avx2" if "avx2" in flags else "baseline"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", CPU.read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, level {cpu_level()}"


def build(manifest: Path, binary: str, packages: Sequence[str], native: bool = False) -> Path:
    target = TARGET / "native" if native else TARGET
    flags = {"RUSTFLAGS": "-C target-cpu=native"} if native else {}
    command = ["cargo", "build", "--release", f"--manifest-path={manifest}", f"--target-dir={target}", "--bin", binary]
    subprocess.run([*command, *(f"--package={name}" for name in packages)], env=os.environ | flags, check=True)
    return target / "release" / binary


def build_peer(binary: str) -> Path:
    """Naming both packages gives them one set of features, so what they share is compiled once."""
    return build(BENCH / "Cargo.toml", binary, ["reference", "sql"], native=True)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Run:
    """The measurements of one table."""

    programs: dict[str, Sequence[str | Path]]
    table: Path
    folder: Path
    results: dict[tuple[str, str], Measurement] = field(default_factory=dict)

    def engine(self, engine: str, cases: list[str], variant: str = "", wrapper: Sequence[str] = ()) -> None:
        self.record(engine, output_of(*wrapper, *self.programs[engine], self.table, self.folder, *cases), variant)

    def record(self, engine: str, output: str, variant: str = "") -> None:
        for line in output.splitlines():
            case, ms, answer = line.split("\t")
            self.results[engine, variant + case.strip()] = Measurement(float(ms), int(answer))

    def file(self, engine: str) -> Path:
        return self.folder / f"{self.table.stem}.{engine}.vortex"

    def measure(self, workloads: list[str]) -> None:
        # Every read needs a file, so the write always comes first.
        cases = list(dict.fromkeys(["write", *(case for workload in workloads for case in WORKLOADS[workload])]))
        rows = pa.ipc.open_file(pa.memory_map(str(self.table))).read_all().num_rows
        cases = [case for case in cases if case not in WORKLOADS["bulk-take"] or int(case.split("-")[1]) < rows]
        for engine in ["ours", *REFERENCES]:
            self.engine(engine, [*cases, "--check"])
        common = [case for case in cases if case in ("write", "scan", "filter", "take-1", "take-100")]
        # Parquet is there for orientation, and too slow on the largest tables to repeat.
        self.engine("parquet", [*common, "--runs", "1" if rows > 2_000_000 else "5"])
        if "python" in workloads:
            self.engine("python", [*common, "--check"])
        if "exchange" in workloads:
            self.engine("ours", ["scan", "--check", "--file", str(self.file("wheel"))], report.FOREIGN)
            for engine in REFERENCES:
                self.engine(engine, ["scan", "--check", "--file", str(self.file("ours"))], report.FOREIGN)
                # A process that has just written a file scans faster, so its own file gets a new process too.
                self.engine(engine, ["scan", "--check"], report.OWN)
        if "cpu-level" in workloads:
            for level in report.LEVELS[: report.LEVELS.index(cpu_level())]:
                self.engine("ours", ["write", "scan", "--check"], f"{level} ", ["env", f"VORTICAL_CPU={level}"])
        if "one-thread" in workloads:
            core = str(min(os.sched_getaffinity(0)))
            for engine in ["ours", *REFERENCES]:
                self.engine(engine, ["write", "scan"], report.ONE_THREAD, ["taskset", "--cpu-list", core])
        if "cli" in workloads:
            self.command_line()
        if "sql" in workloads:
            self.sql()

    def sql(self) -> None:
        """The scan and the filters in DataFusion, which must find the rows that the checked library calls found."""
        cases = {"scan": "SELECT * FROM t"}
        for query in queries(self.table.stem):
            columns = ", ".join(f'"{column}"' for column in query.columns)
            cases[f"filter: {query.name}"] = f"SELECT {columns} FROM t WHERE {query.sql()}"
        for engine, writer in (("vortical", "ours"), ("vortex-datafusion", "crate")):
            words = (word for case in cases.items() for word in case)
            self.record(engine, output_of(*self.programs["sql"], "file", engine, self.file(writer), *words))
            if any(self.results[engine, case].answer != self.results["ours", case].answer for case in cases):
                raise SystemExit(f"{engine} returns the wrong number of rows")

    def command_line(self) -> None:
        """Whole `vortical` processes, beside the same work in a DuckDB that is already running."""
        database = duckdb.connect()
        database.load_extension("vortex")
        imported, selected = self.folder / "imported.vortex", self.folder / "selected.csv"

        def ours(case: str, *arguments: str | Path) -> None:
            def job(_: None) -> int:
                with selected.open("w") as output:
                    done = subprocess.run([*self.programs["cli"], *arguments], stdout=output, stderr=subprocess.PIPE)
                if done.returncode:
                    raise SystemExit(done.stderr.decode())
                return selected.stat().st_size

            self.results["cli", case] = Measurement(*best_of(job, 5, 0.3, lambda _: imported.unlink(missing_ok=True)))

        def theirs(case: str, query: str, source: Path, output: Path) -> None:
            def job(_: int) -> int:
                copy = f"COPY ({query}) TO $output (FORMAT {output.suffix[1:]})"
                return int(database.execute(copy, {"source": str(source), "output": str(output)}).fetchall()[0][0])

            self.results["duckdb", case] = Measurement(*best_of(job, 5, 0.3))

        csv = self.table.with_suffix(".csv")
        if csv.exists():
            ours("import CSV", "import", csv, imported)
            theirs("import CSV", "FROM read_csv($source, nullstr = ['', 'NA'])", csv, imported)
        ours("import Arrow", "import", self.table, imported)
        # DuckDB opens no file that has a zoned timestamp in seconds.
        if pa.timestamp("s", "UTC") in pa.ipc.open_file(self.table).schema.types:
            return
        if csv.exists():
            exported = self.folder / "exported.csv"
            ours("export CSV", "export", self.file("ours"), exported)
            theirs("export CSV", "FROM read_vortex($source)", self.file("ours"), exported)
        for query in queries(self.table.stem):
            case = f"select: {query.name}"
            ours(case, "select", self.file("ours"), *query.columns, "--where", query.sql())
            lines = selected.read_bytes()
            select = f"SELECT {', '.join(query.columns)} FROM read_vortex($source) WHERE {query.sql()}"
            theirs(case, select, self.file("ours"), selected)
            if lines.count(b"\n") != selected.read_bytes().count(b"\n"):
                raise SystemExit(f"{case}: vortical and DuckDB print different numbers of lines")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    for flag, known in (("--tables", [*tables.MAIN, *tables.ADDED]), ("--workloads", [*WORKLOADS, *APART])):
        parser.add_argument(flag, nargs="+", choices=known, metavar="NAME", help=f"any of: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="only write, scan, filter and take, on three tables")
    parser.add_argument("--data", type=Path, default=TARGET / "tables", help="where the tables are kept")
    parser.add_argument("--output", type=Path, default=TARGET / "bench", help="where report and chart go")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    names = options.tables or (["klines", "flights", "cities"] if options.quick else [*tables.MAIN, *tables.ADDED])
    workloads = options.workloads or (QUICK if options.quick else [*WORKLOADS, *APART])
    per_table = [workload for workload in workloads if workload in WORKLOADS]

    programs: dict[str, Sequence[str | Path]] = {
        name: [sys.executable, BENCH / "driver/engines.py", name] for name in ("wheel", "parquet", "python")
    }
    programs["ours"] = [build(BENCH / "Cargo.toml", "ours", ["ours"])]
    programs["crate"] = [build_peer("reference")]
    if {"sql", "tpch"} & {*workloads}:
        programs["sql"] = [build_peer("sql")]
    if {"cli", "resources"} & {*workloads}:
        programs["cli"] = [build(ROOT / "Cargo.toml", "vortical", ["vortical-cli"])]
        duckdb_extensions.import_extension("vortex")
    if "python" in workloads:
        develop = [sys.executable, "-m", "maturin", "develop", "--release"]
        subprocess.run(develop, cwd=ROOT / "crates/python", env=os.environ | {"VIRTUAL_ENV": sys.prefix}, check=True)

    results: Results = {}
    options.output.mkdir(parents=True, exist_ok=True)
    saved = options.output / "report.md"
    text = head = f"Hardware: {hardware()}.\n\n"
    for name in names if per_table else []:
        print(f"timing {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            run = Run(programs, tables.ensure(name, options.data), Path(folder))
            run.measure(per_table)
        # Saving after each table keeps what an interrupted run has measured.
        results[name] = run.results
        saved.write_text(text := head + report.markdown(results))
        (options.output / "benchmarks.svg").write_text(report.chart(results))
    if "resources" in workloads:
        klines = tables.ensure("klines", options.data)
        saved.write_text(text := text + resources.markdown(programs["cli"][0], programs["ours"][0], klines))
    if "tpch" in workloads:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            saved.write_text(text := f"{text}## TPC-H\n\n{output_of(*programs['sql'], 'tpch', folder)}")
    print(text, f"Saved in {options.output}", sep="\n")


if __name__ == "__main__":
    main()
