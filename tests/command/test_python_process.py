"""The Python process: what its code may do to it, what it may import, and where its errors point."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

HEAD = "import dlt\nfrom pyspark.sql import functions as F\n"
ONE = HEAD + "@dlt.table\ndef one():\n    return spark.range(1)\n"
CHANGES = (
    HEAD
    + """
@dlt.view
def changes():
    return spark.readStream.format("json").schema("id INT, seq INT").load("in")
dlt.create_streaming_table("t")
"""
)


def failure(lakefold, code, **options):
    lakefold.write("p.py", code)
    message = lakefold.run("p.py", status=1, **options).stderr
    assert "Traceback" not in message and "|>" not in message
    return message


def shown_line(message):
    return next(
        line.split("|", 1)[1].strip() for line in message.splitlines() if line.split(" |")[0].isdigit()
    )


def is_running(process_id):
    status = Path(f"/proc/{process_id}/stat")
    return status.exists() and status.read_text().rsplit(")", 1)[1].split()[0] != "Z"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_output_and_input_are_harmless(lakefold):
    noise = "import os, sys\nprint('a' * 200000)\nos.write(1, b'raw')\nos.system('echo child')\n"
    lakefold.write("p.py", ONE + noise + "assert sys.stdin.read() == ''\nos.chdir('/')\nsys.stdout.close()")
    done = lakefold.run("p.py", "--format", "json", input="not for Python")
    assert json.loads(done.stdout)["tables"][0]["name"].endswith("one")
    assert all(text in done.stderr for text in ("aaa", "raw", "child"))
    assert lakefold.rows("SELECT * FROM one") == [(0,)]


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("x = (1,\n  2]", "2]", "SyntaxError"),
        ("import sys\nsys.exit(0)", "sys.exit(0)", "sys.exit(0)"),
        ("import nothing_here", "import nothing_here", "LAKEFOLD_PYTHON"),
        ("import pyspark.ml.feature", "import pyspark.ml.feature", "pyspark.ml is not supported"),
        ("spark.range(1).writeStream", "spark.range(1).writeStream", "[UNSUPPORTED]: DataFrame.writeStream"),
        ("dbutils.fs.rm('x')", "dbutils.fs.rm('x')", "dbutils.fs.rm is not supported"),
        ("spark.sql('DROP TABLE t')", "spark.sql('DROP TABLE t')", "there is no table or view `t`"),
        ("@dlt.table(nme='x')\ndef f(): ...", "@dlt.table(nme='x')", "'nme'"),
        ("@dlt.table\ndef f(): ...", "@dlt.table", "f() must return a DataFrame, and returned None"),
        ("def g(): return 1 / 0\n@dlt.table\ndef f(): return g()", "def g(): return 1 / 0", "from p.py:5"),
        ("@dlt.table\ndef f():\n  return dlt.read('nope')", "return dlt.read('nope')", "NOT_FOUND"),
        ("@dlt.table\n@dlt.expect('e', 'id >')\ndef f(): ...", "@dlt.expect('e', 'id >')", "SYNTAX"),
        (
            "@dlt.table\ndef f():\n  dlt.create_streaming_table('x')",
            "dlt.create_streaming_table('x')",
            "cannot",
        ),
        ("for _ in 'ab':\n  dlt.create_streaming_table('x')", "dlt.create_streaming_table('x')", "at p.py:4"),
    ],
)
def test_errors_point_at_the_users_line(lakefold, code, line, words):
    message = failure(lakefold, HEAD + code)
    assert (shown_line(message), words in message) == (line, True), message
    assert not (lakefold.folder / "warehouse/main").exists()


@pytest.mark.parametrize("ending", ["return df", "print(df.columns)"])
def test_an_unknown_column_is_marked_in_its_step(lakefold, ending):
    steps = """
@dlt.table
def t():
    df = (spark.range(3)
        .withColumn("é", F.col("id"))
        .select("id",
                "é", F.col("amout") + 1)
        .where("id > 0"))
    """
    message = failure(lakefold, HEAD + steps + ending)
    assert "UNRESOLVED_COLUMN" in message and "p.py:9:29" in message


def test_errors_in_the_data_point_at_their_argument(lakefold):
    lakefold.write("in/1.json", [{"id": 1}])
    flow = 'dlt.apply_changes(\n  target="t", source="changes",\n  keys=["id"],\n  sequence_by="seq",\n)'
    message = failure(lakefold, CHANGES + flow)
    assert "NULL_SEQUENCE" in message and shown_line(message) == 'sequence_by="seq",'
    assert shown_line(failure(lakefold, CHANGES + flow.replace('"id"', '"key"'))) == 'keys=["key"],'


def test_errors_in_modules_and_sql_cells(lakefold):
    lakefold.write("lib/steps.py", "def step(df):\n    return df.select('absent')\n")
    table = "from lib.steps import step\n@dlt.table\ndef t(): return step(spark.range(1))"
    assert "--> lib/steps.py:2:23" in failure(lakefold, HEAD + table)
    cell = "# COMMAND ----------\n# MAGIC %sql\n# MAGIC CREATE MATERIALIZED VIEW v\n# MAGIC AS SELECT absent"
    assert "--> p.py:6:19" in failure(lakefold, HEAD + cell)


@pytest.mark.parametrize(
    ("code", "words"), [("os._exit(3)", "status 3"), ("os.kill(os.getpid(), 9)", "signal 9")]
)
def test_a_guest_that_dies_leaves_nothing_behind(lakefold, code, words):
    child = "if (child := os.fork()) == 0: time.sleep(600)\nopen('child', 'w').write(str(child))\n"
    message = failure(lakefold, f"import os, time\n{child}{code}")
    assert "PYTHON_EXITED" in message and words in message and "p.py" in message
    wait_until(lambda: not is_running((lakefold.folder / "child").read_text()))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_guest_dies_with_lakefold(lakefold, number):
    lakefold.write("p.py", "import os\nprint(os.getpid())\nwhile True: pass")
    process = lakefold.start("run", "p.py", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    guest = int(process.stderr.readline())
    process.send_signal(number)
    wait_until(lambda: not is_running(guest))


def test_a_thread_that_never_ends_does_not_hold_the_run(lakefold):
    lakefold.write("p.py", ONE + "import threading\nthreading.Thread(target=threading.Event().wait).start()")
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM one") == [(0,)]


def test_the_interpreter_is_chosen_and_a_real_pyspark_is_not_touched(lakefold):
    lakefold.write("installed/pyspark/__init__.py", "raise SystemError('the real one')")
    lakefold.write("p.py", ONE + "import sys\nprint(sys.executable)")
    chosen = os.environ | {"LAKEFOLD_PYTHON": sys.executable, "PYTHONPATH": "installed"}
    assert sys.executable in lakefold.run("p.py", env=chosen).stderr
    assert "cannot run `absent`" in failure(lakefold, ONE, env=os.environ | {"LAKEFOLD_PYTHON": "absent"})


def test_secrets_are_never_shown(lakefold):
    secret = "secret = dbutils.secrets.get('my-db', 'token')\nprint('it is', secret)\n"
    assert "LAKEFOLD_SECRET_MY_DB_TOKEN" in failure(lakefold, secret)
    table = "@dlt.table\ndef t(): return spark.range(1).select(F.lit(secret).cast('int').alias('n'))"
    environment = os.environ | {"LAKEFOLD_SECRET_MY_DB_TOKEN": "hunter2"}
    message = failure(lakefold, HEAD + secret + table, env=environment)
    assert "it is [REDACTED]" in message and "CAST_INVALID_INPUT" in message and "hunter2" not in message
    assert not any(b"hunter2" in (lakefold.folder / name).read_bytes() for name in lakefold.files())


def test_a_dry_run_writes_nothing(lakefold):
    lakefold.write("helper.py", "NAME = 'n'")
    asks = "@dlt.table\ndef two(): return spark.range(dlt.read('one').count()).toDF(helper.NAME)"
    lakefold.write("p.py", ONE + "import helper\n" + asks)
    before = lakefold.files()
    done = lakefold("dry-run", "p.py")
    assert "two" in done.stdout and "`one` has not been written yet" in done.stderr
    assert lakefold.files() == before


def test_a_table_that_python_reads_is_updated_and_reported_once(lakefold):
    lakefold.write("p.py", ONE + "assert dlt.read('one').count() == 1")
    for arguments, commits in (((), 1), (("--full-refresh-all",), 2)):
        (table,) = json.loads(lakefold.run("p.py", "--format", "json", *arguments).stdout)["tables"]
        assert (table["status"], lakefold.commits("one")) == ("updated", commits)


def test_the_example(lakefold):
    lakefold.run(
        "--spec",
        Path(__file__).parents[2] / "examples/rentals/spark-pipeline.yml",
        "--warehouse",
        "warehouse",
    )
    revenue = lakefold.rows("SELECT * FROM revenue_by_district ORDER BY district")
    assert revenue == [("Harbour", 1, 7.0), ("Riverside", 2, 5.0)]
    assert lakefold.rows("SELECT count(*) FROM station_history") == [(4,)]


def test_functions_wait_for_later_ones_up_to_a_limit(lakefold):
    chain = """
for n in range(int(spark.conf.get("length")), 0, -1):
    @dlt.view(name=f"v{n}")
    def link(n=n):
        return spark.range(1).toDF(*dlt.read(f"v{n - 1}").columns)
dlt.table(lambda: spark.range(1), name="v0")
"""
    lakefold.write("p.py", HEAD + chain)
    assert "1 updated" in lakefold.run("p.py", "--conf", "length=199").stdout
    assert "over 200 functions" in lakefold.run("p.py", "--conf", "length=200", status=1).stderr


def test_what_is_imported_and_not_supported_fails_only_when_it_is_used(lakefold):
    imports = """from delta.tables import *
from pyspark import SparkContext
from pyspark.errors.exceptions.captured import AnalysisException
from pyspark.sql import SQLContext
from pyspark.sql.avro.functions import to_avro
from pyspark.sql.streaming import DataStreamReader, StreamingQuery
"""
    lakefold.write("p.py", imports + ONE)
    lakefold.run("p.py")
    assert "DeltaTable.vacuum is not supported" in failure(
        lakefold, imports + "DeltaTable.forName(spark, 't').vacuum()"
    )


def test_hasattr_knows_the_columns(lakefold):
    lakefold.write(
        "p.py", ONE + "print([hasattr(spark.range(1), name) for name in ('id', 'other', 'select')])"
    )
    assert "[True, False, True]" in lakefold.run("p.py").stderr


def test_a_column_as_an_attribute_needs_no_schema(lakefold):
    early = "early = spark.read.table('one')\nearly = early.select(early.id)\n"
    lakefold.write("p.py", early + ONE + "@dlt.table\ndef two():\n    return early\n")
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM two") == [(0,)]


def test_a_sequence_of_numbers_that_are_text_is_warned_of(lakefold):
    lakefold.write(
        "p.py", CHANGES.replace("seq INT", "seq STRING") + "dlt.apply_changes('t', 'changes', ['id'], 'seq')"
    )
    lakefold.write("in/1.json", [{"id": 1, "seq": 8}, {"id": 1, "seq": 9}])
    assert lakefold.run("p.py").stderr == ""
    lakefold.write("in/2.json", [{"id": 1, "seq": 10}])
    assert "SEQUENCE_IS_TEXT" in lakefold.run("p.py").stderr


def test_a_file_runs_if_only_its_own_search_path_finds_what_it_imports(lakefold):
    lakefold.write(
        "lib/deep/factory.py", "import dlt\ndef make(): dlt.table(name='made')(lambda: spark.range(1))"
    )
    lakefold.write("src/uses.py", "import sys\nsys.path.append('lib/deep')\nimport factory\nfactory.make()")
    lakefold.write("src/script.py", "import json, sys\nsys.path.append('lib')\nraise SystemExit(1)")
    lakefold.run("src")
    assert lakefold.rows("FROM made") == [(0,)]
