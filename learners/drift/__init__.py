"""Drift detectors, and the wrapper that learns anew when one fires."""
