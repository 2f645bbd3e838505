"""Read, write and query Vortex columnar files from pyarrow, pandas, Polars and DuckDB."""

from ._file import File, open, read, scan_polars
from ._native import VERSION, CorruptFileError
from ._write import write

__all__ = ["CorruptFileError", "File", "open", "read", "scan_polars", "write"]
__version__ = VERSION
