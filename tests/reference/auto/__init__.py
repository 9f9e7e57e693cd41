"""The twin of `auto`, without the drift report, which changes no weight."""

from tests.reference.auto.learner import Auto

__all__ = ["Auto"]
