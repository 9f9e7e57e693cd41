import subprocess
import sys

SCRIPT = """
import gc

import numpy as np
from numba.core.dispatcher import Dispatcher

from app.model.classifier import Classifier, Labels
from app.schemas.spec import Spec
from app.worker.precompiling import compile_on_two_cores
from learners.sparse.rows import Rows


def kernels():
    found = (value for value in gc.get_objects() if isinstance(value, Dispatcher))
    return {(kernel, signature) for kernel in found for signature in kernel.signatures}


compile_on_two_cores()
ready = kernels()
rows, labels = Rows.from_dicts([{"a": 1}]), Labels(np.array([0]), np.ones(1), np.zeros(1, np.int8))
for classes in ([0, 1], [0, 1, 2]):
    classifier = Classifier.of(Spec.model_validate({"classes": classes}))
    classifier.learn(rows, labels)
    classifier.decide(rows)
    classifier.restore(classifier.state())
print(len(ready) > 10, kernels() - ready)
"""


def test_a_default_model_needs_no_kernel_that_the_start_left_out():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "True set()\n"
