"""Turning an instance, as users send it, into a row of named numbers. Nothing here has state."""
