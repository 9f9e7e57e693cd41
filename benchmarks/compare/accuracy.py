"""`auto` against every peer on every stream, as it is and made harder."""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.compare import ours, peers, streams
from benchmarks.compare.inputs import inputs_of
from benchmarks.compare.streams import Condition
from benchmarks.data import TABLE_II
from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no

_HARDER: dict[Condition, tuple[str, Iterable[str]]] = {
    "delayed": (f"Labels {streams.DELAY} rows late", streams.NAMES),
    "flipped": (f"{streams.FLIPPED_SHARE:.0%} of labels flipped", streams.NAMES),
    "gradual": (
        f"Drift over {streams.TRANSITION_ROWS:,} rows",
        [name for name, (concepts, _) in TABLE_II.items() if concepts > 1],
    ),
    "thinned": (
        f"Positives thinned to {streams.RARE_SHARE:.0%}",
        [name for name in streams.NAMES if name not in streams.SHORT],
    ),
}


class Contest(NamedTuple):
    """In percent: accuracy, or average precision where positives are thinned."""

    auto: float
    peers: dict[str, float]
    noise: float  # two standard errors of the paired difference from the best peer's accuracy
    repeat: float  # the accuracy of repeating the last label
    drifts: int

    @property
    def best_peer(self) -> str:
        return max(self.peers, key=self.peers.__getitem__)

    @property
    def lead(self) -> float:
        return self.auto - self.peers[self.best_peer]


def contest(plan: Plan, name: str, condition: Condition) -> Contest:
    stream = streams.load(name, condition, plan.folder)
    own, scores = ours.run(stream), {}
    # Words and counts are best prepared with IDF: damping alone won on none of these streams.
    raw, *_, prepared = inputs_of(stream)
    for form, inputs in (("raw", raw), ("prepared", prepared)):
        for setting in peers.SETTINGS:
            scores[f"{setting} ({form})"] = peers.run(setting, inputs, plan.cache)

    right = {peer: (score > 0) == stream.truth for peer, score in scores.items()}
    difference = 1.0 * (own.answers == stream.truth) - max(right.values(), key=np.mean)
    if condition == "thinned":
        auto = average_precision_score(stream.truth, own.probabilities[:, 1])
        figures = {peer: average_precision_score(stream.truth, s) for peer, s in scores.items()}
    else:
        auto = np.mean(own.answers == stream.truth)
        figures = {peer: np.mean(is_right) for peer, is_right in right.items()}
    return Contest(
        100 * float(auto),
        {peer: 100 * float(figure) for peer, figure in figures.items()},
        200 * float(difference.std() / np.sqrt(len(difference))),
        100 * float(np.mean(np.diff(stream.truth) == 0)),
        own.drifts,
    )


def report(lab: Lab) -> str:
    names = streams.present(streams.NAMES, lab.plan.folder)
    jobs = [(name, "plain") for name in names]
    jobs += [(name, key) for key, (_, own) in _HARDER.items() for name in own if name in names]
    contests: dict[str, dict[str, Contest]] = {}
    for (name, condition), result in lab.run("Streams", contest, jobs).items():
        contests.setdefault(condition, {})[name] = result
    return "\n\n".join([_plain(contests["plain"]), _harder(contests)]) if names else ""


def _plain(contests: dict[str, Contest]) -> str:
    def means(title: str, chosen: list[Contest]) -> tuple[str, ...]:
        auto, lead = fmean(c.auto for c in chosen), fmean(c.lead for c in chosen)
        return f"**{title}**", "", f"{auto:.2f}", f"{auto - lead:.2f}", f"{lead:+.2f}", *[""] * 4

    rows: list[tuple[object, ...]] = [
        (
            f"{name} †" if name in streams.USED_IN_DESIGN else name,
            c.best_peer,
            f"{c.auto:.1f}",
            f"{c.peers[c.best_peer]:.1f}",
            f"{c.lead:+.1f}",
            f"{c.noise:.1f}",
            yes_or_no(c.lead >= -c.noise),
            f"{c.repeat:.1f}",
            c.drifts,
        )
        for name, c in contests.items()
    ]
    rows.append(means("Mean", list(contests.values())))
    header = "Stream", "Best peer in hindsight", "`auto`", "Peer", "Lead", "Noise"
    return section(
        "Accuracy",
        "Online accuracy in percent. † marks the streams that set `auto`'s fast weights. "
        "Noise is two standard errors of the paired difference, Repeat is the accuracy of "
        "repeating the last label, and Drifts are those that `auto` reported.",
        table([*header, "Not behind", "Repeat", "Drifts"], rows, labels=2),
    )


def _harder(contests: dict[str, dict[str, Contest]]) -> str:
    titles = ["As they are", *(_HARDER[key][0] for key in _HARDER if key in contests)]
    columns = [list(own.values()) for own in contests.values()]
    auto = [fmean(c.auto for c in column) for column in columns]
    hindsight = [fmean(c.auto - c.lead for c in column) for column in columns]
    by_peer = {
        peer: [fmean(c.peers[peer] for c in column) for column in columns]
        for peer in columns[0][0].peers
    }
    best = np.max(list(by_peer.values()), axis=0)
    rows = {"**`auto`**": auto, "The best peer of each stream": hindsight}
    rows |= sorted(by_peer.items(), key=lambda item: -item[1][0])
    return section(
        "Every setting, on harder streams",
        "Means over the streams: of accuracy or, with positives thinned, of average precision. "
        "Prepared values are damped, then standardised in a table and weighed by IDF elsewhere.",
        table(
            ["Setting", *titles],
            [
                ["Streams", *map(len, columns)],
                ["`auto` is ahead of every setting", *map(yes_or_no, auto > best)],
                *([name, *(f"{figure:.1f}" for figure in own)] for name, own in rows.items()),
            ],
        ),
    )
