"""Pretrained sentence encoders: where each comes from, loading it, and running it."""

ENCODER_NAME = r"[a-z0-9][a-z0-9._-]{0,63}"


class EncoderError(Exception):
    """This process cannot use an encoder.

    It is no `ServiceError`, since code that passes over a bad instance must not pass over this.
    """

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"The encoder '{name}' {cause}")
