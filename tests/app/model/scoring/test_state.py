import gzip
import random
from pathlib import Path

import msgspec
import pytest

from app.model.migrations.stats import add_scoreboard
from app.model.model import Model
from app.model.records import SavedState, _decoder, decode_record, encode_record
from app.model.scoring.scoreboard import Scoreboard
from app.model.stats import stats_of
from app.schemas.spec import Spec
from app.service import import_validation
from app.service.exports import MAGIC
from tests.app.model.scoring.service import Service, by_class, codes, points

STORED = Path(__file__).parents[3] / "system" / "stored"


@pytest.mark.parametrize("window", [1, 250, 1000])
def test_batches_snapshots_and_reading_the_stats_change_nothing(window):
    whole, pieces = (Service(window=window, challenger={}) for _ in range(2))
    whole.teach(points(400))
    whole.serve(points(900, seed=1), lambda served, _: max(served.probabilities) < 0.7)
    whole.teach(by_class(points(500, seed=2)))
    whole.configure(window=2 * window, classes=[0, 1, 2], on_expiry={"label": 0})
    whole.serve(points(600, seed=3), lambda served, label: served.answer != label)
    whole.expire(whole.predict(points(300, rate=0.1, seed=4)), reported={1})

    chance, events = random.Random(0), list(whole.log)
    while events:
        size = chance.choice([1, 7, 90])
        pieces.apply(events[:size])
        del events[:size]
        pieces.stats()
        saved = decode_record(encode_record(pieces.model.save()), SavedState)
        pieces.model = Model.restored(saved, pieces.model.cursor)
    assert encode_record(pieces.model.save().parts["scoreboard"]) == encode_record(
        whole.model.save().parts["scoreboard"]
    )
    assert stats_of(pieces.model, "m") == stats_of(whole.model, "m")
    assert pieces.model.history == whole.model.history
    import_validation.model_of(saved)


def migrated(plain):
    add_scoreboard(plain)
    scoreboard = Scoreboard(Spec.model_validate(msgspec.json.decode(plain["spec"]["json"])))
    scoreboard.restore(plain["parts"]["scoreboard"])
    return scoreboard


@pytest.mark.parametrize(
    "file", sorted(STORED.glob("format-2/*.driftline.gz")), ids=lambda f: f.name
)
def test_an_export_of_format_2_keeps_its_counts(file):
    plain = _decoder(object).decode(gzip.decompress(file.read_bytes())[len(MAGIC) + 1 : -4])
    metrics, tally = (dict(plain["state"]["parts"][part]) for part in ("metrics", "tally"))
    scoreboard = migrated(plain["state"])
    figures, _ = scoreboard.report()
    assert scoreboard.counts.labels == sum(metrics["label_counts"])
    assert scoreboard.counts.assumed_labels == tally["assumed_labels"]
    assert figures.accuracy == metrics["correct"] / scoreboard.counts.labels
    assert scoreboard.scored_predictions is None


def test_an_older_model_that_was_taught_a_sorted_file_loses_its_false_accuracy():
    service = Service()
    service.teach(by_class(points(3000)))
    saved = service.model.save()
    parts = {"metrics": saved.parts["scoreboard"]["metrics"][0], "tally": {}}
    figures, problems = migrated(
        {"spec": {"json": saved.spec.json}, "position": 3000, "parts": parts}
    ).report()
    assert figures.accuracy is figures.window.accuracy is None
    assert [problem.code for problem in problems] == codes(service.stats())
