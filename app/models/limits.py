"""The stated limits on what a request may hold. They may be raised, never lowered."""

from app.errors import TooLarge

MIB = 1 << 20

BODY_BYTES = 32 * MIB
EXPORT_BYTES = 1024 * MIB
BATCH_ITEMS = 10_000
FEATURES = 100_000  # of one instance, distinct words included
TEXT_CHARACTERS = 4_000_000  # of one instance
NESTING = 32
FEATURE_NAME_CHARACTERS = 4096  # with its path, and a category's value
CLASSES = 256
ID_CHARACTERS = 512
NAMED_CHECKPOINTS = 20
MODEL_NAME_CHARACTERS = 254  # the longest mail address

# Flattening repeats a path in every name below it, so a small body can stand for a large instance.
INSTANCE_NAME_CHARACTERS = 16_000_000
BATCH_FLATTENED_BYTES = 64 * MIB


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise TooLarge(f"The limit is {limit:,} {unit}, and this has at least {amount:,}.")
