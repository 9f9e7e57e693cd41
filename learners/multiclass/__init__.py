"""Learners for more than two classes, built from learners for two."""
