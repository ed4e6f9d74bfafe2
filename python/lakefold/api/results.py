"""Reads the summary of a run from the JSON that docs/reference/cli.md describes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from lakefold.api.command import LakefoldError, Reply
from lakefold.api.display import html_table
from lakefold.spark.literals import split_name

_SHOWN_FIELDS = (
    "name",
    "kind",
    "status",
    "inserted_rows",
    "updated_rows",
    "deleted_rows",
    "dropped_rows",
    "quarantined_events",
)


@dataclass(frozen=True)
class ExpectationResult:
    name: str
    dataset: str
    passed_records: int
    failed_records: int


@dataclass(frozen=True)
class TableResult:
    name: str
    kind: str
    status: Literal["updated", "current", "failed", "skipped", "pending"]
    inputs: list[str]
    full_refresh: bool
    repairs: list[str]
    batches: int
    new_files: int
    inserted_rows: int
    updated_rows: int
    deleted_rows: int
    stale_events: int
    tied_events: int
    dropped_rows: int
    quarantined_events: int
    expectations: list[ExpectationResult]
    error: LakefoldError | None
    seconds: float
    tasks: int
    executors: int
    driver_flows: dict[str, str]

    def _repr_html_(self) -> str:
        return RunResult([self], self.seconds)._repr_html_()


@dataclass(frozen=True)
class RunResult:
    tables: list[TableResult]
    seconds: float

    def __getitem__(self, name: str) -> TableResult:
        """Returns the table with this name, in which the catalog and the schema may be left out."""
        parts = split_name(name.lower())
        found = [table for table in self.tables if split_name(table.name)[-len(parts) :] == parts]
        if len(found) != 1:
            names = ", ".join(table.name for table in self.tables)
            raise KeyError(f"{name} names {len(found)} of the run's tables: {names}")
        return found[0]

    def _repr_html_(self) -> str:
        rows = [
            [*(getattr(table, field) for field in _SHOWN_FIELDS), table.error.message if table.error else ""]
            for table in self.tables
        ]
        return html_table([*_SHOWN_FIELDS, "error"], rows, f"The run took {self.seconds:.1f} s.")


class RunError(LakefoldError):
    """Reports a run's first failure. Other tables may have been updated, and `result` says which."""

    result: RunResult


@dataclass(frozen=True)
class Erasure:
    rows: dict[str, int]  # How many rows were taken out of each table.
    files: list[str]  # The input files that still hold the key.
    sources: list[str]  # The other inputs that may hold it, which were not searched.


def read_summary(reply: Reply) -> RunResult:
    """Returns what a run did to each table. Raises RunError if the run failed."""
    summary = json.loads(reply.output or "{}")
    result = RunResult([_table(table) for table in summary.get("tables", [])], summary.get("seconds", 0.0))
    if reply.error is None:
        return result
    first = next((table.error for table in result.tables if table.error), reply.error)
    error = RunError(first.code, first.message, str(reply.error))
    error.result = result
    raise error


def _table(summary: Mapping[str, Any]) -> TableResult:
    values = {field.name: summary[field.name] for field in fields(TableResult)}
    values["expectations"] = [ExpectationResult(**counts) for counts in summary["expectations"]]
    values["error"] = summary["error"] and LakefoldError(**summary["error"])
    return TableResult(**values)
