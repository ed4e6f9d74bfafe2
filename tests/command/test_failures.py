"""A failure names its cause and its place, and leaves the table as it was."""

import resource
import textwrap

import pytest

PIPELINE = """\
CREATE OR REFRESH STREAMING TABLE orders;
CREATE FLOW load AS AUTO CDC INTO orders
FROM STREAM read_files('in', format => 'json', schema => 'id INT, status STRING, seq INT')
KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq);
CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM orders;
"""


@pytest.fixture
def orders(lakefold):
    """A table of one row, with an update to it waiting. Checks at the end that it is untouched."""
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("in/1.json", [{"id": 1, "status": "placed", "seq": 1}])
    lakefold.run()
    lakefold.write("in/2.json", [{"id": 1, "status": "paid", "seq": 2}])
    before = lakefold.files("warehouse/main")
    yield lakefold
    assert lakefold.files("warehouse/main") == before
    assert lakefold.rows("SELECT * FROM orders") == [(1, "placed")]


def test_bad_syntax(orders):
    orders.write("pipeline.sql", PIPELINE.replace("SEQUENCE BY", "SEQUENCE"))
    done = orders.run(status=1)
    assert done.stderr.startswith("error[PARSE_SYNTAX_ERROR]")
    assert "--> pipeline.sql:4:" in done.stderr
    assert done.stdout == ""


def test_unknown_column(orders):
    orders.write("pipeline.sql", PIPELINE.replace("EXCEPT (seq)", "EXCEPT (statsu)"))
    assert orders.run(status=1).stderr == textwrap.dedent("""
        error[UNRESOLVED_COLUMN]: the flow's source has no column `statsu`
         --> pipeline.sql:4:45
        4 | KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (statsu);
          |                                             ^^^^^^
          = note: nothing was written to `orders`; the next run reads this input again
          = help: did you mean `status`?
        """)


def test_malformed_line(orders):
    orders.write("in/3.json", '{"id": 2, "status": "placed", "seq": 1}\n{"id": 3, "status": \n')
    error = orders.run(status=1).stderr
    assert "error[MALFORMED_RECORD]" in error
    assert "in/3.json" in error
    assert "line 2" in error or "3.json:2" in error


def test_null_sequence(orders):
    orders.write("in/3.json", [{"id": 8841, "status": "placed"}])
    done = orders.run(status=1)
    assert "error[NULL_SEQUENCE]" in done.stderr
    assert "--> pipeline.sql:4:23" in done.stderr
    assert "id = 8841" in done.stderr
    assert "WHERE seq IS NOT NULL" in done.stderr
    failed, skipped, tally = done.stdout.splitlines()
    assert failed.startswith("  FAILED   orders  error[NULL_SEQUENCE] below; the table is unchanged")
    assert skipped == "  skipped  totals  needs orders"
    assert tally.startswith("1 failed, 1 skipped in ")


@pytest.mark.parametrize("limit_bytes", [0, 300, 20_000])
def test_full_disk(orders, limit_bytes):
    orders.write("in/3.json", [{"id": i, "status": f"{i**5:x}", "seq": 3} for i in range(20_000)])
    done = orders.run(
        status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))
    )
    assert "error[IO_ERROR]" in done.stderr
    assert "File too large" in done.stderr


def test_a_failed_batch_is_read_again(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("in/1.json", [{"id": 1, "status": "placed", "seq": 1}])
    lakefold.write("in/2.json", [{"id": 2, "status": "placed"}])
    lakefold.run(status=1)
    lakefold.write("in/2.json", [{"id": 2, "status": "placed", "seq": 1}])
    lakefold.run()
    assert lakefold.rows("SELECT n FROM totals") == [(2,)]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["walk"],
        ["run", "--fast"],
        ["run", "--conf", "landing"],
        ["run", "--threads", "0"],
        ["run", "--memory-limit", "lots"],
        ["run", "--memory-limit", "2"],
        ["run", "--full-refresh-all", "--refresh", "a"],
        ["dry-run", "--continuous"],
        ["sql", "--format", "xml", "SELECT 1"],
        ["init"],
    ],
    ids=" ".join,
)
def test_wrong_arguments(lakefold, arguments):
    done = lakefold(*arguments, status=2)
    assert done.stderr.startswith("error: ")
    assert done.stdout == ""


@pytest.mark.parametrize("name", ["`../escape`", "`a/b`", "`..`.t", "`.events`.x.y", "a.b.c.d", "x" * 256])
def test_a_name_cannot_leave_the_warehouse(lakefold, name):
    lakefold.write("pipeline.sql", f"CREATE MATERIALIZED VIEW {name} AS SELECT 1 AS n")
    assert "INVALID_NAME" in lakefold.run(status=1).stderr
    assert "INVALID_NAME" in lakefold("sql", f"DROP TABLE {name}", status=1).stderr
    assert list(lakefold.files()) == ["pipeline.sql"]


@pytest.mark.parametrize(
    "text",
    [
        """`kafka.sasl.jaas.config` => 'Module required password="h0rse";'""",
        "'kafka.sasl.password', 'h0\\'rse'",
        "'host=db password=h0rse port=1'",
        "'DSN=shop;PWD=h0rse'",
        "'postgresql://etl:h0rse@db/shop'",
    ],
)
def test_a_quoted_line_shows_no_credential(lakefold, text):
    message = lakefold("sql", f"SELECT ( FROM f({text}, 'Bodø')", status=1).stderr
    assert "*****" in message and "Bodø" in message
    assert "h0" not in message and "rse'" not in message
