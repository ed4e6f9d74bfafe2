"""What it costs to be read by every engine: the default codec beside others, and Iceberg metadata."""

from collections.abc import Iterator

from bench.answers import Mode
from bench.product import Lakefold
from bench.report import Comparison, average
from bench.suite import LARGE_BATCHES, MAIN, SMALL_BATCHES, Suite

PROPERTIES = {
    "default": "",
    "LZ4": "'delta.parquet.compression.codec' = 'lz4_raw'",
    "zstd": "'delta.parquet.compression.codec' = 'zstd'",
    "Iceberg": "'delta.universalFormat.enabledFormats' = 'iceberg'",
}
CASES = {"Load of 5M events": slice(1), "50,000 events": LARGE_BATCHES, "1,000 events": SMALL_BATCHES}


def formats(suite: Suite) -> Iterator[Comparison]:
    engines = [
        Lakefold([str(suite.binary)], suite.root / "lakefold" / name, suite.feed(MAIN), Mode.SCD2, properties)
        for name, properties in PROPERTIES.items()
    ]
    usages = dict(zip(PROPERTIES, suite.run(*engines), strict=True))
    for case, steps in CASES.items():
        means = {name: average(usage[steps]) for name, usage in usages.items()}
        for codec in ("LZ4", "zstd"):
            yield Comparison(case, means["default"], codec, means[codec].seconds)
        target = 1.2 if steps == LARGE_BATCHES else None
        yield Comparison(
            f"{case}, with Iceberg", means["Iceberg"], "without", means["default"].seconds, target
        )
