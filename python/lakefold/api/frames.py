"""Passes in-memory tables to the command as Parquet, and reads its results from Arrow streams."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol

from lakefold.api.display import MOST_ROWS, html_table

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

_DECIMAL_DIGITS = 38


class ArrowStream(Protocol):
    """Stands for an Arrow table or reader, a pandas or Polars DataFrame, a DuckDB relation, or Rows."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data = ArrowStream | Sequence[Mapping[str, Any]]


class Rows:
    """Holds the result of a query in memory."""

    def __init__(self, streams: bytes) -> None:
        self._streams = streams

    def to_arrow(self) -> pyarrow.Table:
        arrow = _arrow()
        source, table = arrow.BufferReader(self._streams), arrow.table({})
        while source.tell() < source.size():
            table = arrow.ipc.open_stream(source).read_all()
        return table

    def to_pandas(self) -> pandas.DataFrame:
        """Returns the rows for pandas.

        Integer columns with NULLs hold Python's integers, as floats would round them.
        """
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

    def _repr_html_(self) -> str:
        table = self.to_arrow()
        columns = [column.to_pylist() for column in table.slice(0, MOST_ROWS).columns]
        shown = f"The first {MOST_ROWS} of " if len(table) > MOST_ROWS else ""
        caption = f"{shown}{len(table):,} row{'' if len(table) == 1 else 's'}"
        return html_table(table.column_names, zip(*columns, strict=True), caption)


@contextmanager
def staged(data: Data | None) -> Iterator[Path]:
    """Makes a temporary folder, and writes `data` there as rows.parquet unless it is None."""
    with TemporaryDirectory(prefix="lakefold-") as folder:
        if data is not None:
            _write_parquet(_batches(data), Path(folder, "rows.parquet"))
        yield Path(folder)


def has_guessed_types(data: object) -> bool:
    """Tells whether the types of the columns are only guesses.

    Python's values have no column types, and pandas turns integers into floats if one is missing.
    """
    return isinstance(data, list | tuple) or _is_frame_of("pandas", data)


def fitted(data: Data, stored: pyarrow.Schema | None) -> pyarrow.Table:
    """Returns the data as a table that has the `stored` types where it can.

    Only columns of numbers or of nothing but None are converted, and only if that changes no value.
    """
    arrow, table = _arrow(), _batches(data).read_all()
    for position, (field, wanted) in enumerate(_with_stored_types(table, stored)):
        column = table.column(position)
        if column.null_count == len(column):
            table = table.set_column(position, field.name, arrow.nulls(len(column), wanted))
        elif wanted != field.type and _is_number(wanted) and _is_number(field.type):
            table = table.set_column(position, field.name, _as_number(column, wanted))
    return table


def refuse_changed_values(table: pyarrow.Table, stored: pyarrow.Schema) -> None:
    """Raises ValueError if a stored type cannot hold its column's values as they are.

    INSERT would round numbers or make text of them, cut times to days, and leave out unknown fields.
    """
    for column, (field, wanted) in zip(table.columns, _with_stored_types(table, stored), strict=True):
        if not all(_is_kept(chunk, wanted) for chunk in column.chunks):
            raise ValueError(f"`{field.name}` is stored as {wanted}, which cannot hold these values")


def _is_kept(values: Any, wanted: Any) -> bool:
    types, given = _arrow().types, values.type
    if given == wanted or values.null_count == len(values):
        return True
    if types.is_list(given) and types.is_list(wanted):
        return _is_kept(values.flatten(), wanted.value_type)
    if types.is_struct(given) and types.is_struct(wanted):
        fields = {field.name.lower(): field.type for field in wanted}
        parts = zip((field.name.lower() for field in given), values.flatten(), strict=True)
        return all(name in fields and _is_kept(part, fields[name]) for name, part in parts)
    if types.is_timestamp(given) and types.is_date(wanted):
        return bool(_arrow("pyarrow.compute").floor_temporal(values, unit="day").equals(values))
    return not _is_number(given) or (_is_number(wanted) and _as_number(values, wanted).type == wanted)


def _as_number(column: Any, wanted: Any) -> Any:
    """Casts a column of numbers to the type `wanted`, if that changes no value.

    Decimals that do not fit get a type to which `wanted` can widen. Other numbers stay as they are.
    """
    arrow, given = _arrow(), column.type
    with suppress(arrow.ArrowException):
        # Arrow casts an integer only to a decimal that has room for every value of the integer's type.
        is_widened = arrow.types.is_integer(given) and arrow.types.is_decimal(wanted)
        cast = (column.cast(arrow.decimal128(_DECIMAL_DIGITS, 0)) if is_widened else column).cast(wanted)
        if cast.cast(given).equals(column):
            return cast
    if not (arrow.types.is_decimal(given) and arrow.types.is_decimal(wanted)):
        return column
    scale = max(given.scale, wanted.scale)
    precision = scale + max(given.precision - given.scale, wanted.precision - wanted.scale)
    return column.cast(arrow.decimal128(precision, scale)) if precision <= _DECIMAL_DIGITS else column


def _with_stored_types(table: pyarrow.Table, stored: pyarrow.Schema | None) -> list[tuple[Any, Any]]:
    types = {field.name.lower(): field.type for field in stored or ()}
    return [(field, types.get(field.name.lower(), field.type)) for field in table.schema]


def _is_number(kind: pyarrow.DataType) -> bool:
    types = _arrow().types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _is_frame_of(module: str, data: object) -> bool:
    return module in sys.modules and isinstance(data, sys.modules[module].DataFrame)


def _arrow(module: str = "pyarrow") -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("lakefold passes rows through pyarrow: pip install pyarrow") from error


def _batches(data: Any) -> pyarrow.RecordBatchReader:
    arrow = _arrow()
    if _is_frame_of("pandas", data):
        # A named index is data; an unnamed one is only what filtering left of the row numbers.
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        data = arrow.Table.from_pandas(data.reset_index(named) if named else data, preserve_index=False)
    elif _is_frame_of("polars", data):
        data = data.to_arrow()  # Polars' own stream has categories of a type that Parquet's writer refuses.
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
    # The file is read only once, and right away, so encoding it well would only cost time.
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with _arrow("pyarrow.parquet").ParquetWriter(path, batches.schema, **options) as writer:
        for batch in batches:
            writer.write_batch(batch)
