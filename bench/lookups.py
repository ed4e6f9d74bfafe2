"""A query for one key, beside the same query in a form that has to read the whole table."""

from collections.abc import Iterator

from bench.product import measure_command
from bench.report import REPEATS, Comparison, median
from bench.suite import MAIN, TYPES, Suite, WrongResult

LOOKUP = "SELECT * FROM t WHERE id = 5"
SCAN = "SELECT * FROM t WHERE id + 0 = 5"


def lookups(suite: Suite) -> Iterator[Comparison]:
    for mode in TYPES:
        product = suite.lakefold(MAIN, mode)
        suite.run(product)
        found, scanned = (sorted(product.sql(query).splitlines()) for query in (LOOKUP, SCAN))
        if not found or found != scanned:
            raise WrongResult(f"{LOOKUP} gives other rows than a scan")
        lookup, scan = (
            median(measure_command([*product.command, "sql", query], product.folder) for _ in range(REPEATS))
            for query in (LOOKUP, SCAN)
        )
        yield Comparison(f"One key of 4M, {mode.value}", lookup, "a scan", scan.seconds, 0.15)
