"""Tables that one folder feeds: it is read once for all of them, and queries see them at one cut."""

import json
import os
import random
import shutil
import time

import pytest

TABLES = ("orders", "lines", "notes")


def event(table, lsn, row, op="c", schema="public"):
    source = {"connector": "postgresql", "schema": schema, "table": table, "lsn": lsn, "ts_ms": 1_000}
    return {"before" if op == "d" else "after": row, "source": source, "op": op}


def target(name, table=None, options="", stored_as=1):
    return f"""CREATE STREAMING TABLE {name} FLOW AUTO CDC
        FROM STREAM read_files('in', format => 'debezium', table => '{table or name}'{options})
        KEYS (id) STORED AS SCD TYPE {stored_as};
        """


def deliver(lakefold, number):
    lakefold.write(f"in/{number}.json", [event(table, number, {"id": number}) for table in TABLES])


def counts(lakefold, *arguments):
    columns = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in TABLES)
    return lakefold.rows(f"SELECT {columns}", *arguments)[0]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def torn(lakefold):
    """The second cut has been killed after `orders` and `lines` had committed, and before `notes` had."""
    lakefold.write("pipeline.sql", "".join(target(table) for table in TABLES))
    deliver(lakefold, 1)
    lakefold.run()
    deliver(lakefold, 2)
    with lakefold.holding("notes"):
        run = lakefold.start("run", "pipeline.sql")
        wait_until(lambda: lakefold.commits("orders") == lakefold.commits("lines") == 2)
        run.kill()
        run.wait()


@pytest.mark.parametrize("flags", [(), ("--threads=1",), ("--memory-limit=64MB",)])
def test_shared_reading_gives_what_each_table_gets_alone(lakefold, flags):
    chance = random.Random(3)
    definitions = {
        "a": target("a"),
        "a_history": target("a_history", "a", stored_as=2),
        "b": target("b", options=", maxFilesPerTrigger => 1"),
        "shards": target("shards", "east.c, west.c"),
    }
    lakefold.write("pipeline.sql", "".join(definitions.values()))
    for name, text in definitions.items():
        lakefold.write(f"{name}.sql", text)
    for delivery in range(2):
        for file in range(2):
            events = [{"ts_ms": 1}, None]
            for number in range(30_000 if file == delivery == 0 else 200):
                schema, table = chance.choice(
                    ["public.a", "public.b", "east.c", "west.c", "public.unread"]
                ).split(".")
                row = {"id": chance.randrange(50), table: number, **({"late": "x"} if delivery else {})}
                events.append(event(table, chance.randrange(10**9), row, chance.choice("cuud"), schema))
            lakefold.write(f"in/{delivery}-{file}.json", events)
        lakefold.run("pipeline.sql", *flags)
        for name in definitions:
            lakefold.run(f"{name}.sql", "--warehouse=alone")
    for name in definitions:
        query = f"SELECT to_json(struct(*)) AS row FROM {name} ORDER BY row"
        assert lakefold.rows(query) == lakefold.rows(query, "--warehouse=alone") != []


def bytes_read(lakefold, file):
    run = lakefold.start("run", file, f"--warehouse=of-{file}")
    os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
    with open(f"/proc/{run.pid}/io") as counters:
        read = int(counters.readline().split()[1])
    assert run.wait() == 0, run.stderr.read()
    return read


@pytest.mark.parametrize(
    "define",
    [
        lambda n: target(f"t{n}"),
        lambda n: target(f"t{n}", "t0"),
        lambda n: f"CREATE STREAMING TABLE t{n} AS SELECT * FROM STREAM read_files('in') WHERE op > '{n}';",
    ],
    ids=["a table each", "the same table", "plain files"],
)
def test_ten_tables_read_the_folder_no_more_than_one(lakefold, define):
    file = lakefold.write(
        "in/1.json", [event(f"t{n % 10}", n, {"id": n % 10, "text": "x" * 200}) for n in range(20_000)]
    )
    lakefold.write("one.sql", define(0))
    lakefold.write("ten.sql", "".join(define(n) for n in range(10)))
    assert bytes_read(lakefold, "ten.sql") < bytes_read(lakefold, "one.sql") + file.stat().st_size / 2


def test_a_bad_event_stops_only_its_own_table_and_names_its_line(lakefold):
    lakefold.write(
        "pipeline.sql", target("orders") + target("lines", options=", schema => 'id INT'") + target("notes")
    )
    deliver(lakefold, 1)
    lakefold.run()
    lakefold.write(
        "in/2.json", [event(table, 2, {"id": "two" if table == "lines" else 2}) for table in TABLES]
    )
    assert "in/2.json, line 2" in lakefold.run(status=1).stderr
    assert counts(lakefold) == (2, 1, 2)
    record = json.loads(max((lakefold.folder / "warehouse/.cuts").glob("*.json")).read_text())["tables"]
    assert [
        (record[f"main.default.{name}"]["version"], record[f"main.default.{name}"]["is_behind"])
        for name in TABLES
    ] == [
        (1, False),
        (0, True),
        (1, False),
    ]


def test_a_record_of_no_table_stops_them_all(lakefold):
    lakefold.write("pipeline.sql", "".join(target(table) for table in TABLES))
    lakefold.write("in/1.json", json.dumps(event("orders", 1, {"id": 1})) + '\n{"op": \n')
    assert lakefold.run(status=1).stderr.count("in/1.json, line 2") == len(TABLES)


def test_a_table_that_the_feed_lacks_hears_of_those_that_it_has(lakefold):
    lakefold.write("pipeline.sql", target("orders") + target("linez"))
    deliver(lakefold, 1)
    assert "it has changes of public.lines, public.notes, public.orders" in lakefold.run(status=1).stderr


@pytest.mark.usefixtures("torn")
def test_a_killed_cut_is_not_shown_until_a_run_ends_it(lakefold):
    lakefold.write(
        "other.sql",
        "CREATE MATERIALIZED VIEW seen AS FROM orders JOIN lines USING (id) LEFT JOIN notes USING (id)",
    )
    lakefold.run("other.sql")
    assert (counts(lakefold), lakefold.rows("FROM seen")) == ((1, 1, 1), [(1,)])
    assert lakefold.rows("SELECT id FROM table_changes('orders', 0)") == [(1,)]
    assert lakefold.rows("SELECT count(*) FROM orders VERSION AS OF 1") == [(2,)]
    lakefold("sql", "VACUUM orders")
    assert counts(lakefold) == (1, 1, 1)

    lakefold.run()
    lakefold.run("other.sql")
    assert (counts(lakefold), lakefold.rows("FROM seen ORDER BY id")) == ((2, 2, 2), [(1,), (2,)])
    assert [lakefold.commits(table) for table in TABLES] == [2, 2, 2]


@pytest.mark.usefixtures("torn")
@pytest.mark.parametrize(
    ("command", "ids"),
    [
        (("sql", "DELETE FROM orders WHERE id = (SELECT max(id) - 1 FROM orders)"), [(2,)]),
        (("sql", "VACUUM orders RETAIN 0 HOURS"), [(1,), (2,)]),
        (("run", "pipeline.sql", "--refresh=orders"), [(1,), (2,)]),
    ],
)
def test_whoever_writes_one_table_of_a_killed_cut_sees_all_of_it(lakefold, command, ids):
    lakefold(*command)
    assert lakefold.rows("FROM orders ORDER BY id") == ids
    assert counts(lakefold)[1:] == (1, 1)


@pytest.mark.usefixtures("torn")
@pytest.mark.parametrize("mishap", ["removed", "damaged"])
def test_a_lost_record_hides_nothing(lakefold, mishap):
    folder = lakefold.folder / "warehouse/.cuts"
    shutil.rmtree(folder) if mishap == "removed" else max(folder.glob("*.json")).write_text("{")
    assert counts(lakefold) == (2, 2, 1)
    lakefold.run()
    assert counts(lakefold) == (2, 2, 2)


def test_queries_beside_a_continuous_run_see_one_cut(lakefold):
    fast = "SET pipelines.trigger.interval = '10 milliseconds';"
    lakefold.write("pipeline.sql", fast + "".join(target(table) for table in TABLES))
    deliver(lakefold, 1)
    lakefold.run()
    lakefold.start("run", "pipeline.sql", "--continuous")
    for number in range(2, 25):
        deliver(lakefold, number)
        assert len(set(counts(lakefold))) == 1
    wait_until(lambda: counts(lakefold) == (24, 24, 24))
    assert len(list((lakefold.folder / "warehouse/.cuts").glob("*.json"))) <= 10


def test_a_table_that_waits_holds_up_no_other(lakefold):
    for name in ("slow", "quick"):
        lakefold.write(f"{name}/1.json", [{"id": 1}])
    lakefold.write(
        "pipeline.sql",
        "".join(
            f"CREATE STREAMING TABLE {name} AS FROM STREAM read_files('{name}');"
            for name in ("slow", "quick")
        ),
    )
    lakefold.table_path("slow").mkdir(parents=True)
    with lakefold.holding("slow"):
        run = lakefold.start("run", "pipeline.sql", "--threads=2", "--memory-limit=2GB")
        wait_until(lambda: lakefold.commits("quick") == 1)
    assert [line.split()[1] for line in run.communicate()[0].splitlines()[:2]] == ["slow", "quick"]


def test_a_table_that_is_read_by_its_path_is_written_first(lakefold):
    lakefold.write("in/1.json", [{"id": number} for number in range(50_000)])
    lakefold.write(
        "pipeline.sql",
        """CREATE STREAMING TABLE raw LOCATION 'kept' AS FROM STREAM read_files('in');
        CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM delta.`kept`;""",
    )
    lakefold.run("pipeline.sql", "--threads=2", "--memory-limit=2GB")
    assert lakefold.rows("FROM total") == [(50_000,)]


def test_of_two_datasets_at_one_location_only_the_first_writes(lakefold):
    for name in "ab":
        lakefold.write(f"{name}/1.json", [{"id": name}])
    define = "CREATE STREAMING TABLE {0} LOCATION 'kept' AS SELECT id FROM STREAM read_files('{0}');"
    lakefold.write("pipeline.sql", define.format("a") + define.format("b"))
    assert "NOT_OWNED" in lakefold.run("pipeline.sql", "--threads=2", "--memory-limit=2GB", status=1).stderr
    assert lakefold.rows("FROM a") == [("a",)]


@pytest.mark.usefixtures("torn")
def test_tables_that_are_made_again_show_nothing_before_their_first_cut_ends(lakefold):
    lakefold("sql", "".join(f"DROP TABLE {table};" for table in TABLES))
    lakefold.table_path("notes").mkdir()
    with lakefold.holding("notes"):
        lakefold.start("run", "pipeline.sql")
        wait_until(lambda: lakefold.commits("orders") == 1)
        assert lakefold.rows("FROM orders") == []


@pytest.mark.usefixtures("torn")
def test_a_compaction_does_not_show_a_killed_cut(lakefold):
    lakefold("sql", "OPTIMIZE orders")
    assert lakefold.commits("orders") > 2
    assert counts(lakefold) == (1, 1, 1)


@pytest.mark.usefixtures("torn")
def test_a_moved_warehouse_keeps_its_killed_cut(lakefold):
    (lakefold.folder / "warehouse").rename(lakefold.folder / "moved")
    assert counts(lakefold, "--warehouse=moved") == (1, 1, 1)


def test_streams_share_a_folder_however_they_spell_it(lakefold):
    spellings = ("in", "./in/", lakefold.folder / "in")
    lakefold.write(
        "pipeline.sql",
        "".join(
            target(table).replace("'in'", f"'{path}'") for table, path in zip(TABLES, spellings, strict=True)
        ),
    )
    deliver(lakefold, 1)
    lakefold.run()
    deliver(lakefold, 2)
    with lakefold.holding("lines"):
        run = lakefold.start("run", "pipeline.sql", "--threads=1")
        wait_until(lambda: lakefold.commits("orders") == 2)
        deliver(lakefold, 3)
        assert counts(lakefold) == (1, 1, 1)
    assert (run.wait(), counts(lakefold)) == (0, (2, 2, 2))
