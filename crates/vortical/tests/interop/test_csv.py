"""CSV in, Vortex out, and both directions with the peers."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
import vortex as vx
from support import assert_same_values, read, vortical

MINUTES = 30_000
START = 1_704_067_200_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(5)
    n = 3 * MINUTES
    minutes = START + 60_000 * (np.arange(n) % MINUTES)
    return pa.table(
        {
            "symbol": np.repeat(["ADAUSDT", "BTCUSDT", "ETHUSDT"], MINUTES),
            "open_time": minutes,
            "close": np.round(40_000 + rng.normal(0, 10, n).cumsum(), 2),
            "trades": pa.array(rng.poisson(300, n), mask=rng.random(n) < 0.02),
            "time": pa.array(minutes * 1000, pa.timestamp("us", "UTC")),
            "note": pa.array(rng.choice(["NA", 'said "hi"', "a,b", "two\nlines"], n), mask=rng.random(n) < 0.5),
        }
    )


@pytest.fixture(scope="module")
def imported(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "candles.vortex"
    pyarrow.csv.write_csv(table, path.with_suffix(".csv"))
    vortical("import", path.with_suffix(".csv"), path)
    return str(path)


def test_reference_reads_an_import(table, imported):
    assert_same_values(vx.open(imported).to_arrow().read_all(), table)


def test_duckdb_reads_and_filters_an_import(table, imported, database):
    def query(condition):
        text = f"FROM read_vortex(?) WHERE {condition} ORDER BY symbol, open_time"
        return database.execute(text, [imported]).to_arrow_table()

    assert_same_values(query("true"), table)
    hour = f"symbol = 'BTCUSDT' AND open_time >= {START + 3_600_000} AND open_time < {START + 7_200_000}"
    assert_same_values(query(hour), table.slice(MINUTES + 60, 60))


@pytest.mark.parametrize("edition", ["core2025.06.0", None])
def test_we_read_the_references_file(table, edition, tmp_path):
    vx.io.write(table, str(tmp_path / "theirs.vortex"), edition=edition)
    assert_same_values(read(tmp_path / "theirs.vortex"), table)
