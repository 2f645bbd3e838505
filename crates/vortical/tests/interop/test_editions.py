"""A file of an edition opens in the first reader of that edition, and in today's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import vortex as vx
from support import PRESETS, Refused, assert_same_values, load, write
from tables import TABLES

FIRST_READERS = {
    "core2025.05.0": ["vortex-data==0.36.0"],
    "core2025.06.0": ["vortex-data==0.42.0"],
    "core2025.10.0": ["vortex-data==0.54.0", "substrait==0.23.0"],
    "core2026.08.1": ["vortex-data==0.84.0"],
    "core2026.08.3": ["vortex-data==0.85.0"],
}


def install(packages: list[str]) -> Path:
    """Installs an old reader inside the environment, where only PYTHONPATH finds it."""
    folder = Path(sys.prefix, "readers", packages[0].partition("==")[2])
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, *packages], check=True)
    return folder


@pytest.fixture(scope="module", params=FIRST_READERS)
def folder(request, tmp_path_factory):
    """Every table in one edition, beside what the first reader made of it."""
    folder = tmp_path_factory.mktemp(request.param)
    for name, make in TABLES.items():
        table = make()
        for preset, options in PRESETS.items():
            path = folder / f"{name}-{preset}.vortex"
            try:
                write(table, path, "--edition", request.param, *options)
            except Refused as error:
                # Only the oldest edition has types that no form serves.
                assert re.search('column ".*": edition core2025.05.0 cannot store', str(error))
    command = [sys.executable, Path(__file__).with_name("old_reader.py"), *folder.glob("*.vortex")]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(install(FIRST_READERS[request.param]))}, check=True)
    return folder


@pytest.mark.parametrize("name", TABLES)
def test_first_and_newest_reader(folder, name):
    table = TABLES[name]()
    for preset in PRESETS:
        path = folder / f"{name}-{preset}.vortex"
        if not path.exists():
            pytest.skip("the edition refuses a column by name")
        assert_same_values(vx.open(str(path)).to_arrow().read_all(), table)
        if path.with_suffix(".error").exists():
            error = path.with_suffix(".error").read_text()
            if folder.name.startswith("core2026.08.3") and "Unknown encoding: vortex.parquet.variant" in error:
                pytest.xfail("the 0.85 wheel lacks an encoding of its own edition")
            pytest.fail(error)
        assert_same_values(load(path.with_suffix(".arrow")), table)
