"""Other programs' readers of Delta, Iceberg and Parquet. Each gives a pyarrow.Table, or raises."""

import base64
import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import deltalake
import polars
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import clear_manifest_cache
from pyiceberg.table import StaticTable

HERE = Path(__file__).parent
DEPS = Path(os.environ.get("LAKEFOLD_DEPS", HERE.parents[1] / "build" / "deps"))
ICEBERG_JARS = DEPS / "iceberg-jars"
PYTHON_WORKER = [DEPS / "readers" / "bin" / "python", HERE / "reader_worker.py"]
TRINO_WORKER = [
    DEPS / "java-25" / "bin" / "java",
    *["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"],
    *["--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED"],
    *["-cp", DEPS / "trino-jars" / "*", HERE / "trino" / "ReadParquet.java"],
]
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class ReaderError(Exception):
    """A reader in another process refused a table, or crashed."""


class Worker:
    """A process that answers lines of JSON. It starts when it is first asked, and again after a crash."""

    def __init__(self, command, folder):
        self.command = command
        self.folder = folder
        self.process = None

    def ask(self, **request):
        if not self.process:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            self.close()
            raise ReaderError(f"The reader crashed on {request}")
        reply = json.loads(line, object_hook=untagged)
        if "error" in reply:
            raise ReaderError(reply["error"])
        return reply["rows"]

    def close(self):
        if self.process:
            self.process.communicate()
            self.process = None


class Readers:
    """Reads tables below the folder `root`, which is as far as ClickHouse may look."""

    def __init__(self, spark, root):
        self.spark = spark
        self.python = Worker(PYTHON_WORKER, root)
        self.java = Worker(TRINO_WORKER, root)
        self.delta = {
            "spark": self.spark_delta,
            "duckdb": lambda folder: self.scan("duckdb", "delta_scan", folder),
            "clickhouse": lambda folder: self.scan("clickhouse", "deltaLakeLocal", folder),
            "deltalake": deltalake_query,
            "deltalake_plain": lambda folder: deltalake.DeltaTable(folder).to_pyarrow_table(),
            "polars": lambda folder: polars.read_delta(str(folder)).to_arrow(),
        }
        self.iceberg = {
            "spark": lambda folder: spark.read.format("iceberg").load(str(folder)).toArrow(),
            "duckdb": lambda folder: self.scan("duckdb", "iceberg_scan", folder),
            "clickhouse": lambda folder: self.scan("clickhouse", "icebergLocal", folder),
            "pyiceberg": lambda folder: iceberg_table(folder).scan().to_arrow(),
            "polars": polars_iceberg,
        }

    def spark_delta(self, folder):
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        return self.spark.read.format("delta").load(str(folder)).toArrow()

    def scan(self, engine, function, folder):
        stream = self.python.ask(engine=engine, query=f"SELECT * FROM {function}('{folder}')")
        return pa.ipc.open_stream(base64.b64decode(stream)).read_all()

    def trino(self, files):
        """Decodes every row of at least one Parquet file. pyarrow supplies only the types to ask for."""
        tables = []
        for file in files:
            row_type = pa.struct(pq.read_schema(file))
            rows = self.java.ask(path=str(file), type=described(row_type))
            tables.append(pa.Table.from_struct_array(pa.array(rows, row_type)))
        return pa.concat_tables(tables, promote_options="permissive")

    def close(self):
        self.python.close()
        self.java.close()


def deltalake_query(folder):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(folder))
    return pa.table(query.execute("SELECT * FROM t").read_all())


def iceberg_table(folder):
    clear_manifest_cache()
    return StaticTable.from_metadata(str(folder))


def polars_iceberg(folder):
    """pyiceberg lists the files. Without the override, Polars could leave the reading to it as well."""
    os.environ["POLARS_ICEBERG_PLANNER"] = "pyiceberg"
    return polars.scan_iceberg(iceberg_table(folder), reader_override="native").collect().to_arrow()


def described(type):
    """Gives an Arrow type in the form that ReadParquet.java takes."""
    if pa.types.is_struct(type):
        return ["struct", {field.name: described(field.type) for field in type}]
    if pa.types.is_map(type):
        return ["map", described(type.key_type), described(type.item_type)]
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        return ["list", described(type.value_type)]
    if pa.types.is_decimal(type):
        return ["decimal", type.precision, type.scale]
    return [str(type)]


def untagged(value):
    """Restores a value that ReadParquet.java had to wrap in a JSON object."""
    [(tag, content)] = value.items()
    restore = {"decimal": Decimal, "binary": bytes.fromhex, "tuple": tuple}.get(tag)
    return restore(content) if restore else value


def canonical(rows, nested_nulls=True):
    """Turns a pyarrow.Table into a sorted list of dicts, which is equal for readers that agree.

    It ignores the order of rows, fields and map entries, the width of integers, the unit and zone of
    timestamps, and whether bytes are called text. NULL differs from empty, and 0.0 from -0.0.

    ClickHouse and pyiceberg lose some NULLs. For them, `nested_nulls=False` makes a NULL array or map
    empty, and gives a NULL struct NULL fields.
    """
    records = (record for batch in rows.to_batches() for record in batch.to_struct_array())
    return sorted((plain(record, nested_nulls) for record in records), key=repr)


def emptied(type):
    if pa.types.is_struct(type):
        return {name: emptied(type.field(name).type) for name in sorted(type.names)}
    return [] if pa.types.is_nested(type) else None


def plain(cell, nested_nulls):
    if not cell.is_valid:
        return None if nested_nulls else emptied(cell.type)
    if isinstance(cell, pa.DictionaryScalar):
        return plain(cell.value, nested_nulls)
    if isinstance(cell, pa.StructScalar):
        return {name: plain(cell[name], nested_nulls) for name in sorted(cell)}
    if isinstance(cell, pa.MapScalar):
        entries = [(plain(entry[0], nested_nulls), plain(entry[1], nested_nulls)) for entry in cell.values]
        return sorted(entries, key=repr)
    if isinstance(cell, pa.ListScalar):
        return [plain(item, nested_nulls) for item in cell.values]
    if isinstance(cell, pa.BinaryScalar):
        return cell.as_buffer().to_pybytes().decode(errors="surrogateescape")
    # Times stay numbers, because Python's own types end at the year 9999.
    if isinstance(cell, pa.TimestampScalar):
        return ("timestamp", cell.value * NANOSECONDS[cell.type.unit])
    if isinstance(cell, pa.Date32Scalar):
        return ("date", cell.value)
    # The rest become text, because in Python True equals 1 and NaN does not equal itself.
    value = cell.as_py()
    return value if type(value) is int else (type(value).__name__, str(value))
