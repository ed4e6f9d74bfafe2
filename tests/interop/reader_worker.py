"""Runs DuckDB and ClickHouse for readers.py, in the environment of requirements/readers.txt.

Each line of input names an engine and a query. Each line of output has an Arrow stream or an error.
"""

import base64
import json
import sys
from functools import cache
from importlib.resources import files

import chdb.session
import duckdb
import pyarrow as pa

CLICKHOUSE_SETTINGS = {
    "session_timezone": "'UTC'",
    "use_iceberg_metadata_files_cache": 0,
    "use_parquet_metadata_cache": 0,
    "use_query_condition_cache": 0,
    # ClickHouse has one type for text and bytes, and Arrow's strings must be UTF-8.
    "output_format_arrow_string_as_string": 0,
}


def ask_duckdb(query):
    """Each query gets a new database, so that nothing is cached."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as database:
        for name in ("avro", "iceberg") if "iceberg_scan(" in query else ("delta",):
            folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
            database.load_extension(str(folder / f"{name}.duckdb_extension"))
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        rows = database.execute(query).to_arrow_table()
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_table(rows)
    return stream.getvalue()


@cache
def clickhouse():
    session = chdb.session.Session()
    for name, value in CLICKHOUSE_SETTINGS.items():
        session.query(f"SET {name} = {value}")
    return session


def ask_clickhouse(query):
    return clickhouse().query(query, "ArrowStream").bytes()


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        ask = {"duckdb": ask_duckdb, "clickhouse": ask_clickhouse}[request["engine"]]
        try:
            reply = {"rows": base64.b64encode(ask(request["query"])).decode()}
        except Exception as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
