"""`spark.read` over files finds the files, columns and names that Spark does."""

import pytest
from test_dataframes_in_flows import define


def read(lakefold, frame):
    define(lakefold, t=f"return {frame}")
    lakefold.run("p.py")
    return lakefold.rows("SELECT * FROM t ORDER BY 1")


def test_a_list_of_paths_is_one_read(lakefold):
    lakefold.write("a/1.csv", "zip,n\n01234,1\n")
    lakefold.write("b,{c}/2.csv", "zip,n\n98765,x\n")
    lakefold.write("empty.csv", "")
    frame = "spark.read.csv(['empty.csv', 'a', 'b,{c}/2.csv'], header=True, inferSchema=True)"
    assert read(lakefold, frame + ".select('*', '_metadata.file_name')") == [
        ("01234", "1", "1.csv"),
        ("98765", "x", "2.csv"),
    ]


@pytest.mark.parametrize(("options", "keys"), [("", [1]), (", recursiveFileLookup=True", [1, 2])])
def test_subfolders_are_entered_when_asked_for(lakefold, options, keys):
    lakefold.write("in/new.json", [{"k": 1}])
    lakefold.write("in/archive/old.json", [{"k": 2}])
    assert read(lakefold, f"spark.read.json('in'{options})") == [(key,) for key in keys]


def test_all_below_a_partition_is_read_and_a_folder_of_folders_is_warned_of(lakefold):
    lakefold.write("in/day/p=1/hour/a.json", [{"k": 1}])
    assert read(lakefold, "spark.read.json('in/day')") == [(1, 1)]
    define(lakefold, u="return spark.read.json('in', 'k INT')")
    assert "in has only folders" in lakefold.run("p.py").stderr


def test_base_path_keeps_the_column_of_one_partition(lakefold):
    for key in (1, 2):
        lakefold.write(f"in/region=r{key}/a.json", [{"k": key}])
    for base in ("in", ".", lakefold.folder / "in"):
        assert read(lakefold, f"spark.read.option('basePath', '{base}').json('in/region=r2')") == [(2, "r2")]
    define(lakefold, t="return spark.read.option('basePath', 'out').json('in/region=r2')")
    assert "is not below the basePath out" in lakefold.run("p.py", status=1).stderr


@pytest.mark.parametrize(
    ("text", "options", "row"),
    [
        ("ID,Full Name,amt\n1,a,5\n", "", (1, "a", 5)),
        ("amount,id,name\n5,1,a\n", "", (1, "a", 5)),
        ("ID,Full Name,amt\n1,a,5\n", ", enforceSchema=False", (1, None, None)),
    ],
)
def test_a_schema_renames_the_columns_of_a_header(lakefold, text, options, row):
    lakefold.write("a.csv", text)
    frame = f"spark.read.csv('a.csv', 'id INT, name STRING, amount INT', header=True{options})"
    assert read(lakefold, frame) == [row]


def test_a_files_name_passes_through_a_union_but_not_a_grouping(lakefold):
    for key, folder in enumerate("ab"):
        lakefold.write(f"{folder}/{folder}.json", [{"k": key}])
    name = ".select('k', F.substring_index(F.input_file_name(), '/', -1).alias('file'))"
    assert read(lakefold, "arrivals('a').unionByName(arrivals('b'))" + name) == [(0, "a.json"), (1, "b.json")]
    define(lakefold, u="return spark.read.json('a').groupBy('k').count()" + name)
    assert "no longer belong to one file" in lakefold.run("p.py", status=1).stderr
