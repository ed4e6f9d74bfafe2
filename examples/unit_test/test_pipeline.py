from pathlib import Path

import lakefold

PIPELINE = Path(__file__).with_name("pipeline.py")


def test_a_late_move_splits_the_history(tmp_path):
    warehouse = lakefold.Warehouse(tmp_path, conf={"source_schema": "raw"})
    changes = [{"id": 1, "city": "oslo", "seq": 1}, {"id": 1, "city": "rome", "seq": 9}]
    warehouse.append("raw.customers", changes)
    warehouse.run(PIPELINE)

    late_changes = [{"id": 1, "city": "bern", "seq": 5}, {"id": None, "city": "?", "seq": 6}]
    warehouse.append("raw.customers", late_changes)
    result = warehouse.run(PIPELINE)

    assert result["customer_history"].dropped_rows == 1
    history = warehouse.sql("SELECT city, __END_AT AS until FROM customer_history ORDER BY __START_AT")
    assert history.to_dicts() == [
        {"city": "Oslo", "until": 5},
        {"city": "Bern", "until": 9},
        {"city": "Rome", "until": None},
    ]
