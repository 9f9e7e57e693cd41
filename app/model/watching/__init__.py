"""Noticing without labels that a model's traffic has changed. None of it is the model's state."""
