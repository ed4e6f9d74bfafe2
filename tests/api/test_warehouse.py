"""Running pipelines and statements through the Python API."""

import os
import re
import subprocess
import sys
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pytest

from lakefold import LakefoldError, LakefoldWarning, RunError, Warehouse, apply_changes

ROOT = Path(__file__).parents[2]
PIPELINE = """
CREATE STREAMING TABLE raw (CONSTRAINT has_id EXPECT (id IS NOT NULL) ON VIOLATION DROP ROW)
AS SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT, seq INT');
CREATE STREAMING TABLE latest FLOW AUTO CDC FROM STREAM raw KEYS (id) SEQUENCE BY seq;
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM latest;
"""


@pytest.fixture
def warehouse(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("in/1.json", [{"id": 1, "seq": 1}, {"id": 1, "seq": 2}, {"seq": 3}])
    return Warehouse(
        "-w", schema="shop", conf={"landing": "/Volumes/a/b"}, mounts={"/Volumes/a/b": Path("in")}
    )


def test_a_run_reports_each_table(warehouse):
    assert warehouse.run("pipeline.sql", dry_run=True)["raw"].status == "pending"
    result = warehouse.run("pipeline.sql")
    assert [table.name for table in result.tables] == ["main.shop.raw", "main.shop.latest", "main.shop.total"]
    assert (result["RAW"].new_files, result["shop.raw"].inserted_rows, result["latest"].kind) == (
        1,
        2,
        "SCD 1",
    )
    assert [(check.name, check.failed_records) for check in result["raw"].expectations] == [("has_id", 1)]
    assert warehouse.table("total").to_dicts() == [{"n": 1}]
    with pytest.raises(KeyError, match=r"main\.shop\.latest"):
        result["test"]


def test_a_table_is_restored_and_a_key_erased(warehouse, lakefold):
    warehouse.run("pipeline.sql")
    warehouse.sql("DELETE FROM latest")
    warehouse.restore("latest", datetime.now(timezone.utc))
    assert warehouse.table("latest").to_dicts() == []
    warehouse.restore("latest", 0)
    assert warehouse.table("latest").to_dicts() == [{"id": 1, "seq": 2}]
    with pytest.raises(LakefoldError, match="run the pipeline"):
        warehouse.erase("latest", 1)
    warehouse.run("pipeline.sql")
    erasure = warehouse.erase("latest", id=1)
    assert (erasure.rows, erasure.files) == ({"raw": 0, "latest": 0}, [str(lakefold.folder / "in/1.json")])
    assert warehouse.table("raw").to_dicts() == []


def test_refreshes_choose_tables(warehouse):
    warehouse.run("pipeline.sql")
    result = warehouse.run("pipeline.sql", refresh="raw", full_refresh=["latest"])
    assert [(table.status, table.full_refresh) for table in result.tables] == [
        ("current", False),
        ("updated", True),
    ]
    assert all(table.full_refresh for table in warehouse.run("pipeline.sql", full_refresh=True).tables)


def test_a_failed_run_raises_with_its_code_and_result(warehouse, lakefold):
    lakefold.write("in/2.json", [{"id": 2}])
    with pytest.raises(RunError, match=r"(?s)pipeline\.sql:4.*nothing was written") as raised:
        warehouse.run("pipeline.sql")
    assert raised.value.code == raised.value.result["latest"].error.code == "NULL_SEQUENCE"
    assert [table.status for table in raised.value.result.tables] == ["updated", "failed", "skipped"]


def test_failures_before_any_table(warehouse):
    with pytest.raises(RunError) as raised:
        Warehouse().run("pipeline.sql")
    assert (raised.value.code, raised.value.result.tables) == ("UNBOUND_PARAMETER", [])
    with pytest.raises(LakefoldError, match="nowhere") as raised:
        warehouse.sql("SELECT 1; SELECT * FROM nowhere")
    assert raised.value.code == "TABLE_OR_VIEW_NOT_FOUND"
    with pytest.raises(ValueError, match="--threads"):
        Warehouse(threads=0).sql("SELECT 1")


def test_warnings_point_at_the_caller(warehouse):
    with pytest.warns(LakefoldWarning, match="colour") as warned:
        warehouse.sql("SELECT * FROM read_files('in', colour => 'red')")
    assert warned[0].filename == __file__


def test_rows_keep_their_types(warehouse):
    rows = warehouse.sql("""SELECT 0; SELECT * FROM VALUES
        (9007199254740993, 1.50, TIMESTAMP '2026-01-31 08:00:00', array(named_struct('a', 'x'))),
        (NULL, NULL, NULL, NULL) AS t(n, d, at, nested)""")
    at = datetime(2026, 1, 31, 8, tzinfo=timezone.utc)
    first = {"n": 9007199254740993, "d": Decimal("1.50"), "at": at, "nested": [{"a": "x"}]}
    assert rows.to_dicts() == rows.to_polars().to_dicts() == [first, dict.fromkeys(first)]
    assert list(rows.to_pandas().n) == [9007199254740993, None]
    assert warehouse.sql("SELECT 1 AS a WHERE false").to_arrow().column_names == ["a"]
    assert warehouse.sql("CREATE TABLE t (a INT)").to_dicts() == []


def test_append_matches_columns_by_name(warehouse):
    warehouse.append("raw.`my-table`", [{"a": 1}, {"a": 2, "b": "x"}])
    warehouse.append("raw.`my-table`", [{"b": None, "a": 3}])
    rows = warehouse.sql("SELECT * FROM raw.`my-table` ORDER BY a").to_dicts()
    assert rows == [{"a": 1, "b": None}, {"a": 2, "b": "x"}, {"a": 3, "b": None}]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (10, 2.7),
        (Decimal("1.5"), Decimal("2.25")),
        ("a", 5),
        ([1], [1.7]),
        ({"x": 1}, {"x": 1.7}),
        ({"x": 1}, {"z": 1}),
        (date(2026, 1, 1), datetime(2026, 1, 1, 8)),
    ],
)
def test_append_changes_no_value(warehouse, first, second):
    warehouse.append("t", [{"v": first}])
    with pytest.raises(ValueError, match="`v` is stored as"):
        warehouse.append("t", [{"v": second}])
    warehouse.append("t", [{"v": None}])
    assert warehouse.sql("SELECT * FROM t ORDER BY v").to_dicts() == [{"v": None}, {"v": first}]


def test_what_a_pipeline_prints_is_passed_on(lakefold, capsys):
    lakefold.write("p.py", "import dlt\nprint('hello')\n@dlt.table\ndef t():\n    return spark.range(2)\n")
    assert Warehouse().run("p.py")["t"].inserted_rows == 2
    assert capsys.readouterr().err == "hello\n"


def test_a_printed_line_is_not_taken_for_an_error_or_a_warning(lakefold, capsys, recwarn):
    printed = "error[MINE]: printed\nwarning[MINE]: printed\nunfinished"
    lakefold.write("p.py", f"import dlt\nprint({printed!r}, end='')\nraise KeyError('k')\n")
    with pytest.raises(RunError) as raised:
        Warehouse().run("p.py")
    assert (raised.value.code, raised.value.message) == ("PYTHON_ERROR", "KeyError: 'k'")
    assert (capsys.readouterr().err, list(recwarn)) == (printed + "\n", [])


def test_an_errors_text_is_what_the_command_shows(lakefold):
    statement = "SELECT 'é\u2028', missing FROM range(1)"
    with pytest.raises(LakefoldError) as raised:
        Warehouse().sql(statement)
    shown = lakefold("sql", "--format=json", input=statement, status=1)
    assert (shown.stdout, shown.stderr) == ("", f"{raised.value}\n")


def test_a_killed_command_is_a_failure(lakefold):
    lakefold.write("p.py", "import dlt, os\nos.kill(os.getppid(), 9)\n")
    with pytest.raises(RunError, match="killed by signal 9"):
        Warehouse().run("p.py")


def test_the_manual_runs(lakefold):
    applying, testing = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/reference/python-api.md").read_text(), re.DOTALL
    )
    exec(applying, {})
    example = ROOT / "examples/unit_test/test_pipeline.py"
    assert example.read_text() == testing
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=tests", example]
    assert "1 passed" in subprocess.run(command, env=os.environ, capture_output=True, text=True).stdout


def test_a_run_adopts_only_the_tables_that_it_is_told_to(warehouse):
    warehouse.append("total", [{"n": 7}])
    with pytest.raises(RunError) as raised:
        warehouse.run("pipeline.sql")
    assert (raised.value.code, warehouse.table("total").to_dicts()) == ("NOT_OWNED", [{"n": 7}])
    warehouse.run("pipeline.sql", adopt="total")
    assert warehouse.table("total").to_dicts() == [{"n": 1}]


def test_parameters_stay_values(tmp_path):
    warehouse = Warehouse(tmp_path)
    text = "'; DROP TABLE t; -- ${x} :n ?"
    assert warehouse.sql("SELECT :text AS a, 1 - :n AS b", {"text": text, "n": -2}).to_dicts() == [
        {"a": text, "b": 3}
    ]
    assert warehouse.sql("SELECT ? AS a, '?' AS b, ? AS c", [None, 2.5]).to_dicts() == [
        {"a": None, "b": "?", "c": 2.5}
    ]


def test_results_show_as_tables_in_a_notebook(tmp_path):
    rows = Warehouse(tmp_path).sql("SELECT '<b>' AS `<i>`, id FROM range(60)")._repr_html_()
    assert "<th>&lt;i&gt;</th>" in rows and rows.count("<td>&lt;b&gt;</td>") == 50 and "of 60 rows" in rows
    result = apply_changes(tmp_path / "t", [{"id": 1, "seq": 1}], keys=["id"], sequence_by="seq")
    assert "<td>SCD 1</td><td>updated</td><td>1</td>" in result._repr_html_()
