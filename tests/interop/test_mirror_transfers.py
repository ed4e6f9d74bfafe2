"""A mirror under transfers between its tables, changes of their columns, and kills.

MIRROR_TABLES and MIRROR_SECONDS make it larger, and with MIRROR_RESTARTS the server is restarted too.
"""

import os
import random
import subprocess
import threading
import time
from contextlib import suppress

from kafka_broker import wait_until
from shops import ON_ALL

TABLES = int(os.environ.get("MIRROR_TABLES", "6"))
SECONDS = float(os.environ.get("MIRROR_SECONDS", "3"))
NAMES = [f"t{number}" for number in range(TABLES)]


def transfer(chance):
    """Each update counts itself in `revision`, so a history must have every number once."""
    amount = chance.randrange(1, 100)
    tables = sorted(chance.sample(NAMES, 2))
    updates = [
        (
            f"UPDATE {table} SET balance = balance + {change}, "
            f"revision = revision + 1 WHERE id = {chance.randrange(3)};"
        )
        for table, change in zip(tables, (amount, -amount), strict=True)
    ]
    return f"BEGIN; {' '.join(updates)} {'ROLLBACK' if chance.random() < 0.1 else 'COMMIT'};"


def keep_writing(shop, seed, stop):
    chance = random.Random(seed)
    while not stop.wait(0.1):
        table, column = chance.choice(NAMES), f"c{chance.getrandbits(32)}"
        altering = (
            f"ALTER TABLE {table} ADD COLUMN {column} int; "
            f"ALTER TABLE {table} RENAME COLUMN {column} TO {column}_new;"
        )
        with suppress(AssertionError):  # The server is being restarted.
            shop.sql("".join(transfer(chance) for _ in range(10)) + altering * (chance.random() < 0.05))


def of_all(query):
    return " UNION ALL ".join(query.format(name) for name in NAMES)


@ON_ALL
def test_every_read_has_whole_transactions_and_the_history_every_version(shop):
    columns = "id int PRIMARY KEY, balance int, revision int"
    shop.sql(
        "".join(
            f"CREATE TABLE {name} ({columns}); INSERT INTO {name} VALUES (0, 0, 0), (1, 0, 0), (2, 0, 0);"
            for name in NAMES
        )
    )
    shop.define()
    stop, chance = threading.Event(), random.Random(1)
    writers = [threading.Thread(target=keep_writing, args=(shop, seed, stop)) for seed in (1, 2)]
    balances = (
        f"SELECT sum(balance), count(*) FROM ({of_all('SELECT balance FROM shop.{} WHERE __END_AT IS NULL')})"
    )
    try:
        for writer in writers:
            writer.start()
        first = shop.lakefold.start("run", "pipeline.sql", stdout=subprocess.DEVNULL)
        wait_until(lambda: shop.commits("t1") > 0)
        first.kill()
        shop.run()
        began = time.monotonic()
        shop.run()
        usual_s = time.monotonic() - began
        while time.monotonic() < began + usual_s + SECONDS:
            run = shop.lakefold.start("run", "pipeline.sql", stdout=subprocess.DEVNULL, stderr=None)
            time.sleep(chance.uniform(0, 1.5 * usual_s))
            if "MIRROR_RESTARTS" in os.environ and chance.random() < 0.2:
                shop.server.restart()
            run.kill()
            run.wait()
            assert shop.lakefold.rows(balances) == [(0, 3 * TABLES)]
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    shop.run()
    assert f"{TABLES} ok" in shop.verify()
    versions = of_all("SELECT '{0}' AS name, id, revision FROM shop.{0}")
    spans = "max(revision) - min(revision) + 1 = count(*) AND count(DISTINCT revision) = count(*)"
    kept = shop.lakefold.rows(
        f"SELECT name, string(id), string(max(revision)) FROM ({versions}) GROUP BY name, id HAVING {spans}"
    )
    assert sorted(kept) == sorted(shop.sql(of_all("SELECT '{0}', id, revision FROM {0}")))
