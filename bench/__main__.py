"""Measure lakefold beside its peers, check every result, and print the figures as Markdown."""

import argparse
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.changes import changes
from bench.formats import formats
from bench.freshness import arrivals, transactions
from bench.growth import growth
from bench.history import history
from bench.kafka import kafka
from bench.lookups import lookups
from bench.mirrors import idle, mysql, postgres
from bench.repairs import repairs
from bench.report import Comparison, chart, table
from bench.scale import ageing, scale
from bench.snapshots import snapshots
from bench.spark import slices, spark
from bench.suite import Suite
from bench.tables import tables
from bench.views import views

GROUPS: dict[str, Callable[[Suite], Iterator[Comparison]]] = {
    "peers": Suite.peers,
    "arrivals": arrivals,
    "transactions": transactions,
    "lookups": lookups,
    "modes": Suite.modes,
    "formats": formats,
    "scale": scale,
    "ageing": ageing,
    "shapes": Suite.shapes,
    "growth": growth,
    "snapshots": snapshots,
    "repairs": repairs,
    "changes": changes,
    "tables": tables,
    "kafka": kafka,
    "postgres": postgres,
    "mysql": mysql,
    "idle": idle,
    "history": history,
    "spark": spark,
    "slices": slices,
    "views": views,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("scratch", type=Path, help="keeps the generated feeds, and gets chart.svg")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="groups of cases")
    parser.add_argument("--cores", type=int, default=2, help="how many cores all engines get")
    parser.add_argument("--freshness-seconds", type=int, default=120, help="the length of `transactions`")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])

    suite = Suite(arguments.binary.resolve(), arguments.scratch.resolve(), arguments.freshness_seconds)
    everything: list[Comparison] = []
    for group in arguments.only:
        comparisons = list(GROUPS[group](suite))
        print(
            f"### {group.capitalize()}", table(comparisons), *suite.notes, sep="\n\n", end="\n\n", flush=True
        )
        suite.notes.clear()
        everything += comparisons
    (suite.root / "chart.svg").write_text(chart(everything))
    suite.remove_tables()


if __name__ == "__main__":
    main()
