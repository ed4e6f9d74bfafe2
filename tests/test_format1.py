"""Opens and continues the warehouses in format1/ that need no server."""

import pytest
import tomllib
from kept_warehouses import KEPT, assert_unchanged, unpack
from test_cases import run_step


@pytest.mark.parametrize("keeps_times", [True, False], ids=["in-place", "copied"])
@pytest.mark.parametrize("case", sorted(KEPT.glob("*.toml")), ids=lambda case: case.stem)
def test_a_kept_warehouse_opens_whole_and_continues(lakefold, case, keeps_times):
    scenario = tomllib.loads(case.read_text())
    recorded = unpack(lakefold, case.stem, keeps_times)
    assert_unchanged(lakefold, recorded)

    # Nothing has arrived since the last run, so the same run again reads nothing twice.
    last_run = [step["run"] for step in scenario["before"] if "run" in step][-1]
    run_step(lakefold, {"run": last_run, "never_says": ["warning"]}, case)
    assert_unchanged(lakefold, recorded)

    for step in scenario["step"]:
        run_step(lakefold, step, case)
    lakefold("check")


def test_a_feed_may_start_again_in_the_first_run_after_the_upgrade(lakefold):
    def event(op, lsn, id, **source):
        source |= {"connector": "postgresql", "table": "notes", "lsn": lsn, "ts_ms": lsn * 100_000}
        return {"op": op, "after": {"id": id, "body": "restored"}, "source": source}

    unpack(lakefold, "changes", keeps_times=True)
    lakefold.write("debezium/2.json", [event("r", 7, 5, snapshot="last"), event("c", 8, 2)])
    lakefold.run()
    for current in ("notes", "note_history WHERE __END_AT IS NULL"):
        assert lakefold.rows(f"SELECT id, body FROM {current} ORDER BY id") == [
            (2, "restored"),
            (5, "restored"),
        ]
