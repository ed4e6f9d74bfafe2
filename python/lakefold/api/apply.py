"""One AUTO CDC batch as a pipeline of one flow, in a warehouse that lasts only for the call."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from lakefold.api.command import PathLike, call
from lakefold.api.frames import Data, staged
from lakefold.api.results import TableResult, read_summary
from lakefold.api.warehouse import STAGED, STAGED_ROWS, Warehouse
from lakefold.auto_cdc import Name, Names, feed_clauses, snapshot_clauses
from lakefold.spark.literals import literal, quote_text

if TYPE_CHECKING:
    from typing_extensions import Unpack

Version = int | str | float | bytes | datetime.date | decimal.Decimal

_TARGET = "/lakefold-target"


class SnapshotOptions(TypedDict, total=False):
    stored_as_scd_type: int | str
    track_history_column_list: Names
    track_history_except_column_list: Names
    table_properties: Mapping[str, str]
    memory_limit: str | int
    threads: int


class ChangeOptions(SnapshotOptions, total=False):
    system_sequence_by: Names
    ignore_null_updates: bool
    ignore_null_updates_column_list: Names
    ignore_null_updates_except_column_list: Names
    columns_to_update: Name | None
    apply_as_deletes: Name | None
    apply_as_truncates: Name | None
    column_list: Names
    except_column_list: Names


def apply_changes(
    target: PathLike, data: Data, *, keys: Names, sequence_by: Names, **options: Unpack[ChangeOptions]
) -> TableResult:
    """Applies events to the Delta table at `target`, as `create_auto_cdc_flow` would. Raises RunError."""
    clauses = feed_clauses(keys, sequence_by, **_of_flow(options))
    flow = f"AUTO CDC ONCE INTO target FROM ({STAGED_ROWS})"
    return _apply(target, data, "apply_changes", [flow, *clauses.values()], options)


def apply_snapshot(
    target: PathLike,
    data: Data,
    *,
    keys: Names,
    version: Version | None = None,
    **options: Unpack[SnapshotOptions],
) -> TableResult:
    """Makes `data` the current rows of the Delta table at `target`, as of `version` or else of now."""
    clauses = snapshot_clauses(keys, **_of_flow(options))
    flow = [f"AUTO CDC INTO target FROM SNAPSHOT ({STAGED_ROWS})"]
    if version is not None:
        # As a BIGINT, so that later versions may be larger.
        text = f"CAST({version} AS BIGINT)" if isinstance(version, int) else literal(version)
        flow.append(f"WITH VERSION (SELECT {text} AS version)")
    return _apply(target, data, "apply_snapshot", [*flow, *clauses.values()], options)


def _of_flow(options: SnapshotOptions) -> dict[str, Any]:
    others = ("table_properties", "memory_limit", "threads")
    return {name: value for name, value in options.items() if name not in others}


def _apply(target: PathLike, data: Data, name: str, flow: list[str], options: SnapshotOptions) -> TableResult:
    """The flow always has the same name and reads no stream, so what the table stores of it does not grow."""
    table = f"CREATE STREAMING TABLE target LOCATION '{_TARGET}'"
    if properties := options.get("table_properties"):
        pairs = (f"{quote_text(key)} = {quote_text(str(value))}" for key, value in properties.items())
        table += f" TBLPROPERTIES ({', '.join(pairs)})"
    with staged(data) as folder:
        pipeline = folder / f"{name}.sql"
        pipeline.write_text("\n".join([f"{table};", f"CREATE FLOW {name} AS", *flow]), encoding="utf-8")
        warehouse = Warehouse(
            folder / "warehouse",
            mounts={STAGED: folder, _TARGET: target},
            memory_limit=options.get("memory_limit"),
            threads=options.get("threads"),
        )
        arguments = ["run", "--triggered", "--repeat-once", "--format=json", *warehouse.options()]
        return read_summary(call([*arguments, str(pipeline)]))["target"]
