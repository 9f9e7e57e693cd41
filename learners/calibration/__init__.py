"""Calibration: learning online how to turn scores into probabilities."""
