"""Pretrained sentence encoders: where each comes from, loading it, and running it."""

ENCODER_NAME = r"[a-z0-9][a-z0-9._-]{0,63}"
