"""What can be written, with which options, and what a failure leaves behind."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vortical

SMALL = pa.table({"a": [1, 2, None], "b": ["x", None, "z"]})


@pytest.mark.parametrize(
    "data",
    [
        lambda: SMALL,
        lambda: SMALL.to_batches()[0],
        lambda: SMALL.to_reader(1),
        lambda: SMALL.to_batches(2),
        lambda: (SMALL.slice(row, 1) for row in range(3)),
        lambda: SMALL.to_pydict(),
        lambda: SMALL.to_pandas(types_mapper=pd.ArrowDtype),
        lambda: pl.DataFrame(SMALL),
        lambda: pl.DataFrame(SMALL).lazy().collect_batches(),
    ],
)
def test_every_kind_of_table_is_accepted(data, out):
    vortical.write(data(), out)
    assert vortical.read(str(out)).to_pydict() == SMALL.to_pydict()


COLUMNS = {
    "null": pa.nulls(4),
    "half": pa.array(np.arange(4, dtype=np.float16)),
    "large": pa.array(["a", None, "", "d"], pa.large_string()),
    "view": pa.array(["a", None, "longer than twelve bytes", "d"], pa.string_view()),
    "fixed": pa.array([b"ab", None, b"cd", b"ef"], pa.binary(2)),
    "decimal": pa.array([Decimal("1.5"), None, Decimal(-7), Decimal(0)], pa.decimal256(50, 3)),
    "duration": pa.array([dt.timedelta(1), None, dt.timedelta(0), dt.timedelta(-3)]),
    "ordered": pa.DictionaryArray.from_arrays([2, None, 0, 0], ["z", "unused", "a"], ordered=True),
    "runs": pa.RunEndEncodedArray.from_arrays([3, 4], ["a", None]),
    "struct": pa.array([{"a": {"b": 1}}, None, {"a": None}, {"a": {"b": 4}}]),
    "list": pa.array([[["a"]], None, [[], None], [["b", "c"]]]),
    "vector": pa.array([[1, 2], None, [3, 4], [5, 6]], pa.list_(pa.float32(), 2)),
    "pairs": pa.array([[{"a": row}, None] for row in range(4)], pa.list_(pa.struct({"a": pa.int8()}), 2)),
    "map": pa.array([[("a", 1)], None, [], [("b", None)]], pa.map_(pa.string(), pa.int8())),
    "uuid": pa.array([uuid.UUID(int=row).bytes for row in range(4)], pa.uuid()),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("rows", [slice(0, 4), slice(1, 3), slice(2, 2)], ids=str)
def test_types_and_metadata_come_back_exactly(name, rows, out):
    schema = pa.schema([pa.field(name, COLUMNS[name].type, metadata={"unit": "m"})], metadata={"from": "test"})
    table = pa.table([COLUMNS[name][rows]], schema=schema)
    vortical.write(table, out)
    for back in vortical.read(out), pa.table(vortical.open(out)):
        back.validate(full=True)
        assert back.schema.equals(schema, check_metadata=True)
        assert back.equals(table)


def test_a_sorted_map_stays_sorted(out):
    table = pa.table({"maps": pa.array([[[("a", 1)]]], pa.list_(pa.map_(pa.string(), pa.int8(), keys_sorted=True)))})
    vortical.write(table, out)
    assert vortical.read(out) == table


def test_a_pandas_frame_comes_back_equal_and_as_from_parquet(out):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["s", "l", None], categories=["s", "m", "l"], ordered=True),
            "count": pd.array([2**53 + 1, None, -(2**63)], dtype="Int64"),
            "unsigned": pd.array([2**64 - 1, 0, None], dtype="UInt64"),
            "name": ["a", None, "c"],
            "ratio": [0.5, np.nan, -0.0],
        },
        index=pd.DatetimeIndex(["2024-03-01", "1960-01-01", "2024-01-01"], tz="Asia/Tokyo", name="when"),
    )
    for written in frame, frame.reset_index(), frame.set_index("name", append=True):
        vortical.write(written, out)
        pd.testing.assert_frame_equal(vortical.read(out).to_pandas(), written)
        written.to_parquet(out.with_suffix(".parquet"))
        pd.testing.assert_frame_equal(vortical.read(out).to_pandas(), pd.read_parquet(out.with_suffix(".parquet")))


def test_a_polars_frame_comes_back_equal(out):
    frame = pl.DataFrame(
        {
            "size": pl.Series(["l", None, "s"], dtype=pl.Enum(["s", "m", "l"])),
            "label": pl.Series(["x", "y", None], dtype=pl.Categorical),
            "nothing": [None] * 3,
            "nested": [[{"a": "b"}], None, []],
        }
    )
    vortical.write(frame, out)
    for back in pl.DataFrame(vortical.read(out)), vortical.scan_polars(out).collect():
        assert back.schema == frame.schema and back.equals(frame)


def test_options_change_the_file_but_not_the_table(out):
    rng = np.random.default_rng(0)
    table = pa.table({"walk": rng.integers(-3, 4, 20_000).cumsum(), "word": rng.choice(["a", "b"], 20_000)})

    def written(**options):
        vortical.write(table, out, **options)
        assert vortical.read(out) == table
        return out.read_bytes()

    default = written()
    assert written(threads=1) == default
    assert len(written(compact=True)) < len(default) and len(written(compact=["walk"])) < len(default)
    assert len(written(checksums=False)) < len(default) < len(written(candidates={"walk": "constant"}))
    assert len(written(cascade_depth=0)) > table.nbytes / 2
    assert b"vortex.zoned" not in written(edition="core2025.05.0", global_dict=False)


def test_metadata_is_kept(out):
    vortical.write(SMALL, out, metadata={"text": "é", "bytes": b"\0\xff"})
    assert vortical.open(out).metadata == {"text": "é".encode(), "bytes": b"\0\xff"}


@pytest.mark.parametrize(
    "options",
    [{"edition": "next"}, {"compact": "c"}, {"candidates": {"a": ["gzip"]}}, {"cascade_depth": -1}, {"threads": -1}],
)
def test_a_bad_option_is_a_value_error(options, out):
    with pytest.raises(ValueError):
        vortical.write(SMALL, out, **options)
    assert not any(out.parent.iterdir())


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ("table.vortex", TypeError),
        ([1, 2], TypeError),
        ([], ValueError),
        ([SMALL, SMALL.rename_columns(["b", "a"])], ValueError),
        ([SMALL, pa.table({"a": [0.5], "b": ["x"]})], ValueError),
        (SMALL.rename_columns(["a", "a"]), ValueError),
    ],
)
def test_bad_data_is_refused(data, error, out):
    with pytest.raises(error):
        vortical.write(data, out)
    assert not any(out.parent.iterdir())


def test_a_failing_source_raises_its_own_error_and_leaves_the_old_file(out):
    def batches():
        yield pa.record_batch({"a": np.arange(600_000)})
        raise ZeroDivisionError

    vortical.write(SMALL, out)
    with pytest.raises(ZeroDivisionError):
        vortical.write(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()), out)
    assert list(out.parent.iterdir()) == [out] and vortical.read(out) == SMALL


def test_a_missing_directory_is_named(out):
    with pytest.raises(FileNotFoundError, match="absent"):
        vortical.write(SMALL, out.parent / "absent" / "out.vortex")


def test_a_file_can_be_rewritten_from_itself(out):
    vortical.write(SMALL, out)
    vortical.write(vortical.open(out), out, compact=True)
    pq.write_table(vortical.read(out), out.with_suffix(".parquet"))
    assert pq.read_table(out.with_suffix(".parquet")) == SMALL
