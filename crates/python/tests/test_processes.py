"""Threads, processes and signals."""

import itertools
import multiprocessing
import os
import pickle
import signal
import socket
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import vortical

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def test_a_pickle_finds_its_file_from_another_directory(path, monkeypatch, tmp_path):
    monkeypatch.chdir(path.parent)
    pickles = [pickle.dumps(vortical.open(name)) for name in (path.name, "*.vortex")]
    monkeypatch.chdir(tmp_path)
    assert [pickle.loads(pickled).num_rows for pickled in pickles] == [30_000] * 2


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_process_pool_takes_rows_and_reports_errors(method, table, path, parquet):
    file = vortical.open(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(file.take, [5, 2], "word").result(60) == table.select(["word"]).take([5, 2])
        assert isinstance(pool.submit(vortical.read, parquet).exception(60), vortical.CorruptFileError)


def succeeds_after_fork(work):
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(0 if work() else 1), daemon=True)
    child.start()
    child.join(60)
    return child.exitcode == 0


@posix
def test_an_open_file_survives_a_fork_even_when_it_has_been_deleted(table, out):
    vortical.write(table.select(["id"]), out)
    file = vortical.open(out)
    assert file.scan().read_all().num_rows == len(table)
    out.unlink()

    def copy():
        vortical.write(file, out)
        return vortical.read(out) == table.select(["id"])

    assert succeeds_after_fork(copy)


@posix
def test_a_fork_while_other_threads_read(path):
    file, stop = vortical.open(path), threading.Event()

    def read():
        return file.take(range(0, 30_000, 100)).num_rows == 300 and file.scan("id").read_all().num_rows == 30_000

    with ThreadPoolExecutor() as pool:
        reading = pool.submit(lambda: all(read() for _ in iter(stop.is_set, True)))
        forks = [succeeds_after_fork(read) for _ in range(5)]
        stop.set()
    assert all(forks) and reading.result()


def test_threads_share_a_file(path):
    file = vortical.open(path)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda row: file.take([row])["id"][0].as_py(), range(200))) == list(range(200))


@pytest.fixture
def interrupt():
    """Presses Ctrl-C, which a Python started as a background job would ignore."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


@posix
def test_ctrl_c_stops_a_write_and_leaves_nothing(out, interrupt):
    # No Python code runs in this loop, so the timer can only fire if the GIL is released.
    batches = itertools.repeat(pa.record_batch({"a": np.zeros(100_000)}), 100_000)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, interrupt).start()
        vortical.write(pa.RecordBatchReader.from_batches(next(batches).schema, batches), out)
    assert not any(out.parent.iterdir())


@posix
def test_ctrl_c_stops_waiting_for_a_server(interrupt):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, interrupt).start()
        vortical.open(f"http://127.0.0.1:{silent.getsockname()[1]}/table.vortex")
