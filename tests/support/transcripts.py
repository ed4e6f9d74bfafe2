"""Runs the terminal sessions that the manual shows, and compares their output."""

import os
import re
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
# A command starts with `$`, goes on in lines that start with `>`, and is followed by its output.
EXAMPLE = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ |```).*\n)*)", re.MULTILINE)
# Durations, sizes of a server's log and the names of its slots differ from run to run.
VARYING = re.compile(r"\b\d+(\.\d)?s\b|[\d.]+ (bytes|kB|MB) of|lakefold_[0-9a-f]{16}")


def steady(text):
    return re.sub(r" +", " ", VARYING.sub("~", text))


def output_of(command, lakefold, environment):
    done = subprocess.run(
        ["bash", "-c", command.replace("\n> ", "\n")],
        cwd=lakefold.folder,
        env={**environment, "PATH": f"{lakefold.binary.parent}:{environment['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0 or re.search(r"error\[|FAIL|DIFFERS", done.stdout), command + done.stdout
    return done.stdout.replace(f"{lakefold.folder}/", "")


def check_page(page, lakefold, environment=os.environ):
    examples = EXAMPLE.findall((DOCS / page).read_text())
    assert len(examples) > 3
    for command, shown in examples:
        assert steady(output_of(command, lakefold, environment)) == steady(shown), command
