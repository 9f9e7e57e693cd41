"""What a model's workers know together of its traffic: the gauges, and the latest blocks."""

from itertools import pairwise, starmap

import msgspec
import numpy as np

from app.model.watching.gauges import GAUGE, WINDOW, Gauges, Window, subjects_of
from app.model.watching.tally import BLOCK, BLOCK_SIZE, Tally
from learners.kernels.arrays import Flags, Floats, Integers, Records

MOST_GAUGES = 512
_MOST_NAMED = MOST_GAUGES - 64  # the others are on trial
_COMMON = 8  # readings in the latest blocks


class StoredTraffic(msgspec.Struct):
    gauges: bytes = b""
    names: dict[int, str] = {}  # by subject
    blocks: bytes = b""
    sums: bytes = b""


class Traffic:
    """A field is known by a hash until it proves common, since a rare name may be a user's data."""

    def __init__(self, stored: StoredTraffic) -> None:
        self.gauges = Gauges(np.frombuffer(bytearray(stored.gauges), GAUGE))
        self.names = stored.names
        self.blocks: Records = np.frombuffer(bytearray(stored.blocks), BLOCK)  # the oldest first
        shape = len(self.blocks), 3, len(self.gauges.records)
        self._sums: Floats = np.frombuffer(stored.sums, "<f4").reshape(shape).astype(float)

    def stored(self) -> StoredTraffic:
        records = self.gauges.records
        subjects = subjects_of(records["key"][records["is_named"]]).tolist()
        names = {subject: self.names[subject] for subject in subjects}
        sums = self._sums.astype("<f4").tobytes()
        return StoredTraffic(records.tobytes(), names, self.blocks.tobytes(), sums)

    def add(self, tally: Tally) -> Flags:
        """Return which gauges are new."""
        before = self.gauges.records["key"]
        columns = self._make_room_for(tally)
        records, is_kept = self.gauges.records, columns >= 0
        records["seen_at"][columns[is_kept]] = tally.end
        records["is_exempt"][columns[is_kept]] &= tally.gauges["is_exempt"][is_kept]
        self._add_blocks(tally.blocks, tally.sums(columns, len(records)))
        self._name_common(tally, columns[is_kept])
        return _places(records["key"], before) < 0

    def take_windows(self, keep: int) -> list[Window]:
        """The oldest first. Only the blocks of the latest `keep` stay, to be in windows again.

        They are counted from the newest block, and the oldest gets the samples that are left over.
        """
        cuts, samples = [len(self.blocks)], 0
        for index, size in reversed(list(enumerate(self.blocks["samples"].tolist()))):
            if (samples := samples + size) >= WINDOW:
                cuts.append(index)
                samples = 0
        blocks, sums = self.blocks, self._sums
        if len(cuts) > keep + 1:
            cuts[-1], self.blocks, self._sums = 0, blocks[cuts[keep] :], sums[cuts[keep] :]
        spans = starmap(slice, pairwise(reversed(cuts)))
        return [self.gauges.window(blocks[span], sums[span].sum(0)) for span in spans]

    def pull_back_times(self, now: int) -> None:
        own = self.gauges.records
        for times in (self.blocks["start"], own["learns_after"], own["since"], own["shifted_at"]):
            np.minimum(times, now, out=times)

    def keep(self, is_kept: Flags) -> None:
        self.gauges, self._sums = Gauges(self.gauges.records[is_kept]), self._sums[:, :, is_kept]

    def drop_passing_gauges(self) -> None:
        self.keep(self.gauges.records["is_named"] | (self._counts() > 0))

    def _counts(self) -> Floats:
        return np.asarray(self._sums[:, 0].sum(0))

    def _make_room_for(self, tally: Tally) -> Integers:
        """Keep the named gauges and the commonest others. Return the columns of the tally's."""
        old = self.gauges.records
        columns = _places(tally.gauges["key"], old["key"])
        if not (is_new := (columns < 0) & (tally.counts > 0)).any():
            return columns
        counts = np.where(old["is_named"], np.inf, self._counts())
        counts[columns[columns >= 0]] += tally.counts[columns >= 0]
        keys = np.append(old["key"], tally.gauges["key"][is_new])
        counts = np.append(counts, tally.counts[is_new])
        counts[subjects_of(keys) == 0] = np.inf  # those of whole rows
        # Ties go by key, so that a wide table has the same fields watched every time.
        kept = np.sort(np.lexsort((keys, -counts))[:MOST_GAUGES])
        stay, come = (
            kept[kept < len(old)],
            np.flatnonzero(is_new)[kept[kept >= len(old)] - len(old)],
        )
        self.gauges = Gauges(np.concatenate([old[stay], tally.gauges[come]], dtype=GAUGE))
        blank = np.zeros((len(self.blocks), 3, len(come)))
        self._sums = np.concatenate([self._sums[:, :, stay], blank], axis=2)
        return _places(tally.gauges["key"], self.gauges.records["key"])

    def _add_blocks(self, blocks: Records, sums: Floats) -> None:
        """In the order of their times, since each worker brings its own share of the same seconds.

        Small neighbours are joined, so that slow traffic takes no more room than fast.
        """
        blocks, sums = np.append(self.blocks, blocks), np.concatenate([self._sums, sums])
        order = np.argsort(blocks["start"], kind="stable")
        starts, joined = list[int](), BLOCK_SIZE
        for index, size in enumerate(blocks["samples"][order].tolist()):
            if (joined := joined + size) > BLOCK_SIZE:
                starts.append(index)
                joined = size
        self.blocks, self._sums = blocks[order[starts]], sums[order[starts]]
        for index, (start, stop) in enumerate(pairwise([*starts, len(order)])):
            for other in order[start + 1 : stop]:
                self.blocks["samples"][index] += blocks["samples"][other]
                self._sums[index] += sums[other]

    def _name_common(self, tally: Tally, columns: Integers) -> None:
        records, counts = self.gauges.records, self._counts()
        is_due = ~records["is_named"][columns] & (counts[columns] >= _COMMON)
        due, room = columns[is_due], _MOST_NAMED - records["is_named"].sum()
        for column in due[np.lexsort((records["key"][due], -counts[due]))][:room]:
            subject = int(subjects_of(records["key"][column]))
            self.names[subject], records["is_named"][column] = tally.name(subject), True


def _places(keys: Integers, among: Integers) -> Integers:
    """The index of each key among the others, or -1."""
    if not len(among):
        return np.full(len(keys), -1)
    order = np.argsort(among)
    places = order[np.minimum(np.searchsorted(among, keys, sorter=order), len(among) - 1)]
    return np.where(among[places] == keys, places, -1)
