"""The stated limits on what a request may hold. They may be raised, never lowered."""

from collections.abc import Sequence

from app.errors import TooLarge

MIB = 1 << 20

BODY_BYTES = 32 * MIB
# Any body without instances. The largest spec fits, if its classes have names in ASCII.
SETTINGS_BYTES = 4 * MIB
EXPORT_BYTES = 1024 * MIB
BATCH_ITEMS = 10_000
FEATURES = 100_000  # of one instance, distinct words included
TEXT_CHARACTERS = 4_000_000  # of one instance
NESTING = 32
FEATURE_NAME_CHARACTERS = 4096  # with its path, and a category's value
CLASSES = 2000
CLASSES_OF_A_NAMED_LEARNER = 256  # since each class has a learner of its own
RENAMED_CLASSES = 256  # in one request, since the spec is checked after each
PROBABILITIES = BATCH_ITEMS * CLASSES_OF_A_NAMED_LEARNER  # items times classes
BEST_CLASSES = 20  # those of an answer that have probabilities of their own
ID_CHARACTERS = 512
NAMED_CHECKPOINTS = 20
MODEL_NAME_CHARACTERS = 254  # the longest mail address

# Flattening repeats a path in every name below it, so a small body can stand for a large instance.
INSTANCE_NAME_CHARACTERS = 16_000_000
BATCH_FLATTENED_BYTES = 64 * MIB
# Past two classes, a named learner has a copy for each class, and each reads the whole instance.
INSTANCE_BYTES_TIMES_CLASSES = 64 * MIB
BATCH_BYTES_TIMES_CLASSES = 4096 * MIB
# Parsed, each takes up to a hundred times its bytes.
OBJECTS_AND_ARRAYS = 2_000_000
MEMBERS = 500_000  # of one object or array; nearer limits give a more exact refusal

HEADERS = 100
HEADER_BYTES = 64 * 1024  # with the URL
SILENT_SECONDS = 30  # in the middle of a request
SLOWEST_BYTES_A_SECOND = 1000
UNREAD_SECONDS = 60  # in the middle of a reply
UNFINISHED_BYTES = 256 * MIB  # of all the requests that are arriving at a worker, but the largest


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise TooLarge(f"The limit is {limit:,} {unit}, and this has at least {amount:,}.")


def check_for_classes(sizes: Sequence[int], classes: int) -> None:
    """Of the flattened instances of one request, if so many classes have a learner each."""
    if classes == 1:
        return
    model, most = f"for a model of {classes:,} classes", INSTANCE_BYTES_TIMES_CLASSES // classes
    try:
        check(largest := max(sizes, default=0), most, f"bytes in a flattened instance {model}")
    except TooLarge as error:
        raise error.at(f"items[{sizes.index(largest)}]") if len(sizes) > 1 else error from None
    check(sum(sizes), BATCH_BYTES_TIMES_CLASSES // classes, f"bytes in a flattened batch {model}")
