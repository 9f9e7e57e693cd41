"""Measurements, and the real processes and data that they and the tests run on."""
