"""Running the CLI, and comparing tables across libraries that give them different Arrow types."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ROOT = Path(__file__).resolve().parents[4]
PROGRAM = os.environ.get("VORTICAL_BIN", ROOT / "target/debug/vortical")
PRESETS = {"default": [], "compact": ["--compact"]}


class Refused(Exception):
    """The CLI failed with this message."""


def vortical(*arguments: str | Path) -> str:
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise Refused(done.stderr)
    return done.stdout


def load(path: Path) -> pa.Table:
    return pa.ipc.open_file(path).read_all()


def write(table: pa.Table, path: Path, *options: str) -> Path:
    """Writes a Vortex file with Vortical."""
    source = path.with_suffix(".source.arrow")
    with pa.ipc.new_file(source, table.schema) as writer:
        writer.write_table(table)
    vortical("import", source, path, *options)
    return path


def read(path: Path) -> pa.Table:
    """Reads a Vortex file with Vortical."""
    vortical("export", path, path.with_suffix(".exported.arrow"))
    return load(path.with_suffix(".exported.arrow"))


def numbered(table: pa.Table) -> pa.Table:
    return table.append_column("row_number", pa.array(np.arange(len(table))))


def bits(array: pa.Array) -> pa.Array:
    return array.view(pa.type_for_alias(f"int{array.type.bit_width}"))


def storage(array: pa.Array) -> list:
    """The values as Vortex stores them: floats by their bits, times as ticks, structs as tuples, maps as lists."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return storage(array.storage)
    if pa.types.is_floating(kind) or pa.types.is_temporal(kind):
        return bits(array).to_pylist()
    if pa.types.is_struct(kind):
        fields = [storage(field) for field in array.flatten()]
        rows = [tuple(field[row] for field in fields) for row in range(len(array))]
    elif pa.types.is_map(kind):
        return storage(array.view(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    elif pa.types.is_nested(kind):
        items, ends = storage(array.flatten()), np.cumsum(pc.list_value_length(array).fill_null(0)).tolist()
        rows = [items[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        if kind.value_type == pa.uint8():  # the storage of a UUID
            rows = [row if None in row else bytes(row) for row in rows]
    else:
        return array.to_pylist()
    return [row if valid else None for row, valid in zip(rows, array.is_valid().to_pylist(), strict=True)]


def assert_same_values(actual: pa.Table, expected: pa.Table) -> None:
    assert actual.shape == expected.shape
    for name, *columns in zip(expected.column_names, actual.columns, expected.columns, strict=True):
        found, wanted = ([value for chunk in column.chunks for value in storage(chunk)] for column in columns)
        if found != wanted:
            row = next(row for row in range(len(wanted)) if found[row] != wanted[row])
            raise AssertionError(f"column {name!r}, row {row}: {found[row]!r}, not {wanted[row]!r}")
