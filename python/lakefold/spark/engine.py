"""Declares what DataFrames ask of the engine. Queries go there as Spark SQL text."""

from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, NamedTuple, Protocol

from lakefold.spark.plan import Parts
from lakefold.spark.type_text import JsonType

# Such a function takes the types of the arguments, a list of values for each, and the number of rows. It
# returns a value for each row.
Evaluate = Callable[[list[JsonType], list[list[Any]], int], list[Any]]


class BatchFunction(NamedTuple):
    """Describes a user-defined function to the engine, which calls it on batches of rows."""

    label: str  # The label stands for the function in the default name of a column.
    result: JsonType
    evaluate: Evaluate
    deterministic: bool
    fingerprint: str  # The fingerprint differs whenever the function's results may.
    place: tuple[str, int]  # The function is defined in this file, at this line.
    warnings: list[str]  # `evaluate` adds warnings here, and the engine takes them out.


class Engine(Protocol):
    """Answers questions about queries and tables. A method raises AnalysisException if it refuses."""

    @property
    def settings(self) -> MutableMapping[str, str]:
        """Returns the settings that `spark.conf` reads and writes."""

    def check_setting(self, key: str, value: str) -> None:
        """Refuses a setting with which Spark would give other rows."""

    def describe(self, query: Parts) -> str:
        """Returns the columns of a query as DDL, such as "`id` BIGINT". The query may read streams."""

    def rows(self, query: Parts) -> list[str]:
        """Returns the rows of a query, each as the line that `lakefold sql --format json` prints."""

    def check_early(self, query: Callable[[], Parts]) -> None:
        """Raises for an unknown table or column now, if the user's code could catch that."""

    def execute(self, statement: str, settings: Mapping[str, str] | None = None) -> tuple[str, list[str]]:
        """Runs a statement that is not a query, and returns its result as `describe` and `rows` would."""

    def has_table(self, name: str) -> bool:
        """Tells whether there is a table or view of this name, which is written as in SQL."""

    def has_path(self, path: str) -> bool:
        """Tells whether there is such a file or folder. The path goes through `--mount`."""

    def define_function(self, name: str, function: BatchFunction) -> None:
        """Lets SQL call the function by this name from now on."""
