"""A batch for a key with very many versions reads only those near its events."""

import random

import pyarrow.parquet
import pytest

HISTORY = """CREATE STREAMING TABLE t
    FLOW AUTO CDC FROM (SELECT id, seq::{} AS seq, v FROM STREAM parquet.`in`)
    KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE 2"""


@pytest.mark.parametrize(
    "clauses",
    ["{} ", "{} TRACK HISTORY ON a", "IGNORE NULL UPDATES {}", "IGNORE NULL UPDATES {} TRACK HISTORY ON a"],
)
def test_late_events_give_the_table_that_one_load_gives(lakefold, clauses):
    rest = "APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone, seq) STORED AS SCD TYPE 2"
    source = "read_files('in', format => 'json', schema => 'id INT, seq INT, a INT, b INT, gone BOOLEAN')"
    flow = f"FLOW AUTO CDC FROM STREAM {source} KEYS (id) {clauses.format(rest)}"
    lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE stepwise {flow}")
    lakefold.write("whole.sql", f"CREATE STREAMING TABLE whole {flow}")
    chance = random.Random(3)

    def event(key, seq):
        a, b = (chance.choice([None, 1, 2, 3]) for _ in "ab")
        return {"id": key, "seq": seq, "a": a, "b": b, "gone": chance.random() < 0.1}

    lakefold.write("in/0.json", [event(1, seq) for seq in range(100, 18_000, 3)] + [event(2, 5)])
    lakefold.run()
    for batch in range(1, 9):
        places = [0, 99, 18_000, *chance.sample(range(18_000), 10)]
        events = [event(1, place + chance.randrange(8)) for place in places for _ in range(3)]
        lakefold.write(f"in/{batch}.json", [*events, event(2, batch)])
        lakefold.run()
    lakefold.run("whole.sql")
    rows = "SELECT * FROM {} ORDER BY id, __START_AT"
    assert lakefold.rows(rows.format("stepwise")) == lakefold.rows(rows.format("whole"))
    lakefold("check")


def write_versions(lakefold, name, sequences):
    columns = {"id": [1] * len(sequences), "seq": sequences, "v": sequences}
    (lakefold.folder / "in").mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table(columns), lakefold.folder / "in" / name)


def assert_versions_start_at(lakefold, sequences):
    starts = sorted(sequences)
    expected = list(zip(starts, [*starts[1:], None], strict=True))
    assert lakefold.rows("SELECT __START_AT, __END_AT FROM t ORDER BY 1") == expected


def damage_page(path, column, row):
    """Flips a bit at about that row of the column, which its page's checksum will show."""
    group = pyarrow.parquet.read_metadata(path).row_group(0)
    [chunk] = [c for c in map(group.column, range(group.num_columns)) if c.path_in_schema == column]
    data = bytearray(path.read_bytes())
    data[chunk.data_page_offset + chunk.total_compressed_size * row // group.num_rows] ^= 1
    path.write_bytes(data)


def test_the_sequence_values_of_distant_versions_are_not_read(lakefold):
    lakefold.write("pipeline.sql", HISTORY.format("bigint"))
    sequences = [2 * value for value in sorted(random.Random(1).sample(range(10**12), 30_000))]
    write_versions(lakefold, "0.parquet", sequences)
    lakefold.run()
    [rows] = lakefold.table_path("t").glob("*.parquet")
    whole = rows.read_bytes()
    damage_page(rows, "__START_AT", 15_000)

    late = [sequences[5_000] + 1, sequences[25_599] + 1, sequences[-1] + 1]
    write_versions(lakefold, "1.parquet", late)
    lakefold.run()
    write_versions(lakefold, "2.parquet", [sequences[15_000] + 1])
    assert "checksum" in lakefold.run(status=1).stderr

    rows.write_bytes(whole)
    lakefold.run()
    assert_versions_start_at(lakefold, [*sequences, *late, sequences[15_000] + 1])


def test_near_versions_are_found_after_the_sequence_has_widened(lakefold):
    lakefold.write("pipeline.sql", HISTORY.format("int"))
    sequences, late = list(range(0, 20_000, 2)), [4_001, 13_333, 2**40]
    write_versions(lakefold, "0.parquet", sequences)
    lakefold.run()
    lakefold.write("pipeline.sql", HISTORY.format("bigint"))
    write_versions(lakefold, "1.parquet", late)
    lakefold.run()
    assert_versions_start_at(lakefold, sequences + late)
    lakefold("check")
