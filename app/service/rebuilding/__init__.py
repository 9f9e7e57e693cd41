"""Rebuilding a model from its kept examples, while it serves."""
