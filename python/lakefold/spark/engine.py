"""What DataFrames ask of the engine. Everything that goes there is Spark SQL text."""

from collections.abc import MutableMapping
from typing import Protocol

from lakefold.spark.plan import Parts


class Engine(Protocol):
    """A method raises `errors.AnalysisException` if the engine refuses."""

    @property
    def settings(self) -> MutableMapping[str, str]:
        """What `spark.conf` reads and writes."""

    def describe(self, query: Parts) -> str:
        """The columns of a query, which may read streams, as in "`id` BIGINT, `tags` ARRAY<STRING>"."""

    def rows(self, query: Parts) -> list[str]:
        """The rows of a query, each as the line that `lakefold sql --format json` prints."""

    def execute(self, statement: str) -> tuple[str, list[str]]:
        """Run a statement that is not a query, and give its result as `describe` and `rows` would."""

    def has_table(self, name: str) -> bool:
        """Whether there is a table or view of this name, which is written as in SQL."""
