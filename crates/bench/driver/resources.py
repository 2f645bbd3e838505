"""What work on klines takes besides time: memory as the table grows, and requests when the file is far away."""

import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from report import number, section
from workloads import queries

LATENCY = 0.02


def measure(*command: str | Path) -> tuple[float, float]:
    """The milliseconds and the peak megabytes of a process. A direct child would start with our own peak."""
    start = time.perf_counter()
    timed = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if timed.returncode:
        raise SystemExit(timed.stderr.decode())
    return (time.perf_counter() - start) * 1e3, int(timed.stderr.split()[-1]) * 1024 / 1e6


def memory(cli: str | Path, ours: str | Path, table: Path, folder: Path) -> Iterator[list[str]]:
    hour = queries(table.stem)[0]
    for copies in (1, 10):
        file = folder / f"{copies}.vortex"
        commands: dict[str, list[str | Path]] = {
            "Import CSV": [cli, "import", *[table.with_suffix(".csv")] * copies, file],
            "Full scan": [ours, table, folder, "scan", "--file", file, "--runs", "1"],
            "`count`": [cli, "count", file],
            f"`select`, {hour.name}": [cli, "select", file, *hour.columns, "--where", hour.sql()],
        }
        for work, command in commands.items():
            ms, megabytes = zip(*(measure(*command) for _ in range(3)), strict=True)
            yield [work, str(copies), number(min(ms)), number(max(megabytes))]


def requests(cli: str | Path, table: Path, file: Path) -> Iterator[list[str]]:
    content = memoryview(file.read_bytes())
    sizes: list[int] = []

    class Ranges(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            first, last = re.findall(r"(\d*)-(\d+)", self.headers["Range"])[0]
            start, end = (int(first), int(last) + 1) if first else (len(content) - int(last), len(content))
            sizes.append(end - start)
            time.sleep(LATENCY)
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(content)}")
            self.send_header("Content-Length", str(end - start))
            self.end_headers()
            self.wfile.write(content[start:end])

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{file.name}"
        commands: dict[str, list[str | Path]] = {
            f"`select`, {query.name}": [cli, "select", url, *query.columns, "--where", query.sql()]
            for query in queries(table.stem)
        }
        commands["`export` to Arrow"] = [cli, "export", url, file.with_suffix(".arrow")]
        for work, command in commands.items():
            sizes.clear()
            ms, _ = measure(*command)
            yield [work, number(ms), str(len(sizes)), number(sum(sizes) / 1e3)]
        server.shutdown()


def markdown(cli: str | Path, ours: str | Path, klines: Path) -> str:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        local = section("Whole processes", ["Work", "Copies of klines", "ms", "MB"], memory(cli, ours, klines, folder))
        remote = requests(cli, klines, folder / "1.vortex")
        return local + section(f"Over HTTP, {LATENCY * 1e3:.0f} ms away", ["Work", "ms", "Requests", "kB"], remote)
