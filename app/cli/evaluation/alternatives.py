"""What `evaluate` tries beside the default, when it is given no spec."""

from app.cli.evaluation import encoders
from app.cli.evaluation.specs import Candidate
from app.cli.output import note
from app.schemas.spec import Spec

# A named learner is a model for each class, so past this it takes several times as long as `auto`.
_MOST_CLASSES_OF_A_NAMED_LEARNER = 50

_WORD_PAIRS = Candidate("word pairs", {"word_pairs": True})
# They are scaled as `auto` is, or the comparison would mostly be one of scaling.
_NAMED = (
    Candidate(
        "scaled ftrl",
        {"learner": {"kind": "ftrl"}, "preprocess": "auto", "drift": {"kind": "adwin"}},
    ),
    Candidate("scaled salc", {"learner": {"kind": "salc"}, "preprocess": "auto"}),
)


def to(default: Spec, *, has_text: bool) -> list[Candidate]:
    """Those that may be more accurate, and then those that are lighter."""
    found = [_WORD_PAIRS, *encoders.at_hand()] if has_text else []
    if len(default.classes) <= _MOST_CLASSES_OF_A_NAMED_LEARNER:
        found += _NAMED
    else:
        found.append(Candidate("fewer weights", {"max_weights": default.max_weights // 10}))
    names = ", ".join(own.name for own in found)
    note(f"Beside the default, trying {names}. To save that time, give --spec auto.")
    return found
