"""Writing a file."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping

import pyarrow as pa

from . import _native
from ._arguments import Location, StorageOptions, count, location, names, storage
from ._file import File


def write(
    data: object,
    path: Location,
    *,
    compact: bool | str | Iterable[str] = False,
    cascade_depth: int = 3,
    candidates: Mapping[str, str | Iterable[str]] | None = None,
    global_dict: bool = True,
    edition: str | None = None,
    checksums: bool = True,
    threads: int | None = None,
    metadata: Mapping[str, str | bytes] | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Writes a table as a Vortex file, which appears, or replaces the old one, only when it is complete.

    Args:
        data: Anything with `__arrow_c_stream__`, such as a pyarrow table, batch or reader or a pandas or Polars
            frame; a dict of columns; or an iterable of any of those, which is written as it is consumed.
        path: A local path or an object store URL.
        compact: Also try pco and zstd, for all columns or the named ones. The file is smaller and slower.
        cascade_depth: How many encodings may be stacked; 0 is no compression.
        candidates: The only encodings to try for some columns, such as `{"price": ["alp", "for", "bitpacked"]}`.
        global_dict: Whether the chunks of a column may share one dictionary.
        edition: Use only what this edition's first reader knows. The default is the newest that DuckDB reads.
        checksums: Whether to store checksums.
        threads: How many threads compress; by default one per core. The file is the same for any number.
        metadata: Pairs for `File.metadata`. Text is stored as UTF-8.
        storage_options: Settings and credentials for an object store, which override those in the environment.
    """
    pairs = {key: value.encode() if isinstance(value, str) else value for key, value in (metadata or {}).items()}
    options: dict[str, object] = {
        "compact": compact is True,
        "compact_columns": [] if isinstance(compact, bool) else names(compact),
        "cascade_depth": count("cascade_depth", cascade_depth),
        "candidates": {column: names(encodings) for column, encodings in (candidates or {}).items()},
        "global_dict": global_dict,
        "edition": edition,
        "checksums": checksums,
        "threads": count("threads", threads),
        "metadata": pairs,
        "storage_options": storage(storage_options),
    }
    if _is_table(data):
        first, others = _reader(data), iter(())
    elif isinstance(data, Iterable) and not isinstance(data, str | bytes):
        others = map(_reader, data)
        if (first := next(others, None)) is None:
            raise ValueError("there is nothing to write, not even a schema; pass an empty table instead")
    else:
        raise TypeError(f"cannot write a {type(data).__name__}; the data comes first, then the path")
    _native.write(itertools.chain(first, itertools.chain.from_iterable(others)), first.schema, location(path), options)


def _is_table(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or isinstance(data, dict) or type(data).__name__ == "DataFrame"


def _reader(data: object) -> pa.RecordBatchReader:
    if not _is_table(data):
        raise TypeError(f"expected a table, a data frame or a record batch, not a {type(data).__name__}")
    # Through the C stream, an exception raised by the source would lose its type.
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, File):
        return data.scan()
    table = pa.table(data) if not hasattr(data, "__arrow_c_stream__") else data
    return table.to_reader() if isinstance(table, pa.Table) else pa.RecordBatchReader.from_stream(table)
