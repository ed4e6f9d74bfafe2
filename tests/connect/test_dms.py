"""The files of AWS DMS, written as its manual describes them."""

import datetime
import decimal
import gzip

import pyarrow
import pyarrow.parquet
import pytest

FOLDER = "dms/shop/items"
SCHEMA = "schema => 'id INT, name STRING, price DECIMAL(9, 2)'"
LOAD = ["1,bolt,1.50", '2,"nut, large",NULL', "3,,0.25"]
CHANGES = ["U,1,bolt,1.75", "D,3,,", "I,4,washer,0.10", "U,1,screw,1.75"]
AFTER = [(1, "screw", 1.75), (2, "nut, large", None), (4, "washer", 0.1)]


def write(lakefold, name, lines, folder=FOLDER):
    lakefold.write(f"{folder}/{name}", "".join(line + "\n" for line in lines))


def mirror(lakefold, *options, status=0, columns="id, name, price"):
    source = ", ".join(["'dms'", "format => 'dms'", *options])
    lakefold.write(
        "pipeline.sql", f"CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_files({source}) KEYS (id)"
    )
    done = lakefold.run(status=status)
    return done.stderr if status else lakefold.rows(f"SELECT {columns} FROM t ORDER BY id")


def stamped(lines, time, at):
    return [",".join([*line.split(",")[:at], time, *line.split(",")[at:]]) for line in lines]


# The rows of the full load have the time of their transfer, which may be later than that of a change.
LATE, EARLY = "2026-01-31 09:00:00.000000", "2026-01-31 08:00:00.000000"
LAYOUTS = {
    "the defaults": (LOAD, CHANGES, [SCHEMA]),
    "IncludeOpForFullLoad": ([f"I,{line}" for line in LOAD], CHANGES, [SCHEMA]),
    "TimestampColumnName": (stamped(LOAD, LATE, 0), stamped(CHANGES, EARLY, 1), [SCHEMA]),
    "both of those": (stamped([f"I,{line}" for line in LOAD], LATE, 1), stamped(CHANGES, EARLY, 1), [SCHEMA]),
    "a schema with Op": (LOAD, CHANGES, [SCHEMA.replace("'id", "'Op STRING, id")]),
    "AddColumnName": (["id,name,price", *LOAD], ["Op,id,name,price", *CHANGES], []),
    "a header and a schema": (["ID,Name,price", *LOAD], ["op,ID,Name,price", "", *CHANGES], [SCHEMA]),
    "a named time": (
        ["at,id,name,price", *stamped(LOAD, LATE, 0)],
        ["Op,at,id,name,price", *stamped(CHANGES, EARLY, 1)],
        ["timestampColumn => 'at'"],
    ),
    "another separator": (
        [line.replace(",", "|").replace("| ", ", ") for line in LOAD],
        [line.replace(",", "|") for line in CHANGES],
        [SCHEMA],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_full_load_comes_before_the_changes(lakefold, layout):
    load, changes, options = LAYOUTS[layout]
    write(lakefold, "20260131-080000123.csv", changes)
    write(lakefold, "LOAD00000001.csv", load)
    assert mirror(lakefold, *options, columns="*") == AFTER


def test_files_count_by_their_names_whenever_they_come(lakefold):
    write(lakefold, "2026/02/01/20260201-000000001.csv", ["U,1,last,3"])
    mirror(lakefold, SCHEMA)
    lakefold.write(
        f"{FOLDER}/2026/01/31/20260131-2359590000.csv.gz", gzip.compress(b"U,1,middle,2\nU,2,middle,2\n")
    )
    write(lakefold, "LOAD0000000A.csv", ["2,first,1", "3,first,1"])
    write(lakefold, "LOAD00000009.csv", ["1,first,1"])
    assert mirror(lakefold, SCHEMA) == [(1, "last", 3), (2, "middle", 2), (3, "first", 1)]


def test_a_column_with_the_sequence_of_changes_orders_them(lakefold):
    header = "Op,AR_H_CHANGE_SEQ,id,name"
    write(lakefold, "LOAD00000001.csv", [header, "I,,1,first"])
    write(lakefold, "20260131-080000123.csv", [header, f"U,2026{9:031},1,last", f"U,2026{8:031},1,middle"])
    assert mirror(lakefold, columns="*") == [(1, "last")]


def test_a_table_may_have_a_column_called_op(lakefold):
    write(lakefold, "LOAD00000001.csv", ["id,op", "1,x"])
    write(lakefold, "20260131-080000123.csv", ["Op,id,op", "U,1,y"])
    assert mirror(lakefold, columns="*") == [(1, "y")]


def test_a_cell_that_oracle_has_not_logged_keeps_its_value(lakefold):
    write(lakefold, "LOAD00000001.csv", ["1,bolt,1.50", "2,nut,2.50"])
    write(lakefold, "20260131-080000123.csv", ["U,1,?,1.75", "U,2,,-"])
    assert mirror(lakefold, SCHEMA, "noSupValue => '?'", "nullValue => '-'") == [
        (1, "bolt", 1.75),
        (2, "", None),
    ]


def test_parquet_files_keep_their_types(lakefold):
    def parquet(name, **columns):
        (lakefold.folder / FOLDER).mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(pyarrow.table(columns), lakefold.folder / FOLDER / name)

    price = pyarrow.array([decimal.Decimal("12345678901234567890.25"), None], pyarrow.decimal128(30, 2))
    values = {
        "price": price,
        "at": [datetime.datetime(1969, 1, 2, 3, 4, 5, 6), None],
        "day": [datetime.date(1, 1, 1), None],
        "scan": [b"\xff", None],
    }
    parquet("LOAD00000001.parquet", id=[2, 3], **values)
    parquet("20260131-080000123.parquet", Op=["I", "D"], id=[1, 3], **values)
    shown = "id, typeof(price), string(price), string(at), string(day), hex(scan)"
    expected = ("decimal(30,2)", "12345678901234567890.25", "1969-01-02 03:04:05.000006", "0001-01-01", "FF")
    assert mirror(lakefold, columns=shown) == [(1, *expected), (2, *expected)]


def test_a_folder_of_several_tables_needs_a_choice(lakefold):
    write(lakefold, "LOAD00000001.csv", LOAD)
    write(lakefold, "LOAD00000001.csv", ["9,other,1"], "dms/shop/orders")
    write(lakefold, "status.csv", ["anything"], "dms/awsdms_status")
    assert "both shop.items and shop.orders" in mirror(lakefold, SCHEMA, status=1)
    assert mirror(lakefold, SCHEMA, "table => 'orders'") == [(9, "other", 1)]


@pytest.mark.parametrize(
    ("name", "lines", "options", "says"),
    [
        ("LOAD00000001.csv", LOAD, [], "LOAD00000001.csv has no header"),
        ("20260131-080000123.csv", CHANGES, [], "AddColumnName=true"),
        ("notes.csv", CHANGES, [SCHEMA], "notes.csv is named neither like"),
        (
            "20260131-080000123.csv",
            ["I,1,a,1", "X,2,b,1"],
            [SCHEMA],
            "123.csv, line 2: the change has the unknown operation 'X'",
        ),
        (
            "20260131-080000123.csv",
            ["I,1,a,1", "I,2,b,1,new"],
            [SCHEMA],
            "line 2: the row has 5 cells where 4",
        ),
        (
            "20260131-080000123.csv",
            ["I,1,a,1", "D,,b,1"],
            [SCHEMA],
            "line 2: the event has no value for the key `id`",
        ),
        ("20260131-080000123.csv", ["I,1,a,much"], [SCHEMA], 'line 1: "much" does not fit `price`'),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(lakefold, name, lines, options, says):
    write(lakefold, name, lines)
    assert says in mirror(lakefold, *options, status=1)
    assert not list(lakefold.folder.glob("warehouse/**/*.parquet"))


def test_text_is_not_respelt_as_a_number(lakefold):
    write(lakefold, "LOAD00000001.csv", ["id,zip", "1,1234"])
    mirror(lakefold, columns="*")
    write(lakefold, "20260131-080000123.csv", ["Op,id,zip", "U,1,0123"])
    assert "schemaHints => 'zip STRING'" in mirror(lakefold, status=1)
