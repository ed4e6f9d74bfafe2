"""DataFrames over files, tables and streams, which the comparison with PySpark does not reach."""

import os
import sys

import pytest

HEAD = """import dlt
from pyspark.sql import functions as F

def arrivals(folder="in"):
    reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
    return reader.schema("k INT, v INT").load(folder)

"""


def define(lakefold, **tables):
    lakefold.write(
        "p.py", HEAD + "".join(f"@dlt.table\ndef {name}():\n    {body}\n" for name, body in tables.items())
    )


def test_metadata_stays_in_reach(lakefold):
    lakefold.write("in/a.json", [{"k": 1, "v": 2}])
    steps = (
        ".withColumn('v', F.col('v') + 1).filter('k > 0').select('k', 'v').join(spark.range(1)).drop('id')"
    )
    define(lakefold, t=f"return arrivals(){steps}.withColumn('file', F.col('_metadata.file_name'))")
    lakefold.run("p.py")
    assert lakefold.records("SELECT * FROM t") == [{"k": 1, "v": 3, "file": "a.json"}]


def test_a_stream_keeps_the_first_row_of_each_key(lakefold):
    define(
        lakefold,
        t="return arrivals().withWatermark('v', '1 hour').dropDuplicates(['k'])",
        u="return dlt.read_stream('t')",
    )
    for number, rows in enumerate([[(1, 5), (2, 1), (1, 3)], [(2, 0), (3, 9), (3, 8)]]):
        lakefold.write(f"in/{number}.json", [{"k": k, "v": v} for k, v in rows])
        lakefold.run("p.py")
    assert sorted(lakefold.rows("SELECT * FROM u")) == [(1, 5), (2, 1), (3, 9)]


def test_united_streams_have_each_key_once(lakefold):
    define(lakefold, t="return arrivals('a').unionByName(arrivals('b')).dropDuplicates(['k'])")
    lakefold.write("a/0.json", [{"k": 0, "v": 0}])
    lakefold.write("b/0.json", [{"k": 1, "v": 1}])
    lakefold.run("p.py")
    lakefold.write("a/1.json", [{"k": 1, "v": 2}])
    lakefold.run("p.py")
    assert sorted(lakefold.rows("SELECT k FROM t")) == [(0,), (1,)]


def test_a_stream_keeps_its_order_through_a_join(lakefold):
    lakefold.write("in/a.json", [{"k": n % 7, "v": n} for n in range(5000)])
    define(lakefold, t="s, r = arrivals(), spark.range(7); return r.join(s, s.k == r.id).select(s.v)")
    lakefold.run("p.py")
    assert lakefold.rows("SELECT v FROM t") == [(n,) for n in range(5000)]


def test_long_chains(lakefold):
    chain = """frame = spark.range(3).withColumn("s", F.col("id").cast("string"))
    for n in range(200):
        frame = frame.withColumn("s", F.when(frame.s == str(n), str(n + 1)).otherwise(frame.s))
    return frame.filter("s = '200' AND id > 0").select("id")"""
    define(lakefold, t=chain)
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM t") == [(1,), (2,)]
    define(lakefold, t=chain.replace("200", "600"))
    assert "more than 500" in lakefold.run("p.py", status=1).stderr


def test_readers(lakefold):
    lakefold.write("a b`.csv", "k;v\n1;x\n")
    lakefold.write("b.json", [{"k": 2}])
    lakefold.write("c.json", [{"k": 3, "v": "z"}])
    lakefold(
        "sql",
        input="CREATE TABLE old (k INT) TBLPROPERTIES (delta.enableChangeDataFeed = true);"
        "INSERT INTO old VALUES (4); INSERT INTO old VALUES (5)",
    )
    frames = [
        "spark.read.option('HEADER', False).csv('a b`.csv', header=True, sep=';', inferSchema=True)",
        "spark.read.json(['b.json', 'c.json'])",
        "spark.read.option('versionAsOf', 1).load('warehouse/main/default/old')",
        "spark.read.options(readChangeFeed=True, startingVersion=2).table('main.default.OLD').select('k')",
    ]
    define(
        lakefold, t="return " + frames[0] + "".join(f".unionByName({frame}, True)" for frame in frames[1:])
    )
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM t ORDER BY k") == [
        (1, "x"),
        (2, None),
        (3, "z"),
        (4, None),
        (5, None),
    ]


def test_sql_takes_arguments_as_values(lakefold):
    query = "SELECT :s AS s, ':s' AS t, 1-:n AS n FROM IDENTIFIER(:v)"
    arguments = {"s": "'?", "n": -1, "v": "v"}
    named = f"spark.sql({query!r}, {arguments})"
    unnamed = """spark.sql("SELECT ?, '?', ? -- ?", [None, 3])"""
    define(lakefold, v="return spark.range(1)", t=f"return {named}.union({unnamed})")
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM t ORDER BY n") == [("'?", ":s", 2), (None, "?", 3)]


def test_pandas_both_ways(lakefold):
    rows = "spark.createDataFrame([(1, 'a', 0.5), (2, None, None)], 'k long, s string, d double')"
    define(lakefold, t=f"return spark.createDataFrame({rows}.toPandas())")
    lakefold.run("p.py", env=os.environ | {"LAKEFOLD_PYTHON": sys.executable})
    assert lakefold.rows("SELECT * FROM t") == [(1, "a", 0.5), (2, None, None)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("spark.range(1).rdd.reduceByKey", "RDD.reduceByKey is not supported"),
        ("spark.sparkContext.textFile", "SparkContext.textFile is not supported"),
        ("spark.range(1).groupBy().applyInPandas(len)", "GroupedData.applyInPandas is not supported"),
        ("spark.read.format('kinesis').load()", "'kinesis' of spark.read is not supported"),
        ("spark.read.format('jdbc').load(url='jdbc:mysql://h/d?useSSL=true')", "`usessl` is not supported"),
        ("spark.range(1).join(spark.range(1), 'id', 'sideways')", "not a kind of join"),
        ("(r := spark.range(1)).join(r, r.id == r.id)", "give each side an alias"),
        ("spark.read.json('none')", "Path does not exist: none"),
        ("spark.range(1).withcolumn('a', F.lit(1))", "not a method of a DataFrame"),
        ("dlt.apply_changes('t', 's', ['k'], F.desc('v'))", "cannot be descending"),
        ("arrivals().count()", "rows of a stream cannot be fetched"),
        ("spark.createDataFrame([], 'a intt')", "expected a type before `intt`"),
    ],
)
def test_what_cannot_be_done_is_named(lakefold, call, message):
    define(lakefold, t=f"return {call}")
    errors = lakefold.run("p.py", status=1).stderr
    assert message in errors and "p.py:10" in errors


def test_rows_with_their_load_time_are_distinct_from_those_of_other_batches(lakefold):
    stamped = "arrivals().withColumn('at', F.current_timestamp()).filter('k > 0')"
    define(
        lakefold,
        stamped=f"return {stamped}.withColumnRenamed('at', 'loaded').distinct()",
        plain=f"return {stamped}.drop('at').distinct()",
    )
    for name in "ab":
        lakefold.write(f"in/{name}.json", [{"k": 1, "v": 2}] * 2)
        lakefold.run("p.py")
    assert lakefold.rows("SELECT (SELECT count(*) FROM stamped), count(*) FROM plain") == [(2, 1)]


def test_a_fields_metadata_gives_its_expression_and_comment(lakefold):
    lakefold.write("in/1.json", [{"k": 1, "v": 2}])
    lakefold.write(
        "p.py",
        HEAD
        + """from pyspark.sql.types import StructType
schema = StructType().add("k", "int").add("v", "int")
schema.add("both", "int", True, {"delta.generationExpression": "k + v", "comment": "it's a sum"})
dlt.table(name="t", schema=schema)(arrivals)
""",
    )
    lakefold.run("p.py")
    assert lakefold.rows("SELECT * FROM t") == [(1, 2, 3)]
    assert ("both", "int", "it's a sum") in lakefold.rows("DESCRIBE t")


def test_a_stream_with_random_values_has_the_same_ones_in_each_use(lakefold):
    split = "d = arrivals().withColumn('r', F.rand()); return d.filter('r < 0.5').union(d.filter('r >= 0.5'))"
    define(lakefold, t=split)
    for batch in (1, 2):
        lakefold.write(f"in/{batch}.json", [{"k": batch * 1000 + k} for k in range(100)])
        lakefold.run("p.py")
    assert lakefold.rows("SELECT count(*), count(DISTINCT k), count(DISTINCT r) FROM t") == [(200, 200, 200)]
