"""Hands what the files declare to lakefold, and calls their functions when it asks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from lakefold.guest import columns
from lakefold.guest.channel import Message
from lakefold.guest.engine import GuestEngine, marked
from lakefold.guest.places import Place, Written
from lakefold.spark.dataframe import DataFrame
from lakefold.spark.session import SparkSession

# A datetime is also a date, so it comes first.
_VERSION_TYPES: dict[type, str] = {
    int: "long",
    float: "double",
    str: "string",
    bytes: "binary",
    bytearray: "binary",
    datetime: "timestamp",
    date: "date",
    Decimal: "decimal(38,18)",
}


@dataclass
class Declaration:
    # `statement` is called as late as possible, since decorators above the declaring one may still add
    # expectations.
    statement: Callable[[], Written]
    # `function` returns the query for which the statement has a placeholder.
    function: Callable[[], Any] | None = None
    # If this is set, the materialized view becomes a streaming table when its query reads a stream.
    may_stream: bool = False
    version_function: Callable[[Any], Any] | None = None
    settings: dict[str, str] = field(default_factory=dict)
    # `sink_function` takes each batch of a sink, and its number.
    sink_function: Callable[[DataFrame, int], Any] | None = None
    # These are further members of the request, for what SQL has no words.
    extras: dict[str, Any] = field(default_factory=dict)


class _Function(NamedTuple):
    call: Callable[..., Any]
    names: list[str]
    settings: dict[str, str]
    place: Place | None

    @property
    def name(self) -> str:
        return str(getattr(self.call, "__name__", "the function"))


class Declarations:
    def __init__(self, engine: GuestEngine) -> None:
        self.engine = engine
        self._waiting: list[tuple[Declaration, dict[str, Any]]] = []
        self._functions: list[_Function] = []
        self._planned_snapshots: dict[tuple[int, bytes], Message] = {}
        engine.before_asking = self.flush

    def add(self, declaration: Declaration) -> None:
        self._waiting.append((declaration, self._context(declaration.settings)))

    def add_script(self, script: Written) -> None:
        self.flush()
        self.engine.channel.call("declare_script", sql=script.message(), **self._context({}))

    def flush(self) -> None:
        while self._waiting:
            declaration, request = self._waiting.pop(0)
            statement = declaration.statement()
            for role in ("function", "version_function", "sink_function"):
                if function := getattr(declaration, role):
                    request[role] = len(self._functions)
                    self._functions.append(
                        _Function(function, request["names"], declaration.settings, statement.origin)
                    )
            self.engine.channel.call(
                "declare",
                sql=statement.message(),
                may_stream=declaration.may_stream,
                **declaration.extras,
                **request,
            )

    def define(self, request: Message) -> Message:
        function = self._functions[request.body["function"]]
        with self.engine.in_function(function.names, function.settings):
            frame = function.call()
            self.flush()
            return Message(self._query(frame, function, "a DataFrame"))

    def deliver(self, request: Message, spark: SparkSession) -> Message:
        function = self._functions[request.body["function"]]
        batch = {
            "lakefold.sink.batch": str(request.body["batch"]),
            "lakefold.sink.series": request.body["series"],
        }
        with self.engine.in_function(function.names, {**function.settings, **batch}):
            function.call(spark.read.load(request.body["path"]), request.body["batch"])
        return Message({})

    def next_snapshot(self, request: Message) -> Message:
        """Returns the next snapshot of a version function.

        A function may hand out each snapshot only once, so an answer that it gave while the run was being
        planned is kept for the run itself.
        """
        key = (request.body["function"], request.payload)
        reply = self._planned_snapshots.pop(key, None) or self._ask_for_snapshot(request)
        if request.body["planning"]:
            self._planned_snapshots[key] = reply
        return reply

    def _ask_for_snapshot(self, request: Message) -> Message:
        function = self._functions[request.body["function"]]
        last = columns.decode(request.body["type"], request.payload)[0] if request.payload else None
        with self.engine.in_function(function.names, function.settings):
            answer = function.call(last)
            is_pair = isinstance(answer, tuple | list) and len(answer) == 2
            frame, version = answer if is_pair else (None, None)
            if answer is None or (is_pair and frame is None):
                return Message({})
            query = self._query(frame, function, "(DataFrame, version) or None", given=answer)
        kind = _version_type(version)
        return Message(query | {"type": kind}, columns.encode(kind, [version]))

    def _query(self, frame: object, function: _Function, wanted: str, given: object = None) -> dict[str, Any]:
        if not isinstance(frame, DataFrame):
            found = frame if given is None else given
            kind = "None" if found is None else f"a {type(found).__name__}"
            raise TypeError(f"{function.name}() must return {wanted}, and returned {kind}")
        return self.engine.request(marked(frame.query_parts(), function.place))

    def _context(self, settings: dict[str, str]) -> dict[str, Any]:
        return {"names": self.engine.names, "settings": self.engine.changed_settings() | settings}


def _version_type(version: object) -> str:
    for kind, name in _VERSION_TYPES.items():
        if isinstance(version, kind) and not isinstance(version, bool):
            return name
    raise TypeError(
        f"a snapshot's version must be an int, float, str, bytes, date, datetime or Decimal, not {version!r}"
    )
