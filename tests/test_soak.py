"""Statements from several processes, compaction and SIGKILLs, all against one continuous pipeline."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

PIPELINE = """
SET pipelines.trigger.interval = 50 milliseconds;
CREATE OR REFRESH STREAMING TABLE feed AS SELECT * FROM STREAM
  read_files('in', format => 'json', schema => 'id INT, v INT, op STRING, seq INT', maxFilesPerTrigger => 2);
CREATE OR REFRESH STREAMING TABLE t;
CREATE FLOW f AS AUTO CDC INTO t FROM STREAM feed
KEYS (id) APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq COLUMNS * EXCEPT (op, seq) STORED AS SCD TYPE 2;
"""
FILES, EVENTS_PER_FILE, STATEMENTS = 60, 20, 12


def history(events):
    """The type 2 rows of events whose sequence values and values all differ."""
    ordered = sorted(events, key=lambda event: (event["id"], event["seq"]))
    return [
        (event["id"], event["v"], event["seq"], after["seq"] if after["id"] == event["id"] else None)
        for event, after in pairwise([*ordered, {"id": None}])
        if event["op"] != "D"
    ]


def feed_and_kill(lakefold, draw):
    """Returns the events, and the pipeline's last process."""
    sequence = draw.sample(range(FILES * EVENTS_PER_FILE), FILES * EVENTS_PER_FILE)
    events = [
        {"id": draw.randrange(100), "v": seq, "op": draw.choice("UUUUD"), "seq": seq} for seq in sequence
    ]
    process = lakefold.start("run", "pipeline.sql", "--continuous")
    for number in range(FILES):
        lakefold.write(f"in/{number:03}.json", events[number::FILES])
        time.sleep(draw.uniform(0, 0.15))
        if draw.random() < 0.3:
            assert process.poll() is None, process.communicate()
            process.kill()
            process = lakefold.start("run", "pipeline.sql", "--continuous")
    return events, process


def edit(lakefold, draw, key):
    """Changes a key of its own, so that the result does not depend on timing. Returns its rows."""
    value = None
    for _ in range(STATEMENTS):
        if value is None:
            statement, value = f"INSERT INTO t VALUES ({key}, 0, 0, NULL)", 0
        elif draw.random() < 0.25:
            statement, value = f"DELETE FROM t WHERE id = {key}", None
        else:
            merge = f"""MERGE INTO t USING (SELECT {key} AS id) s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET v = v + 1"""
            statement, value = draw.choice([merge, f"UPDATE t SET v = v + 1 WHERE id = {key}"]), value + 1
        lakefold.records(statement)
    return [] if value is None else [(key, value, 0, None)]


def maintain(lakefold):
    for _ in range(STATEMENTS // 2):
        lakefold.records("OPTIMIZE t")
        lakefold.records("VACUUM t")


def test_the_table_equals_the_model_and_its_change_feed_replays_to_it(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("in/empty.json", [])
    lakefold.run()
    with ThreadPoolExecutor() as pool:
        editors = [pool.submit(edit, lakefold, random.Random(key), key) for key in (-1, -2)]
        maintainer = pool.submit(maintain, lakefold)
        events, process = feed_and_kill(lakefold, random.Random(0))
        expected = Counter(history(events) + [row for editor in editors for row in editor.result()])
        maintainer.result()
    process.kill()
    lakefold.run()

    assert lakefold.rows("SELECT count(*) FROM feed") == [(len(events),)]
    assert Counter(lakefold.rows("SELECT * FROM t")) == expected
    replayed = Counter()
    for *row, change in lakefold.rows(
        "SELECT id, v, __START_AT, __END_AT, _change_type FROM table_changes('t', 0)"
    ):
        replayed[tuple(row)] += 1 if change in ("insert", "update_postimage") else -1
    assert replayed == expected
