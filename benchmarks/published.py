"""The figures that Zhai, Koriche, Wang and Gao published in 2019."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple, Self


class Figure(NamedTuple):
    mean: float
    deviation: float

    @classmethod
    def of(cls, runs: Iterable[float]) -> Self:
        values = [float(value) for value in runs]
        return cls(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else 0)

    def __format__(self, form: str) -> str:
        return f"{self.mean:{form or '.1f'}} ({self.deviation:{form or '.1f'}})"


class Outcome(NamedTuple):
    weights: Figure
    accuracy: Figure


class StationarySet(NamedTuple):
    test_share: float  # Table I
    eta: float  # Table V
    passes: int
    table_vi: dict[float, Outcome]  # by ρη, where 0 is GD-LC


def _set(
    train: int, test: int, eta: float, passes: int, *rows: tuple[float, int, int, float, float]
) -> StationarySet:
    table = {c: Outcome(Figure(*cells[:2]), Figure(*cells[2:])) for c, *cells in rows}
    return StationarySet(test / (train + test), eta, passes, table)


def _rows(*cells: tuple[float, float]) -> list[Figure]:
    return [Figure(*cell) for cell in cells]


# fmt: off
STATIONARY = {
    "arcene": _set(
        100, 100, 1e-8, 500,
        (0, 9912, 8, 83.30, 1.25), (10**3.2, 4100, 56, 82.80, 1.93),
        (10**3.4, 2575, 60, 82.10, 1.73), (10**3.6, 1297, 37, 81.40, 1.35),
    ),
    "dexter": _set(
        300, 300, 1e-5, 100,
        (0, 4260, 131, 91.23, 1.44), (150, 1121, 47, 91.67, 1.23),
        (200, 733, 17, 90.93, 1.53), (250, 557, 14, 90.37, 1.44),
    ),
    "gisette": _set(
        6000, 1000, 1e-8, 100,
        (0, 4693, 14, 97.54, 0.24), (10**3.2, 2270, 29, 97.74, 0.18),
        (10**3.4, 1351, 28, 97.60, 0.21), (10**3.6, 530, 18, 97.28, 0.40),
    ),
    "basehock": _set(
        1197, 796, 1e-3, 100,
        (0, 8083, 178, 94.84, 0.12), (2, 2791, 68, 95.28, 0.16),
        (3, 1865, 67, 95.35, 0.55), (4, 1307, 31, 95.68, 0.36),
    ),
    "farm_ads": _set(
        3313, 830, 1e-2, 100,
        (0, 44220, 280, 90.40, 0.36), (2, 11553, 566, 90.39, 0.59),
        (3, 5749, 867, 90.36, 0.57), (4, 2636, 971, 90.22, 0.87),
    ),
    "pcmac": _set(
        1168, 777, 1e-2, 100,
        (0, 7150, 45, 88.08, 1.25), (1, 2742, 144, 88.29, 0.46),
        (2, 1441, 207, 88.31, 0.96), (3, 836, 302, 87.75, 2.15),
    ),
    "luad_brca": _set(
        331, 110, 10**-5.5, 200,
        (0, 20148, 12, 100, 0), (100, 2914, 164, 100, 0),
        (200, 998, 134, 100, 0), (300, 415, 30, 100, 0),
    ),
    "prostate_ge": _set(
        81, 21, 1e-4, 1500,
        (0, 5966, 0, 84.76, 4.38), (20, 2146, 91, 90.00, 1.51),
        (30, 1360, 55, 90.48, 0), (40, 874, 88, 90.48, 0),
    ),
    "smkcan187": _set(
        149, 38, 1e-6, 10000,
        (0, 19993, 0, 73.42, 0.83), (10, 16295, 49, 72.89, 1.27),
        (50, 12543, 212, 72.11, 1.36), (100, 9494, 191, 75.26, 2.54),
    ),
}
# fmt: on

# Online accuracy of GD-LC with the steps 1/(λt), η/√t and η, and of SPA.
TABLE_III = {  # on zeroDt, by the number of passes
    1: _rows((87.87, 2.86), (85.62, 4.07), (88.57, 2.84), (85.89, 2.57)),
    5: _rows((95.05, 1.21), (95.19, 1.43), (95.43, 1.17), (95.18, 1.13)),
    10: _rows((97.18, 0.79), (96.85, 0.94), (97.03, 0.83), (97.34, 0.65)),
    50: _rows((99.36, 0.17), (98.83, 0.37), (98.77, 0.40), (99.44, 0.15)),
    100: _rows((99.67, 0.09), (99.17, 0.26), (99.00, 0.34), (99.72, 0.07)),
}
TABLE_IV = {
    "oneDtTwo": _rows((84.22, 2.03), (82.46, 2.50), (84.74, 2.10), (83.25, 1.40)),
    "oneDtFour": _rows((81.86, 2.61), (81.65, 2.46), (82.64, 2.68), (81.32, 2.36)),
    "oneDtSix": _rows((79.81, 3.42), (80.88, 3.36), (81.28, 3.43), (80.09, 3.12)),
    "threeDtTwo": _rows((79.93, 1.21), (80.17, 0.91), (81.00, 0.91), (80.14, 0.73)),
    "threeDtFour": _rows((74.58, 1.12), (77.04, 1.60), (77.35, 1.53), (76.43, 1.72)),
    "threeDtSix": _rows((69.99, 4.11), (75.03, 3.65), (75.26, 3.27), (74.24, 3.69)),
}
