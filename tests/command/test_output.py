"""The forms in which `lakefold sql` prints rows."""

import json
from decimal import Decimal

EVERY_TYPE = r"""
SELECT true AS flag, 1Y AS tiny, 9007199254740993L AS big, 2D AS whole, CAST(0.1 AS FLOAT) AS small,
  CAST('NaN' AS DOUBLE) AS nan, CAST(-0.00000001 AS DECIMAL(12, 10)) AS exact, 'a "b",\nç' AS text,
  '' AS empty, X'00FF' AS bytes, DATE '0987-06-05' AS day, TIMESTAMP '1969-12-31 23:59:59.25' AS instant,
  TIMESTAMP_NTZ '2026-01-10 00:00:00' AS local, array(1, NULL) AS list, map(1, 'x') AS map,
  named_struct('a', 1, 'b', CAST(NULL AS INT)) AS struct, NULL AS nothing
"""


def test_json(lakefold):
    assert json.loads(lakefold("sql", "--format", "json", EVERY_TYPE).stdout, parse_float=Decimal) == {
        "flag": True,
        "tiny": 1,
        "big": 9007199254740993,
        "whole": Decimal("2.0"),
        "small": Decimal("0.1"),
        "nan": "NaN",
        "exact": Decimal("-0.00000001"),
        "text": 'a "b",\nç',
        "empty": "",
        "bytes": "AP8=",
        "day": "0987-06-05",
        "instant": "1969-12-31T23:59:59.25Z",
        "local": "2026-01-10T00:00:00",
        "list": [1, None],
        "map": {"1": "x"},
        "struct": {"a": 1, "b": None},
        "nothing": None,
    }


def test_json_keeps_columns_that_share_a_name(lakefold):
    assert lakefold.records("SELECT 1 AS a, 2 AS a, 3 AS a_2") == [{"a": 1, "a_3": 2, "a_2": 3}]


def test_csv(lakefold):
    assert lakefold("sql", "--format", "csv", EVERY_TYPE).stdout == (
        "flag,tiny,big,whole,small,nan,exact,text,empty,bytes,day,instant,local,list,map,struct,nothing\n"
        'true,1,9007199254740993,2.0,0.1,NaN,-0.0000000100,"a ""b"",\nç","",AP8=,0987-06-05,'
        '1969-12-31 23:59:59.25,2026-01-10 00:00:00,"[1,null]","{""1"":""x""}","{""a"":1,""b"":null}",\n'
    )


def test_table(lakefold):
    statement = r"SELECT * FROM VALUES ('Åsa', 1200, 'a\nb'), (NULL, 7, '\u001b[2J') AS t(name, n, note)"
    assert lakefold("sql", statement).stdout.splitlines() == [
        "name     n  note",
        "----  ----  -------",
        r"Åsa   1200  a\nb",
        r"NULL     7  \x1b[2J",
        "(2 rows)",
    ]


def test_a_long_table_is_printed_whole(lakefold):
    printed = lakefold("sql", "SELECT id FROM range(5000) ORDER BY id").stdout.splitlines()
    assert [int(line) for line in printed[2:-1]] == list(range(5000))
    assert printed[-1] == "(5,000 rows)"


def test_a_script_from_standard_input_stops_at_its_first_failure(lakefold):
    script = "SET n = 2; SELECT ${n} + ${m} AS total; SELECT * FROM absent; SELECT 4 AS never"
    done = lakefold("sql", "--format", "json", "--conf", "m=1", input=script, status=1)
    assert done.stdout == '{"total":3}\n'
    assert "error[TABLE_OR_VIEW_NOT_FOUND]" in done.stderr
    assert lakefold.files() == {}
