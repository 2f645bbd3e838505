"""Every table that we write comes back from us, from the reference and from DuckDB, whole and filtered."""

import operator
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import vortex as vx
import vortex.expr as ve
from support import PRESETS, ROOT, assert_same_values, bits, numbered, read, vortical, write
from tables import GENERATED, TABLES

COMPARISONS = {"=": (operator.eq, pc.equal), "<": (operator.lt, pc.less), ">=": (operator.ge, pc.greater_equal)}


@pytest.fixture(scope="module", params=TABLES)
def table(request):
    return TABLES[request.param]()


@pytest.fixture(params=PRESETS)
def written(request, tmp_path):
    return lambda table: str(write(table, tmp_path / "table.vortex", *PRESETS[request.param]))


def sort_keys(column: pa.Array) -> pa.Array:
    """Values that Arrow compares the way the reference compares the column: floats by total order."""
    if pa.types.is_floating(column.type):
        signed = bits(column)
        return pc.if_else(pc.less(signed, 0), pc.bit_wise_xor(signed, 2 ** (column.type.bit_width - 1) - 1), signed)
    if pa.types.is_decimal(column.type):
        return column.view((pa.decimal128 if column.type.bit_width == 128 else pa.decimal256)(column.type.precision))
    return bits(column) if pa.types.is_temporal(column.type) else column


def comparable_columns(table: pa.Table) -> Iterator[tuple[str, pa.Array, list[int]]]:
    """Each flat column's name and keys, and the rows of its least, a middle and its greatest value."""
    for field, column in zip(table.schema, table.columns, strict=True):
        if not pa.types.is_nested(field.type) and not isinstance(field.type, pa.BaseExtensionType):
            keys = sort_keys(column.combine_chunks())
            order = pc.sort_indices(keys)[: len(keys) - keys.null_count].to_pylist()
            yield field.name, keys, sorted({order[index] for index in (0, len(order) // 2, -1)}) if order else []


def patterns(value: str) -> list[str]:
    plain = re.sub(r"[%_\\\n]", "", value)
    return [f"{plain[:3]}%", f"%{plain[2:6]}%", f"%{plain[-2:]}", f"_{plain[1:2]}%"]


def assert_rows(found: pa.Table, passing: pa.Array, *context: object) -> None:
    assert np.array_equal(found["row_number"], np.flatnonzero(passing.fill_null(False))), context


def test_whole_table(table, written, tmp_path):
    path = written(table)
    ours = read(tmp_path / "table.vortex")
    assert ours.schema.equals(table.schema, check_metadata=True)
    assert_same_values(ours, table)
    assert_same_values(vx.open(path).to_arrow().read_all(), table)


def test_reference_filters(table, written):
    file = vx.open(written(numbered(table)))

    def rows(predicate):
        return file.to_arrow(["row_number"], expr=predicate).read_all()

    for name, keys, samples in comparable_columns(table):
        column = ve.column(name)
        assert_rows(rows(ve.is_null(column)), keys.is_null(), name, "IS NULL")
        for row in samples:
            stored = file.to_arrow([name], indices=vx.array([row])).read_all()[name].combine_chunks()
            literal = vx.array(stored).scalar_at(0)
            for symbol, (theirs, plain) in COMPARISONS.items():
                assert_rows(rows(theirs(column, literal)), plain(keys, keys[row]), name, symbol, stored[0])
            for pattern in patterns(keys[row].as_py()) if keys.type == pa.string() else []:
                assert_rows(rows(ve.like(column, pattern)), pc.match_like(keys, pattern), name, "LIKE", pattern)


def duckdb_reads(kind: pa.DataType) -> bool:
    if pa.types.is_nested(kind):
        return kind.num_fields > 0 and all(duckdb_reads(kind.field(index).type) for index in range(kind.num_fields))
    if pa.types.is_decimal(kind):
        return kind.precision <= 38 and kind.scale >= 0
    if pa.types.is_timestamp(kind):
        return kind.tz is None or kind == pa.timestamp("us", "UTC")
    return kind not in (pa.float16(), pa.date64(), pa.time32("s"), pa.time32("ms"))


def test_duckdb(table, written, database):
    table = table.select([index for index, kind in enumerate(table.schema.types) if duckdb_reads(kind)])
    table = table.rename_columns([f"c{index}" for index in range(table.num_columns)])
    path = written(numbered(table))

    def query(columns, condition="true", *values):
        text = f"SELECT {columns} FROM read_vortex(?) WHERE {condition} ORDER BY row_number"
        return database.execute(text, [path, *values]).to_arrow_table()

    assert_same_values(query("*"), numbered(table))
    for name, keys, samples in comparable_columns(table):
        assert_rows(query("row_number", f"{name} IS NULL"), keys.is_null(), name, "IS NULL")
        # DuckDB orders floats its own way, and Python has no nanoseconds.
        if not pa.types.is_floating(table[name].type) and getattr(table[name].type, "unit", "") != "ns":
            stored = keys if pa.types.is_duration(table[name].type) else table[name]
            for row in samples:
                for symbol, (_, plain) in COMPARISONS.items():
                    found = query("row_number", f"{name} {symbol} ?", stored[row].as_py())
                    assert_rows(found, plain(keys, keys[row]), name, symbol, stored[row])


def test_generated_tables_use_every_encoding(tmp_path):
    files = [
        write(table(), tmp_path / f"{name}_{preset}.vortex", *options)
        for name, table in GENERATED.items()
        for preset, options in PRESETS.items()
    ]
    used = set(re.findall(r"\w+", "".join(vortical("inspect", file) for file in files)))
    wanted = "alp alprd bitpacked constant datetimeparts decimal_byte_parts dict for fsst onpair pco rle runend"
    assert {*wanted.split(), "sequence", "sparse", "zigzag", "zstd"} <= used


@pytest.mark.parametrize("path", sorted(ROOT.glob("testdata/golden/*/*.vortex")), ids=lambda path: path.name)
def test_reference_reads_golden_files(path, tmp_path):
    copy = tmp_path / path.name
    copy.write_bytes(path.read_bytes())
    assert_same_values(vx.open(str(copy)).to_arrow().read_all(), read(copy))
