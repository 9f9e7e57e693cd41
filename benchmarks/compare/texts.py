"""`auto` on texts, against TF-IDF with an SVM, and a sentence encoder with regression."""

from pathlib import Path
from typing import Any

import numpy as np

from app.encoders import EncoderError
from benchmarks import data
from benchmarks.compare import cached_peers, ours, regression, schedules, streams, svm
from benchmarks.compare.leads import AUTO, table_of_leads
from benchmarks.compare.schedules import Round
from benchmarks.compare.streams import Stream
from benchmarks.reproduce.lab import Lab, Plan, section
from learners.kernels.arrays import Integers

UNSCORED, WAIT = 200, 250
MAILS = ("enron1", "enron2")
PUBLISHED = "banking77.test"
NAMES = (*streams.SHORT_TEXTS, "sms_spam", *MAILS, PUBLISHED)
ENCODER = "minilm"
_TRAINING = "banking77.train"
_REGRESSION_CS = [1.0, 10.0, 100.0]


def load(name: str, folder: Path = data.FOLDER) -> tuple[Stream, list[Round]]:
    """The rounds are those of the peers."""
    stream = streams.load(name, "plain", folder)
    if name != PUBLISHED:
        return stream, schedules.on_all_earlier_rows(UNSCORED, len(stream.truth), lambda _: WAIT)
    training = streams.load(_TRAINING, "plain", folder).shuffled()
    rows, labels = len(training.truth), np.concatenate([training.truth, stream.truth])
    both = Stream(training.instances + stream.instances, labels, labels)
    return both, [Round(slice(0, rows), slice(rows, len(labels)))]


def auto(name: str, folder: Path = data.FOLDER, **fields: Any) -> float:
    """The accuracy in percent. `fields` are those of a spec."""
    stream, rounds = load(name, folder)
    if name == PUBLISHED:
        return _accuracy(stream, ours.run_rounds(stream, rounds, **fields).answers)
    return _accuracy(stream, ours.run(stream, **fields).answers[UNSCORED:])


def tf_idf(plan: Plan, name: str) -> float:
    stream, rounds = load(name, plan.folder)
    margins = cached_peers.scores(
        plan, svm.scores, "scikit-learn", stream, rounds=rounds, words_only=name in MAILS
    )
    return _accuracy(stream, margins.argmax(axis=1))


def encoder_regression(plan: Plan, name: str) -> float:
    """With its best C, in hindsight: no one value suits both 3 classes and 77."""
    stream, rounds = load(name, plan.folder)
    options = {"rounds": rounds, "encoder": ENCODER, "cs": _REGRESSION_CS}
    model = regression.fingerprint(ENCODER)
    by_c = cached_peers.scores(plan, regression.scores, "scikit-learn", stream, model, **options)
    return max(_accuracy(stream, chances.argmax(axis=1)) for chances in by_c)


def contest(plan: Plan, name: str) -> dict[str, float]:
    return {AUTO: auto(name, plan.folder), "TF-IDF, SVM": tf_idf(plan, name)}


def encoder_contest(plan: Plan, name: str) -> dict[str, float]:
    return {
        AUTO: auto(name, plan.folder, encoder=ENCODER),
        "Encoder, regression": encoder_regression(plan, name),
        "TF-IDF, SVM": tf_idf(plan, name),
    }


def _accuracy(stream: Stream, last_answers: Integers) -> float:
    return 100 * float(np.mean(last_answers == stream.truth[-len(last_answers) :]))


def report(lab: Lab) -> str:
    names = streams.present(NAMES, lab.plan.folder)
    if not streams.present([_TRAINING], lab.plan.folder):
        names = [name for name in names if name != PUBLISHED]
    if not names:
        return ""
    results = lab.run("Texts", contest, [(name,) for name in names])
    return section(
        "Texts",
        f"Accuracy in percent from row {UNSCORED + 1}. The peers are fitted again on all earlier "
        f"rows every {WAIT} rows. The SVM has words, word pairs and character 2- to 5-grams, and "
        f"on the Enron mails only words. {PUBLISHED} is the published test file, after one "
        "shuffled pass over the training file, or one fit. The regression has the best of "
        f"{len(_REGRESSION_CS)} values of C for each data set. † marks the data that set `auto`'s "
        "constants.",
        table_of_leads("Empty spec", {name: own for (name,), own in results.items()}),
        _with_encoder(lab, [name for name in names if name not in MAILS]),
    )


def _with_encoder(lab: Lab, names: list[str]) -> str:
    try:
        regression.fingerprint(ENCODER)
    except EncoderError as error:
        return f"Not run with the encoder: {error}"
    results = lab.run("Texts with the encoder", encoder_contest, [(name,) for name in names])
    title = f'With `"encoder": "{ENCODER}"`'
    return table_of_leads(title, {name: own for (name,), own in results.items()})
