"""Parquet input in Snappy, whose pages lakefold unpacks itself."""

import random

import pyarrow.parquet
import pytest


def sample_rows():
    chance = random.Random(1)
    texts = [None, "", "é€😀", "a" * 300, "ab" * 90, *(chance.randbytes(9).hex() for _ in range(400))]
    return [
        {
            "id": number,
            "text": chance.choice(texts),
            "items": chance.choice([None, [], [0] * 40, [chance.getrandbits(62), None]]),
            "absent": None,
        }
        for number in range(3_000)
    ]


def write(lakefold, table, **options):
    path = lakefold.folder / "rows.parquet"
    pyarrow.parquet.write_table(table, path, compression="snappy", **options)
    return path


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_every_form_of_page_gives_the_rows_that_were_written(lakefold, version, dictionary):
    rows = sample_rows()
    schema = {"id": "int64", "text": "string", "items": pyarrow.list_(pyarrow.int64()), "absent": "string"}
    table = pyarrow.Table.from_pylist(rows, pyarrow.schema(schema))
    sizes = {"row_group_size": 1_100, "data_page_size": 2_000, "dictionary_pagesize_limit": 3_000}
    write(lakefold, table, data_page_version=version, use_dictionary=dictionary, write_batch_size=50, **sizes)
    assert lakefold.records("SELECT * FROM parquet.`rows.parquet` ORDER BY id") == rows


def test_a_damaged_page_is_an_error_that_names_the_file(lakefold):
    path = write(lakefold, pyarrow.table({"text": ["marker" + "x" * 500]}), write_statistics=False)
    data = bytearray(path.read_bytes())
    after = data.index(b"markerx") + len("markerx")
    data[after : after + 3] = b"\xfe\xff\xff"  # This copies from long before the page's start.
    path.write_bytes(data)
    error = lakefold("sql", "SELECT * FROM parquet.`rows.parquet`", status=1).stderr
    assert "INVALID_DATA" in error and "Snappy" in error and "rows.parquet" in error


@pytest.mark.parametrize("values", [[b"\xff"], [b"caf\xc3", b"\xa9s"], [b"\xc3", None, b"", b"\xa9"]])
def test_text_must_be_valid_in_each_value_and_not_only_when_joined(lakefold, values):
    write(lakefold, pyarrow.table({"text": pyarrow.array(values).view(pyarrow.string())}))
    assert "not valid UTF-8" in lakefold("sql", "SELECT * FROM parquet.`rows.parquet`", status=1).stderr
