"""Running a sentence encoder with ONNX Runtime."""

import hashlib
import os
from pathlib import Path

import numpy as np

FINGERPRINT_BYTES = 4
MOST_DIMENSIONS = 1024
MOST_TOKENS = 256
# More than any language has to a token. The tokenizer would read all of a text before cutting it.
MOST_CHARACTERS = 16 * MOST_TOKENS


class Encoder:
    """Threads may share one. It reads a text at a time, so no vector depends on another text."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        # Unless it finds this when it is imported, ONNX Runtime reports its use to its makers.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        settings = Tokenizer.from_file(tokenizer)
        own_limit = settings.truncation.max_length if settings.truncation else MOST_TOKENS
        settings.truncation, settings.padding = Truncation(min(own_limit, MOST_TOKENS)), None
        self._tokenizer = settings.compile()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [own.name for own in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name
        with model.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").digest()[:FINGERPRINT_BYTES]

        # The longest text, so that a model which cannot take one fails now and not on a request.
        shape = self._token_vectors("a " * MOST_TOKENS).shape
        if len(shape) != 2 or shape[1] > MOST_DIMENSIONS:
            raise ValueError(
                f"its first output must have at most {MOST_DIMENSIONS:,} numbers for each token"
            )

    def meaning(self, text: str) -> bytes:
        """The fingerprint, and the direction of the tokens' mean as bytes from -127 to 127."""
        # The sum has the same direction as the mean, and as the mean of length 1.
        vector = self._token_vectors(text).sum(axis=0, dtype=np.float64)
        largest = np.abs(vector).max()
        if not 0 < largest < np.inf:
            return b""
        return self.fingerprint + bytes(np.rint(vector * (127 / largest)).astype(np.int8))

    def _token_vectors(self, text: str) -> np.ndarray:
        tokens = self._tokenizer.encode(text[:MOST_CHARACTERS].encode(errors="replace").decode())
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {name: np.array([known[name]], np.int64) for name in self._inputs}
        return np.asarray(self._session.run([self._output], inputs)[0][0])
