"""Lends lakefold's DataFrame API to the user's code as `pyspark` and `dlt`, in this process only."""

from __future__ import annotations

import builtins
import importlib
import sys
from types import ModuleType
from typing import Any, NoReturn

from lakefold.guest.dbutils import DBUtils
from lakefold.spark.errors import PySparkAttributeError, PySparkNotImplementedError, refuse
from lakefold.spark.session import SparkSession

_LENT = {
    "delta": "spark.delta_table",
    "delta.tables": "spark.delta_table",
    "dlt": "guest.pipelines",
    "pyspark.pipelines": "guest.pipelines",
    "pyspark.errors": "spark.errors",
    "pyspark.errors.exceptions": "spark.errors",
    "pyspark.errors.exceptions.base": "spark.errors",
    "pyspark.errors.exceptions.captured": "spark.errors",
    "pyspark.sql.avro.functions": "spark.avro",
    "pyspark.sql.column": "spark.column",
    "pyspark.sql.dataframe": "spark.dataframe",
    "pyspark.sql.functions": "spark.functions",
    "pyspark.sql.group": "spark.grouped",
    "pyspark.sql.readwriter": "spark.readers",
    "pyspark.sql.session": "spark.session",
    "pyspark.sql.streaming": "spark.readers",
    "pyspark.sql.types": "spark.types",
    "pyspark.sql.udf": "spark.udf",
    "pyspark.sql.utils": "spark.errors",
    "pyspark.sql.window": "spark.window",
}
# Pipelines often import these names and never use them, so each fails only when it is used.
_UNUSABLE = {
    "pyspark": "SparkConf SparkContext",
    "pyspark.conf": "SparkConf",
    "pyspark.context": "SparkContext",
    "pyspark.sql": "SQLContext",
    "pyspark.sql.avro": "",
    "pyspark.sql.protobuf": "",
    "pyspark.sql.protobuf.functions": "from_protobuf to_protobuf",
    "pyspark.sql.streaming": "DataStreamWriter StreamingQuery",
}


class _Unusable(type):
    """This metaclass makes a class fail when it is used for more than an annotation."""

    def __call__(cls, *_: Any, **__: Any) -> NoReturn:
        refuse(cls.__name__)

    def __getattr__(cls, name: str) -> NoReturn:
        raise PySparkAttributeError(f"{cls.__name__}.{name} is not supported")


class _Absent(PySparkNotImplementedError, ImportError):
    """Refuses a module. It is an ImportError, so that code which can do without the module goes on."""


class _RefuseTheRest:
    """Keeps a real PySpark, if one is installed, from supplying the modules that are not lent."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name.startswith(("pyspark.", "dlt.")):
            raise _Absent(f"{name} is not supported")


class _Package(ModuleType):
    def __init__(self, name: str, **members: Any) -> None:
        super().__init__(name)
        vars(self).update(members, __path__=[])

    def __getattr__(self, name: str) -> NoReturn:
        raise PySparkAttributeError(f"{self.__name__}.{name} is not supported")


def _display(*_: Any, **__: Any) -> None:
    """Shows nothing, as `display` does in a pipeline on Databricks."""


def lend(spark: SparkSession, dbutils: DBUtils) -> None:
    builder = importlib.import_module("lakefold.spark")
    exported = {name: getattr(builder, name) for name in builder.__all__}
    runtime = {"spark": spark, "dbutils": dbutils, "display": _display, "displayHTML": _display}
    modules = {
        "pyspark": _Package("pyspark", __version__=spark.version, Row=builder.Row),
        "pyspark.sql": _Package("pyspark.sql", __all__=builder.__all__, **exported),
        "pyspark.dbutils": _Package("pyspark.dbutils", DBUtils=lambda spark=None: dbutils),
        "databricks.sdk.runtime": _Package("databricks.sdk.runtime", __all__=list(runtime), **runtime),
        **{name: importlib.import_module(f"lakefold.{ours}") for name, ours in _LENT.items()},
    }
    for name, members in _UNUSABLE.items():
        module = modules.setdefault(name, _Package(name, __all__=members.split()))
        vars(module).update({member: _Unusable(member, (), {}) for member in members.split()})
    sys.modules.update(modules)
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent in modules:
            setattr(modules[parent], child, module)
    sys.meta_path.insert(0, _RefuseTheRest())
    vars(builtins).update(runtime)
