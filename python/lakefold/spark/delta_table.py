"""Implements `delta.tables`. Each change of a table is a SQL statement."""

from __future__ import annotations

from collections.abc import Mapping

from lakefold.spark.auto_cdc import Name, condition
from lakefold.spark.dataframe import DataFrame
from lakefold.spark.errors import RefusesTheRest
from lakefold.spark.literals import quote_name, table_at, table_sql
from lakefold.spark.session import SparkSession

__all__ = ["DeltaTable"]


class DeltaTable(RefusesTheRest):
    def __init__(self, session: SparkSession, table: str) -> None:
        self._session = session
        self._table = table
        self._alias = ""

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> DeltaTable:
        return cls(sparkSession, table_sql(tableOrViewName))

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: str) -> DeltaTable:
        return cls(sparkSession, table_at(path))

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        return sparkSession.engine.has_path(f"{identifier}/_delta_log")

    def alias(self, aliasName: str) -> DeltaTable:
        aliased = DeltaTable(self._session, self._table)
        aliased._alias = aliasName
        return aliased

    def toDF(self) -> DataFrame:
        frame = self._session.table(self._table)
        return frame.alias(self._alias) if self._alias else frame

    def history(self, limit: int | None = None) -> DataFrame:
        clause = "" if limit is None else f" LIMIT {int(limit)}"
        return self._session.sql(f"DESCRIBE HISTORY {self._table}{clause}")

    def delete(self, condition: Name | None = None) -> None:
        self._session.sql(f"DELETE FROM {self._target()}{_clause(' WHERE', condition)}")

    def update(self, condition: Name | None = None, set: Mapping[str, Name] | None = None) -> None:
        self._session.sql(f"UPDATE {self._target()} {_assignments(set)}{_clause(' WHERE', condition)}")

    def merge(self, source: DataFrame, condition: Name) -> DeltaMergeBuilder:
        rows = f"({source.query_text()}\n) {quote_name(source.last_alias() or '#source')}"
        return DeltaMergeBuilder(
            self._session, f"MERGE INTO {self._target()} USING {rows}{_clause(' ON', condition)}"
        )

    def _target(self) -> str:
        return f"{self._table} AS {quote_name(self._alias)}" if self._alias else self._table


class DeltaMergeBuilder(RefusesTheRest):
    def __init__(self, session: SparkSession, statement: str) -> None:
        self._session = session
        self._statement = statement

    def whenMatchedUpdate(
        self, condition: Name | None = None, set: Mapping[str, Name] | None = None
    ) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, f"UPDATE {_assignments(set)}")

    def whenMatchedUpdateAll(self, condition: Name | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, "UPDATE SET *")

    def whenMatchedDelete(self, condition: Name | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, "DELETE")

    def whenNotMatchedInsert(
        self, condition: Name | None = None, values: Mapping[str, Name] | None = None
    ) -> DeltaMergeBuilder:
        cells = _cells(values)
        return self._when(
            "NOT MATCHED", condition, f"INSERT ({', '.join(cells)}) VALUES ({', '.join(cells.values())})"
        )

    def whenNotMatchedInsertAll(self, condition: Name | None = None) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED", condition, "INSERT *")

    def whenNotMatchedBySourceUpdate(
        self, condition: Name | None = None, set: Mapping[str, Name] | None = None
    ) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED BY SOURCE", condition, f"UPDATE {_assignments(set)}")

    def whenNotMatchedBySourceDelete(self, condition: Name | None = None) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED BY SOURCE", condition, "DELETE")

    def execute(self) -> None:
        self._session.engine.execute(self._statement)

    def _when(self, case: str, test: Name | None, action: str) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(
            self._session, f"{self._statement} WHEN {case}{_clause(' AND', test)} THEN {action}"
        )


def _clause(word: str, test: Name | None) -> str:
    return "" if test is None else f"{word} ({condition(test)})"


def _cells(values: Mapping[str, Name] | None) -> dict[str, str]:
    if not values:
        raise ValueError("give the new values as a dict of columns and expressions")
    return {table_sql(column): f"({condition(value)})" for column, value in values.items()}


def _assignments(values: Mapping[str, Name] | None) -> str:
    return "SET " + ", ".join(f"{column} = {value}" for column, value in _cells(values).items())
