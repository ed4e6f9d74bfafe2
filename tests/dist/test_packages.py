"""The wheel and the tarball of `make dist`, installed far from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DIST = Path(os.environ.get("LAKEFOLD_DIST", ROOT / "build/dist"))
GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt))\.so\.\d+")

PYTHON_PIPELINE = """
import sys
import dlt

@dlt.table
def interpreter():
    return spark.createDataFrame([(sys.prefix,)], "prefix STRING")
"""


def output_of(*command, folder=None, **variables):
    environment = {"PATH": "/usr/bin:/bin", **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("a wheel")
    output_of(sys.executable, "-m", "venv", "--without-pip", prefix)
    (file,) = DIST.glob("*.whl")
    output_of(sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", "--no-index", file)
    return prefix


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("a tarball")
    output_of("tar", "-xzf", *DIST.glob("*.tar.gz"), "--strip-components=1", folder=prefix)
    return prefix


@pytest.fixture(params=["wheel", "tarball"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_sql_example_runs(prefix, tmp_path):
    shop = shutil.copytree(
        ROOT / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns("warehouse")
    )
    assert "6 updated" in output_of(prefix / "bin/lakefold", "run", folder=shop)
    assert "Ada" in output_of(prefix / "bin/lakefold", "sql", "SELECT name FROM customers", folder=shop)


def test_the_python_example_runs(prefix, tmp_path):
    command = prefix / "bin/lakefold"
    shutil.copy(ROOT / "examples/unit_test/pipeline.py", tmp_path)
    output_of(
        command, "sql", "CREATE TABLE raw.customers AS SELECT 1 id, 'oslo' city, 1 seq", folder=tmp_path
    )
    output_of(command, "run", "pipeline.py", "--conf", "source_schema=raw", folder=tmp_path)
    assert "Oslo" in output_of(command, "sql", "SELECT city FROM customer_history", folder=tmp_path)


def test_the_wheel_runs_pipelines_in_its_own_environment(wheel, tmp_path):
    (tmp_path / "pipeline.py").write_text(PYTHON_PIPELINE)
    output_of(wheel / "bin/lakefold", "run", "pipeline.py", folder=tmp_path)
    assert str(wheel) in output_of(
        wheel / "bin/lakefold", "sql", "SELECT * FROM interpreter", folder=tmp_path
    )
    script = "import lakefold; print(lakefold.Warehouse('w').run('pipeline.py')['interpreter'].inserted_rows)"
    assert output_of(wheel / "bin/python", "-c", script, folder=tmp_path) == "1\n"


def test_only_glibc_comes_from_the_system(prefix, tmp_path):
    (program,) = [path for path in prefix.rglob("bin/lakefold") if path.read_bytes().startswith(b"\x7fELF")]
    trace = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "trace")}
    # This module brings in every library that the program would load only at its first use.
    trace["LD_PRELOAD"] = "liblakefold_late.so"
    trace |= {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    script = "SELECT sha2('a', 256); SELECT * FROM json.`s3://bucket/a`"
    done = subprocess.run([program, "sql", script], cwd=tmp_path, env=trace, capture_output=True, text=True)
    assert "ca978112" in done.stdout and "connect" in done.stderr
    (log,) = tmp_path.glob("trace.*")
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.+)", log.read_text())}
    # Amazon's SDK asks for this one, and does without it.
    loaded = {path for path in loaded if not path.name.startswith("libnuma.")}
    assert {"libcurl", "libedit", "libarrow_s3"} <= {path.name.partition(".")[0] for path in loaded}
    assert [path for path in loaded if not (path.is_relative_to(prefix) or GLIBC.fullmatch(path.name))] == []


def test_bundled_libraries_have_their_licences(prefix):
    (sources,) = prefix.rglob("licenses/SOURCES.txt")
    packages = re.findall(r"^(\S+):", sources.read_text(), re.MULTILINE)
    assert {"libstdc++6", "libcli11-dev"} <= set(packages)
    for name in [*packages, "duckdb", "arrow/LICENSE", "arrow/NOTICE"]:
        assert "copyright" in (sources.parent / f"{name}.txt").read_text().lower()


def test_the_tag_names_the_newest_glibc_that_is_needed():
    (file,) = DIST.glob("*.whl")
    with zipfile.ZipFile(file) as archive:
        native = [archive.read(name) for name in archive.namelist() if "/_native/" in name]
    needed = max(int(minor) for content in native for minor in re.findall(rb"\0GLIBC_2\.(\d+)", content))
    assert needed <= int(re.findall(r"manylinux_2_(\d+)_", file.name)[0])


def test_pip_names_a_missing_prerequisite(tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "dpkg-query").write_text('#!/bin/sh\n[ "$3" = libfmt-dev ] || echo install ok installed\n')
    (tools / "apt-get").write_text(f"#!/bin/sh\ntouch {tmp_path}/apt-was-run\n")
    for tool in tools.iterdir():
        tool.chmod(0o755)
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "tests"))
    command = [sys.executable, "-m", "pip", "wheel", "--no-index", source]
    environment = {"PATH": f"{tools}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "apt-get install libfmt-dev\n" in done.stderr
    assert not (tmp_path / "apt-was-run").exists()
