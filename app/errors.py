"""Every way in which a request can fail: a stable code, and a sentence that names the cause."""

from typing import ClassVar


class ServiceError(Exception):
    status: ClassVar[int]
    code: ClassVar[str]

    def at(self, place: str) -> "ServiceError":
        """The same error, said of one part of a request."""
        return type(self)(f"{place}: {self}")


def quoted(text: object, length: int = 80) -> str:
    """A user's value, made short and printable for a message."""
    shown = repr(text)
    return shown if len(shown) <= length else f"{shown[:length]}…"


class Unauthorized(ServiceError):
    status, code = 401, "unauthorized"


class Forbidden(ServiceError):
    status, code = 403, "forbidden"


class UnknownModel(ServiceError):
    status, code = 404, "unknown_model"

    @classmethod
    def named(cls, name: str) -> "UnknownModel":
        return cls(f"No model named '{name}'. Create it with PUT /models/{name}.")


class UnknownId(ServiceError):
    status, code = 404, "unknown_id"


class NotKept(UnknownId):
    """The archive has no example under an id."""


class UnknownCheckpoint(ServiceError):
    status, code = 404, "unknown_checkpoint"


class RequestTimeout(ServiceError):
    status, code = 408, "request_timeout"


class CheckpointConflict(ServiceError):
    status, code = 409, "checkpoint_conflict"


class NoChallenger(ServiceError):
    status, code = 409, "no_challenger"


class UntaughtChallenger(ServiceError):
    status, code = 409, "untaught_challenger"


class ModelConflict(ServiceError):
    status, code = 409, "model_conflict"


class IdConflict(ServiceError):
    status, code = 409, "id_conflict"


class LabelConflict(ServiceError):
    status, code = 409, "label_conflict"


class TooLarge(ServiceError):
    status, code = 413, "too_large"


class NotJson(ServiceError):
    status, code = 415, "not_json"


class InvalidInput(ServiceError):
    status, code = 422, "invalid_input"


class UnusableEncoder(ServiceError):
    """A request would give a model an encoder that this worker lacks."""

    status, code = 422, "missing_encoder"


class HeadersTooLarge(TooLarge):
    status = 431


class InternalError(ServiceError):
    status, code = 500, "internal_error"


class Unavailable(ServiceError):
    """A write that meets this may or may not have happened."""

    status, code = 503, "unavailable"


class StoreUnavailable(Unavailable):
    code = "store_unavailable"


class SlotMoving(Unavailable):
    """One model alone is away, since its keys are split between two shards of a Redis Cluster."""

    code = StoreUnavailable.code


class StoreFull(Unavailable):
    code = "store_full"


class Overloaded(Unavailable):
    code = "overloaded"


class MissingEncoder(Unavailable):
    """This worker lacks an encoder that a model has. Another worker may not."""

    code = UnusableEncoder.code


class Unfilled(Unavailable):
    """A model that is still being copied or imported."""


class DamagedData(Unavailable):
    code = "damaged_data"


class NewerFormat(Unavailable):
    code = "newer_format"

    @classmethod
    def of(cls, what: str, found: int, known: int) -> "NewerFormat":
        return cls(
            f"{what} has format {found}, and this Driftline reads up to format {known}. "
            "Upgrade Driftline."
        )

    @classmethod
    def unknown(cls, what: str, cause: object) -> "NewerFormat":
        """Of a record that matches its checksum: skipping it would lose what another can read."""
        return cls(
            f"{what} is whole, but this Driftline cannot read it, so a later release wrote it: "
            f"{quoted(str(cause), 300)}. Upgrade Driftline."
        )
