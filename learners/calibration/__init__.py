"""Probabilities from scores, learned online."""
