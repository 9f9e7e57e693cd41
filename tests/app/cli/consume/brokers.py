"""A real Redis and librdkafka's mock cluster, as their producers and readers see them."""

import json

import pytest


def as_bytes(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


class Streams:
    AFTER_A_KILL = ("--takeover-seconds", 1)

    def __init__(self, server):
        self.url, self.client = server.url, server.client()
        self.flags = ["--queue", self.url]

    def put(self, stream, *messages):
        with self.client.pipeline() as together:
            for message in messages:
                together.xadd(stream, {"data": as_bytes(message)})
            together.execute()

    def read(self, stream):
        """Each message as a dict of its `data` and any other fields."""
        return [
            {name.decode(): value for name, value in fields.items()}
            for _, fields in self.client.xrange(stream)
        ]

    def close(self):
        self.client.close()


class Topics:
    """The mock answers a transaction's calls, but drops its offsets and shows aborted writes.

    So the tests that start a consumer twice run it without transactions.
    """

    PARTITIONS = 4
    AFTER_A_KILL = ()  # on Kafka, the setting of the dead member counts

    def __init__(self):
        self._kafka = pytest.importorskip("confluent_kafka")
        self._producer = self._kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._producer.list_topics(timeout=60).brokers.values()
        self._address = f"{broker.host}:{broker.port}"
        self.url = f"kafka://{self._address}"
        self.flags = ["--queue", self.url, "--no-transactions", "--takeover-seconds", 4]

    def put(self, topic, *messages, partition=0):
        for message in messages:
            self._producer.produce(topic, as_bytes(message), partition=partition)
        assert self._producer.flush(60) == 0

    def read(self, topic):
        self._producer.list_topics(topic, timeout=60)  # which creates it
        settings = {"group.id": "test", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        reader = self._kafka.Consumer(settings | {"bootstrap.servers": self._address})
        reader.assign([self._kafka.TopicPartition(topic, own, 0) for own in range(self.PARTITIONS)])
        messages, ended = [], set()
        while len(ended) < self.PARTITIONS:
            if (record := reader.poll(60)).error():
                ended.add(record.partition())
            else:
                messages.append({"data": record.value(), **dict(record.headers() or ())})
        reader.close()
        return messages

    def close(self):
        self._producer.close()
