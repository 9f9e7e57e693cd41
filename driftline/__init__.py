"""The client of a Driftline server. The names exported here are public; the modules are not."""

from driftline.client import AsyncClient, Client
from driftline.errors import DriftlineError
from driftline.replies import (
    Batch,
    Disagreements,
    Erasure,
    Example,
    FailedItem,
    Feedback,
    Prediction,
    Problem,
    Rebuild,
    ReviewItems,
    Stats,
    TakenBack,
)

__all__ = [
    "AsyncClient",
    "Batch",
    "Client",
    "Disagreements",
    "DriftlineError",
    "Erasure",
    "Example",
    "FailedItem",
    "Feedback",
    "Prediction",
    "Problem",
    "Rebuild",
    "ReviewItems",
    "Stats",
    "TakenBack",
]
