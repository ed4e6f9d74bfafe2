"""In-memory tables on their way to the command, as Parquet, and back, as an Arrow stream."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class ArrowStream(Protocol):
    """An Arrow table or reader, a pandas or Polars DataFrame, a DuckDB relation, or Rows."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data = ArrowStream | Sequence[Mapping[str, Any]]


class Rows:
    """The result of a query."""

    def __init__(self, streams: bytes) -> None:
        self._streams = streams

    def to_arrow(self) -> pyarrow.Table:
        arrow = _arrow()
        source, table = arrow.BufferReader(self._streams), arrow.table({})
        while source.tell() < source.size():
            table = arrow.ipc.open_stream(source).read_all()
        return table

    def to_pandas(self) -> pandas.DataFrame:
        """Integer columns with NULLs become Python's integers, as floats would round them."""
        return self.to_arrow().to_pandas(integer_object_nulls=True)

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self.to_arrow())

    def to_dicts(self) -> list[dict[str, Any]]:
        return list(self.to_arrow().to_pylist())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return repr(self.to_arrow())


@contextmanager
def staged(data: Data | None) -> Iterator[Path]:
    """A temporary folder that has any `data` as rows.parquet."""
    with TemporaryDirectory(prefix="lakefold-") as folder:
        if data is not None:
            _write_parquet(_batches(data), Path(folder, "rows.parquet"))
        yield Path(folder)


def _arrow(module: str = "pyarrow") -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("lakefold passes rows through pyarrow: pip install pyarrow") from error


def _batches(data: Any) -> pyarrow.RecordBatchReader:
    arrow = _arrow()
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        # A named index is data; an unnamed one is only what filtering left of the row numbers.
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        data = arrow.Table.from_pandas(data.reset_index(named) if named else data, preserve_index=False)
    elif "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame):
        data = data.to_arrow()  # Its stream has categories of a type that Parquet's writer refuses.
    elif isinstance(data, list | tuple):
        names = dict.fromkeys(name for row in data for name in row)
        if not names:
            raise ValueError("an empty list has no columns; pass an empty DataFrame or Arrow table")
        data = arrow.table({name: [row.get(name) for row in data] for name in names})
    if not hasattr(data, "__arrow_c_stream__"):
        kind = type(data).__name__
        raise TypeError(f"expected an Arrow table, a DataFrame or a list of dicts, not {kind}")
    return arrow.RecordBatchReader.from_stream(data)


def _write_parquet(batches: pyarrow.RecordBatchReader, path: Path) -> None:
    # The file is read once, at once: encoding it well would only cost time.
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with _arrow("pyarrow.parquet").ParquetWriter(path, batches.schema, **options) as writer:
        for batch in batches:
            writer.write_batch(batch)
