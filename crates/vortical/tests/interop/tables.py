"""The tables under test: generated ones, those of testdata, and those of the corpus named by VORTICAL_CORPUS."""

import decimal
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from support import ROOT, load

ROWS = 20_000


def numbers() -> dict[str, pa.Array]:
    """A column for each numeric encoding."""
    rng = np.random.default_rng(1)
    outliers = rng.random(ROWS) < 0.01
    columns = {
        "constant": np.full(ROWS, 7),
        "sequence": 1_000 - 3 * np.arange(ROWS),
        "small": rng.integers(0, 100, ROWS, np.uint32),
        "offset": rng.integers(0, 1000, ROWS, np.uint64) + 2**63,
        "around_zero": np.where(outliers, rng.integers(-(10**9), 10**9, ROWS), rng.integers(-20, 20, ROWS)),
        "outliers": np.where(outliers, rng.integers(0, 2**40, ROWS), rng.integers(0, 16, ROWS)),
        "long_runs": np.repeat(rng.integers(-(2**40), 2**40, ROWS // 100), 100),
        "short_runs": np.repeat(rng.integers(-(2**60), 2**60, ROWS // 4), 4),
        "sparse": np.where(outliers, rng.integers(0, 2**50, ROWS), 3),
        "few_values": rng.choice(rng.integers(-(2**60), 2**60, 9), ROWS),
        "regimes": rng.integers(0, 50, ROWS) + np.arange(ROWS) // 4096 * 10**12,
        "climbing": rng.integers(0, 1000, ROWS).cumsum(),
        "prices": np.where(outliers, rng.normal(size=ROWS), np.round(rng.normal(0, 500, ROWS), 2)),
        "real": rng.normal(size=ROWS),
        "real32": rng.random(ROWS, np.float32),
        "special": rng.choice([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.5], ROWS),
        "whole_seconds": (rng.integers(-(10**9), 10**9, ROWS) * 10**9).astype("datetime64[ns]"),
        "days": rng.integers(-500, 20_000, ROWS).astype("datetime64[D]"),
        "flags": rng.random(ROWS) < 0.5,
        "rare_flags": outliers,
    }
    cents = [decimal.Decimal(int(value)).scaleb(-2) for value in rng.integers(-(10**6), 10**6, ROWS)]
    return {name: pa.array(values) for name, values in columns.items()} | {
        "money": pa.array(cents, pa.decimal128(30, 2))
    }


def text() -> dict[str, pa.Array]:
    """A column for each text encoding."""
    rng = np.random.default_rng(2)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyzéß東🙂"))
    words = np.array(["".join(rng.choice(letters, size)) for size in rng.integers(2, 12, 400)])
    columns = {
        "constant": ["same"] * ROWS,
        "few_values": rng.choice(words[:6], ROWS),
        "runs": np.repeat(rng.choice(words, ROWS // 200), 200),
        "codes": [f"{value:x}" for value in rng.integers(0, 2**40, ROWS)],
        "urls": [f"https://example.org/items/{value}" for value in rng.integers(0, 10**9, ROWS)],
        "sentences": [" ".join(rng.choice(words, size)) for size in rng.integers(0, 9, ROWS)],
        "noise": [rng.bytes(size) for size in rng.integers(0, 20, ROWS)],
    }
    return {name: pa.array(values) for name, values in columns.items()}


def generated(columns: Callable[[], dict[str, pa.Array]], nulls: float) -> pa.Table:
    rng = np.random.default_rng(3)
    rows = pa.array(np.arange(ROWS), mask=rng.random(ROWS) < nulls)
    return pa.table(columns()).take(rows)


GENERATED: dict[str, Callable[[], pa.Table]] = {
    f"generated_{columns.__name__}{suffix}": partial(generated, columns, nulls)
    for columns in (numbers, text)
    for suffix, nulls in (("", 0), ("_some_nulls", 0.05), ("_mostly_null", 0.97))
}

CORPUS = Path(os.environ.get("VORTICAL_CORPUS", ROOT / "testdata/corpus"))

# A name with a second dot is the same table as one writer saw it.
TABLES = GENERATED | {
    path.stem: partial(load, path) for path in sorted(CORPUS.glob("expected/*.arrow")) if "." not in path.stem
}
