"""The methods of DataFrame, the session and the types."""

import contextlib
import datetime
import decimal
import functools
import io
from collections import namedtuple

from pyspark.sql import Row, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

DDL = "id BIGINT NOT NULL, `a b` DEC(9, 2) COMMENT 'x', s STRUCT<t: ARRAY<TIMESTAMP_NTZ>, m: MAP<INT, INT>>"


def _people(spark):
    return spark.sql("""SELECT * FROM VALUES (1, 'Ann', 10, 2.5D, NULL), (2, 'Bo', 10, double('NaN'), 1),
        (3, NULL, 20, NULL, 1), (4, 'Di', NULL, 1D, 2) AS t(id, Name, team, pay, boss)""")


def _teams(spark):
    return spark.sql("SELECT * FROM VALUES (10, 'red'), (20, 'blue'), (30, 'grey') AS t(team, name)")


def _united(frames):
    return functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)


def _printed(action):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        action()
    return text.getvalue().strip()


def columns_are_replaced_in_place(spark):
    return (
        _people(spark)
        .withColumn("NAME", F.upper("name"))
        .withColumns({"team": F.col("boss"), "boss": F.col("team"), "a.b": F.lit("it's")})
        .withColumn("id", F.explode(F.array("id", F.lit(0))))
        .withColumnRenamed("PAY", "Wage")
        .withColumnRenamed("absent", "x")
        .withColumnsRenamed({"team": "t", "t": "u"})
    )


def drop_takes_names_and_columns(spark):
    people = _people(spark).withColumn("a.b", F.lit(1))
    return people.drop("a.b", "absent", F.col("TEAM"), people.pay, _teams(spark).name).alias("p").drop("p.id")


def selecting(spark):
    people = _people(spark)
    nested = people.select(people["*"], F.struct("id", "pay").alias("s"))
    return nested.selectExpr("*", "s.*", "id + 1 next -- why").toDF(*"abcdefghi")[["a", "f", "h", "i"]]


def filters_see_what_was_left_out_in_order(spark):
    people = _people(spark)
    replaced = people.withColumn("id", -people.id).filter(people.id > 1).where("id < 0")
    return replaced.select("name").filter(F.col("boss") > 0).orderBy(F.desc("team"), "id")


def selecting_what_was_left_out_fails(spark):
    return _people(spark).drop("pay").select("pay")


def a_replaced_column_fails(spark):
    people = _people(spark)
    return people.withColumn("id", F.lit(0)).select(people.id)


def a_column_of_another_frame_fails(spark):
    return _people(spark).select(_teams(spark).team)


def an_ambiguous_name_fails(spark):
    return _people(spark).join(_teams(spark), "team").select("name")


def joins_by_name(spark):
    people, teams = _people(spark), _teams(spark).withColumnRenamed("name", "colour")
    kinds = ["inner", "left_outer", "right", "outer", "leftsemi", "anti"]
    return _united(people.join(teams, ["team"], how).withColumn("how", F.lit(how)) for how in kinds)


def a_join_keeps_each_sides_columns(spark):
    people, teams = _people(spark), _teams(spark)
    joined = people.join(teams, [people.team == teams["team"], people.id > 1], "left").drop(teams.team)
    return joined.withColumn("x", teams.name).filter("team > 0").select(people["*"], teams.name, "x")


def a_join_by_name_keeps_each_sides_key(spark):
    people, teams = _people(spark), _teams(spark)
    joined = people.join(F.broadcast(teams), "team", "full").withColumn("x", F.lit(1))
    return joined.select(joined["*"], people.team, teams.team, teams["*"])


def aliases_outlast_steps(spark):
    people = _people(spark)
    joined = people.alias("a").join(people.alias("b").filter("b.id < 9"), F.col("a.boss") == F.col("b.id"))
    later = joined.withColumn("n", F.lit(1)).drop(F.col("b.pay")).orderBy("a.id").limit(9).distinct()
    return later.select("a.id", later["b.name"], "b.*", "n").groupBy("a.id").agg(F.max("b.team"))


def aliased_frames_name_their_columns(spark):
    a, b = _people(spark).alias("a"), _people(spark).alias("b")
    return a.join(b, a.boss == b.id).select(a.id, b.Name).crossJoin(spark.range(2))


def a_frame_joins_its_own_summary(spark):
    people = _people(spark)
    tops = people.groupBy("team").agg(F.max("id").alias("top"))
    return people.join(tops, (people.team == tops.team) & (people.id == tops.top)).select("name", "top")


def grouping(spark):
    people = _people(spark)
    keys = [people.team, (F.col("id") % 2).alias("odd"), F.lit(7).alias("seven")]
    return people.groupBy(keys).agg(F.sum("id"), F.count("*").alias("n")).filter(people.team > 0)


def shorthand_aggregates(spark):
    people = _people(spark).drop("pay")
    teams = people.groupBy("team")
    parts = [teams.count(), teams.sum(), teams.mean("id"), teams.min("boss"), teams.max("id")]
    return _united([*parts, people.agg({"*": "count"}), people.agg({"boss": "mean"})])


def rollup_and_cube(spark):
    people = _people(spark)
    return people.rollup("team", "boss").count().union(people.cube("team", "boss").agg(F.grouping_id()))


def time_windows(spark):
    times = spark.range(4).select(F.timestamp_seconds(F.col("id") * 200).alias("at"))
    sliding = times.groupBy(F.window("at", "10 minutes", "5 minutes").alias("w")).count()
    return sliding.union(times.withWatermark("at", "1 hour").groupBy(F.window("at", "5 minutes")).count())


def pivots(spark):
    people = _people(spark)
    given = people.groupBy("boss").pivot("team", [20, 10]).agg(F.sum("id").alias("s"), F.max("name"))
    return given.join(people.groupBy("boss").pivot("team").count(), "boss", "left")


def unpivots(spark):
    people = _people(spark)
    named = people.unpivot("id", ["team", F.col("pay").alias("wage")], "what", "value")
    return named.union(people.drop("name").melt(["id"], None, "k", "v"))


def set_operations(spark):
    a, b = _people(spark).select("team"), _teams(spark).select("team").filter("team != 20")
    parts = [a.unionAll(b), a.intersect(b), a.intersectAll(a), a.subtract(b), a.exceptAll(b)]
    return _united(part.withColumn("n", F.lit(n)) for n, part in enumerate(parts))


def union_by_name(spark):
    teams = _teams(spark)
    return teams.unionByName(_people(spark).select("name", F.col("pay").alias("TEAM"))).filter(
        teams.name > "B"
    )


def a_union_that_lacks_a_name_fails(spark):
    return _teams(spark).unionByName(_people(spark))


def duplicates(spark):
    people = _people(spark).coalesce(1)
    return people.orderBy(F.desc("id")).dropDuplicates(["team"]).union(people.union(people).drop_duplicates())


def in_order_before_a_limit(spark):
    people = _people(spark).repartition(2).hint("broadcast").sort(["team", "id"], ascending=[False, True])
    return people.offset(1).limit(2).withColumn("x", F.lit(1))


def in_order_of_a_position_and_a_window(spark):
    rank = F.row_number().over(Window.partitionBy("team").orderBy(F.desc("id")))
    return _people(spark).withColumn("r", rank).filter("r = 1").drop("r").orderBy(-3, F.lit(1))


def missing_values(spark):
    people = _people(spark)
    filled = [people.fillna(7.9), people.fillna("-", "NAME"), people.na.fill({"pay": 1, "name": 2})]
    dropped = [people.dropna(), people.na.drop("all", subset=["name", "pay"]), people.dropna(thresh=4)]
    replaced = [people.replace([1, 10], [5, None]), people.na.replace({"Bo": "Cy"}, subset="Name")]
    return _united(part.withColumn("n", F.lit(n)) for n, part in enumerate(filled + dropped + replaced))


def missing_values_under_one_name_twice(spark):
    people, teams = _people(spark), _teams(spark)
    return people.join(teams, people.team == teams.team, "full").fillna(0)


def in_order_of_an_aggregate(spark):
    return _people(spark).groupBy("team").agg(F.sum("id").alias("n")).orderBy(F.sum("id").desc(), "team")


def actions(spark):
    people = _people(spark).orderBy("id")
    first = people.first()
    rows = [people.head(2), people.tail(1), people.filter("false").head(), first.asDict(), repr(first)]
    return [
        *rows,
        people.count(),
        people.isEmpty(),
        people.dtypes,
        first.Name,
        first["id"],
        people.isStreaming,
    ]


def printing(spark):
    people = _people(spark).withColumn("long", F.repeat("name", 8)).orderBy("id")
    schema = spark.createDataFrame([], DDL.replace(" NOT NULL", ""))
    return [
        _printed(lambda: people.show(3)),
        _printed(lambda: people.show(truncate=False)),
        _printed(schema.printSchema),
    ]


def inferred_rows_in_order(spark):
    point = namedtuple("point", "x y")
    values = {"b": True, "i": None, "d": 1.5, "m": decimal.Decimal("1.25"), "day": datetime.date(2024, 2, 29)}
    nested = {"a": [1, None], "map": {1: "x"}, "p": point(1, "'"), "bytes": b"\0"}
    at = datetime.datetime(2025, 1, 2, 3, 4, 5, 60)
    return spark.createDataFrame([{**values, **nested}, {"i": 2, "a": [], "at": at}])


def rows_with_names_or_schemas(spark):
    schema = T.StructType().add("k", "integer", False).add(T.StructField("v", T.ArrayType(T.FloatType())))
    make = spark.createDataFrame
    frames = [
        make([(1, "a")]),
        make([[2, "b"]], ["n", "s"]),
        make([Row(z=1, y=2.0)]),
        make([7], T.ShortType()),
    ]
    return _united(
        [*frames, make([(1, [1.1]), {"k": 2}], schema), make([(5, (1,))], "s string, r struct<q: int>")]
    )


def a_value_of_another_type_fails(spark):
    return spark.createDataFrame([("1",)], "n int")


def values_of_two_types_fails(spark):
    return spark.createDataFrame([(1,), (1.5,)])


def sql_with_frames(spark):
    numbers = spark.range(2)
    return spark.sql(
        "SELECT {c} AS id, 1 - {n} AS v, {s} AS s FROM {p};", p=numbers, c=numbers.id, n=-1, s="'"
    )


def temporary_views(spark):
    _teams(spark).createOrReplaceTempView("crews")
    spark.table("crews").filter("crews.team > 10").createOrReplaceTempView("Crews")
    spark.sql("CREATE OR REPLACE TEMP VIEW few AS SELECT * FROM crews WHERE team < 30")
    rows = spark.sql("WITH x AS (SELECT * FROM few) SELECT * FROM x JOIN crews USING (team)")
    return [
        rows.collect(),
        spark.catalog.dropTempView("few"),
        *map(spark.catalog.tableExists, ["few", "CREWS"]),
    ]


def settings(spark):
    spark.conf.set("my.flag", True)
    same = SparkSession.builder.getOrCreate()
    return [
        same.conf.get("my.flag"),
        spark.conf.get("my.other", None),
        spark.sql("SELECT '${my.flag}'").first(),
    ]


def a_setting_without_a_value_fails(spark):
    return spark.conf.get("my.other")


def types_as_text(spark):
    schema = T.StructType.fromDDL(DDL)
    kinds = [T.DataType.fromDDL(text) for text in ["array<long>", "varchar(3)", "interval hour to second"]]
    texts = [
        schema.json(),
        schema.simpleString(),
        repr(schema),
        schema.names,
        *(kind.json() for kind in kinds),
    ]
    return [*texts, T.StructType.fromJson(schema.jsonValue()) == schema, schema["s"].dataType.typeName()]


def an_aliass_star_has_the_keys_of_a_join_first(spark):
    people, teams = _people(spark).alias("p"), _teams(spark).alias("t")
    joins = [people.join(teams, ["name", "team"], how) for how in ("inner", "right", "full")]
    return [joined.select(star).columns for joined in joins for star in ("p.*", "t.*")]


def random_values_are_the_same_in_each_use(spark):
    drawn = spark.range(50).withColumn("u", F.expr("uuid()")).withColumn("r", F.rand())
    halves = drawn.filter("r < 0.5").union(drawn.filter("r >= 0.5"))
    in_sql = "WITH d AS (SELECT uuid() AS u FROM range(5)) SELECT count(*) FROM "
    return [
        drawn.join(drawn.select("u", F.lit(1).alias("z")), "u").count(),
        sorted(row.id for row in halves.collect()),
        spark.sql(in_sql + "d a JOIN d b USING (u)").first()[0],
        spark.sql(in_sql + "(SELECT (SELECT max(u) FROM d) AS u) JOIN d USING (u)").first()[0],
    ]


def short_lists_through_an_rdd(spark):
    names = spark.sparkContext.broadcast({10: "ten"})
    teams = _teams(spark).select("team").rdd
    return [
        teams.flatMap(lambda row: row).filter(lambda team: team > 10).collect(),
        teams.map(lambda row: (row.team, 1)).collectAsMap(),
        [teams.count(), teams.isEmpty(), names.value],
    ]
