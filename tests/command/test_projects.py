"""Finding a pipeline's files, settings and data."""

import pytest

ROWS = "CREATE STREAMING TABLE raw AS SELECT id FROM STREAM read_files('{}', format => 'json')"

BUNDLE = """\
bundle:
  name: shop
include:
  - resources/*.yml
variables:
  catalog:
    default: dev_shop
  region:
    description: Has no default.
targets:
  dev:
    default: true
    variables:
      region: north
  prod:
    variables:
      catalog: shop
    resources:
      pipelines:
        sales:
          configuration:
            rate: 20
"""

BUNDLE_PIPELINE = """\
resources:
  schemas:
    sales:
      name: sales_${bundle.target}
  pipelines:
    sales:
      catalog: ${var.catalog}
      schema: ${resources.schemas.sales.name}
      serverless: true
      configuration:
        region: ${var.region}
        rate: 10
        unused: ${workspace.host}
      libraries:
        - glob:
            include: ../src/**
        - notebook:
            path: ../notebooks/copy
"""


@pytest.fixture
def bundle(lakefold):
    lakefold.write("databricks.yml", BUNDLE)
    lakefold.write("resources/sales.yml", BUNDLE_PIPELINE)
    lakefold.write(
        "src/deep/a.sql", "CREATE MATERIALIZED VIEW a AS SELECT '${region}' AS region, ${rate} AS rate"
    )
    lakefold.write("notebooks/copy.sql", "CREATE MATERIALIZED VIEW b AS SELECT * FROM a")
    return lakefold


def test_a_new_project_runs_from_any_of_its_folders(lakefold):
    lakefold("init", "my shop")
    inner = lakefold.folder / "my shop/transformations"
    lakefold("run", cwd=inner)
    assert "Rome" in lakefold("sql", "SELECT * FROM users_by_city", cwd=inner).stdout
    assert lakefold.rows("SELECT count(*) FROM users", "--warehouse", "my shop/warehouse") == [(4,)]
    assert "already exists" in lakefold("init", "my shop", status=1).stderr


def test_a_folder_is_one_pipeline(lakefold):
    lakefold.write(
        "p/transformations/a gold.sql", "CREATE MATERIALIZED VIEW gold AS SELECT sum(id) AS n FROM raw"
    )
    lakefold.write("p/transformations/z/bronze.SQL", ROWS.format("in"))
    lakefold.write("p/transformations/helper.py", "")
    lakefold.write("p/explorations/look.sql", "SELECT * FROM gold")
    lakefold.write("p/README.md", "Not SQL.")
    lakefold.write("in/1.json", [{"id": 2}, {"id": 3}])
    lakefold.run("p", "p/transformations/z")
    assert lakefold.rows("SELECT n FROM gold") == [(5,)]


def test_the_command_line_overrides_the_spec(lakefold):
    lakefold.write(
        "p/spark-pipeline.yml",
        "name: p\nstorage: file:///unused\ncatalog: Shop\ndatabase: sales\nconfiguration: {a: 1, b.c: 2}\n"
        "libraries:\n  - glob: {include: 'sql/**/*.sql'}\n",
    )
    lakefold.write("p/sql/v.sql", "CREATE MATERIALIZED VIEW v AS SELECT ${a} AS a, ${b.c} AS b")
    lakefold.run("--spec", "p/spark-pipeline.yml")
    lakefold.run("--spec", "p/spark-pipeline.yml", "--schema", "other", "--conf", "a=5")
    assert lakefold.rows("SELECT * FROM v", "--catalog", "shop", "--schema", "sales") == [(1, 2)]
    assert lakefold.rows("SELECT * FROM shop.other.v") == [(5, 2)]
    assert "did you mean `shop.other.v`?" in lakefold("sql", "SELECT * FROM v", status=1).stderr


def test_bundle_targets_and_variables(bundle):
    bundle("run")
    assert bundle.rows("SELECT * FROM dev_shop.sales_dev.b") == [("north", 10)]
    assert "--var region=VALUE" in bundle("run", "--target", "prod", status=1).stderr
    bundle("run", "--target", "prod", "--var", "region=south")
    assert bundle.rows("SELECT * FROM shop.sales_prod.b") == [("south", 20)]


def test_one_of_a_bundles_pipelines_is_chosen(bundle):
    bundle.write(
        "resources/more.yml", "resources: {pipelines: {stock: {libraries: [{file: {path: s.sql}}]}}}"
    )
    bundle.write("resources/s.sql", "CREATE MATERIALIZED VIEW s AS SELECT 1 AS n")
    assert "--pipeline: sales, stock" in bundle("run", status=1).stderr
    bundle("run", "--pipeline", "stock")
    assert bundle.rows("SHOW TABLES") == [("default", "s", False)]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("name: [p\n", "spark-pipeline.yml:1"),
        ("", "lists no `libraries`"),
        ("libraries: [a.sql]", "a library needs"),
        ("libraries: [{glob: {include: none/**}}]", "matches no file"),
        ("catalog: {a: b}", "wrong shape"),
        ("a: &a [*a]", "nest too deeply"),
        ("variables: {a: '${var.a}'}\nresources: {pipelines: {p: {name: '${var.a}'}}}", "refers to itself"),
    ],
)
def test_a_bad_spec(lakefold, spec, cause):
    lakefold.write("spark-pipeline.yml", spec)
    assert cause in lakefold("run", status=1).stderr


@pytest.mark.parametrize(
    ("path", "mount"),
    [
        ("/Volumes/shop/raw/users", "/Volumes/shop/raw=data"),
        ("dbfs:/Volumes/shop/raw/users/", "/Volumes/shop/raw/=./data/"),
        ("/mnt/shop/users/*.json", "dbfs:/mnt/shop=data"),
        ("s3://bucket/users", "s3://bucket=data"),
        ("abfss://raw@shop.example/users", "abfss://raw@shop.example/users=data/users"),
    ],
)
def test_mounts(lakefold, path, mount):
    lakefold.write("pipeline.sql", ROWS.format(path))
    lakefold.write("data/users/1.json", [{"id": 1}])
    if not path.startswith("abfss"):  # Azure's SDK tries for many seconds.
        assert "--mount" in lakefold.run("pipeline.sql", "--mount", "s3://buck=data", status=1).stderr
    lakefold.run("pipeline.sql", "--mount", mount, "--mount", "/Volumes=elsewhere")
    assert lakefold.rows("SELECT * FROM raw") == [(1,)]


def test_data_may_move_under_its_mount(lakefold):
    lakefold.write("pipeline.sql", ROWS.format("/Volumes/shop/raw"))
    lakefold.write("old/1.json", [{"id": 1}])
    lakefold.run("pipeline.sql", "--mount", "/Volumes/shop/raw=old")
    (lakefold.folder / "old").rename(lakefold.folder / "new")
    lakefold.write("new/2.json", [{"id": 2}])
    lakefold.run("pipeline.sql", "--mount", "/Volumes/shop/raw=new")
    assert lakefold.rows("SELECT * FROM raw ORDER BY id") == [(1,), (2,)]
