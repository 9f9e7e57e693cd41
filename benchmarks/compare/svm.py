"""A linear SVM on TF-IDF, fitted again on a schedule."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.svm import LinearSVC

from benchmarks.compare.schedules import Round, play
from benchmarks.compare.streams import Stream
from learners.kernels.arrays import Floats, Integers


def scores(stream: Stream, rounds: list[Round], *, words_only: bool) -> Floats:
    """Margins by asked row and class."""
    counters = [CountVectorizer(ngram_range=(1, 1 if words_only else 2))]
    if not words_only:
        counters.append(CountVectorizer(analyzer="char_wb", ngram_range=(2, 5)))
    texts = [x["text"] for x in stream.instances]
    counts = [counter.fit_transform(texts) for counter in counters]

    def fit_and_score(own: Round, labels: Integers) -> Any:
        taught, asked = zip(*(_tf_idf(part, own) for part in counts), strict=True)
        model = LinearSVC(C=0.5, random_state=0).fit(sparse.hstack(taught, "csr"), labels)
        margins = model.decision_function(sparse.hstack(asked, "csr"))
        return margins if margins.ndim == 2 else np.column_stack([-margins, margins])

    return play(stream, rounds, fit_and_score)


def _tf_idf(counts: Any, own: Round) -> tuple[Any, Any]:
    """What a `TfidfVectorizer` of the taught rows gives, without splitting every text again."""
    known = np.flatnonzero(counts[own.taught].getnnz(axis=0))
    weigher = TfidfTransformer(sublinear_tf=True)
    taught = weigher.fit_transform(counts[own.taught][:, known])
    return taught, weigher.transform(counts[own.asked][:, known])
