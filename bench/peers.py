"""The usual alternatives. Each step runs in a new process, whose start-up and imports are not timed."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import deltalake

from bench.answers import Mode, expected, latest, versions
from bench.database import Connection, connect, quote, scan
from bench.engine import Engine, open_delta
from bench.measure import Usage, counter
from bench.workload import ROW_GROUP_ROWS


class DeltalakeMerge(Engine):
    """The usual MERGE statements, with the change feed on. They get late events wrong."""

    drops_late_events = True

    def apply(self, step: Path) -> Usage:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(self._timed_merge, step).result()

    def _timed_merge(self, step: Path) -> Usage:
        written, start = counter("self", "io", "wchar"), time.perf_counter()
        self.merge(scan([step]))
        seconds = time.perf_counter() - start
        return Usage(
            seconds, counter("self", "status", "VmHWM") * 1024, counter("self", "io", "wchar") - written
        )

    def merge(self, events: str) -> None:
        with connect() as connection:
            if not (self.folder / "_delta_log").exists():
                rows = connection.execute(expected(self.feed.workload, events, self.mode)).to_arrow_reader(
                    ROW_GROUP_ROWS
                )
                deltalake.write_deltalake(
                    self.folder, rows, configuration={"delta.enableChangeDataFeed": "true"}
                )
            elif self.mode is Mode.SCD1:
                self._merge_scd1(connection, events)
            else:
                self._merge_scd2(connection, events)

    def _assignments(self, *more: str) -> dict[str, str]:
        return {name: f"s.{name}" for name in ("id", *self.feed.workload.value_names, *more)}

    def _merge_scd1(self, connection: Connection, events: str) -> None:
        """It keeps no tombstones, so a late update revives a deleted key."""
        source = connection.execute(latest(self.feed.workload, events)).to_arrow_table()
        (
            deltalake.DeltaTable(self.folder)
            .merge(source, "t.id = s.id", source_alias="s", target_alias="t")
            .when_matched_delete("s.op = 'DELETE' AND s.seq > t.seq")
            .when_matched_update(self._assignments("seq"), "s.op <> 'DELETE' AND s.seq > t.seq")
            .when_not_matched_insert(self._assignments("seq"), "s.op <> 'DELETE'")
            .execute()
        )

    def _merge_scd2(self, connection: Connection, events: str) -> None:
        """Close and insert. It drops events behind their key's newest one."""
        table = deltalake.DeltaTable(self.folder)
        connection.execute(f"""
            CREATE TEMP TABLE fresh AS SELECT e.* FROM {events} AS e
            LEFT JOIN (SELECT id, max(coalesce(__end_at, __start_at)) AS seen
                       FROM {scan(table.file_uris())} AS t SEMI JOIN {events} AS s USING (id)
                       GROUP BY id) USING (id)
            WHERE seen IS NULL OR seq > seen""")
        source = connection.execute(f"""
            SELECT NULL::BIGINT AS closes, * FROM ({expected(self.feed.workload, "fresh", self.mode)})
            UNION ALL BY NAME
            SELECT id AS closes, min(seq) AS __end_at FROM fresh GROUP BY id""").to_arrow_table()
        (
            table.merge(source, "t.id = s.closes AND t.__end_at IS NULL", source_alias="s", target_alias="t")
            .when_matched_update({"__end_at": "s.__end_at"})
            .when_not_matched_insert(self._assignments("__start_at", "__end_at"), "s.closes IS NULL")
            .execute()
        )

    def open(self, connection: Connection) -> str:
        return open_delta(connection, self.folder)


class DuckdbSql(Engine):
    """Hand-written SQL in DuckDB's own format. Deletes stay as tombstones, so late events come out right."""

    packages = "duckdb"

    def apply(self, step: Path) -> Usage:
        events, is_scd1 = scan([step]), self.mode is Mode.SCD1
        if step == self.feed.steps[0]:
            sql = f"CREATE TABLE state AS {(latest if is_scd1 else versions)(self.feed.workload, events)}"
        else:
            sql = self._merge_scd1(events) if is_scd1 else self._merge_scd2(events)
        return self._execute(f"BEGIN; {sql}; COMMIT")

    def _execute(self, sql: str) -> Usage:
        return self._run_step(str(self.folder / "table.duckdb"), sql)

    def _packages_folder(self) -> Path:
        return Path(os.environ["LAKEFOLD_DEPS"], "peers", self.packages)

    def _run_step(self, database: str, sql: str) -> Usage:
        done = subprocess.run(
            [sys.executable, "-m", "bench.duckdb_step", database, sql],
            env={**os.environ, "PYTHONPATH": str(self._packages_folder())},
            check=True,
            stdout=subprocess.PIPE,
        )
        return Usage(**json.loads(done.stdout))

    def _same_key(self, left: str, right: str) -> str:
        return " AND ".join(f"{left}.{name} = {right}.{name}" for name in self.feed.workload.key_names)

    def _merge_scd1(self, events: str) -> str:
        """Delete and insert: MERGE updates in place, and the checkpoint then rewrites the table."""
        key = ", ".join(self.feed.workload.key_names)
        return f"""
            CREATE TEMP TABLE fresh AS
                SELECT s.* FROM ({latest(self.feed.workload, events)}) AS s
                LEFT JOIN (SELECT {key}, seq FROM state SEMI JOIN {events} USING ({key})) AS t USING ({key})
                WHERE t.seq IS NULL OR s.seq > t.seq;
            DELETE FROM state USING fresh WHERE {self._same_key("state", "fresh")};
            INSERT INTO state FROM fresh"""

    def _merge_scd2(self, events: str) -> str:
        key = ", ".join(self.feed.workload.key_names)
        return f"""
            CREATE TEMP TABLE old AS
                SELECT {key}, __start_at, __end_at FROM state SEMI JOIN {events} USING ({key});
            CREATE TEMP TABLE fresh AS
                SELECT * RENAME (seq AS __start_at) FROM {events} AS e
                ANTI JOIN old ON {self._same_key("old", "e")} AND old.__start_at = e.seq;
            CREATE TEMP TABLE chain AS
                SELECT *, lead(__start_at) OVER (PARTITION BY {key} ORDER BY __start_at) AS next
                FROM (FROM old UNION ALL BY NAME FROM fresh);
            UPDATE state SET __end_at = c.next FROM chain AS c
                WHERE c.op IS NULL AND c.next IS DISTINCT FROM c.__end_at
                  AND {self._same_key("state", "c")} AND state.__start_at = c.__start_at;
            INSERT INTO state SELECT {key}, {", ".join(self.feed.workload.value_names)}, op, __start_at, next
                FROM chain WHERE op IS NOT NULL"""

    def open(self, connection: Connection) -> str:
        rows = self.folder / "rows.parquet"
        self._execute(f"COPY (FROM state WHERE op <> 'DELETE') TO {quote(rows)}")
        return scan([rows])


class Ducklake(DuckdbSql):
    """The same SQL on DuckLake, which keeps open Parquet files as lakefold does."""

    packages = "ducklake"

    def _execute(self, sql: str) -> Usage:
        [extension] = self._packages_folder().glob("duckdb_extension_ducklake/**/*.duckdb_extension")
        catalog, data = quote(f"ducklake:{self.folder}/catalog.db"), quote(self.folder / "data")
        return self._run_step(
            "", f"LOAD {quote(extension)}; ATTACH {catalog} AS lake (DATA_PATH {data}); USE lake; {sql}"
        )
