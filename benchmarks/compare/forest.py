"""River's adaptive random forest, with its defaults."""

from typing import Any

import numpy as np
from river import forest

from benchmarks.compare.streams import Stream
from learners.kernels.arrays import Floats


def scores(stream: Stream) -> Floats:
    """Probabilities by row and class, from before the row's label was taught."""
    cells = (cell for x in stream.instances for cell in x["features"].items())
    categories = sorted({name for name, value in cells if isinstance(value, str)})
    model: Any = forest.ARFClassifier(nominal_attributes=categories or None, seed=0)
    chances = np.zeros((len(stream.labels), stream.classes))
    for row, (sent, label) in enumerate(zip(stream.instances, stream.labels.tolist(), strict=True)):
        x = {name: value for name, value in sent["features"].items() if value is not None}
        for answer, chance in model.predict_proba_one(x).items():
            chances[row, answer] = chance
        model.learn_one(x, label)
    return chances
