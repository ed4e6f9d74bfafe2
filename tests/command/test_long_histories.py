"""A batch for a key with very many versions reads only those near its events."""

import random

import pytest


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
