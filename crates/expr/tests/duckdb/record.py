"""Writes table.arrow, and after each filter in answers.txt the rows that DuckDB selects from it."""

from pathlib import Path

import duckdb
import pyarrow as pa

COLUMNS = {
    "i INTEGER": ["5", "-7", "60", "61", None, "2147483647"],
    "u UTINYINT": ["5", "255", "0", None, "44", "61"],
    "big UBIGINT": ["18446744073709551615", "9007199254740993", "0", "5", None, "9223372036854775808"],
    "f FLOAT": ["0.1", "-0.0", "nan", "inf", "16777216", None],
    "d DOUBLE": ["0.1", "0.0", "-nan", "-inf", None, "nan"],
    "price DECIMAL(9,2)": ["5.00", "-7.01", "1.10", None, "0", "9999999.99"],
    "ok BOOLEAN": ["true", "false", None, "true", "false", None],
    "s VARCHAR": ["apple", "", "50%", "a\\b", None, "é🦀"],
    "t VARCHAR": ["apple", "b", None, "A_B", "it's", "z"],
    "bin BLOB": ["\\xCA\\xFE", "", "ab", None, "\\x00", "\\xFF"],
    "day DATE": ["2024-01-31", "1969-12-31", "9999-12-31", None, "2024-02-01", "0001-01-01"],
    "ts TIMESTAMP": [
        "2024-01-31",
        "1969-12-31 23:59:59.5",
        None,
        "2024-01-31 13:05",
        "2024-01-31 13:05:00.000001",
        None,
    ],
    "zoned TIMESTAMPTZ": [
        "2024-01-31 00:00:00+00",
        None,
        "2024-01-31 12:05:00+00",
        "2024-01-31 13:05:00+00",
        None,
        None,
    ],
    "clock TIME": ["00:00", "13:05", "13:05:00.25", None, "23:59:59", "09:00"],
    "id UUID": ["123e4567-e89b-12d3-a456-426614174000", "ffffffff-0000-0000-0000-000000000000"] + [None] * 4,
    "p STRUCT(x INTEGER, q STRUCT(y VARCHAR))": ["{x: 1, q: {y: a}}", None, "{x: 3, q: NULL}", "{x: NULL, q: {y: b}}"]
    + [None] * 2,
    '"interval" VARCHAR': ["1m", "1h", None, "1m", "1d", "1h"],
}

here = Path(__file__).parent
database = duckdb.connect()
database.execute(f"SET timezone = 'UTC'; CREATE TABLE sample ({', '.join(COLUMNS)})")
database.executemany(
    f"INSERT INTO sample VALUES ({', '.join('?' * len(COLUMNS))})", list(zip(*COLUMNS.values(), strict=True))
)
table = database.sql("FROM sample").to_arrow_table()
ids = pa.array([row[0] for row in database.sql("SELECT id FROM sample").fetchall()], pa.uuid())
table = table.set_column(table.column_names.index("id"), "id", ids)
with pa.ipc.new_file(here / "table.arrow", table.schema) as writer:
    writer.write_table(table)

answers = ""
for line in (here / "answers.txt").read_text().splitlines():
    condition = line.split(" =>")[0]
    rows = database.sql(f"SELECT rowid FROM sample WHERE {condition} ORDER BY 1").fetchall()
    answers += " ".join([condition, "=>", *(str(row) for (row,) in rows)]) + "\n"
(here / "answers.txt").write_text(answers)
