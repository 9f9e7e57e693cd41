"""How well `auto`'s probabilities are calibrated."""

from benchmarks.compare import ours, streams
from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no

MOST_ERROR = 0.03


def error(plan: Plan, name: str) -> float:
    stream = streams.load(name, "plain", plan.folder)
    return ours.calibration_error(ours.run(stream), stream.truth)


def report(lab: Lab) -> str:
    jobs = [(name,) for name in streams.present(streams.WITHOUT_DRIFT, lab.plan.folder)]
    errors = lab.run("Calibration", error, jobs)
    rows = [[name, f"{own:.3f}", yes_or_no(own <= MOST_ERROR)] for (name,), own in errors.items()]
    if not rows:
        return ""
    return section(
        "Calibration",
        "The expected calibration error of `auto` from the first row on, in ten bins of equal "
        "width, on the streams without known drift.",
        table(["Stream", "Error", f"At most {MOST_ERROR}"], rows),
    )
