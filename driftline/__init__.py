"""The client of a Driftline server. The names exported here are public; the modules are not."""

from driftline.client import AsyncClient, Client
from driftline.errors import DriftlineError
from driftline.replies import (
    Batch,
    Erasure,
    Example,
    FailedItem,
    Feedback,
    Prediction,
    Problem,
    Rebuild,
    Stats,
)

__all__ = [
    "AsyncClient",
    "Batch",
    "Client",
    "DriftlineError",
    "Erasure",
    "Example",
    "FailedItem",
    "Feedback",
    "Prediction",
    "Problem",
    "Rebuild",
    "Stats",
]
