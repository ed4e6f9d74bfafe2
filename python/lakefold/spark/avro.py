"""Stands for `pyspark.sql.avro.functions`."""

from collections.abc import Mapping
from typing import Any

from .column import Column, expression_of, value_of
from .expression import call


def from_avro(
    data: Column | str,
    jsonFormatSchema: str | None = None,
    options: Mapping[str, Any] | None = None,
    subject: str | None = None,
    schemaRegistryAddress: str | None = None,
) -> Column:
    """The last two arguments are those that Databricks adds for a schema registry."""
    of_registry = {"schemaRegistrySubject": subject, "schemaRegistryAddress": schemaRegistryAddress}
    given = {
        name: str(value) for name, value in {**(options or {}), **of_registry}.items() if value is not None
    }
    arguments = [expression_of(data), value_of(jsonFormatSchema), *([value_of(given)] if given else [])]
    return Column(call("from_avro", *arguments))


def to_avro(data: Column | str, jsonFormatSchema: str = "") -> Column:
    return Column(
        call("to_avro", expression_of(data), *[value_of(jsonFormatSchema)] * bool(jsonFormatSchema))
    )
