"""All 20 newsgroups as raw text, against Vowpal Wabbit's `--oaa`."""

import numpy as np

from benchmarks.compare import ours, peers, streams
from benchmarks.compare.inputs import inputs_of
from benchmarks.reproduce.lab import Lab, Plan, section, table

_AUTOS = {"**`auto`**": {}, "`auto`, `max_weights` 1,000,000": {"max_weights": 1_000_000}}


def accuracies(plan: Plan, who: str) -> dict[str, float]:
    stream = streams.load(streams.NEWSGROUPS, "plain", plan.folder)
    if who == "ours":
        answers = {name: ours.run(stream, **fields).answers for name, fields in _AUTOS.items()}
    else:
        answers = {
            f"{setting} ({inputs})": peers.run(setting, inputs, plan.cache).astype(np.int64)
            for inputs in inputs_of(stream)
            for setting in peers.VOWPAL_WABBIT
        }
    return {name: 100 * float(np.mean(own == stream.truth)) for name, own in answers.items()}


def report(lab: Lab) -> str:
    if not streams.present([streams.NEWSGROUPS], lab.plan.folder):
        return ""
    own, theirs = lab.run("Twenty classes", accuracies, [("ours",), ("peers",)]).values()
    ranked = sorted((own | theirs).items(), key=lambda item: -item[1])
    return section(
        "Twenty classes",
        "All of 20 Newsgroups as raw text, shuffled. Vowpal Wabbit has `--oaa 20`, and no cap.",
        table(["Setting", "Online accuracy, %"], ([name, f"{x:.1f}"] for name, x in ranked)),
    )
