"""Pipelines import this module as `pyspark.pipelines` or as `dlt`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from lakefold.guest import places, statements
from lakefold.guest.declarations import Declaration, Declarations
from lakefold.guest.engine import marked
from lakefold.guest.places import Written
from lakefold.guest.statements import DROP, FAIL, PLACEHOLDER, WARN, TableOptions, as_settings, qualified_name
from lakefold.spark.auto_cdc import Name, Names, feed_clauses, replace_clause, snapshot_clauses
from lakefold.spark.dataframe import DataFrame
from lakefold.spark.errors import PySparkAttributeError, refuse
from lakefold.spark.session import SparkSession

Function = Callable[..., Any]
Rules = Mapping[str, Name]
FlowNames = str | Sequence[str] | None

_REPLACE_ARGUMENTS = ("replace_using", "sequence_by", "replace_where")
_OUTBOX_SUFFIX = "$outbox"  # See src/lakefold/graph/sink_definition.h.

_declarations: Declarations
_spark: SparkSession


def bind(declarations: Declarations, spark: SparkSession) -> None:
    global _declarations, _spark
    _declarations, _spark = declarations, spark


def _declared(function: Function) -> Function:
    """Wraps a function to hold one declaration's expectations, as it may be declared many times."""
    if not callable(function):
        raise TypeError(f"this decorates a function, not a {type(function).__name__}")

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    vars(wrapper).update(expectations=list(getattr(function, "expectations", ())), is_declared=False)
    return wrapper


def _dataset_decorator(decorator: str, kind: str) -> Function:
    def declare(query_function: Any = None, name: str | None = None, **arguments: Any) -> Any:
        of_flow = [arguments.pop(key, None) for key in _REPLACE_ARGUMENTS] if decorator == "table" else []
        replacing = replace_clause(*of_flow) if of_flow else ""
        place, options = places.here(), TableOptions.of(decorator, arguments)
        own_kind, start = ("STREAMING TABLE", f"FLOW {replacing} BY NAME") if replacing else (kind, "AS")
        if isinstance(query_function, str):
            query_function, name = None, query_function

        def decorate(function: Function) -> Function:
            function = _declared(function)
            vars(function)["is_declared"] = True
            checks, quoted = vars(function)["expectations"], qualified_name(name or function.__name__)
            _declarations.add(
                Declaration(
                    lambda: statements.dataset(own_kind, quoted, options, checks, place).add(
                        f"{start} {PLACEHOLDER}"
                    ),
                    function,
                    may_stream=decorator == "table",
                    settings=as_settings(options.spark_conf),
                    extras=options.extras(),
                )
            )
            return function

        return decorate if query_function is None else decorate(query_function)

    return declare


table = create_table = _dataset_decorator("table", "MATERIALIZED VIEW")
materialized_view = _dataset_decorator("materialized_view", "MATERIALIZED VIEW")
temporary_view = view = create_view = _dataset_decorator("temporary_view", "TEMPORARY VIEW")


def _expect_all(action: str, expectations: Rules) -> Function:
    added = statements.expectations(expectations, action, places.here())

    def decorate(function: Function) -> Function:
        if getattr(function, "is_flow", False):
            _refuse_expectations_of_flow()
        if not getattr(function, "is_declared", False):
            function = _declared(function)
        vars(function)["expectations"][:0] = added
        return function

    return decorate


def _expect(action: str, name: str, inv: Name) -> Function:
    return _expect_all(action, {name: inv})


def _refuse_expectations_of_flow() -> NoReturn:
    refuse("an expectation on an append flow", "give it to create_streaming_table()")


expect = functools.partial(_expect, WARN)
expect_or_drop = functools.partial(_expect, DROP)
expect_or_fail = functools.partial(_expect, FAIL)
expect_all = functools.partial(_expect_all, WARN)
expect_all_or_drop = functools.partial(_expect_all, DROP)
expect_all_or_fail = functools.partial(_expect_all, FAIL)


def create_streaming_table(
    name: str,
    comment: str | None = None,
    *,
    expect_all: Rules | None = None,
    expect_all_or_drop: Rules | None = None,
    expect_all_or_fail: Rules | None = None,
    **arguments: Any,
) -> None:
    place, options = (
        places.here(),
        TableOptions.of("create_streaming_table", arguments | {"comment": comment}),
    )
    checks = [
        check
        for rules, action in ((expect_all, WARN), (expect_all_or_drop, DROP), (expect_all_or_fail, FAIL))
        for check in statements.expectations(rules, action, place)
    ]
    statement = statements.dataset("STREAMING TABLE", qualified_name(name), options, checks, place)
    _declarations.add(
        Declaration(lambda: statement, settings=as_settings(options.spark_conf), extras=options.extras())
    )


def _query_flow(
    target: str,
    name: str | None,
    *,
    once: bool = False,
    depends_on: FlowNames = None,
    spark_conf: Mapping[str, Any] | None = None,
    replacing: str = "",
    sends_updates: bool = False,
) -> Function:
    def decorate(function: Function) -> Function:
        function = _declared(function)
        if vars(function)["expectations"]:
            _refuse_expectations_of_flow()
        vars(function)["is_flow"] = True
        flow = statements.flow(name or function.__name__, "INSERT", target, once, depends_on)
        flow.add(f"BY NAME {replacing} {PLACEHOLDER}")
        _declarations.add(
            Declaration(
                lambda: flow,
                function,
                settings=as_settings(spark_conf),
                extras={"sends_updates": sends_updates},
            )
        )
        return function

    return decorate


def append_flow(
    target: str,
    name: str | None = None,
    once: bool = False,
    spark_conf: Mapping[str, Any] | None = None,
    comment: str | None = None,
    depends_on: FlowNames = None,
) -> Function:
    return _query_flow(target, name, once=once, depends_on=depends_on, spark_conf=spark_conf)


def update_flow(
    target: str,
    name: str | None = None,
    depends_on: FlowNames = None,
    spark_conf: Mapping[str, Any] | None = None,
    comment: str | None = None,
) -> Function:
    return _query_flow(target, name, depends_on=depends_on, spark_conf=spark_conf, sends_updates=True)


def replace_flow(
    target: str,
    replace_using: Names,
    sequence_by: Names,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Mapping[str, Any] | None = None,
    depends_on: FlowNames = None,
) -> Function:
    if not (replacing := replace_clause(replace_using, sequence_by)):
        raise ValueError("replace_using must name the columns of a key")
    return _query_flow(target, name, depends_on=depends_on, spark_conf=spark_conf, replacing=replacing)


def _sink(
    name: str, format: str, options: Mapping[str, Any] | None, function: Function | None = None
) -> None:
    outbox = Written(places.here()).add(
        f"CREATE STREAMING TABLE {qualified_name(name)[:-1]}{_OUTBOX_SUFFIX}`"
    )
    sink = {
        "format": format,
        "options": as_settings({k: v for k, v in (options or {}).items() if v is not None}),
    }
    _declarations.add(Declaration(lambda: outbox, sink_function=function, extras={"sink": sink}))


def create_sink(name: str, format: str, options: Mapping[str, Any] | None = None) -> None:
    _sink(name, format, options)


def foreach_batch_sink(name: Function | str | None = None) -> Function:
    def decorate(function: Function) -> Function:
        _sink(name if isinstance(name, str) else function.__name__, "function", None, function)
        return function

    return decorate(name) if callable(name) else decorate


def create_auto_cdc_flow(
    target: str,
    source: str,
    keys: Names = None,
    sequence_by: Names = None,
    *,
    name: str | None = None,
    flow_name: str | None = None,
    once: bool = False,
    comment: str | None = None,
    spark_conf: Mapping[str, Any] | None = None,
    depends_on: FlowNames = None,
    **options: Any,
) -> None:
    clauses = {"source": f"FROM {'' if once else 'STREAM '}{qualified_name(source)}"}
    flow = statements.flow(name or flow_name or target, "AUTO CDC", target, once, depends_on)
    statements.with_clauses(flow, clauses | feed_clauses(keys, sequence_by, **options))
    _declarations.add(Declaration(lambda: flow, settings=as_settings(spark_conf)))


def create_auto_cdc_from_snapshot_flow(
    target: str,
    source: str | Function | None = None,
    keys: Names = None,
    stored_as_scd_type: int | str | None = None,
    *,
    snapshot_and_version: Function | tuple[DataFrame, Any] | None = None,
    name: str | None = None,
    flow_name: str | None = None,
    depends_on: FlowNames = None,
    **options: Any,
) -> None:
    given = source or snapshot_and_version
    function = _once(*given) if isinstance(given, tuple) else given if callable(given) else None
    query = PLACEHOLDER if function else f"SELECT * FROM {qualified_name(given)}"
    clauses = snapshot_clauses(keys, stored_as_scd_type=stored_as_scd_type, **options)
    flow = statements.flow(name or flow_name or target, "AUTO CDC", target, False, depends_on)
    statements.with_clauses(flow, {"source": f"FROM SNAPSHOT ({query})"} | clauses)
    _declarations.add(Declaration(lambda: flow, version_function=function))


def _once(frame: DataFrame, version: Any) -> Function:
    """Makes a version function of one snapshot."""
    return lambda last: None if last is not None and last >= version else (frame, version)


def create_streaming_schema(
    name: str,
    source: DataFrame,
    *,
    keys: Names = None,
    stored_as_scd_type: int | str | None = None,
    comment: str | None = None,
    table_properties: Mapping[str, Any] | None = None,
) -> None:
    """Mirrors each table of `source`, which is a stream of a database or a feed as `load()` gives it."""
    if not isinstance(source, DataFrame):
        raise TypeError(f"source must be a DataFrame from spark.readStream, not {type(source).__name__}")
    options = TableOptions(comment=comment, table_properties=table_properties)
    mirror = statements.dataset("STREAMING SCHEMA", qualified_name(name), options, [], places.here())
    query = marked(source.query_parts(), places.here()).message()["text"]
    clauses = feed_clauses(keys, stored_as_scd_type=stored_as_scd_type)
    statements.with_clauses(mirror, {"source": f"FLOW AUTO CDC FROM ({query})"} | clauses)
    _declarations.add(Declaration(lambda: mirror))


def read(name: str) -> DataFrame:
    return _spark.read.table(name)


def read_stream(name: str) -> DataFrame:
    return _spark.readStream.table(name)


def on_event_hook(function: Function | None = None, **_: Any) -> Function:
    _declarations.engine.warn("event hooks are not called; query event_log() instead", places.here())
    return function or (lambda hook: hook)


create_target_table = create_streaming_live_table = create_streaming_table
apply_changes = create_auto_cdc_flow
apply_changes_from_snapshot = create_auto_cdc_from_snapshot_flow
readStream = read_stream

__all__ = [
    "append_flow",
    "apply_changes",
    "apply_changes_from_snapshot",
    "create_auto_cdc_flow",
    "create_auto_cdc_from_snapshot_flow",
    "create_sink",
    "create_streaming_live_table",
    "create_streaming_schema",
    "create_streaming_table",
    "create_table",
    "create_target_table",
    "create_view",
    "expect",
    "expect_all",
    "expect_all_or_drop",
    "expect_all_or_fail",
    "expect_or_drop",
    "expect_or_fail",
    "foreach_batch_sink",
    "materialized_view",
    "read",
    "readStream",
    "read_stream",
    "replace_flow",
    "table",
    "temporary_view",
    "update_flow",
    "view",
]


def __getattr__(name: str) -> NoReturn:
    raise PySparkAttributeError(f"pyspark.pipelines.{name} is not supported")
