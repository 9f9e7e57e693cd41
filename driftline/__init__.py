"""The Python client of a Driftline server."""

from driftline.client import Client
from driftline.errors import DriftlineError
from driftline.replies import Feedback, Prediction, Stats

__all__ = ["Client", "DriftlineError", "Feedback", "Prediction", "Stats"]
