import subprocess
import sys

SCRIPT = """
import asyncio
import gc

import numpy as np
from numba.core.dispatcher import Dispatcher

from app.model.classifier import Classifier, Labels
from app.schemas.spec import Spec
from app.worker.precompiling import compile_on_two_cores, precompile_for
from learners.sparse.rows import PackedRow, Rows


def kernels():
    found = (value for value in gc.get_objects() if isinstance(value, Dispatcher))
    return {(kernel, signature) for kernel in found for signature in kernel.signatures}


compile_on_two_cores()
asyncio.run(precompile_for(Spec(classes=[0, 1, 2])))
ready = kernels()
row = PackedRow.from_dict({"a": 2, "at=2024-01-01T10:00": 1, "word:abc": 1})
rows = Rows.from_packed([row._replace(meaning=b"12345")] * 60)
labels = Labels(np.arange(60) % 2, np.ones(60), np.zeros(60, np.int8))
for classes in ([0, 1], [0, 1, 2]):
    classifier = Classifier.of(Spec.model_validate({"classes": classes}))
    classifier.learn(rows, labels)
    classifier.decide(rows)
    classifier.contributions(rows.between(0, 1), 0, 10)
    classifier.restore(classifier.state())
print(len(ready) > 10, kernels() - ready)
"""


def test_a_default_model_needs_no_kernel_that_the_start_left_out():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "True set()\n"
