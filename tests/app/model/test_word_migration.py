import zlib
from collections import Counter
from itertools import pairwise

import msgspec
import numpy as np
import pytest

from app.features.flattening import Style, featurize
from app.model import assembly
from app.model.events import Example
from app.model.migrations.words import fold_stored_words
from app.model.model import Model
from app.model.records import Event, Served, StoredSpec, decode_record
from app.schemas.spec import Spec
from app.store.protocol import Cursor
from learners.sparse.rows import PackedRow, Rows

PAIRS = Style(word_pairs=True, folds_categories=False)
TEXTS = ["İzmir ılık", "p\u0430yp\u0430l \u0412ANK", "مـرحبا привет"]


@pytest.fixture(autouse=True)
def _no_fragments(monkeypatch):
    """The older formats had none."""
    monkeypatch.setattr(assembly, "Fragmented", lambda learner: learner)


def old_row(text, field="başlık"):
    """As formats 1 and 2 spelled it."""
    words = text.casefold().split()
    counts = Counter([*words, *map(" ".join, pairwise(words))])
    return PackedRow.from_dict({"ılık=ı": 1} | {f"word:{field}:{w}": n for w, n in counts.items()})


def new_row(text, field="başlık"):
    return featurize({"ılık": "ı"}, {field: text}, PAIRS)


def of_format_2(plain):
    content = b"\x02" + msgspec.msgpack.encode(plain)
    return content + zlib.crc32(content).to_bytes(4)


def taught(spec, pairs):
    model = Model(Spec.model_validate(spec), Cursor(""))
    model.apply_events(Example(n, old_row(x), y, 1.0, None) for n, (x, y) in enumerate(pairs, 1))
    return model


def migrated(model):
    saved = model.save()
    fold_stored_words({"parts": saved.parts})
    return Model.restored(saved, model.cursor)


def scores(model, row):
    return [own.decide(Rows.from_packed([row]))[0].score for own in model.contenders]


@pytest.mark.parametrize(
    "spec",
    [
        {"challenger": {"learner": {"kind": "gd_lc"}}},
        {"learner": {"kind": "gd_lc"}, "classes": [0, 1, 2]},
    ],
    ids=str,
)
def test_a_model_keeps_its_answers(spec):
    classes = len(spec.get("classes", "ab"))
    old = taught(spec, [(text, n % classes) for n, text in enumerate(TEXTS)] * 10)
    new = migrated(old)
    for text in TEXTS:
        assert scores(new, new_row(text)) == scores(old, old_row(text))
        assert scores(new, new_row(text)) != scores(old, new_row(text))


@pytest.mark.parametrize("winner", ["ılık", "ilik", "İlİk"])
def test_the_weightiest_spelling_takes_the_name(winner):
    pairs = [(winner, 1), ("other", 0)] * 10 + [("ılık", 1), ("ilik", 1), ("İlİk", 1)]
    old = taught({}, pairs)
    assert scores(migrated(old), new_row("ILIK")) == scores(old, old_row(winner))


def test_shadows_and_the_boa_family_are_renamed_too():
    def names():
        return {"names": np.frombuffer("word:ı word:i ".encode().replace(b" ", b"\xff"), np.uint8)}

    main = {"coordinates": names(), "regret": np.array([9.0, 2, -2, 1, 1])}
    shadow = {"coordinates": names(), "h": np.array([0.0, 50])}
    fold_stored_words({"parts": {"learner": {"main": main, "shadow": shadow}}})
    for own in (main, shadow):
        assert own["coordinates"]["names"].tobytes().startswith(b"word:i\xff")


@pytest.mark.parametrize("text", [*TEXTS, "ılık ilik İlik", "ـــ", "plain"])
def test_the_rows_of_predictions_and_labels_are_those_of_today(text):
    row = old_row(text, "a:ı")[:2]
    served = decode_record(of_format_2([row, 0, -1.0, [0.7, 0.3], 5]), Served)
    label = decode_record(of_format_2({"type": "label", "label": 1, "row": row}), Event)
    assert served.row.to_dict() == label.row.to_dict() == new_row(text, "a:ı").to_dict()


def test_a_label_without_a_row_is_left_alone():
    assert decode_record(of_format_2({"type": "label", "label": 1, "row": None}), Event).row is None


def test_a_stored_spec_keeps_the_case_of_its_categories():
    event = decode_record(of_format_2({"type": "configure", "json": "{}"}), Event)
    assert event == StoredSpec('{"fold_categories": false}')
