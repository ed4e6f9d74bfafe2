"""Seeded change feeds.

The load inserts every key once, in random order, and then updates random keys. A batch is 80% updates, 10%
inserts, 5% deletes and 5% late updates, whose `seq` is from anywhere in the load's range. `seq` is unique
over the whole feed, and no event repeats its key's previous values.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench.database import Connection, connect, quote, scan

ROW_GROUP_ROWS = 122_880
PRIME = 2_147_483_647

# A column's name and its SQL, over the key's number `k`, the random `a` and `b`, `seq`, `op` and the
# event's position in the feed, `n`.
Columns = tuple[tuple[str, str], ...]

CUSTOMER: Columns = (
    ("name", "'First' || a % 5000 || ' Last' || a // 5000 % 20000"),
    ("email", "'user' || k || '.' || b % 1000 || '@example' || b // 1000 % 50 || '.com'"),
    ("city", "'City ' || a // 100000000 % 1000"),
    ("status", "['active', 'trial', 'paused', 'overdue', 'closed'][1 + b // 50000 % 5]"),
    ("amount", "(b // 250000 % 10000000 * 0.01)::DECIMAL(12, 2)"),
    ("updated", "make_timestamptz(1700000000000000 + seq * 1000)"),
)


@dataclass(frozen=True)
class Workload:
    keys: int = 4_000_000
    load_events: int = 5_000_000
    batches: tuple[int, ...] = ()  # Multiples of 20, together no more than the load.
    key_columns: Columns = (("id", "k"),)
    value_columns: Columns = CUSTOMER
    other_columns: Columns = ()
    recent_keys: int | None = None  # Batches change only so many of the newest keys.
    load_files: int = 1
    as_json: bool = False

    @property
    def key_names(self) -> list[str]:
        return [name for name, _ in self.key_columns]

    @property
    def value_names(self) -> list[str]:
        return [name for name, _ in self.value_columns]


@dataclass(frozen=True)
class Feed:
    """A workload's files: one Parquet file for the load, and one for each batch."""

    workload: Workload
    steps: list[Path]

    def deliveries(self, step: Path) -> list[Path]:
        """The files in which lakefold gets a step's events."""
        return sorted(step.with_suffix(".delivery").glob("*")) or [step]


def _load_events(workload: Workload) -> str:
    return f"""
        SELECT n, k, 'INSERT' AS op, 2 * n AS seq
        FROM (SELECT k, row_number() OVER (ORDER BY draw('o', k), k) - 1 AS n
              FROM range({workload.keys}) AS r(k))
        UNION ALL
        SELECT n, draw('k', n) % {workload.keys}, 'UPDATE', 2 * n
        FROM range({workload.keys}, {workload.load_events}) AS r(n)"""


def _batch_events(workload: Workload, first: int, size: int) -> str:
    """Of every 20 events, 2 are inserts, 1 is a delete and 1 is late, with an odd `seq`."""
    keys = workload.keys + (first - workload.load_events) // 10
    window = workload.recent_keys or keys
    return f"""
        SELECT n,
               if(slot < 2, {keys} + i // 20 * 2 + slot, {keys - window} + draw('k', n) % {window}) AS k,
               CASE WHEN slot < 2 THEN 'INSERT' WHEN slot = 2 THEN 'DELETE' ELSE 'UPDATE' END AS op,
               if(slot = 3, 2 * (n * {PRIME} % {workload.load_events}) + 1, 2 * n) AS seq
        FROM (SELECT i, {first} + i AS n, i % 20 AS slot FROM range({size}) AS r(i))"""


def _write_step(connection: Connection, workload: Workload, events: str, path: Path) -> None:
    values = [(name, f"if(op = 'DELETE', NULL, {sql})") for name, sql in workload.value_columns]
    columns = [*workload.key_columns, *values, ("op", "op"), ("seq", "seq"), *workload.other_columns]
    connection.execute(f"""
        COPY (SELECT {", ".join(f"{sql} AS {name}" for name, sql in columns)}
              FROM (SELECT *, draw('a', n) AS a, draw('b', n) AS b FROM ({events}) ORDER BY n))
        TO {quote(path)} (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE {ROW_GROUP_ROWS})""")


def _write_json(connection: Connection, step: Path, file_count: int) -> None:
    folder = step.with_suffix(".delivery")
    folder.mkdir()
    whole = step.with_suffix(".json")
    connection.execute(f"COPY (FROM {scan([step])}) TO {quote(whole)} (FORMAT json)")
    lines = whole.read_bytes().splitlines(keepends=True)
    whole.unlink()
    for number in range(file_count):
        part = lines[len(lines) * number // file_count : len(lines) * (number + 1) // file_count]
        (folder / f"{step.stem}-{number:06}.json").write_bytes(b"".join(part))


def generate(root: Path, workload: Workload) -> Feed:
    """Write the feed under `root`, unless it is there from an earlier run."""
    folder = root / hashlib.sha256(repr(workload).encode()).hexdigest()[:12]
    feed = Feed(workload, [folder / f"{n:04}.parquet" for n in range(1 + len(workload.batches))])
    if (folder / "complete").exists():
        return feed
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with connect() as connection:
        # MD5, since hash() and random() may change with DuckDB's version or thread count.
        connection.execute("CREATE MACRO draw(salt, n) AS (md5_number_lower('1' || salt || n) >> 1)::BIGINT")
        _write_step(connection, workload, _load_events(workload), feed.steps[0])
        first = workload.load_events
        for step, size in zip(feed.steps[1:], workload.batches, strict=True):
            _write_step(connection, workload, _batch_events(workload, first, size), step)
            first += size
        for step in feed.steps if workload.as_json else []:
            _write_json(connection, step, workload.load_files if step == feed.steps[0] else 1)
    (folder / "complete").touch()
    return feed
