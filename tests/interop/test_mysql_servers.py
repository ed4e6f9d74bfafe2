"""How read_mysql reaches a server: over TLS, with a password, and after a failover."""

import pytest
from kafka_broker import wait_until
from mysql_server import MariaDb, MySql, running_mysql
from shops import Shop

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, price int); INSERT INTO items VALUES (1, 1), (2, 1)"


@pytest.mark.parametrize("shop", ["mysql"], indirect=True)
def test_a_user_who_must_use_tls_logs_in_only_with_it(shop):
    shop.sql(f"""{ITEMS}; DROP USER IF EXISTS guarded@localhost;
        CREATE USER guarded@localhost IDENTIFIED WITH caching_sha2_password BY 'only-for-tests' REQUIRE SSL;
        GRANT ALL ON *.* TO guarded@localhost""")
    shop.url = shop.url.replace("//root", "//guarded:only-for-tests")
    # The server has made its own certificate, which no authority has signed.
    for mode, says in {"disabled": "Access denied", "verify_identity": "certificate"}.items():
        shop.define(f", sslMode => '{mode}'")
        assert says in shop.lakefold.run(status=1).stderr
    shop.define(", sslMode => 'required'")
    shop.run()
    shop.sql("DELETE FROM items WHERE id = 1")
    shop.run()
    assert shop.current("items", "id") == [(2,)]


@pytest.mark.parametrize("shop", ["mariadb"], indirect=True)
def test_a_server_without_tls_is_refused_if_tls_is_required(shop):
    shop.sql(ITEMS)
    shop.define(", sslMode => 'required'")
    assert "TLS" in shop.lakefold.run(status=1).stderr


@pytest.mark.parametrize("kind", [MySql, MariaDb])
def test_after_a_failover_the_history_has_each_version_once(lakefold, tmp_path_factory, kind):
    folder = tmp_path_factory.mktemp("pair")
    with running_mysql(folder / "replica", kind, server_id=2) as replica:
        with running_mysql(folder / "primary", kind) as primary:
            replica.follow(primary)
            primary.sql("FLUSH LOCAL BINARY LOGS;" * 3 + "CREATE DATABASE shop")
            shop = Shop(lakefold, primary, is_postgres=False)
            shop.sql(ITEMS)
            shop.define()
            shop.run()
            shop.sql("UPDATE items SET price = 2 WHERE id = 1")
            shop.run()
            shop.sql("UPDATE items SET price = 3 WHERE id = 1")
            wait_until(lambda: "3" in replica.attempt("SELECT price FROM shop.items").stdout)
        shop = Shop(lakefold, replica, is_postgres=False)
        shop.sql("STOP REPLICA; UPDATE items SET price = 4 WHERE id = 1; DELETE FROM items WHERE id = 2")
        shop.define()
        shop.run()
        assert "1 ok" in shop.verify()
    assert shop.history("items") == [(1, 1, False), (2, 1, False), (1, 2, False), (1, 3, False), (1, 4, True)]
