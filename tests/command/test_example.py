"""The example, as `make demo` shows it and as it is installed."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(*command):
    environment = {"PATH": os.environ["PATH"]}
    return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout


def check_example(lakefold):
    warehouse = ("--warehouse", "shop/warehouse")
    assert lakefold.rows("SELECT name, city FROM customers ORDER BY name", *warehouse) == [
        ("Ada", "Rome"),
        ("Cyrus", "Pune"),
    ]
    history = "SELECT name, city, tier, __START_AT, __END_AT FROM customer_history ORDER BY name, __START_AT"
    assert lakefold.rows(history, *warehouse) == [
        ("Ada", "Oslo", "basic", 10, 25),
        ("Ada", "Bern", "basic", 25, 40),
        ("Ada", "Rome", "basic", 40, None),
        ("Bo", "Lima", "basic", 20, 45),
        ("Bo", "Lima", "gold", 45, 50),
        ("Cyrus", "Pune", "gold", 30, None),
    ]
    assert lakefold.rows("SELECT * FROM revenue_by_city ORDER BY city", *warehouse) == [
        ("Pune", 1, 68.0),
        ("Rome", 2, 48.5),
        ("former customers", 1, 37.0),
    ]


def test_demo_can_be_repeated(lakefold):
    for _ in range(2):
        assert "6 current" in output_of(ROOT / "examples/demo", lakefold.binary, lakefold.folder)
    check_example(lakefold)


def test_an_installed_folder_runs_after_being_moved(lakefold):
    output_of("cmake", "--install", lakefold.binary.parent, "--prefix", lakefold.folder / "installed")
    moved = (lakefold.folder / "installed").rename(lakefold.folder / "moved")
    lakefold.binary = moved / "bin/lakefold"
    libraries = [line.split()[2] for line in output_of("ldd", lakefold.binary).splitlines() if "=>" in line]
    assert any("libarrow" in library for library in libraries)
    assert [path for path in libraries if not path.startswith((f"{moved}/", "/lib", "/usr/"))] == []
    output_of(moved / "share/lakefold/examples/demo", lakefold.binary, lakefold.folder)
    check_example(lakefold)
