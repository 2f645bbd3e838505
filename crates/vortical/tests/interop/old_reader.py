"""Copies each Vortex file named on the command line to Arrow IPC, with whichever `vortex` is on the path."""

import sys
from pathlib import Path

import pyarrow as pa
import vortex as vx

for path in map(Path, sys.argv[1:]):
    try:
        table = vx.open(str(path)).to_arrow().read_all()
    except BaseException as error:  # a Rust panic is no Exception
        path.with_suffix(".error").write_text(repr(error))
    else:
        with pa.ipc.new_file(path.with_suffix(".arrow"), table.schema) as writer:
            writer.write_table(table)
