"""Reading files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _arrow_filter, _native, _polars
from ._arguments import Location, StorageOptions, count, location, names, storage

if TYPE_CHECKING:
    from typing import Self

    import polars as pl
    from pyarrow.compute import Expression

Locations = Location | Iterable[Location]
Columns = str | Iterable[str] | None


class File:
    """One or more open Vortex files, as one table. Any number of threads may use it at once.

    It survives a fork. It pickles as its absolute paths and storage options, and is opened again when unpickled.
    """

    def __init__(self, path: Locations, *, storage_options: StorageOptions = None) -> None:
        paths = [location(path)] if isinstance(path, str | bytes | os.PathLike) else list(map(location, path))
        self._storage_options = storage(storage_options)
        self._open: _native.Dataset | None = _native.Dataset(paths, self._storage_options)
        self._paths = [_absolute(path) for path in paths]
        self._process = os.getpid()

    def _dataset(self) -> _native.Dataset:
        if self._open is None:
            raise ValueError("the file is closed")
        if self._process != os.getpid():
            # A thread that was reading at the time of the fork may have left a lock that nobody will release.
            if self._open.is_busy:
                self._open = _native.Dataset(self._paths, self._storage_options)
            self._process = os.getpid()
        return self._open

    @property
    def schema(self) -> pa.Schema:
        """The Arrow schema: exactly as written, if Vortical wrote the file."""
        return self._dataset().schema

    @property
    def num_rows(self) -> int:
        """The number of rows."""
        return self._dataset().num_rows

    @property
    def metadata(self) -> dict[str, bytes]:
        """The pairs that the writer stored; for several files, those that they all share."""
        return self._dataset().metadata

    def scan(
        self,
        columns: Columns = None,
        filter: str | Expression | None = None,
        limit: int | None = None,
        schema: pa.Schema | None = None,
    ) -> pa.RecordBatchReader:
        """Streams rows in file order. Only a few batches are decoded ahead of the consumer.

        Args:
            columns: The columns to return, in this order. A name such as `address.city` picks a field of a struct.
            filter: The text of a SQL `WHERE` clause, or a pyarrow expression, which keeps pyarrow's meaning.
            limit: Stop after this many rows have passed the filter.
            schema: The types to read columns as, matched by name. Columns that a file lacks are null.
        """
        dataset, columns, limit = self._dataset(), None if columns is None else names(columns), count("limit", limit)
        if filter is None or isinstance(filter, str):
            batches = dataset.scan(columns, None if filter is None else _native.Filter.parse(filter), limit, schema)
            return pa.RecordBatchReader.from_batches(batches.schema, batches)
        return _arrow_filter.scan(dataset, columns, filter, limit, schema)

    def take(self, indices: Iterable[int], columns: Columns = None, schema: pa.Schema | None = None) -> pa.Table:
        """The rows at `indices`, in that order, repeats included. Reads only the blocks that hold them.

        Args:
            indices: Row numbers from 0, as a list, a range, a NumPy or Arrow array, or a pandas or Polars series.
            columns: As for `scan`.
            schema: As for `scan`.
        """
        batch = self._dataset().take(_index_array(indices), None if columns is None else names(columns), schema)
        return pa.Table.from_batches([batch])

    def close(self) -> None:
        """Releases the files, once the scans that are running have ended. Tables already read stay valid."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        state = "closed" if self._open is None else f"{self.num_rows} rows, {len(self.schema)} columns"
        return f"<vortical.File {self._paths[0]!r}{', ...' if self._paths[1:] else ''}: {state}>"

    def __reduce__(self) -> tuple[object, ...]:
        self._dataset()
        return _reopen, (self._paths, self._storage_options)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new scan of all rows. As the protocol allows, casting to `requested_schema` is left to the consumer."""
        return self._dataset().stream()


def _reopen(paths: list[str], storage_options: StorageOptions) -> File:
    return File(paths, storage_options=storage_options)


def _absolute(path: str) -> str:
    """The same location, whatever the working directory becomes."""
    if "://" in path or os.path.isabs(path):
        return path
    return os.path.join(os.getcwd() if os.path.exists(path) else glob.escape(os.getcwd()), path)


def _index_array(indices: Iterable[int]) -> pa.Array:
    try:
        array = indices if isinstance(indices, pa.Array | pa.ChunkedArray) else pa.array(indices)
    except OverflowError:
        raise IndexError("a row index is out of range") from None
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def open(path: Locations, *, storage_options: StorageOptions = None) -> File:
    """Opens a file, a directory, a glob pattern or an object store URL, or a list of them, reading only footers.

    Schemas are merged by name, and `key=value` directories become columns.
    """
    return File(path, storage_options=storage_options)


def read(
    path: Locations,
    columns: Columns = None,
    filter: str | Expression | None = None,
    *,
    storage_options: StorageOptions = None,
) -> pa.Table:
    """Reads a table into memory. The arguments are those of `open` and `File.scan`."""
    return File(path, storage_options=storage_options).scan(columns, filter).read_all()


def scan_polars(path: Locations, *, storage_options: StorageOptions = None) -> pl.LazyFrame:
    """A Polars frame that reads only the columns, and as far as possible the rows, that a query needs."""
    return _polars.lazy_frame(File(path, storage_options=storage_options))
