"""Opening, scanning and taking."""

import os
import pickle
import subprocess

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import vortical


def test_an_open_file_describes_itself_until_it_is_closed(table, path):
    with vortical.open(path) as file:
        assert (file.schema, file.num_rows, len(file), file.metadata) == (table.schema, len(table), len(table), {})
        assert "30000 rows" in repr(file)
        reader = file.scan("id")
    assert reader.read_all() == table.select(["id"])
    with pytest.raises(ValueError, match="closed"):
        file.scan()


def test_scan_projects_filters_and_limits(table, path):
    reader = vortical.open(path).scan(["word", "point.x", "id"], "small < 9 AND word LIKE 'ap%'", limit=20)
    assert isinstance(reader, pa.RecordBatchReader)
    expected = table.filter((pc.field("small") < 9) & pc.starts_with(pc.field("word"), "ap")).flatten()
    assert reader.read_all() == expected.select(["word", "point.x", "id"])[:20]
    assert vortical.read(path, [], "id < 7").shape == (7, 0)
    assert vortical.read(path, filter="id < 0") == table[:0]


def test_a_schema_casts_and_fills(path):
    file, schema = vortical.open(path), pa.schema({"absent": pa.bool_(), "id": pa.float64()})
    expected = pa.table({"absent": [None], "id": [3.0]}, schema)
    assert file.scan(filter="id = 3", schema=schema).read_all() == file.take([3], schema=schema) == expected
    assert file.scan(filter=pc.field("id") == 3.0, schema=schema).read_all() == expected
    with pytest.raises(ValueError, match="id"):
        file.scan(schema=pa.schema({"id": pa.int8()})).read_all()


@pytest.mark.parametrize(
    "kind",
    [list, tuple, iter, np.array, np.uint16, pa.array, pd.Series, pl.Series, lambda rows: pa.chunked_array([rows])],
)
def test_take_accepts_any_sequence_of_rows(kind, table, path):
    rows = [29_999, 0, 7, 7, 12_345]
    taken = vortical.open(path).take(kind(rows), ["tags", "word"])
    assert taken == table.select(["tags", "word"]).take(rows)


def test_take_of_no_rows_and_of_very_many(table, path):
    file, rows = vortical.open(path), np.random.default_rng(0).integers(len(table), size=60_000)
    assert file.take([]) == table[:0]
    assert file.take(range(3), "id")["id"].to_pylist() == [0, 1, 2]
    assert file.take(rows, "id")["id"].to_pylist() == rows.tolist()


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ([30_000], IndexError),
        ([-1], IndexError),
        ([2**70], IndexError),
        (np.array([2**63], np.uint64), IndexError),
        ([1, None], ValueError),
        ([0.5], TypeError),
        ([True], TypeError),
        (3, TypeError),
    ],
)
def test_bad_indices(rows, error, path):
    with pytest.raises(error):
        vortical.open(path).take(rows)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"columns": ["wrod"]}, ValueError, "word"),
        ({"filter": pc.field("wrod") == "a"}, ValueError, "word"),
        ({"filter": "word = apple"}, ValueError, "apple"),
        ({"filter": "id <"}, ValueError, None),
        ({"filter": pc.field("id") == "a"}, pa.ArrowException, None),
        ({"filter": 5}, TypeError, "SQL"),
        ({"limit": -1}, ValueError, "limit"),
    ],
)
def test_bad_scans_fail_before_the_first_batch(arguments, error, message, path):
    with pytest.raises(error, match=message):
        vortical.open(path).scan(**arguments)


def test_missing_and_foreign_files(parquet, path, out):
    with pytest.raises(FileNotFoundError, match=out.name):
        vortical.open(out)
    with pytest.raises(vortical.CorruptFileError, match="Parquet"):
        vortical.open(parquet)
    for content in b"", path.read_bytes()[:-9]:
        out.write_bytes(content)
        with pytest.raises(vortical.CorruptFileError, match=out.name):
            vortical.read(out)


def test_damage_is_reported_by_every_way_of_reading(out):
    vortical.write({"noise": np.random.default_rng(0).random(10_000)}, out)
    content = bytearray(out.read_bytes())
    content[len(content) // 2] ^= 1
    out.write_bytes(content)
    file = vortical.open(out)
    for read in file.scan, lambda: file.scan(filter=pc.field("noise") > 0):
        with pytest.raises(vortical.CorruptFileError, match="noise"):
            read().read_all()
    with pytest.raises(vortical.CorruptFileError, match="noise"):
        file.take(range(10_000))
    with pytest.raises(pa.ArrowException, match="noise"):
        pa.table(file)


def test_directories_patterns_and_lists_read_as_one_table(tmp_path):
    for year, columns in (2023, {"a": [1], "b": ["x"]}), (2024, {"a": [2]}):
        (tmp_path / f"year={year}").mkdir()
        vortical.write(columns, tmp_path / f"year={year}" / "part.vortex", metadata={"same": "1", "year": str(year)})
    for where in tmp_path, f"{tmp_path}/*/*.vortex", sorted(tmp_path.glob("*/*")):
        file = vortical.open(where)
        assert file.scan().read_all().to_pydict() == {"a": [1, 2], "b": ["x", None], "year": [2023, 2024]}
        assert file.metadata == {"same": b"1"}
    assert vortical.read(tmp_path, "a", "year = 2024").to_pydict() == {"a": [2]}
    assert vortical.scan_polars(tmp_path).filter(year=2023).collect().rows() == [(1, "x", 2023)]


def test_duckdb_queries_an_open_file_as_it_does_parquet(path, parquet):
    file = vortical.open(path)  # noqa: F841
    query = "SELECT word, count(*), sum(price), max(day) FROM {} WHERE small > 9 GROUP BY ALL ORDER BY ALL"
    for _ in range(2):
        assert duckdb.sql(query.format("file")).fetchall() == duckdb.sql(query.format(f"'{parquet}'")).fetchall()
    assert duckdb.sql("SELECT count(*) FROM file a JOIN file b USING (id)").fetchone() == (30_000,)


@pytest.mark.skipif("VORTICAL_S3_BIN" not in os.environ, reason="needs the S3 server that `cargo xtask test` builds")
def test_an_object_store_is_written_and_read(table):
    table = table.select(["id", "word"])
    with subprocess.Popen(os.environ["VORTICAL_S3_BIN"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        options = dict(pair.split("=", 1) for pair in server.stdout.readline().decode().split())
        vortical.write(table, "s3://data/folder/table.vortex", storage_options=options)
        assert vortical.read("s3://data/folder/", storage_options=options) == table
        file = pickle.loads(pickle.dumps(vortical.open("s3://data/folder/table.vortex", storage_options=options)))
        assert file.take([9, 3]) == table.take([9, 3])
        with pytest.raises(FileNotFoundError):
            vortical.open("s3://data/absent.vortex", storage_options=options)
