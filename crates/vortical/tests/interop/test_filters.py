"""Our filters select the rows that the same WHERE selects from a DuckDB table."""

import decimal

import numpy as np
import pyarrow as pa
import pytest
import vortex as vx
from support import PRESETS, numbered, vortical, write

FILTERS = r"""
i = 5
i <> 5
5 > i
i >= -3 AND i < 7
i BETWEEN -3 AND 7
i NOT BETWEEN -3 AND 7
i BETWEEN 7 AND -3
i < 4.5
i = 4.5
i = 4.0
i > 3000000000
i IN (1, 2, 3)
i IN (1, NULL)
i NOT IN (1, 2, 3)
i NOT IN (1, NULL)
i = NULL
NOT (i = NULL)
i IS NULL
i IS NOT NULL
NOT (i > 0)
NOT (i > 0 AND flag)
NOT (i > 0 OR flag)
i > 0 OR f > 0
i IS NULL OR (i < 0 AND NOT flag)
byte < 300
byte = 300
byte > -1
byte <> -1
big > 9223372036854775807
big = 18446744073709551615
big > -1
f = 0
f = -0.0
f <> 0
f < 0
f >= 0
f = 'NaN'
f <> 'NaN'
f < 'NaN'
f > 'Infinity'
f >= 'Infinity'
f <= '-Infinity'
f > 1e308
NOT (f < 1.5)
f IN (0.1, 0, 'NaN')
f BETWEEN -0.0 AND 0.0
single = 0.1
single > 0.1
single <= 16777217
price = 12.34
price > 60.555
price BETWEEN 10 AND 20.5
money = 1.5
money = 1.505
money < 1.505
money >= -2
i = byte
i < f
f = single
money > i
text < other
flag
NOT flag
flag = false
flag IS NULL
flag IS TRUE
flag IS NOT FALSE
text = ''
text = 'apple'
text <> 'apple'
text < 'b'
text >= 'é'
text > '￿'
text = 'it''s'
text IN ('apple', '東京', 'missing')
text NOT IN ('apple', '')
text LIKE 'app%'
text NOT LIKE 'app%'
text LIKE '%le'
text LIKE '%pl%'
text LIKE '_'
text LIKE '__'
text LIKE '%'
text LIKE 'a_b'
text LIKE 'a\_b' ESCAPE '\'
text LIKE '%!%%' ESCAPE '!'
text LIKE 'a\b'
url = 'https://example.org/items/4242'
url LIKE 'https://example.org/items/12%'
url LIKE '%/1_3%'
url > 'https://example.org/items/9'
day = '1970-01-01'
day < '1969-12-25'
day BETWEEN DATE '1970-01-05' AND DATE '1970-02-01'
moment < '1970-01-01'
moment >= '1969-12-31 23:59:59.5'
moment > TIMESTAMP '1970-01-10 12:00:00'
instant < '1970-01-02 03:00:00+05:30'
instant >= '1970-01-02'
clock >= '13:30:00'
point.x = 3
point.x IS NULL
point.label = 'apple' OR point.x < 0
point IS NULL
row_number BETWEEN 8191 AND 8193 AND i IS NOT NULL
true
false
""".strip().splitlines()


@pytest.fixture(scope="module")
def table(database):
    rng = np.random.default_rng(4)
    n = 20_000

    def column(values, kind=None):
        return pa.array(values, kind).take(pa.array(rng.integers(0, len(values), n), mask=rng.random(n) < 0.1))

    floats = [0.0, -0.0, 0.1, 1.5, -2.0, 16777216.0, np.nan, -np.nan, np.inf, -np.inf]
    words = ["", "a", "apple", "Apple", "maple", "a_b", "axb", "a\\b", "50%", "it's", "é", "東京", "🙂"]
    micros = rng.integers(-(10**12), 10**12, 5000)
    point = [column(range(-5, 5)), column(words)]
    table = pa.table(
        {
            "i": column(range(-20, 20), pa.int32()),
            "byte": column(range(256), pa.uint8()),
            "big": column([0, 1, 2**63 - 1, 2**63, 2**64 - 1], pa.uint64()),
            "f": column(floats),
            "single": column(floats, pa.float32()),
            "price": column(np.arange(10_000) / 100),
            "money": column([decimal.Decimal(cents) / 100 for cents in range(-300, 300)], pa.decimal128(9, 2)),
            "flag": column([True, False]),
            "text": column(words),
            "other": column(words),
            "url": [f"https://example.org/items/{item}" for item in rng.permutation(n)],
            "day": column(range(-50, 50), pa.date32()),
            "moment": column(micros, pa.timestamp("us")),
            "instant": column(micros, pa.timestamp("us", "UTC")),
            "clock": column(rng.integers(0, 86_400 * 10**6, 500), pa.time64("us")),
            "point": pa.StructArray.from_arrays(point, ["x", "label"], mask=pa.array(rng.random(n) < 0.1)),
        }
    )
    # A table of DuckDB's own: on an Arrow table it would hand the filter to pyarrow.
    database.from_arrow(numbered(table)).create("mixed")
    return numbered(table)


@pytest.fixture(scope="module", params=[*PRESETS, "reference"])
def file(request, table, tmp_path_factory):
    path = tmp_path_factory.mktemp("filters") / "mixed.vortex"
    if request.param in PRESETS:
        return write(table, path, *PRESETS[request.param])
    vx.io.write(table, str(path))
    return path


@pytest.mark.parametrize("condition", FILTERS)
def test_filter_agrees_with_duckdb(file, database, condition):
    expected = database.sql(f"SELECT row_number FROM mixed WHERE {condition} ORDER BY 1").fetchall()
    found = vortical("select", file, "row_number", "--where", condition).split()[1:]
    assert np.array_equal([int(row) for row in found], [row for (row,) in expected])
