"""Keeping Python's collector of cycles out of a server's way."""

import gc

# Imports make objects that stay, and a batch makes thousands that live only as long as it does.
_OBJECTS_A_COLLECTION = 20_000


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
