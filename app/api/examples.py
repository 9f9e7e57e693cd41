"""The examples on the OpenAPI page. From top to bottom, they work on a new server.

That holds for a reader who tries them all, and for one who tries only the first of each route.
"""

from typing import Any

from fastapi import Body, Path, Query

MODEL = "example"
NAME = Path(examples=[MODEL], description="Letters, digits and `. _ - @ +`.")
CHECKPOINT = Path(examples=["known-good"], description="Letters, digits and `. _ : + -`.")
# An id goes in the query, since it may hold characters that a path segment cannot.
ID = Query(examples=["msg-19"], description="The prediction's id.")
EXAMPLE_ID = Query(examples=["msg-17"], description="The id of one example.")


def _examples(**examples: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    return {key: {"summary": summary, "value": value} for key, (summary, value) in examples.items()}


def _body(**examples: tuple[str, dict[str, Any]]) -> Any:
    return Body(openapi_examples=_examples(**examples))


SPEC = _body(
    default=("`auto`, the default", {"classes": ["ham", "spam"]}),
    tuned=(
        "Parameters by the paper's names",
        {
            "learner": {"kind": "salc", "eta": 0.01, "lambda": 0.01, "rho": 100, "kappa": 1},
            "drift": {"kind": "ddm"},
            "classes": ["ham", "spam"],
        },
    ),
    rare=(
        "A rare class, and word pairs",
        {"classes": ["ham", "spam"], "probability_threshold": 0.2, "word_pairs": True},
    ),
    dense=(
        "GD-LC with a falling step",
        {"learner": {"kind": "gd_lc", "schedule": "inverse_sqrt"}, "classes": ["ham", "spam"]},
    ),
)
CHANGES = _body(
    challenger=("Try a second learner", {"challenger": {"learner": {"kind": "ftrl"}}}),
    wait=("Wait a week for labels", {"label_ttl_seconds": 604800}),
)
ROLLBACK = _body(named=("To a named checkpoint", {"checkpoint": "known-good"}))
REBUILD = _body(pairs=("With word pairs", {"word_pairs": True}))
PREDICT = _examples(
    text=("Text", {"model": MODEL, "id": "msg-17", "text": "Cheap watches, today only"}),
    why=(
        "With an explanation",
        {"model": MODEL, "id": "msg-18", "text": "Cheap watches", "explain": True},
    ),
    features=(
        "Features, storing nothing",
        {"model": MODEL, "features": {"amount": 12.5, "country": "FR"}, "remember": False},
    ),
)
FEEDBACK = _examples(
    by_id=("The label of a prediction", {"model": MODEL, "id": "msg-17", "label": "spam"}),
    amended=("Its correction", {"model": MODEL, "id": "msg-17", "label": "ham", "amend": True}),
    whole=("A labelled instance", {"model": MODEL, "text": "Lunch at noon?", "label": "ham"}),
)
PREDICT_BATCH = _examples(
    texts=(
        "Three texts",
        {
            "model": MODEL,
            "items": [
                {"id": 1, "text": "Cheap pills"},
                {"id": 2, "text": "Lunch?"},
                {"id": "msg-19", "text": "See you"},  # gets no label, so it is there to be erased
            ],
        },
    )
)
FEEDBACK_BATCH = _examples(
    by_id=(
        "The labels of two of them",
        {"model": MODEL, "items": [{"id": 1, "label": "spam"}, {"id": 2, "label": "ham"}]},
    )
)
