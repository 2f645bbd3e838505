"""Tables that several test modules use."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vortical

ROWS = 30_000


@pytest.fixture(scope="session")
def table():
    """Columns of the common types, with nulls, NaNs, both zeros, and several zones to prune."""
    rng = np.random.default_rng(1)

    def pick(values, kind):
        return pa.array(values, kind).take(pa.array(rng.integers(len(values), size=ROWS), mask=rng.random(ROWS) < 0.1))

    floats = [-1.5, -0.0, 0.0, 0.1, 2.0, 1e30, float("inf"), float("nan")]
    words = ["", "apple", "Apple", "apricot", "50%", "500", "a_b", "a\\b", "żółw", "🦀"]
    days = [dt.date(1969, 12, 31), dt.date(2020, 1, 1), dt.date(2024, 2, 29)]
    return pa.table(
        {
            "id": np.arange(ROWS),
            "small": pick(range(256), pa.uint8()),
            "big": pick([-(2**63), -1, 2**53, 2**53 + 1], pa.int64()),
            "single": pick(floats, pa.float32()),
            "double": pick(floats, pa.float64()),
            "word": pick(words, pa.string()),
            "flag": pick([True, False], pa.bool_()),
            "day": pick(days, pa.date32()),
            "moment": pick([-1, 0, 1, 1_700_000_000_000], pa.timestamp("ms", "Europe/Paris")),
            "price": pick([Decimal("-0.01"), Decimal("1.50"), Decimal("1.51")], pa.decimal128(10, 2)),
            "kind": pick(["low", "high", "medium"], pa.string()).dictionary_encode(),
            "point": pick([{"x": 1, "y": None}, {"x": 2, "y": "b"}], None),
            "tags": pick([[], [1], [2, None]], None),
        }
    )


@pytest.fixture(scope="session")
def path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "table.vortex"
    vortical.write(table, path)
    return path


@pytest.fixture(scope="session")
def parquet(table, path):
    pq.write_table(table, path.with_suffix(".parquet"))
    return path.with_suffix(".parquet")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.vortex"
