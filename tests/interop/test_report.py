"""`lakefold report`, as headless Chromium lays it out."""

import html
import itertools
import json
import re
import subprocess

import pytest

MARKUP = "</div><script>document.title='x'</script><img src=x>\"'&amp;"
PIPELINE = """
CREATE TEMPORARY VIEW `<b>feed` AS SELECT * FROM STREAM read_files('<i>in', format => 'json',
  schema => 'id STRING, `<u>` STRING, at INT, known INT');
CREATE STREAMING TABLE `<s>log` (CONSTRAINT `"><hr>` EXPECT (at < 30) ON VIOLATION DROP ROW)
  AS SELECT * FROM STREAM `<b>feed`;
CREATE STREAMING TABLE history FLOW AUTO CDC FROM STREAM `<s>log` KEYS (id) SEQUENCE BY at
  COLUMNS id, `<u>` STORED AS SCD TYPE 2;
CREATE STREAMING TABLE beliefs FLOW AUTO CDC FROM STREAM `<s>log` KEYS (id) SEQUENCE BY at
  SYSTEM SEQUENCE BY known COLUMNS id, `<u>` STORED AS BITEMPORAL;
CREATE MATERIALIZED VIEW broken AS SELECT int(h.`<u>`) AS n
  FROM history h JOIN `<s>log` USING (id) WHERE h.`<u>` LIKE '<%';
"""
# The page runs no script, so a second one frames it and reports where its elements are.
PROBE = """<iframe src="report.html" width="1200" height="3000" onload="
  const facts = [...this.contentDocument.querySelectorAll('*')].map(e => ({
    tag: e.localName, classes: [...e.classList], text: e.textContent, title: e.getAttribute('title'),
    parent: e.closest('details.flow, section.key')?.querySelector('code, h2').textContent ?? '',
    ...e.getBoundingClientRect().toJSON()}));
  document.body.textContent = JSON.stringify(facts)"></iframe>"""


def lay_out(folder):
    (folder / "probe.html").write_text(PROBE)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        "--no-proxy-server",
    ]
    offline += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/browser"]
    command = ["chromium", *options, *offline, (folder / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def having(elements, name, within=""):
    return [e for e in elements if name in [e["tag"], *e["classes"]] and e["parent"].startswith(within)]


def event(value, at, known):
    return {"id": MARKUP, "<u>": value, "at": at, "known": known}


@pytest.fixture
def project(lakefold):
    lakefold.write("pipeline.sql", PIPELINE)
    lakefold.write("<i>in/1.json", [event("first", 10, 1)])
    lakefold.run()
    lakefold.write("<i>in/2.json", [event(MARKUP, 20, 2), event("dropped", 30, 3), event("early", 9, 4)])
    lakefold.run(status=1)


def test_the_page(lakefold, project):
    before = lakefold.files("warehouse")
    lakefold("report", "pipeline.sql", "--history", "history", MARKUP, "--history", "beliefs", f"id={MARKUP}")
    assert lakefold.files("warehouse") == before
    assert not re.search(r"https?:|src=\"|href=", (lakefold.folder / "report.html").read_text())
    page = lay_out(lakefold.folder)

    assert not {"script", "img", "u", "s", "hr"} & {element["tag"] for element in page}
    assert having(page, "error")[0]["text"].count("<script>") == 1

    nodes = {e["text"].split(":")[0]: e for e in having(page, "node")}
    assert list(nodes) == ["<i>in", "<b>feed", "<s>log", "history", "beliefs", "broken"]
    chain = [nodes[name] for name in ["<i>in", "<b>feed", "<s>log", "history", "broken"]]
    assert all(a["right"] < b["left"] for a, b in itertools.pairwise(chain))
    assert (
        nodes["history"]["bottom"] < nodes["beliefs"]["top"]
        or nodes["beliefs"]["bottom"] < nodes["history"]["top"]
    )
    assert "failed" in nodes["broken"]["classes"] and "3 rows" in nodes["history"]["text"]

    one, two, *times, no_failure, one_failure = having(page, "i", "<s>log")
    assert (one["title"][-3:], two["title"][-3:], two["height"]) == (": 1", ": 2", 2 * one["height"])
    assert [bar["title"].endswith("s") and "idle" not in bar["classes"] for bar in times] == [True, True]
    assert no_failure["height"] < one_failure["height"]
    assert having(page, "expectation", "<s>log")[0]["text"] == '"><hr> 1 of 4 failed'

    early, first, last = having(page, "version", "history")
    assert [e["text"] for e in (early, first, last)] == ["<u> early", "<u> first", f"<u> {MARKUP}"]
    assert early["right"] <= first["left"] and first["right"] <= last["left"] and early["top"] == last["top"]
    assert [e["text"] for e in having(page, "mark", "history")] == ["first", MARKUP]

    boxes = having(page, "version", "beliefs")
    columns, rows = having(page, "x", "beliefs"), having(page, "y", "beliefs")
    assert ([e["text"] for e in columns], [e["text"] for e in rows]) == (["9", "10", "20"], ["1", "2", "4"])

    def believed(column, row):
        x, y = column["left"] + 20, row["bottom"] - 20
        return [e["text"][4:] for e in boxes if e["left"] < x < e["right"] and e["top"] < y < e["bottom"]]

    assert [[believed(column, row) for column in columns] for row in rows] == [
        [[], ["first"], ["first"]],
        [[], ["first"], [MARKUP]],
        [["early"], ["first"], [MARKUP]],
    ]


def test_a_pipeline_that_has_never_run(lakefold):
    lakefold.write("p.py", "import dlt\n@dlt.table\ndef numbers():\n    return spark.range(3)")
    lakefold("report", "p.py", "--output", "out/page.html")
    assert "waiting" in (lakefold.folder / "out/page.html").read_text()
    assert not (lakefold.folder / "warehouse").exists()


def test_keys_that_are_not_there(lakefold, project):
    assert "histor" in lakefold("report", "pipeline.sql", "--history", "histori", "1", status=1).stderr
    assert not (lakefold.folder / "report.html").exists()
    assert (
        "It has no row"
        in lakefold("report", "pipeline.sql", "--history", "history", "1", "--output", "-").stdout
    )
