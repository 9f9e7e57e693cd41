"""Hosted models: what they are, and how each worker keeps its copies in step with the store."""
