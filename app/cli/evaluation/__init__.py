"""`driftline evaluate`: the service's own models on a file or on a model's examples."""

from app.cli.evaluation.comparison import compare
from app.cli.evaluation.report import write_report
from app.cli.evaluation.runner import Plan
from app.cli.evaluation.sources import of_file, of_model
from app.cli.evaluation.specs import candidates
from app.cli.evaluation.summary import show

__all__ = ["Plan", "candidates", "compare", "of_file", "of_model", "show", "write_report"]
