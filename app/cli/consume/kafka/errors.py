"""What Kafka's failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from app.cli.consume.queue import QueueLost
from app.cli.output import CommandError

_LASTING = (
    KafkaError._AUTHENTICATION,
    KafkaError._INVALID_ARG,
    KafkaError._UNSUPPORTED_FEATURE,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)


def failure(error: KafkaError, subject: str = "Kafka failed") -> Exception:
    kind = CommandError if error.code() in _LASTING else QueueLost
    return kind(f"{subject}: {error.str()}")


@contextmanager
def translated_errors(subject: str = "Kafka failed") -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise failure(error.args[0], subject) from None
