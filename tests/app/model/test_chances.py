import math

import numpy as np
import pytest
from msgspec.structs import replace

from app.model.chances import MOST_KEPT, Offer
from app.model.kept import PredictionNote, prediction_note
from app.model.merges import Merges
from app.model.records import Served, decode_record, encode_record
from app.schemas.items import Sent
from app.schemas.spec import Spec
from app.service.import_validation import _has_sound_chances
from learners.sparse.rows import PackedRow

ROW = PackedRow.from_dict({"a": 1})


def served_of(chances, retired=(), answer=None):
    chances, is_retired = np.array(chances, float), np.isin(range(len(chances)), retired)
    chances[is_retired] = 0
    chances /= chances.sum()
    answer = int(chances.argmax()) if answer is None else answer
    (own,) = Offer(is_retired.tolist()).chances(np.array([answer]), chances[None])
    return Served(ROW, answer, 1.0, own, 0), chances


def at_random(classes, retired=()):
    return served_of(np.random.default_rng(classes).random(classes) ** 8, retired)


def test_few_classes_have_a_plain_list():
    served, chances = at_random(MOST_KEPT, [3])
    assert served.probabilities == [*chances[:3], None, *chances[4:]]


@pytest.mark.parametrize(
    ("classes", "retired"), [(21, []), (30, range(5, 30)), (300, [0, 7, 8, 299]), (2000, [9])]
)
def test_the_likeliest_are_kept_and_the_others_share_the_rest(classes, retired):
    served, chances = at_random(classes, retired)
    own, listed = served.probabilities, list(served.probabilities)
    ranked = [k for k in np.argsort(-chances).tolist() if k not in retired]
    kept, others = ranked[:MOST_KEPT], ranked[MOST_KEPT:]
    assert [listed[k] for k in kept] == chances[kept].tolist()
    assert len({listed[k] for k in others}) <= 1
    assert [k for k, chance in enumerate(listed) if chance is None] == list(retired)
    assert math.fsum(filter(None, listed)) == pytest.approx(1, abs=1e-12)
    assert [own[k] for k in range(len(own))] == listed
    assert own[-1] == listed[-1]
    assert _has_sound_chances(served)
    with pytest.raises(IndexError):
        own[classes]


def test_the_answer_is_kept_and_a_tie_goes_to_the_earlier_class():
    served, _ = served_of([2] * 49 + [1], retired=[1], answer=49)
    assert served.probabilities.classes == [49, 0, *range(2, MOST_KEPT)]


@pytest.mark.parametrize("classes", [77, 150, 2000])
def test_classes_that_all_tie_are_never_likelier_than_the_answer(classes):
    served, _ = served_of([1] * classes)
    assert max(served.probabilities) == served.probabilities[served.answer]


def test_a_tiny_remainder_is_not_rounded_away():
    served, _ = served_of([1] + [1e-30] * 99)
    assert served.probabilities[99] == pytest.approx(1e-30, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("classes", "retired", "most"), [(300, [], 330), (2000, [], 330), (2000, range(30, 2000), 580)]
)
def test_a_waiting_prediction_and_its_note_are_small_and_exact(classes, retired, most):
    served, _ = at_random(classes, retired)
    record, note = encode_record(served), prediction_note("id", Sent(b"{}", None), served)
    assert max(len(record), len(note)) < most
    assert decode_record(record, Served) == served
    assert decode_record(note, PredictionNote).chances == served.probabilities


def test_a_long_list_is_still_read():
    served = Served(ROW, 0, 1.0, [1 / 255] * 255 + [None], 0)
    assert decode_record(encode_record(served), Served) == served
    note = prediction_note("id", Sent(b"{}", None), served)
    assert decode_record(note, PredictionNote).chances == served.probabilities


def test_a_merge_adds_up_the_chances_that_were_served():
    former = {"0": 1, "40": 41, "42": 50}  # the last is into a class that was added since
    merges = Merges(Spec.model_validate({"classes": [*range(51)], "former_classes": former}))
    served, _ = served_of(range(50, 0, -1))
    before, now = served.probabilities, merges.served(served)
    assert now.answer == 1
    assert [now.probabilities[k] for k in (0, 40, 42)] == [None] * 3
    expected = [before[0] + before[1], 2 * before.rest, before.rest]
    assert [now.probabilities[k] for k in (1, 41, 50)] == expected

    later, _ = at_random(51, [0, 40, 42])
    assert merges.served(later) is later


@pytest.mark.parametrize(
    "damage",
    [
        {"size": 10**12},
        {"size": 5},
        {"rest": math.nan},
        {"rest": -0.1},
        {"chances": [0.5]},
        {"classes": [0] * 20},
        {"classes": [*range(1, 21)]},
        {"classes": [*range(19), -1]},
        {"retired": b"\x02"},
        {"retired": bytes(7) + b"\x01"},
    ],
    ids=str,
)
def test_an_import_refuses_malformed_chances(damage):
    served, _ = served_of(range(50, 0, -1))
    damaged = replace(served, probabilities=replace(served.probabilities, **damage))
    assert not _has_sound_chances(damaged)
