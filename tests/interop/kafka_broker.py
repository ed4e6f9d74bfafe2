"""A real Kafka broker on the loopback address, with a listener for each kind of security."""

import os
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

JARS = Path(os.environ.get("KAFKA_JARS", Path(__file__).parents[2] / "build" / "deps" / "kafka-jars"))
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", str(JARS / "*")]
LISTENERS = ["PLAINTEXT", "SSL", "SASL_SSL", "CONTROLLER"]
USER, PASSWORD = "reader", "c0rrect-h0rse"
TIMEOUT_S = 120


class Broker:
    """`address` needs no credentials. At addresses["SSL"] a client shows `identity`, and at
    addresses["SASL_SSL"] it logs in as USER by PLAIN or SCRAM-SHA-256. Both are trusted by `certificate`."""

    def __init__(self, folder):
        self.folder = folder
        self.addresses = dict(zip(LISTENERS, free_addresses(len(LISTENERS)), strict=True))
        self.address = self.addresses["PLAINTEXT"]
        self.certificate = folder / "certificate.pem"
        self.identity = folder / "identity.pem"
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})

    def producer(self, **settings):
        settings = {name.replace("_", "."): value for name, value in settings.items()}
        return Producer(
            {"bootstrap.servers": self.address, "log_level": 0, "retry.backoff.ms": 10, **settings}
        )

    def create_topic(self, partitions=1, name=None, **config):
        name = name or f"topic-{uuid.uuid4().hex[:8]}"
        config = {key.replace("_", "."): value for key, value in config.items()}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
        wait_until(lambda: self.partitions(name) == partitions)
        return name

    def add_partitions(self, topic, total):
        self.admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        wait_until(lambda: self.partitions(topic) == total)

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: self.partitions(topic) == 0)

    def delete_before(self, topic, partition, offset):
        for deletion in self.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
            deletion.result()

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=TIMEOUT_S).topics.get(topic)
        return len(found.partitions) if found else 0

    def send(self, topic, *values, partition=0, **fields):
        """Returns once the broker has all of `values`."""
        failures = []
        producer = self.producer()
        for value in values:
            producer.produce(
                topic,
                value,
                partition=partition,
                on_delivery=lambda error, _: failures.append(error),
                **fields,
            )
        producer.flush(TIMEOUT_S)
        assert failures == [None] * len(values)

    def is_up(self):
        try:
            return bool(self.admin.list_topics(timeout=1).brokers)
        except KafkaException:
            return False

    def configure(self):
        key = self.folder / "key.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            ["openssl", *request.split(), "-keyout", key, "-out", self.certificate],
            check=True,
            capture_output=True,
        )
        self.identity.write_text(key.read_text() + self.certificate.read_text())
        modules = "org.apache.kafka.common.security"
        plain_login = f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        scram_login = f"{modules}.scram.ScramLoginModule required;"
        protocols = [f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in LISTENERS]
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "logs",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(protocols),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.backoff.ms": 100,
            "log.cleaner.dedupe.buffer.size": 2**22,
            "log.retention.ms": -1,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.identity,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": plain_login,
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram_login,
        }
        path = self.folder / "server.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        return path


def free_addresses(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in sockets]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running_broker(folder):
    broker = Broker(folder)
    properties = broker.configure()
    account = f"SCRAM-SHA-256=[name={USER},password={PASSWORD}]"
    formatting = ["format", "--cluster-id", "lakefold", "--config", properties, "--add-scram", account]
    with open(folder / "broker.log", "w") as log:
        subprocess.run([*JAVA, "kafka.tools.StorageTool", *formatting], check=True, stdout=log, stderr=log)
        with subprocess.Popen([*JAVA, "kafka.Kafka", properties], stdout=log, stderr=log) as server:
            try:
                wait_until(lambda: server.poll() is not None or broker.is_up())
                assert server.poll() is None, (folder / "broker.log").read_text()
                yield broker
            finally:
                server.kill()
