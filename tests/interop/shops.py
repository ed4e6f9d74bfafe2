"""A database called `shop` on any of the real servers, and a mirror of it."""

import json

import pytest

ON_ALL = pytest.mark.parametrize("shop", ["postgres", "postgres_18", "mysql", "mariadb"], indirect=True)
ON_EACH_KIND = pytest.mark.parametrize("shop", ["postgres", "mysql", "mariadb"], indirect=True)
ON_POSTGRES = pytest.mark.parametrize("shop", ["postgres"], indirect=True)
ON_MYSQL = pytest.mark.parametrize("shop", ["mysql", "mariadb"], indirect=True)


class Shop:
    def __init__(self, lakefold, server, is_postgres):
        self.lakefold, self.server, self.is_postgres = lakefold, server, is_postgres
        login = f"postgresql://postgres:{server.password}" if is_postgres else "mysql://root"
        self.url = f"{login}@{server.host}:{server.port}/shop"
        self.function, self.schema = ("read_postgres", "public") if is_postgres else ("read_mysql", "shop")

    def sql(self, statements):
        return self.server.sql(statements if self.is_postgres else f"USE shop; {statements}")

    def call(self, table="*", options=""):
        return f"{self.function}('{self.schema}.{table}', connection => '{self.url}'{options})"

    def define(self, options="", stored_as=2, more=""):
        flow = f"FLOW AUTO CDC FROM STREAM {self.call(options=options)} STORED AS SCD TYPE {stored_as}"
        self.lakefold.write("pipeline.sql", f"CREATE STREAMING SCHEMA shop {flow}; {more}")

    def run(self, *arguments, **options):
        """The summary of each table, by its short name."""
        done = self.lakefold.run("pipeline.sql", "--format=json", *arguments, **options)
        return {table["name"].split(".")[-1]: table for table in json.loads(done.stdout)["tables"]}

    def verify(self, status=0):
        return self.lakefold("verify", "pipeline.sql", status=status).stdout

    def history(self, table, columns="* EXCEPT (__START_AT, __END_AT)"):
        """Each version's cells and whether it is open, oldest first."""
        return self.lakefold.rows(
            f"SELECT {columns}, __END_AT IS NULL FROM shop.{table} ORDER BY __START_AT, 1"
        )

    def current(self, table, columns):
        return sorted(
            self.lakefold.rows(f"SELECT {columns} FROM shop.{table} WHERE __END_AT IS NULL"), key=str
        )

    def commits(self, table):
        return len(list((self.lakefold.table_path(table, "shop") / "_delta_log").glob("*.json")))

    def lose_log(self):
        if self.is_postgres:
            self.sql(
                "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT temporary"
            )
            return
        self.sql("FLUSH BINARY LOGS")
        newest = self.sql("SHOW BINARY LOGS")[-1][0]
        while len(self.sql(f"PURGE BINARY LOGS TO '{newest}'; SHOW BINARY LOGS")) > 1:
            pass  # MariaDB keeps a file until its checkpoint.
