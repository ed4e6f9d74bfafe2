"""Passes what DataFrames ask of the engine to the lakefold that started this process."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lakefold.guest import places
from lakefold.guest.channel import Channel, Message
from lakefold.guest.handlers import is_guarded
from lakefold.guest.places import Instruction, Place, Written
from lakefold.guest.user_functions import UserFunctions
from lakefold.spark.errors import AnalysisException
from lakefold.spark.plan import Parts

_UNKNOWN_NAMES = ("TABLE_OR_VIEW_NOT_FOUND", "UNRESOLVED_COLUMN")


class GuestEngine:
    def __init__(
        self, channel: Channel, pipeline: str, names: list[str], configuration: dict[str, str]
    ) -> None:
        self.channel = channel
        self.default_names = names
        self.names = names  # These are the current catalog and schema, which USE changes.
        self._initial_settings = {
            "pipelines.id": str(uuid.uuid5(uuid.NAMESPACE_OID, pipeline)),
            "pipelines.catalog": names[0],
            "pipelines.schema": names[1],
            "pipelines.target": names[1],
            **configuration,
        }
        self.settings = dict(self._initial_settings)
        self._own_settings: Mapping[
            str, str
        ] = {}  # These are the spark_conf of the function that is running.
        self.before_asking: Callable[[], None] = lambda: None
        self.define_function = UserFunctions(channel, self.warn).define

    def check_setting(self, key: str, value: str) -> None:
        self.channel.call("check_setting", key=key, value=value)

    def describe(self, query: Parts) -> str:
        return str(self._ask("describe", marked(query, places.here())).body["columns"])

    def rows(self, query: Parts) -> list[str]:
        return _lines(self._ask("collect", marked(query, places.here())))

    def check_early(self, query: Callable[[], Parts]) -> None:
        """Any other query is checked only when it is needed, as it may read datasets that come later."""
        try:
            if is_guarded():
                self.describe(query())
        except AnalysisException as error:
            if error.getCondition() in _UNKNOWN_NAMES:
                raise

    def execute(self, statement: str, settings: Mapping[str, str] | None = None) -> tuple[str, list[str]]:
        reply = self._ask("execute", Written(places.here()).add(statement), settings)
        self.names = reply.body.get("names", self.names)
        self.settings.update(reply.body.get("settings", {}))
        return reply.body.get("columns", ""), _lines(reply)

    def has_table(self, name: str) -> bool:
        return bool(self._ask("has_table", Written(places.here()).add(name)).body["exists"])

    def has_path(self, path: str) -> bool:
        return bool(self.channel.call("has_path", path=path).body["exists"])

    def changed_settings(self) -> dict[str, str]:
        return dict(sorted(self.settings.items() - self._initial_settings.items()))

    def warn(self, message: str, place: Place | None) -> None:
        self.channel.call("warn", code="IGNORED", message=message, place=place)

    @contextmanager
    def in_function(self, names: list[str], settings: Mapping[str, str]) -> Iterator[None]:
        """While a dataset's function runs, names mean what they did where it was declared."""
        outer = self.names, self._own_settings
        self.names, self._own_settings = names, settings
        try:
            yield
        finally:
            self.names, self._own_settings = outer

    def request(self, sql: Written, settings: Mapping[str, str] | None = None) -> dict[str, Any]:
        in_force = {**self.changed_settings(), **self._own_settings, **(settings or {})}
        return {"sql": sql.message(), "names": self.names, "settings": in_force}

    def _ask(self, method: str, sql: Written, settings: Mapping[str, str] | None = None) -> Message:
        self.before_asking()
        return self.channel.call(method, **self.request(sql, settings))


def marked(query: Parts, origin: Place | None) -> Written:
    """Joins the parts of a query, and marks each with the place of the user's call that made it."""
    written = Written(origin)
    for text, call in query:
        step = Instruction(*call)
        written.add(text, step.place() if places.is_users(step.code.co_filename) else None, end="")
    return written


def _lines(reply: Message) -> list[str]:
    return reply.payload.decode(errors="replace").split("\n")[:-1]
