"""Writes the SQL of every case, each text ended by a zero byte."""

import sys
from pathlib import Path

import tomllib

texts = set()
for case in (Path(__file__).parents[1] / "cases").rglob("*.toml"):
    for step in tomllib.loads(case.read_text())["step"]:
        texts.update(text for name, text in step.get("files", {}).items() if name.endswith(".sql"))
        texts.add(step.get("sql", ""))
sys.stdout.write("".join(text + "\0" for text in sorted(texts) if text))
