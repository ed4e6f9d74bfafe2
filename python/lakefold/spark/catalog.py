"""Implements `spark.catalog` and `spark.conf`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lakefold.spark.errors import AnalysisException, RefusesTheRest, SparkNoSuchElementException
from lakefold.spark.literals import quote_name, setting_text, split_name, table_sql
from lakefold.spark.plan import Plan

if TYPE_CHECKING:
    from lakefold.spark.engine import Engine
    from lakefold.spark.session import SparkSession

_NO_DEFAULT: Any = object()
_DEFAULT_SETTINGS = {
    "spark.databricks.unityCatalog.enabled": "true",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
}


class Catalog(RefusesTheRest):
    """Temporary views live here, not in the engine: a query that reads one carries its text."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self.views: dict[str, Plan] = {}

    def define_view(self, name: str, plan: Plan, replace: bool) -> None:
        if len(split_name(name)) > 1:
            raise AnalysisException(f"the temporary view `{name}` cannot be in a schema")
        if self.find_view(name) and not replace:
            raise AnalysisException(f"the temporary view `{name}` exists already")
        self.dropTempView(name)
        self.views[_view_key(name)] = plan.named(split_name(name)[0])

    def find_view(self, name: str) -> Plan | None:
        return self.views.get(_view_key(name))

    def dropTempView(self, viewName: str) -> bool:
        return self.views.pop(_view_key(viewName), None) is not None

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        name = f"{dbName}.{tableName}" if dbName else tableName
        return self.find_view(name) is not None or self._session.engine.has_table(table_sql(name))

    def databaseExists(self, dbName: str) -> bool:
        *catalog, schema = split_name(dbName)
        listed = self._session.sql("SHOW SCHEMAS" + "".join(f" IN {quote_name(name)}" for name in catalog))
        return (schema.lower(),) in listed.collect()

    def currentCatalog(self) -> str:
        return str(self._session.sql("SELECT current_catalog()").collect()[0][0])

    def currentDatabase(self) -> str:
        return str(self._session.sql("SELECT current_schema()").collect()[0][0])

    def setCurrentCatalog(self, catalogName: str) -> None:
        self._session.sql(f"USE CATALOG {quote_name(catalogName)}")

    def setCurrentDatabase(self, dbName: str) -> None:
        self._session.sql(f"USE SCHEMA {table_sql(dbName)}")


def _view_key(name: str) -> str:
    return ".".join(split_name(name)).lower()


class RuntimeConfig(RefusesTheRest):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def getAll(self) -> dict[str, str]:
        return {**_DEFAULT_SETTINGS, **self._engine.settings}

    def get(self, key: str, default: Any = _NO_DEFAULT) -> Any:
        value = self.getAll.get(key, default)
        if value is _NO_DEFAULT:
            raise SparkNoSuchElementException(
                f"the setting `{key}` has no value; give one with --conf {key}=VALUE"
            )
        return value

    def set(self, key: str, value: str | int | bool) -> None:
        self._engine.settings[key] = setting_text(value)
        self._engine.check_setting(key, self._engine.settings[key])

    def unset(self, key: str) -> None:
        self._engine.settings.pop(key, None)
