"""What `evaluate` tries beside the default, when it is given no spec."""

from app.cli.evaluation import encoders
from app.cli.evaluation.specs import Candidate
from app.cli.output import note
from app.cli.validation import LabelledFile

# A named learner is a model for each class, so past this it takes several times as long as `auto`.
_MOST_CLASSES_OF_A_NAMED_LEARNER = 50

_WORD_PAIRS = Candidate("auto, word pairs", {"word_pairs": True})
# They are scaled as `auto` is, or the comparison would mostly be one of scaling.
_NAMED = (
    Candidate(
        "ftrl, scaled",
        {"learner": {"kind": "ftrl"}, "preprocess": "auto", "drift": {"kind": "adwin"}},
    ),
    Candidate("salc, scaled", {"learner": {"kind": "salc"}, "preprocess": "auto"}),
)


def fit_for(file: LabelledFile, classes: int) -> list[Candidate]:
    found = [_WORD_PAIRS, *encoders.at_hand()] if file.has_text else []
    if classes <= _MOST_CLASSES_OF_A_NAMED_LEARNER:
        found += _NAMED
    names = "; ".join(own.name for own in found)
    note(f"Also trying: {names}. To save that time, give --spec auto.")
    return found
