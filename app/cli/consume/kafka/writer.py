"""Writing predictions and dead letters, together with the offsets of their messages."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from app.cli.consume.kafka.errors import failure, translated_errors
from app.cli.consume.kafka.settings import Settings
from app.cli.consume.queue import Answer, Message, Names, Outcome, QueueLost, Refusal

_TIMEOUT_SECONDS = 20
_LARGEST_LETTER_BYTES = 950_000  # a broker takes about a megabyte by default


class Writer:
    def __init__(self, settings: Settings, names: Names, transactions: bool) -> None:
        self._names, self._transactions = names, transactions
        # The group's generation fences a member that was replaced, so any unique id will do.
        own = {"transactional.id": f"{names.group}.{uuid.uuid4()}"} if transactions else {}
        self._failures: list[KafkaError] = []
        reports = {"on_delivery": self._note_failure, "delivery.report.only.error": True}
        self._producer = Producer(settings | own | reports)
        self._is_in_transaction = False

    def open(self) -> None:
        for topic in filter(None, (self._names.output, self._names.dead_letters)):
            check_topic(self._producer, topic)
        if self._transactions:
            with translated_errors("Kafka gave no transactions (see --no-transactions)"):
                self._producer.init_transactions(_TIMEOUT_SECONDS)

    def commit(
        self, consumer: Consumer, outcomes: Sequence[Outcome], offsets: list[TopicPartition]
    ) -> None:
        if self._transactions and any(written for _, written in outcomes):
            self._producer.begin_transaction()
            self._is_in_transaction = True
            self._write(outcomes)
            membership = consumer.consumer_group_metadata()
            self._producer.send_offsets_to_transaction(offsets, membership, _TIMEOUT_SECONDS)
            self._producer.commit_transaction(_TIMEOUT_SECONDS)
            self._is_in_transaction = False
        else:
            self._write(outcomes)
            for partition in consumer.commit(offsets=offsets, asynchronous=False):
                if partition.error:
                    raise failure(partition.error)

    def close(self) -> None:
        with suppress(KafkaException):
            self._producer.purge()
            if self._is_in_transaction:  # or readers would wait until it times out
                self._producer.abort_transaction(_TIMEOUT_SECONDS)

    def _write(self, outcomes: Sequence[Outcome]) -> None:
        for message, written in outcomes:
            if isinstance(written, Answer):
                key = message.receipt.record.key() or written.id.encode(errors="backslashreplace")
                self._producer.produce(str(self._names.output), written.json, key)
            elif written:
                self._producer.produce(self._names.dead_letters, **_letter(message, written))
        unsent = self._producer.flush(_TIMEOUT_SECONDS)
        if self._failures:
            raise failure(self._failures[0], "Kafka refused a write")
        if unsent:
            raise QueueLost("Kafka did not confirm a write in time.")

    def _note_failure(self, error: KafkaError | None, _: object) -> None:
        if error:
            self._failures.append(error)


def check_topic(client: Consumer | Producer, topic: str) -> None:
    """A producer's question also creates the topic, if the cluster allows that."""
    if error := client.list_topics(topic, timeout=5).topics[topic].error:
        raise failure(error, f"The topic '{topic}' must exist and be open to this user")


def _letter(message: Message, refusal: Refusal) -> dict[str, Any]:
    """A letter that the broker refused for its size would hold up the partition."""
    key, reason = message.receipt.record.key(), refusal.fields(message)
    if len(message.body) + len(key or b"") > _LARGEST_LETTER_BYTES:
        return {"value": b"", "headers": reason | {"omitted": b"true"}}
    return {"value": message.body, "key": key or message.position.encode(), "headers": reason}
