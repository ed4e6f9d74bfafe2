"""`lakefold sql` at a real terminal, and what came with it: EXPLAIN, result files and shell completion."""

import os
import pty
import re
import select
import signal
import subprocess
import termios

import pyarrow.parquet
import pytest

PEOPLE = "CREATE TABLE people AS SELECT 1 AS id, 'Åse, \"A\"' AS full_name, DATE '2026-01-31' AS born"
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


class Terminal:
    def __init__(self, lakefold):
        environment = os.environ | {"TERM": "xterm", "XDG_STATE_HOME": str(lakefold.folder / "state")}
        self.process, self.descriptor = pty.fork()
        if self.process == 0:
            os.chdir(lakefold.folder)
            os.execve(lakefold.binary, ["lakefold", "sql"], environment)
        self.unread = b""
        self.expect("lakefold> ")

    def expect(self, pattern):
        """Returns what the terminal has shown up to the end of the pattern."""
        while not (found := re.search(pattern.encode(), self.unread, re.DOTALL)):
            assert select.select([self.descriptor], [], [], 60)[0], self.unread
            self.unread += os.read(self.descriptor, 65536)
        shown, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return shown.decode()

    def press(self, keys):
        """At a prompt, this waits until the editor has taken over the keys from the terminal's driver."""
        while keys != CTRL_C and termios.tcgetattr(self.descriptor)[3] & termios.ICANON:
            assert not select.select([self.descriptor], [], [], 0.01)[0]
        os.write(self.descriptor, keys.encode())

    def type(self, keys, until="\nlakefold> "):
        self.press(keys)
        return self.expect(until)

    def leave(self, keys):
        self.press(keys)
        assert select.select([os.pidfd_open(self.process)], [], [], 60)[0]
        return os.waitstatus_to_exitcode(os.waitpid(self.process, 0)[1])


@pytest.fixture
def open_prompt(lakefold):
    lakefold("sql", PEOPLE)
    opened = []
    yield lambda: opened.append(Terminal(lakefold)) or opened[-1]
    for terminal in opened:
        os.close(terminal.descriptor)


def test_runs_statements_over_several_lines_and_outlives_errors(open_prompt):
    terminal = open_prompt()
    terminal.type("SET part = 'ø;';\r")
    terminal.type("SELECT ${part} || full_name -- ;\r", until=r"\.\.\. ")
    assert re.search(r"ø;Åse.*\(1 row\).*Time: \d+\.\d+s", terminal.type("FROM people;\r"), re.DOTALL)
    assert "error[UNRESOLVED_COLUMN]" in terminal.type("SELECT nme FROM people;\r")
    assert terminal.leave(CTRL_D) == 0


def test_completes_tables_and_their_columns(open_prompt):
    terminal = open_prompt()
    assert "Åse" in terminal.type("sel\t ful\t FROM peo\t p WHERE p.bo\t IS NOT NULL;\r")
    assert terminal.leave("exit\r") == 0


def test_recalls_statements_of_an_earlier_prompt_but_stores_no_password(lakefold, open_prompt):
    terminal = open_prompt()
    terminal.type("SELECT 6 * 7;\r")
    terminal.type("SELEC * FROM read_postgres('t', password => 'hunter2hunter2');\r")
    terminal.type("SET db.password = swordfish1;\r")
    assert terminal.leave(CTRL_D) == 0
    history = lakefold.folder / "state/lakefold/sql_history"
    assert history.stat().st_mode & 0o077 == 0
    assert not re.search("hunter2|swordfish", history.read_text())
    terminal = open_prompt()
    assert "42" in terminal.type(UP + "\r")
    assert terminal.leave(CTRL_D) == 0


def test_ctrl_c_cancels_a_query_or_what_has_been_typed(lakefold, open_prompt):
    terminal = open_prompt()
    endless = (
        "INSERT INTO people (id) SELECT max(a.id % 7 + b.id % 5) FROM range(10000000) a, range(10000000) b"
    )
    terminal.type(f"SELECT 'started'; {endless};\r", until=r"\(1 row\)")
    assert "Cancelled" in terminal.type(CTRL_C)
    terminal.type("DROP TABLE people\r", until=r"\.\.\. ")
    while not select.select([terminal.descriptor], [], [], 0.2)[0]:
        os.kill(terminal.process, signal.SIGINT)
    terminal.expect("lakefold> ")
    assert "(1 row)" in terminal.type("SELECT * FROM people;\r")
    assert terminal.leave(CTRL_D) == 0


def test_explain_names_the_steps_tables_and_columns(lakefold):
    lakefold("sql", PEOPLE + "; CREATE TABLE pets AS SELECT 1 AS owner, 'cat' AS kind, 3 AS age")
    query = "EXPLAIN SELECT kind, count(*) FROM people JOIN pets ON id = owner GROUP BY kind"
    steps = [line.strip() for (line,) in lakefold.rows(query)]
    assert steps[:2] == ["hash group by", "hash join (inner)"]
    assert {"scan people: id", "scan pets: owner, kind"} <= set(steps)


@pytest.mark.parametrize("ending", ["parquet", "CSV", "json"])
def test_a_result_goes_to_a_file_that_reads_back(lakefold, ending):
    lakefold("sql", PEOPLE)
    lakefold("sql", "SELECT * FROM people", "-o", f"out/a.{ending}")
    lakefold("sql", f"COPY (SELECT * FROM people) TO 'out/b.{ending}'")
    assert sorted(os.listdir(lakefold.folder / "out")) == [f"a.{ending}", f"b.{ending}"]
    read = f"SELECT id, full_name, born FROM read_files('out', format => '{ending}')"
    assert lakefold.rows(read) == lakefold.rows("SELECT * FROM people") * 2


def test_a_query_that_fails_leaves_the_earlier_file(lakefold):
    lakefold("sql", "SELECT 1 AS n", "-o", "rows.parquet")
    lakefold("sql", "SELECT 1 / (id - 5) AS n FROM range(9)", "-o", "rows.parquet", status=1)
    assert os.listdir(lakefold.folder) == ["rows.parquet"]
    assert pyarrow.parquet.read_table(lakefold.folder / "rows.parquet").to_pylist() == [{"n": 1}]
    assert "one result" in lakefold("sql", "SELECT 1; SELECT 2", "-o", "a.csv", status=1).stderr
    assert "NOT_OWNED" in lakefold("sql", "SELECT 1", "-o", "warehouse/a.csv", status=1).stderr
    assert ".parquet, .csv or .json" in lakefold("sql", "SELECT 1", "-o", "a.txt", status=1).stderr


@pytest.mark.parametrize(
    ("typed", "offered"), [("st", "status"), ("status --max", "--max-lag"), ("run --spark-s", "")]
)
def test_bash_completes_commands_and_their_options(lakefold, typed, offered):
    words = f"COMP_WORDS=(lakefold {typed}); COMP_CWORD={len(typed.split())}"
    script = lakefold("completion", "bash").stdout + words + '; _lakefold; echo "${COMPREPLY[*]}"'
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout == offered + "\n"
