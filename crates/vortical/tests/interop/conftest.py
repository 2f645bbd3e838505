"""Interop tests: other implementations must agree with the `vortical` program named by VORTICAL_BIN."""

from collections.abc import Iterator

import duckdb
import duckdb_extensions
import pytest


@pytest.fixture(scope="session")
def database() -> Iterator[duckdb.DuckDBPyConnection]:
    duckdb_extensions.import_extension("vortex")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.load_extension("vortex")
        connection.execute("SET TimeZone = 'UTC'")
        yield connection
