"""Run SQL in whichever DuckDB is on the module path, and print what it used as JSON.

Each peer needs another release of DuckDB than the benchmark's own, so this is a process of its own.
"""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from bench.database import connect
from bench.measure import Usage, counter


def main(database: str, sql: str) -> None:
    written, start = counter("self", "io", "wchar"), time.perf_counter()
    with connect(Path(database) if database else None) as connection:  # Closing checkpoints, so it is timed.
        connection.execute(sql)
    seconds = time.perf_counter() - start
    peak_bytes = counter("self", "status", "VmHWM") * 1024
    print(json.dumps(asdict(Usage(seconds, peak_bytes, counter("self", "io", "wchar") - written))))


if __name__ == "__main__":
    main(*sys.argv[1:])
