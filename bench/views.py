"""Materialized views on a 5M-row target, refreshed after 1,000 changes and recomputed."""

from collections.abc import Iterator

from bench.answers import Mode
from bench.measure import Usage
from bench.product import Lakefold, measure_run
from bench.report import Comparison, average
from bench.suite import Suite, WrongResult
from bench.workload import Workload

WORKLOAD = Workload(5_000_000, 5_000_000, (1_000,) * 5)
CITIES = (
    "CREATE TABLE cities AS SELECT 'City ' || id AS city, 'Region ' || id % 20 AS region FROM range(1000)"
)
# With the most that each may take of the time of recomputing.
VIEWS = {
    "Aggregate view": ("SELECT city, status, count(*) AS n, sum(amount) AS amount FROM t GROUP BY ALL", 0.2),
    "Join view": ("SELECT id, name, email, amount, region FROM t JOIN cities USING (city)", 0.2),
    "Aggregate of a join": (
        "SELECT region, float(avg(double(amount))) AS mean FROM t JOIN cities USING (city) GROUP BY ALL",
        None,
    ),
    "Largest by group": ("SELECT name, max(amount) AS amount FROM t GROUP BY ALL", None),
}
POLICIES = ("INCREMENTAL STRICT", "FULL")


def _refresh(product: Lakefold, query: str, policy: str, name: str) -> Usage:
    folder = product.folder / name
    folder.mkdir(exist_ok=True)
    (folder / "pipeline.sql").write_text(
        f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY {policy} AS {query}"
    )
    return measure_run([*product.command, "--warehouse", "../warehouse"], folder)


def _check(product: Lakefold, first: str, second: str, case: str) -> None:
    digests = {
        product.sql(f"SELECT count(*), bit_xor(xxhash64(*)) AS x FROM {name}") for name in (first, second)
    }
    if len(digests) > 1:
        raise WrongResult(f"the incremental and the recomputed rows differ: {case}")


def views(suite: Suite) -> Iterator[Comparison]:
    product = suite.lakefold(WORKLOAD, Mode.SCD1)
    product.sql(CITIES)
    usages: dict[tuple[str, str], list[Usage]] = {(case, policy): [] for case in VIEWS for policy in POLICIES}
    names = {key: f"v{number}" for number, key in enumerate(usages)}
    for step in product.feed.steps:
        product.measure(step)
        for (case, policy), taken in usages.items():
            taken.append(_refresh(product, VIEWS[case][0], policy, names[case, policy]))
    for case, (_, target) in VIEWS.items():
        _check(product, names[case, POLICIES[0]], names[case, POLICIES[1]], case)
        ours, recomputed = (average(usages[case, policy][1:]) for policy in POLICIES)
        yield Comparison(f"{case}, 1,000 changes", ours, "recomputing", recomputed.seconds, target)
