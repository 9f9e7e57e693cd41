"""Dropping from a model the features that only some erased examples had."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from app.model.model import Model
from learners.sparse.rows import PackedRow, Rows

# One example can have been learned a few times under one id, as when a late label follows an
# assumed one. Dropping another's rare feature costs little, whereas keeping its own is a leak.
_MARGIN = 3
_MOST_AMENDMENTS = 100  # of one id, each of which was learned as a row


class OwnFeatures:
    """Features of erased examples that no kept one has. Those that have left the archive may."""

    def __init__(self, counts: Mapping[str, int], rows: Sequence[PackedRow]) -> None:
        """`counts` has, for each feature, the most erased examples that can have had it.

        `rows` are those erased examples whose numbers and categories no kept one has.
        """
        self._counts, self._rows = counts, rows

    def drop_from(self, model: Model) -> None:
        """A model that counts its features spares those that it has seen too often to be theirs."""
        row = Rows.from_dicts([self._counts])
        seen = np.max([own.learner.frequencies(row) for own in model.contenders], axis=0)
        most = _MARGIN * (1 + model.lineage.relearned) * row.values
        most += min(model.scoreboard.counts.amended_labels, _MOST_AMENDMENTS)
        gone = Rows.from_dicts([dict.fromkeys(compress(self._counts, seen <= most), 1.0)])
        for classifier in model.contenders:
            classifier.learner.erase(Rows.from_packed(self._rows))
            classifier.learner.forget(gone)
