"""Reading a history by time, beside DuckDB with the same conditions written by hand."""

import json
import time
from collections.abc import Iterator

from bench.answers import Mode
from bench.database import connect
from bench.product import measure_command
from bench.report import Comparison
from bench.suite import Suite, WrongResult
from bench.workload import Workload

WORKLOAD = Workload(5_000_000, 2_000_000, ())
FACTS = "(SELECT n * 2 AS key, n * 5 AS moment FROM range(1000000) r (n)) f"
TOTALS = "SELECT count(h.id) AS n, sum(length(h.name)) AS letters FROM"
HOLDS = "h.__START_AT <= {0} AND (h.__END_AT IS NULL OR {0} < h.__END_AT)"
# Each case has lakefold's query and DuckDB's.
CASES = {
    "as_of a history of 2M events": (
        f"{TOTALS} as_of(t, 2500000) h",
        f"{TOTALS} {{}} h WHERE {HOLDS.format(2500000)}",
    ),
    "1M facts joined to their versions": (
        f"{TOTALS} {FACTS} LEFT JOIN LATERAL as_of(t, f.moment) h ON h.id = f.key",
        # An inner join gives the same totals. As a left join, DuckDB would try every pair of rows.
        f"{TOTALS} {FACTS} JOIN {{}} h ON h.id = f.key AND {HOLDS.format('f.moment')}",
    ),
}


def history(suite: Suite) -> Iterator[Comparison]:
    product = suite.lakefold(WORKLOAD, Mode.SCD2)
    product.measure(product.feed.steps[0])
    for case, (ours, theirs) in CASES.items():
        usage = measure_command([*product.command, "sql", ours], product.folder)
        with connect() as connection:
            start = time.perf_counter()
            expected = connection.execute(theirs.format(product.open(connection))).fetchone()
            seconds = time.perf_counter() - start
        if tuple(json.loads(product.sql(ours)).values()) != expected:
            raise WrongResult(f"DuckDB gives other totals: {case}")
        yield Comparison(case, usage, "DuckDB on the same files", seconds, None)
