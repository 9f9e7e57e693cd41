"""Feature names and their slots: a hash table in flat arrays.

A slot is the index of a feature in every per-feature array. Slot numbers depend on history, so no
result may depend on them. Slot 0 is never given out, and stands for "no feature".
"""

import secrets
from typing import NamedTuple, Self, cast

import numpy as np

from learners.kernels import hashing
from learners.kernels.arrays import Bytes, Indices, Record, Records, grown, new_record, struct
from learners.kernels.jit import inline, kernel
from learners.kernels.memory_access import prefetch
from learners.sparse.rows import END_OF_NAME, Names

NO_SLOT = cast(int, np.uint32(0))  # unsigned, like all slots, so that indexing needs no sign check

_AT_ONCE = 64  # names that are looked up together

# A free slot has length 0, and its `start` is the next free slot. Lengths count the terminator.
_ENTRY = struct(start=np.int64, length=np.uint32, hash=np.uint32)
_HEADER = struct(
    size=np.int64,
    next_unused=np.int64,
    first_free=np.int64,
    text_end=np.int64,
    text_in_use=np.int64,
    seed=np.uint64,
)


class Vocabulary(NamedTuple):
    header: Record
    entries: Records  # by slot
    buckets: Indices  # slots by hash, probed linearly, at most two thirds full
    text: Bytes

    @classmethod
    def empty(cls) -> Self:
        header = new_record(_HEADER, next_unused=1, seed=secrets.randbits(63))
        return cls(header, np.zeros(1, _ENTRY), np.zeros(2, np.uint32), np.zeros(0, np.uint8))

    def with_room_for(self, count: int, text_length: int) -> Self:
        """This vocabulary, or a larger one with the same slots."""
        header, entries, buckets, text = self
        slots_needed = int(header["size"]) + count + 1
        if slots_needed > len(entries):
            entries = grown(entries, max(slots_needed, len(entries) * 3 // 2))
            buckets = np.zeros(1 << (len(entries) * 3 // 2).bit_length(), np.uint32)
            _rehash(self.entries, buckets)
        if header["text_end"] + text_length > len(text):
            text = np.empty(
                max(2 * (header["text_in_use"] + text_length), 8 * len(entries)), np.uint8
            )
            header["text_end"] = _compact(entries, self.text, text)
        return type(self)(header, entries, buckets, text)

    def hash_anew(self) -> None:
        """After unpickling, since another release may have hashed in another way."""
        _hash_entries(self)
        self.buckets.fill(NO_SLOT)
        _rehash(self.entries, self.buckets)

    def names(self, slots: Indices) -> Names:
        text = np.empty(self.entries["length"][slots].sum(), np.uint8)
        _gather(self, slots, text)
        return Names.from_text(text)


@kernel
def find_all(vocabulary: Vocabulary, names: Names, indices: Indices, slots: Indices) -> None:
    """Set `slots[i]` to the slot of name `i`, or to NO_SLOT, for each of `indices`.

    A lookup waits for memory three times. Taken stage by stage, many of them wait together.
    """
    _, entries, buckets, text = vocabulary
    for first in range(0, len(indices), _AT_ONCE):
        block = indices[first : first + _AT_ONCE]
        for index in block:
            slots[index] = _hash(vocabulary, names, index) & (len(buckets) - 1)  # for now, a bucket
            prefetch(buckets, slots[index])
        for index in block:
            prefetch(entries, buckets[slots[index]])
        for index in block:
            prefetch(text, entries[buckets[slots[index]]].start)
        for index in block:
            name_hash = _hash(vocabulary, names, index)
            slots[index] = buckets[_probe(vocabulary, names, index, name_hash)]


@inline
def find_or_add(vocabulary: Vocabulary, names: Names, index: int) -> int:
    """The slot of one of `names`, or NO_SLOT if it is new and there is no room for it."""
    name = names.text[names.starts[index] : names.starts[index + 1]]
    header, entries, buckets, text = vocabulary
    name_hash = _hash(vocabulary, names, index)
    bucket = _probe(vocabulary, names, index, name_hash)
    has_room = header.size + 1 < len(entries) and header.text_end + len(name) <= len(text)
    if buckets[bucket] == NO_SLOT and has_room:
        slot = header.first_free
        if slot == NO_SLOT:
            slot = header.next_unused
            header.next_unused += 1
        else:
            header.first_free = entries[slot].start
        entry = entries[slot]
        entry.start, entry.length, entry.hash = header.text_end, len(name), name_hash
        header.text_end = _copy(name, text, header.text_end)
        header.text_in_use += len(name)
        header.size += 1
        buckets[bucket] = slot
    return int(buckets[bucket])


@inline
def release(vocabulary: Vocabulary, slot: int) -> None:
    header, entries, buckets, _ = vocabulary
    mask = len(buckets) - 1
    hole = entries[slot].hash & mask
    while buckets[hole] != slot:
        hole = (hole + 1) & mask
    # Later entries of the same run move back into the hole, so that no tombstones pile up.
    bucket = (hole + 1) & mask
    while buckets[bucket] != NO_SLOT:
        if (bucket - entries[buckets[bucket]].hash) & mask >= (bucket - hole) & mask:
            buckets[hole] = buckets[bucket]
            hole = bucket
        bucket = (bucket + 1) & mask
    buckets[hole] = NO_SLOT

    header.text_in_use -= entries[slot].length
    header.size -= 1
    entries[slot].start, entries[slot].length = header.first_free, 0
    header.first_free = slot


@inline
def rank(vocabulary: Vocabulary, slot: int) -> int:
    """A number that never falls as names sort later: the length and the first seven bytes."""
    entry = vocabulary.entries[slot]
    if entry.length >= 127:
        return 127 << 56
    packed = int(np.int64(entry.length))
    for offset in range(7):
        packed = packed << 8 | vocabulary.text[entry.start + min(offset, entry.length - 1)]
    return packed


@inline
def sorts_after(vocabulary: Vocabulary, slot: int, other_slot: int) -> bool:
    """Names sort by length and then by bytes, which puts numbered features in numeric order."""
    entry, other = vocabulary.entries[slot], vocabulary.entries[other_slot]
    if entry.length != other.length:
        return bool(entry.length > other.length)
    text, here, there = vocabulary.text, entry.start, other.start
    while text[here] == text[there] and text[here] != END_OF_NAME:
        here += 1
        there += 1
    return bool(text[here] > text[there])


@inline
def _hash(vocabulary: Vocabulary, names: Names, index: int) -> int:
    start, end = names.starts[index], names.starts[index + 1]
    return hashing.hash_of(names.text, start, end - start, vocabulary.header.seed)


@inline
def _probe(vocabulary: Vocabulary, names: Names, index: int, name_hash: int) -> int:
    """The bucket that holds one of `names`, or the empty one where it belongs."""
    _, entries, buckets, text = vocabulary
    start, length = names.starts[index], names.starts[index + 1] - names.starts[index]
    mask = len(buckets) - 1
    bucket = name_hash & mask
    while buckets[bucket] != NO_SLOT:
        entry = entries[buckets[bucket]]
        is_alike = entry.hash == name_hash and entry.length == length
        if is_alike and hashing.are_equal(text, entry.start, names.text, start, length):
            break
        bucket = (bucket + 1) & mask
    return bucket


@inline
def _copy(source: Bytes, target: Bytes, start: int) -> int:
    for offset in range(len(source)):
        target[start + offset] = source[offset]
    return start + len(source)


@kernel
def _hash_entries(vocabulary: Vocabulary) -> None:
    header, entries, _, text = vocabulary
    for entry in entries:
        entry.hash = hashing.hash_of(text, entry.start, entry.length, header.seed)


@kernel
def _rehash(entries: Records, buckets: Indices) -> None:
    mask = len(buckets) - 1
    for slot in range(len(entries)):
        if entries[slot].length > 0:
            bucket = entries[slot].hash & mask
            while buckets[bucket] != NO_SLOT:
                bucket = (bucket + 1) & mask
            buckets[bucket] = slot


@kernel
def _compact(entries: Records, old_text: Bytes, new_text: Bytes) -> int:
    end = 0
    for entry in entries:
        if entry.length > 0:
            name = old_text[entry.start : entry.start + entry.length]
            entry.start = end
            end = _copy(name, new_text, end)
    return end


@kernel
def _gather(vocabulary: Vocabulary, slots: Indices, text: Bytes) -> None:
    end = 0
    for slot in slots:
        entry = vocabulary.entries[slot]
        end = _copy(vocabulary.text[entry.start : entry.start + entry.length], text, end)
