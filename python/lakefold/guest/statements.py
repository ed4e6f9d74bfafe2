"""Writes the SQL statements that the declarations of pyspark.pipelines stand for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lakefold.guest import places
from lakefold.guest.places import Place, Written
from lakefold.spark.auto_cdc import Name, Names, condition, name_list
from lakefold.spark.errors import refuse
from lakefold.spark.literals import quote_name, quote_text, split_name
from lakefold.spark.types import StructField, StructType

# This query holds the place of a function's query until lakefold asks for the real one.
PLACEHOLDER = "SELECT 1"

WARN, DROP, FAIL = "", "ON VIOLATION DROP ROW", "ON VIOLATION FAIL UPDATE"


class Element(NamedTuple):
    """Holds columns or an expectation, for the brackets after a dataset's name."""

    sql: str
    place: Place | None


@dataclass
class TableOptions:
    """Holds the keyword arguments that all kinds of dataset take."""

    comment: str | None = None
    spark_conf: Mapping[str, Any] | None = None
    table_properties: Mapping[str, Any] | None = None
    path: str | None = None
    partition_cols: Names = None
    cluster_by: Names = None
    cluster_by_auto: bool = False
    schema: StructType | str | None = None
    override_schema: StructType | str | None = None
    format: str | None = None
    private: bool = False
    temporary: bool = False
    refresh_policy: str | None = None
    row_filter: str | None = None

    @staticmethod
    def of(function: str, arguments: dict[str, Any]) -> TableOptions:
        if unknown := arguments.keys() - TableOptions.__dataclass_fields__:
            raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")
        options = TableOptions(**arguments)
        if options.schema and options.override_schema:
            raise ValueError("give schema or override_schema, not both")
        if options.row_filter:
            refuse("row_filter")
        if options.format and options.format.lower() != "delta":
            refuse(f"format={options.format!r}", "tables are Delta tables")
        return options

    def extras(self) -> dict[str, Any]:
        return {"overrides_columns": bool(self.override_schema)}

    def clauses(self) -> dict[str, str]:
        """Returns the SQL clauses for these options, each under the name of its argument."""
        properties = as_settings(self.table_properties).items()
        pairs = ", ".join(f"{quote_text(key)} = {quote_text(value)}" for key, value in properties)
        partitions, clusters = name_list(self.partition_cols), name_list(self.cluster_by)
        policy = self.refresh_policy and self.refresh_policy.replace("_", " ")
        clauses = {
            "comment": self.comment and f"COMMENT {quote_text(self.comment)}",
            "table_properties": pairs and f"TBLPROPERTIES ({pairs})",
            "partition_cols": partitions and f"PARTITIONED BY {partitions}",
            "cluster_by": clusters and f"CLUSTER BY {clusters}",
            "path": self.path and f"LOCATION {quote_text(str(self.path))}",
            "refresh_policy": policy and f"REFRESH POLICY {policy}",
        }
        return {argument: text for argument, text in clauses.items() if text}


def as_settings(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in (values or {}).items()}


def qualified_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"the name of a dataset or flow must be a string, not {type(name).__name__}")
    return ".".join(map(quote_name, split_name(name.strip())))


def expectations(rules: Mapping[str, Name] | None, action: str, place: Place | None) -> list[Element]:
    if rules is not None and not isinstance(rules, Mapping):
        raise TypeError(f"expectations must be a dict of names and conditions, not {type(rules).__name__}")
    return [
        Element(f"CONSTRAINT {quote_name(name)} EXPECT ({condition(rule)}) {action}", place)
        for name, rule in (rules or {}).items()
    ]


def dataset(
    kind: str, name: str, options: TableOptions, checks: Sequence[Element], place: Place | None
) -> Written:
    """Writes the CREATE statement of a dataset, up to where its query would follow."""
    statement = Written(place).add(f"CREATE {kind} {name}")
    elements = list(checks)
    if schema := options.schema or options.override_schema:
        columns = schema if isinstance(schema, str) else ",".join(map(_column, schema))
        elements.insert(0, Element(columns.strip().removesuffix(",") + "\n", _argument(place, "schema")))
    for position, (sql, origin) in enumerate(elements):
        statement.add("," if position else "(").add(sql, origin)
    return with_clauses(statement.add(")") if elements else statement, options.clauses())


def _column(field: StructField) -> str:
    sql = StructType([field]).toDDL()
    if expression := field.metadata.get("delta.generationExpression"):
        sql += f" GENERATED ALWAYS AS ({expression})"
    if comment := field.metadata.get("comment"):
        sql += f" COMMENT {quote_text(comment)}"
    return sql


def flow(name: str, verb: str, target: str, once: bool, depends_on: str | Sequence[str] | None) -> Written:
    """Writes the CREATE statement of a flow, up to its target."""
    earlier = ", ".join(map(quote_name, [depends_on] if isinstance(depends_on, str) else depends_on or ()))
    statement = Written(places.here()).add(f"CREATE FLOW {qualified_name(name)}")
    with_clauses(statement, {"depends_on": earlier and f"DEPENDS ON ({earlier})"}).add(
        f"AS {verb} {'ONCE ' * bool(once)}INTO"
    )
    return with_clauses(statement, {"target": qualified_name(target)})


def with_clauses(statement: Written, clauses: Mapping[str, str]) -> Written:
    """Adds clauses to a statement. An error in one points at the argument that it is listed under."""
    for argument, sql in clauses.items():
        statement.add(sql, _argument(statement.origin, argument))
    return statement


def _argument(call: Place | None, name: str) -> Place | None:
    return call and call.keyword(name)
