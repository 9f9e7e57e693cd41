"""The client of a Driftline server. The names exported here are public; the modules are not."""

from driftline.client import AsyncClient, Client
from driftline.errors import DriftlineError
from driftline.replies import Batch, FailedItem, Feedback, Prediction, Problem, Stats

__all__ = [
    "AsyncClient",
    "Batch",
    "Client",
    "DriftlineError",
    "FailedItem",
    "Feedback",
    "Prediction",
    "Problem",
    "Stats",
]
