"""Implements `pyspark.sql.DataFrame`. Each method adds a step to a plan."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any

from lakefold.spark import missing
from lakefold.spark.actions import Actions, whole_number
from lakefold.spark.column import Column, expression_of, unpacked
from lakefold.spark.context import RDD
from lakefold.spark.errors import (
    IllegalArgumentException,
    PySparkAttributeError,
    PySparkTypeError,
    PySparkValueError,
)
from lakefold.spark.expression import Expression, Reference, listed, reference
from lakefold.spark.grouped import GroupedData, select_list
from lakefold.spark.literals import quote_name
from lakefold.spark.plan import Plan, user_sql
from lakefold.spark.writer import DataFrameWriter

if TYPE_CHECKING:
    from lakefold.spark.session import SparkSession

ColumnOrName = Column | str

_JOINS = {
    word: kind
    for kind, words in {
        "INNER": "inner cross",
        "LEFT": "left leftouter",
        "RIGHT": "right rightouter",
        "FULL": "full fullouter outer",
        "SEMI": "semi leftsemi",
        "ANTI": "anti leftanti",
    }.items()
    for word in words.split()
}
# These are PySpark's other attributes, which must not be taken for the names of columns.
_REFUSED = """
approxQuantile asTable colRegex corr cov createGlobalTempView createOrReplaceGlobalTempView crosstab
describe executionInfo exists foreachPartition freqItems groupingSets inputFiles isLocal is_cached
lateralJoin mapInArrow mapInPandas mergeInto observe pandas_api plot randomSplit sameSemantics sample
sampleBy scalar semanticHash sql_ctx stat storageLevel summary to toArrow toJSON transpose withMetadata
writeStream writeTo _jdf _sc
"""


class DataFrame(Actions):
    def __init__(self, plan: Plan, session: SparkSession) -> None:
        super().__init__(plan, session)
        session.engine.check_early(plan.parts)

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self)

    # These methods choose and change columns.

    def __getitem__(self, item: int | ColumnOrName | Sequence[ColumnOrName]) -> Any:
        if isinstance(item, str | int):
            name = item if isinstance(item, str) else quote_name(self.columns[item])
            return Column(reference(name, origin=self._plan))
        return self.filter(item) if isinstance(item, Column) else self.select(*item)

    def __getattr__(self, name: str) -> Column:
        if name in _REFUSED.split() or name.endswith("__"):
            raise PySparkAttributeError(f"DataFrame.{name} is not supported")
        # `frame.name` must not ask for the schema, because the frame's tables may not be declared yet. But
        # hasattr() and getattr() need the true answer. Python calls this method in the same way for all
        # three, so only the caller's instruction tells them apart: for the two functions it is a call.
        caller = sys._getframe(1)
        if "CALL" in dis.opname[caller.f_code.co_code[caller.f_lasti]] and name not in self.columns:
            raise PySparkAttributeError(f"the DataFrame has no column or attribute `{name}`")
        return Column(Expression.of(Reference((name,), origin=self._plan)))

    @property
    def rdd(self) -> RDD:
        return RDD(self.collect())

    def metadataColumn(self, colName: str) -> Column:
        return Column(reference(colName, origin=self._plan))

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def select(self, *cols: Any) -> DataFrame:
        return self._then("SELECT ", select_list(unpacked(cols)))

    def selectExpr(self, *expr: str | Sequence[str]) -> DataFrame:
        return self.select([Column(Expression.of(user_sql(text))) for text in unpacked(expr)])

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        for name, column in colsMap.items():
            if not isinstance(column, Column):
                raise PySparkTypeError(f"`{name}` needs a Column, not {type(column).__name__}; try lit()")
        items = [column.alias(name) for name, column in colsMap.items()]
        return self._then("PUT ", select_list(items)) if items else self

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> DataFrame:
        pairs = [f"{quote_name(old)} AS {quote_name(new)}" for old, new in colsMap.items()]
        return self._then("RENAME ", ", ".join(pairs)) if pairs else self

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        """Drops columns. As in Spark, a string is a whole name, and an unknown column is ignored."""
        found = [Reference((col,)) if isinstance(col, str) else expression_of(col).reference for col in cols]
        ours = [name for name in found if name and (not name.origin or self._plan.has(name.origin))]
        return self._then("DROP IF EXISTS ", listed(map(Expression.of, ours))) if ours else self

    def toDF(self, *cols: str) -> DataFrame:
        return self._with(self._plan.named("#", cols)) if cols else self

    def alias(self, alias: str) -> DataFrame:
        return self._with(self._plan.named(alias))

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        return func(self, *args, **kwargs)

    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> DataFrame:
        keys, cells = list(unpacked((ids,))), [] if values is None else list(unpacked((values,)))
        if not cells:
            others = self.drop(*(Column(expression_of(key)) for key in keys))
            cells = [quote_name(name) for name in others.columns]
        renamed = [Column(expression_of(cell)).alias(f"#{i}") for i, cell in enumerate(cells)]
        pairs = ", ".join(f"`#{i}` AS {quote_name(self._name_of(cell))}" for i, cell in enumerate(cells))
        value, variable = quote_name(valueColumnName), quote_name(variableColumnName)
        return self.select(*keys, *renamed)._then(
            f"UNPIVOT INCLUDE NULLS ({value} FOR {variable} IN ({pairs}))"
        )

    melt = unpivot

    # These methods choose and order rows.

    def filter(self, condition: ColumnOrName) -> DataFrame:
        return self._then(
            "WHERE ", user_sql(condition) if isinstance(condition, str) else expression_of(condition)
        )

    where = filter

    def orderBy(self, *cols: Any, ascending: Any = None) -> DataFrame:
        columns = [self._by_position(col) for col in unpacked(cols)]
        if ascending is not None:
            flags = ascending if isinstance(ascending, list) else [ascending] * len(columns)
            columns = [col if flag else col.desc() for col, flag in zip(columns, flags, strict=True)]
        keys = [self._plan.sort_key(key) for key in map(expression_of, columns)]
        return self._then("ORDER BY ", listed(keys)) if keys else self

    sort = sortWithinPartitions = orderBy

    def limit(self, num: int) -> DataFrame:
        return self._then(f"LIMIT {whole_number(num)}")

    def offset(self, num: int) -> DataFrame:
        return self._then(f"OFFSET {whole_number(num)}")

    def distinct(self) -> DataFrame:
        return self._then("SELECT DISTINCT *")

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        if subset is None:
            return self.distinct()
        if not isinstance(subset, list | tuple):
            raise PySparkTypeError(f"expected a list of names, not {subset!r}")
        return self._then(f"DISTINCT ON ({', '.join(map(quote_name, subset)) or 'true'})")

    drop_duplicates = dropDuplicatesWithinWatermark = dropDuplicates

    # These methods deal with missing values.

    @property
    def na(self) -> missing.DataFrameNaFunctions:
        return missing.DataFrameNaFunctions(self)

    fillna, dropna, replace = missing.fill, missing.drop, missing.replace

    # These methods group rows.

    def groupBy(self, *cols: Any) -> GroupedData:
        return GroupedData(self, [self._by_position(col) for col in unpacked(cols)])

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        return replace(self.groupBy(*cols), sets="ROLLUP")

    def cube(self, *cols: Any) -> GroupedData:
        return replace(self.groupBy(*cols), sets="CUBE")

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)

    # These methods combine two frames.

    def join(self, other: DataFrame, on: Any = None, how: str | None = None) -> DataFrame:
        kind = _JOINS.get((how or "inner").lower().replace("_", ""))
        if kind is None:
            raise IllegalArgumentException(f"{how!r} is not a kind of join; there are {', '.join(_JOINS)}")
        return self._with(self._plan.join(kind, _plan_of(other), _join_clause(on)))

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other)

    def union(self, other: DataFrame) -> DataFrame:
        return self._combine("UNION ALL", other)

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        return self._combine("UNION ALL BY NAME" + " WITH NULLS" * allowMissingColumns, other)

    def intersect(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT DISTINCT", other)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT ALL", other)

    def subtract(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT DISTINCT", other)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT ALL", other)

    # These methods define temporary views.

    def createOrReplaceTempView(self, name: str) -> None:
        self.sparkSession.catalog.define_view(name, self._plan, replace=True)

    registerTempTable = createOrReplaceTempView

    def createTempView(self, name: str) -> None:
        self.sparkSession.catalog.define_view(name, self._plan, replace=False)

    # These methods only advise a cluster, so they do nothing here. No row is ever too late for lakefold, so a
    # watermark is such advice too.

    def hint(self, *args: Any, **kwargs: Any) -> DataFrame:
        return self

    cache = persist = unpersist = checkpoint = localCheckpoint = withWatermark = hint
    coalesce = repartition = repartitionByRange = hint

    def _with(self, plan: Plan) -> DataFrame:
        return DataFrame(plan, self.sparkSession)

    def _then(self, *step: str | Expression | Plan) -> DataFrame:
        return self._with(self._plan.then(*step))

    def _combine(self, operation: str, other: DataFrame) -> DataFrame:
        return self._then(operation + " (", _plan_of(other), ")")

    def _by_position(self, col: ColumnOrName | int) -> Column:
        """Takes a number for a column's position, from 1. A negative one sorts in descending order."""
        if not isinstance(col, int):
            return Column(expression_of(col))
        if not 0 < abs(col) <= len(self.columns):
            raise PySparkValueError(f"there is no column at position {col}")
        column: Column = self[abs(col) - 1]
        return column if col > 0 else column.desc()

    def _name_of(self, col: ColumnOrName) -> str:
        value = expression_of(col)
        names = value.aliases or (value.reference.parts if value.reference else self.select(col).columns)
        return names[-1]


def _plan_of(frame: object) -> Plan:
    if not isinstance(frame, DataFrame):
        raise PySparkTypeError(f"expected a DataFrame, not {type(frame).__name__}")
    return frame._plan


def _join_clause(on: ColumnOrName | Iterable[ColumnOrName] | None) -> Expression:
    parts = [] if on is None else list(unpacked((on,)))
    if not parts:
        return Expression.of(" ON true")
    if all(isinstance(part, str) for part in parts):
        return Expression.of(f" USING ({', '.join(map(quote_name, parts))})")
    if not all(isinstance(part, Column) for part in parts):
        raise PySparkTypeError("a join is on names or on conditions, not on both")
    return Expression.of(" ON ", expression_of(reduce(and_, parts)))
