"""Change events as connectors write them, and a folder of such files."""

import base64

UNAVAILABLE = "__debezium_unavailable_value"
DECIMAL = "org.apache.kafka.connect.data.Decimal"


def event(op, before=None, after=None, connector="postgresql", **source):
    source = {"connector": connector, "db": "shop", "table": "t", "ts_ms": 1700000000000, **source}
    if connector == "postgresql":
        source.setdefault("lsn", 1)
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1}


def upsert(lsn, **row):
    return event("u", after=row, lsn=lsn)


def with_schema(payload, **columns):
    fields = [{"field": name, **schema} for name, schema in columns.items()]
    images = [{"field": image, "type": "struct", "fields": fields} for image in ("before", "after")]
    return {"schema": {"type": "struct", "fields": images}, "payload": payload}


def operation(op_type, pos, before=None, after=None, **more):
    return {"table": "S.T", "op_type": op_type, "pos": f"{pos:023}", "before": before, "after": after, **more}


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)).decode()


class Feed:
    def __init__(self, lakefold):
        self.lakefold = lakefold
        self.files = 0

    def add(self, events):
        self.files += 1
        self.lakefold.write(f"in/{self.files}.json", events)

    def source(self, options):
        options = {"format": "debezium", **options}
        return (
            "read_files('in', " + ", ".join(f"{name} => '{value}'" for name, value in options.items()) + ")"
        )

    def select(self, columns, events, **options):
        self.add(events)
        return self.lakefold.rows(f"SELECT {columns} FROM {self.source(options)}")

    def refusal(self, events, **options):
        self.add(events)
        return self.lakefold("sql", f"SELECT * FROM {self.source(options)}", status=1).stderr

    def apply(self, events, keys="id", status=0, **options):
        """The target's rows, or the error."""
        self.add(events)
        flow = f"CREATE FLOW f AS AUTO CDC INTO t FROM STREAM {self.source(options)} KEYS ({keys})"
        self.lakefold.write("pipeline.sql", f"CREATE STREAMING TABLE t; {flow}")
        done = self.lakefold.run(status=status)
        return done.stderr if status else self.lakefold.rows("SELECT * FROM t ORDER BY 1")
