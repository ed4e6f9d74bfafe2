"""The right tables, recomputed in SQL from all events of a feed."""

from enum import Enum

from bench.database import Connection, scan
from bench.workload import Feed, Workload


class Mode(Enum):
    SCD1 = "type 1"
    SCD2 = "type 2"
    PARTIAL = "partial updates"
    BITEMPORAL = "bitemporal"


def latest(workload: Workload, events: str) -> str:
    """Each key's newest event."""
    key = ", ".join(workload.key_names)
    return f"""SELECT * FROM {events}
        SEMI JOIN (SELECT {key}, max(seq) AS seq FROM {events} GROUP BY ALL) USING ({key}, seq)"""


def versions(workload: Workload, events: str) -> str:
    """Every event, deletes included, with the interval over which it holds."""
    key = ", ".join(workload.key_names)
    return f"""SELECT {key}, {", ".join(workload.value_names)}, op, seq AS __start_at,
        lead(seq) OVER (PARTITION BY {key} ORDER BY seq) AS __end_at FROM {events}"""


def _filled(workload: Workload, events: str) -> str:
    """The events with each NULL replaced by the last value since the key's last delete."""
    key = ", ".join(workload.key_names)
    filled = ", ".join(
        f"last_value({name} IGNORE NULLS) OVER life AS {name}" for name in workload.value_names
    )
    return f"""(SELECT {key}, {filled}, op, seq
        FROM (SELECT *, count_if(op = 'DELETE') OVER (PARTITION BY {key} ORDER BY seq) AS deletes
              FROM {events})
        WINDOW life AS (PARTITION BY {key}, deletes ORDER BY seq))"""


def _beliefs(workload: Workload, events: str) -> str:
    """An upsert's end moves back whenever an event between it and that end arrives."""
    key = ", ".join(workload.key_names)
    return f"""
        WITH ends AS (
            SELECT {key}, e.seq, greatest(e.arrived, f.arrived) AS known, min(nullif(f.seq, e.seq)) AS nearest
            FROM {events} AS e JOIN {events} AS f USING ({key}) WHERE f.seq >= e.seq GROUP BY ALL),
        believed AS (
            SELECT {key}, seq, __end_at, min(known) AS __system_start_at
            FROM (SELECT *, min(nearest) OVER (PARTITION BY {key}, seq ORDER BY known) AS __end_at FROM ends)
            GROUP BY ALL)
        SELECT *, seq AS __start_at,
            lead(__system_start_at) OVER (PARTITION BY {key}, seq ORDER BY __system_start_at)
                AS __system_end_at
        FROM believed JOIN {events} USING ({key}, seq)"""


def columns(workload: Workload, mode: Mode) -> str:
    extra = ["seq"] if mode is Mode.SCD1 else ["__start_at", "__end_at"]
    if mode is Mode.BITEMPORAL:
        extra += ["__system_start_at", "__system_end_at"]
    return ", ".join([*workload.key_names, *workload.value_names, *extra])


def expected(workload: Workload, events: str, mode: Mode) -> str:
    rows = {
        Mode.SCD1: lambda: latest(workload, events),
        Mode.SCD2: lambda: versions(workload, events),
        Mode.PARTIAL: lambda: versions(workload, _filled(workload, events)),
        Mode.BITEMPORAL: lambda: _beliefs(workload, events),
    }[mode]()
    return f"SELECT {columns(workload, mode)} FROM ({rows}) WHERE op <> 'DELETE'"


def count_wrong_rows(connection: Connection, table: str, feed: Feed, mode: Mode) -> int:
    """How many rows of `table` are extra or missing."""
    fingerprint = f"SELECT hash({columns(feed.workload, mode)}) AS fingerprint"
    [(wrong,)] = connection.execute(f"""
        SELECT coalesce(sum(abs(surplus)), 0) FROM (
            SELECT sum(weight) AS surplus FROM (
                {fingerprint}, 1 AS weight FROM {table}
                UNION ALL
                {fingerprint}, -1 FROM ({expected(feed.workload, scan(feed.steps), mode)}))
            GROUP BY fingerprint)""").fetchall()
    return int(wrong)
