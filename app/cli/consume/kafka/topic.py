"""The `Queue` protocol on a Kafka topic."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

from app.cli.consume.kafka.errors import failure, translated_errors
from app.cli.consume.kafka.ledger import Ledger
from app.cli.consume.kafka.settings import Settings
from app.cli.consume.kafka.writer import Writer, check_topic
from app.cli.consume.queue import Message, Names, Outcome
from app.cli.output import note

_LAG_SECONDS = 2
_COMMITTED_SECONDS = 90  # it waits for a killed member's transaction, which ends after a minute


class _Receipt(NamedTuple):
    ledger: Ledger  # a partition gets a new one each time that it is assigned
    record: Any


class KafkaTopic:
    def __init__(self, settings: Settings, names: Names, transactions: bool) -> None:
        self._topic = names.source
        self._ledgers: dict[int, Ledger] = {}
        self._is_assigned = self._is_paused = False
        self._trouble: KafkaError | None = None
        self._has_joined = False
        with translated_errors("Kafka's settings are wrong"):
            self._writer = Writer(settings, names, transactions)
            self._consumer = Consumer(settings | {"error_cb": self._note_trouble})

    @translated_errors()
    def join(self) -> None:
        try:
            check_topic(self._consumer, self._topic)
        except KafkaException as error:
            self._consumer.poll(0)  # for the callback, which has the cause
            raise failure(self._trouble or error.args[0], "Cannot reach Kafka") from None
        self._writer.open()
        self._consumer.subscribe([self._topic], self._take, self._give_up, self._give_up)
        self._has_joined = True

    @translated_errors()
    def read(self, most: int, seconds: float) -> list[Message]:
        self._set_paused(not most)
        # One at a time, since in a list it is not known which came before a rebalance.
        messages: list[Message] = []
        for _ in range(most or 1):
            if (record := self._consumer.poll(0 if messages else seconds)) is None:
                break
            if message := self._admit(record):
                messages.append(message)
        return list(filter(self.holds, messages))

    @translated_errors()
    def settle(self, outcomes: Sequence[Outcome]) -> None:
        for message, _ in outcomes:
            message.receipt.ledger.settle(message.order[1])
        offsets = [
            TopicPartition(self._topic, partition, *self._ledgers[partition].commit())
            for partition in {message.order[0] for message, _ in outcomes}
        ]
        self._writer.commit(self._consumer, outcomes, offsets)

    def holds(self, message: Message) -> bool:
        return self._ledgers.get(message.order[0]) is message.receipt.ledger

    def in_turn(self, messages: Sequence[Message]) -> list[bool]:
        return [True] * len(messages)  # a partition has one reader

    def keep_alive(self) -> None:
        """librdkafka has a thread for that."""

    def lag(self) -> int | None:
        """Of this member's partitions."""
        if not self._ledgers:
            return 0 if self._is_assigned else None
        latest = [TopicPartition(self._topic, partition, OFFSET_END) for partition in self._ledgers]
        with suppress(KafkaException):
            ends = self._consumer.offsets_for_times(latest, _LAG_SECONDS)
            if not any(end.error for end in ends):
                return sum(self._ledgers[end.partition].lag(end.offset) for end in ends)
        return None

    def is_drained(self) -> bool:
        return self._is_assigned and all(ledger.is_at_end for ledger in self._ledgers.values())

    def leave(self) -> None:
        self._writer.close()
        with suppress(KafkaException):
            self._consumer.close()

    def _set_paused(self, is_paused: bool) -> None:
        """A member without room must still poll, or it would lose its partitions."""
        if is_paused:
            self._consumer.pause(self._consumer.assignment())
        elif self._is_paused:
            self._consumer.resume(self._consumer.assignment())
        self._is_paused = is_paused

    def _admit(self, record: Any) -> Message | None:
        if (error := record.error()) and error.code() != KafkaError._PARTITION_EOF:
            raise failure(error)
        partition, offset = record.partition(), record.offset()
        if (ledger := self._ledgers.get(partition)) is None:
            return None
        if offset < ledger.next:  # the topic was made anew, or has lost its end
            ledger = self._ledgers[partition] = Ledger(offset)
        if error:
            ledger.reach_end(offset)
        elif ledger.admit(offset):
            position, body = f"{self._topic}/{partition}/{offset}", record.value() or b""
            time = record.timestamp()[1]
            return Message(position, (partition, offset), time, body, _Receipt(ledger, record))
        return None

    def _take(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        for own in consumer.committed(partitions, _COMMITTED_SECONDS) if partitions else ():
            if own.error:
                raise failure(own.error)
            self._ledgers[own.partition] = Ledger(max(own.offset, 0), own.metadata)
        self._is_assigned = True

    def _give_up(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        """What is under way for them is left for their next reader to settle."""
        self._set_paused(False)  # or they would come back paused
        for own in partitions:
            self._ledgers.pop(own.partition, None)
        self._is_assigned = bool(self._ledgers)

    def _note_trouble(self, error: KafkaError) -> None:
        """librdkafka connects again by itself, unless the error is fatal."""
        if error.fatal():
            raise failure(error)
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._trouble = error
        elif self._has_joined and self._trouble:
            note(f"Cannot reach Kafka: {self._trouble.str()}. Trying again.")
            self._trouble = None
