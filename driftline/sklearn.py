"""The default model as a scikit-learn estimator. Unlike the client, it needs the server's code."""

try:
    from app.estimator import DriftlineClassifier
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "DriftlineClassifier runs the model in this process, so it needs Driftline's server with "
        f"the extra 'sklearn', and {error.name!r} is missing. In a checkout of Driftline, run "
        "`pip install '.[sklearn]'`.",
        name=error.name,
    ) from error

__all__ = ["DriftlineClassifier"]
