"""The default model as a scikit-learn estimator. Users import it from `driftline.sklearn`."""

from app.estimator.classifier import DriftlineClassifier

__all__ = ["DriftlineClassifier"]
